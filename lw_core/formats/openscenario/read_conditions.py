"""Triggers and their conditions."""

from typing import Literal, get_type_hints

from lw_core.formats.openscenario.nodes import Node
from lw_core.formats.openscenario.read_positions import position
from lw_core.scene.storyboard import conditions
from lw_core.scene.storyboard.conditions import Condition, Direction, ElementState, ElementType, Measure, Trigger
from lw_core.scene.storyboard.expressions import Rule
from lw_core.scene.storyboard.positions import CoordinateSystem

_EDGE = get_type_hints(Condition)["edge"]
_DISTANCE_TYPE = get_type_hints(Measure)["kind"]
_ANGLE_TYPE = get_type_hints(conditions.AngleCondition)["angle_type"]
OBJECT_TYPE = Literal["vehicle", "pedestrian", "miscellaneous", "external"]


def trigger(node: Node | None) -> Trigger:
    groups = node.allow("ConditionGroup") if node else ()
    return tuple(found for group in groups if (found := tuple(map(_condition, group.allow("Condition")))))


def _condition(node: Node) -> Condition:
    by = node.allow("ByValueCondition", "ByEntityCondition").only()
    edge, delay, name = node.choice("conditionEdge", _EDGE, "none"), node.number("delay", 0.0), node.text("name", "")
    if by.tag == "ByValueCondition":
        return Condition(_by_value(by.only()), edge=edge, delay=delay, name=name)
    asked = by.child("TriggeringEntities")
    return Condition(
        test=_by_entity(by.child("EntityCondition").only()),
        triggering=tuple(actor for each in asked for actor in each.actors()) or asked.wrong("names nobody"),
        all_of_them=asked.choice("triggeringEntitiesRule", Literal["any", "all"]) == "all",
        edge=edge,
        delay=delay,
        name=name,
    )


def _by_value(node: Node) -> conditions.ValueCondition:
    match node.tag:
        case "SimulationTimeCondition":
            return conditions.SimulationTimeCondition(*_comparison(node))
        case "StoryboardElementStateCondition":
            state, element = node.choice("state", ElementState), node.choice("storyboardElementType", ElementType)
            return conditions.StoryboardElementStateCondition(node.text("storyboardElementRef"), state, element)
        case "VariableCondition":
            name, kind = node.variable()
            return conditions.VariableCondition(name, node.value("value", kind), node.choice("rule", Rule))
        case "ParameterCondition":
            name, kind = node.parameter()
            return conditions.ParameterCondition(name, node.value("value", kind), node.choice("rule", Rule))
        case "TrafficSignalCondition":
            return conditions.TrafficSignalCondition(node.text("name"), node.text("state"))
        case "TrafficSignalControllerCondition":
            controller = node.text("trafficSignalControllerRef")
            return conditions.TrafficSignalControllerCondition(controller, node.text("phase"))
    node.refuse()


def _by_entity(node: Node) -> conditions.EntityCondition:
    direction = node.choice("direction", Direction, None)
    match node.tag:
        case "SpeedCondition":
            return conditions.SpeedCondition(*_comparison(node), direction)
        case "RelativeSpeedCondition":
            return conditions.RelativeSpeedCondition(node.actor(), *_comparison(node), direction)
        case "AccelerationCondition":
            return conditions.AccelerationCondition(*_comparison(node), direction)
        case "StandStillCondition":
            return conditions.StandStillCondition(node.number("duration"))
        case "EndOfRoadCondition":
            return conditions.EndOfRoadCondition(node.number("duration"))
        case "OffroadCondition":
            return conditions.OffroadCondition(node.number("duration"))
        case "CollisionCondition":
            if (other := node.only()).tag == "EntityRef":
                return conditions.CollisionCondition(other.actor())
            attribute = "type" if "type" in other.element.attrib else "objectType"
            return conditions.CollisionCondition(object_type=other.choice(attribute, OBJECT_TYPE))
        case "TraveledDistanceCondition":
            return conditions.TraveledDistanceCondition(node.number("value"))
        case "ReachPositionCondition":
            return conditions.ReachPositionCondition(position(node.child("Position")), node.number("tolerance"))
        case "DistanceCondition":
            return conditions.DistanceCondition(position(node.child("Position")), *_comparison(node), _measure(node))
        case "RelativeDistanceCondition":
            return conditions.RelativeDistanceCondition(node.actor(), *_comparison(node), _measure(node))
        case "TimeHeadwayCondition":
            return conditions.TimeHeadwayCondition(node.actor(), *_comparison(node), _measure(node))
        case "TimeToCollisionCondition":
            target, (value, rule) = node.child("TimeToCollisionConditionTarget").only(), _comparison(node)
            entity, place = (target.actor(), None) if target.tag == "EntityRef" else (None, position(target))
            return conditions.TimeToCollisionCondition(value, entity, place, rule, _measure(node))
        case "AngleCondition" | "RelativeAngleCondition":
            return _angle(node)
    node.refuse()


def _angle(node: Node) -> conditions.AngleCondition:
    kind, system = node.choice("angleType", _ANGLE_TYPE), node.choice("coordinateSystem", CoordinateSystem, "world")
    # Actors stand on the road and never roll.
    if kind == "roll" or system == "trajectory" or (kind == "pitch" and system in ("road", "lane")):
        node.refuse(f"<{node.tag}> on the {kind} in {system} coordinates")
    return conditions.AngleCondition(
        angle=node.number("angle"),
        tolerance=node.number("angleTolerance"),
        angle_type=kind,
        coordinate_system=system,
        entity=None if node.tag == "AngleCondition" else node.actor(),
    )


def _comparison(node: Node) -> tuple[float, Rule]:
    return node.number("value"), node.choice("rule", Rule)


def _measure(node: Node) -> Measure:
    # Either of the newer attributes makes alongRoute void.
    is_older = not {"coordinateSystem", "relativeDistanceType"} & node.element.attrib.keys()
    along_route = node.flag("alongRoute", False) and is_older
    system = node.choice("coordinateSystem", CoordinateSystem, "road" if along_route else "entity")
    usual = "longitudinal" if along_route else "euclidianDistance"
    kind = node.choice("relativeDistanceType", _DISTANCE_TYPE, usual, cartesianDistance="euclidianDistance")
    return Measure(kind, node.flag("freespace"), system)
