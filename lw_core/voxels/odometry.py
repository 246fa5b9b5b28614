"""The ego's path from the frames themselves, for a sequence that has no poses that can be read."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.scene.classes import PROPS, ROAD, Label
from lw_core.scene.lattice import VOXEL, voxel_centre
from lw_core.scene.track import Pose, turned

TOP_SPEED = 40.0
KEYFRAME_M = 6.0
"""Frames are matched against one earlier frame until the ego is this far from it, so that errors add up slowly."""
LEAST_LANDMARKS = 30
_APART_M = 100.0
"""Landmarks carry their class as a third coordinate, in steps so large that only those of one class match."""


def estimate_poses(times: np.ndarray, frames: Iterable[np.ndarray]) -> np.ndarray:
    """Level poses (N, 4, 4) in the first grid's frame, for the labels (X, Y, Z) of grids taken at `times` (N,)."""
    poses: list[np.ndarray] = []
    key, key_pose, move = KDTree(np.empty((0, 3))), np.eye(4), np.eye(4)
    for labels, elapsed in zip(frames, np.diff(times, prepend=0.0).tolist(), strict=True):
        points = _landmarks(labels)
        pose = poses[-1] @ move if poses else np.eye(4)
        if min(key.n, len(points)) >= LEAST_LANDMARKS:
            # Along a straight road a match can slide, so other speeds than the last are tried too.
            slack = min(TOP_SPEED * elapsed, 25.0) if len(poses) == 1 else min(4 * elapsed**2, 5.0) + VOXEL
            guess = np.linalg.inv(key_pose) @ pose
            starts = [guess @ Pose(x, 0.0, 0.0, 0.0).matrix() for x in np.arange(-slack, slack + 0.01, VOXEL)]
            best = max(starts, key=lambda start: _matches(key, points[::3], start, 2 * VOXEL)[2].sum())
            pose = key_pose @ _aligned(key, points, best)
        move = np.linalg.inv(poses[-1]) @ pose if poses else move
        poses.append(pose)
        if key.n < LEAST_LANDMARKS or np.linalg.norm(pose[:2, 3] - key_pose[:2, 3]) > KEYFRAME_M:
            key, key_pose = KDTree(points), pose
    return np.array(poses)


def _landmarks(labels: np.ndarray) -> np.ndarray:
    """(N, 3): the outlines, seen from above, of what stands still. The edge of the grid or of the view is none."""
    road = (labels == ROAD).any(2)
    plans = [(labels == label).any(2) for label in (Label.MANMADE, Label.VEGETATION, *PROPS)]
    outlines = [plan & ~ndimage.binary_erosion(plan, border_value=1) for plan in plans]
    outlines.append(road & ndimage.binary_dilation(np.isin(labels, (Label.SIDEWALK, Label.TERRAIN)).any(2)))
    index = np.argwhere(outlines)
    return np.column_stack([voxel_centre(index[:, 1:]), index[:, 0] * _APART_M])[:: len(index) // 2500 + 1]


def _matches(
    key: KDTree, points: np.ndarray, pose: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points that have a landmark within reach at this pose, those landmarks, and how well each pair agrees."""
    distance, rows = key.query(points @ pose[:3, :3].T + pose[:3, 3], distance_upper_bound=reach)
    near = np.isfinite(distance)
    return points[near, :2], key.data[rows[near], :2], 1 - (distance[near] / reach) ** 2


def _aligned(key: KDTree, points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Iterative closest points, with a reach that shrinks."""
    for reach in np.geomspace(1.6, 0.6, 16):
        ours, theirs, weight = _matches(key, points, pose, reach)
        if len(ours) < LEAST_LANDMARKS:
            break
        here, there = np.average(ours, 0, weight), np.average(theirs, 0, weight)
        yaw = float(np.angle(weight @ (((theirs - there) @ (1, 1j)) * ((ours - here) @ (1, -1j)))))
        x, y = there - turned(here, yaw)
        pose = Pose(x, y, 0.0, yaw).matrix()
    return pose
