"""A template's parameters as measured from the scene's tracks, beside what was asked for."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lw_core.roads.queries import locate
from lw_core.scenarios.contact import encounter
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.parameters import KMH, TEMPLATES
from lw_core.scenarios.plans import plan_ahead, plan_of
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Scenario, Setting
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.ego_triggers import trigger_of
from lw_core.scene.track import Track, turned, wrap

Point = Literal["centre", "corner", "bumper"]
"""Of the target: its middle, or the corner or the middle of the bumper that is nearest to the ego."""
Size = tuple[float, float, float]
Found = dict[str, Setting | None]

WALKS = ("crossing-pedestrian", "occluded-child", "turn-into-pedestrian")
CROSSINGS = (*WALKS, "crossing-car", "crossing-cyclist", "red-light-runner")
LANE_CHANGES = ("cut-in", "cut-out", "merge")
BEYOND_THE_PLAN = 30
"""Seconds for which the ego's route is led on, since a target can be further along the road than the ego gets."""
CENTRED = 0.02
"""In metres. A target that is nearer than this to the ego's middle overlaps it fully."""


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
    cast = [scene.actors[i] for i in scenario.cast if i in scene.actors]
    # A cut-out's lead car acts, and road works are measured by their cones.
    needed = {"cut-out": 2, "road-works": len(scenario.cast)}.get(scenario.template, 1)
    is_whole = cast and tuple(actor.id for actor in cast[:needed]) == scenario.cast[:needed]
    found = _measured(scene, scenario, cast) if is_whole else {}
    return [
        Outcome(p.name, p.unit, scenario.solved.get(p.name), found.get(p.name)) for p in TEMPLATES[scenario.template]
    ]


def impact_offset(ego: np.ndarray, ego_size: Size, other: np.ndarray, size: Size, point: Point) -> float | None:
    """How far to the ego's left a point of the target is at first contact, from the poses (T, 6) of both."""
    step = encounter(ego, np.array(ego_size), other, np.array(size))[1]
    if math.isnan(step):
        return None
    own, pose = (np.array(Track(poses).at(step)) for poses in (ego, other))
    if point == "corner":
        points = corners(plan_boxes(pose, size))
    else:
        points = pose[:2] + turned(np.outer([-1, 1], [size[0] / 2 * (point == "bumper"), 0.0]), pose[3])
    local = turned(points - own[:2], -own[3])
    return float(local[local[:, 0].argmin(), 1])


def overlap_at(offset: float, ego_width: float, width: float) -> float:
    """NCAP's, of a target that is so far to the ego's left."""
    return 100.0 if abs(offset) < CENTRED else math.copysign(50 + 100 * (width / 2 - abs(offset)) / ego_width, offset)


def turn_radius(poses: np.ndarray) -> float | None:
    """Where poses (T, 6) turn most tightly."""
    bends = np.abs(wrap(np.diff(poses[:, 3]))) / (np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1) + 1e-3 / RATE)
    turning = bends[bends > 0.8 * bends.max()]
    return float(1 / np.median(turning)) if len(turning) else None


def _measured(scene: Scene, scenario: Scenario, cast: list[Actor]) -> Found:
    template, target = scenario.template, cast[0]
    mover = cast[-1] if template == "cut-out" else target
    ego, other = scene.ego.track.during(0, scene.steps), mover.track.during(0, scene.steps)
    if scene.steps < 5 or np.isnan([ego, other]).any():
        return {}
    plan, trigger = plan_of(scene, EGO).track.poses, trigger_of(scene.storyboard, target.id)
    route = Lane.of_track(plan_ahead(scene, plan, len(plan) + BEYOND_THE_PLAN * RATE))
    stations, offsets = route.locate(other[:, :2])
    speeds = np.linalg.norm(np.diff(other[:, :2], axis=0), axis=1) * RATE
    from_rest, side, step = template in (*WALKS, "reversing-car"), 1 if offsets[0] > 0 else -1, None
    travel = np.r_[0, speeds.cumsum()] / RATE
    found: Found = {
        "ego_speed": float(np.linalg.norm(ego[1, :2] - ego[0, :2])) * RATE * KMH,
        "target_speed": float(speeds.max() if from_rest else speeds[0]) * KMH,
        "seconds": scene.seconds,
        "trigger": trigger.kind if trigger else None,
        "radius": turn_radius(ego),
        "turn": _side(scene, scenario.solved.get("turn"), wrap(np.diff(ego[:, 3])).sum()),
        "distance": float(travel[-1]),
        **_impact(scene, template, target, side),
    }
    if template in LANE_CHANGES:
        # Lanes need not be parallel, so the change begins where the car leaves the middle of its own.
        step = _onset(np.nan_to_num(locate(scene.roads, other[:, :2]).distance), 0.02)
        first = int(step or 0)
        # Past its end the route runs straight on, where the road need not.
        on_route = offsets[first:][stations[first:] <= max(route.stations[-1], *stations[first : first + 2])]
        found["lateral_speed"] = float(np.abs(np.diff(on_route)).max()) * RATE
        side = (on_route[0] - on_route[-1]) * (-1 if template == "cut-out" else 1)
    elif template == "hard-brake":
        step = _onset(speeds[0] * np.arange(scene.steps) / RATE - travel, 0.005)
        found["deceleration"] = float(-np.diff(speeds).min()) * RATE
    else:
        step = _onset(travel, 1e-4) if from_rest else 0.0
    found["side"] = _side(scene, scenario.solved.get("side"), side)
    if step is not None:
        here, there = (np.interp(step, np.arange(scene.steps), s) for s in (route.locate(ego[:, :2])[0], stations))
        found |= {"start": step / RATE, "gap": float(there - here) - (scene.ego.size[0] + mover.size[0]) / 2}
        blocked = float(route.locate(target.track.poses[0, :2])[0])
        found["obstacle_gap"] = blocked - float(there) - (mover.size[0] + target.size[0]) / 2
    return found | (_works(route, cast[:-1]) if template == "road-works" else {})


def _side(scene: Scene, asked: Setting | None, leftwards: float) -> str:
    """In the words that the user chose."""
    if asked in ("near", "far"):
        return "near" if (leftwards > 0) == (scene.side == "left") else "far"
    return "left" if leftwards > 0 else "right"


def _onset(departure: np.ndarray, least: float) -> float | None:
    """The step from which a departure grows with the square of time."""
    step = int((departure > least).argmax())
    if not 0 < step < len(departure) - 1 or departure[step + 1] <= departure[step]:
        return None
    now, then = np.sqrt(departure[step : step + 2])
    return max(float(step - now / (then - now)), 0.0)


def _impact(scene: Scene, template: str, target: Actor, side: int) -> Found:
    point: Point = "centre" if template in CROSSINGS else "corner" if template == "turn-across-path" else "bumper"
    ego, other = scene.ego.track.during(0, scene.steps), target.track.during(0, scene.steps)
    offset, width = impact_offset(ego, scene.ego.size, other, target.size, point), scene.ego.size[1]
    if offset is None:
        return {}
    origin = side if point == "centre" else 1 if scene.side == "left" else -1
    return {"impact": 50 - origin * 100 * offset / width, "overlap": overlap_at(offset, width, target.size[1])}


def _works(route: Lane, cones: list[Actor]) -> Found:
    stations, offsets = route.locate(np.array([cone.first_pose[:2] for cone in cones]))
    stations, offsets = np.sort(stations), offsets[stations.argsort()]
    # The taper ends where the cones stop closing in.
    corner = int((np.abs(np.diff(offsets)) < 0.5 * abs(offsets[1] - offsets[0])).argmax())
    return {"taper": float(stations[corner] - stations[0]), "length": float(stations[-1] - stations[corner])}
