"""How rollouts drive: collisions, leaving the road, comfort and liveliness. Only time inside the scene counts."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from lw_core.evaluation.contacts import touches
from lw_core.evaluation.tables import percent
from lw_core.roads.queries import locate, marking_index
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.classes import VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.surface import off_road, on_road
from lw_core.scene.track import turned, wrap

MOVING = 1.0
"""In m/s."""
CLEAR_AHEAD, CLEAR_ASIDE = 30.0, 2.5
"""A vehicle is unobstructed if nobody is ever this near ahead of it and in line with it."""
IN_LANE = 1.8
"""Metres from a lane's middle."""
SPAN = 5
SLIDING, COMFORT, QUEUE_GAP = 1.0, 3.0, 8.0
"""Sideways speed in m/s, acceleration in any direction in m/s², and the gap in a queue in m."""


def driving(scenes: Iterable[Scene], first: int = 0) -> dict[str, float]:
    """Figures over animated or recorded scenes, from step `first` on."""
    totals: Counter[str] = Counter()
    for scene in scenes:
        totals.update(tally(scene, first))
    return {
        "actors": int(totals["actors"]),
        "moving vehicles": int(totals["moving"]),
        "collide %": percent(totals, "collide", "actors"),
        "leave the road %": percent(totals, "off_road", "moving"),
        "against traffic %": percent(totals, "against", "moving"),
        "… of which pass somebody, over a broken line or none %": percent(totals, "passing", "moving"),
        "slide sideways %": percent(totals, "slides", "moving"),
        "uncomfortable time %": percent(totals, "harsh", "steps"),
        "mean speed, km/h": 3.6 * percent(totals, "speed", "steps") / 100,
        "speed kept if unobstructed %": percent(totals, "speed_kept", "unobstructed"),
        "turn %": percent(totals, "turns", "moving"),
        "queue %": percent(totals, "queues", "moving"),
    }


def tally(scene: Scene, first: int = 0) -> dict[str, float]:
    actors = list(scene.actors.values())
    poses = np.array([actor.track.during(first, scene.steps) for actor in actors])
    places = poses[..., :2]
    inside = np.isfinite(places[..., 0])
    inside[inside] = scene.background.has(places[inside])
    boxes = np.where(inside[..., None], plan_boxes(poses, np.array([actor.size for actor in actors])[:, None]), np.nan)
    velocity = np.diff(boxes[..., :2], axis=1) * RATE
    speed = np.linalg.norm(velocity, axis=2)
    steps = np.isfinite(speed).sum(1)
    vehicle = np.isin([actor.label for actor in actors], VEHICLES)
    # Half a second's travel, since a recorded box jitters from one step to the next.
    smooth = (boxes[:, SPAN:, :2] - boxes[:, :-SPAN, :2]) * RATE / SPAN
    moving = vehicle & (np.linalg.norm(smooth, axis=2) > MOVING).any(1)
    collide, obstructed, queues = np.array([_among(boxes, speed, vehicle, row) for row in range(len(actors))]).T
    free = moving & ~obstructed & (speed[:, 0] > MOVING)
    # One that starts off the road, as in a driveway that the map lacks, has not left it.
    left = (np.maximum.accumulate(on_road(scene.background, places), 1) & off_road(scene.background, places)).any(1)
    heading = boxes[:, :-SPAN, 2] + wrap(boxes[:, SPAN:, 2] - boxes[:, :-SPAN, 2]) / 2
    acceleration = np.linalg.norm(smooth[:, SPAN:] - smooth[:, :-SPAN], axis=2) * RATE / SPAN
    # Of the lanes under a vehicle, the one that best agrees with it counts, since lanes overlap in a junction.
    lanes = locate(scene.roads, boxes[:, :-1, :2], boxes[:, :-1, 2], reach=IN_LANE).heading
    against = (np.abs(wrap(boxes[:, :-1, 2] - lanes)) > 2.4) & (speed > MOVING)
    wrong_way = np.flatnonzero(moving & (against.sum(1) > RATE)).tolist()
    return {
        "actors": inside.any(1).sum(),
        "collide": collide.sum(),
        "moving": moving.sum(),
        "off_road": (moving & left).sum(),
        "against": len(wrong_way),
        "passing": sum(_passes_lawfully(scene, boxes[:, :-1], row, against[row]) for row in wrong_way),
        "slides": (moving & (np.abs(turned(smooth, -heading)[..., 1]) > SLIDING).any(1)).sum(),
        "harsh": (acceleration[moving] > COMFORT).sum(),
        "steps": steps[moving].sum(),
        "speed": np.nansum(speed[moving]),
        "unobstructed": free.sum(),
        "speed_kept": (np.nansum(speed[free], 1) / steps[free] / speed[free, 0]).sum(),
        "turns": (moving & (np.abs(np.nansum(wrap(np.diff(boxes[..., 2])), 1)) > np.pi / 4)).sum(),
        "queues": (moving & queues).sum(),
    }


def _passes_lawfully(scene: Scene, boxes: np.ndarray, row: int, against: np.ndarray) -> bool:
    """Whether, while against traffic, it has somebody near in its own lane and never a solid line beside it."""
    own, roads, kerb = boxes[row, against], scene.roads, -1.0 if scene.side == "right" else 1.0
    x, y = np.moveaxis(turned(boxes[:, against, :2] - own[:, :2], -own[:, 2]), 2, 0)
    somebody = ((np.abs(x) < CLEAR_AHEAD) & (np.abs(y * kerb - 3.5) < CLEAR_ASIDE)).any()
    edge = np.column_stack([own[:, :2] + turned([0.0, kerb], own[:, 2]), np.full((len(own), 2), np.nan)])
    solid = np.array([marking.kind in ("solid", "solid solid") for marking in roads.markings], bool)
    return bool(somebody and not (solid.any() and (marking_index(roads).nearest(edge, 1.2, solid)[0] >= 0).any()))


def _among(boxes: np.ndarray, speed: np.ndarray, vehicle: np.ndarray, row: int) -> tuple[bool, bool, bool]:
    """Whether one actor ever collides, ever has somebody ahead, and ever stands close behind a standing vehicle."""
    offset = turned(boxes[..., :2] - boxes[row, :, :2], -boxes[row, :, 2])
    near = np.flatnonzero((np.abs(offset) < CLEAR_AHEAD).all(2).any(1) & (np.arange(len(boxes)) != row))
    gaps, (x, y) = separation(boxes[row], boxes[near]), np.moveaxis(offset[near], 2, 0)
    # Boxes that already overlap in the source, such as cars parked close, have not collided.
    close = boxes[near[(gaps < 5).any(1)]]
    collides = touches(np.broadcast_to(boxes[row], close.shape), close).any()
    ahead = (x > 0) & (x < CLEAR_AHEAD) & (np.abs(y) < CLEAR_ASIDE)
    waiting = (ahead & (gaps < QUEUE_GAP) & vehicle[near, None])[:, :-1] & (
        np.maximum(speed[near], speed[row]) < MOVING
    )
    return bool(collides), bool(ahead.any()), bool(waiting.any())
