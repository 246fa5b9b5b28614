"""Layers that several networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Residual(nn.Module):
    """x + MLP(norm(x)), starting as the identity."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, hidden), zeroed(nn.Linear(hidden, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(F.silu(self.up(normed(x))))


def residuals(count: int, width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(width, hidden) for _ in range(count)))


def normed(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def has_fast_bf16(device: torch.device) -> bool:
    return torch.cpu._is_avx512_bf16_supported() if device.type == "cpu" else device.type == "cuda"


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 where the hardware has it, and fp32 elsewhere."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device))


TIME_FEATURES = 16


def time_features(t: Tensor) -> Tensor:
    """(..., TIME_FEATURES) from flow times (...)."""
    # MPS has no logspace.
    angles = t[..., None].sqrt() * torch.logspace(0, 1.4, TIME_FEATURES // 2).to(t.device)
    return torch.cat([angles.sin(), angles.cos()], -1)
