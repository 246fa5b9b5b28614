"""Labelled LiDAR scans, in SemanticKITTI's layout."""

from pathlib import Path

import numpy as np

from lw_core.formats.clip import Clip, short_ids
from lw_core.formats.files import staged_folder
from lw_core.scene.actor import EGO
from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import RATE
from lw_core.voxels.frames import frame
from lw_core.voxels.rays import cast, fan
from lw_core.voxels.sensors import sensor_origin, sensor_to_grid

SENSORS = {"32": (-30.0, 10.0, 32, 1080), "64": (-24.8, 2.0, 64, 2048), "128": (-25.0, 15.0, 128, 1800)}
"""The lowest and highest beam in degrees, the beams, and the shots in a turn."""
KITTI_CLASS = {
    Label.OTHERS: 99,
    Label.BARRIER: 51,
    Label.BICYCLE: 11,
    Label.BUS: 13,
    Label.CAR: 10,
    Label.CONSTRUCTION_VEHICLE: 20,
    Label.MOTORCYCLE: 15,
    Label.PEDESTRIAN: 30,
    Label.TRAFFIC_CONE: 99,
    Label.TRAILER: 20,
    Label.TRUCK: 18,
    Label.DRIVEABLE_SURFACE: 40,
    Label.OTHER_FLAT: 49,
    Label.SIDEWALK: 48,
    Label.TERRAIN: 72,
    Label.MANMADE: 50,
    Label.VEGETATION: 70,
}
KITTI_MOVING = {
    Label.CAR: 252,
    Label.BICYCLE: 253,
    Label.PEDESTRIAN: 254,
    Label.MOTORCYCLE: 255,
    Label.BUS: 257,
    Label.TRUCK: 258,
    Label.CONSTRUCTION_VEHICLE: 259,
    Label.TRAILER: 259,
}
MOVING_SPEED = 0.3
"""In m/s, over the ground."""


def write(clip: Clip, out: Path, beams: str) -> None:
    scene, rays = clip.scene, fan(*SENSORS[beams])
    origin, ids = sensor_origin(scene), short_ids(scene)
    classes = np.array([KITTI_CLASS.get(label, 0) for label in Label], "<u4")
    description = clip.description("the LiDAR's: x forward, y left, z up; poses.txt leads to the first scan's")
    description |= {"classes": {label.text: number for label, number in KITTI_CLASS.items()}, **clip.numbering()}
    description["moving_classes"] = {label.text: number for label, number in KITTI_MOVING.items()}
    movers = [actor for actor in scene.actors.values() if actor.label in KITTI_MOVING and actor.id != EGO]
    speeds = [np.linalg.norm(actor.track.velocities(), axis=1) for actor in movers]
    poses = []
    with staged_folder(out, description) as folder:
        sequence = folder / "sequences" / "00"
        for name in ("velodyne", "labels"):
            (sequence / name).mkdir(parents=True)
        for number, step in clip:
            view = frame(scene, step)
            hits = cast(view.semantics, origin, rays)
            returned = hits.voxel >= 0
            points = np.zeros((returned.sum(), 4), "<f4")
            points[:, :3] = rays[returned] * hits.distance[returned, None]
            instances = np.searchsorted(ids, hits.of(view.instances, 0)[returned]).astype("<u4")
            moving = np.zeros(len(ids), "<u4")
            for actor, speed in zip(movers, speeds, strict=True):
                if 0 <= (row := round(step) - actor.track.start) < len(speed) and speed[row] > MOVING_SPEED:
                    moving[np.searchsorted(ids, actor.id)] = KITTI_MOVING[actor.label]
            standing = classes[hits.of(view.semantics, FREE)[returned]]
            labels = np.where(moving[instances], moving[instances], standing) | instances << 16
            (sequence / "velodyne" / f"{number:06d}.bin").write_bytes(points.data)
            (sequence / "labels" / f"{number:06d}.label").write_bytes(labels.data)
            poses.append(view.to_world @ sensor_to_grid(scene))
        np.savetxt(sequence / "poses.txt", (np.linalg.inv(poses[0]) @ poses)[:, :3].reshape(-1, 12), "%.9e")
        np.savetxt(sequence / "times.txt", (clip.steps - clip.steps[0]) / RATE, "%.6e")
        # Readers expect the four cameras' rows too. With Tr the identity, the poses are the LiDAR's own.
        identity = " ".join(f"{number:g}" for number in np.eye(3, 4).ravel())
        (sequence / "calib.txt").write_text("".join(f"{name}: {identity}\n" for name in ("P0", "P1", "P2", "P3", "Tr")))
