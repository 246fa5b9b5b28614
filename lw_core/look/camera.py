"""The camera as a value. It projects and picks in logical pixels, so the display's scale never enters."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lw_core.scene.track import Pose, turned

NEAR = 0.5
DISTANCES = (5.0, 600.0)
PITCHES = (np.radians(4), np.radians(89))
RADIANS_PER_PIXEL = 0.006
WORLD = Pose(0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Camera:
    target: np.ndarray  # (3,)
    heading: float
    pitch: float
    """Positive looks down."""
    distance: float
    flat: bool = False
    """Parallel projection."""
    view_degrees: float = 40.0
    size: tuple[int, int] = (800, 600)

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: right, up and forward."""
        forward, left, up = Pose(0, 0, 0, self.heading, self.pitch).matrix()[:3, :3].T
        return np.array([-left, up, forward])

    @cached_property
    def eye(self) -> np.ndarray:
        return self.target - self.axes[2] * self.distance

    @cached_property
    def focal(self) -> float:
        return float(self.size[1] / 2 / np.tan(np.radians(self.view_degrees) / 2))

    @property
    def reach(self) -> float:
        """How far from the target anything is drawn."""
        return float(np.hypot(*self.size) / 2 / self.scale(self.target) if self.flat else 100 + self.distance)

    @property
    def sees_far(self) -> bool:
        """Whether the horizon is in the picture, or nearly."""
        return not self.flat and self.pitch < np.radians(self.view_degrees / 2 + 15)

    def scale(self, point: np.ndarray) -> float:
        """Pixels a metre at a point."""
        return self.focal / (self.distance if self.flat else max(float((point - self.eye) @ self.axes[2]), NEAR))

    def project(self, points: ArrayLike) -> np.ndarray:
        """Pixels (..., 2) of points (..., 3); NaN for those behind the camera."""
        local = (np.asarray(points) - self.eye) @ self.axes.T
        depth = self.distance if self.flat else np.where(local[..., 2:] > NEAR, local[..., 2:], np.nan)
        return local[..., :2] * (self.focal, -self.focal) / depth + np.array(self.size) / 2

    def ray(self, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The origin and the direction of the line of sight through a pixel."""
        sideways = (pixel - np.array(self.size) / 2) / (self.focal, -self.focal) @ self.axes[:2]
        if self.flat:
            return self.target + sideways * self.distance - self.axes[2] * DISTANCES[1], self.axes[2]
        return self.eye, self.axes[2] + sideways

    def on_level(self, pixel: np.ndarray, height: float) -> np.ndarray | None:
        """The point (3,) at that height under a pixel, unless it is in the sky or out of reach."""
        origin, direction = self.ray(pixel)
        if direction[2] > -1e-6 or origin[2] < height:
            return None
        point = origin + direction * (height - origin[2]) / direction[2]
        return point if np.hypot(*(point - self.target)[:2]) < 2 * self.reach else None

    def orbited(self, pixels: np.ndarray) -> Camera:
        turn, tilt = pixels * RADIANS_PER_PIXEL
        pitch = self.pitch if self.flat else float(np.clip(self.pitch + tilt, *PITCHES))
        return replace(self, heading=self.heading - turn, pitch=pitch)

    def panned(self, pixels: np.ndarray) -> Camera:
        ahead, left = pixels[1] / max(np.sin(self.pitch), 0.3), pixels[0]
        shift = turned([ahead, left], self.heading) / self.scale(self.target)
        return replace(self, target=self.target + np.append(shift, 0))

    def zoomed(self, factor: float, pixel: np.ndarray) -> Camera:
        """Closer or further, with the ground under `pixel` staying there."""
        distance = float(np.clip(self.distance * factor, *DISTANCES))
        fixed = self.on_level(pixel, self.target[2])
        fixed = self.target if fixed is None else fixed
        return replace(self, target=fixed + (self.target - fixed) * distance / self.distance, distance=distance)

    def carried(self, source: Pose, destination: Pose) -> Camera:
        """Moved as if fixed to something that goes from one pose to the other."""
        offset, turn = self.target - source[:3], destination.yaw - source.yaw
        target = np.append(turned(offset[:2], turn), offset[2]) + destination[:3]
        return replace(self, target=target, heading=self.heading + turn)


DRIVER = Camera(np.array([10.5, 0.0, 0.2]), 0.0, np.radians(4), 10.0, view_degrees=55)
"""The view from the driver's seat, in the ego's frame."""
