"""Giving any actor a trigger: a time, or a distance or a TTC from the ego."""

from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.plans import plan_of, planned_steps, with_plan
from lw_core.scene.actor import EGO
from lw_core.scene.edits import off_its_track_story
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.ego_triggers import TRIGGERS, first_event, start_on, track_story, with_start
from lw_core.scene.track import Track
from lw_core.simulation.from_tracks import scripted_from_track


def set_trigger(scene: Scene, actor_id: int, kind: str | None, value: float = 0.0) -> Scene:
    """In the next `drive`, let a trigger start an actor's first event or, if it has none, the action in its track.

    That action begins where the actor first changes speed or course. A `kind` of None removes the trigger.
    """
    actor, plan = scene.actor(actor_id), plan_of(scene, actor_id)
    if actor_id == EGO:
        raise LatentWorldError("the ego has a driver, not a trigger")
    if kind is not None and kind not in TRIGGERS:
        raise LatentWorldError(f"'{kind}' is not a trigger; choose from {', '.join(TRIGGERS)}")
    if not 0 <= value <= 1000:
        raise LatentWorldError("a trigger's value must be from 0 to 1000")
    step = _first_change(plan.track) if plan.trigger_step is None else plan.trigger_step
    from_track = any(story.name == track_story(actor_id) for story in scene.storyboard.stories)
    if actor.controller == "script" and not from_track and (found := first_event(scene.storyboard, actor_id)):
        start = start_on(kind, step / RATE if kind is None else value, actor_id)
        scene = replace(scene, storyboard=with_start(scene.storyboard, found[1], start))
        return with_plan(scene, actor_id, plan.track, step)
    if kind is None:
        return off_its_track_story(scene.with_actors(replace(actor, track=plan.track)), actor_id)
    if len(plan.track.poses) < 3 or np.isnan(plan.track.poses).any():
        raise LatentWorldError(f"actor {actor_id} needs motion without gaps before it can have a trigger")
    leaves = plan.track.stop < planned_steps(scene)
    scene = scripted_from_track(scene, actor_id, plan.track, step, start_on(kind, value, actor_id), leaves=leaves)
    return with_plan(scene, actor_id, plan.track, step)


def _first_change(track: Track) -> int:
    moves = np.diff(track.poses[:, :2], axis=0) * RATE
    return track.start + (int((np.linalg.norm(moves - moves[0], axis=1) > 0.02).argmax()) if len(moves) else 0)
