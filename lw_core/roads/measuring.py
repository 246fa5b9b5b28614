"""Distances between actors and places, in a straight line and along the road."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.queries import lane_index, locate
from lw_core.scene.boxes import corners, plan_boxes, separation
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene

End = int | Sequence[float]
"""An actor's id, or x and y."""
REACH = 15.0
"""A lane that passes within so many metres of both ends is the road between them."""


class Distance(NamedTuple):
    straight: float
    along: float | None
    across: float | None
    """These two follow the nearest lane, and are None with no lane by both ends."""
    ends: np.ndarray
    """(2, 2): the nearest points."""


def measure(scene: Scene, first: End, second: End, step: int = 0) -> Distance:
    """In metres. An actor counts as its box, so between two cars it is bumper to bumper."""
    boxes = [_box(scene, end, step) for end in (first, second)]
    a, b = (corners(box) for box in boxes)
    pairs = np.concatenate([_feet(a, b), _feet(b, a)[:, ::-1]])
    ends = pairs[np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1).argmin()]
    straight = 0.0 if separation(*boxes) < 0 else float(np.linalg.norm(ends[0] - ends[1]))
    if (line := lane_between(scene.roads, boxes[0][:2], boxes[1][:2])) is None:
        return Distance(straight, None, None, ends)
    along, across = (
        max(p.min() - q.max(), q.min() - p.max(), 0.0) for p, q in zip(line.locate(a), line.locate(b), strict=True)
    )
    return Distance(straight, float(along), float(across), ends)


def lane_between(network: RoadNetwork, start: np.ndarray, end: np.ndarray) -> Line | None:
    """The middle of the lane that is nearest to `start`, if it also passes by `end`."""
    if (number := int(locate(network, start, reach=REACH).lane)) < 0:
        return None
    line = lane_index(network).lanes[number].line
    return line if abs(line.locate(end)[1]) < REACH else None


def _box(scene: Scene, end: End, step: int) -> np.ndarray:
    if not isinstance(end, int):
        return np.array([end[0], end[1], 0.0, 0.0, 0.0])
    actor = scene.actor(end)
    if (pose := actor.track.at(step)) is None:
        raise LatentWorldError(f"actor {end} is not in the scene at step {step}")
    return plan_boxes(np.array(pose), actor.size)


def _feet(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """(16, 2, 2): each point, and the nearest to it on each side of the outline."""
    sides, offsets = np.roll(outline, -1, 0) - outline, points[:, None] - outline
    shares = ((offsets * sides).sum(-1) / np.maximum((sides**2).sum(-1), 1e-12)).clip(0, 1)
    feet = outline + shares[..., None] * sides
    return np.stack([np.broadcast_to(points[:, None], feet.shape), feet], 2).reshape(-1, 2, 2)
