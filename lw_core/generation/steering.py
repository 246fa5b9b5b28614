"""From G_M's knots to motion that a vehicle can drive: a unicycle that pursues the planned path."""

import numba
import numpy as np
from scipy.interpolate import CubicSpline

from lw_core.models.motion import KNOTS
from lw_core.models.outlook import LENGTH, SPEED, WALKS, YAW, X, Y
from lw_core.scene.lattice import RATE

HORIZON = 30
"""Steps of each plan that are driven out and ranked."""
HARDEST_BRAKING, HARDEST_ACCELERATION, HARDEST_CORNERING = 8.5, 3.5, 6.0
"""In m/s²."""


def _basis() -> np.ndarray:
    """(steps, knots + 1): a spline's position at every step, from its knots and its start velocity."""
    values = np.vstack([np.zeros(len(KNOTS) + 1), np.eye(len(KNOTS), len(KNOTS) + 1)])
    ends = ((1, np.eye(len(KNOTS) + 1)[-1]), "natural")
    return CubicSpline(np.r_[0, KNOTS] / RATE, values, bc_type=ends)(np.arange(KNOTS[-1] + 1) / RATE)


_BASIS = _basis()


def paths(knots: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Positions (N, K, steps, 2) at every step from now, in each actor's frame, from knots (N, K, knots, 2)."""
    return _BASIS[:, :-1] @ knots + _BASIS[:, -1:] * speed[:, None, None, None] * [1, 0]


@numba.njit(cache=True, nogil=True)
def drive(states: np.ndarray, planned: np.ndarray, braking: np.ndarray) -> np.ndarray:
    """x, y, yaw and speed (N, K, HORIZON, 4) after each step. A positive `braking[k]` overrides the plan's speed."""
    out = np.empty((*planned.shape[:2], HORIZON, 4))
    for n, me in enumerate(states):
        cos, sin = np.cos(me[YAW]), np.sin(me[YAW])
        for k, path in enumerate(planned[n]):
            x = y = yaw = 0.0
            speed, aim = float(me[SPEED]), 1
            # A plan that goes nowhere is a standstill, whatever noise is left in it.
            waits = np.hypot(path[20, 0], path[20, 1]) < 0.3 and speed < 0.5
            for step in range(HORIZON):
                dx, dy = path[step + 4, 0] - x, path[step + 4, 1] - y
                if me[WALKS]:
                    wanted = np.hypot(dx, dy) * RATE / 4
                    turn = np.arctan2(np.cos(yaw) * dy - np.sin(yaw) * dx, np.cos(yaw) * dx + np.sin(yaw) * dy)
                    change = min(wanted, 3.0) * max(np.cos(turn), 0.0) - speed
                else:
                    change = 2 * ((np.cos(yaw) * dx + np.sin(yaw) * dy) * RATE / 4 - speed) / 4
                if braking[k] > 0 or waits:
                    change = -max(braking[k], 2.0) / RATE
                after = max(speed + min(max(change, -HARDEST_BRAKING / RATE), HARDEST_ACCELERATION / RATE), 0.0)
                travel = (speed + after) / 2 / RATE
                if me[WALKS]:
                    swing = 0.0 if waits or wanted < 0.15 else min(max(0.4 * turn, -0.3), 0.3)
                else:
                    reach = max(2.5, 0.6 * speed)
                    while aim < len(path) - 1 and np.hypot(path[aim, 0] - x, path[aim, 1] - y) < reach:
                        aim += 1
                    dx, dy = path[aim, 0] - x, path[aim, 1] - y
                    curvature = 2 * (np.cos(yaw) * dy - np.sin(yaw) * dx) / max(dx * dx + dy * dy, reach**2)
                    tightest = min(1 / (2.5 + 0.4 * me[LENGTH]), HARDEST_CORNERING / max(speed, 0.1) ** 2)
                    swing = min(max(curvature, -tightest), tightest) * travel
                x, y = x + travel * np.cos(yaw + swing / 2), y + travel * np.sin(yaw + swing / 2)
                yaw, speed = yaw + swing, after
                out[n, k, step] = me[X] + cos * x - sin * y, me[Y] + sin * x + cos * y, me[YAW] + yaw, speed
    return out
