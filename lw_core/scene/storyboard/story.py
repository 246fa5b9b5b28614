"""The storyboard: what happens first, the stories with their events, and what came of them in the last run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from lw_core.scene.storyboard.actions import AnyAction, DynamicConstraints, TrafficSignalStateAction
from lw_core.scene.storyboard.conditions import Trigger
from lw_core.scene.storyboard.expressions import Rule, Value
from lw_core.scene.storyboard.paths import Meeting, Path

ParameterType = Literal["double", "int", "unsignedInt", "unsignedShort", "boolean", "string", "dateTime"]


@dataclass(frozen=True)
class Constraint:
    rule: Rule
    value: Value


@dataclass(frozen=True)
class Parameter:
    """A parameter or a variable. Its value can be an `Expression` of those before it."""

    name: str
    value: Value
    type: ParameterType = "double"
    constraints: tuple[tuple[Constraint, ...], ...] = ()
    """All of any one group must hold."""
    fixed: bool = False
    """Import used it for more than a number, as to choose the map or a vehicle. Only another import can change it."""


@dataclass(frozen=True)
class Entity:
    """What OpenSCENARIO says of an actor beyond its class and size. An actor need not have one."""

    actor: int
    center: tuple[float, float] = (0.0, 0.0)
    """The box's centre, ahead and to the left of the reference point, which for a vehicle is its rear axle."""
    performance: DynamicConstraints = field(default_factory=DynamicConstraints)
    bound_to_road: bool = False
    """As in other players, it follows the nearest lane whichever way it faces, and halts where the road ends.

    Otherwise one that faces across a lane, or is in none, goes straight on.
    """
    xml: str = ""
    """The imported ScenarioObject, with its parameters and catalog entries filled in. The fields above overrule it."""


@dataclass(frozen=True)
class InitAction:
    action: AnyAction
    actor: int | None = None
    """None for a global action."""


@dataclass(frozen=True)
class Action:
    does: AnyAction
    name: str = ""


@dataclass(frozen=True)
class Event:
    name: str
    actions: tuple[Action, ...]
    start: Trigger = ()
    priority: Literal["override", "parallel", "skip"] = "parallel"
    maximum_execution_count: int = 1


@dataclass(frozen=True)
class Maneuver:
    name: str
    events: tuple[Event, ...]


@dataclass(frozen=True)
class ManeuverGroup:
    name: str
    actors: tuple[int, ...]
    maneuvers: tuple[Maneuver, ...]
    select_triggering_entities: bool = False
    maximum_execution_count: int = 1


@dataclass(frozen=True)
class Act:
    name: str
    groups: tuple[ManeuverGroup, ...]
    start: Trigger = ()
    stop: Trigger = ()


@dataclass(frozen=True)
class Story:
    name: str
    acts: tuple[Act, ...]


@dataclass(frozen=True)
class Phase:
    name: str
    duration: float
    states: tuple[TrafficSignalStateAction, ...] = ()


@dataclass(frozen=True)
class SignalController:
    """Its phases repeat. The first begins `delay` seconds after that of the controller `reference`."""

    name: str
    phases: tuple[Phase, ...]
    delay: float = 0.0
    reference: str | None = None


@dataclass(frozen=True)
class Firing:
    event: int
    """Its number in `Storyboard.events()`."""
    start: float
    end: float | None = None
    """None if it was still running when the run ended."""


@dataclass(frozen=True)
class SignalChange:
    signal: str
    time: float
    state: Literal["red", "amber", "green", "off"]


@dataclass(frozen=True)
class Failure:
    """An action that could not be carried out, such as a change to a lane that is not there."""

    actor: int
    time: float
    text: str


@dataclass(frozen=True)
class Approach:
    """How near one condition came, of an event or an act that stood by and never started."""

    event: int
    """The event's number in `Storyboard.events()`. For an act, that of its first event."""
    condition: int
    """Its number in the start trigger, counted through all the groups."""
    reading: float | None = None
    """The one nearest to the condition's value. None if it compares no number, or there was never one to read."""
    time: float = 0.0
    """Of that reading."""
    held: bool = False
    """Its test was true at some moment, whatever its edge and its delay made of that."""
    of_act: bool = False


@dataclass(frozen=True)
class Outcome:
    firings: tuple[Firing, ...] = ()
    signals: tuple[SignalChange, ...] = ()
    """From its first change on, a signal no longer follows its own program."""
    failures: tuple[Failure, ...] = ()
    stopped: float | None = None
    """When the stop trigger fired."""
    approaches: tuple[Approach, ...] = ()


@dataclass(frozen=True)
class Storyboard:
    """An actor that `init` does not place starts where its track does. One that enters later is deleted in `init`."""

    init: tuple[InitAction, ...] = ()
    stories: tuple[Story, ...] = ()
    stop: Trigger = ()
    parameters: tuple[Parameter, ...] = ()
    variables: tuple[Parameter, ...] = ()
    entities: tuple[Entity, ...] = ()
    signal_controllers: tuple[SignalController, ...] = ()
    description: str = ""
    outcome: Outcome | None = None
    """Of the run that gave the scene its tracks. An edit of the storyboard clears it."""
    paths: tuple[Path, ...] = ()
    meetings: tuple[Meeting, ...] = ()
    """Each run solves these two, and writes the result among the stories."""

    def __bool__(self) -> bool:
        return bool(self.init or self.stories or self.stop or self.signal_controllers or self.paths)

    def events(self) -> Iterator[tuple[ManeuverGroup, Event]]:
        groups = (group for story in self.stories for act in story.acts for group in act.groups)
        return ((group, event) for group in groups for maneuver in group.maneuvers for event in maneuver.events)

    def entity(self, actor: int) -> Entity:
        return next((entity for entity in self.entities if entity.actor == actor), None) or Entity(actor)

    def path(self, actor: int) -> Path | None:
        return next((path for path in self.paths if path.actor == actor), None)

    def fired(self, event: str) -> list[float]:
        """The times at which the events of that name started in the last run."""
        numbers = {number for number, (_, each) in enumerate(self.events()) if each.name == event}
        return [firing.start for firing in (self.outcome or Outcome()).firings if firing.event in numbers]
