"""Whether the test that a scene stands for really took place."""

import math

import numpy as np

from lw_core.scenarios.contact import DISTANCE, TTC
from lw_core.scenarios.feasibility import Flag
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.verdicts.course import Course, Party
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import is_users, missed_orders
from lw_core.scene.scene import MAX_SECONDS

APPROACH = 4.0
"""Seconds. A test with no trigger begins this long before its planned conflict, as NCAP's do, and a TTC below it is
a conflict that the driver has met."""
NEAR_SECONDS, NEAR = 1.5, (3.0, 10.0)
"""So is a gap to a target on the route of less than this long at the planned speed, within those bounds in metres."""
CRAWLING, AS_PLANNED = 0.5, 0.9
"""Shares of the planned speed."""
OFF_ROUTE = 8.0
"""Metres from its route, which is over two lanes, at which the ego has gone another way."""


def missed_order(course: Course) -> str | None:
    """The first thing that the user asked of another actor, and that did not happen. A goal has no deadline."""
    scene = course.scene
    for miss in missed_orders(scene):
        actor = scene.actors.get(miss.actor) if miss.actor and miss.actor != EGO else None
        if miss.kind == "template" or (actor and is_users(scene, actor) and miss.kind != "goal"):
            return miss.text
    return None


def target_struck(course: Course, flags: tuple[Flag, ...]) -> str | None:
    if target := course.target:
        for flag in flags:
            pair = {flag.actor, flag.other}
            if flag.kind == "overlap" and target.actor.id in pair and flag.time * RATE < target.planned_conflict:
                other = next(party for party in course.others if party.actor.id in pair - {target.actor.id})
                return f"other traffic gets in first: {other.name} and {target.name} collide at {flag.time:g} s"
    return None


def left_route(course: Course) -> str | None:
    offsets = np.abs(course.framed[:, 1])
    if (astray := offsets > OFF_ROUTE).any():
        return f"the ego leaves its route at {astray.argmax() / RATE:g} s"
    unknown = (offsets > course.size[1]) & ~course.under.on_road & ~course.under.off_road
    # Recorded ground has gaps of a voxel or two.
    if (lasting := unknown[:-2] & unknown[1:-1] & unknown[2:]).any():
        return f"the ego turns onto ground that the scene does not have at {lasting.argmax() / RATE:g} s"
    return None


def unfired(course: Course) -> str | None:
    waiting = (party for party in course.subjects if party.trigger and party.fired is None)
    return next((f"the trigger of {party.name} never fires" for party in waiting), None)


def never_ends(course: Course) -> str | None:
    """A scenario that is cut off at the limit of a scene's length, with an event still waiting."""
    storyboard, outcome = course.scene.storyboard, course.scene.storyboard.outcome
    if not (outcome and outcome.approaches and outcome.stopped is None and course.scene.seconds >= MAX_SECONDS):
        return None
    _, event = list(storyboard.events())[outcome.approaches[0].event]
    return f"the trigger of '{event.name}' never fires, and the scenario never ends"


def unmet(course: Course) -> str | None:
    """How the driver kept out of the conflict, if it did."""
    target = course.target
    if target is None:
        return _stayed_behind(course)
    start, planned = _start(course, target)
    never = "the driver never meets the conflict"
    if start is None:
        short = course.planned_travel[target.planned_conflict] - course.travel[-1]
        return f"{never}: it stays {short:.0f} m short of it"
    speed, wanted = course.speeds[start], course.planned_speeds[planned]
    if speed < CRAWLING * wanted:
        return f"{never}: it comes at {speed * KMH:.0f} km/h, not {wanted * KMH:.0f}"
    if target.trigger and speed >= AS_PLANNED * wanted:
        apart = math.dist(course.ego[start, :2], target.poses[start, :2])
        # It may be a second's drive further off than planned.
        if apart <= math.dist(course.plan[planned, :2], target.plan[planned, :2]) + wanted:
            return None
    ttc = np.fmin(target.series[start:, TTC], target.series_on_route[start:, TTC])
    reach = np.clip(NEAR_SECONDS * wanted, *NEAR)
    near = (target.series[:, DISTANCE] < reach) & target.on_route
    if (ttc <= APPROACH).any() or near[start:].any():
        return None
    return f"{never}: {target.name} is never in its way within {APPROACH:g} s or {reach:.0f} m"


def forestalled(course: Course) -> str | None:
    """Who got between the ego and its target, and so took the target's place."""
    target = course.target
    if target is None or np.isnan(target.series[:, DISTANCE]).all():
        return None
    gaps = target.series[:, DISTANCE]
    nearest = int((gaps < np.nanmin(gaps) + 0.5).argmax())
    first, last = (0, course.steps - 1) if unmet(course) else (_start(course, target)[0] or 0, nearest)
    steps = np.arange(course.steps)
    for party in course.bystanders:
        between = party.ahead & (party.aside < 0) & (party.framed[:, 0] < target.framed[:, 0])
        between &= (first <= steps) & (steps <= last)
        if (
            between.any()
            and (hinders := between & ((party.series_on_route[:, TTC] <= APPROACH) | (steps == last))).any()
        ):
            when = hinders.argmax() / RATE
            return f"other traffic gets in first: {party.name} is between the ego and {target.name} at {when:g} s"
    return None


def _start(course: Course, target: Party) -> tuple[int | None, int]:
    """The step at which the test begins, if it does, and the step at which the plan has it begin."""
    if target.trigger:
        planned = min(target.trigger_step or 0, len(course.plan) - 1)
        return None if target.fired is None else round(target.fired), planned
    planned = max(target.planned_conflict - round(APPROACH * RATE), 0)
    there = course.travel >= course.planned_travel[planned] - 1e-6
    return int(there.argmax()) if there.any() else None, planned


def _stayed_behind(course: Course) -> str | None:
    """With no target the test is the drive itself, and a driver may give that up only for someone in its way."""
    gone, whole = course.travel[-1], course.planned_travel[min(course.steps, len(course.plan)) - 1]
    if gone >= CRAWLING * whole or whole < max(NEAR):
        return None
    for party in course.others:
        if (
            (party.ahead & (party.series_on_route[:, TTC] <= APPROACH)).any()
            and party.aside[-1] < 0
            and party.ahead[-1]
        ):
            return None
    return f"the driver covers only {gone:.0f} m of the planned {whole:.0f} m"
