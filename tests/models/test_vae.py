import numpy as np
import torch

from lw_core.models.patches import PATCH
from lw_core.models.vae import GAUSSIANS, Vae, log_density
from lw_core.scene.lattice import FEATURES
from lw_core.scene.shapes import Gaussians
from lw_core.voxels.splat import density_at


def decoded(count):
    torch.manual_seed(0)
    return Vae().decode(3 * torch.randn(count, FEATURES), torch.arange(count))


def plain_log_density(centre, whitening, log_weight):
    points = torch.cartesian_prod(*(torch.arange(float(n)) for n in PATCH))
    whitened = (points - centre[:, :, None]) @ whitening.mT
    return (log_weight[..., None] - 0.5 * whitened.square().sum(-1)).logsumexp(1)


def test_the_matrix_splat_and_its_gradient_match_the_definition():
    parts = [part.detach().requires_grad_() for part in decoded(15)]
    slope = torch.randn(15, np.prod(PATCH))
    fast, plain = log_density(*parts), plain_log_density(*parts)
    assert torch.allclose(fast, plain, atol=1e-3)
    for ours, theirs in zip(
        torch.autograd.grad(fast, parts, slope), torch.autograd.grad(plain, parts, slope), strict=True
    ):
        assert torch.allclose(ours, theirs, rtol=1e-2, atol=2e-2)


def test_training_and_generation_splat_alike():
    centre, whitening, log_weight = (part.detach() for part in decoded(4))
    points = np.indices(PATCH).reshape(3, -1).T
    runs = zip(centre.numpy(), whitening.numpy(), log_weight.exp().numpy(), strict=True)
    trained = log_density(centre, whitening, log_weight).exp().numpy()
    assert np.allclose([density_at(Gaussians(*run), points) for run in runs], trained, atol=0.01 * GAUSSIANS)
