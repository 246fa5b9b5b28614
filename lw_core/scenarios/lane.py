"""The line of a track, and the frame that it gives: a station along it, and an offset to its left."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lw_core.models.kernels import inner, kernel
from lw_core.scene.roads.line import Line
from lw_core.scene.track import wrap

SPACING = 0.4
_LEAST_MOVE = 1.0
"""A line through a track takes a point only this far from the last, so that jitter at a standstill cannot bend it."""
_ROWS_A_METRE = 0.8 / SPACING
"""At least, on any line."""
X, Y, STATION, HEADING = range(4)


@dataclass(frozen=True, eq=False)
class Lane(Line):
    """A road's `Line` at height 0, with points close enough together for compiled loops to read it from a table."""

    @staticmethod
    def of_track(poses: np.ndarray) -> Lane:
        """The line that poses (T, 6) drive along. For an actor that stands, it runs the way that it faces."""
        return Lane(_smoothed(_corners(np.ascontiguousarray(poses))))

    @cached_property
    def table(self) -> np.ndarray:
        """(N, 4): X, Y, STATION and HEADING."""
        return _tabled(self.points, self.stations)

    def heading(self, s: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(s, float), self.stations, self._bearings)

    def curvature(self, station: ArrayLike, span: float = 2.0) -> np.ndarray:
        """The mean over `span` metres around a station, positive to the left."""
        return (self.heading(np.add(station, span / 2)) - self.heading(np.subtract(station, span / 2))) / span

    def place(self, station: ArrayLike, offset: ArrayLike = 0.0) -> np.ndarray:
        """Points (..., 2)."""
        asked = np.empty((*np.broadcast(station, offset).shape, 2))
        asked[..., 0], asked[..., 1] = station, offset
        return _placed(self.table, asked.reshape(-1, 2)).reshape(asked.shape)

    def locate(self, points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The station and the offset of points (..., 2)."""
        points = np.asarray(points, float)
        found = feet(self.table, points.reshape(-1, points.shape[-1])).reshape(*points.shape[:-1], 3)
        return found[..., 0], found[..., 1]

    def framed(self, poses: np.ndarray) -> np.ndarray:
        """Poses (..., 6) with the line straightened: station for x, offset for y, and yaw against it. NaN stays."""
        framed, found = poses.copy(), feet(self.table, poses.reshape(-1, 6)).reshape(*poses.shape[:-1], 3)
        framed[..., :2], framed[..., 3] = found[..., :2], wrap(poses[..., 3] - found[..., 2])
        return framed

    def follow(self, station: float, travel: np.ndarray, offset: ArrayLike = 0.0) -> np.ndarray:
        """Poses (T, 6), on level ground at height 0, of an actor that starts at `station`.

        `travel` (T,) is how far it has gone along its own line, which on a bend is not this one.
        """
        offsets, bends = np.broadcast_to(np.asarray(offset, float), travel.shape), np.zeros(len(travel))
        for _ in range(5):
            stations = station + travel + bends - travel[0]
            bends = np.r_[0, ((offsets[1:] + offsets[:-1]) / 2 * np.diff(self.heading(stations))).cumsum()]
        poses = np.zeros((len(travel), 6))
        poses[:, :2] = self.place(stations, offsets)
        poses[:, 3] = wrap(
            self.heading(stations) + np.arctan2(np.gradient(offsets), np.maximum(np.gradient(travel), 0.02))
        )
        return poses

    @cached_property
    def _bearings(self) -> np.ndarray:
        return self.table[:, HEADING].copy()


@kernel
def feet(table: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 3): the station, the offset and the line's heading there, for points (N, 2+). NaN gives NaN."""
    found, nearest = np.full((len(points), 3), np.nan), 0
    for row in range(len(points)):
        x, y = points[row, 0], points[row, 1]
        if np.isfinite(x + y):
            nearest = _nearest(table, x, y, nearest)
            station = table[nearest, STATION]
            # On a bend the foot is not square to the nearest point's heading, so it is found from there again.
            for _ in range(2):
                foot_x, foot_y, heading = point_at(table, station, nearest)
                cos, sin = math.cos(heading), math.sin(heading)
                station += (x - foot_x) * cos + (y - foot_y) * sin
            found[row, 0], found[row, 1] = station, (y - foot_y) * cos - (x - foot_x) * sin
            found[row, 2] = point_at(table, station, nearest)[2]
    return found


@kernel
def _placed(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    points = np.empty_like(places)
    for row in range(len(places)):
        (x, y, heading), offset = point_at(table, places[row, 0]), places[row, 1]
        points[row, X], points[row, Y] = x - offset * math.sin(heading), y + offset * math.cos(heading)
    return points


@inner
def point_at(table: np.ndarray, station: float, near: int = 0) -> tuple[float, float, float]:
    """x, y and heading. A row that is `near` saves most of the search."""
    low, high = 0, len(table) - 1
    if not table[low, STATION] < station < table[high, STATION]:
        end = high if station > 0 else low
        beyond, heading = station - table[end, STATION], table[end, HEADING]
        return table[end, X] + beyond * math.cos(heading), table[end, Y] + beyond * math.sin(heading), heading
    if 0 < near < high and table[near - 1, STATION] <= station < table[near + 1, STATION]:
        low, high = near - 1, near + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if table[middle, STATION] <= station else (low, middle)
    share = (station - table[low, STATION]) / (table[high, STATION] - table[low, STATION])
    return (
        table[low, X] + share * (table[high, X] - table[low, X]),
        table[low, Y] + share * (table[high, Y] - table[low, Y]),
        table[low, HEADING] + share * (table[high, HEADING] - table[low, HEADING]),
    )


@inner
def _nearest(table: np.ndarray, x: float, y: float, guess: int) -> int:
    for _ in range(3):
        heading = table[guess, HEADING]
        ahead = (x - table[guess, X]) * math.cos(heading) + (y - table[guess, Y]) * math.sin(heading)
        guess = min(max(guess + round(ahead / table[-1, STATION] * len(table)), 0), len(table) - 1)
    best, least = guess, _apart(table, guess, x, y)
    for stride in (32, 1):
        # The coarse pass only mends a poor guess.
        row = len(table) if stride > 1 and least < stride * SPACING else 0
        while row < len(table):
            apart = _apart(table, row, x, y)
            if apart < least:
                best, least = row, apart
            # No point can be nearer than the best until the line has gone as far as the difference.
            row += max(stride, int((apart - least) * _ROWS_A_METRE))
    return best


@inner
def _apart(table: np.ndarray, row: int, x: float, y: float) -> float:
    return math.sqrt((table[row, X] - x) ** 2 + (table[row, Y] - y) ** 2)


@kernel
def _corners(poses: np.ndarray) -> np.ndarray:
    """Two or more places, as complex numbers."""
    kept, count, yaw = np.empty(len(poses) + 1, np.complex128), 0, 0.0
    for pose in poses:
        point = complex(pose[0], pose[1])
        if np.isfinite(pose[0]) and (not count or abs(point - kept[count - 1]) >= _LEAST_MOVE):
            kept[count], count, yaw = point, count + 1, pose[3]
    if count == 1:
        kept[1], count = kept[0] + np.exp(1j * yaw), 2
    return kept[:count]


@kernel
def _smoothed(corners: np.ndarray) -> np.ndarray:
    """Points (N, 3) of cubics. Their tangent at each corner is that of the parabola through it and its neighbours."""
    rows = 1
    for side in range(len(corners) - 1):
        rows += math.ceil(abs(corners[side + 1] - corners[side]) / SPACING)
    points, row = np.zeros((rows, 3)), 0
    for side in range(len(corners) - 1):
        move = corners[side + 1] - corners[side]
        leaving, arriving = (
            (_tangent(corners, side) * abs(move) - move),
            (_tangent(corners, side + 1) * abs(move) - move),
        )
        count = math.ceil(abs(move) / SPACING)
        for part in range(count):
            u = part / count
            point = corners[side] + u * (move + (1 - u) * ((1 - u) * leaving - u * arriving))
            points[row, X], points[row, Y], row = point.real, point.imag, row + 1
    points[row, X], points[row, Y] = corners[-1].real, corners[-1].imag
    return points


@inner
def _tangent(corners: np.ndarray, corner: int) -> complex:
    if len(corners) == 2:
        return (corners[1] - corners[0]) / abs(corners[1] - corners[0])
    middle = min(max(corner, 1), len(corners) - 2)
    before, after = corners[middle] - corners[middle - 1], corners[middle + 1] - corners[middle]
    between = (before / abs(before) * abs(after) + after / abs(after) * abs(before)) / (abs(before) + abs(after))
    side = before if corner < middle else after
    return between if corner == middle else 2 * side / abs(side) - between


@kernel
def _tabled(points: np.ndarray, stations: np.ndarray) -> np.ndarray:
    table, heading = np.empty((len(points), 4)), 0.0
    for row in range(len(points)):
        before, after = max(row - 1, 0), min(row + 1, len(points) - 1)
        bearing = math.atan2(points[after, Y] - points[before, Y], points[after, X] - points[before, X])
        heading += (bearing - heading + math.pi) % (2 * math.pi) - math.pi
        table[row, X], table[row, Y], table[row, STATION], table[row, HEADING] = (
            points[row, X],
            points[row, Y],
            stations[row],
            heading,
        )
    return table
