"""A scene's paths and meetings, solved and written into its storyboard. Doing so again changes nothing."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import spoken_name
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import actions
from lw_core.scene.storyboard.conditions import CollisionCondition
from lw_core.scene.storyboard.paths import Meeting, Path, Solution, check_meeting, check_path, is_solved
from lw_core.scene.storyboard.pruning import for_actors, interacting, unsolved
from lw_core.scene.storyboard.story import InitAction, Storyboard
from lw_core.scene.storyboard.walking import parts
from lw_core.simulation.paths.encounters import Party, encounter
from lw_core.simulation.paths.overlaps import led_aside
from lw_core.simulation.paths.stories import Course, Plan, Tie, first_speed, story_from
from lw_core.simulation.paths.timetables import Timetable, anchors_of, start_speed, timetable_of
from lw_core.simulation.paths.timing import on_time, with_speed
from lw_core.simulation.paths.ways import Way, stations_of, way_of

LOOK_AHEAD = 20 * RATE
"""The least steps for which an actor's own logic is played to see when it passes a place."""
_MOVING_IT = actions.SpeedAction | actions.SpeedProfileAction | actions.FollowTrajectoryAction

Player = Callable[[Scene, int], Scene]
"""Plays a scene's stories for so many steps."""


def solved(scene: Scene, play: Player) -> Scene:
    if not (scene.storyboard.paths or scene.storyboard.meetings):
        return scene
    plans, meetings = planned(scene, play)
    storyboard = replace(_written(scene, plans), meetings=meetings)
    return scene if storyboard == scene.storyboard else replace(scene, storyboard=replace(storyboard, outcome=None))


def planned(scene: Scene, play: Player) -> tuple[dict[int, Plan], tuple[Meeting, ...]]:
    """For each actor that is on its path; and the meetings with their solutions."""
    paths = (path for path in scene.storyboard.paths if scene.actor(path.actor).controller == "script")
    plans = {path.actor: _plan(scene, path) for path in paths}
    waiting, solutions = list(scene.storyboard.meetings), {}
    while waiting:
        # Whoever is timed by a meeting of its own is timed first, and an actor's meetings in the order of its way.
        ready = [each for each in waiting if not any(first.actor == each.other for first in waiting)] or waiting
        meeting = min(ready, key=lambda m: plans[m.actor].way.nearest(m.x, m.y)[0] if m.actor in plans else 0.0)
        waiting.remove(meeting)
        check_meeting(meeting)
        try:
            solutions[meeting.name] = _solution(scene, plans, meeting, play)
        except LatentWorldError as error:
            solutions[meeting.name] = Solution(fault=str(error))
    return plans, tuple(replace(each, solution=solutions[each.name]) for each in scene.storyboard.meetings)


def with_only(scene: Scene, actors: set[int]) -> Scene:
    """Those actors, the ego, and all that interact: enough to play them as the whole scene would."""
    own = parts((unsolved(scene.storyboard).stories, scene.storyboard.stop, scene.storyboard.paths))
    heeds_anyone = any(isinstance(part, CollisionCondition) and part.entity is None for part in own)
    kept = scene.actors.keys() if heeds_anyone else {EGO, *actors} | interacting(scene.storyboard)
    cast = {i: actor for i, actor in scene.actors.items() if i in kept}
    return replace(scene, actors=cast, storyboard=for_actors(scene.storyboard, kept))


def _plan(scene: Scene, path: Path) -> Plan:
    check_path(path)
    way = way_of(scene, path)
    anchors = anchors_of(scene, path, way)
    return Plan(path, way, anchors, timetable_of(scene, path, anchors))


def _solution(scene: Scene, plans: dict[int, Plan], meeting: Meeting, play: Player) -> Solution:
    """It changes the actor's plan."""
    actor = scene.actor(meeting.actor)
    if (plan := plans.get(actor.id)) is None:
        raise LatentWorldError("it is on no path, so it cannot be timed")
    other = _course(scene, plans, meeting.other, play)
    parties = ((actor, plan.way), (scene.actor(other.actor), other.way))
    own, others = (Party(spoken_name(each), each.label, each.size, way) for each, way in parties)
    meeting = replace(meeting, solution=None)
    if meeting.overlap is not None:
        since = max((tie.s for tie in plan.ties), default=0.0)
        plan.way, before = led_aside(meeting, own, others, since, scene.storyboard.entity(actor.id).center)
        gained = plan.way.stations - before
        plan.anchors = [replace(each, s=each.s + float(np.interp(each.s, before, gained))) for each in plan.anchors]
        plan.timetable, own = timetable_of(scene, plan.path, plan.anchors), own._replace(way=plan.way)
    s, other_s, lag = encounter(meeting, own, others)
    timed, late = partial(timetable_of, scene, plan.path), 0.0
    open_start = start_speed(scene, plan.path) is None
    anchors = plan.anchors
    if open_start and meeting.speed and anchors[0].speed and all(each.s > s for each in anchors[1:]):
        anchors = [replace(anchors[0], speed=meeting.speed, cruise=meeting.speed), *anchors[1:]]
    anchors = with_speed(anchors, s, meeting.speed, timed)
    if other.way.length:
        if not math.isfinite(due := other.timetable.time_at(other_s) + lag):
            raise LatentWorldError(f"{spoken_name(scene.actor(other.actor))} never gets there")
        may_wait = open_start or actor.label not in MOTOR_VEHICLES
        anchors, changed, waits, late = on_time(anchors, s, due, timed, open_start=open_start, may_wait=may_wait)
        plan.ties.append(Tie(other, s, due + late, anchors[changed].s, waits))
    plan.anchors, plan.timetable = anchors, timed(anchors)
    time = plan.timetable.time_at(s)
    (x, y, _), (other_x, other_y, _) = plan.way.at(s).tolist(), other.way.at(other.timetable.station_at(time)).tolist()
    advice = "start it nearer, or the other further away" if late > 0 else "start it further away, or let it wait"
    fault = f"it is {abs(late):.2f} s {'late' if late > 0 else 'early'}; {advice}" if late else ""
    return Solution(time, (x, y), (other_x, other_y), fault, late)


def _course(scene: Scene, plans: dict[int, Plan], actor_id: int, play: Player) -> Course:
    """From its path if nothing else moves it; or else from its track, which a script must first be played for."""
    actor, plan = scene.actor(actor_id), plans.get(actor_id)
    is_told = any(actor_id in group.actors and not is_solved(group) for group, _ in scene.storyboard.events())
    if plan and not is_told and (plan.ties or not plan.path.start):
        return Course(actor_id, plan.way, plan.timetable)
    if actor.controller == "script" or is_told:
        part = with_only(scene, {actor_id})
        storyboard = _written(part, {i: each for i, each in plans.items() if i in part.actors})
        part = replace(part, storyboard=replace(storyboard, paths=(), meetings=()))
        actor = play(part, max(scene.steps - 1, LOOK_AHEAD)).actors[actor_id]
    return course_of_track(actor, scene.storyboard.entity(actor_id).center)


def course_of_track(actor: Actor, centre: tuple[float, float] = (0.0, 0.0)) -> Course:
    rows = np.flatnonzero(np.isfinite(actor.track.poses[:, 0]))[
        : 1 if actor.controller == "parked" and actor.stands else None
    ]
    poses, times = actor.track.poses[rows][:, [0, 1, 3]], (rows + actor.track.start) / RATE
    poses[:, 2] = np.unwrap(poses[:, 2])
    stations = stations_of(poses, centre)
    moved = np.r_[True, np.diff(stations) > 1e-6]
    # Two knots at each step give it one speed up to the next.
    speeds = np.r_[0.0, (np.diff(stations) / np.diff(times)).repeat(2), 0.0]
    return Course(actor.id, Way(poses[moved], stations[moved]), Timetable(times.repeat(2), speeds, stations.repeat(2)))


def _written(scene: Scene, plans: dict[int, Plan]) -> Storyboard:
    storyboard = scene.storyboard
    init = [each for each in storyboard.init if not (each.actor in plans and isinstance(each.action, _MOVING_IT))]
    init += [InitAction(actions.SpeedAction(first_speed(plan)), actor) for actor, plan in plans.items()]
    own = (story for story in storyboard.stories if not is_solved(story))
    # The paths come first, so that an action which starts with them has the last word.
    stories = (*(story_from(scene, plan) for plan in plans.values()), *own)
    return replace(storyboard, init=tuple(init), stories=stories)
