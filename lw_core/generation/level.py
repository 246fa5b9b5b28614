"""A window of the world with its slopes taken out, which is how the networks see it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numba
import numpy as np
from scipy import ndimage

from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.background import Background, Block, any_in_cell
from lw_core.scene.classes import FREE, GROUND, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, FLOOR, GRID, ORIGIN, TILE, VOXEL, voxel_index
from lw_core.scene.objects import NO_OBJECTS, Objects
from lw_core.scene.roads.network import RoadNetwork
from lw_core.voxels.ground import filled_in, surface
from lw_core.voxels.object_shapes import draw, low_corner
from lw_core.voxels.object_voxels import objects_over
from lw_core.voxels.paving import Paving, paving

Cell = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Level:
    first: Cell
    source: Block
    lift: np.ndarray  # (X, Y) int: the layers by which each column of the world stands above the level one
    labels: np.ndarray  # (X, Y, 16) uint8, level
    latents: Latents
    """Level too."""
    roads: Paving | None = None
    """What the road network has here."""
    exact: bool = False
    """The network has all the road and sidewalk that there is, as one that was inferred has not."""
    objects: Objects = NO_OBJECTS

    @staticmethod
    def of(background: Background, first: Cell, shape: Cell, network: RoadNetwork | None = None) -> Level:
        """Ground that is still to come takes its height from the `network`."""
        corner, columns = (first[0] * CELL, first[1] * CELL), (shape[0] * CELL, shape[1] * CELL)
        block, roads = background.block(corner, columns), None
        heights, seen = block.ground, np.isfinite(block.ground)
        if network and network.lanes:
            roads = paving(network, corner, columns, float(heights[seen].mean()) if seen.any() else FLOOR)
            heights = np.where(roads.paved & ~block.known, roads.height, heights)
        lift = np.rint((filled_in(heights) - ORIGIN[2]) / VOXEL).astype(int) - GROUND_LAYER - 1
        labels = _sheared(block.labels, lift - block.corner[2], GRID[2])
        exact = bool(network and roads and not network.inferred)
        objects = objects_over(background.objects, corner, columns)
        level = Level(first, block, lift, labels, background.latents_in(corner, columns), roads, exact, objects)
        return replace(level, latents=level.raised(level.latents, -1))

    @property
    def shape(self) -> Cell:
        return self.lift.shape[0] // CELL, self.lift.shape[1] // CELL

    @property
    def corner(self) -> tuple[int, int]:
        return self.source.corner[:2]

    @property
    def known(self) -> np.ndarray:
        """The cells that are part of the scene."""
        return any_in_cell(self.source.known)

    def index(self, latents: Latents) -> tuple[np.ndarray, np.ndarray]:
        """Each latent's cell in this window."""
        return latents.cell[:, 0] - self.first[0], latents.cell[:, 1] - self.first[1]

    def around(self, cells: np.ndarray, margin: int) -> tuple[Level, np.ndarray]:
        """The part of this window within `margin` of `cells`, and those cells in it."""
        used = np.argwhere(cells)
        low, high = np.maximum(used.min(0) - margin, 0), np.minimum(used.max(0) + margin + 1, self.shape)
        part, columns = (tuple(map(slice, low * scale, high * scale)) for scale in (1, CELL))
        first = (self.first[0] + int(low[0]), self.first[1] + int(low[1]))
        corner = (first[0] * CELL, first[1] * CELL, self.source.corner[2])
        source = Block(self.source.labels[columns], corner, self.source.known[columns])
        inside = ((self.latents.cell >= first) & (self.latents.cell < self.first + high)).all(1)
        paved = self.roads and Paving(
            corner[:2], *(x[columns] for x in (self.roads.label, self.roads.height, self.roads.flow))
        )
        near = Level(first, source, self.lift[columns], self.labels[columns], self.latents[inside], paved, self.exact)
        return replace(near, objects=self.objects), cells[part]

    def with_objects(self, labels: np.ndarray) -> np.ndarray:
        """Level `labels` with the plain shapes of the objects."""
        labels = labels.copy()
        draw(self.objects.table, low_corner(self.corner), labels, np.full(self.lift.shape, GROUND_LAYER))
        return labels

    def drawn(self) -> np.ndarray:
        """Level labels by rule: the network's surfaces and buildings, grass on the rest, and the objects."""
        labels = np.full((*self.lift.shape, GRID[2]), FREE, np.uint8)
        labels[:, :, GROUND_LAYER] = Label.TERRAIN
        if self.roads:
            np.copyto(labels[:, :, GROUND_LAYER], self.roads.label, where=self.roads.paved)
            if (slab := self.roads.label == Label.MANMADE).any():
                labels[slab & ndimage.maximum_filter(~slab, 3), GROUND_LAYER:] = Label.MANMADE
        return self.with_objects(labels)

    def as_seen(self) -> Latents:
        """The latents as G_L should see them: where shapes are recorded, with the gaps in their ground closed."""
        if not (self.latents.origin == Origin.RECORDED).any():
            return self.latents
        ground = surface(self.source)
        floor = ground.label
        if (floor != FREE).any():
            # The corpus has ground everywhere. Ours is carried a little way into the shadows; the rest is terrain.
            distance, nearest = ndimage.distance_transform_edt(floor == FREE, return_indices=True)
            floor = np.where(distance < 4, floor[tuple(nearest)], np.uint8(Label.TERRAIN))
        flat = Latents.of_voxels(floor[..., None], (*self.corner, GROUND_LAYER), Origin.RECORDED)
        flat = flat.along(self.latents.lanes(self.first, self.shape), self.first)
        return Latents.join([flat, self.latents[~np.isin(self.latents.label, GROUND)]])

    def raised(self, latents: Latents, sign: int = 1) -> Latents:
        position = latents.position.copy()
        position[:, 2] += sign * VOXEL * self.lift[tuple((voxel_index(position[:, :2]) - self.corner).T)]
        return replace(latents, position=position)

    def block(self, labels: np.ndarray, cells: np.ndarray) -> Block:
        """Level `labels` put back on the slopes, to paste over `cells`."""
        low, high = int(self.lift.min()), int(self.lift.max())
        sloping = _sheared(np.ascontiguousarray(labels), low - self.lift, GRID[2] + high - low)
        return Block(sloping, (*self.corner, low), columns_of(cells))


def columns_of(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(CELL, 0).repeat(CELL, 1)


def chunks(cells: np.ndarray, margin: int = 0) -> Iterator[tuple[Cell, Cell, np.ndarray]]:
    """Windows that cover cells (N, 2) in pieces of bounded size: the first cell, the shape and the cells to work on."""
    groups = cells // (4 * TILE // CELL)
    for group in np.unique(groups, axis=0):
        own = cells[(groups == group).all(1)]
        first = own.min(0) - margin
        chosen = np.zeros(own.max(0) + margin + 1 - first, bool)
        chosen[tuple((own - first).T)] = True
        yield (int(first[0]), int(first[1])), (len(chosen), chosen.shape[1]), chosen


@numba.njit(cache=True, nogil=True)
def _sheared(labels: np.ndarray, start: np.ndarray, layers: int) -> np.ndarray:
    """`layers` of each column, from its own `start` layer on."""
    out = np.full((start.shape[0], start.shape[1], layers), FREE, np.uint8)
    for i in range(start.shape[0]):
        for j in range(start.shape[1]):
            first = start[i, j]
            for k in range(max(-first, 0), min(layers, labels.shape[2] - first)):
                out[i, j, k] = labels[i, j, first + k]
    return out
