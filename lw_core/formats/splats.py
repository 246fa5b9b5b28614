"""Colour and depth images of the scene's Gaussians, from the cameras on the ego."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from lw_core.formats.camera_rig import DEPTH_PER_METRE, FOCAL, HEIGHT, OPTICAL, WIDTH, filming
from lw_core.formats.clip import Clip
from lw_core.look.camera import Camera
from lw_core.look.splats import RASTERISERS, Lens, Splats
from lw_core.look.style import Style
from lw_core.look.view import View
from lw_core.progress import silent
from lw_core.scene.actor import EGO
from lw_core.scene.palette import PALETTES
from lw_core.scene.scene import Scene
from lw_core.voxels.frames import grid_to_world

SOLID = 0.5
"""A pixel has a depth once this much of it is covered."""


def write(clip: Clip, out: Path, cameras: str, palette: str, rasteriser: str) -> None:
    with filming(clip, cameras, out, {"rasteriser": rasteriser}) as rig:
        for _, step in clip:
            to_world = grid_to_world(clip.scene, step)
            gaussians, labels = clip.gaussians(_within_sight(clip.scene, step, to_world[:3, 3]), step, silent)
            splats = Splats.of(gaussians, PALETTES[palette][labels])
            rig.begin_frame(step, to_world)
            for name, mount in rig.mounts.items():
                lens = Lens(np.linalg.inv(to_world @ mount @ OPTICAL), FOCAL, WIDTH, HEIGHT)
                sums = RASTERISERS[rasteriser](splats, lens)
                cover = sums[..., 4:]
                means = sums[..., :4] / np.maximum(cover, 1e-6)
                colour = np.concatenate([means[..., :3], cover], -1) * 255
                depth = np.where(cover[..., 0] >= SOLID, means[..., 3], 0) * DEPTH_PER_METRE
                rig.save(name, "colour", Image.fromarray(np.rint(colour).astype(np.uint8)))
                rig.save(name, "depth", Image.fromarray(np.rint(depth).astype(np.uint16)))


def _within_sight(scene: Scene, step: float, place: np.ndarray) -> Scene:
    """So that a frame of a long drive costs no more than one of a short drive."""
    view = View(scene, step, Camera(place, heading=0.0, pitch=0.0, distance=0.0), Style())
    actors = {number: scene.actors[number] for number in {EGO, *view.poses}}
    return replace(scene, background=replace(scene.background, tiles=view.tiles), actors=actors)
