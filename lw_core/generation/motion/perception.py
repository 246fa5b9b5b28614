"""Each driven actor's view of its path and of the others. It measures, and decides nothing but the line to follow."""

import numpy as np

from lw_core.generation.motion import paths as P
from lw_core.generation.motion.paths import place, project, wrapped
from lw_core.models import motion_inputs as inputs
from lw_core.models.kernels import inner, kernel
from lw_core.models.motion_inputs import CONFLICTS, FAR, LOOKAHEADS, VIEW, braking_behind, braking_needed, lookahead
from lw_core.simulation.vehicle import REAR_AXLE

NUDGE, WALKERS_NUDGE = 0.8, 1.1
"""How far, in metres, an actor moves within its lane to pass what juts into it."""
CORRIDOR = 48
"""The points that stand for where an actor is about to go."""
_STEP, _REACH, _HOLD, _QUEUE, _FROM, _TO = range(6)
"""About a corridor: its points' spacing, its length, the gap to the hold line, and that to a standing leader;
and the stretch of it that is in junctions, which is infinite for one that is on no lane."""


def _blank_view() -> np.ndarray:
    view = np.zeros(1, VIEW)
    for name in ("limit_gap", "bend_gap", "due_in", "stop_gap", "end_gap", "hold_gap", "junction_exit", "need_gap"):
        view[name] = FAR
    view["leaders"]["gap"] = view["sides"]["ahead"]["gap"] = view["sides"]["behind"]["gap"] = FAR
    view["conflicts"]["entry"] = FAR
    return view.view(float)


_BLANK = _blank_view()


def perceive(
    agents: np.ndarray, paths: np.ndarray, signals: np.ndarray, unposted: np.ndarray, due: np.ndarray
) -> np.ndarray:
    """Views (worlds, actors), filled in for the driven agents of the worlds that are `due`.

    Their `line` and `served` are updated. `unposted` is each world's speed limit where its lanes have none.
    """
    views = np.tile(_BLANK, (*agents.shape, 1)).view(VIEW)[..., 0]
    _perceive(agents, paths, signals, unposted, due, views)
    return views


@kernel
def _perceive(
    agents: np.ndarray, paths: np.ndarray, signals: np.ndarray, unposted: np.ndarray, due: np.ndarray, views: np.ndarray
) -> None:
    count = agents.shape[1]
    points, corridors, seen = np.empty((count, CORRIDOR, 3)), np.empty((count, 6)), np.empty((count, 6))
    for world in range(len(agents)):
        if not due[world]:
            continue
        everyone, own, view = agents[world], paths[world], views[world]
        for row in range(count):
            me = everyone[row]
            if me.present and me.driven:
                _see_self(me, view[row])
                _see_road(me, own[row], signals[world], unposted[world], view[row])
                _project_others(everyone, row, own[row], seen)
                _choose_line(everyone, row, own[row], seen)
                _see_line(me, own[row], view[row])
                _see_neighbours(everyone, row, own[row], seen, view[row])
            if me.present:
                _lay_corridor(me, own[row], view[row], points[row], corridors[row])
        for row in range(count):
            if everyone[row].present and everyone[row].driven:
                _see_conflicts(everyone, row, own, points, corridors, view[row])


@kernel
def track_stations(agents: np.ndarray, paths: np.ndarray) -> None:
    """Bring the stations and offsets of agents (N,) up to date. One that has lost its path is no longer `routed`."""
    for row in range(len(agents)):
        me = agents[row]
        if me.present and me.routed:
            reach = abs(me.offset) + (1.0 if me.walks else 3.0)
            s, t = project(paths[row], me.x, me.y, me.station - 1, me.station + me.speed + 6, reach)
            me.routed, me.station, me.offset = s >= 0, s, t


@inner
def _see_self(me: np.void, view: np.void) -> None:
    view.speed, view.acceleration, view.curvature = me.speed, me.acceleration, me.curvature
    view.length, view.width, view.walks, view.cycles = me.length, me.width, me.walks, me.cycles
    view.assertiveness, view.waited, view.settled = me.assertiveness, min(me.waited, 40.0), me.settled
    front = me.station + me.length / 2
    view.end_gap, view.need, view.need_gap = min(me.end - front, FAR), me.need, min(me.need_by - front, FAR)
    if me.due_in < FAR:
        view.due_gap, view.due_in = me.due - me.station, me.due_in


@inner
def _desired_speed(me: np.void, limit: float, unposted: float) -> float:
    if not np.isnan(me.set_speed):
        return me.set_speed
    return me.pace * min(unposted if np.isnan(limit) else limit, me.top_speed)


@inner
def _sight(me: np.void) -> float:
    return 25.0 if me.walks else 60 + 6 * me.speed


@inner
def _see_road(me: np.void, path: np.ndarray, signals: np.ndarray, unposted: float, view: np.void) -> None:
    """Limits, bends, the next stop line that binds, and the next junction."""
    here, front = int(me.station), me.station + me.length / 2
    last = min(int(front + _sight(me)), len(path) - 2)
    view.desired_speed = _desired_speed(me, path[here, P.LIMIT], unposted)
    grip = 2.0 + 1.2 * me.assertiveness
    slowest_limit = slowest_bend = 1e9
    for row in range(here, last):
        gap = max(row - me.station, 0.0)
        limit = _desired_speed(me, path[row, P.LIMIT], unposted)
        if limit < view.desired_speed - 0.1 and limit**2 + 3 * gap < slowest_limit:
            slowest_limit, view.limit_gap, view.limit_speed = limit**2 + 3 * gap, gap, limit
        # At speed, a bend is measured over a longer base, or every kink in a lane would be one.
        base = min(int(me.speed / 4), row, len(path) - 1 - row)
        bend = (
            path[row, P.BEND] if base < 3 else (path[row + base, P.HEADING] - path[row - base, P.HEADING]) / (2 * base)
        )
        squared = max(grip / (abs(bend) + 1e-6), 6.0)
        if not me.walks and squared < (max(view.desired_speed, me.speed) + 2) ** 2 and squared + 3 * gap < slowest_bend:
            slowest_bend, view.bend_gap, view.bend_speed = squared + 3 * gap, gap, np.sqrt(squared)
        if row + 1 > front - 0.5:
            signal = int(path[row, P.SIGNAL])
            if signal >= 0 and signal != path[row + 1, P.SIGNAL] and view.stop_kind <= inputs.GREEN and me.ignores < 0:
                if signals[signal, 0] == inputs.STOP_SIGN and me.speed < 0.2 and row - front < 3:
                    me.served = signal
                if signal != me.served and (view.stop_kind == inputs.NO_STOP or signals[signal, 0] > inputs.GREEN):
                    view.stop_gap, view.stop_kind, view.stop_time = row - front, signals[signal, 0], signals[signal, 1]
            if path[row + 1, P.ZONE] > path[row, P.ZONE] and view.hold_gap == FAR:
                view.hold_gap = row - front
            if path[row + 1, P.ZONE] < path[row, P.ZONE] and view.hold_gap < FAR and view.junction_exit == FAR:
                view.junction_exit = row - front
    if view.hold_gap - 12 < view.stop_gap < view.hold_gap < FAR:
        view.hold_gap = view.stop_gap


@inner
def _project_others(everyone: np.ndarray, row: int, path: np.ndarray, seen: np.ndarray) -> None:
    """For each: how far ahead its middle is or NaN, its half length, its right and left edges, and its velocity."""
    me = everyone[row]
    sight = _sight(me) + (0 if me.walks else 100 * (path[int(me.station), P.LEFT_KIND] == inputs.ONCOMING))
    for number in range(len(everyone)):
        other = everyone[number]
        seen[number, 0] = np.nan
        if (
            number == row
            or number == me.ignores
            or not other.present
            or (other.x - me.x) ** 2 + (other.y - me.y) ** 2 > sight**2
        ):
            continue
        reach = other.length / 2 + (2.0 if me.walks else 6.0 + abs(me.offset))
        behind = me.station - (2 if me.walks else P.BEHIND)
        s, t = project(path, other.x, other.y, behind, me.station + sight, reach)
        if s < 0:
            continue
        turn = other.yaw - path[min(int(s + 0.5), len(path) - 1), P.HEADING]
        cos, sin = np.cos(turn), np.sin(turn)
        half = (other.length * abs(sin) + other.width * abs(cos)) / 2
        # One that is changing lane takes up both.
        moving = other.line - other.offset if other.driven and not other.walks and cos > 0.8 else 0.0
        moving *= abs(moving) > 0.7 and other.speed > 0.3
        if not other.driven and abs(cos) > 0.8:
            moving = min(max(other.speed * sin, -1.5), 1.5) * (abs(other.speed * sin) > 0.4)
        seen[number, 0], seen[number, 1] = s - me.station, (other.length * abs(cos) + other.width * abs(sin)) / 2
        seen[number, 2], seen[number, 3] = t - half + min(moving, 0.0), t + half + max(moving, 0.0)
        seen[number, 4], seen[number, 5] = other.speed * cos, other.speed * sin


@inner
def _passable(me: np.void, other: np.void, seen: np.ndarray, base: float) -> float:
    """The line, near `base`, on which one that stands or comes the other way can be passed; NaN if there is none."""
    strolling = me.walks and other.walks
    if not strolling and (seen[4] > 0.5 or abs(seen[5]) > 0.4):
        return np.nan
    if not (other.fixed or other.walks or me.walks) and other.driven and np.cos(other.yaw - me.yaw) > 0.5:
        # It waits in a queue, and will move off.
        return np.nan
    room = me.width / 2 + (0.2 if me.walks else 0.4)
    on_left = (seen[2] + seen[3]) / 2 > base - 0.15 * (strolling and seen[4] < 0)
    line = seen[2] - room if on_left else seen[3] + room
    needed = base - line if on_left else line - base
    return line if needed < (WALKERS_NUDGE if me.walks else NUDGE) else np.nan


@inner
def _base_line(me: np.void, path: np.ndarray) -> float:
    kerbside = max(path[min(int(me.station) + 4, len(path) - 1), P.WIDTH] / 2 - 0.75, 0.0) if me.cycles else 0.0
    return me.shift + (me.bias or -min(kerbside, 1.2))


@inner
def _choose_line(everyone: np.ndarray, row: int, path: np.ndarray, seen: np.ndarray) -> None:
    me = everyone[row]
    base, low, high = _base_line(me, path), -FAR, FAR
    for number in range(len(everyone)):
        ahead, half = seen[number, 0], seen[number, 1] + me.length / 2
        if -half < ahead < half + (1.0 if me.walks else 6.0) + 2.5 * max(me.speed - seen[number, 4], 0.0):
            line = _passable(me, everyone[number], seen[number], base)
            if line < seen[number, 2]:
                high = min(high, line)
            elif line > seen[number, 3]:
                low = max(low, line)
    me.line = min(max(base, low), high) if low <= high else (low + high) / 2


@inner
def steepest(speed: float, walks: bool) -> float:
    """The slope at which an actor makes for its line."""
    return 0.7 if walks else min(0.55, 1.15 / (speed + 0.1))


@inner
def _offset_after(me: np.void, start: float, distance: float) -> float:
    span = abs(start - me.line) / steepest(me.speed, me.walks) + 0.6 * lookahead(me.speed, me.walks)
    return me.line + (start - me.line) * max(1 - max(distance, 0.0) / span, 0.0)


@inner
def pursuit(me: np.void, path: np.ndarray, distance: float) -> float:
    """The curvature of the rear axle's arc to a point `distance` ahead, on the way to the actor's line."""
    axle = 0.0 if me.walks else REAR_AXLE * me.length
    bend = path[min(int(me.station), len(path) - 1), P.BEND]
    offset = me.offset - axle * np.sin(me.yaw - place(path, me.station, 0.0)[2])
    furthest = steepest(me.speed, me.walks) * distance
    # The rear axle runs inside a bend, so that the middle of the box runs on the line.
    aim = offset + min(max(me.line + axle * axle * bend / 2 - offset, -furthest), furthest)
    x, y, _ = place(path, me.station - axle + distance, aim)
    cos, sin = np.cos(me.yaw), np.sin(me.yaw)
    ahead, aside = cos * (x - me.x) + sin * (y - me.y) + axle, cos * (y - me.y) - sin * (x - me.x)
    return 2 * (aside if ahead > 0 else np.sign(aside) * distance) / max(ahead**2 + aside**2, distance**2 / 2)


@inner
def _see_line(me: np.void, path: np.ndarray, view: np.void) -> None:
    view.offset, view.heading_error = me.offset - me.line, wrapped(me.yaw - place(path, me.station, 0.0)[2])
    for number in range(len(LOOKAHEADS)):
        view.pursuit[number] = pursuit(me, path, LOOKAHEADS[number] * lookahead(me.speed, me.walks))


@inner
def _note(slot: np.void, other: np.void, gap: float, speed: float) -> None:
    slot.gap, slot.speed, slot.length, slot.fixed, slot.walks = gap, speed, other.length, other.fixed, other.walks
    slot.acceleration = other.acceleration * (speed > 0.1)


@inner
def _see_neighbours(everyone: np.ndarray, row: int, path: np.ndarray, seen: np.ndarray, view: np.void) -> None:
    """The leaders, and who is ahead and behind in the lanes beside."""
    me, here = everyone[row], int(everyone[row].station)
    middles = float(path[here, P.LEFT]) + 0.0, 0.0 if me.shift else -path[here, P.RIGHT] + 0.0
    for number in range(2):
        side, column = view.sides[number], P.LEFT_KIND + number
        side.kind = (inputs.HOME if number else inputs.NO_LANE) if me.shift else path[here, column]
        column, ahead = P.LEFT_KIND if me.shift else column, here
        while ahead < min(here + FAR, len(path) - 1) and path[ahead, column] != inputs.NO_LANE:
            ahead += 1
        side.room = ahead - here
    base, pressing = _base_line(me, path), -1.0
    nose = me.offset + np.sin(view.heading_error) * me.length / 2
    for number in range(len(everyone)):
        other, ahead, half = everyone[number], seen[number, 0], seen[number, 1]
        right, left, speed = seen[number, 2], seen[number, 3], seen[number, 4]
        if np.isnan(ahead):
            continue
        gap = abs(ahead) - half - me.length / 2
        for which in range(2):
            side, room = view.sides[which], me.width / 2 + 0.2
            slot = side.ahead if ahead > 0 else side.behind
            inside = right < middles[which] + room and left > middles[which] - room
            if side.kind != inputs.NO_LANE and inside and gap < slot.gap and (ahead > 0 or speed > -0.5 or gap < 0):
                _note(slot, other, gap, speed)
        if ahead <= 0 or (gap < -me.length / 2 and not me.walks):
            continue
        line, room = _offset_after(me, nose, gap), me.width / 2 + (0.03 if me.walks else 0.15)
        if gap > 2.5 * max(me.speed - speed, 0.0) + (1.0 if me.walks else 6.0) and np.isfinite(
            _passable(me, other, seen[number], base)
        ):
            continue
        if (
            right < max(line, me.line if gap > 3 else line) + room
            and left > min(line, me.line if gap > 3 else line) - room
        ):
            if gap < view.leaders[0].gap:
                _note(view.leaders[0], other, gap, speed)
            need = braking_behind(me.speed + 1, gap - 1, speed, other.acceleration)
            if need > pressing:
                pressing = need
                _note(view.leaders[1], other, gap, speed)


@inner
def _lay_corridor(me: np.void, path: np.ndarray, view: np.void, points: np.ndarray, corridor: np.ndarray) -> None:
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
        x, y, heading = place(path, me.station + distance, _offset_after(me, me.offset, distance))
        points[number, 0], points[number, 1], points[number, 2] = x, y, heading


@inner
def _sweep(agent: np.void, path: np.ndarray, station: float) -> float:
    """Half the width that it takes up, which is more in a bend."""
    return agent.width / 2 + min(
        0.11 * agent.length**2 * abs(path[min(max(int(station), 0), len(path) - 1), P.BEND]), 1.5
    )


@inner
def _rank(agent: np.void, path: np.ndarray, entry: float) -> float:
    if not agent.driven or agent.ignores >= 0:
        return P.FIRST - 1
    row = min(max(int(agent.station + agent.length / 2 + entry), 0), len(path) - 4)
    return path[row + 2, P.RANK] if agent.walks else max(path[row, P.RANK], path[row + 3, P.RANK])


@inner
def _see_conflicts(
    everyone: np.ndarray, row: int, paths: np.ndarray, points: np.ndarray, corridors: np.ndarray, view: np.void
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
                hit = abs(t - _offset_after(me, me.offset, s - me.station)) < room
                if hit:
                    if first < 0:
                        first, along = point, np.cos(turn)
                    spread = theirs * across + 0.3
                    last, low, high = point, min(low, s - me.station - spread), max(high, s - me.station + spread)
            if first >= 0 and (not hit or high - low > 16):
                break
            clear = 0.0 if hit else abs(t) - abs(me.offset) - 3.5
            point += max(int(clear / step), 1)
        if first < 0:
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
def _remoteness(conflict: np.void) -> float:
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
