"""A run: a driver controls the ego step by step, triggers fire, and unpinned traffic reacts."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.progress import Cancelled, Progress, silent
from lw_core.scenarios.blame import MOVING
from lw_core.scenarios.drivers.observation import Controls, Driver, Observation
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.triggers import Cue, continued, script_of, with_script
from lw_core.scenarios.verdicts.course import travel_of
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned, wrap

if TYPE_CHECKING:
    from lw_core.scenarios.traffic import Traffic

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
    limit: int = 0
    """The step up to which it may go on after `stop`."""
    lengthened: Callable[[Scene, np.ndarray, int], np.ndarray] | None = None
    """Lays the ego's plan further along the road. Without it, the run goes no further than the plan."""
    decisions: list[Decision] = field(default_factory=list)

    def __post_init__(self) -> None:
        scene, self.limit = self.scene, max(self.limit, self.stop)
        self.actors = [scene.ego, *(a for a in scene.actors.values() if a.id != EGO and a.track.start < self.limit)]
        self.rows = {actor.id: row for row, actor in enumerate(self.actors)}
        self.sizes, self._labels = np.array([a.size for a in self.actors]), np.array([a.label for a in self.actors])
        self._ids = np.array(list(self.rows))
        self.poses = np.array([actor.track.during(self.start, self.limit) for actor in self.actors])
        self.plan = script_of(scene, EGO).plan.during(self.start, self.stop)
        if len(self.plan) < 3 or np.isnan(self.plan).any():
            raise LatentWorldError("the ego needs motion throughout; generate motion or apply a template first")
        if self.lengthened and self.limit > self.stop:
            self.plan = self.lengthened(scene, self.plan, self.limit)
        self.poses[0] = Track(self.plan).during(0, self.limit - self.start)
        self.steps = 1
        """How many have been played."""
        self.route = Lane.of_track(self.plan)
        self._planned_stations = travel_of(self.plan)
        self._planned_speeds = np.gradient(self._planned_stations) * RATE
        self._speed, self._clock, self._gone, self._acceleration = float(self._planned_speeds[0]), 0.0, 0.0, 0.0
        self.cues: list[Cue] = []
        self.scripted = [actor for actor in self.actors[1:] if not self.start and _has_a_part(scene, actor)]
        for actor in self.scripted:
            script = script_of(scene, actor.id)
            lasts = script.plan.stop >= self.stop
            plan = continued(script.plan, self.route, self.plan, self.limit) if lasts else script.plan
            self.poses[self.rows[actor.id]] = plan.during(0, self.limit)
            if script.trigger:
                self.cues.append(Cue(actor, plan, script.trigger, self.route, self.limit))
                self.poses[self.rows[actor.id]] = self.cues[-1].poses

    def play(self, traffic: "Traffic | None" = None, progress: Progress = silent) -> None:
        """Without `traffic`, whoever has no trigger keeps its track."""
        if traffic:
            self.poses[[not actor.intent.pinned and actor.id != EGO for actor in self.actors], 1:] = np.nan
        self._play_to(self.stop - self.start, traffic, progress)

    def run_on(self, until: Callable[[Scene], bool], traffic: "Traffic | None", progress: Progress = silent) -> None:
        """A second at a time, until the scene so far has satisfied `until` for a second, or time or road runs out."""
        done = self.limit > self.stop and until(self.so_far(max(self.steps - RATE, 3)))
        while (steps := self.steps + min(RATE, self._steps_left())) > self.steps:
            was_done, done = done, until(self.so_far(self.steps))
            if was_done and done:
                return
            self._play_to(steps, traffic, progress)

    def so_far(self, steps: int) -> Scene:
        """The first steps of a run from the scene's start, as a scene."""
        tracks = ((actor, self._track(actor, steps)) for actor in self.actors)
        actors = {actor.id: replace(actor, track=track) for actor, track in tracks if track}
        return self.written_into(replace(self.scene, actors=actors, steps=steps))

    def written_into(self, scene: Scene) -> Scene:
        """With the tracks that the run gave the ego and the scripted actors, each beside its plan."""
        for actor in (self.scene.ego, *self.scripted):
            if track := self._track(actor, scene.steps):
                script = script_of(self.scene, actor.id)
                scene = with_script(scene, actor.id, script.plan, script.trigger, track)
        return scene

    def _track(self, actor: Actor, steps: int) -> Track | None:
        poses = self.poses[self.rows[actor.id], :steps]
        rows = np.flatnonzero(np.isfinite(poses[:, 0]))
        return Track(poses[rows[0] : rows[-1] + 1].copy(), self.start + int(rows[0])) if len(rows) else None

    def _steps_left(self) -> int:
        """Before the limit, or before the ego could pass the end of its route."""
        if not self.driver:
            return len(self.plan) - self.steps
        room = self._planned_stations[-1] - self._gone
        road_ends = self._speed > MOVING and room < self._speed + ACCELERATION[1] / 2
        return 0 if road_ends else self.limit - self.start - self.steps

    def _play_to(self, steps: int, traffic: "Traffic | None", progress: Progress) -> None:
        first, self.steps = self.steps - 1, steps
        for step in range(first, steps - 1):
            for cue in self.cues:
                pair = [0, self.rows[cue.actor]]
                if cue.watch(self.poses[pair], self.sizes[pair], step):
                    self.poses[pair[1], step + 1 :] = cue.poses[step + 1 :]
            if traffic and traffic.step == step:
                progress(min(step / (self.stop - self.start), 1), "Driving")
                expected = {cue.actor: self.poses[self.rows[cue.actor]] for cue in self.cues}
                traffic.advance(self.poses[:, :steps], self.rows, {EGO: self._expected(step), **expected})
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


def _has_a_part(scene: Scene, actor: Actor) -> bool:
    """Whether it has a script that holds, or is a template's and still pinned."""
    scenario = scene.scenario
    if not scenario or not actor.intent.pinned:
        return False
    return actor.id in scenario.cast or script_of(scene, actor.id) is scenario.scripts.get(actor.id)
