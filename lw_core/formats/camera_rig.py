"""The pinhole cameras on the ego, and the folder that their images go to."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lw_core.formats.clip import Clip
from lw_core.formats.files import staged_folder
from lw_core.scene.lattice import RATE
from lw_core.voxels.sensors import sensor_to_grid

WIDTH, HEIGHT = 800, 450
FOCAL = WIDTH / 2 / math.tan(math.radians(70 / 2))
YAWS_DEG = {"front": 0, "front_left": 60, "back_left": 120, "back": 180, "back_right": -120, "front_right": -60}
DEPTH_PER_METRE = 256
OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From x right, y down, z forward to x forward, y left, z up."""


class Rig:
    def __init__(self, clip: Clip, cameras: str, folder: Path) -> None:
        names = list(YAWS_DEG) if cameras == "surround" else ["front"]
        self.mounts = {name: sensor_to_grid(clip.scene, math.radians(YAWS_DEG[name])) for name in names}
        self._clip, self._folder = clip, folder
        self._frames: list[dict[str, Any]] = []

    def begin_frame(self, step: float, grid_to_world: np.ndarray) -> None:
        ego = self._clip.scene.source.origin.matrix() @ grid_to_world
        self._frames.append({"time": step / RATE, "ego_to_world": ego.tolist()})

    def save(self, camera: str, kind: str, image: Image.Image) -> None:
        (self._folder / camera / kind).mkdir(parents=True, exist_ok=True)
        image.save(self._folder / camera / kind / f"{len(self._frames) - 1:06d}.png", compress_level=1)

    def calibration(self) -> dict[str, Any]:
        return {
            "size": [WIDTH, HEIGHT],
            "intrinsics": [[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]],
            "camera_to_ego": {name: (mount @ OPTICAL).tolist() for name, mount in self.mounts.items()},
            "frames": self._frames,
        }


@contextmanager
def filming(clip: Clip, cameras: str, out: Path, notes: dict[str, Any]) -> Iterator[Rig]:
    """`notes` are added to what the export says about itself."""
    description = clip.description("each camera's: x right, y down, z forward; poses lead to the source's world")
    description |= {"depth": f"z in 1/{DEPTH_PER_METRE} m; 0 where nothing is hit", **notes}
    with staged_folder(out, description) as folder:
        rig = Rig(clip, cameras, folder)
        yield rig
        (folder / "cameras.json").write_text(json.dumps(rig.calibration()))
