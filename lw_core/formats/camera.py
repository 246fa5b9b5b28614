"""Colour, marking, semantic, instance and depth images from pinhole cameras on the ego."""

import json
import math
from pathlib import Path

import numpy as np
from PIL import Image

from lw_core.formats.clip import Clip, short_ids
from lw_core.formats.files import staged_folder
from lw_core.look.camera import Camera
from lw_core.look.pictures import Painter, Picture
from lw_core.look.style import Style
from lw_core.look.view import View
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import RATE
from lw_core.scene.palette import OCC3D
from lw_core.scene.scene import Scene
from lw_core.voxels.frames import frame
from lw_core.voxels.rays import cast, pinhole
from lw_core.voxels.sensors import sensor_origin, sensor_to_grid

WIDTH, HEIGHT = 800, 450
FOCAL = WIDTH / 2 / math.tan(math.radians(70 / 2))
YAWS_DEG = {"front": 0, "front_left": 60, "back_left": 120, "back": 180, "back_right": -120, "front_right": -60}
DEPTH_PER_METRE = 256
_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From x right, y down, z forward to x forward, y left, z up."""


def write(clip: Clip, out: Path, cameras: str) -> None:
    scene, origin, ids = clip.scene, sensor_origin(clip.scene), short_ids(clip.scene)
    names = list(YAWS_DEG) if cameras == "surround" else ["front"]
    mounts = {name: sensor_to_grid(scene, math.radians(YAWS_DEG[name])) for name in names}
    rays = {name: pinhole(WIDTH, HEIGHT, FOCAL, mount[:3, :3]) for name, mount in mounts.items()}
    depth_per_range = pinhole(WIDTH, HEIGHT, FOCAL, np.eye(3))[:, 0] * DEPTH_PER_METRE
    description = clip.description("each camera's: x right, y down, z forward; poses lead to the source's world")
    description |= {"depth": f"z in 1/{DEPTH_PER_METRE} m; 0 where nothing is hit", **clip.numbering()}
    frames, painter = [], Painter()
    with staged_folder(out, description) as folder:
        for number, step in clip:
            view = frame(scene, step)
            for name in names:
                hits = cast(view.semantics, origin, rays[name])
                picture = _picture(painter, scene, step, view.to_world @ mounts[name])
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
                    (folder / name / kind).mkdir(parents=True, exist_ok=True)
                    image.save(folder / name / kind / f"{number:06d}.png", compress_level=1)
            ego = scene.source.origin.matrix() @ view.to_world
            frames.append({"time": step / RATE, "ego_to_world": ego.tolist()})
        calibration = {
            "size": [WIDTH, HEIGHT],
            "intrinsics": [[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]],
            "camera_to_ego": {name: (mount @ _OPTICAL).tolist() for name, mount in mounts.items()},
            "frames": frames,
        }
        (folder / "cameras.json").write_text(json.dumps(calibration))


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
