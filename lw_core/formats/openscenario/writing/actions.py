"""Actions as XML."""

from typing import Any
from xml.etree.ElementTree import Element

from lw_core.formats.openscenario.writing.draft import Draft, Inexpressible, kept_element, node
from lw_core.formats.openscenario.writing.positions import position, route, trajectory
from lw_core.scene.storyboard import actions
from lw_core.scene.storyboard.actions import AnyAction, DynamicConstraints, Dynamics

_SIGNALS = "InfrastructureAction/TrafficSignalAction"


def action(does: AnyAction, draft: Draft) -> Element:
    """A GlobalAction, a PrivateAction or a UserDefinedAction."""
    if isinstance(does, actions.KeptAction):
        return kept_element(does.xml)
    if isinstance(does, actions.PrivateAction):
        return node("PrivateAction", _private(does, draft))
    return node("GlobalAction", _global(does, draft))


def limits(tag: str, constraints: DynamicConstraints, draft: Draft) -> Element:
    jerks = {
        "maxAccelerationRate": constraints.max_acceleration_rate,
        "maxDecelerationRate": constraints.max_deceleration_rate,
    }
    return node(
        tag,
        maxSpeed=constraints.max_speed,
        maxAcceleration=constraints.max_acceleration,
        maxDeceleration=constraints.max_deceleration,
        **draft.since(2, tag, (), **jerks),
    )


def _private(does: actions.PrivateAction, draft: Draft) -> Element:
    entity = draft.titles.get(getattr(does, "entity", -1))
    match does:
        case actions.TeleportAction():
            return node("TeleportAction", position(does.position, draft))
        case actions.SpeedAction():
            dynamics = _dynamics("SpeedActionDynamics", does.dynamics)
            return node("LongitudinalAction/SpeedAction", dynamics, node("SpeedActionTarget", _speed(does, entity)))
        case actions.SpeedProfileAction():
            draft.need(2, "SpeedProfileAction")
            entries = (node("SpeedProfileEntry", speed=each.speed, time=each.time) for each in does.entries)
            parts = _constraints(does.constraints, draft), *entries
            return node(
                "LongitudinalAction/SpeedProfileAction", *parts, followingMode=does.following_mode, entityRef=entity
            )
        case actions.LongitudinalDistanceAction():
            gap = {"distance": does.distance, "timeGap": does.time_gap}
            return node("LongitudinalAction", _distance_keeping(does, "trailingReferencedEntity", gap, draft))
        case actions.LateralDistanceAction():
            return node("LateralAction", _distance_keeping(does, "any", {"distance": does.distance}, draft))
        case actions.SynchronizeAction():
            return _synchronize(does, draft)
        case actions.LaneChangeAction():
            target = node(f"LaneChangeTarget/{_kind(entity)}TargetLane", entityRef=entity, value=does.lane)
            dynamics = _dynamics("LaneChangeActionDynamics", does.dynamics)
            return node("LateralAction/LaneChangeAction", dynamics, target, targetLaneOffset=does.offset)
        case actions.LaneOffsetAction():
            target = node(f"LaneOffsetTarget/{_kind(entity)}TargetLaneOffset", entityRef=entity, value=does.offset)
            push = does.max_lateral_acceleration
            dynamics = node("LaneOffsetActionDynamics", dynamicsShape=does.shape, maxLateralAcc=push)
            return node("LateralAction/LaneOffsetAction", dynamics, target, continuous=does.continuous)
        case actions.FollowTrajectoryAction():
            return _follow_trajectory(does, draft)
        case actions.AssignRouteAction():
            return node("RoutingAction/AssignRouteAction", route(does.route, draft))
        case actions.AcquirePositionAction():
            return node("RoutingAction/AcquirePositionAction", position(does.position, draft))
        case actions.ActivateControllerAction(controller="driver"):
            tag = "ControllerAction/ActivateControllerAction" if draft.minor else "ActivateControllerAction"
            return node(tag, longitudinal=does.longitudinal, lateral=does.lateral)
    raise Inexpressible("no other player has our diffusion")


def _global(does: actions.GlobalAction, draft: Draft) -> Element:
    match does:
        case actions.AddEntityAction():
            added = node("AddEntityAction", position(does.position, draft))
            return node("EntityAction", added, entityRef=draft.titles[does.entity])
        case actions.DeleteEntityAction():
            return node("EntityAction", node("DeleteEntityAction"), entityRef=draft.titles[does.entity])
        case actions.VariableAction():
            return node("VariableAction", _assignment(does), variableRef=does.name)
        case actions.ParameterAction():
            return node("ParameterAction", _assignment(does), parameterRef=does.name)
        case actions.TrafficSignalStateAction():
            return node(f"{_SIGNALS}/TrafficSignalStateAction", name=does.signal, state=does.state)
    tag = f"{_SIGNALS}/TrafficSignalControllerAction"
    return node(tag, trafficSignalControllerRef=does.controller, phase=does.phase)


def _kind(entity: str | None) -> str:
    return "Relative" if entity else "Absolute"


def _dynamics(tag: str, dynamics: Dynamics) -> Element:
    return node(tag, dynamicsShape=dynamics.shape, dynamicsDimension=dynamics.dimension, value=dynamics.value)


def _constraints(constraints: DynamicConstraints | None, draft: Draft) -> Element | None:
    return limits("DynamicConstraints", constraints, draft) if constraints else None


def _speed(does: actions.SpeedAction, entity: str | None) -> Element:
    if entity is None:
        return node("AbsoluteTargetSpeed", value=does.value)
    kind = "factor" if does.factor else "delta"
    return node(
        "RelativeTargetSpeed", entityRef=entity, value=does.value, speedTargetValueType=kind, continuous=does.continuous
    )


def _distance_keeping(
    does: actions.LongitudinalDistanceAction | actions.LateralDistanceAction,
    usual_side: str,
    gap: dict[str, Any],
    draft: Draft,
) -> Element:
    tag, usual = type(does).__name__, (usual_side, "entity")
    return node(
        tag,
        _constraints(does.constraints, draft),
        entityRef=draft.titles[does.entity],
        **gap,
        freespace=does.freespace,
        continuous=does.continuous,
        **draft.since(1, tag, usual, displacement=does.displacement, coordinateSystem=does.coordinate_system),
    )


def _synchronize(does: actions.SynchronizeAction, draft: Draft) -> Element:
    tolerances = {"targetToleranceMaster": does.master_tolerance, "targetTolerance": does.tolerance}
    return node(
        "SynchronizeAction",
        position(does.master_target, draft, "TargetPositionMaster"),
        position(does.target, draft, "TargetPosition"),
        _final_speed(does.final_speed, draft) if does.final_speed else None,
        masterEntityRef=draft.titles[does.master],
        **draft.since(1, "SynchronizeAction", (), **tolerances),
    )


def _final_speed(final: actions.FinalSpeed, draft: Draft) -> Element:
    steady = None
    if final.steady_distance or final.steady_time:
        draft.need(1, "steady state in a SynchronizeAction")
        by_distance = node("TargetDistanceSteadyState", distance=final.steady_distance)
        steady = by_distance if final.steady_distance else node("TargetTimeSteadyState", time=final.steady_time)
    tag = "RelativeSpeedToMaster" if final.relative else "AbsoluteSpeed"
    return node(f"FinalSpeed/{tag}", steady, value=final.value, speedTargetValueType=final.relative)


def _follow_trajectory(does: actions.FollowTrajectoryAction, draft: Draft) -> Element:
    line, clock = trajectory(does.trajectory, draft), node("None")
    if timing := does.timing:
        domain = "absolute" if timing.absolute else "relative"
        clock = node("Timing", domainAbsoluteRelative=domain, scale=timing.scale, offset=timing.offset)
    return node(
        "RoutingAction/FollowTrajectoryAction",
        node("TrajectoryRef", line) if draft.minor else line,
        node("TimeReference", clock),
        node("TrajectoryFollowingMode", followingMode=does.following_mode),
        **draft.since(1, "FollowTrajectoryAction", initialDistanceOffset=does.initial_distance_offset),
    )


def _assignment(does: actions.VariableAction | actions.ParameterAction) -> Element:
    tags = {"set": "SetAction", "add": "ModifyAction/Rule/AddValue", "multiply": "ModifyAction/Rule/MultiplyByValue"}
    return node(tags[does.operation], value=does.value)
