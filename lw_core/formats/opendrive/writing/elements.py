"""Roads and junctions as XML, with their children in the order of the schema."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import comb, remainder
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.opendrive.attributes import SPEED_UNITS
from lw_core.formats.opendrive.roads import PARAMETERS
from lw_core.formats.opendrive.writing.layout import Layout
from lw_core.formats.xml_writing import element
from lw_core.scene.roads.network import Junction, RoadNetwork
from lw_core.scene.roads.reference import Link, Road, RoadMark, Section, SectionLane, Segment
from lw_core.scene.track import wrap

COLOURS = ("white", "yellow", "blue", "green", "red", "orange", "violet")
MARK_WIDTH_M = 0.15
_SAME = 2e-6
"""ASAM's checker takes what differs by half of this for a needless repeat."""
_ZERO = np.zeros((1, 5))
_FASTEST_IN_TOWN = 17.0


def network_elements(layout: Layout, network: RoadNetwork) -> Iterator[Element]:
    yield from map(_road, layout.roads.values())
    priorities = _priorities(layout, network)
    yield from (_junction(junction, priorities[name]) for name, junction in layout.junctions.items())
    rings = [name for name, junction in layout.junctions.items() if junction.control == "roundabout"]
    for name in rings:
        yield element("junctionGroup", element("junctionReference", junction=name), id=name, type="roundabout")


def _road(road: Road) -> Element:
    links = [
        _link(tag, link) for tag, link in (("predecessor", road.predecessor), ("successor", road.successor)) if link
    ]
    types = [
        element(
            "type",
            *([_speed(limit)] if limit else []),
            s=s,
            type="town" if (limit or 0) < _FASTEST_IN_TOWN else "rural",
        )
        for s, limit in road.speeds
    ]
    return element(
        "road",
        element("link", *links),
        *types,
        element("planView", *map(_geometry, _without_repeats(road.segments))),
        element("elevationProfile", *_cubics("elevation", road.elevation if len(road.elevation) else _ZERO, "s")),
        element("lateralProfile", *_optional("superelevation", road.superelevation)),
        element("lanes", *_optional("laneOffset", road.lane_offset), *map(_section, road.sections)),
        name=road.name,
        length=road.length,
        id=road.id,
        junction=road.junction or "-1",
        rule="LHT" if road.side == "left" else None,
    )


def _speed(limit: float, **place: float) -> Element:
    """In the unit in which it is a whole number, as on its sign."""
    whole = (unit for unit, size in SPEED_UNITS.items() if abs(remainder(limit / size, 1)) < 1e-6)
    unit = next(whole, "m/s")
    return element("speed", **place, max=round(limit / SPEED_UNITS[unit], 6), unit=unit)


def _link(tag: str, link: Link) -> Element:
    return element(
        tag, elementType=link.kind, elementId=link.id, contactPoint=link.contact if link.kind == "road" else None
    )


def _without_repeats(segments: Iterable[Segment]) -> list[Segment]:
    kept: list[Segment] = []
    for segment in segments:
        if kept and kept[-1].kind == segment.kind == "line" and abs(wrap(segment.heading - kept[-1].heading)) < _SAME:
            kept[-1] = replace(kept[-1], length=segment.s + segment.length - kept[-1].s)
        elif segment.length > 0:
            kept.append(segment)
    return kept


def _geometry(segment: Segment) -> Element:
    shape = element(segment.kind, **dict(zip(PARAMETERS[segment.kind], segment.parameters, strict=False)))
    if segment.kind == "paramPoly3":
        shape.set("pRange", "normalized" if segment.parameters[-1] == 1 else "arcLength")
    return element("geometry", shape, s=segment.s, x=segment.x, y=segment.y, hdg=segment.heading, length=segment.length)


def _optional(tag: str, table: np.ndarray) -> list[Element]:
    return _cubics(tag, table, "s") if np.abs(table[:, 1:]).max(initial=0) > 1e-9 else []


def _cubics(tag: str, table: np.ndarray, start: str = "sOffset") -> list[Element]:
    rows: list[list[float]] = []
    for s, *terms in table.tolist():
        if s < 0:
            rows = [[0.0, *_shifted(terms, -s)]]
        elif (
            not rows
            or max(abs(a - b) for a, b in zip(_shifted(rows[-1][1:], s - rows[-1][0]), terms, strict=True)) > 1e-9
        ):
            rows.append([s, *terms])
    return [element(tag, **dict(zip((start, "a", "b", "c", "d"), row, strict=True))) for row in rows]


def _shifted(terms: list[float], ds: float) -> list[float]:
    """The same cubic, counted from `ds` further on."""
    return [sum(comb(high, low) * terms[high] * ds ** (high - low) for high in range(low, 4)) for low in range(4)]


def _section(section: Section) -> Element:
    lanes = {0: SectionLane(0, "none")} | {lane.id: lane for lane in section.lanes}
    parts: dict[str, list[Element]] = defaultdict(list)
    for number in sorted(lanes, reverse=True):
        parts["left" if number > 0 else "right" if number else "center"].append(_lane(lanes[number]))
    return element("laneSection", *(element(tag, *own) for tag, own in parts.items()), s=section.s)


def _lane(lane: SectionLane) -> Element:
    marks = [_mark(mark) for mark in lane.marks]
    if not lane.id:
        return element("lane", *marks, id=0, type=lane.type, level="false")
    links = [element("predecessor", id=other) for other in lane.predecessors]
    links += [element("successor", id=other) for other in lane.successors]
    edge = _cubics("width", lane.widths) or _cubics("border", lane.borders) or _cubics("width", _ZERO)
    # A lane's limit has to be a number, and readers take 0 for none.
    speeds = [_speed(limit or 0.0, sOffset=max(s, 0.0)) for s, limit in lane.speeds]
    return element(
        "lane",
        element("link", *links),
        *edge,
        *marks,
        *speeds,
        id=lane.id,
        type=lane.type,
        level="false",
        direction="reversed" if lane.reversed else None,
    )


def _mark(mark: RoadMark) -> Element:
    colour = mark.colour if mark.colour in COLOURS else "white"
    return element(
        "roadMark", sOffset=max(mark.s, 0.0), type=mark.kind, weight="standard", color=colour, width=MARK_WIDTH_M
    )


def _priorities(layout: Layout, network: RoadNetwork) -> dict[str | None, list[tuple[str, str]]]:
    """For each junction, pairs of a connecting road that gives way and one that has priority."""
    homes = layout.homes
    pairs = {
        (homes[low].road, homes[high].road)
        for junction in network.junctions.values()
        for low, high in junction.yields
        if low in homes and high in homes
    }
    found = defaultdict(list)
    for low, high in sorted(pairs):
        if (high, low) not in pairs and layout.roads[low].junction == layout.roads[high].junction:
            found[layout.roads[low].junction].append((low, high))
    return found


def _junction(junction: Junction, priorities: list[tuple[str, str]]) -> Element:
    connections = [
        element(
            "connection",
            *(element("laneLink", from_=a, to=b) for a, b in way.lanes),
            id=number,
            incomingRoad=way.incoming,
            **{"linkedRoad" if junction.direct else "connectingRoad": way.connecting},
            contactPoint=way.contact,
        )
        for number, way in enumerate(junction.connections)
    ]
    ranks = [element("priority", high=high, low=low) for low, high in priorities]
    return element(
        "junction", *connections, *ranks, id=junction.id, name="", type="direct" if junction.direct else None
    )
