"""Training G_L: the background's layout, and the traffic on it."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from lw_core.errors import LatentWorldError
from lw_core.models import flow, layout, traffic
from lw_core.models.layers import mixed_precision
from lw_core.models.layout import WINDOW, LayoutNet
from lw_core.models.traffic import TrafficNet
from lw_core.scene.classes import Label
from lw_core.scene.scene import FREE_KINDS
from lw_core.training.corpus.town import Town, town_files
from lw_core.training.loop import Objective, Run, batched
from lw_core.training.masks import known_cells
from lw_core.training.windows import UNCLEAR, UNFIT, Window, road_kinds

LAYOUT_BATCH, TRAFFIC_BATCH = 16, 32
TRAFFIC_CELLS = 12


def exemplary_towns(run: Run, most: int) -> list[Town]:
    towns: list[Town] = []
    for path in sorted(town_files(run.corpus, "train"), key=lambda path: not path.name.startswith("own")):
        run.progress(len(towns) / most, "reading towns")
        if len(towns) < most and (town := Town.load(path)).exemplary:
            towns.append(town)
    if not towns:
        raise LatentWorldError(f"{run.corpus} has no town with a road to learn layouts from")
    return towns


def background_objective(network: LayoutNet, run: Run) -> Objective:
    towns = exemplary_towns(run, 240)
    spots = [town.lanes[::5] for town in towns]
    owner = np.repeat(np.arange(len(towns)), [len(some) for some in spots])
    kinds = np.concatenate([road_kinds(town, some) for town, some in zip(towns, spots, strict=True)])
    places = np.concatenate(spots)
    groups = [rows for kind in range(UNCLEAR, len(FREE_KINDS)) if len(rows := np.flatnonzero(kinds == kind))]
    # Motorways have many lanes, and so more spots than their share of the road.
    anywhere = np.flatnonzero(
        (kinds != UNFIT) & ((kinds != FREE_KINDS.index("motorway")) | (np.arange(len(kinds)) % 2))
    )

    def example(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        centred = rng.random() < 0.45
        rows = groups[rng.integers(len(groups))] if centred or rng.random() < 0.25 else anywhere
        row = rows[rng.integers(len(rows))]
        centre, yaw = places[row, :2], float(places[row, 2])
        # Outpainting also fills windows beside the road, and must not think that each needs a road of its own.
        aside = not centred and rng.random() < 0.35
        named = kinds[row] >= 0 and not aside and rng.random() < (0.97 if centred else 0.6)
        if not centred:
            centre = centre + (rng.uniform(-55, 55, 2) if aside else rng.normal(0, 9, 2))
            yaw += rng.integers(4) * np.pi / 2 if rng.random() < 0.35 else rng.uniform(0, 2 * np.pi)
        cells = layout.to_cells(Window(towns[owner[row]], centre, yaw, WINDOW).latents(), (0, 0), (WINDOW, WINDOW))
        known = np.zeros((WINDOW, WINDOW), bool) if centred else known_cells(WINDOW, rng)
        return cells, known[..., None], layout.style(FREE_KINDS[kinds[row]] if named else None, centred)

    def loss(rng: np.random.Generator) -> Tensor:
        cells, known, style = batched([example(rng) for _ in range(run.batch or LAYOUT_BATCH)], run.device)
        given = cells + torch.randn_like(cells) * 0.2 * torch.rand_like(style[:, :1, None, None]).square()
        with mixed_precision(run.device):
            return flow.loss(partial(network, given=given, known=known, style=style), cells, 1 - known, layout.SHIFT)

    return loss


def traffic_objective(network: TrafficNet, run: Run) -> Objective:
    towns = exemplary_towns(run, 120)
    shape = (TRAFFIC_CELLS, TRAFFIC_CELLS)
    # The bits of the rarer classes would otherwise hardly count.
    weight = torch.tensor([1.0] * 10 + [6.0] * (traffic.CHANNELS - 10), device=run.device)

    def example(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        town = towns[rng.integers(len(towns))]
        step = int(rng.integers(len(town.poses)))
        walks = (town.classes == Label.PEDESTRIAN) & ~town.scripted
        drives = (town.classes != Label.PEDESTRIAN) & ~town.scripted
        around = np.flatnonzero((walks if rng.random() < 0.3 else drives) & np.isfinite(town.poses[step, :, 0]))
        spot = town.poses[step, rng.choice(around)] if len(around) else town.lanes[rng.integers(len(town.lanes))]
        yaw = spot[2] + (rng.integers(4) * np.pi / 2 if rng.random() < 0.4 else rng.uniform(0, 2 * np.pi))
        window = Window(town, spot[:2] + rng.normal(0, 9, 2), yaw, TRAFFIC_CELLS)
        ground = layout.to_cells(window.latents(), (0, 0), shape)
        there = rng.random(len(walks)) < rng.choice([0.0, rng.uniform(0, 0.6)])
        # SUMO's sidewalks are quiet, so a crowd is the pedestrians of several moments together.
        moments = [step, *rng.integers(len(town.poses), size=int(rng.integers(14) * rng.integers(2)))]
        parts = [window.placements(moment, (walks | drives & (moment == step)) & ~there) for moment in moments]
        cells = traffic.to_cells(traffic.Placements(*map(np.concatenate, zip(*parts, strict=True))), (0, 0), shape)
        present = traffic.to_cells(window.placements(step, there & ~town.scripted), (0, 0), shape)
        return cells, ground, present, traffic.densities(cells, ground)

    def loss(rng: np.random.Generator) -> Tensor:
        cells, ground, present, density = batched([example(rng) for _ in range(run.batch or TRAFFIC_BATCH)], run.device)
        ground = ground + torch.randn_like(ground) * 0.1 * (ground != 0)
        with mixed_precision(run.device):
            denoise = partial(network, ground=ground, present=present, density=density)
            return flow.loss(denoise, cells, weight, traffic.SHIFT)

    return loss
