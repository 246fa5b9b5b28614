"""Points along many lines at once, and the ground's height between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lw_core.scene.roads.line import Line
from lw_core.scene.track import turned


class Samples(NamedTuple):
    points: np.ndarray  # (N, 3)
    heading: np.ndarray  # (N,)
    owner: np.ndarray  # (N,) rising: the number of each point's line
    s: np.ndarray  # (N,)

    def beside(self, t: float) -> np.ndarray:
        """The points that lie `t` metres to their left."""
        return self.points + np.pad(turned([0.0, t], self.heading), ((0, 0), (0, 1)))

    def by_line(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, np.flatnonzero(np.diff(self.owner)) + 1) if len(values) else []


def sampled(lines: Sequence[Line], spacing: float) -> Samples:
    """From end to end of each line, at most `spacing` apart."""
    stations = [line.evenly(spacing) for line in lines]
    along = list(zip(lines, stations, strict=True))
    return Samples(
        points=np.concatenate([np.empty((0, 3)), *(line.position(s) for line, s in along)]),
        heading=np.concatenate([np.empty(0), *(line.heading(s) for line, s in along)]),
        owner=np.repeat(np.arange(len(lines)), np.array([len(s) for s in stations], int)),
        s=np.concatenate([np.empty(0), *stations]),
    )


class Relief:
    """The ground's height anywhere, from points (N, 3) on it. Without any, it is `level`."""

    def __init__(self, points: np.ndarray, level: float = 0.0) -> None:
        points = points if len(points) else np.array([[0.0, 0.0, level]])
        self._tree, self._heights = KDTree(points[:, :2]), points[:, 2]

    def __call__(self, places: np.ndarray) -> np.ndarray:
        distance, rows = self._tree.query(places, list(range(1, min(len(self._heights), 6) + 1)))
        weight = 1 / (1 + distance**2)
        return (weight * self._heights[rows]).sum(-1) / weight.sum(-1)

    def under(self, places: np.ndarray) -> np.ndarray:
        """Places (N, 2) as points (N, 3) on the ground."""
        return np.column_stack([places, self(places)])
