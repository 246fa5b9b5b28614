"""One round of motion diffusion: sample futures for every moving actor, drive them out, and choose."""

from functools import partial

import numpy as np
import torch

from lw_core.generation import ranking, steering
from lw_core.generation.loading import tensor
from lw_core.generation.roads import Roads
from lw_core.models import flow, motion, outlook
from lw_core.models.layers import mixed_precision
from lw_core.models.outlook import LATER_X, LENGTH, SPEED, WIDTH, YAW
from lw_core.models.weights import Models
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned

SAMPLES, STEPS = 6, 4
BRAKING = np.array([0.0] * SAMPLES + [2.5, 5.0, steering.HARDEST_BRAKING])
"""After the samples come futures by rule: the best sample's path, braking at these rates in m/s²."""
_RELUCTANCE = np.r_[0.0, np.full(SAMPLES - 1, 0.15), 2.5, 4.0, 6.0]
"""An actor keeps to the sample that it chose before, and brakes by rule only when it must."""


@torch.inference_mode()
def sample_plans(
    roads: Roads, states: np.ndarray, rows: np.ndarray, targets: np.ndarray, noise: np.ndarray, models: Models
) -> np.ndarray:
    """Plans (N, K, PLAN) for `rows` of `states`, from `noise` of that shape."""
    states, targets = states.copy(), targets.copy()
    for places in (states[:, :2], states[:, LATER_X:], targets[:, :2]):
        places -= roads.corner
    views = outlook.outlooks(roads.road, states.astype(np.float32), rows, targets)
    with mixed_precision(models.device):
        context = models.motion.context(*(tensor(view, models) for view in views))
        denoise = partial(models.motion, context=context.repeat_interleave(noise.shape[1], 0))
        plans = flow.sample(denoise, tensor(noise, models).flatten(0, 1), STEPS)
    return plans.cpu().numpy().reshape(noise.shape)


def next_moves(
    plans: np.ndarray,
    roads: Roads,
    states: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    fixed: np.ndarray,
    repair: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen future (N, HORIZON, 4) of each of `rows`, and its sample. The others follow `fixed`."""
    own = states[rows]
    paths = steering.paths(motion.from_plan(plans, own[:, None, SPEED]), own[:, SPEED])
    if not repair:
        return steering.drive(own, paths, BRAKING)[:, 0], np.zeros(len(rows), int)
    place = turned(targets[:, :2] - own[:, :2], -own[:, YAW])
    for n in np.flatnonzero(targets[:, 2] * RATE < paths.shape[2] - 1):
        # Bend each path through a waypoint that is within its reach.
        due = round(targets[n, 2] * RATE)
        share = np.arange(paths.shape[2]) / max(due, 1)
        paths[n] += (place[n] - paths[n, :, due])[:, None] * np.where(share < 1, share**2, 2 * share - 1)[:, None]
    sampled = steering.drive(own, paths, BRAKING)
    costs = ranking.own_costs(sampled, own, roads)
    shortfall = np.linalg.norm(paths[:, :, -1] - place[:, None], axis=-1)
    costs += np.where(np.isnan(targets[:, 2:]), np.nan_to_num(0.2 * (shortfall - shortfall.min(1, keepdims=True))), 0)
    best = (costs + _RELUCTANCE[:SAMPLES]).argmin(1)
    braked = steering.drive(own, paths[np.arange(len(rows)), best][:, None].repeat(3, 1), BRAKING[SAMPLES:])

    futures = fixed[:, None].repeat(len(BRAKING), 1)
    futures[rows] = np.concatenate([sampled, braked], 1)
    table = np.full(futures.shape[:2], np.inf)
    table[:, 0] = 0
    table[rows] = np.concatenate([costs, ranking.own_costs(braked, own, roads)], 1) + _RELUCTANCE
    choice = ranking.choose(futures, states, table)[rows]
    return futures[rows, choice], np.where(choice < SAMPLES, choice, best)


def safe_speeds(states: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The speeds of `rows`, lowered to what lets each stop behind whoever is ahead of it."""
    offset = turned(states[:, :2] - states[rows, None, :2], -states[rows, None, YAW])
    gap = offset[..., 0] - (states[:, LENGTH] + states[rows, None, LENGTH]) / 2
    in_line = (offset[..., 0] > 0.1) & (
        np.abs(offset[..., 1]) < (states[:, WIDTH] + states[rows, None, WIDTH]) / 2 + 0.2
    )
    speed = states[:, SPEED].copy()
    for _ in range(4):
        away = np.maximum(speed * np.cos(states[:, YAW] - states[rows, None, YAW]), 0)
        limit = np.minimum(np.sqrt(away**2 + 5 * np.maximum(gap - 2, 0)), np.maximum(gap, 0) / 0.7)
        speed[rows] = np.minimum(speed[rows], np.where(in_line, limit, np.inf).min(1))
    return speed[rows]
