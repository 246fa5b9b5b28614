"""Drivers as a simulation's `driver` controller: what each is shown, and what its answer does to its ego."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.models.kernels import inner, kernel
from lw_core.progress import Cancelled
from lw_core.scenarios.drivers.observation import Controls, Driver, Observation, Stops
from lw_core.scenarios.lane import Lane, feet
from lw_core.scenarios.verdicts.course import travel_of
from lw_core.scene.lattice import RATE
from lw_core.simulation.recording import speed_between
from lw_core.simulation.simulation import Simulation
from lw_core.simulation.state import Motion
from lw_core.simulation.vehicle import TIGHTEST, advanced

_REVERSING = -0.1
"""A plan that is never faster forwards than this is backwards, in m/s, is driven in reverse."""


class Decision(NamedTuple):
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
        self._plan, self.route = (
            np.ascontiguousarray(plan),
            Lane.of_track(plan + np.array([0, 0, 0, math.pi, 0, 0]) * (self._gear < 0)),
        )
        self.stations = travel_of(plan)
        self._speeds = np.gradient(self.stations) * RATE
        self.speed, self.gone = float(self._speeds[0]), 0.0
        self._clock, self._due = 0, start
        self._seen: tuple[int, Observation] | None = None
        self.decisions: list[Decision] = []

    def observe(self, simulation: Simulation, world: int) -> Observation:
        """What the driver is shown at the world's present step."""
        step = int(simulation.state.step[world])
        if self._seen is None or self._seen[0] != step:
            self._seen = step, self._observe(simulation, world, step)
        return self._seen[1]

    def step(self, simulation: Simulation, world: int, after: np.ndarray) -> float:
        """Ask the driver. The ego's next pose goes into `after` (6,), and its speed is returned."""
        controls = self._ask(self.observe(simulation, world))
        self._due = int(simulation.state.step[world]) + 1
        if self._shadow:
            row = self._due - self._start
            self.speed, self.gone, after[:] = float(self._speeds[row]), float(self.stations[row]), self._plan[row]
        else:
            pose = simulation.state.pose[world, 0]
            self.speed, self.gone = _move(
                pose, after, self._gear, self.speed, *controls, self.gone, self.stations, self._plan
            )
        return self.speed * self._gear

    def _observe(self, simulation: Simulation, world: int, step: int) -> Observation:
        state, last = simulation.state, len(self._plan) - 1
        if step != self._due:
            # The script or diffusion has driven up to here.
            self._clock = min(step - self._start, last)
            self.speed, self.gone = abs(float(state.speed[world, 0])), float(self.stations[self._clock])
        columns = (
            state.ids[world],
            state.label[world],
            state.pose[world],
            state.size[world],
            simulation.velocities(world),
        )
        ids, labels, poses, sizes, velocities, station, offset = _rows(
            *columns, self._gear, self.speed, self.route.table
        )
        # The plan's clock waits for an ego that has fallen behind, so that it stops and slows at the right places.
        reached = int(self.stations.searchsorted(self.gone + self.speed / RATE + 1))
        self._clock = min(self._clock + 1, reached)
        return Observation(
            time=step / RATE,
            speed=self.speed,
            acceleration=float(state.acceleration[world, 0]) * self._gear,
            wanted_speed=float(self._speeds[min(self._clock, last)]),
            route=self.route,
            station=station,
            offset=offset,
            ids=ids,
            labels=labels,
            poses=poses,
            sizes=sizes,
            velocities=velocities,
            _scene=simulation.worlds[world].scene,
            _stops=self._seen[1]._stops if self._seen else Stops(self.route, simulation.worlds[world].lights),
            _planned_speeds=self._speeds[min(self._clock, last) :],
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

    def __init__(self, seats: Sequence[Seat] | Mapping[int, Seat]) -> None:
        self.seats = seats

    def step(self, simulation: Simulation, mine: np.ndarray) -> Motion:
        worlds = mine[:, 0].nonzero()[0].tolist()
        poses = np.empty((len(worlds), 6))
        speeds = [self.seats[world].step(simulation, world, poses[row]) for row, world in enumerate(worlds)]
        return Motion(poses, np.array(speeds))


@kernel
def _rows(
    ids: np.ndarray,
    labels: np.ndarray,
    poses: np.ndarray,
    sizes: np.ndarray,
    velocities: np.ndarray,
    gear: int,
    speed: float,
    route: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float, float]:
    """The columns of those who are present, by id; and the ego's station and offset."""
    columns, count = np.empty(len(ids), np.int64), 0
    for column in range(len(ids)):
        if column == 0 or np.isfinite(poses[column, 0]):
            # An insertion sort, since the columns are nearly always in order.
            at, count = count, count + 1
            while at and ids[columns[at - 1]] > ids[column]:
                columns[at], at = columns[at - 1], at - 1
            columns[at] = column
    columns = columns[:count]
    poses, velocities = _picked(poses, columns), _picked(velocities, columns)
    poses[0, 3] = yaw = _facing(poses[0, 3], gear)
    velocities[0, 0], velocities[0, 1] = speed * math.cos(yaw), speed * math.sin(yaw)
    foot = feet(route, poses[:1])
    return ids[columns], labels[columns], poses, _picked(sizes, columns), velocities, foot[0, 0], foot[0, 1]


@kernel
def _picked(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """table[rows], which numba takes seconds to compile."""
    out = np.empty((len(rows), table.shape[1]))
    for row, column in np.ndindex(out.shape):
        out[row, column] = table[rows[row], column]
    return out


@kernel
def _move(
    pose: np.ndarray,
    after: np.ndarray,
    gear: int,
    speed: float,
    acceleration: float,
    curvature: float,
    gone: float,
    stations: np.ndarray,
    plan: np.ndarray,
) -> tuple[float, float]:
    """The ego's speed and the metres that it has gone, a step later. Its height and tilt are the plan's there."""
    x, y, yaw, speed = advanced(pose[0], pose[1], _facing(pose[3], gear), speed, acceleration, curvature, 0.0, TIGHTEST)
    gone += math.hypot(x - pose[0], y - pose[1])
    row = min(int(np.searchsorted(stations, gone, "right")), len(stations) - 1)
    share = min((gone - stations[row - 1]) / max(stations[row] - stations[row - 1], 1e-9), 1.0)
    for axis in (2, 4, 5):
        after[axis] = plan[row - 1, axis] + share * (plan[row, axis] - plan[row - 1, axis])
    after[0], after[1], after[3] = x, y, _facing(yaw, gear)
    return speed, gone


@inner
def _facing(yaw: float, gear: int) -> float:
    return yaw if gear > 0 else yaw % (2 * math.pi) - math.pi
