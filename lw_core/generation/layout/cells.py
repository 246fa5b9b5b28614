"""Layout diffusion for one window of background, around the roads that the network has there."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lw_core.generation.level import Level, columns_of
from lw_core.generation.loading import tensor
from lw_core.models import flow, layout
from lw_core.models.layers import mixed_precision
from lw_core.models.patches import GROUND_LAYER
from lw_core.models.weights import Models
from lw_core.scene.background import is_ground
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.scene import Side

STEPS, FREE_STEPS = 6, 10
SHIFT = 2.2
"""Where the network settles the roads, fewer steps will do, and more of them go to the details."""
TEMPERATURE = layout.by_channel(ground=0.85, standing=1.05)
"""Of the noise. Quiet noise gives clean ground, but in so few steps it would also lose half the trees."""


def laid_out(
    level: Level, cells: np.ndarray, kind: str | None, side: Side, rng: np.random.Generator, models: Models
) -> Level:
    """The window with pending latents in `cells`, which carry on from the rest. `kind` is one of G_L's, or None."""
    known, seen = level.known & ~cells, level.as_seen()
    given = layout.to_cells(seen[known[level.index(seen)]], level.first, level.shape)
    (target, held), flip = _road_channels(level), np.s_[:, :: -1 if side == "left" else 1]
    # A new scene has the ego's lane through its middle.
    style = layout.style(kind, centred=bool(kind) and not known.any())
    guide = _as_right_hand(target, side), held[flip]
    sampled = _sample(_as_right_hand(given, side), known[flip], style, guide, level.exact, rng, models)
    new = layout.to_latents(_as_right_hand(sampled, side), level.first)
    labels = np.where(columns_of(cells)[..., None], np.uint8(FREE), level.labels)
    old = level.latents[known[level.index(level.latents)]]
    return replace(level, labels=labels, latents=Latents.join([old, new[cells[level.index(new)]]]))


def _road_channels(level: Level) -> tuple[np.ndarray, np.ndarray]:
    """The network's own cells (X, Y, CHANNELS), and which of those numbers G_L is held to."""
    held = np.zeros((*level.shape, layout.CHANNELS), bool)
    if level.roads is None:
        return held.astype(np.float32), held
    ground = np.where(is_ground(level.roads.label), level.roads.label, np.uint8(FREE))
    latents = Latents.of_voxels(ground[..., None], (*level.corner, GROUND_LAYER), Origin.PENDING)
    target = layout.to_cells(latents.along(level.roads.cell_flow(), level.first), level.first, level.shape)
    cover = np.zeros(level.shape)
    np.add.at(cover, level.index(latents), latents.cover)
    road = layout.cover(target, ROAD)
    held[(road > 0.5) | level.exact] = layout.channels_of(ROAD, flow=True)
    held |= layout.channels_of(Label.SIDEWALK, Label.OTHER_FLAT) & level.exact
    held[cover > 0.97] |= layout.channels_of(Label.TERRAIN)
    held[road > 0.9] |= ~layout.channels_of(Label.VEGETATION)
    return target, held


@torch.inference_mode()
def _sample(
    given: np.ndarray,
    known: np.ndarray,
    style: np.ndarray,
    guide: tuple[np.ndarray, np.ndarray],
    settled: bool,
    rng: np.random.Generator,
    models: Models,
) -> np.ndarray:
    inputs = [tensor(array[None], models) for array in (given, known[..., None], style)]
    target, held = (tensor(array[None], models) for array in guide)

    def denoise(x: Tensor, t: Tensor) -> Tensor:
        return torch.lerp(models.layout(x, t, *inputs).float(), target, held)

    steps, shift = (STEPS, SHIFT) if settled else (FREE_STEPS, layout.SHIFT)
    with mixed_precision(models.device):
        noise = flow.noise(rng, (1, *given.shape), models.device) * tensor(TEMPERATURE, models)
        return flow.sample(denoise, noise, steps, shift)[0].cpu().numpy()


def _as_right_hand(cells: np.ndarray, side: Side) -> np.ndarray:
    """Cells as G_L knows them, or its cells as the scene has them: mirroring undoes itself."""
    return layout.mirrored(cells) if side == "left" else cells
