"""Playing the scripts again after an edit, for long enough to see them out. Diffusion's tracks are left as they are."""

import math
from dataclasses import replace

from lw_core.progress import Progress, silent
from lw_core.scene.actor import Actor
from lw_core.scene.classes import MOVERS
from lw_core.scene.edits import lengthened
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.blocks import blocks, clock_time
from lw_core.scene.storyboard.paths import is_solved
from lw_core.simulation.paths.solving import planned
from lw_core.simulation.playing import AFTERWARDS, LONGEST, SHORTEST, needs_diffusion, play
from lw_core.simulation.simulation import played_for


def rehearsed(scene: Scene, least: float, progress: Progress = silent) -> Scene:
    """It lasts at least `least` seconds, and stays out of date if diffusion or a template has a part in it."""
    is_staged = bool(scene.scenario and scene.scenario.template)
    if is_staged:
        played = play(scene, scene.seconds, progress=progress)
    elif scene.storyboard.stop:
        played = play(scene, longest=max(2 * scene.seconds, LONGEST), progress=progress)
    else:
        seconds = max(least or SHORTEST, min(math.ceil(_needed(scene)), LONGEST))
        played = play(_carried_on(scene, round(seconds * RATE) + 1), seconds, progress=progress)
    movers = {
        i: actor for i, actor in scene.actors.items() if actor.label in MOVERS and actor.controller != "recording"
    }
    if is_staged or needs_diffusion(replace(scene, actors=movers)):
        return replace(played, stale_from=min(scene.stale_from or 0, played.steps - 1))
    is_driven = scene.scenario and scene.ego.controller == "script"
    return (
        replace(played, scenario=replace(scene.scenario, driver="replay")) if is_driven and scene.scenario else played
    )


def _needed(scene: Scene) -> float:
    """Up to the meetings or, with none, to the end of each path; and past whatever starts on the clock."""
    plans, meetings = planned(scene, played_for)
    times = [each.solution.time + AFTERWARDS for each in meetings if each.solution]
    times = times or [plan.timetable.time_at(plan.way.marks[-1]) + 0.5 for plan in plans.values()]
    clocks = (clock_time(block.event.start) for block in blocks(scene.storyboard) if not is_solved(block.group))
    return max([*times, *(time + AFTERWARDS for time in clocks if time)], default=0.0)


def _carried_on(scene: Scene, steps: int) -> Scene:
    """Those who wait for diffusion go on as they were, so that they do not vanish from a longer scene."""

    def pinned(actor: Actor) -> Actor:
        return replace(actor, intent=replace(actor.intent, pinned=True), directed=True)

    waiting = [actor for actor in scene.actors.values() if actor.controller == "diffusion"]
    longer = lengthened(scene.with_actors(*map(pinned, waiting)), steps)
    return longer.with_actors(*(replace(actor, track=longer.actors[actor.id].track) for actor in waiting))
