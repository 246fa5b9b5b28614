"""Directions of travel. Occupancy has no lanes, so they are read from the road's shape and kept on its latents."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.scene.background import Background, Block
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import CELL, TILE, VOXEL, voxel_index
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import wrap
from lw_core.voxels.ground import surface

SIGHT = 64
"""How many columns of road are looked at in each direction."""
MEDIAN_M = 6.0
"""Two carriageways with a wider gap between them are separate roads."""
CARRIAGEWAY_M = 2.8
_PATCH = 4
"""Tiles along the side of the part of a large world that is looked at in one go."""
_BEARINGS = np.arange(36) * np.pi / 36


def lane_direction(scene: Scene, x: float, y: float) -> float | None:
    """The yaw that traffic has at a point, or None away from the road."""
    i, j = voxel_index([x, y]).tolist()
    latents = scene.background.latents_in((i - 2 * CELL, j - 2 * CELL), (4 * CELL + 1, 4 * CELL + 1))
    latents = latents[(latents.label == ROAD) & np.isfinite(latents.yaw)]
    distance = np.linalg.norm(latents.position[:, :2] - (x, y), axis=1)
    if not len(latents) or distance.min() > CELL * VOXEL:
        return None
    # Only the latents that agree with the nearest are averaged: the oncoming lane would cancel it.
    nearest = float(latents.yaw[distance.argmin()])
    turn = wrap(latents.yaw - nearest)
    weight = latents.cover * np.exp(-0.5 * (distance / 2.5) ** 2) * (np.abs(turn) < np.pi / 6)
    return float(wrap(nearest + (weight @ turn) / max(weight.sum(), 1e-9)))


def guess_side(block: Block, route: np.ndarray) -> Side:
    """The side that traffic keeps to, from where the ego's poses (N, 3: x, y, yaw) lie across the road."""
    road = _road(block)
    along = np.stack([np.cos(route[:, 2]), np.sin(route[:, 2])], 1)
    points = (route[:, None, :2] + np.arange(-10, 11, 2)[:, None] * along[:, None]).reshape(-1, 2)
    offsets = _left_of_divide(road, voxel_index(points) - block.corner[:2], np.repeat(route[:, 2], 11))
    return "left" if np.median(offsets) > 0.8 else "right"


def with_lanes_from_shape(background: Background, side: Side, route: np.ndarray) -> Background:
    """With a yaw on each road latent. Along the ego's poses `route` (N, 3: x, y, yaw), traffic goes the ego's way."""
    driven = KDTree(route[:, :2])
    roads: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}

    def directions(points: np.ndarray) -> np.ndarray:
        index = voxel_index(points)
        patch = tuple((index[0] // (_PATCH * TILE)).tolist())
        if patch not in roads:
            corner, span = np.array(patch) * _PATCH * TILE - SIGHT, _PATCH * TILE + 2 * SIGHT
            roads[patch] = _road(background.block(tuple(corner.tolist()), (span, span))), corner
        road, corner = roads[patch]
        axis = _axis(road, index - corner)
        forward = (_left_of_divide(road, index - corner, axis) > 0) == (side == "left")
        distance, nearest = driven.query(points)
        agreement = np.cos(axis - route[nearest, 2])
        forward = np.where((distance < 2.0) & (np.abs(agreement) > 0.7), agreement > 0, forward)
        return wrap(axis + np.pi * ~forward)

    return with_lanes(background, directions)


def with_lanes(background: Background, directions: Callable[[np.ndarray], np.ndarray]) -> Background:
    """With the yaws (N,) that `directions` gives for the positions (N, 2) of each tile's road latents."""
    tiles = dict(background.tiles)
    for key, tile in tiles.items():
        on_road = tile.latents.label == ROAD
        if on_road.any():
            yaw = tile.latents.yaw.copy()
            yaw[on_road] = directions(tile.latents.position[on_road, :2])
            tiles[key] = replace(tile, latents=replace(tile.latents, yaw=yaw))
    return Background(tiles)


def _road(block: Block) -> np.ndarray:
    """(X, Y) bool, with pinholes closed."""
    road = surface(block).label == ROAD
    return road | (ndimage.uniform_filter(road.astype(np.float32), 5) > 0.75)


def _along(road: np.ndarray, columns: np.ndarray, bearings: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(N, B, S): whether there is road at `offsets` (S,) from `columns` (N, 2) towards `bearings` (N or 1, B)."""
    i = columns[:, 0, None, None] + np.rint(np.cos(bearings)[..., None] * offsets).astype(int)
    j = columns[:, 1, None, None] + np.rint(np.sin(bearings)[..., None] * offsets).astype(int)
    inside = (i >= 0) & (i < road.shape[0]) & (j >= 0) & (j < road.shape[1])
    return road[i * inside, j * inside] & inside


def _axis(road: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(N,): the bearing, up to a half turn, in which the road runs furthest."""
    offsets = np.arange(2, SIGHT + 1, 2)
    runs = (_along(road, columns, _BEARINGS[None], sign * offsets) for sign in (1, -1))
    chord = sum((np.cumsum(~run, -1) < 2).sum(-1) for run in runs).astype(float)  # type: ignore[union-attr]
    best = _BEARINGS[ndimage.uniform_filter1d(chord**4, 5, mode="wrap").argmax(1)]
    # At a junction two roads compete, so only the bearings around the better one are averaged.
    weight = chord**4 * (np.cos(2 * (_BEARINGS - best[:, None])) > 0)
    return np.angle(weight @ np.exp(2j * _BEARINGS)) / 2


def _left_of_divide(road: np.ndarray, columns: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """(N,): how many metres each column lies to the left of the line between the two directions of its road."""
    sections = _along(road, columns, axis[:, None] + np.pi / 2, np.arange(-SIGHT, SIGHT + 1))[:, 0]
    edges = np.diff(sections.astype(np.int8), axis=1, prepend=0, append=0)
    offsets = np.zeros(len(columns))
    for row, edge in enumerate(edges):
        ends = ((np.flatnonzero(edge) - SIGHT - 0.5) * VOXEL).reshape(-1, 2)
        ends = ends[ends[:, 1] - ends[:, 0] >= CARRIAGEWAY_M]
        if not len(ends):
            continue
        own = int(np.maximum(ends[:, 0], -ends[:, 1]).argmin())
        gaps = np.concatenate([[np.inf], ends[1:, 0] - ends[:-1, 1], [np.inf]])
        if min(gaps[own], gaps[own + 1]) > MEDIAN_M:
            offsets[row] = -ends[own].mean()
        elif gaps[own] < gaps[own + 1]:
            offsets[row] = max(gaps[own] / 2 - ends[own, 0], VOXEL)
        else:
            offsets[row] = min(-gaps[own + 1] / 2 - ends[own, 1], -VOXEL)
    return offsets
