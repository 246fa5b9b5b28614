"""Putting a scenario into another scene: its cast and storyboard carried over, and the traffic moved around it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation import animate, regenerate
from lw_core.generation.codec import adopted
from lw_core.generation.loading import load_models
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent, within
from lw_core.scenarios.bystanders import in_the_way, met_by
from lw_core.scenarios.library.anchors import Point
from lw_core.scenarios.library.carrying import renumbered
from lw_core.scenarios.library.fitting import AnchorKind, Fit, fitted
from lw_core.scenarios.library.original import Original, cast_of
from lw_core.scenarios.library.scenery import with_scenery
from lw_core.scenarios.library.shelf import open_from_library
from lw_core.scenarios.staging import REFITS, cleared
from lw_core.scenarios.templates.extending import seen_along, with_longer_road
from lw_core.scene.actor import EGO
from lw_core.scene.edits import MAX_COORDINATE, lengthened
from lw_core.scene.scenario import Scenario
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.story import Storyboard
from lw_core.simulation.playing import needs_diffusion, play


def apply_scenario(
    scene: Scene,
    scenario: str | Scene,
    *,
    at: Sequence[float] | None = None,
    anchor: AnchorKind | None = None,
    seed: int = 0,
    outpaint: bool = True,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """The scene with a scenario of the library, or that of another scene, in place of its own.

    On a lane, the ego starts `at` that x and y. At a junction, it comes by the arm nearest to it. With no place, the
    nearest to the ego that fits is taken. `scene.scenario.notes` says what differs from the original.
    """
    if at is not None and not (len(at) == 2 and np.abs(at).max() <= MAX_COORDINATE):
        raise LatentWorldError("a place is x and y, in metres")
    source, models = open_from_library(scenario) if isinstance(scenario, str) else scenario, models or load_models()
    original, scene = Original(source), adopted(cleared(scene), models)
    if scene.background.pending:
        raise LatentWorldError("part of the scene is still a layout; regenerate its geometry first")
    replaced = cast_of(scene) - {EGO}
    notes = ["it takes the place of the scenario that was here"] if replaced or scene.storyboard.stories else []
    others = {number: actor for number, actor in scene.actors.items() if number not in replaced}
    bare = replace(scene, actors=others, storyboard=Storyboard(), scenario=None)
    place = None if at is None else (float(at[0]), float(at[1]))
    try:
        fit = _with_room(original, bare, anchor, place, seed, models if outpaint else None, within(progress, 0, 0.7))
    except LatentWorldError as error:
        raise LatentWorldError(f"“{source.name}” does not fit{' there' if place else ''}: {error}") from error
    played, left_out = with_scenery(original, fit.played, fit.frame)
    result, removed = _with_traffic(fit._replace(played=played), seed, models, within(progress, 0.7, 1))
    notes += [f"{removed} of the other actors had to make way, and were removed"] * bool(removed)
    return replace(result, scenario=Scenario(notes=(*fit.notes, *left_out, *notes)))


def _with_room(
    original: Original,
    scene: Scene,
    anchor: AnchorKind | None,
    at: Point | None,
    seed: int,
    models: Models | None,
    progress: Progress,
) -> Fit:
    """Without models, on the roads and the ground that there are."""
    grow = partial(with_longer_road, seed=seed, models=models) if models else None
    fit = fitted(original, scene, anchor, at, grow, within(progress, 0, 0.3))
    for _ in range(REFITS if models else 0):
        assert models
        scene = seen_along(fit.scene, fit.played.ego.track, seed, models, within(progress, 0.3, 1))
        if scene is fit.scene:
            break
        # New ground can bring side roads, which cut the lanes and rename them.
        fit = fitted(original, scene, anchor, at, progress=within(progress, 1, 1))
    return fit


def _with_traffic(fit: Fit, seed: int, models: Models, progress: Progress) -> tuple[Scene, int]:
    """And how many of the scene's own actors were removed."""
    staged = renumbered(replace(fit.played, next_id=fit.scene.next_id))
    cast, names = list(staged.actors.values()), {actor.name for actor in staged.actors.values()}
    others = [actor for actor in lengthened(fit.scene, staged.steps).actors.values() if actor.id != EGO]
    others = [replace(a, name="") if a.name in names else a for a in others if a.track.start < staged.steps]
    gone = in_the_way(cast, others, staged.steps)
    scene = staged.with_actors(*(actor for actor in others if actor.id not in gone))
    scene = regenerate(scene, actors=[a.id for a in cast if a.shape is None], seed=seed, models=models)
    if not needs_diffusion(scene):
        return play(scene, scene.seconds, progress=progress), len(gone)
    scene = animate(scene, scene.seconds, seed=seed, outpaint=False, models=models, progress=progress)
    cast, others = ([a for a in scene.actors.values() if (a.id in staged.actors) == own] for own in (True, False))
    intruders = met_by(cast, others, scene.steps)
    actors = {number: actor for number, actor in scene.actors.items() if number not in intruders}
    return replace(scene, actors=actors), len(gone) + len(intruders)
