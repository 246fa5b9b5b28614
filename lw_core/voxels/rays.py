"""The one ray caster, behind visibility masks, LiDAR scans and camera images."""

from dataclasses import dataclass
from functools import cache

import numba
import numpy as np

from lw_core.scene.classes import FREE
from lw_core.scene.lattice import ORIGIN, VOXEL


@dataclass(frozen=True, eq=False)
class Hits:
    distance: np.ndarray  # (N,) float32, metres along the ray; infinite where it leaves the grid
    voxel: np.ndarray  # (N,) int32, a flat index into the grid; -1 where the ray leaves it
    visited: np.ndarray  # the grid's shape, uint8: 1 for each voxel that a ray crossed or ended in

    def of(self, grid: np.ndarray, missing: int) -> np.ndarray:
        """(N,): the grid's value where each ray ends."""
        return np.where(self.voxel >= 0, grid.ravel()[self.voxel], missing).astype(grid.dtype)


def cast(semantics: np.ndarray, origin: np.ndarray, directions: np.ndarray) -> Hits:
    """Follow unit `directions` (N, 3) from `origin`, in the grid's frame in metres, to the first occupied voxel.

    The voxel that holds the origin stops no ray, so a sensor under a leaf still sees.
    """
    distance, voxel = np.full(len(directions), np.inf, np.float32), np.full(len(directions), -1, np.int32)
    visited = np.zeros(semantics.shape, np.uint8)
    start = (np.asarray(origin, float) - ORIGIN) / VOXEL
    arrays = np.ascontiguousarray(semantics, np.uint8), start, np.ascontiguousarray(directions, np.float32)
    _march(*arrays, distance, voxel, visited.reshape(-1))
    return Hits(distance * np.float32(VOXEL), voxel, visited)


@cache
def fan(lowest_deg: float, highest_deg: float, beams: int, columns: int) -> np.ndarray:
    """(beams * columns, 3): the rays of a spinning sensor, beam by beam from the top."""
    elevation = np.radians(np.linspace(highest_deg, lowest_deg, beams))[:, None]
    azimuth = (np.arange(columns) + 0.5) * 2 * np.pi / columns
    parts = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)
    return np.stack(np.broadcast_arrays(*parts), -1).reshape(-1, 3).astype(np.float32)


@numba.njit(cache=True, nogil=True, inline="always")
def _first_crossing(position: float, direction: float, size: int, stride: int) -> tuple[float, float, int, int]:
    """Along one axis: the distance to the next face, the distance between faces, the index step, and the steps left."""
    cell = int(position)
    if direction > 1e-9:
        return (cell + 1 - position) / direction, 1 / direction, stride, size - 1 - cell
    if direction < -1e-9:
        return (cell - position) / direction, -1 / direction, -stride, cell
    return 1e30, 0.0, 0, 0


@numba.njit(cache=True, nogil=True)
def _march(
    grid: np.ndarray, start: np.ndarray, rays: np.ndarray, distance: np.ndarray, voxel: np.ndarray, visited: np.ndarray
) -> None:
    nx, ny, nz = grid.shape
    if not (0 <= start[0] < nx and 0 <= start[1] < ny and 0 <= start[2] < nz):
        return
    labels, first = grid.reshape(-1), (int(start[0]) * ny + int(start[1])) * nz + int(start[2])
    visited[first] = 1
    for n in range(len(rays)):
        tx, dx, sx, left_x = _first_crossing(start[0], rays[n, 0], nx, ny * nz)
        ty, dy, sy, left_y = _first_crossing(start[1], rays[n, 1], ny, nz)
        tz, dz, sz, left_z = _first_crossing(start[2], rays[n, 2], nz, 1)
        at = first
        while True:
            if tx <= ty and tx <= tz:
                t, tx, at, left_x = tx, tx + dx, at + sx, left_x - 1
            elif ty <= tz:
                t, ty, at, left_y = ty, ty + dy, at + sy, left_y - 1
            else:
                t, tz, at, left_z = tz, tz + dz, at + sz, left_z - 1
            if (left_x | left_y | left_z) < 0:
                break
            visited[numba.uint64(at)] = 1
            if labels[numba.uint64(at)] != FREE:
                distance[n], voxel[n] = t, at
                break
