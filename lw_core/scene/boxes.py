"""Oriented boxes seen from above, as arrays (..., 5) of x, y, yaw, length and width."""

import numpy as np

from lw_core.scene.track import turned


def plan_boxes(poses: np.ndarray, size: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """Boxes from poses (..., 6) and sizes (..., 3) that broadcast against them."""
    extent = np.broadcast_to(np.asarray(size)[..., :2], (*poses.shape[:-1], 2))
    return np.concatenate([poses[..., [0, 1, 3]], extent], -1)


def corners(boxes: np.ndarray) -> np.ndarray:
    """(..., 4, 2), anticlockwise from the front left."""
    local = np.array([[0.5, 0.5], [-0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]]) * boxes[..., None, 3:5]
    return boxes[..., None, :2] + turned(local, boxes[..., None, 2])


def separation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The widest gap between two boxes along any of their four axes: negative where they overlap, NaN if absent."""
    cos, sin = np.abs(np.cos(a[..., 2] - b[..., 2])), np.abs(np.sin(a[..., 2] - b[..., 2]))
    gaps = []
    for own, other in ((a, b), (b, a)):
        offset = np.abs(turned(other[..., :2] - own[..., :2], -own[..., 2]))
        gaps.append(offset[..., 0] - (own[..., 3] + other[..., 3] * cos + other[..., 4] * sin) / 2)
        gaps.append(offset[..., 1] - (own[..., 4] + other[..., 3] * sin + other[..., 4] * cos) / 2)
    return np.maximum.reduce(gaps)


def offset_for(overlap: float, width: float, other_width: float) -> float:
    """How far to the left a target is that meets such a share of a front's width, by NCAP's rule. 1 is centred."""
    covered = width * (abs(overlap) - 0.5)
    return 0.0 if abs(overlap) == 1 else float(np.copysign(max(other_width / 2 - covered, 0.0), overlap))
