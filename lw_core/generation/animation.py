"""Motion for a whole scene, and other futures for one actor."""

import itertools
import warnings
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from lw_core.errors import LatentWorldError, MissedOrderWarning
from lw_core.generation.codec import adopted
from lw_core.generation.loading import load_models, random
from lw_core.generation.motion.controller import Diffusion
from lw_core.generation.motion.draws import STRATA
from lw_core.generation.motion.rollout import Rollout
from lw_core.generation.motion.starts import prepared
from lw_core.generation.outpainting import next_window, outpainted
from lw_core.generation.streets import densities
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent, within
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import missed_orders
from lw_core.scene.scene import MAX_SECONDS, Scene, Source
from lw_core.scene.track import Track
from lw_core.simulation.appointments import with_appointments, without_appointments
from lw_core.simulation.simulation import Simulation

LONGEST_REPEATED = 15.0
"""A run of up to this many seconds that made new ground is made again on it.

Actors react to ground that is there from the start, so the same seed would otherwise give something else next time.
"""
PASSES = (0.0, 0.75, 0.95, 1.0)
"""How often a run is made at most, as each time's share of the progress."""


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
    the scene's edge. Without `repair`, no rule brakes for G_M, and no script meets a waypoint that G_M missed.
    """
    _check(scene, seconds, keep)
    models = models or load_models()
    run = partial(_rolled_out, seconds=seconds, seed=seed, keep=keep, outpaint=outpaint, repair=repair, models=models)
    scene = adopted(scene, models)
    result = run(scene, progress=progress)
    if repair and (scripted := with_appointments(scene, result, keep)):
        return without_appointments(run(scripted, progress=within(progress, 1, 1)), scene)
    return result


def _rolled_out(
    scene: Scene,
    *,
    seconds: float,
    seed: int,
    keep: int,
    outpaint: bool,
    repair: bool,
    models: Models,
    progress: Progress,
) -> Scene:
    last = keep + max(round(seconds * RATE), 1)
    has_traffic = "layout" in scene.seeds or scene.conditions.traffic is not None
    density = densities(scene.conditions, scene.seeds.get("layout", seed))[0] if outpaint and has_traffic else 0.0
    shares = PASSES if outpaint and seconds <= LONGEST_REPEATED else (0.0, 1.0)
    for start, end in itertools.pairwise(shares):
        rollout = Rollout(scene, keep, seed, models, repair=repair, endless=outpaint, density=density)
        report = within(progress, start, end)
        while rollout.step < last:
            report((rollout.step - keep) / (last - keep), "Motion")
            ego = rollout.ego
            while outpaint and ego[3] > 0.1 and (first := next_window(rollout.scene, ego, 2 + 0.6 * ego[3])):
                report((rollout.step - keep) / (last - keep), "New ground")
                standing, step = rollout.boxes(), rollout.step + 1
                rollout.extend(*outpainted(rollout.scene, first, standing, step, seed, models, rollout.frontier))
            rollout.advance(last - rollout.step)
        result = rollout.finished()
        if result.background is scene.background:
            break
        scene = replace(result, stale_from=scene.stale_from)
    return result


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
    """Other tracks for one actor from step `keep` on, while everyone else keeps theirs. It is never parked."""
    actor, moving = scene.actor(actor_id), scene.steps > keep + 1
    # One that was added since the last run has no motion to keep, and would block the road for good.
    waiting = {i for i, other in scene.actors.items() if scene.stale_from is not None and other.stands}
    scene = _pinned_but(scene, waiting) if moving else scene
    scene = scene.with_actors(replace(actor, intent=replace(actor.intent, pinned=False, parked=False)))
    last, models = scene.steps - 1 if moving else keep + 8 * RATE, models or load_models()
    _check(scene, (last - keep) / RATE, keep)
    first, scene = 1 + STRATA * int(random(seed, "motion").integers(2**59)), prepared(adopted(scene, models), keep)
    diffusion = Diffusion(models, range(first, first + count), driving=[actor_id])
    simulation, tracks = Simulation([scene] * count, {"diffusion": diffusion}, start=keep), []
    for step in range(keep, last if count else keep):
        progress((step - keep) / (last - keep), "Motion")
        diffusion.take_over(simulation)
        simulation.step()
    for number in range(count):
        run = simulation.scene(number)
        tracks.append(run.actors[actor_id].track)
        for miss in missed_orders(run):
            if miss.actor == actor_id:
                warnings.warn(f"in future {number + 1}, {miss}", MissedOrderWarning, stacklevel=2)
    return tracks


def animate_newcomers(
    scene: Scene, ids: Collection[int], *, seed: int = 0, models: Models | None = None, progress: Progress = silent
) -> Scene:
    """Motion for actors that were added to a scene whose motion was up to date. Everyone else keeps their track.

    A newcomer that one of those would run into is left out.
    """
    held = replace(_pinned_but(scene, ids), source=Source())
    run = animate(held, scene.seconds, seed=seed, outpaint=False, models=models, progress=progress)
    others = [actor for actor in scene.actors.values() if actor.id not in ids]
    boxes = np.array([plan_boxes(actor.track.during(0, scene.steps), actor.size) for actor in others])
    moved = (run.actors[number] for number in ids)
    clear = [a for a in moved if not (separation(plan_boxes(a.track.during(0, scene.steps), a.size), boxes) < 0).any()]
    return replace(scene, actors={actor.id: actor for actor in (*others, *clear)}, stale_from=None)


def _pinned_but(scene: Scene, free: Collection[int]) -> Scene:
    held = (actor for actor in scene.actors.values() if actor.id not in free)
    return scene.with_actors(*(replace(actor, intent=replace(actor.intent, pinned=True)) for actor in held))


def _check(scene: Scene, seconds: float, keep: int) -> None:
    if not 0 <= keep < scene.steps:
        raise LatentWorldError(f"the scene has {scene.seconds:g} s of motion, so {keep / RATE:g} s cannot be kept")
    if not 0 < seconds <= MAX_SECONDS - keep / RATE:
        raise LatentWorldError(f"motion must last more than 0 s, and a scene at most {MAX_SECONDS} s")
    if scene.background.pending:
        raise LatentWorldError("part of the scene is still a layout; regenerate its geometry first")
