"""The world's voxel lattice, its cells and its clock.

The world frame has x forward at the start, y left and z up, in metres and radians. The lattice is Occ3D's grid at
the start, continued without end: index (0, 0, 0) is that grid's first voxel, and indices may be negative.
"""

import numpy as np
from numpy.typing import ArrayLike

VOXEL = 0.4
GRID = (200, 200, 16)
ORIGIN = np.array([-40.0, -40.0, -1.0])
FLOOR = 0.2
"""The usual height of the ground under the ego at the start: the top of the grid's third layer."""
CELL = 8
"""Columns along a cell's side. A cell holds at most one background latent of each class."""
TILE = 64
"""Columns along a tile's side."""
RATE = 10
"""Steps a second."""
FEATURES = 32
"""Numbers in a latent's feature vector."""


def voxel_index(points: ArrayLike) -> np.ndarray:
    """The lattice index of points (..., 2) or (..., 3)."""
    points = np.asarray(points)
    return np.floor((points - ORIGIN[: points.shape[-1]]) / VOXEL).astype(np.int64)


def voxel_centre(index: ArrayLike) -> np.ndarray:
    """The world position of lattice indices (..., 2) or (..., 3)."""
    index = np.asarray(index)
    return ORIGIN[: index.shape[-1]] + (index + 0.5) * VOXEL


def cell_index(points: ArrayLike) -> np.ndarray:
    """The cell (..., 2) that holds each point."""
    return voxel_index(np.asarray(points)[..., :2]) // CELL
