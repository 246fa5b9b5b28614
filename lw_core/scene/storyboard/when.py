"""Triggers in few words, for `add_event`. An `actor` is an id, and by default the one that the event is given to."""

from itertools import chain, product

from lw_core.scene.actor import EGO
from lw_core.scene.storyboard import conditions
from lw_core.scene.storyboard.conditions import Condition, Measure, Trigger
from lw_core.scene.storyboard.ego_triggers import ALONG_THE_ROAD
from lw_core.scene.storyboard.phrases import SELF, Number, Place, number, position


def at(seconds: Number) -> Trigger:
    return _one(conditions.SimulationTimeCondition(number(seconds)))


def after(event: str, seconds: Number = 0.0) -> Trigger:
    """So long after all the steps of an event have ended."""
    return ((Condition(conditions.StoryboardElementStateCondition(event, element="maneuver"), delay=number(seconds)),),)


def within(metres: Number, *, of: int = EGO, along_road: bool = True) -> Trigger:
    """The gap between the two boxes, ahead or behind: along the road, or else in a straight line."""
    measure = ALONG_THE_ROAD if along_road else Measure()
    return _one(conditions.RelativeDistanceCondition(SELF, number(metres), "lessOrEqual", measure), of)


def ttc(seconds: Number, *, of: int = EGO) -> Trigger:
    """That gap along the road, over the speed at which it closes."""
    return _one(conditions.TimeToCollisionCondition(number(seconds), SELF, None, "lessOrEqual", ALONG_THE_ROAD), of)


def headway(seconds: Number, *, of: int = EGO) -> Trigger:
    """That gap along the road, over the speed of the one behind, who is `of`."""
    return _one(conditions.TimeHeadwayCondition(SELF, number(seconds), "lessOrEqual", ALONG_THE_ROAD), of)


def near(place: Place, metres: Number = 1.0, *, actor: int = SELF) -> Trigger:
    return _one(conditions.ReachPositionCondition(position(place), number(metres)), actor)


def travelled(metres: Number, *, actor: int = SELF) -> Trigger:
    return _one(conditions.TraveledDistanceCondition(number(metres)), actor)


def faster_than(speed: Number, *, actor: int = SELF) -> Trigger:
    return _one(conditions.SpeedCondition(number(speed), "greaterThan"), actor)


def slower_than(speed: Number, *, actor: int = SELF) -> Trigger:
    return _one(conditions.SpeedCondition(number(speed), "lessThan"), actor)


def stood(seconds: Number, *, actor: int = SELF) -> Trigger:
    return _one(conditions.StandStillCondition(number(seconds)), actor)


def collision(other: int | None = None, *, actor: int = SELF) -> Trigger:
    return _one(conditions.CollisionCondition(other), actor)


def signal(signal_id: str, colour: str) -> Trigger:
    return _one(conditions.TrafficSignalCondition(signal_id, colour))


def any_of(*triggers: Trigger) -> Trigger:
    return tuple(chain(*triggers))


def all_of(*triggers: Trigger) -> Trigger:
    return tuple(tuple(chain(*groups)) for groups in product(*triggers))


def _one(test: conditions.ValueCondition | conditions.EntityCondition, *triggering: int) -> Trigger:
    return ((Condition(test, triggering),),)
