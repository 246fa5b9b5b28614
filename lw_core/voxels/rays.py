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


def rays_to_surfaces(semantics: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(N, 3): a ray from `origin` to each occupied voxel that turns a bare face towards it."""
    return _aim(np.ascontiguousarray(semantics, np.uint8), (np.asarray(origin, float) - ORIGIN) / VOXEL)


def pinhole(width: int, height: int, focal: float, attitude: np.ndarray) -> np.ndarray:
    """(height * width, 3): the rays of a camera that looks along the x axis of `attitude` (3, 3), row by row."""
    left, up = (width - 1) / 2 - np.arange(width), (height - 1) / 2 - np.arange(height)[:, None]
    rays = np.stack(np.broadcast_arrays(focal, left, up), -1).reshape(-1, 3) @ attitude.T
    return (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32)


@numba.njit(cache=True, nogil=True)
def _aim(grid: np.ndarray, start: np.ndarray) -> np.ndarray:
    nx, ny, nz = grid.shape
    rays, count = np.empty((grid.size, 3), np.float32), 0
    for i in range(nx):
        for j in range(ny):
            for k in range(nz):
                if grid[i, j, k] == FREE:
                    continue
                x, y, z = i + 0.5 - start[0], j + 0.5 - start[1], k + 0.5 - start[2]
                # Aimed at a face, not at the centre, which the next voxel of a road would hide from a grazing ray.
                if abs(z) > 0.5 and 0 <= k - int(np.sign(z)) < nz and grid[i, j, k - int(np.sign(z))] == FREE:
                    z -= 0.499 * np.sign(z)
                elif abs(x) > 0.5 and 0 <= i - int(np.sign(x)) < nx and grid[i - int(np.sign(x)), j, k] == FREE:
                    x -= 0.499 * np.sign(x)
                elif abs(y) > 0.5 and 0 <= j - int(np.sign(y)) < ny and grid[i, j - int(np.sign(y)), k] == FREE:
                    y -= 0.499 * np.sign(y)
                else:
                    continue
                length = np.sqrt(x * x + y * y + z * z)
                rays[count, 0], rays[count, 1], rays[count, 2] = x / length, y / length, z / length
                count += 1
    return rays[:count]


@numba.njit(cache=True, nogil=True, inline="always")
def _span(position: float, direction: float, size: int) -> tuple[float, float]:
    """The distances between which a ray is within the grid along one axis."""
    if abs(direction) <= 1e-9:
        return (-1e30, 1e30) if 0 <= position < size else (1e30, -1e30)
    a, b = -position / direction, (size - position) / direction
    return min(a, b), max(a, b)


@numba.njit(cache=True, nogil=True, inline="always")
def _axis(position: float, direction: float, entry: float, size: int) -> tuple[int, float, float, int, int]:
    """Along one axis: the first index, the distances to the next face and between faces, the step, the steps left."""
    cell = min(max(int(position + entry * direction), 0), size - 1)
    if direction > 1e-9:
        return cell, (cell + 1 - position) / direction, 1 / direction, 1, size - 1 - cell
    if direction < -1e-9:
        return cell, (cell - position) / direction, -1 / direction, -1, cell
    return cell, 1e30, 0.0, 0, 0


@numba.njit(cache=True, nogil=True)
def _march(
    grid: np.ndarray, start: np.ndarray, rays: np.ndarray, distance: np.ndarray, voxel: np.ndarray, visited: np.ndarray
) -> None:
    nx, ny, nz = grid.shape
    labels = grid.reshape(-1)
    within = 0 <= start[0] < nx and 0 <= start[1] < ny and 0 <= start[2] < nz
    for n in range(len(rays)):
        t = 0.0
        if not within:
            a, b, c = _span(start[0], rays[n, 0], nx), _span(start[1], rays[n, 1], ny), _span(start[2], rays[n, 2], nz)
            t = max(a[0], b[0], c[0], 0.0)
            if t >= min(a[1], b[1], c[1]):
                continue
        i, tx, dx, sx, left_x = _axis(start[0], rays[n, 0], t, nx)
        j, ty, dy, sy, left_y = _axis(start[1], rays[n, 1], t, ny)
        k, tz, dz, sz, left_z = _axis(start[2], rays[n, 2], t, nz)
        at, sx, sy = (i * ny + j) * nz + k, sx * ny * nz, sy * nz
        visited[at] = 1
        if not within and labels[at] != FREE:
            distance[n], voxel[n] = t, at
            continue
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
