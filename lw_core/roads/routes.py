"""Ways through the network: the lanes ahead, the shortest route, its stop lines, and where two routes conflict."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lw_core.roads.pieces import Pieces
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Lane, RoadNetwork, Signal
from lw_core.scene.track import wrap

LANE_CHANGE = 30.0
"""What a change of lane adds to a route's length, in metres."""
MOST_LANES = 2000


class Tolls(NamedTuple):
    """What it costs, in metres, to drive a whole lane, and to change from it to a neighbour."""

    driving: Callable[[Lane], float] = lambda lane: lane.length
    changing: Callable[[Lane], float] = lambda lane: LANE_CHANGE


BY_LENGTH = Tolls()


@dataclass(frozen=True, eq=False)
class Route:
    """Lanes, each a successor of the one before. Its s counts from the start of the first."""

    lanes: tuple[Lane, ...]

    @cached_property
    def line(self) -> Line:
        return Line(np.concatenate([lane.centre for lane in self.lanes]))

    @cached_property
    def starts(self) -> np.ndarray:
        """The s at which each lane begins."""
        return self.line.stations[np.cumsum([0, *(len(lane.centre) for lane in self.lanes[:-1])])]

    def lane_at(self, s: float) -> Lane:
        return self.lanes[max(int(self.starts.searchsorted(s, "right")) - 1, 0)]


class StopLine(NamedTuple):
    s: float
    signal: Signal


class Conflict(NamedTuple):
    """Where vehicles on two routes would touch: the s at which each enters and leaves."""

    first: tuple[float, float]
    second: tuple[float, float]


def turning(lane: Lane) -> float:
    """By how much a lane turns from end to end, positive to the left."""
    return float(lane.line.heading(lane.length) - lane.line.heading(0.0))


def straightest(options: Sequence[Lane]) -> Lane:
    return min(options, key=lambda lane: (lane.width.min() < 1.0, abs(turning(lane))))


def lanes_ahead(
    network: RoadNetwork, lane: Lane, length: float, choose: Callable[[Sequence[Lane]], Lane] = straightest
) -> Route:
    """From the start of a lane, for `length` metres or until the road ends or comes round.

    `choose` picks where it forks.
    """
    return Route(tuple(_followed(network, lane, length, choose, lambda each: each.successors)))


def lanes_behind(network: RoadNetwork, lane: Lane, length: float) -> Route:
    """The straightest way up to the end of a lane, from `length` metres before that or from where the road begins."""
    return Route(tuple(_followed(network, lane, length, straightest, lambda each: network.predecessors[each.id])[::-1]))


def _followed(
    network: RoadNetwork,
    lane: Lane,
    length: float,
    choose: Callable[[Sequence[Lane]], Lane],
    links: Callable[[Lane], tuple[str, ...]],
) -> list[Lane]:
    lanes, left = [lane], length - lane.length
    while left > 0 and len(lanes) < MOST_LANES:
        options = [network.lanes[name] for name in links(lanes[-1])]
        options = [each for each in options if each.kind == lane.kind and each not in lanes]
        if not options:
            break
        lanes.append(choose(options))
        left -= lanes[-1].length
    return lanes


def beside(network: RoadNetwork, lane: Lane) -> list[Lane]:
    """The neighbours that traffic can change to: those of its own kind that run its way."""
    middle = lane.line.position(lane.length / 2)
    neighbours = [network.lanes[name] for name in (lane.left, lane.right) if name]
    return [
        other
        for other in neighbours
        if other.kind == lane.kind
        and abs(wrap(other.line.heading(other.line.locate(middle)[0]) - lane.line.heading(lane.length / 2))) < np.pi / 2
    ]


@dataclass(frozen=True, eq=False)
class Ways:
    """The shortest ways from the start of one lane to the starts of others."""

    network: RoadNetwork
    costs: dict[str, float]
    before: dict[str, str]

    def to(self, goal: str) -> list[Lane]:
        """Each lane is a successor or a neighbour of the one before."""
        way = [goal]
        while self.before[way[-1]]:
            way.append(self.before[way[-1]])
        return [self.network.lanes[name] for name in reversed(way)]


def ways_from(
    network: RoadNetwork,
    start: Lane,
    furthest: float = np.inf,
    goal: Lane | None = None,
    tolls: Tolls = BY_LENGTH,
) -> Ways:
    """To the lanes that begin within `furthest` metres. The search ends at `goal`."""
    ways, queue = Ways(network, {}, {}), [(0.0, start.id, "")]
    kinds = (start.kind, (goal or start).kind, "driving")
    while queue and queue[0][0] <= furthest and not (goal and goal.id in ways.costs):
        cost, name, previous = heapq.heappop(queue)
        if name in ways.costs:
            continue
        ways.costs[name], ways.before[name], lane = cost, previous, network.lanes[name]
        for successor in lane.successors:
            if network.lanes[successor].kind in kinds:
                heapq.heappush(queue, (cost + tolls.driving(lane), successor, name))
        for other in () if lane.junction else beside(network, lane):
            heapq.heappush(queue, (cost + tolls.changing(lane), other.id, name))
    return ways


def shortest_way(network: RoadNetwork, start: Lane, goal: Lane, tolls: Tolls = BY_LENGTH) -> list[Lane] | None:
    """Lanes from one to another, each a successor or a neighbour of the one before; None if there is no way."""
    ways = ways_from(network, start, goal=goal, tolls=tolls)
    return ways.to(goal.id) if goal.id in ways.costs else None


def stop_lines(network: RoadNetwork, route: Route) -> list[StopLine]:
    """Those that a route meets, in order."""
    found = []
    for lane, start in zip(route.lanes, route.starts, strict=True):
        for signal in network.signals.values():
            if lane.id in signal.lanes:
                s, t = lane.line.locate(signal.stop_line)
                found.append(StopLine(float(start + np.interp(0.0, t[::-1], s[::-1])), signal))
    return sorted(found, key=lambda stop: stop.s)


def conflict(first: Line, second: Line, clearance: float = 2.2) -> Conflict | None:
    """The first stretch of one line that comes within `clearance` of another, on its level."""
    pieces, s = Pieces.of([second.points]), first.evenly(0.25)
    points = first.position(s)
    rows, _ = pieces.nearest(np.column_stack([points, np.full(len(s), np.nan)]), clearance, np.ones(1, bool))
    near = rows >= 0
    near[near] = np.abs(pieces.table[rows[near], 2] - points[near, 2]) < 3.0
    if not near.any():
        return None
    start = int(near.argmax())
    stop = start + int(np.append(near[start:], False).argmin())
    own, other = s[start:stop], second.locate(points[[start, (start + stop) // 2, stop - 1]])[0]
    # Lines that cross are near each other for as long on either.
    half = max(np.ptp(other), own[-1] - own[0]) / 2
    middle = (other.min() + other.max()) / 2
    return Conflict(
        (float(own[0]), float(own[-1])), (float(max(middle - half, 0)), float(min(middle + half, second.length)))
    )
