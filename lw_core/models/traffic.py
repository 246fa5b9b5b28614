"""G_L for actors: given the background's layout, at most one vehicle and one pedestrian to a cell."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lw_core.models import layout
from lw_core.models.grid import GridNet
from lw_core.scene.classes import VEHICLES, Label
from lw_core.scene.lattice import CELL, ORIGIN, VOXEL

CHANNELS = 10 + len(VEHICLES) - 1
"""Presence, two offsets, and the heading's cosine and sine for a vehicle, the same for a pedestrian, and a bit for
each class of vehicle but the car."""
SHIFT = 2.0
_PRESENT = 4.0
_SIDE = CELL * VOXEL
_DENSEST = np.array([0.13, 0.5])
"""Vehicles to a cell of road and pedestrians to a cell of sidewalk, at density 1."""


class Placements(NamedTuple):
    label: np.ndarray  # (N,)
    pose: np.ndarray  # (N, 3): x, y, yaw


def to_cells(actors: Placements, first: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """(X, Y, CHANNELS) of the actors that stand in `shape` cells from cell `first` on."""
    cells = np.zeros((*shape, CHANNELS), np.float32)
    place = (actors.pose[:, :2] - ORIGIN[:2]) / _SIDE - first
    for row in np.flatnonzero(((place >= 0) & (place < shape)).all(1)):
        cell, label, yaw = cells[int(place[row, 0]), int(place[row, 1])], actors.label[row], actors.pose[row, 2]
        start = 5 if label == Label.PEDESTRIAN else 0
        cell[start : start + 5] = _PRESENT, *(4 * (place[row] % 1 - 0.5)), np.cos(yaw), np.sin(yaw)
        if label in VEHICLES:
            cell[10:] = [3 * (label == other) for other in VEHICLES[1:]]
    return cells


def to_placements(cells: np.ndarray, first: tuple[int, int]) -> Placements:
    i, j, walks = np.nonzero(cells[..., [0, 5]] > _PRESENT / 2)
    values = cells[..., :10].reshape(*cells.shape[:2], 2, 5)[i, j, walks]
    xy = ORIGIN[:2] + _SIDE * (np.column_stack([i, j]) + first + 0.5 + np.clip(values[:, 1:3] / 4, -0.5, 0.5))
    vehicle = np.array(VEHICLES)[np.column_stack([np.full(len(i), 1.5), cells[i, j, 10:]]).argmax(1)]
    yaw = np.arctan2(values[:, 4], values[:, 3])
    return Placements(np.where(walks, Label.PEDESTRIAN, vehicle), np.column_stack([xy, yaw]))


def mirrored(cells: np.ndarray) -> np.ndarray:
    """The same cells with y reversed, which swaps the driving side."""
    return cells[:, ::-1] * np.array([1, 1, -1, 1, -1] * 2 + [1] * (CHANNELS - 10), np.float32)


def densities(cells: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """The traffic and pedestrian densities (2,) of actors' cells on a background's cells."""
    room = [(ground[..., 4 * layout.SLOT[label]] > 1).sum() for label in (Label.DRIVEABLE_SURFACE, Label.SIDEWALK)]
    return np.minimum((cells[..., [0, 5]] > 0).sum((0, 1)) / np.maximum(room, 10) / _DENSEST, 1.5).astype(np.float32)


class TrafficNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grid = GridNet(2 * CHANNELS + layout.CHANNELS, CHANNELS, 2, (48, 64), (2, 2), attend=False)

    def forward(self, x: Tensor, t: Tensor, ground: Tensor, present: Tensor, density: Tensor) -> Tensor:
        """Denoise new actors `x` on the layout `ground`, among the actors `present`, at `density` (B, 2)."""
        return self.grid(torch.cat([x, ground, present], -1), t, 3 * density.sqrt())
