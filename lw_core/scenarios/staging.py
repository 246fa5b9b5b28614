"""Putting a template into a scene: its actors pinned, the way cleared by rule, and the rest moved by G_M."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation.codec import adopted
from lw_core.generation.geometry import with_bodies
from lw_core.generation.loading import load_models
from lw_core.generation.motion.starts import recording_of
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
from lw_core.scene import edits
from lw_core.scene.actor import EGO, Actor, Intent
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import is_users
from lw_core.scene.scenario import Scenario, Setting, Trigger
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track

CLEARANCE = 0.25
"""Whoever comes nearer than this to a template's actors is in their way."""
RUNS = 3
"""A driver's run is repeated at most this often, each time without those who got into the conflict."""
ORDERS_WAIT = "the template drives the ego, so its own speed, goal and waypoints wait until the template is removed"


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
    earlier = [scene.actors.get(i) for i in scene.scenario.cast] if scene.scenario else []
    scene = prepared(scene, template, given, seed, models, within(progress, 0, 0.7)) if outpaint else cleared(scene)
    scene = staged(scene, template, given, seed, models, earlier)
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
    """The scene without its template: at its own length, with the ego's own track, and those set aside back in."""
    scenario = scene.scenario
    if not scenario or not scenario.template:
        return scene
    ego, steps = _own_ego(scene, scenario), scenario.own_steps if scenario.own_steps > 1 else scene.steps
    scripts = {i: script for i, script in scenario.scripts.items() if i not in (EGO, *scenario.cast)}
    others = [actor for actor in scene.actors.values() if actor.id not in (EGO, *scenario.cast)]
    others = sorted([*others, *scenario.set_aside], key=lambda actor: actor.id)
    actors = {actor.id: actor for actor in (ego, *(_cut(actor, steps) for actor in others))}
    # Whoever is not pinned has reacted to the template.
    stale_from = None if all(actor.intent.pinned and not actor.stale for actor in actors.values()) else 0
    rest = Scenario(scripts=scripts) if scripts else None
    return replace(scene, actors=actors, steps=steps, scenario=rest, stale_from=stale_from)


def _own_ego(scene: Scene, scenario: Scenario) -> Actor:
    """The ego as it was before the template, with what the user has done to it since."""
    ego, own = scene.ego, scenario.own_ego
    if own is None:
        # Scene files of version 0.1.0 have only the ego's place.
        unmoved = script_of(scene, EGO) is scenario.scripts.get(EGO)
        home = scenario.home if scenario.home and unmoved else ego.first_pose
        return replace(ego, track=Track.standing(home, scene.steps), intent=Intent())
    track = (
        Track.standing(own.first_pose, scene.steps) if len(own.track.poses) == scenario.own_steps == 1 else own.track
    )
    track = edits.with_size(replace(own, track=track), ego.size).track
    intent = own.intent if replace(ego.intent, pinned=False) == Intent() else ego.intent
    restored = replace(ego, track=track, intent=intent, placed=own.placed, recording=own.recording)
    if ego.placed and ego.placed.step == 0:
        return edits.place(scene.with_actors(restored), EGO, ego.placed.x, ego.placed.y, ego.placed.yaw).ego
    return restored


def _cut(actor: Actor, steps: int) -> Actor:
    """Without the standing that a longer template added to a log's actor."""
    track = actor.track
    if actor.intent.pinned and not actor.directed and actor.stands and track.start < steps < track.stop:
        poses = track.poses[: steps - track.start]
        return replace(actor, track=Track(poses, track.start)) if np.isfinite(poses[-1, 0]) else actor
    return actor


def staged(
    scene: Scene,
    template: str,
    settings: Mapping[str, Setting],
    seed: int,
    models: Models,
    earlier: Sequence[Actor | None] = (),
) -> Scene:
    """With the template's actors and their scripts, ready to be driven.

    `earlier` is the last template's cast, with None for any that was removed. The same part keeps its id.
    """
    home = scene.ego.first_pose
    try:
        layout = fitted(scene, home, template, settings)
        trigger = _trigger(scene, layout)
    except LatentWorldError as error:
        raise LatentWorldError(f"{template} does not fit: {error}") from error
    unused = itertools.count(scene.next_id)
    parts = zip(layout.cast, itertools.chain(earlier, itertools.repeat(None)), strict=False)
    ids = tuple(actor.id if actor and actor.label == part.label else next(unused) for part, actor in parts)
    scripts = scene.scenario.scripts if scene.scenario else {}
    own = replace(scene.ego, recording=recording_of(scene, scene.ego))
    ordered = is_users(scene, own) and replace(own.intent, pinned=False) != Intent()
    notes = (*layout.notes, ORDERS_WAIT) if ordered else layout.notes
    scenario = Scenario(
        template,
        dict(settings),
        layout.solved,
        ids,
        scripts=scripts,
        home=home,
        notes=notes,
        own_ego=own,
        own_steps=scene.steps,
    )
    cast = [
        Actor(number, part.label, part.size, Track(part.poses), size_pinned=True)
        for number, part in zip(ids, layout.cast, strict=True)
    ]
    scene, ego = edits.lengthened(scene, len(layout.ego)), replace(scene.ego, intent=Intent(), placed=None)
    scene = replace(scene.with_actors(ego, *cast), scenario=scenario, masks=None)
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
    """The ego with the template's actors, and the bystanders. The user's own actors are neither: they always stay."""
    own = (EGO, *(scene.scenario.cast if scene.scenario else ()))
    bystanders = [actor for actor in scene.actors.values() if actor.id not in own and not is_users(scene, actor)]
    return [scene.actors[i] for i in own], bystanders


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
    plan = script_of(scene, EGO).plan.during(0, scene.steps)
    departed = ~(np.linalg.norm(poses[0][0, :, :2] - plan[:, :2], axis=1) <= 1.0)
    poses[0][0, np.maximum.accumulate(departed)] = np.nan
    return _meetings(own, poses[0], others, poses[1])


def _set_aside(scene: Scene, ids: Iterable[int]) -> Scene:
    gone, scenario = {i: scene.actors[i] for i in ids}, scene.scenario or Scenario()
    actors = {i: actor for i, actor in scene.actors.items() if i not in gone}
    return replace(scene, actors=actors, scenario=replace(scenario, set_aside=(*scenario.set_aside, *gone.values())))
