"""What a policy observes and what its actions mean. The environment and a trained driver share all of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.drivers.observation import Controls, Observation
from lw_core.scenarios.environment.features import LANE_WIDTH, OTHERS, features
from lw_core.scene.lattice import RATE
from lw_core.simulation.vehicle import HARDEST_ACCELERATION, HARDEST_BRAKING, HARDEST_CORNERING, TIGHTEST

OBSERVATIONS, ACTIONS = ("vector", "occupancy"), ("continuous", "discrete")
PEDALS = (0.0, 2.0, -2.0, -5.0, -HARDEST_BRAKING)
"""The discrete accelerations, in m/s²."""
TURNS = (0, 1, -1)
"""The discrete choices of lane: the nearest, the one to its left, and the one to its right."""
LONGEST_HOLD = 10 * RATE


@dataclass(frozen=True)
class Interface:
    observation: str = "vector"
    action: str = "continuous"
    steering: bool = True
    """Without it the ego keeps to its route, and an action is the pedals alone."""
    hold: int = 1
    """The steps for which an action holds."""

    def __post_init__(self) -> None:
        for name, choices in (("observation", OBSERVATIONS), ("action", ACTIONS), ("steering", (True, False))):
            if (given := getattr(self, name)) not in choices:
                raise LatentWorldError(f"{name} must be {' or '.join(map(repr, choices))}, not {given!r}")
        if not isinstance(self.hold, int | np.integer) or not 1 <= self.hold <= LONGEST_HOLD:
            raise LatentWorldError(f"hold must be a whole number of steps from 1 to {LONGEST_HOLD}, not {self.hold!r}")

    @property
    def choices(self) -> int:
        """How many discrete actions there are."""
        return len(PEDALS) * (len(TURNS) if self.steering else 1)

    def observed(self, seen: Observation) -> Any:
        if self.observation == "vector":
            return features(seen)
        return {"ego": features(seen)[:OTHERS], "occupancy": seen.occupancy}

    def checked(self, action: Any) -> tuple[float, float]:
        """An action as an acceleration, and a turn of the wheel from -1 to 1 or one of TURNS."""
        try:
            numbers = np.asarray(action, float).ravel().tolist()
        except (TypeError, ValueError):
            numbers = []
        if self.action == "discrete":
            if len(numbers) != 1 or numbers[0] not in range(self.choices):
                raise LatentWorldError(f"an action must be a whole number from 0 to {self.choices - 1}, not {action!r}")
            turn, pedal = divmod(int(numbers[0]), len(PEDALS))
            return PEDALS[pedal], TURNS[turn]
        if len(numbers) != 1 + self.steering or not math.isfinite(sum(numbers)):
            what = "two numbers, for the pedals and the wheel" if self.steering else "one number, for the pedals"
            raise LatentWorldError(f"an action must be {what}, not {action!r}")
        return numbers[0] * (HARDEST_ACCELERATION if numbers[0] > 0 else HARDEST_BRAKING), numbers[-1]

    def controls(self, seen: Observation, acceleration: float, turn: float) -> Controls:
        if not self.steering:
            return Controls(acceleration, seen.keep_lane())
        if self.action == "discrete":
            return Controls(acceleration, seen.keep_lane((round(seen.offset / LANE_WIDTH) + turn) * LANE_WIDTH))
        return Controls(acceleration, turn * min(TIGHTEST, HARDEST_CORNERING / (seen.speed**2 + 1e-9)))


class PolicyDriver:
    """A driver that asks `policy(observation)` for its actions. Give it the settings of the policy's environment."""

    def __init__(self, policy: Callable[[Any], Any], **settings: Any) -> None:
        self._policy, self._interface = policy, Interface(**settings)
        self._action: tuple[float, float] | None = None

    def step(self, seen: Observation) -> Controls:
        if self._action is None or not round(seen.time * RATE) % self._interface.hold:
            self._action = self._interface.checked(self._policy(self._interface.observed(seen)))
        return self._interface.controls(seen, *self._action)
