"""Putting a template into a scene: its storyboard written, the way cleared by rule, and the rest moved by G_M."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation.features.codec import adopted
from lw_core.generation.features.geometry import with_bodies
from lw_core.generation.loading import load_models
from lw_core.generation.motion.starts import recording_of
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent, within
from lw_core.scenarios.bystanders import in_the_way, met_by
from lw_core.scenarios.closed_loop import driven
from lw_core.scenarios.drivers import Ego, new_driver
from lw_core.scenarios.parameters import TEMPLATES, checked
from lw_core.scenarios.plans import plan_of, with_plan
from lw_core.scenarios.templates.extending import seen_along, with_longer_road
from lw_core.scenarios.templates.fitting import Fit, Grow, fitted
from lw_core.scenarios.templates.layout import Part
from lw_core.scenarios.templates.writing import STORY
from lw_core.scene import edits
from lw_core.scene.actor import EGO, Actor, Intent
from lw_core.scene.background import Background
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import is_users
from lw_core.scene.scenario import Scenario, Setting
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.ego_triggers import first_event, without_story
from lw_core.scene.storyboard.pruning import without_actor, without_path
from lw_core.scene.storyboard.story import Storyboard
from lw_core.scene.storyboard.walking import actors_in
from lw_core.scene.track import Pose, Track

RUNS = 3
"""A driver's run is repeated at most this often, each time without those who got into the conflict."""
REFITS = 3
"""New ground can bring new roads, on which a template is fitted again, at most this often."""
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

    `settings` are in the units of `TEMPLATES`. With `outpaint`, roads and ground are extended as far as it needs.
    """
    given, models = checked(template, settings or {}), models or load_models()
    new_driver(ego, seed, models)
    earlier = [scene.actors.get(i) for i in scene.scenario.cast] if scene.scenario else []
    if outpaint:
        fit = _with_room(scene, template, given, earlier, seed, models, within(progress, 0, 0.7))
    else:
        fit = _fit_as_it_is(scene, template, tuple(given.items()), tuple(earlier))
    scene = _staged(fit, template, given, seed, models)
    for _ in range(RUNS):
        result = driven(scene, ego, seed, models, within(progress, 0.7, 1))[0]
        intruders = _intruders(result)
        scene = _set_aside(scene, intruders)
        if not intruders or ego == "replay":
            break
    return _set_aside(result, intruders)


def staged(
    scene: Scene, template: str, settings: Mapping[str, object], *, seed: int = 0, models: Models | None = None
) -> Scene:
    """With a template staged on the road that the scene has, and not yet driven."""
    given = checked(template, settings)
    fit = _fit_as_it_is(scene, template, tuple(given.items()), ())
    return _staged(fit, template, given, seed, models or load_models())


def prepared(
    scene: Scene, template: str, settings: Mapping[str, Setting], seed: int, models: Models, progress: Progress = silent
) -> Scene:
    """The scene without its template, and with the roads and the ground that this one needs."""
    return _with_room(scene, template, settings, (), seed, models, progress).scene


def with_road_for(scene: Scene, template: str, settings: Mapping[str, Setting], seed: int, models: Models) -> Scene:
    """The scene without its template, and with the roads that this one needs, but no ground under them."""
    return _fit(cleared(scene), template, settings, (), partial(with_longer_road, seed=seed, models=models)).scene


def cleared(scene: Scene) -> Scene:
    """The scene without its template: at its own length, with the ego's own track, and those set aside back in."""
    scenario = scene.scenario
    if not scenario or not scenario.template:
        return scene
    ego, steps = _own_ego(scene, scenario), scenario.own_steps if scenario.own_steps > 1 else scene.steps
    plans = {i: plan for i, plan in scenario.plans.items() if i not in (EGO, *scenario.cast)}
    others = [actor for actor in scene.actors.values() if actor.id not in (EGO, *scenario.cast)]
    others = sorted([*others, *scenario.set_aside], key=lambda actor: actor.id)
    actors = {actor.id: actor for actor in (ego, *(_cut(actor, steps) for actor in others))}
    # Whoever is not pinned has reacted to the template.
    stale_from = None if all(actor.intent.pinned and not actor.stale for actor in actors.values()) else 0
    rest, storyboard = Scenario(plans=plans) if plans else None, _own_storyboard(scene.storyboard, scenario)
    return replace(scene, actors=actors, steps=steps, scenario=rest, storyboard=storyboard, stale_from=stale_from)


def _own_storyboard(storyboard: Storyboard, scenario: Scenario) -> Storyboard:
    storyboard = without_path(without_story(storyboard, STORY), EGO)
    for actor in scenario.cast:
        storyboard = without_actor(storyboard, actor)
    names, own = {each.name for each in TEMPLATES.get(scenario.template, ())}, scenario.own_start
    return replace(
        storyboard,
        init=(*own.init, *(each for each in storyboard.init if each.actor != EGO)),
        stop=storyboard.stop or own.stop,
        entities=(*own.entities, *storyboard.entities),
        paths=(*own.paths, *storyboard.paths),
        meetings=(*own.meetings, *storyboard.meetings),
        parameters=tuple(each for each in storyboard.parameters if each.name not in names) + own.parameters,
        outcome=None,
    )


def _own_ego(scene: Scene, scenario: Scenario) -> Actor:
    """The ego as it was before the template, with what the user has done to it since."""
    ego, own = scene.ego, scenario.own_ego or scene.ego
    track = (
        Track.standing(own.first_pose, scene.steps) if len(own.track.poses) == scenario.own_steps == 1 else own.track
    )
    track = edits.with_size(replace(own, track=track), ego.size).track
    intent = own.intent if replace(ego.intent, pinned=False) == Intent() else ego.intent
    restored = replace(ego, track=track, intent=intent, placed=own.placed, recording=own.recording)
    restored = replace(restored, scripted=own.scripted)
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


def _with_room(
    scene: Scene,
    template: str,
    settings: Mapping[str, Setting],
    earlier: Sequence[Actor | None],
    seed: int,
    models: Models,
    progress: Progress,
) -> Fit:
    scene = adopted(cleared(scene), models)
    if scene.background.pending:
        raise LatentWorldError("part of the scene is still a layout; regenerate its geometry first")
    fit = _fit(scene, template, settings, earlier, partial(with_longer_road, seed=seed, models=models))
    for _ in range(REFITS):
        scene = seen_along(fit.scene, fit.played.ego.track, seed, models, progress)
        if scene is fit.scene:
            break
        fit = _fit(scene, template, settings, earlier)
    return fit


@lru_cache(maxsize=1)
def _fit_as_it_is(
    scene: Scene, template: str, settings: tuple[tuple[str, Setting], ...], earlier: tuple[Actor | None, ...]
) -> Fit:
    """Cases that differ only in their seed or their driver follow one another, and share it."""
    return _fit(cleared(scene), template, dict(settings), earlier)


def _fit(
    scene: Scene,
    template: str,
    settings: Mapping[str, Setting],
    earlier: Sequence[Actor | None],
    grow: Grow | None = None,
) -> Fit:
    """`earlier` is the last template's cast, with None for any that was removed. The same part keeps its id."""

    def ids(scene: Scene, cast: Sequence[Part]) -> list[int]:
        unused = itertools.count(scene.next_id)
        parts = zip(cast, itertools.chain(earlier, itertools.repeat(None)), strict=False)
        return [actor.id if actor and actor.label == part.label else next(unused) for part, actor in parts]

    try:
        return fitted(scene, template, settings, ids, grow)
    except LatentWorldError as error:
        raise LatentWorldError(f"{template} does not fit: {error}") from error


def _staged(fit: Fit, template: str, settings: Mapping[str, Setting], seed: int, models: Models) -> Scene:
    """With the template's actors and their storyboard, ready to be driven."""
    scene, layout, played = fit
    own = replace(scene.ego, recording=recording_of(scene, scene.ego))
    ordered = is_users(scene, own) and replace(own.intent, pinned=False) != Intent()
    storyboard, own_start = _joined(scene.storyboard, played.storyboard, template)
    solved = {**layout.values, "seconds": played.seconds}
    scenario = Scenario(
        template=template,
        settings=dict(settings),
        solved={each.name: solved[each.name] for each in TEMPLATES[template] if solved.get(each.name) is not None},
        cast=tuple(i for i in played.actors if i != EGO),
        plans=scene.scenario.plans if scene.scenario else {},
        notes=(*layout.notes, ORDERS_WAIT) if ordered else layout.notes,
        own_ego=own,
        own_steps=scene.steps,
        own_start=own_start,
    )
    taken = {actor.name for actor in scene.actors.values()}
    cast = [
        replace(actor, name="") if actor.id != EGO and actor.name in taken else actor
        for actor in played.actors.values()
    ]
    scene = edits.lengthened(scene, played.steps).with_actors(*cast)
    scene = replace(scene, scenario=scenario, storyboard=storyboard, masks=None, stale_from=None)
    parts = tuple((i, scene.actors[i].label, scene.actors[i].size) for i in scenario.cast)
    for body in _bodies(parts, seed, models):
        actor = edits.with_size(scene.actors[body.id], body.size)
        scene = scene.with_actors(replace(actor, shape=body.shape, feature=body.feature, stale=False, footprint=None))
    for actor in played.actors.values():
        is_triggered = actor.id in scenario.cast[:1] and first_event(storyboard, actor.id)
        scene = with_plan(scene, actor.id, actor.track, round(layout.values["start"] * RATE) if is_triggered else None)
    return _set_aside(scene, in_the_way(*_parties(scene), scene.steps))


@lru_cache(maxsize=16)
def _bodies(parts: tuple[tuple[int, Label, tuple[float, float, float]], ...], seed: int, models: Models) -> list[Actor]:
    """A template's actors have fixed sizes, so all the cases of a sweep that share a seed share their shapes."""
    standing = Track.standing(Pose(0.0, 0.0, 0.0, 0.0))
    cast = {i: Actor(i, label, size, standing, size_pinned=True) for i, label, size in parts}
    return list(with_bodies(Scene(Background(), cast, 0), list(cast), seed, models).actors.values())


def _joined(own: Storyboard, added: Storyboard, template: str) -> tuple[Storyboard, Storyboard]:
    """The scene's storyboard with the template's; and what that takes the place of."""
    names = {each.name for each in TEMPLATES[template]}
    if clash := {each.name for each in own.parameters} & {each.name for each in added.parameters}:
        raise LatentWorldError(f"{template} needs the parameter '{min(clash)}', which the storyboard already has")
    replaced = Storyboard(
        init=tuple(each for each in own.init if each.actor == EGO),
        entities=tuple(each for each in own.entities if each.actor == EGO),
        parameters=tuple(each for each in own.parameters if each.name in names),
        stop=own.stop,
        paths=tuple(each for each in own.paths if each.actor == EGO),
        meetings=tuple(each for each in own.meetings if each.actor == EGO),
    )
    own = without_path(own, EGO)
    joined = replace(
        own,
        init=(*added.init, *(each for each in own.init if each.actor != EGO)),
        stop=(),
        stories=(*added.stories, *own.stories),
        parameters=(*own.parameters, *added.parameters),
        entities=tuple(each for each in own.entities if each.actor != EGO),
        outcome=None,
    )
    return joined, replaced


def _parties(scene: Scene) -> tuple[list[Actor], list[Actor]]:
    """The ego with the template's actors, and the bystanders. The user's own actors are neither: they always stay."""
    own = (EGO, *(scene.scenario.cast if scene.scenario else ()))
    staying = {*own, *actors_in(scene.storyboard)}
    bystanders = [actor for actor in scene.actors.values() if actor.id not in staying and not is_users(scene, actor)]
    return [scene.actors[i] for i in own], bystanders


def _intruders(scene: Scene) -> list[int]:
    """Bystanders that met the template's actors in a run, or the ego while it still kept to its plan."""
    own, others = _parties(scene)
    poses = scene.ego.track.during(0, scene.steps)
    plan = plan_of(scene, EGO).track.during(0, scene.steps)
    departed = ~(np.linalg.norm(poses[:, :2] - plan[:, :2], axis=1) <= 1.0)
    poses[np.maximum.accumulate(departed)] = np.nan
    return met_by([replace(scene.ego, track=Track(poses)), *own[1:]], others, scene.steps)


def _set_aside(scene: Scene, ids: Iterable[int]) -> Scene:
    gone, scenario = {i: scene.actors[i] for i in ids}, scene.scenario or Scenario()
    actors = {i: actor for i, actor in scene.actors.items() if i not in gone}
    return replace(scene, actors=actors, scenario=replace(scenario, set_aside=(*scenario.set_aside, *gone.values())))
