"""Templates in which a vehicle crosses the ego's way in a junction. It keeps its speed, timed to meet the ego."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.queries import locate
from lw_core.roads.routes import Route, stop_lines
from lw_core.scenarios.achieved import impact_offset, turn_radius
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.templates.layout import (
    APPROACH,
    BICYCLE,
    CAR,
    Layout,
    MisfitError,
    Options,
    Part,
    Site,
    Values,
    side_name,
    speed_of,
    times,
)
from lw_core.scenarios.templates.ways import CutCorner, Passage, Place, Stretch
from lw_core.scene.classes import Label
from lw_core.scene.roads.line import Line
from lw_core.scene.track import turned, wrap

STRAIGHT, TURNING = 0.6, (0.7, 2.5)
"""In radians: the most that a way straight across a junction bends, and the least and the most that a turn does."""
LIGHTS_WITHIN = 30.0
"""Metres before a junction within which a light belongs to it."""
_SPACING = 0.1


def turn_across_path(site: Site, given: Values) -> Options:
    far, found = -site.kerb, False

    def laid_out(own: Passage, other: Passage) -> Layout:
        own = _with_radius(site, own, given["radius"]) if "radius" in given else own
        layout = _meeting(site, given, own, other, Label.CAR, site.kerb, corner=True)
        driven = own.way.poses(layout.ego.s + given["ego_speed"] / KMH * layout.time)
        return replace(layout, values={"radius": turn_radius(driven), **given})

    for own in turns(site, far):
        for other in _straight_across(site, own, math.pi, Label.CAR):
            found = True
            yield partial(laid_out, own, other)
    if not found:
        raise LatentWorldError(f"no oncoming lane goes straight on past a side road on the {side_name(far)}")


def crossing_car(site: Site, given: Values) -> Options:
    return _crossing(site, given, Label.CAR, lambda _: True, "crossroads")


def crossing_cyclist(site: Site, given: Values) -> Options:
    pace = 15.0 if site.sign(given["side"]) == site.kerb else 20.0
    return _crossing(site, {"target_speed": pace, **given}, Label.BICYCLE, lambda _: True, "crossroads")


def red_light_runner(site: Site, given: Values) -> Options:
    return _crossing(site, given, Label.CAR, partial(_has_lights, site), "crossroads with traffic lights")


def turns(site: Site, side: int) -> Iterator[Passage]:
    found = False
    for passage in site.ways.passages():
        if TURNING[0] < side * passage.turn < TURNING[1]:
            found = True
            yield passage
    if not found:
        raise LatentWorldError(f"the scene has no side road on the {side_name(side)} of any lane")


def _crossing(site: Site, given: Values, label: Label, suits: Callable[[Passage], bool], place: str) -> Options:
    side, found = site.sign(given["side"]), False
    for own in site.ways.passages():
        if abs(own.turn) < STRAIGHT and suits(own):
            for other in filter(suits, _straight_across(site, own, -side * math.pi / 2, label)):
                found = True
                yield partial(_meeting, site, given, own, other, label, side, corner=False)
    if not found:
        raise LatentWorldError(f"the scene has no {place} that can be crossed from the {side_name(side)}")


def _straight_across(site: Site, own: Passage, bearing: float, label: Label) -> list[Passage]:
    """Through the same junction, at about that angle to the ego's way in. A cyclist's own lane comes first."""
    kinds = ("biking", "driving") if label == Label.BICYCLE else ("driving",)
    middle = own.way.line.position(own.entry)

    def kind(passage: Passage) -> str:
        return passage.way.lane_at((passage.entry + passage.exit) / 2).kind

    def rank(passage: Passage) -> tuple[int, float]:
        aside = turned(middle[:2] - passage.way.line.position(passage.entry)[:2], -passage.heading)[1]
        # A car takes the lane nearest to the ego, and a cyclist the one at its kerb.
        return kinds.index(kind(passage)), site.kerb * aside if label == Label.BICYCLE else abs(aside)

    others = [
        other
        for other in site.ways.passages_of(own.junction)
        if kind(other) in kinds and abs(other.turn) < STRAIGHT
        if abs(wrap(other.heading - own.heading - bearing)) < math.pi / 4
    ]
    return sorted(others, key=rank)


def _has_lights(site: Site, passage: Passage) -> bool:
    way_in = Route(passage.way.between(passage.entry - LIGHTS_WITHIN, passage.entry + 0.1))
    return any(stop.signal.kind == "light" for stop in stop_lines(site.scene.roads, way_in))


def _meeting(site: Site, given: Values, own: Passage, other: Passage, label: Label, side: int, corner: bool) -> Layout:
    """The ego's front meets the target's side at the impact point: at its front `corner`, or else at its middle."""
    ego, speed, time = given["ego_speed"] / KMH, speed_of("target_speed", given), times(given, APPROACH)
    size, impact = BICYCLE if label == Label.BICYCLE else CAR, site.across(given["impact"], side)
    along = np.arange(own.entry - 8, own.exit + 8, _SPACING)
    front = own.way.line.position(along)[:, :2] + turned([site.bumpers(0.0), impact], own.way.line.heading(along))
    stations, offsets = other.way.foot(front, np.full(len(along), (other.entry + other.exit) / 2))
    reached = np.maximum.accumulate(-np.sign(offsets[0]) * offsets)
    if not reached[0] < -size[1] / 2 < reached[-1]:
        raise MisfitError("the ego's way through the junction does not cross the target's")
    there, met = (float(np.interp(-size[1] / 2, reached, values)) for values in (along, stations))
    driven = there + ego * (time - APPROACH)
    s = met - corner * size[0] / 2 + speed * (time - APPROACH)
    # Where the roads are not square, a corner of the ego touches first.
    for _ in range(0 if corner else 3):
        hit = impact_offset(own.way.poses(driven), site.scene.ego.size, other.way.poses(s), size, "centre")
        s = s + side * ((impact if hit is None else hit) - impact)
    target = Part("Target", Place(other.way, float(s[0])), label, size, speed=speed)
    stretch = Stretch("the target", other.way, s, size[1])
    return Layout(Place(own.way, float(driven[0])), [target], [stretch], time, APPROACH, given)


def _with_radius(site: Site, passage: Passage, radius: float) -> Passage:
    """With one arc between the lane in and the lane out."""
    line, turn = passage.way.line, passage.turn
    ahead, aside = turned(np.diff(line.position([passage.entry, passage.exit])[:, :2], axis=0)[0], -passage.heading)
    to_corner, from_corner = ahead - aside / math.tan(turn), aside / math.sin(turn)
    tangent = radius * math.tan(abs(turn) / 2)
    begin, end = passage.entry + to_corner - tangent, passage.exit - from_corner + tangent
    swing = np.linspace(0, turn, int(radius * abs(turn) / _SPACING) + 2)
    shape = math.copysign(radius, turn) * np.column_stack([np.sin(swing), 1 - np.cos(swing)])
    origin = line.position(passage.entry)[:2] + turned([to_corner - tangent, 0.0], passage.heading)
    heights = line.position(np.linspace(begin, end, len(swing)))[:, 2]
    arc = np.column_stack([origin + turned(shape, passage.heading), heights])
    under = locate(site.scene.roads, arc)
    if begin < 1 or not (under.distance < under.width / 2 + 1.0).all():
        raise MisfitError(f"a turn of radius {radius:g} m leaves the road")
    before, after = line.stations < min(begin, passage.entry) - 0.5, line.stations > max(end, passage.exit) + 0.5
    course = Line(np.concatenate([line.points[before], arc, line.points[after]]))
    return Passage(CutCorner(passage.way.lanes, course), begin, begin + radius * abs(turn), passage.junction)
