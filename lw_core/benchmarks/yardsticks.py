"""What our times are compared with."""

from statistics import median

import numpy as np
import torch
from torch import Tensor, nn

from lw_core.benchmarks.runs import timed
from lw_core.models.patches import PATCH
from lw_core.models.vae import log_density
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import CELL
from lw_core.scene.shapes import Gaussians

_PIECE = 16
"""Patches that the direct splat takes at a time, so that its offsets stay in a CPU's cache."""


@torch.inference_mode()
def transformer_pass(runs: int) -> float:
    """P: the median seconds of one fp32 pass on the CPU of 12 plain blocks of width 384 over 1,024 tokens."""
    block = nn.TransformerEncoderLayer(384, 6, 4 * 384, activation="gelu", batch_first=True, norm_first=True)
    network, tokens = nn.TransformerEncoder(block, 12, enable_nested_tensor=False).eval(), torch.randn(1, 1024, 384)
    network.layers[0](tokens)
    return median(timed(lambda: network(tokens)).seconds for _ in range(runs))


@torch.inference_mode()
def torch_splat(
    gaussians: Gaussians, labels: np.ndarray, corners: np.ndarray, columns: tuple[int, int], *, direct: bool
) -> np.ndarray:
    """`splat_cells` in vectorised torch, for patches that start at layer 0. It too looks only at each one's own patch.

    The `direct` form whitens every offset from a Gaussian to a voxel. The other is training's one matrix product.
    """
    arrays = (gaussians.centre, gaussians.whitening, gaussians.weight)
    centre, whitening, weight = (torch.from_numpy(array).unflatten(0, (len(labels), -1)) for array in arrays)
    if direct:
        density = torch.cat([*map(_direct, centre.split(_PIECE), whitening.split(_PIECE), weight.split(_PIECE))])
    else:
        density = log_density(centre, whitening, weight.log()).exp_()
    nx, ny = columns[0] // CELL, columns[1] // CELL
    cell = torch.from_numpy(corners[:, 0] // CELL * ny + corners[:, 1] // CELL)
    best, out = torch.ones(nx * ny, density.shape[1]), torch.full((nx * ny, density.shape[1]), FREE, dtype=torch.uint8)
    for label in np.unique(labels).tolist():
        own, cells = density[labels == label], cell[labels == label]
        out[cells] = out[cells].masked_fill_(own > best[cells], label)
        best[cells] = torch.maximum(best[cells], own)
    return out.view(nx, ny, *PATCH).transpose(1, 2).reshape(*columns, PATCH[2]).numpy()


def _direct(centre: Tensor, whitening: Tensor, weight: Tensor) -> Tensor:
    points = torch.cartesian_prod(*(torch.arange(float(side)) for side in PATCH)).T
    squared = (whitening @ (points - centre[..., None])).square_().sum(2)
    # Without the clamp, exp would make denormal numbers, which are many times slower.
    return (weight[:, None] @ squared.clamp_(max=60).mul_(-0.5).exp_())[:, 0]
