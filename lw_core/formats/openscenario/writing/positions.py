"""Positions, routes and trajectories as XML. They are already in the source's frame, and in the written map's ids."""

from dataclasses import dataclass, field
from itertools import chain, repeat
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.openscenario.writing.draft import Draft, Inexpressible, node
from lw_core.scene.storyboard import positions
from lw_core.scene.storyboard.positions import Orientation, Position, Route, Trajectory


@dataclass(frozen=True)
class TrackPosition(positions.WorldPosition):
    """A pose from a track, which also has a pitch and a roll."""

    p: float = 0.0
    r: float = 0.0


@dataclass(frozen=True, eq=False)
class TrackPolyline(positions.Polyline):
    """Vertices are nearly all of a file, so these stay an array until they are streamed into it."""

    rows: np.ndarray = field(kw_only=True)  # (T, 7): time, x, y, z, h, p, r


def position(place: Position, draft: Draft, tag: str = "Position") -> Element:
    return node(tag, _position(place, draft))


def route(way: Route, draft: Draft) -> Element:
    places = way.waypoints * 2 if len(way.waypoints) == 1 else way.waypoints
    strategies = chain(way.strategies, repeat("shortest"))
    waypoints = (node("Waypoint", position(place, draft), routeStrategy=next(strategies)) for place in places)
    return node("Route", *waypoints, name=way.name, closed=way.closed)


def trajectory(line: Trajectory, draft: Draft) -> Element:
    return node("Trajectory", node("Shape", _shape(line.shape, draft)), name=line.name, closed=line.closed)


def _position(place: Position, draft: Draft) -> Element:
    facing = _orientation(getattr(place, "orientation", None))
    entity = draft.titles.get(getattr(place, "entity", -1))
    match place:
        case positions.WorldPosition():
            return node("WorldPosition", **vars(place))
        case positions.RelativeWorldPosition() | positions.RelativeObjectPosition():
            return node(type(place).__name__, facing, entityRef=entity, dx=place.dx, dy=place.dy)
        case positions.RoadPosition():
            return node("RoadPosition", facing, roadId=place.road, s=place.s, t=place.t)
        case positions.RelativeRoadPosition():
            return node("RelativeRoadPosition", facing, entityRef=entity, ds=place.ds, dt=place.dt)
        case positions.LanePosition():
            return node("LanePosition", facing, roadId=place.road, laneId=place.lane, s=place.s, offset=place.offset)
        case positions.RelativeLanePosition():
            if place.along_lane and draft.minor < 1:
                draft.do_without("dsLane", "ds stands for it")
            ahead = {"dsLane" if place.along_lane and draft.minor else "ds": place.ds}
            return node(
                "RelativeLanePosition", facing, entityRef=entity, dLane=place.d_lane, offset=place.offset, **ahead
            )
        case positions.RoutePosition():
            way = node("RouteRef", route(place.route, draft))
            return node("RoutePosition", way, facing, node("InRoutePosition", _in_route(place, entity)))
        case positions.TrajectoryPosition():
            draft.need(1, "TrajectoryPosition")
            line = node("TrajectoryRef", trajectory(place.trajectory, draft))
            return node("TrajectoryPosition", facing, line, s=place.s, t=place.t)
    raise Inexpressible(draft.lacks(type(place).__name__))


def _orientation(facing: Orientation | None) -> Element | None:
    if facing is None:
        return None
    return node("Orientation", type="relative" if facing.relative else "absolute", h=facing.h, p=facing.p, r=facing.r)


def _in_route(place: positions.RoutePosition, entity: str | None) -> Element:
    if entity:
        return node("FromCurrentEntity", entityRef=entity)
    if place.lane is None:
        return node("FromRoadCoordinates", pathS=place.s, t=place.t)
    return node("FromLaneCoordinates", pathS=place.s, laneId=place.lane, laneOffset=place.t)


def _shape(shape: object, draft: Draft) -> Element:
    match shape:
        case TrackPolyline():
            draft.polylines.append(shape.rows)
            return node("Polyline")
        case positions.Polyline():
            vertices = shape.vertices * 2 if len(shape.vertices) == 1 else shape.vertices
            return node("Polyline", *(_vertex(each, number, draft) for number, each in enumerate(vertices)))
        case positions.Clothoid():
            return node(
                "Clothoid",
                position(shape.position, draft),
                curvature=shape.curvature,
                **{"curvaturePrime" if draft.minor else "curvatureDot": shape.curvature_prime},
                length=shape.length,
                startTime=shape.start_time,
                stopTime=shape.stop_time,
            )
        case positions.ClothoidSpline():
            draft.need(3, "ClothoidSpline")
            return node("ClothoidSpline", *(_segment(each, draft) for each in shape.segments), timeEnd=shape.time_end)
        case positions.Nurbs():
            points = (
                node("ControlPoint", position(each.position, draft), time=each.time, weight=each.weight)
                for each in shape.control_points
            )
            return node("Nurbs", *points, *(node("Knot", value=knot) for knot in shape.knots), order=shape.order)
    raise Inexpressible(draft.lacks("path that passes through places beside other actors"))


def _vertex(vertex: positions.Vertex, number: int, draft: Draft) -> Element:
    """1.0 wants a time even where nothing reads it."""
    time = number if vertex.time is None and draft.minor < 1 else vertex.time
    return node("Vertex", position(vertex.position, draft), time=time)


def _segment(segment: positions.ClothoidSegment, draft: Draft) -> Element:
    return node(
        "ClothoidSplineSegment",
        position(segment.position, draft, "PositionStart") if segment.position else None,
        curvatureStart=segment.curvature_start,
        curvatureEnd=segment.curvature_end,
        length=segment.length,
        hOffset=segment.h_offset,
        timeStart=segment.time_start,
    )
