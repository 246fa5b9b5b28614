"""SpeedAction and SpeedProfileAction."""

import math

from lw_core.scene.storyboard.actions import SpeedAction, SpeedProfileAction
from lw_core.simulation.script.actions.dynamics import PEAK, hardest, limit, seconds_for, shaped
from lw_core.simulation.script.actions.speed_profiles import Piece, jerk_limited, straight
from lw_core.simulation.script.body import Body, Running
from lw_core.simulation.script.paths import clamped
from lw_core.simulation.script.stage import Stage


class SpeedChange(Running):
    """A target that is relative to another actor's speed moves with that, until it is reached."""

    def __init__(self, action: SpeedAction, stage: Stage, body: Body) -> None:
        self._action, self._body = action, body
        self._other = None if action.entity is None else stage.present(action.entity)
        self._follows = action.continuous and self._other is not None
        self._first, self._last, self._elapsed = body.speed, self._target(), 0.0
        self._duration = self._seconds()
        stage.run(body, self, pace=True)
        if not self._duration:
            body.speed, self.done = self._last, not self._follows

    def calm(self) -> float:
        if self._other and (self._other.acceleration or self._target() != self._last):
            return 0.0
        if self._elapsed < self._duration:
            return self._duration - self._elapsed
        return math.inf if self._body.speed == self._last else 0.0

    def is_idle(self) -> bool:
        return self._other is None and math.isinf(self._duration)

    def set_speed(self, seconds: float) -> None:
        body, dynamics = self._body, self._action.dynamics
        self._elapsed += seconds
        if self._other and (target := self._target()) != self._last:
            self._last = target
            if dynamics.dimension == "rate" and self._elapsed < self._duration:
                self._duration = self._seconds()
        made, _ = shaped(dynamics.shape, self._elapsed / self._duration if self._duration else 1.0)
        wanted = self._last if made == 1 else self._first + (self._last - self._first) * made
        if self._other and abs(wanted - body.speed) > 1e-9:
            most = hardest(body.limits, body.speed, wanted) * seconds + 1e-9 if seconds else 0.0
            asked, wanted = wanted, clamped(wanted, body.speed - most, body.speed + most)
            if made < 1:
                # The change waits for a vehicle that cannot keep up with it.
                self._elapsed -= seconds * (asked - wanted) / (asked - body.speed)
        body.speed, self.done = wanted, made == 1 and wanted == self._last and not self._follows

    def _target(self) -> float:
        action, top = self._action, limit(self._body.limits.max_speed)
        if self._other is None:
            return clamped(action.value, -top, top)
        return clamped(
            self._other.speed * action.value if action.factor else self._other.speed + action.value, -top, top
        )

    def _seconds(self) -> float:
        """The vehicle's performance stretches any change but a step, or one that is given no time or distance."""
        dynamics, first, last = self._action.dynamics, self._first, self._last
        if dynamics.shape == "step" or not (dynamics.value or dynamics.dimension == "rate"):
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
