"""A sampled line that answers one query at a time, in plain floats: for a few actors numpy would be far slower."""

import math
from bisect import bisect_right

import numpy as np

from lw_core.simulation.script import kernels
from lw_core.simulation.script.kernels import Sample as Sample


class Path:
    """Beyond its ends it runs straight on."""

    def __init__(self, s: np.ndarray, points: np.ndarray, heading: np.ndarray) -> None:
        """At least two rows. `s` does not fall, and `heading` is unwrapped."""
        self.stations: list[float] = s.tolist()
        self.length = self.stations[-1]
        self.points = points
        self.table = np.ones((len(s), kernels.COLUMNS))
        self.table[:, kernels.S], self.table[:, kernels.HEADING] = s, heading
        self.table[:, kernels.X : kernels.HEADING] = points

    def at(self, s: float) -> Sample:
        return kernels.sample(self.table, float(s), 0.0)

    def between(self, row: int, share: float) -> Sample:
        return kernels.between(self.table, row, share)

    def project(self, x: float, y: float, near: float) -> tuple[float, float]:
        """The s and t of a point, from an s that is about right."""
        return kernels.project(self.table, float(x), float(y), float(near))


def place_in(keys: list[float], key: float) -> tuple[int, float]:
    """The row that a key follows, and how far it is towards the next."""
    row = bisect_right(keys, key) - 1
    if row < 0:
        return 0, 0.0
    if row >= len(keys) - 1:
        return len(keys) - 2, 1.0
    return row, (key - keys[row]) / (keys[row + 1] - keys[row])


def interpolated(keys: list[float], values: list[float], key: float) -> float:
    row, share = place_in(keys, key)
    return values[row] + share * (values[row + 1] - values[row])


def in_frame(dx: float, dy: float, heading: float) -> tuple[float, float]:
    """How far a vector goes along a heading, and to its left."""
    cos, sin = math.cos(heading), math.sin(heading)
    return dx * cos + dy * sin, dy * cos - dx * sin


def wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


def clamped(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
