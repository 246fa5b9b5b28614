"""The way through the network to a goal, or to where the road goes on for ever."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lw_core.generation.motion import paths, routes
from lw_core.generation.motion.fleet import Fleet, Index
from lw_core.generation.motion.lane_map import LaneMap
from lw_core.generation.motion.trips import Trip
from lw_core.roads.building import open_ends
from lw_core.roads.growing import faces_open_country
from lw_core.roads.queries import locate
from lw_core.roads.routes import ways_from
from lw_core.scene.roads.network import Lane
from lw_core.scene.roads.plan import OpenEnd
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned

HORIZON, COMMITTED = 600.0, 30.0
"""How far ahead a way is looked for, and how much of the last one is kept, in metres."""
WHIM, DISTRICT = 1.5, 200.0
"""The ego bears away from where the scene began, give or take so many radians, which change over so many metres."""
GOAL_REACH, DETOUR = 15.0, 12.0
"""Lanes this near to a goal may lead to it. A metre between lane and goal counts as this many along the way."""


def to_goal(fleet: Fleet, index: Index, trip: Trip, lane: int, s: float) -> bool:
    """Route an agent that is `s` metres along a lane. False if no lane leads near its goal."""
    roads, goal = fleet.roads[index[0]], np.array(trip.goal)
    near = locate(roads.network, np.tile(goal, (8, 1)), np.arange(8) * np.pi / 4, reach=GOAL_REACH)
    ways = ways_from(roads.network, roads.lanes[lane])
    options = []
    for number, along, distance in zip(near.lane, near.s, near.distance, strict=True):
        if number >= 0 and (name := roads.lanes[number].id) in ways.costs:
            way = ways.to(name)
            behind = along < s - 2 and not any(after.id in before.successors for before, after in pairwise(way))
            options += [] if behind else [(ways.costs[name] + along + DETOUR * distance**2, way)]
    if options:
        _follow(fleet, index, trip, min(options, key=lambda option: option[0])[1], s, goal)
    return bool(options)


class _Onward(NamedTuple):
    is_open: bool
    promise: float
    way: list[Lane]
    s: float
    frontier: OpenEnd | None


def onwards(fleet: Fleet, index: Index, trip: Trip, scene: Scene, starts: list[tuple[list[int], float]]) -> None:
    """Route an agent away from where the scene began, and into no dead end.

    Each of the `starts` is the lanes that it may have meant to take, and its s on the first.
    """
    best = max((_onward(fleet, index, trip, scene, *start) for start in starts), key=lambda each: each[:2])
    trip.frontier = best.frontier
    _follow(fleet, index, trip, best.way, best.s)


def _onward(fleet: Fleet, index: Index, trip: Trip, scene: Scene, lanes: list[int], s: float) -> _Onward:
    roads, agent = fleet.roads[index[0]], fleet.agents[index]
    ends = np.cumsum([roads.lanes[lane].length for lane in lanes]) - s
    kept = [roads.lanes[lane] for lane in lanes[: ends.searchsorted(COMMITTED + 2 * agent["speed"]) + 1]]
    point = np.array([agent["x"], agent["y"] * roads.hand])
    outwards = point + turned([60.0, 0.0], agent["yaw"] * roads.hand)
    bearing = np.arctan2(outwards[1], outwards[0]) + WHIM * (trip.whim or 0.0) * np.cos(np.hypot(*point) / DISTRICT)
    ways = ways_from(roads.network, kept[-1], HORIZON + kept[-1].length)

    def promise(name: str) -> float:
        lane = roads.network.lanes[name]
        offset, travelled = (
            lane.centre[-1, :2] - point,
            ways.costs[name] + lane.length + ends[len(kept) - 1] - kept[-1].length,
        )
        direct = float(np.linalg.norm(offset))
        beyond = lane.line.position(lane.length + 12.0)[None, :2]
        goes_on = lane.successors or not (scene.roads.whole or scene.background.has(beyond)[0])
        if not goes_on or lane.width[-1] < 1.0:
            return min(travelled, HORIZON) - 1e4
        return float(60 * turned(offset, -bearing)[0] / (direct + 5) - 0.5 * (travelled - direct))

    last = [name for name in ways.costs if not any(each in ways.costs for each in roads.network.lanes[name].successors)]
    best_first = sorted(last or ways.costs, key=promise, reverse=True)
    growing = {} if scene.roads.whole else {name: end for end in open_ends(scene.roads) for name in end.lanes}
    clear = (name for name in best_first if name in growing and faces_open_country(scene, growing[name]))
    goal = (first_clear := next(clear, None)) or best_first[0]
    return _Onward(bool(first_clear), promise(goal), [*kept[:-1], *ways.to(goal)], s, growing.get(goal))


def _follow(fleet: Fleet, index: Index, trip: Trip, way: list[Lane], s: float, goal: np.ndarray | None = None) -> None:
    """The path keeps to the way as far as its first change of lane, which the agent then needs to make."""
    roads, agent = fleet.roads[index[0]], fleet.agents[index]
    hop = next((row for row, (lane, after) in enumerate(pairwise(way), 1) if after.id not in lane.successors), len(way))
    fleet.take(index, routes.carried_on(roads, _numbers(roads, way[:hop]), s, trip.chance), s)
    if hop < len(way):
        lane = way[hop - 1]
        last_stretch = not any(b.id in a.successors for a, b in pairwise(way[hop:]))
        along = lane.line.locate(goal)[0] if goal is not None and last_stretch else lane.length
        by = sum(each.length for each in way[: hop - 1]) + along
        if paths.BEHIND + by - s < agent["need_by"]:
            agent["need"], agent["need_by"] = (
                roads.hand * (1 if way[hop].id == lane.left else -1),
                paths.BEHIND + by - s,
            )


def _numbers(roads: LaneMap, lanes: list[Lane]) -> list[int]:
    return [roads.numbers[lane.id] for lane in lanes]
