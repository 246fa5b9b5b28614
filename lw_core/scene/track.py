"""Poses, and an actor's poses through time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lw_core.scene.lattice import RATE


def wrap(angle: ArrayLike) -> np.ndarray:
    """The same direction in [-π, π)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi


def turned(xy: ArrayLike, yaw: ArrayLike) -> np.ndarray:
    """Vectors (..., 2) turned anticlockwise by `yaw`, which broadcasts against (...)."""
    xy, cos, sin = np.asarray(xy), np.cos(yaw), np.sin(yaw)
    x, y = xy[..., 0], xy[..., 1]
    return np.concatenate([(cos * x - sin * y)[..., None], (sin * x + cos * y)[..., None]], -1)


class Pose(NamedTuple):
    """A box's centre and attitude. The rotation is Rz(yaw) Ry(pitch) Rx(roll), so positive pitch is nose down."""

    x: float
    y: float
    z: float
    yaw: float
    pitch: float = 0.0
    roll: float = 0.0

    @staticmethod
    def of(matrix: np.ndarray) -> Pose:
        """The pose whose `matrix()` is this rigid transform."""
        yaw, roll = np.arctan2(matrix[1, 0], matrix[0, 0]), np.arctan2(matrix[2, 1], matrix[2, 2])
        return Pose(*map(float, (*matrix[:3, 3], yaw, np.arcsin(np.clip(-matrix[2, 0], -1, 1)), roll)))

    def matrix(self) -> np.ndarray:
        """(4, 4), from the box's frame to the world."""
        (cy, cp, cr), (sy, sp, sr) = np.cos(self[3:]), np.sin(self[3:])
        return np.array(
            [
                [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, self.x],
                [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, self.y],
                [-sp, cp * sr, cp * cr, self.z],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )


@dataclass(frozen=True, eq=False)
class Track:
    """One pose a step from `start` on. The actor is absent before, after, and in rows of NaN between."""

    poses: np.ndarray  # (T, 6) float64, in Pose's order; the first and last rows are never NaN
    start: int = 0

    @staticmethod
    def standing(pose: Pose, steps: int = 1, start: int = 0) -> Track:
        return Track(np.tile(np.array(pose, float), (steps, 1)), start)

    @staticmethod
    def through(steps: np.ndarray, poses: np.ndarray, longest_gap: float = np.inf) -> Track:
        """Interpolated between poses (N, 6) at rising steps, which may be fractional. A longer gap stays a gap."""
        steps = np.round(steps, 4)
        whole = np.arange(np.ceil(steps[0]), np.floor(steps[-1]) + 1)
        smooth = np.concatenate([poses[:, :3], np.unwrap(poses[:, 3:], axis=0)], 1)
        rows = np.stack([np.interp(whole, steps, column) for column in smooth.T], 1)
        rows[:, 3:] = wrap(rows[:, 3:])
        gap = steps[np.searchsorted(steps, whole)] - steps[np.searchsorted(steps, whole, "right") - 1]
        kept = np.flatnonzero(gap <= longest_gap)
        if not len(kept):
            return Track(poses[:1].copy(), int(steps[0]))
        rows[gap > longest_gap] = np.nan
        return Track(rows[kept[0] : kept[-1] + 1], int(whole[kept[0]]))

    @property
    def stop(self) -> int:
        return self.start + len(self.poses)

    def at(self, step: float) -> Pose | None:
        """The pose at a step, interpolated if it is fractional, or None where the actor is absent."""
        row = step - self.start
        if not 0 <= row <= len(self.poses) - 1:
            return None
        pose = self.poses[int(row)]
        if row % 1:
            change = self.poses[int(row) + 1] - pose
            change[3:] = wrap(change[3:])
            pose = pose + row % 1 * change
        return None if np.isnan(pose[0]) else Pose(*pose.tolist())

    def during(self, start: int, stop: int) -> np.ndarray:
        """Poses (stop - start, 6), NaN where the actor is absent."""
        rows = np.full((stop - start, 6), np.nan)
        low, high = max(start, self.start), min(stop, self.stop)
        if low < high:
            rows[low - start : high - start] = self.poses[low - self.start : high - self.start]
        return rows

    def speed_after(self, step: int) -> float | None:
        """In m/s, on the way to the next step. None where the actor is absent from either."""
        now, then = self.at(step), self.at(step + 1)
        return math.dist(now[:2], then[:2]) * RATE if now and then else None

    def velocities(self) -> np.ndarray:
        """(T, 2) in m/s, from the steps on either side; 0 for a pose with no neighbour."""
        moves = np.pad(np.diff(self.poses[:, :2], axis=0) * RATE, ((1, 1), (0, 0)), constant_values=np.nan)
        sides = np.stack([moves[:-1], moves[1:]])
        return np.nansum(sides, 0) / np.maximum(np.isfinite(sides).sum(0), 1)
