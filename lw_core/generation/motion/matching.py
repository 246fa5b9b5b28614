"""The ways that a moving vehicle may be taking, where several lanes overlap, fork or run side by side.

The constants were chosen on the tuning half of the logs.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lw_core.generation.motion import paths
from lw_core.generation.motion.lane_map import LaneMap
from lw_core.models.kernels import Record
from lw_core.roads.queries import lane_index
from lw_core.scene.track import turned, wrap
from lw_core.simulation.vehicle import REAR_AXLE

REACH, MOST_ROUTES = 4.2, 12
ASIDE, AIMED, ASKEW, STEERED = 1.5, 1.0, 0.15, 0.02
"""How far a vehicle usually is from its lane: in metres now and AIM seconds on, in heading, and in curvature."""
AIM = 1.5
WIDER, TAIL = 10.0, 4.0
"""Those grow by this much times a bend's curvature; and the degrees of freedom of their Student's t."""
HARD_CORNERING = 3.5
"""A route is unlikely if it calls for more than this many m/s² within a second or so."""
FORESEEN = 5.0
"""Routes are told apart for this many seconds."""
_PAST = 3


class Match(NamedTuple):
    misfit: float
    """Minus the logarithm of how well the route explains where the vehicle is and how it is steering."""
    route: list[int]
    s: float
    """Of the vehicle, on the first lane."""


def coasting(agent: Record, distances: np.ndarray) -> np.ndarray:
    """Points (N, 2) at rising distances from 0, while the turn that it is in fades."""
    fading = 1.5 * np.nan_to_num(agent["speed"]) + 2
    middles = (distances[1:] + distances[:-1]) / 2
    headings = agent["yaw"] + (not agent["walks"]) * agent["curvature"] * fading * (1 - np.exp(-middles / fading))
    return np.vstack([(agent["x"], agent["y"]), turned([1.0, 0.0], headings) * np.diff(distances)[:, None]]).cumsum(0)


def routes_from(roads: LaneMap, first: int, length: float) -> Iterator[list[int]]:
    """The routes of that length from the start of a lane, those with the fewest lanes first."""
    queue, count = [[first]], 0
    while queue and count < MOST_ROUTES:
        route = queue.pop(0)
        onward = [lane for lane in roads.onward(route[-1])[0] if lane not in route]
        if onward and sum(roads.lanes[lane].length for lane in route) < length and len(queue) < MOST_ROUTES:
            queue += [[*route, lane] for lane in onward]
        else:
            count += 1
            yield route


def matches(roads: LaneMap, agent: Record) -> list[Match]:
    """The best first."""
    speed, found = agent["speed"], []
    reach = FORESEEN * max(speed + agent["acceleration"], speed, 3.0)
    path = np.empty((_PAST + int(1.5 * speed) + 8, paths.COLUMNS), np.float32)
    for lane, s in _lanes_near(roads, agent):
        for route in routes_from(roads, lane, s + reach):
            paths.lay(np.concatenate([roads.rows(each) for each in route]), s - _PAST, 1, path)
            found.append(Match(_misfit(agent, path[_PAST:]), route, s))
    return sorted(found)


def course(agent: Record) -> float:
    """In a turn, the middle of a box heads further round than its yaw."""
    return agent["yaw"] + REAR_AXLE * agent["length"] * agent["curvature"]


def _misfit(agent: Record, path: np.ndarray) -> float:
    """For a path that begins abreast of the vehicle."""
    x, y, heading = path[0, [paths.X, paths.Y, paths.HEADING]].tolist()
    speed, bends = agent["speed"], path[:-4, paths.BEND]
    offset = (agent["y"] - y) * math.cos(heading) - (agent["x"] - x) * math.sin(heading)
    askew, bend = wrap(course(agent) - heading), bends[: 2 + int(speed / 2)].mean()
    errors = [
        offset / ASIDE,
        (offset + math.sin(askew) * AIM * (speed + 1)) / AIMED,
        askew / ASKEW,
        (agent["curvature"] - bend) / STEERED * min(speed / 2, 1.0),
    ]
    looser = 1 + WIDER * min(abs(bend), abs(agent["curvature"]))
    cornering = max(speed**2 * np.abs(bends).max() - HARD_CORNERING, 0.0)
    return float((TAIL + 1) / 2 * np.log1p(np.square(errors) / looser**2 / TAIL).sum() + math.log1p(cornering) / 2)


def _lanes_near(roads: LaneMap, agent: Record) -> Iterator[tuple[int, float]]:
    index, point = lane_index(roads.network), np.array([agent["x"], agent["y"] * roads.hand])
    for number in np.unique(index.pieces.owner[index.pieces.within(point - REACH, point + REACH)]).tolist():
        lane = roads.lanes[number]
        if lane.kind == "driving" or (lane.kind == "biking" and agent["cycles"]):
            s, t = lane.line.locate(point)
            if (
                -0.5 < s < lane.length
                and abs(t) < REACH
                and np.cos(lane.line.heading(s) * roads.hand - agent["yaw"]) > 0.5
            ):
                yield number, float(s)
