"""The lanes that a moving vehicle seems to be taking, where several overlap or fork just ahead."""

from collections.abc import Iterator

import numpy as np

from lw_core.generation.motion import paths
from lw_core.generation.motion.lane_map import LaneMap
from lw_core.models.kernels import Record
from lw_core.roads.queries import lane_index
from lw_core.scene.track import turned

REACH, MOST_ROUTES = 3.0, 24
TIMES = np.array([0.0, 0.7, 1.4, 2.1, 2.8])
DOUBT = 0.8 + 0.35 * TIMES**2
"""How far, in metres, a vehicle may be from where it seemed to be going, at each of those times."""
HARD_CORNERING = 3.0
"""A route is unlikely if it calls for more than this many m/s²."""


def coasting(agent: Record, distances: np.ndarray) -> np.ndarray:
    """Points (N, 2) at rising distances from 0, while the turn that it is in fades."""
    fading = 1.5 * np.nan_to_num(agent["speed"]) + 2
    middles = (distances[1:] + distances[:-1]) / 2
    headings = agent["yaw"] + (not agent["walks"]) * agent["curvature"] * fading * (1 - np.exp(-middles / fading))
    return np.vstack([(agent["x"], agent["y"]), turned([1.0, 0.0], headings) * np.diff(distances)[:, None]]).cumsum(0)


def routes_from(roads: LaneMap, first: int, length: float) -> Iterator[list[int]]:
    """The routes of that length from the start of a lane, those with the fewest lanes first."""
    queue, count = [[first]], 0
    while queue and count < MOST_ROUTES:
        route = queue.pop(0)
        onward = [lane for lane in roads.onward(route[-1])[0] if lane not in route]
        if onward and sum(roads.lanes[lane].length for lane in route) < length and len(queue) < MOST_ROUTES:
            queue += [[*route, lane] for lane in onward]
        else:
            count += 1
            yield route


def matched(roads: LaneMap, agent: Record, chance: float) -> tuple[list[int], float] | None:
    """A route, drawn by how well each fits, and the agent's s on its first lane. A `chance` of 0 gives the best."""
    speeds = np.maximum(agent["speed"] + agent["acceleration"] * TIMES / 2, max(agent["speed"] / 2, 2.0))
    distances = speeds * TIMES
    points, options = coasting(agent, distances), []
    for lane, s in _lanes_near(roads, agent):
        for route in routes_from(roads, lane, s + distances[-1]):
            path = np.empty((int(distances[-1]) + 4, paths.COLUMNS), np.float32)
            paths.lay(np.concatenate([roads.rows(each) for each in route]), s, 0, path)
            rows = path[np.rint(distances).astype(int)]
            aside = turned(points - rows[:, :2], -rows[:, paths.HEADING])[:, 1]
            cornering = (speeds**2 * np.abs(rows[:, paths.BEND]) - HARD_CORNERING).clip(0)
            options.append((np.square(aside / DOUBT).sum() / 2 + cornering.max(), route, s))
    if not options:
        return None
    options.sort(key=lambda option: option[0])
    odds = np.exp([options[0][0] - cost for cost, *_ in options]).cumsum()
    return options[odds.searchsorted(chance * odds[-1])][1:]


def _lanes_near(roads: LaneMap, agent: Record) -> Iterator[tuple[int, float]]:
    index, point = lane_index(roads.network), np.array([agent["x"], agent["y"] * roads.hand])
    for number in np.unique(index.pieces.owner[index.pieces.within(point - REACH, point + REACH)]).tolist():
        lane = roads.lanes[number]
        if lane.kind == "driving" or (lane.kind == "biking" and agent["cycles"]):
            s, t = lane.line.locate(point)
            if (
                -0.5 < s < lane.length
                and abs(t) < REACH
                and np.cos(lane.line.heading(s) * roads.hand - agent["yaw"]) > 0.7
            ):
                yield number, float(s)
