"""Paths and meetings, as a designer states them. `lw_core.simulation.paths` solves them into ordinary stories."""

from dataclasses import dataclass

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard.conditions import Trigger

USUAL_RATE = 2.5
"""In m/s²."""
MOST_POINTS, FASTEST, LONGEST_WAIT, FURTHEST = 200, 70.0, 3600.0, 1e6
_STORY = "Solved path of actor "


@dataclass(frozen=True)
class PathPoint:
    """A place for the middle of the actor's box, and how the actor gets there from the point before."""

    x: float
    y: float
    speed: float | None = None
    """What it has here or, if it stops here, on the way. None keeps the speed that it had."""
    wait: float | None = None
    """It stops here for so many seconds; at the last point, for good."""
    free: bool = False
    """It heeds no lanes."""
    reverse: bool = False
    yaw: float | None = None
    """How it faces here, at the end of a stretch that follows no lane."""


@dataclass(frozen=True)
class Path:
    """It begins where the actor's track does."""

    actor: int
    points: tuple[PathPoint, ...]
    speed: float | None = None
    """At the start or, from rest, what it pulls away to. None is a usual speed, or the one that a meeting needs."""
    wait: float | None = None
    """It first stands for so many seconds. With None it is under way at once."""
    start: Trigger = ()
    """It stands until this fires."""
    rate: float | None = USUAL_RATE
    """At which speeds change, as late as they can. With None they change evenly from point to point."""


@dataclass(frozen=True)
class Solution:
    """When a meeting happens, and where the middles of the two boxes are then."""

    time: float = 0.0
    place: tuple[float, float] = (0.0, 0.0)
    other_place: tuple[float, float] = (0.0, 0.0)
    fault: str = ""
    """Why it cannot happen as stated."""
    late: float = 0.0
    """In seconds, if that is why. Below 0 it is early."""


@dataclass(frozen=True)
class Meeting:
    """`actor` is timed along its path to meet `other`, which keeps its own timing, where their ways pass (x, y)."""

    name: str
    actor: int
    other: int
    x: float
    y: float
    speed: float | None = None
    """The actor's, as they meet."""
    struck: bool = False
    """The other runs into the actor, and not the actor into the other."""
    impact: float = 0.5
    """From 0 to 1. Where a motor vehicle is struck, along its side from its front. Otherwise across the striker's
    front, from the side that the other comes from. It has no say where the two go the same or opposite ways."""
    miss: float | None = None
    """They do not touch: the actor gets there so many seconds after the other has left, or below 0 leaves before."""
    solution: Solution | None = None
    overlap: float | None = None
    """Where the two go the same or opposite ways: the share of the striker's width that meets the other, which is to
    its left, or below 0 to its right. The actor moves aside for it. With None, both keep to their ways."""


def story_name(actor: int) -> str:
    return f"{_STORY}{actor}"


def is_solved(story: object) -> bool:
    """Whether a story, or its act, group or maneuver, was written from a path. Each run writes those again."""
    return getattr(story, "name", "").startswith(_STORY)


def sentence(path: Path) -> str:
    stops = sum(point.wait is not None for point in path.points)
    words = f"follow a path of {len(path.points)} point{'s' * (len(path.points) != 1)}"
    words += "" if path.speed is None else f" at {path.speed * 3.6:.4g} km/h"
    return words + f", with {stops} stop{'s' * (stops > 1)}" * bool(stops)


def check_path(path: Path) -> None:
    if not 0 < len(path.points) <= MOST_POINTS:
        raise LatentWorldError(f"a path has from 1 to {MOST_POINTS} points")
    parts: tuple[Path | PathPoint, ...] = (path, *path.points)
    for each in parts:
        _check_speed(each.speed)
        _check(each.wait, 0, LONGEST_WAIT, f"a wait lasts from 0 to {LONGEST_WAIT:g} s")
    for point in path.points:
        _check_place(point.x, point.y)
    _check(path.rate, 0.1, 20, "a path's speed changes at 0.1 to 20 m/s²")


def check_meeting(meeting: Meeting) -> None:
    if meeting.actor == meeting.other:
        raise LatentWorldError("a meeting needs two different actors")
    _check_place(meeting.x, meeting.y)
    _check(meeting.speed, 0.1, FASTEST, f"a meeting's speed is from 0.1 to {FASTEST:g} m/s ({FASTEST * 3.6:g} km/h)")
    _check(meeting.impact, 0, 1, "an impact point is from 0 to 1 (100%)")
    _check(meeting.overlap and abs(meeting.overlap), 0.1, 1, "an overlap is from 0.1 to 1 (10 to 100%), to either side")
    _check(meeting.miss, -60, 60, "a miss is by at most 60 s")


def _check_speed(speed: float | None) -> None:
    _check(speed, 0, FASTEST, f"a speed is from 0 to {FASTEST:g} m/s ({FASTEST * 3.6:g} km/h), also in reverse")


def _check_place(x: float, y: float) -> None:
    for value in (x, y):
        _check(value, -FURTHEST, FURTHEST, f"a place must be within {FURTHEST / 1000:.0f} km of the origin")


def _check(value: float | None, low: float, high: float, rule: str) -> None:
    if value is not None and not low <= value <= high:
        raise LatentWorldError(f"{rule}, not {value:g}")
