"""The voxels that an actor fills, on any grid. They are always sampled from its own shape, never from another grid."""

import itertools

import numpy as np

from lw_core.scene.actor import Actor
from lw_core.scene.lattice import ORIGIN, VOXEL
from lw_core.scene.shapes import Gaussians, RecordedShape
from lw_core.scene.track import Pose
from lw_core.voxels.splat import splat

LEAST_SIDE = 0.6
"""A generated body is drawn at least this long, wide and tall, so that it always covers a voxel's centre."""
WORLD_TO_LATTICE = np.block([[np.eye(3) / VOXEL, (-ORIGIN / VOXEL - 0.5)[:, None]], [np.zeros(3), np.ones(1)]])
"""(4, 4), from metres to lattice indices with voxel centres at the integers."""
_UNIT_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def box_to_world(actor: Actor, pose: Pose) -> np.ndarray:
    """(4, 4), from the unit box that an actor's shape lives in."""
    size = actor.size if actor.recorded else np.maximum(actor.size, LEAST_SIDE)
    return pose.matrix() @ np.diag([*size, 1.0])


def actor_voxels(actor: Actor, pose: Pose, world_to_grid: np.ndarray = WORLD_TO_LATTICE) -> np.ndarray:
    """Indices (K, 3), K ≥ 1, on the grid whose voxel centres `world_to_grid` (4, 4) maps to the integers."""
    to_grid, shape = world_to_grid @ box_to_world(actor, pose), actor.shape
    if isinstance(shape, RecordedShape):
        to_grid = to_grid @ shape.to_box
        sides = np.array(shape.occupied.shape)
        low, index, source = _covered(to_grid, (_UNIT_CORNERS + 0.5) * sides - 0.5)
        source = np.rint(source).astype(int)
        filled = ((source >= 0) & (source < sides)).all(-1)
        filled[filled] = shape.occupied[tuple(source[filled].T)]
        middle = _apply(to_grid, np.argwhere(shape.occupied).mean(0))
    else:
        low, index, source = _covered(to_grid, _UNIT_CORNERS)
        filled = (np.abs(source) <= 0.5).all(-1)
        middle = to_grid[:3, 3].copy()
        if isinstance(shape, Gaussians):
            to_grid[:3, 3] -= low
            filled &= splat(shape.transformed(to_grid), filled.shape)[0] > 1
    return index[filled] if filled.any() else np.rint(middle).astype(int)[None]


def _covered(to_grid: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first index, the indices (A, B, C, 3) and the source coordinates of the voxels around a mapped box."""
    reach = _apply(to_grid, corners)
    low, high = np.floor(reach.min(0)).astype(int), np.ceil(reach.max(0)).astype(int)
    index = np.moveaxis(np.indices(high - low + 1), 0, -1) + low
    return low, index, _apply(np.linalg.inv(to_grid), index)


def _apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return (points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]).reshape(points.shape)
