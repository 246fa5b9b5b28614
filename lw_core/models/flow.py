"""Rectified flow, the one diffusion process that every generator uses.

`x_t = t x + (1 − t) ε`, from noise at t = 0 to data at t = 1. A network predicts `x`. `shift` above 1 spends more of
training and of sampling at high noise, where the large structure of a grid is decided.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

Denoiser = Callable[[Tensor, Tensor], Tensor]
"""From `x_t` (B, ...) and `t` (B,) to the predicted `x`."""


def sample(denoise: Denoiser, noise: Tensor, steps: int, shift: float = 1.0) -> Tensor:
    """Follow the flow from `noise` in Euler steps."""
    x = noise
    for now, then in pairwise(_times(steps, shift)):
        clean = denoise(x, torch.full((len(x),), now, device=x.device)).float()
        x = torch.lerp(x, clean, (then - now) / (1 - now))
    return x


def loss(denoise: Denoiser, x: Tensor, weight: Tensor, shift: float = 1.0) -> Tensor:
    """The weighted mean squared error of the flow's velocity, capped near the data."""
    strata = (torch.randperm(len(x), device=x.device) + torch.rand(len(x), device=x.device)) / len(x)
    t = _shifted(strata, shift)
    each = t.view(-1, *[1] * (x.dim() - 1))
    error = (denoise(torch.lerp(torch.randn_like(x), x, each), t).float() - x) / (1 - each).clamp(min=0.35)
    return (error.square() * weight).sum() / weight.expand_as(x).sum().clamp(min=1)


def noise(rng: np.random.Generator, shape: tuple[int, ...], device: torch.device) -> Tensor:
    """Drawn by numpy, so that a seed means the same on every device."""
    return torch.from_numpy(rng.standard_normal(shape, np.float32)).to(device)


@cache
def _times(steps: int, shift: float) -> list[float]:
    return _shifted(torch.linspace(0, 1, steps + 1), shift).tolist()


def _shifted(u: Tensor, shift: float) -> Tensor:
    return u / (u + shift * (1 - u))
