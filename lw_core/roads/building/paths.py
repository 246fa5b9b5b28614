"""Lines and arcs from one pose to another, and the cubics of widths and heights. Points are complex: x + iy."""

from __future__ import annotations

import cmath
import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from lw_core.scene.roads.reference import Segment

TURN_RADIUS = 6.0
"""The tightest bend that a driving lane is given, in metres."""
DIGITS = 7
"""Values are rounded to this before they key a cache, so that the noise of a sum does not count as a change."""
_SHORTEST = 1e-4
_SAG = 0.02

Path = tuple[Segment, ...]
Leg = tuple[float, float]
"""A length and a curvature."""
Knot = tuple[float, float, float]
"""An s, with a value and its slope there."""


class Spot(NamedTuple):
    point: complex
    heading: float

    def moved(self, ahead: float = 0.0, left: float = 0.0) -> Spot:
        return Spot(self.point + complex(ahead, left) * cmath.rect(1, self.heading), self.heading)

    def reversed(self) -> Spot:
        return Spot(self.point, wrapped(self.heading + math.pi))

    def local(self, point: complex) -> complex:
        return (point - self.point) * cmath.rect(1, -self.heading)

    def after(self, length: float, curvature: float) -> Spot:
        half = length * curvature / 2
        return Spot(self.point + cmath.rect(length * _sinc(half), self.heading + half), self.heading + 2 * half)

    def rounded(self) -> Spot:
        point = complex(round(self.point.real, DIGITS), round(self.point.imag, DIGITS))
        return Spot(point, round(wrapped(self.heading), DIGITS + 3))


def wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)


def near(point: complex) -> str:
    """A place, for a message."""
    return f"near ({round(point.real)}, {round(point.imag)})"


def xy(points: Sequence[complex] | np.ndarray) -> np.ndarray:
    return np.stack([np.real(points), np.imag(points)], -1)


def chain(start: Spot, legs: Iterable[Leg]) -> Path:
    segments, s = [], 0.0
    for length, curvature in legs:
        if length > _SHORTEST:
            point, heading = start.rounded()
            line = Segment(round(s, DIGITS), point.real, point.imag, heading, round(length, DIGITS))
            bent = abs(curvature * length) > 1e-7
            arc = Segment(line.s, line.x, line.y, heading, line.length, "arc", (round(curvature, 2 * DIGITS),))
            segments.append(arc if bent else line)
            s += length
        start = start.after(length, curvature)
    return tuple(segments)


def curvature_of(segment: Segment) -> float:
    return segment.parameters[0] if segment.parameters else 0.0


def length_of(path: Path) -> float:
    return path[-1].s + path[-1].length


def tightest(path: Path) -> float:
    """Its least radius."""
    return 1 / max(1e-9, *(abs(curvature_of(segment)) for segment in path))


def winding(path: Path) -> float:
    """Its turns to the left and the right, added up."""
    return sum(abs(curvature_of(segment)) * segment.length for segment in path)


def polyline(path: Path) -> shapely.LineString:
    return shapely.LineString(xy(sampled(path)[1]))


def spot_on(path: Path, s: float) -> Spot:
    """Beyond its ends a path runs straight on."""
    on = min(max(s, 0.0), length_of(path))
    segment = path[max(bisect_right(path, on, key=lambda each: each.s) - 1, 0)]
    start = Spot(complex(segment.x, segment.y), segment.heading)
    return start.after(on - segment.s, curvature_of(segment)).moved(s - on)


def between(path: Path, low: float, high: float) -> Path:
    legs = ((min(each.s + each.length, high) - max(each.s, low), curvature_of(each)) for each in path)
    return chain(spot_on(path, low), (leg for leg in legs if leg[0] > 0))


def sampled(path: Path) -> tuple[list[float], list[complex]]:
    """Values of s that are close enough for a polyline, and the points there."""
    stations = [0.0]
    for segment in path:
        count = int(segment.length * math.sqrt(abs(curvature_of(segment)) / (8 * _SAG))) + 1
        stations += [segment.s + segment.length * (step + 1) / count for step in range(count)]
    return stations, [spot_on(path, s).point for s in stations]


def joining(start: Spot, end: Spot, leads: tuple[float, float] = (0.0, 0.0)) -> Path:
    """One arc between straights where that serves, and otherwise two arcs. `leads` are straights at the two ends."""
    first, last = start.moved(leads[0]), end.moved(-leads[1])
    goal, turn = first.local(last.point), wrapped(last.heading - first.heading)
    legs, corner = _two_arcs(goal, turn), _one_arc(goal, turn)
    if corner:
        # Two arcs swing out before a turn, which is only worth it where one would be too tight.
        allowed = max(abs(curvature) for _, curvature in legs) + 1e-9
        if abs(corner[1][1]) <= max(allowed, 1 / (TURN_RADIUS - 0.5) if abs(turn) > 0.5 else 0.0):
            legs = corner
    return chain(start, [(leads[0], 0.0), *legs, (leads[1], 0.0)])


def _one_arc(goal: complex, turn: float) -> list[Leg] | None:
    if abs(math.sin(turn)) < 1e-4:
        return None
    after = goal.imag / math.sin(turn)
    before = goal.real - after * math.cos(turn)
    if (tangent := min(before, after)) < 0.01:
        return None
    curvature = math.tan(turn / 2) / tangent
    return [(before - tangent, 0.0), (turn / curvature, curvature), (after - tangent, 0.0)]


def _two_arcs(goal: complex, turn: float) -> list[Leg]:
    """The biarc with equal tangents."""
    last = cmath.rect(1, turn)
    along = (goal * (1 + last).conjugate()).real
    tangent = abs(goal) ** 2 / max(along + math.sqrt(along**2 + 2 * (1 - last.real) * abs(goal) ** 2), 1e-6)
    middle = (goal + tangent * (1 - last)) / 2
    return [_arc_to(middle), _arc_to(Spot(middle, 2 * cmath.phase(middle)).local(goal))]


def _arc_to(chord: complex) -> Leg:
    half = cmath.phase(chord)
    length = max(abs(chord) / max(_sinc(half), 1e-3), 2 * _SHORTEST)
    return length, 2 * half / length


def _sinc(angle: float) -> float:
    return math.sin(angle) / angle if angle else 1.0


def cubics(knots: Sequence[Knot]) -> np.ndarray:
    """OpenDRIVE's rows for the smooth curve through the knots."""
    if all(knot[1:] == (knots[0][1], 0.0) for knot in knots):
        return np.array([[knots[0][0], knots[0][1], 0.0, 0.0, 0.0]])
    return np.array([_hermite(*pair) for pair in pairwise(knots)])


def eased(first: float, last: float, length: float) -> np.ndarray:
    return cubics([(0.0, first, 0.0), (length, last, 0.0)])


def knot_at(knots: Sequence[Knot], s: float) -> Knot:
    """Beyond its ends the curve is level."""
    if not knots[0][0] - 1e-6 <= s <= knots[-1][0] + 1e-6:
        return s, knots[0 if s < knots[0][0] else -1][1], 0.0
    row = min(max(bisect_right(knots, s, key=lambda knot: knot[0]), 1), len(knots) - 1)
    start, a, b, c, d = _hermite(knots[row - 1], knots[row])
    ds = s - start
    return s, a + ds * (b + ds * (c + ds * d)), b + ds * (2 * c + 3 * ds * d)


def knots_between(knots: Sequence[Knot], low: float, high: float) -> tuple[Knot, ...]:
    """The same curve over a span, with s counted from its start."""
    kept = [knot_at(knots, low), *(knot for knot in knots if low + 0.01 < knot[0] < high - 0.01), knot_at(knots, high)]
    return tuple((round(s - low, DIGITS), round(value, DIGITS), round(slope, DIGITS)) for s, value, slope in kept)


def _hermite(first: Knot, last: Knot) -> tuple[float, float, float, float, float]:
    length = last[0] - first[0]
    mean = (last[1] - first[1]) / length
    return *first, (3 * mean - 2 * first[2] - last[2]) / length, (first[2] + last[2] - 2 * mean) / length**2
