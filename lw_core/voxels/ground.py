"""The ground as a map, with the gaps that LiDAR leaves closed by rule."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lw_core.scene.background import Block
from lw_core.scene.classes import FREE, GROUND
from lw_core.scene.lattice import ORIGIN, VOXEL

GAP_COLUMNS = 3.0
"""The spread of the vote that closes a gap."""
LEAST_SUPPORT = 0.1


@dataclass(frozen=True, eq=False)
class Surface:
    label: np.ndarray  # (X, Y) uint8: a ground class, or FREE where no ground is near
    height: np.ndarray  # (X, Y) float32: the ground's top in metres, smooth, and defined everywhere
    blocked: np.ndarray  # (X, Y) bool: something static stands in a vehicle's way


def surface(block: Block) -> Surface:
    """What each column of a block offers to drive or walk on."""
    seen = np.isfinite(block.ground)
    height = relief(block)
    top = np.rint((np.where(seen, block.ground, height) - ORIGIN[2]) / VOXEL).astype(int) - 1 - block.corner[2]
    padded = np.pad(block.labels, ((0, 0), (0, 0), (1, 1)), constant_values=FREE)
    layers = np.take_along_axis(padded, np.clip(top[..., None] + np.arange(1, 6), 0, padded.shape[2] - 1), 2)
    blocked = (layers[..., 1:] != FREE).any(2)
    label = np.where(seen, layers[..., 0], FREE).astype(np.uint8)
    gaps = ~seen & block.known & ~blocked & (layers[..., 0] == FREE)
    if gaps.any():
        votes = np.stack([ndimage.gaussian_filter((label == c).astype(np.float32), GAP_COLUMNS) for c in GROUND])
        gaps &= votes.sum(0) > LEAST_SUPPORT
        label[gaps] = np.array(GROUND)[votes[:, gaps].argmax(0)]
    return Surface(label, height, blocked)


def relief(block: Block) -> np.ndarray:
    """(X, Y) float32: the top of the ground in metres, carried over columns that have none, and smoothed."""
    missing = np.isnan(block.ground)
    if missing.all():
        return np.full(missing.shape, ORIGIN[2] + 3 * VOXEL, np.float32)
    if np.nanmin(block.ground) == (highest := np.nanmax(block.ground)):
        return np.full(missing.shape, highest, np.float32)
    nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    return ndimage.uniform_filter(block.ground[tuple(nearest)], 9, mode="nearest")
