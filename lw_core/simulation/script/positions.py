"""From each kind of position to a place in the world."""

import math
from functools import partial, singledispatch

from lw_core.errors import LatentWorldError
from lw_core.roads.reference_line import lane_edges, reference, road_position, section_at
from lw_core.scene.classes import Label
from lw_core.scene.storyboard import positions
from lw_core.scene.storyboard.positions import Orientation, Position, RouteStrategy
from lw_core.simulation.script.body import Body
from lw_core.simulation.script.lanes import Chooser, Spot
from lw_core.simulation.script.paths import in_frame
from lw_core.simulation.script.routes import Itinerary
from lw_core.simulation.script.stage import Stage
from lw_core.simulation.script.trajectories import Curve, Place, sampled


@singledispatch
def resolve(position: Position, stage: Stage) -> Place:
    raise LatentWorldError(f"{type(position).__name__} is not a position")


def resolve_for(body: Body, position: Position, stage: Stage) -> Place:
    """Where it puts that actor. A distance along the road takes the actor's own route before the other's."""
    if isinstance(position, positions.RelativeLanePosition):
        return _relative_lane(position, stage, body.chooser)
    if isinstance(position, positions.RelativeRoadPosition):
        return _relative_road(position, stage, body.chooser)
    return resolve(position, stage)


def spot_of(place: Place, stage: Stage) -> Spot | None:
    return place.spot or stage.lanes.locate(place.x, place.y, place.z, place.yaw if place.stated else math.nan)


def itinerary(
    waypoints: list[Place], stage: Stage, closed: bool = False, strategies: tuple[RouteStrategy, ...] = ()
) -> Itinerary:
    spots = [spot for place in waypoints if (spot := spot_of(place, stage))]
    if not spots or len(spots) < len(waypoints):
        raise LatentWorldError("a route's waypoints must be on the road")
    keeps_lane = any(body.bound for body in stage.bodies.values())
    return Itinerary(stage.lanes, spots, closed, strategies, keeps_lane)


def route_of(route: positions.Route, stage: Stage) -> Itinerary:
    return itinerary([resolve(waypoint, stage) for waypoint in route.waypoints], stage, route.closed, route.strategies)


def curve_of(trajectory: positions.Trajectory, stage: Stage, body: Body | None = None, smooth: bool = False) -> Curve:
    place = partial(resolve_for, body) if body else resolve
    samples = sampled(trajectory, partial(place, stage=stage), outset(body) if body else None, smooth)
    return Curve(samples, stage.lanes, body.z if body else math.nan)


def outset(body: Body) -> Place:
    """Where a path starts. A person turns on the spot, and so need not set out the way that they face."""
    return place_of(body)._replace(stated=body.actor.label != Label.PEDESTRIAN)


def place_of(body: Body) -> Place:
    return Place(body.x, body.y, body.z, body.yaw, stated=True)


def _oriented(place: Place, orientation: Orientation | None) -> Place:
    if orientation is None:
        return place
    return place._replace(yaw=orientation.h + place.yaw * orientation.relative, stated=True)


def _in_lane(spot: Spot, orientation: Orientation | None, way: int = 1) -> Place:
    x, y, z, heading, _ = spot.sample()
    return _oriented(Place(x, y, z, heading + math.pi * (way < 0), spot=spot), orientation)


@resolve.register
def _world(position: positions.WorldPosition, stage: Stage) -> Place:
    z = math.nan if position.z is None else position.z
    return Place(position.x, position.y, z, position.h or 0.0, stated=position.h is not None)


@resolve.register
def _relative_world(position: positions.RelativeWorldPosition, stage: Stage) -> Place:
    body = stage.present(position.entity)
    return _oriented(Place(body.x + position.dx, body.y + position.dy, body.z, body.yaw), position.orientation)


@resolve.register
def _relative_object(position: positions.RelativeObjectPosition, stage: Stage) -> Place:
    body = stage.present(position.entity)
    dx, dy = in_frame(position.dx, position.dy, -body.yaw)
    return _oriented(Place(body.x + dx, body.y + dy, body.z, body.yaw), position.orientation)


@resolve.register
def _road(position: positions.RoadPosition, stage: Stage) -> Place:
    road = stage.lanes.road(position.road)
    s = min(max(position.s, 0.0), road.length)
    x, y, z = road_position(road, s, position.t).tolist()
    edges = lane_edges(road, road.sections[section_at(road, s)], s)
    # On an edge, the lane on the side of the road's own traffic is taken.
    numbers = sorted((number for number in edges if number), reverse=road.side == "left")
    spot = None
    if numbers:
        number = min(numbers, key=lambda n: round(max(min(edges[n]) - position.t, position.t - max(edges[n]), 0), 6))
        middle = stage.lanes.on_road(road.id, number, s)
        spot = Spot(middle.path, *middle.path.project(x, y, middle.s))
    return _oriented(Place(x, y, z, float(reference(road, s)[1]), spot=spot), position.orientation)


@resolve.register
def _relative_road(position: positions.RelativeRoadPosition, stage: Stage, choose: Chooser | None = None) -> Place:
    body = stage.present(position.entity)
    path, s, t = body.lane_spot()
    beside = Spot(path, s, t + position.dt * path.flip)
    spot = stage.lanes.along_road(beside, position.ds * path.flip, choose or body.chooser)
    return _in_lane(spot, position.orientation, spot.path.flip)


@resolve.register
def _lane(position: positions.LanePosition, stage: Stage) -> Place:
    if not round(position.lane):
        return _road(positions.RoadPosition(position.road, position.s, position.offset, position.orientation), stage)
    spot = stage.lanes.on_road(position.road, round(position.lane), position.s, position.offset)
    return _in_lane(spot, position.orientation)


@resolve.register
def _network(position: positions.NetworkPosition, stage: Stage) -> Place:
    start = Spot(stage.lanes.path(position.lane), 0.0, position.offset)
    return _in_lane(stage.lanes.along(start, position.s), position.orientation)


@resolve.register
def _relative_lane(position: positions.RelativeLanePosition, stage: Stage, choose: Chooser | None = None) -> Place:
    body, lanes = stage.present(position.entity), stage.lanes
    own, way = body.occupied()
    flip, middle, choose = own.path.flip, Spot(own.path, own.s, 0.0), choose or body.chooser
    if position.along_lane:
        ahead = lanes.along(middle, position.ds * way, choose)
    else:
        ahead = lanes.along_road(middle, position.ds * flip, choose)
    (path, s, _), sense = lanes.across(ahead, round(position.d_lane) * flip)
    left, facing = (sense, 1) if position.along_lane else (flip * sense, path.flip)
    return _in_lane(Spot(path, s, position.offset * left), position.orientation, facing)


@resolve.register
def _route(position: positions.RoutePosition, stage: Stage) -> Place:
    if position.entity is not None:
        body = stage.present(position.entity)
        return _in_lane(body.lane_spot(), position.orientation, body.way)
    spot = route_of(position.route, stage).spot(position.s)
    road, s = spot.path.road, spot.path.flip * spot.path.axis(spot.s)
    if road is None:
        return _in_lane(Spot(spot.path, spot.s, position.t), position.orientation)
    if position.lane is not None:
        return _lane(positions.LanePosition(road, position.lane, s, position.t, position.orientation), stage)
    return _road(positions.RoadPosition(road, s, position.t, position.orientation), stage)


@resolve.register
def _trajectory(position: positions.TrajectoryPosition, stage: Stage) -> Place:
    curve = curve_of(position.trajectory, stage)
    x, y, z, heading, _ = curve.at(min(max(position.s, 0.0), curve.length))
    dx, dy = in_frame(0.0, position.t, -heading)
    return _oriented(Place(x + dx, y + dy, z, heading), position.orientation)
