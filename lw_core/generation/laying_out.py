"""Layout diffusion for one window of background, with the ranking by rule of its samples."""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from lw_core.generation.level import Level, columns_of
from lw_core.generation.loading import tensor
from lw_core.generation.road_graph import RoadGraph
from lw_core.generation.road_guide import Guide, road_guide
from lw_core.models import flow, layout
from lw_core.models.layers import mixed_precision
from lw_core.models.weights import Models
from lw_core.scene.classes import FREE
from lw_core.scene.latents import Latents
from lw_core.scene.lattice import cell_index
from lw_core.scene.scene import Side

STEPS, GROWING_STEPS = 10, 7
TRIES = 5
"""Layouts sampled for a window at most. The first without a fault is taken, or else the one with the least."""
GUIDED_UNTIL = (0.3, 0.3, 0.6, 0.6)
"""The same for a window that grows, with the flow time for which each try is guided: longer once a road is lost."""
GUIDED_SHIFT = 2.2
"""Where a guide settles the roads, more of the steps go to the details."""
TEMPERATURE = layout.by_channel(ground=0.85, standing=1.05)
"""Of the noise. Quiet noise gives clean roads, but in so few steps it would also lose half the trees."""


def new_layout(
    level: Level, road: str, side: Side, rng: np.random.Generator, models: Models, repair: bool = True
) -> Level:
    """An empty window filled with pending latents: that kind of road, with a lane along +x through the middle."""
    nothing, known = np.zeros((*level.shape, layout.CHANNELS), np.float32), np.zeros(level.shape, bool)
    middle, tried = layout.WINDOW // 2, []
    for _ in range(TRIES if repair else 1):
        cells = _sample(nothing, known, layout.style(road, centred=True), None, STEPS, rng, models)
        latents = layout.to_latents(_as_right_hand(cells, side), level.first)
        graph = RoadGraph.of(latents, level.first, level.shape)
        ego_off = graph.road[middle - 1 : middle + 2, middle].min() < 0.6
        faults = graph.stray().sum() / 3 + graph.gaps() / 3 + (road == "motorway") * graph.undivided() / 3
        tried.append((faults + 8 * (graph.kind() != road) + 100 * ego_off, latents))
        if tried[-1][0] < 1:
            break
    return replace(level, latents=min(tried, key=lambda pair: pair[0])[1])


def grown_layout(
    level: Level, cells: np.ndarray, standing: np.ndarray | None, side: Side, rng: np.random.Generator, models: Models
) -> Level:
    """The window with pending latents in `cells`, which carry on from the rest.

    To make a region anew, give the boxes `standing` in it, so that road stays under them. With None the cells are
    new ground, and roads are guided across it.
    """
    known, seen = level.known & ~cells, level.as_seen()
    before = RoadGraph.of(seen, level.first, level.shape).cells
    place = cell_index(np.empty((0, 2)) if standing is None else standing[:, :2]) - level.first
    needed = np.zeros(level.shape, bool)
    needed[tuple(place[((place >= 0) & (place < level.shape)).all(1)].T)] = True
    context = seen[known[level.index(seen)]]
    given, tried = layout.to_cells(context, level.first, level.shape), []
    home, flip = cell_index([0.0, 0.0]) - level.first, np.s_[:, :: -1 if side == "left" else 1]
    if side == "left":
        home[1] = level.shape[1] - 1 - home[1]
    for until in GUIDED_UNTIL:
        guide = road_guide(_as_right_hand(given, side), known[flip], home, until, rng) if standing is None else None
        style = layout.style(guide.kind if guide else None, centred=False)
        sampled = _sample(
            _as_right_hand(given, side), known[flip], style, guide, GROWING_STEPS if guide else STEPS, rng, models
        )
        new = layout.to_latents(_as_right_hand(sampled, side), level.first)
        new = new[~known[level.index(new)]]
        graph = RoadGraph.of(Latents.join([context, new]), level.first, level.shape)
        joined = ndimage.binary_propagation(graph.cells & known, np.ones((3, 3)), graph.road > 0.3)
        lost = guide.road[flip] / 5 if guide else 2 * (needed & before)
        faults = (lost * (cells & ~graph.cells)).sum() + (graph.cells & ~known & ~joined).sum() / 8 * known.any()
        faults += (graph.stray() & cells).sum() / 4 * lost.any()
        tried.append((faults, new[cells[level.index(new)]]))
        if faults < 1:
            break
    labels = np.where(columns_of(cells)[..., None], np.uint8(FREE), level.labels)
    old = level.latents[known[level.index(level.latents)]]
    return replace(level, labels=labels, latents=Latents.join([old, min(tried, key=lambda pair: pair[0])[1]]))


@torch.inference_mode()
def _sample(
    given: np.ndarray,
    known: np.ndarray,
    style: np.ndarray,
    guide: Guide | None,
    steps: int,
    rng: np.random.Generator,
    models: Models,
) -> np.ndarray:
    inputs = [tensor(array[None], models) for array in (given, known[..., None], style)]
    pull = [tensor(array[None], models) for array in (guide.target, guide.weight)] if guide else []

    def denoise(x: Tensor, t: Tensor) -> Tensor:
        clean = models.layout(x, t, *inputs).float()
        return torch.lerp(clean, pull[0], pull[1]) if guide and t[0] < guide.until else clean

    with mixed_precision(models.device):
        noise = flow.noise(rng, (1, *given.shape), models.device) * tensor(TEMPERATURE, models)
        return flow.sample(denoise, noise, steps, GUIDED_SHIFT if guide else layout.SHIFT)[0].cpu().numpy()


def _as_right_hand(cells: np.ndarray, side: Side) -> np.ndarray:
    """Cells as G_L knows them, or its cells as the scene has them: mirroring undoes itself."""
    return layout.mirrored(cells) if side == "left" else cells
