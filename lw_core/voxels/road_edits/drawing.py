"""Adding, reshaping and deleting roads."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import Bend, course, drawn_road_of, open_ends, with_plan
from lw_core.roads.building.attachments import is_on, reshaped
from lw_core.roads.building.axes import MOST_POINTS, axis_of
from lw_core.roads.building.corrections import vouched_for
from lw_core.roads.building.numbering import undrawn, whole_lane
from lw_core.roads.building.paths import near
from lw_core.roads.building.removal import without_road
from lw_core.roads.building.sections import check_section
from lw_core.roads.building.sketching import UNKNOWN, PointLike
from lw_core.roads.queries import locate
from lw_core.scene.lattice import FLOOR, VOXEL
from lw_core.scene.roads.network import CARRIAGEWAY, RoadNetwork
from lw_core.scene.roads.plan import CrossSection, DrawnRoad, Place, RoadPlan, RoadPoint
from lw_core.scene.scene import Scene
from lw_core.voxels.road_edits.edit import Correction, RoadEdit, changed, drawn_road, place, rebased, replanned

EXTEND_REACH = 20.0
"""How far from the given place the end of a road may be, in metres."""
_ROAD_REACH = 10.0
_STREET = CrossSection()


def next_road_id(scene: Scene) -> int:
    """The id that `add_road` gives."""
    return max((road.id for road in scene.roads.plan.roads), default=0) + 1


def road_points(scene: Scene, points: Iterable[PointLike]) -> tuple[RoadPoint, ...]:
    """A point with no height takes that of the road or the ground there, or else that of the points beside it."""
    if not isinstance(points, Iterable) or isinstance(points, str):
        raise LatentWorldError("a road needs a list of points")
    given = [_road_point(point) for point in points]
    if not 1 <= len(given) <= MOST_POINTS:
        raise LatentWorldError(f"a road needs 2 to {MOST_POINTS} points")
    heights = np.array([_height(scene, point) if math.isnan(point.z) else point.z for point in given])
    known = ~np.isnan(heights)
    along = np.cumsum([0.0, *(math.hypot(b.x - a.x, b.y - a.y) for a, b in pairwise(given))])
    filled = np.interp(along, along[known], heights[known]) if known.any() else np.full(len(given), _level(scene))
    return tuple(replace(point, z=z) for point, z in zip(given, np.where(known, heights, filled).tolist(), strict=True))


def _road_point(point: Any) -> RoadPoint:
    x, y = place((point.x, point.y) if isinstance(point, RoadPoint) else point)
    z = point.z if isinstance(point, RoadPoint) else point[2] if len(point) > 2 else UNKNOWN
    radius = point.radius if isinstance(point, RoadPoint) else None
    if (
        not isinstance(z, Real)
        or not isinstance(radius, Real | None)
        or not (isinstance(point, RoadPoint) or len(point) <= 3)
    ):
        raise LatentWorldError("a road's point is an x, a y and perhaps a z, or a RoadPoint")
    return RoadPoint(x, y, None if radius is None else float(radius), float(z))


def _height(scene: Scene, point: RoadPoint) -> float:
    z = float(locate(scene.roads, (point.x, point.y), kinds=CARRIAGEWAY, reach=_ROAD_REACH).z)
    ground = scene.background.ground_height(point.x, point.y) if math.isnan(z) else z
    # Voxels give a height only to the nearest layer, which should not tilt a level road.
    if math.isnan(z) and ground is not None and abs(ground - _level(scene)) < VOXEL:
        return _level(scene)
    return UNKNOWN if ground is None else ground


def _level(scene: Scene) -> float:
    z = scene.ego.first_pose.z - scene.ego.size[2] / 2
    return FLOOR if abs(z - FLOOR) < VOXEL else z


@RoadEdit
def add_road(scene: Scene, points: Iterable[PointLike], section: CrossSection = _STREET) -> RoadNetwork:
    """A road through those points, with its corners rounded. Junctions form where it meets others."""
    check_section(section)
    return replanned(
        scene, roads=(*scene.roads.plan.roads, DrawnRoad(next_road_id(scene), road_points(scene, points), section))
    )


@RoadEdit
def set_plan(scene: Scene, plan: RoadPlan) -> RoadNetwork:
    """Replace all that is drawn, in one edit."""
    if not isinstance(plan, RoadPlan):
        raise LatentWorldError("the plan must be a RoadPlan")
    return with_plan(scene.roads, plan, scene.side)


@RoadEdit
def set_road(
    scene: Scene, road: int, points: Iterable[PointLike] | None = None, section: CrossSection | None = None
) -> RoadNetwork:
    """Give a drawn road other points, another cross-section or both.

    The roads that end on it stay joined to it, and its crossings, bays and ramps stay on it.
    """
    old = drawn_road(scene, road)
    new = DrawnRoad(old.id, old.points if points is None else road_points(scene, points), section or old.section)
    check_section(new.section)
    return replanned(scene, **vars(reshaped(scene.roads, new, scene.side)))


def _points(scene: Scene, road: int, index: int, *, between: bool = False) -> tuple[list[RoadPoint], int]:
    points = list(drawn_road(scene, road).points)
    if not isinstance(index, Integral) or not -len(points) <= index < len(points) + between:
        raise LatentWorldError(f"road {road} has {len(points)} points, so it has no point {index!r}")
    return points, index + len(points) * (index < 0)


@RoadEdit
def move_road_point(scene: Scene, road: int, index: int, x: float, y: float, z: float | None = None) -> RoadNetwork:
    """Without `z` it keeps its height."""
    points, index = _points(scene, road, index)
    points[index] = replace(points[index], x=x, y=y, z=points[index].z if z is None else z)
    return set_road.outline(scene, road, points)


@RoadEdit
def insert_road_point(scene: Scene, road: int, x: float, y: float, index: int | None = None) -> RoadNetwork:
    """It becomes point `index`. Without that it goes into the side that it is nearest to."""
    points, row = _points(scene, road, 0 if index is None else index, between=True)
    if index is None:
        sides = shapely.linestrings([[(a.x, a.y), (b.x, b.y)] for a, b in pairwise(points)])
        row = int(shapely.distance(sides, shapely.Point(place((x, y)))).argmin()) + 1
    axis = axis_of(drawn_road(scene, road), scene.side)
    points.insert(row, RoadPoint(x, y, z=axis.height(axis.nearest(complex(*place((x, y)))))))
    return set_road.outline(scene, road, points)


@RoadEdit
def delete_road_point(scene: Scene, road: int, index: int) -> RoadNetwork:
    points, index = _points(scene, road, index)
    if len(points) == 2:
        raise LatentWorldError(f"road {road} has only two points; delete the road instead")
    return set_road.outline(scene, road, points[:index] + points[index + 1 :])


@RoadEdit
def set_radius(scene: Scene, road: int, index: int, radius: float | None) -> RoadNetwork:
    """Of the bend at a point. None is as wide as fits."""
    points, index = _points(scene, road, index)
    if index in (0, len(points) - 1):
        raise LatentWorldError(f"point {index} is an end of road {road}, so it has no bend")
    points[index] = replace(points[index], radius=radius)
    return set_road.outline(scene, road, points)


@RoadEdit
def set_cross_section(scene: Scene, road: int, section: CrossSection | None = None, **changes: Any) -> RoadNetwork:
    """A whole `CrossSection`, or changes to the road's own, by the names of its fields."""
    check_section(section := section or drawn_road(scene, road).section)
    return set_road.outline(scene, road, section=changed(section, changes, "a cross-section"))


@RoadEdit
def extend_road(scene: Scene, at: Place, points: Sequence[PointLike] | Sequence[float | Bend]) -> RoadNetwork:
    """Carry on the road that stops nearest to `at`: through points, or straight ahead along lengths and bends.

    A drawn road gains the points. Any other is carried on by a new drawn road with its lanes and its median.
    """
    at = place(at)
    end = min(open_ends(scene.roads), key=lambda each: math.dist(each.point[:2], at), default=None)
    if end is None or math.dist(end.point[:2], at) > EXTEND_REACH:
        raise LatentWorldError(f"no road stops {near(complex(*at))}")
    if not isinstance(points, Iterable) or not len(legs := list[Any](points)):
        raise LatentWorldError("extending a road needs a list of points, or of lengths and bends")
    ahead = all(isinstance(leg, Real | Bend) for leg in legs)
    more = road_points(scene, course(end.point, end.heading, *legs) if ahead else [end.point, *legs])
    if end.road is None:
        return add_road.outline(scene, more, end.section)
    own = drawn_road(scene, end.road).points
    at_start = math.dist((own[0].x, own[0].y), end.point[:2]) < math.dist((own[-1].x, own[-1].y), end.point[:2])
    return set_road.outline(scene, end.road, (*more[:0:-1], *own) if at_start else (*own, *more[1:]))


@Correction
def delete_road(scene: Scene, road: int | str) -> RoadNetwork:
    """A drawn road by its id, or any road by the id of one of its lanes. An imported one goes up to its junctions."""
    network, plan = scene.roads, scene.roads.plan
    if isinstance(road, str):
        lane, base = network.lane(road), undrawn(network)
        if (name := whole_lane(road)) in base.lanes:
            return rebased(scene, vouched_for(without_road(base, base.lanes[name]), base))
        if (found := drawn_road_of(network, lane.id)) is None:
            raise LatentWorldError(
                f"lane {road} is part of a junction, a taper or a ramp; delete a road that leads to it"
            )
        road = found
    old = drawn_road(scene, road)
    rest = tuple(each for each in plan.roads if each is not old)
    return replanned(
        scene,
        roads=rest,
        crossings=tuple(
            each
            for each in plan.crossings
            if not is_on(axis_of(old, scene.side), each.at)
            or any(is_on(axis_of(other, scene.side), each.at) for other in rest)
        ),
        bays=tuple(each for each in plan.bays if each.road != road),
        ramps=tuple(each for each in plan.ramps if each.road != road),
    )
