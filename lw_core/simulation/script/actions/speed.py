"""SpeedAction and SpeedProfileAction."""

import math

from lw_core.scene.storyboard.actions import SpeedAction, SpeedProfileAction
from lw_core.simulation.script.actions.dynamics import PEAK, hardest, limit, seconds_for, shaped
from lw_core.simulation.script.actions.speed_profiles import Piece, jerk_limited, straight
from lw_core.simulation.script.body import Body, Running
from lw_core.simulation.script.paths import clamped
from lw_core.simulation.script.stage import Stage


class SpeedChange(Running):
    def __init__(self, action: SpeedAction, stage: Stage, body: Body) -> None:
        self._action, self._body = action, body
        self._other = None if action.entity is None else stage.present(action.entity)
        self._follows = action.continuous and self._other is not None
        self._first, self._last, self._elapsed = body.speed, self._target(), 0.0
        self._duration = self._seconds()
        stage.run(body, self, pace=True)
        self.set_speed(0.0)

    def calm(self) -> float:
        if self._follows and self._other and self._other.acceleration:
            return 0.0
        return self._duration - self._elapsed if self._elapsed < self._duration else math.inf

    def set_speed(self, seconds: float) -> None:
        self._elapsed += seconds
        self._last = self._target() if self._follows else self._last
        share = self._elapsed / self._duration if self._duration else 1.0
        made, _ = shaped(self._action.dynamics.shape, share)
        self._body.speed = self._last if made == 1 else self._first + (self._last - self._first) * made
        self.done = made == 1 and not self._follows

    def _target(self) -> float:
        action, top = self._action, limit(self._body.limits.max_speed)
        if self._other is None:
            return clamped(action.value, -top, top)
        return clamped(
            self._other.speed * action.value if action.factor else self._other.speed + action.value, -top, top
        )

    def _seconds(self) -> float:
        """The vehicle's performance stretches any change but a step."""
        dynamics, first, last = self._action.dynamics, self._first, self._last
        if dynamics.shape == "step":
            return 0.0
        change = (last - first) * PEAK[dynamics.shape]
        if dynamics.dimension == "rate":
            asked = seconds_for(change, dynamics.value)
        elif dynamics.dimension == "distance":
            mean = abs(first + last) / 2 if first * last >= 0 else (first**2 + last**2) / (2 * abs(last - first))
            asked = abs(dynamics.value) / mean if mean else 0.0
        else:
            asked = abs(dynamics.value)
        return max(asked, seconds_for(change, hardest(self._body.limits, first, last)))


class SpeedProfile(Running):
    def __init__(self, action: SpeedProfileAction, stage: Stage, body: Body) -> None:
        self._body, self._elapsed = body, 0.0
        limits = action.constraints or body.limits
        base, top = 0.0 if action.entity is None else stage.present(action.entity).speed, limit(limits.max_speed)
        entries = [(entry.time, clamped(base + entry.speed, -top, top)) for entry in action.entries]
        self._pieces: list[Piece]
        if action.following_mode == "follow":
            self._pieces = jerk_limited(body.speed, body.acceleration, entries, limits)
        else:
            self._pieces = straight(body.speed, entries, limits)
        self._final = entries[-1][1] if entries else body.speed
        stage.run(body, self, pace=True)
        self.set_speed(0.0)

    def calm(self) -> float:
        return self._pieces[0].seconds - self._elapsed

    def set_speed(self, seconds: float) -> None:
        self._elapsed += seconds
        while self._pieces and self._elapsed >= self._pieces[0].seconds - 1e-9:
            self._elapsed -= self._pieces.pop(0).seconds
        self.done = not self._pieces
        self._body.speed = self._final if self.done else self._pieces[0].speed_after(self._elapsed)
