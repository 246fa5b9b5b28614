"""G_L for objects: the odds of each kind at a site, and a flow over the place, yaw, size and form of that kind."""

import torch
from torch import Tensor, nn

from lw_core.models.layers import TIME_FEATURES, normed, residuals, time_features, zeroed
from lw_core.models.site_inputs import INPUTS
from lw_core.models.sites import VALUES, Row
from lw_core.scene.objects import Kind

NOTHING = len(Kind)
"""The outcome at a site that stays empty."""
CLASSES = len(Row) * len(Kind)
WIDEST = 6.0
"""Standardised values are within this."""
_WIDTH, _FLOW_WIDTH = 192, 128


def class_of(row: Tensor, kind: Tensor) -> Tensor:
    return row * len(Kind) + kind


class RoadsideNet(nn.Module):
    mean: Tensor
    spread: Tensor
    """Of the values of each class. It is 0 for a kind that a row never has."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(CLASSES, VALUES))
        self.register_buffer("spread", torch.zeros(CLASSES, VALUES))
        self.site_in, self.site_blocks = nn.Linear(INPUTS, _WIDTH), residuals(3, _WIDTH, 256)
        self.kind_out = zeroed(nn.Linear(_WIDTH, NOTHING + 1))
        self.context, self.class_in = nn.Linear(_WIDTH, _FLOW_WIDTH), nn.Embedding(CLASSES, _FLOW_WIDTH)
        self.values_in = nn.Linear(VALUES + TIME_FEATURES, _FLOW_WIDTH)
        self.blocks, self.values_out = residuals(2, _FLOW_WIDTH, 256), zeroed(nn.Linear(_FLOW_WIDTH, VALUES))

    def look(self, inputs: Tensor, row: Tensor) -> tuple[Tensor, Tensor]:
        """What is made of sites' `inputs` (N, INPUTS), and the logits (N, NOTHING + 1) of their outcomes."""
        seen = normed(self.site_blocks(self.site_in(inputs)))
        never = nn.functional.pad(self.spread[:, 0].view(len(Row), -1) == 0, (0, 1))
        return self.context(seen).float(), self.kind_out(seen).float().masked_fill(never[row], -1e4)

    def forward(self, x: Tensor, t: Tensor, seen: Tensor, classes: Tensor) -> Tensor:
        """Denoise the standardised values `x` (N, VALUES)."""
        hidden = self.values_in(torch.cat([x, time_features(t)], -1)) + seen + self.class_in(classes)
        return t[:, None] * x + self.values_out(self.blocks(hidden))
