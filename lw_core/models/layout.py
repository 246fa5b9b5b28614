"""G_L for the background: which latents each cell of a level window holds, where, and which way its traffic flows."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from lw_core.models.grid import GridNet
from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.classes import BACKGROUND, GROUND, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, GRID, ORIGIN, VOXEL, voxel_centre
from lw_core.scene.scene import FREE_KINDS

WINDOW = GRID[0] // CELL
SLOTS = len(BACKGROUND)
SLOT = np.array([BACKGROUND.index(label) if label in BACKGROUND else -1 for label in range(256)])
"""A class's place in a cell."""
CHANNELS = 4 * SLOTS + 2
"""For each slot an amount, two offsets and a height; then the flow's cosine and sine."""
STYLES = len(FREE_KINDS) + 1
SHIFT = 3.0
LEAST_COVER = 0.05

_FLAT = len(GROUND)
_SIDE = CELL * VOXEL
_GROUND_Z = ORIGIN[2] + (GROUND_LAYER + 0.5) * VOXEL
# Louder channels rise out of the noise sooner, so the road is settled before what stands beside it.
_LOUDNESS = np.array([3.0, 2.0, 2.2, 1.0, 1.0, 0.8, 1.2, 1.0, 1.0], np.float32)[:, None]


def to_cells(latents: Latents, first: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """(X, Y, CHANNELS) from the latents of a level world, for `shape` cells from cell `first` on.

    A ground class's amount is its cover and its offsets are first moments, so a sliver is close to an absence and a
    kerb's numbers change smoothly along it. Any other class has a clear step between absent and present.
    """
    slot, cell = SLOT[latents.label], latents.cell
    offset = (latents.position[:, :2] - ORIGIN[:2]) / _SIDE - cell - 0.5
    flat, cover = slot < _FLAT, latents.cover
    values = np.column_stack(
        [
            np.where(flat, cover, 1 + cover),
            offset * np.where(flat, 3 * cover, 2)[:, None],
            np.where(flat, 0, (latents.position[:, 2] - _GROUND_Z) / 3),
        ]
    )
    slots, flow = np.zeros((*shape, SLOTS, 4), np.float32), np.zeros((*shape, 2), np.float32)
    i, j = (cell - first).T
    slots[i, j, slot] = values
    lane = np.isfinite(latents.yaw) & (latents.label == ROAD)
    flow[i[lane], j[lane]] = np.column_stack([np.cos(latents.yaw[lane]), np.sin(latents.yaw[lane])])
    return np.concatenate([(slots * _LOUDNESS).reshape(*shape, -1), flow], -1)


def to_latents(cells: np.ndarray, first: tuple[int, int]) -> Latents:
    """The inverse of `to_cells`, less the ground classes that cover under LEAST_COVER."""
    slots = cells[..., :-2].reshape(*cells.shape[:2], SLOTS, 4) / _LOUDNESS
    i, j, slot = np.nonzero(slots[..., 0] > np.where(np.arange(SLOTS) < _FLAT, LEAST_COVER, 0.5))
    values, flat = slots[i, j, slot], slot < _FLAT
    cover = np.clip(np.where(flat, values[:, 0], values[:, 0] - 1), 1 / CELL**2, 1)
    offset = np.clip(values[:, 1:3] / np.where(flat, 3 * cover, 2)[:, None], -0.44, 0.44)
    xy = voxel_centre((np.column_stack([i, j]) + first + 0.5 + offset) * CELL - 0.5)
    z = _GROUND_Z + np.where(flat, 0, 3 * np.clip(values[:, 3], 0, 1.7))
    latents = Latents.at(np.array(BACKGROUND)[slot], np.column_stack([xy, z]), cover, Origin.PENDING)
    flow = cells[i, j, -2:]
    lane = (latents.label == ROAD) & (np.hypot(*flow.T) > 0.5)
    return replace(latents, yaw=np.where(lane, np.arctan2(flow[:, 1], flow[:, 0]), np.nan).astype(np.float32))


def mirrored(cells: np.ndarray) -> np.ndarray:
    """The same cells with y reversed, which swaps the driving side."""
    return cells[:, ::-1] * np.array([1, 1, -1, 1] * SLOTS + [1, -1], np.float32)


def by_channel(ground: float, standing: float) -> np.ndarray:
    """(CHANNELS,) with one value for the ground and its flow, and another for what stands on it."""
    return np.repeat([ground, standing, ground], [4 * _FLAT, 4 * (SLOTS - _FLAT), 2])


def channels_of(*labels: Label, flow: bool = False) -> np.ndarray:
    """(CHANNELS,) bool: those that describe these classes."""
    return np.concatenate([np.isin(BACKGROUND, labels).repeat(4), [flow, flow]])


def cover(cells: np.ndarray, ground: Label) -> np.ndarray:
    """The share of each cell that a class of ground covers."""
    return cells[..., 4 * SLOT[ground]] / _LOUDNESS[SLOT[ground], 0]


def style(road: str | None, centred: bool) -> np.ndarray:
    """(STYLES,). `centred` asks for a lane through the window's middle that runs along +x."""
    return np.array([*(kind == road for kind in FREE_KINDS), centred], np.float32)


class LayoutNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grid = GridNet(2 * CHANNELS + 4, CHANNELS, STYLES, (64, 128, 192), (2, 2, 4), attend=True)

    def forward(self, x: Tensor, t: Tensor, given: Tensor, known: Tensor, style: Tensor) -> Tensor:
        """Denoise `x` (B, X, Y, CHANNELS) around the cells of `given` where `known` (B, X, Y, 1) is 1."""
        axes = (torch.linspace(-1, 1, n, device=x.device) for n in x.shape[1:3])
        place = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
        middle = 3 * (-40 * place.square().sum(-1, keepdim=True)).exp()
        ego = torch.cat([place, middle], -1) * style[:, None, None, -1:]
        return self.grid(torch.cat([x * (1 - known), given * known, known, ego], -1), t, style)
