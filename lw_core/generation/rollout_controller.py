"""A rollout as a simulation's `diffusion` controller. It sees only what the other controllers have done so far."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lw_core.generation.rollout import Rollout
from lw_core.models.weights import Models
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned
from lw_core.simulation.recording import speed_between
from lw_core.simulation.simulation import Simulation
from lw_core.simulation.state import DRIVER, SCRIPT, Motion

_COASTING = np.arange(41)[:, None] / RATE
_OUT_OF_THE_WAY = np.array([500.0, 500.0, 0.0, 0.0, 0.0, 0.0])
"""From the ego: where the rollout is told that an absent actor stands."""


class RolloutController:
    """For one world. `plan` is called whenever the simulation has caught up with the rollout."""

    def __init__(self, scene: Scene, keep: int, seed: int, models: Models, **options: Any) -> None:
        self._own = scene.actors
        told = (actor for actor in scene.actors.values() if actor.controller == "script")
        held = (
            replace(actor, track=Track.standing(actor.first_pose, keep + 2), intent=replace(actor.intent, pinned=True))
            for actor in told
        )
        self.rollout = Rollout(scene.with_actors(*held), keep, seed, models, **options)
        self._steered: set[int] = set()

    def plan(self, simulation: Simulation, steps: int, retire: bool, expected: Mapping[int, Track]) -> None:
        """Scripted actors are expected to coast, unless their tracks are given."""
        state, rollout, before = simulation.state, self.rollout, self._steered
        self._steered = set(expected)
        for actor, column in simulation.worlds[0].columns.items():
            self._steered.update([actor] * (state.controller[0, column] in (SCRIPT, DRIVER)))
            if actor in self._steered | before and (mover := rollout.movers.get(actor)):
                pose, speed = state.pose[0, column], state.speed[0, column]
                poses = _coasting(state.pose[0, 0] + _OUT_OF_THE_WAY if np.isnan(pose[0]) else pose, speed)
                rollout.steer(actor, expected.get(actor) or Track(poses, rollout.step), abs(speed))
                if actor not in expected:
                    intent = replace(mover.actor.intent, pinned=actor in self._steered)
                    mover.actor, mover.poses[-1] = replace(mover.actor, intent=intent), mover.poses[-1].copy()
                    mover.poses[-1][-1], mover.clearance = poses[0], np.nan
        rollout.advance(steps, retire)

    def step(self, simulation: Simulation, mine: np.ndarray) -> Motion:
        state, rollout = simulation.state, self.rollout
        before, back = state.pose[mine], int(state.step[0]) - rollout.step
        after = np.full_like(before, np.nan)
        for row, actor in enumerate(state.ids[mine].tolist()):
            if actor in self._steered:
                after[row] = _coasting(before[row], state.speed[mine][row])[1]
            elif mover := rollout.movers.get(actor):
                after[row] = mover.poses[-1][-1 if mover.parked else max(back, -len(mover.poses[-1]))]
        return Motion(after, speed_between(before, after))

    def finished(self, simulation: Simulation) -> Scene:
        """The rollout's scene, with the simulation's tracks for the storyboard's actors."""
        scene, script = self.rollout.finished(), simulation.worlds[0].script
        if script is None:
            return scene
        played = simulation.scene()
        cast = (replace(self._own[actor], track=played.actors[actor].track) for actor in script.cast)
        return replace(scene.with_actors(*cast), storyboard=played.storyboard)


def _coasting(pose: np.ndarray, speed: float) -> np.ndarray:
    poses = np.tile(pose, (len(_COASTING), 1))
    poses[:, :2] += _COASTING * turned([speed, 0.0], pose[3])
    return poses
