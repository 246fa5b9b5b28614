"""The one rule that may overrule G_M: brake as hard as it takes for a leader or a red light."""

import numpy as np

from lw_core.models import motion
from lw_core.models.kernels import kernel
from lw_core.models.motion_inputs import RED, braking_behind, braking_needed

EMERGENCY, MARGIN = 3.0, 0.6
"""The rule acts once this many m/s² are needed to stop this many metres short."""


@kernel
def brake_in_time(plans: np.ndarray, views: np.ndarray) -> None:
    for row in range(len(plans)):
        view, need = views[row], 0.0
        for leader in view.leaders:
            gap = leader.gap - (0.1 if view.walks else MARGIN) - 0.25 * max(view.speed - leader.speed, 0.0)
            need = max(need, braking_behind(view.speed, gap, leader.speed, leader.acceleration))
            if gap < 0 and leader.speed < view.speed + 0.3:
                need = max(need, EMERGENCY)
        stop = braking_needed(view.speed, view.stop_gap + 0.3, 0.0)
        need = max(need, stop if view.stop_kind == RED and stop < 8 else 0.0)
        for knot in range(3 if need >= EMERGENCY else 0):
            plans[row, knot] = min(plans[row, knot], -1.1 * need / motion.ACCELERATION_UNIT)
