"""Choosing one future for each actor among its samples, by rule: stay on the road, and touch nobody."""

import numba
import numpy as np

from lw_core.generation.roads import Roads
from lw_core.generation.steering import HORIZON
from lw_core.models import outlook
from lw_core.models.outlook import LENGTH, SPEED, WALKS, WIDTH
from lw_core.scene.boxes import separation
from lw_core.scene.track import turned

CHECKS = np.array([1, 4, 7, 10, 14, 18, 23, HORIZON - 1])
"""The steps at which futures are compared."""
_URGENCY = np.exp(-np.arange(HORIZON) / 14)
_COLLISION = 60.0


def own_costs(futures: np.ndarray, states: np.ndarray, roads: Roads) -> np.ndarray:
    """(N, K) for leaving the road, going against its flow or into something static, and a little for slowing down."""
    at = futures[:, :, 1::2]
    half = states[:, None, None, [LENGTH, WIDTH]] / 2
    heading = turned([1.0, 0.0], at[..., 2])
    cost = np.zeros(at.shape[:3])
    walks = states[:, None, None, WALKS] > 0
    for along in (0.0, 0.7):
        column, inside = roads.columns(at[..., :2] + heading * along * np.minimum(half[..., :1], 2.5))
        view = roads.road[column]
        seen = view[..., outlook.KIND] != outlook.UNSEEN
        beyond = np.clip(0.8 * half[..., 1] - view[..., outlook.EDGE] * outlook.EDGE_STEP, 0, 3)
        against = (view[..., outlook.FLOW_X :] * heading).sum(-1) < -60
        astray = 3 * beyond + 4 * beyond**2 + 8 * (view[..., outlook.EDGE] < 2) + against
        cost += inside * (np.where(walks, 0, np.where(seen, 1, 0.3) * astray) + 6 * roads.blocked[column])
    slowing = np.clip(states[:, None, SPEED] + 0.5 - futures[:, :, 14, 3], 0, 2)
    return cost @ _URGENCY[1::2] + 0.25 * slowing


def choose(futures: np.ndarray, states: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each actor's choice (N,) among futures (N, K, HORIZON, 4). An infinite cost (N, K) rules a future out."""
    extent = np.broadcast_to(states[:, None, None, [LENGTH, WIDTH]], (*futures.shape[:2], len(CHECKS), 2))
    boxes = np.concatenate([futures[:, :, CHECKS, :3], extent], -1).astype(np.float32)
    a, b, k, m, check = _near(boxes, np.isfinite(costs)).T
    walkers = states[a, WALKS] + states[b, WALKS]
    speed = np.maximum(futures[a, k, CHECKS[check], 3], futures[b, m, CHECKS[check], 3])
    wanted = np.where(walkers == 2, 0.3, np.minimum(0.4 + 0.03 * speed, 0.6))
    # Those who are already close may stay so; they may not come closer.
    now = np.column_stack([states[:, :3], states[:, [LENGTH, WIDTH]]])
    wanted = np.minimum(wanted, separation(now[a], now[b]) - 0.02)
    gap = separation(boxes[a, k, check], boxes[b, m, check])
    harm = (np.clip(wanted - gap, 0, 1) * 0.4 + (gap < np.minimum(wanted, 0.08))) * _URGENCY[CHECKS[check]] * _COLLISION
    rows = harm > 0
    return _settle(costs, np.column_stack([a, b, k, m])[rows], harm[rows])


@numba.njit(cache=True, nogil=True)
def _near(boxes: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Rows of two actors, their futures and a check, wherever the boxes' bounding rectangles come close."""
    count, options, checks = boxes.shape[:3]
    cos, sin = np.cos(boxes[..., 2]), np.sin(boxes[..., 2])
    found = [(0, 0, 0, 0, 0)][:0]
    for a in range(count):
        for b in range(a):
            if np.hypot(boxes[a, 0, 0, 0] - boxes[b, 0, 0, 0], boxes[a, 0, 0, 1] - boxes[b, 0, 0, 1]) > 120:
                continue
            for k in range(options):
                for m in range(options):
                    for c in range(checks if allowed[a, k] and allowed[b, m] else 0):
                        one, two = boxes[a, k, c], boxes[b, m, c]
                        dx, dy = two[0] - one[0], two[1] - one[1]
                        if dx * dx + dy * dy < ((one[3] + two[3]) / 2 + 1.5) ** 2:
                            turn = abs(cos[a, k, c] * sin[b, m, c] - sin[a, k, c] * cos[b, m, c])
                            if abs(cos[a, k, c] * dy - sin[a, k, c] * dx) < (one[4] + two[4] + two[3] * turn) / 2 + 0.6:
                                found.append((a, b, k, m, c))
    rows = np.empty((len(found), 5), np.int64)
    for number, row in enumerate(found):
        rows[number] = row
    return rows


@numba.njit(cache=True, nogil=True)
def _settle(costs: np.ndarray, clashes: np.ndarray, harm: np.ndarray) -> np.ndarray:
    """Let each clashing pair in turn take its best two futures, given all other choices, until none changes."""
    options = costs.shape[1]
    choice = np.array([row.argmin() for row in costs])
    pairs = [(0, 0)][:0]
    tables = np.zeros((len(np.unique(clashes[:, 0] * len(costs) + clashes[:, 1])), options, options))
    for row, (a, b, k, m) in enumerate(clashes):
        if not pairs or pairs[-1] != (a, b):
            pairs.append((a, b))
        tables[len(pairs) - 1, k, m] += harm[row]
    for _ in range(4):
        before = choice.copy()
        for number, (a, b) in enumerate(pairs):
            total = tables[number] + costs[a].reshape(-1, 1) + costs[b].reshape(1, -1)
            for other, (c, d) in enumerate(pairs):
                if other != number and (c in (a, b) or d in (a, b)):
                    mine = tables[other][:, choice[d]].copy() if c in (a, b) else tables[other][choice[c]].copy()
                    total += mine.reshape(-1, 1) if a in (c, d) else mine.reshape(1, -1)
            choice[a], choice[b] = divmod(total.argmin(), options)
        if (choice == before).all():
            break
    return choice
