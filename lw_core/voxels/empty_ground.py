"""A scene to draw roads in."""

from functools import cache
from itertools import product

import numpy as np

from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, FLOOR, GRID, VOXEL, voxel_index
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import Pose, Track


def empty_scene(side: Side = "right") -> Scene:
    """80 m of level grass, with the ego standing in the middle. Ground grows under any road that leaves it."""
    size = TYPICAL_SIZE[Label.CAR]
    pose = Pose(0.0, 0.0, FLOOR + size[2] / 2, 0.0)
    return Scene(
        background=_grass(),
        actors={EGO: Actor(EGO, Label.CAR, size, Track.standing(pose), size_pinned=True)},
        next_id=EGO + 1,
        side=side,
        mount=(0.0, 0.0, -pose.z),
        name="roads",
    )


@cache
def _grass() -> Background:
    labels = np.full((*GRID[:2], 1), Label.TERRAIN, np.uint8)
    corner = (0, 0, int(voxel_index((0.0, 0.0, FLOOR - VOXEL / 2))[2]))
    grass = Block(labels, corner, np.ones(GRID[:2], bool))
    bare = frozenset(product(range(GRID[0] // CELL), range(GRID[1] // CELL)))
    return Background(bare=bare).pasted(grass, Latents.of_voxels(labels, corner, Origin.GENERATED))
