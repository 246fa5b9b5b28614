"""A picture of a frame from behind and above the ego, drawn by the ray caster, so that it needs no display."""

import math
from dataclasses import replace

import numpy as np

from lw_core.scene.classes import FREE
from lw_core.scene.lattice import GRID, ORIGIN, VOXEL
from lw_core.scene.palette import EGO_COLOUR
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose
from lw_core.voxels.bodies import actor_voxels
from lw_core.voxels.frames import frame
from lw_core.voxels.rays import cast, pinhole

SHADES = np.array([0.62, 0.8, 1.0])
"""The brightness of faces across x, y and z."""
BACKDROP = (28, 31, 38)
_EYE = Pose(-36.0, -16.0, 34.0, math.radians(22), math.radians(43))
_EGO = FREE + 1


class ChaseCamera:
    def __init__(self, width: int, height: int, palette: np.ndarray) -> None:
        self._shape, self._eye = (height, width), np.array(_EYE[:3])
        self._rays = pinhole(width, height, 0.85 * width, _EYE.matrix()[:3, :3])
        colours = np.concatenate([palette, [EGO_COLOUR]])[:, None] * SHADES[:, None]
        colours[FREE] = BACKDROP
        self.colours = colours.reshape(-1, 3).astype(np.uint8)
        """What the pixels of a picture index."""

    def picture(self, scene: Scene, step: float) -> np.ndarray:
        """(height, width) uint8."""
        labels = frame(scene, step).semantics
        x, y, z = scene.mount
        ego = actor_voxels(replace(scene.ego, footprint=None), Pose(-x, -y, -z, 0.0))
        labels[tuple(ego[((ego >= 0) & (ego < GRID)).all(1)].T)] = _EGO
        hits = cast(labels, self._eye, self._rays)
        distance = np.where(hits.voxel >= 0, hits.distance, np.float32(0)) / np.float32(VOXEL)
        # The face that a ray entered by is the one whose coordinate is whole there.
        ends = (
            np.float32(start) + distance * ray
            for start, ray in zip((self._eye - ORIGIN) / VOXEL, self._rays.T, strict=True)
        )
        a, b, c = (np.abs(end - np.rint(end)) for end in ends)
        face = np.where(c <= np.minimum(a, b), np.uint8(2), b <= a)
        return (hits.of(labels, FREE) * len(SHADES) + face).reshape(self._shape)
