"""What a recorded vehicle means to do: a path and a schedule along it, which G_M drives as far as traffic allows.

The constants were chosen on the tuning half of the logs.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import special

from lw_core.generation.motion import paths, routes
from lw_core.generation.motion.draws import STRATA
from lw_core.generation.motion.fleet import Fleet, Index
from lw_core.generation.motion.matching import coasting, course, matches
from lw_core.generation.motion.schedules import SECONDS, keep_to_schedule
from lw_core.generation.motion.situations import describe
from lw_core.generation.motion.trips import Schedule, Trip
from lw_core.models import forecast
from lw_core.models.kernels import Record
from lw_core.models.motion_inputs import AMBER, NO_STOP, RED
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned, wrap

MOST_WAYS, HOPELESS, NO_LANE_MISFIT = 4, 6.0, 9.0
"""How many routes are weighed, by how much one's misfit may exceed the best's, and the misfit of following no lane."""
TRUST = 1.5
"""How much a route's misfit counts, beside the network's odds for it."""
OWN_LINE, KEPT = 1.5, 0.5
"""Of an offset of up to OWN_LINE metres from its lane's middle, a vehicle keeps this share."""
SETTLING, DRIFTING, BENDING = 2.5, 2.2, 0.5
"""The seconds in which the rest fades, and in which its heading and its steering come round to the lane's."""
SHARES = np.array([0.22, 0.1, 0.16, 0.18, 0.19, 0.15])
"""How often each of the network's futures is the nearest."""
COMPARED = np.arange(1, 6) * RATE
"""The steps at which futures are compared."""
TOLD_APART = np.array([2, 4.5])
"""Two ways count as one if they are within a metre of each other after about these many seconds."""
STRAY = 0.08
"""In m/s²."""
QUEUE = 12.0
"""One that stands with no stop line, junction or leader within this many metres is parked."""
_STEPWISE = np.array([np.interp(SECONDS, forecast.TIMES, row) for row in np.eye(len(forecast.TIMES))])


class _Way(NamedTuple):
    misfit: float
    path: np.ndarray
    agent: np.ndarray
    """As it is on that path."""


def foresee(
    fleet: Fleet, trips: dict[Index, Trip], steps: np.ndarray, signals: np.ndarray, network: forecast.ForecastNet
) -> None:
    """Give each a path and a schedule, or find it parked. `steps` and `signals` are those of each world."""
    ways = {index: _ways(fleet, index, trip) for index, trip in trips.items()}
    for index, trip in trips.items():
        if fleet.agents[index]["speed"] == 0 and trip.may_park:
            _park_unless_waiting(fleet.agents[index], _situations(fleet, index, trip, ways[index], signals)[0])
    situations = {index: _situations(fleet, index, trip, ways[index], signals) for index, trip in trips.items()}
    speeds, odds = _predicted(network, np.concatenate(list(situations.values())))
    ends = np.cumsum([len(own) for own in ways.values()])
    for (index, trip), end in zip(trips.items(), ends, strict=True):
        own, agent, trip.past_speeds = slice(end - len(ways[index]), end), fleet.agents[index], None
        if agent["fixed"]:
            continue
        way, future = _chosen(ways[index], speeds[own], odds[own], trip)
        fleet.agents[index], fleet.paths[index] = ways[index][way].agent, ways[index][way].path
        agent["speed"] = future[0] * (agent["speed"] > 0)
        agent["set_speed"] = max(future.max(), 1.0)
        step, at_red = int(steps[index[0]]), situations[index][way]["stop_kind"] in (AMBER, RED)
        trip.schedule = Schedule(step, _distances(future), at_red, place=(agent["x"], agent["y"]))
        keep_to_schedule(agent, trip.schedule, step)


def _ways(fleet: Fleet, index: Index, trip: Trip) -> list[_Way]:
    agent, roads, ways = fleet.agents[index], fleet.roads[index[0]], list[_Way]()
    found = matches(roads, agent)
    best = min(found[0].misfit, NO_LANE_MISFIT) if found else NO_LANE_MISFIT
    marks = paths.BEHIND + (TOLD_APART * min(agent["speed"] + 2, 50)).astype(int)
    for misfit, route, s in found:
        if misfit > best + HOPELESS or len(ways) == MOST_WAYS:
            break
        fleet.take(index, routes.carried_on(roads, route, s, trip.chance), s)
        path = fleet.paths[index]
        _bend_to(agent, path)
        if all(np.abs(path[marks, :2] - way.path[marks, :2]).max() > 1 for way in ways):
            # A log's map is cut off where nobody looked, and its roads go on.
            agent["end"], agent["need"], agent["need_by"] = np.inf, 0, np.inf
            ways.append(_Way(misfit, path.copy(), agent.copy()))
    if best + HOPELESS / 2 > NO_LANE_MISFIT:
        fleet.lay(index, paths.plain(coasting(agent, np.arange(12 + 9 * agent["speed"]))))
        agent["bias"] = 1e-6
        ways.append(_Way(NO_LANE_MISFIT, fleet.paths[index].copy(), agent.copy()))
    return sorted(ways, key=lambda way: way.misfit)


def _bend_to(agent: Record, path: np.ndarray) -> None:
    """Move a path sideways, so that it sets out from where the vehicle is and as it heads."""
    ahead = np.arange(len(path)) - agent["station"]
    seconds = np.abs(ahead) / (agent["speed"] + 2)
    slope = np.tan(wrap(course(agent) - path[paths.BEHIND, paths.HEADING]).clip(-0.7, 0.7))
    kept = KEPT * agent["offset"] * (abs(agent["offset"]) < OWN_LINE)
    aside = kept + (agent["offset"] - kept) * np.exp(-np.square(seconds / SETTLING))
    aside += slope * ahead * np.exp(-seconds / DRIFTING)
    aside += (agent["curvature"] - path[paths.BEHIND, paths.BEND]) * ahead**2 / 2 * np.exp(-seconds / BENDING)
    path[:, :2] += turned([0.0, 1.0], path[:, paths.HEADING]) * aside[:, None]
    paths.reorient(path)
    agent["offset"], agent["bias"] = 0, 1e-6


def _situations(fleet: Fleet, index: Index, trip: Trip, ways: list[_Way], signals: np.ndarray) -> np.ndarray:
    situations = np.zeros(len(ways), forecast.SITUATION)
    situations["speeds"] = trip.past_speeds
    for number, way in enumerate(ways):
        describe(fleet.agents[index[0]], index[1], way.path, signals[index[0]], situations[number:])
    return situations


def _park_unless_waiting(agent: Record, seen: Record) -> None:
    signal = seen["stop_kind"] != NO_STOP and seen["stop_gap"] < QUEUE + 20
    if not (seen["on_lanes"] and (signal or min(seen["leaders"]["gap"][0], seen["junction_gap"]) < QUEUE)):
        agent["driven"], agent["fixed"] = False, True


@torch.inference_mode()
def _predicted(network: forecast.ForecastNet, situations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Speeds (N, futures, steps), and log odds."""
    device = network.odds_out.weight.device
    inputs = forecast.encoded(situations), forecast.latest_speed(situations)
    speeds, odds = (part.cpu().numpy() for part in network(*(torch.from_numpy(a).float().to(device) for a in inputs)))
    return speeds.clip(0) @ _STEPWISE, odds


def _distances(speeds: np.ndarray) -> np.ndarray:
    return (speeds.cumsum(-1) - (speeds + speeds[..., :1]) / 2) / RATE


def _chosen(ways: list[_Way], speeds: np.ndarray, odds: np.ndarray, trip: Trip) -> tuple[int, np.ndarray]:
    """A way's number, and the speeds along it.

    Seed 0 has the future that is nearest to all others, by their chances. Each five other seeds share out the futures
    that then bring the nearest one closest, and from seed 6 on they stray from those.
    """
    chances = np.outer(special.softmax(odds - TRUST * np.array([way.misfit for way in ways])), SHARES).ravel()
    stations = (paths.BEHIND + _distances(speeds)[..., COMPARED]).clip(0, paths.ROWS - 1)
    rows = np.arange(paths.ROWS)
    lines = (way.path[:, paths.X] + 1j * way.path[:, paths.Y] for way in ways)
    places = np.concatenate([np.interp(own, rows, line) for own, line in zip(stations, lines, strict=True)])
    apart = np.abs(places[:, None] - places).mean(-1)
    picked = [forecast.FUTURES * int((apart[:: forecast.FUTURES] @ chances).argmin())]
    if trip.likeliest:
        return picked[0] // forecast.FUTURES, speeds[picked[0] // forecast.FUTURES, 0]
    for _ in range(STRATA):
        picked.append(int((np.minimum(apart, apart[picked].min(0)) @ chances).argmin()))
    others = sorted(picked[1:], key=lambda each: stations.reshape(len(apart), -1)[each, -1])
    way, future = divmod(others[int(trip.draws.uniform()[0] * STRATA)], forecast.FUTURES)
    stray = trip.draws.normal(1)[0] * STRAY * SECONDS * (trip.draws.group > 1)
    return way, (speeds[way, future] + stray * (speeds[way, future] > 0)).clip(0)
