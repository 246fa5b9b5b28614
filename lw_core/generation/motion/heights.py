"""How high the road is under moving actors, by its lanes."""

from typing import get_args

import numpy as np

from lw_core.roads.queries import locate
from lw_core.scene.roads.network import LaneKind, RoadNetwork
from lw_core.scene.track import turned

REACH, BASE = 12.0, 12.0
"""How far away a lane still gives the height, and how far before and behind a slope is measured, in metres."""


def road_height(network: RoadNetwork, poses: np.ndarray, reach: float = 4.0) -> np.ndarray:
    """For poses (..., 6). NaN far from any lane."""
    found = locate(network, poses[..., :3], kinds=get_args(LaneKind), reach=reach).z
    if reach < REACH and (far := np.isnan(found)).any():
        found[far] = road_height(network, poses[far], REACH)
    return found


def road_pitch(network: RoadNetwork, poses: np.ndarray) -> np.ndarray:
    """For poses (N, 6), positive nose down."""
    ends = np.stack([poses, poses])
    ends[..., :2] += turned([[[BASE, 0.0]], [[-BASE, 0.0]]], poses[:, 3])
    ahead, behind = road_height(network, ends)
    return np.arctan((behind - ahead) / (2 * BASE))
