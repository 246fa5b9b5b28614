"""Timed waypoints that diffusion missed: a path that a vehicle can drive, and a script that takes over to drive it.

The path is found by rule, as the gentlest controls that are on time. No network has a part in it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lw_core.roads.queries import locate
from lw_core.scene.actor import Actor, Waypoint
from lw_core.scene.classes import MOTOR_VEHICLES, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import WAYPOINT_TOLERANCE, missed_orders
from lw_core.scene.placement import in_obstacle
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import actions, when
from lw_core.scene.storyboard.conditions import Condition, StoryboardElementStateCondition
from lw_core.scene.storyboard.story import Action, Event, Story
from lw_core.scene.surface import built_on
from lw_core.scene.track import Pose, Track, turned
from lw_core.simulation import vehicle
from lw_core.simulation.from_tracks import story_of, timed_trajectory
from lw_core.simulation.recording import speed_between

LONGEST = 60 * RATE
"""Steps of one path."""
KNOTS = (5, 14)
"""The least and the most times at which acceleration and curvature are chosen."""
ON_TIME, EFFORT, ASTRAY, TOO_CLOSE, ASKEW = 10.0, 0.5, 0.3, 3.0, 1.0
"""The weights of a metre's miss, of full controls, of a metre from the lane's middle or too close, and of a radian."""
ROOM = 0.5
"""Metres that are kept from other actors, unless a waypoint says otherwise."""
SWERVES = (0.0, 0.3, -0.3)
"""The steering that each search starts with, as a share of the most."""
_NUDGE = 1e-4
_STORY = "Waypoints of actor "


class Ability(NamedTuple):
    """In SI units."""

    acceleration: float
    braking: float
    speed: float
    curvature: float


MOTORISED = Ability(vehicle.HARDEST_ACCELERATION, vehicle.HARDEST_BRAKING, 70.0, vehicle.TIGHTEST)
UNMOTORISED = {Label.BICYCLE: Ability(2.0, 4.0, 14.0, 0.35), Label.PEDESTRIAN: Ability(3.0, 3.0, 6.0, 2.0)}


def with_appointments(scene: Scene, run: Scene, keep: int) -> Scene | None:
    """`scene` with a script for each actor that missed a waypoint in `run` and could meet it; None if there is none."""
    late = {miss.actor for miss in missed_orders(run) if miss.kind == "waypoint" and miss.step > keep}
    stories = []
    for actor in (run.actors[i] for i in scene.actors if i in late):
        points = sorted((point for point in actor.intent.waypoints if point.step < run.steps), key=lambda p: p.step)
        orders = [actor.speed_step] * (actor.intent.speed is not None) + ([actor.placed.step] if actor.placed else [])
        start = max(keep, actor.track.start, *(step for step in orders if points and step < points[-1].step))
        points = [point for point in points if start < point.step <= start + LONGEST]
        if actor.controller == "diffusion" and points and (poses := _path(run, actor, start, points)) is not None:
            stories.append(_story(actor.id, start, poses))
            # Diffusion reads from its track how an actor is moving when it gets it back.
            track = Track(np.concatenate([actor.track.during(actor.track.start, start), poses]), actor.track.start)
            scene = scene.with_actors(replace(scene.actors[actor.id], track=track))
    storyboard = replace(scene.storyboard, stories=(*scene.storyboard.stories, *stories))
    return replace(scene, storyboard=storyboard) if stories else None


def without_appointments(run: Scene, scene: Scene) -> Scene:
    """A run of `with_appointments`, with the storyboard of `scene`. The waypoints stay the order."""
    stories = tuple(story for story in run.storyboard.stories if not story.name.startswith(_STORY))
    storyboard = replace(run.storyboard, stories=stories) if scene.storyboard.paths else scene.storyboard
    outcome, own = run.storyboard.outcome, len(list(storyboard.events()))
    if outcome:
        outcome = replace(outcome, firings=tuple(firing for firing in outcome.firings if firing.event < own))
    return replace(run, storyboard=replace(storyboard, outcome=outcome if scene.storyboard else None))


def _story(actor: int, start: int, poses: np.ndarray) -> Story:
    name = f"{_STORY}{actor}"
    drive = Event(name, (timed_trajectory(poses, start),), when.at(start / RATE))
    hand_back = (Action(actions.ActivateControllerAction("diffusion")),)
    return story_of(
        name, actor, drive, Event(f"{name}: end", hand_back, ((Condition(StoryboardElementStateCondition(name)),),))
    )


def _path(run: Scene, actor: Actor, start: int, points: list[Waypoint]) -> np.ndarray | None:
    """Poses from `start` to the last waypoint."""
    from scipy.optimize import least_squares

    before, now, after = actor.track.during(start - 1, start + 2)
    if np.isnan(now[0]):
        return None
    speed = float(speed_between(*((now, after) if np.isnan(before[0]) else (before, now))))
    if actor.intent.speed is not None and actor.speed_step == start:
        speed = actor.intent.speed
    search = _Search(run, actor, Pose(*now.tolist()), abs(speed), start, points)
    if not search.within_reach():
        return None
    count, found = search.knots, []
    for swerve in SWERVES:
        guess = np.r_[np.zeros(count), swerve * np.cos(np.linspace(0, np.pi, count))]
        best = least_squares(lambda x: search.costs(x[None])[0], guess, search.slopes, bounds=(-1, 1), max_nfev=40)
        poses = search.poses(best.x[None])[0]
        if search.misses(poses[None]).max() < WAYPOINT_TOLERANCE / 2 and not _is_blocked(run, actor, poses):
            found.append((best.cost, poses))
    return min(found, key=lambda each: each[0])[1] if found else None


def _is_blocked(scene: Scene, actor: Actor, poses: np.ndarray) -> bool:
    under_something = poses[built_on(scene.background, poses[:, :2])]
    return any(in_obstacle(scene.background, actor.size, Pose(*pose)) for pose in under_something.tolist())


class _Search:
    """Controls are (N, 2 × knots): accelerations and then curvatures, as shares of the most."""

    def __init__(self, run: Scene, actor: Actor, pose: Pose, speed: float, start: int, points: list[Waypoint]) -> None:
        self._roads, self._actor, self._pose, self._speed = run.roads, actor, pose, speed
        self._able = UNMOTORISED.get(actor.label, MOTORISED)
        self._rows, self._places = np.array([p.step - start for p in points]), np.array([(p.x, p.y) for p in points])
        steps = int(self._rows[-1])
        self.knots = int(np.clip(steps // RATE + 2, *KNOTS))
        knots = np.linspace(0, steps, self.knots)
        self._blend = np.array([np.interp(np.arange(steps) + 0.5, knots, row) for row in np.eye(self.knots)])
        self._checked = np.unique(np.linspace(1, steps, min(steps, 30)).round().astype(int))
        others = [other for other in run.actors.values() if other.id != actor.id]
        poses = np.array([other.track.during(start, start + steps + 1)[self._checked] for other in others])
        self._others = poses.reshape(len(others), len(self._checked), 6)
        self._reach = (np.array([other.size[:2] for other in others]).reshape(-1, 1, 2) + actor.size[:2]) / 2 + ROOM

    def within_reach(self) -> bool:
        seconds = self._rows / RATE
        furthest = (self._speed + self._able.acceleration * seconds / 2) * seconds + WAYPOINT_TOLERANCE
        return bool((np.linalg.norm(self._places - self._pose[:2], axis=1) <= furthest).all())

    def poses(self, controls: np.ndarray) -> np.ndarray:
        """(N, steps + 1, 6)."""
        able, (push, steer) = self._able, (part @ self._blend for part in np.split(controls, 2, axis=1))
        gained = (push * np.where(push > 0, able.acceleration, able.braking) / RATE).cumsum(1)
        speeds = np.pad(self._speed + gained, ((0, 0), (1, 0)), constant_values=self._speed)
        # It brakes to a standstill, and sets off again from there.
        speeds = np.minimum(speeds - np.minimum.accumulate(np.minimum(speeds, 0), 1), max(able.speed, self._speed))
        travel = (speeds[:, 1:] + speeds[:, :-1]) / 2 / RATE
        swing = steer * np.minimum(able.curvature, vehicle.HARDEST_CORNERING / (travel * RATE + 1e-6) ** 2) * travel
        yaw = self._pose.yaw + swing.cumsum(1)
        place = (travel * np.exp(1j * (yaw - swing / 2))).cumsum(1)
        poses = np.tile(np.array(self._pose), (len(controls), len(travel[0]) + 1, 1))
        poses[:, 1:, :2] += np.stack([place.real, place.imag], -1)
        poses[:, 1:, 3] = yaw
        return poses

    def misses(self, poses: np.ndarray) -> np.ndarray:
        return np.linalg.norm(poses[:, self._rows, :2] - self._places, axis=-1)

    def costs(self, controls: np.ndarray) -> np.ndarray:
        poses = self.poses(controls)
        checked, off_time = poses[:, self._checked], poses[:, self._rows, :2] - self._places
        local = turned(checked[:, None, :, :2] - self._others[..., :2], -self._others[..., 3])
        too_close = np.nan_to_num(1 - np.linalg.norm(local / self._reach, 4, axis=-1)).clip(0).sum(1)
        terms = [ON_TIME * off_time.reshape(len(poses), -1), EFFORT * controls, TOO_CLOSE * too_close]
        if self._actor.label in MOTOR_VEHICLES:
            lanes = locate(self._roads, checked[..., :2], reach=20.0)
            # Diffusion takes it back best along a lane.
            askew = np.sin(lanes.heading[:, -1:] - checked[:, -1:, 3])
            terms += [ASTRAY * np.nan_to_num(lanes.distance, nan=20.0), ASKEW * np.nan_to_num(askew)]
        return np.concatenate(terms, 1)

    def slopes(self, controls: np.ndarray) -> np.ndarray:
        costs = self.costs(np.vstack([controls, controls + _NUDGE * np.eye(len(controls))]))
        return (costs[1:] - costs[0]).T / _NUDGE
