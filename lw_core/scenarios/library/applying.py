"""Putting a scenario into another scene: its cast and storyboard carried over, and the traffic moved around it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation import animate, regenerate
from lw_core.generation.features.codec import adopted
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
from lw_core.scene.edits import MAX_COORDINATE, lengthened, remove
from lw_core.scene.orders import spoken_name
from lw_core.scene.scenario import Scenario
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.storyboard.pruning import interacting, unsolved
from lw_core.scene.storyboard.story import Storyboard
from lw_core.scene.storyboard.walking import parts
from lw_core.simulation.playing import needs_diffusion, play

MOST_NAMED = 5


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
    bystanders = _own_bystanders(scene)
    replaced = cast_of(scene) - bystanders - {EGO}
    names = [spoken_name(scene.actors[number]) for number in sorted(replaced)]
    whose = f", with {', '.join(names[:MOST_NAMED])}{' and more' * (len(names) > MOST_NAMED)}" * bool(names)
    notes = [f"it takes the place of the scenario that was here{whose}"] * bool(
        replaced or unsolved(scene.storyboard).stories
    )
    kept = _for_only(scene.storyboard, bystanders)
    others = {number: actor for number, actor in scene.actors.items() if number not in replaced}
    bare = replace(scene, actors=others, storyboard=Storyboard(), scenario=None)
    place = None if at is None else (float(at[0]), float(at[1]))
    try:
        fit = _with_room(original, bare, anchor, place, seed, models if outpaint else None, within(progress, 0, 0.7))
    except LatentWorldError as error:
        raise LatentWorldError(f"“{source.name}” does not fit{' there' if place else ''}: {error}") from error
    played, left_out = with_scenery(original, fit.played, fit.frame)
    result, removed = _with_traffic(fit._replace(played=played), kept, seed, models, within(progress, 0.7, 1))
    notes += [f"{removed} of the other actors had to make way, and were removed"] * bool(removed)
    return replace(result, scenario=Scenario(notes=(*fit.notes, *left_out, *notes)))


def _own_bystanders(scene: Scene) -> set[int]:
    """Those that the user placed in this very scene, and that have no part in its logic, meetings or parameters."""
    placed = {actor.id for actor in scene.actors.values() if actor.placed} - interacting(scene.storyboard) - {EGO}

    def is_plain(number: int) -> bool:
        values = (value for part in parts(_for_only(scene.storyboard, {number})) for value in vars(part).values())
        return not any(isinstance(value, Expression) for value in values)

    return set(filter(is_plain, placed))


def _for_only(storyboard: Storyboard, actors: Collection[int]) -> Storyboard:
    """Their first actions and paths."""
    return Storyboard(
        init=tuple(each for each in storyboard.init if each.actor in actors),
        entities=tuple(each for each in storyboard.entities if each.actor in actors),
        paths=tuple(each for each in storyboard.paths if each.actor in actors),
    )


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


def _with_traffic(fit: Fit, kept: Storyboard, seed: int, models: Models, progress: Progress) -> tuple[Scene, int]:
    """And how many of the scene's own actors were removed."""
    staged = renumbered(replace(fit.played, next_id=fit.scene.next_id))
    cast, names = list(staged.actors.values()), {actor.name for actor in staged.actors.values()}
    others = [actor for actor in lengthened(fit.scene, staged.steps).actors.values() if actor.id != EGO]
    others = [replace(a, name="") if a.name in names else a for a in others if a.track.start < staged.steps]
    gone = set(in_the_way(cast, others, staged.steps))
    staying = [actor for actor in others if actor.id not in gone]
    own, added = _for_only(kept, {actor.id for actor in staying}), staged.storyboard
    both = replace(
        added, init=added.init + own.init, paths=added.paths + own.paths, entities=added.entities + own.entities
    )
    scene = replace(staged.with_actors(*staying), storyboard=both)
    scene = regenerate(scene, actors=[a.id for a in cast if a.shape is None], seed=seed, models=models)
    if needs_diffusion(scene):
        scene = animate(scene, scene.seconds, seed=seed, outpaint=False, models=models, progress=progress)
    else:
        scene = play(scene, scene.seconds, progress=progress)
    cast, others = ([a for a in scene.actors.values() if (a.id in staged.actors) == own] for own in (True, False))
    intruders = met_by(cast, others, scene.steps)
    rest = reduce(remove, intruders, scene)
    if rest.storyboard is not scene.storyboard:
        rest = play(rest, rest.seconds)
    return replace(rest, stale_from=scene.stale_from), len(gone) + len(intruders)
