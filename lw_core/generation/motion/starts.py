"""The state in which its track and its orders hand an actor to G_M."""

import math
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation.motion.history import STANDING, kinematics, past_speeds, stride
from lw_core.generation.motion.schedules import AS_RECORDED, SECONDS
from lw_core.generation.motion.trips import Schedule, Trip
from lw_core.models.kernels import Record
from lw_core.scene.actor import EGO, Actor, Recording
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import SPEED_TOLERANCE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track
from lw_core.simulation.vehicle import REAR_AXLE

JUMP = 1.5
"""A change of speed from one step to the next, in m/s, that only an edit can have made."""
PACES, OWN_PACES = (0.93, 1.02), (0.8, 1.15)
"""The shares of the limit at which drivers like to go, and of their usual speeds at which people walk and cycle."""
WALKERS_SPREAD = 0.12
"""The share of a recorded pedestrian's speed by which seeds vary it."""


def prepared(scene: Scene, keep: int = 0) -> Scene:
    """With all that a run from step `keep` needs of the tracks that it is about to replace."""
    if not scene.ego.track.start <= keep < scene.ego.track.stop:
        raise LatentWorldError(f"the ego is not in the scene at {keep / RATE:g} s, so motion cannot start there")
    return scene.with_actors(*(_handed_over(scene, actor, keep) for actor in scene.actors.values()))


def _handed_over(scene: Scene, actor: Actor, keep: int) -> Actor:
    track, intent, recording = actor.track, actor.intent, recording_of(scene, actor)
    if intent.pinned:
        return replace(actor, recording=recording)
    if recording and keep < recording.until < track.start and not actor.directed:
        # The last run held it back until its place was free.
        track = Track(track.poses[:1], recording.until)
    elif recording and (step := max(keep, track.start)) < recording.until:
        recording = Recording(step, None if actor.stands else track.speed_after(step))
    if track.start <= keep < track.stop and track.at(keep) is None:
        poses = track.poses[: keep + 1 - track.start].copy()
        last = np.flatnonzero(np.isfinite(poses[:, 0]))[-1]
        poses[last:] = poses[last]
        track = Track(poses, track.start)
    if intent.speed is not None and intent.speed_from is not None and actor.speed_step < keep:
        # A speed that was set for the part that is kept, and never taken up, is taken up now.
        speed = track.speed_after(actor.speed_step)
        if speed is None or abs(speed - intent.speed) > SPEED_TOLERANCE:
            intent = replace(intent, speed_from=keep)
    return replace(actor, track=track, intent=intent, recording=recording)


def recording_of(scene: Scene, actor: Actor) -> Recording | None:
    """Until G_M first moves a scene, all of every track is recorded."""
    return actor.recording if "motion" in scene.seeds else Recording(actor.track.stop - 1, None)


def draw_driver(scene: Scene, agent: Record, trip: Trip) -> None:
    """Its pace and assertiveness: as the user set them, or else by its seed."""
    pace, drawn = trip.draws.uniform(2)
    motorised, conditions = not (agent["walks"] or agent["cycles"]), scene.conditions
    agent["pace"] = np.interp(pace, (0, 1), PACES if motorised else OWN_PACES) * (
        (motorised and conditions.flow_speed) or 1
    )
    # People follow more closely than G_M's average driver.
    drawn = 0.15 + 0.7 * drawn if trip.past_speeds is None else 1.0
    usual = drawn if conditions.assertiveness is None else conditions.assertiveness
    agent["assertiveness"] = usual if trip.actor.intent.assertiveness is None else trip.actor.intent.assertiveness


def take_speed(agent: Record, trip: Trip) -> None:
    """Go at the speed that the user set, and keep it. A speed of 0 is a standing start."""
    speed = trip.actor.intent.speed or 0.0
    agent["speed"], agent["acceleration"], agent["set_speed"] = speed, 0.0, speed or np.nan
    trip.recorded_until, trip.schedule = -1, None


def take_up_track(scene: Scene, agent: Record, trip: Trip, step: int, hand: float) -> None:
    """Fill in how the actor is moving at `step`. Its speed is NaN if nothing says."""
    actor = trip.actor
    track, intent = actor.track, actor.intent
    recorded = actor.recording is not None and step <= actor.recording.until and not actor.stale
    before, after = track.speed_after(step - 1), track.speed_after(step)
    # An edit leaves a jump behind it, which is no speed.
    jumped = before is not None and after is not None and abs(before - after) > JUMP and scene.stale_from is not None
    since = max([track.start, *(due for due in trip.order_steps() if due <= step)])
    history = track.during(max(since, step - RATE), step + 1)[:, [0, 1, 3]] * (1, hand, hand)
    ordered = intent.speed is not None and not intent.pinned and actor.speed_step <= step
    agent["speed"], agent["set_speed"] = np.nan, (intent.speed or np.nan) if ordered else np.nan
    agent["waited"] = _seconds_stood(track, step)
    if ordered and actor.speed_step == step:
        take_speed(agent, trip)
    elif not jumped and (known := kinematics(history, actor.label == Label.PEDESTRIAN)):
        agent["yaw"], agent["speed"], acceleration, turn_rate = np.nan_to_num(known)
        agent["acceleration"] = np.clip(acceleration, -8, 3)
        agent["curvature"] = np.clip(turn_rate / max(known.speed, 2.0), -0.2, 0.2)
        if not agent["walks"]:
            # In a turn the middle of a box slips sideways, so its course is not its yaw.
            slip = np.clip(REAR_AXLE * agent["length"] * agent["curvature"], -0.1, 0.1) * (known.speed > 1.5)
            agent["yaw"] = known.course - slip if recorded else history[-1, 2]
        if recorded and not ordered:
            _as_recorded(agent, trip, step, history)
    elif after is not None and (jumped or since > track.start or intent.pinned):
        agent["speed"] = after
    elif recorded and actor.recording and actor.recording.speed is not None:
        agent["speed"] = actor.recording.speed
        _as_recorded(agent, trip, step, history)


def _seconds_stood(track: Track, step: int) -> float:
    stands = np.hypot(*np.diff(track.poses[: step + 1 - track.start, :2], axis=0).T) * RATE < STANDING
    return float(np.cumprod(stands[::-1]).sum() / RATE)


def _as_recorded(agent: Record, trip: Trip, step: int, history: np.ndarray) -> None:
    seen = history[np.isfinite(history[:, 0])]
    drift = math.dist(seen[0, :2], seen[-1, :2]) * RATE / max(len(seen) - 1, 1)
    if agent["walks"] and np.isfinite(history[-2:, 0]).sum() == 2:
        agent["yaw"], agent["speed"] = stride(history)
    elif max(agent["speed"], drift) < STANDING:
        agent["speed"] = agent["acceleration"] = agent["curvature"] = 0
    trip.recorded_until = step + AS_RECORDED
    if agent["walks"]:
        spread = 0.0 if trip.likeliest else WALKERS_SPREAD * trip.draws.normal(1)[0]
        agent["set_speed"], agent["acceleration"], agent["curvature"] = agent["speed"] * (1 + spread), 0, 0
        trip.straight_until = trip.recorded_until
    if trip.goal or trip.waypoints_after(step) or trip.actor.placed:
        return
    if agent["walks"]:
        trip.schedule = Schedule(step, agent["set_speed"] * SECONDS, at_red=False, place=tuple(history[-1, :2]))
    else:
        trip.past_speeds = past_speeds(history, agent["speed"])


def is_idle(actor: Actor) -> bool:
    """Nobody has asked anything of it, so it may be a parked vehicle."""
    intent = actor.intent
    ordered = intent.goal or intent.waypoints or intent.speed is not None or intent.pinned
    return not ordered and actor.id != EGO and actor.label != Label.PEDESTRIAN
