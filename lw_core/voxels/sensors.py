"""The ego's sensors: where they sit, and what they see of a frame."""

import zlib
from functools import lru_cache

import numpy as np

from lw_core.scene.lattice import GRID, ORIGIN, VOXEL
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose
from lw_core.voxels.frames import Frame
from lw_core.voxels.rays import cast, rays_to_surfaces

ABOVE_ROOF = 0.2
CAMERA_HALF_HEIGHT_DEG = 20.0
"""The ring of cameras behind the camera mask sees this far above and below the horizon."""


def sensor_origin(scene: Scene) -> np.ndarray:
    """Where the LiDAR and the cameras sit: above the middle of the ego's roof, in the frame of its grid."""
    # A millimetre off the voxels' faces, where a ray would have to choose between two neighbours.
    return np.array([0.0, 0.0, scene.ego.size[2] / 2 + ABOVE_ROOF]) - scene.mount + 1e-3


def sensor_to_grid(scene: Scene, yaw: float = 0.0) -> np.ndarray:
    """(4, 4), for a sensor that is turned by `yaw`."""
    x, y, z = sensor_origin(scene)
    return Pose(x, y, z, yaw).matrix()


def checksum(semantics: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(semantics, np.uint8).data)


def visibility(scene: Scene, view: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Occ3D's LiDAR and camera masks (uint8, 1 = observed). An imported frame keeps its own until it changes.

    As in Occ3D, a voxel is observed if a ray towards some surface crosses it or ends in it; the open sky is not.
    """
    if scene.masks and scene.masks.checksum == checksum(view.semantics):
        return scene.masks.lidar, scene.masks.camera
    origin = sensor_origin(scene)
    lidar = cast(view.semantics, origin, rays_to_surfaces(view.semantics, origin)).visited
    lidar[~view.inside[:, :, 0]] = 0
    return lidar, lidar & _camera_ring(tuple(origin.tolist()))


@lru_cache(maxsize=4)
def _camera_ring(origin: tuple[float, ...]) -> np.ndarray:
    x, y, z = (
        ORIGIN[axis] + (index + 0.5) * VOXEL - origin[axis] for axis, index in enumerate(np.indices(GRID, sparse=True))
    )
    return (np.abs(z) <= np.tan(np.radians(CAMERA_HALF_HEIGHT_DEG)) * np.hypot(x, y) + VOXEL / 2).astype(np.uint8)
