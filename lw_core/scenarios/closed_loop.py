"""Driving a scene in closed loop, for as long as its conflict takes."""

from dataclasses import replace
from typing import TYPE_CHECKING

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scenarios.blame import collisions
from lw_core.scenarios.criticality import Criticality
from lw_core.scenarios.drivers import Ego, name_of, new_driver
from lw_core.scenarios.drivers.careful import Careful
from lw_core.scenarios.drivers.observation import Driver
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
    run = planned_run(scene, new_driver(ego, seed, models), seconds)
    run.play(traffic_for(run, seed, models), progress)
    return result_of(run, name_of(ego)), run


def planned_run(scene: Scene, driver: Driver | None, seconds: float | None = None) -> Run:
    """A run that has yet to be played."""
    scene = _planned(on_its_script(scene))
    stop, scenario = planned_steps(scene), scene.scenario or Scenario()
    length = (stop - 1) / RATE if seconds is None else seconds
    longest = MAX_SECONDS if scene.storyboard.stop else LONGEST
    if not (length <= longest and (seconds is None or seconds >= 1)):
        raise LatentWorldError(f"a closed-loop run lasts from 1 to {longest} s, not {length:g}")
    # Outside a template, a replay that went on would be made up.
    open_ended = "seconds" not in scenario.settings and (driver or scenario.template)
    limit = round((min(length + RUN_ON, longest) if seconds is None and open_ended else length) * RATE) + 1
    until = _decided if seconds is None else None
    return Run(scene, driver, 0, min(stop, limit), limit=limit, lengthened=plan_ahead, until=until)


def result_of(run: Run, driver: str) -> Scene:
    result = run.finished()
    return replace(result, scenario=replace(result.scenario or Scenario(), driver=driver))


def _planned(scene: Scene) -> Scene:
    """A scripted ego's plan is what its script does, so that is played first if an edit has outdated it."""
    if scene.ego.controller != "script" or (scene.stale_from is None and scene.steps > 1):
        return scene
    played = play(scene, (planned_steps(scene) - 1) / RATE if scene.scenario and scene.scenario.template else None)
    told = (actor for actor in played.actors.values() if actor.controller == "script")
    return replace(scene.with_actors(*told), steps=played.steps)


def traffic_for(run: Run, seed: int, models: "Models | None") -> "Diffusion | None":
    """None, and so no network, where a storyboard moves everybody."""
    if not needs_diffusion(run.waiting()):
        return None
    from lw_core.generation.loading import load_models
    from lw_core.generation.motion.controller import Diffusion

    return Diffusion(models or load_models(), [seed], reacting=bool(run.scene.source.format))


def careful_avoids(scene: Scene, found: Criticality) -> bool | None:
    """Whether the careful driver, on the ego's plan, gets past the critical moment with no collision that is its fault.

    Triggers fire for it, but the others keep their tracks. None where the ego has no motion to follow, or the
    conflict is not decided by the plan's end.
    """
    moment = round(found.critical.time * RATE) if found.critical else 0
    start, stop = moment - 15 * RATE if moment > 30 * RATE else 0, min(planned_steps(scene), moment + 30 * RATE)
    staged = bool(scene.storyboard or (scene.scenario and scene.scenario.template)) and not start
    try:
        run = Run(scene, Careful(), start, stop, limit=stop + staged * RUN_ON * RATE, until=_decided)
    except LatentWorldError:
        return None
    run.play()
    result = run.so_far()
    hits = collisions(result)
    if any(hit.at_fault for hit in hits):
        return False
    return None if not hits and undecided(Course(result), bystanders=False) else True


def _decided(scene: Scene) -> bool:
    course = Course(scene)
    return bool(collisions(scene) or road_failure(course) or not undecided(course))
