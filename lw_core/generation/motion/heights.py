"""How high the road is under moving actors, by its lanes."""

import numpy as np

from lw_core.roads.pieces import DZ, Z
from lw_core.roads.queries import lane_index
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.track import turned

REACH, BASE = 12.0, 12.0
"""How far away a lane still gives the height, and how far before and behind a slope is measured, in metres."""


def follow_the_road(network: RoadNetwork, moves: np.ndarray, columns: np.ndarray) -> None:
    """Let those columns of one world's moves (actors, T, 6+) rise and fall with the lanes, and the ego's pitch too."""
    shares, ends = np.linspace(0, 1, moves.shape[1]), moves[columns][:, [0, -1], :6]
    rises = np.diff(road_height(network, ends))
    moves[columns, :, 2] += np.where(np.isnan(rises), 0, rises) * shares
    if len(columns) and columns[0] == 0:
        moves[0, :, 4] += np.nan_to_num(np.diff(road_pitch(network, ends[0]))) * shares


def road_height(network: RoadNetwork, poses: np.ndarray, reach: float = 4.0) -> np.ndarray:
    """For poses (..., 6). NaN far from any lane."""
    index, points = lane_index(network), poses.reshape(-1, poses.shape[-1])[:, [0, 1, 2, 2]]
    points[:, 3] = np.nan
    rows, shares = index.pieces.nearest(points, reach, np.ones(len(index.lanes), bool))
    table = index.pieces.table
    found = np.where(rows < 0, np.nan, table[rows, Z] + shares * table[rows, DZ]).reshape(poses.shape[:-1])
    if reach < REACH and (far := np.isnan(found)).any():
        found[far] = road_height(network, poses[far], REACH)
    return found


def road_pitch(network: RoadNetwork, poses: np.ndarray) -> np.ndarray:
    """For poses (N, 6), positive nose down."""
    ends = np.stack([poses, poses])
    ends[..., :2] += turned([[[BASE, 0.0]], [[-BASE, 0.0]]], poses[:, 3])
    ahead, behind = road_height(network, ends)
    return np.arctan((behind - ahead) / (2 * BASE))
