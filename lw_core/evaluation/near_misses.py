"""Make it critical on generated crossroads: what it finds, and whether a person could drive that."""

from collections.abc import Iterable

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.evaluation.tables import Table
from lw_core.generation import animate, generate
from lw_core.models.weights import Models
from lw_core.scenarios.criticality import criticality
from lw_core.scenarios.make_critical import make_critical
from lw_core.scene.actor import EGO
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Conditions, Scene

TARGETS = {"a collision": 0.0, "a TTC of 1 s": 1.0}
ACROSS = np.sin(np.radians(45))
"""Two vehicles are across each other if the sine of the angle between them is more."""


def near_misses(seeds: Iterable[int], models: Models) -> Table:
    """Each scene's adversary is the vehicle that starts across the ego's way and comes nearest to it."""
    found: dict[str, list[tuple[int, list[Scene]]]] = {name: [] for name in TARGETS}
    for seed in seeds:
        start = generate(seed, Conditions("crossroads", 0.5), models=models)
        scene = animate(start, 10, seed=seed, outpaint=False, models=models)
        for name, ttc in TARGETS.items() if (actor := _adversary(scene)) else ():
            try:
                results = make_critical(scene, actor, ttc, seed=seed, models=models)
            except LatentWorldError:
                results = []
            found[name].append((actor, [each.scene for each in results if each.on_target]))
    return {name: _figures(searches) for name, searches in found.items()}


def _adversary(scene: Scene) -> int:
    """The ego's id if there is none."""
    ego = scene.ego.track.poses[:, :2]
    nearest = {
        actor.id: np.nanmin(np.hypot(*(actor.track.during(0, scene.steps)[:, :2] - ego).T))
        for actor in scene.actors.values()
        if actor.label in MOTOR_VEHICLES and not actor.stands and _is_across(scene, actor.id, 0)
    }
    return min(nearest, key=nearest.__getitem__, default=EGO)


def _is_across(scene: Scene, actor: int, step: int) -> bool:
    own, ego = (scene.actors[each].track.during(step, step + 1)[0, 3] for each in (actor, EGO))
    return bool(abs(np.sin(own - ego)) > ACROSS)


def _figures(searches: list[tuple[int, list[Scene]]]) -> dict[str, float]:
    places = (scene.actors[actor].track.poses[:, :2] for actor, scenes in searches for scene in scenes)
    jerks = [np.nanmax(np.hypot(*np.diff(own, 3, axis=0).T)) * RATE**3 for own in places]
    return {
        "searches": len(searches),
        "on target": sum(bool(scenes) for _, scenes in searches),
        "with a side impact": sum(any(_hits_side(scene, actor) for scene in scenes) for actor, scenes in searches),
        "results": len(jerks),
        "median of their peak jerks, m/s³": float(np.median(jerks)) if jerks else np.nan,
        "greatest jerk, m/s³": max(jerks, default=np.nan),
    }


def _hits_side(scene: Scene, actor: int) -> bool:
    hit = criticality(scene).collision
    return bool(hit and hit.actor == actor and _is_across(scene, actor, int(hit.time * RATE)))
