"""Templates in which a car changes lane: into the ego's, or out of it."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.templates.layout import (
    CAR,
    Layout,
    MisfitError,
    Options,
    Part,
    Site,
    Values,
    formula,
    side_name,
    speed_of,
    times,
)
from lw_core.scenarios.templates.ways import NARROWEST, Place, Stretch
from lw_core.scene.storyboard.actions import Dynamics, LaneChangeAction, SpeedAction
from lw_core.scene.storyboard.conditions import Condition, StoryboardElementStateCondition
from lw_core.scene.storyboard.phrases import SELF
from lw_core.scene.storyboard.story import Action, Event

USUAL_WIDTH = 3.5
HEADWAY = 2.0
"""Seconds behind the car that cuts out, as in R157."""
GOES_ON = 30.0
"""Metres by which a lane must outlast the one that merges into it."""
ONCOMING = "the road has no second lane on that side, so the {} the oncoming one"


def cut_in(site: Site, given: Values) -> Options:
    values = _cutting_in(given)
    lead = values["ego_speed"] / KMH * values["start"] + values["gap"] + site.bumpers(CAR[0])

    def laid_out(place: Place, side: int, sense: int) -> Layout:
        return _into(site, values, Place(place.way, place.s + lead), side, sense)

    return (partial(laid_out, *option) for option in _options(site, given))


def merge(site: Site, given: Values) -> Options:
    """A cut-in from a lane that ends, as a ramp's does. The target is halfway over before it gets too narrow."""
    # Its lane ends wherever the ego is, so by default it does not wait for the ego.
    values, found = _cutting_in({"trigger": "time", **given}), False
    half = values["target_speed"] / KMH * _duration(USUAL_WIDTH, values) / 2

    def laid_out(change: Place, side: int) -> Layout:
        if not (main := site.ways.beside(change, side)) or main[1] < 0:
            raise MisfitError("the lane that ends is too short for the lane change; raise lateral_speed")
        return _into(site, values, main[0], -side, 1)

    for (way, end), side in _lane_ends(site):
        found = True
        yield from (partial(laid_out, Place(way, end - half - room), side) for room in (15.0, 6.0, 1.0, 30.0))
    if not found:
        raise LatentWorldError("no lane of the scene ends beside another, as an on-ramp's does")


def cut_out(site: Site, given: Values) -> Options:
    """The target stands in the ego's lane, hidden by a lead car that moves over."""
    ego, start = given["ego_speed"] / KMH, given["start"]
    values = {"gap": ego * HEADWAY, **given}
    clearing = _duration(USUAL_WIDTH, given) * math.acos(1 - 2 * (CAR[1] + 0.4) / USUAL_WIDTH) / math.pi
    if given["obstacle_gap"] < ego * clearing:
        raise LatentWorldError(f"the lead car needs an obstacle_gap of {ego * clearing + 0.05:.1f} m to get past")
    meeting = start + (values["gap"] + CAR[0] + given["obstacle_gap"]) / ego
    time = times(given, meeting)

    def laid_out(place: Place, side: int, sense: int) -> Layout:
        way, first = place.way, place.s + values["gap"] + site.bumpers(CAR[0])
        change = Place(way, first + ego * start)
        other, width = _neighbour(site, change, side, sense)
        events = _change_lane(side, width, "ego_speed", values)
        lead = Part("Lead", Place(way, first), speed=speed_of("ego_speed", values), moves_with="$gap", events=events)
        blocked = change.s + CAR[0] + given["obstacle_gap"]
        target = Part("Target", Place(way, blocked), moves_with=f"$gap + $obstacle_gap + $ego_speed / {KMH} * $start")
        stretches = [
            Stretch("the target", way, np.full(len(time), blocked)),
            Stretch("the lead car", other.way, np.where(time >= start, other.s + sense * ego * (time - start), np.nan)),
        ]
        return Layout(
            place,
            [target, lead],
            stretches,
            time,
            meeting,
            {"side": side_name(side), **values},
            notes=(ONCOMING.format("lead car moves into"),) * (sense < 0),
            awkward=way.crosses_a_junction(change.s, blocked),
        )

    return (partial(laid_out, *option) for option in _options(site, given))


def _cutting_in(given: Values) -> Values:
    ego = given["ego_speed"]
    target = given.get("target_speed", max(ego - 20, ego / 2, 5))
    return {"target_speed": target, "trigger": "distance" if (ego - target) / KMH > 0.1 else "time", **given}


def _options(site: Site, given: Values) -> Iterator[tuple[Place, int, int]]:
    """The ego's place, the other lane's side, and -1 if that runs the other way."""
    sides = [site.sign(given["side"])] if "side" in given else [-site.kerb, site.kerb]
    # A lane of the ego's own direction comes first, even if the ego has to move over to leave it free.
    for places in (site.ways.nearby, site.ways.elsewhere):
        for sense in (1, -1):
            yield from ((place, side, sense) for place in places() if _has_lane(site, place, sense) for side in sides)
    yield site.ways.own, sides[0], 1


def _has_lane(site: Site, place: Place, sense: int) -> bool:
    lane = place.way.lane_at(place.s)
    neighbours = (site.scene.roads.lanes[name] for name in (lane.left, lane.right) if name)
    ends = lane.centre[[0, -1], :2]
    same_way = (
        np.linalg.norm(other.centre[0, :2] - ends, axis=1).argmin() == 0
        for other in neighbours
        if other.kind == "driving"
    )
    return sense < 0 or any(same_way)


def _neighbour(site: Site, place: Place, side: int, sense: int) -> tuple[Place, float]:
    """And how far its middle is from this one's."""
    found = site.ways.beside(place, side)
    if not found or found[1] != sense:
        raise MisfitError(f"the ego's road has no second lane on the {side_name(side)}")
    ends = (each.way.line.position(each.s)[:2] for each in (place, found[0]))
    return found[0], round(math.dist(*ends), 3)


def _into(site: Site, values: Values, change: Place, side: int, sense: int) -> Layout:
    """`change` is on the ego's way, abreast of the target when that begins to move over from `side`."""
    ego, speed, start = values["ego_speed"] / KMH, speed_of("target_speed", values), values["start"]
    place = Place(change.way, change.s - site.bumpers(CAR[0]) - values["gap"] - ego * start)
    if not 0 <= change.s <= change.way.line.length:
        change = Place(change.way, change.way.line.length)
    other, width = _neighbour(site, change, side, sense)
    over = start + _duration(width, values)
    meeting = max(start + (values["gap"] / (ego - speed) if ego > speed else 0.0), over)
    time = times(values, meeting, start)
    gone, before = speed * (time - start), time < (start + over) / 2
    target = Part(
        "Target",
        Place(other.way, float(other.s + sense * gone[0])),
        askew=math.pi * (sense < 0),
        speed=speed,
        moves_with=f"{'-' * (sense < 0)}($gap + ($ego_speed - $target_speed) / {KMH} * $start)",
        events=_change_lane(-side, width, "target_speed", values),
    )
    ahead = place.s + site.bumpers(CAR[0]) + values["gap"] + ego * start + gone
    stretches = [
        Stretch("the target", other.way, np.where(before, other.s + sense * gone, np.nan)),
        Stretch("the target", change.way, np.where(time >= start, ahead, np.nan)),
    ]
    return Layout(
        place,
        [target],
        stretches,
        time,
        meeting,
        {"side": side_name(side), **values},
        until=over,
        notes=(ONCOMING.format("target starts in"),) * (sense < 0),
        awkward=change.way.crosses_a_junction(change.s, change.s + speed * (over - start)),
    )


def _change_lane(side: int, width: float, speed: str, values: Values) -> tuple[Event, ...]:
    """A lane change takes its sideways speed out of the car's, so the car speeds up by as much and slows again."""
    half = Dynamics("sinusoidal", formula(f"{math.pi * width / 4:.5f} / $lateral_speed", values))
    fastest = formula(f"sqrt(pow(${speed} / {KMH}, 2) + pow($lateral_speed, 2))", values)
    change = LaneChangeAction(side, Dynamics("sinusoidal", formula("$lateral_speed", values), "rate"), SELF)
    halfway = ((Condition(StoryboardElementStateCondition("Keep pace", element="action")),),)
    return (
        Event("Change lane", (Action(change, "Move over"), Action(SpeedAction(fastest, half), "Keep pace"))),
        Event("Straighten", (Action(SpeedAction(speed_of(speed, values), half)),), halfway),
    )


def _duration(width: float, values: Values) -> float:
    return math.pi * width / (2 * values["lateral_speed"])


def _lane_ends(site: Site) -> Iterator[tuple[Place, int]]:
    """Where a lane gets too narrow or stops, and the side on which another goes on."""
    for lane in site.ways.driving_lanes:
        if lane.width[-1] < NARROWEST or not lane.successors:
            way, start = site.ways.through(lane)
            s = np.arange(max(start - GOES_ON, 0), start + lane.length, 1.0)
            for end in s[way.width(s) > NARROWEST + 0.5][-1:].tolist():
                for side in (1, -1):
                    (main, abreast), sense = site.ways.beside(Place(way, end), side) or (Place(way, end), -1)
                    if sense > 0 and main.line.length - abreast > start + lane.length - end + GOES_ON:
                        yield Place(way, end), side
