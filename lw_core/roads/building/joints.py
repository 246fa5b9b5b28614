"""Two roads that carry on from each other: linked as they are, or by a bend and a taper."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED
from lw_core.roads.building.sections import Band, lane_section
from lw_core.roads.building.stretches import Mouth, Part, Strip, Tie, of_kind, road_between
from lw_core.scene.roads.network import LaneKind
from lw_core.scene.roads.reference import Link

Pair = tuple[Strip | None, Strip | None]
_OUTWARDS: tuple[LaneKind, ...] = ("median", "biking", "parking", "shoulder", "restricted", "verge", "sidewalk")


@lru_cache(CACHED)
def joint(number: int, start: Mouth, end: Mouth) -> Part:
    for a, b in ((start, end), (end, start)):
        if of_kind(a.inward, "driving") and not of_kind(b.outward, "driving"):
            raise LatentWorldError(f"traffic has no way on {paths.near(a.spot.point)}: it meets a one-way road head on")
    forward, back = paired(start.inward, end.outward), paired(start.outward, end.inward)
    if (
        abs(start.spot.point - end.spot.point) < 0.01
        and abs(paths.wrapped(start.spot.heading - end.spot.heading - math.pi)) < 0.01
    ):
        links = tuple((a.number, b.number) for a, b in forward + back if a and b)
        return Part(ties=((start, Tie(end.link, links)), (end, Tie(start.link, tuple((b, a) for a, b in links)))))
    path = paths.joining(start.arriving(0.0), end.leaving(0.0))
    length = paths.length_of(path)
    painted = start.painted and end.painted
    section = lane_section(0.0, start.side, tapered(forward, length), tapered(back, length), painted=painted)
    before = tuple((other, lane.id) for lane in section.lanes for other in lane.predecessors)
    after = tuple((other, lane.id) for lane in section.lanes for other in lane.successors)
    return Part(
        roads=(road_between(number, start, end, path, section),),
        ties=(
            (start, Tie(Link("road", str(number), "start"), before)),
            (end, Tie(Link("road", str(number), "end"), after)),
        ),
    )


def tapered(pairs: Sequence[Pair], length: float) -> list[Band]:
    """Lanes from the first strip of each pair to the second. One that only one end has grows from nothing."""
    return [
        Band(
            kind=next(strip.kind for strip in (a, b) if strip),
            widths=paths.eased(a.width if a else 0.0, b.width if b else 0.0, length),
            before=a.number if a else None,
            after=b.number if b else None,
        )
        for a, b in pairs
    ]


def paired(first: Sequence[Strip], second: Sequence[Strip]) -> list[Pair]:
    """Which strip carries on as which. Driving lanes are gained and lost on the outside."""
    (inner, lanes, outer), (other_inner, other_lanes, other_outer) = _parts(first), _parts(second)
    return [*_by_kind(inner, other_inner), *zip_longest(lanes, other_lanes), *_by_kind(outer, other_outer)]


def _parts(strips: Sequence[Strip]) -> tuple[Sequence[Strip], Sequence[Strip], Sequence[Strip]]:
    """Those before the first run of driving lanes, that run, and the rest."""
    driving = [strip.kind == "driving" for strip in strips]
    low = driving.index(True) if any(driving) else 0
    high = [*driving, False].index(False, low)
    return strips[:low], strips[low:high], strips[high:]


def _by_kind(first: Sequence[Strip], second: Sequence[Strip]) -> Iterator[Pair]:
    for kind in _OUTWARDS:
        yield from zip_longest(of_kind(first, kind), of_kind(second, kind))
