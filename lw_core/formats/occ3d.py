"""Occ3D-nuScenes frames."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lw_core.formats.files import read_arrays
from lw_core.formats.request import Request
from lw_core.scene.background import Block
from lw_core.scene.scene import Masks, Scene, Source
from lw_core.voxels.sensors import checksum
from lw_core.voxels.still import still_scene


def read(path: Path, request: Request) -> Scene:
    arrays = read_arrays(path, ("semantics", "mask_lidar", "mask_camera"))
    labels = arrays["semantics"].astype(np.uint8)
    scene = still_scene(Block(labels, (0, 0, 0), np.ones(labels.shape[:2], bool)), side=request.side)
    masks = Masks(arrays["mask_lidar"], arrays["mask_camera"], checksum(labels))
    return replace(scene, masks=masks, name=path.parent.name, source=Source("Occ3D-nuScenes"))
