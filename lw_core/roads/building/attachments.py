"""What goes along when a drawn road is reshaped: the roads that end on it, and its crossings, bays and ramps."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.assembly import CROSSING_REACH, ramps_of
from lw_core.roads.building.axes import SHORTEST_SIDE, Axis, axis_of
from lw_core.roads.building.meetings import Stop, all_meetings
from lw_core.roads.building.nodes import ONE_PLACE, SETTING_REACH
from lw_core.roads.building.paths import near
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import DrawnBays, DrawnRoad, Place, RoadPlan, RoadPoint
from lw_core.scene.roads.reference import Side

_UNMOVED = 0.05
_ROUNDS = 8
"""A road that follows can bend, and so move those that end on it in turn."""


class Attachment(NamedTuple):
    """An end of a road, and the place on another where it is joined."""

    road: int
    point: int
    """0 or -1."""
    host: Stop


def reshaped(network: RoadNetwork, new: DrawnRoad, side: Side) -> RoadPlan:
    """The network's plan with `new` in place of the road that has its id."""
    old = {road.id: road for road in network.plan.roads}
    roads = old | {new.id: new}
    # An end that the user has moved stays where it was put.
    attachments = [
        each
        for each in _attachments(network, str(new.id), side)
        if roads[each.road].points[each.point] == old[each.road].points[each.point]
    ]
    for _ in range(_ROUNDS):
        plan = _with_fittings_carried(network.plan, roads, side)
        axes = {axis.key: axis for axis in _axes(plan, side)[0]}
        for road, point, host in attachments:
            roads[road] = _following(roads[road], point, old[road].points[point], host, axes[host.axis.key])
        if tuple(roads.values()) == plan.roads:
            break
    return plan


def is_on(axis: Axis, at: Place) -> bool:
    """Whether a crossing at that place could belong to the road."""
    return axis.distance(complex(*at)) <= axis.edge + CROSSING_REACH


def _axes(plan: RoadPlan, side: Side) -> tuple[list[Axis], set[tuple[Axis, Axis]]]:
    """Those of the roads and the ramps, and the pairs that a ramp's nose joins."""
    drawn = {road.id: axis_of(road, side) for road in plan.roads}
    ramps = list(ramps_of(plan, drawn))
    return [*drawn.values(), *(ramp.axis for ramp in ramps)], {(ramp.nose.axis, ramp.axis) for ramp in ramps}


def _attachments(network: RoadNetwork, edited: str, side: Side) -> Iterator[Attachment]:
    """Of several roads at an end, it holds to one that runs through, and of those to the `edited` one."""
    met: dict[str, list[tuple[float, Stop]]] = defaultdict(list)
    axes, noses = _axes(network.plan, side)
    for first, second in all_meetings(axes, noses):
        if first.axis is not second.axis:
            met[first.axis.key].append((first.s, second))
            met[second.axis.key].append((second.s, first))
    for road, axis in zip(network.plan.roads, axes, strict=False):
        open_ends = [end.point[:2] for end in network.drawn.ends if end.road == road.id]
        for point, end in ((0, 0.0), (-1, axis.length)):
            tip = road.points[point]
            gaps = [(abs(s - end), host) for s, host in met[axis.key] if abs(s - end) < SETTING_REACH]
            if gaps and all(math.dist(each, (tip.x, tip.y)) > _UNMOVED for each in open_ends):
                least = min(gap for gap, _ in gaps)
                hosts = [host for gap, host in gaps if gap < least + ONE_PLACE]
                yield Attachment(road.id, point, min(hosts, key=lambda at: (_is_end(at), at.axis.key != edited)))


def _is_end(stop: Stop) -> bool:
    return stop.s in (0.0, stop.axis.length)


def _following(road: DrawnRoad, point: int, tip: RoadPoint, host: Stop, after: Axis) -> DrawnRoad:
    """With the end that was at `tip` on the host as it is `after`. A side road keeps its line, and a link moves."""
    if after is host.axis:
        return road
    foot, own = host.axis.spot(host.s).point, complex(tip.x, tip.y)
    stays = after.distance(foot) < _UNMOVED
    if stays and (after.edge >= host.axis.edge or _is_end(host)):
        s, place = after.nearest(foot), own
    elif _is_end(host):
        s = after.length if host.s else 0.0
        place = own + after.spot(s).point - foot
    else:
        inner = road.points[1 if point == 0 else -2]
        if (found := _crossing(complex(inner.x, inner.y), own, after)) is None:
            raise LatentWorldError(
                f"road {road.id} ends on {after.name} {near(foot)}, and would be cut off; move or delete it first"
            )
        s, place = after.nearest(found), found
    rise = after.height(s) - host.axis.height(host.s)
    if abs(place - own) < _UNMOVED and abs(rise) < _UNMOVED:
        return road
    points = list(road.points)
    points[point] = replace(tip, x=place.real, y=place.imag, z=tip.z + rise)
    return replace(road, points=tuple(points))


def _crossing(start: complex, tip: complex, axis: Axis) -> complex | None:
    """Where the ray from `start` through `tip` crosses an axis, nearest to `tip`."""
    way = (tip - start) / abs(tip - start)
    reach = 3 * axis.distance(tip) + axis.edge
    ray = shapely.linestrings(paths.xy([start + SHORTEST_SIDE * way, tip + reach * way]))
    found = [complex(x, y) for x, y in shapely.get_coordinates(axis.line.intersection(ray)).tolist()]
    return min(found, key=lambda each: abs(each - tip), default=None)


def _with_fittings_carried(plan: RoadPlan, roads: dict[int, DrawnRoad], side: Side) -> RoadPlan:
    before = {road.id: axis_of(road, side) for road in plan.roads}

    def carried(road: int, at: Place) -> Place:
        """On the same side of the road, at the nearest place that it still has."""
        old, new = before[road], axis_of(roads[road], side)
        s, left = old.place(complex(*at))
        foot = old.spot(s).point
        point = new.spot(new.nearest(foot)).moved(left=left).point
        return at if new.distance(foot) < _UNMOVED else (point.real, point.imag)

    def row_of_bays(row: DrawnBays) -> DrawnBays:
        """As long as it was, though the road has turned."""
        start, end = carried(row.road, row.start), carried(row.road, row.end)
        if (start, end) == (row.start, row.end):
            return row
        old, new = before[row.road], axis_of(roads[row.road], side)
        length = abs(old.nearest(complex(*row.end)) - old.nearest(complex(*row.start)))
        first, (last, left) = new.nearest(complex(*start)), new.place(complex(*end))
        point = new.spot(first + math.copysign(length, last - first)).moved(left=left).point
        return replace(row, start=start, end=(point.real, point.imag))

    def crossing(at: Place) -> Place:
        road = min(before, key=lambda each: before[each].distance(complex(*at)))
        return carried(road, at) if is_on(before[road], at) else at

    return replace(
        plan,
        roads=tuple(roads.values()),
        crossings=tuple(replace(each, at=crossing(each.at)) for each in plan.crossings),
        bays=tuple(map(row_of_bays, plan.bays)),
        ramps=tuple(replace(each, at=carried(each.road, each.at)) for each in plan.ramps),
    )
