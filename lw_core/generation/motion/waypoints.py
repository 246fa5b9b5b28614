"""A path through timed waypoints: along lanes that pass near them, or else a curve of its own."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from lw_core.generation.motion import paths, routes
from lw_core.generation.motion.fleet import Fleet, Index
from lw_core.generation.motion.matching import routes_from
from lw_core.generation.motion.trips import Trip
from lw_core.scene.actor import Waypoint
from lw_core.scene.roads.line import Line
from lw_core.scene.track import turned

FURTHEST_ASIDE, IN_LANE = 8.0, 1.0
"""Lanes lead to a waypoint that is within this many metres of them, and it is in them if within that."""
SHORTEST_SWERVE = 4.0
"""The seconds over which a path moves aside for a waypoint, if there are that many."""


def lay_through(fleet: Fleet, index: Index, trip: Trip, points: list[Waypoint], step: int) -> None:
    """Lay the path, and note the stations of those of the points that it reaches."""
    agent, hand = fleet.agents[index], fleet.roads[index[0]].hand
    places = np.array([(agent["x"], agent["y"]), *((point.x, point.y * hand) for point in points)])
    gone = np.hypot(*np.diff(places, axis=0).T).cumsum()
    count = max(int((gone < 0.6 * routes.AHEAD).sum()), 1)
    seconds = np.diff([step, *(point.step for point in points[:count])]) / 10
    stations = (
        None if agent["walks"] else _along_lanes(fleet, index, trip, places[1 : count + 1], gone[count - 1], seconds)
    )
    if stations is None:
        stations = _own_curve(fleet, index, places[: count + 1])
    trip.stations = dict(zip(points, stations.tolist(), strict=False))


def _along_lanes(
    fleet: Fleet, index: Index, trip: Trip, places: np.ndarray, distance: float, seconds: np.ndarray
) -> np.ndarray | None:
    agent, path, roads = fleet.agents[index], fleet.paths[index], fleet.roads[index[0]]
    if not (found := fleet.lane_under(index)):
        return None
    lane, s = found

    def located(route: list[int]) -> tuple[np.ndarray, np.ndarray]:
        points = np.concatenate([roads.rows(each)[:, : paths.Y + 1] for each in route]).astype(float)
        along, aside = Line(np.pad(points, ((0, 0), (0, 1)))).locate(places)
        return along - s, aside

    def misfit(route: list[int]) -> float:
        along, aside = located(route)
        return float(np.abs(aside).sum() + 1e3 * (np.diff(along, prepend=0) < -0.5).any())

    route = min(routes_from(roads, lane, 1.5 * distance + s + 10), key=misfit)
    along, aside = located(route)
    if (
        np.abs(aside).max() > FURTHEST_ASIDE
        or (np.diff(along, prepend=0) < np.abs(np.diff(aside, prepend=0)) - 1).any()
    ):
        return None
    fleet.take(index, routes.carried_on(roads, route, s, trip.chance), s)
    stations, rows = paths.BEHIND + along, np.arange(paths.ROWS)
    offset, start, before = np.full(paths.ROWS, agent["offset"]), agent["station"], agent["offset"]
    for station, wanted, time in zip(stations, aside, seconds, strict=True):
        span = max((station - start) * min(SHORTEST_SWERVE / time, 1), min(station - start, 15), 0.1)
        # It is in place a little early, since it follows its path with some lag.
        offset += (wanted - before) * _eased((rows - station + span) / (0.9 * span))
        start, before = station, wanted
    path[:, paths.X] -= offset * path[:, paths.SIN]
    path[:, paths.Y] += offset * path[:, paths.COS]
    path[np.abs(offset) > IN_LANE, paths.LEFT_KIND : paths.RIGHT_KIND + 1] = 0
    paths.reorient(path)
    agent["offset"], agent["bias"], agent["shift"] = 0, 1e-6, 0
    if np.abs(aside).max() > IN_LANE:
        agent["on_network"], agent["need"], agent["end"] = False, 0, np.inf
    return stations


def _eased(share: np.ndarray) -> np.ndarray:
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)


def _own_curve(fleet: Fleet, index: Index, places: np.ndarray) -> np.ndarray:
    """From the first of the places, which is the actor's own."""
    agent = fleet.agents[index]
    heading = turned([1.0, 0.0], agent["yaw"])
    moves = np.hypot(*np.diff(places, axis=0).T)
    knots = np.r_[0, moves.cumsum()]
    distinct = np.r_[True, moves > 0.3]
    corners, at = (
        (places[distinct], knots[distinct])
        if distinct[1:].any()
        else (places[0] + [[0], [1]] * heading, np.arange(2.0))
    )
    s = np.linspace(0, at[-1], 2 * int(min(at[-1], 2 * routes.AHEAD)) + 2)
    if agent["walks"]:
        points = np.column_stack([np.interp(s, at, axis) for axis in corners.T])
    else:
        tangents = np.gradient(corners, at, axis=0)
        tangents[0] = heading
        # It arrives at the last one on a steady arc.
        tangents[-1] = 2 * (tangents[-1] @ tangents[-2]) * tangents[-1] - tangents[-2]
        tangents /= np.maximum(np.linalg.norm(tangents, axis=1, keepdims=True), 1e-6)
        points = CubicHermiteSpline(at, corners, tangents)(s)
    fleet.lay(index, paths.plain(points), rounding=1)
    agent["bias"] = 1e-6
    return paths.BEHIND + np.interp(knots[1:], s, np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()])


def lay_to(fleet: Fleet, index: Index, place: tuple[float, float]) -> None:
    """A curve of its own to a place in the fleet's frame."""
    agent = fleet.agents[index]
    _own_curve(fleet, index, np.array([(agent["x"], agent["y"]), place]))
