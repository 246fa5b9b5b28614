"""Colour, marking, semantic, instance and depth images from pinhole cameras on the ego."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from lw_core.formats.camera_rig import DEPTH_PER_METRE, FOCAL, HEIGHT, WIDTH, filming
from lw_core.formats.clip import Clip, short_ids
from lw_core.look.camera import Camera
from lw_core.look.pictures import Painter, Picture
from lw_core.look.style import Style
from lw_core.look.view import View
from lw_core.scene.classes import FREE
from lw_core.scene.palette import OCC3D
from lw_core.scene.scene import Scene
from lw_core.voxels.frames import frame
from lw_core.voxels.rays import cast, pinhole
from lw_core.voxels.sensors import sensor_origin


def write(clip: Clip, out: Path, cameras: str) -> None:
    scene, origin, ids, painter = clip.scene, sensor_origin(clip.scene), short_ids(clip.scene), Painter()
    depth_per_range = pinhole(WIDTH, HEIGHT, FOCAL, np.eye(3))[:, 0] * DEPTH_PER_METRE
    with filming(clip, cameras, out, clip.numbering()) as rig:
        rays = {name: pinhole(WIDTH, HEIGHT, FOCAL, mount[:3, :3]) for name, mount in rig.mounts.items()}
        for _, step in clip:
            view = frame(scene, step)
            rig.begin_frame(step, view.to_world)
            for name, mount in rig.mounts.items():
                hits = cast(view.semantics, origin, rays[name])
                picture = _picture(painter, scene, step, view.to_world @ mount)
                layers = {
                    "colour": picture.colour.reshape(-1, 3),
                    "markings": picture.paint.ravel() * np.uint8(255),
                    "semantic": hits.of(view.semantics, FREE),
                    "instance": np.searchsorted(ids, hits.of(view.instances, 0)).astype(np.uint16),
                    "depth": np.rint(np.where(hits.voxel >= 0, hits.distance, 0) * depth_per_range).astype(np.uint16),
                }
                for kind, pixels in layers.items():
                    image = Image.fromarray(pixels.reshape(HEIGHT, WIDTH, *pixels.shape[1:]))
                    if kind == "semantic":
                        image.putpalette(OCC3D.tobytes())
                    rig.save(name, kind, image)


def _picture(painter: Painter, scene: Scene, step: float, to_world: np.ndarray) -> Picture:
    forward, left, up, eye = to_world[:3].T
    camera = Camera(
        target=eye + forward,
        heading=math.atan2(forward[1], forward[0]),
        pitch=-math.asin(forward[2]),
        distance=1.0,
        view_degrees=math.degrees(2 * math.atan(HEIGHT / 2 / FOCAL)),
        size=(WIDTH, HEIGHT),
    )
    return painter.picture(View(scene, step, camera, Style(), from_inside=True), np.array([-left, up, forward]))
