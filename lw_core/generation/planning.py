"""One round of motion diffusion: sample futures for every moving actor, drive them out, and choose."""

from functools import partial

import numpy as np
import torch

from lw_core.generation import ranking, steering
from lw_core.generation.loading import tensor
from lw_core.generation.roads import Roads
from lw_core.models import flow, motion, outlook
from lw_core.models.layers import mixed_precision
from lw_core.models.outlook import FIXED, LATER_X, LENGTH, RECORDED, SPEED, WAITED, WIDTH, YAW
from lw_core.models.weights import Models
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned

SAMPLES, STEPS = 6, 4
BRAKING = np.array([2.5, 5.0, steering.HARDEST_BRAKING])
SWERVES = np.array([0.0, 1.0, -1.0, 2.6, -2.6])
"""Besides its samples an actor has futures by rule: its best sample braked at BRAKING m/s² or moved SWERVES m aside."""
_RELUCTANCE = np.r_[0.0, np.full(SAMPLES - 1, 0.15), 2.5, 4.0, 6.0, 1.2 + 0.5 * np.abs(SWERVES)]
"""An actor keeps to the sample that it chose before, and takes a future by rule only when it must."""
ASTRAY = 3.0
"""An actor whose every sample costs more than this by itself may be moved aside."""
PATIENCE, PATIENCE_IN_A_QUEUE = 2.0, 12.0
"""The seconds that an actor stands before standing starts to cost."""


@torch.inference_mode()
def sample_plans(
    roads: Roads, states: np.ndarray, rows: np.ndarray, targets: np.ndarray, noise: np.ndarray, models: Models
) -> np.ndarray:
    """Plans (N, K, PLAN) for `rows` of `states`, from `noise` of that shape."""
    states, targets = states.copy(), targets.copy()
    for places in (states[:, :2], states[:, LATER_X:WAITED], targets[:, :2]):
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
        return steering.drive(own, paths, np.zeros(SAMPLES))[:, 0], np.zeros(len(rows), int)
    place = turned(targets[:, :2] - own[:, :2], -own[:, YAW])
    for n in np.flatnonzero(targets[:, 2] * RATE < paths.shape[2] - 1):
        # Bend each path through a waypoint that is within its reach.
        due = round(targets[n, 2] * RATE)
        share = np.arange(paths.shape[2]) / max(due, 1)
        paths[n] += (place[n] - paths[n, :, due])[:, None] * np.where(share < 1, share**2, 2 * share - 1)[:, None]
    sampled = steering.drive(own, paths, np.zeros(SAMPLES))
    costs = ranking.own_costs(sampled, own, roads)
    astray = costs.min(1) > ASTRAY
    shortfall = np.linalg.norm(paths[:, :, -1] - place[:, None], axis=-1)
    costs += np.where(np.isnan(targets[:, 2:]), np.nan_to_num(0.2 * (shortfall - shortfall.min(1, keepdims=True))), 0)
    best = (costs + _RELUCTANCE[:SAMPLES]).argmin(1)
    base = paths[np.arange(len(rows)), best]
    gap, in_line = ahead_of(states, rows, 1.0)
    stays = (states[:, FIXED] > 0) | (states[:, WAITED] > PATIENCE_IN_A_QUEUE + 4)
    queues = (in_line & (gap < 8) & ~stays).any(1)
    impatience = np.clip(2 * (own[:, WAITED] - np.where(queues, PATIENCE_IN_A_QUEUE, PATIENCE)), 0, 24)
    impatience *= 1 - own[:, RECORDED]
    blocked = (in_line & (gap < 6 + 3 * own[:, None, SPEED]) & stays).any(1)
    braked = steering.drive(own, base[:, None].repeat(len(BRAKING), 1), BRAKING)
    swerved = steering.drive(own, _swerved(base, own[:, SPEED], impatience > 0, place), np.zeros(len(SWERVES)))
    by_rule = np.concatenate([braked, swerved], 1)

    futures = fixed[:, None].repeat(len(_RELUCTANCE), 1)
    futures[rows] = np.concatenate([sampled, by_rule], 1)
    costs = np.concatenate([costs, ranking.own_costs(by_rule, own, roads)], 1)
    # One that has somewhere to go, and is wedged for long, will in the end cross a kerb.
    costs = costs / (1 + np.isfinite(place[:, :1]) * np.maximum(own[:, None, WAITED] - 10, 0)) + _RELUCTANCE
    costs += impatience[:, None] * np.clip(1 - futures[rows, :, :20, 3].mean(2), 0, 1)
    costs[~blocked & ~astray & (impatience == 0), -len(SWERVES) :] = np.inf
    table = np.full(futures.shape[:2], np.inf)
    table[:, 0], table[rows] = 0, costs
    choice = ranking.choose(futures, states, table)[rows]
    return futures[rows, choice], np.where(choice < SAMPLES, choice, best)


def _swerved(paths: np.ndarray, speed: np.ndarray, sets_off: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Each path moved aside by SWERVES. An actor that `sets_off` makes slowly for its `place`, if any."""
    seconds = np.arange(paths.shape[1]) / RATE
    onwards = np.outer(np.minimum(speed[sets_off], 1.5), seconds) + 0.8 * seconds**2 / (1 + seconds / 2)
    paths = paths.copy()
    bearing = np.nan_to_num(np.arctan2(place[sets_off, 1], place[sets_off, 0])).clip(-1, 1)
    paths[sets_off] = onwards[..., None] * turned([1.0, 0.0], bearing)[:, None]
    share = np.clip(paths[..., 0] / np.maximum(1.8 * speed, 3)[:, None], 0, 1)
    return paths[:, None] + (SWERVES[:, None] * (share**2 * (3 - 2 * share))[:, None])[..., None] * [0, 1]


def ahead_of(states: np.ndarray, rows: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The bumper gap (N, A) from each of `rows` to each actor, and whether that one is ahead and in its way."""
    offset = turned(states[:, :2] - states[rows, None, :2], -states[rows, None, YAW])
    in_line = np.abs(offset[..., 1]) < (states[:, WIDTH] + states[rows, None, WIDTH]) / 2 + margin
    return offset[..., 0] - (states[:, LENGTH] + states[rows, None, LENGTH]) / 2, in_line & (offset[..., 0] > 0.1)


def safe_speeds(states: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The speeds of `rows`, lowered to what lets each stop behind whoever is ahead of it."""
    gap, in_line = ahead_of(states, rows, 0.2)
    speed = states[:, SPEED].copy()
    for _ in range(4):
        away = np.maximum(speed * np.cos(states[:, YAW] - states[rows, None, YAW]), 0)
        limit = np.minimum(np.sqrt(away**2 + 5 * np.maximum(gap - 2, 0)), np.maximum(gap, 0) / 0.7)
        speed[rows] = np.minimum(speed[rows], np.where(in_line, limit, np.inf).min(1))
    return speed[rows]
