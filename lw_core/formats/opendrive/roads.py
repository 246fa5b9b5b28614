"""The <road> and <junction> elements as values."""

from dataclasses import replace
from typing import cast, get_args
from xml.etree.ElementTree import Element

from lw_core.formats.opendrive.attributes import cubics, identifier, number, speed, whole
from lw_core.scene.roads.network import Junction
from lw_core.scene.roads.reference import (
    Connection,
    Contact,
    Link,
    MarkingKind,
    Road,
    RoadMark,
    Section,
    SectionLane,
    Segment,
    Side,
)

PARAMETERS = {
    "line": (),
    "arc": ("curvature",),
    "spiral": ("curvStart", "curvEnd"),
    "poly3": ("a", "b", "c", "d"),
    "paramPoly3": ("aU", "bU", "cU", "dU", "aV", "bV", "cV", "dV"),
}
RULES: dict[str, Side] = {"RHT": "right", "LHT": "left"}
SPEED_SIGNS = ("274", "R2-1")
"""The German and the American number of a speed limit's sign."""
_MARKS = {kind: kind for kind in get_args(MarkingKind)} | {"botts dots": "broken", "custom": "solid"}

Limits = tuple[tuple[float, float | None], ...]


def read_road(element: Element, side: Side | None) -> Road:
    """`side` overrides the road's own rule."""
    name = identifier(element)
    segments = sorted(map(_segment, element.iterfind("planView/geometry")), key=lambda segment: segment.s)
    sections: list[Section] = []
    for each in sorted(element.iterfind("lanes/laneSection"), key=lambda each: number(each, "s", 0.0)):
        sections.append(_section(each))
        if each.get("singleSide") == "true" and len(sections) > 1:
            sections[-2:] = _with_other_side(*sections[-2:])
    if not segments or not sections:
        raise KeyError(f"<{'laneSection' if segments else 'geometry'}> in road {name}")
    length, junction = (
        number(element, "length", segments[-1].s + segments[-1].length),
        element.get("junction", "").strip(),
    )
    if min(length, sections[0].s, *(segment.length for segment in segments)) < -1e-3 or sections[-1].s > length + 1:
        raise ValueError(f"road {name} has a negative length, or a lane section beyond its ends")
    road = Road(
        id=name,
        length=max(length, 0.0),
        segments=tuple(replace(segment, length=max(segment.length, 0.0)) for segment in segments),
        sections=tuple(sections),
        side=side or RULES.get(element.get("rule", "").strip().upper(), "right"),
        junction=None if junction in ("", "-1") else junction,
        predecessor=_link(element.find("link/predecessor"), "end"),
        successor=_link(element.find("link/successor"), "start"),
        elevation=cubics(element.iterfind("elevationProfile/elevation")),
        superelevation=cubics(element.iterfind("lateralProfile/superelevation")),
        lane_offset=cubics(element.iterfind("lanes/laneOffset")),
        speeds=_limits([(number(each, "s", 0.0), speed(each.find("speed"))) for each in element.iterfind("type")]),
        name=element.get("name", ""),
    )
    signs = [sign for sign in element.iterfind("signals/signal") if sign.get("type") in SPEED_SIGNS]
    return _with_signed_limits(road, signs) if signs and not road.speeds else road


def read_junction(element: Element, roundabouts: set[str]) -> Junction:
    name, direct = identifier(element), element.get("type") == "direct"
    connections = tuple(
        Connection(
            incoming=identifier(way, "incomingRoad"),
            connecting=identifier(way, "linkedRoad" if way.get("linkedRoad") else "connectingRoad"),
            contact=_contact(way, "start"),
            lanes=tuple((whole(link, "from"), whole(link, "to")) for link in way.iterfind("laneLink")),
        )
        for way in element.iterfind("connection")
        if way.get("incomingRoad") and way.get("type") != "virtual"
    )
    return Junction(name, "roundabout" if name in roundabouts else "priority", connections=connections, direct=direct)


def _segment(geometry: Element) -> Segment:
    place = {key: number(geometry, key) for key in ("s", "x", "y", "length")}
    shape = next((each for each in geometry if each.tag in PARAMETERS), None)
    if shape is None:
        raise KeyError(f"one of {', '.join(PARAMETERS)} in <geometry>")
    parameters = [number(shape, key) for key in PARAMETERS[shape.tag]]
    if shape.tag == "paramPoly3":
        parameters.append(place["length"] if shape.get("pRange", "").strip().lower() == "arclength" else 1.0)
    return Segment(**place, heading=number(geometry, "hdg"), kind=shape.tag, parameters=tuple(parameters))  # type: ignore[arg-type]


def _section(element: Element) -> Section:
    lanes = [_lane(lane) for part in ("left", "center", "right") for lane in element.iterfind(f"{part}/lane")]
    if len({lane.id for lane in lanes}) < len(lanes):
        raise ValueError("two lanes of one <laneSection> have the same id")
    return Section(number(element, "s", 0.0), tuple(lanes))


def _lane(element: Element) -> SectionLane:
    marks = (
        RoadMark(
            s=number(mark, "sOffset", 0.0),
            kind=cast(MarkingKind, _MARKS.get(mark.get("type", "").strip(), "none")),
            colour=mark.get("color", "white").replace("standard", "white"),
        )
        for mark in element.findall("roadMark")
    )
    links = [link for each in element.findall("link") for link in each]
    return SectionLane(
        id=whole(element, "id"),
        type=element.get("type", "none").strip(),
        widths=cubics(element.findall("width"), "sOffset"),
        borders=cubics(element.findall("border"), "sOffset"),
        predecessors=tuple(whole(link, "id") for link in links if link.tag == "predecessor"),
        successors=tuple(whole(link, "id") for link in links if link.tag == "successor"),
        marks=tuple(sorted(marks, key=lambda mark: mark.s)),
        speeds=_limits([(number(each, "sOffset", 0.0), speed(each)) for each in element.findall("speed")]),
        reversed=element.get("direction") == "reversed",
    )


def _with_other_side(before: Section, section: Section) -> tuple[Section, Section]:
    """A section for one side of the road leaves the lanes of the other to run on through it."""
    sides = {(lane.id > 0) - (lane.id < 0) for lane in section.lanes}
    kept = [lane for lane in before.lanes if (lane.id > 0) - (lane.id < 0) not in sides]
    shift = section.s - before.s
    running_on = (
        replace(
            lane,
            widths=lane.widths - (shift, 0, 0, 0, 0),
            borders=lane.borders - (shift, 0, 0, 0, 0),
            predecessors=(lane.id,),
            marks=tuple(replace(mark, s=mark.s - shift) for mark in lane.marks),
            speeds=tuple((s - shift, limit) for s, limit in lane.speeds),
        )
        for lane in kept
    )
    linked = (replace(lane, successors=(lane.id,)) if lane in kept else lane for lane in before.lanes)
    return Section(before.s, tuple(linked)), Section(section.s, (*section.lanes, *running_on))


def _with_signed_limits(road: Road, signs: list[Element]) -> Road:
    """A sign's limit holds from where it stands, for the traffic that it faces, up to the next or the road's end."""
    changes: dict[bool, Limits] = {}
    for forward, ignored in ((True, "-"), (False, "+")):
        limits = _limits(
            [
                (number(sign, "s"), speed(sign, "value", "km/h" if sign.get("type") == "274" else "mph"))
                for sign in signs
                if sign.get("orientation") != ignored
            ]
        )
        starts = [0.0, *(s for s, _ in limits)]
        changes[forward] = limits if forward else tuple(zip(starts, [*(v for _, v in limits), None], strict=True))

    def signed(lane: SectionLane, index: int) -> SectionLane:
        start, own = road.sections[index].s, changes[road.runs_forward(lane.id, index)]
        return replace(lane, speeds=lane.speeds or tuple((s - start, limit) for s, limit in own))

    sections = (Section(each.s, tuple(signed(lane, n) for lane in each.lanes)) for n, each in enumerate(road.sections))
    return replace(road, sections=tuple(sections))


def _limits(changes: list[tuple[float, float | None]]) -> Limits:
    return tuple(sorted(changes, key=lambda change: change[0])) if any(limit for _, limit in changes) else ()


def _link(element: Element | None, usual: Contact) -> Link | None:
    # A link with an elementS meets the middle of a road, where no lane begins.
    if element is None or not element.get("elementId") or (element.get("elementS") and not element.get("contactPoint")):
        return None
    if element.get("elementType") == "junction":
        return Link("junction", identifier(element, "elementId"))
    return Link("road", identifier(element, "elementId"), _contact(element, usual))


def _contact(element: Element, usual: Contact) -> Contact:
    return cast(Contact, contact) if (contact := element.get("contactPoint")) in get_args(Contact) else usual
