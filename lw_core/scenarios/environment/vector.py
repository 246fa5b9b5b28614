"""`LatentWorld-v0` as many worlds of one simulation, for which G_M plans in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from lw_core.errors import LatentWorldError
from lw_core.scenarios.environment import spaces
from lw_core.scenarios.environment.episodes import Episodes, Outcome
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene

MOST_WORLDS = 4096


class LatentWorldVectorEnv(VectorEnv):
    """With the same seeds and actions it gives exactly what `SyncVectorEnv` gives over single environments."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        if not 1 <= num_envs <= MOST_WORLDS:
            raise LatentWorldError(f"num_envs must be from 1 to {MOST_WORLDS}, not {num_envs}")
        self._episodes, self._mode = Episodes(num_envs, render_mode, **settings), AutoresetMode(autoreset_mode)
        self.num_envs, self.render_mode, interface = num_envs, render_mode, self._episodes.interface
        self.metadata = {**self.metadata, "render_fps": RATE / interface.hold, "autoreset_mode": self._mode}
        self.single_observation_space = spaces.observation_space(interface)
        self.single_action_space = spaces.action_space(interface)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._rngs = [seeding.np_random()[0] for _ in range(num_envs)]
        self._last: dict[int, Outcome] = {}
        self._steps, self._most_steps = [0] * num_envs, max_episode_steps

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        options, worlds = dict(options or {}), range(self.num_envs)
        if seed is None or isinstance(seed, int):
            super().reset(seed=seed)
            seed = [None if seed is None else seed + world for world in worlds]
        chosen = options.pop("reset_mask", [True] * self.num_envs)
        if not len(seed) == len(chosen) == self.num_envs:
            raise LatentWorldError(f"seeds and a reset_mask need an entry for each of the {self.num_envs} worlds")
        infos: dict[str, Any] = {}
        for world in worlds:
            if chosen[world] or world not in self._last:
                if seed[world] is not None:
                    self._rngs[world] = seeding.np_random(seed[world])[0]
                infos = self._add_info(infos, self._begin(world, options).info, world)
        return self._observations(), infos

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if np.shape(actions)[:1] != (self.num_envs,):
            raise LatentWorldError(f"there must be an action for each of the {self.num_envs} worlds")
        ended = [world for world, last in self._last.items() if last.terminated or last.truncated]
        if ended and self._mode is AutoresetMode.DISABLED:
            raise LatentWorldError(f"the episode of world {ended[0]} is over; reset it with options['reset_mask']")
        asked = {world: action for world, action in enumerate(actions) if world not in ended}
        for world, outcome in zip(asked, self._episodes.step(asked), strict=True):
            self._steps[world] += 1
            if self._steps[world] == self._most_steps:
                self._episodes.finish(world)
                outcome = outcome._replace(truncated=True)
            self._last[world] = outcome
        for world in ended:
            self._begin(world, {})
        _, rewards, terminated, truncated, _ = zip(*self._last.values(), strict=True)
        infos: dict[str, Any] = {}
        for world, last in self._last.items():
            if self._mode is AutoresetMode.SAME_STEP and (last.terminated or last.truncated):
                infos = self._add_info(infos, {"final_obs": last.observation, "final_info": last.info}, world)
                last = self._begin(world, {})
            infos = self._add_info(infos, last.info, world)
        return self._observations(), np.array(rewards), np.array(terminated), np.array(truncated), infos

    def render(self) -> tuple[np.ndarray, ...] | None:
        return tuple(self._episodes.pictures()) or None

    def scene(self, world: int) -> Scene:
        """That world's episode so far."""
        return self._episodes.episode(world).scene()

    def _begin(self, world: int, options: dict[str, Any]) -> Outcome:
        self._last[world], self._steps[world] = self._episodes.reset(world, self._rngs[world], options), 0
        return self._last[world]

    def _observations(self) -> Any:
        space, each = self.single_observation_space, [last.observation for last in self._last.values()]
        out: Any = create_empty_array(space, self.num_envs, np.empty)
        return concatenate(space, each, out)
