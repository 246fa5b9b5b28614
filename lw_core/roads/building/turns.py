"""Which lane leads to which in a junction."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.layouts import STRAIGHT
from lw_core.roads.building.paths import TURN_RADIUS, Path
from lw_core.roads.building.sections import HAND
from lw_core.roads.building.stretches import Mouth, Strip, of_kind

_HAIRPIN = math.radians(135)
"""A turn that is sharper is left out if it cannot be driven."""
_TOLERANCE = 0.5
_OFF_THE_KERB = 1.0
_LONGER_LEADS = (0.0, 1.5, 3.0, 5.0, 8.0, 12.0)


class Turn(NamedTuple):
    """A way through a junction, between the arms of those numbers."""

    source: int
    target: int
    start: Strip
    end: Strip
    path: Path
    drivable: bool


def bend(source: Mouth, target: Mouth) -> float:
    """By how much traffic turns from one to the other, positive towards its own kerb."""
    return HAND[source.side] * paths.wrapped(target.spot.heading - source.spot.heading + math.pi)


def turns_of(mouths: tuple[Mouth, ...], lead: float, kerbs: shapely.MultiLineString) -> list[Turn]:
    """Every lane that comes in leads somewhere, and every driving lane that goes out is led to."""

    @cache
    def turn(source: int, target: int, start: Strip, end: Strip) -> Turn:
        """The widest arc that keeps off the kerbs. Longer straights at its ends make it tighter."""
        first, last = mouths[source].arriving(start.offset), mouths[target].leaving(end.offset)
        for more in _LONGER_LEADS:
            path = paths.joining(first, last, (lead + more, lead + more))
            if paths.tightest(path) < TURN_RADIUS - _TOLERANCE:
                break
            if kerbs.distance(paths.polyline(path)) > min(_OFF_THE_KERB, start.width / 3, end.width / 3):
                return Turn(source, target, start, end, path, drivable=True)
        return Turn(source, target, start, end, paths.joining(first, last, (lead, lead)), start.kind != "driving")

    ins, outs = ([of_kind(getattr(each, name), "driving") for each in mouths] for name in ("inward", "outward"))
    turns: list[Turn] = []
    for source, mouth in enumerate(mouths):
        bends = {
            target: angle
            for target in range(len(mouths))
            if target != source and outs[target] and ins[source]
            if abs(angle := bend(mouth, mouths[target])) < _HAIRPIN
            or all(turn(source, target, *pair).drivable for pair in product(ins[source], outs[target]))
        }
        if ins[source] and not bends:
            raise LatentWorldError(f"traffic has no way out of the junction {paths.near(mouth.spot.point)}")
        for target, start, end in _shared_out(len(ins[source]), bends, [len(lanes) for lanes in outs]):
            turns.append(turn(source, target, ins[source][start], outs[target][end]))
        for start_strip in of_kind(mouth.inward, "biking"):
            for target in [each for each, angle in bends.items() if angle > -STRAIGHT] or list(bends):
                end_strip = of_kind(mouths[target].outward, "biking") or outs[target]
                turns.append(turn(source, target, start_strip, end_strip[-1]))
    for target, lanes in enumerate(outs):
        for lane in lanes:
            feeding = [each for each in turns if each.target == target and each.start.kind == "driving"]
            if not feeding:
                raise LatentWorldError(f"no traffic can reach the road out {paths.near(mouths[target].spot.point)}")
            nearest = min(feeding, key=lambda each: (abs(each.end.offset - lane.offset), -paths.tightest(each.path)))
            if nearest.end != lane:
                turns.append(turn(nearest.source, target, nearest.start, lane))
    for each in turns:
        if not each.drivable:
            raise LatentWorldError(
                f"a turn {paths.near(mouths[each.source].spot.point)} would be too tight to drive; "
                "move the roads apart, or let them meet in one place"
            )
    return turns


def _shared_out(count: int, bends: dict[int, float], exits: list[int]) -> Iterator[tuple[int, int, int]]:
    """An arm's ways, as the target arm and the lanes on both, counted from the middle.

    As many lanes as can go straight on. Turns are made from the lanes on their own side.
    """
    ahead = min(
        (each for each in bends if abs(bends[each]) < STRAIGHT), key=lambda each: abs(bends[each]), default=None
    )
    middle = 0.0 if ahead is None else bends[ahead]
    across = [each for each in bends if each != ahead and bends[each] < middle]
    kerbside = [each for each in bends if each != ahead and bends[each] >= middle]
    through = 0 if ahead is None else min(count, exits[ahead]) if across or kerbside else count
    spare = count - through
    inner = 0 if not across else spare if not kerbside else (spare + 1) // 2
    if ahead is not None:
        yield from ((ahead, inner + lane, min(lane, exits[ahead] - 1)) for lane in range(through))
    for target in across:
        yield from ((target, lane, min(lane, exits[target] - 1)) for lane in range(max(inner, 1)))
    for target in kerbside:
        yield from (
            (target, count - 1 - lane, max(exits[target] - 1 - lane, 0)) for lane in range(max(spare - inner, 1))
        )
