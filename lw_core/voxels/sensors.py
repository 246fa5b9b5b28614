"""The ego's sensors: where they sit, and what they see of a frame."""

import zlib
from functools import cache

import numpy as np

from lw_core.scene.lattice import GRID, ORIGIN, VOXEL, voxel_centre
from lw_core.scene.scene import Scene
from lw_core.voxels.frames import Frame
from lw_core.voxels.rays import cast

LIDAR_ABOVE_ROOF = 0.2
CAMERA_BELOW_ROOF = 0.15
CAMERA_HALF_HEIGHT_DEG = 20.0
"""The ring of cameras behind the camera mask sees this far above and below the horizon."""


def lidar_origin(scene: Scene) -> np.ndarray:
    """Above the middle of the ego's roof, in the frame of its grid."""
    return _on_ego(scene, LIDAR_ABOVE_ROOF)


def camera_origin(scene: Scene) -> np.ndarray:
    return _on_ego(scene, -CAMERA_BELOW_ROOF)


def checksum(semantics: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(semantics, np.uint8).data)


def visibility(scene: Scene, view: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Occ3D's LiDAR and camera masks (uint8, 1 = observed). An imported frame keeps its own until it changes."""
    if scene.masks and scene.masks.checksum == checksum(view.semantics):
        return scene.masks.lidar, scene.masks.camera
    lidar, camera = (_seen_from(origin, view.semantics) for origin in (lidar_origin(scene), camera_origin(scene)))
    lidar[~view.inside[:, :, 0]] = 0
    return lidar, camera & lidar & _camera_ring(tuple(camera_origin(scene).tolist()))


def _on_ego(scene: Scene, above_roof: float) -> np.ndarray:
    point = np.array([0.0, 0.0, scene.ego.size[2] / 2 + above_roof]) - scene.mount
    # Off the voxels' faces, where a ray would have to choose between two neighbours.
    return np.clip(point + 1e-3, ORIGIN + VOXEL / 2, ORIGIN + (np.array(GRID) - 0.5) * VOXEL)


def _seen_from(origin: np.ndarray, semantics: np.ndarray) -> np.ndarray:
    return cast(semantics, origin, _to_border(tuple(origin.tolist()))).visited


@cache
def _border() -> np.ndarray:
    shell = np.ones(GRID, bool)
    shell[1:-1, 1:-1, 1:-1] = False
    return voxel_centre(np.argwhere(shell))


@cache
def _to_border(origin: tuple[float, ...]) -> np.ndarray:
    rays = _border() - origin
    return (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32)


@cache
def _camera_ring(origin: tuple[float, ...]) -> np.ndarray:
    x, y, z = (
        ORIGIN[axis] + (index + 0.5) * VOXEL - origin[axis] for axis, index in enumerate(np.indices(GRID, sparse=True))
    )
    return (np.abs(z) <= np.tan(np.radians(CAMERA_HALF_HEIGHT_DEG)) * np.hypot(x, y) + VOXEL / 2).astype(np.uint8)
