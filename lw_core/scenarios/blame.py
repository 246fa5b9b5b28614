"""Who struck whom in a collision of the ego's, where, and whether the ego's driver answers for it."""

import math
from dataclasses import dataclass

import numpy as np

from lw_core.scenarios.contact import encounter
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.plans import plan_ahead, plan_of
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned

SIDES = ("front", "left", "rear", "right")
MOVING = 0.1
"""Slower than this, in m/s, is standing."""
SWERVE, SWERVE_STEPS = 1.0, 3 * RATE
"""An ego that has moved this many metres across its route in so many steps has pulled into the other's way."""
_FLUSH = 0.05
"""Corners within this many metres of the nearest one touch as well."""


@dataclass(frozen=True)
class Collision:
    time: float
    actor: int
    impact_speed: float
    """The size of the difference between the two velocities."""
    striker: str
    """Who was moving into the other: ego, actor or both. It is neither if one of them appears inside the other."""
    ego_side: str
    actor_side: str
    """The faces that touch, each one of SIDES."""
    x: float
    y: float
    at_fault: bool
    """Whether it counts against the ego's driver."""


def collisions(scene: Scene) -> list[Collision]:
    """The ego's first contact with each actor that it touches, by time."""
    ego, size, hits = scene.ego.track.during(0, scene.steps), np.array(scene.ego.size, float), []
    for actor in scene.actors.values():
        if actor.id != EGO:
            _, step, speed, _, _ = encounter(ego, size, actor.track.during(0, scene.steps), np.array(actor.size, float))
            hits += [blamed(scene, actor, step, speed)] if step >= 0 else []
    return sorted(hits, key=lambda hit: hit.time)


def blamed(scene: Scene, actor: Actor, step: float, impact_speed: float) -> Collision:
    """The collision with `actor`, whose box first touches the ego's at a fractional step."""
    pair = scene.ego, actor
    boxes = np.array([plan_boxes(np.array(each.track.at(step)), each.size) for each in pair])
    normal, place = _normal(boxes), _contact_point(boxes)
    velocities = [_velocity(each, step) for each in pair]
    ego_strikes, actor_strikes = velocities[0] @ normal, -velocities[1] @ normal
    appears = step % 1 == 0 and any(each.track.at(step - 1) is None for each in pair)
    if appears:
        striker = "neither"
    elif min(ego_strikes, actor_strikes) > MOVING:
        striker = "both"
    else:
        striker = "ego" if ego_strikes > actor_strikes else "actor"
    ego_side, actor_side = _side(normal, boxes[0, 2]), _side(-normal, boxes[1, 2])

    exposed = ego_side == "rear"
    # A template's actors come at the ego's flanks by design, and it is the driver's task to keep clear of them.
    if not (scene.scenario and actor.id in scene.scenario.cast):
        rear_half = turned(place - boxes[0, :2], -boxes[0, 2])[0] < 0
        following = rear_half and math.cos(boxes[1, 2] - boxes[0, 2]) > 0.5
        exposed = exposed or following or math.hypot(*velocities[0]) < MOVING
    excused = appears or (striker == "actor" and exposed and not _swerved(scene, step))
    return Collision(
        time=step / RATE,
        actor=actor.id,
        impact_speed=impact_speed,
        striker=striker,
        ego_side=ego_side,
        actor_side=actor_side,
        x=float(place[0]),
        y=float(place[1]),
        at_fault=not excused,
    )


def described(scene: Scene, hit: Collision) -> str:
    actor, when = scene.actors[hit.actor], f"at {hit.time:.2f} s"
    name = called(scene, actor)
    if hit.striker == "neither":
        return f"{name} overlaps the ego as soon as both are there, {when}"
    replayed = actor.intent.pinned and not (actor.directed or (scene.scenario and actor.id in scene.scenario.cast))
    deed = {
        "ego": f"the ego's {hit.ego_side} strikes the {hit.actor_side} of {name}",
        "actor": f"{name}{', which is replayed,' * replayed} strikes the ego's {hit.ego_side}",
        "both": f"the ego's {hit.ego_side} and the {hit.actor_side} of {name} strike each other",
    }
    return f"{deed[hit.striker]} {when}, closing at {hit.impact_speed * KMH:.1f} km/h"


def called(scene: Scene, actor: Actor) -> str:
    is_target = scene.scenario and scene.scenario.cast[:1] == (actor.id,)
    return "the target" if is_target else actor.name or f"{actor.label.text.replace('_', ' ')} {actor.id}"


def _normal(boxes: np.ndarray) -> np.ndarray:
    """From the first box towards the second, along the axis on which they overlap least."""
    axes = turned([1.0, 0.0], (boxes[:, 2, None] + np.arange(4) * math.pi / 2).ravel())
    first, second = corners(boxes) @ axes.T
    return axes[(second.min(0) - first.max(0)).argmax()]


def _contact_point(boxes: np.ndarray) -> np.ndarray:
    points, others = corners(boxes), boxes[::-1, None]
    outside = (np.abs(turned(points - others[..., :2], -others[..., 2])) - others[..., 3:] / 2).max(-1)
    return points[outside < outside.min() + _FLUSH].mean(0)


def _side(direction: np.ndarray, yaw: float) -> str:
    return SIDES[round((math.atan2(direction[1], direction[0]) - yaw) / (math.pi / 2)) % 4]


def _velocity(actor: Actor, step: float) -> np.ndarray:
    """Over the frame in which that step ends."""
    before, after = actor.track.during(math.ceil(step) - 1, math.ceil(step) + 1)[:, :2]
    return np.where(np.isnan(before + after), 0.0, after - before) * RATE


def _swerved(scene: Scene, step: float) -> bool:
    poses = scene.ego.track.during(math.ceil(step) - SWERVE_STEPS, math.ceil(step) + 1)
    plan = plan_of(scene, EGO).track.poses
    if 1 < len(plan) < len(scene.ego.track.poses):
        # Past its plan's end the ego's route follows its lane, which may bend.
        plan = plan_ahead(scene, plan, len(scene.ego.track.poses))
    offsets = Lane.of_track(plan).framed(poses)[:, 1]
    return bool(np.nanmax(offsets) - np.nanmin(offsets) > SWERVE)
