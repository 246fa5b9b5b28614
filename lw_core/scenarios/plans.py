"""Plans: the tracks that a scene has when no driver takes the ego. A run keeps them, and is judged against them."""

from dataclasses import replace

import numpy as np

from lw_core.roads.queries import lane_at
from lw_core.scenarios.templates.ways import Stretch, Ways, holds
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Plan, Scenario, checksum
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track, wrap

_MOVING = 0.5
"""In m/s."""
_ALONG = 0.25
"""In radians: a pose that is less askew than this to a lane is driving along it."""


def plan_of(scene: Scene, actor_id: int) -> Plan:
    """The actor's plan if it still holds, and otherwise its track."""
    actor, plan = scene.actor(actor_id), scene.scenario.plans.get(actor_id) if scene.scenario else None
    own = checksum(actor.track)
    if plan and actor.controller in ("recording", "script") and plan.checksum == own:
        return plan
    return Plan(actor.track, own, plan.trigger_step if plan and actor.controller == "script" else None)


def with_plan(scene: Scene, actor_id: int, track: Track, trigger_step: int | None = None) -> Scene:
    """It holds for as long as the actor keeps its present track."""
    scenario, plan = scene.scenario or Scenario(), Plan(track, checksum(scene.actor(actor_id).track), trigger_step)
    return replace(scene, scenario=replace(scenario, plans={**scenario.plans, actor_id: plan}))


def on_its_script(scene: Scene) -> Scene:
    """A template's ego is pinned to what a driver did, so that new motion keeps it. A run unpins it."""
    ego = scene.ego
    if not (scene.scenario and scene.scenario.template and ego.scripted and ego.intent.pinned):
        return scene
    return scene.with_actors(replace(ego, intent=replace(ego.intent, pinned=False)))


def planned_steps(scene: Scene) -> int:
    """The scene's length before any run went on past its plan."""
    stop = plan_of(scene, EGO).track.stop
    if scene.storyboard.stop and scene.ego.controller == "script":
        return stop
    return min(scene.steps, stop) if scene.ego.track.stop >= scene.steps else scene.steps


def plan_ahead(scene: Scene, plan: np.ndarray, steps: int) -> np.ndarray:
    """The ego's plan (T, 6), led on along its lane at its last speed, up to `steps` or the road's end."""
    last, move = Pose(*plan[-1].tolist()), float(np.linalg.norm(plan[-1, :2] - plan[-2, :2]))
    travel = move * np.arange(steps - len(plan) + 1)
    if move * RATE < _MOVING:
        return np.concatenate([plan, np.tile(plan[-1], (len(travel) - 1, 1))])
    here = lane_at(scene.roads, last[:3], last.yaw)
    if here is None or abs(wrap(here.lane.line.heading(here.s) - last.yaw)) > _ALONG:
        return plan
    way, near = Ways(scene.roads, last).through(here.lane, here.s)
    start, t = map(float, way.foot(plan[-1, :2], near))
    s = way.after(start, travel, t)
    poses = np.tile(plan[-1], (len(s), 1))
    poses[:, :3], poses[:, 3] = way.line.position(s, t), wrap(way.line.heading(s))
    poses[:, 2] += last.z - poses[0, 2]
    return np.concatenate([plan, poses[1 : holds(Stretch("the ego", way, s, scene.ego.size[1])).steps]])
