"""Putting a template into a scene: its actors pinned, the way cleared by rule, and the rest moved by G_M."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation.codec import adopted
from lw_core.generation.geometry import with_bodies
from lw_core.generation.loading import load_models
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent, within
from lw_core.scenarios.closed_loop import driven
from lw_core.scenarios.contact import first_overlaps
from lw_core.scenarios.drivers import Ego, new_driver
from lw_core.scenarios.fitting import fitted, with_room
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.parameters import checked
from lw_core.scenarios.templates import Layout
from lw_core.scenarios.triggers import reading, script_of, with_script
from lw_core.scene.actor import EGO, Actor, Intent
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Scenario, Setting, Trigger
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track

CLEARANCE = 0.25
"""Whoever comes nearer than this to a template's actors is in their way."""
RUNS = 3
"""A driver's run is repeated at most this often, each time without those who got into the conflict."""


def apply_template(
    scene: Scene,
    template: str,
    settings: Mapping[str, object] | None = None,
    *,
    ego: Ego = "replay",
    seed: int = 0,
    outpaint: bool = True,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """The scene with a template staged on the ego's road and driven by `ego`. It replaces an earlier template.

    `settings` are in the units of `TEMPLATES`. With `outpaint`, the road is extended as far as the template needs.
    """
    given, models = checked(template, settings or {}), models or load_models()
    new_driver(ego, seed, models)
    ids = scene.scenario.cast if scene.scenario else ()
    scene = prepared(scene, template, given, seed, models, within(progress, 0, 0.7)) if outpaint else cleared(scene)
    scene = staged(scene, template, given, seed, models, ids)
    for _ in range(RUNS):
        result = driven(scene, ego, seed, models, within(progress, 0.7, 1))[0]
        intruders = _intruders(result)
        scene = _set_aside(scene, intruders)
        if not intruders or ego == "replay":
            break
    return _set_aside(result, intruders)


def prepared(
    scene: Scene, template: str, settings: Mapping[str, Setting], seed: int, models: Models, progress: Progress = silent
) -> Scene:
    """The scene without its template, and with the ground that this one needs."""
    scene = adopted(cleared(scene), models)
    if scene.background.pending:
        raise LatentWorldError("part of the scene is still a layout; regenerate its geometry first")
    try:
        return with_room(scene, scene.ego.first_pose, template, settings, seed, models, progress)
    except LatentWorldError as error:
        raise LatentWorldError(f"{template} does not fit: {error}") from error


def cleared(scene: Scene) -> Scene:
    """The scene without its template: the ego back where it stood, and those who were set aside back in."""
    scenario = scene.scenario
    if not scenario or not scenario.template:
        return scene
    unmoved = script_of(scene, EGO) is scenario.scripts.get(EGO)
    home = scenario.home if scenario.home and unmoved else scene.ego.first_pose
    scripts = {i: script for i, script in scenario.scripts.items() if i not in (EGO, *scenario.cast)}
    actors = {i: actor for i, actor in scene.actors.items() if i not in scenario.cast}
    scene = replace(scene, actors=actors, scenario=Scenario(scripts=scripts) if scripts else None, stale_from=0)
    ego = replace(scene.ego, track=Track.standing(home, scene.steps), intent=Intent())
    return scene.with_actors(ego, *scenario.set_aside)


def staged(
    scene: Scene, template: str, settings: Mapping[str, Setting], seed: int, models: Models, ids: tuple[int, ...] = ()
) -> Scene:
    """With the template's actors and their scripts, ready to be driven. They take `ids` first."""
    home = scene.ego.first_pose
    try:
        layout = fitted(scene, home, template, settings)
        trigger = _trigger(scene, layout)
    except LatentWorldError as error:
        raise LatentWorldError(f"{template} does not fit: {error}") from error
    ids = (*ids, *range(scene.next_id, scene.next_id + len(layout.cast)))[: len(layout.cast)]
    scripts = scene.scenario.scripts if scene.scenario else {}
    scenario = Scenario(template, dict(settings), layout.solved, ids, scripts=scripts, home=home, notes=layout.notes)
    cast = [
        Actor(number, part.label, part.size, Track(part.poses), size_pinned=True)
        for number, part in zip(ids, layout.cast, strict=True)
    ]
    scene = replace(scene.with_actors(*cast), scenario=scenario, steps=len(layout.ego), masks=None)
    scene = with_script(with_bodies(scene, list(ids), seed, models), EGO, Track(layout.ego), None)
    for number, actor in enumerate(cast):
        scene = with_script(scene, actor.id, actor.track, None if number else trigger)
    return _set_aside(scene, _in_the_way(scene))


def _trigger(scene: Scene, layout: Layout) -> Trigger | None:
    """The trigger that fires at the planned moment for an ego that keeps to its plan."""
    if "start" not in layout.solved:
        return None
    kind, start, target = str(layout.solved["trigger"]), float(layout.solved["start"]), layout.cast[0]
    step = round(start * RATE)
    if kind == "time":
        return Trigger(kind, start, step)
    watched = Lane.of_track(layout.ego), np.array([layout.ego, target.poses]), np.array([scene.ego.size, target.size])
    if not np.isfinite(reading("ttc", *watched, step)):
        raise LatentWorldError(f"trigger cannot be {kind}, because the ego is not closing on the target")
    return Trigger(kind, reading(kind, *watched, step), step)


def _parties(scene: Scene) -> tuple[list[Actor], list[Actor]]:
    """The ego with the template's actors, and the bystanders."""
    own = (EGO, *(scene.scenario.cast if scene.scenario else ()))
    return [scene.actors[i] for i in own], [actor for actor in scene.actors.values() if actor.id not in own]


def _meetings(these: list[Actor], poses: np.ndarray, those: list[Actor], others: np.ndarray) -> list[int]:
    if not those:
        return []
    sizes = (np.array([actor.size for actor in actors]) for actors in (these, those))
    steps = first_overlaps(poses, next(sizes), others, next(sizes), CLEARANCE)
    return [those[column].id for column in np.flatnonzero((steps >= 0).any(0))]


def _in_the_way(scene: Scene) -> list[int]:
    """Free actors that start anywhere on the template's paths, and pinned ones that would meet its actors."""
    own, others = _parties(scene)
    tracks = [a.track if a.intent.pinned else Track.standing(a.first_pose, scene.steps) for a in others]
    poses = [np.array([track.during(0, scene.steps) for track in some]) for some in ([a.track for a in own], tracks)]
    return _meetings(own, poses[0], others, poses[1])


def _intruders(scene: Scene) -> list[int]:
    """Bystanders that met the template's actors in a run, or the ego while it still kept to its plan."""
    own, others = _parties(scene)
    poses = [np.array([actor.track.during(0, scene.steps) for actor in some]) for some in (own, others)]
    departed = np.linalg.norm(poses[0][0, :, :2] - script_of(scene, EGO).plan.poses[:, :2], axis=1) > 1.0
    poses[0][0, np.maximum.accumulate(departed)] = np.nan
    return _meetings(own, poses[0], others, poses[1])


def _set_aside(scene: Scene, ids: Iterable[int]) -> Scene:
    gone, scenario = {i: scene.actors[i] for i in ids}, scene.scenario or Scenario()
    actors = {i: actor for i, actor in scene.actors.items() if i not in gone}
    return replace(scene, actors=actors, scenario=replace(scenario, set_aside=(*scenario.set_aside, *gone.values())))
