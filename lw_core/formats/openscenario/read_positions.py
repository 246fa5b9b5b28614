"""Positions, routes and trajectories."""

from typing import Literal

from lw_core.formats.openscenario.nodes import Node
from lw_core.scene.storyboard import positions
from lw_core.scene.storyboard.expressions import plus
from lw_core.scene.storyboard.positions import Orientation, Position, Route, RouteStrategy, Trajectory

RELATIVE_FROM = 3
"""The minor version from which an Orientation with no type is relative."""


def position(holder: Node) -> Position:
    node = holder.only()
    number, orientation = node.number, _orientation(node.find("Orientation"))
    match node.tag:
        case "WorldPosition":
            origin, z = node.context.origin, number("z", None)
            x, y = plus(number("x"), -origin.x), plus(number("y"), -origin.y)
            return positions.WorldPosition(x, y, number("h", None), None if z is None else plus(z, -origin.z))
        case "RelativeWorldPosition":
            return positions.RelativeWorldPosition(node.actor(), number("dx"), number("dy"), orientation)
        case "RelativeObjectPosition":
            return positions.RelativeObjectPosition(node.actor(), number("dx"), number("dy"), orientation)
        case "RoadPosition":
            return positions.RoadPosition(node.text("roadId"), number("s"), number("t"), orientation)
        case "RelativeRoadPosition":
            return positions.RelativeRoadPosition(node.actor(), number("ds"), number("dt"), orientation)
        case "LanePosition":
            road, lane = node.text("roadId"), node.whole("laneId")
            return positions.LanePosition(road, lane, number("s"), number("offset", 0.0), orientation)
        case "RelativeLanePosition":
            along_lane = "dsLane" in node.element.attrib
            ds, offset = number("dsLane" if along_lane else "ds", 0.0), number("offset", 0.0)
            return positions.RelativeLanePosition(
                node.actor(), node.whole("dLane"), ds, offset, orientation, along_lane
            )
        case "RoutePosition":
            return _route_position(route(node.child("RouteRef")), node.child("InRoutePosition").only(), orientation)
        case "TrajectoryPosition":
            line = trajectory(node.child("TrajectoryRef"))
            return positions.TrajectoryPosition(line, number("s"), number("t", 0.0), orientation)
    node.refuse()


def route(holder: Node) -> Route:
    node = holder.entry("Route").allow("Waypoint")
    waypoints = node.all("Waypoint")
    if any(waypoint.text("routeStrategy", "") == "random" for waypoint in waypoints):
        node.refuse('routeStrategy="random"')
    strategies = tuple(waypoint.choice("routeStrategy", RouteStrategy, "shortest") for waypoint in waypoints)
    strategies = () if set(strategies) == {"shortest"} else strategies
    places = tuple(position(waypoint.child("Position")) for waypoint in waypoints)
    return Route(places, node.text("name", "route"), node.flag("closed", False), strategies)


def trajectory(holder: Node) -> Trajectory:
    node = holder.entry("Trajectory")
    return Trajectory(_shape(node.child("Shape").only()), node.text("name", "trajectory"), node.flag("closed", False))


def stated_times(line: Trajectory) -> list[bool]:
    """For each point that can have a time, whether it has."""
    times: list[float | None] = []
    match shape := line.shape:
        case positions.Polyline():
            times = [vertex.time for vertex in shape.vertices]
        case positions.Clothoid():
            times = [shape.start_time, shape.stop_time]
        case positions.ClothoidSpline():
            times = [*(segment.time_start for segment in shape.segments), shape.time_end]
        case positions.Nurbs():
            times = [point.time for point in shape.control_points]
    return [time is not None for time in times]


def _orientation(node: Node | None) -> Orientation | None:
    if node is None:
        return None
    usual = "relative" if node.document.minor >= RELATIVE_FROM else "absolute"
    relative = node.choice("type", Literal["relative", "absolute"], usual) == "relative"
    return Orientation(node.number("h", 0.0), relative, node.number("p", 0.0), node.number("r", 0.0))


def _route_position(way: Route, node: Node, orientation: Orientation | None) -> Position:
    match node.tag:
        case "FromCurrentEntity":
            return positions.RoutePosition(way, entity=node.actor(), orientation=orientation)
        case "FromRoadCoordinates":
            return positions.RoutePosition(way, node.number("pathS"), node.number("t"), orientation=orientation)
        case "FromLaneCoordinates":
            s, offset = node.number("pathS"), node.number("laneOffset", 0.0)
            return positions.RoutePosition(way, s, offset, node.whole("laneId"), orientation=orientation)
    node.refuse()


def _shape(node: Node) -> positions.Polyline | positions.Clothoid | positions.ClothoidSpline | positions.Nurbs:
    match node.tag:
        case "Polyline":
            vertices = node.allow("Vertex").all("Vertex")
            return positions.Polyline(
                tuple(
                    positions.Vertex(position(each.child("Position")), each.number("time", None)) for each in vertices
                )
            )
        case "Clothoid":
            return positions.Clothoid(
                position=position(node.child("Position")),
                curvature=node.number("curvature"),
                curvature_prime=node.number("curvaturePrime", node.number("curvatureDot", 0.0)),
                length=node.number("length"),
                start_time=node.number("startTime", None),
                stop_time=node.number("stopTime", None),
            )
        case "ClothoidSpline":
            return positions.ClothoidSpline(
                tuple(map(_segment, node.allow("ClothoidSplineSegment"))), node.number("timeEnd", None)
            )
        case "Nurbs":
            points = tuple(
                positions.ControlPoint(
                    position(each.child("Position")), each.number("time", None), each.number("weight", 1.0)
                )
                for each in node.all("ControlPoint")
            )
            return positions.Nurbs(
                node.whole("order"), points, tuple(knot.number("value") for knot in node.all("Knot"))
            )
    node.refuse()


def _segment(node: Node) -> positions.ClothoidSegment:
    start = node.allow("PositionStart").find("PositionStart")
    return positions.ClothoidSegment(
        curvature_start=node.number("curvatureStart"),
        curvature_end=node.number("curvatureEnd"),
        length=node.number("length"),
        h_offset=node.number("hOffset", 0.0),
        time_start=node.number("timeStart", None),
        position=position(start) if start else None,
    )
