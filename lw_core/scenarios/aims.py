"""How a case's values tell one actor, the adversary, to make for the ego, and how near it came."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.contact import DISTANCE, encounter
from lw_core.scenarios.trial import Trial
from lw_core.scenarios.verdicts.course import speeds_of
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import MOVERS
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.expressions import Value
from lw_core.scene.track import turned

ADVERSARY = "adversary.actor"
"""Its value is an actor's name. Where that is empty nobody is steered, and the row says who is near."""
NEAR = 30.0
"""An actor can be steered if it comes within this many metres of the ego."""
STRIDE = RATE // 2
"""The steps between two poses of a track in a row."""
CRAWL = 2.0
"""An ego that is slower than this many m/s can stop at once."""


class Aim(NamedTuple):
    """At `start`, the adversary makes for where the ego would be `seconds` later, and so far `ahead` and `aside`."""

    start: float
    seconds: float
    ahead: float
    aside: float


AIM = tuple(f"adversary.{name}" for name in Aim._fields)


def steerable(scene: Scene) -> dict[str, Actor]:
    """By name. A storyboard's actors do as they are told."""
    movers = (actor for actor in scene.actors.values() if actor.label in MOVERS)
    return {actor.title: actor for actor in movers if actor.id != EGO and not actor.scripted}


def adversary_in(scene: Scene, name: str) -> Actor:
    actors = steerable(scene)
    if not (actor := actors.get(name) or next((each for each in actors.values() if str(each.id) == name), None)):
        raise LatentWorldError(f"'{name}' is no vehicle or pedestrian that can be steered; 'lw info' lists the actors")
    return actor


def aim_measures(done: Trial, values: Mapping[str, Value]) -> dict[str, Any]:
    """What a search reads in a row: how far the adversary missed or, without one, the tracks of those who are near."""
    if ADVERSARY not in values:
        return {}
    if not (name := values[ADVERSARY]):
        return _nearby(done.scene)
    actor, critical = adversary_in(done.scene, str(name)), done.criticality.critical
    # A steered case's verdict has allowed for what is infeasible.
    return {
        "miss": _miss(done.scene, actor),
        "involved": bool(critical and critical.actor == actor.id),
        "infeasible": "",
    }


def _miss(scene: Scene, actor: Actor) -> float:
    """In metres. Coming from behind, or at an ego that can stop, counts as further, since neither fails a driver."""
    ego, own = (each.track.during(0, scene.steps) for each in (scene.ego, actor))
    distance = encounter(ego, np.array(scene.ego.size, float), own, np.array(actor.size, float))[0][:, DISTANCE]
    behind = -turned(own[:, :2] - ego[:, :2], -ego[:, 3])[:, 0]
    misses = distance + 2 * behind.clip(0) + 2 * (CRAWL - speeds_of(ego)).clip(0)
    return float(np.fmin.reduce(misses, initial=NEAR))


def _nearby(scene: Scene) -> dict[str, Any]:
    """Each track is x, y and yaw at every STRIDE steps, and None where the actor is absent."""

    def track(actor: Actor) -> list[list[float] | None]:
        poses = actor.track.during(0, scene.steps)[::STRIDE, [0, 1, 3]].round(2)
        return [pose.tolist() if np.isfinite(pose[0]) else None for pose in poses]

    def least_distance(actor: Actor) -> float:
        apart = actor.track.during(0, scene.steps)[RATE:, :2] - scene.ego.track.during(0, scene.steps)[RATE:, :2]
        return float(np.fmin.reduce(np.hypot(*apart.T), initial=np.inf))

    actors = sorted((each for each in steerable(scene).values() if least_distance(each) < NEAR), key=least_distance)
    nearby = [
        {"name": actor.title, "id": actor.id, "label": int(actor.label), "track": track(actor)} for actor in actors
    ]
    return {"ego_track": track(scene.ego), "nearby": nearby}
