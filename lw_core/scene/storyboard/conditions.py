"""When things happen, under OpenSCENARIO's names. An `entity` is an actor's id."""

from dataclasses import dataclass
from typing import Literal

from lw_core.scene.storyboard.expressions import Rule, Value
from lw_core.scene.storyboard.positions import CoordinateSystem, Position

ElementType = Literal["story", "act", "maneuverGroup", "maneuver", "event", "action"]
ElementState = Literal[
    "standbyState", "runningState", "completeState",
    "startTransition", "endTransition", "stopTransition", "skipTransition",
]  # fmt: skip
Direction = Literal["longitudinal", "lateral", "vertical"]


@dataclass(frozen=True)
class Measure:
    """How a distance is taken. It has no sign."""

    kind: Literal["longitudinal", "lateral", "euclidianDistance"] = "euclidianDistance"
    freespace: bool = True
    """Between boxes, and not between reference points."""
    coordinate_system: CoordinateSystem = "entity"


@dataclass(frozen=True)
class SimulationTimeCondition:
    value: float
    rule: Rule = "greaterOrEqual"


@dataclass(frozen=True)
class StoryboardElementStateCondition:
    name: str
    """It may be led by its parents' names, as in `act::event`."""
    state: ElementState = "completeState"
    element: ElementType = "event"


@dataclass(frozen=True)
class VariableCondition:
    name: str
    value: Value
    rule: Rule = "equalTo"


@dataclass(frozen=True)
class ParameterCondition:
    name: str
    value: Value
    rule: Rule = "equalTo"


@dataclass(frozen=True)
class TrafficSignalCondition:
    signal: str
    state: str


@dataclass(frozen=True)
class TrafficSignalControllerCondition:
    controller: str
    phase: str


@dataclass(frozen=True)
class SpeedCondition:
    value: float
    rule: Rule
    direction: Direction | None = None


@dataclass(frozen=True)
class RelativeSpeedCondition:
    """The triggering actor's speed less that of `entity`."""

    entity: int
    value: float
    rule: Rule
    direction: Direction | None = None


@dataclass(frozen=True)
class AccelerationCondition:
    value: float
    rule: Rule
    direction: Direction | None = None


@dataclass(frozen=True)
class StandStillCondition:
    duration: float


@dataclass(frozen=True)
class CollisionCondition:
    """With that actor, with any of that type, or else with anybody."""

    entity: int | None = None
    object_type: Literal["vehicle", "pedestrian", "miscellaneous", "external"] | None = None


@dataclass(frozen=True)
class TraveledDistanceCondition:
    value: float


@dataclass(frozen=True)
class ReachPositionCondition:
    position: Position
    tolerance: float


@dataclass(frozen=True)
class DistanceCondition:
    position: Position
    value: float
    rule: Rule = "lessThan"
    measure: Measure = Measure()


@dataclass(frozen=True)
class RelativeDistanceCondition:
    entity: int
    value: float
    rule: Rule = "lessThan"
    measure: Measure = Measure()


@dataclass(frozen=True)
class TimeHeadwayCondition:
    """It is false while `entity` is behind."""

    entity: int
    value: float
    rule: Rule = "lessThan"
    measure: Measure = Measure()


@dataclass(frozen=True)
class TimeToCollisionCondition:
    """To an actor or to a place. It is false while they are not closing."""

    value: float
    entity: int | None = None
    position: Position | None = None
    rule: Rule = "lessThan"
    measure: Measure = Measure()


@dataclass(frozen=True)
class AngleCondition:
    """With an `entity` it is the standard's RelativeAngleCondition."""

    angle: float
    tolerance: float
    angle_type: Literal["heading", "pitch", "roll"] = "heading"
    coordinate_system: CoordinateSystem = "world"
    entity: int | None = None


@dataclass(frozen=True)
class EndOfRoadCondition:
    duration: float


@dataclass(frozen=True)
class OffroadCondition:
    duration: float


ValueCondition = (
    SimulationTimeCondition
    | StoryboardElementStateCondition
    | VariableCondition
    | ParameterCondition
    | TrafficSignalCondition
    | TrafficSignalControllerCondition
)
EntityCondition = (
    SpeedCondition
    | RelativeSpeedCondition
    | AccelerationCondition
    | StandStillCondition
    | CollisionCondition
    | TraveledDistanceCondition
    | ReachPositionCondition
    | DistanceCondition
    | RelativeDistanceCondition
    | TimeHeadwayCondition
    | TimeToCollisionCondition
    | AngleCondition
    | EndOfRoadCondition
    | OffroadCondition
)


@dataclass(frozen=True)
class Condition:
    test: ValueCondition | EntityCondition
    triggering: tuple[int, ...] = ()
    """The actors that an entity condition is asked of."""
    all_of_them: bool = False
    edge: Literal["none", "rising", "falling", "risingOrFalling"] = "none"
    delay: float = 0.0
    name: str = ""


Trigger = tuple[tuple[Condition, ...], ...]
"""It fires when all conditions of any one group hold. With no group, a start fires at once and a stop never."""
