"""The roads between nodes, their mouths, and what a node gives back to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED, Axis
from lw_core.roads.building.paths import DIGITS, Knot, Path, Spot
from lw_core.roads.building.sections import HAND, Band, flank, lane_section
from lw_core.roads.deriving import KIND_OF_TYPE, lane_id
from lw_core.roads.reference_line import cubic, lane_edges, reference
from lw_core.scene.roads.network import CARRIAGEWAY, Area, Junction, LaneKind, Signal
from lw_core.scene.roads.plan import CrossSection
from lw_core.scene.roads.reference import Contact, Link, Road, Section, Side

BLEND = 30.0
"""A road comes to a junction's height within at least this many metres."""

Level = tuple[float, float]
"""A height, and the slope away from a node."""


class Widening(NamedTuple):
    """A lane that only a part of a road has: a ramp's, or the ground of a row of bays."""

    way: int
    kind: LaneKind
    widths: tuple[Knot, ...]


class Strip(NamedTuple):
    number: int
    kind: LaneKind
    width: float
    offset: float
    """Of its middle, from lane 0."""


class Mouth(NamedTuple):
    """A road's end, looking from a node into the road. Strips are listed from the middle outwards."""

    road: str
    contact: Contact
    section: int
    side: Side
    spot: Spot
    """Of lane 0."""
    z: float
    slope: float
    inward: tuple[Strip, ...]
    """On the side of the traffic that comes to the node."""
    outward: tuple[Strip, ...]
    limit: float | None
    painted: bool

    @property
    def link(self) -> Link:
        return Link("road", self.road, self.contact)

    def arriving(self, offset: float) -> Spot:
        """That far from lane 0 on the inward side, facing the node."""
        return self.spot.reversed().moved(left=HAND[self.side] * offset)

    def leaving(self, offset: float) -> Spot:
        return self.spot.moved(left=HAND[self.side] * offset)


class Tie(NamedTuple):
    """What one end of a road leads to."""

    link: Link
    lanes: tuple[tuple[int, int], ...] = ()
    """Pairs of its own lane and the other road's."""


@dataclass(frozen=True, eq=False)
class Part:
    """All that one node is made of."""

    roads: tuple[Road, ...] = ()
    junctions: tuple[Junction, ...] = ()
    signals: tuple[Signal, ...] = ()
    areas: tuple[Area, ...] = ()
    ties: tuple[tuple[Mouth, Tie], ...] = ()


def of_kind(strips: Sequence[Strip], *kinds: LaneKind) -> list[Strip]:
    return [strip for strip in strips if strip.kind in kinds]


def reach(strips: tuple[Strip, ...], kinds: tuple[LaneKind, ...] = CARRIAGEWAY) -> float:
    """How far from lane 0 the last strip of those kinds ends: by default, at the kerb."""
    return max((strip.offset + strip.width / 2 for strip in of_kind(strips, *kinds)), default=0.0)


@lru_cache(CACHED)
def stretch(
    number: int,
    axis: Axis,
    span: tuple[float, float],
    levels: tuple[Level | None, Level | None] = (None, None),
    widenings: tuple[Widening, ...] = (),
) -> Road:
    """A span of an axis. `levels` are the heights that nodes ask of its two ends."""
    low, high = span
    heights = list(paths.knots_between(axis.heights, low, high))
    for row, level, way in ((0, levels[0], 1), (-1, levels[1], -1)):
        if level and (knot := (heights[row][0], level[0], way * level[1])) != heights[row]:
            heights[1:-1] = [each for each in heights[1:-1] if abs(each[0] - knot[0]) > BLEND]
            heights[row] = knot
    if all(knot[1:] == (heights[0][1], 0.0) for knot in heights):
        del heights[1:-1]
    own = tuple(
        each._replace(widths=tuple((round(s - low, DIGITS), *rest) for s, *rest in each.widths))  # type: ignore[misc]
        for each in widenings
        if each.widths[0][0] < high - 0.01 and each.widths[-1][0] > low + 0.01
    )
    return plain_road(
        number, paths.between(axis.path, low, high), tuple(heights), axis.section_at((low + high) / 2), axis.side, own
    )


@lru_cache(CACHED)
def plain_road(
    number: int,
    path: Path,
    heights: tuple[Knot, ...],
    section: CrossSection,
    side: Side,
    widenings: tuple[Widening, ...] = (),
) -> Road:
    length, offset = paths.length_of(path), HAND[side] * flank(section, 1).start
    return Road(
        id=str(number),
        length=length,
        segments=path,
        sections=_sections(length, section, side, widenings),
        side=side,
        elevation=paths.cubics(heights),
        lane_offset=paths.eased(offset, offset, length) if offset else np.empty((0, 5)),
        speeds=speeds(section.speed_limit),
    )


def speeds(*limits: float | None) -> tuple[tuple[float, float | None], ...]:
    """The lowest of the limits, for a whole road."""
    known = [limit for limit in limits if limit]
    return ((0.0, min(known)),) if known else ()


def _sections(length: float, section: CrossSection, side: Side, widenings: tuple[Widening, ...]) -> tuple[Section, ...]:
    changes = {knot[0] for each in widenings for knot in (each.widths[0], each.widths[-1])}
    breaks = [0.0]
    for s in sorted(changes):
        if breaks[-1] + 0.01 < s < length - 0.01:
            breaks.append(s)
    spans = list(pairwise([*breaks, length]))
    sides = {way: [_strips(section, way, widenings, *span) for span in spans] for way in (1, -1)}

    def bands(way: int, row: int) -> list[Band]:
        before, after = (
            {name: way * HAND[side] * (place + 1) for place, name in enumerate(sides[way][other])}
            if 0 <= other < len(spans)
            else {}
            for other in (row - 1, row + 1)
        )
        return [band._replace(before=before.get(name), after=after.get(name)) for name, band in sides[way][row].items()]

    return tuple(
        lane_section(s, side, bands(1, row), bands(-1, row), painted=section.markings) for row, s in enumerate(breaks)
    )


def _strips(
    section: CrossSection, way: int, widenings: tuple[Widening, ...], low: float, high: float
) -> dict[int, Band]:
    """One side's lanes over a span, by names that hold along the whole road."""
    strips = flank(section, way).strips
    named = [(row, Band(kind, paths.eased(width, width, 1.0))) for row, (kind, width) in enumerate(strips)]
    for row, each in enumerate(widenings):
        if each.way == way and each.widths[0][0] < (low + high) / 2 < each.widths[-1][0]:
            inner = ("driving",) if each.kind == "driving" else CARRIAGEWAY
            place = max((at + 1 for at, (_, band) in enumerate(named) if band.kind in inner), default=0)
            named.insert(place, (-1 - row, Band(each.kind, paths.cubics(paths.knots_between(each.widths, low, high)))))
    return dict(named)


@lru_cache(2 * CACHED)
def mouth(road: Road, contact: Contact) -> Mouth:
    way, s = (1, 0.0) if contact == "start" else (-1, road.length)
    section = road.sections[0 if way > 0 else -1]
    edges = {number: (float(a), float(b)) for number, (a, b) in lane_edges(road, section, s).items()}
    middle = edges[0][0]
    point, heading = reference(road, s)
    spot = Spot(complex(point), float(heading)).moved(left=middle)
    strips = [
        Strip(
            number=lane.id,
            kind=KIND_OF_TYPE.get(lane.type, "verge"),
            width=round(abs(edges[lane.id][1] - edges[lane.id][0]), DIGITS - 2),
            offset=round(abs(sum(edges[lane.id]) / 2 - middle), DIGITS - 2),
        )
        for lane in sorted(section.lanes, key=lambda lane: abs(lane.id))
        if lane.id
    ]
    inward, outward = (
        tuple(strip for strip in strips if strip.width > 0.01 and road.runs_forward(strip.number) == forward)
        for forward in (way < 0, way > 0)
    )
    z, further = cubic(road.elevation, [s, s + way * 0.01]).tolist()
    return Mouth(
        road=road.id,
        contact=contact,
        section=0 if way > 0 else len(road.sections) - 1,
        side=road.side,
        spot=(spot if way > 0 else spot.reversed()).rounded(),
        z=round(z, DIGITS - 2),
        slope=round((further - z) / 0.01, 4),
        inward=inward,
        outward=outward,
        limit=road.speeds[0 if way > 0 else -1][1] if road.speeds else None,
        painted=any(lane.marks for lane in section.lanes),
    )


@lru_cache(CACHED)
def tied(road: Road, start: Tie | None, end: Tie | None) -> Road:
    sections = list(road.sections)
    if start:
        links = dict(start.lanes)
        lanes = (replace(lane, predecessors=_linked(links, lane.id)) for lane in sections[0].lanes)
        sections[0] = replace(sections[0], lanes=tuple(lanes))
    if end:
        links = dict(end.lanes)
        lanes = (replace(lane, successors=_linked(links, lane.id)) for lane in sections[-1].lanes)
        sections[-1] = replace(sections[-1], lanes=tuple(lanes))
    return replace(
        road,
        sections=tuple(sections),
        predecessor=start.link if start else road.predecessor,
        successor=end.link if end else road.successor,
    )


def _linked(links: dict[int, int], lane: int) -> tuple[int, ...]:
    return (links[lane],) if lane in links else ()


def joined_lanes(road: Road, contact: Contact) -> tuple[str, ...]:
    """The ids of the driving lanes at one end."""
    end = mouth(road, contact)
    return tuple(lane_id(road.id, end.section, each.number) for each in of_kind(end.inward + end.outward, "driving"))


def road_between(
    number: int, start: Mouth, end: Mouth, path: Path, section: Section, junction: int | None = None
) -> Road:
    """A road of a node, from one mouth to another."""
    length = paths.length_of(path)
    return Road(
        id=str(number),
        length=length,
        segments=path,
        sections=(section,),
        side=start.side,
        junction=None if junction is None else str(junction),
        predecessor=start.link,
        successor=end.link,
        elevation=paths.cubics([(0.0, start.z, 0.0 - start.slope), (length, end.z, end.slope)]),
        speeds=speeds(start.limit, end.limit),
    )
