"""The places on a new road where a scenario might go, each with a frame for every actor."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.queries import lane_at
from lw_core.roads.routes import conflict, stop_lines
from lw_core.scenarios.library.frames import BLEND, WIDEST, Course, Frame
from lw_core.scenarios.library.original import QUEUE, STANDING, Crossing, Original, passages_of, turn_of
from lw_core.scenarios.templates.layout import MisfitError
from lw_core.scenarios.templates.ways import Passage, Place, Ways
from lw_core.scene.actor import EGO
from lw_core.scene.classes import VEHICLES
from lw_core.scene.orders import spoken_name
from lw_core.scene.roads.line import Line
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, wrap

Point = tuple[float, float]
SAME_ARM = math.radians(45)
JUNCTION_REACH = 60.0
"""Metres from a chosen place within which a junction must begin."""
TOUCH = 0.2
"""Two ways cross or join where they come within so many metres."""
TURNS = {1: "turns left", 0: "goes straight on", -1: "turns right"}
ARMS = ("behind", "the right", "ahead", "the left")
"""Where traffic comes from, by the quarter turns from the ego's heading to its own."""


@dataclass(frozen=True)
class Anchor:
    place: Point
    """Asking for this place gives the anchor again."""
    frames: Mapping[int, Frame]
    lights: tuple[tuple[str, str], ...] = ()
    """Pairs of an old light and a new one on the same arm, the likest first."""
    notes: tuple[str, ...] = ()

    def shifted(self, actor: int, metres: float) -> Anchor:
        """With that actor further along its way, and whoever goes with it."""
        own = self.frames[actor].old
        moved = {n: replace(each, shift=each.shift + metres) for n, each in self.frames.items() if each.old is own}
        return replace(self, frames={**self.frames, **moved})

    def moved_aside(self, actor: int, metres: float) -> Anchor:
        """With that actor alone further to the left."""
        frame = self.frames[actor]
        return replace(self, frames={**self.frames, actor: replace(frame, middle=frame.middle - metres)})


Options = Iterator[Callable[[], Anchor]]
"""Best first. Each is worked out only when it is called."""


def ways_of(scene: Scene) -> Ways:
    """As seen from the ego or, if that is not along a lane, from the nearest lane."""
    home = scene.ego.first_pose
    here = lane_at(scene.roads, home[:3], home.yaw)
    if not (lanes := [here.lane] if here else Ways(scene.roads, home).driving_lanes):
        raise LatentWorldError("the scene has no driving lanes")
    line = lanes[0].line
    s = float(np.clip(line.locate(home[:2])[0], 0, line.length))
    x, y, z = line.position(s).tolist()
    return Ways(scene.roads, Pose(x, y, z, float(line.heading(s))))


def on_lanes(original: Original, ways: Ways, at: Point | None) -> Options:
    """The ego starts at the place, or else as near as may be to where it stands."""
    if at is None:
        return (partial(_on_a_lane, original, ways, place) for place in ways.everywhere())
    if (here := lane_at(ways.network, at)) is None:
        raise LatentWorldError("there is no driving lane at that place")
    return iter([partial(_on_a_lane, original, ways, ways.through(here.lane, here.s))])


def at_junctions(original: Original, ways: Ways, at: Point | None) -> Options:
    """At the junction by the place, from its nearest arm first; or else at any, those ahead of the ego first."""
    if EGO not in original.crossings:
        raise LatentWorldError("its ego comes to no junction, so it can only be anchored to a lane")
    passages, own = list(ways.passages()), original.crossings[EGO]
    if at:
        passages = sorted(passages, key=lambda each: math.dist(_entry(each), at))
        near = passages and math.dist(_entry(passages[0]), at) < JUNCTION_REACH
        passages = [each for each in passages if near and each.junction == passages[0].junction]
    if not passages:
        raise LatentWorldError(f"it needs a junction, and there is none {'at that place' if at else 'in the scene'}")
    if not (alike := [each for each in passages if turn_of(each) == turn_of(own.passage) or not own.enters]):
        raise LatentWorldError(f"the ego {TURNS[turn_of(own.passage)]}, which no lane of a junction here does")
    return (partial(_Junction(original, ways, passage).anchor) for passage in alike)


def _on_a_lane(original: Original, ways: Ways, place: Place) -> Anchor:
    old, s = original.start
    frame = Frame(Course(original.scene.roads, old), Course(ways.network, place.way), place.s - s)
    t, half = float(old.line.locate(original.scene.ego.first_pose)[1]), float(old.width(s)) / 2
    frame = replace(frame, middle=t) if WIDEST / 2 < abs(t) < half + BLEND else frame
    x, y, _ = place.way.line.position(place.s).tolist()
    return Anchor((x, y), _for_each(original, {EGO: frame}))


def _for_each(original: Original, frames: Mapping[int, Frame]) -> dict[int, Frame]:
    actors, guides = original.scene.actors.values(), original.guides if len(frames) > 1 else {}
    return {each.id: replace(frames[guides.get(each.id, EGO)], by_lanes=each.label in VEHICLES) for each in actors}


def _entry(passage: Passage) -> Point:
    x, y, _ = passage.way.line.position(passage.entry).tolist()
    return x, y


@dataclass(frozen=True)
class _Junction:
    """Junctions differ in size. So the ego keeps its distance to the conflict, and the others their time to its way."""

    original: Original
    ways: Ways
    passage: Passage
    """The ego's, on the new road."""

    def anchor(self) -> Anchor:
        crossings = self.original.crossings
        twins = {number: self._twin(number, crossing) for number, crossing in crossings.items() if number != EGO}
        shift = self._ego_shift(twins)
        frames = {EGO: self._frame(self._old, self.passage, shift)}
        for number, twin in twins.items():
            frames[number] = self._frame(crossings[number].passage, twin, self._shift(number, twin, shift))
        lights = self._lights(twins)
        has_new_light = _light(self.ways, self.passage) and not _light(self.original.ways, self._old)
        notes = ("this junction has traffic lights, unlike the scenario's own",) if has_new_light else ()
        return Anchor(_entry(self.passage), _for_each(self.original, frames), lights, notes)

    @property
    def _old(self) -> Passage:
        return self.original.crossings[EGO].passage

    def _frame(self, old: Passage, new: Passage, shift: float) -> Frame:
        return Frame(Course(self.original.scene.roads, old.way), Course(self.ways.network, new.way), shift)

    def _askew(self, old: Passage, new: Passage) -> float:
        """By how much their arms differ, each as seen from the ego's."""
        return abs(float(wrap(new.heading - self.passage.heading - old.heading + self._old.heading)))

    def _twin(self, number: int, crossing: Crossing) -> Passage:
        old = crossing.passage
        shares_a_lane = math.dist(_entry(old), _entry(self._old)) < 1
        options = [
            new
            for new in passages_of(self.ways, self.passage.junction)
            if self._askew(old, new) < SAME_ARM
            and (turn_of(new) == turn_of(old) or not crossing.enters)
            and (math.dist(_entry(new), _entry(self.passage)) < 1) == shares_a_lane
        ]
        if not options:
            arm = ARMS[round((old.heading - self._old.heading) / (math.pi / 2)) % 4]
            arm = "beside the ego" if arm == "behind" and not shares_a_lane else arm
            turns = f" and {TURNS[turn_of(old)]}" if crossing.enters else ""
            who = spoken_name(self.original.scene.actors[number])
            raise MisfitError(f"{who} comes from {arm}{turns}, and the junction has no lane for that")
        rank = _lanes_to_the_kerb(self.original.ways, old, self.original.scene.side)

        def unlikeness(new: Passage) -> tuple[int, float]:
            lanes = _lanes_to_the_kerb(self.ways, new, self.original.scene.side)
            return abs(lanes - rank), self._askew(old, new) + abs(new.turn - old.turn)

        return min(options, key=unlikeness)

    def _ego_shift(self, twins: Mapping[int, Passage]) -> float:
        original, old, new = self.original, self._old, self.passage
        other = original.conflict.actor
        if original.crossings[EGO].waits:
            return new.entry - old.entry
        if other in twins and (meetings := self._meetings(other, twins[other])):
            return meetings[1][0] - meetings[0][0]
        s, _ = old.way.line.locate(original.scene.ego.track.at(original.conflict.step) or original.scene.ego.first_pose)
        return new.exit - old.exit if s > (old.entry + old.exit) / 2 else new.entry - old.entry

    def _shift(self, number: int, twin: Passage, ego_shift: float) -> float:
        old, _, waits = self.original.crossings[number]
        if waits:
            return twin.entry - old.entry
        if abs(wrap(old.heading - self._old.heading)) < SAME_ARM and not self._joins(number):
            return twin.entry - old.entry + ego_shift - (self.passage.entry - self._old.entry)
        if not (meetings := self._meetings(number, twin)):
            return twin.entry - old.entry
        (ego_was, was), (ego_is, now) = meetings
        ego_speed = self._speed(EGO, self._old, ego_was)
        later = (ego_is - ego_was - ego_shift) / ego_speed if ego_speed > STANDING else 0.0
        return now - was - later * self._speed(number, old, was)

    def _joins(self, number: int) -> bool:
        """As from a ramp."""
        old = self.original.crossings[number].passage
        return math.dist(_entry(old), _entry(self._old)) > 1 and _meeting(self._old, old) is not None

    def _meetings(self, number: int, twin: Passage) -> tuple[Point, Point] | None:
        """On the old road and on the new."""
        before, now = _meeting(self._old, self.original.crossings[number].passage), _meeting(self.passage, twin)
        return (before, now) if before and now else None

    def _speed(self, number: int, passage: Passage, s: float) -> float:
        track, (steps, poses) = self.original.scene.actors[number].track, self.original.samples[number]
        nearest = np.abs(passage.way.line.locate(poses)[0] - s).argmin()
        return float(np.hypot(*track.velocities()[steps[nearest] - track.start]))

    def _lights(self, twins: Mapping[int, Passage]) -> tuple[tuple[str, str], ...]:
        olds, news = passages_of(self.original.ways, self._old.junction), passages_of(self.ways, self.passage.junction)
        alike = [(old, new) for old in olds for new in news if self._askew(old, new) < SAME_ARM]
        pairs = [
            (self._old, self.passage),
            *((self.original.crossings[number].passage, new) for number, new in twins.items()),
            *sorted(alike, key=lambda pair: abs(pair[0].turn - pair[1].turn)),
        ]
        light = cache(_light)
        named = ((light(self.original.ways, old), light(self.ways, new)) for old, new in pairs)
        return tuple(dict.fromkeys((was, now) for was, now in named if was and now))


def _meeting(ego: Passage, other: Passage) -> Point | None:
    """The s on each where two ways through a junction cross or join."""
    first, second = (Line(each.way.line.position(np.arange(each.entry, each.exit + 2, 0.5))) for each in (ego, other))
    if (found := conflict(first, second, TOUCH)) is None:
        return None
    begin, end = found.first
    s = begin if end > first.length - 1 else (begin + end) / 2
    return ego.entry + s, other.entry + float(second.locate(first.position(s))[0])


def _lanes_to_the_kerb(ways: Ways, passage: Passage, side: str) -> int:
    strips = Course(ways.network, passage.way).strips(passage.entry - 1)
    return sum(not each.oncoming and each.lanes * (1 if side == "left" else -1) > 0 for each in strips)


def _light(ways: Ways, passage: Passage) -> str | None:
    near = (each for each in stop_lines(ways.network, passage.way) if passage.entry - QUEUE < each.s < passage.exit)
    return next((each.signal.id for each in [*near][::-1] if each.signal.kind == "light"), None)
