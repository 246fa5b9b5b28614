"""A storyboard's own light programs: phases that follow each other, and that an action can jump to."""

import math
from collections.abc import Sequence

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard.story import SignalController
from lw_core.simulation.signals import Lights

SHORTEST_CYCLE = 0.1


class SignalControllers:
    def __init__(self, controllers: Sequence[SignalController], lights: Lights) -> None:
        self._controllers = {each.name: each for each in controllers if each.phases}
        self._lights = lights
        self._begins = {name: self._delay(name) for name in self._controllers}
        """A time at which each one's first phase begins."""
        self._phases: dict[str, int] = {}

    def update(self, time: float) -> float:
        """Set the lights, and return the seconds until the next phase."""
        soonest = math.inf
        for name, controller in self._controllers.items():
            cycle = max(sum(phase.duration for phase in controller.phases), SHORTEST_CYCLE)
            left, row = -((time - self._begins[name] + 1e-9) % cycle), -1
            while left <= 0 and row + 1 < len(controller.phases):
                row += 1
                left += controller.phases[row].duration
            if self._phases.get(name) != row:
                self._phases[name] = row
                for state in controller.phases[row].states:
                    self._lights.set(state.signal, state.state, time)
            soonest = min(soonest, left + 2e-9)
        return soonest

    def phase(self, name: str) -> str:
        return self._controller(name).phases[self._phases[name]].name

    def jump(self, name: str, phase: str, time: float) -> None:
        phases = self._controller(name).phases
        names = [each.name for each in phases]
        if phase not in names:
            raise LatentWorldError(f"the signal controller '{name}' has no phase '{phase}'")
        self._begins[name] = time - sum(each.duration for each in phases[: names.index(phase)])
        self.update(time)

    def _controller(self, name: str) -> SignalController:
        if name not in self._controllers:
            raise LatentWorldError(f"the storyboard has no signal controller '{name}'")
        return self._controllers[name]

    def _delay(self, name: str | None) -> float:
        delays: dict[str, float] = {}
        while name is not None and name not in delays:
            delays[name], name = self._controller(name).delay, self._controller(name).reference
        return sum(delays.values())
