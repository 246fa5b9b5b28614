"""The VAE: a latent's patch of voxels to a feature vector, and that to a few Gaussians in the patch's indices."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from lw_core.models.layers import normed, residuals
from lw_core.models.patches import PATCH
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import FEATURES

GAUSSIANS = 16
WIDTH = 320


class Vae(nn.Module):
    def __init__(self, patch: tuple[int, int, int] = PATCH) -> None:
        super().__init__()
        self.patch = patch
        self.patch_in, self.encoder_class = nn.Linear(math.prod(patch), WIDTH), nn.Embedding(FREE, WIDTH)
        self.encoder, self.feature_out = residuals(2, WIDTH, 448), nn.Linear(WIDTH, 2 * FEATURES)
        self.feature_in, self.decoder_class = nn.Linear(FEATURES, WIDTH), nn.Embedding(FREE, WIDTH)
        self.decoder, self.gaussians_out = residuals(3, WIDTH, 448), nn.Linear(WIDTH, GAUSSIANS * 10)
        self.anchors = nn.Parameter(torch.cartesian_prod(*(torch.linspace(-0.5, 0.5, n) for n in (2, 2, 4))))
        with torch.no_grad():
            for table in (self.encoder_class, self.decoder_class):
                table.weight *= 0.2
            self.gaussians_out.weight *= 0.1

    def encode(self, patch: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log variance (N, FEATURES) of patches (N, *PATCH) of classes (N,)."""
        voxels = patch.flatten(1).float()
        # A cone's two voxels must weigh as much as a wall's hundreds.
        voxels = voxels * 24 * (voxels.sum(1, keepdim=True) + 2).rsqrt()
        hidden = self.encoder(self.patch_in(voxels) + self.encoder_class(label))
        mean, spread = self.feature_out(normed(hidden)).float().chunk(2, -1)
        return mean, spread - 5

    def decode(self, feature: Tensor, label: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Centres (N, K, 3), whitening matrices (N, K, 3, 3) and log weights (N, K)."""
        hidden = self.decoder(self.feature_in(feature) + self.decoder_class(label))
        with torch.autocast(feature.device.type, enabled=False):
            raw = self.gaussians_out(normed(hidden.float())).view(-1, GAUSSIANS, 10)
            half = (raw.new_tensor(self.patch) - 1) / 2
            centre = half + (half + 1.5) * (0.5 * raw[..., :3] + self.anchors).tanh()
            sharpness = (1.6 * raw[..., 3:6].tanh() - 0.2).exp()
            zero = torch.zeros_like(raw[..., 0])
            shear = [zero, raw[..., 6], raw[..., 7], zero, zero, raw[..., 8], zero, zero, zero]
            whitening = torch.diag_embed(sharpness) + torch.stack(shear, -1).unflatten(-1, (3, 3))
            return centre, whitening, 3 - 9 * (raw[..., 9] - 1).sigmoid()


def log_density(centre: Tensor, whitening: Tensor, log_weight: Tensor, patch: tuple[int, ...] = PATCH) -> Tensor:
    """The differentiable splat: log summed density (N, voxels) over the patch.

    An exponent is linear in ten monomials of the voxel's position, so all of them are one matrix product.
    """
    axes = [torch.arange(n, device=centre.device) - (n - 1) / 2 for n in patch]
    x, y, z = torch.cartesian_prod(*axes).T
    monomials = torch.stack([x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z, x, y, z, torch.ones_like(x)])
    centre = centre - (centre.new_tensor(patch) - 1) / 2
    precision = (whitening[..., :, :, None] * whitening[..., :, None, :]).sum(-3)
    pull = (precision * centre[..., None, :]).sum(-1)
    constant = log_weight - 0.5 * (pull * centre).sum(-1)
    coefficients = torch.cat([-0.5 * precision.flatten(-2)[..., [0, 4, 8, 1, 2, 5]], pull, constant[..., None]], -1)
    return _LogSumExp.apply(coefficients, monomials)


class _LogSumExp(torch.autograd.Function):
    """`(coefficients @ monomials).logsumexp(1)`, in place and in pieces that stay in a CPU's cache."""

    @staticmethod
    def forward(ctx: Any, coefficients: Tensor, monomials: Tensor) -> Tensor:
        pieces = []
        for piece in coefficients.split(_piece(coefficients)):
            exponent = piece @ monomials
            top = exponent.amax(1, keepdim=True)
            pieces.append(exponent.sub_(top).clamp_(min=-30).exp_().sum(1).log_().add_(top[:, 0]))
        result = torch.cat(pieces)
        ctx.save_for_backward(coefficients, monomials, result)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        coefficients, monomials, result = ctx.saved_tensors
        parts = (tensor.split(_piece(coefficients)) for tensor in (coefficients, result[:, None], gradient[:, None]))
        across = monomials.T.contiguous()
        pieces = [
            (piece @ monomials).sub_(total).clamp_(min=-30).exp_().mul_(slope) @ across
            for piece, total, slope in zip(*parts, strict=True)
        ]
        return torch.cat(pieces), None


def _piece(coefficients: Tensor) -> int:
    return 12 if coefficients.is_cpu else len(coefficients)
