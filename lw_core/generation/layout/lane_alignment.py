"""The rules that fit the actors of G_L to a known road network."""

import numpy as np

from lw_core.generation.motion.lane_map import lane_map
from lw_core.roads.queries import lane_index, locate
from lw_core.roads.samples import sampled
from lw_core.scene.classes import Label
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned, wrap

ASKEW = np.radians(25)
FASTEST_STREET = 20.0
"""In m/s. Nobody cycles on a faster road, or walks beside one that has no sidewalk."""
SLOT = 6.4
"""The length of a place in a parking lane, in metres."""
NO_PARKING = 12.0
"""No vehicle's middle is parked within this many metres of a junction's lanes, where others need room to turn."""


def in_lanes(scene: Scene, labels: np.ndarray, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poses (N, 3) with each vehicle in the lane that it faces along, and which actors have a place that suits them."""
    network, cycles, walks = scene.roads, labels == Label.BICYCLE, labels == Label.PEDESTRIAN
    place = locate(network, poses[:, :2], poses[:, 2], kinds=("driving", "parking"), reach=2.4)
    cycling = locate(network, poses[:, :2], poses[:, 2], kinds=("driving", "biking"), reach=4.0)
    lanes, s, t, heading, width = (
        np.where(cycles, getattr(cycling, name), getattr(place, name))
        for name in ("lane", "s", "t", "heading", "width")
    )
    aside = cycles * np.clip(width / 2 - 0.75, 0, 1.2) * (-1 if scene.side == "right" else 1)
    found = (np.abs(wrap(poses[:, 2] - heading)) < ASKEW) & (width > np.where(cycles, 1, 2)) & ~walks
    found[found] = list(map(lane_map(network, scene.side).leads_on, lanes[found], s[found]))
    found &= ~((lane_index(network).kinds[lanes] == "parking") & _at_a_junction(scene, poses))
    middle = poses[:, :2] + turned([0.0, 1.0], heading) * (aside - t)[:, None]
    slow = limits_at(scene, poses, reach=15.0) <= FASTEST_STREET
    on_sidewalk = locate(network, poses[:, :2], kinds=("sidewalk",), reach=3.0).lane >= 0
    suits = np.where(walks, on_sidewalk | slow, found & (slow | ~cycles))
    return np.where(found[:, None], np.column_stack([middle, heading]), poses), suits


def _at_a_junction(scene: Scene, poses: np.ndarray) -> np.ndarray:
    index, points = lane_index(scene.roads), np.pad(poses[:, :2], ((0, 0), (0, 2)), constant_values=np.nan)
    turning = np.array([bool(lane.junction) and lane.kind == "driving" for lane in index.lanes], bool)
    return index.pieces.nearest(points, NO_PARKING, turning)[0] >= 0


def limits_at(scene: Scene, poses: np.ndarray, reach: float) -> np.ndarray:
    """The speed limit of the driving lane nearest to each pose (N, 2 or more), or 0 if none is within reach."""
    roads, lanes = lane_map(scene.roads, scene.side), locate(scene.roads, poses[:, :2], reach=reach).lane
    return np.array([(roads.lanes[lane].speed_limit or roads.unposted_speed) if lane >= 0 else 0.0 for lane in lanes])


def with_headway(scene: Scene, boxes: np.ndarray) -> np.ndarray:
    """Boxes (N, 5) on fast lanes made longer, so that those that do not touch can go at the limit."""
    limits = limits_at(scene, boxes, reach=1.0)
    return boxes + np.outer(np.where(limits > FASTEST_STREET, 1.1 * limits, 0), [0, 0, 0, 1, 0])


def in_parking_lanes(scene: Scene, poses: np.ndarray) -> np.ndarray:
    return locate(scene.roads, poses[:, :2], kinds=("parking",), reach=0.8).lane >= 0


def parking_places(scene: Scene, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """x, y and yaw (N, 3) of the places in parking lanes within a rectangle."""
    index = lane_index(scene.roads)
    near = (index.lanes[lane] for lane in np.unique(index.pieces.owner[index.pieces.within(low, high)]))
    lanes = [lane for lane in near if lane.kind == "parking" and lane.length > 2 * SLOT and not lane.junction]
    places = sampled([lane.line for lane in lanes], SLOT)
    inner = np.array(
        [
            0 < s < lanes[lane].length and lanes[lane].width_at(s) > 2
            for lane, s in zip(places.owner, places.s, strict=True)
        ],
        bool,
    )
    inside = ((places.points[:, :2] > low) & (places.points[:, :2] < high)).all(1)
    return np.column_stack([places.points[:, :2], places.heading])[inner & inside]
