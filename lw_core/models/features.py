"""G_F: the features of background latents given their layout, and the size and features of an actor given its class."""

import torch
from torch import Tensor, nn

from lw_core.models import layout
from lw_core.models.grid import GridNet
from lw_core.models.layers import TIME_FEATURES, normed, residuals, time_features, zeroed
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import FEATURES

SHIFT = 2.0
BODY = 3 + FEATURES
"""An actor's log length, width and height, then its features."""


class Standardiser(nn.Module):
    """Brings each class's vectors to zero mean and unit spread."""

    mean: Tensor
    spread: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(classes, width))
        self.register_buffer("spread", torch.ones(classes, width))

    def fit(self, values: Tensor, classes: Tensor) -> None:
        """Features share one spread, so that those which the VAE hardly uses stay small.

        A network that is being fine-tuned keeps the scale that it learnt.
        """
        if self.mean.any():
            return
        for one in classes.unique():
            rows = values[classes == one].float()
            variance = rows.var(0, correction=0)
            variance[-FEATURES:] = variance[-FEATURES:].mean()
            self.mean[one], self.spread[one] = rows.mean(0), variance.sqrt().clamp(min=1e-2)

    def forward(self, values: Tensor, classes: Tensor) -> Tensor:
        return (values - self.mean[classes]) / self.spread[classes]

    def undo(self, values: Tensor, classes: Tensor) -> Tensor:
        return values * self.spread[classes] + self.mean[classes]


class FeatureNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.standard = Standardiser(layout.SLOTS, FEATURES)
        width = layout.SLOTS * FEATURES
        self.grid = GridNet(width + layout.CHANNELS + 2 * layout.SLOTS, width, 0, (144,), (5,), attend=False)

    def forward(self, x: Tensor, t: Tensor, ground: Tensor, given: Tensor, known: Tensor, wanted: Tensor) -> Tensor:
        """Denoise the `wanted` slots (B, X, Y, SLOTS) of `x` (B, X, Y, SLOTS, FEATURES), seeing the `known` ones."""
        slots = torch.addcmul(given * known[..., None], x, wanted[..., None])
        cells = torch.cat([slots.flatten(3), 2 * ground, known, wanted], -1)
        return self.grid(cells, t, t.new_zeros(len(t), 0)).view(x.shape)


class BodyNet(nn.Module):
    WIDTH = 128

    def __init__(self) -> None:
        super().__init__()
        self.standard = Standardiser(FREE, BODY)
        self.body_in, self.class_in = nn.Linear(BODY + TIME_FEATURES + 4, self.WIDTH), nn.Embedding(FREE, self.WIDTH)
        self.blocks, self.body_out = residuals(3, self.WIDTH, 192), zeroed(nn.Linear(self.WIDTH, BODY))

    def forward(self, x: Tensor, t: Tensor, label: Tensor, size: Tensor, pinned: Tensor) -> Tensor:
        """Denoise `x` (N, BODY). `size` (N, 3) is the standardised size, used where `pinned` (N, 1) is 1."""
        inputs = torch.cat([x, time_features(t), size.clamp(-4, 4) * pinned, pinned], -1)
        return self.body_out(normed(self.blocks(self.body_in(inputs) + self.class_in(label))))
