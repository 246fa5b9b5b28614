"""The road network as a scripted actor uses it: a spot in a lane, the lanes beside it, and the way along it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary, ref

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.deriving import lane_id
from lw_core.roads.queries import lane_at
from lw_core.roads.reference_line import reference, section_at
from lw_core.roads.routes import straightest
from lw_core.scene.roads.line import CORNER
from lw_core.scene.roads.network import Lane, LaneKind, RoadNetwork
from lw_core.scene.roads.reference import Road
from lw_core.simulation.script import kernels
from lw_core.simulation.script.paths import Path, Sample, interpolated

USED: tuple[LaneKind, ...] = ("driving", "biking", "parking", "shoulder", "sidewalk")
REACH = 40.0
"""Further than this many metres from any such lane, an actor is in none."""
MOST_LANES = 1000
"""That are crossed in one move, or that lie side by side."""
_PARALLEL = 0.9995


class LanePath(Path):
    def __init__(self, lane: Lane, road: Road | None) -> None:
        line = lane.line
        margins = np.minimum(np.diff(line.stations) / 2, CORNER)
        s = np.unique(np.concatenate([line.stations, line.stations[:-1] + margins, line.stations[1:] - margins]))
        s = np.resize(s, max(len(s), 2))
        super().__init__(s, line.position(s), line.heading(s))
        self.lane, self.road = lane, lane.source.road if lane.source else None
        self.flip = -1 if lane.source and lane.source.s[-1] < lane.source.s[0] else 1
        """-1 where it runs against its road's s."""
        self._widths: list[float] = lane.width_at(s).tolist()
        self._axis: list[float] = (
            self.flip * np.interp(s, line.stations, lane.source.s) if lane.source else s
        ).tolist()
        slant = np.cos(line.heading(s) - reference(road, self.flip * np.array(self._axis))[1]) if road else np.ones(1)
        if np.abs(slant).min() < _PARALLEL:
            self.table[:, kernels.SLANT] = np.abs(slant).clip(0.5)

    @cached_property
    def sharpest(self) -> float:
        """Its greatest curvature."""
        along, turn = np.abs(np.diff(self.table[:, [kernels.S, kernels.HEADING]], axis=0)).T
        return float((turn / np.maximum(along, 1e-3)).max())

    def width(self, s: float) -> float:
        return interpolated(self.stations, self._widths, s)

    def axis(self, s: float) -> float:
        """The road's s, with the sign that makes it rise along the lane. Without a road, the lane's own."""
        return interpolated(self.stations, self._axis, s) + min(s, 0.0) + max(s - self.length, 0.0)

    def s_at(self, axis: float) -> float:
        beyond = min(axis - self._axis[0], 0.0) + max(axis - self._axis[-1], 0.0)
        return interpolated(self._axis, self.stations, axis) + beyond


class Spot(NamedTuple):
    """`s` along a lane's centre, and `t` to its left."""

    path: LanePath
    s: float
    t: float

    def sample(self) -> Sample:
        return kernels.sample(self.path.table, float(self.s), float(self.t))


Chooser = Callable[[Lane, list[Lane]], Lane]
"""Which of the lanes that follow a lane to take."""


class Lanes:
    def __init__(self, network: RoadNetwork) -> None:
        self._network = ref(network)
        self.shifts: dict[tuple[LanePath, LanePath], tuple[float, float, int] | None] = {}
        """What `distances` has worked out so far."""
        self._paths: dict[str, LanePath] = {}

    @staticmethod
    def of(network: RoadNetwork) -> Lanes:
        if network not in _known:
            _known[network] = Lanes(network)
        return _known[network]

    @property
    def network(self) -> RoadNetwork:
        """Held weakly, or the cache of `of` would keep it for ever."""
        return cast(RoadNetwork, self._network())

    @cached_property
    def level(self) -> float | None:
        """The one height of a flat network."""
        heights = np.concatenate([np.empty(0), *(lane.centre[:, 2] for lane in self.network.lanes.values())])
        return float(heights[0]) if len(heights) and np.ptp(heights) < 1e-3 else None

    def path(self, lane: str) -> LanePath:
        if lane not in self._paths:
            found = self.network.lane(lane)
            self._paths[lane] = LanePath(found, self.network.roads.get(found.source.road) if found.source else None)
        return self._paths[lane]

    def road(self, road: str) -> Road:
        if road not in self.network.roads:
            raise LatentWorldError(f"the map has no road '{road}'")
        return self.network.roads[road]

    def on_road(self, road: str, number: int, s: float, offset: float = 0.0) -> Spot:
        """By OpenDRIVE's ids and axes. An s beyond the road is at its end."""
        s = min(max(s, 0.0), self.road(road).length)
        name = lane_id(road, section_at(self.road(road), s), number)
        if name not in self.network.lanes:
            raise LatentWorldError(f"road {road} has no lane {number} at s = {s:g}")
        path = self.path(name)
        return Spot(path, path.s_at(path.flip * s), path.flip * offset)

    def locate(self, x: float, y: float, z: float, yaw: float, last: Spot | None = None) -> Spot | None:
        """The lane under a point. `last` is where it was a moment ago, and a `z` may be NaN."""
        if last:
            s, t = last.path.project(x, y, last.s)
            if 0 <= s <= last.path.length and abs(t) <= last.path.width(s) / 2:
                return Spot(last.path, s, t)
        network = self.network
        place = lane_at(network, (x, y, z), kinds=USED, reach=REACH)
        if place and place.lane.junction and place.lane.kind == "driving":
            place = lane_at(network, (x, y, z), yaw, reach=abs(place.t) + 2.0) or place
        if place is None:
            return None
        path = self.path(place.lane.id)
        return Spot(path, *path.project(x, y, place.s))

    def neighbour(self, spot: Spot, side: int) -> tuple[Spot, int] | None:
        """The same point, from the lane to the left (1) or the right (-1); and -1 if that runs the other way."""
        name = spot.path.lane.left if side > 0 else spot.path.lane.right
        if name is None:
            return None
        path, (x, y, _, heading, _) = self.path(name), spot.sample()
        if path.road is not None and path.road == spot.path.road:
            near = path.s_at(spot.path.axis(spot.s) * spot.path.flip * path.flip)
        else:
            near = float(path.lane.line.locate((x, y))[0])
        s, t = path.project(x, y, near)
        return Spot(path, s, t), 1 if math.cos(path.at(s)[3] - heading) >= 0 else -1

    def sideways(self, spot: Spot, side: int) -> Iterator[tuple[Spot, int]]:
        """As `neighbour`, for every lane on one side."""
        sense, seen = 1, {spot.path}
        while (found := self.neighbour(spot, side * sense)) and found[0].path not in seen and len(seen) < MOST_LANES:
            spot, sense = found[0], sense * found[1]
            seen.add(spot.path)
            yield spot, sense

    def across(self, spot: Spot, count: int) -> tuple[Spot, int]:
        """The same point, from so many lanes to the left."""
        if not count:
            return spot, 1
        for number, found in enumerate(self.sideways(spot, 1 if count > 0 else -1), 1):
            if number == abs(count):
                return found
        raise LatentWorldError(f"lane {spot.path.lane.id} has no lane {abs(count)} to its {_side(count)}")

    def occupied(self, spot: Spot) -> tuple[Spot, int]:
        """The same point, from the lane that it lies in."""
        found = spot, 1
        others = self.sideways(spot, 1 if spot.t > 0 else -1)
        while abs(found[0].t) > found[0].path.width(found[0].s) / 2 + 1e-3 and (other := next(others, None)):
            found = other
        return found

    def onward(self, lane: Lane, way: int) -> list[Lane]:
        names = lane.successors if way > 0 else self.network.predecessors[lane.id]
        return [self.network.lanes[name] for name in names]

    def along(self, spot: Spot, distance: float, choose: Chooser | None = None) -> Spot:
        """So far along the lanes' centres. Where they end, its s lies beyond the last one."""
        path, s = spot.path, spot.s + distance
        for _ in range(MOST_LANES):
            way = 1 if s > path.length and distance > 0 else -1 if s < 0 and distance < 0 else 0
            if not way or not (options := self.onward(path.lane, way)):
                break
            after = self.path((choose or straight_on)(path.lane, options).id)
            path, s = after, s - path.length if way > 0 else s + after.length
        return Spot(path, s, spot.t)

    def along_road(self, spot: Spot, distance: float, choose: Chooser | None = None) -> Spot:
        """As `along`, by the roads' own s."""
        for _ in range(MOST_LANES):
            path = spot.path
            axis = path.axis(spot.s) + distance
            s = path.s_at(axis)
            if 0 <= s <= path.length:
                break
            end = path.length if distance > 0 else 0.0
            spot = self.along(Spot(path, end, spot.t), math.copysign(1e-6, distance), choose)
            if spot.path is path:
                break
            distance = axis - path.axis(end)
        return Spot(path, s, spot.t)


def straight_on(lane: Lane, options: list[Lane]) -> Lane:
    return (
        options[0]
        if len(options) == 1
        else straightest([each for each in options if each.kind == lane.kind] or options)
    )


def _side(count: int) -> str:
    return "left" if count > 0 else "right"


_known: WeakKeyDictionary[RoadNetwork, Lanes] = WeakKeyDictionary()
