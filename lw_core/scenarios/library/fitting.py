"""Finding the place on a new road where a scenario plays as it did, or the reason why there is none."""

import math
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scenarios.library.anchors import Anchor, Options, Point, at_junctions, on_lanes, ways_of
from lw_core.scenarios.library.carrying import carried
from lw_core.scenarios.library.correcting import corrected
from lw_core.scenarios.library.frames import OWN, Course, Frame, Strip
from lw_core.scenarios.library.likeness import differences
from lw_core.scenarios.library.original import Original
from lw_core.scenarios.templates.fitting import MOST_GROWTH, Grow
from lw_core.scenarios.templates.layout import MisfitError
from lw_core.scenarios.templates.ways import Limit, Stretch, Way, holds
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import spoken_name
from lw_core.scene.scene import Scene
from lw_core.simulation.playing import play

AnchorKind = Literal["lane", "junction"]
MOST_PLACES, MOST_PLAYS, PATIENCE = 1500, 24, 6
"""How many places are looked at, how many are played, and how many more are played after one that differs."""
AFTER_THE_CONFLICT = RATE // 2
"""Steps that the road must hold. If it ends later than that, the scene is cut short."""


class Fit(NamedTuple):
    scene: Scene
    """As it was given, with any road that was added."""
    place: Point
    played: Scene
    """The cast alone, under their old ids."""
    notes: tuple[str, ...]
    frame: Frame
    """The ego's."""


def fitted(
    original: Original,
    scene: Scene,
    kind: AnchorKind | None = None,
    at: Point | None = None,
    grow: Grow | None = None,
    progress: Progress = silent,
) -> Fit:
    if scene.side != original.scene.side:
        raise LatentWorldError(f"its traffic keeps {original.scene.side}, and this scene's keeps {scene.side}")
    if kind not in (None, "lane", "junction"):
        raise LatentWorldError(f"anchor it to a lane or a junction, not to '{kind}'")
    search = _Search(original, kind or ("junction" if original.needs_a_junction else "lane"), at, progress)
    for _ in range(MOST_GROWTH):
        if isinstance(found := search.on(scene, grow), Fit):
            return found
        scene = found
    found = search.on(scene, None)
    assert isinstance(found, Fit)
    return found


class _Need(NamedTuple):
    """What an actor asks of a road, by the s of its old way."""

    stations: np.ndarray
    """At each step. NaN where its own road did not hold it either."""
    strips: list[tuple[int, float, Strip]]
    """The step and the s at which it was in another lane than the way's."""
    aside: tuple[float, float] | None
    """The s and t of its start, if that is in no driving lane."""


class _Search:
    def __init__(self, original: Original, kind: AnchorKind, at: Point | None, progress: Progress) -> None:
        self._original, self._kind, self._at, self._progress = original, kind, at, progress
        self._needs: dict[tuple[int, Way], _Need] = {}

    def on(self, scene: Scene, grow: Grow | None) -> Fit | Scene:
        """Or the scene with more road, to be searched afresh."""
        ways = ways_of(scene)
        options = (at_junctions if self._kind == "junction" else on_lanes)(self._original, ways, self._at)
        options = self._clear_ones_first(islice(options, MOST_PLACES))
        best: Fit | None = None
        # The cause that is told is the first of the places that got furthest.
        causes, dead_ends, plays = ["", "", ""], set[bytes](), MOST_PLAYS
        for option in options:
            self._progress(1 - plays / MOST_PLAYS, "Looking for a place")
            stage = 0
            try:
                anchor = option()
                self._check_lanes(anchor)
                stage, limit = 1, self._limit(anchor)
                if grow and limit.road_end is not None and limit.road_end.tobytes() not in dead_ends:
                    if (longer := grow(scene, limit.road_end)) is not scene:
                        return longer
                    dead_ends.add(limit.road_end.tobytes())
                if limit.cause and limit.steps <= self._original.conflict.step + AFTER_THE_CONFLICT:
                    raise MisfitError(limit.cause)
                stage, plays = 2, plays - 1
                fit = self._played(scene, anchor, limit)
                if best is None or len(fit.notes) < len(best.notes):
                    best, plays = fit, min(plays, PATIENCE * bool(fit.notes))
            except LatentWorldError as error:
                causes[stage] = causes[stage] or str(error)
            if not plays:
                break
        if best is None:
            raise LatentWorldError(next(filter(None, causes[::-1])))
        return best

    def _clear_ones_first(self, options: Options) -> Options:
        """A place where somebody who stood beside the road would stand in a lane waits until the others have failed."""
        later = []
        for option in map(cache, options):
            try:
                is_clear = not any(self._lands_in_a_lane(*each) for each in option().frames.items())
            except MisfitError:
                is_clear = True
            if is_clear:
                yield option
            else:
                later.append(option)
        yield from later

    def _lands_in_a_lane(self, number: int, frame: Frame) -> bool:
        aside = self._need(number, frame).aside
        return bool(aside and frame.new.strip_at(aside[0] + frame.shift, aside[1] - frame.middle))

    def _played(self, scene: Scene, anchor: Anchor, limit: Limit) -> Fit:
        def played_at(each: Anchor) -> Scene:
            return play(carried(self._original, each, scene), (limit.steps - 1) / RATE)

        played = corrected(self._original, anchor, played_at)
        notes = [*anchor.notes, *[f"the scene ends early: {limit.cause}"] * bool(limit.cause)]
        return Fit(scene, anchor.place, played, (*notes, *differences(self._original, played)), anchor.frames[EGO])

    def _check_lanes(self, anchor: Anchor) -> None:
        """Up to the conflict. A junction's lanes have no neighbours, so only a start is refused there."""
        for number, frame in anchor.frames.items():
            for step, s, strip in self._need(number, frame).strips if frame.by_lanes else ():
                is_excused = step and frame.new.way.lane_at(s + frame.shift).junction
                if not is_excused and strip not in frame.new.strips(s + frame.shift):
                    who, when = spoken_name(self._original.scene.actors[number]), f" at {step / RATE:g} s" * bool(step)
                    raise MisfitError(f"the road lacks {strip} for {who}{when}")

    def _limit(self, anchor: Anchor) -> Limit:
        limits = []
        for number, frame in anchor.frames.items():
            actor, stations = self._original.scene.actors[number], self._need(number, frame).stations
            limits.append(holds(Stretch(spoken_name(actor), frame.new.way, stations + frame.shift, width=0.0)))
        return min(limits, key=lambda each: each.steps)

    def _need(self, number: int, frame: Frame) -> _Need:
        if (key := (number, frame.old.way)) not in self._needs:
            self._needs[key] = _need_of(self._original, number, frame.old)
        return self._needs[key]


def _need_of(original: Original, number: int, course: Course) -> _Need:
    (steps, poses), total = original.samples[number], original.scene.steps
    s, t = course.way.line.locate(poses)
    track = original.scene.actors[number].track.during(0, total)
    stations = course.way.foot(track[:, :2], np.interp(np.arange(total), steps, s))[0]
    # What was too fast for a bend, or past the road's end, may be so again.
    stations[holds(Stretch("", course.way, stations, width=0.0)).steps :] = math.nan
    last = original.conflict.step + AFTER_THE_CONFLICT
    rows = zip(steps.tolist(), s.tolist(), t.tolist(), strict=True)
    strips = ((step, along, course.strip_at(along, aside)) for step, along, aside in rows if step <= last)
    start = float(s[0]), float(t[0])
    others = [(step, along, strip) for step, along, strip in strips if strip and strip != OWN]
    return _Need(stations, others, None if course.strip_at(*start) else start)
