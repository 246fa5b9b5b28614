"""The user's settings for the traffic that G_M drives, and the ground that it must leave to others."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import VEHICLES, actor_class
from lw_core.scene.edits import outdated
from lw_core.scene.scene import Conditions, Scene
from lw_core.scene.track import turned

RANGES = {"traffic": (0, 1), "pedestrians": (0, 1), "parked": (0, 1), "assertiveness": (0, 1), "flow_speed": (0.1, 2)}
SETTINGS = (*RANGES, "mix")
SPACING, RUN_ON = 2.0, 30.0
"""A way has a pose every so many metres, and goes on for this many past the end of a track that lasts."""


def set_traffic(scene: Scene, **settings: Any) -> Scene:
    """Change any of the scene's `Conditions` that are about traffic.

    `flow_speed` and `assertiveness` hold for the next motion. The others hold for the actors that are yet to come.
    """
    if unknown := settings.keys() - set(SETTINGS):
        raise LatentWorldError(f"'{unknown.pop()}' is not a traffic setting; choose from {', '.join(SETTINGS)}")
    conditions = replace(scene.conditions, **settings)
    check_traffic(conditions)
    return scene if conditions == scene.conditions else outdated(replace(scene, conditions=conditions), 0)


def stated(conditions: Conditions) -> dict[str, Any]:
    """The traffic settings that are not left open."""
    return {name: value for name in SETTINGS if (value := getattr(conditions, name)) not in (None, ())}


def check_traffic(conditions: Conditions) -> None:
    for name, (low, high) in RANGES.items():
        if (value := getattr(conditions, name)) is not None and not low <= value <= high:
            what = "a density" if name in ("traffic", "pedestrians") else name
            raise LatentWorldError(f"{what} must be between {low} and {high}")
    shares = [share for _, share in conditions.mix]
    if any(actor_class(name) not in VEHICLES for name, _ in conditions.mix):
        raise LatentWorldError("the mix is of vehicles; people have a density of their own")
    if shares and not (min(shares) >= 0 and 0 < sum(shares) < math.inf):
        raise LatentWorldError("the mix's shares cannot be negative, and one must be above 0")


def drawn_classes(conditions: Conditions, count: int, rng: np.random.Generator) -> np.ndarray:
    """By the mix, which must be stated."""
    shares = np.array([share for _, share in conditions.mix], float)
    return rng.choice([actor_class(name) for name, _ in conditions.mix], count, p=shares / shares.sum())


def is_under_test(scene: Scene, actor: Actor) -> bool:
    """Whether it has a part in a storyboard or a template, which other traffic would spoil by getting in its way."""
    scenario = scene.scenario
    staged = scenario is not None and bool(scenario.template) and (actor.id == EGO or actor.id in scenario.cast)
    return staged or actor.scripted or (actor.id == EGO and bool(scene.storyboard))


def way_of(scene: Scene, actor: Actor) -> np.ndarray:
    """(N, 4): x, y, yaw and the last step at which the actor is yet to leave each place of its track."""
    poses = actor.track.poses[:, [0, 1, 3]]
    steps = actor.track.start + np.flatnonzero(np.isfinite(poses[:, 0]))
    poses = poses[np.isfinite(poses[:, 0])]
    gone = np.r_[0, np.hypot(*np.diff(poses[:, :2], axis=0).T).cumsum()]
    rows = np.flatnonzero(np.diff(gone // SPACING, append=np.inf))
    way = np.column_stack([poses[rows], steps[rows]])
    if actor.track.stop >= scene.steps and gone[-1] > SPACING and is_under_test(scene, actor):
        onward = np.tile(way[-1], (int(RUN_ON / SPACING), 1))
        onward[:, :2] += np.outer(np.arange(SPACING, RUN_ON + 1, SPACING), turned([1.0, 0.0], way[-1, 2]))
        way = np.vstack([way, onward])
    return way


def taken_ground(scene: Scene, step: int = 0) -> np.ndarray:
    """Boxes (N, 5) wherever a scripted or recorded actor is yet to go at `step`, since it will give way to nobody."""
    boxes = [np.empty((0, 5))]
    for actor in scene.actors.values():
        if actor.controller in ("recording", "script") and actor.track.stop > step:
            way = way_of(scene, actor)
            way = way[way[:, 3] >= step]
            boxes.append(np.column_stack([way[:, :3], np.tile(np.add(actor.size[:2], (SPACING, 0)), (len(way), 1))]))
    return np.concatenate(boxes)
