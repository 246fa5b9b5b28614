"""The voxels that an actor fills, on any grid. They are always sampled from its own shape, never from another grid."""

import numba
import numpy as np

from lw_core.scene.actor import Actor
from lw_core.scene.lattice import ORIGIN, VOXEL
from lw_core.scene.shapes import Gaussians, RecordedShape
from lw_core.scene.track import Pose
from lw_core.voxels.splat import density_at

LEAST_SIDE = 0.6
"""A generated body is drawn at least this long, wide and tall, so that it always covers a voxel's centre."""
WORLD_TO_LATTICE = np.block([[np.eye(3) / VOXEL, (-ORIGIN / VOXEL - 0.5)[:, None]], [np.zeros(3), np.ones(1)]])
"""(4, 4), from metres to lattice indices with voxel centres at the integers."""
_WHOLE_BOX = np.ones((1, 1, 1), bool)
"""The unit box is one voxel around the origin."""


def box_to_world(actor: Actor, pose: Pose) -> np.ndarray:
    """(4, 4), from the unit box that an actor's shape lives in."""
    least = 0.0 if actor.recorded else LEAST_SIDE
    return pose.matrix() * np.array([*(max(side, least) for side in actor.size), 1.0])


def actor_voxels(actor: Actor, pose: Pose, world_to_grid: np.ndarray = WORLD_TO_LATTICE) -> np.ndarray:
    """Indices (K, 3), K ≥ 1, on the grid whose voxel centres `world_to_grid` (4, 4) maps to the integers."""
    to_grid, shape = world_to_grid @ box_to_world(actor, pose), actor.shape
    if isinstance(shape, RecordedShape):
        occupied, to_grid = shape.occupied, to_grid @ shape.to_box
    else:
        occupied = _WHOLE_BOX
    voxels, places = _sampled(np.ascontiguousarray(occupied), to_grid, np.linalg.inv(to_grid))
    if isinstance(shape, Gaussians):
        voxels = voxels.compress(density_at(shape, places) > 1, 0)
    return voxels if len(voxels) else np.rint(to_grid[:3] @ (*np.argwhere(occupied).mean(0), 1)).astype(int)[None]


@numba.njit(cache=True, nogil=True)
def _sampled(occupied: np.ndarray, to_grid: np.ndarray, m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grid's voxels whose centres `m`, the inverse of `to_grid`, maps into an occupied voxel, and where to."""
    nx, ny, nz = occupied.shape
    low, high = np.empty(3, np.int64), np.empty(3, np.int64)
    for axis in range(3):
        row = to_grid[axis]
        middle = (row[0] * (nx - 1) + row[1] * (ny - 1) + row[2] * (nz - 1)) / 2 + row[3]
        half = (abs(row[0]) * nx + abs(row[1]) * ny + abs(row[2]) * nz) / 2
        low[axis], high[axis] = np.floor(middle - half), np.ceil(middle + half) + 1
    found, count = np.empty(((high[0] - low[0]) * (high[1] - low[1]) * (high[2] - low[2]), 3), np.int64), 0
    places = np.empty(found.shape, np.float32)
    for i in range(low[0], high[0]):
        for j in range(low[1], high[1]):
            for k in range(low[2], high[2]):
                a = m[0, 0] * i + m[0, 1] * j + m[0, 2] * k + m[0, 3] + 0.5
                b = m[1, 0] * i + m[1, 1] * j + m[1, 2] * k + m[1, 3] + 0.5
                c = m[2, 0] * i + m[2, 1] * j + m[2, 2] * k + m[2, 3] + 0.5
                if 0 <= a < nx and 0 <= b < ny and 0 <= c < nz and occupied[int(a), int(b), int(c)]:
                    found[count, 0], found[count, 1], found[count, 2] = i, j, k
                    places[count, 0], places[count, 1], places[count, 2] = a - 0.5, b - 0.5, c - 0.5
                    count += 1
    return found[:count].copy(), places[:count]
