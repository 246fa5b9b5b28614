"""One actor during a rollout, and the state in which its track and its orders hand it to G_M."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from lw_core.generation.history import STANDING, kinematics
from lw_core.generation.loading import random
from lw_core.generation.manners import manner
from lw_core.models import motion, outlook
from lw_core.models.outlook import ACCELERATION, FIXED, RECORDED, SPEED, TURN_RATE, WAITED, YAW
from lw_core.scene.actor import EGO, Actor, Intent, Recording
from lw_core.scene.classes import PROPS, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import SPEED_TOLERANCE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track

JUMP = 1.5
"""A change of speed from one step to the next, in m/s, that only an edit can have made."""


@dataclass(eq=False)
class Mover:
    """`state` is in the frame of `Roads`; `poses` are the world's."""

    actor: Actor
    start: int
    poses: list[np.ndarray]
    state: np.ndarray
    rng: np.random.Generator
    goal: tuple[float, float] | None
    parked: bool
    clearance: float = np.nan
    """The height of the box's centre above the ground."""
    noise: np.ndarray = field(default_factory=lambda: np.zeros(motion.PLAN))
    manner: np.ndarray | None = None
    stood: bool = False
    """It was recorded at a standstill, so it is either parked or waiting."""

    def scripted(self, step: int) -> bool:
        return self.actor.intent.pinned and step + 1 < self.actor.track.stop

    @property
    def parked_on_new_ground(self) -> bool:
        """It came with outpainting, and nobody asked it to stay."""
        left_alone = self.actor.intent == Intent() and not self.actor.directed
        return self.parked and self.start > 0 and self.actor.label not in PROPS and left_alone

    def order_steps(self) -> list[int]:
        """The steps at which it is to take a speed or a place."""
        actor = self.actor
        speed = [] if actor.intent.speed is None else [actor.speed_step]
        return [] if actor.intent.pinned else speed + ([actor.placed.step] if actor.placed else [])

    def has_orders_after(self, step: int) -> bool:
        steps = [*self.order_steps(), *(point.step for point in self.actor.intent.waypoints)]
        return bool(self.goal) or any(due > step for due in steps)

    def take_speed(self) -> None:
        """It starts afresh, in no recording's manner."""
        self.state[[SPEED, ACCELERATION, TURN_RATE, RECORDED, WAITED]] = self.actor.intent.speed, np.nan, np.nan, 0, 0

    def jump(self, pose: Pose, step: int, sign: np.ndarray) -> None:
        if self.parked:
            self.poses = [self.standing_until(step), np.array([pose])]
        else:
            self.poses[-1][-1] = pose
        self.state[:3], self.clearance = sign * (pose.x, pose.y, pose.yaw), np.nan

    def unpark(self, step: int) -> None:
        self.poses, self.parked, self.state[FIXED] = [self.standing_until(step + 1)], False, 0

    def standing_until(self, stop: int) -> np.ndarray:
        poses = np.concatenate(self.poses)
        return np.concatenate([poses, poses[-1:].repeat(stop - self.start - len(poses), 0)])


def handed_over(scene: Scene, actor: Actor, keep: int) -> Actor:
    """The actor with all that a run from step `keep` needs of the track that it is about to replace."""
    track, intent, recording = actor.track, actor.intent, recording_of(scene, actor)
    if intent.pinned:
        return replace(actor, recording=recording)
    if recording and keep < recording.until < track.start and not actor.directed:
        # The last run held it back until its place was free.
        track = Track(track.poses[:1], recording.until)
    elif recording and (step := max(keep, track.start)) < recording.until:
        recording = Recording(step, None if actor.stands else track.speed_after(step))
    if intent.speed is not None and intent.speed_from is not None and actor.speed_step < keep:
        # A speed that was set for the part that is kept, and never taken up, is taken up now.
        speed = track.speed_after(actor.speed_step)
        if speed is None or abs(speed - intent.speed) > SPEED_TOLERANCE:
            intent = replace(intent, speed_from=keep)
    return replace(actor, track=track, intent=intent, recording=recording)


def recording_of(scene: Scene, actor: Actor) -> Recording | None:
    """Until G_M first moves a scene, all of every track is recorded."""
    return actor.recording if "motion" in scene.seeds else Recording(actor.track.stop - 1, None)


def is_recorded(actor: Actor, step: int) -> bool:
    return actor.recording is not None and step <= actor.recording.until


def new_mover(scene: Scene, actor: Actor, step: int, first_step: int, seed: int, sign: np.ndarray) -> Mover:
    """An actor that joins, at `step`, a run that began at `first_step`. A speed of NaN is left to G_M."""
    track, intent, recorded = actor.track, actor.intent, is_recorded(actor, first_step)
    fresh = track.start > first_step and not intent.pinned
    past = track.poses[:1] if fresh else track.poses[: step - track.start + 1].copy()
    seen = np.flatnonzero(np.isfinite(past[:, 0]))
    if not intent.pinned:
        past[seen[-1] + 1 :] = past[seen[-1]]
    (state,) = outlook.actor_states(np.zeros((1, 3)), np.array([actor.size]), np.array([actor.label])).astype(float)
    state[:3] = past[seen[-1], [0, 1, 3]] * sign
    rng = random(seed, "motion", actor.id)
    mover = Mover(actor, step + 1 - len(past), [past], state, rng, intent.goal, parked=False)
    mover.noise = rng.standard_normal(motion.PLAN)

    speeds = np.linalg.norm(np.diff(track.poses[:, :2], axis=0), axis=1) * RATE
    before, after = speeds[: len(past) - 1][-1:], speeds[len(past) - 1 :][:1]
    # An edit leaves a jump behind it, which is no speed.
    jumped = len(before) and len(after) and abs(before[0] - after[0]) > JUMP and scene.stale_from is not None
    since = max([track.start, *(due for due in mover.order_steps() if due <= step)]) - track.start
    history = track.poses[since : len(past), [0, 1, 3]] * sign
    if intent.speed is not None and not intent.pinned and first_step <= actor.speed_step <= step:
        mover.take_speed()
    elif not jumped and (known := kinematics(history, actor.label == Label.PEDESTRIAN)):
        state[[YAW, SPEED, ACCELERATION, TURN_RATE]] = known
        state[RECORDED] = recorded and not actor.stale
    elif len(after) and (jumped or since or intent.pinned):
        state[SPEED] = after[0]
    elif recorded and actor.recording and actor.recording.speed is not None:
        state[SPEED] = actor.recording.speed

    idle = actor.id != EGO and intent == Intent() and not actor.stale
    stays = not speeds.any() if intent.pinned else intent.parked
    long_parked = idle and len(past) > RATE and not recorded and not speeds.any()
    mover.parked = bool(stays or long_parked or actor.label in PROPS)
    if mover.parked:
        state[[SPEED, FIXED]] = 0, 1
    mover.manner = manner(seed, actor.id) if state[RECORDED] else None
    if state[RECORDED] and not mover.parked and max(state[SPEED], _drift(past)) < STANDING:
        state[[SPEED, ACCELERATION, TURN_RATE]] = 0
        if idle and actor.label != Label.PEDESTRIAN:
            mover.stood, state[SPEED] = True, np.nan
    return mover


def _drift(past: np.ndarray) -> float:
    """The mean speed over the last second of poses."""
    last = past[-1 - RATE :, :2]
    return float(np.nan_to_num(math.dist(last[-1], last[0]))) * RATE / (len(last) - 1)
