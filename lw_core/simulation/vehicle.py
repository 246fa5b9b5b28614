"""The one vehicle model: a kinematic bicycle, with limits that hold whatever it is asked."""

import numpy as np
from numpy.typing import ArrayLike

from lw_core.scene.lattice import RATE
from lw_core.scene.track import wrap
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
    speed = np.maximum(speed, 0.0)
    acceleration = np.minimum(np.maximum(acceleration, -HARDEST_BRAKING), HARDEST_ACCELERATION)
    seconds = np.minimum(1 / RATE, (speed + 1e-12) / np.maximum(-acceleration, 1e-12))
    travel = (speed + acceleration * seconds / 2) * seconds
    limit = np.minimum(tightest, HARDEST_CORNERING / (speed**2 + 1e-9))
    swing = np.minimum(np.maximum(curvature, -limit), limit) * travel
    # The axle moves along its chord, and the centre swings about the axle.
    shift = (travel + 2j * np.sin(swing / 2) * axle) * np.exp(1j * (pose[..., 3] + swing / 2))
    after = pose.copy()
    after[..., 0] += shift.real
    after[..., 1] += shift.imag
    after[..., 3] = wrap(pose[..., 3] + swing)
    return Motion(after, np.maximum(speed + acceleration / RATE, 0.0))
