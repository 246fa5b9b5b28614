"""A tile with what lies around it, and the smooth height of its ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lw_core.scene.background import Background, Block, Tile, TileKey
from lw_core.scene.classes import ROAD
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import CELL, TILE, VOXEL
from lw_core.scene.roads.network import Area, Lane, RoadNetwork
from lw_core.voxels.ground import Surface, surface
from lw_core.voxels.object_shapes import low_corner
from lw_core.voxels.paving import Paving, paving

MARGIN = CELL
"""Columns around the tile that are looked at with it, so that two tiles agree where they meet."""
WINDOW = TILE + 2 * MARGIN
OWN = (slice(MARGIN, MARGIN + TILE),) * 2
SIDE, SPACING = TILE * VOXEL, CELL * VOXEL
_ROAD_WEIGHT = 200.0
"""The road keeps its own height beside a bank."""


@dataclass(frozen=True, eq=False)
class Plot:
    key: TileKey
    around: Background
    """The tile and its neighbours."""
    network: RoadNetwork
    parts: tuple[Lane | Area, ...]
    """Those of the network that pave it."""

    @property
    def tile(self) -> Tile:
        return self.around.tiles[self.key]

    @cached_property
    def block(self) -> Block:
        return self.around.block((self.key[0] * TILE - MARGIN, self.key[1] * TILE - MARGIN), (WINDOW, WINDOW))

    @cached_property
    def low(self) -> np.ndarray:
        """(2,): the tile's corner in metres."""
        return low_corner(self.tile.corner)

    @cached_property
    def surface(self) -> Surface:
        return surface(self.block)

    @cached_property
    def paving(self) -> Paving | None:
        """None where the voxels are the truth."""
        if not self.parts or (self.network.inferred and (self.tile.latents.origin == Origin.RECORDED).any()):
            return None
        return paving(self.network, self.block.corner[:2], (WINDOW, WINDOW), float(self.surface.height[OWN].mean()))

    @cached_property
    def nodes(self) -> np.ndarray:
        """The height at the corners of its cells: the network's on its roads, which the voxels only have in steps."""
        height, weight = self.surface.height, np.where(self.surface.label == ROAD, 4.0, 1.0)
        if self.paving:
            exact = self.paving.paved & (np.abs(self.paving.height - self.block.ground) < VOXEL)
            height, weight = np.where(exact, self.paving.height, height), np.where(exact, _ROAD_WEIGHT, weight)
        count, inner = TILE // CELL + 1, slice(MARGIN - CELL // 2, WINDOW - MARGIN + CELL // 2)
        cells = np.array([height * weight, weight])[:, inner, inner].reshape(2, count, CELL, count, CELL)
        total, share = cells.sum((2, 4))
        return total / share

    @cached_property
    def level(self) -> bool:
        return bool(np.ptp(self.nodes) < 0.01)

    def height(self, points: np.ndarray) -> np.ndarray:
        """Of the smooth ground under points (..., 2) or (..., 3)."""
        places = (points[..., :2] - self.low) / SPACING
        return ndimage.map_coordinates(self.nodes, np.moveaxis(places, -1, 0), order=1, mode="nearest")
