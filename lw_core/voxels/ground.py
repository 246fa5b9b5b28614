"""The ground as a map, with the gaps that LiDAR leaves closed by rule."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage

from lw_core.scene.background import Block
from lw_core.scene.classes import FREE, GROUND
from lw_core.scene.lattice import FLOOR, ORIGIN, VOXEL

GAP_COLUMNS = 3.0
"""The spread of the vote that closes a gap."""
LEAST_SUPPORT = 0.1
_REACH = round(4 * GAP_COLUMNS)
_GROUND, _BOTTOM = np.array(GROUND, np.uint8), float(ORIGIN[2])


@dataclass(frozen=True, eq=False)
class Surface:
    label: np.ndarray  # (X, Y) uint8: a ground class, or FREE where no ground is near
    height: np.ndarray  # (X, Y) float32: the ground's top in metres, smooth, and defined everywhere
    blocked: np.ndarray  # (X, Y) bool: something static stands in a vehicle's way


def surface(block: Block) -> Surface:
    """What each column of a block offers to drive or walk on."""
    height = relief(block)
    label, blocked, gaps = _columns(np.ascontiguousarray(block.labels), block.corner[2], block.ground, height)
    gaps &= block.known
    if gaps.any():
        spans = np.flatnonzero(gaps.any(1)), np.flatnonzero(gaps.any(0))
        near = tuple(slice(max(span[0] - _REACH, 0), span[-1] + 1 + _REACH) for span in spans)
        own, open_ = label[near], gaps[near]
        masks = (own == _GROUND[:, None, None]).astype(np.float32)
        votes = ndimage.gaussian_filter(masks, GAP_COLUMNS, radius=_REACH, axes=(1, 2))[:, open_]
        own[open_] = np.where(votes.sum(0) > LEAST_SUPPORT, _GROUND[votes.argmax(0)], FREE)
    return Surface(label, height, blocked)


@numba.njit(cache=True, nogil=True)
def _columns(
    labels: np.ndarray, lowest: int, ground: np.ndarray, height: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's ground class, whether anything is within 1.6 m above it, and whether it is empty up to there."""
    label = np.full(ground.shape, FREE, np.uint8)
    blocked, empty = np.zeros(ground.shape, np.bool_), np.zeros(ground.shape, np.bool_)
    for i in range(labels.shape[0]):
        for j in range(labels.shape[1]):
            seen = np.isfinite(ground[i, j])
            top = int(np.rint(((ground[i, j] if seen else height[i, j]) - _BOTTOM) / VOXEL)) - 1 - lowest
            for k in range(max(top + 1, 0), min(top + 5, labels.shape[2])):
                blocked[i, j] |= labels[i, j, k] != FREE
            own = labels[i, j, top] if 0 <= top < labels.shape[2] else FREE
            if seen:
                label[i, j] = own
            else:
                empty[i, j] = own == FREE and not blocked[i, j]
    return label, blocked, empty


def relief(block: Block) -> np.ndarray:
    """(X, Y) float32: the top of the ground in metres, carried over columns that have none, and smoothed."""
    return filled_in(block.ground)


def filled_in(heights: np.ndarray) -> np.ndarray:
    """`relief` of heights (X, Y) that are NaN where there is no ground."""
    missing = np.isnan(heights)
    if missing.all():
        return np.full(missing.shape, FLOOR, np.float32)
    if (highest := np.nanmax(heights)) - np.nanmin(heights) < 1e-3:
        return np.full(missing.shape, highest, np.float32)
    nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    return ndimage.uniform_filter(heights[tuple(nearest)], 9, mode="nearest")
