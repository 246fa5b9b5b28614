"""Whether a scenario plays on the new road as it did on its own, judged from the tracks of both."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from lw_core.roads.queries import locate
from lw_core.scenarios.contact import first_overlaps
from lw_core.scenarios.library.original import Approach, Original, approaches
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.templates.layout import MisfitError
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import MOTOR_VEHICLES, PROPS
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import spoken_name
from lw_core.scene.placement import in_obstacle
from lw_core.scene.roads.network import CARRIAGEWAY, LaneKind
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.paths import is_solved
from lw_core.scene.storyboard.story import Outcome
from lw_core.scene.track import turned

SPEED_TOLERANCE = 0.5 / KMH
IMPACT_TOLERANCE, GAP_TOLERANCE, GAP_SHARE = 0.1, 0.3, 0.1
"""In metres; a wide gap may also differ by that share."""
WIDEST_LANE = 30.0
OVER_THE_EDGE = 1.0
"""A vehicle whose middle is so many metres beyond the lanes has left the road."""
ASLANT, CROSSES = 0.3, 0.9
"""The sines of the angles to the ego from which an actor is aslant, and crosses its way."""
LAST_MOMENT = 0.5
"""An event that fired within so many seconds of the end need not fire again."""


def differences(original: Original, played: Scene) -> list[str]:
    """What a user should know. Anything that would make it another scenario is a `MisfitError`."""
    old = original.scene
    if fault := next(_faults(old, played, original.conflict.actor), None) or next(
        _off_the_road(original, played), None
    ):
        raise MisfitError(fault)
    return [*_starts(old, played), *_speeds(old, played), *_gaps(old, played)]


def conflict_error(original: Original, played: Scene) -> float:
    """In metres, with a sign: of the impact point, or else of the least distance. Infinite if a collision is lost."""
    was = original.conflict
    now = next((each for each in approaches(played) if each.actor == was.actor), None)
    if now is None or bool(now.distance) != bool(was.distance):
        return math.inf
    return now.distance - was.distance if was.distance else _drift(original.scene, was, played, now)


def _faults(old: Scene, new: Scene, target: int) -> Iterator[str]:
    before, now = (scene.storyboard.outcome or Outcome() for scene in (old, new))
    failed = {each.actor for each in before.failures}
    for failure in (each for each in now.failures if each.actor not in failed):
        yield f"{spoken_name(new.actors[failure.actor])} cannot act at {failure.time:.1f} s: {failure.text}"
    for was, meeting in zip(old.storyboard.meetings, new.storyboard.meetings, strict=True):
        if meeting.solution and meeting.solution.fault and not (was.solution and was.solution.fault):
            yield f"{spoken_name(new.actors[meeting.actor])} would miss “{meeting.name}”: {meeting.solution.fault}"
    (touched, touches), actors = (_contacts(scene, new.steps) for scene in (old, new)), list(new.actors.values())
    for row, column in np.argwhere(np.triu(touched != touches, 1)):
        one, other = (spoken_name(actors[each]) for each in (row, column))
        # Which cones of a row are struck hangs on centimetres.
        if all(actors[each].label not in PROPS or actors[each].id == target for each in (row, column)):
            yield f"{one} would {'collide' if touches[row, column] else 'no longer collide'} with {other}"
    for group, event in new.storyboard.events():
        is_due = any(time < new.seconds - LAST_MOMENT for time in old.storyboard.fired(event.name))
        if is_due and not is_solved(group) and not new.storyboard.fired(event.name):
            yield f"“{event.name}” would never fire"


def _contacts(scene: Scene, steps: int) -> np.ndarray:
    """(N, N). Scripts drive on through a collision, so what follows the ego's first is left out."""
    first = next((each.step for each in approaches(scene) if not each.distance), math.inf)
    actors, stop = scene.actors.values(), int(min(steps, first + RATE // 2))
    poses, sizes = np.array([each.track.during(0, stop) for each in actors]), np.array([each.size for each in actors])
    return first_overlaps(poses, sizes, poses, sizes, 0.02) >= 0


def _beyond(scene: Scene, poses: np.ndarray, kinds: tuple[LaneKind, ...]) -> np.ndarray:
    """Metres from the nearest lane of those kinds; 0 or less within one."""
    places = locate(scene.roads, poses[:, :3], kinds=kinds, reach=WIDEST_LANE / 2)
    return np.nan_to_num(places.distance - places.width / 2, nan=WIDEST_LANE)


def _off_the_road(original: Original, new: Scene) -> Iterator[str]:
    for actor in (each for each in new.actors.values() if each.label in MOTOR_VEHICLES and not each.stands):
        steps, poses = original.samples[actor.id]
        now = actor.track.during(0, max(new.steps, steps[-1] + 1))[steps]
        there = np.isfinite(now[:, 0]) & (_beyond(original.scene, poses, CARRIAGEWAY) <= 0)
        if there.any() and len(left := steps[there][_beyond(new, now[there], CARRIAGEWAY) > OVER_THE_EDGE]):
            yield f"{spoken_name(actor)} would be off the road at {left[0] / RATE:g} s"


def _starts(old: Scene, new: Scene) -> Iterator[str]:
    for actor in new.actors.values():
        pair = ((old, old.actors[actor.id]), (new, actor))
        was, now = (_beyond(scene, each.track.poses[:1], ("driving",))[0] for scene, each in pair)
        if in_obstacle(new.background, actor.size, actor.first_pose):
            yield f"{spoken_name(actor)} starts in an obstacle"
        elif was > 0 > now:
            yield f"{spoken_name(actor)} starts in a driving lane, and no longer beside one"
        elif actor.label in MOTOR_VEHICLES:
            was, now = (_beyond(scene, each.track.poses[:1], CARRIAGEWAY)[0] for scene, each in pair)
            if was <= 0 < now:
                yield f"{spoken_name(actor)} starts beside the road, and no longer on it"


def _speeds(old: Scene, new: Scene) -> Iterator[str]:
    """A meeting sets the pace of the actor that it times."""
    timed = {meeting.actor for meeting in new.storyboard.meetings}
    for actor in (each for each in new.actors.values() if each.id not in timed and each.controller != "diffusion"):
        was, now = (_paces(each, new.steps) for each in (old.actors[actor.id], actor))
        for name in (name for name in was.keys() & now.keys() if abs(was[name] - now[name]) > SPEED_TOLERANCE):
            speeds = f"{now[name] * KMH:.1f} km/h, and was {was[name] * KMH:.1f}"
            yield f"the {name} speed of {spoken_name(actor)} is {speeds}"


def _paces(actor: Actor, steps: int) -> dict[str, float]:
    speeds = np.hypot(*np.diff(actor.track.during(0, steps)[:, :2], axis=0).T) * RATE
    speeds = speeds[np.isfinite(speeds)]
    return {"first": float(speeds[0]), "top": float(speeds.max())} if len(speeds) else {}


def _gaps(old: Scene, new: Scene) -> Iterator[str]:
    before = {each.actor: each for each in approaches(old) if each.step < new.steps}
    for now in (each for each in approaches(new) if each.actor in before):
        was, who = before[now.actor], spoken_name(new.actors[now.actor])
        if not now.distance and not was.distance:
            if (moved := abs(_drift(old, was, new, now))) > IMPACT_TOLERANCE:
                yield f"the impact with {who} is {moved:.1f} m from where it was on the ego"
        elif abs(now.distance - was.distance) > max(GAP_TOLERANCE, GAP_SHARE * was.distance) and was.distance < 10:
            yield f"{who} comes within {now.distance:.1f} m of the ego, and came within {was.distance:.1f} m"


def _drift(old: Scene, was: Approach, new: Scene, now: Approach) -> float:
    """How far the impact point has moved along the ego's front or side, whichever the actor touched.

    As for a template, that is the middle of an actor that crosses in front, the nearest corner of a vehicle that is
    met aslant, and otherwise the middle of the nearer bumper.
    """
    ego, other = (old.actors[each].track.at(was.step) for each in (EGO, was.actor))
    assert ego and other
    actor, askew, middle = old.actors[was.actor], other.yaw - ego.yaw, seen_from_the_ego(old, was.actor, was.step)
    reach = (np.abs(turned(np.diag(actor.size[:2]), askew)).sum(0) + old.ego.size[:2]) / 2
    along, sine = int((np.abs(middle) - reach).argmin()), abs(math.sin(askew))
    point = -np.copysign(actor.size[:2], turned([1.0, 0.0], -askew)) / 2
    if not along or sine < ASLANT:
        point = -np.copysign((actor.size[0], 0.0), turned(middle, -askew)) / 2
    elif sine > CROSSES or actor.label not in MOTOR_VEHICLES:
        point = np.zeros(2)
    before, after = (seen_from_the_ego(scene, each.actor, each.step, point) for scene, each in ((old, was), (new, now)))
    return after[along] - before[along]


def seen_from_the_ego(scene: Scene, number: int, step: float, point: ArrayLike = (0.0, 0.0)) -> list[float]:
    """A point of an actor, which is given in that actor's own axes."""
    ego, other = scene.ego.track.at(step), scene.actors[number].track.at(step)
    assert ego and other
    return turned(np.subtract(other[:2], ego[:2]) + turned(point, other.yaw), -ego.yaw).tolist()
