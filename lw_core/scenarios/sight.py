"""What the ego's driver can see: rays from the driver's eyes, stopped by the background's voxels and by boxes."""

import math
from itertools import product

import numba
import numpy as np

from lw_core.caching import weak_cache
from lw_core.scene.background import Background, Block
from lw_core.scene.lattice import ORIGIN, TILE, VOXEL, voxel_index
from lw_core.voxels.rays import cast

EYES = 0.25
"""Above the centre of the ego's box, as a share of its height."""
_TILES = 4
"""The background hides things this many tiles around the ego."""
_SPOTS = np.array([(0, 0, 0), (0, 0, 0.45), *((x, y, 0.3) for x in (-0.45, 0.45) for y in (-0.45, 0.45))])
"""The points of a unit box that are looked at."""


def visible(background: Background, poses: np.ndarray, sizes: np.ndarray, row: int) -> bool:
    """Whether any part of actor `row` shows, among poses (A, 6) and sizes (A, 3) of which the ego's are the first."""
    eyes, rays = _past_the_boxes(np.ascontiguousarray(poses, float), np.ascontiguousarray(sizes, float), int(row))
    if not len(rays):
        return False
    if _passes_above(background, eyes.tolist(), (eyes + rays).tolist()):
        return True
    lengths = np.linalg.norm(rays, axis=1)
    block = _surroundings(background, *(voxel_index(eyes[:2]) // TILE).tolist())
    hits = cast(block.labels, eyes - VOXEL * np.array(block.corner), rays / (lengths[:, None] + 1e-9))
    return bool((hits.distance > lengths - VOXEL).any())


def _passes_above(background: Background, eyes: list[float], ends: list[list[float]]) -> bool:
    """Whether the highest ray is above every voxel of the tiles around it, as it is on bare and level ground."""
    end = max(ends, key=lambda point: point[2])
    (i, j), (end_i, end_j) = (voxel_index([eyes[:2], end[:2]]) // TILE).tolist()
    end_i, end_j = min(max(end_i, i - _TILES), i + _TILES), min(max(end_j, j - _TILES), j + _TILES)
    lowest_layer = (min(eyes[2], end[2]) - ORIGIN[2]) / VOXEL
    keys = product(range(min(i, end_i), max(i, end_i) + 1), range(min(j, end_j), max(j, end_j) + 1))
    return all(tile.corner[2] + tile.labels.shape[2] < lowest_layer for tile in map(background.tiles.get, keys) if tile)


@numba.njit(cache=True, nogil=True)
def _past_the_boxes(poses: np.ndarray, sizes: np.ndarray, row: int) -> tuple[np.ndarray, np.ndarray]:
    """The eyes, and those rays (R, 3) from them to an actor that run into no other's box."""
    eyes, rays, count = poses[0, :3].copy(), np.empty(_SPOTS.shape), 0
    eyes[2] += EYES * sizes[0, 2]
    for spot in _SPOTS:
        dx, dy = _turned(spot[0] * sizes[row, 0], spot[1] * sizes[row, 1], poses[row, 3])
        x, y, z = poses[row, 0] + dx, poses[row, 1] + dy, poses[row, 2] + spot[2] * sizes[row, 2]
        rays[count, 0], rays[count, 1], rays[count, 2] = x - eyes[0], y - eyes[1], z - eyes[2]
        for other in range(1, len(poses)):
            if other != row and _runs_into(eyes, rays[count], poses[other], sizes[other]):
                break
        else:
            count += 1
    return eyes, rays[:count]


@numba.njit(cache=True, nogil=True)
def _runs_into(eyes: np.ndarray, ray: np.ndarray, pose: np.ndarray, size: np.ndarray) -> bool:
    """Before the ray's end."""
    if np.isnan(pose[0]):
        return False
    start = (*_turned(eyes[0] - pose[0], eyes[1] - pose[1], -pose[3]), eyes[2] - pose[2])
    along = (*_turned(ray[0], ray[1], -pose[3]), ray[2])
    entry, leaving = -math.inf, math.inf
    for axis in range(3):
        rate = along[axis] or 1e-12
        low, high = (-size[axis] / 2 - start[axis]) / rate, (size[axis] / 2 - start[axis]) / rate
        entry, leaving = max(entry, min(low, high)), min(leaving, max(low, high))
    return 0 < entry < min(leaving, 1)


@numba.njit(cache=True, nogil=True)
def _turned(x: float, y: float, yaw: float) -> tuple[float, float]:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return cos * x - sin * y, sin * x + cos * y


@weak_cache(8)
def _surroundings(background: Background, i: int, j: int) -> Block:
    return background.block(((i - _TILES) * TILE, (j - _TILES) * TILE), ((2 * _TILES + 1) * TILE,) * 2)
