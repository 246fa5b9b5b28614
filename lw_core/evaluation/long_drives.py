"""Long drives: whether the ego gets there on the road, and whether the end is as good and as quick as the start."""

import time

import numpy as np

from lw_core.evaluation.driving import ground_under
from lw_core.evaluation.streets import view_quality
from lw_core.generation import animate, generate
from lw_core.models.weights import Models
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene

LEG = 30.0
"""Seconds generated at a time."""
STUCK = 20.0
"""A drive has failed if the ego covers fewer metres in a minute."""


def long_drive(seed: int, kilometres: float, models: Models) -> tuple[Scene, dict[str, object]]:
    scene = generate(seed, models=models)
    clock, odometer = [0.0], [0.0]
    while odometer[-1] < 1000 * kilometres and (len(odometer) < 3 or odometer[-1] - odometer[-3] > STUCK):
        start = time.perf_counter()
        scene = animate(scene, LEG, seed=seed, keep=scene.steps - 1, models=models)
        clock.append(clock[-1] + time.perf_counter() - start)
        odometer.append(_travelled(scene)[-1])
    travelled = _travelled(scene)
    off_road = ground_under(scene, scene.ego.track.poses[:, :2])[0] != ROAD
    stretches = {"first_km": (0, 1000), "last_km": (max(odometer[-1] - 1000, 0), odometer[-1])}
    return scene, {
        "seed": seed,
        "kilometres": odometer[-1] / 1000,
        "finished": bool(odometer[-1] >= 1000 * kilometres and not off_road[-1]),
        "seconds_off_road": off_road.sum() / RATE,
        "mean_speed_kmh": 3.6 * odometer[-1] / scene.seconds,
        "times_real_time_at_50_kmh": odometer[-1] / (50 / 3.6) / clock[-1],
        **{
            name: view_quality(
                scene, np.searchsorted(travelled, np.linspace(*span, 12)).clip(0, scene.steps - 1).tolist()
            )
            | {"seconds_to_generate": float(np.ptp(np.interp(span, odometer, clock)))}
            for name, span in stretches.items()
        },
    }


def _travelled(scene: Scene) -> np.ndarray:
    return np.r_[0, np.linalg.norm(np.diff(scene.ego.track.poses[:, :2], axis=0), axis=1).cumsum()]
