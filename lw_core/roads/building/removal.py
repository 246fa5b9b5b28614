"""Taking an imported road out of a network."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import shapely

from lw_core.roads.building.corrections import without_lanes
from lw_core.roads.building.outlines import markings_outside, stations_outside
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Lane, Marking, RoadNetwork
from lw_core.scene.roads.reference import Link, Road

_PAINT_REACH, _ON_EDGE = 0.4, 0.15


def without_road(network: RoadNetwork, lane: Lane) -> RoadNetwork:
    """Without the road that a lane belongs to, from junction to junction, and the turns into it and out of it."""
    gone = _road_of(network, lane)
    surfaces = [each for name in gone if not (each := network.lanes[name]).junction and each.length > 0.01]
    while stranded := {
        each.id for each in network.lanes.values() if each.id not in gone and _stranded(network, each, gone)
    }:
        gone |= stranded
    left = without_lanes(network, gone)
    emptied = {source.road for name in gone if (source := network.lanes[name].source)}
    emptied -= {each.source.road for each in left.lanes.values() if each.source}
    used = {each.junction for each in left.lanes.values()}
    junctions = {
        key: replace(
            each, connections=tuple(way for way in each.connections if not {way.incoming, way.connecting} & emptied)
        )
        for key, each in left.junctions.items()
        if key in used or each.direct
    }
    roads = {key: _unlinked(road, emptied, junctions) for key, road in left.roads.items() if key not in emptied}
    turns = [network.lanes[name] for name in gone if network.lanes[name].junction]
    paint = _paint_of(turns, network.markings) - _paint_of(_beside(left, turns), network.markings)
    markings = tuple(each for each in left.markings if each not in paint)
    left = replace(left, roads=roads, junctions=junctions, markings=markings)
    return _cleared(left, surfaces) if surfaces else left


def _beside(network: RoadNetwork, turns: list[Lane]) -> list[Lane]:
    crossed = {lane.junction for lane in turns}
    return [lane for lane in network.lanes.values() if lane.junction in crossed]


def _paint_of(lanes: list[Lane], markings: tuple[Marking, ...]) -> set[Marking]:
    """The markings that run along an edge of one of those lanes."""
    tree, found = shapely.STRtree([shapely.linestrings(each.points[:, :2]) for each in markings]), set()
    for lane in (each for each in lanes if each.length > 0):
        for row in tree.query(shapely.linestrings(lane.centre[:, :2]), "dwithin", lane.width.max() / 2 + _ON_EDGE):
            s, t = lane.line.locate(markings[row].points)
            along = (s > -_ON_EDGE) & (s < lane.length + _ON_EDGE)
            if (along & (np.abs(np.abs(t) - lane.width_at(s) / 2) < _ON_EDGE)).all():
                found.add(markings[row])
    return found


def _road_of(network: RoadNetwork, lane: Lane) -> set[str]:
    found, waiting = set(), [lane]
    while waiting:
        if (each := waiting.pop()).id not in found:
            found.add(each.id)
            onward = [each.successors, network.predecessors[each.id]]
            names = [each.left, each.right, *(links[0] for links in onward if len(links) == 1)]
            others = [network.lanes[name] for name in names if name]
            same = [
                other for other in others if (other.source and other.source.road) == (each.source and each.source.road)
            ]
            waiting += [other for other in same if other.junction == lane.junction]
    return found


def _stranded(network: RoadNetwork, lane: Lane, gone: set[str]) -> bool:
    links = (lane.successors, network.predecessors[lane.id])
    return bool(lane.junction) and any(names and gone.issuperset(names) for names in links)


def _unlinked(road: Road, emptied: set[str], junctions: Collection[str]) -> Road:
    def kept(link: Link | None) -> Link | None:
        return link if link and (link.id not in emptied if link.kind == "road" else link.id in junctions) else None

    links = kept(road.predecessor), kept(road.successor)
    return (
        road if links == (road.predecessor, road.successor) else replace(road, predecessor=links[0], successor=links[1])
    )


def _cleared(network: RoadNetwork, lanes: list[Lane]) -> RoadNetwork:
    """Without the paint, crossings and paving that lay on those lanes."""
    strips = [
        shapely.linestrings(each.centre[:, :2]).buffer(each.width.max() / 2 + _PAINT_REACH, cap_style="flat")
        for each in lanes
    ]
    zone = shapely.union_all(strips)
    heights = np.concatenate([each.centre[:, 2] for each in lanes])
    z = float(heights.mean()) if np.ptp(heights) < 2 else None
    areas = []
    for area in network.areas:
        if (
            area.kind in ("building", "island")
            or stations_outside(np.vstack([area.outline, area.outline[:1]]), zone, z) is None
        ):
            areas.append(area)
        elif area.kind == "road":
            rest = shapely.get_parts(shapely.make_valid(shapely.Polygon(area.outline[:, :2])).difference(zone))
            for row, part in enumerate(each for each in rest if each.area > 1 and each.geom_type == "Polygon"):
                corners = shapely.get_coordinates(part.exterior)[:-1]
                outline = np.column_stack(
                    [corners, Line(area.outline).position(Line(area.outline).locate(corners)[0])[:, 2]]
                )
                areas.append(replace(area, id=f"{area.id}/{row}" if row else area.id, outline=outline))
        elif not zone.contains(shapely.Point(area.outline[:, :2].mean(0))):
            areas.append(area)
    return replace(network, markings=markings_outside(network.markings, zone, z), areas=tuple(areas))
