"""A background's voxels, kept in step with its objects."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from lw_core.scene.background import Background, Block, any_in_cell, is_ground, top_layer
from lw_core.scene.classes import FREE, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, ORIGIN, TILE, VOXEL, cell_index, voxel_index
from lw_core.scene.objects import KIND, LABELS, Kind, Objects
from lw_core.voxels.ground import relief
from lw_core.voxels.object_shapes import LAYERS, draw, low_corner, spans


def objects_over(objects: Objects, corner: tuple[int, ...], shape: tuple[int, ...]) -> Objects:
    """Those that may have voxels in `shape` columns from lattice index `corner` on."""
    low = low_corner(corner)
    return objects.near(low, low + np.array(shape[:2]) * VOXEL)


def columns_around(objects: Objects) -> tuple[tuple[int, int], tuple[int, int]]:
    """The corner and the shape of whole cells that hold these objects."""
    middle, reach = objects.position[:, :2], objects.reach
    first, last = cell_index((middle - reach).min(0)), cell_index((middle + reach).max(0))
    (i, j), (nx, ny) = (first * CELL).tolist(), ((last + 1 - first) * CELL).tolist()
    return (i, j), (nx, ny)


def in_groups(objects: Objects) -> Iterator[Objects]:
    """By the tile that each stands in, so that a long row needs no block as large as its bounds."""
    tiles = voxel_index(objects.position[:, :2]) // TILE
    return (objects[(tiles == key).all(1)] for key in np.unique(tiles, axis=0))


def without_objects(background: Background, gone: Objects) -> Background:
    """Without those objects and their voxels. Grass grows where a building stood."""
    if len(gone):
        background = replace(background, objects=background.objects.without(gone.id))
    for group in in_groups(gone):
        block, floor = _with_headroom(background, *columns_around(group))
        labels, own = block.labels.copy(), np.zeros(block.labels.shape, bool)
        for row in group.table:
            own |= _voxels_of(row, block, floor)
        labels[own] = FREE
        i, j = np.nonzero(np.take_along_axis(own, floor[..., None], 2)[..., 0])
        labels[i, j, floor[i, j]] = Label.TERRAIN
        background = _redrawn(background, block, floor, labels, own.max(2))
    return background


def with_objects(background: Background, new: Objects) -> Background:
    """With more objects, drawn wherever there is ground."""
    background = replace(background, objects=Objects.join([background.objects, new]))
    for group in in_groups(new):
        block, floor = _with_headroom(background, *columns_around(group))
        columns = np.zeros_like(block.known)
        for row in group.table:
            columns[tuple(spans(row, low_corner(block.corner))[:, :2].T)] = True
        background = _redrawn(background, block, floor, block.labels, columns)
    return background


def with_objects_drawn(background: Background, corner: tuple[int, int], columns: np.ndarray) -> Background:
    """With its objects drawn in `columns` (X, Y), which begin at a cell's corner."""
    block, floor = _with_headroom(background, corner, (len(columns), columns.shape[1]))
    return _redrawn(background, block, floor, block.labels, columns)


def _with_headroom(background: Background, corner: tuple[int, int], shape: tuple[int, int]) -> tuple[Block, np.ndarray]:
    """Those columns, tall enough for any object, and the layer (X, Y) of their ground or of a building's floor."""
    block = background.block(corner, shape)
    ground, lowest = top_layer(is_ground(block.labels)) - 1, (block.labels != FREE).argmax(2)
    guess = np.rint((relief(block) - ORIGIN[2]) / VOXEL).astype(int) - 1 - block.corner[2]
    floored = np.take_along_axis(block.labels, lowest[..., None], 2)[..., 0] == Label.MANMADE
    floor = np.where(ground >= 0, ground, np.where(floored, lowest, guess.clip(0)))
    above = max(int(floor.max()) + 1 + LAYERS - block.labels.shape[2], 0)
    return replace(block, labels=np.pad(block.labels, ((0, 0), (0, 0), (0, above)), constant_values=FREE)), floor


def _voxels_of(row: np.ndarray, block: Block, floor: np.ndarray) -> np.ndarray:
    own, layers = np.zeros(block.labels.shape, bool), np.arange(block.labels.shape[2])
    i, j, bottom, top = spans(row, low_corner(block.corner)).T
    above = layers - floor[i, j, None] - 1
    own[i, j] = (above >= bottom[:, None]) & (above < top[:, None])
    if row[KIND] == Kind.TREE:
        # G_F may have grown its crown a voxel past the plain one.
        own = ndimage.maximum_filter(own, 3)
    return own & (block.labels == LABELS[int(row[KIND])])


def _redrawn(
    background: Background, old: Block, floor: np.ndarray, labels: np.ndarray, columns: np.ndarray
) -> Background:
    """With `labels` in place of the `old` ones, and every object drawn on them in `columns`."""
    drawn = labels.copy()
    draw(objects_over(background.objects, old.corner, floor.shape).table, low_corner(old.corner), drawn, floor)
    labels = np.where((columns & old.known)[..., None], drawn, labels)
    i, j, k = np.nonzero(labels != old.labels)
    changed = np.zeros((len(floor) // CELL, floor.shape[1] // CELL, FREE + 1), bool)
    changed[i // CELL, j // CELL, labels[i, j, k]] = changed[i // CELL, j // CELL, old.labels[i, j, k]] = True
    first = np.array(old.corner[:2]) // CELL
    before = background.latents_in(old.corner[:2], floor.shape)
    after = Latents.of_voxels(labels, old.corner, Origin.GENERATED)
    stale, fresh = (changed[(*(each.cell - first).T, each.label)] for each in (before, after))
    cells = changed.any(2) & any_in_cell(old.known)
    block = Block(labels, old.corner, old.known & cells.repeat(CELL, 0).repeat(CELL, 1))
    return background.pasted(block, Latents.join([before[~stale], after[fresh]]))
