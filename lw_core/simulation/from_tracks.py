"""A track as a script: the actor holds its course until a trigger fires, and only then does what the track says."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lw_core.roads.routes import lanes_ahead
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import actions, positions
from lw_core.scene.storyboard.conditions import (
    Condition,
    SimulationTimeCondition,
    StoryboardElementStateCondition,
    Trigger,
)
from lw_core.scene.storyboard.ego_triggers import track_story, without_story
from lw_core.scene.storyboard.positions import Orientation, Position
from lw_core.scene.storyboard.story import Act, Action, Event, Maneuver, ManeuverGroup, Story
from lw_core.scene.track import Track, turned, wrap
from lw_core.simulation.script.lanes import Lanes

ALONGSIDE, ALIGNED = 12.0, 0.5
"""A track runs along a lane while it is within so many metres of it, at an angle of at least this cosine."""
LEEWAY = 200.0
"""Metres before and after its planned place at which an action might start."""
LEAST_BRAKING = 0.2
"""In m/s². Less is rounding on a bend."""


def scripted_from_track(
    scene: Scene, actor_id: int, track: Track, step: int, trigger: Trigger, *, leaves: bool
) -> Scene:
    """The part of a track from `step` on waits for the trigger. Afterwards the actor `leaves`, or else carries on."""
    actor, name, begin = scene.actor(actor_id), track_story(actor_id), step - track.start
    approach = Event(f"{name}: approach", (timed_trajectory(track.poses[: max(begin, 1) + 1], track.start),))
    if track.start:
        trigger = tuple((*group, Condition(SimulationTimeCondition(track.start / RATE))) for group in trigger)
    rest = track.poses[min(begin, len(track.poses) - 2) :]
    places = _along_the_lane(scene.roads, actor_id, rest) or _from_its_pose(actor_id, rest)
    act = Event(f"{name}: action", (_follow(places, actions.Timing()),), trigger)
    afterwards = [actions.DeleteEntityAction(actor_id)] if leaves else _braking(track)
    ended = ((Condition(StoryboardElementStateCondition(act.name), delay=leaves / RATE / 2),),)
    story = story_of(
        name, actor_id, approach, act, *(Event(f"{name}: end", (Action(each),), ended) for each in afterwards)
    )
    storyboard = without_story(scene.storyboard, name)
    init = tuple(each for each in storyboard.init if each.actor != actor_id)
    storyboard = replace(storyboard, init=init, stories=(*storyboard.stories, story), outcome=None)
    scripted = replace(actor, intent=replace(actor.intent, pinned=False, parked=False), scripted=True)
    return replace(scene.with_actors(scripted), storyboard=storyboard)


def story_of(name: str, actor: int, *events: Event) -> Story:
    return Story(name, (Act(name, (ManeuverGroup(name, (actor,), (Maneuver(name, events),)),)),))


def timed_trajectory(poses: np.ndarray, start: int) -> Action:
    """Through poses (T, 6), one a step from `start` on."""
    world = (positions.WorldPosition(x, y, yaw) for x, y, _, yaw, _, _ in poses.tolist())
    return _follow(world, actions.Timing(absolute=True, offset=start / RATE))


def _follow(places: Iterable[Position], timing: actions.Timing) -> Action:
    vertices = tuple(positions.Vertex(place, row / RATE) for row, place in enumerate(places))
    return Action(actions.FollowTrajectoryAction(positions.Trajectory(positions.Polyline(vertices)), timing, "follow"))


def _along_the_lane(network: RoadNetwork, actor: int, poses: np.ndarray) -> list[Position] | None:
    """Measured along the actor's lane, so that the action fits the road wherever it starts. None if it crosses it."""
    lanes = Lanes.of(network)
    if not (spot := lanes.locate(*poses[0, :4].tolist())):
        return None
    path, s, _ = lanes.occupied(spot)[0]
    length = float(np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).sum())
    route = lanes_ahead(network, path.lane, s + length + LEEWAY)
    stations = s + np.r_[0, np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).cumsum()]
    for _ in range(12):
        along, aside = turned(poses[:, :2] - route.line.position(stations)[:, :2], -route.line.heading(stations)).T
        stations = stations + along
    askew = wrap(poses[:, 3] - route.line.heading(stations))
    if np.abs(aside).max() > ALONGSIDE or np.cos(askew).min() < ALIGNED or np.abs(along).max() > 0.01:
        return None
    rows = zip((stations - stations[0]).tolist(), aside.tolist(), askew.tolist(), strict=True)
    return [positions.RelativeLanePosition(actor, 0, ds, t, Orientation(h), along_lane=True) for ds, t, h in rows]


def _from_its_pose(actor: int, poses: np.ndarray) -> list[Position]:
    local, swing = turned(poses[:, :2] - poses[0, :2], -poses[0, 3]), wrap(poses[:, 3] - poses[0, 3])
    rows = zip(local.tolist(), swing.tolist(), strict=True)
    return [positions.RelativeObjectPosition(actor, dx, dy, Orientation(h)) for (dx, dy), h in rows]


def _braking(track: Track) -> list[actions.AnyAction]:
    """Down to a halt, if that is what it was doing when its track ended."""
    before, last = (math.dist(*track.poses[row : row + 2 or None, :2]) for row in (-3, -2))
    rate = (before - last) * RATE**2
    return [actions.SpeedAction(0.0, actions.Dynamics("linear", rate, "rate"))] if rate > LEAST_BRAKING else []
