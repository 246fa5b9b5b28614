"""How far apart two actors are, or an actor and a place: along an actor's axes or the road, or straight."""

import heapq
import math
from itertools import count
from typing import NamedTuple

from lw_core.scene.actor import Actor
from lw_core.scene.classes import Label
from lw_core.scene.storyboard.conditions import Measure
from lw_core.scene.storyboard.positions import CoordinateSystem
from lw_core.scene.storyboard.story import Entity
from lw_core.scene.track import Pose, Track
from lw_core.simulation.script import kernels
from lw_core.simulation.script.body import Body
from lw_core.simulation.script.lanes import LanePath, Lanes, Spot
from lw_core.simulation.script.paths import in_frame
from lw_core.simulation.script.trajectories import Place

MOST_SEARCHED = 2000
"""Lanes that are searched for a way between two actors. Without one, distances are along the actor's own axes."""
_POINT = Actor(-1, Label.OTHERS, (0.0, 0.0, 0.0), Track.standing(Pose(0.0, 0.0, 0.0, 0.0)))


class Offset(NamedTuple):
    """Where one actor is from another, on axes that point the way that the first one faces."""

    along: float
    aside: float
    own_askew: float
    other_askew: float
    """Each one's yaw on those axes."""


def marker(place: Place, lanes: Lanes) -> Body:
    """A place as a body of no size that stands still."""
    body = Body(_POINT, Entity(_POINT.id), lanes)
    body.present = True
    if place.spot:
        body.put_in_lane(place.spot, 0.0)
    else:
        body.put(place.x, place.y, place.z, place.yaw)
    return body


def offset(body: Body, other: Body, system: CoordinateSystem) -> Offset:
    """Between their reference points."""
    if system == "world":
        return Offset(other.x - body.x, other.y - body.y, body.yaw, other.yaw)
    if system == "trajectory" and body.course and (curve := body.course.curve):
        s, t = map(float, curve.line.locate((other.x, other.y)))
        return Offset(s - body.course.s, t, body.yaw - curve.at(body.course.s)[3], other.yaw - curve.at(s)[3])
    if system != "entity" and (found := _on_road(body, other, system)):
        return found
    return Offset(*in_frame(other.x - body.x, other.y - body.y, body.yaw), 0.0, other.yaw - body.yaw)


def between_boxes(body: Body, other: Body, apart: Offset) -> tuple[float, float, float, float]:
    """From centre to centre, along and aside; and how much of each the two boxes take up."""
    along, aside, long, wide = apart.along, apart.aside, 0.0, 0.0
    for each, askew, sign in ((body, apart.own_askew, -1), (other, apart.other_askew, 1)):
        cos, sin = math.cos(askew), math.sin(askew)
        along += sign * (each.ahead * cos - each.aside * sin)
        aside += sign * (each.ahead * sin + each.aside * cos)
        long += each.half_length * abs(cos) + each.half_width * abs(sin)
        wide += each.half_length * abs(sin) + each.half_width * abs(cos)
    return along, aside, long, wide


def distance(body: Body, other: Body, measure: Measure, apart: Offset) -> float:
    if measure.kind == "euclidianDistance":
        return _clearance(body, other) if measure.freespace else math.hypot(other.x - body.x, other.y - body.y)
    along, aside, long, wide = between_boxes(body, other, apart) if measure.freespace else (*apart[:2], 0.0, 0.0)
    return max(abs(along) - long if measure.kind == "longitudinal" else abs(aside) - wide, 0.0)


def closing_speed(body: Body, other: Body, measure: Measure, apart: Offset) -> float:
    along = body.speed * math.cos(apart.own_askew) - other.speed * math.cos(apart.other_askew)
    aside = body.speed * math.sin(apart.own_askew) - other.speed * math.sin(apart.other_askew)
    dx, dy = apart.along * (measure.kind != "lateral"), apart.aside * (measure.kind != "longitudinal")
    return (along * dx + aside * dy) / max(math.hypot(dx, dy), 1e-9)


def separation(body: Body, other: Body) -> float:
    """The widest gap along any of the boxes' four axes: negative where they overlap."""
    return kernels.separation(body.x, body.y, body.yaw, body.box, other.x, other.y, other.yaw, other.box)


def _clearance(body: Body, other: Body) -> float:
    if separation(body, other) <= 0:
        return 0.0
    nearest = math.inf
    for own, rest in ((body, other), (other, body)):
        apart = offset(own, rest, "entity")
        along, aside, _, _ = between_boxes(own, rest, apart)
        for ahead, left in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            dx, dy = in_frame(ahead * rest.half_length, left * rest.half_width, -apart.other_askew)
            gap = math.hypot(max(abs(along + dx) - own.half_length, 0), max(abs(aside + dy) - own.half_width, 0))
            nearest = min(nearest, gap)
    return nearest


def _on_road(body: Body, other: Body, system: CoordinateSystem) -> Offset | None:
    own, its = body.spot(), other.spot()
    if own is None or its is None or (shift := _shift(body.lanes, own.path, its.path)) is None:
        return None
    (base, beside, sense), way = shift, body.way
    axis = base + sense * its.path.axis(its.s)
    along, aside = axis - own.path.axis(own.s), beside + sense * its.t - own.t
    if its.path is not own.path and 0 <= (s := own.path.s_at(axis)) <= own.path.length:
        aside = own.path.project(other.x, other.y, s)[1] - own.t
    if system == "lane":
        along = own.path.s_at(axis) - own.s
    turn = math.pi * (way < 0)
    return Offset(along * way, aside * way, body.askew + turn, other.askew + turn + math.pi * (sense < 0))


def _shift(lanes: Lanes, own: LanePath, other: LanePath) -> tuple[float, float, int] | None:
    """What puts the other lane on this one's axes: a shift along, a shift aside, and -1 if it runs the other way."""
    if (own, other) not in lanes.shifts:
        lanes.shifts[own, other] = _searched(lanes, own, other)
    return lanes.shifts[own, other]


def _searched(lanes: Lanes, own: LanePath, goal: LanePath) -> tuple[float, float, int] | None:
    """Outwards from a lane, ahead and behind. A search that has set out one way never turns back."""
    order, seen = count(), set[tuple[LanePath, int]]()
    queue = [(0.0, next(order), own, way, 0.0, 0.0, 1) for way in (1, -1)]
    while queue and len(seen) < MOST_SEARCHED:
        cost, _, path, way, base, beside, sense = heapq.heappop(queue)
        if path is goal:
            return base, beside, sense
        if (path, way) in seen:
            continue
        seen.add((path, way))
        middle = Spot(path, path.length / 2, 0.0)
        for spot, turned in filter(None, (lanes.neighbour(middle, side) for side in (1, -1))):
            its = sense * turned
            shift = base + sense * path.axis(middle.s) - its * spot.path.axis(spot.s)
            heapq.heappush(queue, (cost + 0.01, next(order), spot.path, way, shift, beside - its * spot.t, its))
        forward = way * sense > 0
        end = base + sense * path.axis(path.length * forward)
        for lane in lanes.onward(path.lane, way * sense):
            after = lanes.path(lane.id)
            shift = end - sense * after.axis(after.length * (not forward))
            heapq.heappush(queue, (cost + after.length, next(order), after, way, shift, beside, sense))
    return None
