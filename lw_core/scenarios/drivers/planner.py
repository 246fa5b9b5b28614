"""A driver that imagines futures with G_M and picks one by rule. It imagines more, and more often, at high risk."""

import numpy as np

from lw_core.generation import planning, ranking, steering
from lw_core.generation.loading import load_models, random
from lw_core.models import motion, outlook
from lw_core.models.outlook import SPEED, YAW
from lw_core.models.weights import Models
from lw_core.scenarios.drivers.observation import Controls, Observation
from lw_core.scenarios.ground import mirror, roads_near
from lw_core.scene.boxes import separation
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned, wrap

CALM, ALERT = (3, 5), (12, 2)
"""How many futures are imagined, and for how many steps the chosen one is followed."""
BRAKING = np.array([2.0, 4.0, 6.0, steering.HARDEST_BRAKING])
"""Beside G_M's futures come these by rule, along the route."""
NEIGHBOURS = 6
_TIMES = np.arange(1, steering.HORIZON + 1) / RATE


class Planner:
    def __init__(self, seed: int = 0, models: Models | None = None) -> None:
        self._models, self._rng = models or load_models(), random(seed, "motion", 0, 1)
        self._controls: list[Controls] = []
        self._speeds: dict[int, float] = {}
        self.branches = 0
        self.model_bytes = sum(weights.nbytes for weights in self._models.motion.parameters())

    def step(self, seen: Observation) -> Controls:
        speeds = np.linalg.norm(seen.velocities, axis=1)
        before = np.array([self._speeds.get(i, speed) for i, speed in zip(seen.ids.tolist(), speeds, strict=True)])
        self._speeds, self.branches = dict(zip(seen.ids.tolist(), speeds.tolist(), strict=True)), 0
        if not self._controls:
            self._controls = self._deliberate(seen, speeds, np.maximum(before - speeds, 0) * RATE)
        return self._controls.pop(0)

    def _deliberate(self, seen: Observation, speeds: np.ndarray, slowing: np.ndarray) -> list[Controls]:
        sign = np.r_[mirror(seen.scene), mirror(seen.scene)[1]]
        stations = seen.station + max(seen.speed, seen.wanted_speed, 2.0) * np.arange(41) / RATE
        line = seen.route.place(stations)
        rolling = np.minimum(_TIMES, (speeds / (slowing + 1e-9))[:, None])
        gone = speeds[:, None] * rolling - slowing[:, None] * rolling**2 / 2
        coasting = seen.poses[:, None, :2] + gone[..., None] * (seen.velocities / (speeds[:, None] + 1e-9))[:, None]
        nearness = np.linalg.norm(coasting[:, ::3, None] - line[::3], axis=-1).min((1, 2))
        nearness[0] = np.inf
        rows = [0, *(row for row in np.argsort(nearness)[:NEIGHBOURS] if nearness[row] < 8 and seen.sees(row))]

        states = outlook.actor_states(seen.poses[rows][:, [0, 1, 3]], seen.sizes[rows], seen.labels[rows]).astype(float)
        states[:, :3], states[:, SPEED] = states[:, :3] * sign, speeds[rows]
        steady = np.dstack([coasting[rows] * sign[:2], np.broadcast_to(states[:, None, YAW], gone[rows].shape)])
        pace = seen.speed + np.clip(seen.wanted_speed - seen.speed, -6.0, 3.0)
        ahead = seen.route.place(seen.station + pace * np.arange(41) / RATE) * sign[:2]
        on_route = turned(np.stack([ahead, *[line * sign[:2]] * len(BRAKING)]) - states[0, :2], -states[0, YAW])
        by_rule = steering.drive(states[:1], on_route[None], np.r_[0, BRAKING])[0]
        risky = _harm(by_rule[:1], steady[1:], seen.sizes[rows])[0] > 0
        self.branches, steps = ALERT if risky else CALM

        roads = roads_near(seen.scene, states[0, :2])
        targets = np.full((len(rows), 3), np.nan)
        targets[0] = *ahead[3 * RATE], 3.0
        noise = self._rng.standard_normal((len(rows), self.branches, motion.PLAN))
        plans = planning.sample_plans(roads, states, np.arange(len(rows)), targets, noise, self._models)
        paths = steering.paths(motion.from_plan(plans, states[:, None, SPEED]), states[:, SPEED])
        imagined = steering.drive(states, paths, np.zeros(self.branches))
        futures = np.concatenate([imagined[0], by_rule])

        cost = 60 * _harm(futures, steady[1:], seen.sizes[rows])
        # Whoever stands is expected to go on standing, until G_M's futures for it have something to go by.
        moving = np.flatnonzero(states[:, SPEED] > 0.3)
        moving = moving[moving > 0]
        for others in imagined[moving].swapaxes(0, 1):
            cost += 10 * _harm(futures, others, seen.sizes[rows][[0, *moving]]) / self.branches
        astray = seen.route.locate(futures[:, 4::5, :2] * sign[:2])[1]
        cost += 0.2 * ranking.own_costs(futures[None], states[:1], roads)[0] + (astray**2).mean(1)
        cost += 0.25 * np.abs(futures[:, 4::5, 3] - seen.wanted_speed).mean(1)
        chosen = np.vstack([states[0, :4], futures[cost.argmin(), :steps]])
        travel = np.maximum(np.linalg.norm(np.diff(chosen[:, :2], axis=0), axis=1), 1e-3)
        bends = wrap(np.diff(chosen[:, YAW])) / travel * sign[2]
        return [Controls(*pair) for pair in zip(np.diff(chosen[:, SPEED]) * RATE, bends, strict=True)]


def _harm(futures: np.ndarray, others: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(K,) for the ego's futures (K, HORIZON, 4) among others' (N, HORIZON, 3+): near misses ahead, by speed."""
    own = np.concatenate([futures[..., :3], np.broadcast_to(sizes[0, :2] + (2.0, 0.0), (*futures.shape[:2], 2))], -1)
    boxes = np.concatenate([others[..., :3], np.broadcast_to(sizes[1:, None, :2], (*others.shape[:2], 2))], -1)
    ahead = turned(others[:, 0, :2] - futures[0, 0, :2], -futures[0, 0, YAW])[:, 0] > 0
    close = np.clip(0.4 - separation(own[:, None], boxes[ahead]), 0, 0.6)
    return (close * (0.1 + futures[:, None, :, SPEED] / 10) * np.exp(-_TIMES / 3)).sum((1, 2)) / 3
