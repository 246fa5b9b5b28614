"""A rule: G_M's traffic does not change into the way that a scenario's actors are yet to take."""

import numpy as np

from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.traffic import is_under_test, way_of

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
