"""Edits of background latents.

A latent's shape is its class's voxels in its cell. So a shape that is moved across a cell's edge becomes several
latents, and two of a class that come to share a cell merge into one. A PENDING latent has no voxels yet.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.background import Background, Block
from lw_core.scene.boxes import separation
from lw_core.scene.classes import BACKGROUND, FREE, GROUND, Label
from lw_core.scene.edits import MAX_COORDINATE, outdated, standing_height
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, VOXEL, cell_index, voxel_centre, voxel_index
from lw_core.scene.objects import LABELS
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned, wrap

_NO_VOXELS = np.empty((0, 4), np.int64)
_NEW_SHAPE = {Label.MANMADE: (0.5, 2.4), Label.VEGETATION: (0.5, 0.8)}
"""The cover of an inserted latent, and its height above the ground, where a small prop's would not do."""


class LatentKey(NamedTuple):
    """A background latent's name: its class and its cell."""

    label: int
    i: int
    j: int


def keys_of(latents: Latents) -> list[LatentKey]:
    return [LatentKey(*row) for row in np.column_stack([latents.label, latents.cell]).tolist()]


def find_latents(background: Background, keys: Collection[LatentKey]) -> Latents:
    """Those of the named latents that exist."""
    if not keys:
        return Latents.join([])
    near = background.latents_in(*_columns(np.array(list(keys))[:, 1:]))
    return near[among(near, keys)]


def latent_voxels(background: Background, keys: Collection[LatentKey]) -> np.ndarray:
    """(K, 4): the lattice index and the label of every voxel of these latents' shapes."""
    parts = [_NO_VOXELS]
    for label, i, j in keys:
        block = background.block((i * CELL, j * CELL), (CELL, CELL))
        index = np.argwhere(block.labels == label) + block.corner
        parts.append(np.column_stack([index, np.full(len(index), label)]))
    return np.concatenate(parts)


def remove_latents(scene: Scene, keys: Collection[LatentKey], step: int = 0) -> Scene:
    """Without these latents and their voxels. Motion is out of date from `step` on."""
    _existing(scene, keys)
    return outdated(_edited(scene, _without(_broken_up(scene.background, keys), keys)), step)


def insert_latent(scene: Scene, label: Label, x: float, y: float, step: int = 0) -> tuple[Scene, frozenset[LatentKey]]:
    """With a PENDING latent at (x, y), and that latent's key."""
    if label not in BACKGROUND:
        raise LatentWorldError(f"'{label.text}' is not a background class")
    _check(x, y)
    cover, height = (1.0, -VOXEL / 2) if label in GROUND else _NEW_SHAPE.get(label, (0.06, 0.5))
    position = np.array([[x, y, standing_height(scene, x, y, 0.0) + height]])
    new = Latents.at(np.array([label]), position, np.array([cover]), Origin.PENDING)
    keys = frozenset(keys_of(new))
    return outdated(_edited(scene, _with_pending(scene.background, new), keys), step), keys


def move_latents(
    scene: Scene, keys: Collection[LatentKey], shift: tuple[float, float], angle: float = 0.0, step: int = 0
) -> tuple[Scene, frozenset[LatentKey]]:
    """Turn latents by `angle` about their middle and shift them by whole voxels. Also gives the keys that result.

    Ground is not turned, as that would tear holes in it; a road's direction of travel is.
    """
    _check(*shift, angle)
    latents = _existing(scene, keys)
    middle = latents.position[:, :2].mean(0)
    offset = np.rint(np.array(shift) / VOXEL) * VOXEL
    rest = _without(_broken_up(scene.background, keys), keys)
    heights = [scene.background.ground_height(*point) for point in (middle, middle + offset)]
    rise = 0 if heights[0] is None or heights[1] is None else round((heights[1] - heights[0]) / VOXEL)

    position = latents.position.copy()
    turn = np.where(np.isin(latents.label, GROUND), 0.0, angle)
    position[:, :2] = turned(position[:, :2] - middle, turn) + middle + offset
    position[:, 2] += rise * VOXEL
    moved = replace(latents, position=position, yaw=wrap(latents.yaw + angle).astype(np.float32))

    voxels = latent_voxels(scene.background, keys)
    flat = np.isin(voxels[:, 3], GROUND)
    voxels = np.concatenate([voxels[flat], _turned_voxels(voxels[~flat], middle, angle)])
    voxels[:, :3] += [*np.rint(offset / VOXEL).astype(int), rise]
    pending = moved.origin == Origin.PENDING
    background = _with_pending(_with_voxels(rest, voxels, moved[~pending]), moved[pending])
    wanted = _voxel_keys(voxels) | set(keys_of(moved[pending]))
    results = frozenset(keys_of(find_latents(background, wanted)))
    inserted = set(keys_of(moved[among(latents, scene.inserted_latents)])) & results
    return outdated(_edited(scene, background, inserted), step), results


def lost_latents(scene: Scene) -> list[LatentKey]:
    """Those that the user inserted and that the background no longer has."""
    keys = (LatentKey(*key) for key in scene.inserted_latents)
    return [key for key in keys if not len(find_latents(scene.background, [key]))]


def without_lost_latents(scene: Scene) -> Scene:
    """For after the user's own edit of the background: what that took away is not missed."""
    lost = set(lost_latents(scene))
    return replace(scene, inserted_latents=tuple(key for key in scene.inserted_latents if key not in lost))


def with_ground_cleared(scene: Scene) -> Scene:
    """Without the other ground of each cell that an inserted ground latent is about to cover."""
    background = scene.background
    for key in (LatentKey(*key) for key in scene.inserted_latents if key[0] in GROUND):
        own = find_latents(background, [key])
        if ((own.origin == Origin.PENDING) & (own.cover == 1)).any():
            background = _without(background, [key._replace(label=other) for other in GROUND if other != key.label])
    return replace(scene, background=background)


def _broken_up(background: Background, keys: Collection[LatentKey]) -> Background:
    """An object that loses a latent is no longer one thing. The rest of it stays, as latents."""
    objects, named = background.objects, np.array(list(keys))
    middles = voxel_centre(named[:, 1:] * CELL + (CELL - 1) / 2)
    near = objects.near(middles.min(0) - CELL * VOXEL, middles.max(0) + CELL * VOXEL)
    cells = np.column_stack([middles, np.tile([0.0, CELL * VOXEL, CELL * VOXEL], (len(named), 1))])
    hit = (separation(near.boxes[:, None], cells) < 0) & (LABELS[near.kind, None] == named[:, 0])
    return replace(background, objects=objects.without(near.id[hit.any(1)]))


def _edited(scene: Scene, background: Background, inserted: Collection[LatentKey] = ()) -> Scene:
    """A cell has room for one inserted ground, so the later takes the place of the earlier."""
    paved = {key[1:] for key in inserted if key.label in GROUND}
    kept = {key for key in scene.inserted_latents if key[0] not in GROUND or key[1:] not in paved}
    keys = sorted((int(label), i, j) for label, i, j in {*kept, *inserted})
    return without_lost_latents(replace(scene, background=background, inserted_latents=tuple(keys)))


def _turned_voxels(voxels: np.ndarray, middle: np.ndarray, angle: float) -> np.ndarray:
    if not angle or not len(voxels):
        return voxels
    low = voxels[:, :3].min(0)
    source = np.full(voxels[:, :3].max(0) - low + 1, FREE, np.uint8)
    source[tuple((voxels[:, :3] - low).T)] = voxels[:, 3]
    # Each new column looks up where it came from, so walls stay closed; carrying the old ones over keeps thin poles.
    old = np.unique(voxels[:, :2], axis=0)
    carried = voxel_index(turned(voxel_centre(old) - middle, angle) + middle)
    first = carried.min(0) - 1
    new = np.indices(carried.max(0) + 2 - first).reshape(2, -1).T + first
    came_from = voxel_index(turned(voxel_centre(new) - middle, -angle) + middle)
    lost = ~(old[:, None] == came_from).all(2).any(1)
    new, came_from = np.concatenate([new, carried[lost]]), np.concatenate([came_from, old[lost]]) - low[:2]
    inside = ((came_from >= 0) & (came_from < source.shape[:2])).all(1)
    columns = source[tuple(came_from[inside].T)]
    row, level = np.nonzero(columns != FREE)
    return np.column_stack([new[inside][row], level + low[2], columns[row, level]])


def _without(background: Background, keys: Collection[LatentKey]) -> Background:
    corner, shape = _columns(np.array(list(keys))[:, 1:])
    block, latents = background.block(corner, shape), background.latents_in(corner, shape)
    voxels = latent_voxels(background, keys)
    block.labels[tuple((voxels[:, :3] - block.corner).T)] = FREE
    return background.pasted(block, latents[~among(latents, keys)])


def _with_voxels(background: Background, voxels: np.ndarray, sources: Latents) -> Background:
    """With `voxels` (K, 4) written in. Their latents take origin and direction from the nearest of `sources`."""
    if not len(voxels):
        return background
    corner, shape = _columns(voxels[:, :2] // CELL)
    old, latents = background.block(corner, shape), background.latents_in(corner, shape)
    below = max(0, old.corner[2] - voxels[:, 2].min())
    above = max(0, voxels[:, 2].max() + 1 - old.corner[2] - old.labels.shape[2])
    labels = np.pad(old.labels, ((0, 0), (0, 0), (below, above)), constant_values=FREE)
    first = (*corner, int(old.corner[2] - below))
    there = labels[tuple((voxels[:, :3] - first).T)]
    waiting = set(keys_of(latents[latents.origin == Origin.PENDING]))
    allowed = np.isin(voxels[:, 3], GROUND) | ~np.isin(there, GROUND)
    allowed &= [LatentKey(label, i // CELL, j // CELL) not in waiting for i, j, _, label in voxels.tolist()]
    voxels, there = voxels[allowed], there[allowed]
    index = tuple((voxels[:, :3] - first).T)
    labels[index] = voxels[:, 3]
    old.known[index[:2]] = True

    gained = _voxel_keys(voxels)
    changed = gained | _voxel_keys(np.column_stack([voxels[:, :3], there]))
    fresh = Latents.of_voxels(labels, first, Origin.GENERATED)
    fresh = fresh[among(fresh, changed)]
    for row, key in enumerate(keys_of(fresh)):
        parents = Latents.join([latents[among(latents, {key})], sources[sources.label == key.label]])
        if len(parents):
            nearest = np.linalg.norm(parents.position - fresh.position[row], axis=1).argmin()
            fresh.origin[row], fresh.yaw[row] = parents.origin[nearest], parents.yaw[nearest]
    return background.pasted(Block(labels, first, old.known), Latents.join([latents[~among(latents, changed)], fresh]))


def _with_pending(background: Background, pending: Latents) -> Background:
    """With these latents added. One that is already there gives up its voxels, and the two are regenerated as one."""
    for row, key in enumerate(keys_of(pending)):
        both = Latents.join([pending[np.array([row])], find_latents(background, {key})])
        position = np.average(both.position, 0, both.cover + 1e-6)[None]
        merged = Latents.at(both.label[:1], position, both.cover.sum(keepdims=True).clip(0, 1), Origin.PENDING)
        merged.yaw[0] = next(iter(both.yaw[np.isfinite(both.yaw)]), np.nan)
        background = _without(background, {key})
        corner, shape = _columns(cell_index(position))
        block = replace(background.block(corner, shape), known=np.ones(shape, bool))
        background = background.pasted(block, Latents.join([background.latents_in(corner, shape), merged]))
    return background


def _columns(cells: np.ndarray) -> tuple[tuple[int, int], tuple[int, int]]:
    """The corner and the shape of the columns under the rectangle around `cells` (N, 2)."""
    low, count = (cells.min(0) * CELL).tolist(), ((np.ptp(cells, axis=0) + 1) * CELL).tolist()
    return (low[0], low[1]), (count[0], count[1])


def _voxel_keys(voxels: np.ndarray) -> set[LatentKey]:
    return {LatentKey(label, i // CELL, j // CELL) for i, j, _, label in voxels.tolist()}


def among(latents: Latents, keys: Collection[tuple[int, int, int]]) -> np.ndarray:
    return np.array([key in keys for key in keys_of(latents)], bool)


def _existing(scene: Scene, keys: Collection[LatentKey]) -> Latents:
    latents = find_latents(scene.background, keys)
    if not keys or len(latents) < len(set(keys)):
        raise LatentWorldError("the scene has no such background latent")
    return latents


def _check(*numbers: float) -> None:
    if not all(abs(number) <= MAX_COORDINATE for number in numbers):
        raise LatentWorldError(f"a latent must stay within {MAX_COORDINATE / 1000:.0f} km of the origin")
