"""The next cases for a cost that takes a run to learn: SciPy's differential evolution on a surrogate of that cost."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import differential_evolution
from scipy.spatial.distance import cdist

from lw_core.scenarios.search.space import Space

Estimate = Callable[[np.ndarray], np.ndarray]
"""A number for each of some points (N, D)."""
SMOOTHING, MOST_FITTED = 0.02, 300
MOST_MINIMA = 32
DRAWN, POPULATION, GENERATIONS = 2048, 48, 8


def in_turn(aparts: Sequence[float], count: int) -> list[float]:
    """For `minima`, which is too slow for a large round."""
    return [aparts[number % len(aparts)] for number in range(min(count, MOST_MINIMA))]


def surrogate(space: Space, points: np.ndarray, costs: np.ndarray, prior: Estimate, reach: float) -> Estimate:
    """The `prior` as the costs at the points correct it, each for about `reach` around it."""
    if not len(points):
        return prior
    best = np.argsort(costs, kind="stable")[:MOST_FITTED]
    errors = costs[best] - prior(points[best])
    correction = RBFInterpolator(
        space.features(points[best]), errors, kernel="gaussian", epsilon=1 / reach, degree=-1, smoothing=SMOOTHING
    )
    return lambda new: prior(new) + correction(space.features(new))


def minima(
    space: Space, cost: Estimate, tried: np.ndarray, aparts: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """For a cost from about 0 to 1, a point for each of `aparts`: about so far from the others and the `tried`."""
    taken, found = space.features(tried[-MOST_FITTED:]), []

    def crowding(points: np.ndarray, apart: float) -> np.ndarray:
        return np.exp(-((cdist(space.features(points), taken).min(1, initial=np.inf) / apart) ** 2))

    starts = np.concatenate([rng.random((DRAWN, tried.shape[1])), tried[-MOST_FITTED:]])
    costs = cost(starts)
    best = np.argsort(costs, kind="stable")[: DRAWN // 4]
    starts, costs = starts[best], costs[best]
    for apart in aparts:
        result = differential_evolution(
            lambda points, apart: cost(points.T) + crowding(points.T, apart),
            [(0, 1)] * tried.shape[1],
            args=(apart,),
            init=starts[np.argsort(costs + crowding(starts, apart), kind="stable")[:POPULATION]],
            maxiter=GENERATIONS,
            polish=False,
            updating="deferred",
            vectorized=True,
            seed=rng,
        )
        found.append(result.x)
        taken = np.concatenate([taken, space.features(result.x[None])])
    return np.reshape(found, (-1, tried.shape[1]))
