"""From Gaussians to voxels.

A point is occupied where the summed density S exceeds 1. That is the paper's `1 − Π(1 − g) > ½` with
`g = 1 − 2^(−density)`, which keeps opacity inside the product.
"""

import numba
import numpy as np

from lw_core.scene.classes import FREE
from lw_core.scene.lattice import CELL, GRID
from lw_core.scene.shapes import Gaussians

FAINT = 0.01
"""Density below this is left out."""
_LAYERS, _PLANE = GRID[2], CELL * CELL
_F = np.float32


def density_at(gaussians: Gaussians, points: np.ndarray) -> np.ndarray:
    """The summed density (N,) at points (N, 3)."""
    return _density_at(*_arrays(gaussians), np.ascontiguousarray(points.T, _F))


def splat_cells(gaussians: Gaussians, labels: np.ndarray, corners: np.ndarray, columns: tuple[int, int]) -> np.ndarray:
    """Labels (*columns, 16) from an equal run of Gaussians for each of `labels` (N,). The densest run takes a voxel.

    A run is given in the indices of its own patch, which is one cell from its row of `corners` (N, 3) on. A patch
    that starts above or below layer 0 wraps around.
    """
    out = np.full((*columns, _LAYERS), FREE, np.uint8)
    cells = corners[:, 0] * columns[1] + corners[:, 1]
    if ((corners[:, :2] < 0) | (corners[:, :2] + CELL > columns)).any():
        raise ValueError("a patch lies outside the grid")
    _splat_cells(*_arrays(gaussians), labels.astype(np.uint8), corners.astype(np.int64), cells.argsort(), out)
    return out


def _arrays(gaussians: Gaussians) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    arrays = (gaussians.centre, gaussians.whitening, gaussians.weight)
    centre, whitening, weight = (np.ascontiguousarray(array, _F) for array in arrays)
    return centre, whitening, weight


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _density(weight: np.float32, squared: np.float32) -> np.float32:
    """`weight exp(−squared / 2)`, or 0 where that is faint. A call of exp would keep a loop from being vectorised."""
    x = np.minimum(squared, _F(64)) * _F(-1 / 64)
    y = _F(1) + x * (_F(1) + x * (_F(1 / 2) + x * (_F(1 / 6) + x * _F(1 / 24))))
    for _ in range(5):
        y *= y
    return y * weight if y * weight > _F(FAINT) else _F(0)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _density_at(centre: np.ndarray, whitening: np.ndarray, weight: np.ndarray, points: np.ndarray) -> np.ndarray:
    total = np.zeros(points.shape[1], _F)
    for n in range(len(weight)):
        (x, y, z), ((ax, ay, az), (bx, by, bz), (cx, cy, cz)), own = centre[n], whitening[n], weight[n]
        for p in range(len(total)):
            dx, dy, dz = points[0, p] - x, points[1, p] - y, points[2, p] - z
            a, b, c = ax * dx + ay * dy + az * dz, bx * dx + by * dy + bz * dz, cx * dx + cy * dy + cz * dz
            total[p] += _density(own, a * a + b * b + c * c)
    return total


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _splat_cells(
    centre: np.ndarray,
    whitening: np.ndarray,
    weight: np.ndarray,
    labels: np.ndarray,
    corners: np.ndarray,
    order: np.ndarray,
    out: np.ndarray,
) -> None:
    """`order` brings each cell's patches together. A layer's 64 voxels are the innermost loop, which is vectorised."""
    run = len(weight) // max(len(labels), 1)
    xs, ys = (np.arange(_PLANE) // CELL).astype(_F), (np.arange(_PLANE) % CELL).astype(_F)
    flat, rise = np.empty(_PLANE, _F), np.empty(_PLANE, _F)
    total, best = np.zeros((_LAYERS, _PLANE), _F), np.ones((_LAYERS, _PLANE), _F)
    winner = np.full((_LAYERS, _PLANE), FREE, np.int32)
    for place, patch in enumerate(order):
        lowest, highest = _LAYERS, 0
        for n in range(patch * run, (patch + 1) * run):
            own = weight[n]
            if not own > FAINT:
                continue
            ax, ay, az = whitening[n, 0, 0], whitening[n, 0, 1], whitening[n, 0, 2]
            bx, by, bz = whitening[n, 1, 0], whitening[n, 1, 1], whitening[n, 1, 2]
            cx, cy, cz = whitening[n, 2, 0], whitening[n, 2, 1], whitening[n, 2, 2]
            x, y, z, zz = centre[n, 0], centre[n, 1], centre[n, 2], az * az + bz * bz + cz * cz
            # The height of the ellipsoid in which it is not faint, from the last row of the whitening's inverse.
            ux, uy, uz = bx * cy - cx * by, cx * ay - ax * cy, ax * by - bx * ay
            spread = (ux * ux + uy * uy + uz * uz) / (ux * az + uy * bz + uz * cz) ** 2
            half = min(np.sqrt(_F(2) * np.log(own / _F(FAINT)) * spread), _F(1e6))
            first, last = max(int(np.ceil(z - half)), 0), min(int(np.floor(z + half)) + 1, _LAYERS)
            lowest, highest = min(lowest, first), max(highest, last)
            # Along a column the exponent is a parabola.
            for p in range(_PLANE):
                dx, dy = xs[p] - x, ys[p] - y
                a, b, c = ax * dx + ay * dy, bx * dx + by * dy, cx * dx + cy * dy
                flat[p], rise[p] = a * a + b * b + c * c, _F(2) * (a * az + b * bz + c * cz)
            for k in range(first, last):
                dz = _F(k) - z
                for p in range(_PLANE):
                    total[k, p] += _density(own, flat[p] + dz * (rise[p] + dz * zz))
        i, j, floor, label = corners[patch, 0], corners[patch, 1], corners[patch, 2], np.int32(labels[patch])
        for k in range(lowest, highest):
            layer = (k + floor) % _LAYERS
            for p in range(_PLANE):
                winner[layer, p] = label if total[k, p] > best[layer, p] else winner[layer, p]
                best[layer, p], total[k, p] = max(best[layer, p], total[k, p]), 0
        following = order[min(place + 1, len(order) - 1)]
        if following == patch or corners[following, 0] != i or corners[following, 1] != j:
            for p in range(_PLANE):
                for k in range(_LAYERS):
                    out[i + p // CELL, j + p % CELL, k] = winner[k, p]
            winner[:], best[:] = FREE, 1
