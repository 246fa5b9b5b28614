"""Putting actors on lanes."""

import math

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.queries import LanePlace, lane_at
from lw_core.scene import edits
from lw_core.scene.classes import Label
from lw_core.scene.roads.network import Area, Lane, LaneKind, RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.scene.track import wrap

CATCH = 0.6
"""A lane catches what is within this many metres of its edge."""
BAY_CATCH = 1.5
"""A bay catches what is within this many metres of its middle."""
NARROWEST = 1.8
"""A strip that is narrower than this holds no car."""


def place_on_lane(scene: Scene, actor_id: int, lane: str, s: float, step: int | None = None) -> Scene:
    """Put an actor in a lane's middle, `s` metres from its start, facing the way that it runs."""
    found = scene.roads.lane(lane)
    if not 0 <= s <= found.length:
        raise LatentWorldError(f"lane {lane} is {found.length:.1f} m long, so it has no place at {s:g} m")
    return edits.place(scene, actor_id, *lane_pose(found, s), step)


def lane_pose(lane: Lane, s: float) -> tuple[float, float, float]:
    """The x, y and yaw of a lane's middle."""
    x, y, _ = lane.line.position(s).tolist()
    return x, y, float(wrap(lane.line.heading(s)))


def lane_under(network: RoadNetwork, label: Label, x: float, y: float, yaw: float) -> LanePlace | None:
    """The lane that a vehicle is in. Its yaw only chooses among the lanes that cross a junction."""
    kinds: tuple[LaneKind, ...] = ("driving", "parking", "shoulder")
    place = lane_at(network, (x, y), kinds=(*kinds, "biking") if label == Label.BICYCLE else kinds)
    if place and place.lane.kind != "biking" and place.lane.width_at(place.s) < NARROWEST:
        place = lane_at(network, (x, y))
    if place and place.lane.junction:
        place = lane_at(network, (x, y), yaw, reach=float(place.lane.width_at(place.s)) / 2 + CATCH) or place
    if place is None or not -CATCH <= place.s <= place.lane.length + CATCH:
        return None
    return place if abs(place.t) <= place.lane.width_at(place.s) / 2 + CATCH else None


def bay_at(network: RoadNetwork, x: float, y: float) -> tuple[float, float, float] | None:
    """The x, y and yaw of a vehicle that is parked in the bay at a place."""

    def distance(bay: Area) -> float:
        return math.dist(bay.outline[:, :2].mean(0), (x, y))

    near = [bay for bay in network.bays if abs(bay.outline[0, 0] - x) < 10 and abs(bay.outline[0, 1] - y) < 10]
    if (bay := min(near, key=distance, default=None)) and distance(bay) < BAY_CATCH:
        middle, (dx, dy, _) = bay.outline.mean(0), bay.outline[1] - bay.outline[0]
        return float(middle[0]), float(middle[1]), float(np.arctan2(dy, dx))
    return None


def snapped(network: RoadNetwork, label: Label, x: float, y: float, yaw: float) -> tuple[float, float, float]:
    """A vehicle's x, y and yaw, moved to the middle of the bay or the lane that it is in, if any."""
    if parked := bay_at(network, x, y):
        return parked
    place = lane_under(network, label, x, y, yaw)
    return lane_pose(place.lane, place.s) if place else (x, y, yaw)
