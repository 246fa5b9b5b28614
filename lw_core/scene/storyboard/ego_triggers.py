"""The simplest triggers: a time, or a distance or a TTC from the ego, that starts an actor's first event."""

from dataclasses import replace
from typing import NamedTuple

from lw_core.scene.actor import EGO
from lw_core.scene.storyboard import conditions
from lw_core.scene.storyboard.conditions import Condition, Measure, Trigger
from lw_core.scene.storyboard.story import Event, Storyboard
from lw_core.scene.storyboard.walking import mapped

TRIGGERS = {"time": "s", "distance": "m", "ttc": "s"}
"""Each kind of trigger, and its value's unit."""
ALONG_THE_ROAD = Measure("longitudinal", coordinate_system="road")
AS_PLANNED = "as planned"
"""The name of a condition that only keeps an action in its place on the clock, and is no trigger."""
_KINDS = {
    conditions.SimulationTimeCondition: "time",
    conditions.RelativeDistanceCondition: "distance",
    conditions.TimeToCollisionCondition: "ttc",
}


class EgoTrigger(NamedTuple):
    kind: str
    value: float
    fired: float | None
    """When, in the last run."""


def start_on(kind: str | None, value: float, actor: int, measure: Measure = ALONG_THE_ROAD) -> Trigger:
    """With no kind, `value` is a time."""
    if kind == "distance":
        return ((Condition(conditions.RelativeDistanceCondition(actor, value, "lessOrEqual", measure), (EGO,)),),)
    if kind == "ttc":
        return ((Condition(conditions.TimeToCollisionCondition(value, actor, None, "lessOrEqual", measure), (EGO,)),),)
    return ((Condition(conditions.SimulationTimeCondition(value), name="" if kind else AS_PLANNED),),)


def first_event(storyboard: Storyboard, actor: int) -> tuple[int, Event] | None:
    """The first that waits for something before it moves the actor, and its number."""
    events = enumerate(storyboard.events())
    return next(((n, event) for n, (group, event) in events if actor in group.actors and event.start), None)


def trigger_of(storyboard: Storyboard, actor: int) -> EgoTrigger | None:
    if not (found := first_event(storyboard, actor)):
        return None
    number, event = found
    condition = event.start[0][0] if event.start[0] else None
    if not condition or condition.name == AS_PLANNED or type(condition.test) not in _KINDS:
        return None
    if condition.triggering not in ((), (EGO,)):
        return None
    firings = storyboard.outcome.firings if storyboard.outcome else ()
    fired = next((firing.start for firing in firings if firing.event == number), None)
    return EgoTrigger(_KINDS[type(condition.test)], float(vars(condition.test)["value"]), fired)


def with_start(storyboard: Storyboard, event: Event, start: Trigger) -> Storyboard:
    stories = mapped(storyboard.stories, lambda part: replace(event, start=start) if part is event else part)
    return replace(storyboard, stories=stories, outcome=None)


def track_story(actor: int) -> str:
    """The name of the story that was made from an actor's track."""
    return f"Track of actor {actor}"


def without_story(storyboard: Storyboard, name: str) -> Storyboard:
    stories = tuple(story for story in storyboard.stories if story.name != name)
    return storyboard if len(stories) == len(storyboard.stories) else replace(storyboard, stories=stories, outcome=None)
