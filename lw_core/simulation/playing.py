"""Playing a scene's storyboard, with no driver and no diffusion."""

from itertools import chain

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.scene.storyboard.actions import ActivateControllerAction
from lw_core.simulation.simulation import Simulation

AFTERWARDS, SHORTEST, LONGEST = 3, 8, 120
"""With no stop trigger, a run lasts so many seconds beyond its last event, and within those bounds."""
_AT_ONCE = 1200 * RATE
"""The most steps, of all actors together, between two reports of progress."""


def play(
    scene: Scene, seconds: float | None = None, *, longest: float = MAX_SECONDS, progress: Progress = silent
) -> Scene:
    """Scripted actors do as they are told, and the others keep their tracks.

    It lasts for `seconds`, or else until the stop trigger fires, but no longer than `longest`.
    """
    if seconds is not None and not 0 < seconds <= MAX_SECONDS:
        raise LatentWorldError(f"a run must last more than 0 s, and at most {MAX_SECONDS} s")
    simulation, open_ended = Simulation([scene]), seconds is None and not scene.storyboard.stop
    script = simulation.worlds[0].script
    least = max(scene.steps - 1 if scene.storyboard.outcome is None else 0, SHORTEST * RATE)
    last = max(round((seconds or longest) * RATE), 1)
    last, step = min(last, max(least, LONGEST * RATE)) if open_ended else last, 0
    reported, stride = 0, max(_AT_ONCE // max(len(scene.actors), 4), 1)
    while step < last and not (seconds is None and _has_stopped(simulation, step)):
        if open_ended and (script is None or script.complete):
            last, open_ended = min(last, max(least, step + AFTERWARDS * RATE)), False
        if step >= reported:
            progress(step / last, "Playing the storyboard")
            reported = step + min(10 * RATE, stride)
        has_ended = seconds is None and simulation.stopped()
        step += simulation.run_ahead(1 if has_ended else min(last - step, stride))
    return simulation.scene()


def needs_diffusion(scene: Scene) -> bool:
    """False where a storyboard moves all that moves, from start to end."""
    later = (action.does for _, event in scene.storyboard.events() for action in event.actions)
    done = chain((each.action for each in scene.storyboard.init), later)
    handovers = (each for each in done if isinstance(each, ActivateControllerAction))
    told = all(actor.controller in ("script", "parked") for actor in scene.actors.values())
    return not told or any(each.controller == "diffusion" for each in handovers)


def _has_stopped(simulation: Simulation, step: int) -> bool:
    return step > 0 and simulation.stopped()
