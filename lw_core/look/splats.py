"""Gaussians to pixels, blended front to back: by gsplat on CUDA, or by the same sums on the CPU."""

from dataclasses import dataclass
from importlib import import_module

import numba
import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.shapes import Gaussians

NEAR = 0.5
BLUR = 0.3
"""In pixels squared. It is added to each footprint, so that none falls between pixels."""
MARGIN = 0.15
"""The share of the picture's size beyond its edge from which on a footprint stretches no further."""
FAINTEST, DENSEST, HIDDEN = 1 / 255, 0.999, 1e-4
"""The least and the most that one Gaussian covers of a pixel, and the light left when a pixel is finished."""


@dataclass(frozen=True, eq=False)
class Splats:
    centre: np.ndarray  # (N, 3)
    covariance: np.ndarray  # (N, 3, 3)
    opacity: np.ndarray  # (N,)
    colour: np.ndarray  # (N, 3), from 0 to 1

    @staticmethod
    def of(gaussians: Gaussians, colours: np.ndarray) -> "Splats":
        """A density of 1, where occupancy begins, is half opaque."""
        spread = np.linalg.inv(gaussians.whitening.astype(float))
        return Splats(
            centre=gaussians.centre.astype(float),
            covariance=spread @ spread.transpose(0, 2, 1),
            opacity=np.minimum(1 - 0.5 ** gaussians.weight.astype(float), 0.9999),
            colour=colours / 255,
        )


@dataclass(frozen=True, eq=False)
class Lens:
    from_world: np.ndarray  # (4, 4), to x right, y down and z forward
    focal: float
    width: int
    height: int


def on_gsplat(splats: Splats, lens: Lens) -> np.ndarray:
    """(H, W, 5): the sums of red, green, blue, depth and 1, each weighted by how much of a Gaussian is seen."""
    import torch  # slow to import, and the window's other pictures do without it
    from gsplat import rasterization

    # gsplat compiles itself on this import, and leaves None where it finds no compiler.
    if not torch.cuda.is_available() or import_module("gsplat.cuda._backend")._C is None:
        raise LatentWorldError("gsplat's rasteriser needs an NVIDIA GPU and the CUDA toolkit; choose 'cpu' instead")
    # Far from the origin, float32 would be coarser than a pixel.
    rotation, shift = lens.from_world[:3, :3], lens.from_world[:3, 3]
    arrays = {
        "means": splats.centre @ rotation.T + shift,
        "covars": rotation @ splats.covariance @ rotation.T,
        "opacities": splats.opacity,
        "colors": splats.colour,
        "viewmats": np.eye(4)[None],
        "Ks": np.array([[[lens.focal, 0, lens.width / 2], [0, lens.focal, lens.height / 2], [0, 0, 1]]]),
    }
    sums, cover, _ = rasterization(
        **{name: torch.tensor(array, dtype=torch.float32, device="cuda") for name, array in arrays.items()},
        quats=None,
        scales=None,
        width=lens.width,
        height=lens.height,
        near_plane=NEAR,
        eps2d=BLUR,
        render_mode="RGB+D",
    )
    return torch.cat([sums[0], cover[0]], -1).cpu().numpy()


def on_cpu(splats: Splats, lens: Lens) -> np.ndarray:
    """As `on_gsplat`."""
    rotation, size = lens.from_world[:3, :3], np.array([lens.width, lens.height])
    local = splats.centre @ rotation.T + lens.from_world[:3, 3]
    ahead = np.flatnonzero((local[:, 2] >= NEAR) & (splats.opacity >= FAINTEST))
    order = ahead[np.argsort(local[ahead, 2], kind="stable")]
    depth = local[order, 2]
    slope = local[order, :2] / depth[:, None]
    steepest = (0.5 + MARGIN) * size / lens.focal
    jacobian = rotation[:2] - slope.clip(-steepest, steepest)[:, :, None] * rotation[2]
    jacobian *= (lens.focal / depth)[:, None, None]
    footprint = jacobian @ splats.covariance[order] @ jacobian.transpose(0, 2, 1) + BLUR * np.eye(2)
    values = np.column_stack([splats.colour[order], depth, np.ones(len(order))])
    sums = np.zeros((lens.height, lens.width, 5), np.float32)
    _blend(slope * lens.focal + (size - 1) / 2, footprint, splats.opacity[order], values, sums)
    return sums


@numba.njit(cache=True, nogil=True, fastmath=True)
def _blend(
    pixels: np.ndarray, footprints: np.ndarray, opacities: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """Each row of a footprint is a Gaussian of its own, so only the pixels that it covers are visited."""
    height, width, channels = sums.shape
    light = np.ones((height, width), np.float32)
    for n in range(len(pixels)):
        (x, y), down = pixels[n], footprints[n, 1, 1]
        lean = footprints[n, 0, 1] / down
        across = footprints[n, 0, 0] - lean * footprints[n, 0, 1]
        reach = 2 * np.log(opacities[n] / FAINTEST)
        half_height = np.sqrt(reach * down)
        for row in range(max(int(np.ceil(y - half_height)), 0), min(int(np.floor(y + half_height)) + 1, height)):
            spent, middle = (row - y) ** 2 / down, x + lean * (row - y)
            half_width = np.sqrt(max(reach - spent, 0.0) * across)
            first, last = int(np.ceil(middle - half_width)), int(np.floor(middle + half_width))
            for column in range(max(first, 0), min(last + 1, width)):
                left = light[row, column]
                if left == 0:
                    continue
                cover = min(opacities[n] * np.exp(-0.5 * (spent + (column - middle) ** 2 / across)), DENSEST)
                if left * (1 - cover) <= HIDDEN:
                    light[row, column] = 0
                    continue
                light[row, column] = left * (1 - cover)
                for channel in range(channels):
                    sums[row, column, channel] += left * cover * values[n, channel]


RASTERISERS = {"cpu": on_cpu, "gsplat": on_gsplat}
