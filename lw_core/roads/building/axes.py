"""A drawn road's line, with its corners rounded and its heights smoothed."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.paths import TURN_RADIUS, Knot, Leg, Path, Spot, near
from lw_core.roads.building.sections import HAND, check_section, flank, within
from lw_core.scene.edits import MAX_COORDINATE
from lw_core.scene.roads.plan import CrossSection, DrawnRoad, RoadPoint
from lw_core.scene.roads.reference import Side

CACHED = 4096
"""How many results each step of building keeps."""
SHORTEST_SIDE = 0.5
LONGEST_ROAD = 50_000.0
MOST_POINTS = 2000
STEEPEST = 0.3
IMPORTED = -1e9
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class Axis:
    key: str
    """Tells it from the plan's other axes, and outlasts edits."""
    name: str
    """For messages."""
    order: float
    """Where two meet, the one with the lower order gives less."""
    side: Side
    section: CrossSection
    path: Path
    heights: tuple[Knot, ...]
    change: tuple[float, CrossSection] | None = None
    """An s, and the section from there on: an imported road need not have the same lanes on both sides of a node."""

    @property
    def imported(self) -> bool:
        """It stands in for a piece of a road that was not drawn."""
        return self.order == IMPORTED

    @cached_property
    def length(self) -> float:
        return paths.length_of(self.path)

    @cached_property
    def kerb(self) -> float:
        """Half the carriageway's width, on its wider side."""
        return max(flank(self.section, way).kerb for way in (1, -1))

    @cached_property
    def edge(self) -> float:
        return max(flank(self.section, way).edge for way in (1, -1))

    @cached_property
    def line(self) -> shapely.LineString:
        return shapely.LineString(paths.xy(self._samples[1]))

    @cached_property
    def carriageway(self) -> shapely.Polygon:
        return self._strip(*(flank(self.section, way).kerb for way in (1, -1)))

    @cached_property
    def surface(self) -> shapely.Polygon:
        """With its verges and sidewalks."""
        return self._strip(*(flank(self.section, way).edge for way in (1, -1)))

    def _strip(self, own: float, other: float) -> shapely.Polygon:
        """A little narrower than that, so that roads may touch."""
        spots = [self.spot(s) for s in self._samples[0]]
        left, right = ([spot.moved(left=HAND[self.side] * t).point for spot in spots] for t in (own - 0.1, 0.1 - other))
        return shapely.make_valid(shapely.Polygon(paths.xy(left + right[::-1])), method="structure")

    @cached_property
    def bounds(self) -> shapely.Polygon:
        return shapely.box(*(np.array(self.line.bounds) + np.array([-1, -1, 1, 1]) * (self.edge + 1)))

    def spot(self, s: float, way: int = 1) -> Spot:
        spot = paths.spot_on(self.path, s)
        return spot if way > 0 else spot.reversed()

    def section_at(self, s: float) -> CrossSection:
        return self.change[1] if self.change and s > self.change[0] else self.section

    def height(self, s: float) -> float:
        return paths.knot_at(self.heights, s)[1]

    def nearest(self, point: complex) -> float:
        """The s that is nearest to a point."""
        along = self.line.project(shapely.Point(point.real, point.imag))
        s = float(np.interp(along, self._chords, self._samples[0]))
        return min(max(s + self.spot(s).local(point).real, 0.0), self.length)

    def place(self, point: complex) -> tuple[float, float]:
        """A point's s, and how far to the left it lies."""
        s = self.nearest(point)
        return s, self.spot(s).local(point).imag

    def distance(self, point: complex) -> float:
        return self.line.distance(shapely.Point(point.real, point.imag))

    @cached_property
    def _samples(self) -> tuple[list[float], list[complex]]:
        return paths.sampled(self.path)

    @cached_property
    def _chords(self) -> np.ndarray:
        return np.concatenate([[0.0], np.abs(np.diff(self._samples[1])).cumsum()])


@lru_cache(CACHED)
def axis_of(road: DrawnRoad, side: Side) -> Axis:
    name = f"road {road.id}"
    return Axis(str(road.id), name, road.id, side, road.section, *alignment(name, road.points, road.section))


def least_radius(section: CrossSection) -> float:
    """Of a bend in which the inner lane can be driven, and the inner edge does not fold."""
    sides = [flank(section, way) for way in (1, -1)]
    return max(max(side.edge + 0.5, side.lanes - section.lane_width / 2 + TURN_RADIUS) for side in sides)


def corner_radii(name: str, points: tuple[RoadPoint, ...], section: CrossSection) -> tuple[float | None, ...]:
    _, turns, tangents = _corners(name, points, section)
    return tuple(each / math.tan(abs(turn) / 2) if each else None for each, turn in zip(tangents, turns, strict=True))


def _corners(
    name: str, points: tuple[RoadPoint, ...], section: CrossSection
) -> tuple[list[complex], list[float], list[float]]:
    """The sides between the points, the turn at each point, and how far its bend reaches."""
    check_section(section)
    _check_points(name, points)
    sides = [complex(b.x - a.x, b.y - a.y) for a, b in pairwise(points)]
    turns = [0.0, *(cmath.phase(b / a) for a, b in pairwise(sides)), 0.0]
    return sides, turns, _tangents(name, points, [abs(side) for side in sides], turns, least_radius(section))


def alignment(name: str, points: tuple[RoadPoint, ...], section: CrossSection) -> tuple[Path, tuple[Knot, ...]]:
    sides, turns, tangents = _corners(name, points, section)
    legs: list[Leg] = []
    stations, s = [0.0], 0.0
    for side, before, after, turn in zip(sides, tangents, tangents[1:], turns[1:], strict=False):
        curvature = math.tan(turn / 2) / after if after else 0.0
        straight, arc = max(abs(side) - before - after, 0.0), turn / curvature if after else 0.0
        legs += [(straight, 0.0), (arc, curvature)]
        stations.append(s + straight + arc / 2)
        s += straight + arc
    if s > LONGEST_ROAD:
        raise LatentWorldError(f"{name} is {s / 1000:.0f} km long, and the most is {LONGEST_ROAD / 1000:.0f} km")
    return paths.chain(Spot(complex(points[0].x, points[0].y), cmath.phase(sides[0])), legs), _heights(
        name, points, stations
    )


def _check_points(name: str, points: tuple[RoadPoint, ...]) -> None:
    if not 2 <= len(points) <= MOST_POINTS:
        raise LatentWorldError(f"{name} needs 2 to {MOST_POINTS} points")
    for point in points:
        if not all(within(value, -MAX_COORDINATE, MAX_COORDINATE) for value in (point.x, point.y, point.z)):
            raise LatentWorldError(f"the points of {name} must be within {MAX_COORDINATE / 1000:.0f} km of the origin")
        if point.radius is not None and not within(point.radius, _ROUNDING, MAX_COORDINATE):
            raise LatentWorldError(f"a radius of {name} must be a positive number of metres")
    for a, b in pairwise(points):
        if math.hypot(b.x - a.x, b.y - a.y) < SHORTEST_SIDE:
            raise LatentWorldError(f"{name} has two points in one place, {near(complex(a.x, a.y))}")


def _tangents(
    name: str, points: tuple[RoadPoint, ...], sides: list[float], turns: list[float], least: float
) -> list[float]:
    """How far before and after each point its bend reaches."""
    factors = [math.tan(abs(turn) / 2) if abs(turn) > 1e-7 else 0.0 for turn in turns]
    needed = [factor * (point.radius or least) for factor, point in zip(factors, points, strict=True)]
    tangents = needed.copy()
    for row, point in enumerate(points):
        place = near(complex(point.x, point.y))
        if factors[row] and point.radius and point.radius < least - _ROUNDING:
            raise LatentWorldError(
                f"the bend of {name} {place} is too tight: its width needs a radius of {least:.1f} m"
            )
        if row and needed[row - 1] + needed[row] > sides[row - 1] + _ROUNDING:
            bend = row if needed[row] > needed[row - 1] else row - 1
            raise LatentWorldError(
                f"the bend of {name} {near(complex(points[bend].x, points[bend].y))} does not fit: with a radius of "
                f"{points[bend].radius or least:.1f} m, its points must be {needed[row - 1] + needed[row]:.1f} m "
                f"apart, and they are {sides[row - 1]:.1f} m"
            )
        if factors[row] and not point.radius:
            before, after = sides[row - 1], sides[row]
            room = min(before / 2, after / 2, before - tangents[row - 1], after - needed[row + 1])
            tangents[row] = max(room, needed[row])
    return tangents


def _heights(name: str, points: tuple[RoadPoint, ...], stations: list[float]) -> tuple[Knot, ...]:
    """A curve that never overshoots: level at a crest or a dip, and at the harmonic mean of the grades elsewhere."""
    grades = [(b.z - a.z) / (high - low) for (a, low), (b, high) in pairwise(zip(points, stations, strict=True))]
    for point, grade in zip(points, grades, strict=False):
        if abs(grade) > STEEPEST:
            place = near(complex(point.x, point.y))
            raise LatentWorldError(f"{name} has a grade of {abs(grade):.0%} {place}, and the most is {STEEPEST:.0%}")
    slopes = [grades[0], *(2 * a * b / (a + b) if a * b > 0 else 0.0 for a, b in pairwise(grades)), grades[-1]]
    return tuple((s, float(point.z), slope) for s, point, slope in zip(stations, points, slopes, strict=True))
