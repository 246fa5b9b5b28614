"""A cross-section as strips on either side of OpenDRIVE's lane 0, and the lines that are painted between them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.deriving import TYPE_OF_KIND
from lw_core.scene.roads.network import CARRIAGEWAY, LaneKind
from lw_core.scene.roads.plan import CrossSection
from lw_core.scene.roads.reference import MarkingKind, RoadMark, Section, SectionLane, Side

MOST_LANES = 6
LANE_WIDTHS = (2.5, 6.0)
WIDEST_STRIP = 20.0
SPEED_LIMITS = (1.0, 70.0)

HAND: dict[Side, int] = {"right": -1, "left": 1}
"""The sign of t, and of the lanes' ids, on the side that traffic keeps to."""


class Flank(NamedTuple):
    """One direction's side of a drawn road. Distances are from the drawn line."""

    strips: tuple[tuple[LaneKind, float], ...]
    start: float
    """Where lane 0 is."""
    lanes: float
    """Where the driving lanes end."""
    kerb: float
    edge: float


class Band(NamedTuple):
    """A lane that is about to be numbered. `before` and `after` are the numbers of those that it is linked to."""

    kind: LaneKind
    widths: np.ndarray
    before: int | None = None
    after: int | None = None


def within(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high


def check_section(section: CrossSection) -> None:
    if not isinstance(section, CrossSection):
        raise LatentWorldError("a road's section must be a CrossSection")
    counts = (section.lanes, section.oncoming)
    if not all(isinstance(count, Integral) and 0 <= count <= MOST_LANES for count in counts) or not any(counts):
        raise LatentWorldError(f"a road has 0 to {MOST_LANES} whole lanes each way, and at least one in all")
    if not within(section.lane_width, *LANE_WIDTHS):
        raise LatentWorldError("a lane must be {:g} to {:g} m wide".format(*LANE_WIDTHS))
    for name in ("median", "cycle_lane", "parking", "shoulder", "verge", "sidewalk"):
        if not within(getattr(section, name), 0, WIDEST_STRIP):
            raise LatentWorldError(f"a road's {name.replace('_', ' ')} must be 0 to {WIDEST_STRIP:g} m wide")
    if section.speed_limit is not None:
        check_limit(section.speed_limit)


def check_limit(limit: float) -> None:
    if not within(limit, *SPEED_LIMITS):
        low, high = SPEED_LIMITS
        raise LatentWorldError(f"a speed limit must be {low:g} to {high:g} m/s ({low * 3.6:g} to {high * 3.6:g} km/h)")


def seen(section: CrossSection, way: int) -> CrossSection:
    """Looking along the road (1) or against it (-1)."""
    return section if way > 0 else replace(section, lanes=section.oncoming, oncoming=section.lanes)


@lru_cache(1024)
def flank(section: CrossSection, way: int) -> Flank:
    """The side of the traffic that goes with the road (1) or against it (-1)."""
    own = seen(section, way)
    strips: list[tuple[LaneKind, float]] = []
    # Both parking strips of a one-way road are on its traffic's side of lane 0, so that they run its way.
    one_way = (own.lanes + own.oncoming) * own.lane_width / 2 + own.parking
    start = 0.0 if own.lanes and own.oncoming else -one_way if own.lanes else one_way
    lanes = start
    if own.lanes:
        strips += [("median", own.median / 2) if own.oncoming else ("parking", own.parking)]
        strips += [("driving", own.lane_width)] * own.lanes
        lanes += sum(width for _, width in strips)
        strips += [("biking", own.cycle_lane), ("parking", own.parking)]
    strips += [("shoulder", own.shoulder)]
    kerb = start + sum(width for _, width in strips)
    strips += [("verge", own.verge), ("sidewalk", own.sidewalk)]
    present = tuple((kind, float(width)) for kind, width in strips if width > 0)
    return Flank(present, start, lanes, kerb, kerb + own.verge + own.sidewalk)


def lane_section(s: float, side: Side, forward: Sequence[Band], back: Sequence[Band] = (), *, painted: bool) -> Section:
    """Each side's bands are listed from the middle outwards."""

    def marks(kind: MarkingKind) -> tuple[RoadMark, ...]:
        return (RoadMark(0.0, kind),) if painted and kind != "none" else ()

    lanes = [SectionLane(0, "none", marks=marks(_middle_line(forward, back)))]
    for sign, bands in ((HAND[side], forward), (-HAND[side], back)):
        for row, band in enumerate(bands):
            lanes.append(
                SectionLane(
                    id=sign * (row + 1),
                    type=TYPE_OF_KIND[band.kind],
                    widths=band.widths,
                    predecessors=(band.before,) if band.before else (),
                    successors=(band.after,) if band.after else (),
                    marks=marks(_line(band.kind, _first(bands[row + 1 :]))),
                )
            )
    return Section(s, tuple(sorted(lanes, key=lambda lane: -lane.id)))


def _first(bands: Sequence[Band]) -> LaneKind | None:
    return bands[0].kind if bands else None


def _middle_line(forward: Sequence[Band], back: Sequence[Band]) -> MarkingKind:
    lanes = sum(band.kind == "driving" for band in (*forward, *back))
    line = _line(_first(forward), _first(back))
    return "solid solid" if line == "broken" and lanes > 2 else line


def _line(one: LaneKind | None, other: LaneKind | None) -> MarkingKind:
    if one == other == "driving":
        return "broken"
    if "driving" in (one, other):
        return "none" if "sidewalk" in (one, other) else "solid"
    return "solid" if one == "biking" and other in CARRIAGEWAY else "none"
