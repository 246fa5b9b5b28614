"""Forecasts of occupancy from one second of history, in decoded shapes, beside two baselines in recorded ones."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lw_core.evaluation.driving import MOVING
from lw_core.evaluation.forecasts import HISTORY, cases, forecast
from lw_core.evaluation.overlap import Overlap
from lw_core.evaluation.reconstruction import decoded
from lw_core.evaluation.tables import Table
from lw_core.models.weights import Models
from lw_core.scene.actor import Actor
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track
from lw_core.voxels.frames import frame

SECONDS = (0, 1, 2)
AHEAD = SECONDS[-1] * RATE


def occupancy_forecasts(scenes: Iterable[Scene], models: Models) -> Table:
    """mIoU of all classes, and IoU of the actors that move, whatever their class.

    A forecast is scored twice: from the ego's true pose, as the copied frame is, and from the pose that it forecast.
    """
    overlaps: dict[tuple[str, str], Overlap] = defaultdict(Overlap)
    for history, truth in cases(scenes, AHEAD):
        guess = forecast(decoded(history, models), AHEAD, 0, models)
        rows = {
            "forecast, with its own ego": guess,
            "forecast, from the true ego": guess.with_actors(truth.ego),
            "constant velocity, from the true ego": _repeated(history, truth, 1.0),
            "last frame, moved with the true ego": _repeated(history, truth, 0.0),
        }
        speeds = {number: np.linalg.norm(actor.track.velocities(), axis=1) for number, actor in truth.actors.items()}
        moving = [number for number, speed in speeds.items() if number and speed.mean() > MOVING]
        for seconds in SECONDS:
            true = frame(truth, HISTORY + seconds * RATE)
            for name, scene in rows.items():
                made = frame(scene, HISTORY + seconds * RATE)
                seen = true.inside[..., 0]
                overlaps[name, f"mIoU, {seconds} s"].add(true.semantics[seen], made.semantics[seen])
                overlaps[name, f"moving actors' IoU, {seconds} s"].add(
                    *(np.where(np.isin(view.instances[seen], moving), 0, FREE) for view in (true, made))
                )
    table: Table = {name: {} for name, _ in overlaps}
    for name, column in sorted(overlaps, key=lambda key: key[1]):
        table[name][column] = overlaps[name, column].mean()
    return table


def _repeated(history: Scene, truth: Scene, share: float) -> Scene:
    """Everyone repeats that share of their last step."""

    def onwards(actor: Actor) -> Actor:
        before, now = actor.track.during(HISTORY - 1, HISTORY + 1)
        step = share * np.nan_to_num(now - before) * [1, 1, 0, 0, 0, 0]
        return replace(actor, track=Track(now + np.outer(np.arange(AHEAD + 1), step), HISTORY))

    actors = {actor.id: onwards(actor) for actor in history.actors.values() if actor.track.at(HISTORY)}
    return replace(truth, actors=actors).with_actors(truth.ego)
