"""Places, routes and trajectories. A position places an actor's reference point: see `Entity.center`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Orientation:
    """Relative angles count from the lane's or the trajectory's direction, or from the actor that is referred to."""

    h: float = 0.0
    relative: bool = True
    p: float = 0.0
    r: float = 0.0


@dataclass(frozen=True)
class WorldPosition:
    """In the scene's world frame. Actors stand on the road, and `z` only tells a bridge from what is under it."""

    x: float
    y: float
    h: float | None = None
    z: float | None = None


@dataclass(frozen=True)
class RelativeWorldPosition:
    entity: int
    dx: float
    dy: float
    orientation: Orientation | None = None


@dataclass(frozen=True)
class RelativeObjectPosition:
    """Along that actor's own axes."""

    entity: int
    dx: float
    dy: float
    orientation: Orientation | None = None


@dataclass(frozen=True)
class RoadPosition:
    road: str
    s: float
    t: float
    orientation: Orientation | None = None


@dataclass(frozen=True)
class RelativeRoadPosition:
    """It faces along the road's s."""

    entity: int
    ds: float
    dt: float
    orientation: Orientation | None = None


@dataclass(frozen=True)
class LanePosition:
    """By OpenDRIVE's ids, with `s` and `offset` along the road's axes. It faces as the lane's traffic does."""

    road: str
    lane: int
    s: float
    offset: float = 0.0
    orientation: Orientation | None = None


@dataclass(frozen=True)
class NetworkPosition:
    """Ours, for any network: `s` along the centre of `Scene.roads.lanes[lane]`, and `offset` to its left."""

    lane: str
    s: float
    offset: float = 0.0
    orientation: Orientation | None = None


@dataclass(frozen=True)
class RelativeLanePosition:
    """Along the road's axes, whichever way that actor faces. A lane with no road has its own axes."""

    entity: int
    d_lane: int
    ds: float
    offset: float = 0.0
    orientation: Orientation | None = None
    along_lane: bool = False
    """`ds` is the standard's dsLane: along the lane's centre, in the direction that the actor faces. `offset` is
    then to that lane's left, and the position faces as its own lane's traffic does, not along the road's s."""


@dataclass(frozen=True)
class Route:
    """A way through its waypoints."""

    waypoints: tuple[Position, ...]
    name: str = "route"
    closed: bool = False
    strategies: tuple[RouteStrategy, ...] = ()
    """For the way to each waypoint. With none, each way is the shortest."""


@dataclass(frozen=True)
class RoutePosition:
    """`s` counts from the first waypoint. `t` is from the middle of `lane`, if given. An `entity` replaces both."""

    route: Route
    s: float = 0.0
    t: float = 0.0
    lane: int | None = None
    entity: int | None = None
    orientation: Orientation | None = None


@dataclass(frozen=True)
class Vertex:
    position: Position
    time: float | None = None


@dataclass(frozen=True)
class Polyline:
    vertices: tuple[Vertex, ...]


@dataclass(frozen=True)
class Clothoid:
    position: Position
    curvature: float
    curvature_prime: float
    length: float
    start_time: float | None = None
    stop_time: float | None = None


@dataclass(frozen=True)
class ClothoidSegment:
    """Without a position it continues the segment before it, or the actor's pose."""

    curvature_start: float
    curvature_end: float
    length: float
    h_offset: float = 0.0
    time_start: float | None = None
    position: Position | None = None


@dataclass(frozen=True)
class ClothoidSpline:
    segments: tuple[ClothoidSegment, ...]
    time_end: float | None = None


@dataclass(frozen=True)
class ControlPoint:
    position: Position
    time: float | None = None
    weight: float = 1.0


@dataclass(frozen=True)
class Nurbs:
    order: int
    control_points: tuple[ControlPoint, ...]
    knots: tuple[float, ...]


@dataclass(frozen=True)
class Spline:
    """Ours, for a drawn path: a smooth curve from where the actor is, and the way that it faces, through the points."""

    points: tuple[Position, ...]
    reverse: bool = False


@dataclass(frozen=True)
class Trajectory:
    shape: Polyline | Clothoid | ClothoidSpline | Nurbs | Spline
    name: str = "trajectory"
    closed: bool = False


@dataclass(frozen=True)
class TrajectoryPosition:
    trajectory: Trajectory
    s: float
    t: float = 0.0
    orientation: Orientation | None = None


Position = (
    WorldPosition
    | RelativeWorldPosition
    | RelativeObjectPosition
    | RoadPosition
    | RelativeRoadPosition
    | LanePosition
    | NetworkPosition
    | RelativeLanePosition
    | RoutePosition
    | TrajectoryPosition
)
RouteStrategy = Literal["shortest", "fastest", "leastIntersections"]
CoordinateSystem = Literal["entity", "lane", "road", "trajectory", "world"]
