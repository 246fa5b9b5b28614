"""The ways that a template's actors take through the network, and the places where the ego might start."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lw_core.errors import LatentWorldError
from lw_core.roads.queries import lane_at
from lw_core.roads.routes import Route, lanes_ahead, lanes_behind
from lw_core.scenarios.parameters import KMH
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.storyboard.positions import NetworkPosition, Orientation
from lw_core.scene.track import Pose, turned, wrap
from lw_core.simulation.script.lanes import Lanes, Spot, straight_on

AHEAD, BEHIND = 1400.0, 500.0
"""Metres of a way before and after the lane that it is made through."""
SHIFTS = sorted(np.arange(-120.0, 121.0, 4.0).tolist(), key=abs)
"""How far along its own lane the ego is moved before it is tried elsewhere."""
ELSEWHERE = 16.0
"""Metres between the places that are tried on other lanes."""
NARROWEST = 2.2
"""A lane that is narrower than this is no lane for a car."""
CORNERING = 7.0
"""The most that a bend may ask of a vehicle that keeps its speed, in m/s²."""
_BEND = 2
"""A bend is measured over this many steps to either side."""
_OFF_COURSE = 60.0
"""A junction that the ego's own lane does not lead to counts as this many metres further away."""


@dataclass(frozen=True, eq=False)
class Way(Route):
    """A route with the frame of its line: s along it and t to its left."""

    def width(self, s: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(s, float), *self._widths)

    def crosses_a_junction(self, start: float, stop: float) -> bool:
        return any(lane.junction for lane in self.between(start, stop))

    def is_straightest(self, network: RoadNetwork, start: float, stop: float) -> bool:
        """Whether a scripted actor with no route takes it from one s to another, along the lanes or against them."""
        sense, lanes = 1 if stop >= start else -1, Lanes.of(network)
        pairs = pairwise(self.between(start, stop)[::sense])
        return all(straight_on(lane, lanes.onward(lane, sense)) is after for lane, after in pairs)

    def between(self, start: float, stop: float) -> tuple[Lane, ...]:
        first, last = self.starts.searchsorted(sorted([start, stop]), "right")
        return self.lanes[max(first - 1, 0) : max(last, 1)]

    def position(self, s: float, t: float = 0.0, askew: float = 0.0) -> NetworkPosition:
        lane = self.lane_at(s)
        along = round(float(s - self.starts[self.lanes.index(lane)]), 7)
        return NetworkPosition(lane.id, along, round(t, 7), Orientation(askew) if askew else None)

    def after(self, s: float, distance: ArrayLike, t: float = 0.0) -> np.ndarray:
        """The s after so many metres at an offset, which on a bend are more or fewer than along the middle."""
        level = reached = s + np.asarray(distance, float)
        for _ in range(4 if t else 0):
            reached = level + t * (self.line.heading(reached) - self.line.heading(s))
        return reached

    def poses(self, s: np.ndarray) -> np.ndarray:
        """(T, 6) on the middle of the lanes, at their height."""
        return np.column_stack([self.line.position(s), wrap(self.line.heading(s)), np.zeros((len(s), 2))])

    def foot(self, points: np.ndarray, near: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The s and t of points (..., 2), from an s that is about right."""
        s = np.asarray(near, float)
        for _ in range(8):
            local = turned(points - self.line.position(s)[..., :2], -self.line.heading(s))
            s = s + local[..., 0]
        return s, local[..., 1]

    @cached_property
    def _widths(self) -> tuple[np.ndarray, np.ndarray]:
        stations = [start + lane.line.stations for lane, start in zip(self.lanes, self.starts, strict=True)]
        return np.concatenate(stations), np.concatenate([lane.width for lane in self.lanes])


@dataclass(frozen=True, eq=False)
class CutCorner(Way):
    """A way that leaves its lanes' middles for a line of its own."""

    course: Line

    @cached_property
    def line(self) -> Line:
        return self.course

    @cached_property
    def starts(self) -> np.ndarray:
        return Route(self.lanes).starts


class Place(NamedTuple):
    way: Way
    s: float


class Passage(NamedTuple):
    """A way through a junction, with the s at which it enters and leaves."""

    way: Way
    entry: float
    exit: float
    junction: str

    @property
    def heading(self) -> float:
        return float(self.way.line.heading(self.entry))

    @property
    def turn(self) -> float:
        """Positive to the left."""
        return float(self.way.line.heading(self.exit)) - self.heading


class Stretch(NamedTuple):
    """The lanes that an actor needs."""

    who: str
    way: Way
    s: np.ndarray
    """At each step; NaN while it is on another way."""
    width: float = 1.7


class Limit(NamedTuple):
    """For how many steps the road holds a layout, and what ends that."""

    steps: int
    cause: str = ""
    road_end: np.ndarray | None = None


def holds(stretch: Stretch) -> Limit:
    who, way, s, width = stretch
    line = way.line
    heading, speed = line.heading(s), np.abs(np.diff(s, prepend=s[0])) * RATE
    cornering = np.zeros(len(s))
    cornering[_BEND:-_BEND] = np.abs(heading[2 * _BEND :] - heading[: -2 * _BEND]) * RATE / (2 * _BEND)
    cornering = np.nan_to_num(cornering * speed)
    short, narrow = (s < 0) | (s > line.length), way.width(s) < width
    faults = short | narrow | (cornering > CORNERING)
    if not faults.any():
        return Limit(len(s))
    step = int(faults.argmax())
    when = f"at {step / RATE:g} s"
    if short[step]:
        end = line.length * (s[step] > 0)
        outwards = np.append(line.position(end)[:2], line.heading(end) + math.pi * (not end))
        return Limit(step, f"the road is too short for {who} {when}", outwards)
    if narrow[step]:
        return Limit(step, f"the lane is too narrow for {who} {when}")
    allowed = speed[step] * KMH * math.sqrt(CORNERING / cornering.max())
    return Limit(step, f"a bend is too tight for {who} (it allows {allowed:.0f} km/h) {when}")


class Ways:
    """Those of one network, as seen from where the ego stands."""

    def __init__(self, network: RoadNetwork, home: Pose) -> None:
        self.network, self.home = network, home
        self._known: dict[str, Place] = {}

    @cached_property
    def own(self) -> Place:
        here = lane_at(self.network, self.home[:3], self.home.yaw)
        if here is None:
            raise LatentWorldError("the ego does not stand on a road; move it onto one")
        if math.cos(here.lane.line.heading(here.s) - self.home.yaw) < 0.5:
            raise LatentWorldError("there is no road ahead of the ego; turn it along its lane")
        return self.through(here.lane, here.s)

    def through(self, lane: Lane, s: float = 0.0) -> Place:
        """A place in a lane, on the straightest way to it and on from it."""
        if lane.id not in self._known:
            ahead = lanes_ahead(self.network, lane, lane.length + AHEAD).lanes
            behind = lanes_behind(self.network, lane, lane.length + BEHIND).lanes[-2::-1]
            # A loop is driven once, so that every place on it has one s.
            behind = tuple(takewhile(lambda each: each not in ahead[: len(ahead) // 2 + 1], behind))[::-1]
            way = Way((*behind, *takewhile(lambda each: each not in behind, ahead)))
            self._known[lane.id] = Place(way, float(way.starts[len(behind)]))
        way, start = self._known[lane.id]
        return Place(way, start + s)

    def beside(self, place: Place, side: int) -> tuple[Place, int] | None:
        """The driving lane to the left (1) or the right (-1), and -1 if it runs the other way."""
        lanes, position = Lanes.of(self.network), place.way.position(place.s)
        spot, sense = lanes.neighbour(Spot(lanes.path(position.lane), position.s, 0.0), side) or (None, 0)
        if spot is None or spot.path.lane.kind != "driving" or spot.path.width(spot.s) < NARROWEST:
            return None
        return self.through(spot.path.lane, spot.s), sense

    def nearby(self) -> Iterator[Place]:
        """Along the ego's own lane, and then along those beside it."""
        others = [found[0] for side in (1, -1) if (found := self.beside(self.own, side)) and found[1] > 0]
        for way, s in (self.own, *others):
            yield from (Place(way, s + shift) for shift in SHIFTS if not shift or 0 < s + shift < way.line.length)

    def elsewhere(self) -> Iterator[Place]:
        """On every lane outside junctions, the nearest lanes first."""
        for lane in self.driving_lanes:
            if not lane.junction:
                way, start = self.through(lane)
                stations = np.arange(min(3.0, lane.length / 2), lane.length, max(ELSEWHERE, lane.length / 60))
                yield from (Place(way, start + s) for s in stations.tolist())

    def everywhere(self) -> Iterator[Place]:
        yield from self.nearby()
        yield from self.elsewhere()

    def passages(self) -> Iterator[Passage]:
        """Those ahead of the ego first."""
        way, s = self.own
        ahead = {name for lane in way.between(s, math.inf) for name in lane.successors}

        def remoteness(lane: Lane) -> float:
            askew = 1 - math.cos(lane.line.heading(0.0) - self.home.yaw)
            return math.dist(lane.centre[0, :2], self.home[:2]) + (lane.id not in ahead) * _OFF_COURSE * (0.2 + askew)

        entries = [lane for lanes in self._entries.values() for lane in lanes if lane.kind == "driving"]
        return map(self._passage, sorted(entries, key=remoteness))

    def passages_of(self, junction: str) -> list[Passage]:
        return [self._passage(lane) for lane in self._entries.get(junction, ())]

    @cached_property
    def driving_lanes(self) -> list[Lane]:
        """The nearest first."""
        lanes = [lane for lane in self.network.lanes.values() if lane.kind == "driving"]
        return sorted(lanes, key=lambda lane: np.square(lane.centre[:, :2] - self.home[:2]).sum(1).min())

    @cached_property
    def _entries(self) -> dict[str, list[Lane]]:
        """The lanes that begin a way through each junction. A roundabout has no way across."""
        network, found = self.network, dict[str, list[Lane]]()
        for lane in network.lanes.values():
            name, junction = lane.junction, network.junctions.get(lane.junction or "")
            if not name or lane.kind not in ("driving", "biking") or (junction and junction.control == "roundabout"):
                continue
            if any(network.lanes[before].junction != name for before in network.predecessors[lane.id]):
                found.setdefault(name, []).append(lane)
        return found

    def _passage(self, lane: Lane) -> Passage:
        way, entry = self.through(lane)
        inside = takewhile(lambda each: each.junction == lane.junction, way.lanes[way.lanes.index(lane) :])
        return Passage(way, entry, entry + sum(each.length for each in inside), lane.junction or "")
