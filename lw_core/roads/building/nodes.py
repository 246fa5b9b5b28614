"""Meetings gathered into nodes. Those that leave no road between them become one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED, Axis
from lw_core.roads.building.layouts import SHORTEST_STRETCH, Layout, Visit, centre_of, layout
from lw_core.roads.building.meetings import CLEARANCE, Meeting
from lw_core.roads.building.paths import near
from lw_core.roads.building.stretches import Part
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import JunctionSetting, Place
from lw_core.scene.roads.reference import Side

SETTING_REACH = 25.0
"""A setting holds for the nearest junction within this many metres."""
ONE_PLACE = 5.0
WIDEST_NODE = 40.0
"""Meetings within the first along a road are one node at once, and within the second if they need to be."""
_TAPER_SHARE = 0.4
_LONGEST_TAPER = 150.0


class Node(NamedTuple):
    key: str
    """Tells it from the others, and outlasts edits."""
    layout: Layout
    setting: JunctionSetting | None = None


def nodes_of(
    meetings: list[Meeting], settings: tuple[JunctionSetting, ...], side: Side, ramps: list[Visit]
) -> list[Node]:
    """`ramps` are the spans that ramps take, which tapers keep out of."""
    spans = [[Visit(axis, s, s) for axis, s in meeting] for meeting in meetings]
    groups = _merged(meetings, [(a, b) for a, b, gap in _neighbours(spans) if gap < ONE_PLACE])
    while True:
        visits, centres = zip(*map(_visits, groups), strict=True) if groups else ((), ())
        rooms = [min(_room_to_ends(each), _LONGEST_TAPER / _TAPER_SHARE) for each in visits]
        rooms.append(0.0)
        for a, b, gap in _neighbours([*visits, ramps]):
            rooms[a], rooms[b] = min(rooms[a], gap), min(rooms[b], gap)
        chosen = _chosen(settings, visits, centres)
        layouts = [layout(each, side, chosen.get(row), _TAPER_SHARE * rooms[row]) for row, each in enumerate(visits)]
        crowded = [(a, b) for a, b, gap in _neighbours(each.spans for each in layouts) if gap < SHORTEST_STRETCH]
        if not crowded:
            return [Node(key, layouts[row], chosen.get(row)) for row, key in enumerate(_keys(visits))]
        for a, b in crowded:
            if a == b or abs(centres[a] - centres[b]) > WIDEST_NODE:
                raise LatentWorldError(
                    f"the junctions {near(centres[a])} and {near(centres[b])} are too close together"
                )
        groups = _merged(groups, crowded)


def junction_near(network: RoadNetwork, at: Place) -> str | None:
    """The name of the drawn junction that a setting at that place would hold for."""
    places = network.drawn.places
    key = min(places, key=lambda each: math.dist(places[each], at), default=None)
    return key if key and math.dist(places[key], at) <= SETTING_REACH else None


def check_clear(nodes: list[Node], parts: list[Part], axes: list[Axis]) -> None:
    """A junction can grow over a road that passes near it."""
    ground = [_ground(part) for part in parts]
    # A road that carries on an imported one begins on it, but is built only from their link onwards.
    joints = (node.layout.spans for node in nodes if node.layout.kind == "joint")
    links = {(spans[0].axis, spans[-1].axis) for spans in joints if spans[0].axis.imported}
    touching = shapely.STRtree([axis.carriageway for axis in axes]).query(np.array(ground, object), "intersects")
    for row, other in touching.T.tolist():
        found, axis = nodes[row].layout, axes[other]
        if not any(span.axis is axis or (span.axis, axis) in links for span in found.spans):
            own = found.arms[0]
            if abs(axis.height(axis.nearest(found.centre)) - own.axis.height(own.s)) < CLEARANCE:
                raise LatentWorldError(f"{axis.name} passes too close to the junction {near(found.centre)}")


@lru_cache(CACHED)
def _ground(part: Part) -> shapely.Geometry:
    areas = [shapely.make_valid(shapely.polygons(area.outline[:, :2])) for area in part.areas]
    return shapely.GeometryCollection(areas or [paths.polyline(road.segments) for road in part.roads])


def _neighbours(nodes: Iterable[Iterable[Visit]]) -> Iterator[tuple[int, int, float]]:
    """The numbers of the nodes that follow one another along an axis, and the metres between them."""
    along: dict[Axis, list[tuple[float, float, int]]] = defaultdict(list)
    for row, visits in enumerate(nodes):
        for axis, low, high in visits:
            along[axis].append((low, high, row))
    for spans in along.values():
        yield from ((a[2], b[2], b[0] - a[1]) for a, b in pairwise(sorted(spans)))


def _merged(groups: list[Meeting], pairs: list[tuple[int, int]]) -> list[Meeting]:
    leader = list(range(len(groups)))

    def root(row: int) -> int:
        while leader[row] != row:
            row = leader[row]
        return row

    for a, b in pairs:
        leader[max(root(a), root(b))] = min(root(a), root(b))
    merged: dict[int, Meeting] = defaultdict(tuple)
    for row, group in enumerate(groups):
        merged[root(row)] += group
    return list(merged.values())


@lru_cache(CACHED)
def _visits(stops: Meeting) -> tuple[tuple[Visit, ...], complex]:
    visits: list[Visit] = []
    for axis, s in sorted(stops, key=lambda stop: (stop.axis.order, stop.axis.key, stop.s)):
        if visits and visits[-1].axis is axis and s - visits[-1].high <= 1.25 * WIDEST_NODE:
            visits[-1] = visits[-1]._replace(high=s)
        else:
            visits.append(Visit(axis, s, s))
    return tuple(visits), centre_of(tuple(visits))


def _room_to_ends(visits: tuple[Visit, ...]) -> float:
    """Along the road that was drawn last, which is the one that a taper takes from."""
    axis, low, high = visits[-1]
    return max(low, axis.length - high)


def _chosen(
    settings: tuple[JunctionSetting, ...], visits: tuple[tuple[Visit, ...], ...], centres: tuple[complex, ...]
) -> dict[int, JunctionSetting]:
    """Each junction's setting. Two roads that only carry on from each other are no junction."""
    arms = [sum((low > 0) + (high < axis.length) for axis, low, high in each) for each in visits]
    places = np.array([centre if count > 2 else math.inf for centre, count in zip(centres, arms, strict=True)], complex)
    chosen = {}
    for setting in settings if len(places) else ():
        distances = np.abs(places - complex(*setting.at))
        if distances.min() <= SETTING_REACH:
            chosen[int(distances.argmin())] = setting
    return chosen


def _keys(nodes: Iterable[tuple[Visit, ...]]) -> Iterator[str]:
    counts: dict[str, int] = defaultdict(int)
    for visits in nodes:
        name = "+".join(visit.axis.key for visit in visits)
        counts[name] += 1
        yield f"{name}#{counts[name]}"
