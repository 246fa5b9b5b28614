"""The parts of a polyline that lie outside a polygon."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Marking

_SHORTEST = 0.005
_HEADROOM = 2.5


def stations_outside(
    points: np.ndarray, zone: shapely.Geometry, z: float | None, headroom: float = _HEADROOM
) -> list[np.ndarray] | None:
    """The values of s along each such part; None if that is the whole line. A line far above or below `z` is clear."""
    (low_x, low_y), (high_x, high_y), bounds = points[:, :2].min(0), points[:, :2].max(0), zone.bounds
    if low_x > bounds[2] or high_x < bounds[0] or low_y > bounds[3] or high_y < bounds[1]:
        return None
    line, shape = Line(points), shapely.linestrings(points[:, :2])
    crossings = shapely.points(shapely.get_coordinates(shape.intersection(zone.boundary)))
    breaks = np.unique(np.concatenate([[0.0, line.length], shapely.line_locate_point(shape, crossings)]))
    middles = line.position((breaks[1:] + breaks[:-1]) / 2)
    inside = shapely.contains_xy(zone, middles[:, 0], middles[:, 1])
    if z is not None:
        inside &= np.abs(middles[:, 2] - z) < headroom
    if not inside.any():
        return None
    s = line.stations
    return [
        np.concatenate([[low], s[(s > low + _SHORTEST / 2) & (s < high - _SHORTEST / 2)], [high]])
        for (low, high), gone in zip(pairwise(breaks), inside, strict=True)
        if not gone and high - low > _SHORTEST
    ]


def markings_outside(
    markings: Iterable[Marking], zone: shapely.Geometry, z: float | None, owner: str = ""
) -> tuple[Marking, ...]:
    """Cut back from a zone. What is left of a cut one gets that owner."""
    return tuple(part for marking in markings for part in _marking_outside(marking, zone, z, owner))


def _marking_outside(marking: Marking, zone: shapely.Geometry, z: float | None, owner: str) -> list[Marking]:
    spans = stations_outside(marking.points, zone, z)
    line = Line(marking.points)
    return [marking] if spans is None else [replace(marking, points=line.position(s), owner=owner) for s in spans]
