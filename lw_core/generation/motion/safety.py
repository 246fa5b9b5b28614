"""The rules that may overrule G_M: brake in time for a leader or a red light, and keep out of a scenario's way."""

import numpy as np

from lw_core.models import motion
from lw_core.models.kernels import kernel
from lw_core.models.motion_inputs import RED, braking_behind, braking_needed
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.traffic import is_under_test, way_of

EMERGENCY, MARGIN = 3.0, 0.6
"""The rule acts once this many m/s² are needed to stop this many metres short."""
LATE, IN_THE_WAY = 4 * RATE, 2.0
"""A driver under test may be this many steps behind its plan, and a place is on its way if within this many metres."""


def is_reserved(scene: Scene, points: np.ndarray, step: int) -> bool:
    """Whether an actor of a storyboard or a template, or a replayed ego, is yet to pass any of the points (N, 2)."""
    for actor in scene.actors.values():
        if is_under_test(scene, actor) or (actor.id == EGO and scene.source.format and actor.controller == "recording"):
            way = way_of(scene, actor)
            if (np.linalg.norm(way[way[:, 3] > step - LATE, None, :2] - points, axis=-1) < IN_THE_WAY).any():
                return True
    return False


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
