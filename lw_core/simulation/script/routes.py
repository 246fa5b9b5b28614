"""A route through waypoints, as a list of lanes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from lw_core.caching import weak_cache
from lw_core.errors import LatentWorldError
from lw_core.roads.routes import LANE_CHANGE, Tolls, shortest_way
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.storyboard.positions import RouteStrategy
from lw_core.simulation.script.lanes import Lanes, Spot, straight_on

USUAL_LIMIT = 50 / 3.6
"""In m/s, on a lane that states none."""
LAST_RESORT = 1e6
"""In metres: longer than any detour."""
_TOLLS: dict[RouteStrategy, Callable[[Lane], float]] = {
    "shortest": lambda lane: lane.length,
    "fastest": lambda lane: lane.length * USUAL_LIMIT / (lane.speed_limit or USUAL_LIMIT),
    "leastIntersections": lambda lane: lane.length + LAST_RESORT * bool(lane.junction),
}


class _Preference(NamedTuple):
    strategy: RouteStrategy
    free_roads: frozenset[str | None] | None
    """Those on which it changes lane freely, if not all."""


class Itinerary:
    """Each lane is a successor or a neighbour of the one before."""

    def __init__(
        self,
        lanes: Lanes,
        waypoints: Sequence[Spot],
        closed: bool = False,
        strategies: Sequence[RouteStrategy] = (),
        keeps_lane: bool = False,
    ) -> None:
        """For an actor that `keeps_lane`, it changes lane between the roads of its waypoints only where it must."""
        self._lanes, self._closed, self._reached = lanes, closed, 0
        self.start, self.way = waypoints[0], list[Lane]()
        here = waypoints[0]
        for row in [*range(1, len(waypoints)), *range(closed)]:
            strategy: RouteStrategy = strategies[row] if row < len(strategies) else "shortest"
            free_roads = frozenset({here.path.road, waypoints[row].path.road}) if keeps_lane else None
            start, here, leg = self._leg(here, waypoints[row], _Preference(strategy, free_roads), first=not self.way)
            self.start = self.start if self.way else start
            self.way += leg[bool(self.way) :]
        self.way = self.way or [here.path.lane]

    def choose(self, lane: Lane, options: list[Lane]) -> Lane:
        row = self._row(lane)
        ahead = self.way[row + 1 :] + self.way[1:] * self._closed if row is not None else self.way[self._reached :]
        for wanted in ahead:
            if on_route := [each for each in options if each is wanted or _same_road(each, wanted)]:
                return wanted if wanted in on_route else on_route[0]
        # In an oncoming lane it crosses a junction on other roads than its route does, to the same road beyond.
        beyond = {each: self._lanes.onward(each, 1 if each.id in lane.successors else -1) for each in options}
        for wanted in ahead:
            if leading := [each for each in options if any(_same_road(far, wanted) for far in beyond[each])]:
                return leading[0]
        return straight_on(lane, options)

    def better_lane(self, spot: Spot) -> Spot | None:
        """The same point from the lane that the route goes on in, if its own lane does not lead there."""
        others = [other for side in (1, -1) for other, sense in self._lanes.sideways(spot, side) if sense > 0]
        abreast = {each.path.lane: each for each in (spot, *others)}
        row = next((row for row in range(self._reached, len(self.way)) if self.way[row] in abreast), None)
        if row is None:
            return None
        while row + 1 < len(self.way) and self.way[row + 1] in abreast:
            row += 1
        if row + 1 == len(self.way) or self.way[row] is spot.path.lane:
            return None
        options = self._lanes.onward(spot.path.lane, 1)
        return None if any(_same_road(each, self.way[row + 1]) for each in options) else abreast[self.way[row]]

    def spot(self, s: float) -> Spot:
        """So far from the first waypoint, by the roads' own s."""
        path = self.start.path
        axis = path.axis(self.start.s) + s
        for before, lane in pairwise(self.way):
            after = self._lanes.path(lane.id)
            if lane.id in before.successors:
                if axis <= path.axis(path.length):
                    break
                axis += after.axis(0.0) - path.axis(path.length)
            path = after
        return Spot(path, path.s_at(axis), 0.0)

    def _row(self, lane: Lane) -> int | None:
        """A route can pass through a lane twice, so the search starts from how far it has been followed."""
        rows = [*range(self._reached, len(self.way)), *range(self._reached)]
        row = next((row for row in rows if self.way[row] is lane), None)
        self._reached = self._reached if row is None else row
        return row

    def _leg(self, start: Spot, goal: Spot, preference: _Preference, first: bool) -> tuple[Spot, Spot, list[Lane]]:
        """A waypoint may lie on the wrong side of its road, so the lanes abreast of it are tried too."""
        for begin, end in product(self._abreast(start) if first else [start], self._abreast(goal)):
            goes_round = begin.path is end.path and end.s < begin.s
            if way := _shortest(self._lanes.network, begin.path.lane.id, end.path.lane.id, goes_round, preference):
                return begin, end, [self._lanes.network.lanes[name] for name in way]
        raise LatentWorldError(f"no way leads from lane {start.path.lane.id} to lane {goal.path.lane.id}")

    def _abreast(self, spot: Spot) -> list[Spot]:
        others = [other for side in (1, -1) for other, _ in self._lanes.sideways(spot, side)]
        return [spot, *sorted((each for each in others if each.path.lane.kind == "driving"), key=lambda e: abs(e.t))]


@weak_cache(1024)
def _shortest(network: RoadNetwork, start: str, goal: str, goes_round: bool, preference: _Preference) -> list[str]:
    """The lanes' ids. The cases of a sweep ask for the same ways again and again."""
    lane, tolls = network.lanes[start], Tolls(_TOLLS[preference.strategy])
    if preference.free_roads is not None:
        tolls = tolls._replace(changing=partial(_reluctance, preference.free_roads))
    if not goes_round:
        return [each.id for each in shortest_way(network, lane, network.lanes[goal], tolls) or ()]
    ways = [way for name in lane.successors if (way := shortest_way(network, network.lanes[name], lane, tolls))]
    return [start, *(each.id for each in min(ways, key=lambda way: sum(map(tolls.driving, way))))] if ways else []


def _reluctance(free_roads: frozenset[str | None], lane: Lane) -> float:
    return LANE_CHANGE if (lane.source.road if lane.source else None) in free_roads else 10 * LAST_RESORT


def _same_road(lane: Lane, other: Lane) -> bool:
    """Whether they lie side by side."""
    if lane.source and other.source:
        return (lane.source.road, lane.source.section) == (other.source.road, other.source.section)
    return other.id in (lane.id, lane.left, lane.right)
