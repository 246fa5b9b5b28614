"""From Gaussians to voxels.

A point is occupied where the summed density S exceeds 1. That is the paper's `1 − Π(1 − g) > ½` with
`g = 1 − 2^(−density)`, which keeps opacity inside the product.
"""

import numba
import numpy as np

from lw_core.scene.shapes import Gaussians

FAINT = 0.01
"""Density below this is left out."""


def splat(gaussians: Gaussians, shape: tuple[int, int, int], groups: int = 1) -> np.ndarray:
    """Density (groups, *shape) at the integer points of a grid, from equal runs of Gaussians given in its indices."""
    density = np.zeros((groups, *shape), np.float32)
    arrays = (gaussians.centre, gaussians.whitening, gaussians.weight)
    centre, whitening, weight = (np.ascontiguousarray(array, np.float32) for array in arrays)
    _accumulate(centre, whitening, weight, density)
    return density


@numba.njit(cache=True, nogil=True, fastmath=True)
def _accumulate(centre: np.ndarray, whitening: np.ndarray, weight: np.ndarray, density: np.ndarray) -> None:
    groups, nx, ny, nz = density.shape
    for n in range(len(weight)):
        if weight[n] <= FAINT:
            continue
        reach, out, w = 2 * np.log(weight[n] / FAINT), density[n * groups // len(weight)], whitening[n]
        zz = w[0, 2] ** 2 + w[1, 2] ** 2 + w[2, 2] ** 2
        for i in range(nx):
            for j in range(ny):
                dx, dy = i - centre[n, 0], j - centre[n, 1]
                a, b, c = w[0, 0] * dx + w[0, 1] * dy, w[1, 0] * dx + w[1, 1] * dy, w[2, 0] * dx + w[2, 1] * dy
                # Along a column the exponent is a parabola, so its peak and its reach have closed forms.
                shift = -(a * w[0, 2] + b * w[1, 2] + c * w[2, 2]) / zz
                least = a * a + b * b + c * c - zz * shift * shift
                if least < reach:
                    peak, half = centre[n, 2] + shift, np.sqrt((reach - least) / zz)
                    for k in range(max(0, int(np.ceil(peak - half))), min(nz, int(np.floor(peak + half)) + 1)):
                        out[i, j, k] += weight[n] * np.exp(-0.5 * (least + zz * (k - peak) ** 2))
