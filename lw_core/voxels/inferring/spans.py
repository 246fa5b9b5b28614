"""The road measured from kerb to kerb, wherever two kerbs face each other."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lw_core.scene.lattice import VOXEL
from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_points

NARROWEST, WIDEST = 2.6, 32.0
MOST_SPLAY = np.radians(22)
"""The widest angle between two kerbs of one road."""
_STEP = VOXEL / 2


class Spans(NamedTuple):
    middle: np.ndarray  # (N,) complex
    axis: np.ndarray  # (N,) complex: along the road, one way or the other
    width: np.ndarray  # (N,)


def spans(plan: GroundPlan) -> Spans:
    if not len(plan.kerbs):
        return Spans(plan.kerbs, plan.inward, np.empty(0))
    far = road_ahead(plan, plan.kerbs, plan.inward, WIDEST)
    near = road_ahead(plan, plan.kerbs, -plan.inward, 2 * VOXEL)
    opposite = KDTree(as_points(plan.kerbs)).query(as_points(plan.kerbs + far * plan.inward))[1]
    splay = np.angle(-plan.inward[opposite] / plan.inward)
    across = plan.inward * np.exp(0.5j * splay)
    width = (far + near) * np.cos(splay / 2)
    kept = (np.abs(splay) < MOST_SPLAY) & (width > NARROWEST) & (far < WIDEST)
    return Spans((plan.kerbs + (far - near) / 2 * plan.inward)[kept], 1j * across[kept], width[kept])


def road_ahead(plan: GroundPlan, starts: np.ndarray, directions: np.ndarray, most: float) -> np.ndarray:
    """How far the road goes on from each start, up to about `most`."""
    distance, rows = np.full(len(starts), most), np.arange(len(starts))
    # Most rays end soon, so they are followed a few metres at a time.
    for steps in np.array_split(np.arange(_STEP, most, _STEP), int(most / 4) + 1):
        off = plan.cover(starts[rows, None] + directions[rows, None] * steps) != Cover.ROAD
        ended = off.any(1)
        distance[rows[ended]] = steps[off[ended].argmax(1)] - _STEP / 2
        rows = rows[~ended]
    return distance
