"""A strand is a run of lane as points (N ≥ 2, 4) of x, y, z and width, which can be cut and joined."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lw_core.roads.pieces import LENGTH, Pieces, S
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Lane

SHORTEST = 0.02
NARROWEST = 0.02
"""OpenDRIVE links no lane of zero width."""
_BLEND_M = 2.0
_ROUNDING_M = 0.04
"""A smaller step between two lanes is closed, since following it would be a sharp turn."""


class Mouth(NamedTuple):
    """A lane's end, facing the way of its traffic."""

    point: np.ndarray
    """A row of a strand."""
    heading: float


def stations(strand: np.ndarray) -> np.ndarray:
    return Line(strand[:, :3]).stations


def sampled(strand: np.ndarray, s: np.ndarray) -> np.ndarray:
    own = stations(strand)
    return np.stack([np.interp(s, own, column) for column in strand.T], -1)


def strand_of(lane: Lane) -> np.ndarray:
    return _distinct(np.column_stack([lane.centre, np.maximum(lane.width, NARROWEST)]))


def cut(strand: np.ndarray, start: float, stop: float) -> np.ndarray:
    own = stations(strand)
    stop = min(stop, own[-1])
    return sampled(strand, np.concatenate([[start], own[(own > start + 1e-3) & (own < stop - 1e-3)], [stop]]))


def joined(strands: Sequence[np.ndarray]) -> np.ndarray:
    """One after another. Where one starts a little before the last has ended, the overlap is left out."""
    parts, heading = [strands[0]], None
    for strand in strands[1:]:
        before, end = parts[-1][-2:, :2] @ (1, 1j)
        heading = np.angle(end - before) if abs(end - before) > 1e-6 else heading
        step = 0j if heading is None else (complex(*strand[0, :2]) - end) * np.exp(-1j * heading)
        if 1e-3 < -step.real < min(stations(strand)[-1], _BLEND_M) and abs(step.imag) < _ROUNDING_M:
            strand = cut(strand, -step.real, np.inf)
        parts.append(strand.copy())
        if abs(complex(*strand[0, :2]) - end) < _ROUNDING_M:
            parts[-1][0, :2] = end.real, end.imag
    return _distinct(np.concatenate(parts))


def between(strand: np.ndarray, entry: Mouth, exit: Mouth) -> np.ndarray:
    """With its ends eased onto those of two lanes."""
    own = stations(strand)
    reach = min(_BLEND_M, own[-1] / 2)
    s = np.union1d(own, [reach, own[-1] - reach])
    points = sampled(strand, s)
    weights = np.clip(1 - np.stack([s, own[-1] - s], 1) / reach, 0, 1)
    return points + weights @ np.array([entry.point - points[0], exit.point - points[-1]])


def feet(strand: np.ndarray, points: np.ndarray, reach: float, yaw: np.ndarray | float = np.nan) -> np.ndarray:
    """The station of the strand's nearest point to each point (N, 3); NaN where none is within reach."""
    pieces = Pieces.of([strand[:, :3]])
    asked = np.column_stack([points, np.broadcast_to(yaw, len(points))])
    rows, share = pieces.nearest(asked, reach, np.ones(1, bool))
    return np.where(rows >= 0, pieces.table[rows, S] + share * pieces.table[rows, LENGTH], np.nan)


def strays(first: np.ndarray, second: np.ndarray, tolerance: float) -> bool:
    """Whether any part of either line is further than that from the other."""
    for own, other in ((first, second), (second, first)):
        points = sampled(own, np.union1d(stations(own), Line(own[:, :3]).evenly(0.5)))[:, :3]
        if not np.linalg.norm(sampled(other, feet(other, points, tolerance))[:, :3] - points, axis=1).max() < tolerance:
            return True
    return False


def _distinct(points: np.ndarray) -> np.ndarray:
    """Without points that repeat the one before. What has no length gets a little."""
    rows = np.flatnonzero(np.diff(stations(points), prepend=-1) > 1e-4)
    if len(rows) > 1 and stations(points)[-1] > SHORTEST / 10:
        return points[[*rows[:-1], -1]]
    return np.array([points[0], points[-1] + (SHORTEST, 0, 0, 0)])
