"""A driver that imagines futures with G_M and picks one by rule. It imagines more, and more often, at high risk."""

import math

import numpy as np

from lw_core.generation.loading import load_models, random
from lw_core.generation.motion import paths, routes
from lw_core.generation.motion.agents import new_agents, rolled_out
from lw_core.generation.motion.fleet import Fleet
from lw_core.generation.motion.lane_map import lane_map
from lw_core.generation.motion.sampling import sample_plans
from lw_core.models import motion
from lw_core.models.kernels import inner, kernel
from lw_core.models.weights import Models
from lw_core.scenarios.drivers.observation import Controls, Observation
from lw_core.scenarios.parameters import Parameter
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.simulation.vehicle import HARDEST_BRAKING

CALM, ALERT = (3, 5), (12, 2)
"""How many futures are imagined, and for how many steps the chosen one is followed."""
BRAKING = np.array([2.0, 4.0, 6.0, HARDEST_BRAKING])
"""Beside G_M's futures come these by rule, along the route."""
NEIGHBOURS, HORIZON = 6, 30
AIM = 2.0
"""While its plan speeds up, it aims at the speed that this has so many seconds on. Or else it would only creep off."""
_CREEP = 0.005
CLEARANCE = Parameter("clearance", "A future that comes nearer than this to anyone is a near miss", None, "m", 0, 3)
_TIMES = np.arange(1, HORIZON + 1) / RATE


class Planner:
    def __init__(self, seed: int = 0, models: Models | None = None, *, clearance: float = 0.4) -> None:
        self._clearance = float(CLEARANCE.parsed(clearance))
        self._models, self._rng = models or load_models(), random(seed, "motion", 0, 1)
        self._controls: list[Controls] = []
        self._last = Controls(0.0)
        self._speeds: dict[int, float] = {}
        self.branches = 0
        self.model_bytes = sum(weights.nbytes for weights in self._models.motion.parameters())

    def step(self, seen: Observation) -> Controls:
        speeds = np.linalg.norm(seen.velocities, axis=1)
        before = np.array([self._speeds.get(i, speed) for i, speed in zip(seen.ids.tolist(), speeds, strict=True)])
        self._speeds, self.branches = dict(zip(seen.ids.tolist(), speeds.tolist(), strict=True)), 0
        if not self._controls:
            self._controls = self._deliberate(seen, speeds, np.maximum(before - speeds, 0) * RATE)
        self._last = self._controls.pop(0)
        return self._last

    def _deliberate(self, seen: Observation, speeds: np.ndarray, slowing: np.ndarray) -> list[Controls]:
        line = seen.route.place(seen.station + max(seen.speed, seen.wanted_speed, 2.0) * np.arange(61) / RATE)
        rolling = np.minimum(_TIMES, (speeds / (slowing + 1e-9))[:, None])
        gone = speeds[:, None] * rolling - slowing[:, None] * rolling**2 / 2
        coasting = seen.poses[:, None, :2] + gone[..., None] * (seen.velocities / (speeds[:, None] + 1e-9))[:, None]
        nearness = np.linalg.norm(coasting[:, ::3, None] - line[::2], axis=-1).min((1, 2))
        nearness[0] = np.inf
        rows = [0, *(row for row in np.argsort(nearness)[:NEIGHBOURS] if nearness[row] < 8 and seen.sees(row))]
        steady = np.dstack([coasting[rows], np.broadcast_to(seen.poses[rows, None, 3], gone[rows].shape)])[1:]

        onwards = seen.station + seen.speed * _TIMES
        unchanged = np.column_stack(
            [seen.route.place(onwards), seen.route.heading(onwards), np.full(HORIZON, seen.speed)]
        )
        self.branches, steps = (
            ALERT if _harm(unchanged[None], steady, seen.sizes[rows], self._clearance)[0] > 0 else CALM
        )

        agents, controls = self._imagined(seen, rows, speeds[rows], slowing[rows])
        by_rule = controls[0, :1].repeat(len(BRAKING), 0)
        by_rule[..., 0] = -BRAKING[:, None]
        options = np.concatenate([controls[0], by_rule])
        futures = _driven(agents[:1], seen.poses[:1], options[None])[0]
        cost = 60 * _harm(futures, steady, seen.sizes[rows], self._clearance)
        driven = np.flatnonzero(agents["driven"])
        for others in _driven(agents[driven], seen.poses[rows][driven], controls)[1:].swapaxes(0, 1):
            cost += 10 * _harm(futures, others, seen.sizes[rows][driven], self._clearance) / self.branches
        cost += (seen.route.locate(futures[:, 4::5, :2])[1] ** 2).mean(1)
        cost += 0.25 * np.abs(futures[:, 4::5, 3] - _aimed_speed(seen)).mean(1)
        return [Controls(*pair) for pair in options[cost.argmin(), :steps].tolist()]

    def _imagined(
        self, seen: Observation, rows: list[int], speeds: np.ndarray, slowing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The agents of those rows, and controls (N, branches, HORIZON, 2) for the ego and the vehicles that move."""
        roads, agents = lane_map(seen.roads, seen.side), new_agents(seen.labels[rows], seen.sizes[rows])
        agents["x"], agents["y"], agents["yaw"] = (seen.poses[rows][:, [0, 1, 3]] * (1, roads.hand, roads.hand)).T
        agents["present"], agents["speed"], agents["set_speed"], agents["acceleration"] = True, speeds, speeds, -slowing
        ego, fleet = agents[0], Fleet([roads], agents[None])
        ego["driven"], ego["set_speed"], ego["curvature"] = True, _aimed_speed(seen), self._last.curvature * roads.hand
        ego["acceleration"] = self._last.acceleration * (seen.speed > 0)
        fleet.lay(
            (0, 0), paths.plain(seen.route.place(seen.station + np.arange(0.0, routes.AHEAD, 2)) * (1, roads.hand))
        )
        for row in np.flatnonzero(np.isin(seen.labels[rows], MOTOR_VEHICLES) & (speeds > 0.3)).tolist():
            if row and (found := fleet.lanes_ahead((0, row))):
                fleet.take((0, row), routes.carried_on(roads, *found, self._rng.random), found[1])
                agents["driven"][row] = True
        views = fleet.views_at(
            np.argwhere(fleet.agents["driven"]).repeat(self.branches, 0), fleet.signal_states(np.array([seen.time]))
        )
        plans = sample_plans(self._models.motion, views, self._rng.standard_normal((len(views), motion.PLAN)))
        controls = motion.controls(plans, views, HORIZON) * (1, roads.hand)
        return agents, controls.reshape(-1, self.branches, HORIZON, 2)


def _aimed_speed(seen: Observation) -> float:
    speeds_up = seen.wanted_speed_in(1 / RATE) > seen.wanted_speed + _CREEP
    return max(seen.wanted_speed, seen.wanted_speed_in(AIM * speeds_up))


@kernel
def _driven(agents: np.ndarray, poses: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """x, y, yaw and speed (N, K, HORIZON, 4) of agents (N,) from poses (N, 6) on, under controls (N, K, HORIZON, 2)."""
    futures = np.empty((len(agents), controls.shape[1], HORIZON, 4))
    for row, branch in np.ndindex(controls.shape[:2]):
        agent, pose = agents[row], poses[row]
        ahead = rolled_out(agent, pose[0], pose[1], pose[3], agent.speed, controls[row, branch])
        for step, axis in np.ndindex(ahead.shape):
            futures[row, branch, step, axis] = ahead[step, axis]
    return futures


@kernel
def _harm(futures: np.ndarray, others: np.ndarray, sizes: np.ndarray, clearance: float) -> np.ndarray:
    """(K,) for the ego's futures (K, HORIZON, 4) among others' (N, HORIZON, 3+): near misses ahead, by speed."""
    harm, (x, y, yaw, _) = np.zeros(len(futures)), futures[0, 0]
    for row in range(len(others)):
        if (others[row, 0, 0] - x) * math.cos(yaw) + (others[row, 0, 1] - y) * math.sin(yaw) <= 0:
            continue
        reach = (sizes[0, 0] + 2.0 + sizes[0, 1] + sizes[row + 1, 0] + sizes[row + 1, 1]) / 2 + 2 * clearance
        for branch, step in np.ndindex(len(futures), HORIZON):
            own, other = futures[branch, step], others[row, step]
            if (own[0] - other[0]) ** 2 + (own[1] - other[1]) ** 2 > reach**2:
                continue
            gap = _separation(
                (own[0], own[1], own[2], sizes[0, 0] + 2.0, sizes[0, 1]),
                (other[0], other[1], other[2], sizes[row + 1, 0], sizes[row + 1, 1]),
            )
            if gap < clearance:
                harm[branch] += (clearance - max(gap, -0.2)) * (0.1 + own[3] / 10) * math.exp(-_TIMES[step] / 3) / 3
    return harm


@inner
def _separation(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    """`boxes.separation` for one pair."""
    cos, sin, widest = abs(math.cos(a[2] - b[2])), abs(math.sin(a[2] - b[2])), -np.inf
    for own, other in ((a, b), (b, a)):
        dx, dy, ahead, left = other[0] - own[0], other[1] - own[1], math.cos(own[2]), math.sin(own[2])
        along = abs(dx * ahead + dy * left) - (own[3] + other[3] * cos + other[4] * sin) / 2
        across = abs(dy * ahead - dx * left) - (own[4] + other[3] * sin + other[4] * cos) / 2
        widest = max(widest, along, across)
    return widest
