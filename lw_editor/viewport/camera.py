"""The window's four cameras."""

from dataclasses import replace

import numpy as np

from lw_core.look.camera import DRIVER, WORLD, Camera
from lw_core.scene.track import Pose

_HOME = {
    "top": Camera(np.array([6.0, 0.0, -0.8]), np.pi / 2, np.pi / 2, 85.0, flat=True),
    # Nearly along the street, or a tall building would hide the ego.
    "orbit": Camera(np.array([6.0, 0.0, -0.8]), np.radians(12), np.radians(45), 66.0),
    "chase": Camera(np.array([7.0, 0.0, 0.0]), 0.0, np.radians(19), 21.0, view_degrees=48),
    "driver": DRIVER,
}
"""In the ego's frame."""


class Rig:
    """The four cameras. One that follows the ego is kept in the ego's frame, any other in the world's."""

    def __init__(self) -> None:
        self.mode = "orbit"
        self.ego = WORLD
        self._follow = True
        self._cameras = dict(_HOME)

    def camera(self, size: tuple[int, int]) -> Camera:
        return replace(self._cameras[self.mode].carried(WORLD, self._anchor(self.mode)), size=size)

    def aim(self, camera: Camera) -> None:
        if self.mode != "driver":
            self._cameras[self.mode] = camera.carried(self._anchor(self.mode), WORLD)

    def go_home(self, *modes: str) -> None:
        for mode in modes or _HOME:
            self._cameras[mode] = _HOME[mode].carried(WORLD, self._seat(mode)).carried(self._anchor(mode), WORLD)

    def hold_still(self, *, ego: Pose | None = None, follow: bool | None = None) -> None:
        """Change the ego's pose, or whether it is followed, without moving the top and the orbit camera."""
        before = {mode: self._anchor(mode) for mode in ("top", "orbit")}
        self.ego, self._follow = ego or self.ego, self._follow if follow is None else follow
        for mode, anchor in before.items():
            self._cameras[mode] = self._cameras[mode].carried(WORLD, anchor).carried(self._anchor(mode), WORLD)

    def _anchor(self, mode: str) -> Pose:
        return self._seat(mode) if self._follow or mode in ("chase", "driver") else WORLD

    def _seat(self, mode: str) -> Pose:
        """From above, the world is a map that never turns: x is to the right, and y up."""
        return self.ego._replace(yaw=0.0) if mode == "top" else self.ego
