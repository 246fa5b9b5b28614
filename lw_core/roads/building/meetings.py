"""Where axes cross, or one ends on another."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED, Axis
from lw_core.roads.building.paths import near
from lw_core.roads.building.sections import HAND, flank

SAME_LEVEL = 1.5
CLEARANCE = 4.5
"""Roads meet if their heights differ by at most the first, and one is a bridge from the second on."""
_SNAP = 1e-3


class Stop(NamedTuple):
    axis: Axis
    s: float


Meeting = tuple[Stop, ...]


def all_meetings(axes: list[Axis], excused: Collection[tuple[Axis, Axis]] = ()) -> list[Meeting]:
    """`excused` pairs, in the order of `axes`, are joined by other means."""
    boxes = [axis.bounds for axis in axes]
    pairs = shapely.STRtree(boxes).query(boxes).T.tolist() if axes else []
    tried = ((axes[a], axes[b]) for a, b in sorted(pairs) if a <= b and not (axes[a].imported and axes[b].imported))
    return [meeting for pair in tried if pair not in excused for meeting in _meetings(*pair)]


@lru_cache(4 * CACHED)
def _meetings(first: Axis, second: Axis) -> tuple[Meeting, ...]:
    found = _with_itself(first) if first is second else _with_another(first, second)
    return tuple(meeting for meeting in found if _on_one_level(*meeting))


def _with_another(first: Axis, second: Axis) -> list[tuple[Stop, Stop]]:
    if not shapely.dwithin(first.line, second.line, first.edge + second.edge + 1):
        return []
    found = [
        (Stop(one, s), stop)
        for one, other in ((first, second), (second, first))
        for s in (0.0, one.length)
        if (stop := _landing(one, s, other))
    ]
    crossed = first.line.intersection(second.line)
    found += [(_stop(first, point), _stop(second, point)) for point in _points(crossed)]
    met = shapely.MultiPoint([paths.xy([stop.axis.spot(stop.s).point])[0] for stop, _ in found])
    covered = first.carriageway.intersection(second.surface).union(first.surface.intersection(second.carriageway))
    for overlap in shapely.get_parts(covered):
        if overlap.area > 1 and not shapely.dwithin(overlap, met, first.edge + second.edge):
            point = next(_points(overlap.representative_point()))
            if abs(first.height(first.nearest(point)) - second.height(second.nearest(point))) < CLEARANCE:
                raise LatentWorldError(f"{first.name} and {second.name} overlap {near(point)} without meeting")
    return found


def _landing(axis: Axis, s: float, other: Axis) -> Stop | None:
    """Where an end of one axis lies on another."""
    point = axis.spot(s).point
    for end in (0.0, other.length):
        if abs(other.spot(end).point - point) <= min(axis.kerb, other.kerb, other.length / 2, axis.length / 2):
            return Stop(other, end)
    stop = _stop(other, point)
    reach = max(other.edge, other.kerb + 1) if 0 < stop.s < other.length else other.kerb
    sides = [axis.spot(s).moved(left=way * HAND[axis.side] * flank(axis.section, way).edge).point for way in (1, -1)]
    touches = other.surface.intersects(shapely.linestrings(paths.xy(sides)))
    gap = abs(other.spot(stop.s).point - point)
    return stop if (gap <= reach or touches) and gap <= axis.length / 2 else None


def _with_itself(axis: Axis) -> list[tuple[Stop, Stop]]:
    """A road can only come back to itself after a whole bend, so each segment is tried as an axis of its own."""
    if paths.winding(axis.path) < 3.0:
        return []
    pieces = [replace(axis, path=(replace(segment, s=0.0),)) for segment in axis.path]
    lines, found = [piece.line for piece in pieces], []
    for a, b in sorted(shapely.STRtree(lines).query(lines, "intersects").T.tolist()):
        for point in _points(lines[a].intersection(lines[b])) if a + 1 < b else ():
            found.append((axis.path[a].s + pieces[a].nearest(point), axis.path[b].s + pieces[b].nearest(point)))
    for end in (0.0, axis.length):
        point = axis.spot(end).point
        options = [each.s + piece.nearest(point) for each, piece in zip(axis.path, pieces, strict=True)]
        gaps = [(abs(axis.spot(s).point - point), s) for s in options if abs(s - end) > 4 * axis.edge]
        if abs(axis.spot(axis.length - end).point - point) <= axis.kerb:
            found.append((end, axis.length - end))
        elif gaps and min(gaps)[0] <= axis.edge:
            found.append((end, min(gaps)[1]))
    return [(Stop(axis, a), Stop(axis, b)) for a, b in found if abs(a - b) > 4 * axis.edge]


def _points(geometry: shapely.Geometry) -> Iterator[complex]:
    return (complex(x, y) for x, y in shapely.get_coordinates(geometry).tolist())


def _stop(axis: Axis, point: complex) -> Stop:
    s = axis.nearest(point)
    return Stop(axis, 0.0 if s < _SNAP else axis.length if s > axis.length - _SNAP else s)


def _on_one_level(first: Stop, second: Stop) -> bool:
    gap = abs(first.axis.height(first.s) - second.axis.height(second.s))
    if SAME_LEVEL < gap < CLEARANCE:
        raise LatentWorldError(
            f"{first.axis.name} and {second.axis.name} are {gap:.1f} m apart in height "
            f"{near(first.axis.spot(first.s).point)}: to meet they must be within {SAME_LEVEL:g} m, and a bridge needs "
            f"{CLEARANCE:g} m"
        )
    return gap <= SAME_LEVEL
