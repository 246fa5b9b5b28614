"""Triggers and their conditions as XML."""

from dataclasses import replace
from itertools import product
from typing import Any, Final
from xml.etree.ElementTree import Element

from lw_core.formats.openscenario.writing.draft import Draft, Inexpressible, node
from lw_core.formats.openscenario.writing.names import Names
from lw_core.formats.openscenario.writing.positions import position
from lw_core.scene.storyboard import conditions
from lw_core.scene.storyboard.conditions import Condition, Measure, Trigger
from lw_core.scene.storyboard.expressions import EQUAL_WITHIN, Expression, Rule

_OBJECT_TYPES: Final = ("vehicle", "pedestrian", "miscellaneous")
_STRICT = {"greaterOrEqual": ("greaterThan", -1), "lessOrEqual": ("lessThan", 1)}
_NUDGE = 10 * EQUAL_WITHIN
"""1.0 has only strict rules, so a bound that counts itself moves out by this much."""


def trigger(tag: str, groups: Trigger, draft: Draft) -> Element:
    names = Names()
    groups = tuple(choice for group in groups for choice in product(*map(_alternatives, group)))
    return node(tag, *(node("ConditionGroup", *(_condition(each, names, draft) for each in group)) for group in groups))


def _alternatives(condition: Condition) -> list[Condition]:
    """The standard has no collision with anybody, but one with each type of object."""
    if condition.test != conditions.CollisionCondition():
        return [condition]
    return [replace(condition, test=conditions.CollisionCondition(object_type=each)) for each in _OBJECT_TYPES]


def _condition(condition: Condition, names: Names, draft: Draft) -> Element:
    test = condition.test
    if isinstance(test, conditions.ValueCondition):
        by = node("ByValueCondition", _by_value(test, draft))
    else:
        asked = (node("EntityRef", entityRef=draft.titles[actor]) for actor in condition.triggering)
        who = node("TriggeringEntities", *asked, triggeringEntitiesRule="all" if condition.all_of_them else "any")
        by = node("ByEntityCondition", who, node("EntityCondition", _by_entity(test, draft)))
    name = names.claim(condition.name or type(test).__name__)
    return node("Condition", by, name=name, delay=condition.delay, conditionEdge=condition.edge)


def _by_value(test: conditions.ValueCondition, draft: Draft) -> Element:
    tag = type(test).__name__
    match test:
        case conditions.SimulationTimeCondition():
            return node(tag, **_comparison(test.value, test.rule, draft))
        case conditions.StoryboardElementStateCondition():
            if test.name not in draft.elements:
                raise Inexpressible(f"the {test.element} '{test.name}' is not written")
            return node(tag, storyboardElementType=test.element, storyboardElementRef=test.name, state=test.state)
        case conditions.VariableCondition():
            return node(tag, variableRef=test.name, value=test.value, rule=test.rule)
        case conditions.ParameterCondition():
            if test.rule in (*_STRICT, "notEqualTo"):
                draft.need(1, f"rule {test.rule} for a parameter")
            return node(tag, parameterRef=test.name, value=test.value, rule=test.rule)
        case conditions.TrafficSignalCondition():
            return node(tag, name=test.signal, state=test.state)
    return node(tag, trafficSignalControllerRef=test.controller, phase=test.phase)


def _by_entity(test: conditions.EntityCondition, draft: Draft) -> Element:
    tag, entity = type(test).__name__, draft.titles.get(getattr(test, "entity", -1))
    match test:
        case conditions.SpeedCondition() | conditions.RelativeSpeedCondition() | conditions.AccelerationCondition():
            direction = draft.since(2, tag, direction=test.direction)
            return node(tag, entityRef=entity, **_comparison(test.value, test.rule, draft), **direction)
        case conditions.CollisionCondition():
            return node(tag, node("EntityRef", entityRef=entity) if entity else node("ByType", type=test.object_type))
        case conditions.ReachPositionCondition():
            return node(tag, position(test.position, draft), tolerance=test.tolerance)
        case conditions.DistanceCondition():
            return node(tag, position(test.position, draft), **_measured(test, draft))
        case conditions.RelativeDistanceCondition() | conditions.TimeHeadwayCondition():
            return node(tag, entityRef=entity, **_measured(test, draft))
        case conditions.TimeToCollisionCondition():
            if test.measure.kind == "euclidianDistance" and not draft.is_imported:
                draft.note("esmini times a straight-line TTC by speed, not closing speed, and can fire it earlier.")
            target = position(test.position, draft) if test.position else node("EntityRef", entityRef=entity)
            return node(tag, node("TimeToCollisionConditionTarget", target), **_measured(test, draft))
        case conditions.AngleCondition():
            draft.need(3, tag := "RelativeAngleCondition" if entity else tag)
            angle = {"angle": test.angle, "angleTolerance": test.tolerance, "angleType": test.angle_type}
            return node(tag, entityRef=entity, **angle, coordinateSystem=test.coordinate_system)
    return node(tag, **vars(test))


def _comparison(value: float, rule: Rule, draft: Draft) -> dict[str, Any]:
    if rule == "notEqualTo":
        draft.need(1, "rule notEqualTo")
    if draft.minor or rule not in _STRICT:
        return {"value": value, "rule": rule}
    strict, outwards = _STRICT[rule]
    return {"value": value if isinstance(value, Expression) else value + outwards * _NUDGE, "rule": strict}


def _measured(test: Any, draft: Draft) -> dict[str, Any]:
    tag, measure = type(test).__name__, test.measure
    if measure.coordinate_system == "world":
        draft.need(3, "coordinate system 'world'")
    axes = {"relativeDistanceType": measure.kind, "coordinateSystem": measure.coordinate_system}
    axes = axes if draft.minor else _nearest_in_1_0(tag, measure, draft)
    return {**_comparison(test.value, test.rule, draft), "freespace": measure.freespace, **axes}


def _nearest_in_1_0(tag: str, measure: Measure, draft: Draft) -> dict[str, Any]:
    straight, system = measure.kind == "euclidianDistance", measure.coordinate_system
    if tag == "RelativeDistanceCondition":
        if not straight and system != "entity":
            draft.do_without(f"coordinateSystem in a {tag}", "it measures along the actor's own axes")
        return {"relativeDistanceType": "cartesianDistance" if straight else measure.kind}
    if measure.kind == "lateral":
        draft.need(1, f"lateral {tag}")
    if not straight and system != "road":
        draft.do_without(f"coordinateSystem in a {tag}", "it measures along the route")
    return {"alongRoute": not straight}
