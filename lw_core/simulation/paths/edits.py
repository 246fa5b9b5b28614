"""Edits of paths and meetings. Each leaves them solved, and the motion out of date until the scene is played."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import reduce
from itertools import count
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.roads.path_lines import backward, on_route
from lw_core.scene.actor import Intent
from lw_core.scene.classes import MOTOR_VEHICLES, MOVERS
from lw_core.scene.edits import off_its_track_story, outdated, place, set_controller, set_intent
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import checked, for_actor
from lw_core.scene.storyboard.conditions import Trigger
from lw_core.scene.storyboard.paths import USUAL_RATE, Meeting, Path, PathPoint, Solution, check_meeting, check_path
from lw_core.scene.storyboard.phrases import Number, number
from lw_core.scene.storyboard.pruning import unsolved, without_path
from lw_core.scene.track import turned
from lw_core.simulation.paths.solving import LOOK_AHEAD, course_of_track, planned, solved, with_only
from lw_core.simulation.paths.taking_over import path_from_track
from lw_core.simulation.paths.ways import way_of
from lw_core.simulation.simulation import played_for

PASSES = 4.0
"""Metres within which an actor's way must pass a meeting's place, or else it is led there."""
BEYOND = 4.0
"""Metres for which an actor that is led to a place off the lanes goes on, besides its own length."""
_WAYS_TO_MEET = ("actor", "other", "x", "y", "speed", "struck", "impact", "overlap", "miss")


def set_path(
    scene: Scene,
    actor_id: int,
    points: Sequence[PathPoint | Sequence[Number]],
    *,
    speed: Number | None = None,
    wait: Number | None = None,
    start: Trigger | None = None,
    rate: Number | None = USUAL_RATE,
) -> Scene:
    """Script an actor from where it starts through points, each (x, y) or a `PathPoint`. See `Path` for the rest."""
    if not all(isinstance(point, PathPoint) or len(point) == 2 for point in points):
        raise LatentWorldError("a path's point is (x, y) or a PathPoint")
    whole = tuple(point if isinstance(point, PathPoint) else PathPoint(*point) for point in points)  # type: ignore[arg-type]
    return with_path(scene, Path(actor_id, whole, speed, wait, start or (), rate))  # type: ignore[arg-type]


def with_path(scene: Scene, *paths: Path) -> Scene:
    """Each in place of the one that its actor has."""
    return _solved(reduce(_with_path, paths, scene))


def remove_path(scene: Scene, *actors: int) -> Scene:
    """Hand each actor back to diffusion, at the speed that it started with. The meetings that timed it go too."""
    return _solved(reduce(_without_path, actors, scene))


def _without_path(scene: Scene, actor_id: int) -> Scene:
    if (path := scene.storyboard.path(actor_id)) is None:
        raise LatentWorldError(f"{scene.actor(actor_id).title} has no path")
    scene = set_controller(replace(scene, storyboard=without_path(scene.storyboard, actor_id)), actor_id, "diffusion")
    speed = 0.0 if path.wait is not None or path.start or path.points[0].reverse else path.speed
    return set_intent(scene, actor_id, Intent(speed=None if speed is None else float(speed)))


def take_over(scene: Scene, actor_id: int) -> Scene:
    """Make an actor's track its path, whatever made the track."""
    return with_path(scene, path_from_track(scene, actor_id))


def add_meeting(
    scene: Scene,
    actor_id: int,
    other: int,
    at: Sequence[Number],
    *,
    speed: Number | None = None,
    impact: Number = 0.5,
    overlap: Number | None = None,
    struck: bool | None = None,
    miss: Number | None = None,
    name: str | None = None,
) -> Scene:
    """Time an actor to meet another at a place; see `Meeting`. Either is led there if its way does not pass it.

    By default the actor is `struck` if only the other is a motor vehicle.
    """
    taken = {each.name for each in scene.storyboard.meetings}
    name = name or next(free for n in count(1) if (free := f"meeting {n}") not in taken)
    if name in taken:
        raise LatentWorldError(f"the storyboard already has a meeting '{name}'")
    if len(at) != 2:
        raise LatentWorldError("a meeting's place is (x, y)")
    if struck is None:
        struck = scene.actor(other).label in MOTOR_VEHICLES and scene.actor(actor_id).label not in MOTOR_VEHICLES
    meeting = Meeting(name, actor_id, other, at[0], at[1], speed, struck, impact, miss, overlap=overlap)  # type: ignore[arg-type]
    return _with_meeting(scene, meeting, leads=True)


def change_meeting(scene: Scene, name: str, **changes: Any) -> Scene:
    """Set fields of a `Meeting`. The end of a path that was led to its place moves with the place."""
    if wrong := sorted(changes.keys() - set(_WAYS_TO_MEET)):
        raise LatentWorldError(f"a meeting has {', '.join(_WAYS_TO_MEET)}, but no '{wrong[0]}'")
    old = _named(scene, name)
    return _with_meeting(scene, replace(old, **changes), leads=bool(changes.keys() & {"actor", "other"}), old=old)


def start_for_meeting(scene: Scene, name: str) -> Scene:
    """Move the timed actor's start along its way, to where it is on time at the meeting's speed throughout."""
    plans, meetings = planned(scene, played_for)
    meeting = meetings[scene.storyboard.meetings.index(_named(scene, name))]
    plan, solution = plans.get(meeting.actor), meeting.solution or Solution()
    if plan is None or len(plan.ties) != 1 or plan.path.points[0].reverse:
        raise LatentWorldError(
            solution.fault or "only an actor that sets off forwards to one meeting can be moved for it"
        )
    actor, s = scene.actors[meeting.actor], plan.ties[0].s
    speed = meeting.speed or plan.timetable.speed_at(solution.time)
    begin = s - speed * (solution.time - solution.late - actor.track.start / RATE)
    if begin >= s:
        raise LatentWorldError("the meeting would be before the actor is in the scene")
    pose: Any = tuple(plan.way.at(max(begin, 0.0)).tolist())
    pose = backward(scene.roads, actor.label, pose, -begin) if begin < 0 else pose
    marked = [(point, mark) for point, mark in zip(plan.path.points, plan.way.marks, strict=True) if mark > begin + 1]
    points = tuple(replace(point, speed=None, wait=None) if mark < s else point for point, mark in marked)
    path = replace(plan.path, points=points or plan.path.points[-1:], speed=speed, wait=None, start=())
    return with_path(place(scene, actor.id, *pose), path)


def remove_meeting(scene: Scene, name: str) -> Scene:
    """The actors keep their paths."""
    gone = _named(scene, name)
    return _solved(_with(scene, meetings=tuple(each for each in scene.storyboard.meetings if each is not gone)))


def _with(scene: Scene, **changes: Any) -> Scene:
    return outdated(replace(scene, storyboard=replace(unsolved(scene.storyboard), **changes)), 0)


def _with_path(scene: Scene, path: Path) -> Scene:
    actor = scene.actor(path.actor)
    if actor.label not in MOVERS:
        raise LatentWorldError(f"{actor.title} does not move, so it cannot have a path")
    path = replace(_numbered(path), points=tuple(map(_numbered, path.points)))
    check_path(path := checked(scene, replace(path, start=for_actor(path.start, actor.id, scene))))
    scene = set_controller(set_intent(off_its_track_story(scene, actor.id), actor.id, Intent()), actor.id, "script")
    if actor.placed and actor.placed.step > actor.track.start:
        scene = scene.with_actors(replace(scene.actors[actor.id], placed=None))
    return _with(scene, paths=_put(scene.storyboard.paths, path, "actor"))


def _with_meeting(scene: Scene, meeting: Meeting, *, leads: bool, old: Meeting | None = None) -> Scene:
    check_meeting(meeting := checked(scene, _numbered(meeting)))
    scene = _with(scene, meetings=_put(scene.storyboard.meetings, meeting, "name"))
    for actor_id in (meeting.other, meeting.actor):
        if leads:
            scene = _led(scene, actor_id, meeting)
        elif old and (old.x, old.y) != (meeting.x, meeting.y):
            scene = _led_again(scene, actor_id, old, meeting)
    return _solved(scene)


def _led(scene: Scene, actor_id: int, meeting: Meeting) -> Scene:
    """With the actor on a way that passes the place, and that later motion leaves as it is."""
    actor, path, is_timed = scene.actor(actor_id), scene.storyboard.path(actor_id), actor_id == meeting.actor
    if path is None and actor.controller == "script":
        actor = played_for(with_only(scene, {actor_id}), max(scene.steps - 1, LOOK_AHEAD)).actors[actor_id]
    way = way_of(scene, path) if path else course_of_track(actor).way
    passes = way.nearest(meeting.x, meeting.y)[1] < PASSES + actor.size[0] / 2 * (not way.length)
    if path and passes:
        return _with_path(scene, path) if actor.controller != "script" else scene
    if passes and not is_timed:
        held = "recording" if way.length else "parked"
        return set_controller(scene, actor_id, held) if actor.controller == "diffusion" else scene  # type: ignore[arg-type]
    if passes and way.length and actor.controller != "script":
        taken = path_from_track(scene, actor_id)
        points = tuple(replace(point, speed=None) for point in taken.points[:-1]) + taken.points[-1:]
        return _with_path(scene, replace(taken, points=points, rate=USUAL_RATE))
    start = (actor.first_pose.x, actor.first_pose.y, actor.first_pose.yaw)
    if path is None:
        own = actor.track.speed_after(actor.track.start) if actor.intent.speed is None else actor.intent.speed
        return _with_path(scene, Path(actor_id, (_point_at(scene, actor_id, start, meeting),), own or None))
    start = tuple(way.at(way.marks[-1]).tolist())
    return _with_path(scene, replace(path, points=(*path.points, _point_at(scene, actor_id, start, meeting))))


def _led_again(scene: Scene, actor_id: int, old: Meeting, meeting: Meeting) -> Scene:
    if (path := scene.storyboard.path(actor_id)) is None:
        return scene
    way, last = way_of(scene, path), path.points[-1]
    start = tuple(way.at(way.marks[-2] if len(way.marks) > 1 else 0.0).tolist())
    was, now = (_point_at(scene, actor_id, start, each) for each in (old, meeting))
    if math.dist((was.x, was.y), (last.x, last.y)) > 0.5:
        return scene
    return _with_path(scene, replace(path, points=(*path.points[:-1], replace(last, x=now.x, y=now.y, free=now.free))))


def _point_at(scene: Scene, actor_id: int, start: Any, meeting: Meeting) -> PathPoint:
    """In the middle of the lane at the place, from where it carries on; or else straight through the place."""
    actor, x, y = scene.actors[actor_id], float(meeting.x), float(meeting.y)
    if middle := on_route(scene.roads, actor.label, start, x, y):
        return PathPoint(*middle)
    dx, dy = turned([BEYOND + actor.size[0], 0.0], math.atan2(y - start[1], x - start[0])).tolist()
    return PathPoint(x + dx, y + dy, free=True)


def _named(scene: Scene, name: str) -> Meeting:
    if (meeting := next((each for each in scene.storyboard.meetings if each.name == name), None)) is None:
        raise LatentWorldError(f"the storyboard has no meeting '{name}'")
    return meeting


def _numbered(value: Any) -> Any:
    """With a number or an expression in each field that takes one."""
    names = [field.name for field in fields(value) if field.type in (float, float | None)]
    return replace(value, **{name: number(given) for name in names if (given := getattr(value, name)) is not None})


def _put(items: tuple[Any, ...], item: Any, key: str) -> tuple[Any, ...]:
    """In the place of the one with the same key, or else at the end."""
    return tuple(({getattr(each, key): each for each in items} | {getattr(item, key): item}).values())


def _solved(scene: Scene) -> Scene:
    return solved(scene, played_for)
