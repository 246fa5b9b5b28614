"""The road under any points of a scene, read from the maps that G_M drives on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lw_core.generation.roads import REACH, Roads
from lw_core.models import outlook
from lw_core.scenarios.caching import weak_cache
from lw_core.scene.background import Background
from lw_core.scene.scene import Scene, Side

PITCH = 51.2
"""Maps are centred on a lattice of this pitch, so that many runs on one road share them."""
WIDE = 3
"""Times as far as a rollout's usual map reaches: traffic that waits far down a template's road must see it."""


class Ground(NamedTuple):
    edge: np.ndarray
    """Metres to the road's edge, positive on the road."""
    flow: np.ndarray
    """(..., 2): the direction of travel, or zero."""
    blocked: np.ndarray
    known: np.ndarray
    height: np.ndarray


def mirror(scene: Scene) -> np.ndarray:
    """What x and y are multiplied by between the world and the frame of `Roads`."""
    return np.array([1.0, -1.0 if scene.side == "left" else 1.0])


def roads_near(scene: Scene, centre: np.ndarray) -> Roads:
    """As `Roads.around`, but shared."""
    return _roads(scene.background, scene.side, *np.rint(centre / PITCH).astype(int).tolist())


def wide_roads(scene: Scene, centre: np.ndarray) -> Roads:
    roads = _wide_roads(scene.background, scene.side, *np.rint(centre / (2 * WIDE * PITCH)).astype(int).tolist())
    return replace(roads, centre=centre.copy())


def ground_at(scene: Scene, points: np.ndarray) -> Ground:
    """For points (..., 2) in the world."""
    flat = points.reshape(-1, 2) * mirror(scene)
    found = np.zeros((len(flat), 6))
    centres = np.rint(flat / (2 * PITCH)) @ np.array([1, 1j])
    for centre in np.unique(centres):
        rows, roads = centres == centre, roads_near(scene, 2 * PITCH * np.array([centre.real, centre.imag]))
        column, known = roads.columns(flat[rows])
        view = roads.road[column]
        edge, flow = view[:, outlook.EDGE] * outlook.EDGE_STEP, view[:, outlook.FLOW_X :] / 100 * mirror(scene)
        found[rows] = np.column_stack([edge, flow, roads.blocked[column] & known, known, roads.heights(flat[rows])])
    found = found.reshape(*points.shape[:-1], 6)
    return Ground(found[..., 0], found[..., 1:3], found[..., 3] > 0, found[..., 4] > 0, found[..., 5])


@weak_cache(16)
def _roads(background: Background, side: Side, i: int, j: int) -> Roads:
    return Roads.around(Scene(background, {}, 0, side=side), PITCH * np.array([i, j]))


@weak_cache(2)
def _wide_roads(background: Background, side: Side, i: int, j: int) -> Roads:
    return Roads.around(Scene(background, {}, 0, side=side), 2 * WIDE * PITCH * np.array([i, j]), WIDE * REACH)
