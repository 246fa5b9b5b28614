"""When, and how nearly, two moving boxes touch. Poses are (T, 6) with NaN where an actor is absent."""

import math

import numba
import numpy as np

from lw_core.scene.lattice import RATE

DISTANCE, TTC, THW, DRAC = range(4)
"""The columns of an encounter's series."""
SUBSTEPS = 4
"""Between two frames a box is swept exactly along its line, and turned in this many steps."""
PET_STEPS = 10 * RATE
"""Two actors that pass a place further apart in time than this have no PET."""
_CROSSING_ANGLE = math.radians(25)
CROSSING = math.cos(_CROSSING_ANGLE)
Box = tuple[float, float, float, float, float, float]
"""x, y, the yaw's cosine and sine, and half the length and width."""


@numba.njit(cache=True, nogil=True)
def _box(poses: np.ndarray, size: np.ndarray, step: int, share: float, turn: float) -> Box:
    x, y, yaw = poses[step, 0], poses[step, 1], poses[step, 3]
    if turn > 0:
        x, y = x + share * (poses[step + 1, 0] - x), y + share * (poses[step + 1, 1] - y)
        yaw += turn * ((poses[step + 1, 3] - yaw + math.pi) % (2 * math.pi) - math.pi)
    return x, y, math.cos(yaw), math.sin(yaw), size[0] / 2, size[1] / 2


@numba.njit(cache=True, nogil=True)
def _touching(a: Box, b: Box, vx: float, vy: float) -> tuple[float, float]:
    """The times between which `b`, moving at that velocity, touches `a`. The first is the later if it never does."""
    first, last = -math.inf, math.inf
    for ux, uy in ((a[2], a[3]), (-a[3], a[2]), (b[2], b[3]), (-b[3], b[2])):
        reach = a[4] * abs(ux * a[2] + uy * a[3]) + a[5] * abs(uy * a[2] - ux * a[3])
        reach += b[4] * abs(ux * b[2] + uy * b[3]) + b[5] * abs(uy * b[2] - ux * b[3])
        offset, speed = ux * (b[0] - a[0]) + uy * (b[1] - a[1]), ux * vx + uy * vy
        if abs(speed) > 1e-6:
            one, two = (-reach - offset) / speed, (reach - offset) / speed
            first, last = max(first, min(one, two)), min(last, max(one, two))
        elif abs(offset) > reach:
            return math.inf, -math.inf
    return first, last


@numba.njit(cache=True, nogil=True)
def _time_to_touch(a: Box, b: Box, vx: float, vy: float) -> float:
    first, last = _touching(a, b, vx, vy)
    return max(first, 0.0) if first <= last and last >= 0 else math.nan


@numba.njit(cache=True, nogil=True)
def _distance(a: Box, b: Box) -> float:
    if _time_to_touch(a, b, 0.0, 0.0) == 0:
        return 0.0
    least = math.inf
    for own, other in ((a, b), (b, a)):
        for along, across in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            x = other[0] - own[0] + along * other[4] * other[2] - across * other[5] * other[3]
            y = other[1] - own[1] + along * other[4] * other[3] + across * other[5] * other[2]
            ahead, aside = abs(x * own[2] + y * own[3]) - own[4], abs(y * own[2] - x * own[3]) - own[5]
            least = min(least, max(ahead, 0.0) ** 2 + max(aside, 0.0) ** 2)
    return math.sqrt(least)


@numba.njit(cache=True, nogil=True)
def _velocity(poses: np.ndarray, step: int) -> tuple[float, float]:
    before = step - 1 if step > 0 and not math.isnan(poses[step - 1, 0]) else step
    after = step + 1 if step + 1 < len(poses) and not math.isnan(poses[step + 1, 0]) else step
    scale = RATE / max(after - before, 1)
    return (poses[after, 0] - poses[before, 0]) * scale, (poses[after, 1] - poses[before, 1]) * scale


@numba.njit(cache=True, nogil=True)
def encounter(
    ego: np.ndarray, ego_size: np.ndarray, other: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, float, float, float, float]:
    """Series (T, 4), the step of the first contact and its speed, and the least distance and its step.

    Steps are fractional, and whatever is undefined is NaN. Nothing is measured after the contact.
    """
    series = np.full((len(ego), 4), np.nan)
    least, least_at = math.inf, math.nan
    for step in range(len(ego)):
        # The slack keeps a child on a kerb in play, and a car on a bridge out of it.
        if not abs(other[step, 2] - ego[step, 2]) < (ego_size[2] + size[2]) / 2 + 0.1 * math.hypot(
            other[step, 0] - ego[step, 0], other[step, 1] - ego[step, 1]
        ):
            continue
        a, b = _box(ego, ego_size, step, 0.0, 0.0), _box(other, size, step, 0.0, 0.0)
        (ex, ey), (ox, oy) = _velocity(ego, step), _velocity(other, step)
        closing, gap = math.hypot(ox - ex, oy - ey), _distance(a, b)
        ttc = _time_to_touch(a, b, ox - ex, oy - ey)
        series[step, DISTANCE], series[step, TTC] = gap, ttc
        if gap == 0:
            return series, float(step), closing, 0.0, float(step)
        series[step, DRAC] = closing / (2 * max(ttc, 1e-9)) if ttc >= 0 else math.nan
        if a[2] * b[2] + a[3] * b[3] > CROSSING:
            series[step, THW] = _time_to_touch(a, b, -ex, -ey)
        if gap < least:
            least, least_at = gap, float(step)
        if step + 1 == len(ego) or math.isnan(other[step + 1, 0] + ego[step + 1, 0]):
            continue
        dx = other[step + 1, 0] - other[step, 0] - ego[step + 1, 0] + ego[step, 0]
        dy = other[step + 1, 1] - other[step, 1] - ego[step + 1, 1] + ego[step, 1]
        if gap - math.hypot(dx, dy) > min(least, 5.0) + 0.5:
            continue
        for part in range(SUBSTEPS):
            share, turn = part / SUBSTEPS, (part + 0.5) / SUBSTEPS
            a, b = _box(ego, ego_size, step, share, turn), _box(other, size, step, share, turn)
            hit = _time_to_touch(a, b, dx, dy)
            if hit <= 1 / SUBSTEPS:
                (fx, fy), (px, py) = _velocity(ego, step + 1), _velocity(other, step + 1)
                speed = closing + (share + hit) * (math.hypot(px - fx, py - fy) - closing)
                return series, step + share + hit, speed, 0.0, step + share + hit
            between = _distance(a, b)
            if part > 0 and between < least:
                least, least_at = between, step + share
    return series, math.nan, math.nan, least, least_at


@numba.njit(cache=True, nogil=True)
def _greatest_changes(poses: np.ndarray) -> tuple[float, float]:
    """Of place and of yaw, from one pose that is there to the next. Neither is 0."""
    move, turn, last = 1e-12, 1e-12, -1
    for step in range(len(poses)):
        if not math.isnan(poses[step, 0]):
            if last >= 0:
                move = max(move, abs(poses[step, 0] - poses[last, 0]) + abs(poses[step, 1] - poses[last, 1]))
                swing = abs(poses[step, 3] - poses[last, 3])
                turn = max(turn, min(swing, abs(swing - 2 * math.pi)))
            last = step
    return move, turn


@numba.njit(cache=True, nogil=True)
def _in_path(own: np.ndarray, own_size: np.ndarray, other: np.ndarray, size: np.ndarray) -> tuple[float, float]:
    """The steps at which `own` enters and leaves the ground that `other` covers on a crossing path."""
    entry, leaving = math.inf, -math.inf
    reach = (math.hypot(own_size[0], own_size[1]) + math.hypot(size[0], size[1])) / 2
    left, right = np.nanmin(other[:, 0]), np.nanmax(other[:, 0])
    low, high = np.nanmin(other[:, 1]), np.nanmax(other[:, 1])
    longest_move, sharpest_turn = _greatest_changes(other)
    for i in range(len(own) - 1):
        x, y, dx, dy = own[i, 0], own[i, 1], own[i + 1, 0] - own[i, 0], own[i + 1, 1] - own[i, 1]
        near = reach + math.hypot(dx, dy)
        if not (left - near < x < right + near and low - near < y < high + near):
            continue
        j, stop = max(i - PET_STEPS, 0), min(i + PET_STEPS, len(other))
        while j < stop:
            too_far = math.sqrt((other[j, 0] - x) ** 2 + (other[j, 1] - y) ** 2) - near
            too_parallel = _CROSSING_ANGLE - abs((own[i, 3] - other[j, 3] + math.pi / 2) % math.pi - math.pi / 2)
            if too_far < 0 and too_parallel <= 0:
                first, last = _touching(_box(other, size, j, 0.0, 0.0), _box(own, own_size, i, 0.0, 0.0), dx, dy)
                if max(first, 0.0) <= min(last, 1.0):
                    entry, leaving = min(entry, i + max(first, 0.0)), max(leaving, i + min(last, 1.0))
            # The other needs so many steps to come near, and to turn across.
            steps = max(too_far / longest_move, too_parallel / sharpest_turn)
            j += int(min(steps, len(other))) if steps > 1 else 1
    return entry, leaving


@numba.njit(cache=True, nogil=True)
def encroachment(ego: np.ndarray, ego_size: np.ndarray, other: np.ndarray, size: np.ndarray) -> tuple[float, float]:
    """PET in seconds, and the step at which the second actor enters. NaN unless one leaves before the other enters."""
    ego_in, ego_out = _in_path(ego, ego_size, other, size)
    if ego_in > ego_out:
        return math.nan, math.nan
    other_in, other_out = _in_path(other, size, ego, ego_size)
    steps = max(other_in - ego_out, ego_in - other_out)
    return (steps / RATE, max(ego_in, other_in)) if 0 < steps < math.inf else (math.nan, math.nan)


@numba.njit(cache=True, nogil=True)
def first_overlaps(
    these: np.ndarray, these_sizes: np.ndarray, those: np.ndarray, those_sizes: np.ndarray, margin: float
) -> np.ndarray:
    """(N, M): the first step at which each of poses (N, T, 6) is within `margin` of each of (M, T, 6), or -1."""
    found = np.full((len(these), len(those)), -1)
    for n in range(len(these)):
        grown = these_sizes[n] + 2 * margin
        for m in range(len(those)):
            one, two, size = these[n], those[m], those_sizes[m]
            reach = (math.hypot(grown[0], grown[1]) + math.hypot(size[0], size[1])) ** 2 / 4
            for step in range(len(one)):
                if (
                    (one[step, 0] - two[step, 0]) ** 2 + (one[step, 1] - two[step, 1]) ** 2 < reach
                    and abs(one[step, 2] - two[step, 2]) < (grown[2] + size[2]) / 2
                    and _time_to_touch(_box(one, grown, step, 0.0, 0.0), _box(two, size, step, 0.0, 0.0), 0.0, 0.0) == 0
                ):
                    found[n, m] = step
                    break
    return found
