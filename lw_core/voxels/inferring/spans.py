"""The road measured from kerb to kerb, wherever two kerbs face each other."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lw_core.scene.lattice import VOXEL
from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_points

NARROWEST, WIDEST = 2.6, 32.0
MOST_SPLAY = np.radians(22)
"""The widest angle between two kerbs of one road."""
IN_LINE, LEAST_KERB = 12.0, 9.0
"""A kerb is trusted by itself if, within the first of these distances, the second's length of kerb lines up with it."""
RECESS = 1.2
"""A kerb that stands this much further back than usual is not the carriageway's."""
_THINNING, _MOST_NEAR, _BATCH = 3, 64, 2048
_STEP = VOXEL / 2


class Spans(NamedTuple):
    middle: np.ndarray  # (N,) complex
    axis: np.ndarray  # (N,) complex: along the road, one way or the other
    width: np.ndarray  # (N,)
    sure: np.ndarray  # (N,) bool: it has a kerb at both ends


def spans(plan: GroundPlan) -> Spans:
    """A span from each kerb that faces another, or that runs straight enough to be trusted by itself."""
    if not len(plan.kerbs):
        return Spans(plan.kerbs, plan.inward, np.empty(0), np.empty(0, bool))
    tree = KDTree(as_points(plan.kerbs))
    far = road_ahead(plan, plan.kerbs, plan.inward, WIDEST)
    near = road_ahead(plan, plan.kerbs, -plan.inward, 2 * VOXEL)
    opposite = tree.query(as_points(plan.kerbs + far * plan.inward))[1]
    splay = np.angle(-plan.inward[opposite] / plan.inward)
    usual, steady = _usual_reach(plan, far)
    facing = (np.abs(splay) < MOST_SPLAY) & ~(far > usual + RECESS)
    far, splay = np.where(facing, far, usual), splay * facing
    across = np.where(facing, plan.inward * np.exp(0.5j * splay), steady)
    width = (far + near) * np.cos(splay / 2)
    middle = plan.kerbs + (far - near) / 2 * np.where(facing, plan.inward, steady)
    kept = (width > NARROWEST) & (far < WIDEST)
    return Spans(middle[kept], 1j * across[kept], width[kept], facing[kept])


def _usual_reach(plan: GroundPlan, far: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far the road reaches from the kerbs in line with each, and their direction. NaN where there are too few.

    It is a low quantile, so it passes over the driveways, lay-bys and ragged edges on the other side.
    """
    others = np.arange(0, len(far), _THINNING)
    tree, reach, direction = KDTree(as_points(plan.kerbs[others])), np.empty(len(far)), np.empty(len(far), complex)
    for first in range(0, len(far), _BATCH):
        own = slice(first, first + _BATCH)
        distance, rows = tree.query(as_points(plan.kerbs[own]), _MOST_NEAR, distance_upper_bound=IN_LINE)
        rows = others.take(rows, mode="clip")
        here, there = plan.inward[own, None], plan.inward[rows]
        offset = (plan.kerbs[rows] - plan.kerbs[own, None]) * np.sign(here + there).conj()
        alike = np.isfinite(distance) & ((there / here).real > np.cos(MOST_SPLAY))
        alike &= np.abs(offset.real) < 0.5 + 0.05 * np.abs(offset.imag)
        count, ordered = alike.sum(1), np.sort(np.where(alike, far[rows], np.inf), 1)
        low, usual, middling = (ordered[range(len(count)), (share * count).astype(int)] for share in (0.1, 0.25, 0.4))
        trusted = (count * _THINNING * VOXEL > LEAST_KERB) & (middling < low + 2 * RECESS)
        reach[own], direction[own] = np.where(trusted, usual, np.nan), np.sign((alike * there).sum(1))
    return reach, direction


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
