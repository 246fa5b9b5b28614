"""Playing the scripts again after an edit, for long enough to see them out. Diffusion's tracks are left as they are."""

import math
from dataclasses import replace
from functools import partial

from lw_core.progress import Progress, silent
from lw_core.scene.actor import Actor
from lw_core.scene.classes import MOVERS
from lw_core.scene.edits import lengthened
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.schedule import cue_of, schedule
from lw_core.scene.storyboard.blocks import blocks, clock_time
from lw_core.scene.storyboard.paths import is_solved
from lw_core.scene.storyboard.pruning import unsolved
from lw_core.simulation.paths.solving import planned, with_only
from lw_core.simulation.playing import AFTERWARDS, LONGEST, SHORTEST, needs_diffusion, play
from lw_core.simulation.simulation import played_for

PATIENCE = 60
"""Seconds for which the scripts are tried out, to see when their conditions come true."""
SETTLING = 0.5
"""Seconds that are shown after a path or an action has ended."""


def rehearsed(scene: Scene, least: float, progress: Progress = silent, *, tries_out: bool = True) -> Scene:
    """It lasts at least `least` seconds, and stays out of date if diffusion or a template has a part in it.

    Unless it `tries_out` the scripts first, it grows only for what goes by the clock.
    """
    is_staged = bool(scene.scenario and scene.scenario.template)
    if is_staged:
        played = play(scene, scene.seconds, progress=progress)
    elif scene.storyboard.stop:
        played = play(scene, longest=max(2 * scene.seconds, LONGEST), progress=progress)
    else:
        seconds = max(least or SHORTEST, min(math.ceil(_needed(scene, tries_out and least < PATIENCE)), LONGEST))
        played = play(_carried_on(scene, round(seconds * RATE) + 1), seconds, progress=progress)
    if is_staged or _waits_for_diffusion(scene):
        return replace(played, stale_from=min(scene.stale_from or 0, played.steps - 1))
    is_driven = scene.scenario and scene.ego.controller == "script"
    return (
        replace(played, scenario=replace(scene.scenario, driver="replay")) if is_driven and scene.scenario else played
    )


def rehearsed_in_part(scene: Scene, unedited: Scene, last: Scene, progress: Progress = silent) -> Scene:
    """For the eye, during a drag: those whom the edit cannot affect keep the tracks that they have in `last`.

    It is no shorter than `last`, and its outcome tells only of the others.
    """
    storyboard, rehearse = scene.storyboard, partial(rehearsed, least=last.seconds, progress=progress, tries_out=False)
    if last.storyboard.outcome is None or storyboard.stop or (scene.scenario and scene.scenario.template):
        return rehearse(scene)
    edited = {path.actor for path in storyboard.paths if path is not unedited.storyboard.path(path.actor)}
    edited |= {i for i, actor in scene.actors.items() if actor is not unedited.actors.get(i)}
    played = rehearse(with_only(scene, edited))
    if len(played.actors) < len(scene.actors) and played.steps != last.steps:
        return rehearse(scene)
    return replace(
        played,
        actors={i: played.actors.get(i) or last.actors[i] for i in scene.actors},
        storyboard=replace(storyboard, meetings=played.storyboard.meetings, outcome=played.storyboard.outcome),
        stale_from=scene.stale_from if _waits_for_diffusion(scene) else None,
    )


def _waits_for_diffusion(scene: Scene) -> bool:
    movers = {
        i: actor for i, actor in scene.actors.items() if actor.label in MOVERS and actor.controller != "recording"
    }
    return needs_diffusion(replace(scene, actors=movers, storyboard=unsolved(scene.storyboard)))


def _needed(scene: Scene, tries_out: bool) -> float:
    """Up to the meetings or, with none, to the end of each path; and past each action."""
    plans, meetings = planned(scene, played_for)
    times = [each.solution.time + AFTERWARDS for each in meetings if each.solution]
    own = [block for block in blocks(scene.storyboard) if not is_solved(block.group)]
    slots = []
    if tries_out and (own or any(plan.path.start for plan in plans.values())):
        slots = schedule(play(_carried_on(with_only(scene, set()), PATIENCE * RATE + 1), PATIENCE))
    cues = {i: cue.start for i, plan in plans.items() if (cue := cue_of(plan.path, slots)) and cue.firings}
    ends = (cues.get(i, 0.0) + plan.timetable.time_at(plan.way.marks[-1]) for i, plan in plans.items())
    times = times or [end + SETTLING for end in ends]
    firings = [slot.firings[0] for slot in slots if slot.firings and not slot.block.is_solved]
    starts = [*(clock_time(block.event.start) for block in own), *(each.start for each in firings)]
    times += [each.end + SETTLING for each in firings if each.end]
    return max([*times, *(start + AFTERWARDS for start in starts if start)], default=0.0)


def _carried_on(scene: Scene, steps: int) -> Scene:
    """Those who wait for diffusion go on as they were, so that they do not vanish from a longer scene."""

    def pinned(actor: Actor) -> Actor:
        return replace(actor, intent=replace(actor.intent, pinned=True), directed=True)

    waiting = [actor for actor in scene.actors.values() if actor.controller == "diffusion"]
    longer = lengthened(scene.with_actors(*map(pinned, waiting)), steps)
    return longer.with_actors(*(replace(actor, track=longer.actors[actor.id].track) for actor in waiting))
