"""The arithmetic of driving along a sampled line, compiled. One step and a long stretch of steps share it."""

import math

import numba
import numpy as np

COLUMNS = 6
S, X, Y, Z, HEADING, SLANT = range(COLUMNS)
"""A line is a table of these. The slant is how far along its road a metre of a lane leads that shifts sideways."""
Sample = tuple[float, float, float, float, float]
"""x, y, z, heading and slope."""
Stance = tuple[float, float, float, float, float]
"""x, y, z, yaw and pitch of an actor's reference point."""


@numba.njit(cache=True, nogil=True)
def _row_of(table: np.ndarray, s: float) -> tuple[int, float]:
    low, high = 0, len(table) - 1
    if s < table[low, S]:
        return low, 0.0
    if not s < table[high, S]:
        return high - 1, 1.0
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if s < table[middle, S] else (middle, high)
    return low, (s - table[low, S]) / (table[high, S] - table[low, S])


@numba.njit(cache=True, nogil=True, inline="always")
def _blend(table: np.ndarray, row: int, share: float, column: int) -> float:
    return table[row, column] + share * (table[row + 1, column] - table[row, column])


@numba.njit(cache=True, nogil=True)
def _value(table: np.ndarray, s: float, column: int) -> float:
    row, share = _row_of(table, s)
    return _blend(table, row, share, column)


@numba.njit(cache=True, nogil=True)
def between(table: np.ndarray, row: int, share: float) -> Sample:
    slope = (table[row + 1, Z] - table[row, Z]) / (table[row + 1, S] - table[row, S] + 1e-6)
    x, y, z = _blend(table, row, share, X), _blend(table, row, share, Y), _blend(table, row, share, Z)
    return x, y, z, _blend(table, row, share, HEADING), slope


@numba.njit(cache=True, nogil=True)
def sample(table: np.ndarray, s: float, t: float) -> Sample:
    """So far along the line, and so far to its left."""
    row, share = _row_of(table, s)
    x, y, z, heading, slope = between(table, row, share)
    beyond = min(s, 0.0) + max(s - table[-1, S], 0.0)
    if beyond or t:
        cos, sin = math.cos(heading), math.sin(heading)
        x, y = x + beyond * cos - t * sin, y + beyond * sin + t * cos
    return x, y, z, heading, 0.0 if beyond else slope


@numba.njit(cache=True, nogil=True)
def project(table: np.ndarray, x: float, y: float, near: float) -> tuple[float, float]:
    aside = 0.0
    for _ in range(4):
        foot_x, foot_y, _, heading, _ = sample(table, near, 0.0)
        cos, sin = math.cos(heading), math.sin(heading)
        along, aside = (x - foot_x) * cos + (y - foot_y) * sin, (y - foot_y) * cos - (x - foot_x) * sin
        near += along
        if abs(along) < 1e-3:
            break
    return near, aside


@numba.njit(cache=True, nogil=True)
def gain(table: np.ndarray, s: float, distance: float, t: float, by_road: bool) -> float:
    """How far along the line an actor gets that drives so far at that t. Its own line is shorter inside a bend."""
    if by_road:
        distance /= _value(table, s + distance / 2, SLANT)
    if t and distance:
        bend = (_value(table, s + distance, HEADING) - _value(table, s, HEADING)) / distance
        distance /= max(1 - bend * t, 0.1)
    return distance


@numba.njit(cache=True, nogil=True)
def stance(table: np.ndarray, s: float, t: float, askew: float) -> Stance:
    x, y, z, heading, slope = sample(table, s, t)
    return x, y, z, heading + askew, -math.atan(slope * math.cos(askew)) if slope else 0.0


@numba.njit(cache=True, nogil=True)
def box_pose(
    x: float, y: float, z: float, yaw: float, pitch: float, ahead: float, aside: float, up: float
) -> tuple[float, float, float, float, float, float]:
    """Of a box whose centre lies so far ahead of, aside from and above the reference point."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    height = up - ahead * math.tan(pitch) if pitch else up
    yaw = (yaw + math.pi) % math.tau - math.pi
    return x + ahead * cos - aside * sin, y + ahead * sin + aside * cos, z + height, yaw, pitch, 0.0


@numba.njit(cache=True, nogil=True)
def cruise(
    table: np.ndarray,
    s: float,
    t: float,
    askew: float,
    distance: float,
    by_road: bool,
    centre: tuple[float, float, float],
    poses: np.ndarray,
) -> np.ndarray:
    """Fill `poses` (T, 6) with a box that drives `distance` a step. Returns its s at each, up to the line's end."""
    stations = np.empty(len(poses))
    for step in range(len(poses)):
        s += gain(table, s, distance, t, by_road)
        if not 0 <= s <= table[-1, S]:
            return stations[:step]
        x, y, z, yaw, pitch = stance(table, s, t, askew)
        stations[step] = s
        for column, value in enumerate(box_pose(x, y, z, yaw, pitch, centre[0], centre[1], centre[2])):
            poses[step, column] = value
    return stations


@numba.njit(cache=True, nogil=True)
def separation(
    x: float, y: float, yaw: float, box: np.ndarray, other_x: float, other_y: float, other_yaw: float, other: np.ndarray
) -> float:
    """Of two actors. A box is its centre, ahead and aside, and half its length and width."""
    own_x, own_y = box_pose(x, y, 0.0, yaw, 0.0, box[0], box[1], 0.0)[:2]
    its_x, its_y = box_pose(other_x, other_y, 0.0, other_yaw, 0.0, other[0], other[1], 0.0)[:2]
    dx, dy, widest = its_x - own_x, its_y - own_y, -math.inf
    cos, sin = abs(math.cos(other_yaw - yaw)), abs(math.sin(other_yaw - yaw))
    for heading, own, rest in ((yaw, box, other), (other_yaw, other, box)):
        along, aside = dx * math.cos(heading) + dy * math.sin(heading), dy * math.cos(heading) - dx * math.sin(heading)
        widest = max(widest, abs(along) - own[2] - rest[2] * cos - rest[3] * sin)
        widest = max(widest, abs(aside) - own[3] - rest[2] * sin - rest[3] * cos)
    return widest
