"""From polygons to the columns that they cover."""

import numpy as np
import shapely

from lw_core.scene.lattice import VOXEL


def columns(shape: shapely.Geometry, extent: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the columns, in a grid of that extent, whose centres lie in a polygon."""
    if shape.is_empty:
        return np.empty(0, int), np.empty(0, int)
    bounds = np.array(shape.bounds).reshape(2, 2) / VOXEL
    low, high = np.clip(bounds[0].astype(int), 0, extent[:2]), np.clip(bounds[1].astype(int) + 1, 0, extent[:2])
    # An even-odd scan: every edge flips the columns beyond the point where it crosses their row.
    flips = np.zeros((high[0] - low[0], high[1] - low[1] + 1), np.uint8)
    points, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(shape)), return_index=True)
    points = points / VOXEL - 0.5 - low
    a, b = points[:-1][ring[:-1] == ring[1:]], points[1:][ring[:-1] == ring[1:]]
    first, last = (np.clip(np.ceil(f(a[:, 0], b[:, 0])), 0, len(flips)).astype(int) for f in (np.minimum, np.maximum))
    edge = np.repeat(np.arange(len(a)), last - first)
    row = first[edge] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    crossing = a[edge, 1] + (row - a[edge, 0]) * (b[edge, 1] - a[edge, 1]) / (b[edge, 0] - a[edge, 0])
    np.add.at(flips, (row, np.clip(np.ceil(crossing), 0, flips.shape[1] - 1).astype(int)), 1)
    i, j = np.nonzero(np.cumsum(flips, 1, dtype=np.uint8)[:, :-1] & 1)
    return i + low[0], j + low[1]
