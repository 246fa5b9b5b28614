"""Platoons that near a junction, with drivers far more varied than G_M's teacher, seen through a tracker's noise.

Only distances along the road are simulated. As in a real log, much of what the drivers obey is hidden: lights that the
map lacks, traffic to give way to, and their own errands. The ranges were chosen on the tuning half of the logs.
"""

import numpy as np

from lw_core.models.forecast import SITUATION, STRETCHES, TIMES
from lw_core.models.kernels import Record, inner, kernel
from lw_core.models.motion_inputs import AMBER, FAR, GREEN, NO_STOP, RED, STOP_SIGN
from lw_core.scene.lattice import RATE

LANES, IN_LANE = 2, 4
STEPS = 24 * RATE
MOMENTS = np.array([45, 80, 115, 150])
OPEN, LIGHT, SIGN, GIVE_WAY = range(4)
"""What controls the junction, whose entrance is at 0."""
AMBER_SECONDS = 3.5


def moments(runs: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Situations, the same on the route that was not taken, the true speeds at TIMES, and the metres gone by then."""
    roads = _roads(runs, rng)
    drivers = _drivers(roads, rng)
    tracks = np.zeros((runs, LANES, IN_LANE, STEPS, 3), np.float32)
    _drive(roads, drivers, rng.standard_normal((*drivers.shape, STEPS), np.float32), tracks)
    situations = np.zeros((*drivers.shape, len(MOMENTS), 2), SITUATION)
    _describe(roads, drivers, tracks, situations)
    futures = tracks[..., MOMENTS[:, None] + (TIMES * RATE).astype(int), :]
    stations, speeds = futures[..., 0, 0], futures[..., 0, 1]
    # Logs are cut from the livelier parts of drives.
    near = (stations < 40) & (stations > -20 - 8 * speeds)
    kept = drivers["present"][..., None] & (rng.random(speeds.shape) < np.where(near & (speeds > 0.3), 1, 0.2))
    taken, not_taken = situations[kept].T.copy()
    turns = not_taken["turns"]
    _blur(taken, rng)
    not_taken = taken.copy()
    kinks = rng.normal(0, 0.03, turns.shape) * rng.exponential(1.0, (len(turns), 1))
    for each, own in ((taken, taken["turns"]), (not_taken, turns)):
        each["turns"] = (own + kinks) * taken["on_lanes"][:, None]
    return taken, not_taken, futures[kept][..., 1], futures[kept][:, 1:, 0] - stations[kept][:, None]


def _records(**fields: np.ndarray) -> np.ndarray:
    columns = np.broadcast_arrays(*fields.values())
    kind = np.dtype([(name, column.dtype) for name, column in zip(fields, columns, strict=True)])
    return np.rec.fromarrays(columns, dtype=kind).view(np.ndarray)


def _roads(count: int, rng: np.random.Generator) -> np.ndarray:
    def between(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, count)

    def chance(share: float | np.ndarray) -> np.ndarray:
        return rng.random(count) < share

    motorway = chance(0.05)
    speed = np.where(motorway, between(18, 36), 10.0 * rng.lognormal(0, 0.3, count))
    off_lanes = chance(0.06) & ~motorway
    speed = np.where(off_lanes & chance(0.7), between(1.5, 6), speed)
    control = np.where(motorway, OPEN, rng.choice(4, count, p=[0.42, 0.33, 0.17, 0.08]))
    red_from = np.where(chance(0.5), -99, between(-5, 50))
    return _records(
        speed=speed,
        limit=np.where(chance(0.35), speed * between(0.9, 1.5), np.nan),
        oncoming=np.where(chance(0.5), speed * between(0.5, 1.15), np.nan),
        control=control,
        mapped=chance(np.where(control == SIGN, 0.75, 0.3)),
        red_from=red_from,
        red_until=np.where(red_from < 0, between(0, 28), 99),
        has_junction=~motorway,
        junction_length=between(8, 30),
        spacing=between(50, 250),
        curve_from=between(-120, 120),
        curve_length=between(15, 80),
        curve=np.where(chance(0.25), between(0.2, 3.0) / speed**2, 0),
        headway=rng.lognormal(0.4, 0.6, count),
        cross_traffic=between(0, 1),
        on_lanes=~off_lanes,
        crowd=between(0, 1.3),
    )


def _drivers(roads: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shape, road = (len(roads), LANES, IN_LANE), roads[:, None, None]

    def between(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, shape)

    def chance(share: float | np.ndarray) -> np.ndarray:
        return rng.random(shape) < share

    cycles, long = chance(0.04 * road["has_junction"]), chance(0.07)
    desired = road["speed"] * rng.lognormal(0, 0.1, shape) * np.where(chance(0.08), between(0.25, 0.8), 1)
    desired = np.where(cycles, between(2.5, 7), desired)
    desired = np.where(~road["on_lanes"] & chance(0.3), 0.02, desired)
    spacing = 8 + road["speed"] * (0.8 + road["headway"] * rng.exponential(1.0, shape))
    first = road["speed"] * rng.uniform(-14, 3, (*shape[:2], 1))
    present = chance(road["crowd"] + 0.1) | (np.arange(LANES * IN_LANE) == 0).reshape(shape[1:])
    return _records(
        present=present,
        cycles=cycles,
        length=np.where(cycles, 1.8, np.where(long, 10.0, 4.6)),
        start=first - spacing.cumsum(-1) + spacing[..., :1],
        start_share=np.where(chance(0.25), between(0, 1), 1),
        desired=desired,
        vigour=between(0.6, 2.2) * np.where(cycles | long, 0.6, 1),
        exponent=between(2, 6),
        braking=between(0.9, 2.4),
        foresight=between(0.35, 0.95),
        headway=between(0.7, 1.9),
        rest=between(1.2, 4),
        lag=between(0.3, 0.9),
        unsteadiness=0.22 * rng.lognormal(0, 0.6, shape),
        grip=between(1.8, 4.4),
        turns=chance(np.where(road["control"] >= SIGN, 0.45, 0.2)) & road["has_junction"],
        turn=between(0.9, 1.8),
        stop_at=rng.normal(np.where(road["control"] == LIGHT, -1.0, 1.0), 1.8, shape),
        rolls_at=np.where(chance(0.5), between(0.5, 2.5), 0.3),
        waits=np.where(chance(0.5), 0, rng.exponential(2.5, shape)),
        gives_way=chance(0.4),
        errand_at=np.where(chance(np.where(road["on_lanes"], 0.1, 0.6)), between(-8, 5) * road["speed"], np.inf),
        errand_speed=np.where(chance(0.5), 0, between(1, 5)),
        mood_at=between(0, 60),
        mood=rng.lognormal(0, 0.22, shape),
        leaves_lane_at=between(0, 120),
    )


@inner
def _light(road: Record, time: float) -> int:
    if road.red_from <= time < road.red_until:
        return RED
    return AMBER if road.red_from - AMBER_SECONDS <= time < road.red_from else GREEN


@inner
def _slowing(me: Record, speed: float, gap: float, end_speed: float) -> float:
    """The most acceleration on the way to a place. A driver lifts off early, and then brakes steadily."""
    if gap < 0.5 + 0.3 * speed and end_speed > 0:
        return max(end_speed - speed, -2.0)
    need = (speed**2 - end_speed**2) / (2 * max(gap - 0.5 * me.lag * speed, 0.15))
    urgency = need / me.braking
    if gap < 0.5:
        return -max(need, 0.5)
    if urgency >= 1:
        return -need
    if urgency > me.foresight:
        return -need * (urgency - me.foresight) / (1 - me.foresight)
    return 2 * me.vigour * (1 - urgency / me.foresight)


@inner
def _follows(ahead: Record, me: Record, station: float, time: float) -> bool:
    """Whether one at that station is still on the other's route."""
    return ahead.present and time < ahead.leaves_lane_at and (ahead.turns == me.turns or station < 8)


@inner
def _for_the_road(road: Record, me: Record, station: float, speed: float, time: float) -> float:
    desired = me.desired * (me.mood if time > me.mood_at else 1.0)
    wanted = max(me.vigour * (1 - (speed / desired) ** me.exponent), -0.8)
    if road.curve and station < road.curve_from + road.curve_length:
        wanted = min(wanted, _slowing(me, speed, road.curve_from - station, np.sqrt(me.grip / road.curve)))
    if me.turns and station < 0.6 * road.junction_length:
        corner = np.sqrt(me.grip * road.junction_length / me.turn)
        wanted = min(wanted, _slowing(me, speed, 0.2 * road.junction_length - station, corner))
    if station < me.errand_at + 10:
        wanted = min(wanted, _slowing(me, speed, me.errand_at - station, me.errand_speed))
    return wanted


@inner
def _following(me: Record, speed: float, gap: float, other_speed: float) -> float:
    """The intelligent driver model's term for a leader."""
    closing = speed * (speed - other_speed) / (2 * np.sqrt(me.vigour * me.braking))
    return 1.3 * me.vigour * (1 - ((me.rest + max(speed * me.headway + closing, 0.0)) / max(gap, 0.3)) ** 2)


@kernel
def _drive(roads: np.ndarray, drivers: Record, noise: np.ndarray, tracks: np.ndarray) -> None:
    """Fill in each one's station, speed and acceleration at every step."""
    for run, lane, place in np.ndindex(drivers.shape):
        road, me, platoon = roads[run], drivers[run, lane, place], tracks[run, lane]
        station, speed, acceleration, wander, waited = me.start, me.desired * me.start_share, 0.0, 0.0, 0.0
        yields = road.control == GIVE_WAY or (me.turns and road.control == OPEN)
        stops = (road.control == SIGN or (yields and me.gives_way)) and station < -5
        for step in range(STEPS if me.present else 0):
            time, line = step / RATE, me.stop_at - station - me.length / 2
            wanted = _for_the_road(road, me, station, speed, time)
            if stops and line < 3 and speed < me.rolls_at:
                waited += 1 / RATE
                stops = waited < me.waits
            red = road.control == LIGHT and _light(road, time - 0.8) != GREEN and speed**2 < 7 * (line + 2)
            if stops or red:
                wanted = min(wanted, _slowing(me, speed, line, 0.0))
            for other in range(place):
                ahead, state = drivers[run, lane, other], platoon[other, max(step - 3, 0)]
                if _follows(ahead, me, state[0], time):
                    gap = platoon[other, step, 0] - station - (me.length + ahead.length) / 2
                    wanted = min(wanted, _following(me, speed, gap, state[1]))
            wander += -wander / (2.5 * RATE) + noise[run, lane, place, step] * np.sqrt(2 / (2.5 * RATE))
            wanted = max(wanted, -5.0) + wander * me.unsteadiness * min(speed / 2, 1.0)
            acceleration = max(acceleration + (wanted - acceleration) / (me.lag * RATE), -speed * RATE / 3)
            speed += acceleration / RATE
            station += speed / RATE
            platoon[place, step, 0], platoon[place, step, 1], platoon[place, step, 2] = station, speed, acceleration


@inner
def _share(station: float, start: float, length: float) -> float:
    return min(max((station - start) / length, 0.0), 1.0)


@inner
def _note(slot: Record, gap: float, state: np.ndarray) -> None:
    slot.gap, slot.speed, slot.acceleration = gap, state[1], state[2]


@kernel
def _describe(roads: np.ndarray, drivers: Record, tracks: np.ndarray, situations: np.ndarray) -> None:
    """Each one's exact situation at every moment, and the turns of its other route."""
    for run, lane, place, moment in np.ndindex(situations.shape[:4]):
        road, me, step = roads[run], drivers[run, lane, place], MOMENTS[moment]
        if not me.present:
            continue
        seen, track = situations[run, lane, place, moment, 0], tracks[run, lane, place]
        station, sight = track[step, 0], 60 + 6 * track[step, 1]
        front = station + me.length / 2
        for past in range(RATE):
            seen.speeds[past] = track[step - RATE + past + 1, 1] - track[step - RATE + past + 1, 2] / RATE / 2
        seen.length, seen.cycles, seen.limit, seen.flow = me.length, me.cycles, road.limit, road.oncoming
        seen.stop_gap, seen.stop_kind = FAR, NO_STOP
        if road.mapped and -0.5 < -front < sight and road.control in (LIGHT, SIGN):
            seen.stop_gap, seen.stop_kind = -front, STOP_SIGN if road.control == SIGN else _light(road, step / RATE)
        # The junctions before and after it are open.
        seen.junction_gap = -front % road.spacing if road.has_junction else FAR
        seen.in_junction = road.has_junction and front % road.spacing < road.junction_length
        held = _light(road, step / RATE + 2) == RED if road.control == LIGHT else road.control != OPEN and me.gives_way
        seen.crossing = road.cross_traffic < (0.5 if held and 0 < -front < road.spacing else 0.06)
        seen.on_lanes = road.on_lanes
        for route in range(2):
            turn = me.turn * (me.turns != (route == 1 and front < 6 and road.has_junction))
            for stretch in range(len(STRETCHES) - 1):
                angle = 0.0
                for end, sign in ((stretch + 1, 1), (stretch, -1)):
                    at = station + STRETCHES[end]
                    angle += sign * turn * _share(at, 0.0, road.junction_length)
                    angle += sign * road.curve * road.curve_length * _share(at, road.curve_from, road.curve_length)
                situations[run, lane, place, moment, route].turns[stretch] = angle
        seen.leaders[0].gap = seen.leaders[1].gap = seen.beside.gap = FAR
        found = 0
        for side in range(LANES):
            for other in range(IN_LANE - 1, -1, -1):
                it, state = drivers[run, side, other], tracks[run, side, other, step]
                if not it.present or (side == lane and other == place):
                    continue
                gap = state[0] - front - it.length / 2
                if abs(gap) < 60 and state[1] > 2 and not state[1] < seen.flow:
                    seen.flow = state[1]
                if side != lane and state[0] > station and gap < min(sight, seen.beside.gap):
                    _note(seen.beside, gap, state)
                leads = side == lane and other < place and _follows(it, me, state[0], step / RATE)
                if leads and found < 2 and gap < sight:
                    _note(seen.leaders[found], gap, state)
                    found += 1


def _blur(seen: np.ndarray, rng: np.random.Generator) -> None:
    """Make situations as a tracker and a map would have them."""
    count = len(seen)

    def chance(share: float | np.ndarray) -> np.ndarray:
        return rng.random(count) < share

    seen["speeds"] = _tracked(seen["speeds"], seen["on_lanes"] == 0, rng)
    leaders = seen["leaders"]
    unseen = chance(0.06) | (leaders["gap"][:, 0] > 40 + rng.exponential(50, count))
    leaders["gap"][unseen] = FAR
    # A parked car, or one that crosses, seems to be in the way.
    phantom = chance(0.02) & (leaders["gap"][:, 0] == FAR)
    leaders["gap"][phantom, 0], leaders["speed"][phantom, 0] = rng.uniform(2, 70, phantom.sum()), 0
    leaders["acceleration"][phantom, 0] = 0
    for other in (*leaders.T, seen["beside"]):
        doubt = rng.exponential(1.0, count) * (other["speed"] > 0.3)
        other["speed"] += 0.25 * doubt * rng.standard_normal(count)
        other["speed"] *= np.where(chance(0.04), rng.uniform(0.4, 1.2, count), 1)
        other["acceleration"] = 0.8 * other["acceleration"] + 0.3 * doubt * rng.standard_normal(count)
    seen["flow"] *= rng.lognormal(0.02, 0.08, count)
    lost = seen["on_lanes"] == 0
    seen["stop_kind"][lost], seen["limit"][lost], seen["in_junction"][lost] = NO_STOP, np.nan, 0
    seen["beside"]["gap"][lost] = FAR
    seen["junction_gap"][lost | chance(0.1) | (seen["junction_gap"] > 60 + 6 * seen["speeds"][:, -1])] = FAR
    seen["crossing"] *= seen["junction_gap"] < FAR


def _tracked(speeds: np.ndarray, off_lanes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With jitter, a slow drift, tracks that are new, and the swing of a filter that has just picked one up."""
    count, steps = len(speeds), np.arange(RATE)

    def sometimes(share: float, values: np.ndarray) -> np.ndarray:
        return np.where(rng.random(count) < share, values, 0)[:, None]

    jitter = (
        sometimes(0.65, 0.01 * rng.lognormal(0, 1.1, count)) * np.diff(rng.standard_normal((count, RATE + 1))) * RATE
    )
    waves = np.sin(rng.uniform(0.25, 0.9, (count, 1)) * steps + rng.uniform(0, 2 * np.pi, (count, 1)))
    drift = sometimes(0.25, 0.2 * rng.lognormal(0, 0.9, count)) * waves
    age = steps - rng.choice(np.arange(-8, RATE), (count, 1)) * (rng.random((count, 1)) < 0.6)
    swing = np.exp(-age.clip(0) / rng.uniform(3, 6, (count, 1))) * np.cos(age * rng.uniform(0.38, 0.52, (count, 1)))
    picked_up = sometimes(0.1, rng.uniform(0.45, 0.65, count))
    new = (picked_up > 0) | (rng.random((count, 1)) < 0.1)
    # A box settles onto a vehicle that has just come into view, and so a parked one may seem to move.
    settling = new * sometimes(0.5, rng.normal(0, 1.3, count) + off_lanes) * (1 + waves) / 2
    return np.where(new & (age < 0), np.nan, speeds * (1 - picked_up * swing) + jitter + drift + settling)
