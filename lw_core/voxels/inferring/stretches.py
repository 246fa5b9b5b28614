"""Stretches: runs of one carriageway between junctions, each with a smooth middle line and a width."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy.linalg import solveh_banded
from scipy.spatial import KDTree

from lw_core.voxels.inferring.ground_plan import as_points
from lw_core.voxels.inferring.spans import Spans

SPACING = 2.0
"""Metres between a stretch's stations, at most."""
LONGEST_GAP = 6.0
"""A stretch is followed over this many metres with no span."""
SHORTEST = 3.0
STIFFNESS = 10.0
"""Of the middle line between clean kerbs. Ragged ones make it stiffer."""
_CLEAN_KERB = 0.05


@dataclass(frozen=True, eq=False)
class Stretch:
    middle: np.ndarray  # (N ≥ 2,) complex
    width: np.ndarray  # (N,)
    ring: bool = False
    """It is part of a roundabout, and runs anticlockwise."""

    @cached_property
    def stations(self) -> np.ndarray:
        return stations(self.middle)

    @property
    def length(self) -> float:
        return float(self.stations[-1])

    @cached_property
    def along(self) -> np.ndarray:
        """(N,) complex, of length 1."""
        steps = np.gradient(self.middle, edge_order=min(len(self.middle) - 1, 2))
        return steps / np.abs(steps)

    @cached_property
    def usual_width(self) -> float:
        return float(np.median(self.width))

    @cached_property
    def outline(self) -> shapely.Geometry:
        left, right = (self.beside(sign * self.width / 2) for sign in (1, -1))
        return shapely.make_valid(shapely.Polygon(as_points(np.concatenate([right, left[::-1]]))))

    def beside(self, offset: np.ndarray) -> np.ndarray:
        """The places that lie `offset` (..., N) to the left of the middle."""
        return self.middle + 1j * self.along * offset

    def __getitem__(self, rows: slice) -> Stretch:
        return replace(self, middle=self.middle[rows], width=self.width[rows])


def stations(places: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], np.abs(np.diff(places)).cumsum()])


def smooth_stretch(middle: np.ndarray, width: np.ndarray) -> Stretch:
    """Through rough stations at any spacing."""
    s = stations(middle)
    even = np.linspace(0, s[-1], int(s[-1] / SPACING) + 2)
    middle, width = np.interp(even, s, middle), np.interp(even, s, width)
    raggedness = np.median(np.abs(width - smoothed(width, STIFFNESS)))
    stiffness = STIFFNESS * np.clip(raggedness / _CLEAN_KERB, 1, 6) ** 2
    return Stretch(smoothed(middle, stiffness), smoothed(width, 10 * stiffness))


def smoothed(values: np.ndarray, stiffness: float) -> np.ndarray:
    """Whittaker's smoother: the nearest values whose second differences, weighed by `stiffness`, are small."""
    if len(values) < 3:
        return values
    rows, bands = np.ones(len(values) - 2), np.zeros((3, len(values)))
    bands[0], bands[1, :-1], bands[2, :-2] = np.convolve(rows, [1, 4, 1]), np.convolve(rows, [-2, -2]), rows
    return solveh_banded(stiffness * bands + [[1], [0], [0]], values - values[0], lower=True) + values[0]


def traced(spans: Spans) -> list[Stretch]:
    """Every run of spans that line up, less those that lie across a better one."""
    if not len(spans.width):
        return []
    tracer, found = _Tracer(spans), []
    company = tracer.tree.query_ball_point(as_points(spans.middle), SPACING, return_length=True)
    for seed in np.argsort(-company, kind="stable")[: (company >= 4).sum()].tolist():
        if tracer.free[seed]:
            middle, width = _unflared(*tracer.run_through(seed))
            if stations(middle)[-1] >= max(SHORTEST, 0.25 * np.median(width)):
                found.append(smooth_stretch(middle, width))
    return _without_overlaps(found)


class _Tracer:
    def __init__(self, spans: Spans) -> None:
        self.spans, self.tree = spans, KDTree(as_points(spans.middle))
        self.free = np.ones(len(spans.width), bool)

    def run_through(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        place, axis, width = (column[seed] for column in self.spans)
        ahead, behind = self._followed(place, axis, width), self._followed(place, -axis, width)
        self.free[seed] = False
        middle, widths = zip(*behind[::-1], (place, width), *ahead, strict=True)
        return np.array(middle), np.array(widths)

    def _followed(self, place: complex, heading: complex, width: float) -> list[tuple[complex, float]]:
        run: list[tuple[complex, float]] = []
        while True:
            centre = place + heading * LONGEST_GAP / 2
            rows = np.array(self.tree.query_ball_point((centre.real, centre.imag), LONGEST_GAP / 2 + 0.5), int)
            rows = rows[self.free[rows]]
            offset, turn = (self.spans.middle[rows] - place) / heading, self.spans.axis[rows] / heading
            ahead, widths = offset.real, self.spans.width[rows]
            fits = (np.abs(offset.imag) < 0.4 + 0.12 * ahead) & (np.abs(widths - width) < 0.7 + 0.1 * ahead)
            fits &= np.abs(turn.imag) < 0.25 + 0.03 * ahead
            onward = fits & (ahead > SPACING / 2)
            reach = ahead[onward].min() + SPACING if onward.any() else SPACING
            self.free[rows[(ahead > 0) & (ahead < reach) & (fits | (np.abs(offset.imag) < 0.8))]] = False
            if not onward.any():
                return run
            taken = onward & (ahead < reach)
            step, axis = offset[taken].mean(), (turn[taken] * np.sign(turn[taken].real)).mean()
            place, width = place + step * heading, widths[taken].mean()
            heading *= np.exp(1j * np.angle(axis + 0.3))
            run.append((place, width))


def _unflared(middle: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Less the last stations at either end, where the kerbs already bend away into a junction."""
    for _ in range(2):
        flared = np.abs(width[:3] - np.median(width[:8])) > 0.35
        first = int(np.append(flared, False).argmin()) if len(width) > 4 else 0
        middle, width = middle[first:][::-1], width[first:][::-1]
    return middle, width


def _without_overlaps(found: list[Stretch]) -> list[Stretch]:
    found = sorted(found, key=lambda stretch: -stretch.length / np.sqrt(stretch.usual_width))
    outlines = np.array([stretch.outline for stretch in found], object)
    tree, kept = shapely.STRtree(outlines), np.zeros(len(found), bool)
    for row, outline in enumerate(outlines):
        rivals = tree.query(outline)
        shared = shapely.area(shapely.intersection(outlines[rivals[kept[rivals]]], outline)).sum()
        kept[row] = shared < 0.25 * outline.area
    return [stretch for stretch, keep in zip(found, kept, strict=True) if keep]
