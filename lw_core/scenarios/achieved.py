"""A template's parameters as measured from the scene's tracks, beside what was asked for."""

import math
from dataclasses import dataclass

import numpy as np

from lw_core.scenarios.contact import encounter
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.parameters import KMH, TEMPLATES
from lw_core.scenarios.triggers import script_of
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned, wrap


@dataclass(frozen=True)
class Outcome:
    name: str
    unit: str
    requested: Setting | None
    achieved: Setting | None
    """None where the tracks do not show it, such as the impact of a collision that the driver avoided."""


def outcomes(scene: Scene) -> list[Outcome]:
    scenario = scene.scenario
    if not scenario or scenario.template not in TEMPLATES:
        return []
    target = scene.actors.get(scenario.cast[0]) if scenario.cast else None
    found = _measured(scene, scenario.template, target) if target else {}
    return [
        Outcome(p.name, p.unit, scenario.solved.get(p.name), found.get(p.name)) for p in TEMPLATES[scenario.template]
    ]


def _measured(scene: Scene, template: str, target: Actor) -> dict[str, Setting | None]:
    ego, other = scene.ego.track.during(0, scene.steps), target.track.during(0, scene.steps)
    if scene.steps < 5 or np.isnan([ego, other]).any():
        return {}
    route, trigger = Lane.of_track(script_of(scene, EGO).plan.poses), script_of(scene, target.id).trigger
    stations, offsets, _ = route.travel(other)
    speeds, sideways = (np.linalg.norm(np.diff(other[:, :2], axis=0), axis=1) * RATE), np.abs(np.diff(offsets)) * RATE
    walks, kerb = template in ("crossing-pedestrian", "occluded-child"), 1 if scene.side == "left" else -1
    side = 1 if offsets[0] > 0 else -1
    found: dict[str, Setting | None] = {
        "ego_speed": float(np.linalg.norm(ego[1, :2] - ego[0, :2])) * RATE * KMH,
        "target_speed": float(speeds.max() if walks else speeds[0]) * KMH,
        "seconds": scene.seconds,
        "trigger": trigger.kind if trigger else None,
        "impact": _impact(scene, target, side if walks else kerb, template == "turn-across-path"),
    }
    if template == "cut-in":
        # The first sideways move that no bend of the road explains, traced back to where it began.
        moved = np.abs(offsets - offsets[0])
        side, step = (1 if offsets[0] > offsets[-1] else -1), _onset(moved, 0.02)
        found["lateral_speed"] = float(sideways.max())
    elif template == "hard-brake":
        step = _onset(speeds[0] * np.arange(scene.steps) / RATE - np.r_[0, speeds.cumsum()] / RATE, 0.005)
        found["deceleration"] = float(-np.diff(speeds).min()) * RATE
    else:
        step = _onset(np.r_[0, speeds.cumsum()] / RATE, 1e-4) if walks else 0.0
    asked = scene.scenario.solved.get("side") if scene.scenario else None
    names = {kerb: "near", -kerb: "far"} if asked in ("near", "far") else {1: "left", -1: "right"}
    found["side"] = names[side]
    if step is not None:
        ahead = np.interp(step, np.arange(scene.steps), stations - route.locate(ego[:, :2])[0])
        found |= {"start": step / RATE, "gap": float(ahead) - (scene.ego.size[0] + target.size[0]) / 2}
    bends = np.abs(wrap(np.diff(ego[:, 3]))) / (np.linalg.norm(np.diff(ego[:, :2], axis=0), axis=1) + 1e-3 / RATE)
    turning = bends[bends > 0.8 * bends.max()]
    return found | {"radius": float(1 / np.median(turning)) if len(turning) else None}


def _onset(departure: np.ndarray, least: float) -> float | None:
    """The step from which a departure grows with the square of time."""
    step = int((departure > least).argmax())
    if not 0 < step < len(departure) - 1 or departure[step + 1] <= departure[step]:
        return None
    now, then = np.sqrt(departure[step : step + 2])
    return max(float(step - now / (then - now)), 0.0)


def _impact(scene: Scene, target: Actor, side: int, corner: bool) -> float | None:
    """Where across the ego the target's centre, or its leading corner, is at first contact, in percent from `side`."""
    ego, other = scene.ego.track.during(0, scene.steps), target.track.during(0, scene.steps)
    step = encounter(ego, np.array(scene.ego.size), other, np.array(target.size))[1]
    if math.isnan(step):
        return None
    own, pose = (np.array(Track(poses).at(step)) for poses in (ego, other))
    points = turned((corners(plan_boxes(pose, target.size)) if corner else pose[None, :2]) - own[:2], -own[3])
    return float(50 - side * 100 * points[points[:, 0].argmin(), 1] / scene.ego.size[1])
