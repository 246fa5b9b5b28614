"""What actors are told to do, under OpenSCENARIO's names. An `entity` is an actor's id."""

from dataclasses import dataclass
from typing import Literal

from lw_core.scene.storyboard.expressions import Value
from lw_core.scene.storyboard.positions import CoordinateSystem, Position, Route, Trajectory

DynamicsShape = Literal["step", "linear", "cubic", "sinusoidal"]
FollowingMode = Literal["position", "follow"]


@dataclass(frozen=True)
class Dynamics:
    """How a change is made: over a time or a distance, or at a peak rate."""

    shape: DynamicsShape = "step"
    value: float = 0.0
    dimension: Literal["time", "distance", "rate"] = "time"


@dataclass(frozen=True)
class DynamicConstraints:
    """None is no limit. The rates are jerks."""

    max_speed: float | None = None
    max_acceleration: float | None = None
    max_deceleration: float | None = None
    max_acceleration_rate: float | None = None
    max_deceleration_rate: float | None = None


@dataclass(frozen=True)
class TeleportAction:
    position: Position


@dataclass(frozen=True)
class SpeedAction:
    """A negative speed reverses. With an `entity`, `value` is added to that actor's speed, or is a `factor` of it."""

    value: float
    dynamics: Dynamics = Dynamics()
    entity: int | None = None
    factor: bool = False
    continuous: bool = False


@dataclass(frozen=True)
class SpeedProfileEntry:
    speed: float
    time: float | None = None
    """Since the entry before."""


@dataclass(frozen=True)
class SpeedProfileAction:
    entries: tuple[SpeedProfileEntry, ...]
    following_mode: FollowingMode = "position"
    constraints: DynamicConstraints | None = None
    entity: int | None = None


@dataclass(frozen=True)
class LongitudinalDistanceAction:
    """Keep a distance or a time gap. Without constraints the actor is put there at once."""

    entity: int
    distance: float | None = None
    time_gap: float | None = None
    freespace: bool = True
    continuous: bool = True
    displacement: Literal["any", "trailingReferencedEntity", "leadingReferencedEntity"] = "trailingReferencedEntity"
    coordinate_system: CoordinateSystem = "entity"
    constraints: DynamicConstraints | None = None


@dataclass(frozen=True)
class FinalSpeed:
    """It is held for the last `steady_distance` or `steady_time`."""

    value: float
    relative: Literal["delta", "factor"] | None = None
    """To the master's speed."""
    steady_distance: float | None = None
    steady_time: float | None = None


@dataclass(frozen=True)
class SynchronizeAction:
    """Reach `target` just as the master reaches its own."""

    master: int
    master_target: Position
    target: Position
    final_speed: FinalSpeed | None = None
    master_tolerance: float | None = None
    tolerance: float | None = None


@dataclass(frozen=True)
class LaneChangeAction:
    """To the lane with that OpenDRIVE id or, with an `entity`, so many lanes to the left of that actor's."""

    lane: int
    dynamics: Dynamics
    entity: int | None = None
    offset: float = 0.0
    """Along the road's t axis. On a lane with no road, to the lane's left."""


@dataclass(frozen=True)
class LaneOffsetAction:
    """Along the road's t axis from the lane's middle, or to the left of the `entity`."""

    offset: float
    shape: DynamicsShape = "sinusoidal"
    max_lateral_acceleration: float | None = None
    entity: int | None = None
    continuous: bool = False


@dataclass(frozen=True)
class LateralDistanceAction:
    entity: int
    distance: float = 0.0
    freespace: bool = True
    continuous: bool = True
    displacement: Literal["any", "leftToReferencedEntity", "rightToReferencedEntity"] = "any"
    coordinate_system: CoordinateSystem = "entity"
    constraints: DynamicConstraints | None = None


@dataclass(frozen=True)
class Timing:
    """A vertex is due at its time × `scale` + `offset`, counted from the action's start or the scene's."""

    absolute: bool = False
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class FollowTrajectoryAction:
    """Without timing, speed actions set the pace."""

    trajectory: Trajectory
    timing: Timing | None = None
    following_mode: FollowingMode = "position"
    initial_distance_offset: float = 0.0


@dataclass(frozen=True)
class AssignRouteAction:
    route: Route


@dataclass(frozen=True)
class AcquirePositionAction:
    position: Position


@dataclass(frozen=True)
class ActivateControllerAction:
    """Hand the actor over, or with neither axis take it back. Any later action that moves it takes it from diffusion.

    `driver` is the code under test, in a run that has one. In any other run the script goes on.
    """

    controller: Literal["driver", "diffusion"] = "driver"
    longitudinal: bool = True
    lateral: bool = True


@dataclass(frozen=True)
class AddEntityAction:
    entity: int
    position: Position


@dataclass(frozen=True)
class DeleteEntityAction:
    entity: int


@dataclass(frozen=True)
class VariableAction:
    name: str
    value: Value
    operation: Literal["set", "add", "multiply"] = "set"


@dataclass(frozen=True)
class ParameterAction:
    """Only a ParameterCondition sees the change."""

    name: str
    value: Value
    operation: Literal["set", "add", "multiply"] = "set"


@dataclass(frozen=True)
class TrafficSignalStateAction:
    """`signal` is the id of a `Signal` or of one of its heads. `state` is a colour, or lamps as in `on;off;off`."""

    signal: str
    state: str


@dataclass(frozen=True)
class TrafficSignalControllerAction:
    controller: str
    phase: str


@dataclass(frozen=True)
class KeptAction:
    """One with no effect on motion, such as the weather or a lamp, kept to be written back."""

    kind: str
    xml: str
    """The whole GlobalAction, PrivateAction or UserDefinedAction, with its parameters and catalog entries filled in."""
    private: bool = False


ComingOrGoing = AddEntityAction | DeleteEntityAction
PrivateAction = (
    TeleportAction
    | SpeedAction
    | SpeedProfileAction
    | LongitudinalDistanceAction
    | SynchronizeAction
    | LaneChangeAction
    | LaneOffsetAction
    | LateralDistanceAction
    | FollowTrajectoryAction
    | AssignRouteAction
    | AcquirePositionAction
    | ActivateControllerAction
)
GlobalAction = (
    AddEntityAction
    | DeleteEntityAction
    | VariableAction
    | ParameterAction
    | TrafficSignalStateAction
    | TrafficSignalControllerAction
)
AnyAction = PrivateAction | GlobalAction | KeptAction
