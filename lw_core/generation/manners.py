"""The noise that a recorded actor keeps from plan to plan, which decides how it goes on."""

import numpy as np
from scipy import fft, special

from lw_core.generation.loading import random
from lw_core.models.motion import KNOTS, PLAN

STRATA = 5
SPREAD = 1.5
"""People differ more than SUMO's drivers do. Any wider, and the futures would be harsher than recorded traffic."""


def manner(seed: int, actor_id: int) -> np.ndarray:
    """(PLAN,). Seed 0 has no noise, which gives the likeliest future.

    Any other seed's is normal. Seeds 1 to 5, 6 to 10 and so on are a Latin hypercube over the plan's cosine
    modes, so that a few futures cover slower, faster, left and right, which independent ones often do not.
    """
    if seed == 0:
        return np.zeros(PLAN)
    run, place = divmod(seed - 1, STRATA)
    rng = random(run, "motion", actor_id, STRATA)
    strata = rng.random((STRATA, PLAN)).argsort(0) + rng.uniform(1e-6, 1 - 1e-6, (STRATA, PLAN))
    noise = special.ndtri(strata[place] / STRATA)
    noise[:-2] = fft.idct(noise[:-2].reshape(len(KNOTS), 2), axis=0, norm="ortho").ravel()
    return SPREAD * noise
