"""The controller that replays tracks."""

from collections.abc import Callable

import numpy as np

from lw_core.scene.lattice import RATE
from lw_core.scene.track import Track
from lw_core.simulation.state import Motion, State

AHEAD = 64
"""Steps of each track that are held in one array, so that a step costs no loop over actors."""


class Replay:
    def __init__(self, track_of: Callable[[int, int], Track]) -> None:
        self._track_of = track_of
        self._ids: np.ndarray = np.empty((0, 0), int)
        self._first: np.ndarray = np.empty((0, 0), int)
        self._poses = np.empty((0, 0, AHEAD, 6))

    def forget(self, world: int) -> None:
        self._ids[world : world + 1] = -1

    def step(self, state: State, mine: np.ndarray) -> Motion:
        if self._ids.shape != mine.shape:
            self._ids, self._first = np.full(mine.shape, -1), np.zeros(mine.shape, int)
            self._poses = np.empty((*mine.shape, AHEAD, 6))
        due = state.step[:, None] + 1
        used_up = mine & ((self._ids != state.ids) | (due - self._first >= AHEAD))
        for world, column in np.argwhere(used_up).tolist() if used_up.any() else ():
            actor, first = int(state.ids[world, column]), int(due[world, 0])
            self._poses[world, column] = self._track_of(world, actor).during(first, first + AHEAD)
            self._ids[world, column], self._first[world, column] = actor, first
        pose = self._poses[(*mine.nonzero(), (due - self._first)[mine])]
        return Motion(pose, speed_between(state.pose[mine], pose))


def speed_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """From poses (..., 6) a step apart: negative in reverse, and 0 where either is absent."""
    dx, dy = after[..., 0] - before[..., 0], after[..., 1] - before[..., 1]
    forward = dx * np.cos(after[..., 3]) + dy * np.sin(after[..., 3])
    return np.copysign(np.fmax(np.hypot(dx, dy), 0) * RATE, np.fmin(forward, 1))
