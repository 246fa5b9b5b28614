"""The edges of a SUMO network: their lanes, and the lines that are usually painted between those."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.roads.completing import possible_limit
from lw_core.roads.surfaces import MOTORWAY
from lw_core.scene.roads.network import Lane, LaneKind, Marking

USUAL_WIDTH = 3.2
TRAVELLED = ("driving", "biking")


@dataclass(frozen=True, eq=False)
class Edge:
    start: str
    end: str
    """The ids of its nodes."""
    lanes: list[Lane]
    """From the kerb inwards."""
    markings: list[Marking]
    one_way: bool


def edge_of(lane: Lane) -> str:
    return lane.id.rpartition("_")[0]


def is_internal(lane: Lane) -> bool:
    """It lies within one of SUMO's nodes, so no route names it."""
    return lane.id.startswith(":")


def shape(element: Element) -> np.ndarray:
    """(N, 3), on level ground."""
    points = np.array([point.split(",")[:2] for point in element.get("shape", "").split()], float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("netconvert made a road with a coordinate that is no number")
    return np.pad(points, ((0, 0), (0, 1)))


def read_edges(elements: list[Element], left_hand: bool) -> dict[str, Edge]:
    bare = {element: [_lane(lane) for lane in element.iterfind("lane")] for element in elements}
    innermost = defaultdict(list)
    for element, lanes in bare.items():
        innermost[element.attrib["from"], element.attrib["to"]].append(lanes[-1])
    edges = {}
    for element, lanes in bare.items():
        start, end = element.attrib["from"], element.attrib["to"]
        oncoming = next((lane for lane in innermost[end, start] if _adjoin(lane, lanes[-1])), None)
        names = [None, *(lane.id for lane in lanes), oncoming.id if oncoming else None]
        lefts, rights = (names[:-2], names[2:]) if left_hand else (names[2:], names[:-2])
        linked = [replace(lane, left=left, right=right) for lane, left, right in zip(lanes, lefts, rights, strict=True)]
        markings = list(_markings(element, lanes, oncoming, inwards=-0.5 if left_hand else 0.5))
        edges[element.attrib["id"]] = Edge(start, end, linked, markings, one_way=not innermost[end, start])
    return edges


def _markings(edge: Element, lanes: list[Lane], oncoming: Lane | None, inwards: float) -> Iterator[Marking]:
    """`inwards` is where a lane's inner edge lies, in widths to its left."""
    if edge.find("param[@key='lane_markings'][@value='no']") is not None:
        return
    row = [lane if lane and lane.kind in TRAVELLED else None for lane in (None, *lanes, oncoming)]
    for element, outer, lane, inner in zip(edge.iterfind("lane"), row, row[1:], row[2:], strict=False):
        if lane is None:
            continue
        # Of two opposed edges, one paints the middle line.
        if inner and (inner is not oncoming or lane.id < inner.id):
            wide_road = inner is oncoming and outer is not None and outer.kind == "driving"
            solid = wide_road or lane.kind != inner.kind or "changeLeft" in element.attrib
            yield Marking(lane.line.position(lane.line.stations, lane.width * inwards), "solid" if solid else "broken")
        for other, share in ((inner, inwards), (outer, -inwards)):
            if other is None and (lane.speed_limit or 0) > MOTORWAY:
                yield Marking(lane.line.position(lane.line.stations, lane.width * share))


def _adjoin(first: Lane, second: Lane) -> bool:
    apart = abs(first.line.locate(second.line.position(second.length / 2))[1])
    return first is not second and bool(apart < (first.width[0] + second.width[0]) / 2 + 0.3)


def _lane(element: Element) -> Lane:
    centre, kind = shape(element), _kind(element)
    width = np.full(len(centre), float(element.get("width", USUAL_WIDTH)))
    limit = possible_limit(float(element.attrib["speed"])) if kind in TRAVELLED else None
    return Lane(element.attrib["id"], kind, centre, width, speed_limit=limit)


def _kind(lane: Element) -> LaneKind:
    allowed, barred = set(lane.get("allow", "all").split()), set(lane.get("disallow", "").split())
    if {"all", "passenger"} & allowed and not {"all", "passenger"} & barred:
        return "driving"
    if "bicycle" in allowed and allowed <= {"bicycle", "pedestrian"}:
        return "biking"
    if allowed == {"pedestrian"}:
        return "sidewalk"
    if lane.get("type") == "parking":
        return "parking"
    return "verge" if lane.get("type") == "verge" else "restricted" if "bus" in allowed else "shoulder"
