"""Loading weights once, and passing arrays to and from the networks."""

import functools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lw_core.assets import weights_folder
from lw_core.errors import LatentWorldError
from lw_core.models.devices import chosen_device
from lw_core.models.weights import Models, read_models

STAGES = ("layout", "traffic", "geometry", "motion")


def load_models(folder: str | Path | None = None, device: str | None = None) -> Models:
    """The weights in a folder, by default that of LW_WEIGHTS or else the shipped ones.

    They run on `device`: cpu, cuda or mps, by default that of LW_DEVICE or else the best that there is.
    """
    return _cached(weights_folder(folder), chosen_device(device))


@functools.cache
def _cached(folder: Path, device: torch.device) -> Models:
    return read_models(folder, device)


def tensor(array: np.ndarray, models: Models) -> Tensor:
    """Floats and flags as float32, and integers as indices."""
    kind = torch.long if np.issubdtype(array.dtype, np.integer) else torch.float32
    return torch.from_numpy(np.ascontiguousarray(array)).to(kind).to(models.device)


def random(seed: int, stage: str, *keys: int) -> np.random.Generator:
    """A stream of its own for each stage and key, so that one part of a scene does not shift another's draws."""
    if not 0 <= seed < 2**63:
        raise LatentWorldError(f"a seed must be a whole number from 0 to {2**63 - 1}")
    return np.random.default_rng([seed, STAGES.index(stage), *(int(key) % 2**32 for key in keys)])
