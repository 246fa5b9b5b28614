"""Roads drawn by hand, so that no test depends on what the weights make of a seed."""

from dataclasses import replace
from functools import cache

import numpy as np

from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import voxel_centre
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track
from lw_core.voxels.lanes import with_lanes
from tests.samples import background_of, moving

RADIUS = 250.0
JUNCTION = 24.0


@cache
def road(kind="avenue", side="right", length=640):
    """The ego stands at the origin in the kerb lane, 3.5 m wide. An `avenue` and a `bend` have two lanes each way,
    a `street` and a `crossroads` one, and a `lane` is one way and one lane."""
    hand, lanes = (1 if side == "right" else -1), (2 if kind in ("avenue", "bend") else 1)
    divide = 3.5 * lanes - 1.75

    def frame(points):
        x, y = points[..., 0], hand * points[..., 1]
        if kind == "bend":
            return RADIUS - np.hypot(x, RADIUS - y), np.arctan2(x, RADIUS - y)
        return y, 0 * x

    def directions(points):
        offset, heading = frame(points)
        heading = np.where((offset < divide) | (kind == "lane"), heading, heading + np.pi)
        if kind == "crossroads":
            heading = np.where(
                np.abs(offset - divide) > 4, np.where(points[:, 0] > JUNCTION, 1, -1) * np.pi / 2, heading
            )
        return hand * heading

    labels = np.full((length, 400 if kind == "bend" else 200, 16), FREE, np.uint8)
    points = voxel_centre(np.moveaxis(np.indices(labels.shape[:2]), 0, -1))
    offset = frame(points)[0]
    paved = (offset > -1.75) & (offset < (divide if kind == "lane" else 2 * divide + 1.75))
    paved |= (kind == "crossroads") & (np.abs(points[..., 0] - JUNCTION) < 4.5)
    paved |= (kind == "crossroads") & (np.abs(points[..., 0] - JUNCTION) + np.abs(offset - divide) < 13)
    labels[:, :, 2] = np.where(paved, ROAD, Label.SIDEWALK)
    ego = moving(0, Label.CAR, 0, 0, 0, 0, 1)
    background = with_lanes(background_of(labels), directions)
    return Scene(background, {0: ego}, 1, side=side, mount=(0.0, 0.0, -ego.first_pose.z), name=kind)


def played(scene, *actors):
    """The scene with these pinned actors, as long as the first one's track."""
    pinned = (replace(actor, intent=replace(actor.intent, pinned=True)) for actor in actors)
    return replace(scene.with_actors(*pinned), steps=actors[0].track.stop)


def along(actor, x):
    poses = actor.track.poses.copy()
    poses[:, 0] = x
    return replace(actor, track=Track(poses, actor.track.start))
