"""A SUMO network file as a road network. Lanes keep SUMO's ids, and each way through a junction is one lane."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from lw_core.formats.maps.corners import LEVEL, corner_areas, far_sidewalks
from lw_core.formats.maps.place import MAX_LANE_KM
from lw_core.formats.maps.sumo_edges import TRAVELLED, USUAL_WIDTH, Edge, is_internal, read_edges, shape
from lw_core.roads.completing import linked
from lw_core.roads.stop_lines import Control, program, with_signals
from lw_core.roads.surfaces import areas_of, closed, polygon, strips
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Area, Junction, Lane, RoadNetwork, SignalState

_LIGHTS: dict[str, SignalState] = {"r": "red", "u": "red", "s": "red", "y": "amber", "g": "green", "o": "off"}
_CONTROLS: dict[str, Any] = {"traffic_light": "signals", "allway_stop": "stop"}


class _Way(NamedTuple):
    """Through a node, from one edge's lane to another's."""

    node: str
    link: Element
    lane: Lane
    parts: list[str]
    """Its internal lanes. SUMO splits a turn where vehicles wait."""


def read_net(path: Path) -> RoadNetwork:
    root = ElementTree.parse(path).getroot()
    elements = [edge for edge in root.iterfind("edge") if "function" not in edge.attrib]
    length = sum(float(lane.attrib["length"]) for edge in elements for lane in edge.iterfind("lane"))
    if not length <= MAX_LANE_KM * 1000:
        raise ValueError(f"it has more than the limit of {MAX_LANE_KM} km of lanes; cut out a part of it")
    edges = read_edges(elements, root.get("lefthand") == "true")
    ring_of_node, ring_of_edge = (
        {
            name: f"roundabout-{n}"
            for n, ring in enumerate(root.iterfind("roundabout"))
            for name in ring.attrib[key].split()
        }
        for key in ("nodes", "edges")
    )
    junction_of = {name: name for name in _meeting_places(root, edges)} | ring_of_node
    lanes = {lane.id: replace(lane, junction=ring_of_edge.get(name)) for name in edges for lane in edges[name].lanes}
    ways = list(_ways(root, edges, lanes, junction_of))
    for way in ways:
        start = lanes[_end(way.link, "from")]
        lanes |= {way.lane.id: way.lane, start.id: replace(start, successors=(*start.successors, way.lane.id))}
    network = linked(lanes.values())
    return replace(
        with_signals(network, _controls(root, ways, network)),
        junctions=_junctions(root, junction_of, [way for way in ways if way.lane.id in network.lanes]),
        markings=tuple(marking for edge in edges.values() for marking in edge.markings),
        areas=(*_crossings(root), *_surfaces(root, edges, ways, network, ring_of_node)),
    )


def _meeting_places(root: Element, edges: Mapping[str, Edge]) -> Iterator[str]:
    """The nodes that are junctions. At the others, one road only changes its lanes or its limit."""
    neighbours = defaultdict(set)
    for edge in edges.values():
        neighbours[edge.start].add(edge.end)
        neighbours[edge.end].add(edge.start)
    for node in root.iterfind("junction"):
        # The links of pedestrians' crossings come last.
        count = sum(not re.search(r"_c\d+_0$", name) for name in node.get("intLanes", "").split())
        conflicts = any("1" in request.attrib["foes"][::-1][:count] for request in node.findall("request")[:count])
        if conflicts or len(neighbours[node.attrib["id"]]) > 2:
            yield node.attrib["id"]


def _end(link: Element, end: str) -> str:
    return f"{link.attrib[end]}_{link.attrib[end + 'Lane']}"


def _ways(
    root: Element, edges: Mapping[str, Edge], lanes: Mapping[str, Lane], junction_of: Mapping[str, str]
) -> Iterator[_Way]:
    internal = {lane.attrib["id"]: lane for lane in root.iterfind("edge[@function='internal']/lane")}
    links = root.findall("connection[@via]")
    onward = {_end(link, "from"): link.attrib["via"] for link in links if _end(link, "from") in internal}
    for link in links:
        start, goal = lanes.get(_end(link, "from")), lanes.get(_end(link, "to"))
        if not (start and goal and start.kind in TRAVELLED and goal.kind in TRAVELLED):
            continue
        node, via = edges[link.attrib["from"]].end, link.attrib["via"]
        parts = [via, onward[via]] if via in onward else [via]
        line = Line(np.concatenate([shape(internal[via])[:1], *(shape(internal[name])[1:] for name in parts)]))
        lane = Lane(
            id=via,
            kind="biking" if "biking" in (start.kind, goal.kind) else "driving",
            centre=line.points,
            width=np.interp(line.stations, (0, line.length), (start.width[-1], goal.width[0])),
            # SUMO's own figure is the speed at which it takes the turn.
            speed_limit=min(start.speed_limit or 0, goal.speed_limit or 0) or None,
            successors=(goal.id,),
            junction=junction_of.get(node),
        )
        yield _Way(node, link, lane, parts)


def _controls(root: Element, ways: list[_Way], network: RoadNetwork) -> Iterator[Control]:
    logics = {logic.attrib["id"]: logic for logic in root.iterfind("tlLogic")}
    for _, link, way, _ in ways:
        # A way of no length is no lane of the network.
        lane = network.lanes.get(way.id) or network.lanes.get(_end(link, "from"))
        if lane is None:
            continue
        s = 0.0 if lane.id == way.id else lane.length
        if (logic := logics.get(link.get("tl", ""))) is not None and (index := int(link.attrib["linkIndex"])) >= 0:
            phases = [
                (float(phase.attrib["duration"]), _LIGHTS[phase.attrib["state"][index].lower()])
                for phase in logic.iterfind("phase")
            ]
            yield Control(lane.id, s, "light", *program(phases, float(logic.get("offset", 0))))
        elif link.get("state") in ("s", "w"):
            yield Control(lane.id, s, "stop")


def _junctions(root: Element, junction_of: Mapping[str, str], ways: list[_Way]) -> dict[str, Junction]:
    """The nodes of a roundabout are one junction."""
    junctions: dict[str, Junction] = {}
    lane_of, crossed = {part: way.lane.id for way in ways for part in way.parts}, {way.node for way in ways}
    for node in root.iterfind("junction"):
        if (own := node.attrib["id"]) not in junction_of or own not in crossed:
            continue
        name, lanes = junction_of[own], [lane_of.get(part) for part in node.attrib["intLanes"].split()]
        # A request has a bit for each link that it gives way to, the first link's last.
        yields = [
            (way, other)
            for way, request in zip(lanes, node.iterfind("request"), strict=False)
            for other, bit in zip(lanes, request.attrib["response"][::-1], strict=False)
            if way and other and bit == "1"
        ]
        control: Any = "roundabout" if name != own else _CONTROLS.get(node.attrib["type"], "priority")
        junctions[name] = Junction(name, control, (*junctions.get(name, Junction(name)).yields, *yields))
    return junctions


def _crossings(root: Element) -> Iterator[Area]:
    for element in root.iterfind("edge[@function='crossing']/lane"):
        line, half = Line(shape(element)), float(element.get("width", USUAL_WIDTH)) / 2
        yield Area(
            element.attrib["id"],
            "crossing",
            line.position([0, line.length, line.length, 0], [-half, -half, half, half]),
        )


def _surfaces(
    root: Element, edges: Mapping[str, Edge], ways: list[_Way], network: RoadNetwork, ring_of: Mapping[str, str]
) -> Iterator[Area]:
    inside, around = defaultdict(list), defaultdict(list)
    for way in ways:
        inside[way.node].append(way.lane)
    for edge in edges.values():
        around[edge.start].extend(edge.lanes)
        around[edge.end].extend(edge.lanes)
    islands = {ring: _island(ring, network) for ring in dict.fromkeys(ring_of.values())}
    for ring, island in islands.items():
        yield from areas_of(island, "island", LEVEL, ring)
    for node in root.iterfind("junction"):
        if (name := node.attrib["id"]) in inside:
            island = islands[ring_of[name]] if name in ring_of else shapely.Polygon()
            yield from corner_areas(name, polygon(shape(node)), inside[name], around[name], island)
    one_way = [edge.lanes for edge in edges.values() if edge.one_way]
    yield from far_sidewalks(one_way, network, root.get("lefthand") == "true")


def _island(ring: str, network: RoadNetwork) -> shapely.Geometry:
    """What the lanes of a roundabout go around."""
    lanes = [lane for lane in network.lanes.values() if lane.junction == ring and lane.kind == "driving"]
    around = np.concatenate([np.empty((0, 2)), *(lane.centre[:, :2] for lane in lanes if not is_internal(lane))])
    return shapely.MultiPoint(around).convex_hull.buffer(0) - closed(strips(lanes), 0.5)
