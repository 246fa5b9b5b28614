"""Training the VAE, latent by latent."""

import itertools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lw_core.models.layers import mixed_precision
from lw_core.models.patches import PATCH, cell_patches
from lw_core.models.vae import Vae, log_density
from lw_core.scene.classes import ACTORS, BACKGROUND, GROUND, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL
from lw_core.training import vae_patches
from lw_core.training.corpus.actor_shapes import random_size
from lw_core.training.corpus.town import OWN, Town, town_files
from lw_core.training.loop import Objective, Run

BATCH = 512
SHARPNESS = 4.0
KL_WEIGHT = 2.5e-4
DAMAGED = 0.55
_QUOTA = {Label.MANMADE: 800, Label.VEGETATION: 900, Label.BARRIER: 300}
"""Patches of a class to take from a town; any other class gives 170."""
_TOWNS, _ACTORS_A_TOWN = 130, 420


def objective(vae: Vae, run: Run) -> Objective:
    seen, wanted, labels = _bank(run)

    def loss(rng: np.random.Generator) -> Tensor:
        rows = rng.integers(len(labels), size=run.batch or BATCH)
        pair = np.unpackbits(np.stack([seen[rows], wanted[rows]]), 2).reshape(2, -1, *PATCH)
        # Mirroring leaves every patch valid; the other symmetries of a square suit only the background.
        cells = np.isin(labels[rows], GROUND) | (labels[rows] >= Label.MANMADE)
        pair[:, ::2] = pair[:, ::2, ::-1]
        for turn in (cells & (rng.random(len(rows)) < 0.5) for _ in range(3)):
            pair[:, turn] = np.rot90(pair[:, turn], axes=(2, 3))
        patch, target = torch.from_numpy(pair).float().to(run.device)
        return patch_loss(vae, patch, target, torch.from_numpy(labels[rows]).to(run.device).long())

    return loss


def patch_loss(vae: Vae, patch: Tensor, target: Tensor, label: Tensor) -> Tensor:
    """Cross-entropy, soft IoU and KL."""
    with mixed_precision(patch.device):
        mean, log_variance = vae.encode(patch, label)
        gaussians = vae.decode(mean + torch.randn_like(mean) * (0.5 * log_variance).exp(), label)
    logit, target = SHARPNESS * log_density(*gaussians, vae.patch), target.flatten(1)
    # Far from every Gaussian the logit is hugely negative; compressing it keeps one voxel from ruling a batch.
    logit = torch.where(logit < -8, -8 - 4 * torch.log1p((-8 - logit).clamp(min=0) / 4), logit)
    count, chance = target.sum(1), logit.sigmoid()
    entropy = F.binary_cross_entropy_with_logits(logit, target, reduction="none").sum(1) / (count + 12)
    shared = (chance * target).sum(1)
    overlap = shared / (chance.sum(1) + count - shared + 1e-3)
    kl = 0.5 * (mean.square() + log_variance.exp() - log_variance - 1).sum(1)
    return (0.5 * entropy + 1 - overlap + KL_WEIGHT * kl).mean()


def _bank(run: Run) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Packed inputs, packed targets and classes."""
    rng = np.random.default_rng(0)
    files = town_files(run.corpus, "train")
    rows: list[tuple[np.ndarray, np.ndarray, int]] = []
    for done, index in enumerate(rng.permutation(len(files))[:_TOWNS]):
        run.progress(done / min(len(files), _TOWNS), "vae: cutting patches")
        town = Town.load(files[index])
        # Recorded data brings its own damage, and there is little of it, so it is cut at several offsets.
        cuts, damaged = (4, 0.0) if town.source == OWN else (1, DAMAGED)
        for label, patch in itertools.chain(*(_background(town, rng) for _ in range(cuts))):
            patch = vae_patches.tilted(patch, label, rng) if rng.random() < 0.4 else patch
            packed = np.packbits(vae_patches.damaged(patch, label, rng) if rng.random() < damaged else patch)
            rows.append((packed, packed, label))
        rows += [(body, body, town.classes[row]) for body, row in zip(town.bodies, town.body_rows, strict=True)] * cuts
        for choice in rng.integers(len(ACTORS) + 2, size=_ACTORS_A_TOWN):
            kind = (*ACTORS, Label.CAR, Label.CAR)[choice]
            if kind not in BACKGROUND:
                pair = vae_patches.actor_pair(kind, np.array(random_size(kind, rng)), rng.random() < DAMAGED, rng)
                rows.append((np.packbits(pair[0]), np.packbits(pair[1]), kind))
    seen, wanted, labels = (np.array(column) for column in zip(*rows, strict=True))
    return seen, wanted, labels


def _background(town: Town, rng: np.random.Generator) -> list[tuple[int, np.ndarray]]:
    start = rng.integers(CELL, size=2)
    labels = town.labels[start[0] : start[0] - CELL, start[1] : start[1] - CELL]
    latents = Latents.of_voxels(labels, (0, 0, 0), Origin.RECORDED)
    chosen = []
    for label in BACKGROUND:
        rows = np.flatnonzero(latents.label == label)
        # Most cells of ground are simply full; a few of those teach as much as all.
        rows = rows[(latents.cover[rows] < 1) | (label == Label.VEGETATION) | (rng.random(len(rows)) < 0.04)]
        chosen.append(rng.permutation(np.tile(rows, 3))[: _QUOTA.get(label, 170)])
    latents = latents[np.concatenate(chosen)]
    return list(zip(latents.label.tolist(), cell_patches(labels, (0, 0), latents), strict=True))
