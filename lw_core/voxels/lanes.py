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
SHORTEST_M = 14.0
"""A shorter scrap of road has no direction."""
_PATCH = 4 * TILE
"""Columns along the side of the part of a large world that is looked at in one go."""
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

    def directions(points: np.ndarray) -> np.ndarray:
        index, (axis, reach, left) = voxel_index(points), np.zeros((3, len(points)))
        patches, owner = np.unique(index // _PATCH, axis=0, return_inverse=True)
        for number, patch in enumerate(patches):
            rows, corner = owner.ravel() == number, patch * _PATCH - SIGHT
            block = background.block(tuple(corner.tolist()), (_PATCH + 2 * SIGHT,) * 2)
            road = _road(block)
            axis[rows], reach[rows] = _axis(road, block.known, index[rows] - corner)
            left[rows] = _left_of_divide(road, index[rows] - corner, axis[rows])
        heading = np.exp(1j * axis) * np.where((left > 0) == (side == "left"), 1, -1)
        heading = _agreed(points, heading, reach)
        distance, nearest = KDTree(route[:, :2]).query(points)
        against = (distance < 2.0) & (np.cos(np.angle(heading) - route[nearest, 2]) < -0.7)
        return np.where(reach * 2 * VOXEL >= SHORTEST_M, np.angle(np.where(against, -heading, heading)), np.nan)

    return with_lanes(background, directions)


def with_lanes(background: Background, directions: Callable[[np.ndarray], np.ndarray]) -> Background:
    """With the yaws (N,) that `directions` gives for the positions (N, 2) of the road latents."""
    latents = background.latents
    on_road, yaw = latents.label == ROAD, latents.yaw.copy()
    if on_road.any():
        yaw[on_road] = directions(latents.position[on_road, :2])
    ends = np.cumsum([len(tile.latents) for tile in background.tiles.values()], dtype=int)
    parts = zip(background.tiles.items(), np.split(yaw, ends), strict=False)
    return Background({key: replace(tile, latents=replace(tile.latents, yaw=own)) for (key, tile), own in parts})


def _agreed(points: np.ndarray, heading: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Headings (complex) that follow the open road beside them, and keep their sense across a junction's mouth."""
    place = points[:, 0] + 1j * points[:, 1]
    distance, others = KDTree(points).query(points, list(range(1, min(len(points), 96) + 1)))
    trust = reach[others] ** 4 * np.exp(-0.5 * (distance / 3.0) ** 2)
    # A side road must not bend the main one, but a verge too small to show any direction takes its neighbours'.
    alike = (np.real((heading[others] / heading[:, None]) ** 2) > 0) | (reach[:, None] < 0.3 * reach[others])
    axis = np.exp(0.5j * np.angle((trust * alike * heading[others] ** 2).sum(1)))
    offset, sense = (place[others] - place[:, None]) / axis[:, None], np.real(heading[others] / axis[:, None])
    in_line = np.exp(-0.5 * (offset.imag / 0.7) ** 2) * (np.abs(sense) > 0.8) * (distance < 25) + 1e-6
    return axis * np.where((in_line * sense * reach[others]).sum(1) >= 0, 1, -1)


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


def _axis(road: np.ndarray, known: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bearing (N,), up to a half turn, in which the road runs furthest, and how far that is."""
    offsets, halves = np.arange(2, SIGHT + 1, 2), []
    for sign in (1, -1):
        run = (np.cumsum(~_along(road, columns, _BEARINGS[None], sign * offsets), -1) < 2).sum(-1)
        known_run = _along(known, columns, _BEARINGS[None], sign * offsets).sum(-1)
        halves.append((run, (known_run <= run + 1) & (known_run < len(offsets))))
    (ahead, cut_ahead), (behind, cut_behind) = halves
    # Where the scene's edge cuts the view, the road is taken to go on as it does the other way.
    chord = np.maximum(ahead, cut_ahead * behind) + np.maximum(behind, cut_behind * ahead) + 1.0
    best = _BEARINGS[ndimage.uniform_filter1d(chord**4, 5, mode="wrap").argmax(1)]
    # At a junction two roads compete, so only the bearings around the better one are averaged.
    weight = chord**4 * (np.cos(2 * (_BEARINGS - best[:, None])) > 0)
    return np.angle(weight @ np.exp(2j * _BEARINGS)) / 2, chord.max(1)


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
