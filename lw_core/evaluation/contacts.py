"""Whether boxes touch, by a test of its own: shapely's, between the steps as well as at them.

The generator chooses its samples by separating axes at whole steps, so that test could not judge it.
"""

import numpy as np
import shapely

from lw_core.scene.boxes import corners
from lw_core.scene.track import wrap

PARTS = 5
"""Each step is cut into this many, so that two cars closing at 250 km/h move 1.4 m between two looks."""


def touches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of boxes through time (N, T, 5), whether each pair meets. One that starts together has not met."""
    a, b = _swept(first), _swept(second)
    reach = (np.hypot(a[..., 3], a[..., 4]) + np.hypot(b[..., 3], b[..., 4])) / 2
    near = np.linalg.norm(a[..., :2] - b[..., :2], axis=-1) < reach
    met = np.zeros(near.shape, bool)
    met[near] = shapely.intersects(shapely.polygons(corners(a[near])), shapely.polygons(corners(b[near])))
    return met.any(1) & ~met[:, 0]


def _swept(boxes: np.ndarray) -> np.ndarray:
    change = np.diff(boxes, axis=1)
    change[..., 2] = wrap(change[..., 2])
    between = boxes[:, :-1, None] + change[:, :, None] * np.arange(1, PARTS)[:, None] / PARTS
    steps = np.concatenate([boxes[:, :-1, None], between], 2).reshape(len(boxes), (boxes.shape[1] - 1) * PARTS, 5)
    return np.concatenate([steps, boxes[:, -1:]], 1)
