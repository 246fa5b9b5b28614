"""The road under any points of a scene."""

from typing import NamedTuple

import numpy as np

from lw_core.generation.roads import mirror, roads_under
from lw_core.models import outlook
from lw_core.scene.scene import Scene


class Ground(NamedTuple):
    edge: np.ndarray
    """Metres to the road's edge, positive on the road."""
    flow: np.ndarray
    """(..., 2): the direction of travel, or zero."""
    blocked: np.ndarray
    known: np.ndarray
    height: np.ndarray


def ground_at(scene: Scene, points: np.ndarray) -> Ground:
    """For points (..., 2) in the world."""
    flat = points.reshape(-1, 2) * mirror(scene)
    found = np.zeros((len(flat), 6))
    for roads, rows in roads_under(scene, flat):
        column, known = roads.columns(flat[rows])
        view = roads.road[column]
        edge, flow = view[:, outlook.EDGE] * outlook.EDGE_STEP, view[:, outlook.FLOW_X :] / 100 * mirror(scene)
        found[rows] = np.column_stack([edge, flow, roads.blocked[column] & known, known, roads.heights(flat[rows])])
    found = found.reshape(*points.shape[:-1], 6)
    return Ground(found[..., 0], found[..., 1:3], found[..., 3] > 0, found[..., 4] > 0, found[..., 5])
