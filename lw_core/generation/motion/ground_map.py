"""The ground as a map, for the roaming network and for Make it critical."""

from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage

from lw_core.caching import weak_cache
from lw_core.generation.level import columns_of
from lw_core.models import roaming_inputs
from lw_core.scene.background import Background
from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import CELL, TILE, VOXEL, cell_index, voxel_centre
from lw_core.scene.scene import Scene, Side
from lw_core.voxels.ground import surface

REACH = 32
"""Cells on each side of its centre that the map covers."""
PITCH = 51.2
"""Maps are centred on a lattice of this pitch, so that many runs on one road share them."""


@dataclass(frozen=True, eq=False)
class Roads:
    """Its frame is the world's, mirrored in y for left-hand traffic, so that traffic always keeps right in it."""

    road: np.ndarray
    """As `roaming_inputs.road_map` makes it."""
    corner: np.ndarray  # (2,) where that map starts
    height: np.ndarray
    blocked: np.ndarray
    known: np.ndarray

    @staticmethod
    def around(scene: Scene, centre: np.ndarray) -> "Roads":
        """The map near `centre`, which is in this frame."""
        left = scene.side == "left"
        middle = cell_index(centre * (1, -1 if left else 1))
        tiles = np.array([*scene.background.tiles, middle // (TILE // CELL)]) * (TILE // CELL)
        first = np.maximum(middle - REACH, tiles.min(0))
        cells = np.minimum(middle + REACH, tiles.max(0) + TILE // CELL) - first
        corner, shape = (int(first[0]) * CELL, int(first[1]) * CELL), (int(cells[0]) * CELL, int(cells[1]) * CELL)
        block, latents = scene.background.block(corner, shape), scene.background.latents_in(corner, shape)
        ground = surface(block)
        lanes = latents.lanes(tuple(first), tuple(cells))
        label = np.where(ground.blocked & (ground.label == FREE), np.uint8(Label.MANMADE), ground.label)
        maps = [label, columns_of(lanes), ground.height, ground.blocked, block.known]
        start = voxel_centre(np.array(corner) - 0.5)
        if left:
            maps = [layer[:, ::-1].copy() for layer in maps]
            maps[1], start[1] = -maps[1], -start[1] - shape[1] * VOXEL
        label, flow, height, blocked, known = maps
        return Roads(roaming_inputs.road_map(label, label == FREE, flow), start, height, blocked, known)

    def columns(self, xy: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
        """The nearest column to each point, and whether the point is inside the scene."""
        points = np.ascontiguousarray(xy, float).reshape(-1, 2)
        i, j, inside = (part.reshape(xy.shape[:-1]) for part in _nearest(points, self.corner, self.known))
        return (i, j), inside

    def heights(self, xy: np.ndarray) -> np.ndarray:
        index = np.moveaxis((xy - self.corner) / VOXEL - 0.5, -1, 0)
        return ndimage.map_coordinates(self.height, index, order=1, mode="nearest")


def mirror(scene: Scene) -> np.ndarray:
    """What x and y are multiplied by between the world and the frame of `Roads`."""
    return np.array([1.0, -1.0 if scene.side == "left" else 1.0])


def roads_near(scene: Scene, centre: np.ndarray) -> Roads:
    """As `Roads.around`, but shared."""
    return _shared(scene.background, scene.side, *np.rint(centre / PITCH).astype(int).tolist())


def roads_under(scene: Scene, points: np.ndarray) -> Iterator[tuple[Roads, np.ndarray]]:
    """Maps for points (N, 2) in their frame, each with the rows of the points that it is for."""
    centres = np.rint(points / (2 * PITCH)) @ np.array([1, 1j])
    for centre in np.unique(centres):
        yield roads_near(scene, 2 * PITCH * np.array([centre.real, centre.imag])), np.flatnonzero(centres == centre)


@weak_cache(16)
def _shared(background: Background, side: Side, i: int, j: int) -> Roads:
    return Roads.around(Scene(background, {}, 0, side=side), PITCH * np.array([i, j]))


@numba.njit(cache=True, nogil=True)
def _nearest(points: np.ndarray, corner: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    i, j, inside = np.zeros(len(points), np.intp), np.zeros(len(points), np.intp), np.zeros(len(points), np.bool_)
    for n in range(len(points)):
        x, y = np.floor((points[n, 0] - corner[0]) / VOXEL), np.floor((points[n, 1] - corner[1]) / VOXEL)
        # Written so that NaN comes to column 0.
        i[n] = int(min(x, known.shape[0] - 1)) if x > 0 else 0
        j[n] = int(min(y, known.shape[1] - 1)) if y > 0 else 0
        inside[n] = known[i[n], j[n]] and i[n] == x and j[n] == y
    return i, j, inside
