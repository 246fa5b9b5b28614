"""How the feature extractors were made: `python -m lw_core.evaluation.extractor_training CORPUS FOLDER`.

They are autoencoders of crops from training towns. MMD can be compared only while they stay as they are.
"""

import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lw_core.evaluation.crops import SIDE, STEPS, crops, grids
from lw_core.evaluation.extractors import EXTRACTORS, FEATURES, WIDTHS, Encoder, channels, new_encoders
from lw_core.evaluation.town_scenes import WIDE, town_scenes
from lw_core.models.layers import mixed_precision
from lw_core.models.weights import save_network
from lw_core.progress import silent
from lw_core.training.loop import Run, fit

SCENES, UPDATES, BATCH, RATE = 200, 800, 48, 4e-3


class Autoencoder(nn.Module):
    def __init__(self, encoder: Encoder, outputs: int) -> None:
        super().__init__()
        self.encoder, self.whole = encoder, nn.Linear(FEATURES, (SIDE // 8) ** 2 * WIDTHS[-1])
        widths = (*WIDTHS[::-1], outputs)
        self.splits = nn.ModuleList(nn.Linear(a, 4 * b) for a, b in pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        x = self.whole(self.encoder(x)).view(len(x), SIDE // 8, SIDE // 8, -1)
        for split in self.splits:
            count, side = x.shape[:2]
            x = split(F.silu(x)).view(count, side, side, 2, -1).transpose(2, 3).reshape(count, 2 * side, 2 * side, -1)
        return x


def train_extractors(corpus: Path, folder: Path) -> None:
    rng, run = np.random.default_rng(0), Run(corpus, folder, torch.device("cpu"), silent)
    folder.mkdir(parents=True, exist_ok=True)
    towns = town_scenes(corpus, "train", SCENES, steps=STEPS["4D"][-1] + 1, cells=WIDE)
    bank = np.concatenate([some for town in towns for some in crops(grids(town, STEPS["4D"]), 8, rng).values()])
    torch.manual_seed(0)
    encoders = new_encoders()
    for name, encoder in encoders.items():
        assert isinstance(encoder, Encoder)
        kind, view = name.split()
        own = bank[:, : len(STEPS[kind])]
        share = channels(own[rng.integers(len(own), size=500)], view).mean((0, 1, 2))
        network = Autoencoder(encoder, len(share))
        fit(name, network, partial(_loss, network, own, view, (share + 2e-3).rsqrt()), UPDATES, RATE, run)
    save_network(encoders, folder, EXTRACTORS.stem)


def _loss(network: Autoencoder, bank: np.ndarray, view: str, weight: Tensor, rng: np.random.Generator) -> Tensor:
    """Rare classes and heights weigh more, or a pedestrian would leave no trace in the features."""
    x = channels(bank[rng.integers(len(bank), size=BATCH)], view)
    with mixed_precision(x.device):
        logits = network(x)
    return F.binary_cross_entropy_with_logits(logits.float() - 2, x, pos_weight=weight)


if __name__ == "__main__":
    train_extractors(Path(sys.argv[1]), Path(sys.argv[2]))
