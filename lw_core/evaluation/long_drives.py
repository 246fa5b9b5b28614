"""Long drives: whether the ego gets there on the road, and whether the end is as good and as quick as the start."""

import time
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from lw_core.evaluation.discipline import pops
from lw_core.evaluation.streets import view_quality
from lw_core.evaluation.tables import Table, Tables, transposed
from lw_core.generation import animate, generate
from lw_core.models.weights import Models
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.surface import on_road

METRES = 3000.0
LEG = 30.0
"""Seconds generated at a time."""
STUCK = 20.0
"""A drive has failed if the ego covers fewer metres in a minute."""
BACK, AWAY = 12.0, 60.0
"""The ego has turned round if it is back within the first many metres of where it was over the second many before."""


def long_drives(seeds: Iterable[int], models: Models) -> Tables:
    drives, ends = {}, defaultdict(list)
    for seed in seeds:
        drives[f"seed {seed}"], stretches = _long_drive(seed, models)
        for name, figures in stretches.items():
            ends[name].append(figures)
    means = {
        name: {key: float(np.nanmean([row[key] for row in rows])) for key in rows[0]} for name, rows in ends.items()
    }
    return {"Each drive": drives, "Their means": transposed(means)}


def _long_drive(seed: int, models: Models) -> tuple[dict[str, float], Table]:
    scene = generate(seed, models=models)
    clock, odometer = [0.0], [0.0]
    while odometer[-1] < METRES and (len(odometer) < 3 or odometer[-1] - odometer[-3] > STUCK):
        start = time.process_time()
        scene = animate(scene, LEG, seed=seed, keep=scene.steps - 1, models=models)
        clock.append(clock[-1] + time.process_time() - start)
        odometer.append(_travelled(scene)[-1])
    travelled = _travelled(scene)
    off_road = ~on_road(scene.background, scene.ego.track.poses[:, :2])
    spans = {"first kilometre": (0, 1000), "last kilometre": (max(odometer[-1] - 1000, 0), odometer[-1])}
    return {
        "kilometres": odometer[-1] / 1000,
        "seconds off the road": off_road.sum() / RATE,
        "turns round": int(turns_round(scene.ego.track.poses[:, :2], travelled)),
        "appear or vanish within 60 m": sum(pops(scene, actor) for actor in scene.actors.values()),
        "actors": len(scene.actors),
        "mean speed, km/h": 3.6 * odometer[-1] / scene.seconds,
        "times real time, by CPU time": scene.seconds / clock[-1],
    }, {
        name: view_quality(scene, np.searchsorted(travelled, np.linspace(*span, 12)).clip(0, scene.steps - 1).tolist())
        | {"seconds to generate": float(np.ptp(np.interp(span, odometer, clock)))}
        for name, span in spans.items()
    }


def turns_round(places: np.ndarray, travelled: np.ndarray) -> bool:
    """After a U-turn or a loop."""
    marks = np.arange(0, travelled[-1], 2.0)
    points = np.column_stack([np.interp(marks, travelled, axis) for axis in places.T])
    pairs = KDTree(points).query_pairs(BACK, output_type="ndarray")
    return bool((np.abs(np.diff(marks[pairs])) > AWAY).any())


def _travelled(scene: Scene) -> np.ndarray:
    return np.r_[0, np.linalg.norm(np.diff(scene.ego.track.poses[:, :2], axis=0), axis=1).cumsum()]
