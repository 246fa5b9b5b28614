"""Templates whose target is in the ego's lane throughout."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.achieved import overlap_at
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.templates.layout import (
    APPROACH,
    CAR,
    LONGEST,
    Layout,
    MisfitError,
    Options,
    Part,
    Site,
    Values,
    formula,
    speed_of,
    times,
)
from lw_core.scenarios.templates.ways import Place, Stretch
from lw_core.scene.boxes import offset_for
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.storyboard.actions import Dynamics, SpeedAction
from lw_core.scene.storyboard.conditions import Condition, TraveledDistanceCondition
from lw_core.scene.storyboard.phrases import SELF
from lw_core.scene.storyboard.story import Action, Event
from lw_core.scene.track import turned

LEAST_OVERLAP = 10.0
MOST_AIM = 0.08
"""Metres by which a target may stand off its line for the impact to be where it was asked."""
REVERSING = 2.0
"""In m/s²: how a reversing car sets off, and how it stops."""
TAPER_CONES, CONE_SPACING, CONE_MARGIN = 5, 10.0, 0.3
Travel = Callable[[np.ndarray], np.ndarray]
"""The metres that the target has gone the ego's way by each time."""


def stopped_car(site: Site, given: Values) -> Options:
    return _steady(site, given, 0.0)


def slower_car(site: Site, given: Values) -> Options:
    if given["target_speed"] >= given["ego_speed"]:
        raise LatentWorldError("target_speed must be below ego_speed")
    return _steady(site, given, 1.0)


def head_on(site: Site, given: Values) -> Options:
    return _steady(site, given, -1.0)


def _steady(site: Site, given: Values, direction: float) -> Options:
    speed = speed_of("target_speed", given) if direction else 0.0
    closing = given["ego_speed"] / KMH - direction * speed
    values = {"gap": closing * APPROACH, **given}
    meeting = values["gap"] / closing
    target = partial(Part, "Target", speed=speed, askew=math.pi * (direction < 0), moves_with="$gap")
    return _ahead(site, values, target, lambda time: direction * speed * time, meeting, times(given, meeting))


def hard_brake(site: Site, given: Values) -> Options:
    values = {"target_speed": given["ego_speed"], "trigger": "time", **given}
    ego, speed = given["ego_speed"] / KMH, speed_of("target_speed", values)
    start, braking = given["start"], formula("$deceleration", values)
    if given["gap"] + (ego - speed) * start <= 0:
        raise LatentWorldError("the target would have to drive through the ego; widen the gap, or lower target_speed")

    def travel(time: np.ndarray) -> np.ndarray:
        slowing = np.clip(time - start, 0, speed / braking)
        return speed * (np.minimum(time, start) + slowing) - braking * slowing**2 / 2

    brake = Event("Brake", (Action(SpeedAction(0.0, Dynamics("linear", braking, "rate"))),))
    head_start = f"$gap + ($ego_speed - $target_speed) / {KMH} * $start"
    target = partial(Part, "Target", speed=speed, moves_with=head_start, events=(brake,))
    meeting = _meeting(values, travel)
    return _ahead(site, values, target, travel, meeting, times(given, meeting, start))


def reversing_car(site: Site, given: Values) -> Options:
    values = {"trigger": "distance", **given}
    speed, start, distance = given["target_speed"] / KMH, given["start"], given["distance"]
    ramp = speed / REVERSING
    if distance < speed * ramp:
        raise LatentWorldError(f"distance must be at least {speed * ramp:.1f} m for the target to reach target_speed")

    def travel(time: np.ndarray) -> np.ndarray:
        return -np.interp(time - start, [0, ramp, distance / speed, distance / speed + ramp], knots)

    knots = [0, speed * ramp / 2, distance - speed * ramp / 2, distance]
    evenly = Dynamics("linear", REVERSING, "rate")
    far_enough = TraveledDistanceCondition(
        formula(f"$distance - pow($target_speed / {KMH}, 2) / {2 * REVERSING}", given)
    )
    events = (
        Event("Reverse", (Action(SpeedAction(formula(f"-$target_speed / {KMH}", given), evenly)),)),
        Event("Stop reversing", (Action(SpeedAction(0.0, evenly)),), ((Condition(far_enough, (SELF,)),),)),
    )
    target = partial(Part, "Target", moves_with=f"$gap + $ego_speed / {KMH} * $start", events=events)
    meeting = _meeting(values, travel)
    time = times(given, max(meeting, start + distance / speed + ramp), start)
    return _ahead(site, values, target, travel, meeting, time)


def _meeting(values: Values, travel: Travel) -> float:
    later = np.arange(values["start"], LONGEST, 1 / RATE)
    gaps = values["gap"] + travel(later) - travel(later[:1]) - values["ego_speed"] / KMH * (later - later[0])
    return float(later[gaps > 0][-1])


def _ahead(
    site: Site, given: Values, target: Callable[..., Part], travel: Travel, meeting: float, time: np.ndarray
) -> Options:
    """A target that is `gap` ahead at `start`, and as far to the side as `impact` or `overlap` says."""
    ego, start, t = given["ego_speed"] / KMH, given.get("start", 0.0), _offset(site, given)
    width = site.scene.ego.size[1]
    values = {"overlap": overlap_at(t, width, CAR[1]), **given}
    if "overlap" in given and "impact" in given:
        values["impact"] = 50 - site.kerb * 100 * t / width
    gone = travel(time) - travel(np.array([start]))

    def laid_out(place: Place) -> Layout:
        way, ahead = place.way, place.s + ego * start + given["gap"] + site.bumpers(CAR[0])
        aside = _aimed(site, Place(way, ahead + float(np.interp(meeting, time, gone))), t)
        s = way.after(ahead, gone, aside)
        if s[-1] < s[0] and not way.is_straightest(site.scene.roads, s[0], s[-1]):
            raise MisfitError("the target would leave the ego's way at a junction")
        part = target(Place(way, float(s[0])), t=aside)
        return Layout(place, [part], [Stretch("the target", place.way, s)], time, meeting, values)

    return (partial(laid_out, place) for place in site.ways.everywhere())


def _aimed(site: Site, target: Place, t: float) -> float:
    """The offset that puts the target's bumper `t` to the ego's left, even where a bend begins between the two."""
    (way, s), line = target, target.way.line
    ego = float(way.after(s, -site.bumpers(CAR[0]), t))
    bumper = line.position(s, t)[:2] - turned([CAR[0] / 2, 0.0], line.heading(s))
    error = turned(bumper - line.position(ego)[:2], -line.heading(ego))[1] - t
    return t - round(float(np.clip(error, -MOST_AIM, MOST_AIM)), 3)


def _offset(site: Site, given: Values) -> float:
    if "overlap" not in given:
        return site.across(given.get("impact", 50), site.kerb)
    overlap = given["overlap"]
    if given.get("impact", 50) != 50:
        raise LatentWorldError("impact and overlap say the same thing; give only one of them")
    if abs(overlap) < LEAST_OVERLAP:
        raise LatentWorldError(f"overlap must be at least {LEAST_OVERLAP:g} %, to the left (+) or the right (-)")
    return offset_for(overlap / 100, site.scene.ego.size[1], CAR[1])


def road_works(site: Site, given: Values) -> Options:
    """A taper of cones that leads out of the ego's lane, a row of cones, and a works vehicle behind them."""
    ego, taper, length = given["ego_speed"] / KMH, given["taper"], given["length"]
    values, size = {"gap": ego * APPROACH, **given}, TYPICAL_SIZE[Label.TRAFFIC_CONE]
    time = times(given, meeting := values["gap"] / ego)
    along = np.r_[
        np.linspace(0, taper, TAPER_CONES)[:-1], taper + np.linspace(0, length, int(length / CONE_SPACING) + 1)
    ]

    def laid_out(place: Place) -> Layout:
        way, front = place.way, place.s + values["gap"] + site.bumpers(size[0])
        beside = {side: site.ways.beside(Place(way, front + taper), side) for side in (-site.kerb, site.kerb)}
        senses = {side: found[1] for side, found in beside.items() if found}
        free = max(senses, key=lambda side: senses[side], default=-site.kerb)
        t = free * (float(way.width(front)) / 2 - CONE_MARGIN) * np.minimum(2 * along / taper - 1, 1)
        first = int((np.abs(t) < site.scene.ego.size[1] / 2).argmax())
        s = front + along - along[first]
        cone = partial(Part, label=Label.TRAFFIC_CONE, size=size, moves_with="$gap")
        cones = [cone(f"Cone {n + 1}", Place(way, float(s[n])), t=float(t[n])) for n in range(len(s))]
        middle, truck = Place(way, float(s[-1] - length / 2)), TYPICAL_SIZE[Label.TRUCK]
        works = Part("Works vehicle", middle, Label.TRUCK, truck, t=-free * CONE_MARGIN, moves_with="$gap")
        cast = [replace(cones.pop(first), name="Target"), *cones, works]
        ends = [Stretch("the works", way, np.full(len(time), end)) for end in s[[0, -1]]]
        notes = () if senses else ("the road has no second lane, so the works cannot be passed",)
        awkward = not senses or way.crosses_a_junction(s[0], s[-1])
        passed = min(meeting + (taper + length) / ego, time[-1])
        return Layout(place, cast, ends, time, passed, values, until=meeting, notes=notes, awkward=awkward)

    return (partial(laid_out, place) for place in site.ways.everywhere())
