"""How rollouts drive: collisions, leaving the road, and keeping speed. Only time inside the scene counts."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.classes import FREE, ROAD, VEHICLES
from lw_core.scene.lattice import CELL, RATE, voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned, wrap
from lw_core.voxels.ground import surface

MOVING = 1.0
"""In m/s."""
CLEAR_AHEAD, CLEAR_ASIDE = 30.0, 2.5
"""A vehicle is unobstructed if nobody is ever this near ahead of it and in line with it."""


def driving(scenes: Iterable[Scene]) -> dict[str, float]:
    """Percentages over animated scenes."""
    totals: Counter[str] = Counter()
    for scene in scenes:
        totals.update(tally(scene))

    def percent(part: str, whole: str) -> float:
        return 100 * totals[part] / totals[whole] if totals[whole] else float("nan")

    return {
        "actors": int(totals["actors"]),
        "moving_vehicles": int(totals["moving"]),
        "unobstructed_vehicles": int(totals["unobstructed"]),
        "collide": percent("collide", "actors"),
        "leave_the_road": percent("off_road", "moving"),
        "against_traffic": percent("against", "moving"),
        "speed_kept": percent("speed_kept", "unobstructed"),
        "mean_speed_kmh": 3.6 * percent("speed", "moving") / 100,
    }


def tally(scene: Scene) -> dict[str, float]:
    actors = list(scene.actors.values())
    poses = np.array([actor.track.during(0, scene.steps) for actor in actors])
    label, lanes, inside = ground_under(scene, poses[..., :2])
    boxes = np.where(inside[..., None], plan_boxes(poses, np.array([actor.size for actor in actors])[:, None]), np.nan)
    gaps = separation(boxes[:, None], boxes)
    # Boxes that already overlap in the source, such as cars parked close, have not collided.
    collide = ((gaps < 0) & ~(gaps[..., :1] < 0)).any(2) & ~np.eye(len(actors), dtype=bool)
    speed = np.where(inside[:, :-1], np.linalg.norm(np.diff(poses[..., :2], axis=1), axis=2) * RATE, np.nan)
    mean = np.nansum(speed, 1) / np.maximum(np.isfinite(speed).sum(1), 1)
    moving = np.isin([actor.label for actor in actors], VEHICLES) & (speed > MOVING).any(1)
    offset = turned(boxes[None, ..., :2] - boxes[:, None, :, :2], -boxes[:, None, :, 2])
    obstructed = ((offset[..., 0] > 0) & (offset[..., 0] < CLEAR_AHEAD) & (np.abs(offset[..., 1]) < CLEAR_ASIDE)).any(
        (1, 2)
    )
    free = moving & ~obstructed & (speed[:, 0] > MOVING)
    against = (np.abs(wrap(poses[..., 3] - lanes)) > 2.4).sum(1) > RATE
    return {
        "actors": inside.any(1).sum(),
        "collide": collide.any(1).sum(),
        "moving": moving.sum(),
        "off_road": (moving & (inside & (label != ROAD) & (label != FREE)).any(1)).sum(),
        "against": (moving & against).sum(),
        "unobstructed": free.sum(),
        "speed_kept": (mean[free] / speed[free, 0]).sum(),
        "speed": mean[moving].sum(),
    }


def ground_under(scene: Scene, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At points (..., 2): the ground's class with its gaps closed, the lane's direction, and whether in the scene."""
    label, lanes, inside = np.full(xy.shape[:-1], FREE), np.full(xy.shape[:-1], np.nan), np.zeros(xy.shape[:-1], bool)
    present = np.isfinite(xy[..., 0])
    column = voxel_index(np.nan_to_num(xy))
    side, margin = 256, 16
    for piece in np.unique(column[present] // side, axis=0):
        corner, shape = tuple((piece * side - margin).tolist()), (side + 2 * margin,) * 2
        block, latents = scene.background.block(corner, shape), scene.background.latents_in(corner, shape)
        flow = latents.lanes((corner[0] // CELL, corner[1] // CELL), (shape[0] // CELL, shape[1] // CELL))
        here = present & (column // side == piece).all(-1)
        i, j = (column[here] - corner).T
        label[here], lanes[here], inside[here] = (
            surface(block).label[i, j],
            flow[i // CELL, j // CELL],
            block.known[i, j],
        )
    return label, lanes, inside
