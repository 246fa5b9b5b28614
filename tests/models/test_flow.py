import numpy as np
import pytest
import torch

from lw_core.models import flow


def gaussian_denoiser(mean, spread):
    """The exact posterior mean when the data is N(mean, spread²)."""

    def denoise(x, t):
        t = t[:, None]
        return mean + t * spread**2 / (t**2 * spread**2 + (1 - t) ** 2) * (x - t * mean)

    return denoise


@pytest.mark.parametrize("shift", [1.0, 4.0])
def test_the_flow_of_a_gaussian_is_its_affine_map(shift):
    noise = flow.noise(np.random.default_rng(0), (50, 3), torch.device("cpu"))
    samples = flow.sample(gaussian_denoiser(2.0, 0.5), noise, 600, shift)
    assert torch.allclose(samples, 2 + 0.5 * noise, atol=0.04)


def test_the_exact_denoiser_has_the_least_loss():
    torch.manual_seed(0)
    x = 2 + 0.5 * torch.randn(20_000, 1)
    losses = [flow.loss(gaussian_denoiser(*belief), x, torch.ones(1)) for belief in ((2, 0.5), (1.5, 0.5), (2, 1.5))]
    assert losses[0] < min(losses[1:])


def test_unweighted_parts_do_not_count():
    x = torch.tensor([[1.0, 100.0]]).repeat(8, 1)
    assert flow.loss(lambda x_t, t: torch.ones_like(x_t), x, torch.tensor([1.0, 0.0])) == 0
