"""A recorded vehicle's situation on one of its possible paths, as the forecast network is told it."""

import numpy as np

from lw_core.generation.motion import paths as P
from lw_core.generation.motion.lines import on_one_level
from lw_core.generation.motion.paths import place, project
from lw_core.models.forecast import STRETCHES
from lw_core.models.kernels import Record, inner, kernel
from lw_core.models.motion_inputs import FAR, GREEN, NO_STOP

SQUEEZE = 0.9
"""A vehicle that stands is no leader unless it juts this many metres into the way."""
BESIDE, SAME_ROAD, FLOW_REACH = 5.5, 15.0, 60.0
"""In metres: to either side for the next lane and for the road, and along that."""


@kernel
def describe(everyone: np.ndarray, row: int, path: np.ndarray, signals: np.ndarray, situations: np.ndarray) -> None:
    """Fill in the one situation, but for its past speeds. The path has just been laid from where the vehicle is."""
    me, seen, here = everyone[row], situations[0], P.BEHIND
    seen.length, seen.cycles, seen.on_lanes, seen.limit = (
        me.length,
        me.cycles,
        path[here, P.LANE] >= 0,
        path[here, P.LIMIT],
    )
    for number in range(len(STRETCHES) - 1):
        start, end = place(path, here + STRETCHES[number], 0.0), place(path, here + STRETCHES[number + 1], 0.0)
        seen.turns[number] = end[2] - start[2]
    sight = min(60 + 6 * me.speed, len(path) - here - 20)
    _see_junction(path, here + me.length / 2, sight, signals, seen)
    seen.flow, seen.leaders[0].gap, seen.leaders[1].gap, seen.beside.gap = np.nan, FAR, FAR, FAR
    for number in range(len(everyone)):
        other = everyone[number]
        if number != row and other.present and not other.walks and on_one_level(me, other):
            _see_other(me, other, path, sight, seen)


@inner
def _see_junction(path: np.ndarray, front: float, sight: float, signals: np.ndarray, seen: Record) -> None:
    seen.stop_gap, seen.stop_kind, seen.junction_gap, seen.in_junction = FAR, NO_STOP, FAR, path[int(front), P.ZONE]
    for row in range(int(front), int(front + sight)):
        signal = int(path[row, P.SIGNAL])
        is_line = signal >= 0 and signal != path[row + 1, P.SIGNAL]
        if is_line and seen.stop_kind <= GREEN and signals[signal, 0] > seen.stop_kind:
            seen.stop_gap, seen.stop_kind = row - front, signals[signal, 0]
        if path[row + 1, P.ZONE] > path[row, P.ZONE] and seen.junction_gap == FAR:
            seen.junction_gap = row + 1 - front


@inner
def _see_other(me: Record, other: Record, path: np.ndarray, sight: float, seen: Record) -> None:
    speed = 0.0 if np.isnan(other.speed) else other.speed
    if speed > 2 and seen.junction_gap < FAR:
        x, y, heading = place(path, P.BEHIND + me.length / 2 + seen.junction_gap, 0.0)
        cos, sin = np.cos(heading), np.sin(heading)
        ahead, aside = cos * (other.x - x) + sin * (other.y - y), cos * (other.y - y) - sin * (other.x - x)
        across = np.sin(other.yaw - heading)
        if abs(across) > 0.8 and 0 < ahead < 30 and -8 - 1.5 * speed < aside * np.sign(across) < 12:
            seen.crossing = 1
    s, t = project(path, other.x, other.y, P.BEHIND - FLOW_REACH, P.BEHIND + sight, SAME_ROAD)
    if s < 0:
        return
    along = np.cos(other.yaw - place(path, s, 0.0)[2])
    if abs(along) > 0.8 and abs(s - P.BEHIND) < FLOW_REACH and speed > 2 and not speed < seen.flow:
        seen.flow = speed
    if s < P.BEHIND or (along < 0.7 and not other.fixed):
        return
    gap, overlap = s - P.BEHIND - (me.length + other.length) / 2, (me.width + other.width) / 2 - abs(t)
    first, second = seen.leaders[0], seen.leaders[1]
    if overlap > (SQUEEZE if other.fixed else 0.0):
        if gap < first.gap:
            second.gap, second.speed, second.acceleration = first.gap, first.speed, first.acceleration
            first.gap, first.speed, first.acceleration = gap, speed, other.acceleration
        elif gap < second.gap:
            second.gap, second.speed, second.acceleration = gap, speed, other.acceleration
    elif abs(t) < BESIDE and not other.fixed and gap < seen.beside.gap:
        seen.beside.gap, seen.beside.speed, seen.beside.acceleration = gap, speed, other.acceleration
