"""Forecasts of recorded traffic from one second of history, beside constant velocity."""

from collections.abc import Iterable

import numpy as np

from lw_core.evaluation.driving import MOVING
from lw_core.generation import animate
from lw_core.models.weights import Models
from lw_core.scene.classes import VEHICLES
from lw_core.scene.edits import unpinned
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene

HISTORY, HORIZONS = RATE, (2, 5)
REACH = 60.0
"""Vehicles this near the ego are scored."""


def forecasts(scenes: Iterable[Scene], seed: int, repair: bool, models: Models) -> dict[str, object]:
    """ADE and FDE in metres, of moving vehicles that are recorded throughout."""
    stop, errors = HISTORY + 1 + max(HORIZONS) * RATE, []
    for scene in (scene for scene in scenes if scene.steps >= stop):
        guess = animate(
            unpinned(scene), max(HORIZONS), seed=seed, keep=HISTORY, outpaint=False, repair=repair, models=models
        )
        ego = scene.ego.track.during(HISTORY, HISTORY + 1)[0, :2]
        for actor in scene.actors.values():
            before, now, *truth = actor.track.during(HISTORY - 1, stop)[:, :2]
            moves = np.linalg.norm(now - before) * RATE > MOVING and np.linalg.norm(now - ego) < REACH
            if actor.label in VEHICLES and moves and np.isfinite(truth).all():
                coasting = now + np.outer(np.arange(1, len(truth) + 1), now - before)
                paths = np.stack([guess.actors[actor.id].track.during(HISTORY + 1, stop)[:, :2], coasting])
                errors.append(np.linalg.norm(paths - truth, axis=2))
    if not errors:
        return {"vehicles": 0}
    return {"vehicles": len(errors)} | {
        name: {f"ade_{s}s": float(mean[: s * RATE].mean()) for s in HORIZONS}
        | {f"fde_{s}s": float(mean[s * RATE - 1]) for s in HORIZONS}
        for name, mean in zip(("forecast", "constant_velocity"), np.mean(errors, 0), strict=True)
    }
