"""A scene's actors moving together, replanned twice a second."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation import planning
from lw_core.generation.loading import random
from lw_core.generation.movers import Mover, handed_over, is_recorded, new_mover
from lw_core.generation.roads import REACH, Roads
from lw_core.generation.route import goal_on, route
from lw_core.generation.steering import HORIZON
from lw_core.models import motion, outlook
from lw_core.models.outlook import ACCELERATION, FIXED, LATER_X, RECORDED, SPEED, TURN_RATE, WAITED, WALKS, YAW
from lw_core.models.weights import Models
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.boxes import separation
from lw_core.scene.classes import Label
from lw_core.scene.edits import standing_height
from lw_core.scene.lattice import CELL, RATE, VOXEL
from lw_core.scene.orders import GOAL_REACHED
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track, turned, wrap

REPLAN, REROUTE = 5, 15
TEMPERATURE, MEMORY = 0.8, 0.75
"""The spread of a plan's noise, and how much of the chosen noise an actor carries into its next plan."""
AS_RECORDED = 8 * RATE
"""For this many steps an actor goes on in a recording's manner. After that it stops for no light that nobody sees."""
SLACK = 30.0
"""How many metres the ego goes before the map is made again around it."""
OPENING, FURTHEST = 12 * RATE, 4 * REACH
"""For a scene's first steps the map reaches its own far actors too, up to this many cells from the ego."""
IN_SIGHT = 46.0
"""Nobody is retired within this many metres ahead of, behind or beside the ego."""
LEFT_BEHIND = 250.0
"""Metres from the ego at which a long drive's parked vehicles end. New ground is always nearer than that.

The user's own actors drive on beyond the ground for as far."""


class Rollout:
    """Keeps steps 0 to `keep` of a scene, and generates on from there. G_M parks none of those in `driving`."""

    def __init__(
        self,
        scene: Scene,
        keep: int,
        seed: int,
        models: Models,
        repair: bool = True,
        roads_near: Callable[[Scene, np.ndarray], Roads] | None = None,
        driving: Collection[int] = (),
    ) -> None:
        if not scene.ego.track.start <= keep < scene.ego.track.stop:
            raise LatentWorldError(f"the ego is not in the scene at {keep / RATE:g} s, so motion cannot start there")
        scene = scene.with_actors(*(handed_over(scene, actor, keep) for actor in scene.actors.values()))
        self._slack, self._driving = SLACK, {EGO, *driving}
        self._roads_near = roads_near or self._roads_under_everyone
        self.scene, self.step, self._first_step = scene, keep, keep
        self._seed, self._models, self._repair = seed, models, repair
        self._sign = np.array([1.0, -1.0, -1.0] if scene.side == "left" else [1.0, 1.0, 1.0])
        self._recorded_steps, self._recorded = scene.steps, is_recorded(scene.ego, keep)
        self.movers: dict[int, Mover] = {}
        self._done: list[Mover] = []
        self._waiting = [actor for actor in scene.actors.values() if actor.track.stop > keep]
        ego = scene.ego.track.poses[keep - scene.ego.track.start]
        self._roads = self._roads_near(scene, ego[:2] * self._sign[:2])
        self._tilt = self._roads.slope(self._roads.centre) * self._sign[:2] - turned([-ego[4], ego[5]], ego[3])
        self._route: np.ndarray | None = None
        self._admit()

    @property
    def ego(self) -> np.ndarray:
        """x, y, yaw and speed in the world."""
        return self.movers[EGO].state[:4] * [*self._sign, 1]

    def boxes(self) -> np.ndarray:
        """Everyone's box (N, 5) now, in the world."""
        return np.array([mover.state[[0, 1, 2, 4, 5]] for mover in self.movers.values()]) * [*self._sign, 1, 1]

    def extend(self, scene: Scene, entering: list[Actor]) -> None:
        """Go on in `scene`, which has more ground, with more actors."""
        self.scene = scene.with_actors(*entering)
        self._waiting += entering
        self._roads = replace(self._roads, centre=np.full(2, np.inf))

    def steer(self, actor_id: int, track: Track, speed: float) -> None:
        """Tell the others where a pinned actor that is driven from outside is now, and where it seems to be going."""
        if (mover := self.movers.get(actor_id)) and (pose := track.at(self.step)):
            mover.actor, mover.parked = replace(mover.actor, track=track), False
            mover.state[:3], mover.state[[SPEED, FIXED]] = self._sign * (pose.x, pose.y, pose.yaw), (speed, 0)

    def advance(self, steps: int, retire: bool) -> None:
        """Move on by at most REPLAN steps. With `retire`, actors end where they leave the scene."""
        if np.abs(self.movers[EGO].state[:2] - self._roads.centre).max() > self._slack:
            self._roads = self._roads_near(self.scene, self.movers[EGO].state[:2])
        if retire and (self._route is None or self.step % REROUTE < REPLAN):
            self._route = route(self.scene, self.ego[:3], self._bearing() * self._sign[2], self._route)
        self._admit()
        events = [actor.track.start for actor in self._waiting]
        events += [step for mover in self.movers.values() for step in mover.order_steps()]
        steps = min(steps, REPLAN, *(step - self.step for step in events if step > self.step))
        if retire:
            self._leave_behind()
            self._make_way()
        everyone = list(self.movers.values())
        mapped = self._roads.columns(np.array([m.state[:2] for m in everyone]))[1]
        near = [m for m, on_map in zip(everyone, mapped, strict=True) if on_map or not m.parked or m.actor.id == EGO]
        states, moves = np.array([m.state for m in near]), np.array([self._given(m) for m in near])
        rows = np.flatnonzero([not m.parked and not m.scripted(self.step) for m in near])
        states[:, LATER_X:WAITED] = np.where(
            [[m.scripted(self.step)] for m in near], moves[:, outlook.LATER - 1, :2], np.nan
        )
        if len(rows):
            free = [near[row] for row in rows]
            targets, noise = np.array([self._target(m) for m in free]), np.array([self._noise(m) for m in free])
            plans = planning.sample_plans(self._roads, states, rows, targets, TEMPERATURE * noise, self._models)
            moves[rows], picks = planning.next_moves(plans, self._roads, states, rows, targets, moves, self._repair)
            for mover, options, pick in zip(free, noise, picks, strict=True):
                mover.noise = options[pick]
        ground = self._roads.heights(moves[:, :steps, :2])
        ego, ends = self.movers[EGO].state, moves[:, steps - 1, :2]
        inside = self._roads.columns(ends)[1] | (np.abs(turned(ends - ego[:2], -ego[YAW])).max(1) < IN_SIGHT)
        for mover, move, height, stays in zip(near, moves[:, :steps], ground, inside, strict=True):
            if not mover.parked:
                self._move(mover, move, height, leaves=retire and not stays and not self._wanted(mover))
        self.step += steps
        for mover in everyone:
            if mover.actor.id in self.movers:
                self._follow_orders(mover)

    def finished(self) -> Scene:
        """The scene up to the present step."""
        self._admit()
        stop, actors = self.step + 1, dict(self.scene.actors)
        for mover in [*self._done, *self.movers.values()]:
            poses = mover.standing_until(stop) if mover.parked else np.concatenate(mover.poses)
            poses = poses[: np.flatnonzero(np.isfinite(poses[:, 0]))[-1] + 1]
            if not (mover.actor.intent.pinned and mover.actor.track.stop >= stop) and not self._departs(mover.actor):
                actors[mover.actor.id] = replace(mover.actor, track=Track(poses, mover.start))
        # An actor that never got to enter waits at its first pose for a longer run.
        for actor in self._waiting:
            if not actor.intent.pinned:
                actors[actor.id] = replace(actor, track=Track(actor.track.poses[:1], max(actor.track.start, stop)))
        seeds = {**self.scene.seeds, "motion": self._seed}
        return replace(self.scene, actors=actors, steps=stop, stale_from=None, seeds=seeds)

    def _departs(self, actor: Actor) -> bool:
        """A pinned actor that had left the scene leaves it again; one that was still in it goes on."""
        return actor.intent.pinned and actor.id != EGO and actor.track.stop < self._recorded_steps

    def _wanted(self, mover: Mover) -> bool:
        """Whether it stays even though it is beyond the ground and out of sight."""
        near = math.dist(mover.state[:2], self.movers[EGO].state[:2]) < LEFT_BEHIND
        return mover.has_orders_after(self.step) or (mover.actor.directed and near)

    def _follow_orders(self, mover: Mover) -> None:
        """Do what the user set for the step that has just been reached."""
        actor = mover.actor
        if self._departs(actor) and actor.track.stop <= self.step + 1:
            self._done.append(self.movers.pop(actor.id))
        if self.step not in mover.order_steps():
            return
        if (placed := actor.placed) and placed.step == self.step:
            height = standing_height(self.scene, placed.x, placed.y, actor.size[2])
            mover.jump(Pose(placed.x, placed.y, height, placed.yaw), self.step, self._sign)
        if actor.intent.speed is not None and actor.speed_step == self.step and not mover.parked:
            mover.take_speed()

    def _leave_behind(self) -> None:
        """End the parked vehicles that came with new ground, or a drive's size would grow as its length squared."""
        ego = self.movers[EGO].state[:2]
        for mover in [m for m in self.movers.values() if m.parked_on_new_ground]:
            if math.dist(mover.state[:2], ego) > LEFT_BEHIND:
                mover.unpark(self.step)
                self._done.append(self.movers.pop(mover.actor.id))

    def _make_way(self) -> None:
        """Such a vehicle drives off once another is stuck close behind it, since nobody can reverse."""
        everyone = list(self.movers.values())
        states = np.array([mover.state for mover in everyone])
        stuck = np.flatnonzero((states[:, WAITED] > planning.PATIENCE) & (states[:, WALKS] == 0))
        gap, in_line = planning.ahead_of(states, stuck, 0.5)
        for row in np.flatnonzero((in_line & (gap < 6)).any(0)):
            if everyone[row].parked_on_new_ground:
                everyone[row].unpark(self.step)

    def _roads_under_everyone(self, scene: Scene, centre: np.ndarray) -> Roads:
        places = [mover.state[:2] for mover in self.movers.values() if not mover.parked]
        poses = (actor.track.at(max(self.step, actor.track.start)) for actor in self._waiting)
        places += [self._sign[:2] * pose[:2] for pose in poses if pose]
        far = np.abs(np.reshape(places, (-1, 2)) - centre).max(initial=0) / (CELL * VOXEL)
        # What is within the usual reach has come by outpainting, or has room to go on.
        wide = far > 0.75 * REACH and self.step - self._first_step * self._recorded < OPENING
        reach = min(int(far) + REACH // 2, FURTHEST) if wide else REACH
        self._slack = SLACK + (reach - REACH) * CELL * VOXEL
        return Roads.around(scene, centre, reach)

    def _admit(self) -> None:
        for actor in [actor for actor in self._waiting if actor.track.start <= self.step]:
            mover = new_mover(self.scene, actor, self.step, self._first_step, self._seed, self._sign)
            box = mover.state[[0, 1, 2, 4, 5]] * [*self._sign, 1, 1]
            enters = actor.track.start > self._first_step and not (actor.intent.pinned or actor.stale or actor.directed)
            if enters and self.movers and (separation(box, self.boxes()) < 0.2).any():
                continue
            self._waiting.remove(actor)
            self.movers[actor.id] = mover
        self._start_moving()

    def _start_moving(self) -> None:
        """Let G_M say how fast those with no speed go, and which of them are parked."""
        everyone = list(self.movers.values())
        rows = np.flatnonzero([np.isnan(mover.state[SPEED]) for mover in everyone])
        if not len(rows):
            return
        fresh, states = [everyone[row] for row in rows], np.array([mover.state for mover in everyone])
        targets = np.array([self._target(mover) for mover in fresh])
        noise = np.array([mover.rng.standard_normal((9, motion.PLAN)) for mover in fresh])
        speeds, parks = motion.start_of(planning.sample_plans(self._roads, states, rows, targets, noise, self._models))
        gap, in_line = planning.ahead_of(states, np.arange(len(states)), 0.3)
        kerbside = np.zeros(len(states), bool)
        kerbside[rows] = parks.mean(1) > 0.5
        # One that is boxed in by a parked vehicle is parked too, and none is parked in the ego's way.
        kerbside |= (in_line & (gap < 5) & (kerbside | (states[:, FIXED] > 0))).any(1)
        kerbside &= ~(in_line & (gap < 30))[[mover.actor.id == EGO for mover in everyone]].any(0)
        for mover, speed, parked, target, by_kerb in zip(fresh, speeds, parks, targets, kerbside[rows], strict=True):
            ordered = np.isfinite(target[0]) or mover.actor.intent.speed is not None
            driven = ordered or mover.actor.id in self._driving or mover.actor.label == Label.PEDESTRIAN
            at_kerb = by_kerb and self._roads.passable(mover.state)
            mover.parked = not driven and (at_kerb or not self._roads.drivable(mover.state))
            moving = np.sort(speed[~parked] if (~parked).any() else speed)
            start = 0 if mover.parked or mover.stood else moving[len(moving) * 2 // 3]
            mover.state[[SPEED, FIXED]] = start, mover.parked
        if self._repair:
            states = np.array([mover.state for mover in everyone])
            for mover, speed in zip(fresh, planning.safe_speeds(states, rows), strict=True):
                mover.state[SPEED] = speed

    def _given(self, mover: Mover) -> np.ndarray:
        """(HORIZON, 4): a pinned actor's own track, or else standing still."""
        moves = mover.state[None, :4].repeat(HORIZON, 0)
        if mover.scripted(self.step):
            poses = mover.actor.track.during(self.step + 1, self.step + 1 + HORIZON)[:, [0, 1, 3]] * self._sign
            moves[:, :3] = poses
            moved = np.diff(poses[:, :2], axis=0, prepend=mover.state[None, :2])
            moves[:, SPEED] = np.minimum(np.linalg.norm(moved, axis=1) * RATE, 70)
            # Where the track has no pose, the actor coasts.
            for first, stop in np.flatnonzero(np.diff(np.isnan(poses[:, 0]), prepend=0, append=0)).reshape(-1, 2):
                last = moves[first - 1] if first else mover.state[:4]
                moves[first:stop] = last
                moves[first:stop, :2] += np.outer(
                    np.arange(1, stop - first + 1), turned([last[SPEED] / RATE, 0], last[YAW])
                )
                if stop < HORIZON:
                    moves[stop, SPEED] = min(np.linalg.norm(moves[stop, :2] - moves[stop - 1, :2]) * RATE, 70)
        return moves

    def _target(self, mover: Mover) -> list[float]:
        due = [point for point in mover.actor.intent.waypoints if point.step > self.step]
        if due:
            point = min(due, key=lambda point: point.step)
            return [point.x, point.y * self._sign[1], (point.step - self.step) / RATE]
        if mover.goal and np.linalg.norm(mover.goal * self._sign[:2] - mover.state[:2]) < GOAL_REACHED:
            mover.goal = None
        if mover.actor.id == EGO and not mover.goal and self._route is not None:
            ahead = goal_on(self._route, self.ego[:3], mover.state[SPEED])
            return [np.nan] * 3 if ahead is None else [*(ahead * self._sign[:2]), np.nan]
        return [*(mover.goal * self._sign[:2]), np.nan] if mover.goal else [np.nan] * 3

    def _bearing(self) -> float:
        """Where the ego would like to go: onwards, away from where the scene began, with a whim for each district."""
        x, y, yaw = self.movers[EGO].state[:3]
        whim = random(self._seed, "motion", EGO, *np.rint([x / 400, y / 400])).uniform(-1.2, 1.2)
        return float(np.arctan2(y + 60 * np.sin(yaw), x + 60 * np.cos(yaw)) + whim)

    def _noise(self, mover: Mover) -> np.ndarray:
        noise = mover.rng.standard_normal((planning.SAMPLES, motion.PLAN))
        noise[0] = MEMORY * mover.noise + np.sqrt(1 - MEMORY**2) * noise[0]
        if mover.state[RECORDED]:
            noise[0] = mover.manner
        return noise

    def _move(self, mover: Mover, move: np.ndarray, ground: np.ndarray, leaves: bool) -> None:
        actor, state, steps = mover.actor, mover.state, len(move)
        if np.isnan(mover.clearance) or mover.scripted(self.step):
            heights = mover.poses[-1][:, 2]
            mover.clearance = np.nanmax([*heights[-1:], -np.inf]) - self._roads.heights(state[None, :2])[0]
        poses = np.zeros((steps, 6))
        poses[:, [0, 1, 3]] = move[:, :3] * self._sign
        poses[:, 2], poses[:, 3] = ground + mover.clearance, wrap(poses[:, 3])
        if actor.id == EGO:
            rise = turned(self._roads.slope(move[:, :2]) * self._sign[:2] - self._tilt, -poses[:, 3])
            poses[:, 4:] = np.round(rise * [-1, 1], 6)
        if actor.intent.pinned:
            own = actor.track.poses[self.step + 1 - actor.track.start :][:steps]
            poses[: len(own)] = own
        mover.poses.append(poses)
        back = move[-4] if steps > 3 else state[:4]
        state[ACCELERATION] = (move[-1, SPEED] - back[SPEED]) * RATE / min(steps, 3)
        state[TURN_RATE] = wrap(move[-1, YAW] - back[YAW]) * RATE / min(steps, 3)
        # Someone who keeps an appointment has a reason to wait.
        idle = move[-1, SPEED] < 0.6 and not any(point.step > self.step for point in actor.intent.waypoints)
        state[WAITED] = max(min(state[WAITED], 30) + (1 if idle else -move[-1, SPEED]) * steps / RATE, 0)
        state[:4] = move[-1]
        state[RECORDED] *= self.step + steps < self._first_step + AS_RECORDED
        if leaves and actor.id != EGO and not actor.intent.pinned:
            self._done.append(self.movers.pop(actor.id))
