"""The one vehicle model: a kinematic bicycle, with limits that hold whatever it is asked."""

import cmath
import math

import numba
import numpy as np
from numpy.typing import ArrayLike

from lw_core.scene.lattice import RATE
from lw_core.simulation.state import Motion

HARDEST_BRAKING, HARDEST_ACCELERATION, HARDEST_CORNERING = 9.5, 4.0, 9.0
"""In m/s²."""
TIGHTEST = 0.25
"""Curvature, in 1/m."""
REAR_AXLE = 0.3
"""How far a vehicle's rear axle is behind its centre, as a share of its length."""


def moved(
    pose: np.ndarray,
    speed: ArrayLike,
    acceleration: ArrayLike,
    curvature: ArrayLike,
    *,
    axle: ArrayLike = 0.0,
    tightest: ArrayLike = TIGHTEST,
) -> Motion:
    """Poses (..., 6) one step later. A vehicle brakes to a standstill and never reverses. Its height is left as it is.

    Speed and curvature are those of the point that does not slide, `axle` metres behind the centre.
    """
    inputs = np.empty((*pose.shape[:-1], 5))
    for column, value in enumerate((speed, acceleration, curvature, axle, tightest)):
        inputs[..., column] = value
    after = np.array(pose, float, order="C")
    _move_all(after.reshape(-1, 6), inputs.reshape(-1, 5))
    return Motion(after, inputs[..., 0])


@numba.njit(cache=True, nogil=True)
def advanced(
    x: float, y: float, yaw: float, speed: float, acceleration: float, curvature: float, axle: float, tightest: float
) -> tuple[float, float, float, float]:
    """`moved` for one vehicle: its x, y, yaw and speed."""
    speed, acceleration = max(speed, 0.0), min(max(acceleration, -HARDEST_BRAKING), HARDEST_ACCELERATION)
    seconds = min(1 / RATE, (speed + 1e-12) / max(-acceleration, 1e-12))
    travel = (speed + acceleration * seconds / 2) * seconds
    limit = min(tightest, HARDEST_CORNERING / (speed**2 + 1e-9))
    swing = min(max(curvature, -limit), limit) * travel
    # The axle moves along its chord, and the centre swings about the axle.
    shift = complex(travel, 2 * math.sin(swing / 2) * axle) * cmath.exp(1j * (yaw + swing / 2))
    yaw = (yaw + swing + math.pi) % (2 * math.pi) - math.pi
    return x + shift.real, y + shift.imag, yaw, max(speed + acceleration / RATE, 0.0)


@numba.njit(cache=True, nogil=True)
def _move_all(poses: np.ndarray, inputs: np.ndarray) -> None:
    for row in range(len(poses)):
        pose, (speed, acceleration, curvature, axle, tightest) = poses[row], inputs[row]
        after = advanced(pose[0], pose[1], pose[3], speed, acceleration, curvature, axle, tightest)
        pose[0], pose[1], pose[3], inputs[row, 0] = after
