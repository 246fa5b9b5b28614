"""Training the forecast network, on simulated drivers as a tracker would record them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lw_core.models.forecast import TIMES, ForecastNet, encoded, latest_speed
from lw_core.training.loop import Objective, Run
from lw_core.training.platoons import moments

BATCH, RUNS, BATCHES = 512, 12_000, 600
"""The moments of RUNS platoons serve for BATCHES batches."""
WEIGHTS = np.array([3.0, 2.0, 1.5, 1.0, 1.0, 0.6, 0.1, 0.05], np.float32)
"""Of the distances at each of TIMES but the first."""


def objective(network: ForecastNet, run: Run) -> Objective:
    pool: list[Tensor] = []
    served = 0

    def loss(rng: np.random.Generator) -> Tensor:
        nonlocal served
        if served % BATCHES == 0:
            taken, not_taken, speeds, gone = moments(RUNS, rng)
            parts = encoded(taken), encoded(not_taken), latest_speed(taken), speeds, gone
            pool[:] = [torch.from_numpy(part).float().to(run.device) for part in parts]
        served += 1
        drawn = torch.from_numpy(rng.integers(len(pool[0]), size=run.batch or BATCH)).to(run.device)
        return _loss(network, *(part[drawn] for part in pool))

    return loss


def _loss(network: ForecastNet, taken: Tensor, not_taken: Tensor, rough: Tensor, true: Tensor, gone: Tensor) -> Tensor:
    """The median's error, the nearest future's, and how well the route that was taken is told from the other."""
    some = len(taken) // 4
    speeds, odds = network(torch.cat([taken, not_taken[:some]]), torch.cat([rough, rough[:some]]))
    speeds = F.leaky_relu(speeds[: len(taken)], 0.05)
    spans, weights = (torch.from_numpy(part).float().to(taken.device) for part in (np.diff(TIMES), WEIGHTS))
    distances = ((speeds[..., 1:] + speeds[..., :-1]) / 2 * spans).cumsum(-1)
    # Distances alone would let the speeds zigzag.
    errors = (distances - gone[:, None]).abs() @ weights / 5 + (speeds - true[:, None]).abs().mean(-1) / 2
    nearest = torch.minimum(errors[:, 0].detach(), errors[:, 1:].amin(1))
    start = (speeds[:, 0, 0] - true[:, 0]).abs()
    return (errors[:, 0] + 2 * nearest + start / 2).mean() + F.softplus(odds[len(taken) :] - odds[:some]).mean()
