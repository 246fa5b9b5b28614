"""The ground's voxels, kept in step with the road network."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lw_core.roads.ends import beyond_ends
from lw_core.roads.pieces import Pieces
from lw_core.scene.background import Background, Block, TileKey, any_in_cell
from lw_core.scene.boxes import separation
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.edits import outdated
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, ORIGIN, TILE, VOXEL, voxel_index
from lw_core.scene.objects import NO_OBJECTS, Objects
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.voxels.ground import relief, surface
from lw_core.voxels.object_shapes import low_corner, touches
from lw_core.voxels.object_voxels import objects_over, with_objects_drawn, without_objects
from lw_core.voxels.paving import Paving, paving

WALL_LAYERS = 13
LEAST_DISAGREEMENT = 4.0
"""Metres of lane off the road's voxels that are worth telling of."""
_MARGIN = CELL
"""Columns around a tile that are looked at with it, for walls and heights."""
_REACH = 8.0
"""Metres from a lane's centre within which it can pave."""
_YARD = 12.0
"""Metres of grass around an object that a map brings."""
_AROUND = np.array([(x, y) for x in (-_REACH, _REACH) for y in (-_REACH, _REACH)])


class Disagreement(NamedTuple):
    lane: str
    x: float
    y: float
    length: float

    def __str__(self) -> str:
        return f"{self.length:.0f} m of lane {self.lane}, near {self.x:.0f}, {self.y:.0f}, is not on the voxels' road"


def with_roads(scene: Scene, roads: RoadNetwork, *, recorded: bool = False) -> Scene:
    """The scene with another network, and its ground laid anew wherever the two differ.

    Recorded voxels are the truth under an inferred network, and stay as they are unless `recorded` is set.
    """
    background = followed(scene, roads, recorded=recorded)
    same = all(
        tile.labels is getattr(scene.background.tiles.get(key), "labels", None)
        for key, tile in background.tiles.items()
    )
    return outdated(replace(scene, roads=roads, background=background, masks=scene.masks if same else None), 0)


def followed(scene: Scene, roads: RoadNetwork, *, recorded: bool = False, spread: bool = True) -> Background:
    """The background of `with_roads`. Without `spread`, no ground is added under roads beyond the scene."""
    background, level = scene.background, scene.ego.first_pose.z
    for key in tiles_under(_differing(scene.roads, roads)):
        if not spread and key not in background.tiles and not len(objects_over(background.objects, *_window(key))):
            continue
        before, after = (paving(network, *_window(key), level) for network in (scene.roads, roads))
        changed = (before.label != after.label) | after.paved & (np.abs(before.height - after.height) > VOXEL / 2)
        background = _cleared(background, after, changed & ~background.block(*_window(key)).known)
        changed &= spread or background.block(*_window(key)).known
        background = _relaid(background, after, changed, spare_recorded=roads.inferred and not recorded)
        if key in background.tiles and not np.array_equal(before.flow, after.flow, equal_nan=True):
            tile, first = background.tiles[key], (after.corner[0] // CELL, after.corner[1] // CELL)
            turned = replace(tile, latents=tile.latents.along(after.cell_flow(), first))
            background = replace(background, tiles={**background.tiles, key: turned})
    return background


def pave_roads(scene: Scene) -> Scene:
    """With clear road under every lane of the scene's ground, even where its recorded voxels have something else."""
    background = scene.background
    for key in scene.background.tiles:
        wanted = paving(scene.roads, *_window(key), scene.ego.first_pose.z)
        block = background.block(*_window(key))
        ground = surface(block)
        # The surface closes the gaps that LiDAR left, but they are still holes in the voxels.
        impassable = ((ground.label != ROAD) | ground.blocked | np.isnan(block.ground)) & block.known
        background = _relaid(background, wanted, (wanted.label == ROAD) & impassable)
    return outdated(replace(scene, background=background, masks=None), 0)


def with_ground(
    background: Background,
    roads: RoadNetwork,
    keys: Iterable[TileKey],
    level: float,
    origin: Origin = Origin.GENERATED,
) -> Background:
    """With bare ground in those tiles, in each cell that the network touches and that was not there yet.

    A cell in which grass would close a road that the map cuts off is left out. Around the background's objects there
    is grass too, and that ground is not bare.
    """
    onward, objects = voxel_index(beyond_ends(roads)), background.objects
    for key in keys:
        wanted = paving(roads, *_window(key), level)
        columns, closing = onward - wanted.corner, np.zeros_like(wanted.paved)
        closing[tuple(columns[((columns >= 0) & (columns < closing.shape)).all(1)].T)] = True
        open_ = ~_columns(any_in_cell(closing & ~wanted.paved)) & ~background.block(*_window(key)).known
        wanted, furnished = _with_yards(wanted, objects)
        # An object may stand on the road, as a cone does, so the ground is laid without them.
        background = _relaid(replace(background, objects=NO_OBJECTS), wanted, wanted.paved & open_, origin=origin)
        background = replace(background, objects=objects)
        if (furnished := furnished & _own() & open_).any():
            done = np.argwhere(any_in_cell(furnished)) + np.array(wanted.corner) // CELL
            background = with_objects_drawn(background, wanted.corner, furnished)
            background = replace(background, bare=background.bare.difference(map(tuple, done.tolist())))
    return background


def _with_yards(wanted: Paving, objects: Objects) -> tuple[Paving, np.ndarray]:
    """With grass in the cells near objects, and those cells' columns."""
    low, cells = low_corner(wanted.corner), np.array(wanted.label.shape) // CELL
    if not len(near := objects.near(low - _YARD, low + cells * CELL * VOXEL + _YARD)):
        return wanted, np.zeros_like(wanted.paved)
    middles = low + (np.moveaxis(np.indices(cells), 0, -1) + 0.5) * CELL * VOXEL
    gaps = separation(np.pad(middles, ((0, 0), (0, 0), (0, 3)))[:, :, None], near.boxes)
    yards = _columns(gaps.min(2) < _YARD)
    height = wanted.height if wanted.paved.any() else _columns(near.position[gaps.argmin(2), 2])
    label = np.where(yards & ~wanted.paved, np.uint8(Label.TERRAIN), wanted.label)
    return replace(wanted, label=label, height=height), yards


def disagreements(scene: Scene) -> list[Disagreement]:
    """The lanes that run where the scene's voxels have no road, or have something standing on it."""
    lanes = [lane for lane in scene.roads.lanes.values() if lane.kind == "driving"]
    if not lanes or scene.background.pending:
        return []
    stations = [lane.line.evenly(1.0) for lane in lanes]
    points = np.concatenate([lane.line.position(s) for lane, s in zip(lanes, stations, strict=True)])
    wide = np.concatenate([lane.width_at(s) > 1.0 for lane, s in zip(lanes, stations, strict=True)])
    column, wrong = voxel_index(points[:, :2]), np.zeros(len(points), bool)
    for key, tile in scene.background.tiles.items():
        if len(rows := np.flatnonzero((column // TILE == key).all(1) & wide)):
            ground, at = surface(tile), tuple((column[rows] % TILE).T)
            same_level = np.abs(ground.height[at] - points[rows, 2]) < 2.5
            wrong[rows] = same_level & (~np.isin(ground.label[at], (ROAD, FREE)) | ground.blocked[at])
    ends = np.cumsum([len(s) for s in stations])[:-1]
    return [
        Disagreement(lane.id, float(own[off][off.sum() // 2, 0]), float(own[off][off.sum() // 2, 1]), length)
        for lane, own, off in zip(lanes, np.split(points, ends), np.split(wrong, ends), strict=True)
        if (length := float(off.mean() * lane.length)) >= LEAST_DISAGREEMENT
    ]


def tiles_under(lines: list[np.ndarray]) -> list[TileKey]:
    """The tiles that lanes along these lines (N, 3) could pave."""
    starts = Pieces.of(lines).table[:, None, :2]
    return [(i, j) for i, j in np.unique((voxel_index(starts + _AROUND) // TILE).reshape(-1, 2), axis=0).tolist()]


def _differing(old: RoadNetwork, new: RoadNetwork) -> list[np.ndarray]:
    """Lines through the lanes and the areas that only one of the networks has."""

    def parts(network: RoadNetwork) -> dict[tuple[str, bytes, bytes], np.ndarray]:
        lanes = {(x.kind, x.centre.tobytes(), x.width.tobytes()): x.centre for x in network.lanes.values()}
        return lanes | {(f"{x.kind} area", x.outline.tobytes(), b""): x.outline for x in network.areas}

    before, after = parts(old), parts(new)
    both = before | after
    return [both[key] if key[2] else _hatching(both[key]) for key in before.keys() ^ after.keys()]


def _hatching(outline: np.ndarray) -> np.ndarray:
    """A line that goes to and fro over a polygon's bounds."""
    low, high = outline.min(0), outline.max(0)
    rungs = low[1] + Line(np.array([low, (low[0], *high[1:])])).evenly(_REACH)
    return np.array([(x, y, 0.0) for y in rungs for x in (low[0], high[0])])


def _window(key: TileKey) -> tuple[tuple[int, int], tuple[int, int]]:
    return (key[0] * TILE - _MARGIN, key[1] * TILE - _MARGIN), (TILE + 2 * _MARGIN, TILE + 2 * _MARGIN)


@cache
def _own() -> np.ndarray:
    """The columns of a window that are its tile's."""
    return np.pad(np.ones((TILE, TILE), bool), _MARGIN)


def _relaid(
    background: Background,
    wanted: Paving,
    changed: np.ndarray,
    spare_recorded: bool = False,
    origin: Origin = Origin.GENERATED,
) -> Background:
    """With the `changed` columns of a tile cleared and paved, or turned to grass where the network has nothing."""
    own = _own()
    if not (changed & own).any():
        return background
    old, latents = background.block(wanted.corner, own.shape), background.latents_in(wanted.corner, own.shape)
    first = (wanted.corner[0] // CELL, wanted.corner[1] // CELL)
    if spare_recorded:
        changed = changed & ~_columns(_cells_of(latents[latents.origin == Origin.RECORDED], first, own.shape))
    changed = changed & (old.known | wanted.paved)
    changed |= _columns(any_in_cell(changed)) & ~old.known
    if not (changed & own).any():
        return background
    if (cleared := _cleared(background, wanted, changed)) is not background:
        background, old = cleared, cleared.block(wanted.corner, own.shape)
    height = np.where(wanted.paved | ~old.known, wanted.height, relief(old))
    layer = np.rint((height - ORIGIN[2]) / VOXEL).astype(int) - 1
    low = min(old.corner[2], int(layer.min()))
    above = max(int(layer.max()) + 1 + WALL_LAYERS - old.corner[2] - old.labels.shape[2], 0)
    labels = np.pad(old.labels, ((0, 0), (0, 0), (old.corner[2] - low, above)), constant_values=FREE)
    i, j = np.meshgrid(*map(np.arange, own.shape), indexing="ij")
    labels[changed] = FREE
    labels[i[changed], j[changed], layer[changed] - low] = np.where(wanted.paved, wanted.label, Label.TERRAIN)[changed]
    # A building that a road has cut into, or that the map has, is closed by a wall.
    slab = labels[i, j, layer - low] == Label.MANMADE
    wall = slab & ndimage.binary_dilation(~slab & changed, np.ones((3, 3)))
    labels[i[wall, None], j[wall, None], layer[wall, None] - low + np.arange(1, WALL_LAYERS + 1)] = Label.MANMADE
    cells, corner = any_in_cell((changed | wall) & own), (*wanted.corner, low)
    fresh = Latents.of_voxels(labels, corner, origin).along(wanted.cell_flow(), first)
    if added := (np.argwhere(cells & ~any_in_cell(old.known)) + first).tolist():
        background = replace(background, bare=background.bare.union(map(tuple, added)))
    return background.pasted(Block(labels, corner, _columns(cells)), fresh)


def _cleared(background: Background, wanted: Paving, columns: np.ndarray) -> Background:
    """An object that the network runs into in those columns goes whole."""
    near = objects_over(background.objects, wanted.corner, columns.shape)
    if not len(near):
        return background
    taken = columns & np.isin(wanted.label, (ROAD, Label.SIDEWALK, Label.MANMADE))
    return without_objects(background, near[touches(near.table, low_corner(wanted.corner), taken, 1)])


def _cells_of(latents: Latents, first: tuple[int, int], columns: tuple[int, ...]) -> np.ndarray:
    cells = np.zeros((columns[0] // CELL, columns[1] // CELL), bool)
    cells[tuple((latents.cell - first).T)] = True
    return cells


def _columns(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(CELL, 0).repeat(CELL, 1)
