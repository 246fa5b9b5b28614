"""`LatentWorld-v0`, one world at a time."""

from typing import Any

import gymnasium
import numpy as np

from lw_core.scenarios.environment import spaces
from lw_core.scenarios.environment.episodes import Episodes
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene


class LatentWorldEnv(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self._episodes, self.render_mode = Episodes(1, render_mode, **settings), render_mode
        interface = self._episodes.interface
        self.observation_space, self.action_space = spaces.observation_space(interface), spaces.action_space(interface)
        self.metadata = {**self.metadata, "render_fps": RATE / interface.hold}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        first = self._episodes.reset(0, self.np_random, options or {})
        return first.observation, first.info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return (*self._episodes.step({0: action})[0],)

    def render(self) -> np.ndarray | None:
        return next(iter(self._episodes.pictures()), None)

    def scene(self) -> Scene:
        """The episode so far, to save, judge or open in the editor."""
        return self._episodes.episode(0).scene()
