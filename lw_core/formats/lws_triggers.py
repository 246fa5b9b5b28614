"""Format 1 kept a planned track and a trigger for each actor of a scenario. They become a storyboard."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lw_core.scene.actor import EGO, Intent
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import checksum
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.ego_triggers import start_on
from lw_core.scene.track import Pose, Track
from lw_core.simulation.from_tracks import scripted_from_track
from lw_core.simulation.playing import play


def with_storyboard(scene: Scene, triggers: Mapping[int, tuple[str, float]], home: Pose | None) -> Scene:
    """Every track stays as it is. `triggers` are kinds and values by actor, and `home` is where the ego stood."""
    assert scene.scenario
    # A plan lapsed when its actor was edited or unpinned.
    plans = {
        i: plan
        for i, plan in scene.scenario.plans.items()
        if i in scene.actors and scene.actors[i].intent.pinned and plan.checksum == checksum(scene.actors[i].track)
    }
    scenario = scene.scenario
    if scenario.template and not scenario.own_ego:
        stood = Track.standing(home if home and EGO in plans else scene.ego.first_pose)
        scenario = replace(scenario, own_ego=replace(scene.ego, track=stood, intent=Intent()))
    scene, stop = replace(scene, scenario=scenario), plans[EGO].track.stop if EGO in plans else scene.steps
    for actor, (track, step) in ((i, (plan.track, plan.trigger_step)) for i, plan in plans.items() if i != EGO):
        if (actor in triggers or actor in scenario.cast) and len(track.poses) > 2 and np.isfinite(track.poses).all():
            kind, value = triggers.get(actor, (None, track.start / RATE))
            start = start_on(kind, value, actor)
            scene = scripted_from_track(scene, actor, track, step or track.start, start, leaves=track.stop < stop)
    if not scene.storyboard or scene.steps < 2:
        return scene
    # The file does not say when its triggers fired.
    outcome = play(scene, scene.seconds).storyboard.outcome
    return replace(scene, storyboard=replace(scene.storyboard, outcome=outcome))
