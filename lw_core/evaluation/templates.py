"""How often each template fits a generated scene of its kind, and how closely its tracks keep its parameters."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.evaluation.tables import Tables
from lw_core.generation import generate
from lw_core.models.weights import Models
from lw_core.progress import Progress
from lw_core.roads.queries import locate
from lw_core.scenarios.achieved import LANE_CHANGES, outcomes
from lw_core.scenarios.parameters import checked
from lw_core.scenarios.staging import apply_template, with_road_for
from lw_core.scene.classes import VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Conditions, Scene

_ANY_STREET = (
    *("stopped-car", "slower-car", "hard-brake", "head-on", "reversing-car", "road-works"),
    *("crossing-pedestrian", "occluded-child"),
)
SUITABLE = {
    "street": _ANY_STREET,
    "curve": _ANY_STREET,
    "motorway": ("cut-in", "cut-out"),
    "on-ramp": ("merge",),
    "crossroads": ("turn-across-path", "turn-into-pedestrian", "crossing-car", "crossing-cyclist", "red-light-runner"),
}
MEASURED = ("ego_speed", "target_speed", "gap", "obstacle_gap", "lateral_speed", "deceleration", "impact")


def templates(seeds: range, models: Models, progress: Progress) -> Tables:
    """Roads grow as far as each template needs. They get no surroundings or traffic, which do not move its actors."""
    fits: dict[str, list[bool]] = defaultdict(list)
    errors: dict[str, list[float]] = defaultdict(list)
    causes = Counter[str]()
    for done, seed in enumerate(seeds):
        rng = np.random.default_rng(seed)
        for road, names in SUITABLE.items():
            progress(done / len(seeds), f"{road} {seed}")
            empty = generate(seed, Conditions(road, 0, 0, signals=road == "crossroads" or None), models=models)
            for template in names:
                settings = checked(template, _drawn(template, rng))
                try:
                    scene = with_road_for(empty, template, settings, seed, models)
                    scene = apply_template(scene, template, settings, seed=seed, outpaint=False, models=models)
                except LatentWorldError as error:
                    fits[template].append(False)
                    causes[str(error).split(" at ")[0].split(" (")[0]] += 1
                    continue
                fits[template].append(True)
                for name, value in _errors(scene).items():
                    errors[name].append(value)
    return {
        "Templates": {name: {"cases": len(fitted), "fit": sum(fitted)} for name, fitted in fits.items()},
        "Why a template did not fit": {cause: {"times": times} for cause, times in causes.items()},
        "Parameters": {name: {"largest error": max(values)} for name, values in errors.items()},
    }


def _drawn(template: str, rng: np.random.Generator) -> dict[str, Any]:
    """Settings from anywhere in the range of the test protocol that the template is modelled on, or else of ours."""
    ego, impact = rng.uniform(20, 60), rng.choice([25, 50, 75])
    side, hand = str(rng.choice(["near", "far"])), str(rng.choice(["left", "right"]))
    walk, turn = {"ego_speed": rng.uniform(10, 60), "impact": impact}, rng.choice([10, 15, 20])
    families: dict[str, dict[str, Any]] = {
        "stopped-car": {"ego_speed": rng.uniform(10, 80), "impact": rng.uniform(0, 100)},
        "slower-car": {"ego_speed": rng.uniform(30, 80), "overlap": rng.choice([-50, -75, 100, 75, 50])},
        "hard-brake": {"gap": rng.choice([12, 40]), "deceleration": rng.choice([2, 6])}
        if rng.random() < 0.5
        else {"ego_speed": (speed := rng.uniform(30, 80)), "gap": speed / 3.6, "deceleration": 4},
        "head-on": {"ego_speed": (both := rng.choice([50, 70])), "target_speed": both},
        "reversing-car": {"ego_speed": rng.uniform(10, 40), "target_speed": rng.uniform(4, 12)},
        "road-works": {"ego_speed": rng.uniform(30, 80), "taper": rng.uniform(10, 40)},
        "crossing-pedestrian": {**walk, "side": side},
        "occluded-child": walk,
        "turn-across-path": {"ego_speed": turn, "target_speed": rng.choice([30, 45, 60])},
        "turn-into-pedestrian": {"ego_speed": turn if side == "far" else 10, "turn": side, "side": hand},
        "crossing-car": {"ego_speed": ego, "target_speed": rng.uniform(20, 60), "side": side, "impact": impact},
        "red-light-runner": {"ego_speed": ego, "target_speed": rng.uniform(30, 70), "side": side, "impact": impact},
        "crossing-cyclist": {**walk, "side": side},
        "cut-in": {
            "ego_speed": ego,
            "target_speed": rng.uniform(10, ego - 10),
            "gap": rng.uniform(0, 60),
            "lateral_speed": rng.uniform(0.5, 3),
            "side": hand,
        },
        "cut-out": {
            "ego_speed": ego,
            "obstacle_gap": rng.uniform(50, 100),
            "lateral_speed": rng.uniform(1, 3),
            "side": hand,
        },
        "merge": {"ego_speed": rng.uniform(60, 110), "gap": rng.uniform(5, 40), "lateral_speed": rng.uniform(1, 3)},
    }
    return families[template]


def _errors(scene: Scene) -> dict[str, float]:
    found = {"from the lane's middle (m)": _off_the_middle(scene)}
    for each in outcomes(scene):
        if each.name in MEASURED and each.requested is not None:
            error = np.inf if each.achieved is None else abs(float(each.achieved) - float(each.requested))
            if each.name == "impact":
                found["impact (m)"] = error * scene.ego.size[1] / 100
            elif each.name == "deceleration":
                found["deceleration (%)"] = 100 * error / float(each.requested)
            else:
                found[f"{each.name} ({each.unit})"] = error
    return found


def _off_the_middle(scene: Scene) -> float:
    """The furthest that the ego is from the middle of a lane, or a vehicle that was not told to leave it."""
    assert scene.scenario
    scenario, tracks = (
        scene.scenario,
        [scene.ego.track.poses[: round(float(scene.scenario.solved["seconds"]) * RATE) + 1]],
    )
    target = scene.actors[scenario.cast[0]]
    if scenario.template in LANE_CHANGES:
        tracks.append(scene.actors[scenario.cast[-1]].track.poses[: round(float(scenario.solved["start"]) * RATE)])
    elif target.label in VEHICLES and scenario.solved.get("overlap", 100) == 100:
        tracks.append(target.track.poses[: len(tracks[0])])
    return float(locate(scene.roads, np.concatenate(tracks)[:, :2], kinds=("driving", "biking")).distance.max())
