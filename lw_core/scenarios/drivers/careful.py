"""An R157-style careful and competent driver, who keeps to the route, brakes only, and must see a hazard first."""

import math

import numpy as np

from lw_core.models.kernels import Record, inner, kernel
from lw_core.scenarios.drivers.observation import Controls, Observation
from lw_core.scenarios.parameters import Parameter
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE

PERCEPTION, REACTION = 0.4, 0.75
JERK, BRAKING = 12.65, 0.774 * 9.81
SETTINGS = (
    Parameter("perception", "The time to perceive a hazard", PERCEPTION, "s", 0, 5),
    Parameter("reaction", "The time from then to the brakes", REACTION, "s", 0, 5),
    Parameter("jerk", "How fast the braking builds up", JERK, "m/s³", 0.1, 1000),
    Parameter("braking", "The hardest braking", BRAKING, "m/s²", 0.1, 9.5),
)
WANDERING = 0.375
"""A vehicle that has drifted sideways by less than this is still keeping its lane."""
FORESIGHT = 4.0
"""A hazard is whoever will be in the ego's way within this many seconds."""
MARGIN, STANDSTILL_GAP, HEADWAY = 0.2, 2.0, 1.0
LANE_CHANGE = 3.0
"""A vehicle that moves sideways is expected to go this many metres."""
COMFORT = 2.0
HARD_BRAKING = 5.0
"""R157: a vehicle ahead that brakes harder than this is a hazard at once, if it is within the foresight's headway."""
SLOWING = 1.0
"""Once the driver brakes for an actor, it goes on while that actor slows by more than this many m/s²."""
_STEADY, _FASTER = 0.5, 0.5
"""Less slowing than this, in m/s², is noise, and so is less difference in speed than this, in m/s."""
_MEMORY = 2 * RATE
_PEDESTRIAN = int(Label.PEDESTRIAN)

_FIELDS = {
    "hazard": False,
    "gap": np.inf,  # infinite unless it is in the ego's lane ahead
    "speed": 0.0,  # along the route
    "slowing": 0.0,
    "noticed": np.inf,  # when it became a hazard
    "braked_for": False,
}
_KNOWN = np.dtype(
    [*((name, type(value)) for name, value in _FIELDS.items()), ("past", float, (_MEMORY, 2))], align=True
)
"""What the driver knows of an actor. `past` has its offset and its speed at each step, in a ring."""
_UNKNOWN = np.array((*_FIELDS.values(), np.nan), _KNOWN)


class Careful:
    def __init__(
        self,
        *,
        perception: float = PERCEPTION,
        reaction: float = REACTION,
        jerk: float = JERK,
        braking: float = BRAKING,
    ) -> None:
        given = zip(SETTINGS, (perception, reaction, jerk, braking), strict=True)
        self._perception, self._reaction, self._jerk, self._hardest = (float(own.parsed(value)) for own, value in given)
        self._ids: list[int] = []
        self._known = np.empty(0, _KNOWN)
        """A row for each of those actors."""
        self._gone: dict[int, float] = {}
        """When each actor that has left was noticed."""
        self._steps, self._braking, self._alerted = 0, 0.0, False

    def step(self, seen: Observation) -> Controls:
        if (ids := seen.ids.tolist()) != self._ids:
            self._meet(ids)
        known, time, speed = self._known, seen.time, seen.speed
        if _assess(known, self._steps, seen.on_route, seen.velocities, seen.poses, seen.sizes, seen.labels, speed):
            for row, since in _new_hazards(known, self._steps, time, speed, self._perception):
                if seen.sees(row):
                    known["noticed"][row], self._alerted = since, True
        self._steps += 1
        share, following = _respond(known, time - self._perception - self._reaction, speed, self._braking > 0)
        if share:
            before, self._braking = self._braking, min(self._braking + self._jerk * share / RATE, self._hardest)
            return Controls(-(before + self._braking) / 2 * share - before * (1 - share), seen.keep_lane())
        self._braking = max(self._braking - self._jerk / RATE, 0.0)
        wanted = min((seen.wanted_speed - speed) * RATE, max(following - speed, -min(COMFORT, self._hardest)))
        if self._alerted:
            wanted = -self._braking if self._braking else min(wanted, COMFORT)
        return Controls(wanted, seen.keep_lane())

    def _meet(self, ids: list[int]) -> None:
        rows, known = {actor: row for row, actor in enumerate(self._ids)}, np.full(len(ids), _UNKNOWN)
        self._gone.update(zip(self._ids, self._known["noticed"].tolist(), strict=True))
        known["noticed"] = [self._gone.get(actor, np.inf) for actor in ids]
        stayed = [row for row, actor in enumerate(ids) if actor in rows]
        known[stayed] = self._known[[rows[ids[row]] for row in stayed]]
        self._ids, self._known = ids, known


@kernel
def _assess(
    known: np.ndarray,
    step: int,
    on_route: np.ndarray,
    velocities: np.ndarray,
    poses: np.ndarray,
    sizes: np.ndarray,
    labels: np.ndarray,
    speed: float,
) -> bool:
    """Bring what is known of each actor up to date. True if there is a hazard."""
    lag, found = min(step, 2), False
    for row in range(1, len(known)):
        actor, ahead, offset, heading = (
            known[row],
            on_route[row, 0] - on_route[0, 0],
            on_route[row, 1],
            on_route[row, 2],
        )
        along = velocities[row, 0] * math.cos(heading) + velocities[row, 1] * math.sin(heading)
        across = velocities[row, 1] * math.cos(heading) - velocities[row, 0] * math.sin(heading)
        cos, sin = abs(math.cos(poses[row, 3] - heading)), abs(math.sin(poses[row, 3] - heading))
        long = (sizes[0, 0] + sizes[row, 0] * cos + sizes[row, 1] * sin) / 2
        wide = (sizes[0, 1] + sizes[row, 0] * sin + sizes[row, 1] * cos) / 2 + MARGIN

        actor.past[step % _MEMORY, 0], actor.past[step % _MEMORY, 1] = offset, along
        has_drifted = abs(offset - actor.past[max(step + 1 - _MEMORY, 0) % _MEMORY, 0]) >= WANDERING
        lost = actor.past[(step - lag) % _MEMORY, 1] - along
        actor.speed, actor.slowing = max(along, 0.0), lost * RATE / lag if lost > 0 else 0.0
        actor.gap = ahead - long if abs(offset) < wide and ahead > 0 else np.inf

        in_line = labels[row] != _PEDESTRIAN and cos > 0.9
        if in_line and (not has_drifted or (along < 0 and abs(across) < 1)):
            across = 0.0
        brakes_hard = in_line and along >= 0 and actor.slowing > HARD_BRAKING and actor.gap < speed * FORESIGHT
        motion = ahead, offset, along, across
        actor.hazard = ahead > 1 and (brakes_hard or _meets(motion, actor.slowing, in_line, long, wide, speed))
        found |= actor.hazard
    return found


@inner
def _meets(
    motion: tuple[float, float, float, float], slowing: float, in_line: bool, long: float, wide: float, speed: float
) -> bool:
    """Whether an actor will be within `long` and `wide` of an ego that keeps its speed."""
    ahead, offset, along, across = motion
    slowing = slowing if slowing > _STEADY and along >= 0 else 0.0
    for step in range(1, round(FORESIGHT * RATE) + 1):
        time = step / RATE
        rolling = min(time, along / slowing) if slowing else time
        to_go = ahead + along * rolling - slowing * rolling**2 / 2 - speed * time
        aside = offset + (min(max(across * time, -LANE_CHANGE), LANE_CHANGE) if in_line else across * time)
        # A lane change ends in the ego's lane if it gets there.
        arrived = in_line and along >= 0 and aside * offset < 0
        if (arrived or abs(aside) < wide) and abs(to_go) < long + 1 + speed / RATE:
            return True
    return False


@kernel
def _new_hazards(known: np.ndarray, step: int, time: float, speed: float, perception: float) -> list[tuple[int, float]]:
    """The rows that became hazards earlier than they were noticed, and when."""
    found = []
    for row in range(len(known)):
        since = time + _onset(known[row], step, speed, perception) if known[row].hazard else np.inf
        if since < known[row].noticed:
            found.append((row, since))
    return found


@inner
def _onset(actor: Record, step: int, speed: float, perception: float) -> float:
    """Seconds from now. Frames show a hazard late or early, so in the ego's lane its moment is found between them."""
    closing = speed - actor.speed
    if np.isinf(actor.gap):
        return 0.0
    if actor.slowing <= _STEADY:
        return max(actor.gap / closing - FORESIGHT, 0.0) if closing > 0 else 0.0
    first = max(step - min(round(perception * RATE) + 1, _MEMORY - 1), 0)
    while np.isnan(actor.past[first % _MEMORY, 1]):
        first += 1
    now, last, before = (
        actor.past[step % _MEMORY, 1],
        actor.past[(step - 1) % _MEMORY, 1],
        actor.past[(step - 2) % _MEMORY, 1],
    )
    if step - first < 2 or not 0 < 0.95 * (last - now) <= before - last:
        return 0.0
    # A speed is the mean over the last frame, so it is half a frame old.
    braked = ((actor.past[first % _MEMORY, 1] - now) / (last - now) + 0.5) / RATE
    return -braked if braked < perception + 1e-6 else 0.0


@kernel
def _respond(known: np.ndarray, noticed_by: float, speed: float, is_braking: bool) -> tuple[float, float]:
    """The share of this step for which it brakes hard, and the highest speed at which it follows those ahead."""
    share, following = 0.0, np.inf
    for actor in known:
        acting = min(max((noticed_by - actor.noticed) * RATE + 1, 0.0), 1.0)
        held = actor.braked_for and np.isfinite(actor.gap)
        closes = speed > actor.speed + (0.0 if is_braking else _FASTER) or actor.slowing > SLOWING
        danger = acting if actor.hazard or (held and closes) else 0.0
        actor.braked_for, share = held or danger > 0, max(share, danger)
        if acting:
            closing_up = (actor.gap - STANDSTILL_GAP - HEADWAY * speed) / 2
            # It keeps the gap that its braking has left.
            following = min(following, actor.speed + (min(closing_up, 0.0) if held else closing_up))
    return share, following
