"""In how many generated scenes a search finds a feasible collision with the planner, beside random search.

Both steer with G_M, and choose among the same actors and aims. A collision counts if the judge blames the driver and
`is_feasible` agrees. That shares no code with the search: it goes by lanes, polygons and the friction circle.
"""

import time
from collections.abc import Iterable
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import shapely

from lw_core.evaluation.tables import Tables
from lw_core.generation import animate, generate
from lw_core.models.weights import Models
from lw_core.roads.queries import locate
from lw_core.scenarios.aims import ADVERSARY, adversary_in
from lw_core.scenarios.search.history import History
from lw_core.scenarios.search.running import search
from lw_core.scenarios.search.settings import STEERED_RUNS
from lw_core.scenarios.search.space import Space
from lw_core.scenarios.search.steering import surveyed
from lw_core.scenarios.sweeps.archive import open_case
from lw_core.scenarios.sweeps.cases import Row
from lw_core.scenarios.sweeps.plan import Plan, plan_sweep
from lw_core.scenarios.sweeps.runner import open_runner
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.classes import MOTOR_VEHICLES, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import CARRIAGEWAY
from lw_core.scene.scene import Scene
from lw_core.scene.track import wrap

SECONDS = 8
BUDGETS = (STEERED_RUNS // 4, STEERED_RUNS // 2, STEERED_RUNS)
FRICTION, SPRINT, SLIP = 9.81, 5.0, 0.6
"""A vehicle's most m/s² in any direction, a pedestrian's most m/s, and the most radians between heading and course."""
TOUCH, OVERLAP = 0.05, 0.05
"""Boxes touch within so many metres, and run through each other once they share so many m²."""


class Outcome(NamedTuple):
    """Of one scene. The first two are the runs that each took to its first collision, or infinity."""

    searched: float
    by_chance: float
    avoidable: bool
    """The careful driver avoids one of the search's collisions."""
    returned: int
    refuted: int
    """The search's distinct collisions, and those of them that the check refuses."""
    seconds: float


def collision_searches(seeds: Iterable[int], models: Models) -> Tables:
    return tabled([outcome(seed, models) for seed in seeds])


def tabled(outcomes: list[Outcome]) -> Tables:
    searched, by_chance, avoidable, returned, refuted, seconds = np.array(outcomes, float).T
    firsts = {"search": searched, "random search": by_chance}
    return {
        f"Scenes with a feasible collision, of {len(outcomes)}": {
            name: {f"in {runs} runs %": 100 * float(np.mean(first <= runs)) for runs in BUDGETS}
            for name, first in firsts.items()
        },
        "The search": {
            "all": {
                "scenes with one that careful avoids %": 100 * avoidable.mean(),
                "distinct collisions": returned.sum(),
                "refused by the check": refuted.sum(),
                "median CPU s": float(np.median(seconds)),
                "longest CPU s": seconds.max(),
            }
        },
    }


def outcome(seed: int, models: Models) -> Outcome:
    plan = plan_sweep(animate(generate(seed, models=models), SECONDS, seed=seed, models=models), ego="planner")
    rows: list[Row] = []
    with TemporaryDirectory() as folder:
        began = time.process_time()
        found = search(plan, folder, steer=True, seed=seed, workers=0, on_row=rows.append)
        seconds = time.process_time() - began
        confirmed = {row["case"] for row in rows if _collides(row) and is_feasible(open_case(folder, row["case"]), row)}
    returned = [each for each in found.failures if _collides(each.row)]
    avoidable = any(each.careful_avoids and each.case in confirmed for each in returned)
    refuted = sum(each.case not in confirmed for each in returned)
    first = min(confirmed, default=np.inf) + 1
    return Outcome(first, _by_chance(plan, seed), avoidable, len(returned), refuted, seconds)


def _by_chance(plan: Plan, seed: int) -> float:
    """It begins with the same run in which nobody is steered, since that says who is near."""
    rng = np.random.default_rng(seed)
    with open_runner(plan, workers=0) as runner:
        history, _ = surveyed(History(Space((), {}), STEERED_RUNS, runner.rows), ())
        while not (_collides(row := history.all_rows[-1]) and is_feasible(runner.scene(row), row)):
            if not history.run(rng.random((1, len(history.space.dimensions))), 1):
                return np.inf
    return len(history.all_rows)


def _collides(row: Row) -> bool:
    return row["result"] == "fail" and "collision" in row["causes"]


def is_feasible(scene: Scene, row: Row) -> bool:
    """The ego touches someone at the row's moment, and up to then both that actor and the adversary could so move."""
    moment = row["collision_time"] * RATE

    def box(actor: Actor) -> shapely.Polygon | None:
        pose = actor.track.at(moment)
        return pose and shapely.Polygon(corners(plan_boxes(np.array(pose), actor.size)))

    others = [actor for actor in scene.actors.values() if actor.id != EGO]
    struck = [actor for actor in others if shapely.dwithin(box(scene.ego), box(actor), TOUCH)]
    steered = [adversary_in(scene, name)] if (name := row["values"].get(ADVERSARY)) else []
    return bool(struck) and all(_could_move(scene, actor, int(moment) + 1) for actor in (*struck, *steered))


def _could_move(scene: Scene, actor: Actor, stop: int) -> bool:
    start = actor.track.start
    poses = actor.track.during(start, min(stop, actor.track.stop))
    velocity = np.diff(poses[:, :2], axis=0) * RATE
    speed = np.linalg.norm(velocity, axis=1)
    if actor.label == Label.PEDESTRIAN:
        if speed.max(initial=0) > SPRINT:
            return False
    else:
        acceleration = np.linalg.norm(velocity[2:] - velocity[:-2], axis=1) * RATE / 2
        slip = np.abs(wrap(np.arctan2(velocity[:, 1], velocity[:, 0]) - poses[1:, 3]))[speed > 1]
        if acceleration.max(initial=0) > FRICTION or slip.max(initial=0) > SLIP:
            return False
    if actor.label in MOTOR_VEHICLES:
        lanes = locate(scene.roads, poses[1:, :2][speed > 1], kinds=CARRIAGEWAY)
        if not (lanes.distance <= lanes.width / 2 + actor.size[1] / 2).all():
            return False
    own = _polygons(actor, start, start + len(poses))
    for other in scene.actors.values():
        if other.id not in (EGO, actor.id) and {actor.label, other.label} != {Label.PEDESTRIAN}:
            shared = shapely.area(shapely.intersection(own, _polygons(other, start, start + len(poses))))
            if (shared > OVERLAP).any():
                return False
    return True


def _polygons(actor: Actor, start: int, stop: int) -> np.ndarray:
    """None where it is absent."""
    points = corners(plan_boxes(actor.track.during(start, stop), actor.size))
    present, polygons = np.isfinite(points).all((1, 2)), np.full(len(points), None)
    polygons[present] = shapely.polygons(points[present])
    return polygons
