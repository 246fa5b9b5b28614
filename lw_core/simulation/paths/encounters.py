"""Where on their two ways actors must be to meet as stated. Timing has no part in it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.boxes import separation
from lw_core.scene.classes import MOTOR_VEHICLES, Label
from lw_core.scene.storyboard.paths import Meeting
from lw_core.scene.track import turned
from lw_core.simulation.paths.ways import Way

NEAR = 20.0
"""Metres from a meeting's place within which the two ways must cross."""
CROSSING = math.radians(25)
"""Ways that are at a smaller angle run together."""
ON_THE_MARK = 0.1
"""Metres by which an impact point may be off."""


class Party(NamedTuple):
    title: str
    label: Label
    size: tuple[float, float, float]
    way: Way
    s: float = 0.0
    """Where it passes the place."""

    @property
    def length(self) -> float:
        return self.size[0]

    def boxes(self, s: np.ndarray) -> np.ndarray:
        poses = self.way.at(s)
        return np.concatenate([poses, np.broadcast_to(self.size[:2], (*poses.shape[:-1], 2))], -1)

    def around(self, before: float, after: float, count: int) -> np.ndarray:
        return np.linspace(max(self.s - before, 0.0), min(self.s + after, self.way.length), count)


class Encounter(NamedTuple):
    """The actor is at `s` so many seconds (`lag`) after the other is at `other_s`."""

    s: float
    other_s: float
    lag: float = 0.0


@lru_cache(maxsize=64)
def encounter(meeting: Meeting, own: Party, other: Party) -> Encounter:
    own, other = (at_the_place(meeting, party) for party in (own, other))
    if not other.way.length:
        if meeting.miss is not None:
            raise LatentWorldError(f"{other.title} does not move, so it cannot be missed by a time")
        return Encounter(_touching(own, other), 0.0)
    angle = own.way.travel(own.s) - other.way.travel(other.s)
    if crosses := abs(math.sin(angle)) > math.sin(CROSSING):
        own, other = _at_the_crossing(own, other)
    if meeting.miss is not None:
        if not crosses and math.cos(angle) < 0 and (parted := _where_they_part(own, other, meeting.miss >= 0)):
            (own, other), crosses = parted, True
        (enters, leaves), (other_enters, other_leaves) = _shared(own, other, crosses)
        stations = (enters, other_leaves) if meeting.miss >= 0 else (leaves, other_enters)
        return Encounter(*stations, meeting.miss)
    striker, struck = (other, own) if meeting.struck else (own, other)
    if crosses:
        struck = struck._replace(s=_exposed(striker, struck, meeting.impact))
    touching = _touching(striker, struck)
    return Encounter(struck.s, touching) if meeting.struck else Encounter(touching, struck.s)


def at_the_place(meeting: Meeting, party: Party) -> Party:
    s, distance = party.way.nearest(meeting.x, meeting.y)
    if distance > NEAR:
        raise LatentWorldError(f"{party.title} stays {distance:.0f} m from the place")
    return party._replace(s=s)


def _at_the_crossing(own: Party, other: Party) -> tuple[Party, Party]:
    mine, theirs = own.around(NEAR, NEAR, 81), other.around(NEAR, NEAR, 81)
    apart = np.linalg.norm(own.way.at(mine)[:, None, :2] - other.way.at(theirs)[:, :2], axis=-1)
    # Of ways that join and stay together, the spot nearest to the place is taken.
    apart += 0.05 * (np.abs(mine - own.s)[:, None] + np.abs(theirs - other.s))
    row, column = np.unravel_index(apart.argmin(), apart.shape)
    return own._replace(s=float(mine[row])), other._replace(s=float(theirs[column]))


def _where_they_part(own: Party, other: Party, other_first: bool) -> tuple[Party, Party] | None:
    """Of opposite ways: the end of the shared stretch at which the first one leaves it. None if there is no stretch."""
    theirs = np.arange(0.0, other.way.length, 1.0)
    mine = own.way.nearest_stations(other.way.at(theirs)[:, :2])
    is_shared = separation(own.boxes(mine), other.boxes(theirs)) <= 0
    if not is_shared.any():
        return None
    rows = np.flatnonzero(is_shared)
    start, apart = rows[np.abs(theirs[rows] - other.s).argmin()], np.flatnonzero(~is_shared)
    ends = apart[apart > start][:1] - 1 if other_first else apart[apart < start][-1:] + 1
    if not len(ends):
        raise LatentWorldError(f"{own.title} and {other.title} face each other, and neither gets out of the way")
    return own._replace(s=float(mine[ends[0]])), other._replace(s=float(theirs[ends[0]]))


def _first_touches(striker: Party, struck: Party, stations: np.ndarray, count: int) -> np.ndarray:
    """Where the striker first touches the struck one's box at each of its stations; NaN if it does not."""
    reach = (striker.length + struck.length) / 2 + striker.size[1] + struck.size[1]
    s = striker.around(2 * reach, reach, count)
    gaps = separation(striker.boxes(s)[None], struck.boxes(stations)[:, None])
    return np.array([_entry(s, row) for row in gaps])


def _entry(s: np.ndarray, gaps: np.ndarray) -> float:
    """Where the gaps first fall to 0. NaN if they never do, or begin there."""
    row = int((gaps <= 0).argmax())
    return float(s[row] + (s[row - 1] - s[row]) * gaps[row] / (gaps[row] - gaps[row - 1])) if row else math.nan


def _touching(striker: Party, struck: Party) -> float:
    if math.isnan(s := float(_first_touches(striker, struck, np.array([struck.s]), 400)[0])):
        raise LatentWorldError(f"the way of {striker.title} does not run into {struck.title} there")
    return s


def _exposed(striker: Party, struck: Party, share: float) -> float:
    """The struck one's station at which it is hit at that impact point."""
    reach = struck.length / 2 + striker.size[1] + 1.0
    stations = struck.around(reach, reach, 41)
    touches = _first_touches(striker, struck, stations, 80)
    stations, touches = stations[np.isfinite(touches)], touches[np.isfinite(touches)]
    if not len(stations):
        return struck.s
    hitting, hit = striker.way.at(touches), struck.way.at(stations)
    backwards = math.cos(striker.way.travel(float(np.median(touches))) - float(np.median(hitting[:, 2]))) < 0
    if struck.label in MOTOR_VEHICLES:
        nose = hitting[:, :2] + turned([striker.length / 2 * (-1 if backwards else 1), 0.0], hitting[:, 2])
        off = turned(nose - hit[:, :2], -hit[:, 2])[:, 0] - (0.5 - share) * struck.length
    else:
        leftwards = math.copysign(1, math.sin(struck.way.travel(struck.s) - float(np.median(hitting[:, 2]))))
        across = turned(hit[:, :2] - hitting[:, :2], -hitting[:, 2])[:, 1] * leftwards
        off = across - (share - 0.5) * striker.size[1]
    if not math.isnan(found := _entry(stations, off * np.sign(off[0]))):
        return found
    if (least := float(np.abs(off).min())) > ON_THE_MARK:
        raise LatentWorldError(f"their ways leave the impact {least:.1f} m from {share:.0%}")
    return float(stations[np.abs(off).argmin()])


def _shared(own: Party, other: Party, crosses: bool) -> tuple[tuple[float, float], tuple[float, float]]:
    """Where each enters and leaves the ground that both cover or, where that has no end, passes the place."""
    reach = own.length + other.length + 4.0
    mine, theirs = own.around(reach, reach, 80), other.around(reach, reach, 80)
    gaps = separation(own.boxes(mine)[:, None], other.boxes(theirs)[None])

    def span(party: Party, s: np.ndarray, least: np.ndarray) -> tuple[float, float]:
        enters, leaves = (_entry(s, least), _entry(s[::-1], least[::-1])) if crosses else (math.nan, math.nan)
        return (
            max(party.s - party.length / 2, 0.0) if math.isnan(enters) else enters,
            min(party.s + party.length / 2, party.way.length) if math.isnan(leaves) else leaves,
        )

    return span(own, mine, gaps.min(1)), span(other, theirs, gaps.min(0))
