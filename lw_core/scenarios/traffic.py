"""The unpinned traffic of a closed-loop run: G_M moves it, and sees only what the driven actors have done so far."""

from collections.abc import Mapping

import numpy as np

from lw_core.generation.codec import adopted
from lw_core.generation.loading import load_models
from lw_core.generation.rollout import REPLAN, Rollout
from lw_core.models.weights import Models
from lw_core.scenarios.ground import wide_roads
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track


class Traffic:
    def __init__(self, scene: Scene, seed: int, models: Models | None) -> None:
        models = models or load_models()
        self._rollout = Rollout(adopted(scene, models), 0, seed, models, roads_near=wide_roads)

    @property
    def step(self) -> int:
        """How far it has been moved."""
        return self._rollout.step

    def advance(self, poses: np.ndarray, rows: Mapping[int, int], expected: Mapping[int, np.ndarray]) -> None:
        """Fill in the next steps of `poses` (A, T, 6), around the poses (T, 6) that are expected of driven actors."""
        first = self.step + 1
        for actor_id, track in expected.items():
            pair = track[max(self.step - 1, 0) :][:2, :2]
            speed = float(np.nan_to_num(np.linalg.norm(pair[1] - pair[0]))) * RATE
            self._rollout.steer(actor_id, Track(track), speed)
        self._rollout.advance(min(REPLAN, poses.shape[1] - first), retire=False)
        for actor_id, mover in self._rollout.movers.items():
            if actor_id not in expected and not (mover.actor.intent.pinned and mover.actor.track.stop > self.step):
                poses[rows[actor_id], first : self.step + 1] = mover.poses[-1][first - self.step - 1 :]

    def finished(self) -> Scene:
        return self._rollout.finished()
