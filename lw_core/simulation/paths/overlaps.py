"""Leading a timed actor aside, so that a rear-end or head-on meeting has its stated overlap."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.boxes import offset_for
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.storyboard.paths import Meeting
from lw_core.scene.track import turned
from lw_core.simulation.paths.encounters import CROSSING, Party, at_the_place
from lw_core.simulation.paths.ways import Way, stations_of

LONGEST_DRIFT, LONGEST_HOLD = 80.0, 30.0
"""Metres of way over which the actor moves aside, and that it then goes straight before the meeting."""
STEEPEST = 0.2
"""Metres aside for each metre along, on average."""
KNOTS, ROUNDS = 25, 3


@lru_cache(maxsize=64)
def led_aside(
    meeting: Meeting, own: Party, other: Party, since: float, centre: tuple[float, float]
) -> tuple[Way, np.ndarray]:
    """The actor's new way, and the old station of each of its poses. Nothing changes before `since`."""
    own, other = (at_the_place(meeting, party) for party in (own, other))
    way = own.way
    askew = float(way.at(own.s)[2] - other.way.at(other.s)[2])
    if meeting.overlap is None or meeting.miss is not None or abs(math.sin(askew)) > math.sin(CROSSING):
        return way, way.stations
    room = max(own.s - (own.length + other.length) / 2 - since, 0.0)
    end = since + room - min(room / 3, LONGEST_HOLD)
    begin = max(end - LONGEST_DRIFT, since)
    stations = np.union1d(way.stations, np.linspace(begin, end, KNOTS))
    stations = stations[np.r_[True, np.diff(stations) > 1e-6]]
    aside = 0.0
    for _ in range(ROUNDS):
        aside += _lacking(meeting, own, other)
        if abs(aside) > STEEPEST * (end - begin):
            raise LatentWorldError(f"it has too little room to move {abs(aside):.1f} m aside; start it further away")
        own = at_the_place(meeting, own._replace(way=_drifting(way, stations, begin, end, aside, centre)))
    return own.way, stations


def _lacking(meeting: Meeting, own: Party, other: Party) -> float:
    """How much further to its left the actor must be."""
    striker, struck = (other, own) if meeting.struck else (own, other)
    hit = struck.way.at(struck.s)
    level = striker.way.nearest(*hit[:2])[0]
    hitting = striker.way.at(level - (striker.length + struck.length) / 2)
    sense = math.copysign(1, math.cos(hit[2] - hitting[2]))
    bumper = hit[:2] - turned([sense * struck.length / 2, 0.0], hit[2])
    # As NCAP has it, a cyclist or a walker counts by its middle.
    width = struck.size[1] * (struck.label in MOTOR_VEHICLES)
    excess = float(turned(bumper - hitting[:2], -hitting[2])[1]) - offset_for(
        meeting.overlap or 1, striker.size[1], width
    )
    return -excess * sense if meeting.struck else excess


def _drifting(
    way: Way, stations: np.ndarray, begin: float, end: float, aside: float, centre: tuple[float, float]
) -> Way:
    length = max(end - begin, 1e-6)
    phase, poses = np.pi * np.clip((stations - begin) / length, 0, 1), way.at(stations)
    left = np.column_stack([-np.sin(poses[:, 2]), np.cos(poses[:, 2])])
    poses[:, :2] += left * (aside * (1 - np.cos(phase)) / 2)[:, None]
    gear = math.copysign(1, math.cos(way.travel(end) - float(way.at(end)[2])))
    poses[:, 2] += gear * np.arctan(aside * np.pi / (2 * length) * np.sin(phase))
    # Earlier meetings know their stations by value.
    new = np.where(stations <= begin, stations, stations_of(poses, centre))
    return replace(way, poses=poses, stations=new, marks=tuple(np.interp(way.marks, stations, new).tolist()))
