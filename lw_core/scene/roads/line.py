"""A polyline, and the frame that it gives: s along it and t to its left."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from lw_core.scene.track import turned

# Arrays of finite float64, with the shape that a scene file is checked against.
Points = Annotated[np.ndarray, (None, 3)]
Values = Annotated[np.ndarray, (None,)]

CORNER = 1.0
"""The heading turns within this many metres of a vertex."""


@dataclass(frozen=True, eq=False)
class Line:
    """Distances are measured from above. Beyond its ends it runs straight on."""

    points: np.ndarray  # (N ≥ 2, 3)

    @cached_property
    def stations(self) -> np.ndarray:
        """(N,): the s of each point."""
        return np.concatenate([[0.0], np.hypot(*np.diff(self.points[:, :2], axis=0).T).cumsum()])

    @property
    def length(self) -> float:
        return float(self.stations[-1])

    def heading(self, s: ArrayLike) -> np.ndarray:
        """Unwrapped along the line."""
        return np.interp(np.asarray(s, float), *self._headings)

    def position(self, s: ArrayLike, t: ArrayLike = 0.0) -> np.ndarray:
        """Points (..., 3)."""
        along, aside = np.broadcast_arrays(np.asarray(s, float), np.asarray(t, float))
        points = np.stack([np.interp(along, self.stations, axis) for axis in self.points.T], -1)
        beyond = along - np.clip(along, 0, self.length)
        points[..., :2] += turned(np.stack([beyond, aside], -1), self.heading(along))
        return points

    def evenly(self, spacing: float) -> np.ndarray:
        """Values of s from end to end, at most `spacing` apart."""
        return np.linspace(0, self.length, max(int(np.ceil(self.length / spacing)), 1) + 1)

    def locate(self, points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The s and t of points (..., 2). It compares every point with every side, so it is for few of either."""
        xy = np.asarray(points, float)[..., :2]
        sides, lengths = np.diff(self.points[:, :2], axis=0), np.diff(self.stations)
        offset = xy[..., None, :] - self.points[:-1, :2]
        share = ((offset * sides).sum(-1) / np.maximum(lengths, 1e-9) ** 2).clip(0, 1)
        nearest = np.square(offset - share[..., None] * sides).sum(-1).argmin(-1)
        s = self.stations[nearest] + np.take_along_axis(share, nearest[..., None], -1)[..., 0] * lengths[nearest]
        local = turned(xy - self.position(s)[..., :2], -self.heading(s))
        return s + local[..., 0], local[..., 1]

    @cached_property
    def _headings(self) -> tuple[np.ndarray, np.ndarray]:
        lengths, sides = np.diff(self.stations), np.diff(self.points[:, :2], axis=0)
        real = lengths > 1e-4
        if not real.any():
            return np.zeros(1), np.zeros(1)
        margin = np.minimum(lengths / 2, CORNER)
        knots = np.column_stack([self.stations[:-1] + margin, self.stations[1:] - margin])[real]
        return knots.ravel(), np.unwrap(np.arctan2(sides[real, 1], sides[real, 0])).repeat(2)
