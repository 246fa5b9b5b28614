"""Junctions' controls, crossings, bays and ramps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building.assembly import CROSSING_REACH, ramps_of
from lw_core.roads.building.axes import axis_of
from lw_core.roads.building.control import check_setting
from lw_core.roads.building.nodes import junction_near
from lw_core.roads.building.numbering import undrawn
from lw_core.roads.building.paths import near
from lw_core.roads.building.roadside import CROSSING_WIDTHS
from lw_core.roads.building.sections import HAND, within
from lw_core.scene.roads.network import Area, RoadNetwork
from lw_core.scene.roads.plan import DrawnBays, DrawnCrossing, DrawnRamp, JunctionSetting, Place, SignalProgram
from lw_core.scene.scene import Scene
from lw_core.voxels.road_edits.edit import RoadEdit, changed, drawn_road, place, rebased, replanned

PICK_REACH = 10.0
"""How far from the given place a thing may be, in metres."""

Item = TypeVar("Item")


@RoadEdit
def set_junction(scene: Scene, at: Place, control: str | None = None, **changes: Any) -> RoadNetwork:
    """Set the control of the drawn junction nearest to `at`, or other fields of its `JunctionSetting`.

    A `program` alone also gives it signals.
    """
    network, at = scene.roads, place(at)
    if not (key := junction_near(network, at)):
        raise LatentWorldError(f"there is no junction of a drawn road {near(complex(*at))}")
    own = [each for each in network.plan.junctions if junction_near(network, each.at) == key]
    if "program" in changes:
        changes["program"], control = _program(changes["program"]), control or "signals"
    if changes.get("main_road") is not None:
        road = drawn_road(scene, changes["main_road"])
        if str(road.id) not in key.partition("#")[0].split("+"):
            raise LatentWorldError(f"road {road.id} does not meet the junction {near(complex(*at))}")
    changes |= {"control": control} if control else {}
    changes |= {"crossings": bool(changes["crossings"])} if "crossings" in changes else {}
    setting = changed(own[-1] if own else JunctionSetting(network.drawn.places[key]), changes, "a junction")
    check_setting(setting)
    return replanned(scene, junctions=(*(each for each in network.plan.junctions if each not in own), setting))


def _program(program: Any) -> SignalProgram:
    if not isinstance(program, SignalProgram):
        raise LatentWorldError("a junction's program must be a SignalProgram")
    greens: Any = program.green
    return replace(program, green=tuple(greens) if isinstance(greens, Sequence) else (greens,))


@RoadEdit
def add_crossing(scene: Scene, at: Place, width: float = 4.0) -> RoadNetwork:
    """Across the road at `at`, drawn or not."""
    at = place(at)
    if not within(width, *CROSSING_WIDTHS):
        raise LatentWorldError("a crossing must be {:g} to {:g} m wide".format(*CROSSING_WIDTHS))
    network = replanned(scene, crossings=(*scene.roads.plan.crossings, DrawnCrossing(at, float(width))))
    if len(network.crossings) == len(scene.roads.crossings):
        raise LatentWorldError(f"there is no road to cross within {CROSSING_REACH:g} m of ({at[0]:.0f}, {at[1]:.0f})")
    return network


@RoadEdit
def remove_crossing(scene: Scene, at: Place) -> RoadNetwork:
    area = _picked(scene.roads.crossings, at, "crossing")
    if _imported(scene, area):
        return _without_area(scene, area)
    _, kind, index = area.id.split("/")
    if kind != "drawn":
        raise LatentWorldError("that crossing belongs to its junction; turn the junction's crossings off")
    return replanned(scene, crossings=_but(scene.roads.plan.crossings, int(index)))


@RoadEdit
def add_bays(scene: Scene, road: int, start: Place, end: Place, angle: float = math.pi / 2) -> RoadNetwork:
    """A row beside a drawn road, on the side that `start` lies on. An `angle` of 0 is parallel parking."""
    if not within(angle, -math.inf, math.inf):
        raise LatentWorldError("the angle of bays must be a number of radians")
    row = DrawnBays(drawn_road(scene, road).id, place(start), place(end), float(angle))
    network = replanned(scene, bays=(*scene.roads.plan.bays, row))
    if len(network.bays) <= len(scene.roads.bays):
        raise LatentWorldError(f"no bay fits beside road {road} {near(complex(*row.start))}")
    return network


@RoadEdit
def remove_bays(scene: Scene, at: Place) -> RoadNetwork:
    """The drawn row that has a bay at `at`, or one imported bay."""
    area = _picked(scene.roads.bays, at, "bay")
    if _imported(scene, area):
        return _without_area(scene, area)
    return replanned(scene, bays=_but(scene.roads.plan.bays, int(area.id.split("/")[2])))


@RoadEdit
def add_ramp(scene: Scene, road: int, at: Place, kind: Literal["on", "off"], length: float = 120.0) -> RoadNetwork:
    """On the side of a drawn road that `at` lies on. Its lane runs `length` metres from there, or up to there."""
    if not isinstance(kind, str) or not within(length, -math.inf, math.inf):
        raise LatentWorldError("a ramp needs a kind, 'on' or 'off', and a length in metres")
    ramp = DrawnRamp(drawn_road(scene, road).id, place(at), kind, float(length))
    return replanned(scene, ramps=(*scene.roads.plan.ramps, ramp))


@RoadEdit
def remove_ramp(scene: Scene, at: Place) -> RoadNetwork:
    """The one whose road or lane is nearest to `at`."""
    plan, point = scene.roads.plan, complex(*place(at))
    distances = []
    for ramp in ramps_of(plan, {road.id: axis_of(road, scene.side) for road in plan.roads}):
        main, low, high = ramp.extent
        lane = main.spot(min(max(main.nearest(point), low), high), ramp.lane.way)
        beside = lane.moved(left=main.kerb * HAND[scene.side])
        distances.append(min(ramp.axis.distance(point), abs(beside.point - point)))
    if min(distances, default=math.inf) > 2 * PICK_REACH:
        raise LatentWorldError(f"there is no ramp {near(point)}")
    return replanned(scene, ramps=_but(plan.ramps, distances.index(min(distances))))


def _picked(areas: list[Area], at: Place, what: str) -> Area:
    point = shapely.Point(place(at))
    distances = [shapely.MultiPoint(area.outline[:, :2]).convex_hull.distance(point) for area in areas]
    if min(distances, default=math.inf) > PICK_REACH:
        raise LatentWorldError(f"there is no {what} {near(complex(point.x, point.y))}")
    return areas[distances.index(min(distances))]


def _imported(scene: Scene, area: Area) -> bool:
    return area in undrawn(scene.roads).areas


def _without_area(scene: Scene, area: Area) -> RoadNetwork:
    base = undrawn(scene.roads)
    return rebased(scene, replace(base, areas=tuple(each for each in base.areas if each is not area)))


def _but(items: tuple[Item, ...], index: int) -> tuple[Item, ...]:
    return items[:index] + items[index + 1 :]
