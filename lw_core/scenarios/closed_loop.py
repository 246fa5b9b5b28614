"""Driving a scene in closed loop, for as long as its conflict takes."""

from dataclasses import replace
from typing import TYPE_CHECKING

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scenarios.blame import collisions
from lw_core.scenarios.criticality import Criticality
from lw_core.scenarios.drivers import Ego, name_of, new_driver
from lw_core.scenarios.drivers.careful import Careful
from lw_core.scenarios.plans import on_its_script, plan_ahead, planned_steps
from lw_core.scenarios.run import Run
from lw_core.scenarios.verdicts import road_failure
from lw_core.scenarios.verdicts.course import Course
from lw_core.scenarios.verdicts.ending import undecided
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Scenario
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.simulation.playing import needs_diffusion, play

if TYPE_CHECKING:
    from lw_core.generation.motion.controller import Diffusion
    from lw_core.models.weights import Models

LONGEST = 300
"""Seconds of one run."""
RUN_ON = 30
"""The most seconds that a run goes on past its plan for its conflict to be decided."""


def drive(
    scene: Scene,
    ego: Ego = "careful",
    *,
    seconds: float | None = None,
    seed: int = 0,
    models: "Models | None" = None,
    progress: Progress = silent,
) -> Scene:
    """Let a driver take the ego along its planned track. The plan is kept, so that another driver can try it.

    The run lasts as long as the plan, and then until its conflict is decided, unless `seconds` fixes its length.
    """
    return driven(scene, ego, seed, models, progress, seconds)[0]


def driven(
    scene: Scene,
    ego: Ego,
    seed: int,
    models: "Models | None",
    progress: Progress = silent,
    seconds: float | None = None,
) -> tuple[Scene, Run]:
    scene = _planned(on_its_script(scene))
    stop, scenario = planned_steps(scene), scene.scenario or Scenario()
    length = (stop - 1) / RATE if seconds is None else seconds
    longest = MAX_SECONDS if scene.storyboard.stop else LONGEST
    if not (length <= longest and (seconds is None or seconds >= 1)):
        raise LatentWorldError(f"a closed-loop run lasts from 1 to {longest} s, not {length:g}")
    driver = new_driver(ego, seed, models)
    # Outside a template, a replay that went on would be made up.
    open_ended = "seconds" not in scenario.settings and (driver or scenario.template)
    limit = round((min(length + RUN_ON, longest) if seconds is None and open_ended else length) * RATE) + 1
    run = Run(scene, driver, 0, min(stop, limit), limit=limit, lengthened=plan_ahead)

    def is_over(so_far: Scene) -> bool:
        return seconds is None and _decided(so_far)

    run.play(_traffic(replace(run.waiting(), steps=stop), seed, models), progress, is_over)
    run.run_on(is_over, progress)
    result = run.finished()
    return replace(result, scenario=replace(result.scenario or scenario, driver=name_of(ego))), run


def _planned(scene: Scene) -> Scene:
    """A scripted ego's plan is what its script does, so that is played first if an edit has outdated it."""
    if scene.ego.controller != "script" or (scene.stale_from is None and scene.steps > 1):
        return scene
    played = play(scene, (planned_steps(scene) - 1) / RATE if scene.scenario and scene.scenario.template else None)
    told = (actor for actor in played.actors.values() if actor.controller == "script")
    return replace(scene.with_actors(*told), steps=played.steps)


def _traffic(scene: Scene, seed: int, models: "Models | None") -> "Diffusion | None":
    """None, and so no network, where a storyboard moves everybody."""
    if not needs_diffusion(scene):
        return None
    from lw_core.generation.loading import load_models
    from lw_core.generation.motion.controller import Diffusion

    return Diffusion(models or load_models(), [seed], reacting=bool(scene.source.format))


def careful_avoids(scene: Scene, found: Criticality) -> bool | None:
    """Whether the careful driver, on the ego's plan, gets past the critical moment with no collision that is its fault.

    Triggers fire for it, but the others keep their tracks. None where the ego has no motion to follow, or the
    conflict is not decided by the plan's end.
    """
    moment = round(found.critical.time * RATE) if found.critical else 0
    start, stop = moment - 15 * RATE if moment > 30 * RATE else 0, min(planned_steps(scene), moment + 30 * RATE)
    staged = bool(scene.storyboard or (scene.scenario and scene.scenario.template)) and not start
    try:
        run = Run(scene, Careful(), start, stop, limit=stop + staged * RUN_ON * RATE)
    except LatentWorldError:
        return None
    run.play()
    run.run_on(_decided)
    result = run.so_far()
    hits = collisions(result)
    if any(hit.at_fault for hit in hits):
        return False
    return None if not hits and undecided(Course(result), bystanders=False) else True


def _decided(scene: Scene) -> bool:
    course = Course(scene)
    return bool(collisions(scene) or road_failure(course) or not undecided(course))
