"""Whether a vehicle at 40 km/h keeps clear of what is put in its way."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from lw_core.evaluation.contacts import touches
from lw_core.evaluation.tables import Table
from lw_core.generation import animate
from lw_core.models.weights import Models
from lw_core.scene.actor import EGO, Intent
from lw_core.scene.boxes import plan_boxes
from lw_core.scene.classes import Label
from lw_core.scene.edits import insert, set_intent
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned

SPEED, AHEAD, SECONDS, WALKING = 40 / 3.6, 25.0, 6, 1.4
PIECE = 5
"""Steps between two plans of G_M."""
OBSTACLES = (Label.CAR, Label.TRUCK, Label.BARRIER, Label.TRAFFIC_CONE, Label.PEDESTRIAN)


def hazards(scenes: Iterable[Scene], models: Models) -> Table:
    """The percentage of cases without contact. The hazard's centre is 25 m along the path that the ego takes alone.

    An obstacle stands there. A pedestrian who crosses gets there when the ego would, and does not stop.
    G_M is never told where they will go.
    """
    clear: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for seed, scene in enumerate(scenes):
        scene = set_intent(replace(scene, actors={EGO: scene.ego}), EGO, Intent(speed=SPEED))
        for column, repair in (("default %", True), ("G_M alone %", False)):
            path = animate(scene, SECONDS, seed=seed, outpaint=False, repair=repair, models=models).ego.track.poses
            step = int(np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).cumsum().searchsorted(AHEAD))
            if step >= SECONDS * RATE:
                continue
            x, y, _, yaw = path[step + 1, :4].tolist()
            stands = insert(scene, OBSTACLES[seed % len(OBSTACLES)], x, y, yaw)
            run = partial(animate, seed=seed, outpaint=False, repair=repair, models=models)
            trials = {
                "obstacle avoided": run(set_intent(stands, scene.next_id, Intent(parked=True)), SECONDS),
                "crossing pedestrian avoided": _crossed(scene, x, y, yaw + (-1) ** seed * np.pi / 2, step, run),
            }
            for row, done in trials.items():
                ego, hazard = (plan_boxes(a.track.during(0, done.steps), a.size)[None] for a in done.actors.values())
                clear[row][column].append(not touches(ego, hazard)[0])
    return {
        row: {"cases": len(results["default %"])} | {name: 100 * float(np.mean(ok)) for name, ok in results.items()}
        for row, results in clear.items()
    }


def _crossed(scene: Scene, x: float, y: float, yaw: float, step: int, run: Callable[..., Scene]) -> Scene:
    """A run in pieces, each of which is told only where the pedestrian has been, and is not obeyed by them."""
    walker = insert(scene, Label.PEDESTRIAN, x, y, yaw).actors[scene.next_id]
    poses = np.tile(walker.track.poses[0], (SECONDS * RATE + 1, 1))
    poses[:, :2] += np.outer(np.arange(len(poses)) - step, turned([WALKING / RATE, 0.0], yaw))
    walker = replace(walker, track=Track(poses[:1]), intent=Intent(speed=WALKING), placed=None)
    scene = scene.with_actors(walker)
    for now in range(0, SECONDS * RATE, PIECE):
        scene = run(scene, PIECE / RATE, keep=now)
        scene = scene.with_actors(replace(walker, track=Track(poses[: scene.steps])))
    return scene
