"""A sampled line that answers one query at a time, in plain floats: for a few actors numpy would be far slower."""

import math
from bisect import bisect_right

import numpy as np

Sample = tuple[float, float, float, float, float]
"""x, y, z, heading and slope."""


class Path:
    """Beyond its ends it runs straight on."""

    def __init__(self, s: np.ndarray, points: np.ndarray, heading: np.ndarray) -> None:
        """At least two rows. `s` does not fall, and `heading` is unwrapped."""
        self.stations: list[float] = s.tolist()
        self.length = self.stations[-1]
        self.points = points
        self._rows: list[list[float]] = np.column_stack([points, heading]).tolist()

    def at(self, s: float) -> Sample:
        x, y, z, heading, slope = self.between(*place_in(self.stations, s))
        if beyond := min(s, 0.0) or max(s - self.length, 0.0):
            return x + beyond * math.cos(heading), y + beyond * math.sin(heading), z, heading, 0.0
        return x, y, z, heading, slope

    def between(self, row: int, share: float) -> Sample:
        (x, y, z, heading), (x1, y1, z1, heading1) = self._rows[row], self._rows[row + 1]
        slope = (z1 - z) / (self.stations[row + 1] - self.stations[row] + 1e-6)
        return (
            x + share * (x1 - x),
            y + share * (y1 - y),
            z + share * (z1 - z),
            heading + share * (heading1 - heading),
            slope,
        )

    def project(self, x: float, y: float, near: float) -> tuple[float, float]:
        """The s and t of a point, from an s that is about right."""
        for _ in range(4):
            foot_x, foot_y, _, heading, _ = self.at(near)
            along, aside = in_frame(x - foot_x, y - foot_y, heading)
            near += along
            if abs(along) < 1e-3:
                break
        return near, aside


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
