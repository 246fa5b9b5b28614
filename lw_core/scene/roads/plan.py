"""Roads as a designer draws them, or as a seed plans them. Lanes, junctions and markings are built from these.

These values hash by content, so building can keep whatever an edit leaves alone.
"""

from dataclasses import dataclass
from typing import Literal

from lw_core.scene.lattice import FLOOR

Place = tuple[float, float]
Control = Literal["priority", "signals", "stop", "roundabout"]


@dataclass(frozen=True)
class CrossSection:
    """From the middle outwards, the same on both sides. Widths are in metres, and 0 leaves a strip out."""

    lanes: int = 1
    """In the direction in which the road was drawn."""
    oncoming: int = 1
    lane_width: float = 3.5
    median: float = 0.0
    cycle_lane: float = 0.0
    parking: float = 0.0
    shoulder: float = 0.0
    verge: float = 0.0
    sidewalk: float = 2.5
    speed_limit: float | None = 50 / 3.6
    """In m/s."""
    markings: bool = True


@dataclass(frozen=True)
class RoadPoint:
    x: float
    y: float
    radius: float | None = None
    """Of the bend that rounds this corner. None is as wide as fits in the nearer halves of its two sides."""
    z: float = FLOOR


@dataclass(frozen=True)
class DrawnRoad:
    """Straight from point to point, with its corners rounded.

    The line is the middle of the median, or between the two directions, or the middle of a one-way road's lanes.
    """

    id: int
    points: tuple[RoadPoint, ...]
    section: CrossSection = CrossSection()


@dataclass(frozen=True)
class SignalProgram:
    """Opposite arms have green together, the main road's first. Times are in seconds."""

    green: tuple[float, ...] = (20.0, 15.0)
    """For each phase in turn. The last also holds for any further phases."""
    amber: float | None = None
    """None suits the speed limit."""
    all_red: float | None = None
    """None is long enough to clear the junction."""
    offset: float = 0.0
    """How far into its cycle the program is at time 0."""
    split: bool = False
    """Each arm has a phase of its own."""


@dataclass(frozen=True)
class JunctionSetting:
    """For the junction that forms nearest to `at`. One with no setting has priority for its main road."""

    at: Place
    control: Control = "priority"
    radius: float | None = None
    """Of a roundabout's lane."""
    crossings: bool = False
    """On every arm."""
    main_road: int | None = None
    """None is the widest of those that run straight through, and of equals the first drawn."""
    program: SignalProgram = SignalProgram()


@dataclass(frozen=True)
class DrawnCrossing:
    """Across the road that is nearest to `at`."""

    at: Place
    width: float = 4.0


@dataclass(frozen=True)
class DrawnBays:
    """A row beside a road, on the side of it on which `start` lies, as far as `end`."""

    road: int
    start: Place
    end: Place
    angle: float = 1.5707963267948966
    """Between a parked vehicle and the road: 0 is parallel."""


@dataclass(frozen=True)
class DrawnRamp:
    """Joins or leaves a road at `at`, on the side of it on which that lies, along a lane that is `length` long."""

    road: int
    at: Place
    kind: Literal["on", "off"]
    length: float = 120.0


@dataclass(frozen=True)
class LaneCorrection:
    """A change to one lane of a drawn road. It lapses once an edit has made another lane of the one with that id."""

    lane: str
    was: str
    """The kind that the lane had."""
    at: Place
    """Its middle."""
    change: Literal["reverse", "delete", "kind", "speed_limit", "connect"]
    to: str = ""
    """The new kind, or the lane that it is connected to."""
    speed_limit: float | None = None


@dataclass(frozen=True)
class OpenEnd:
    """Where a road stops. A road that is drawn from `point` is linked to its lanes."""

    point: tuple[float, float, float]
    heading: float
    """Outwards."""
    section: CrossSection
    """Looking outwards: what a road needs to carry its lanes and its median on."""
    lanes: tuple[str, ...]
    """The driving lanes that end or begin there."""
    road: int | None = None
    """The drawn road that it is an end of."""


@dataclass(frozen=True)
class RoadPlan:
    roads: tuple[DrawnRoad, ...] = ()
    junctions: tuple[JunctionSetting, ...] = ()
    crossings: tuple[DrawnCrossing, ...] = ()
    bays: tuple[DrawnBays, ...] = ()
    ramps: tuple[DrawnRamp, ...] = ()
    corrections: tuple[LaneCorrection, ...] = ()
