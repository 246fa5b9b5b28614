"""How far a search's boundary is from a closed form's, which the search never sees, and what a grid needs."""

import itertools
from collections.abc import Callable, Iterable
from tempfile import TemporaryDirectory

import numpy as np

from lw_core.evaluation.tables import Tables
from lw_core.generation import generate
from lw_core.models.weights import Models
from lw_core.scenarios.drivers.observation import Controls, Observation
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.search.boundary import Boundary, fitted
from lw_core.scenarios.search.running import search
from lw_core.scenarios.search.settings import RUNS
from lw_core.scenarios.sweeps.plan import plan_sweep
from lw_core.scene.scene import Conditions, Scene
from lw_core.scene.storyboard.distributions import Range

RANGES = {"ego_speed": Range(20, 100), "gap": Range(5, 100), "driver.braking": Range(3, 9)}
REACTION = 0.5
GRIDS = range(15, 27)
"""Values of each parameter."""
_RADII = np.r_[0.001:0.03:0.001, 0.03:0.1:0.005, 0.1:1.01:0.1]
_AROUND = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
_LOW, _HIGH = np.array([(each.low, each.high) for each in RANGES.values()]).T


class Braking:
    """It keeps its speed for REACTION seconds, and then brakes steadily."""

    def __init__(self, braking: float) -> None:
        self._braking = braking

    def step(self, seen: Observation) -> Controls:
        return Controls(-self._braking * (seen.time > REACTION - 0.01), seen.keep_lane())


def boundaries(seeds: Iterable[int], models: Models) -> Tables:
    found = {}
    for seed in seeds:
        boundary = searched(generate(seed, Conditions("motorway", traffic=0), models=models), seed)
        found[f"seed {seed}"] = _figures(boundary, RUNS)
    grids = {}
    for count in GRIDS:
        points = np.array(list(itertools.product(np.linspace(0, 1, count), repeat=3)))
        fit = None
        for _ in range(3):
            fit = fitted(boundary.space, points, hits(points), fit)
        assert fit
        # By its nearest case alone, a grid is out by up to half a step.
        grids[f"{count} values"] = _figures(fit, len(points)) | {"half a step %": 50 / (count - 1)}
    return {"The search": found, "Grids, with the same fit": grids}


def searched(road: Scene, seed: int, budget: int = RUNS) -> Boundary:
    plan = plan_sweep(road, RANGES, template="stopped-car", ego=Braking)  # type: ignore[arg-type]
    with TemporaryDirectory() as folder:
        return search(plan, folder, budget=budget, seed=seed, workers=0, keep="none").boundaries[0]


def hits(points: np.ndarray) -> np.ndarray:
    """For points (N, 3) of the unit cube, by the equations of motion."""
    speed, gap, braking = (_LOW + points * (_HIGH - _LOW)).T
    return _stopping_distance(speed, braking) > gap


def errors(boundary: Boundary) -> np.ndarray:
    """From points on each of the two boundaries to the other, in shares of a range that no parameter need exceed."""
    speed, braking = np.stack(np.meshgrid(*np.linspace(_LOW, _HIGH, 41).T[::2])).reshape(2, -1)
    true = (np.column_stack([speed, _stopping_distance(speed, braking), braking]) - _LOW) / (_HIGH - _LOW)
    found = boundary.traced(np.random.default_rng(0), len(true), np.empty((0, 3)))[0]
    true = true[(true[:, 1] >= 0) & (true[:, 1] <= 1)]
    return np.r_[_distances(true, lambda points: boundary.side(points) > 0), _distances(found, hits)]


def _stopping_distance(kmh: np.ndarray, braking: np.ndarray) -> np.ndarray:
    return kmh / KMH * REACTION + (kmh / KMH) ** 2 / (2 * braking)


def _distances(points: np.ndarray, fails: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Half the side of the least cube around each point that has both verdicts in it."""
    distances, left = np.ones(len(points)), np.arange(len(points))
    for radius in _RADII:
        verdicts = fails((points[left, None] + radius * _AROUND).clip(0, 1).reshape(-1, 3)).reshape(-1, len(_AROUND))
        crossed = verdicts.any(1) & ~verdicts.all(1)
        distances[left[crossed]], left = radius, left[~crossed]
    return distances


def _figures(boundary: Boundary, runs: int) -> dict[str, float]:
    found = errors(boundary)
    return {"runs": runs, "largest error %": 100 * found.max(), "median error %": 100 * float(np.median(found))}
