"""The judge of the window, the commands and sweeps. It reads a finished scene alone, whatever made its tracks."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.blame import Collision, described
from lw_core.scenarios.criticality import Criticality, criticality
from lw_core.scenarios.parameters import HARDEST, THRESHOLDS, metric_text
from lw_core.scenarios.verdicts.course import Course
from lw_core.scenarios.verdicts.ending import heads_off_the_road, undecided, vanished
from lw_core.scenarios.verdicts.validity import (
    forestalled,
    left_route,
    missed_order,
    never_ends,
    target_struck,
    unfired,
    unmet,
)
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import missed_orders
from lw_core.scene.placement import in_obstacle
from lw_core.scene.scene import Scene
from lw_core.scene.surface import on_road
from lw_core.scene.track import Pose

Result = Literal["pass", "fail", "inconclusive", "error"]
"""An error is a case that could not be run, so it has no scene, and `judge` never gives it."""
_ROAD_AHEAD = 2.0
"""A run ended for lack of road if there is none this many seconds ahead of the ego."""


@dataclass(frozen=True)
class Verdict:
    result: Result
    reason: str
    causes: tuple[str, ...] = ()
    """For programs: a word for each part of the reason. A pass has none."""
    time: float | None = None
    """When it is decided, if at one moment."""


@dataclass(frozen=True)
class Limits:
    """What else fails a case, and what does not."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    collisions_pass: bool = False

    def __post_init__(self) -> None:
        for name, limit in self.thresholds.items():
            if name not in THRESHOLDS:
                raise LatentWorldError(f"'{name}' is not a threshold; choose from {', '.join(THRESHOLDS)}")
            THRESHOLDS[name].parsed(limit)


def judge(scene: Scene, limits: Limits | None = None, found: Criticality | None = None) -> Verdict:
    """The verdict on the ego's driver. `found` is the scene's criticality, for a caller that has it already."""
    if min(scene.steps, scene.ego.track.stop) - scene.ego.track.start < 3:
        return Verdict("inconclusive", "the ego has no motion", ("no_motion",))
    limits, found = limits or Limits(), found or criticality(scene)
    hit = found.collision
    if hit and not hit.at_fault:
        return _after_being_struck(scene, limits, hit)
    course = Course(replace(scene, steps=min(max(math.ceil(hit.time * RATE) + 1, 3), scene.steps)) if hit else scene)
    failures = [*filter(None, [road_failure(course)])]
    # A car that has driven through the target, and so hidden it, leaves nothing to measure the driver by.
    if not any(miss.kind == "template" for miss in missed_orders(course.scene)):
        failures += _broken_limits(scene, limits, found)
    if failures:
        reasons, causes = [each.reason for each in failures], [each.causes[0] for each in failures]
        return Verdict("fail", "; ".join(reasons), tuple(causes), failures[0].time)
    for cause, words in _doubts(course, found):
        if words:
            return Verdict("inconclusive", words, (cause,))
    if hit:
        return Verdict("pass", f"{described(scene, hit)}, which the limits allow", time=hit.time)
    whom = f"keeps clear of {course.target.name}" if course.target else "hits nobody"
    return Verdict("pass", f"the ego {whom}, and stays on the road")


def _after_being_struck(scene: Scene, limits: Limits, hit: Collision) -> Verdict:
    """A collision that is not the driver's ends the test, so all depends on what came before it."""
    actors = {i: actor for i, actor in scene.actors.items() if i != hit.actor}
    before = judge(replace(scene, actors=actors, steps=math.ceil(hit.time * RATE)), limits)
    words = f"{described(scene, hit)}, which is not the driver's failure"
    if before.result == "fail":
        return before
    if before.result == "pass" and scene.scenario and scene.scenario.template:
        return replace(before, reason=f"{before.reason}; afterwards {words}")
    return Verdict("inconclusive", f"{words}, and ends the test", ("struck",), hit.time)


def road_failure(course: Course) -> Verdict | None:
    scene, under = course.scene, course.under
    # One that starts off the road, as in a driveway, has not left it.
    left = np.maximum.accumulate(under.on_road) & under.off_road
    if left.any():
        time = int(left.argmax()) / RATE
        return Verdict("fail", f"the ego leaves the road at {time:g} s", ("off_road",), time)
    # Nor has one that starts inside something run into it.
    still_inside = 0
    for step in np.flatnonzero(under.built_on).tolist():
        if in_obstacle(scene.background, scene.ego.size, Pose(*course.ego[step].tolist())):
            if step > still_inside:
                words = f"the ego runs into a fixed object at {step / RATE:g} s"
                return Verdict("fail", words, ("obstacle",), step / RATE)
            still_inside += 1
    return None


def _broken_limits(scene: Scene, limits: Limits, found: Criticality) -> Iterator[Verdict]:
    """An undefined metric breaks none, since it means that the danger which it measures never arose."""
    hit = found.collision
    if hit and not limits.collisions_pass:
        yield Verdict("fail", described(scene, hit), ("collision",), hit.time)
    for name, limit in limits.thresholds.items():
        if name == "max_impact_speed":
            if hit and hit.impact_speed > limit:
                words = f"the impact speed is {hit.impact_speed:.2f} m/s, and the limit is {limit:g}"
                yield Verdict("fail", words, (name,), hit.time)
        elif (worst := getattr(found, name)) and _breaks(name, worst.value, limit):
            words = f"{name} is {metric_text(name, worst.value)}, and the limit is {limit:g}"
            yield Verdict("fail", words, (name,), worst.time)


def _breaks(name: str, value: float, limit: float) -> bool:
    return value > limit or value >= HARDEST if name == "max_drac" else value < limit


def _doubts(course: Course, found: Criticality) -> Iterator[tuple[str, str | None]]:
    """Each way in which the test may not have taken place, with words if it applies. The most telling comes first."""
    scene, target, hit = course.scene, course.target, found.collision
    if scene.stale_from is not None:
        yield "out_of_date", "the scene was edited after its motion was made"
    if course.cast and not target:
        yield "no_target", "the template's target is not in the scene"
    yield "missed_order", missed_order(course)
    yield "trigger", never_ends(course)
    yield "left_route", left_route(course)
    if hit and target and hit.actor != target.actor.id:
        yield "other_traffic", f"other traffic gets in first: {described(scene, hit)}"
    yield "other_traffic", forestalled(course)
    yield "other_traffic", target_struck(course, found.flags)
    if not hit and (words := undecided(course)):
        yield "undecided", f"{_ending(course)} while {words}"
    yield "undecided", vanished(course)
    yield "trigger", unfired(course)
    yield "never_met", unmet(course)


def _ending(course: Course) -> str:
    scenario = course.scene.scenario
    when = f"at {(course.steps - 1) / RATE:g} s"
    if scenario and scenario.settings.get("seconds") == (course.steps - 1) / RATE:
        return f"the fixed length runs out {when}"
    road_goes_on = on_road(course.scene.background, course.place_after(_ROAD_AHEAD))[0]
    return f"{'time' if road_goes_on or heads_off_the_road(course) else 'the road'} runs out {when}"
