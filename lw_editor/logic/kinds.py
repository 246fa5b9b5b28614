"""What each kind of action, condition and place is called, and what a new one starts as."""

from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

import lw_core
from lw_core.errors import LatentWorldError
from lw_core.scene.actor import EGO
from lw_core.scene.classes import MOVERS
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.signal_edits import light_names
from lw_core.scene.storyboard import actions as a
from lw_core.scene.storyboard import conditions as c
from lw_core.scene.storyboard import do, story
from lw_core.scene.storyboard import positions as p
from lw_core.scene.storyboard.blocks import blocks
from lw_core.scene.storyboard.ego_triggers import ALONG_THE_ROAD as _ALONG
from lw_core.scene.storyboard.sentences import spaced
from lw_core.scene.track import Pose, turned

T = TypeVar("T")
AHEAD = 20.0
"""A new place lies so many metres ahead of the actor."""
ASKEW = np.radians(25)
SPEED, WALK = 50 / 3.6, 5 / 3.6
"""What a new change of speed aims for."""
TITLES: dict[type, str] = {
    a.SpeedAction: "Change speed",
    a.LaneChangeAction: "Change lane",
    a.LaneOffsetAction: "Shift within the lane",
    a.LongitudinalDistanceAction: "Keep a gap",
    a.LateralDistanceAction: "Keep a gap sideways",
    a.AcquirePositionAction: "Head for a place",
    a.AssignRouteAction: "Take a route",
    a.FollowTrajectoryAction: "Follow a trajectory",
    a.SpeedProfileAction: "Follow a speed profile",
    a.SynchronizeAction: "Arrive with another",
    a.TeleportAction: "Be at a place",
    a.AddEntityAction: "Enter the scene",
    a.DeleteEntityAction: "Leave the scene",
    a.ActivateControllerAction: "Hand over",
    a.TrafficSignalStateAction: "Set a light",
    a.TrafficSignalControllerAction: "Set a signal phase",
    a.VariableAction: "Set a variable",
    a.ParameterAction: "Set a parameter",
    a.KeptAction: "Kept from the file",
    c.SimulationTimeCondition: "Time",
    c.StoryboardElementStateCondition: "After an action",
    c.RelativeDistanceCondition: "Distance to an actor",
    c.TimeToCollisionCondition: "Time to collision",
    c.TimeHeadwayCondition: "Headway",
    c.ReachPositionCondition: "Reaches a place",
    c.DistanceCondition: "Distance to a place",
    c.TraveledDistanceCondition: "Has travelled",
    c.SpeedCondition: "Speed",
    c.RelativeSpeedCondition: "Relative speed",
    c.AccelerationCondition: "Acceleration",
    c.StandStillCondition: "Stands still",
    c.CollisionCondition: "Collision",
    c.TrafficSignalCondition: "Light shows",
    c.TrafficSignalControllerCondition: "Signal phase",
    c.OffroadCondition: "Off the road",
    p.WorldPosition: "X and Y",
    p.NetworkPosition: "On a lane",
    p.LanePosition: "On a road's lane",
    p.RoadPosition: "On a road",
    p.RelativeObjectPosition: "From an actor",
    p.RelativeWorldPosition: "From an actor, in X and Y",
    p.RelativeLanePosition: "From an actor, by lane",
    p.RelativeRoadPosition: "From an actor, by road",
    p.RoutePosition: "On a route",
    p.TrajectoryPosition: "On a trajectory",
}
"""In the order in which they are offered. Any other kind follows, under its own name."""


@dataclass(frozen=True)
class Context:
    """Whose action is being made, and at what time."""

    scene: Scene
    actor: int | None
    time: float = 0.0
    event: str = ""

    @property
    def own(self) -> int:
        return EGO if self.actor is None else self.actor

    @property
    def other(self) -> int:
        """The ego or, for the ego itself, the nearest who can move."""
        if self.own != EGO:
            return EGO
        here, others = np.array(self._pose[:2]), [each for each in self.scene.actors.values() if each.id != EGO]
        ranked = sorted(others, key=lambda o: (o.label not in MOVERS, np.hypot(*(o.track.poses[0, :2] - here))))
        return _first((each.id for each in ranked), "another actor")

    @property
    def cruise(self) -> float:
        return WALK if max(self.scene.actors[self.own].size[:2]) < 1.2 else SPEED

    def place(self, ahead: float = AHEAD) -> p.WorldPosition:
        x, y = (turned([ahead, 0.0], self._pose.yaw) + self._pose[:2]).round(1).tolist()
        return p.WorldPosition(x, y)

    def on_lane(self, kind: type) -> p.Position:
        place, roads = self.place(), self.scene.roads
        found = lw_core.locate(roads, (place.x, place.y), reach=10 * AHEAD)
        if found.lane < 0:
            raise LatentWorldError("there is no lane near the actor")
        lane, s = list(roads.lanes.values())[int(found.lane)], max(round(float(found.s), 1), 0.0)
        if kind is p.NetworkPosition:
            return p.NetworkPosition(lane.id, s)
        if (source := lane.source) is None:
            raise LatentWorldError("the lanes here belong to no numbered road; choose 'On a lane'")
        s = round(float(np.interp(s, lane.line.stations, source.s)), 1)
        return (
            p.RoadPosition(source.road, s, 0.0)
            if kind is p.RoadPosition
            else p.LanePosition(source.road, source.number, s)
        )

    @property
    def light(self) -> str:
        names = light_names(self.scene)
        return _first(sorted(names, key=lambda name: "ego" not in names[name]), "a traffic light")

    @property
    def phase(self) -> tuple[str, str]:
        controllers = self.scene.storyboard.signal_controllers
        return _first(((each.name, phase.name) for each in controllers for phase in each.phases), "a signal controller")

    @property
    def earlier(self) -> str:
        """The last other event of the actor's, or else of anybody's."""
        others = [
            each for each in blocks(self.scene.storyboard) if each.event.name != self.event and not each.is_solved
        ]
        ranked = sorted(others, key=lambda block: self.actor in block.actors)
        return _first((block.event.name for block in ranked[::-1]), "another action")

    @property
    def parameter(self) -> tuple[str, Any]:
        return _first(((each.name, each.value) for each in self.scene.storyboard.parameters), "a parameter")

    @property
    def variable(self) -> str:
        return next((each.name for each in self.scene.storyboard.variables), "flag")

    @property
    def _pose(self) -> Pose:
        actor = self.scene.actors[self.own]
        return actor.track.at(round(self.time * RATE)) or actor.first_pose


def _lane_change(lane: int) -> Callable[[Context], a.LaneChangeAction]:
    return lambda x: a.LaneChangeAction(lane, a.Dynamics("sinusoidal", 1.5, "rate"), x.own)


def _towards(x: Context) -> int:
    """A distance is asked of the ego, to the actor; or of the ego, to its nearest."""
    return x.other if x.own == EGO else x.own


def _measure(x: Context) -> c.Measure:
    """Along the road, unless the two are askew where they are nearest: one that is abreast would then seem near."""
    ego, other = (x.scene.actors[each].track.during(0, x.scene.steps) for each in (EGO, _towards(x)))
    nearest = np.nan_to_num(np.hypot(*(ego - other)[:, :2].T), nan=np.inf).argmin()
    return c.Measure() if abs(np.sin(ego[nearest, 3] - other[nearest, 3])) > np.sin(ASKEW) else _ALONG


_STARTS: dict[type, Callable[[Context], Any]] = {
    a.SpeedAction: lambda x: do.speed(x.cruise, rate=2.0)[0],
    a.LaneChangeAction: _lane_change(1),
    a.LaneOffsetAction: lambda x: a.LaneOffsetAction(1.0, max_lateral_acceleration=1.0),
    a.LongitudinalDistanceAction: lambda x: do.keep_gap(x.other, seconds=2.0)[0],
    a.LateralDistanceAction: lambda x: a.LateralDistanceAction(x.other, 1.0, constraints=do.FOLLOWING),
    a.SpeedProfileEntry: lambda x: a.SpeedProfileEntry(x.cruise, 4.0),
    a.FinalSpeed: lambda x: a.FinalSpeed(x.cruise),
    a.AddEntityAction: lambda x: a.AddEntityAction(x.own, x.place(0.0)),
    a.DeleteEntityAction: lambda x: a.DeleteEntityAction(x.own),
    a.ActivateControllerAction: lambda x: a.ActivateControllerAction("diffusion"),
    a.TrafficSignalStateAction: lambda x: a.TrafficSignalStateAction(x.light, "red"),
    a.TrafficSignalControllerAction: lambda x: a.TrafficSignalControllerAction(*x.phase),
    a.VariableAction: lambda x: a.VariableAction(x.variable, 1.0),
    a.ParameterAction: lambda x: a.ParameterAction(*x.parameter),
    c.SimulationTimeCondition: lambda x: c.SimulationTimeCondition(x.time),
    c.StoryboardElementStateCondition: lambda x: c.StoryboardElementStateCondition(x.earlier),
    c.RelativeDistanceCondition: lambda x: c.RelativeDistanceCondition(_towards(x), 30.0, "lessOrEqual", _measure(x)),
    c.TimeToCollisionCondition: lambda x: c.TimeToCollisionCondition(3.0, _towards(x), None, "lessOrEqual", _ALONG),
    c.TimeHeadwayCondition: lambda x: c.TimeHeadwayCondition(_towards(x), 2.0, "lessOrEqual", _ALONG),
    c.ReachPositionCondition: lambda x: c.ReachPositionCondition(x.place(), 2.0),
    c.DistanceCondition: lambda x: c.DistanceCondition(x.place(), 10.0),
    c.TraveledDistanceCondition: lambda x: c.TraveledDistanceCondition(AHEAD),
    c.SpeedCondition: lambda x: c.SpeedCondition(x.cruise, "greaterThan"),
    c.TrafficSignalCondition: lambda x: c.TrafficSignalCondition(x.light, "green"),
    c.TrafficSignalControllerCondition: lambda x: c.TrafficSignalControllerCondition(*x.phase),
    c.VariableCondition: lambda x: c.VariableCondition(x.variable, 1.0),
    c.ParameterCondition: lambda x: c.ParameterCondition(*x.parameter),
    c.AngleCondition: lambda x: c.AngleCondition(np.pi / 2, np.pi / 18),
    p.WorldPosition: Context.place,
    p.NetworkPosition: lambda x: x.on_lane(p.NetworkPosition),
    p.LanePosition: lambda x: x.on_lane(p.LanePosition),
    p.RoadPosition: lambda x: x.on_lane(p.RoadPosition),
    p.Route: lambda x: p.Route((x.place(0.0), x.place())),
    p.Trajectory: lambda x: p.Trajectory(p.Spline((x.place(),))),
    p.Polyline: lambda x: p.Polyline((p.Vertex(x.place(0.0)), p.Vertex(x.place()))),
    p.Clothoid: lambda x: p.Clothoid(x.place(0.0), 0.0, 0.0, AHEAD),
    p.ClothoidSegment: lambda x: p.ClothoidSegment(0.0, 0.0, AHEAD),
    p.Nurbs: lambda x: p.Nurbs(2, (p.ControlPoint(x.place(0.0)), p.ControlPoint(x.place())), (0.0, 0.0, 1.0, 1.0)),
    story.Parameter: lambda x: story.Parameter(f"variable{len(x.scene.storyboard.variables) + 1}", 0.0),
    story.Phase: lambda x: story.Phase("red", 10.0, (a.TrafficSignalStateAction(x.light, "red"),)),
}
"""Any other kind starts with the plainest value for each field that it must have."""
_ASKED_OF_THE_EGO = (c.RelativeDistanceCondition, c.TimeToCollisionCondition, c.TimeHeadwayCondition)

Starter = Callable[[Context], Any]
USUAL_ACTIONS: dict[str, Starter] = {
    "Change &Speed": _STARTS[a.SpeedAction],
    "S&top": lambda x: do.stop()[0],
    "Change Lane &Left": _lane_change(1),
    "Change Lane &Right": _lane_change(-1),
    "Keep a &Gap": _STARTS[a.LongitudinalDistanceAction],
    "Hand to &Diffusion": _STARTS[a.ActivateControllerAction],
}


def title(kind: type) -> str:
    return TITLES.get(kind) or spaced(kind.__name__).capitalize()


def kinds_in(hint: Any) -> list[Any]:
    """The members of a union but None, in the order in which they are offered."""
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    order = {kind: place for place, kind in enumerate(TITLES)}
    return sorted((each for each in members if each is not NoneType), key=lambda each: order.get(each, len(order)))


def action_kinds(actor: int | None) -> list[type]:
    return kinds_in(a.GlobalAction if actor is None else a.PrivateAction | a.GlobalAction)


hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def blank(hint: Any, context: Context, name: str = "") -> Any:
    """A new value of that type, for a field of that name."""
    kind = kinds_in(hint)[0]
    if kind in _STARTS:
        return _STARTS[kind](context)
    if get_origin(kind) is Literal:
        return "greaterThan" if name == "rule" else get_args(kind)[0]
    if get_origin(kind) is tuple:
        return (blank(get_args(kind)[0], context),)
    if isinstance(kind, type) and is_dataclass(kind):
        needed = (each.name for each in fields(kind) if each.default is each.default_factory is MISSING)
        return kind(**{field: blank(hints(kind)[field], context, field) for field in needed})
    if name in ("entity", "master"):
        return context.other
    return {float: 1.0, int: 0, bool: False, str: name}[kind]


def new_condition(kind: type, context: Context) -> c.Condition:
    test = blank(kind, context)
    asked = EGO if isinstance(test, _ASKED_OF_THE_EGO) else context.own
    return c.Condition(test, (asked,) if isinstance(test, c.EntityCondition) else ())


def _first(items: Iterable[T], what: str) -> T:
    for item in items:
        return item
    raise LatentWorldError(f"that needs {what}, and the scene has none")
