"""Training G_F on the frozen VAE's features."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from lw_core.errors import LatentWorldError
from lw_core.models import features, flow, layout
from lw_core.models.features import BodyNet, FeatureNet
from lw_core.models.layers import mixed_precision
from lw_core.models.layout import SLOT, SLOTS, WINDOW
from lw_core.models.patches import PATCH, cell_patches
from lw_core.models.vae import Vae
from lw_core.models.weights import load_network
from lw_core.scene.classes import ACTORS, GROUND, Label
from lw_core.scene.lattice import FEATURES, VOXEL
from lw_core.training import vae_patches
from lw_core.training.corpus.actor_shapes import random_size
from lw_core.training.corpus.town import Town, town_files
from lw_core.training.loop import Objective, Run, batched
from lw_core.training.masks import known_cells
from lw_core.training.windows import Window

CROP, BATCH, BODY_BATCH = 10, 32, 512
_WINDOWS_A_TOWN, _BODIES_A_CLASS = 20, 1200


def background_objective(network: FeatureNet, run: Run) -> Objective:
    vae: Vae = load_network(run.folder, "vae", run.device)
    rng, files = np.random.default_rng(0), town_files(run.corpus, "train")
    windows = []
    for done, path in enumerate(files):
        run.progress(done / len(files), "features: encoding windows")
        town = Town.load(path)
        for spot in rng.permutation(town.lanes)[: _WINDOWS_A_TOWN if town.exemplary else 0]:
            # Whole columns and quarter turns keep the voxels exact.
            centre = np.rint(spot[:2] / VOXEL + rng.normal(0, 15, 2)) * VOXEL
            window = Window(town, centre, rng.integers(4) * np.pi / 2, WINDOW)
            latents = window.latents()
            latents = latents[(latents.cover > layout.LEAST_COVER) | ~np.isin(latents.label, GROUND)]
            codes = _encoded(vae, cell_patches(window.labels(), (0, 0), latents), latents.label, run)
            ground = layout.to_cells(latents, (0, 0), (WINDOW, WINDOW)).astype(np.float16)
            windows.append((ground, latents.cell, torch.from_numpy(SLOT[latents.label]), codes))
    if not windows:
        raise LatentWorldError(f"{run.corpus} has no town with a road to learn geometry from")
    network.standard.fit(torch.cat([w[3] for w in windows[::4]]), torch.cat([w[2] for w in windows[::4]]))

    def example(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        ground, cell, slot, codes = windows[rng.integers(len(windows))]
        start = np.rint(rng.triangular(-0.49, (WINDOW - CROP) / 2, WINDOW - CROP + 0.49, 2)).astype(int)
        inside = ((cell >= start) & (cell < start + CROP)).all(1)
        index = (*(cell[inside] - start).T, slot.numpy()[inside])
        values, present = np.zeros((CROP, CROP, SLOTS, FEATURES), np.float32), np.zeros((CROP, CROP, SLOTS), bool)
        values[index], present[index] = codes.numpy()[inside], True
        draw = rng.random()
        known = known_cells(CROP, rng)[..., None] if draw < 0.3 else rng.random(present.shape) < (draw > 0.93) * 0.8
        return values, ground[start[0] : start[0] + CROP, start[1] : start[1] + CROP], present & known, present & ~known

    def loss(rng: np.random.Generator) -> Tensor:
        values, ground, known, wanted = batched([example(rng) for _ in range(run.batch or BATCH)], run.device)
        values = network.standard(values, torch.arange(SLOTS, device=run.device))
        # G_L's layouts are less exact than the corpus's, so G_F learns to go by a cell's neighbours too.
        ground = ground + torch.randn_like(ground) * (ground != 0) * 0.25 * torch.rand_like(ground[:, :1, :1, :1]) ** 2
        with mixed_precision(run.device):
            denoise = partial(network, ground=ground, given=values, known=known, wanted=wanted)
            return flow.loss(denoise, values, wanted[..., None], features.SHIFT)

    return loss


def body_objective(network: BodyNet, run: Run) -> Objective:
    vae: Vae = load_network(run.folder, "vae", run.device)
    rng = np.random.default_rng(0)
    labels = np.repeat([*ACTORS, Label.CAR, Label.CAR], _BODIES_A_CLASS)
    sizes = np.array([random_size(Label(label), rng) for label in labels], np.float32)
    patches = [
        vae_patches.actor_pair(Label(label), size, False, rng)[0] for label, size in zip(labels, sizes, strict=True)
    ]
    for path in town_files(run.corpus, "train"):
        if len(rows := (town := Town.load(path, voxels=False)).body_rows):
            copies = np.resize(np.arange(len(rows)), max(len(rows), _BODIES_A_CLASS))
            labels, sizes = np.r_[labels, town.classes[rows[copies]]], np.r_[sizes, town.sizes[rows[copies]]]
            patches += list(np.unpackbits(town.bodies[copies], 1).reshape(-1, *PATCH).astype(bool))
    classes = torch.from_numpy(labels).to(run.device)
    bodies = torch.cat([torch.from_numpy(sizes).log(), _encoded(vae, np.array(patches), labels, run)], 1).to(run.device)
    network.standard.fit(bodies, classes)
    bodies = network.standard(bodies, classes)
    weight = torch.tensor([4.0] * 3 + [1.0] * FEATURES, device=run.device)

    def loss(rng: np.random.Generator) -> Tensor:
        rows = torch.from_numpy(rng.integers(len(labels), size=run.batch or BODY_BATCH))
        pinned = (torch.rand(len(rows), 1, device=run.device) < 0.4).float()
        return flow.loss(
            partial(network, label=classes[rows], size=bodies[rows, :3], pinned=pinned), bodies[rows], weight
        )

    return loss


@torch.no_grad()
def _encoded(vae: Vae, patches: np.ndarray, labels: np.ndarray, run: Run) -> Tensor:
    with mixed_precision(run.device):
        mean, _ = vae.encode(torch.from_numpy(patches).to(run.device), torch.from_numpy(labels).to(run.device).long())
    return mean.half().cpu()
