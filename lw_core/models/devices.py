"""The device that the networks run on."""

import os

import torch

from lw_core.assets import DEVICE_VARIABLE, DEVICES
from lw_core.errors import LatentWorldError


def chosen_device(name: str | None = None) -> torch.device:
    """That device, by default that of LW_DEVICE or else the best that there is."""
    name = (name or os.environ.get(DEVICE_VARIABLE, "")).strip().lower()
    if name == "cpu":
        return torch.device("cpu")
    if name and name not in DEVICES:
        raise LatentWorldError(f"'{name}' is not a device; choose from {', '.join(DEVICES)}")
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if name and name != best.type:
        raise LatentWorldError(f"torch finds no {name} device on this machine")
    return best
