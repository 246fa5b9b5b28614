"""Which path an actor gets: by its orders, by its recording, or along the network. Failing all those, it roams."""

import math

import numpy as np

from lw_core.generation.motion import destinations, paths, routes, waypoints
from lw_core.generation.motion.fleet import Fleet, Index
from lw_core.generation.motion.matching import coasting, matches
from lw_core.generation.motion.schedules import keep_to_schedule
from lw_core.generation.motion.trips import Trip
from lw_core.models.kernels import Record
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import GOAL_REACHED
from lw_core.scene.roads.network import CARRIAGEWAY
from lw_core.scene.scene import Scene
from lw_core.scene.surface import ground_at
from lw_core.scene.track import turned, wrap

LAST_STRETCH = 25.0
"""Within this many metres of a goal that its lanes miss, a vehicle makes straight for it."""
AS_LIKELY = 2.0
"""The ego may be on any lane whose misfit is within this of the best one's."""
RUN_ON = 40
"""A map's lane leads out of it only if there is no verge for this many metres beyond its end."""
RECORDED_REACH, RECORDED_ASKEW = 2.2, 0.5
"""A recorded vehicle follows a lane only if it is within this many metres and radians of it."""


def navigate(fleet: Fleet, index: Index, trip: Trip, scene: Scene, step: int) -> None:
    agent, hand = fleet.agents[index], fleet.roads[index[0]].hand
    if trip.roams or not agent["on_network"]:
        agent["routed"] = False
    trip.roams = False
    if points := trip.waypoints_after(step):
        agent["routed"] = False
        waypoints.lay_through(fleet, index, trip, points, step)
    elif trip.past_speeds is not None:
        # The forecast lays its path.
        return
    elif agent["walks"] and not trip.goal:
        _walk(fleet, index, trip, step)
    elif not agent["walks"] and _drive(fleet, index, trip, scene, step):
        _mind_the_end(fleet, index, trip, scene, step)
    elif trip.goal:
        waypoints.lay_to(fleet, index, (trip.goal[0], trip.goal[1] * hand))
    elif step < trip.recorded_until or not scene.background.has(np.array([(agent["x"], agent["y"] * hand)]))[0]:
        _carry_on(fleet, index)
    else:
        trip.roams = True


def keep_up(fleet: Fleet, index: Index, trip: Trip, step: int) -> bool:
    """Bring an agent's orders up to date. True if that calls for a new path."""
    agent, hand = fleet.agents[index], fleet.roads[index[0]].hand
    points = trip.waypoints_after(step)
    point, before = points[0] if points else None, trip.heading_for
    trip.heading_for, anew = point, point not in trip.stations if point else before is not None
    if trip.goal:
        distance = math.dist((agent["x"], agent["y"] * hand), trip.goal)
        if distance < GOAL_REACHED - 1:
            trip.goal, anew = None, anew or not point
        elif not point and agent["on_network"]:
            anew |= _leaves_lanes(fleet, index, trip)
    if before and not point:
        agent["bias"], agent["routed"] = 0, False
    if 0 <= trip.recorded_until <= step:
        trip.recorded_until, trip.likeliest, agent["set_speed"], agent["bias"] = -1, False, np.nan, 0
        anew, agent["has_priority"], trip.schedule = True, False, None
    ends = not point and not agent["on_network"] and agent["station"] > agent["laid_to"] - 2 - 2 * agent["speed"]
    beyond = agent["station"] > agent["laid_to"] + agent["length"] and not point
    return bool(anew or ends or beyond or trip.roams or agent["station"] > agent["need_by"])


def on_course(agents: np.ndarray) -> np.ndarray:
    """Those for whom `keep_up` has nothing to do, as long as their trips are free."""
    return agents["on_network"] & (agents["station"] <= np.minimum(agents["laid_to"], agents["need_by"]))


def note_appointment(agent: Record, trip: Trip, step: int) -> None:
    point = trip.heading_for
    agent["due"], agent["due_in"] = (trip.stations[point], (point.step - step) / RATE) if point else (np.inf, np.inf)
    if trip.schedule:
        keep_to_schedule(agent, trip.schedule, step)


def _leaves_lanes(fleet: Fleet, index: Index, trip: Trip) -> bool:
    agent, path = fleet.agents[index], fleet.paths[index]
    goal = np.multiply(trip.goal or (np.nan, np.nan), (1, fleet.roads[index[0]].hand))
    near = math.dist((agent["x"], agent["y"]), goal) < LAST_STRETCH + agent["speed"]
    return bool(near and np.hypot(*(path[int(agent["station"]) :, :2] - goal).T).min() > GOAL_REACHED - 1.5)


def _drive(fleet: Fleet, index: Index, trip: Trip, scene: Scene, step: int) -> bool:
    """False if no lane will do."""
    agent, roads, fresh = fleet.agents[index], fleet.roads[index[0]], not fleet.agents[index]["routed"]
    fitting = matches(roads, agent) if fresh and agent["speed"] > 0 and agent["curvature"] else []
    if not (found := fitting[0][1:] if fitting else fleet.lanes_ahead(index)):
        return False
    lanes, s = found
    if trip.goal and destinations.to_goal(fleet, index, trip, lanes[0], s):
        return not _leaves_lanes(fleet, index, trip)
    if trip.whim is not None and step >= trip.recorded_until:
        # A run that begins at a fork cannot tell which branch the last one meant.
        forks = {each.route[0]: each.s for each in fitting if each.misfit < fitting[0].misfit + AS_LIKELY}
        destinations.onwards(fleet, index, trip, scene, [([lane], at) for lane, at in forks.items()] or [found])
    else:
        fleet.take(index, routes.carried_on(roads, lanes, s, trip.chance, agent["length"]), s)
    if fresh and step < trip.recorded_until:
        askew = wrap(agent["yaw"] - fleet.paths[index][paths.BEHIND, paths.HEADING])
        if abs(agent["offset"]) > RECORDED_REACH or abs(askew) > RECORDED_ASKEW:
            return False
        agent["bias"] = agent["offset"]
    return not trip.goal


def _mind_the_end(fleet: Fleet, index: Index, trip: Trip, scene: Scene, step: int) -> None:
    """A vehicle stops where its lanes end if there is only a verge beyond, and the ego also where a map ends."""
    agent = fleet.agents[index]
    last = int(agent["laid_to"])
    if step < trip.recorded_until:
        # A log's map is cut off where nobody looked, and its roads go on.
        agent["end"], agent["need"], agent["need_by"] = np.inf, 0, np.inf
    elif 0 < last < paths.ROWS - 4 and np.isinf(agent["end"]):
        beyond = fleet.paths[index][last + 1 : last + (RUN_ON if scene.roads.whole else 4), :2] * (
            1,
            fleet.roads[index[0]].hand,
        )
        if (scene.roads.whole and trip.whim is not None) or any(
            ground_at(scene.background, x, y)[0] for x, y in beyond.tolist()
        ):
            agent["end"] = last


def _walk(fleet: Fleet, index: Index, trip: Trip, step: int) -> None:
    """Someone who is in the road, or was turned to face it, walks across before taking to the sidewalk."""
    agent, roads = fleet.agents[index], fleet.roads[index[0]]
    if not agent["routed"]:
        pose = np.array([agent["x"], agent["y"], agent["yaw"]])
        ahead = np.column_stack([pose[:2] + np.outer([0.0, 2.0, 4.0], turned([1.0, 0.0], pose[2])), np.full(3, np.nan)])
        road = roads.locate(ahead, CARRIAGEWAY, 3.0)
        crosses = (road.distance < road.width / 2) & (np.abs(np.sin(road.heading - pose[2])) > 0.5)
        purposeful = trip.actor.directed or agent["speed"] > 0.3
        if step < trip.straight_until or crosses[0] or (purposeful and crosses.any()):
            _carry_on(fleet, index)
            return
    trip.roams = not fleet.walk(index, trip.rng)


def _carry_on(fleet: Fleet, index: Index) -> None:
    """Straight ahead for some seconds, after the turn that it is in has faded."""
    agent = fleet.agents[index]
    distances = np.arange(6 + (2 if agent["walks"] else 6) * np.fmax(agent["speed"], 1.0))
    fleet.lay(index, paths.plain(coasting(agent, distances)))
    agent["bias"] = 1e-6
