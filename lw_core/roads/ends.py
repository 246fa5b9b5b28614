"""Where a map is cut off. The map ends there, and the road may not."""

import numpy as np

from lw_core.caching import weak_cache
from lw_core.roads.queries import locate
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.track import turned

OPEN_M = 30.0
"""How far past a loose end a road's surface may reach before it is cut off too."""
_PROBE_M, _CLEAR_M = 6.0, 4.5


def loose_ends(network: RoadNetwork) -> np.ndarray:
    """(N, 3): x, y and the outward yaw of each end of a driving lane that no lane continues or runs past."""
    ends = []
    for lane in network.lanes.values():
        if lane.kind == "driving" and not lane.successors:
            ends.append((*lane.centre[-1, :2], lane.line.heading(lane.length)))
        if lane.kind == "driving" and not network.predecessors[lane.id]:
            ends.append((*lane.centre[0, :2], lane.line.heading(0.0) + np.pi))
    poses = np.reshape(ends, (-1, 3))
    return poses[locate(network, poses[:, :2] + turned([_PROBE_M, 0.0], poses[:, 2]), reach=_CLEAR_M).lane < 0]


@weak_cache(1)
def beyond_ends(network: RoadNetwork) -> np.ndarray:
    """(N, 2): points that cover the way on from each loose end, up to any other road that it comes near."""
    poses, along = loose_ends(network), np.arange(0.2, OPEN_M, 0.4)
    way = np.stack(np.broadcast_arrays(along[:, None], [-1.0, 0.0, 1.0]), -1)
    points = poses[:, None, None, :2] + turned(way, poses[:, 2, None, None])
    met = (locate(network, points[:, :, 1], reach=_PROBE_M).lane >= 0) & (along > _PROBE_M + 2)
    return points[met.cumsum(1) == 0].reshape(-1, 2)
