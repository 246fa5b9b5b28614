"""Motion for a whole scene, and other futures for one actor."""

from dataclasses import replace

from lw_core.errors import LatentWorldError
from lw_core.generation.codec import adopted
from lw_core.generation.loading import load_models, random
from lw_core.generation.manners import STRATA
from lw_core.generation.outpainting import next_window, outpainted
from lw_core.generation.rollout import Rollout
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent, within
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.scene.track import Track


def animate(
    scene: Scene,
    seconds: float = 8.0,
    *,
    seed: int = 0,
    keep: int = 0,
    outpaint: bool = True,
    repair: bool = True,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """Keep steps 0 to `keep`, and generate `seconds` more.

    With `outpaint`, ground and traffic are added wherever the ego is about to see; without it, actors drive on past
    the scene's edge. Without `repair`, every actor follows G_M's first sample, with no ranking and no braking by rule.
    """
    if not 0 <= keep < scene.steps:
        raise LatentWorldError(f"the scene has {scene.seconds:g} s of motion, so {keep / RATE:g} s cannot be kept")
    if not 0 < seconds <= MAX_SECONDS - keep / RATE:
        raise LatentWorldError(f"motion must last more than 0 s, and a scene at most {MAX_SECONDS} s")
    if scene.background.pending:
        raise LatentWorldError("part of the scene is still a layout; regenerate its geometry first")
    models = models or load_models()
    rollout = Rollout(adopted(scene, models), keep, seed, models, repair)
    last = keep + max(round(seconds * RATE), 1)
    while rollout.step < last:
        progress((rollout.step - keep) / (last - keep), "Motion")
        ego = rollout.ego
        while outpaint and ego[3] > 0.1 and (first := next_window(rollout.scene, ego, 2 + 0.6 * ego[3])):
            progress((rollout.step - keep) / (last - keep), "New ground")
            rollout.extend(*outpainted(rollout.scene, first, rollout.boxes(), rollout.step + 1, seed, models))
        rollout.advance(last - rollout.step, retire=outpaint)
    return rollout.finished()


def futures(
    scene: Scene,
    actor_id: int,
    count: int = 4,
    *,
    seed: int = 0,
    keep: int = 0,
    models: Models | None = None,
    progress: Progress = silent,
) -> list[Track]:
    """Other tracks for one actor from step `keep` on, while everyone else keeps theirs."""
    actor, moving = scene.actor(actor_id), scene.steps > keep + 1
    others = [replace(other, intent=replace(other.intent, pinned=True)) for other in scene.actors.values()] * moving
    scene = scene.with_actors(*others, replace(actor, intent=replace(actor.intent, pinned=False, parked=False)))
    seconds = (scene.steps - 1 - keep) / RATE if moving else 8.0
    tracks, first = [], 1 + STRATA * int(random(seed, "motion").integers(2**59))
    for number in range(count):
        report = within(progress, number / count, (number + 1) / count)
        run = animate(scene, seconds, seed=first + number, keep=keep, outpaint=False, models=models, progress=report)
        tracks.append(run.actors[actor_id].track)
    return tracks
