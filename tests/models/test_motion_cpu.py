import numpy as np
import torch

from lw_core.models import motion_inputs
from lw_core.models.motion import PLAN, MotionNet
from lw_core.models.motion_cpu import on_cpu


def predicted(network, own, others, x):
    return network(torch.from_numpy(x), torch.full((len(x),), 0.4), network.context(own, others)).detach().numpy()


def test_the_compiled_network_is_torchs_whatever_the_batch_and_follows_training():
    rng, network = np.random.default_rng(0), MotionNet()
    shapes = (23, motion_inputs.OWN), (23, motion_inputs.CONFLICTS, motion_inputs.OTHER), (23, PLAN)
    own, others, x = (rng.standard_normal(shape, np.float32) for shape in shapes)
    others[..., 0] = rng.random(others.shape[:2]) < 0.2
    for seed in range(2):
        torch.manual_seed(seed)
        for weights in network.parameters():
            torch.nn.init.normal_(weights, std=0.1)
        together = predicted(on_cpu(network), own, others, x)
        expected = predicted(network, torch.from_numpy(own), torch.from_numpy(others), x)
        assert np.abs(expected).mean() > 1
        np.testing.assert_allclose(together, expected, atol=2e-4)
    for rows in (slice(5, 6), slice(3, 20)):
        assert np.array_equal(predicted(on_cpu(network), own[rows], others[rows], x[rows]), together[rows])
