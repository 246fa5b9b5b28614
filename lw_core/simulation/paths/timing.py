"""Working backwards from a meeting: the wait, or else the pace, that gets an actor there on time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lw_core.roads.path_lines import SAME_PLACE
from lw_core.scene.edits import MAX_START_SPEED
from lw_core.scene.storyboard.paths import USUAL_RATE
from lw_core.simulation.paths.timetables import Anchor, Timetable

STEADY, STEADY_AFTER = 1.0, 0.3
"""Seconds before and after a meeting for which its speed is held, where there is room."""
SLOWEST = 0.1
HARDER = (4.0, 6.0, 8.0)
"""In m/s²: the rates that are tried when the path's own is too gentle."""
ON_TIME = 1e-4

Timed = Callable[[list[Anchor]], Timetable]


class Timing(NamedTuple):
    anchors: list[Anchor]
    changed: int
    """The anchor whose wait or pace was solved."""
    waits: bool
    late: float = 0.0
    """Seconds that could not be made up."""


def with_speed(anchors: list[Anchor], s: float, speed: float | None, timed: Timed) -> list[Anchor]:
    """With anchors that hold a speed as the actor passes `s`: by default, the one that it would have there."""
    if speed is None:
        table = timed(anchors)
        speed = table.speed_at(table.time_at(s))
    before = [anchor for anchor in anchors if anchor.s < s - SAME_PLACE]
    after = [anchor for anchor in anchors if anchor.s > s + SAME_PLACE]
    if not before or speed < SLOWEST:
        return anchors
    last = before[-1]
    if not last.speed:
        before[-1] = last = replace(last, cruise=speed)
    there = Anchor(s, speed, speed, gear=last.gear, rate=last.rate)
    changing = abs(speed**2 - last.speed**2) / (2 * (last.rate or USUAL_RATE))
    room = s - last.s - changing if not last.speed else (s - last.s - changing) / 2
    steady = [replace(there, s=s - held)] if (held := min(STEADY * speed, room)) > 2 * SAME_PLACE else []
    beyond = [replace(there, s=s + min(STEADY_AFTER * speed, (after[0].s - s) / 2))] if after else []
    return [*before, *steady, there, *beyond, *after]


def on_time(anchors: list[Anchor], s: float, due: float, timed: Timed, *, open_start: bool, may_wait: bool) -> Timing:
    """A stop before `s` is waited out, and so is the start of one that `may_wait`.

    Otherwise the pace changes; with an `open_start`, the first speed too.
    """

    def late(tried: list[Anchor]) -> float:
        return timed(tried).time_at(s) - due

    first = max((row for row, anchor in enumerate(anchors) if anchor.settled), default=0)
    rows = [row for row in range(first, len(anchors) - 1) if anchors[row + 1].s <= s + SAME_PLACE]
    best = Timing(anchors, 0, False, late(anchors))
    for timing in _attempts(anchors, rows, late, open_start=open_start and not first, may_wait=may_wait and not first):
        if abs(timing.late) < abs(best.late) or abs(timing.late) < ON_TIME:
            best = timing
        if abs(timing.late) < ON_TIME:
            break
    settled = [replace(anchor, settled=True) if anchor.s <= s + SAME_PLACE else anchor for anchor in best.anchors]
    return best._replace(anchors=settled, late=best.late * (abs(best.late) >= ON_TIME))


def _attempts(
    anchors: list[Anchor], rows: list[int], late: Callable[[list[Anchor]], float], *, open_start: bool, may_wait: bool
) -> Iterator[Timing]:
    stops = [row for row in rows if not anchors[row].speed]
    if may_wait and rows and not stops and not anchors[1].s < _pulling_away(anchors[1].speed, anchors[0].rate):
        from_rest = _with(anchors, 0, speed=0.0, cruise=(open_start and anchors[1].speed) or anchors[0].cruise)
        if (spare := -late(from_rest)) >= 0:
            yield Timing(_with(from_rest, 0, wait=spare), 0, True)
    for row in stops[-1:]:
        least = min(anchors[row].wait, 0.5) * (row > 0)
        anchors = _with(anchors, row, wait=max(anchors[row].wait - late(anchors), least))
        yield Timing(anchors, row, True, late(anchors))
    # The longest stretch needs the gentlest change.
    for row in sorted(rows, key=lambda row: anchors[row].s - anchors[row + 1].s)[:2]:
        own = anchors[row].rate or USUAL_RATE
        for rate in (own, *(each for each in HARDER if each > own)):
            paced = _paced(_with(anchors, row, rate=rate), row, late, open_start and not row and not stops)
            yield Timing(paced, row, False, late(paced))


def _paced(
    anchors: list[Anchor], row: int, late: Callable[[list[Anchor]], float], from_the_start: bool
) -> list[Anchor]:
    from scipy.optimize import brentq

    def at(cruise: float) -> list[Anchor]:
        return _with(anchors, row, cruise=cruise, speed=cruise if from_the_start else anchors[row].speed)

    if late(at(SLOWEST)) <= 0:
        return at(SLOWEST)
    if late(at(MAX_START_SPEED)) >= 0:
        return at(MAX_START_SPEED)
    return at(brentq(lambda cruise: late(at(cruise)), SLOWEST, MAX_START_SPEED, xtol=1e-7))


def _pulling_away(speed: float, rate: float | None) -> float:
    return speed**2 / (2 * (rate or USUAL_RATE))


def _with(anchors: list[Anchor], row: int, **changes: float) -> list[Anchor]:
    return [*anchors[:row], replace(anchors[row], **changes), *anchors[row + 1 :]]  # type: ignore[arg-type]
