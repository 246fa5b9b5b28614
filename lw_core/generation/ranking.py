"""Choosing one future for each actor among its samples, by rule: stay on the road, and touch nobody."""

import numba
import numpy as np

from lw_core.generation.roads import Roads
from lw_core.generation.steering import HORIZON
from lw_core.models import outlook
from lw_core.models.outlook import LENGTH, RECORDED, SPEED, WALKS, WIDTH, YAW
from lw_core.scene.boxes import separation
from lw_core.scene.track import turned

CHECKS = np.array([1, 4, 7, 10, 14, 18, 23, HORIZON - 1])
"""The steps at which futures are compared."""
_URGENCY = np.exp(-np.arange(HORIZON) / 14)
_COLLISION = 150.0
_WIDEST_GAP = 0.6
"""The most room, in metres, that anyone wants around them."""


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
        astray = 3 * beyond + 4 * beyond**2 + 8 * (view[..., outlook.EDGE] < 2) + 4 * against
        cost += inside * (np.where(walks, 0, np.where(seen, 1, 0.3) * astray) + 6 * roads.blocked[column])
    slowing = np.clip(states[:, None, SPEED] + 0.5 - futures[:, :, 14, 3], 0, 2) * (1 - states[:, None, RECORDED])
    wandering = walks[..., 0] * np.abs(futures[:, :, 19, 2] - states[:, None, YAW])
    return cost @ _URGENCY[1::2] + 0.25 * slowing + 0.6 * wandering


def choose(futures: np.ndarray, states: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each actor's choice (N,) among futures (N, K, HORIZON, 4). An infinite cost (N, K) rules a future out."""
    extent = np.broadcast_to(states[:, None, None, [LENGTH, WIDTH]], (*futures.shape[:2], len(CHECKS), 2))
    boxes = np.concatenate([futures[:, :, CHECKS, :3], extent], -1).astype(np.float32)
    rows = _near(boxes, np.isfinite(costs))
    a, b, k, m, check = rows.T
    gap = separation(boxes[a, k, check], boxes[b, m, check])
    (a, b, k, m, check), gap = rows[gap < _WIDEST_GAP].T, gap[gap < _WIDEST_GAP]
    walkers = states[a, WALKS] + states[b, WALKS]
    speed = np.maximum(futures[a, k, CHECKS[check], 3], futures[b, m, CHECKS[check], 3])
    wanted = np.where(walkers == 2, 0.3, np.minimum(0.4 + 0.03 * speed, _WIDEST_GAP))
    # Those who are already close may stay so; they may not come closer.
    now = np.column_stack([states[:, :3], states[:, [LENGTH, WIDTH]]])
    wanted = np.minimum(wanted, separation(now[a], now[b]) - 0.02)
    harm = (np.clip(wanted - gap, 0, 1) * 0.1 + (gap < np.minimum(wanted, 0.08))) * _URGENCY[CHECKS[check]] * _COLLISION
    pairs, pair = np.unique(np.column_stack([a, b])[harm > 0] @ [len(costs), 1], return_inverse=True)
    tables = np.zeros((len(pairs), costs.shape[1], costs.shape[1]))
    np.add.at(tables, (pair, k[harm > 0], m[harm > 0]), harm[harm > 0])
    choice = costs.argmin(1)
    _settle(costs, *np.divmod(pairs, len(costs)), tables, choice, np.empty((2, costs.shape[1])))
    return choice


def _near(boxes: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Rows of two actors, their futures and a check, wherever the boxes' bounding rectangles come close."""
    reach = np.where(allowed[..., None, None], boxes[..., :2], boxes[:, :1, :, :2])
    half = boxes[:, :1, :1, 3] / 2 + 1.5
    low, high = reach.min(1) - half, reach.max(1) + half
    first, last = low.min(1), high.max(1)
    ever = np.tri(len(boxes), k=-1, dtype=bool)
    for axis in range(2):
        ever &= (first[:, None, axis] < last[:, axis]) & (last[:, None, axis] > first[:, axis])
    a, b = np.nonzero(ever)
    meet = (low[a] < high[b]) & (high[a] > low[b])
    pair, check = np.nonzero(meet[..., 0] & meet[..., 1])
    candidates = np.column_stack([a[pair], b[pair], check])
    options = allowed.sum(1)
    rows = np.empty((options[candidates[:, 0]] @ options[candidates[:, 1]], 5), np.int64)
    return rows[: _list_near(boxes, np.cos(boxes[..., 2]), np.sin(boxes[..., 2]), allowed, candidates, rows)]


@numba.njit(cache=True, nogil=True)
def _list_near(
    boxes: np.ndarray, cos: np.ndarray, sin: np.ndarray, allowed: np.ndarray, candidates: np.ndarray, rows: np.ndarray
) -> int:
    found = 0
    for n in range(len(candidates)):
        a, b, c = candidates[n, 0], candidates[n, 1], candidates[n, 2]
        lengths, widths = boxes[a, 0, c, 3] + boxes[b, 0, c, 3], boxes[a, 0, c, 4] + boxes[b, 0, c, 4]
        for k in range(allowed.shape[1]):
            for m in range(allowed.shape[1] if allowed[a, k] else 0):
                dx, dy = boxes[b, m, c, 0] - boxes[a, k, c, 0], boxes[b, m, c, 1] - boxes[a, k, c, 1]
                along, aside = cos[a, k, c] * dx + sin[a, k, c] * dy, cos[a, k, c] * dy - sin[a, k, c] * dx
                across = abs(cos[a, k, c] * sin[b, m, c] - sin[a, k, c] * cos[b, m, c])
                if (
                    allowed[b, m]
                    and dx * dx + dy * dy < (lengths / 2 + 1.5) ** 2
                    and abs(aside) < (widths + boxes[b, m, c, 3] * across) / 2 + _WIDEST_GAP
                    and abs(along) < (lengths + boxes[b, m, c, 4] * across) / 2 + _WIDEST_GAP
                ):
                    rows[found, 0], rows[found, 1], rows[found, 2], rows[found, 3], rows[found, 4] = a, b, k, m, c
                    found += 1
    return found


@numba.njit(cache=True, nogil=True)
def _settle(
    costs: np.ndarray, first: np.ndarray, second: np.ndarray, tables: np.ndarray, choice: np.ndarray, own: np.ndarray
) -> None:
    """Let each clashing pair in turn take its best two futures, given all other choices, until none changes."""
    options = costs.shape[1]
    for _ in range(4):
        changed = False
        for pair in range(len(first)):
            a, b = first[pair], second[pair]
            for side in range(2):
                actor = b if side else a
                for k in range(options):
                    own[side, k] = costs[actor, k]
                for other in range(len(first)):
                    for k in range(options if other != pair and first[other] == actor else 0):
                        own[side, k] += tables[other, k, choice[second[other]]]
                    for k in range(options if other != pair and second[other] == actor else 0):
                        own[side, k] += tables[other, choice[first[other]], k]
            least = own[0, choice[a]] + own[1, choice[b]] + tables[pair, choice[a], choice[b]]
            for k in range(options):
                for m in range(options):
                    if own[0, k] + own[1, m] + tables[pair, k, m] < least:
                        least, choice[a], choice[b], changed = own[0, k] + own[1, m] + tables[pair, k, m], k, m, True
        if not changed:
            return
