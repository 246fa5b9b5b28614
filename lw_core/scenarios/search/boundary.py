"""The boundary between the cases that fail and the others: the smooth surface that parts them by the widest margin.

It is a support vector machine on the verdicts alone, so it serves for any threshold, and for failures that set in with
a jump.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lw_core.scenarios.search.space import SEED, Space
from lw_core.scene.storyboard.expressions import Value

LENGTH, SLACK = 0.5, 1e-8
"""The scale of the Matérn kernel, as a share of each range, and how far a verdict may be given up for smoothness."""
MOST_FITTED = 600
"""Of more runs, those that are nearest to the last boundary, or on its wrong side, are fitted."""
_HALVINGS = 11
_BEYOND = 0.1
"""Points are drawn this far past the cube and clipped, since a boundary is least certain at the cube's faces."""


@dataclass(frozen=True, eq=False)
class Boundary:
    space: Space
    support: np.ndarray  # (S, F)
    weights: np.ndarray  # (S,)

    def fails(self, values: Mapping[str, Value], seed: int = 0) -> bool:
        """Whether a case with these values lies on the side that fails."""
        return bool(self.side(self.space.point({**values, SEED: seed})[None])[0] > 0)

    def side(self, points: np.ndarray) -> np.ndarray:
        """For points (N, D): above 0 where they fail. It is 1 and -1 at the nearest runs."""
        return _kernel(self.space.features(points), self.support) @ self.weights

    def traced(self, rng: np.random.Generator, count: int, known: np.ndarray) -> np.ndarray:
        """(2, at most count, D): pairs of points just inside and just outside. `known` ones lead to small regions."""
        drawn = rng.uniform(-_BEYOND, 1 + _BEYOND, (2 * count, known.shape[1])).clip(0, 1)
        points = np.concatenate([drawn, known[-4 * count :]])
        fails = self.side(points) > 0
        if fails.all() or not fails.any():
            return np.empty((2, 0, known.shape[1]))
        failing, passing = points[fails], points[~fails]
        inside, outside = rng.choice(failing, count), rng.choice(passing, count)
        # Between a point and its nearest on the other side, a piece of the boundary is found however small it is.
        inside[::2] = failing[cdist(outside[::2], failing).argmin(1)]
        outside[1::2] = passing[cdist(inside[1::2], passing).argmin(1)]
        if not all(chosen := [bool(each.choices) for each in self.space.dimensions]):
            # The step from one choice to another says nothing of where along a range the verdict turns.
            outside[:, chosen] = inside[:, chosen]
            crossing = self.side(outside) <= 0
            inside, outside = inside[crossing], outside[crossing]
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            fails = self.side(middle) > 0
            inside[fails], outside[~fails] = middle[fails], middle[~fails]
        return self.space.snapped(np.stack([inside, outside]))


def fitted(space: Space, points: np.ndarray, fails: np.ndarray, last: Boundary | None = None) -> Boundary | None:
    """None unless some of the points (N, D) fail and some do not."""
    if fails.all() or not fails.any():
        return None
    signs = np.where(fails, 1.0, -1.0)
    if len(points) > MOST_FITTED:
        margins = signs * last.side(points) if last else _from_the_other_side(space.features(points), fails)
        nearest = np.argsort(margins, kind="stable")[:MOST_FITTED]
        points, signs = points[nearest], signs[nearest]
    features = space.features(points)
    # The machine's dual problem is a least-squares one with no negative unknown.
    root = cholesky(_kernel(features, features) * np.outer(signs, signs) + SLACK * np.eye(len(signs)))
    amounts = nnls(root, solve_triangular(root, np.ones(len(signs)), trans="T"), maxiter=50 * len(signs))[0]
    return Boundary(space, features[amounts > 0], (amounts * signs)[amounts > 0])


def _from_the_other_side(features: np.ndarray, fails: np.ndarray) -> np.ndarray:
    failing, others = (KDTree(features[side]).query(features)[0] for side in (fails, ~fails))
    return np.where(fails, others, failing)


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    apart = cdist(first, second) / LENGTH
    return (1 + apart + apart**2 / 3) * np.exp(-apart)
