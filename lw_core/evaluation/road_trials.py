"""Trials of one vehicle on drawn roads: the speed that it keeps, and how much its futures differ."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lw_core.evaluation.tables import Table
from lw_core.generation import animate, futures
from lw_core.models.weights import Models
from lw_core.roads.building import with_plan
from lw_core.roads.planning import KMH, planned_network
from lw_core.scene.actor import EGO, Actor, Intent
from lw_core.scene.background import Background
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import CrossSection, DrawnRoad, RoadPlan, RoadPoint
from lw_core.scene.scene import Conditions, Scene
from lw_core.scene.track import Pose, Track, wrap

SPEEDS = (30, 50, 80, 100, 130)
"""In km/h."""
SECONDS = 20


def empty_road(limit: float, lanes: int = 2) -> Scene:
    """A straight road with no ground, and the ego at the origin in its kerb lane."""
    section, y = CrossSection(lanes, lanes, speed_limit=limit), 3.5 * lanes - 1.75
    plan = RoadPlan((DrawnRoad(1, (RoadPoint(-100.0, y), RoadPoint(1200.0, y)), section),))
    return alone_on(with_plan(RoadNetwork(), plan, "right"))


def alone_on(network: RoadNetwork) -> Scene:
    return Scene(Background(), {EGO: car(EGO, 0.0)}, EGO + 1, roads=network)


def car(number: int, x: float, y: float = 0.0, yaw: float = 0.0, speed: float | None = None) -> Actor:
    return Actor(number, Label.CAR, TYPICAL_SIZE[Label.CAR], Track.standing(Pose(x, y, 1.0, yaw)), intent=Intent(speed))


def kept_speeds(seeds: Iterable[int], models: Models) -> Table:
    """The least and the greatest speed over 20 s on an empty road, as shares of the limit and of a set speed."""
    table: Table = {}
    seeds = list(seeds)
    for kmh in SPEEDS:
        free, other_limit = empty_road(kmh / KMH), empty_road(80 / KMH)
        row = table.setdefault(f"{kmh} km/h", {})
        for name, scene in (("limit", free), ("set speed", other_limit.with_actors(car(EGO, 0.0, speed=kmh / KMH)))):
            runs = (animate(scene, SECONDS, seed=seed, outpaint=False, models=models) for seed in seeds)
            shares = 100 * KMH / kmh * np.linalg.norm([run.ego.track.velocities() for run in runs], axis=-1)
            row |= {f"least % of the {name}": float(shares.min()), f"greatest % of the {name}": float(shares.max())}
    return table


def variety(seeds: Iterable[int], models: Models) -> Table:
    """How often four futures of 8 s hold two manoeuvres or more. Speed makes no manoeuvre."""
    differ: dict[str, list[bool]] = {"nearing a junction": [], "nearing a slower leader": []}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        # At a red light, all futures of 8 s wait.
        kind, unlit = ("t-junction", "crossroads")[seed % 2], Conditions(signals=False)
        junction = alone_on(planned_network(kind, unlit, "right", rng))
        limit = rng.choice(SPEEDS[1:]) / KMH
        following = empty_road(limit).with_actors(
            car(1, limit * rng.uniform(2, 4), speed=limit * rng.uniform(0.5, 0.8))
        )
        following = following.with_actors(replace(following.ego, intent=Intent()))
        for name, scene in zip(differ, (junction, following), strict=True):
            tracks = futures(scene, EGO, 4, seed=seed, models=models)
            differ[name].append(len({_manoeuvre(track) for track in tracks}) > 1)
    return {
        name: {"cases": len(own), "two manoeuvres or more %": 100 * float(np.mean(own))} for name, own in differ.items()
    }


def _manoeuvre(track: Track) -> tuple[int, int]:
    """For a start along x: which way it turns, or else which way it changes lane."""
    turn, aside = float(wrap(track.poses[-1, 3])), track.poses[: 8 * RATE + 1, 1]
    if abs(turn) > np.pi / 4:
        return int(np.sign(turn)), 0
    return 0, int(aside.max() > 2) - int(aside.min() < -2)
