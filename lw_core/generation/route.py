"""Where the ego goes when nobody has told it: by rule, along the lanes to where the road leaves the known ground."""

from itertools import pairwise

import numpy as np

from lw_core.roads.queries import lane_at
from lw_core.roads.routes import Route, ways_from
from lw_core.scene.roads.line import Line
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned

HORIZON = 400.0
COMMITTED = 45.0
"""How far ahead a route is looked for, and how much of the last one is kept, in metres."""
SPACING = 2.0


def route(scene: Scene, pose: np.ndarray, bearing: float, before: np.ndarray | None = None) -> np.ndarray:
    """Points (N, 2) from near x, y and yaw on, that lead most towards `bearing`; none if no lane is near."""
    kept, point, yaw = np.empty((0, 2)), pose[:2], pose[2]
    if before is not None and len(before) > 1:
        distance = np.linalg.norm(before - point, axis=1)
        ahead = before[distance.argmin() :][: int(COMMITTED / SPACING)]
        if distance.min() < 5 and len(ahead) > 1:
            kept, point, yaw = ahead[:-1], ahead[-1], np.arctan2(*(ahead[-1] - ahead[-2])[::-1])
    start = lane_at(scene.roads, point, yaw, reach=12.0)
    if start is None or np.cos(start.lane.line.heading(start.s) - yaw) < 0:
        return kept
    ways = ways_from(scene.roads, start.lane, start.s + HORIZON)

    def promise(name: str) -> float:
        lane, cost = scene.roads.lanes[name], ways.costs[name] - start.s
        offset = lane.centre[-1, :2] - point
        direct, travelled = float(np.linalg.norm(offset)), cost + lane.length
        beyond = lane.line.position(lane.length + 12.0)
        goes_on = travelled > HORIZON or (not scene.roads.whole and not scene.background.has(beyond[None, :2])[0])
        if not goes_on or lane.width[-1] < 1.0:
            return min(travelled, HORIZON) - 1e4
        return float(60 * turned(offset, -bearing)[0] / (direct + 5) - 0.5 * (travelled - direct))

    ends = [name for name in ways.costs if not any(each in ways.costs for each in scene.roads.lanes[name].successors)]
    lanes = ways.to(max(ends or ways.costs, key=promise))
    # Where the way changes lane, it is the lane changed to that is followed.
    driven = [lane for lane, after in pairwise(lanes) if after.id in lane.successors]
    line: Line = Route((*driven, lanes[-1])).line
    return np.concatenate([kept, line.position(np.arange(start.s, line.length + 10, SPACING))[:, :2]])


def goal_on(path: np.ndarray, pose: np.ndarray, speed: float) -> np.ndarray | None:
    """The point of a route that lies a few seconds ahead."""
    if len(path) < 2:
        return None
    rest = path[np.linalg.norm(path[: int(2 * COMMITTED)] - pose[:2], axis=1).argmin() :]
    return rest[min(int((22 + 2.5 * speed) / SPACING), len(rest) - 1)] if len(rest) * SPACING > 15 else None
