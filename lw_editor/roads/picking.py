"""What the Road tool can take hold of, and what lies under the pointer."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads import building
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.plan import DrawnBays, DrawnCrossing, DrawnRamp, DrawnRoad, OpenEnd, Place
from lw_core.scene.roads.reference import Side


@dataclass(frozen=True)
class PickedRoad:
    id: int
    point: int


@dataclass(frozen=True)
class PickedJunction:
    at: Place


@dataclass(frozen=True)
class PickedLane:
    id: str


Fitting = DrawnCrossing | DrawnBays | DrawnRamp
Picked = PickedRoad | PickedJunction | PickedLane | Fitting


@dataclass(frozen=True, eq=False)
class Knob:
    kind: str
    """One of point, insert, extend, junction, crossing, bays and ramp."""
    point: np.ndarray  # (3,)
    subject: Picked | OpenEnd
    """An insert's is the point that it would become."""


class Shape(NamedTuple):
    """A drawn road as it will be built; or with sharp corners, and why it cannot be."""

    line: Line
    edges: tuple[float, ...]
    """The t of its strips' edges, rising."""
    radii: tuple[float | None, ...]
    """Of the bend at each point."""
    fault: str = ""


class OnRoad(NamedTuple):
    road: DrawnRoad
    foot: np.ndarray  # (3,), on its line
    heading: float
    beyond: float
    """Metres past its edge; negative on it."""


@lru_cache(1024)
def shape_of(road: DrawnRoad, side: Side) -> Shape:
    try:
        sketch = building.sketch(road, side)
    except LatentWorldError as error:
        return Shape(Line(corners(road)), (), (None,) * len(road.points), str(error))
    return Shape(Line(sketch.line), sketch.edges, sketch.radii)


def corners(road: DrawnRoad) -> np.ndarray:
    """(N, 3)"""
    return np.array([(point.x, point.y, point.z) for point in road.points])


def road_near(roads: list[DrawnRoad], side: Side, point: np.ndarray, reach: float = 0.0) -> OnRoad | None:
    """The road that a point is furthest into, or else at most `reach` metres from."""
    found = []
    for road in roads:
        line, edges, *_ = shape_of(road, side)
        margin = reach + max(map(abs, edges), default=0.0)
        if not edges or (np.abs(point[:2] - point[:2].clip(*_bounds(line))) > margin).any():
            continue
        s, t = map(float, line.locate(point))
        beyond = max(edges[0] - t, t - edges[-1], -s - 1.0, s - line.length - 1.0)
        s = min(max(s, 0.0), line.length)
        found.append(OnRoad(road, line.position(s), float(line.heading(s)), beyond))
    return min((each for each in found if each.beyond <= reach), key=lambda each: each.beyond, default=None)


def nearest_point(road: DrawnRoad, point: np.ndarray) -> int:
    return min(range(len(road.points)), key=lambda row: math.dist((road.points[row].x, road.points[row].y), point[:2]))


def place_of(fitting: Fitting) -> Place:
    if isinstance(fitting, DrawnBays):
        return (fitting.start[0] + fitting.end[0]) / 2, (fitting.start[1] + fitting.end[1]) / 2
    return fitting.at


@lru_cache(1024)
def _bounds(line: Line) -> tuple[np.ndarray, np.ndarray]:
    return line.points[:, :2].min(0), line.points[:, :2].max(0)
