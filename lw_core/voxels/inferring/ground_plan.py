"""The ground from above, cleaned of LiDAR's stripes and specks. It is kept in tiles, so a long drive stays cheap."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import ndimage

from lw_core.scene.background import Background, TileKey
from lw_core.scene.classes import FREE, ROAD
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, FLOOR, ORIGIN, TILE, VOXEL, voxel_centre
from lw_core.voxels.ground import surface

SPECK_AREA = 3.0
SHADOW_AREA = 60.0
"""The largest patches in the road, in m², of other ground and of no ground, that are taken to be road."""
KERB_BLUR = 1.2
"""The metres of kerb over which its direction is averaged."""
_PATCH = 4
"""Tiles along the side of the part of the world that is looked at in one go."""
_MARGIN = 2 * CELL
_ROW = 1 << 32
_CORNER = complex(*ORIGIN[:2])


class Cover(IntEnum):
    BEYOND = 0  # not part of the scene
    UNSEEN = 1  # part of it, with no ground and nothing standing there
    OTHER = 2
    ROAD = 3


@dataclass(frozen=True, eq=False)
class GroundPlan:
    keys: np.ndarray  # (K,) rising
    covers: np.ndarray  # (K + 1, TILE, TILE) uint8; the last stands for every tile that is not there
    heights: np.ndarray  # (K + 1, TILE, TILE) float32
    kerbs: np.ndarray  # (N,) complex: the road's outermost columns
    inward: np.ndarray  # (N,) complex: the direction from each into the road

    @staticmethod
    def of(background: Background, keys: Iterable[TileKey] | None = None) -> GroundPlan:
        """Of those tiles, or of all."""
        order = sorted(background.tiles if keys is None else keys)
        covers = np.full((len(order) + 1, TILE, TILE), Cover.BEYOND, np.uint8)
        heights = np.full(covers.shape, FLOOR, np.float32)
        patches = defaultdict(list)
        for row, (i, j) in enumerate(order):
            patches[i // _PATCH, j // _PATCH].append(row)
        kerbs, inward = [np.empty(0, complex)], [np.empty(0, complex)]
        for rows in patches.values():
            firsts = np.array([order[row] for row in rows]) * TILE
            corner = firsts.min(0) - _MARGIN
            cover, height = _seen_from_above(background, corner, firsts.max(0) + TILE + _MARGIN - corner)
            wanted = np.zeros(cover.shape, bool)
            for row, (i, j) in zip(rows, firsts - corner, strict=True):
                own = slice(i, i + TILE), slice(j, j + TILE)
                covers[row], heights[row], wanted[own] = cover[own], height[own], True
            columns, normals = _kerbs(cover == Cover.ROAD, wanted)
            kerbs.append(as_complex(voxel_centre(columns + corner)))
            inward.append(normals)
        codes = np.array([i * _ROW + j for i, j in order], np.int64)
        return GroundPlan(codes, covers, heights, np.concatenate(kerbs), np.concatenate(inward))

    def cover(self, places: np.ndarray) -> np.ndarray:
        return self.covers[self._index(places)]

    def height(self, places: np.ndarray) -> np.ndarray:
        return self.heights[self._index(places)]

    def _index(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = (places - _CORNER) / VOXEL
        (tile_i, i), (tile_j, j) = (np.divmod(np.floor(x).astype(np.int64), TILE) for x in (columns.real, columns.imag))
        code = tile_i * _ROW + tile_j
        row = self.keys.searchsorted(code)
        return np.where(self.keys.take(row, mode="clip") == code, row, -1), i, j


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def as_points(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], -1)


def _seen_from_above(background: Background, corner: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    window = (int(corner[0]), int(corner[1])), (int(shape[0]), int(shape[1]))
    block = background.block(*window)
    ground = surface(block)
    road, height = ground.label == ROAD, ground.height
    unseen = (ground.label == FREE) & ~ground.blocked
    latents = background.latents_in(*window)
    if (latents.origin == Origin.PENDING).any():
        waiting, laid_out, level = _laid_out(latents, corner // CELL, shape // CELL)
        road, height, unseen = np.where(waiting, laid_out, road), np.where(waiting, level, height), unseen & ~waiting
    road = _cleaned(road & block.known, unseen & block.known)
    cover = np.select([~block.known, road, unseen], [Cover.BEYOND, Cover.ROAD, Cover.UNSEEN], Cover.OTHER)
    return cover, height


def _laid_out(latents: Latents, first: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns that wait for geometry, and the road and its height as the latents have them."""
    waiting, there = np.zeros((2, *cells), bool)
    there[tuple((latents.cell - first).T)] = True
    waiting[tuple((latents[latents.origin == Origin.PENDING].cell - first).T)] = True
    roads = latents[latents.label == ROAD]
    share, level = np.zeros(cells), np.full(cells, np.nan)
    at = tuple((roads.cell - first).T)
    share[at], level[at] = roads.cover, roads.position[:, 2] + VOXEL / 2
    share, level = _from_nearest(share, there), _from_nearest(np.nan_to_num(level, nan=FLOOR), np.isfinite(level))
    share, level = (ndimage.zoom(grid, CELL, order=1, mode="nearest", grid_mode=True) for grid in (share, level))
    return waiting.repeat(CELL, 0).repeat(CELL, 1), share > 0.5, level


def _from_nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    return values[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))]


def _cleaned(road: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    holes, count = ndimage.label(~road, np.ones((3, 3)))
    area = np.bincount(holes.ravel(), minlength=count + 1) * VOXEL**2
    seen_area = np.bincount(holes[~unseen], minlength=count + 1) * VOXEL**2
    return road | ((seen_area <= SPECK_AREA) & (area <= SHADOW_AREA))[holes]


def _kerbs(road: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices (N, 2) of the road's outermost columns among the `wanted`, and the direction into the road."""
    columns = np.argwhere(road & wanted & ~ndimage.binary_erosion(road))
    # Only the road's own edge counts, and not the far side of a thin median.
    edges = np.gradient(road.astype(np.float32))
    reach = round(2 * KERB_BLUR / VOXEL)
    di, dj = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    steps = (edges[0] + 1j * edges[1])[columns[:, :1] + di, columns[:, 1:] + dj]
    rough = steps[:, np.hypot(di, dj) < 1.5].sum(1)
    facing = (steps * rough[:, None].conj()).real > 0
    normals = (steps * facing) @ np.exp(-0.5 * (di**2 + dj**2) * (VOXEL / KERB_BLUR) ** 2)
    found = np.abs(normals) > 0
    return columns[found], normals[found] / np.abs(normals[found])
