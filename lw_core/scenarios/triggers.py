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


def script_of(scene: Scene, actor_id: int) -> Script:
    """The actor's script if it still holds, and otherwise its track with no trigger."""
    actor, script = scene.actor(actor_id), scene.scenario.scripts.get(actor_id) if scene.scenario else None
    if script and actor.intent.pinned and script.checksum == _checksum(actor.track):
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
    """What a trigger watches at a step, from the poses (2, T, 6) and sizes of the ego and of its actor.

    The distance is bumper to bumper along the ego's route, and the TTC is that over the rate at which it shrinks.
    """
    pair = poses[:, [step - 1, step] if step else [0, 1]]
    if np.isnan(pair).any():
        return math.inf
    stations = route.locate(pair[..., :2])[0]
    turn = pair[1, :, 3] - route.heading(stations[1])
    reach = (sizes[0, 0] + sizes[1, 0] * abs(math.cos(turn[0])) + sizes[1, 1] * abs(math.sin(turn[0]))) / 2
    before, now = stations[1] - stations[0] - reach
    gap, closing = now if step else before, (before - now) * RATE
    return float(gap if kind == "distance" else gap / closing if closing > 0.1 else math.inf)


class Cue:
    """One actor's trigger during a run. `poses` (steps, 6) is its motion as things stand."""

    def __init__(self, actor: Actor, plan: Track, trigger: Trigger, route: Lane, steps: int) -> None:
        self.fired: float | None = None
        self._plan, self._trigger, self._route, self._steps = plan, trigger, route, steps
        self._last = math.inf
        self._begin = trigger.step - plan.start
        stations, offsets = route.locate(plan.poses[:, :2])
        alongside = np.abs(np.cos(plan.poses[0, 3] - route.heading(stations[0]))) > 0.9 and np.abs(offsets).max() < 12
        self._lane = route if alongside else Lane.of_track(plan.poses)
        self._stations, self._offsets, self._travel = self._lane.travel(plan.poses)
        self.actor = actor.id
        self.poses = self._shifted(math.inf)

    def watch(self, poses: np.ndarray, sizes: np.ndarray, step: int) -> bool:
        """Whether it fires before the next step, given the poses (2, T, 6) of the ego and the actor up to this one."""
        trigger = self._trigger
        if self.fired is not None or step < self._plan.start:
            return False
        if trigger.kind == "time":
            share = trigger.value * RATE - step
        else:
            now, last = reading(trigger.kind, self._route, poses, sizes, step), self._last
            falling = math.isfinite(last) and last > now
            share = 0 if now <= trigger.value else (now - trigger.value) / (last - now) if falling else 1
            self._last = now
        if share >= 1 - _ON_TIME / 2:
            return False
        self.fired = step + max(share, 0)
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
