"""How well templates fit and keep their parameters, how often Make it critical succeeds, and how long things take."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.evaluation.tables import Tables
from lw_core.evaluation.templates import templates
from lw_core.generation import animate, generate
from lw_core.models.weights import Models
from lw_core.progress import Progress, within
from lw_core.scenarios.closed_loop import careful_avoids
from lw_core.scenarios.criticality import criticality
from lw_core.scenarios.driver_metrics import compare_drivers, standard_suite
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.make_critical import TOLERANCE, Trial, make_critical
from lw_core.scenarios.staging import apply_template
from lw_core.scene.actor import EGO
from lw_core.scene.classes import MOVERS, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Conditions, Scene
from lw_core.scene.track import Track

SCENES_A_SEED = 5
"""Fitting a template costs far less than the rest, so it is tried on more scenes."""
PRESETS = {"avoidable": {"gap": 30, "lateral_speed": 2}, "unavoidable": {"gap": 10, "lateral_speed": 3}}
TARGETS = (0.0, 0.5, 1.0, 1.5, 2.0)
ACTORS = 3
"""Of each scene, drawn from those that come within NEAR metres of the ego."""
NEAR = 15.0
RANDOM_PATHS = 1500


def scenarios(seeds: range, models: Models, progress: Progress) -> Tables:
    tables = templates(range(seeds[0], seeds[0] + SCENES_A_SEED * len(seeds)), models, within(progress, 0, 0.4))
    presets, searches = Counter[str](), []
    for done, seed in enumerate(seeds):
        rng = np.random.default_rng(seed)
        for road in ("street", "motorway", "crossroads"):
            progress(0.4 + 0.5 * done / len(seeds), f"{road} {seed}")
            scene = generate(seed, Conditions(road), models=models)
            if road != "motorway":
                searches += _searches(animate(scene, 8, seed=seed, outpaint=False, models=models), rng, models)
            for name, settings in PRESETS.items() if road == "motorway" else ():
                try:
                    scene = apply_template(scene, "cut-in", settings, ego="careful", seed=seed, models=models)
                except LatentWorldError:
                    continue
                presets[f"{name}, {'collides' if criticality(scene).collision else 'avoids it'}"] += 1
    suite = standard_suite(seeds[0], models)
    drivers = compare_drivers(suite, seed=seeds[0], models=models, progress=within(progress, 0.9, 1))
    by_chance, hit, several, seconds = np.array(searches).reshape(-1, 4).T
    scores = {name: {k: np.nan if v is None else v for k, v in row.items()} for name, row in drivers["drivers"].items()}
    return {
        **tables,
        "R157's presets": {outcome: {"times": times} for outcome, times in presets.items()},
        "Make it critical": {
            "all": {
                "cases": len(searches),
                "on target": hit.sum(),
                "on target by a random search": by_chance.sum(),
                "on target by a random search alone": (by_chance > hit).sum(),
                "with several results": several.sum(),
                "median CPU s": float(np.median(seconds)),
                "longest CPU s": seconds.max(initial=0),
            }
        },
        "64 actors for 20 s": {name: {"CPU ms": ms} for name, ms in _crowd_times(suite[0]).items()},
        f"Drivers, over {drivers['scenarios']} scenarios": scores,
    }


def _searches(scene: Scene, rng: np.random.Generator, models: Models) -> list[tuple[bool, bool, bool, float]]:
    """Whether a random search finds a path, whether guidance finds one and several, and the latter's CPU time."""
    ego, rows = scene.ego.track.during(0, scene.steps)[:, :2], []
    near = [
        actor.id
        for actor in scene.actors.values()
        if actor.id != EGO
        and actor.label in MOVERS
        and (np.linalg.norm(actor.track.during(0, scene.steps)[:, :2] - ego, axis=1) < NEAR).any()
    ]
    for actor in rng.permutation(near)[:ACTORS].tolist():
        target, began = float(rng.choice(TARGETS)), time.process_time()
        try:
            hits = sum(miss.on_target for miss in make_critical(scene, actor, target, models=models))
        except LatentWorldError:
            hits = 0
        spent = time.process_time() - began
        rows.append((_path_exists(Trial(scene, actor), target, rng), hits > 0, hits > 1, spent))
    return rows


def _path_exists(trial: Trial, target: float, rng: np.random.Generator) -> bool:
    """With no network: whether any of many random changes of pace and swerves passes the same checks."""
    lane, seconds = Lane.of_track(trial.own), np.arange(len(trial.own)) / RATE
    pace = np.nan_to_num(np.linalg.norm(np.gradient(trial.own[:, :2], axis=0), axis=1)) * RATE
    fastest, paths = 3.0 if trial.actor.label == Label.PEDESTRIAN else np.inf, []

    def ramp(start: float, length: float) -> np.ndarray:
        return (1 - np.cos(np.pi * np.clip((seconds - start) / length, 0, 1))) / 2

    for _ in range(RANDOM_PATHS):
        starts, lengths = np.sort(rng.uniform(0, seconds[-1], (2, 2))), rng.uniform(1, 4, (2, 2))
        changes = (rng.uniform(-5, 2.2) * lengths[0, n] * ramp(starts[0, n], lengths[0, n]) for n in (0, 1))
        travel = np.r_[0, np.clip(pace + sum(changes), 0, fastest)[1:].cumsum()] / RATE
        aside = rng.uniform(-6, 6) * (ramp(starts[1, 0], lengths[1, 0]) - ramp(starts[1, 1], lengths[1, 1]))
        # Nobody moves sideways faster than forwards.
        aside = np.r_[0, np.clip(np.diff(aside), -np.diff(travel), np.diff(travel)).cumsum()]
        paths.append(lane.follow(0.0, travel, aside) + np.array([0, 0, trial.own[0, 2], 0, 0, 0]))
    ttc, feasible, _ = trial.judged(np.array(paths), target)
    return bool((feasible & (np.abs(ttc - target) <= TOLERANCE)).any())


def _crowd_times(scene: Scene) -> dict[str, float]:
    """A scenario slowed to 20 s, with its traffic repeated at other times until there are 64 actors."""
    steps, others = 20 * RATE + 1, [actor for actor in scene.actors.values() if actor.id != EGO]
    actors = {}
    for number, actor in enumerate([scene.ego, *(others * 63)[:63]]):
        begin = 0.4 * (max(number - 1, 0) // len(others)) / (63 // len(others) + 1) * steps
        track = Track.through(np.linspace(-begin, steps - 1, len(actor.track.poses)), actor.track.poses)
        actors[number] = replace(actor, id=number, track=Track(track.during(0, steps)))
    crowd = replace(scene, actors=actors, steps=steps, scenario=None)
    found = criticality(crowd)
    return {
        "metrics": _median_ms(lambda: criticality(crowd)),
        "careful_driver": _median_ms(lambda: careful_avoids(crowd, found)),
    }


def _median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(9):
        began = time.process_time()
        work()
        times.append(1000 * (time.process_time() - began))
    return float(np.median(times))
