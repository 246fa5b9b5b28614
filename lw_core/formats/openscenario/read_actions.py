"""Actions. One that is not supported, and that could change motion, is refused by name."""

from typing import Any, Literal, get_type_hints

from lw_core.formats.openscenario.nodes import Node
from lw_core.formats.openscenario.read_positions import position, route, stated_times, trajectory
from lw_core.scene.storyboard import actions
from lw_core.scene.storyboard.actions import AnyAction, DynamicConstraints, Dynamics, DynamicsShape, FollowingMode
from lw_core.scene.storyboard.positions import CoordinateSystem

_GROUPS = (
    "GlobalAction PrivateAction LongitudinalAction LateralAction RoutingAction InfrastructureAction "
    "TrafficSignalAction AppearanceAction TrafficAction TrailerAction"
).split()
_KEPT = "EnvironmentAction LightStateAction AnimationAction VisibilityAction SetMonitorAction UserDefinedAction".split()
_DIMENSION = get_type_hints(Dynamics)["dimension"]
_BEHIND_OR_AHEAD = get_type_hints(actions.LongitudinalDistanceAction)["displacement"]
_LEFT_OR_RIGHT = get_type_hints(actions.LateralDistanceAction)["displacement"]
_VALUE_TYPE = Literal["delta", "factor"]


def read_actions(outer: Node) -> list[AnyAction]:
    """Of a GlobalAction, a PrivateAction or a UserDefinedAction. Only a ControllerAction can give more than one."""
    node = outer
    while node.tag in _GROUPS:
        node = node.only()
    if node.tag == "UserDefinedAction":
        node.note("User-defined commands are kept, and never run.")
    if node.tag in _KEPT:
        return [_kept(node, outer)]
    return _controller(node, outer) if node.tag == "ControllerAction" else [_action(node)]


def constraints(node: Node) -> DynamicConstraints:
    return DynamicConstraints(
        max_speed=node.number("maxSpeed", None),
        max_acceleration=node.number("maxAcceleration", None),
        max_deceleration=node.number("maxDeceleration", None),
        max_acceleration_rate=node.number("maxAccelerationRate", None),
        max_deceleration_rate=node.number("maxDecelerationRate", None),
    )


def _action(node: Node) -> AnyAction:
    match node.tag:
        case "TeleportAction":
            return actions.TeleportAction(position(node.child("Position")))
        case "SpeedAction":
            return _speed(node.child("SpeedActionTarget").only(), _dynamics(node.child("SpeedActionDynamics")))
        case "SpeedProfileAction":
            return _speed_profile(node)
        case "LongitudinalDistanceAction":
            return actions.LongitudinalDistanceAction(
                distance=node.number("distance", None),
                time_gap=node.number("timeGap", None),
                displacement=node.choice("displacement", _BEHIND_OR_AHEAD, "trailingReferencedEntity"),
                **_distance_keeping(node),
            )
        case "LateralDistanceAction":
            side = node.choice("displacement", _LEFT_OR_RIGHT, "any")
            distance = node.number("distance", 0.0)
            return actions.LateralDistanceAction(distance=distance, displacement=side, **_distance_keeping(node))
        case "SynchronizeAction":
            return _synchronize(node)
        case "LaneChangeAction":
            target = node.child("LaneChangeTarget").allow("RelativeTargetLane", "AbsoluteTargetLane").only()
            return actions.LaneChangeAction(
                lane=target.whole("value"),
                dynamics=_dynamics(node.child("LaneChangeActionDynamics")),
                entity=target.actor() if target.tag == "RelativeTargetLane" else None,
                offset=node.number("targetLaneOffset", 0.0),
            )
        case "LaneOffsetAction":
            return _lane_offset(node)
        case "FollowTrajectoryAction":
            return _follow_trajectory(node)
        case "AssignRouteAction":
            return actions.AssignRouteAction(route(node))
        case "AcquirePositionAction":
            return actions.AcquirePositionAction(position(node.child("Position")))
        case "ActivateControllerAction":
            return actions.ActivateControllerAction(
                "driver", node.flag("longitudinal", True), node.flag("lateral", True)
            )
        case "EntityAction":
            if node.allow("AddEntityAction", "DeleteEntityAction").only().tag == "DeleteEntityAction":
                return actions.DeleteEntityAction(node.actor())
            return actions.AddEntityAction(node.actor(), position(node.child("AddEntityAction/Position")))
        case "VariableAction":
            return actions.VariableAction(*_assignment(node, *node.variable()))
        case "ParameterAction":
            return actions.ParameterAction(*_assignment(node, *node.parameter()))
        case "TrafficSignalStateAction":
            return actions.TrafficSignalStateAction(node.text("name"), node.text("state"))
        case "TrafficSignalControllerAction":
            return actions.TrafficSignalControllerAction(node.text("trafficSignalControllerRef"), node.text("phase"))
    node.refuse()


def _kept(node: Node, outer: Node) -> AnyAction:
    return actions.KeptAction(node.tag, outer.xml(), private=outer.tag == "PrivateAction")


def _controller(node: Node, outer: Node) -> list[AnyAction]:
    node.allow("AssignControllerAction", "OverrideControllerValueAction", "ActivateControllerAction")
    if any(each.flag("active") for each in node.all("OverrideControllerValueAction/*")):
        node.refuse("an active <OverrideControllerValueAction>")
    found = [_action(each) for each in node.all("ActivateControllerAction")]
    for assigned in node.all("AssignControllerAction"):
        axes = assigned.flag("activateLongitudinal", False), assigned.flag("activateLateral", False)
        found += [actions.ActivateControllerAction("driver", *axes)] * any(axes)
    return [_kept(node, outer)] * (len(node.element) > len(node.all("ActivateControllerAction"))) + found


def _dynamics(node: Node) -> Dynamics:
    if node.choice("followingMode", FollowingMode, "position") == "follow":
        node.refuse(f'followingMode="follow" in <{node.tag}>')
    shape, dimension = node.choice("dynamicsShape", DynamicsShape), node.choice("dynamicsDimension", _DIMENSION)
    return Dynamics(shape, node.number("value"), dimension)


def _speed(target: Node, dynamics: Dynamics) -> AnyAction:
    if target.tag == "AbsoluteTargetSpeed":
        return actions.SpeedAction(target.number("value"), dynamics)
    factor = target.choice("speedTargetValueType", _VALUE_TYPE) == "factor"
    return actions.SpeedAction(target.number("value"), dynamics, target.actor(), factor, target.flag("continuous"))


def _speed_profile(node: Node) -> AnyAction:
    entries, limits = node.all("SpeedProfileEntry"), node.find("DynamicConstraints")
    return actions.SpeedProfileAction(
        entries=tuple(actions.SpeedProfileEntry(each.number("speed"), each.number("time", None)) for each in entries),
        following_mode=node.choice("followingMode", FollowingMode),
        constraints=constraints(limits) if limits else None,
        entity=node.actor() if node.text("entityRef", "") else None,
    )


def _distance_keeping(node: Node) -> dict[str, Any]:
    limits = node.allow("DynamicConstraints").find("DynamicConstraints")
    return {
        "entity": node.actor(),
        "freespace": node.flag("freespace"),
        "continuous": node.flag("continuous"),
        "coordinate_system": node.choice("coordinateSystem", CoordinateSystem, "entity"),
        "constraints": constraints(limits) if limits and limits.element.attrib else None,
    }


def _synchronize(node: Node) -> AnyAction:
    final = None
    if speed := node.find("FinalSpeed/*"):
        by_distance, by_time = speed.find("TargetDistanceSteadyState"), speed.find("TargetTimeSteadyState")
        final = actions.FinalSpeed(
            value=speed.number("value"),
            relative=None if speed.tag == "AbsoluteSpeed" else speed.choice("speedTargetValueType", _VALUE_TYPE),
            steady_distance=by_distance.number("distance") if by_distance else None,
            steady_time=by_time.number("time") if by_time else None,
        )
    return actions.SynchronizeAction(
        master=node.actor("masterEntityRef"),
        master_target=position(node.child("TargetPositionMaster")),
        target=position(node.child("TargetPosition")),
        final_speed=final,
        master_tolerance=node.number("targetToleranceMaster", None),
        tolerance=node.number("targetTolerance", None),
    )


def _lane_offset(node: Node) -> AnyAction:
    dynamics, target = node.child("LaneOffsetActionDynamics"), node.child("LaneOffsetTarget").only()
    return actions.LaneOffsetAction(
        offset=target.number("value"),
        shape=dynamics.choice("dynamicsShape", DynamicsShape),
        max_lateral_acceleration=dynamics.number("maxLateralAcc", None),
        entity=None if target.tag == "AbsoluteTargetLaneOffset" else target.actor(),
        continuous=node.flag("continuous"),
    )


def _follow_trajectory(node: Node) -> AnyAction:
    line, timing = trajectory(node.find("TrajectoryRef") or node), None
    # A trajectory that states no time is driven at the entity's own speed, whatever its Timing.
    if (clock := node.find("TimeReference/Timing")) and any(stated := stated_times(line)):
        if not all(stated):
            node.wrong(f"is timed, but its trajectory '{line.name}' lacks a time at some of its points")
        domain = clock.choice("domainAbsoluteRelative", Literal["absolute", "relative"])
        timing = actions.Timing(domain == "absolute", clock.number("scale", 1.0), clock.number("offset", 0.0))
    return actions.FollowTrajectoryAction(
        trajectory=line,
        timing=timing,
        following_mode=node.child("TrajectoryFollowingMode").choice("followingMode", FollowingMode),
        initial_distance_offset=node.number("initialDistanceOffset", 0.0),
    )


def _assignment(node: Node, name: str, kind: Any) -> tuple[str, Any, Any]:
    if assigned := node.find("SetAction"):
        return name, assigned.value("value", kind), "set"
    rule = node.child("ModifyAction/Rule").allow("AddValue", "MultiplyByValue").only()
    return name, rule.number("value"), "add" if rule.tag == "AddValue" else "multiply"
