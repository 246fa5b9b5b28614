"""What is wrong with where actors stand."""

from collections.abc import Iterable

import numpy as np

from lw_core.scene.background import Background
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.classes import DRIVABLE, GROUND, MOTOR_VEHICLES, Label
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import CELL, VOXEL, voxel_centre, voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, turned

TOUCHING = 0.05
"""Boxes that overlap by less than this many metres only touch."""
_SOLID = (Label.MANMADE, Label.VEGETATION, Label.BARRIER)


def placement_warnings(scene: Scene, ids: Iterable[int], step: int = 0) -> dict[int, str]:
    """A few words for each of these actors that overlaps another, stands in something solid or is off the road."""
    poses = {i: pose for i, actor in scene.actors.items() if (pose := actor.track.at(step))}
    present = list(poses)
    if not present:
        return {}
    boxes = plan_boxes(np.array(list(poses.values())), np.array([scene.actors[i].size for i in present]))
    warnings = {}
    for i in set(ids) & set(present):
        gaps = separation(boxes[present.index(i)], boxes)
        gaps[present.index(i)] = np.inf
        if gaps.min() < -TOUCHING:
            other = scene.actors[present[gaps.argmin()]]
            warnings[i] = (
                f"overlaps {other.label.text.replace('_', ' ')} {other.id}" if other.id else "overlaps the ego"
            )
        elif fault := _ground_fault(scene.background, scene.actors[i].label, scene.actors[i].size, poses[i]):
            warnings[i] = fault
    return warnings


def _ground_fault(background: Background, label: Label, size: tuple[float, float, float], pose: Pose) -> str | None:
    reach = int(np.hypot(*size[:2]) / 2 / VOXEL) + 1
    i, j = (voxel_index(pose[:2]) - reach).tolist()
    block = background.block((i, j), (2 * reach + 1, 2 * reach + 1))
    centres = voxel_centre(np.moveaxis(np.indices(block.known.shape), 0, -1) + np.array([i, j]))
    under = (np.abs(turned(centres - pose[:2], -pose.yaw)) <= np.maximum(size[:2], 2 * VOXEL) / 2).all(-1)
    if not block.known[under].any():
        return "beyond the scene"
    near = background.latents_in((i - CELL, j - CELL), (2 * (reach + CELL), 2 * (reach + CELL)))
    if (near.origin[np.isin(near.label, GROUND)] == Origin.PENDING).any():
        return None  # a layout has no ground to judge by
    columns = block.labels[under]
    body = np.abs(block.layer_heights - pose.z - VOXEL / 2) < (size[2] - VOXEL) / 2
    if np.isin(columns[:, body], _SOLID).any(1).mean() > 0.15:
        return "hits an obstacle"
    # Real frames have gaps in their ground, so only the columns that have some are counted.
    ground, drivable = (np.isin(columns, classes).any(1).sum() for classes in (GROUND, DRIVABLE))
    if label in MOTOR_VEHICLES and drivable <= 0.7 * ground:
        return "off the road"
    return None
