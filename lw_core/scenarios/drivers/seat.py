"""Drivers as a simulation's `driver` controller: what each is shown, and what its answer does to its ego."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.progress import Cancelled
from lw_core.scenarios.drivers.observation import Controls, Driver, Observation
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.verdicts.course import travel_of
from lw_core.scene.lattice import RATE
from lw_core.scene.track import Track, turned, wrap
from lw_core.simulation import vehicle
from lw_core.simulation.recording import speed_between
from lw_core.simulation.simulation import Simulation
from lw_core.simulation.state import Motion

_EXPECTED = np.arange(41) / RATE
_REVERSING = -0.1
"""A plan that is never faster forwards than this is backwards, in m/s, is driven in reverse."""


@dataclass(frozen=True)
class Decision:
    controls: Controls
    seconds: float
    cpu_seconds: float
    branches: int


class Seat:
    """One driver, with the ego's plan (T, 6) from step `start` on. As a `shadow` it is asked, and the plan is kept.

    Where the plan is in reverse, the driver is shown an ego that faces the way it goes.
    """

    def __init__(self, driver: Driver | None, plan: np.ndarray, start: int = 0, shadow: bool = False) -> None:
        self.driver, self._start, self._shadow = driver, start, shadow
        signed = speed_between(plan[:-1], plan[1:])
        self._gear = -1 if signed.min() < _REVERSING and signed.max() < -_REVERSING else 1
        self._plan, self.route = plan, Lane.of_track(self._facing(plan))
        self.stations = travel_of(plan)
        self._speeds = np.gradient(self.stations) * RATE
        self.speed, self.gone, self._acceleration = float(self._speeds[0]), 0.0, 0.0
        self._clock, self._due = 0, start
        self.decisions: list[Decision] = []

    def step(self, simulation: Simulation, world: int) -> tuple[np.ndarray, float]:
        state = simulation.state
        step, pose = int(state.step[world]), self._facing(state.pose[world, 0])
        if step != self._due:
            # The script or diffusion has driven up to here.
            self._clock = min(step - self._start, len(self._plan) - 1)
            self.speed, self.gone = abs(float(state.speed[world, 0])), float(self.stations[self._clock])
        self._due = step + 1
        controls = self._ask(self._observe(simulation, world, pose))
        if self._shadow:
            row = self._due - self._start
            self.speed, self.gone = float(self._speeds[row]), float(self.stations[row])
            return self._plan[row], self.speed * self._gear
        after, speed = vehicle.moved(pose, self.speed, *controls)
        self._acceleration, self.speed = (float(speed) - self.speed) * RATE, float(speed)
        self.gone += math.dist(pose[:2], after[:2])
        after[[2, 4, 5]] = [np.interp(self.gone, self.stations, self._plan[:, axis]) for axis in (2, 4, 5)]
        return self._facing(after), self.speed * self._gear

    def expected(self, pose: np.ndarray, step: int) -> Track:
        """The ego's next seconds, as the others would guess them."""
        station, offset = self.route.locate(pose[:2])
        slowing = max(-self._acceleration, 1e-6)
        rolling = np.minimum(_EXPECTED, self.speed / slowing)
        ahead = self._facing(self.route.follow(float(station), self.speed * rolling - slowing * rolling**2 / 2, offset))
        ahead[:, 2], ahead[0] = pose[2], pose
        return Track(ahead, step)

    def _facing(self, poses: np.ndarray) -> np.ndarray:
        if self._gear < 0:
            poses = poses.copy()
            poses[..., 3] = wrap(poses[..., 3] + np.pi)
        return poses

    def _observe(self, simulation: Simulation, world: int, pose: np.ndarray) -> Observation:
        state = simulation.state
        columns = np.flatnonzero(state.present[world])
        columns = columns[state.ids[world, columns].argsort()]
        poses, velocities = state.pose[world, columns], simulation.velocities()[world, columns]
        poses[0], velocities[0] = pose, turned([self.speed, 0.0], pose[3])
        station, offset = self.route.locate(pose[:2])
        # The plan's clock waits for an ego that has fallen behind, so that it stops and slows at the right places.
        reached = int(self.stations.searchsorted(self.gone + self.speed / RATE + 1))
        self._clock = min(self._clock + 1, reached)
        return Observation(
            time=int(state.step[world]) / RATE,
            speed=self.speed,
            wanted_speed=float(self._speeds[min(self._clock, len(self._plan) - 1)]),
            route=self.route,
            station=float(station),
            offset=float(offset),
            ids=state.ids[world, columns],
            labels=state.label[world, columns],
            poses=poses,
            sizes=state.size[world, columns],
            velocities=velocities,
            _scene=simulation.worlds[world].scene,
        )

    def _ask(self, seen: Observation) -> Controls:
        assert self.driver
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            answer = self.driver.step(seen)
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
        self.decisions.append(Decision(controls, *spent, getattr(self.driver, "branches", 0)))
        return controls


class Seats:
    """The controller: a seat for each world."""

    def __init__(self, seats: Sequence[Seat]) -> None:
        self.seats = seats

    def step(self, simulation: Simulation, mine: np.ndarray) -> Motion:
        moves = [self.seats[world].step(simulation, world) for world in np.flatnonzero(mine[:, 0]).tolist()]
        return Motion(np.array([pose for pose, _ in moves]), np.array([speed for _, speed in moves]))
