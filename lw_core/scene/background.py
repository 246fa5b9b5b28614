"""The static world, in sparse tiles. An edit shares every tile that it leaves alone, so caches can key on identity."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lw_core.scene.classes import FREE, GROUND
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, ORIGIN, TILE, VOXEL, voxel_index
from lw_core.scene.objects import NO_OBJECTS, Objects

TileKey = tuple[int, int]
Columns = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Block:
    """A dense piece of the lattice."""

    labels: np.ndarray  # (X, Y, Z) uint8
    corner: tuple[int, int, int]
    """The lattice index of `labels[0, 0, 0]`."""
    known: np.ndarray  # (X, Y) bool, False for columns beyond the scene

    @cached_property
    def ground(self) -> np.ndarray:
        """(X, Y) float32: the height in metres of the top of each column's highest ground voxel, NaN if it has none."""
        top = top_layer(is_ground(self.labels))
        heights = (ORIGIN[2] + (self.corner[2] + np.arange(self.labels.shape[2] + 1)) * VOXEL).astype(np.float32)
        heights[0] = np.nan
        return heights.take(top)

    @property
    def layer_heights(self) -> np.ndarray:
        """(Z,): the height in metres of the middle of each layer."""
        return ORIGIN[2] + (self.corner[2] + np.arange(self.labels.shape[2]) + 0.5) * VOXEL


@dataclass(frozen=True, eq=False)
class Tile(Block):
    """TILE × TILE columns, as tall as their content, with the latents of their cells."""

    latents: Latents

    @cached_property
    def known_cells(self) -> np.ndarray:
        return any_in_cell(self.known)

    @cached_property
    def pending(self) -> int:
        return int((self.latents.origin == Origin.PENDING).sum())


def is_ground(labels: np.ndarray) -> np.ndarray:
    """The ground's classes are a run, and below its first the subtraction wraps around."""
    return labels - np.uint8(min(GROUND)) <= np.uint8(max(GROUND) - min(GROUND))


def top_layer(mask: np.ndarray) -> np.ndarray:
    """(X, Y): one more than the highest layer that is set in each column of `mask` (X, Y, Z), and 0 for none."""
    # numpy reduces a short last axis slowly, and few voxels are set.
    column, layer = np.divmod(np.flatnonzero(mask), mask.shape[2])
    top = np.zeros(mask.shape[:2], np.intp)
    np.maximum.at(top.ravel(), column, layer + 1)
    return top


def any_in_cell(columns: np.ndarray) -> np.ndarray:
    """Which cells have a column that is set."""
    return columns.reshape(-1, CELL, columns.shape[1]).max(1).reshape(len(columns) // CELL, -1, CELL).max(2)


def _overlaps(
    corner: tuple[int, ...], shape: tuple[int, ...], side: int = TILE
) -> Iterator[tuple[TileKey, Columns, Columns]]:
    """Each tile under a rectangle, with their common part as the tile and as the rectangle index it.

    The rectangle is in columns, or in whatever a tile has `side` of.
    """

    def along(start: int, count: int) -> Iterator[tuple[int, slice, slice]]:
        for key in range(start // side, (start + count - 1) // side + 1):
            low, high = max(start, key * side), min(start + count, (key + 1) * side)
            yield key, slice(low - key * side, high - key * side), slice(low - start, high - start)

    for x, y in itertools.product(along(corner[0], shape[0]), along(corner[1], shape[1])):
        yield (x[0], y[0]), (x[1], y[1]), (x[2], y[2])


@dataclass(frozen=True, eq=False)
class Background:
    tiles: Mapping[TileKey, Tile] = field(default_factory=dict)
    objects: Objects = NO_OBJECTS
    """The tiles hold their voxels too."""
    bare: frozenset[tuple[int, int]] = frozenset()
    """The cells that were paved from the network by rule, and have yet to get their objects."""

    @cached_property
    def latents(self) -> Latents:
        return Latents.join([tile.latents for tile in self.tiles.values()])

    @cached_property
    def pending(self) -> int:
        """How many latents wait for geometry."""
        return sum(tile.pending for tile in self.tiles.values())

    def _under(self, corner: tuple[int, ...], shape: tuple[int, ...]) -> list[tuple[Tile, Columns, Columns]]:
        return [(self.tiles[key], own, out) for key, own, out in _overlaps(corner, shape) if key in self.tiles]

    def block(self, corner: tuple[int, int], shape: tuple[int, int]) -> Block:
        """The columns from lattice index `corner` on, as tall as the tiles that they lie in."""
        parts = self._under(corner, shape)
        low = min((tile.corner[2] for tile, _, _ in parts), default=0)
        high = max((tile.corner[2] + tile.labels.shape[2] for tile, _, _ in parts), default=1)
        labels, known = np.full((*shape, high - low), FREE, np.uint8), np.zeros(shape, bool)
        for tile, own, out in parts:
            first = tile.corner[2] - low
            labels[out][:, :, first : first + tile.labels.shape[2]] = tile.labels[own]
            known[out] = tile.known[own]
        return Block(labels, (*corner, low), known)

    def known_cells(self, first: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
        """Which of `shape` cells from cell `first` on are part of the scene."""
        known = np.zeros(shape, bool)
        for key, own, out in _overlaps(first, shape, TILE // CELL):
            if key in self.tiles:
                known[out] = self.tiles[key].known_cells[own]
        return known

    def bare_cells(self, first: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
        """As `known_cells`, for those that are bare."""
        cells = itertools.product(*(range(start, start + count) for start, count in zip(first, shape, strict=True)))
        return np.array([cell in self.bare for cell in cells], bool).reshape(shape)

    def has(self, points: np.ndarray) -> np.ndarray:
        """Whether each point (N, 2) is in a column of the scene."""
        keys, columns = np.divmod(voxel_index(points), TILE)
        tiles = (self.tiles.get((i, j)) for i, j in keys.tolist())
        return np.array([bool(tile and tile.known[i, j]) for tile, (i, j) in zip(tiles, columns, strict=True)], bool)

    def latents_in(self, corner: tuple[int, int], shape: tuple[int, int]) -> Latents:
        """The latents that stand in those columns."""
        latents = Latents.join([tile.latents for tile, _, _ in self._under(corner, shape)])
        column = voxel_index(latents.position[:, :2]) - corner
        return latents[((column >= 0) & (column < shape)).all(1)]

    def pasted(self, block: Block, latents: Latents) -> Background:
        """With the block's known columns in place of ours, and `latents` in place of those of the cells they touch."""
        tiles = dict(self.tiles)
        latent_tile = latents.cell // (TILE // CELL)
        for key, own, out in _overlaps(block.corner, block.known.shape):
            new = np.zeros((TILE, TILE), bool)
            new[own] = block.known[out]
            if not new.any():
                continue
            corner = (key[0] * TILE, key[1] * TILE)
            old = self.block(corner, (TILE, TILE))
            low = min(old.corner[2], block.corner[2])
            high = max(old.corner[2] + old.labels.shape[2], block.corner[2] + block.labels.shape[2])
            labels = np.full((TILE, TILE, high - low), FREE, np.uint8)
            labels[:, :, old.corner[2] - low : old.corner[2] - low + old.labels.shape[2]] = old.labels
            labels[new] = FREE
            first = block.corner[2] - low
            part = labels[own][:, :, first : first + block.labels.shape[2]]
            np.copyto(part, block.labels[out], where=block.known[out][..., None])
            used = np.flatnonzero((labels != FREE).any(0).any(0)).tolist() or [first]
            kept, touched = self.latents_in(corner, (TILE, TILE)), any_in_cell(new)
            added = latents[(latent_tile == key).all(1)]
            tiles[key] = Tile(
                labels[:, :, used[0] : used[-1] + 1].copy(),
                (*corner, low + used[0]),
                old.known | new,
                Latents.join(
                    [
                        kept[~touched[tuple((kept.cell % len(touched)).T)]],
                        added[touched[tuple((added.cell % len(touched)).T)]],
                    ]
                ),
            )
        return replace(self, tiles=tiles)

    def ground_height(self, x: float, y: float) -> float | None:
        """The top of the ground around a point, from the nearest that there is within 50 m."""
        i, j = voxel_index([x, y]).tolist()
        for reach in (2, 6, 16, 48, 128):
            parts = self._under((i - reach, j - reach), (2 * reach + 1, 2 * reach + 1))
            heights = np.concatenate([np.empty(0), *(tile.ground[own].ravel() for tile, own, _ in parts)])
            if np.isfinite(heights).any():
                return float(np.nanquantile(heights, 0.5, method="lower"))
        return None
