"""A smooth line to drive along, and the frame that it gives: a station along it, and an offset to its left."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from lw_core.scene.track import turned, wrap

SPACING = 0.2
_LEAST_MOVE = 1.0
"""A line through a track takes a point only this far from the last, so that jitter at a standstill cannot bend it."""


@dataclass(frozen=True, eq=False)
class Lane:
    """Beyond its ends it runs straight on."""

    stations: np.ndarray  # (N,) metres along it, rising
    points: np.ndarray  # (N, 2)
    headings: np.ndarray  # (N,) unwrapped

    @staticmethod
    def through(points: np.ndarray, origin: int = 0) -> Lane:
        """The spline through distinct points (N ≥ 2, 2), with station 0 at the one numbered `origin`."""
        knots = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        spline = CubicSpline(knots, points, bc_type="natural")
        along = np.linspace(0, knots[-1], int(knots[-1] / SPACING) + 2)
        dense, tangent = spline(along), spline(along, 1)
        stations = np.r_[0, np.linalg.norm(np.diff(dense, axis=0), axis=1).cumsum()]
        headings = np.unwrap(np.arctan2(tangent[:, 1], tangent[:, 0]))
        return Lane(stations - np.interp(knots[origin], along, stations), dense, headings)

    @staticmethod
    def of_track(poses: np.ndarray) -> Lane:
        """The line that poses (T, 6) drive along. For an actor that stands, it runs the way that it faces."""
        poses = poses[np.isfinite(poses[:, 0])]
        kept = [complex(*poses[0, :2])]
        for point in (poses[:, 0] + 1j * poses[:, 1]).tolist():
            if abs(point - kept[-1]) >= _LEAST_MOVE:
                kept.append(point)
        if len(kept) == 1:
            kept.append(kept[0] + np.exp(1j * poses[0, 3]))
        return Lane.through(np.column_stack([np.real(kept), np.imag(kept)]))

    def heading(self, station: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(station, float), self.stations, self.headings)

    def curvature(self, station: ArrayLike, span: float = 2.0) -> np.ndarray:
        """The mean over `span` metres around a station, positive to the left."""
        return (self.heading(np.add(station, span / 2)) - self.heading(np.subtract(station, span / 2))) / span

    def place(self, station: ArrayLike, offset: ArrayLike = 0.0) -> np.ndarray:
        """Points (..., 2)."""
        along, aside = np.broadcast_arrays(np.asarray(station, float), np.asarray(offset, float))
        on = np.stack([np.interp(along, self.stations, axis) for axis in self.points.T], -1)
        beyond = along - np.clip(along, self.stations[0], self.stations[-1])
        return on + turned(np.stack([beyond, aside], -1), self.heading(along))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The station and the offset of points (..., 2)."""
        nearest = self._tree.query(points)[1]
        local = turned(points - self.points[nearest], -self.headings[nearest])
        return self.stations[nearest] + local[..., 0], local[..., 1]

    def framed(self, poses: np.ndarray) -> np.ndarray:
        """Poses (..., 6) with the line straightened: station for x, offset for y, and yaw against it. NaN stays."""
        framed, present = poses.copy(), np.isfinite(poses[..., 0])
        stations, offsets = self.locate(poses[present, :2])
        framed[present, 0], framed[present, 1] = stations, offsets
        framed[present, 3] = wrap(poses[present, 3] - self.heading(stations))
        return framed

    def follow(self, station: float, travel: np.ndarray, offset: ArrayLike = 0.0, anchor: float = 0.0) -> np.ndarray:
        """Poses (T, 6), on level ground at height 0, of an actor that is at `station` at the step `anchor`.

        `travel` (T,) is how far it has gone along its own line, which on a bend is not the lane's. It may fall.
        """
        offsets, steps = np.broadcast_to(np.asarray(offset, float), travel.shape), np.arange(len(travel))
        bends = np.zeros(len(travel))
        for _ in range(5):
            stations = station + travel + bends - np.interp(anchor, steps, travel + bends)
            bends = np.r_[0, ((offsets[1:] + offsets[:-1]) / 2 * np.diff(self.heading(stations))).cumsum()]
        sense = -1 if travel[-1] < travel[0] else 1
        forward = sense * np.maximum(sense * np.gradient(travel), 0.02)
        poses = np.zeros((len(travel), 6))
        poses[:, :2] = self.place(stations, offsets)
        poses[:, 3] = wrap(self.heading(stations) + np.arctan2(np.gradient(offsets), forward))
        return poses

    def travel(self, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The stations, offsets and travel of poses (T, 6): the inverse of `follow`."""
        stations, offsets = self.locate(poses[:, :2])
        moves = np.diff(stations) - (offsets[1:] + offsets[:-1]) / 2 * np.diff(self.heading(stations))
        return stations, offsets, np.r_[0, moves.cumsum()]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)
