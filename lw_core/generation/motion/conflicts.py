"""Where two actors' paths cross or merge, and which of them has right of way there."""

import numpy as np

from lw_core.generation.motion import paths as P
from lw_core.generation.motion.lines import offset_after, on_one_level
from lw_core.generation.motion.paths import place, project
from lw_core.models import motion_inputs as inputs
from lw_core.models.kernels import Record, inner, kernel
from lw_core.models.motion_inputs import CONFLICTS, FAR, braking_needed

CORRIDOR = 48
"""The points that stand for where an actor is about to go."""
_STEP, _REACH, _HOLD, _QUEUE, _FROM, _TO = range(6)
"""About a corridor: its points' spacing, its length, the gap to the hold line, and that to a standing leader;
and the stretch of it that is in junctions, which is infinite for one that is on no lane."""


@inner
def lay_corridor(me: Record, path: np.ndarray, view: Record, points: np.ndarray, corridor: np.ndarray) -> None:
    """From its tail to as far as it may get in some seconds, which is no further than a light that it can stop at."""
    reach = 0.0 if me.fixed else 22.0 if me.walks else min(25 + 6.5 * me.speed, 130.0)
    corridor[_HOLD], corridor[_QUEUE], corridor[_FROM], corridor[_TO] = FAR, FAR, -np.inf, np.inf
    if me.driven:
        stops = view.stop_kind > inputs.GREEN and braking_needed(me.speed, view.stop_gap + 0.5, 0.0) < (
            2.5 if view.stop_kind == inputs.AMBER else 5
        )
        reach = min(reach, view.stop_gap if stops else FAR, view.end_gap)
        leader = view.leaders[0]
        corridor[_HOLD], corridor[_QUEUE] = view.hold_gap, leader.gap if abs(leader.speed) < 1 else FAR
    else:
        reach = min(reach, me.laid_to - me.station)
    corridor[_REACH] = reach = max(reach, 0.0)
    corridor[_STEP] = step = (reach + me.length) / (CORRIDOR - 1)
    if me.driven and me.on_network:
        corridor[_FROM], corridor[_TO] = FAR, -FAR
        for row in range(
            max(int(me.station - me.length), 0), min(int(me.station + me.length / 2 + reach) + 1, len(path))
        ):
            if path[row, P.ZONE]:
                corridor[_FROM], corridor[_TO] = min(corridor[_FROM], row - me.station - 3), row - me.station + 14
    for number in range(CORRIDOR if reach else 0):
        distance = number * step - me.length / 2
        x, y, heading = place(path, me.station + distance, offset_after(me, me.offset, distance))
        points[number, 0], points[number, 1], points[number, 2] = x, y, heading


@inner
def _sweep(agent: Record, path: np.ndarray, station: float) -> float:
    """Half the width that it takes up, which is more in a bend."""
    return agent.width / 2 + min(
        0.11 * agent.length**2 * abs(path[min(max(int(station), 0), len(path) - 1), P.BEND]), 1.5
    )


@inner
def _rank(agent: Record, path: np.ndarray, entry: float) -> float:
    if not agent.driven or agent.ignores >= 0:
        return P.FIRST - 1
    if agent.has_priority:
        return P.FIRST / 2
    row = min(max(int(agent.station + agent.length / 2 + entry), 0), len(path) - 4)
    return path[row + 2, P.RANK] if agent.walks else max(path[row, P.RANK], path[row + 3, P.RANK])


@inner
def see_conflicts(
    everyone: np.ndarray, row: int, paths: np.ndarray, points: np.ndarray, corridors: np.ndarray, view: Record
) -> None:
    me, path, reach = everyone[row], paths[row], corridors[row, _REACH]
    for number in range(len(everyone) if reach else 0):
        other, step = everyone[number], corridors[number, _STEP]
        if number == row or number == me.ignores or not other.present or not corridors[number, _REACH]:
            continue
        apart = np.sqrt((other.x - me.x) ** 2 + (other.y - me.y) ** 2) - (me.length + other.length) / 2
        if (me.walks and other.walks and apart > 4) or apart > reach + corridors[number, _REACH] or other.waited > 2:
            continue
        point, stop = 0, CORRIDOR
        if np.isfinite(corridors[row, _TO]) and np.isfinite(corridors[number, _TO]):
            # Those who keep to lanes and sidewalks meet only in junctions and where people cross.
            if corridors[row, _TO] > -FAR and corridors[number, _TO] > -FAR and not (me.walks or other.walks):
                point = max(int((corridors[number, _FROM] + other.length / 2) / step), 0)
                stop = min(int((corridors[number, _TO] + other.length / 2) / step) + 1, stop)
            elif not (
                (me.walks and (other.walks or corridors[row, _TO] > -FAR))
                or (other.walks and corridors[number, _TO] > -FAR)
            ):
                continue
        first, last, low, high, along = -1, -1, FAR, -FAR, 0.0
        while point < stop:
            x, y, heading = points[number, point, 0], points[number, point, 1], points[number, point, 2]
            s, t = project(
                path, x, y, me.station - me.length / 2, me.station + me.length / 2 + reach, 4.5 + abs(me.offset)
            )
            hit = False
            if s >= 0 and -me.length / 2 - 0.5 < s - me.station < me.length / 2 + reach + 0.5:
                turn = heading - path[min(int(s), len(path) - 1), P.HEADING]
                theirs = _sweep(other, paths[number], other.station + point * step - other.length / 2)
                across, mine = abs(np.sin(turn)), _sweep(me, path, s)
                room = mine + theirs * abs(np.cos(turn)) + 0.1 + across * max(0.5, step / 2 - mine + 0.1)
                hit = abs(t - offset_after(me, me.offset, s - me.station)) < room
                if hit:
                    if first < 0:
                        first, along = point, np.cos(turn)
                    spread = theirs * across + 0.3
                    last, low, high = point, min(low, s - me.station - spread), max(high, s - me.station + spread)
            if first >= 0 and (not hit or high - low > 16):
                break
            clear = 0.0 if hit else abs(t) - abs(me.offset) - 3.5
            point += max(int(clear / step), 1)
        if first < 0 or not on_one_level(me, other):
            continue
        entry, other_entry = low - me.length / 2, (first - 0.5) * step - other.length
        in_line = along > 0.7 and (
            first * step < other.length / 2 + step or (low < 0 and np.cos(other.yaw - me.yaw) > 0.7)
        )
        head_on = along < -0.9 and high - low > 15
        if in_line or head_on or corridors[number, _QUEUE] < other_entry - 0.5:
            continue
        merges = along > 0.3 and high - low > 12
        worst = 0
        for slot in range(CONFLICTS):
            if _remoteness(view.conflicts[slot]) > _remoteness(view.conflicts[worst]):
                worst = slot
        conflict = view.conflicts[worst]
        if _remoteness(conflict) < max(entry, 0.0) / 8 + max(other_entry, 0.0) / (other.speed + 2):
            continue
        conflict.entry, conflict.other_entry, conflict.merges = entry, other_entry, merges
        conflict.exit = (low + 6 if merges else high) + me.length / 2
        conflict.other_exit = first * step + 6 if merges else (last + 0.5) * step
        conflict.speed, conflict.acceleration, conflict.walks = other.speed, other.acceleration, other.walks
        conflict.other_hold = corridors[number, _HOLD]
        order = np.sign(_rank(other, paths[number], other_entry) - _rank(me, path, entry))
        conflict.priority = order if order else 0.1 * np.sign(number - row)


@inner
def _remoteness(conflict: Record) -> float:
    """In seconds, roughly. An empty slot's is the greatest."""
    if conflict.entry >= FAR:
        return FAR
    return max(conflict.entry, 0.0) / 8 + max(conflict.other_entry, 0.0) / (conflict.speed + 2)


@kernel
def lay_expected(agents: np.ndarray, expected: np.ndarray, paths: np.ndarray) -> None:
    """Paths for the agents (N,) that G_M does not drive: through `expected` (N, K, 2), or else coasting on."""
    rows = np.zeros((expected.shape[1] + 8, P.COLUMNS), np.float32)
    for number in range(len(agents)):
        me = agents[number]
        if not me.present or me.driven or me.fixed:
            continue
        rows[0, P.X], rows[0, P.Y] = me.x - np.cos(me.yaw), me.y - np.sin(me.yaw)
        rows[1, P.X], rows[1, P.Y], count = me.x, me.y, 2
        for x, y in expected[number]:
            if np.hypot(x - rows[count - 1, P.X], y - rows[count - 1, P.Y]) > 0.7:
                rows[count, P.X], rows[count, P.Y], count = x, y, count + 1
        for second in range(6 if not expected.shape[1] or np.isnan(expected[number, 0, 0]) else 0):
            heading = me.yaw + me.curvature * me.speed * min(second + 0.5, 1.0)
            rows[count, P.X] = rows[count - 1, P.X] + me.speed * np.cos(heading)
            rows[count, P.Y], count = rows[count - 1, P.Y] + me.speed * np.sin(heading), count + 1
        me.laid_to = P.lay(rows[:count], -9.0, 0, paths[number, :150])
        me.station, me.offset, me.line, me.routed = 10.0, 0.0, 0.0, False
