"""Triggers: an actor holds its course until the ego is near enough, and only then does what its track says."""

import math
import zlib
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.lane import Lane
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import TRIGGERS, Scenario, Script, Trigger
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, wrap

_ON_TIME = 0.02
"""An action that fires within this many steps of its plan is the plan."""
_ALONGSIDE = 12.0
"""Within this many metres of the ego's route, an actor that faces along it is on the same road."""
_LEAST_BRAKING = 0.2
"""In m/s². Less is rounding on a bend."""


def script_of(scene: Scene, actor_id: int) -> Script:
    """The actor's script if it still holds, and otherwise its track with no trigger."""
    actor, script = scene.actor(actor_id), scene.scenario.scripts.get(actor_id) if scene.scenario else None
    if script and actor.controller in ("recording", "script") and script.checksum == _checksum(actor.track):
        return script
    return Script(actor.track, _checksum(actor.track))


def with_script(scene: Scene, actor_id: int, plan: Track, trigger: Trigger | None, track: Track | None = None) -> Scene:
    """The actor pinned to `track`, by default its plan."""
    actor, scenario, track = scene.actor(actor_id), scene.scenario or Scenario(), track or plan
    scripts = {**scenario.scripts, actor_id: Script(plan, _checksum(track), trigger)}
    pinned = replace(actor, track=track, intent=replace(actor.intent, pinned=True, parked=False))
    return replace(scene.with_actors(pinned), scenario=replace(scenario, scripts=scripts))


def set_trigger(scene: Scene, actor_id: int, kind: str | None, value: float = 0.0) -> Scene:
    """Pin an actor, and in the next `drive` let a trigger start the action in its track.

    The action begins where its present trigger has it, or else where the actor first changes speed or course.
    A `kind` of None removes the trigger.
    """
    script, track = script_of(scene, actor_id), scene.actor(actor_id).track
    if actor_id == EGO:
        raise LatentWorldError("the ego has a driver, not a trigger")
    if kind is not None and kind not in TRIGGERS:
        raise LatentWorldError(f"'{kind}' is not a trigger; choose from {', '.join(TRIGGERS)}")
    if not 0 <= value <= 1000:
        raise LatentWorldError("a trigger's value must be from 0 to 1000")
    if len(script.plan.poses) < 3 or np.isnan(script.plan.poses).any():
        raise LatentWorldError(f"actor {actor_id} needs motion without gaps before it can have a trigger")
    step = script.trigger.step if script.trigger else _first_change(script.plan)
    if kind is None:
        return with_script(scene, actor_id, script.plan, None)
    return with_script(scene, actor_id, script.plan, Trigger(kind, value, step), track)


def reading(kind: str, route: Lane, poses: np.ndarray, sizes: np.ndarray, step: int) -> float:
    """What a trigger watches at a step, from the poses (2, T, 6) and sizes of the ego and of its actor."""
    return float(_readings(kind, route, poses[:, : max(step + 1, 2)], sizes)[step])


def fired_at(trigger: Trigger, route: Lane, poses: np.ndarray, sizes: np.ndarray) -> float | None:
    """The fractional step at which a trigger fires, if it does before the last of those poses."""
    shares = _shares(trigger, route, poses, sizes, 0)[:-1]
    due = np.flatnonzero(np.isfinite(shares))
    return float(due[0] + shares[due[0]]) if len(due) else None


def _readings(kind: str, route: Lane, poses: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(T,): the gap between the bumpers along the ego's route, ahead or behind, or that over the rate it shrinks at."""
    ego, other = route.framed(poses)
    askew = other[:, 3]
    reach = (sizes[0, 0] + sizes[1, 0] * np.abs(np.cos(askew)) + sizes[1, 1] * np.abs(np.sin(askew))) / 2
    apart = np.abs(other[:, 0] - ego[:, 0])
    closing = -np.diff(apart, prepend=2 * apart[0] - apart[1]) * RATE
    return (apart - reach) / (1 if kind == "distance" else np.where(closing > 0.1, closing, np.nan))


def _shares(trigger: Trigger, route: Lane, poses: np.ndarray, sizes: np.ndarray, first: int) -> np.ndarray:
    """For the steps from `first` on: how far into the next frame a waiting trigger fires, or NaN if it does not."""
    if trigger.kind == "time":
        shares = trigger.value * RATE - first - np.arange(poses.shape[1])
    else:
        now = _readings(trigger.kind, route, poses, sizes)
        fall = -np.diff(now, prepend=np.nan)
        shares = np.where(now <= trigger.value, 0, (now - trigger.value) / np.where(fall > 0, fall, np.nan))
    return np.where((shares < 1 - _ON_TIME / 2) & np.isfinite(poses[1, :, 0]), np.maximum(shares, 0), np.nan)


def continued(plan: Track, route: Lane, route_poses: np.ndarray, stop: int) -> Track:
    """A plan that goes on up to `stop`: at its last speed or, if it is braking, down to a halt.

    It keeps to the ego's route, whose poses give the heights, if it runs along that, and otherwise goes straight on.
    """
    poses, count = plan.poses, stop - plan.stop
    if count <= 0 or len(poses) < 3 or np.isnan(poses[-3:]).any():
        return plan
    before, move = np.linalg.norm(np.diff(poses[-3:, :2], axis=0), axis=1)
    braking = before - move if (before - move) * RATE**2 > _LEAST_BRAKING else 0.0
    travel = np.maximum(move - braking * np.arange(1, count + 1), 0).cumsum()
    onward, (station, offset, _, askew, _, _) = np.tile(poses[-1], (count, 1)), route.framed(poses[-1:])[0]
    if travel[-1] > 0 and abs(math.cos(askew)) > 0.9 and abs(offset) < _ALONGSIDE:
        line = route.follow(station, np.r_[0, travel] * np.sign(math.cos(askew)), offset)
        heights = np.interp(route.locate(line[:, :2])[0], route.locate(route_poses[:, :2])[0], route_poses[:, 2])
        onward[:, [0, 1, 3]] = line[1:, [0, 1, 3]]
        onward[:, 2] += heights[1:] - heights[0]
    elif travel[-1] > 0:
        onward[:, :2] += np.outer(travel, poses[-1, :2] - poses[-2, :2]) / move
    return Track(np.concatenate([poses, onward]), plan.start)


class Cue:
    """One actor's trigger during a run. `poses` (steps, 6) is its motion as things stand."""

    def __init__(self, actor: Actor, plan: Track, trigger: Trigger, route: Lane, steps: int) -> None:
        self.fired: float | None = None
        self._plan, self._trigger, self._route, self._steps = plan, trigger, route, steps
        self._begin = trigger.step - plan.start
        stations, offsets = route.locate(plan.poses[:, :2])
        alongside = (
            np.abs(np.cos(plan.poses[0, 3] - route.heading(stations[0]))) > 0.9 and np.abs(offsets).max() < _ALONGSIDE
        )
        self._lane = route if alongside else Lane.of_track(plan.poses)
        self._stations, self._offsets, self._travel = self._lane.travel(plan.poses)
        self.actor = actor.id
        self.poses = self._shifted(math.inf)

    def watch(self, poses: np.ndarray, sizes: np.ndarray, step: int) -> bool:
        """Whether it fires before the next step, given the poses (2, T, 6) of the ego and the actor up to this one."""
        trigger = self._trigger
        if self.fired is not None or step < self._plan.start:
            return False
        first = max(step - 2, 0)
        share = _shares(trigger, self._route, poses[:, first : max(step + 1, 2)], sizes, first)[step - first]
        if math.isnan(share):
            return False
        self.fired = step + share
        on_time = abs(self.fired - trigger.step) < _ON_TIME and self._plan.stop >= self._steps
        self.poses = self._plan.during(0, self._steps) if on_time else self._shifted(self.fired - self._plan.start)
        return True

    def _shifted(self, fired: float) -> np.ndarray:
        """The plan with its action moved to the row `fired`."""
        rows, begin, plan = (
            np.arange(max(self._steps - self._plan.start, 2), dtype=float),
            self._begin,
            self._plan.poses,
        )
        waited, acted = np.minimum(rows, fired), begin + np.maximum(rows - fired, 0)

        def at(values: np.ndarray, when: np.ndarray) -> np.ndarray:
            return np.interp(when, np.arange(len(values)), values)

        def joined(values: np.ndarray) -> np.ndarray:
            return at(values, np.minimum(waited, begin)) + at(values, acted) - values[begin]

        moves = np.diff(self._travel)
        travel = joined(self._travel) + moves[max(begin - 1, 0)] * np.maximum(waited - begin, 0)
        travel += moves[-1] * np.maximum(acted - len(moves), 0)
        poses = self._lane.follow(self._stations[0], travel, joined(self._offsets))
        poses[:, 3] = wrap(self._lane.heading(self._lane.locate(poses[:, :2])[0]) + joined(self._askew()))
        order = np.argsort(self._travel, kind="stable")
        poses[:, 2] = np.interp(travel, self._travel[order], plan[order, 2])
        return Track(poses, self._plan.start).during(0, self._steps)

    def _askew(self) -> np.ndarray:
        return np.unwrap(self._plan.poses[:, 3] - self._lane.heading(self._stations))


def _first_change(track: Track) -> int:
    moves = np.diff(track.poses[:, :2], axis=0) * RATE
    return track.start + int((np.linalg.norm(moves - moves[0], axis=1) > 0.02).argmax())


def _checksum(track: Track) -> int:
    return zlib.crc32(np.ascontiguousarray(track.poses).data, track.start)
