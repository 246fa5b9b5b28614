"""G_M: an actor's acceleration and steering for the next four seconds, and whether it changes lane."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lw_core.models import motion_inputs
from lw_core.models.kernels import inner, kernel
from lw_core.models.layers import TIME_FEATURES, normed, residuals, time_features, zeroed
from lw_core.models.motion_inputs import steering_scale
from lw_core.scene.lattice import RATE

KNOTS = np.array([2, 5, 10, 20, 40])
"""The steps ahead at which a plan gives an acceleration and a curvature. Between them both change evenly."""
ACCELERATIONS, CURVATURES, CHANGES = 0, len(KNOTS), 2 * len(KNOTS)
PLAN = CHANGES + 2
"""Where each part of a plan begins. It ends with a change to the left and to the right, each 0 or CHANGE."""
CHANGE = 3.0
ACCELERATION_UNIT = 0.6
"""In m/s². A small unit makes the differences between drivers large beside the flow's noise."""
HARDEST_JERK = 11.0
"""In m/s³: how fast the pedals follow a plan."""
WIDTH = 192


@kernel
def controls(plans: np.ndarray, views: np.ndarray, steps: int) -> np.ndarray:
    """Acceleration and curvature (N, steps, 2) from plans (N, PLAN), going on smoothly from those of the views."""
    out = np.empty((len(plans), steps, 2))
    for row in range(len(plans)):
        view, plan = views[row], plans[row]
        speed, acceleration = view["speed"], view["acceleration"]
        scale, knot, start = steering_scale(speed, view["walks"]), 0, 0
        pedal, wheel = acceleration / ACCELERATION_UNIT, view["curvature"] * scale
        # A plan that goes nowhere is a standstill, whatever noise is left in it.
        waits = speed < 0.05 and plan[ACCELERATIONS + 1] * ACCELERATION_UNIT < 0.1
        for step in range(steps):
            if step >= KNOTS[knot]:
                pedal, wheel, start, knot = plan[ACCELERATIONS + knot], plan[CURVATURES + knot], KNOTS[knot], knot + 1
            share = (step + 1 - start) / (KNOTS[knot] - start)
            wanted = -1.0 if waits else (pedal + share * (plan[ACCELERATIONS + knot] - pedal)) * ACCELERATION_UNIT
            acceleration = followed(acceleration, wanted, speed)
            speed += acceleration / RATE
            out[row, step, 0] = acceleration
            out[row, step, 1] = (wheel + share * (plan[CURVATURES + knot] - wheel)) / scale
    return out


@inner
def followed(acceleration: float, wanted: float, speed: float) -> float:
    """The acceleration one step later. Braking eases off just before a standstill."""
    step = HARDEST_JERK / RATE
    easing = step / 2 - np.sqrt(step * step / 4 + 2 * HARDEST_JERK * max(speed, 0.0))
    return max(min(max(wanted, acceleration - step), acceleration + step, 4.0), easing, -speed * RATE, -8.5)


class MotionNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.own_in, self.alone = nn.Linear(motion_inputs.OWN, WIDTH), residuals(1, WIDTH, 224)
        self.other_in, self.query = nn.Linear(motion_inputs.OTHER, 64), nn.Linear(WIDTH, 64)
        self.other, self.others = residuals(1, 64, 96), nn.Linear(64, WIDTH)
        self.together = residuals(2, WIDTH, 224)
        self.plan_in, self.blocks = nn.Linear(PLAN + TIME_FEATURES, WIDTH), residuals(2, WIDTH, 128)
        self.plan_out = zeroed(nn.Linear(WIDTH, PLAN))

    def context(self, own: Tensor, others: Tensor) -> Tensor:
        """(N, WIDTH) from encoded views. It is computed once for all steps of a plan."""
        hidden = self.alone(self.own_in(own).float())
        row, slot = others[..., 0].nonzero(as_tuple=True)
        each = F.softplus(self.other((self.other_in(others[row, slot]) + self.query(normed(hidden))[row]).float()))
        pooled = each.new_zeros(*others.shape[:2], 64).index_put((row, slot), each).amax(1)
        return self.together(hidden + self.others(pooled))

    def forward(self, x: Tensor, t: Tensor, context: Tensor) -> Tensor:
        hidden = self.blocks(self.plan_in(torch.cat([x, time_features(t)], -1)) + context)
        with torch.autocast(x.device.type, enabled=False):
            return self.plan_out(hidden.float())
