"""Plans from G_M, for any number of views in one call."""

from functools import partial

import numpy as np
import torch

from lw_core.models import flow
from lw_core.models.motion import CHANGES, PLAN, MotionNet
from lw_core.models.motion_cpu import on_cpu
from lw_core.models.motion_inputs import encoded

REPLAN = 5
"""The steps for which a plan is followed."""
STEPS = 3
TRUNCATION = 1.3
"""Noise is cut off at so many deviations. Beyond that a flow's samples are mostly its own errors, and an actor that
kept such noise would make them at every plan."""
MEMORY = np.where(np.arange(PLAN) < CHANGES, 0.97, 0.998)
"""How much of its noise an actor carries into its next plan: it keeps its style, and its taste for overtaking."""


@torch.inference_mode()
def sample_plans(network: MotionNet, views: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(N, PLAN) from noise of that shape."""
    device, noise = network.plan_out.weight.device, noise.clip(-TRUNCATION, TRUNCATION)
    if device == torch.device("cpu"):
        quick, first = on_cpu(network), torch.from_numpy(noise.astype(np.float32))
        return flow.sample(partial(quick, context=quick.context(*encoded(views))), first, STEPS).numpy()
    own, others, start = (torch.from_numpy(part).float().to(device) for part in (*encoded(views), noise))
    return flow.sample(partial(network, context=network.context(own, others)), start, STEPS).cpu().numpy()


def drifted(noise: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    return MEMORY * noise + np.sqrt(1 - MEMORY**2) * fresh
