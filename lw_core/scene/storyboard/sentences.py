"""Triggers and actions in plain words: "when the ego is within 30 m, change lane left at 1.5 m/s"."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lw_core.scene.storyboard import actions, conditions, paths, positions
from lw_core.scene.storyboard.blocks import Block, awaited, clock_time, own_name, sole
from lw_core.scene.storyboard.conditions import Condition, Trigger
from lw_core.scene.storyboard.expressions import Expression, Value
from lw_core.scene.storyboard.parameters import as_text
from lw_core.scene.storyboard.units import figure, parameter_of

LONGEST_NAME = 16
RULES = {
    "equalTo": "exactly",
    "notEqualTo": "not",
    "greaterThan": "over",
    "greaterOrEqual": "at least",
    "lessThan": "under",
    "lessOrEqual": "at most",
}
STATES = {
    "completeState": "has ended",
    "endTransition": "ends",
    "startTransition": "starts",
    "runningState": "is running",
    "standbyState": "is waiting",
    "stopTransition": "is stopped",
    "skipTransition": "is skipped",
}
_EDGES = {"none": "", "rising": "", "falling": " no longer", "risingOrFalling": " or no longer"}


@dataclass(frozen=True)
class Voice:
    """What to call things, and whose action is told."""

    actor_name: Callable[[int], str]
    signal_name: Callable[[str], str]
    subject: int | None = None

    def of(self, actor: int | None) -> str:
        return "anybody" if actor is None else "it" if actor == self.subject else self.actor_name(actor)


def block_sentence(block: Block, voice: Voice) -> str:
    event = block.event
    does = " and ".join(action_words(action.does, voice) for action in event.actions) or "do nothing"
    times = f", up to {event.maximum_execution_count:g} times" if event.maximum_execution_count > 1 else ""
    test, condition = awaited(event.start), sole(event.start)
    names = [each.name for each in block.maneuver.events[: int(block.address[-1])]]
    if test and condition and names and own_name(test) == names[-1]:
        pause = f" wait {amount(condition.delay, 's')} and" if condition.delay else ""
        return f"then{pause} {does}{times}"
    waits_for_act = clock_time(event.start) == 0 and clock_time(block.act.start) != 0
    return f"{trigger_words(block.act.start if waits_for_act else event.start, voice)}, {does}{times}"


def path_sentence(path: paths.Path, voice: Voice) -> str:
    return f"{trigger_words(path.start, voice)}, " * bool(path.start) + paths.sentence(path)


def trigger_words(trigger: Trigger, voice: Voice) -> str:
    condition = sole(trigger)
    if (time := clock_time(trigger)) is not None:
        stated = getattr(condition.test, "value", time) if condition and not condition.delay else time
        return f"at {amount(stated, 's')}" if stated or isinstance(stated, Expression) else "at the start"
    if condition and (test := awaited(trigger)):
        return f"{amount(condition.delay, 's') + ' ' if condition.delay else ''}after “{own_name(test)}”"
    if condition and condition.delay:
        return f"{amount(condition.delay, 's')} after {condition_words(condition, voice)}"
    return "when " + ", or ".join(" and ".join(_delayed(each, voice) for each in group) for group in trigger if group)


def condition_words(condition: Condition, voice: Voice) -> str:
    who = (" and " if condition.all_of_them else " or ").join(map(voice.of, condition.triggering))
    return _test_words(condition.test, who, voice) + _EDGES[condition.edge]


def action_words(action: Any, voice: Voice) -> str:
    match action:
        case actions.SpeedAction():
            return _speed_words(action, voice) + _pace(action.dynamics, "m/s²")
        case actions.SpeedProfileAction(entries=entries):
            return f"go through {len(entries)} speeds" + (f" to {_kmh(entries[-1].speed)}" if entries else "")
        case actions.LaneChangeAction():
            return _lane_words(action, voice) + _pace(action.dynamics, "m/s")
        case actions.LaneOffsetAction(offset=offset, entity=entity):
            return f"shift to {amount(offset, 'm')} from " + (
                "the lane's middle" if entity is None else voice.of(entity)
            )
        case actions.LongitudinalDistanceAction(distance=distance):
            gap = amount(action.time_gap or 0.0, "s") if distance is None else amount(distance, "m")
            side = {"any": "from", "trailingReferencedEntity": "behind"}.get(action.displacement, "ahead of")
            return f"{'keep' if action.continuous else 'get'} {gap} {side} {voice.of(action.entity)}"
        case actions.LateralDistanceAction():
            gap = amount(action.distance, "m")
            return f"{'keep' if action.continuous else 'get'} {gap} beside {voice.of(action.entity)}"
        case actions.SynchronizeAction():
            return f"reach {place_words(action.target, voice)} in time with {voice.of(action.master)}"
        case actions.TeleportAction(position=position):
            return f"be at {place_words(position, voice)}"
        case actions.AcquirePositionAction(position=position):
            return f"head for {place_words(position, voice)}"
        case actions.AssignRouteAction(route=route):
            return "take the route" + "".join(f" to {place_words(last, voice)}" for last in route.waypoints[-1:])
        case actions.FollowTrajectoryAction(trajectory=trajectory):
            return "reverse along a path" if getattr(trajectory.shape, "reverse", False) else "follow a path"
        case actions.ActivateControllerAction(controller=controller):
            to = "the driver" if controller == "driver" else controller
            return f"hand over to {to}" if action.longitudinal or action.lateral else "go back to the script"
        case actions.AddEntityAction(entity=entity, position=position):
            verb = "enter" if entity == voice.subject else f"add {voice.of(entity)}"
            return f"{verb} at {place_words(position, voice)}"
        case actions.DeleteEntityAction(entity=entity):
            return "leave the scene" if entity == voice.subject else f"remove {voice.of(entity)}"
        case actions.VariableAction() | actions.ParameterAction():
            joint = {"set": "set {} to {}", "add": "raise {} by {}", "multiply": "multiply {} by {}"}
            return joint[action.operation].format(action.name, _value(action.value))
        case actions.TrafficSignalStateAction(signal=signal, state=state):
            return f"turn {voice.signal_name(signal)} {state}"
        case actions.TrafficSignalControllerAction(controller=controller, phase=phase):
            return f"put {controller} in phase {phase}"
        case actions.KeptAction(kind=kind):
            return f"set the {spaced(kind)} (no effect here)"
    return spaced(type(action).__name__)


def place_words(position: positions.Position, voice: Voice) -> str:
    match position:
        case positions.WorldPosition(x=x, y=y):
            return f"({amount(x, '', 1)}, {amount(y, '', 1)})"
        case positions.LanePosition(road=road, lane=lane, s=s):
            return f"{amount(s, 'm')} along lane {lane:g} of road {road}"
        case positions.NetworkPosition(lane=name, s=s):
            return f"{amount(s, 'm')} along lane {name}"
        case positions.RoadPosition(road=road, s=s):
            return f"{amount(s, 'm')} along road {road}"
        case positions.RoutePosition(s=s) | positions.TrajectoryPosition(s=s):
            return f"{amount(s, 'm')} along a route"
    along = getattr(position, "ds", None) or getattr(position, "dx", 0.0)
    return f"{amount(along, 'm')} from {voice.of(position.entity)}"


def amount(number: float, unit: str, decimals: int = 2) -> str:
    """In that unit, and led by the parameter that it is, if that name leaves room for the rest."""
    name, plain = parameter_of(number, unit)[0], figure(number, unit, decimals)
    return f"${name} ({plain})" if 0 < len(name) <= LONGEST_NAME else plain


def spaced(name: str) -> str:
    """The words of a name such as `LaneChangeAction` or `time_gap`."""
    bare = re.sub("(?<=.)(Action|Condition)$", "", name)
    return re.sub("(?<=[a-z])(?=[A-Z])|_", " ", bare).lower()


def _test_words(test: Any, who: str, voice: Voice) -> str:
    rule = RULES.get(getattr(test, "rule", ""), "")
    whose = "its" if who == "it" else f"{who}'s"
    match test:
        case conditions.SimulationTimeCondition(value=value):
            return f"the time is {rule} {amount(value, 's')}"
        case conditions.StoryboardElementStateCondition(state=state):
            return f"“{own_name(test)}” {STATES[state]}"
        case conditions.VariableCondition() | conditions.ParameterCondition():
            return f"{test.name} is {'' if test.rule == 'equalTo' else rule + ' '}{_value(test.value)}"
        case conditions.TrafficSignalCondition(signal=signal, state=state):
            return f"{voice.signal_name(signal)} is {state}"
        case conditions.TrafficSignalControllerCondition(controller=controller, phase=phase):
            return f"{controller} is in phase {phase}"
        case conditions.SpeedCondition(value=value):
            return f"{whose} speed is {rule} {_kmh(value)}"
        case conditions.RelativeSpeedCondition(entity=entity, value=value):
            return f"{who} is {rule} {_kmh(value)} faster than {voice.of(entity)}"
        case conditions.AccelerationCondition(value=value):
            return f"{whose} acceleration is {rule} {amount(value, 'm/s²')}"
        case conditions.StandStillCondition(duration=duration):
            return f"{who} has stood for {amount(duration, 's')}"
        case conditions.EndOfRoadCondition(duration=duration):
            return f"{who} has been at the road's end for {amount(duration, 's')}"
        case conditions.OffroadCondition(duration=duration):
            return f"{who} has been off the road for {amount(duration, 's')}"
        case conditions.CollisionCondition(entity=entity, object_type=kind):
            return f"{who} hits {f'any {kind}' if kind and entity is None else voice.of(entity)}"
        case conditions.TraveledDistanceCondition(value=value):
            return f"{who} has gone {amount(value, 'm')}"
        case conditions.ReachPositionCondition(position=position, tolerance=tolerance):
            return f"{who} is within {amount(tolerance, 'm')} of {place_words(position, voice)}"
        case conditions.DistanceCondition() | conditions.RelativeDistanceCondition():
            near, target = test.rule.startswith("less"), _target(test, voice)
            apart = f"{'within' if near else rule} {amount(test.value, 'm')}"
            apart += " sideways" * (test.measure.kind == "lateral")
            apart += "" if near and target == "it" else f" {'of' if near else 'from'} {target}"
            is_direct = test.measure.kind == "euclidianDistance" and getattr(test, "entity", None) is not None
            return f"{who} is {apart}" + " in a straight line" * is_direct
        case conditions.TimeHeadwayCondition(value=value):
            return f"{who} is {rule} {amount(value, 's')} behind {_target(test, voice)}"
        case conditions.TimeToCollisionCondition(value=value):
            return f"{whose} TTC to {_target(test, voice)} is {rule} {amount(value, 's')}"
        case conditions.AngleCondition(angle=angle, entity=entity):
            base = "" if entity is None else f" from that of {voice.of(entity)}"
            return f"{whose} {test.angle_type} is {amount(angle, '°', 1)}{base}"
    return spaced(type(test).__name__)


def _target(test: Any, voice: Voice) -> str:
    if getattr(test, "entity", None) is None and getattr(test, "position", None):
        return place_words(test.position, voice)
    return voice.of(test.entity)


def _delayed(condition: Condition, voice: Voice) -> str:
    return condition_words(condition, voice) + (f" ({amount(condition.delay, 's')} ago)" if condition.delay else "")


def _speed_words(action: actions.SpeedAction, voice: Voice) -> str:
    value, is_plain = action.value, not isinstance(action.value, Expression)
    if action.entity is None:
        if is_plain and value <= 0:
            return f"reverse at {_kmh(-value)}" if value else "stop"
        return f"go {'at' if action.dynamics.shape == 'step' else 'to'} {_kmh(value)}"
    other = "it does" if action.entity == voice.subject else voice.of(action.entity)
    if action.factor:
        return f"go {amount(value, '')} times as fast as {other}"
    if is_plain and value <= 0:
        return f"go {_kmh(-value)} slower than {other}" if value else f"go as fast as {other}"
    return f"go {_kmh(value)} faster than {other}"


def _lane_words(action: actions.LaneChangeAction, voice: Voice) -> str:
    if action.entity is None:
        return f"change to lane {amount(action.lane, '')}"
    side, count = "left" if action.lane > 0 else "right", abs(action.lane)
    if action.entity == voice.subject:
        return f"change {'lane' if count == 1 else f'{count:g} lanes'} {side}" if count else "go back to the middle"
    other = voice.of(action.entity)
    return f"change to {count:g} {side} of {other}'s lane" if count else f"change into {other}'s lane"


def _pace(dynamics: actions.Dynamics, rate_unit: str) -> str:
    if dynamics.shape == "step" or math.isinf(dynamics.value):
        return ""
    word, unit = {"time": ("in", "s"), "distance": ("over", "m"), "rate": ("at", rate_unit)}[dynamics.dimension]
    return f" {word} {amount(dynamics.value, unit)}"


def _kmh(speed: float) -> str:
    return amount(speed, "km/h", 1)


def _value(value: Value) -> str:
    return as_text(value) if isinstance(value, str | bool) else amount(value, "")
