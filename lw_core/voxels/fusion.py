"""One background from the frames of a drive."""

from dataclasses import replace

import numpy as np

from lw_core.scene.background import Background, Block, TileKey
from lw_core.scene.classes import FREE, MOVERS
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import TILE, voxel_centre
from lw_core.voxels.bodies import WORLD_TO_LATTICE
from lw_core.voxels.frames import LATTICE_TO_WORLD, resampled

BARE_PENALTY_M = 8.0
"""A view of a column that shows no ground counts as this much further away, and one that shows nothing as twice."""
_WITHOUT_MOVERS = np.where(np.isin(np.arange(256), MOVERS), FREE, np.arange(256)).astype(np.uint8)


class Fusion:
    """Each column comes whole from the frame that saw it from nearest, since voting would blur small pose errors."""

    def __init__(self) -> None:
        self._background = Background()
        self._distance: dict[TileKey, np.ndarray] = {}

    def add(self, block: Block, to_world: np.ndarray) -> None:
        """Take in a grid without its actors. `to_world` (4, 4) is its pose."""
        to_lattice = WORLD_TO_LATTICE @ to_world @ LATTICE_TO_WORLD
        corners = np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(block.labels.shape) - 1)
        reach = np.rint(corners @ to_lattice[:3, :3].T + to_lattice[:3, 3]).astype(int)
        first, count = reach.min(0)[:2] // TILE, np.ptp(reach[:, :2] // TILE, axis=0) + 1
        corner = (int(first[0]) * TILE, int(first[1]) * TILE, int(reach[:, 2].min()))
        shape = (int(count[0]) * TILE, int(count[1]) * TILE, int(np.ptp(reach[:, 2])) + 1)
        to_source = np.linalg.inv(to_lattice)
        to_source[:3, 3] += to_source[:3, :3] @ corner
        # Specks of an actor's class belong to some passing actor, and would stay behind as its ghost.
        labels, known = resampled(replace(block, labels=_WITHOUT_MOVERS[block.labels]), to_source, shape)
        offset = voxel_centre(np.moveaxis(np.indices(shape[:2]), 0, -1) + corner[:2]) - to_world[:2, 3]
        bare = np.isnan(Block(labels, corner, known).ground).astype(int) + (labels == FREE).all(2)
        distance = np.where(known, np.hypot(offset[..., 0], offset[..., 1]) + BARE_PENALTY_M * bare, np.inf)
        for i, j in np.ndindex(*count):
            own = slice(i * TILE, (i + 1) * TILE), slice(j * TILE, (j + 1) * TILE)
            key = int(first[0]) + i, int(first[1]) + j
            best = self._distance.setdefault(key, np.full((TILE, TILE), np.inf, np.float32))
            known[own] = distance[own] < best - 1e-3
            np.minimum(best, distance[own], out=best)
        self._background = self._background.pasted(Block(labels, corner, known), Latents.join([]))

    def background(self) -> Background:
        return Background(
            {
                key: replace(tile, latents=Latents.of_voxels(tile.labels, tile.corner, Origin.RECORDED))
                for key, tile in self._background.tiles.items()
            }
        )
