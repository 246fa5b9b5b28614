"""How many latents: the VAE trained from nothing on cells of several sizes, each for the same short time."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from lw_core.evaluation import discrepancy
from lw_core.evaluation.overlap import Overlap
from lw_core.evaluation.tables import Table
from lw_core.models.vae import Vae, log_density
from lw_core.scene.classes import BACKGROUND, FREE
from lw_core.scene.lattice import GRID, VOXEL
from lw_core.training.loop import Run, fit
from lw_core.training.stages import STAGES
from lw_core.training.vae import patch_loss

SIDES = (20, 10, 8, 5)
"""Of a cell, in columns."""
BATCH = 192


def latent_count(training: list[np.ndarray], held_out: list[np.ndarray], steps: int, run: Run) -> Table:
    """Each set holds grids of labels. Actors are left as they are, and out of the mIoU, since each has one latent."""
    table, copies = {}, {}
    for side in SIDES:
        torch.manual_seed(0)
        vae, parts = Vae((side, side, GRID[2])).to(run.device), [_patches(labels, side) for labels in training]
        patches, classes = (np.concatenate([part[n] for part in parts]) for n in (0, 1))
        fit(f"vae-{side}", vae, partial(_loss, vae, patches, classes, run), steps, STAGES["vae"].rate, run)
        name, overlap = f"cells of {side * VOXEL:g} m", Overlap()
        made, counts = zip(*(_copy(vae, labels, run) for labels in held_out), strict=True)
        for pair in zip(held_out, made, strict=True):
            overlap.add(*(np.where(np.isin(labels, BACKGROUND), labels, FREE) for labels in pair))
        table[name] = {"latents": float(np.mean(counts)), "mIoU": overlap.mean()}
        copies[name] = discrepancy.features((labels[None] for labels in made), "3D")
    reference = discrepancy.features((labels[None] for labels in training), "3D")
    return {name: table[name] | row for name, row in discrepancy.by_view(reference, copies).items()}


def _cells(labels: np.ndarray, side: int) -> np.ndarray:
    return labels.reshape(GRID[0] // side, side, -1, side, GRID[2]).swapaxes(1, 2).reshape(-1, side, side, GRID[2])


def _patches(labels: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each latent's patch, class and cell."""
    cells = _cells(labels, side)
    slot, cell = np.nonzero([(cells == label).any((1, 2, 3)) for label in BACKGROUND])
    classes = np.array(BACKGROUND)[slot]
    return cells[cell] == classes[:, None, None, None], classes, cell


def _loss(vae: Vae, patches: np.ndarray, classes: np.ndarray, run: Run, rng: np.random.Generator) -> Tensor:
    odds = 1 / np.sqrt(np.bincount(classes)[classes])
    rows = rng.choice(len(classes), BATCH, p=odds / odds.sum())
    patch = torch.from_numpy(patches[rows]).float().to(run.device)
    return patch_loss(vae, patch, patch, torch.from_numpy(classes[rows]).to(run.device))


@torch.inference_mode()
def _copy(vae: Vae, labels: np.ndarray, run: Run) -> tuple[np.ndarray, int]:
    side = vae.patch[0]
    patches, classes, cell = _patches(labels, side)
    label = torch.from_numpy(classes).to(run.device)
    gaussians = vae.decode(vae.encode(torch.from_numpy(patches).to(run.device), label)[0], label)
    scores = np.full((FREE + 1, (GRID[0] // side) ** 2, *vae.patch), -1, np.float32)
    scores[FREE], scores[classes, cell] = 0, log_density(*gaussians, vae.patch).cpu().view(patches.shape)
    copy = scores.argmax(0).reshape(GRID[0] // side, -1, *vae.patch).swapaxes(1, 2).reshape(GRID)
    return np.where(np.isin(labels, (*BACKGROUND, FREE)), copy, labels).astype(np.uint8), len(classes)
