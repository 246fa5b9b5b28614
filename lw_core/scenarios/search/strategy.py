"""How a search of parameters spends its budget: on the whole space, then the boundary, then the mildest failures.

Runs go in rounds whose size depends only on the runs so far, so the workers have no say in the results.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import qmc, rankdata

from lw_core.scenarios.parameters import HORIZON
from lw_core.scenarios.search.failures import is_feasible_failure
from lw_core.scenarios.search.history import History
from lw_core.scenarios.search.optimiser import in_turn, minima, surrogate
from lw_core.scenarios.sweeps.cases import Row, severity

SPREAD, MILDEST = 0.2, 0.15
"""The shares of the budget that are spread evenly at first, and that go to the least severe failures at last."""
EXPLORING = 8
"""One run in so many goes where nothing has been tried, since a region that fails may not have been met."""
ROUND, GROWTH = 8, 0.1
"""A round has this many runs, or this share of those so far if that is more."""
CANDIDATES = 512
FINEST = 0.002
"""A boundary that is hemmed in to this share of each range needs no more runs."""
REACH, APART = 0.7, (0.02, 0.05, 0.01, 0.1)
"""In shares of each range: how far a run tells of its surroundings, and how near another may come to it."""


def search_parameters(history: History, rng: np.random.Generator) -> None:
    space = history.space
    if space.size <= history.budget:
        middles = ((np.arange(len(each.choices)) + 0.5) / len(each.choices) for each in space.dimensions)
        history.run(map(np.array, itertools.product(*middles)), history.budget)
        return
    first = max(round(SPREAD * history.budget), ROUND)
    history.run(qmc.Sobol(len(space.dimensions), seed=rng).random_base2(first.bit_length()), first)
    # A driver that fails in every case to run has nothing to teach.
    while history.left and any(row["result"] != "error" for row in history.rows):
        count = round_size(history, ROUND)
        if not history.failed.any():
            wanted = _nearer_to_failing(history, count, rng)
        elif not history.boundary or history.left <= MILDEST * history.budget:
            count = round_size(history, ROUND // 2) if history.boundary else count
            wanted = milder(history, count, rng)
        else:
            wanted = _on_the_boundary(history, count - count // EXPLORING, rng)
        if not history.run(itertools.chain(wanted, untried(history, count, rng)), count):
            return


def round_size(history: History, least: int) -> int:
    return min(max(least, int(GROWTH * len(history.rows))), history.left)


def untried(history: History, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The points that are furthest from every run. They are only worked out if they are asked for."""
    space = history.space
    points = space.snapped(rng.uniform(-0.1, 1.1, (CANDIDATES + count, len(space.dimensions))).clip(0, 1))
    features = space.features(points)
    yield from points[_spread(features, cdist(features, space.features(history.points)).min(1, initial=np.inf), count)]


def milder(history: History, count: int, rng: np.random.Generator) -> np.ndarray:
    """Between the least severe failures and the runs beside them, and where failures are expected to be milder."""
    space, boundary, failed = history.space, history.boundary, np.flatnonzero(history.failed).tolist()
    order = sorted(failed, key=lambda row: (not is_feasible_failure(history.rows[row]), severity(history.rows[row])))
    # The root spreads out the mildest, among which the differences matter.
    ranks = np.sqrt(np.arange(len(order)) / len(order))
    severe = surrogate(space, history.points[order], ranks, lambda points: np.full(len(points), 0.5), REACH)

    def cost(points: np.ndarray) -> np.ndarray:
        # What is inside the boundary by less than the nearest failures may well pass.
        return severe(points) + (np.tanh((1 - boundary.side(points)).clip(0) / 2) if boundary else 0)

    halfway = _halfway_to_passing(history, order[: count // 2])
    return np.concatenate([halfway, minima(space, cost, history.points, in_turn(APART, count - len(halfway)), rng)])


def _halfway_to_passing(history: History, failures: list[int]) -> np.ndarray:
    """From each of those runs to the nearest that did not fail, if that has the same choices of those with no order."""
    space, own, others = history.space, history.points[failures], history.points[history.judged & ~history.failed]
    if not len(others):
        return others
    nearest = others[cdist(space.features(own), space.features(others)).argmin(1)]
    alike = ((own == nearest) | [each.ordered for each in space.dimensions]).all(1)
    return (own + nearest)[alike] / 2


def _nearer_to_failing(history: History, count: int, rng: np.random.Generator) -> np.ndarray:
    ranks = rankdata([_leeway(row) for row in history.rows]) / len(history.rows)
    cost = surrogate(history.space, history.points, ranks, lambda points: np.full(len(points), 0.3), REACH)
    return minima(history.space, cost, history.points, in_turn(APART, count - count // 4), rng)


def _leeway(row: Row) -> float:
    """Roughly in seconds."""
    return row.get("min_ttc", HORIZON) + row.get("min_distance", 1e3) / 10


def _on_the_boundary(history: History, count: int, rng: np.random.Generator) -> np.ndarray:
    """Where it is least hemmed in: furthest from a run that failed, or from one that did not."""
    assert history.boundary
    space, judged, failed = history.space, history.judged, history.failed
    points = np.concatenate(history.boundary.traced(rng, CANDIDATES // 2 + count, history.points))
    features = space.features(points)
    apart = cdist(features, space.features(history.points))
    doubt = np.maximum(apart[:, failed | ~judged].min(1), apart[:, ~failed].min(1)) * (apart.min(1) > 0)
    return points[_spread(features, doubt, count)]


def _spread(features: np.ndarray, room: np.ndarray, count: int) -> list[int]:
    """The rows with the most room, where each takes away that of its neighbours."""
    chosen: list[int] = []
    while len(chosen) < count and room.max(initial=0) > FINEST:
        chosen.append(int(room.argmax()))
        room = np.minimum(room, np.linalg.norm(features - features[chosen[-1]], axis=1))
    return chosen
