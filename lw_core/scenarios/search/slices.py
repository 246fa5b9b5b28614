"""Pictures of a boundary: slices across the two parameters that matter most, at some values of the third."""

from typing import NamedTuple

import contourpy
import numpy as np
from matplotlib.ticker import MaxNLocator

from lw_core.scenarios.search.boundary import Boundary
from lw_core.scenarios.search.history import History
from lw_core.scenarios.search.space import SEED, Dimension
from lw_core.scenarios.sweeps.cases import severity

SIZE = (250, 200)
"""Of a slice's frame, in pixels."""
SLICES, MOST_TICKS, MOST_DOTS = 5, 7, 150
_GRID, _PROBES = 61, 512


class Ruler(NamedTuple):
    title: str
    ticks: list[tuple[float, str]]
    """Shares of its length, and their labels."""


class Slice(NamedTuple):
    across: Ruler
    up: Ruler | None
    title: str
    """The third parameter's value."""
    held: list[str]
    """Those of any others."""
    region: str
    """What fails, as an SVG path."""
    dots: list[tuple[int, int, str]]
    """The runs that are nearer to this slice than to another, and their results."""


def slices(boundary: Boundary, history: History) -> list[Slice]:
    """Any further parameters are held at the values of the least severe failure."""
    dimensions, points = boundary.space.dimensions, history.points
    influence = _influence(boundary, points)
    ranked = sorted(range(len(dimensions)), key=lambda at: -influence[at])[:3]
    # Choices make poor axes, and good slices.
    ranked.sort(key=lambda at: bool(dimensions[at].choices))
    plane, third = ranked[:2], ranked[2:]
    mildest = points[min(np.flatnonzero(history.failed), key=lambda row: severity(history.rows[row]))]
    levels = np.array(_shares(dimensions[third[0]], SLICES) if third else [0.0])
    nearest = np.abs(points[:, third].sum(1, keepdims=True) - levels).argmin(1)
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, _GRID)] * 2), -1)
    rulers = [_ruler(dimensions[at]) for at in plane]
    held = [_stated(each, mildest[at]) for at, each in enumerate(dimensions) if at not in ranked]
    drawn = []
    for number, level in enumerate(levels):
        grid = np.tile(mildest, (_GRID**2, 1))
        grid[:, plane], grid[:, third] = shares.reshape(-1, 2)[:, : len(plane)], level
        title = "".join(_stated(dimensions[at], level) for at in third)
        rows = np.flatnonzero(nearest == number)
        rows = rows[:: len(rows) // MOST_DOTS + 1]
        places = np.column_stack([points[rows][:, plane], np.full(len(rows), 0.5)])[:, :2]
        results = (history.rows[row]["result"] for row in rows)
        dots = [(x, y, result) for (x, y), result in zip(_pixels(places).astype(int).tolist(), results, strict=True)]
        region = _region(shares, boundary.side(grid).reshape(_GRID, _GRID))
        drawn.append(Slice(rulers[0], rulers[1] if len(plane) > 1 else None, title, held, region, dots))
    return drawn


def _influence(boundary: Boundary, known: np.ndarray) -> list[float]:
    """For each dimension, how often another value of it alone changes the verdict."""
    rng = np.random.default_rng(0)
    points, others = rng.choice(known, _PROBES), rng.random((_PROBES, known.shape[1]))
    fails = boundary.side(points) > 0
    changed = (np.where(own, others, points) for own in np.eye(known.shape[1], dtype=bool))
    return [float(np.mean((boundary.side(each) > 0) != fails)) for each in changed]


def _shares(dimension: Dimension, most: int) -> list[float]:
    """Of at most so many round values."""
    if count := len(dimension.choices):
        return ((np.linspace(0, count - 1, min(count, most)).round() + 0.5) / count).tolist()
    low, high = dimension.axis.bounds or (0, 1)
    values = MaxNLocator(most - 1, steps=[1, 2, 2.5, 3, 5, 10], min_n_ticks=3).tick_values(low, high)
    return [dimension.share({dimension.axis.name: value}) for value in values if low <= value <= high]


def _name(dimension: Dimension) -> str:
    return "seed" if dimension.axis.name == SEED else dimension.axis.name


def _stated(dimension: Dimension, share: float) -> str:
    return f"{_name(dimension)} {dimension.label(share)} {dimension.axis.unit}".strip()


def _ruler(dimension: Dimension) -> Ruler:
    ticks = [(share, dimension.label(share)) for share in _shares(dimension, MOST_TICKS)]
    return Ruler(", ".join(filter(None, (_name(dimension), dimension.axis.unit))), ticks)


def _pixels(shares: np.ndarray) -> np.ndarray:
    return np.column_stack([shares[:, 0], 1 - shares[:, 1]]) * SIZE


def _region(shares: np.ndarray, side: np.ndarray) -> str:
    contours = contourpy.contour_generator(shares[..., 0], shares[..., 1], side, fill_type="OuterOffset")
    rings = (
        ring
        for points, starts in zip(*contours.filled(0, np.inf), strict=True)
        for ring in np.split(points, starts[1:-1])
    )
    return "".join(f"M{' '.join(f'{x:.1f},{y:.1f}' for x, y in _pixels(ring))}Z" for ring in rings)
