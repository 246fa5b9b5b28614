"""What the ego's driver can see: rays from the driver's eyes, stopped by the background's voxels and by boxes."""

import numpy as np

from lw_core.caching import weak_cache
from lw_core.scene.background import Background, Block
from lw_core.scene.lattice import TILE, VOXEL, voxel_index
from lw_core.scene.track import turned
from lw_core.voxels.rays import cast

EYES = 0.25
"""Above the centre of the ego's box, as a share of its height."""
_TILES = 4
"""The background hides things this many tiles around the ego."""
_SPOTS = np.array([(0, 0, 0), (0, 0, 0.45), *((x, y, 0.3) for x in (-0.45, 0.45) for y in (-0.45, 0.45))])
"""The points of a unit box that are looked at."""


def visible(background: Background, poses: np.ndarray, sizes: np.ndarray, row: int) -> bool:
    """Whether any part of actor `row` shows, among poses (A, 6) and sizes (A, 3) of which the ego's are the first."""
    eyes = poses[0, :3] + (0, 0, EYES * sizes[0, 2])
    rays = poses[row, :3] + _turned(_SPOTS * sizes[row], poses[row, 3]) - eyes
    lengths = np.linalg.norm(rays, axis=1)
    between = np.linalg.norm(poses[:, :2] - eyes[:2], axis=1) < lengths.max() + sizes[:, 0]
    between[[0, row]] = False
    clear = ~_hidden(eyes, rays, poses[between], sizes[between])
    if not clear.any():
        return False
    block = _surroundings(background, *(voxel_index(eyes[:2]) // TILE).tolist())
    hits = cast(block.labels, eyes - VOXEL * np.array(block.corner), (rays / (lengths[:, None] + 1e-9))[clear])
    return bool((hits.distance > lengths[clear] - VOXEL).any())


def _hidden(eyes: np.ndarray, rays: np.ndarray, poses: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(R,): whether each ray runs into one of the boxes before its end."""
    start, along = _turned(eyes - poses[:, :3], -poses[:, 3]), _turned(rays[:, None], -poses[:, 3]) + 1e-12
    low, high = (-sizes / 2 - start) / along, (sizes / 2 - start) / along
    entry, leaving = np.minimum(low, high).max(-1), np.maximum(low, high).min(-1)
    return ((entry < leaving) & (entry > 0) & (entry < 1)).any(1)


def _turned(points: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    plan = turned(points[..., :2], yaw)
    return np.concatenate([plan, np.broadcast_to(points[..., 2:], (*plan.shape[:-1], 1))], -1)


@weak_cache(8)
def _surroundings(background: Background, i: int, j: int) -> Block:
    return background.block(((i - _TILES) * TILE, (j - _TILES) * TILE), ((2 * _TILES + 1) * TILE,) * 2)
