"""Crossings over a road, and rows of bays beside it."""

import cmath
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED, Axis
from lw_core.roads.building.paths import Spot
from lw_core.roads.building.sections import HAND, flank, within
from lw_core.roads.building.stretches import Widening
from lw_core.scene.edits import MAX_COORDINATE
from lw_core.scene.roads.network import Area
from lw_core.scene.roads.plan import DrawnBays, Place

CROSSING_WIDTHS = (1.0, 12.0)
BAY = (5.0, 2.5)
PARALLEL_BAY = (6.0, 2.2)
"""A bay's length and width, in metres."""
FLATTEST_BAY = math.radians(30)
_SWING = 2.0
_BARE_TAPER = 0.5
"""The paving widens over this many times the row's depth where a sidewalk follows it, and else over these metres."""
_CLEAR_OF_ENDS = 0.5


class Row(NamedTuple):
    """Bays between two junctions, and the paving under them."""

    widening: Widening
    bays: tuple[Area, ...]


def point_of(place: Place) -> complex:
    if len(place) != 2 or not all(within(value, -MAX_COORDINATE, MAX_COORDINATE) for value in place):
        raise LatentWorldError(f"a place is an x and a y within {MAX_COORDINATE / 1000:.0f} km of the origin")
    return complex(*place)


def way_beside(axis: Axis, point: complex) -> int:
    """The direction of traffic on the side of an axis that a point lies on."""
    return 1 if axis.place(point)[1] * HAND[axis.side] >= 0 else -1


def crossing(name: str, spot: Spot, z: float, kerbs: tuple[float, float], width: float) -> Area:
    """From kerb to kerb, which lie that far to the left of its middle."""
    if not within(width, *CROSSING_WIDTHS):
        raise LatentWorldError("a crossing must be {:g} to {:g} m wide".format(*CROSSING_WIDTHS))
    corners = [(-1, kerbs[0]), (-1, kerbs[1]), (1, kerbs[1]), (1, kerbs[0])]
    return Area(name, "crossing", outline([spot.moved(end * width / 2, left).point for end, left in corners], z))


@lru_cache(CACHED)
def crossing_over(name: str, axis: Axis, s: float, width: float) -> Area:
    own, other = (way * HAND[axis.side] * flank(axis.section_at(s), way).kerb for way in (1, -1))
    return crossing(name, axis.spot(s), axis.height(s), (own, other), width)


def outline(points: list[complex], z: float | np.ndarray) -> np.ndarray:
    return np.column_stack([paths.xy(points), np.broadcast_to(z, len(points))])


@lru_cache(CACHED)
def row_of(name: str, axis: Axis, drawn: DrawnBays, span: tuple[float, float]) -> Row | None:
    """As many of the bays as fit on one stretch. A sidewalk swings round behind them."""
    if not (drawn.angle == 0 or within(drawn.angle, FLATTEST_BAY - 1e-9, math.pi / 2 + 1e-9)):
        raise LatentWorldError("bays lie at an angle of 0, or of 30° to 90°, given in radians")
    length, width = BAY if drawn.angle else PARALLEL_BAY
    sin, cos = math.sin(drawn.angle), math.cos(drawn.angle)
    depth, extent, pitch = length * sin + width * cos, length * cos + width * sin, width / sin if sin else length
    way = way_beside(axis, point_of(drawn.start))
    own, outwards = flank(axis.section, way), way * HAND[axis.side]
    taper = _SWING * depth if own.edge > own.kerb else _BARE_TAPER
    low, high = sorted(axis.nearest(point_of(place)) for place in (drawn.start, drawn.end))
    low, high = max(low, span[0] + taper + _CLEAR_OF_ENDS), min(high, span[1] - taper - _CLEAR_OF_ENDS)
    # On a one-way road, vehicles on both sides face the same way.
    travel = way if (axis.section.lanes if way > 0 else axis.section.oncoming) else -way
    corners = np.array([-length - 1j * width, length - 1j * width, length + 1j * width, -length + 1j * width]) / 2
    bays: list[Area] = []
    s, last = low + extent / 2, low
    while s + extent / 2 <= high + 1e-6:
        spot = axis.spot(s)
        middle = spot.moved(left=outwards * (own.kerb + depth / 2)).point
        facing = cmath.rect(1, spot.heading) * complex(travel * cos, outwards * sin)
        bays.append(Area(f"{name}/{len(bays)}", "bay", outline((middle + corners * facing).tolist(), axis.height(s))))
        # Inside a bend the row is shorter than the axis, so its bays are spaced by their backs.
        bend = outwards * paths.wrapped(axis.spot(s + pitch).heading - spot.heading) / pitch
        last, s = s + extent / 2, s + pitch / max(1 - max(bend, 0.0) * (own.kerb + depth), 0.2)
    widths = ((low - taper, 0.0, 0.0), (low, depth, 0.0), (last, depth, 0.0), (last + taper, 0.0, 0.0))
    return Row(Widening(way, "restricted", widths), tuple(bays)) if bays else None


def clear_bays(rows: Iterable[Row], axes: list[Axis]) -> Iterator[Area]:
    """Those that lie neither on a road nor on an earlier bay."""
    bays = [bay for row in rows for bay in row.bays]
    if not bays:
        return
    corners = np.array([bay.outline[:, :2] for bay in bays])
    cores = shapely.polygons(0.8 * corners + 0.2 * corners.mean(1, keepdims=True))
    blocked = set(shapely.STRtree([axis.carriageway for axis in axes]).query(cores, "intersects")[0].tolist())
    for later, earlier in sorted(shapely.STRtree(cores).query(cores, "intersects").T.tolist()):
        if earlier < later and earlier not in blocked:
            blocked.add(later)
    yield from (bay for row, bay in enumerate(bays) if row not in blocked)
