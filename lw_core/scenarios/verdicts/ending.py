"""Whether a scene's conflict is decided by its last frame. A run asks this too, to know when it may end."""

from dataclasses import replace

import numpy as np

from lw_core.scenarios.blame import MOVING
from lw_core.scenarios.contact import DISTANCE
from lw_core.scenarios.parameters import HORIZON
from lw_core.scenarios.verdicts.course import Course, Party, speeds_of
from lw_core.scene.lattice import RATE
from lw_core.scene.surface import off_road

CREEPING, FAR_OFF = 0.02, 60.0
"""A gap counts as closing if it shrinks by more than this many m/s, or would be gone in this many seconds."""
SETTLING = 0.3
"""Behind a moving actor, a gap that closes by less than this many m/s, and ever more slowly, has settled."""
IMMINENT = 3.0
"""In a template's scene, other traffic leaves the end open only below this TTC."""
BESIDE = 12.0
"""Whoever is further than this from the ego's way is on another road."""
_ASKEW = 0.05
"""In radians. An ego that is less askew than this follows its route, even where that bends."""
_NOISE = 0.2
"""In m/s² for braking, and in m/s for moving across the road."""


def undecided(course: Course, *, bystanders: bool = True) -> str | None:
    """What is still going on at the last frame, in words."""
    for party in course.subjects:
        if words := _pending(course, party) or _threat(course, party):
            return words
    if course.speeds[-1] <= CREEPING:
        return None
    limit = IMMINENT if course.cast else HORIZON
    for party in course.bystanders if bystanders else ():
        if party.actor.track.stop >= course.steps and (ttc := party.last_ttc) < limit:
            return f"the ego is still closing on {party.name}, {ttc:.1f} s from a collision"
    return "the ego is heading off the road" if heads_off_the_road(course) else None


def heads_off_the_road(course: Course) -> bool:
    return bool(abs(course.framed[-1, 3]) > _ASKEW and off_road(course.scene.background, course.place_after(1.0))[0])


def vanished(course: Course) -> str | None:
    """Whose track ends before its conflict is decided."""
    for party in course.subjects:
        if (stop := party.actor.track.stop) < course.steps:
            until_then = Course(replace(course.scene, steps=max(stop, 3)))
            if words := _threat(until_then, Party(until_then, party.actor)):
                return f"{party.name} leaves the scene at {(stop - 1) / RATE:g} s while {words}"
    return None


def _pending(course: Course, party: Party) -> str | None:
    if party.trigger is None:
        return None
    if party.fired is not None:
        return f"{party.name} has only begun to act" if party.fired > course.steps - 1 - RATE else None
    gaps = party.series[-2:, DISTANCE]
    coming = party.trigger.kind == "time" or (gaps[0] - gaps[1]) * RATE > CREEPING
    return f"the trigger of {party.name} has not fired" if coming else None


def _threat(course: Course, party: Party) -> str | None:
    if not (party.ahead[-1] and party.aside[-1] < BESIDE):
        return None
    gaps, speeds = party.series[-3:, DISTANCE], speeds_of(party.poses[-3:])
    before, closing = -np.diff(gaps) * RATE
    inwards = -float(np.diff(np.abs(party.framed[-2:, 1] - course.framed[-1, 1]))[0]) * RATE
    crossed = abs(np.cos(party.framed[-1, 3])) < 0.5 and party.aside[-1] > 0 and inwards < _NOISE
    if crossed:
        return None
    if closing > min(CREEPING, gaps[-1] / FAR_OFF):
        easing = gaps[-1] * before >= gaps[-2] * closing
        if not (speeds[-1] > MOVING and closing < min(SETTLING, gaps[-1] / HORIZON) and easing):
            return f"the ego and {party.name} are still closing, {gaps[-1]:.1f} m apart at {closing:.1f} m/s"
    if course.speeds[-1] <= CREEPING:
        return None
    if (speeds[-2] - speeds[-1]) * RATE > _NOISE:
        return f"{party.name} is still braking ahead of the ego"
    return f"{party.name} is still moving into the ego's way" if inwards > _NOISE and party.aside[-1] > 0 else None
