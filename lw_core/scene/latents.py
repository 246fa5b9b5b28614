"""Background latents: one for each class present in a cell. Its shape is that class's voxels in that cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum

import numpy as np

from lw_core.scene.classes import BACKGROUND, FREE, ROAD
from lw_core.scene.lattice import CELL, FEATURES, cell_index, voxel_centre

_IS_BACKGROUND = np.isin(np.arange(256), BACKGROUND)


class Origin(IntEnum):
    """Where a latent's shape came from."""

    RECORDED = 0
    GENERATED = 1
    PENDING = 2  # laid out or edited, and waiting for geometry


@dataclass(frozen=True, eq=False)
class Latents:
    label: np.ndarray  # (N,) uint8
    position: np.ndarray  # (N, 3) float64, the shape's centroid
    yaw: np.ndarray  # (N,) float32, the direction of travel on a road latent; NaN where there is none
    cover: np.ndarray  # (N,) float32, the share of the cell's columns that the shape touches
    origin: np.ndarray  # (N,) uint8, an Origin
    feature: np.ndarray  # (N, FEATURES) float16; NaN until first needed

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: np.ndarray) -> Latents:
        return Latents(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def cell(self) -> np.ndarray:
        """(N, 2)"""
        return cell_index(self.position)

    def lanes(self, first: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
        """The direction of travel in each of `shape` cells from cell `first` on, which hold all these latents."""
        lanes, roads = np.full(shape, np.nan, np.float32), self[self.label == ROAD]
        lanes[tuple((roads.cell - first).T)] = roads.yaw
        return lanes

    def along(self, lanes: np.ndarray, first: tuple[int, int]) -> Latents:
        """With each road latent facing the direction that `lanes` gives its cell."""
        return replace(self, yaw=np.where(self.label == ROAD, lanes[tuple((self.cell - first).T)], np.nan).astype("f4"))

    @staticmethod
    def at(label: np.ndarray, position: np.ndarray, cover: np.ndarray, origin: Origin) -> Latents:
        """Latents with no yaw and no features yet."""
        count = len(label)
        return Latents(
            label.astype(np.uint8),
            position.astype(np.float64),
            np.full(count, np.nan, np.float32),
            cover.astype(np.float32),
            np.full(count, origin, np.uint8),
            np.full((count, FEATURES), np.nan, np.float16),
        )

    @staticmethod
    def join(parts: Sequence[Latents]) -> Latents:
        parts = parts or [Latents.at(np.empty(0), np.empty((0, 3)), np.empty(0), Origin.RECORDED)]
        return Latents(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Latents)))

    @staticmethod
    def of_voxels(labels: np.ndarray, corner: tuple[int, int, int], origin: Origin) -> Latents:
        """The latents of `labels` (X, Y, Z), whose first voxel has lattice index `corner`.

        Specks of an actor's class that are no actor get no latent.
        """
        voxels = np.flatnonzero(labels != FREE)
        label = labels.take(voxels)
        kept = _IS_BACKGROUND.take(label)
        voxels, label = voxels[kept], label[kept]
        index = [axis + start for axis, start in zip(np.unravel_index(voxels, labels.shape), corner, strict=True)]
        i, j = (axis // CELL - start // CELL for axis, start in zip(index[:2], corner, strict=False))
        key = (i * (labels.shape[1] // CELL + 2) + j) * FREE + label
        count = np.bincount(key)
        keys, owner = np.flatnonzero(count), (np.cumsum(count > 0) - 1).take(key)
        mean = np.stack([np.bincount(owner, axis) for axis in index], 1) / count[keys, None]
        touched = np.zeros((len(keys), CELL * CELL), bool)
        touched[owner, index[0] % CELL * CELL + index[1] % CELL] = True
        return Latents.at(keys % FREE, voxel_centre(mean), np.count_nonzero(touched, 1) / CELL**2, origin)
