"""An R157-style careful and competent driver, who keeps to the route, brakes only, and must see a hazard first."""

from collections import deque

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
_MEMORY = 2 * RATE


class Careful:
    def __init__(self) -> None:
        self._noticed: dict[int, float] = {}
        self._past: deque[dict[int, tuple[float, float]]] = deque(maxlen=_MEMORY)
        self._braking = 0.0

    def step(self, seen: Observation) -> Controls:
        hazards, gaps, speeds = self._assess(seen)
        ids = seen.ids.tolist()
        for row in np.flatnonzero(hazards).tolist():
            if ids[row] not in self._noticed and seen.sees(row):
                self._noticed[ids[row]] = seen.time
        # The share of this step that comes after the driver has reacted to each actor.
        acting = np.array([seen.time - self._noticed.get(i, np.inf) for i in ids]) - PERCEPTION - REACTION
        acting = np.clip(acting * RATE + 1, 0, 1)
        share = float((acting * hazards).max())
        if share:
            before, self._braking = self._braking, min(self._braking + JERK * share / RATE, BRAKING)
            return Controls(-(before + self._braking) / 2 * share - before * (1 - share), seen.keep_lane())
        self._braking = max(self._braking - JERK / RATE, 0.0)
        following = np.where(acting > 0, speeds + (gaps - STANDSTILL_GAP - HEADWAY * seen.speed) / 2, np.inf).min()
        wanted = min((seen.wanted_speed - seen.speed) * RATE, max(following - seen.speed, -COMFORT))
        if self._noticed:
            wanted = -self._braking if self._braking else min(wanted, COMFORT)
        return Controls(wanted, seen.keep_lane())

    def _assess(self, seen: Observation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row: whether it is a hazard, its gap if it is in the ego's lane ahead, and its speed along that."""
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
            FORESIGHT, np.where((slowing > 0.5) & (along >= 0), along / (slowing + 1e-9), np.inf)[:, None]
        )
        gone = along[:, None] * rolling - (slowing * (slowing > 0.5) * (along >= 0))[:, None] * rolling**2 / 2
        # A lane change is expected to move one lane, and to end in the ego's if it gets there.
        moved = np.where(in_line[:, None], np.clip(across[:, None] * FORESIGHT, -3.0, 3.0), across[:, None] * FORESIGHT)
        aside = offsets[:, None] + moved
        aside[(in_line & (along >= 0))[:, None] & (aside * offsets[:, None] < 0)] = 0
        to_go = ahead[:, None] + gone - seen.speed * FORESIGHT
        meets = (np.abs(aside) < wide[:, None]) & (np.abs(to_go) < long[:, None] + 1 + seen.speed / RATE)
        in_lane = (np.abs(offsets) < wide) & (ahead > 0)
        return meets.any(1) & (ahead > 1), np.where(in_lane, ahead - long, np.inf), np.maximum(along, 0)
