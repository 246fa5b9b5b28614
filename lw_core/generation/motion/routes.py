"""The lanes that a vehicle takes: drawn by its seed at each fork, or the shortest way to where it is sent."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lw_core.generation.motion import paths
from lw_core.generation.motion.lane_map import NARROWEST, LaneMap
from lw_core.models.kernels import Record, kernel
from lw_core.models.motion_inputs import OPEN, SOLID
from lw_core.roads.routes import turning
from lw_core.simulation.vehicle import REAR_AXLE

AHEAD = paths.ROWS - paths.BEHIND
MOST_LANES, MOST_MISSED = 200, 5
CORNER, WIDEST_SWING = 1.25, 2.2
"""In radians, which is more than a roundabout's exit turns; and in metres outside the middle of its lane."""


@kernel
def lanes_on(path: np.ndarray, station: float) -> list[int]:
    """Those that a path takes from a station on."""
    numbers = path[max(int(station), 0) :, paths.LANE]
    changes = [row for row in range(len(numbers)) if not row or numbers[row] != numbers[row - 1]]
    return [int(numbers[row]) for row in changes if numbers[row] >= 0]


def carried_on(
    roads: LaneMap, lanes: Sequence[int], s: float, chance: Callable[[], float], vehicle_length: float = 0.0
) -> list[int]:
    """With more lanes, until a path that is laid `s` metres along the first is full or the road ends."""
    route, length = [lanes[0]], roads.lanes[lanes[0]].length - s
    wished = list(lanes[1:])
    while length < AHEAD and len(route) < MOST_LANES:
        options, odds = roads.onward(route[-1])
        if not options:
            break
        if link := wished and _link(roads, route[-1], wished.pop(0)):
            route += link
            length += sum(roads.lanes[lane].length for lane in link[:-1])
        elif len(options) == 1:
            route, wished = route + options, []
        else:
            # Nobody goes round and round a roundabout, or takes a corner that would block the junction.
            shunned = [_returns(roads, each, route) or _swings_wide(roads, each, vehicle_length) for each in options]
            chances = (odds * np.where(shunned, 0.001, 1)).cumsum()
            route.append(options[chances.searchsorted(max(chance(), 0.01) * chances[-1])])
            wished = []
        length += roads.lanes[route[-1]].length
    return route


def _link(roads: LaneMap, lane: int, goal: int) -> list[int]:
    """The lanes after one, up to another that soon follows it. A path misses out lanes that are very short."""
    chains = [[lane]]
    for _ in range(MOST_MISSED + 1):
        chains = [[*chain, each] for chain in chains for each in roads.onward(chain[-1])[0]]
        if found := [chain for chain in chains if chain[-1] == goal]:
            return found[0][1:]
    return []


def _returns(roads: LaneMap, lane: int, route: list[int]) -> bool:
    return lane in route or any(each in route for each in roads.onward(lane)[0])


def _swings_wide(roads: LaneMap, number: int, vehicle_length: float) -> bool:
    """Whether a turn to the kerb's side would take a vehicle's nose right across the next lane."""
    # With its middle on an arc of radius r, its nose is on one of hypot(r, overhang).
    lane, overhang = roads.lanes[number], math.sqrt(0.25 + REAR_AXLE) * vehicle_length
    if overhang < WIDEST_SWING or (turn := -roads.hand * turning(lane)) < CORNER:
        return False
    return math.hypot(lane.length / turn, overhang) - lane.length / turn > WIDEST_SWING


def lay_route(roads: LaneMap, agent: Record, path: np.ndarray, route: Sequence[int], s: float) -> None:
    """Lay the path of an agent that is `s` metres along the first lane, and note where it must leave a closing lane."""
    lanes, start = list(route), s - paths.BEHIND
    while (
        start < 0 and len(lanes) < 2 * MOST_LANES and (before := roads.network.predecessors[roads.lanes[lanes[0]].id])
    ):
        lanes.insert(
            0,
            max(
                (roads.numbers[name] for name in before),
                key=lambda each: len(before) > 1 and roads.onward(each)[1].size == 1 and _straightness(roads, each),
            ),
        )
        start += roads.lanes[lanes[0]].length
    rows, along = paths.without_reversals(np.concatenate([roads.rows(lane) for lane in lanes]), start + paths.BEHIND)
    agent["laid_to"] = paths.lay(rows, along - paths.BEHIND, 2, path)
    stops, station = [], paths.BEHIND - s
    for lane in route if roads.signals else ():
        stops += [(x, y, station + along, signal) for x, y, along, signal in roads.stops(lane)]
        station += roads.lanes[lane].length
    if stops:
        paths.mark_stops(path, np.array(stops))
    agent["routed"], agent["station"], agent["need"] = True, paths.BEHIND, 0
    agent["end"], agent["need_by"], agent["on_network"] = np.inf, np.inf, True
    last = int(min(agent["laid_to"], paths.ROWS)) - 1
    if roads.lanes[route[0]].kind == "driving" and last > 0:
        _note_closing(roads, agent, path, last)


def _straightness(roads: LaneMap, lane: int) -> float:
    line = roads.lanes[lane].line
    return 10 - abs(float(line.heading(line.length) - line.heading(0.0)))


@kernel
def _narrowing(path: np.ndarray, last: int) -> int:
    """The first row ahead at which the lane becomes too narrow, or 0."""
    for row in range(paths.BEHIND, last + 1):
        if path[row, paths.WIDTH] < np.float32(NARROWEST) <= path[row - 1, paths.WIDTH]:
            return row
    return 0


def _note_closing(roads: LaneMap, agent: Record, path: np.ndarray, last: int) -> None:
    """A lane closes if it narrows to nothing, or ends, beside one that goes on."""
    narrows = _narrowing(path, last)
    if not narrows and agent["laid_to"] >= paths.ROWS:
        return
    end = narrows or last
    for need, column in ((1, 0), (-1, 1)):
        row = max(end - 4, 0)
        if path[row, paths.LEFT_KIND + column] in (OPEN, SOLID):
            beyond = np.array(paths.place(path, end + 12, need * path[row, paths.LEFT + column]))
            if roads.locate(beyond, ("driving",), 2.0).lane >= 0:
                agent["need"], agent["need_by"], agent["end"] = need, end, end
                return
