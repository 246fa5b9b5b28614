"""Moving the start of the actor of the conflict, so that it meets the ego as it did.

Arms meet at other angles, and a trigger's distance is longer round a bend, so equal distances are not enough.
"""

import cmath
import math
from collections.abc import Callable
from functools import partial

from lw_core.scenarios.library.anchors import Anchor
from lw_core.scenarios.library.likeness import CROSSES, conflict_error, seen_from_the_ego
from lw_core.scenarios.library.original import Original
from lw_core.scene.actor import EGO
from lw_core.scene.scene import Scene

TRIES, CLOSE = 3, 0.01
"""It is moved so often at most, or until the conflict is within so many metres of the old one."""
FURTHEST_ASIDE, FURTHEST_ALONG = 1.5, 15.0
LEAST_ASKEW = 0.1
"""The sine of the angle between an actor's heading and its approach, below which a lead changes only the time."""


def corrected(original: Original, anchor: Anchor, play: Callable[[Anchor], Scene]) -> Scene:
    """One with a way of its own through the junction moves along that. One that crosses the ego's lane moves across."""
    played, (number, _, step) = play(anchor), original.conflict
    tracks = [scene.actors[each].track for scene in (original.scene, played) for each in (EGO, number)]
    is_timed = any(meeting.actor in (EGO, number) for meeting in played.storyboard.meetings)
    if number == EGO or is_timed or step < 1 or not all(each.at(step) and each.at(step - 1) for each in tracks):
        return played
    error, (closing, heading) = conflict_error(original, played), _approach(played, number, step)
    miss = complex(*seen_from_the_ego(original.scene, number, step)) - complex(*seen_from_the_ego(played, number, step))
    across = (heading * closing.conjugate()).imag
    if abs(error) < CLOSE or played.actors[number].stands or abs(across) <= LEAST_ASKEW * abs(closing):
        return played
    # So far along its heading, it comes at the ego on the same line as before.
    amount = (miss * closing.conjugate()).imag / across
    if anchor.frames[number].old is not anchor.frames[EGO].old:
        move, furthest = partial(anchor.shifted, number), FURTHEST_ALONG
    elif abs(heading.imag) > CROSSES:
        move, furthest, amount = partial(anchor.moved_aside, number), FURTHEST_ASIDE, amount * heading.imag
    else:
        return played
    tries = [(0.0, error, played)]
    while len(tries) <= TRIES and abs(amount) <= furthest:
        (last, before, _), played = tries[-1], play(move(amount))
        tries.append((amount, error := conflict_error(original, played), played))
        if not (math.isfinite(error - before) and min(abs(error - before), abs(error)) > CLOSE):
            break
        amount -= error * (amount - last) / (error - before)
    return min(tries, key=lambda each: abs(each[1]))[2]


def _approach(scene: Scene, number: int, step: float) -> tuple[complex, complex]:
    """The actor's last move and its heading, as seen from the ego."""
    before, now = (complex(*seen_from_the_ego(scene, number, moment)) for moment in (step - 1, step))
    ego, other = (scene.actors[each].track.at(step) for each in (EGO, number))
    assert ego and other
    return now - before, cmath.rect(1, other.yaw - ego.yaw)
