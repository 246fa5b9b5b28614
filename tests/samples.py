"""Small hand-made scenes and files, and the way to the real data that is kept outside the repository."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lw_core.scene.actor import Actor
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, TYPICAL_SIZE, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import GRID, RATE, voxel_centre
from lw_core.scene.scene import Scene, Source
from lw_core.scene.track import Pose, Track, turned, wrap

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FLOOR = 0.2


def real(name):
    if not (REAL_DATA / name).exists():
        pytest.skip(f"the real data is not part of the repository, and {REAL_DATA / name} is absent")
    return REAL_DATA / name


def real_files(pattern):
    """Parameters for a test of every real file that matches. Without any, the test is skipped."""
    paths = sorted(REAL_DATA.glob(pattern))
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"the real data is absent from {REAL_DATA}"))
    return [pytest.param(path, id=path.name[-24:]) for path in paths] or [absent]


def street_labels(length=GRID[0]):
    """A two-way road along x from y = -2 to 6, so that the ego keeps right, with a wall on the left only."""
    labels = np.full((length, *GRID[1:]), FREE, np.uint8)
    labels[:, :, 2] = Label.TERRAIN
    labels[:, 89:121, 2] = Label.SIDEWALK
    labels[:, 95:115, 2] = ROAD
    labels[110:150, 130, 3:12] = Label.MANMADE
    return labels


def draw_box(labels, label, x, y, yaw=0.0, size=None):
    """Fill the voxels of a box that stands on layer 2, and return their mask."""
    length, width, height = size or TYPICAL_SIZE[label]
    centres = voxel_centre(np.moveaxis(np.indices(labels.shape[:2]), 0, -1))
    plan = (np.abs(turned(centres - (x, y), -yaw)) <= (length / 2, width / 2)).all(-1)
    mask = np.zeros(labels.shape, bool)
    mask[plan, 3 : 3 + round(height / 0.4)] = True
    labels[mask] = label
    return mask


def write_frame(path, labels, **more):
    """An Occ3D frame with masks that no ray caster would give."""
    lidar = (np.indices(labels.shape).sum(0) % 3 > 0).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        np.savez(stream, **{"semantics": labels, "mask_lidar": lidar, "mask_camera": lidar * (labels != FREE), **more})
    return path


def background_of(labels):
    block = Block(labels, (0, 0, 0), np.ones(labels.shape[:2], bool))
    return Background().pasted(block, Latents.of_voxels(labels, block.corner, Origin.RECORDED))


def moving(actor_id, label, x, y, yaw, speed, steps, start=0, turn=0.0):
    """An actor that goes at a steady speed, which may be negative, and turns by `turn` radians a second."""
    size, heading = TYPICAL_SIZE[label], yaw + turn * np.arange(steps) / RATE
    poses = np.zeros((steps, 6))
    moves = turned([speed / RATE, 0.0], heading)
    poses[:, :2], poses[:, 2], poses[:, 3] = np.cumsum(moves, 0) - moves[0] + (x, y), FLOOR + size[2] / 2, wrap(heading)
    return Actor(actor_id, label, size, Track(poses, start))


def _two_way(background):
    """With the street's directions on its road latents."""

    def directed(latents):
        yaw = np.where(latents.label == ROAD, np.where(latents.position[:, 1] < 2, 0.0, np.pi), np.nan)
        return replace(latents, yaw=yaw.astype(np.float32))

    return Background({key: replace(tile, latents=directed(tile.latents)) for key, tile in background.tiles.items()})


def street(steps=11):
    """The ego at 5 m/s, an oncoming car, a reversing truck, a standing car, and a pedestrian who comes and goes."""
    actors = [
        moving(0, Label.CAR, 0, 0, 0, 5, steps),
        moving(1, Label.CAR, 25, 4, np.pi - 0.02, 8, steps, turn=0.04),
        moving(2, Label.TRUCK, -15, 0, 0.1, -2, steps),
        moving(5, Label.CAR, 12, -8, 1.0, 0, steps),
    ]
    if steps >= 9:
        walker = moving(7, Label.PEDESTRIAN, 10, -3, 0.3, 1.4, steps - 3, start=2)
        walker.track.poses[3] = np.nan
        actors.append(walker)
    background = _two_way(background_of(street_labels()))
    scene = Scene(background, {}, 0, steps, mount=(0.0, 0.0, -actors[0].first_pose.z), name="street")
    return replace(scene.with_actors(*actors), seeds={"motion": 7}, weights="abc123")


def far_away(scene):
    """The scene as if imported from a map whose coordinates are large and turned."""
    return replace(scene, source=Source("test", Pose(512345.25, -4100.5, 31.0, 2.5)))
