"""The shapes in which a speed or an offset changes, and the limits on that."""

import math
from dataclasses import astuple

from lw_core.scene.storyboard.actions import DynamicConstraints, DynamicsShape

PEAK: dict[DynamicsShape, float] = {"step": 0.0, "linear": 1.0, "cubic": 1.5, "sinusoidal": math.pi / 2}
"""The steepest slope of each shape, over its mean slope."""
FEEDBACK = 0.02
"""The longest stride, in seconds, of an action that steers by what another actor does."""
STIFFNESS = 0.4
"""Of the spring that holds a distance, in 1/m, for each m/s² that the actor may use."""


def shaped(shape: DynamicsShape, share: float) -> tuple[float, float]:
    """How much of a change is made at that share of its length, and the slope there."""
    if share >= 1 - 1e-9 or shape == "step":
        return 1.0, 0.0
    if shape == "linear":
        return share, 1.0
    if shape == "cubic":
        return share * share * (3 - 2 * share), 6 * share * (1 - share)
    return (1 - math.cos(math.pi * share)) / 2, math.pi / 2 * math.sin(math.pi * share)


def limit(value: float | None) -> float:
    return math.inf if value is None else abs(value)


def within(asked: DynamicConstraints, performance: DynamicConstraints) -> DynamicConstraints:
    """The tighter of each pair of limits."""
    pairs = zip(astuple(asked), astuple(performance), strict=True)
    return DynamicConstraints(*(min(pair, key=limit) for pair in pairs))


def built_up(acceleration: float, wanted: float, limits: DynamicConstraints, seconds: float) -> float:
    """The acceleration after so many seconds. It grows or turns round within the limits on jerk, and eases at once."""
    if not seconds:
        return acceleration
    if wanted >= 0:
        return min(wanted, acceleration + limit(limits.max_acceleration_rate) * seconds)
    return max(wanted, acceleration - limit(limits.max_deceleration_rate) * seconds)


def hardest(limits: DynamicConstraints, speed: float, target: float) -> float:
    """The limit on the way from one speed to another."""
    return limit(limits.max_acceleration if (target - speed) * speed >= 0 else limits.max_deceleration)


def seconds_for(change: float, rate: float) -> float:
    """At a rate of 0 a change never ends."""
    return 0.0 if abs(change) < 1e-9 else abs(change / rate) if rate else math.inf
