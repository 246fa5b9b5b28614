"""Where the ego goes when nobody has told it: by rule, along the lanes to where the road leaves the known ground."""

import numpy as np
from scipy import ndimage, sparse

from lw_core.generation.roads import Roads
from lw_core.models import outlook
from lw_core.scene.lattice import VOXEL
from lw_core.scene.track import turned

STRIDE = 3
"""Columns between the nodes of the graph."""
_MOVES = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])


def route(roads: Roads, pose: np.ndarray, bearing: float) -> np.ndarray:
    """Points (N, 2) from near `pose` to the way out that leads most towards `bearing`; none if there is no way out."""
    view, known = roads.road[1::STRIDE, 1::STRIDE], roads.known[1::STRIDE, 1::STRIDE]
    edge = view[..., outlook.EDGE] * outlook.EDGE_STEP
    usable = known & (edge > 1.1) & (view[..., outlook.KIND] != outlook.UNSEEN) & ~roads.blocked[1::STRIDE, 1::STRIDE]
    nodes = np.argwhere(usable)
    xy = roads.corner + (nodes * STRIDE + 1.5) * VOXEL
    ahead = np.linalg.norm(xy - pose[:2] - turned([3.0, 0.0], pose[2]), axis=1)
    if not len(nodes) or ahead.min() > 30:
        return np.empty((0, 2))
    number = np.full(np.array(usable.shape) + 2, -1)
    number[1:-1, 1:-1][usable] = np.arange(len(nodes))
    to = number[tuple(np.moveaxis(nodes[:, None] + _MOVES + 1, -1, 0))]
    length = np.linalg.norm(_MOVES, axis=1)
    flow = view[usable][:, outlook.FLOW_X :] / 100
    # Close to the ego its own heading is the flow, so that no route starts with a U-turn.
    flow[ahead < 5] = turned([1.0, 0.0], pose[2])
    agreement = flow @ (_MOVES.T / length)
    toll = 1 + 12 * (agreement < -0.2) + (np.abs(flow).sum(1, keepdims=True) > 0) * (agreement < 0.5)
    cost = STRIDE * VOXEL * length * (toll + 2 * np.maximum(1.8 - edge[usable], 0)[:, None])
    links = np.stack([np.nonzero(to >= 0)[0], to[to >= 0]]).astype(np.int32)
    graph = sparse.csr_array((cost[to >= 0], links), shape=(len(nodes),) * 2)
    distance, previous = sparse.csgraph.dijkstra(graph, indices=ahead.argmin(), return_predecessors=True)
    out = ~ndimage.binary_erosion(known)[usable] & (edge[usable] > 1.2)
    offset = xy - pose[:2]
    gain = turned(offset, -bearing)[:, 0] / (np.linalg.norm(offset, axis=1) + 5)
    score = np.where(out, 40 * gain - (distance - 1.05 * np.linalg.norm(offset, axis=1)), -np.inf)
    path = [score.argmax()]
    if not np.isfinite(score.max()):
        return np.empty((0, 2))
    while previous[path[-1]] >= 0:
        path.append(previous[path[-1]])
    return xy[path[::-1]]


def goal_on(path: np.ndarray, pose: np.ndarray, speed: float) -> np.ndarray | None:
    """The point of a route that lies a few seconds ahead."""
    if len(path) < 2:
        return None
    rest = path[np.linalg.norm(path - pose[:2], axis=1).argmin() :]
    travelled = np.r_[0, np.linalg.norm(np.diff(rest, axis=0), axis=1).cumsum()]
    return rest[min(travelled.searchsorted(22 + 2.5 * speed), len(rest) - 1)] if travelled[-1] > 15 else None
