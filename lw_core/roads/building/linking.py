"""Stretches and nodes as one network. Lanes are linked node by node, so an edit links only what it changes."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from lw_core.roads.building.axes import CACHED
from lw_core.roads.building.corrections import leading_to
from lw_core.roads.building.stretches import Part, tied
from lw_core.roads.deriving import lane_links, sampled_road
from lw_core.scene.roads.network import Area, Lane, Marking, RoadNetwork
from lw_core.scene.roads.reference import Road

_NO_NODE = Part()


@dataclass(frozen=True, eq=False)
class _Links:
    """The successors within a node and the stretches around it."""

    onward: dict[str, tuple[str, ...]]


def joined_up(stretches: list[Road], parts: list[Part], areas: tuple[Area, ...]) -> RoadNetwork:
    ties = {(end.road, end.contact): tie for part in parts for end, tie in part.ties}
    own = {road.id: tied(road, ties.get((road.id, "start")), ties.get((road.id, "end"))) for road in stretches}
    links = [_links(part, tuple(own[end.road] for end, _ in part.ties)) for part in parts]
    around: dict[str, tuple[_Links, ...]] = defaultdict(tuple)
    for part, each in zip(parts, links, strict=True):
        for end, _ in part.ties:
            around[end.road] += (each,)
    groups = [
        *(((road,), around[road.id] or (_links(_NO_NODE, (road,)),)) for road in own.values()),
        *((part.roads, (each,)) for part, each in zip(parts, links, strict=True)),
    ]
    lanes: dict[str, Lane] = {}
    markings: list[Marking] = []
    for group in groups:
        more, paint = _derived(*group)
        lanes |= more
        markings += paint
    return RoadNetwork(
        lanes=lanes,
        junctions={each.id: each for part in parts for each in part.junctions},
        signals={each.id: each for part in parts for each in part.signals},
        markings=tuple(markings),
        areas=(*(area for part in parts for area in part.areas), *areas),
        roads=own | {road.id: road for part in parts for road in part.roads},
    )


@lru_cache(CACHED)
def _links(part: Part, stretches: tuple[Road, ...]) -> _Links:
    roads = {road.id: road for road in (*stretches, *part.roads)}
    return _Links(lane_links(roads, {each.id: each for each in part.junctions}))


@lru_cache(CACHED)
def _derived(roads: tuple[Road, ...], links: tuple[_Links, ...]) -> tuple[dict[str, Lane], list[Marking]]:
    lanes = {
        lane.id: leading_to(lane, tuple(dict.fromkeys(name for each in links for name in each.onward.get(lane.id, ()))))
        for road in roads
        for lane in sampled_road(road)[0]
    }
    return lanes, [marking for road in roads for marking in _markings(road)]


@lru_cache(4 * CACHED)
def _markings(road: Road) -> tuple[Marking, ...]:
    return tuple(replace(marking, owner=road.id) for marking in sampled_road(road)[1])
