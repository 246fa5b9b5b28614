"""The ground that a rollout drives on, in the frame that G_M works in."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage

from lw_core.generation.level import columns_of
from lw_core.models import outlook
from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import CELL, TILE, VOXEL, cell_index, voxel_centre
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned
from lw_core.voxels.ground import surface

REACH = 32
"""Cells on each side of the ego that the map covers."""


@dataclass(frozen=True, eq=False)
class Roads:
    """Its frame is the world's, mirrored in y for left-hand traffic, so that traffic always keeps right in it."""

    road: np.ndarray
    """G_M's road map."""
    corner: np.ndarray  # (2,) where that map starts
    height: np.ndarray
    blocked: np.ndarray
    known: np.ndarray
    centre: np.ndarray

    @staticmethod
    def around(scene: Scene, centre: np.ndarray, reach: int = REACH) -> "Roads":
        """The map near `centre`, which is in this frame."""
        left = scene.side == "left"
        middle = cell_index(centre * (1, -1 if left else 1))
        tiles = np.array([*scene.background.tiles, middle // (TILE // CELL)]) * (TILE // CELL)
        first = np.maximum(middle - reach, tiles.min(0))
        cells = np.minimum(middle + reach, tiles.max(0) + TILE // CELL) - first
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
        return Roads(outlook.road_map(label, label == FREE, flow), start, height, blocked, known, centre.copy())

    def columns(self, xy: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
        """The nearest column to each point, and whether the point is inside the scene."""
        points = np.ascontiguousarray(xy, float).reshape(-1, 2)
        i, j, inside = (part.reshape(xy.shape[:-1]) for part in _nearest(points, self.corner, self.known))
        return (i, j), inside

    def drivable(self, pose: np.ndarray) -> bool:
        """Whether a vehicle at x, y and yaw stands on road, and has some ahead of it. Beyond the scene it does."""
        column, inside = self.columns(pose[:2] + turned([[0.0, 0.0], [2.0, 0.0], [4.0, 0.0]], pose[2]))
        return bool((~inside | (self.road[column][:, outlook.EDGE] > 0)).all())

    def passable(self, pose: np.ndarray) -> bool:
        """Whether traffic could pass a vehicle parked at x, y and yaw without taking the oncoming lane."""
        beside = np.array([[along, aside] for along in (-6.0, 0.0, 6.0) for aside in (2.6, 4.0)])
        view = self.road[self.columns(pose[:2] + turned(beside, pose[2]))[0]]
        against = view[::2, outlook.FLOW_X :] @ turned([1.0, 0.0], pose[2]) < -50
        return bool((view[:, outlook.EDGE] > 0).all() and not against.any())

    def heights(self, xy: np.ndarray) -> np.ndarray:
        index = np.moveaxis((xy - self.corner) / VOXEL - 0.5, -1, 0)
        return ndimage.map_coordinates(self.height, index, order=1, mode="nearest")

    def slope(self, xy: np.ndarray) -> np.ndarray:
        """The ground's rise along x and along y (..., 2), over a base long enough to hide the voxels' steps."""
        steps = np.linspace(-30, 30, 13)
        heights = self.heights(xy[..., None, None, :] + np.eye(2)[:, None] * steps[:, None])
        return heights @ steps / (steps @ steps)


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
