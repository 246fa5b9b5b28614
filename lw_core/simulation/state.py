"""The actors of all worlds at one moment, and how they move on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lw_core.scene.actor import ControllerName

NOBODY, SCRIPT, RECORDING, DIFFUSION, DRIVER, PARKED = range(-1, 5)
CODES: dict[ControllerName, int] = {
    "script": SCRIPT,
    "recording": RECORDING,
    "diffusion": DIFFUSION,
    "driver": DRIVER,
    "parked": PARKED,
}
_EMPTY = {"ids": -1, "controller": NOBODY, "label": 0, "size": 0.0, "pose": np.nan, "speed": 0.0, "acceleration": 0.0}


@dataclass(eq=False)
class State:
    """Arrays of W worlds and A columns. An actor holds a column from when it enters until it leaves for good.

    The ego's is 0. A column is used again, and more are added on need, so a controller knows an actor by its id.
    """

    step: np.ndarray  # (W,) int: each world's own clock
    ids: np.ndarray  # (W, A) int; -1 in an empty column
    controller: np.ndarray  # (W, A) int: one of CODES, or NOBODY
    label: np.ndarray  # (W, A) int
    size: np.ndarray  # (W, A, 3)
    pose: np.ndarray  # (W, A, 6) of the box's centre, in Pose's order; NaN where the actor is absent
    speed: np.ndarray  # (W, A), negative in reverse
    acceleration: np.ndarray  # (W, A), over the last step

    @staticmethod
    def empty(worlds: int, columns: int) -> State:
        extra = {"size": (3,), "pose": (6,)}
        arrays = {name: np.full((worlds, columns, *extra.get(name, ())), fill) for name, fill in _EMPTY.items()}
        return State(step=np.zeros(worlds, int), **arrays)

    @property
    def present(self) -> np.ndarray:
        return np.isfinite(self.pose[..., 0])

    def clear(self, where: object) -> None:
        for name, fill in _EMPTY.items():
            getattr(self, name)[where] = fill

    def widen(self, columns: int) -> None:
        more = State.empty(len(self.step), columns - self.ids.shape[1])
        for name in _EMPTY:
            setattr(self, name, np.concatenate([getattr(self, name), getattr(more, name)], 1))


class Motion(NamedTuple):
    """N actors one step later. A pose of NaN is an absence."""

    pose: np.ndarray  # (N, 6)
    speed: np.ndarray  # (N,)
