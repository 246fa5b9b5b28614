"""Long drives: whether the ego gets there on the road, and whether the end is as good and as quick as the start."""

import time
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from lw_core.evaluation.streets import view_quality
from lw_core.evaluation.tables import Table, Tables, transposed
from lw_core.generation import animate, generate
from lw_core.models.weights import Models
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.surface import on_road

METRES = 5000.0
LEG = 30.0
"""Seconds generated at a time."""
STUCK = 20.0
"""A drive has failed if the ego covers fewer metres in a minute."""


def long_drives(seeds: Iterable[int], models: Models) -> Tables:
    drives, ends = {}, defaultdict(list)
    for seed in seeds:
        drives[f"seed {seed}"], stretches = _long_drive(seed, models)
        for name, figures in stretches.items():
            ends[name].append(figures)
    means = {
        name: {key: float(np.nanmean([row[key] for row in rows])) for key in rows[0]} for name, rows in ends.items()
    }
    return {"Each drive": transposed(drives), "Their means": transposed(means)}


def _long_drive(seed: int, models: Models) -> tuple[dict[str, float], Table]:
    scene = generate(seed, models=models)
    clock, odometer = [0.0], [0.0]
    while odometer[-1] < METRES and (len(odometer) < 3 or odometer[-1] - odometer[-3] > STUCK):
        start = time.perf_counter()
        scene = animate(scene, LEG, seed=seed, keep=scene.steps - 1, models=models)
        clock.append(clock[-1] + time.perf_counter() - start)
        odometer.append(_travelled(scene)[-1])
    travelled = _travelled(scene)
    off_road = ~on_road(scene.background, scene.ego.track.poses[:, :2])
    spans = {"first kilometre": (0, 1000), "last kilometre": (max(odometer[-1] - 1000, 0), odometer[-1])}
    return {
        "kilometres": odometer[-1] / 1000,
        "seconds off the road": off_road.sum() / RATE,
        "mean speed, km/h": 3.6 * odometer[-1] / scene.seconds,
        "times real time at 50 km/h": odometer[-1] / (50 / 3.6) / clock[-1],
    }, {
        name: view_quality(scene, np.searchsorted(travelled, np.linspace(*span, 12)).clip(0, scene.steps - 1).tolist())
        | {"seconds to generate": float(np.ptp(np.interp(span, odometer, clock)))}
        for name, span in spans.items()
    }


def _travelled(scene: Scene) -> np.ndarray:
    return np.r_[0, np.linalg.norm(np.diff(scene.ego.track.poses[:, :2], axis=0), axis=1).cumsum()]
