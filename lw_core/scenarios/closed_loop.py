"""A run: a driver controls the ego step by step, triggers fire, and unpinned traffic reacts."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.progress import Cancelled, Progress, silent
from lw_core.scenarios.contact import encounter
from lw_core.scenarios.criticality import Criticality
from lw_core.scenarios.drivers import Ego, name_of, new_driver
from lw_core.scenarios.drivers.careful import Careful
from lw_core.scenarios.drivers.observation import Controls, Driver, Observation
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.triggers import Cue, script_of, with_script
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Scenario
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned, wrap

if TYPE_CHECKING:
    from lw_core.models.weights import Models
    from lw_core.scenarios.traffic import Traffic

LONGEST = 300
"""Seconds of one run."""
ACCELERATION = (-9.5, 4.0)
CURVATURE, CORNERING = 0.25, 9.0
"""What the ego can do, whatever it is asked: m/s², 1/m and m/s²."""
_EXPECTED = np.arange(1, 41) / RATE


@dataclass(frozen=True)
class Decision:
    controls: Controls
    seconds: float
    cpu_seconds: float
    branches: int


@dataclass(eq=False)
class Run:
    """Steps `start` up to `stop` of a scene. Without a driver, or as its `shadow`, the ego keeps to its plan."""

    scene: Scene
    driver: Driver | None
    start: int
    stop: int
    shadow: bool = False
    decisions: list[Decision] = field(default_factory=list)

    def __post_init__(self) -> None:
        scene, steps = self.scene, self.stop - self.start
        self.actors = [scene.ego, *(a for a in scene.actors.values() if a.id != EGO and a.track.start < self.stop)]
        self.rows = {actor.id: row for row, actor in enumerate(self.actors)}
        self.sizes, self._labels = np.array([a.size for a in self.actors]), np.array([a.label for a in self.actors])
        self._ids = np.array(list(self.rows))
        self.poses = np.array([actor.track.during(self.start, self.stop) for actor in self.actors])
        self.poses[0] = self.plan = script_of(scene, EGO).plan.during(self.start, self.stop)
        if steps < 3 or np.isnan(self.plan).any():
            raise LatentWorldError("the ego needs motion throughout; generate motion or apply a template first")
        self.route = Lane.of_track(self.plan)
        moves = np.linalg.norm(np.diff(self.plan[:, :2], axis=0), axis=1)
        self._planned_stations, self._planned_speeds = (
            np.r_[0, moves.cumsum()],
            np.gradient(np.r_[0, moves.cumsum()]) * RATE,
        )
        self._speed, self._clock, self._gone, self._acceleration = float(self._planned_speeds[0]), 0.0, 0.0, 0.0
        self.cues = []
        for actor in self.actors[1:] if scene.scenario and not self.start else ():
            script = script_of(scene, actor.id)
            self.poses[self.rows[actor.id]] = script.plan.during(0, steps)
            if script.trigger:
                self.cues.append(Cue(actor, script.plan, script.trigger, self.route, steps))
                self.poses[self.rows[actor.id]] = self.cues[-1].poses

    def play(self, traffic: "Traffic | None" = None, progress: Progress = silent) -> None:
        """Without `traffic`, whoever has no trigger keeps its track."""
        steps = self.stop - self.start
        if traffic:
            self.poses[[not actor.intent.pinned and actor.id != EGO for actor in self.actors], 1:] = np.nan
        for step in range(steps - 1):
            for cue in self.cues:
                pair = [0, self.rows[cue.actor]]
                if cue.watch(self.poses[pair], self.sizes[pair], step):
                    self.poses[pair[1], step + 1 :] = cue.poses[step + 1 :]
            if traffic and traffic.step == step:
                progress(step / steps, "Driving")
                expected = {cue.actor: self.poses[self.rows[cue.actor]] for cue in self.cues}
                traffic.advance(self.poses, self.rows, {EGO: self._expected(step), **expected})
            if self.driver:
                controls = self._ask(self.driver, self._observe(step))
                self._move(step, controls)

    def _expected(self, step: int) -> np.ndarray:
        """The ego's poses, with the next seconds as the others would guess them."""
        if not self.driver:
            return self.plan
        station, offset = self.route.locate(self.poses[0, step, :2])
        slowing = max(-self._acceleration, 1e-6)
        rolling = np.r_[0, np.minimum(_EXPECTED, self._speed / slowing)]
        ahead = self.route.follow(float(station), self._speed * rolling - slowing * rolling**2 / 2, offset)
        ahead[:, 2] = self.poses[0, step, 2]
        return np.concatenate([self.poses[0, : step + 1], ahead[1:]])

    def _observe(self, step: int) -> Observation:
        rows = np.flatnonzero(np.isfinite(self.poses[:, step, 0]))
        poses, last = self.poses[rows, step], max(step, 1)
        velocities = np.nan_to_num(self.poses[rows, last, :2] - self.poses[rows, last - 1, :2]) * RATE
        velocities[0] = turned([self._speed, 0.0], poses[0, 3])
        station, offset = self.route.locate(poses[0, :2])
        # The plan's clock waits for an ego that has fallen behind, so that it stops and slows at the right places.
        reached = int(self._planned_stations.searchsorted(self._gone + self._speed / RATE + 1))
        self._clock = min(self._clock + 1, reached)
        wanted = float(self._planned_speeds[min(int(self._clock), len(self.plan) - 1)])
        return Observation(
            *((self.start + step) / RATE, self._speed, wanted, self.route, float(station), float(offset)),
            *(self._ids[rows], self._labels[rows], poses, self.sizes[rows], velocities, self.scene),
        )

    def _ask(self, driver: Driver, seen: Observation) -> Controls:
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            answer = driver.step(seen)
        except Cancelled:
            raise
        except (Exception, SystemExit) as error:
            raise LatentWorldError(f"the driver failed at {seen.time:g} s: {type(error).__name__}: {error}") from error
        spent = time.perf_counter() - wall, time.process_time() - cpu
        try:
            controls = Controls(*map(float, answer))
        except (TypeError, ValueError):
            controls = Controls(math.nan)
        if not math.isfinite(sum(controls)):
            raise LatentWorldError(f"a driver must return a finite acceleration and curvature, not {answer!r}")
        self.decisions.append(Decision(controls, *spent, getattr(driver, "branches", 0)))
        return controls

    def _move(self, step: int, controls: Controls) -> None:
        if self.shadow:
            self._speed, self._gone = float(self._planned_speeds[step + 1]), float(self._planned_stations[step + 1])
            return
        x, y, _, yaw, _, _ = self.poses[0, step].tolist()
        (x, y, yaw, speed), travel = moved((x, y, yaw, self._speed), controls)
        self._acceleration, self._speed, self._gone = (speed - self._speed) * RATE, speed, self._gone + travel
        z, pitch, roll = (np.interp(self._gone, self._planned_stations, self.plan[:, axis]) for axis in (2, 4, 5))
        self.poses[0, step + 1] = x, y, z, wrap(yaw), pitch, roll


State = tuple[float, float, float, float]
"""x, y, yaw and speed."""


def moved(state: State, controls: Controls) -> tuple[State, float]:
    """The ego one step later, and how far it went."""
    x, y, yaw, speed = state
    acceleration = min(max(controls.acceleration, ACCELERATION[0]), ACCELERATION[1])
    seconds = min(1 / RATE, speed / -acceleration) if acceleration < 0 else 1 / RATE
    travel, tightest = (speed + acceleration * seconds / 2) * seconds, min(CURVATURE, CORNERING / (speed**2 + 1e-9))
    swing = min(max(controls.curvature, -tightest), tightest) * travel
    x, y = x + travel * math.cos(yaw + swing / 2), y + travel * math.sin(yaw + swing / 2)
    return (x, y, yaw + swing, max(speed + acceleration * seconds, 0.0)), travel


def drive(
    scene: Scene, ego: Ego = "careful", *, seed: int = 0, models: "Models | None" = None, progress: Progress = silent
) -> Scene:
    """Let a driver take the ego along its planned track. The plan is kept, so that another driver can try it."""
    return driven(scene, ego, seed, models, progress)[0]


def driven(
    scene: Scene, ego: Ego, seed: int, models: "Models | None", progress: Progress = silent
) -> tuple[Scene, Run]:
    from lw_core.scenarios.traffic import Traffic

    if scene.seconds > LONGEST:
        raise LatentWorldError(f"a closed-loop run lasts at most {LONGEST} s, and the scene has {scene.seconds:g}")
    run, plan = Run(scene, new_driver(ego, seed, models), 0, scene.steps), script_of(scene, EGO).plan
    traffic = Traffic(with_script(scene, EGO, plan, None), seed, models)
    run.play(traffic, progress)
    result = with_script(traffic.finished(), EGO, plan, None, Track(run.poses[0].copy()))
    for cue in run.cues:
        script = script_of(scene, cue.actor)
        track = Track(run.poses[run.rows[cue.actor], script.plan.start :].copy(), script.plan.start)
        result = with_script(result, cue.actor, script.plan, script.trigger, track)
    return replace(result, scenario=replace(result.scenario or Scenario(), driver=name_of(ego))), run


def careful_avoids(scene: Scene, found: Criticality) -> bool | None:
    """Whether the careful driver, on the ego's plan, gets past the critical moment without running into anyone.

    Triggers fire for it, but the others keep their tracks, so being hit from behind by one of them does not count.
    None where the ego has no motion to follow.
    """
    moment = round(found.critical.time * RATE) if found.critical else 0
    start = moment - 15 * RATE if moment > 30 * RATE else 0
    try:
        run = Run(scene, Careful(), start, min(scene.steps, moment + 30 * RATE))
    except LatentWorldError:
        return None
    run.play()
    for poses, size in zip(run.poses[1:], run.sizes[1:], strict=True):
        hit = encounter(run.poses[0], run.sizes[0], poses, size)[1]
        if hit >= 0:
            own, other = run.poses[0, int(hit)], poses[int(hit)]
            if turned(other[:2] - own[:2], -own[3])[0] > -run.sizes[0, 0] / 2:
                return False
    return True
