"""More road where a template runs out of it, and ground wherever its ego can see."""

import numpy as np

from lw_core.generation.layout.actors import standing_boxes
from lw_core.generation.outpainting.new_ground import WINDOW, next_window, outpainted, with_roads_across
from lw_core.models.weights import Models
from lw_core.progress import Progress
from lw_core.scene.lattice import RATE, cell_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track


def with_longer_road(scene: Scene, end: np.ndarray, *, seed: int, models: Models) -> Scene:
    """With the road that ends at x, y and yaw carried on, or the same scene. Only free roads wait for voxels."""
    if scene.conditions.free_roads:
        return _seen_from(scene, end, seed, models)
    i, j = (cell_index(end[:2]) - WINDOW // 2).tolist()
    return with_roads_across(scene, (i, j), seed)


def seen_along(scene: Scene, track: Track, seed: int, models: Models, progress: Progress) -> Scene:
    """With ground and traffic throughout the grid of an ego on that track, or the same scene."""
    poses = (*track.poses[:: RATE // 2], track.poses[-1])
    for done, pose in enumerate(poses):
        progress(done / len(poses), "New ground")
        scene = _seen_from(scene, pose[[0, 1, 3]], seed, models)
    return scene


def _seen_from(scene: Scene, pose: np.ndarray, seed: int, models: Models) -> Scene:
    while first := next_window(scene, pose, 0.0):
        scene, entering = outpainted(scene, first, standing_boxes(scene), 0, seed, models)
        scene = scene.with_actors(*entering)
    return scene
