"""Paths for what the version has no shape for, and for actors that do not face along their lanes."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lw_core.formats.openscenario.writing.draft import Draft
from lw_core.formats.openscenario.writing.names import Names
from lw_core.formats.openscenario.writing.rewriting import (
    event_state,
    new_event,
    new_group,
    stage_at,
    with_actions,
    with_story,
)
from lw_core.formats.openscenario.writing.roles import ALONG_ITS_LANE
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import actions, positions
from lw_core.scene.storyboard.actions import AnyAction
from lw_core.scene.storyboard.conditions import Condition, StoryboardElementStateCondition
from lw_core.scene.storyboard.positions import Orientation, Position, Trajectory
from lw_core.scene.storyboard.story import Event, Firing, InitAction, Storyboard
from lw_core.scene.storyboard.walking import actors_in, mapped
from lw_core.scene.track import turned, wrap
from lw_core.simulation.script.paths import in_frame
from lw_core.simulation.script.positions import outset, resolve
from lw_core.simulation.script.stage import Stage
from lw_core.simulation.script.trajectories import Place, sampled, spline_through

STRAIGHT_ON = 200.0
"""Metres of straight path beyond those that the actor went in the scene."""
SETTLING_STRIDES = (1.0,) * 40
"""Metres, after which an actor has steered into line."""
MOVED = 0.1
_AT_THE_ACTOR = Place(0.0, 0.0, 0.0, 0.0, stated=True)


def with_known_shapes(storyboard: Storyboard, scene: Scene, firings: Mapping[str, Firing], draft: Draft) -> Storyboard:
    """What cannot be put in other terms stays, and is refused when it is written."""
    stage = stage_at(scene, 0.0)

    def followed(does: AnyAction, actors: tuple[int, ...], event: Event | None) -> list[AnyAction]:
        if not isinstance(does, actions.FollowTrajectoryAction) or len(actors) != 1:
            return [does]
        line, shape = does.trajectory, does.trajectory.shape
        if isinstance(shape, positions.Spline) and actors_in(shape) <= set(actors):
            time = firings[event.name].start if event and event.name in firings else 0.0
            draft.pin(shape)
            then = stage_at(scene, time)
            drawn = _backwards(line, actors[0], then) if shape.reverse else _nurbs(shape, actors[0], then)
            line = replace(line, shape=drawn)
        elif isinstance(shape, positions.ClothoidSpline) and draft.minor < 3:
            line = line if any(each.position for each in shape.segments) else _polyline(line, stage, draft, actors[0])
        # In follow mode, esmini fits accelerations to a timed polyline, and so leaves it at another speed.
        is_track = does.timing and isinstance(shape, positions.Polyline) and not storyboard.entity(actors[0]).xml
        return [replace(does, trajectory=line, following_mode="position" if is_track else does.following_mode)]

    def fixed(part: Any) -> Any:
        if isinstance(part, Trajectory) and isinstance(part.shape, positions.ClothoidSpline) and draft.minor < 3:
            return part if actors_in(part) or not part.shape.segments[0].position else _polyline(part, stage, draft)
        if isinstance(part, positions.TrajectoryPosition) and draft.minor < 1 and not actors_in(part):
            draft.do_without("TrajectoryPosition", "a WorldPosition stands for it")
            draft.pin(part)
            place = resolve(part, stage)
            return positions.WorldPosition(place.x, place.y, place.yaw)
        return part

    return mapped(with_actions(storyboard, followed), fixed)


def with_paths_onward(
    storyboard: Storyboard, scene: Scene, firings: Mapping[str, Firing], scripted: Collection[int]
) -> Storyboard:
    """From where an actor is put, and from where its path ends, if it does not face along a lane there.

    Ours then steer into line or go straight on, where a player would slide them along the lane.
    """
    free = [actor for actor in scripted if not storyboard.entity(actor).bound_to_road]
    names, groups, init = Names(storyboard), [], list(storyboard.init)
    for actor in free:
        own = [(event, firings.get(event.name)) for group, event in storyboard.events() if group.actors == (actor,)]
        fired = [(event, each, firing) for event, firing in own if firing for each in event.actions]
        paths = [found for found in fired if isinstance(found[1].does, actions.FollowTrajectoryAction)]
        follows_at_first = any(
            each.actor == actor and isinstance(each.action, actions.FollowTrajectoryAction) for each in init
        )
        going_on = partial(_going_on, scene, actor, [firing.start for _, _, firing in paths])
        if not follows_at_first and (line := going_on(0.0)):
            init.append(InitAction(line, actor))
        cues = [
            (Condition(StoryboardElementStateCondition(each.name, "endTransition", "action")), firing.end)
            for _, each, firing in paths
        ]
        cues += [
            (event_state(event, "startTransition"), firing.start + 1 / RATE)
            for event, each, firing in fired
            if isinstance(each.does, actions.AddEntityAction | actions.TeleportAction)
        ]
        title = scene.actors[actor].title
        events = [
            new_event(f"{title}_goes_on", ((cue,),), [line], names)
            for cue, time in cues
            if time is not None and (line := going_on(time))
        ]
        groups += [new_group(title, (actor,), events, names)] if events else []
    return with_story(replace(storyboard, init=tuple(init)), "going_on", groups, names)


def _going_on(scene: Scene, actor: int, paths: list[float], time: float) -> AnyAction | None:
    """None if it faces along a lane at that time, or stands until the next of its `paths` starts."""
    body, track = stage_at(scene, time, actor).body(actor), scene.actors[actor].track
    until = min((start for start in paths if start >= time - 1 / RATE), default=scene.seconds)
    way = track.during(math.ceil(time * RATE), max(math.floor(until * RATE) + 1, math.ceil(time * RATE)))
    ahead = np.nan_to_num((way[:, :2] - body.pose()[:2]) @ (math.cos(body.yaw), math.sin(body.yaw)))
    in_lane = body.follows_a_lane()
    if not body.present or (in_lane and abs(math.sin(body.askew)) < ALONG_ITS_LANE) or not (abs(ahead) > MOVED).any():
        return None
    furthest, (x, y) = float(ahead[np.abs(ahead).argmax()]), (body.x, body.y)
    vertices = []
    for stride in (0.0, *(SETTLING_STRIDES if in_lane else [abs(furthest) + STRAIGHT_ON])):
        if stride:
            body.drive(math.copysign(stride, furthest))
        facing = Orientation(body.yaw, relative=False)
        vertices.append(positions.Vertex(positions.RelativeWorldPosition(actor, body.x - x, body.y - y, facing)))
    return actions.FollowTrajectoryAction(Trajectory(positions.Polyline(tuple(vertices)), "going_on"), None, "follow")


def _nurbs(shape: positions.Spline, actor: int, stage: Stage) -> positions.Nurbs:
    """The same curve, as Bézier pieces. Its first two points go with the actor, so that it starts wherever that is."""
    own = _outset(actor, stage)
    curve = spline_through([own, *(resolve(point, stage) for point in shape.points)], shape.reverse)
    ends, slopes, thirds = curve(curve.x), curve(curve.x, 1), np.diff(curve.x)[:, None] / 3
    pieces = np.stack([ends[:-1] + slopes[:-1] * thirds, ends[1:] - slopes[1:] * thirds, ends[1:]], 1)
    points = [ends[0].tolist(), *pieces.reshape(-1, 2).tolist()]
    carried = len(points) if actors_in(shape) else 2
    places: list[Position] = [
        positions.RelativeObjectPosition(actor, *in_frame(x - own.x, y - own.y, own.yaw)) for x, y in points[:carried]
    ]
    places += [positions.WorldPosition(x, y) for x, y in points[carried:]]
    knots = (0.0, *curve.x.repeat(3).tolist(), float(curve.x[-1]))
    return positions.Nurbs(4, tuple(map(positions.ControlPoint, places)), knots)


def _backwards(line: Trajectory, actor: int, stage: Stage) -> positions.Polyline:
    """With its headings stated, without which esmini turns round an actor that sets out from rest."""
    own = _outset(actor, stage)
    samples = sampled(line, partial(resolve, stage=stage), own, smooth=False)
    moves, turns = turned(samples.xy - own[:2], -own.yaw).tolist(), wrap(samples.heading + math.pi - own.yaw).tolist()
    places = (
        positions.RelativeObjectPosition(actor, dx, dy, Orientation(turn))
        for (dx, dy), turn in zip(moves, turns, strict=True)
    )
    return positions.Polyline(tuple(map(positions.Vertex, places)))


def _outset(actor: int, stage: Stage) -> Place:
    body = stage.body(actor)
    body.present = True
    return outset(body)


def _polyline(line: Trajectory, stage: Stage, draft: Draft, actor: int | None = None) -> Trajectory:
    """In the world or, given an actor, from where that is."""
    draft.do_without("ClothoidSpline", "a polyline stands for it")
    draft.pin(line)
    samples = sampled(line, partial(resolve, stage=stage), _AT_THE_ACTOR, smooth=False)
    rows = np.column_stack([samples.xy, samples.heading, samples.times])
    apart = np.hypot(*np.diff(samples.xy, axis=0, prepend=np.inf).T) > 1e-6
    vertices = []
    for x, y, heading, time in rows[apart].tolist():
        place: Position = positions.WorldPosition(x, y, heading)
        if actor is not None:
            place = positions.RelativeObjectPosition(actor, x, y, Orientation(heading))
        vertices.append(positions.Vertex(place, None if math.isnan(time) else time))
    return replace(line, shape=positions.Polyline(tuple(vertices)))
