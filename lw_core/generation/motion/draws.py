"""Each actor's chances, drawn so that neighbouring seeds differ."""

import numpy as np
from scipy import special

from lw_core.generation.loading import random

STRATA = 5


class Draws:
    """Seeds 1 to 5, 6 to 10 and so on are a Latin hypercube: in each draw, every one of them gets another fifth.

    So a few futures cover slower and faster, and left and right, which independent ones often do not.
    """

    def __init__(self, seed: int, actor_id: int) -> None:
        self.group, self._place = divmod(seed + STRATA - 1, STRATA)
        self._rng = random(self.group, "motion", actor_id, STRATA)

    def uniform(self, count: int = 1) -> np.ndarray:
        order, within = self._rng.random((2, count, STRATA))
        return (order.argsort(1)[:, self._place] + within[:, self._place].clip(1e-6, 1 - 1e-6)) / STRATA

    def normal(self, count: int) -> np.ndarray:
        return special.ndtri(self.uniform(count))
