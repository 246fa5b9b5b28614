"""An R157-style careful and competent driver, who keeps to the route, brakes only, and must see a hazard first."""

from collections import deque
from typing import NamedTuple

import numpy as np

from lw_core.scenarios.drivers.observation import Controls, Observation
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned

PERCEPTION, REACTION = 0.4, 0.75
JERK, BRAKING = 12.65, 0.774 * 9.81
WANDERING = 0.375
"""A vehicle that has drifted sideways by less than this is still keeping its lane."""
FORESIGHT = np.arange(1, 41) / RATE
"""A hazard is whoever will be in the ego's way at one of these times."""
MARGIN, STANDSTILL_GAP, HEADWAY = 0.2, 2.0, 1.0
COMFORT = 2.0
HARD_BRAKING = 5.0
"""R157: a vehicle ahead that brakes harder than this is a hazard at once, if it is within the foresight's headway."""
SLOWING = 1.0
"""Once the driver brakes for an actor, it goes on while that actor slows by more than this many m/s²."""
_STEADY, _FASTER = 0.5, 0.5
"""Less slowing than this, in m/s², is noise, and so is less difference in speed than this, in m/s."""
_MEMORY = 2 * RATE


class Assessment(NamedTuple):
    """A row for each actor."""

    hazard: np.ndarray
    gap: np.ndarray
    """Infinite unless it is in the ego's lane ahead."""
    speed: np.ndarray
    slowing: np.ndarray


class Careful:
    def __init__(self) -> None:
        self._noticed: dict[int, float] = {}
        """When each actor became a hazard."""
        self._braked_for: set[int] = set()
        self._past: deque[dict[int, tuple[float, float]]] = deque(maxlen=_MEMORY)
        self._braking = 0.0

    def step(self, seen: Observation) -> Controls:
        found, ids = self._assess(seen), seen.ids.tolist()
        for row in np.flatnonzero(found.hazard).tolist():
            since = self._hazard_since(seen, found, row)
            if since < self._noticed.get(ids[row], np.inf) and seen.sees(row):
                self._noticed[ids[row]] = since
        # The share of this step that comes after the driver has reacted to each actor.
        acting = np.array([seen.time - self._noticed.get(i, np.inf) for i in ids]) - PERCEPTION - REACTION
        acting = np.clip(acting * RATE + 1, 0, 1)
        held = np.isin(ids, list(self._braked_for)) & np.isfinite(found.gap)
        danger = acting * (
            found.hazard
            | held & ((seen.speed > found.speed + _FASTER * (not self._braking)) | (found.slowing > SLOWING))
        )
        self._braked_for = set(seen.ids[held | (danger > 0)].tolist())
        if share := float(danger.max()):
            before, self._braking = self._braking, min(self._braking + JERK * share / RATE, BRAKING)
            return Controls(-(before + self._braking) / 2 * share - before * (1 - share), seen.keep_lane())
        self._braking = max(self._braking - JERK / RATE, 0.0)
        closing_up = (found.gap - STANDSTILL_GAP - HEADWAY * seen.speed) / 2
        # It keeps the gap that its braking has left.
        following = np.where(acting > 0, found.speed + np.where(held, np.minimum(closing_up, 0), closing_up), np.inf)
        wanted = min((seen.wanted_speed - seen.speed) * RATE, max(following.min() - seen.speed, -COMFORT))
        if self._noticed:
            wanted = -self._braking if self._braking else min(wanted, COMFORT)
        return Controls(wanted, seen.keep_lane())

    def _hazard_since(self, seen: Observation, found: Assessment, row: int) -> float:
        """Frames show a hazard late or early, so for one in the ego's lane the moment is worked out between them."""
        closing = seen.speed - found.speed[row]
        if not np.isfinite(found.gap[row]):
            return seen.time
        if found.slowing[row] <= _STEADY:
            return seen.time + max(found.gap[row] / closing - FORESIGHT[-1], 0) if closing > 0 else seen.time
        recent = list(self._past)[-round(PERCEPTION * RATE) - 2 :]
        speeds = [moment[seen.ids[row]][1] for moment in recent if seen.ids[row] in moment]
        losses = -np.diff(speeds)
        if len(losses) < 2 or not 0 < 0.95 * losses[-1] <= losses[-2]:
            return seen.time
        # A speed is the mean over the last frame, so it is half a frame old.
        braked = ((speeds[0] - speeds[-1]) / losses[-1] + 0.5) / RATE
        return seen.time - braked if braked < PERCEPTION + 1e-6 else seen.time

    def _assess(self, seen: Observation) -> Assessment:
        stations, offsets = seen.route.locate(seen.poses[:, :2])
        headings = seen.route.heading(stations)
        along, across = turned(seen.velocities, -headings).T
        cos, sin = np.abs(np.cos(seen.poses[:, 3] - headings)), np.abs(np.sin(seen.poses[:, 3] - headings))
        length, width = seen.sizes[:, 0], seen.sizes[:, 1]
        long, wide = (length[0] + length * cos + width * sin) / 2, (width[0] + length * sin + width * cos) / 2 + MARGIN
        ahead = stations - stations[0]

        ids: list[int] = seen.ids.tolist()
        now = dict(zip(ids, zip(offsets.tolist(), along.tolist(), strict=True), strict=True))
        self._past.append(now)
        lag = min(len(self._past) - 1, 2)
        drifted = np.abs(offsets - np.array([self._past[0].get(i, now[i])[0] for i in ids]))
        slowing = np.maximum([self._past[-1 - lag].get(i, now[i])[1] for i in ids] - along, 0) * RATE / max(lag, 1)

        in_line = (seen.labels != Label.PEDESTRIAN) & (cos > 0.9)
        across = np.where(in_line & ((drifted < WANDERING) | (along < 0) & (np.abs(across) < 1)), 0, across)
        rolling = np.minimum(
            FORESIGHT, np.where((slowing > _STEADY) & (along >= 0), along / (slowing + 1e-9), np.inf)[:, None]
        )
        gone = along[:, None] * rolling - (slowing * (slowing > _STEADY) * (along >= 0))[:, None] * rolling**2 / 2
        # A lane change is expected to move one lane, and to end in the ego's if it gets there.
        moved = np.where(in_line[:, None], np.clip(across[:, None] * FORESIGHT, -3.0, 3.0), across[:, None] * FORESIGHT)
        aside = offsets[:, None] + moved
        aside[(in_line & (along >= 0))[:, None] & (aside * offsets[:, None] < 0)] = 0
        to_go = ahead[:, None] + gone - seen.speed * FORESIGHT
        meets = (np.abs(aside) < wide[:, None]) & (np.abs(to_go) < long[:, None] + 1 + seen.speed / RATE)
        in_lane = (np.abs(offsets) < wide) & (ahead > 0)
        gaps = np.where(in_lane, ahead - long, np.inf)
        brakes_hard = in_line & (along >= 0) & (slowing > HARD_BRAKING) & (gaps < seen.speed * FORESIGHT[-1])
        return Assessment((meets.any(1) | brakes_hard) & (ahead > 1), gaps, np.maximum(along, 0), slowing)
