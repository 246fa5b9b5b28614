"""A road before it is built: its points from lengths and radii, and its outline."""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import LONGEST_ROAD, axis_of, corner_radii
from lw_core.roads.building.paths import Spot
from lw_core.roads.building.roadside import point_of
from lw_core.roads.building.sections import HAND, flank, within
from lw_core.scene.roads.plan import DrawnRoad, RoadPoint
from lw_core.scene.roads.reference import Side

PointLike = RoadPoint | tuple[float, ...]
"""An x and a y, with or without a z."""
UNKNOWN = math.nan
"""The z of a point that is to take the ground's."""
_WIDEST_CORNER = math.radians(120)


@dataclass(frozen=True)
class Bend:
    radius: float
    angle: float
    """In radians, positive to the left."""


class Sketch(NamedTuple):
    line: np.ndarray
    """(N, 3), with its corners rounded."""
    radii: tuple[float | None, ...]
    """What each point's bend got; None where there is no bend."""
    edges: tuple[float, ...]
    """How far to the left of the line each strip's edges lie, rising."""


def sketch(road: DrawnRoad, side: Side = "right") -> Sketch:
    """One road by itself, without its junctions."""
    axis = axis_of(road, side)
    stations = sorted({*paths.sampled(axis.path)[0], *(knot[0] for knot in axis.heights)})
    line = np.column_stack([paths.xy([axis.spot(s).point for s in stations]), [axis.height(s) for s in stations]])
    edges = {
        round(way * HAND[side] * edge, 6)
        for way in (1, -1)
        for edge in accumulate(
            (width for _, width in flank(road.section, way).strips), initial=flank(road.section, way).start
        )
    }
    return Sketch(line, corner_radii(axis.name, road.points, road.section), tuple(sorted(edges)))


def course(start: tuple[float, ...], heading: float, *legs: float | Bend) -> list[RoadPoint]:
    """The points of a road that leaves `start` at `heading`, along straights of those lengths and those bends."""
    if not within(heading, -1e6, 1e6):
        raise LatentWorldError("a heading must be a number of radians")
    spot, z = Spot(point_of(tuple(start[:2])), heading), start[2] if len(start) > 2 else UNKNOWN  # type: ignore[arg-type]
    points = [RoadPoint(spot.point.real, spot.point.imag, z=z)]
    for leg in legs:
        if not isinstance(leg, Bend):
            if not within(leg, 0, LONGEST_ROAD):
                raise LatentWorldError(f"a straight must be 0 to {LONGEST_ROAD:.0f} m long")
            spot = spot.moved(leg)
            continue
        if not within(leg.radius, 1, LONGEST_ROAD) or not within(leg.angle, -math.tau, math.tau):
            raise LatentWorldError("a bend needs a radius of at least 1 m, and an angle within ±2π, in radians")
        count = math.ceil(abs(leg.angle) / _WIDEST_CORNER)
        for _ in range(count):
            tangent = leg.radius * math.tan(abs(leg.angle) / count / 2)
            corner = spot.moved(tangent).point
            points.append(RoadPoint(corner.real, corner.imag, leg.radius, z))
            spot = Spot(corner, spot.heading + leg.angle / count).moved(tangent)
    return [*points, RoadPoint(spot.point.real, spot.point.imag, z=z)]
