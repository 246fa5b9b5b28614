"""A speed profile as pieces of constant jerk."""

import math
from itertools import pairwise
from typing import NamedTuple

from lw_core.scene.storyboard.actions import DynamicConstraints
from lw_core.simulation.script.actions.dynamics import hardest, limit, seconds_for

Entries = list[tuple[float | None, float]]
"""The seconds since the entry before, or None for as soon as can be; and a speed."""


class Piece(NamedTuple):
    seconds: float
    speed: float
    acceleration: float
    jerk: float = 0.0

    def speed_after(self, seconds: float) -> float:
        return self.speed + (self.acceleration + self.jerk * seconds / 2) * seconds


def straight(speed: float, entries: Entries, limits: DynamicConstraints, *, limited: bool = False) -> list[Piece]:
    """From entry to entry. The limits only give the times that are left open, unless it is `limited`."""
    pieces = []
    for time, target in entries:
        least = seconds_for(target - speed, hardest(limits, speed, target))
        seconds = least if time is None else max(time, least * limited)
        pieces.append(Piece(seconds, speed, (target - speed) / seconds if seconds > 0 else 0.0))
        speed = target
    return pieces


def jerk_limited(speed: float, acceleration: float, entries: Entries, limits: DynamicConstraints) -> list[Piece]:
    """The straight profile with its corners rounded. It starts at `speed`, and ends level at the last entry's."""
    if entries and entries[0][0] == 0:
        entries = entries[1:] if len(entries) > 1 else [(None, entries[0][1])]
    lines = [line for line in straight(speed, entries, limits, limited=True) if 0 < line.seconds < math.inf]
    if not lines:
        return []
    slopes, lengths = [acceleration, *(line.acceleration for line in lines), 0.0], [line.seconds for line in lines]
    first_change, last_change = slopes[1] * lengths[0], slopes[-2] * lengths[-1]
    # The first and the last corner lie inside the profile, so their lines are steeper, or else they last longer.
    for _ in range(_ROUNDS):
        first, last = _corner(slopes[0], slopes[1], limits), _corner(slopes[-2], 0.0, limits)
        for row, change in {1: first_change, len(lines): last_change}.items():
            lost = (first * (row == 1) + last * (row == len(lines))) / 2
            change -= acceleration * first / 2 * (row == 1)
            steepest = limit(limits.max_acceleration if change > 0 else limits.max_deceleration)
            run = max(lines[row - 1].seconds - lost, seconds_for(change, steepest), lost, 1e-6)
            slopes[row], lengths[row - 1] = (slopes[row] + change / run) / 2, run + lost
    corners = [_corner(before, after, limits) for before, after in pairwise(slopes)]
    pieces = []
    for row, corner in enumerate(corners):
        pieces.append(Piece(corner, speed, slopes[row], (slopes[row + 1] - slopes[row]) / corner if corner else 0.0))
        speed = pieces[-1].speed_after(corner)
        if row < len(lines):
            taken = corner * (0.5 + 0.5 * (row == 0)) + corners[row + 1] * (0.5 + 0.5 * (row == len(lines) - 1))
            pieces.append(Piece(max(lengths[row] - taken, 0.0), speed, slopes[row + 1]))
            speed = pieces[-1].speed_after(pieces[-1].seconds)
    return pieces


_ROUNDS = 60


def _corner(before: float, after: float, limits: DynamicConstraints) -> float:
    """The seconds that it takes to go from one acceleration to another."""
    jerk = limit(limits.max_acceleration_rate if after > before else limits.max_deceleration_rate)
    return abs(after - before) / jerk if jerk else 0.0
