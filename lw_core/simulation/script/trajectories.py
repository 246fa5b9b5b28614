"""A trajectory's shape as a sampled path."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.queries import locate
from lw_core.scene.roads.line import Line
from lw_core.scene.storyboard.positions import (
    Clothoid,
    ClothoidSegment,
    ClothoidSpline,
    Nurbs,
    Position,
    Spline,
    Trajectory,
)
from lw_core.simulation.script.lanes import USED, Lanes, Spot
from lw_core.simulation.script.paths import Path

BLEND = 2.0
"""A polyline's heading turns within this many metres of a corner, unless it is followed smoothly."""
CURVE_STEP, HEIGHT_STEP = 0.25, 2.0
"""Metres between the samples of a curve, and of the ground under a straight side."""
SAME_POINT = 0.05
MOST_SAMPLES = 200_000
HIGHEST_ORDER = 10


class Place(NamedTuple):
    x: float
    y: float
    z: float
    """NaN where the position does not say."""
    yaw: float
    stated: bool = False
    """The position gave that yaw itself."""
    spot: Spot | None = None


class Samples(NamedTuple):
    xy: np.ndarray  # (N, 2)
    heading: np.ndarray
    times: np.ndarray
    """NaN where the shape has none."""
    z: float
    """At the start."""
    stated: bool = False


class Curve(Path):
    def __init__(self, samples: Samples, lanes: Lanes, ground: float) -> None:
        line = Line(np.column_stack([samples.xy, _heights(samples, lanes, ground)]))
        super().__init__(line.stations, line.points, samples.heading)
        self.line, self.stated = line, samples.stated
        self.times: list[float] | None = None if np.isnan(samples.times).any() else samples.times.tolist()
        if self.times and (np.diff(samples.times) < -1e-9).any():
            raise LatentWorldError("a trajectory's times must not fall")


def sampled(trajectory: Trajectory, resolve: Callable[[Position], Place], own: Place | None, smooth: bool) -> Samples:
    """`own` is the pose of the actor that is to follow it."""
    shape = trajectory.shape
    if isinstance(shape, Nurbs):
        return _nurbs(shape, [resolve(point.position) for point in shape.control_points])
    if isinstance(shape, Spline):
        return _spline([*filter(None, [own]), *map(resolve, shape.points)], shape.reverse)
    if isinstance(shape, Clothoid):
        last = shape.curvature + shape.curvature_prime * shape.length
        segment = ClothoidSegment(shape.curvature, last, shape.length, 0.0, shape.start_time, shape.position)
        shape = ClothoidSpline((segment,), shape.stop_time)
    if isinstance(shape, ClothoidSpline):
        return _clothoids(shape, resolve, own)
    places = [resolve(vertex.position) for vertex in shape.vertices]
    times = np.array([vertex.time for vertex in shape.vertices], float)
    if not places:
        raise LatentWorldError(f"the trajectory '{trajectory.name}' has no vertex")
    if trajectory.closed or len(places) == 1:
        places, times = [*places, places[0]], np.append(times, times[-1])
    return _polyline(places, times, smooth)


def _polyline(places: list[Place], times: np.ndarray, smooth: bool) -> Samples:
    xy, stated = np.array([place[:2] for place in places]), np.array([place.stated for place in places])
    sides, rows = np.diff(xy, axis=0), np.arange(len(xy), dtype=float)
    lengths = np.hypot(*sides.T)
    real = np.flatnonzero(lengths > 1e-6)
    onward = np.array([place.yaw for place in places])
    if len(real):
        side = sides[real[np.minimum(real.searchsorted(rows), len(real) - 1)]]
        onward = np.where(stated, onward, np.arctan2(side[:, 1], side[:, 0]))
    knots, headings = rows, np.unwrap(onward)
    if not smooth:
        margin = np.minimum(BLEND / np.maximum(lengths, 1e-9), 0.5)
        knots = np.append(np.column_stack([rows[:-1] + margin, rows[1:] - margin]), rows[-1])
        headings = np.append(headings[:-1].repeat(2), headings[-1])
    stations = np.append(0, lengths.cumsum())
    count = min(int(stations[-1] / HEIGHT_STEP) + 2, MOST_SAMPLES)
    fine = np.unique(np.concatenate([rows, knots, np.interp(np.linspace(0, stations[-1], count), stations, rows)]))
    x, y, time = (np.interp(fine, rows, values) for values in (*xy.T, times))
    return Samples(np.column_stack([x, y]), np.interp(fine, knots, headings), time, places[0].z, bool(stated.any()))


def _clothoids(shape: ClothoidSpline, resolve: Callable[[Position], Place], own: Place | None) -> Samples:
    if not shape.segments or not all(segment.length >= 0 for segment in shape.segments):
        raise LatentWorldError("a clothoid needs a length of 0 or more")
    step = max(CURVE_STEP, sum(segment.length for segment in shape.segments) / MOST_SAMPLES)
    ends = [*(segment.time_start for segment in shape.segments), shape.time_end]
    parts: list[np.ndarray] = []
    z = math.nan
    for segment, times in zip(shape.segments, np.array([ends[:-1], ends[1:]], float).T, strict=True):
        if (start := resolve(segment.position) if segment.position else own) is None:
            raise LatentWorldError("a clothoid that no actor follows needs a start position")
        straight = not segment.curvature_start and not segment.curvature_end
        s = np.linspace(0, segment.length, int(segment.length / max(step, HEIGHT_STEP * straight)) + 2)
        growth = (segment.curvature_end - segment.curvature_start) / max(segment.length, 1e-9)
        turn = (start.yaw + segment.h_offset, segment.curvature_start, growth / 2)
        chords = np.diff(s) * np.exp(1j * np.polynomial.polynomial.polyval((s[1:] + s[:-1]) / 2, turn))
        points = complex(start.x, start.y) + np.append(0, chords.cumsum())
        heading = np.polynomial.polynomial.polyval(s, turn)
        z = z if parts else start.z
        parts.append(np.column_stack([points.real, points.imag, heading, np.linspace(times[0], times[1], len(s))]))
        own = Place(points[-1].real, points[-1].imag, z, heading[-1])
    table = np.concatenate(parts)
    return Samples(table[:, :2], np.unwrap(table[:, 2]), table[:, 3], z)


def spline_through(places: list[Place], reverse: bool) -> Any:
    """scipy's cubic spline of x and y over the chords' lengths."""
    from scipy.interpolate import CubicSpline

    xy, first = np.array([place[:2] for place in places]).reshape(-1, 2), places[:1]
    xy = xy[np.hypot(*np.diff(xy, axis=0, prepend=np.inf).T) > SAME_POINT]
    if len(xy) < 2:
        raise LatentWorldError("a path needs a point that lies away from its start")
    chords = np.append(0, np.hypot(*np.diff(xy, axis=0).T).cumsum())
    yaw = first[0].yaw + math.pi * reverse
    outset = (1, [math.cos(yaw), math.sin(yaw)]) if first[0].stated else "natural"
    return CubicSpline(chords, xy, bc_type=(outset, "natural"))


def _spline(places: list[Place], reverse: bool) -> Samples:
    curve = spline_through(places, reverse)
    chords = curve.x
    s = np.union1d(chords, np.linspace(0, chords[-1], min(int(chords[-1] / CURVE_STEP) + 2, MOST_SAMPLES)))
    dx, dy = curve(s, 1).T
    return Samples(curve(s), np.unwrap(np.arctan2(dy, dx)), np.full(len(s), np.nan), places[0].z)


def _nurbs(shape: Nurbs, places: list[Place]) -> Samples:
    from scipy.interpolate import BSpline

    order, knots = round(shape.order), np.array(shape.knots, float)
    weights = np.array([point.weight for point in shape.control_points], float)
    sound = 2 <= order <= min(len(places), HIGHEST_ORDER) and len(knots) == len(places) + order and (weights > 0).all()
    if not (sound and (np.diff(knots) >= 0).all() and knots[order - 1] < knots[-order]):
        raise LatentWorldError("a NURBS needs positive weights, and as many rising knots as its points and its order")
    times = np.array([point.time for point in shape.control_points], float)
    yaws = np.unwrap([place.yaw for place in places])
    table = np.column_stack([[place[:2] for place in places], yaws, np.ones(len(places))])
    count = min(int(np.hypot(*np.diff(table[:, :2], axis=0).T).sum() / CURVE_STEP) + 8 * len(places), MOST_SAMPLES)
    parameter = np.linspace(knots[order - 1], knots[-order], count)
    basis = BSpline.design_matrix(parameter, knots, order - 1)
    values = basis @ (table * weights[:, None])
    values = values[:, :3] / values[:, 3:]
    # A control point's time is due where it pulls hardest.
    clock = np.interp(parameter, parameter[np.ravel(basis.argmax(axis=0))], times)
    tangents, stated = np.gradient(values[:, :2], axis=0), all(place.stated for place in places)
    heading = values[:, 2] if stated else np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0]))
    return Samples(values[:, :2], heading, clock, places[0].z, stated)


def _heights(samples: Samples, lanes: Lanes, ground: float) -> np.ndarray:
    """Those of the lanes, and between two lanes a slope from one to the other."""
    rows = np.arange(len(samples.xy))
    if lanes.level is not None or not lanes.network.lanes:
        return np.full(len(rows), ground if lanes.level is None else lanes.level)
    z = locate(lanes.network, samples.xy, kinds=USED).z
    if not math.isnan(samples.z):
        # A second look, along the level that it starts on, keeps it from leaping onto a bridge.
        rises = np.nan_to_num(np.diff(z, prepend=samples.z))
        level = samples.z + np.where(np.abs(rises) < 1.0, rises, 0.0).cumsum()
        z = locate(lanes.network, np.column_stack([samples.xy, level]), kinds=USED).z
    known = np.isfinite(z)
    return np.interp(rows, rows[known], z[known]) if known.any() else np.full(len(rows), ground)
