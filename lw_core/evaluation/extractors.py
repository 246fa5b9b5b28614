"""The frozen feature extractors that MMD is measured in: encoders that share nothing with the VAE."""

import functools

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from lw_core.assets import ASSETS
from lw_core.evaluation.crops import SIDE, STEPS
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import GRID

EXTRACTORS = ASSETS / "extractors.safetensors"
BANDS = (0, 3, 5, 8, 12)
"""The first layer of each band of height in which the view of both tells classes apart."""
VIEWS = {"geometry": GRID[2], "semantics": FREE, "both": len(BANDS) * FREE}
"""Each view's channels in one frame."""
WIDTHS, FEATURES = (32, 48, 64), 64


def channels(crops: np.ndarray, view: str) -> Tensor:
    """(N, SIDE, SIDE, T × channels) of 0 and 1, from labels (N, T, SIDE, SIDE, 16).

    Geometry has heights and no classes, and semantics has each column's classes and no heights.
    """
    labels = np.moveaxis(crops, 1, 3)
    if view == "geometry":
        bits = labels != FREE
    else:
        sets = np.bitwise_or.reduceat(np.int32(1) << labels, BANDS if view == "both" else (0,), -1)
        bits = np.unpackbits(np.ascontiguousarray(sets)[..., None].view(np.uint8), -1, FREE, "little")
    return torch.from_numpy(bits.reshape(len(crops), SIDE, SIDE, -1)).float()


class Encoder(nn.Module):
    """Three layers that each join 2 × 2 places, and one over all that remain."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.joins = nn.ModuleList(nn.Linear(4 * a, b) for a, b in zip((inputs, *WIDTHS), WIDTHS, strict=False))
        self.whole = nn.Linear((SIDE // 8) ** 2 * WIDTHS[-1], FEATURES)

    def forward(self, x: Tensor) -> Tensor:
        for join in self.joins:
            count, side, _, width = x.shape
            x = nn.functional.silu(join(x.view(count, side // 2, 2, -1, 2 * width).transpose(2, 3).flatten(3)))
        return self.whole(x.flatten(1))


def new_encoders() -> nn.ModuleDict:
    """By dimensions and view, such as '4D geometry'."""
    sizes = {f"{kind} {view}": len(steps) * size for kind, steps in STEPS.items() for view, size in VIEWS.items()}
    return nn.ModuleDict({name: Encoder(size) for name, size in sizes.items()})


@functools.cache
def _frozen() -> nn.ModuleDict:
    encoders = new_encoders()
    encoders.load_state_dict(load_file(EXTRACTORS))
    return encoders


@torch.inference_mode()
def extracted(crops: np.ndarray, kind: str, view: str) -> np.ndarray:
    """Features (N, FEATURES), in fp32 on the CPU, so that every machine measures with the same ruler."""
    return _frozen()[f"{kind} {view}"](channels(crops, view)).numpy()
