"""Signals, areas, free markings and scenery as the <signals> and <objects> of the roads that they are nearest to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial import KDTree

from lw_core.formats.opendrive.objects import KIND_OF_OBJECT
from lw_core.formats.opendrive.scenery import OBJECT_TYPES
from lw_core.formats.opendrive.signals import TYPE_OF_KIND, Program
from lw_core.formats.opendrive.user_data import user_data
from lw_core.formats.opendrive.writing.layout import Home, Layout
from lw_core.formats.xml_writing import element
from lw_core.roads.reference_line import lane_edges, reference, road_position
from lw_core.scene.objects import Kind, Objects
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Area, Marking, Signal
from lw_core.scene.roads.reference import Road
from lw_core.scene.track import turned, wrap

BUILDING_HEIGHT_M = 6.0
_OBJECT_OF_KIND = {kind: name for name, kind in KIND_OF_OBJECT.items()}
_SPACING_M, _EXACT_M, _REFINEMENTS = 2.0, 5e-4, 8
_BOX = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


class Shape(NamedTuple):
    """What becomes an object."""

    type: str
    points: np.ndarray
    closed: bool
    data: dict[str, object]


def area_shape(area: Area) -> Shape:
    return Shape(_OBJECT_OF_KIND.get(area.kind, "patch"), area.outline, True, {"kind": area.kind, "id": area.id})


def marking_shape(marking: Marking) -> Shape:
    return Shape("roadMark", marking.points, False, {"marking": (marking.kind, marking.colour)})


def objects(shapes: list[Shape], layout: Layout, ids: Iterator[str]) -> Iterator[tuple[str, Element]]:
    """Each with the id of its road."""
    feet = _feet(np.reshape([shape.points.mean(0) for shape in shapes], (-1, 3)), layout)
    for shape, (road, s, t, heading) in zip(shapes, feet, strict=True):
        offset = shape.points - road_position(road, s, t)
        local = np.column_stack([turned(offset[:, :2], -heading), offset[:, 2]]).round(4)
        height = BUILDING_HEIGHT_M if shape.type == "building" else 0.0
        corners = [element("cornerLocal", u=u, v=v, z=z, height=height) for u, v, z in local.tolist()]
        length, width = np.ptp(local[:, :2], axis=0).round(3).tolist()
        yield (
            road.id,
            element(
                "object",
                element("outline", *corners, closed=None if shape.closed else "false"),
                *(user_data(code, value) for code, value in shape.data.items()),
                id=next(ids),
                type=shape.type,
                s=s,
                t=t,
                zOffset=0.0,
                hdg=0.0,
                orientation="none",
                length=length,
                width=width,
                height=height,
            ),
        )


def scenery(things: Objects, layout: Layout, ids: Iterator[str]) -> Iterator[tuple[str, Element]]:
    """Each as a box, with the id of its road. One that no s and t can reach, as past a road's end, is an outline."""
    for row, (road, s, t, heading) in enumerate(_feet(things.position, layout)):
        kind, (length, width, height) = Kind(things.kind[row]), things.size[row].round(4).tolist()
        offset, turn = things.position[row] - road_position(road, s, t), float(wrap(things.yaw[row] - heading))
        local = turned(offset[:2], -things.yaw[row]) + _BOX * (length, width)
        corners = [element("cornerLocal", u=u, v=v, z=0.0, height=height) for u, v in local.round(5).tolist()]
        outline = [element("outline", *corners)] if np.hypot(*offset[:2]) > _EXACT_M else []
        data = user_data("object", (kind.text, things.form[row].round(4).tolist()))
        place = {"s": s, "t": t, "zOffset": round(float(offset[2]), 4), "hdg": turn, "orientation": "none"}
        size = {"length": length, "width": width, "height": height}
        yield (
            road.id,
            element("object", *outline, data, id=next(ids), type=OBJECT_TYPES[kind], name=kind.text, **place, **size),
        )


def _feet(places: np.ndarray, layout: Layout) -> Iterator[tuple[Road, float, float, float]]:
    """For each place (N, 3), the nearest road, its s and t there, and the road's heading."""
    if not len(places):
        return
    roads = [road for road in layout.roads.values() if not road.junction] or list(layout.roads.values())
    stations = [np.linspace(0, road.length, int(road.length / _SPACING_M) + 3)[1:-1] for road in roads]
    points = np.concatenate([road_position(road, s) for road, s in zip(roads, stations, strict=True)])
    owner, along = np.repeat(np.arange(len(roads)), [len(s) for s in stations]), np.concatenate(stations)
    rows = KDTree(points).query(places)[1]
    s, t, heading = along[rows], np.zeros(len(rows)), np.zeros(len(rows))
    for number in np.unique(owner[rows]):
        road, own = roads[number], owner[rows] == number
        ahead = np.zeros(own.sum())
        for _ in range(_REFINEMENTS):
            s[own] = np.clip(s[own] + ahead.clip(-_SPACING_M, _SPACING_M), 0, road.length - _EXACT_M)
            middle, heading[own] = reference(road, s[own])
            local = (places[own, :2] @ (1, 1j) - middle) * np.exp(-1j * heading[own])
            ahead, t[own] = local.real, local.imag
    yield from zip((roads[number] for number in owner[rows]), s.tolist(), t.tolist(), heading.tolist(), strict=True)


def signal_elements(signal: Signal, name: str, layout: Layout) -> Iterator[tuple[str, Element]]:
    """The signal on the road of its first lane, and a reference to it on each other road, each with that road's id."""
    by_place: dict[tuple[str, int], list[Home]] = defaultdict(list)
    for lane in signal.lanes:
        by_place[layout.homes[lane][:2]].append(layout.homes[lane])
    for row, ((road_id, section), homes) in enumerate(by_place.items()):
        road, numbers = layout.roads[road_id], sorted({home.number for home in homes})
        s = _stop_station(road, homes[0], signal.stop_line)
        edges = lane_edges(road, road.sections[section], s)
        outermost = max(numbers, key=abs)
        place = {"id": name, "s": s, "t": float(edges[outermost][1]) + np.sign(outermost)}
        place["orientation"] = "+" if road.runs_forward(numbers[0], section) else "-"
        validity = [element("validity", fromLane=number, toLane=number) for number in numbers]
        if row:
            yield road_id, element("signalReference", *validity, **place)
            continue
        light = signal.kind == "light"
        data = [user_data("id", signal.id), *([program_data(signal)] if light else [])]
        yield (
            road_id,
            element(
                "signal",
                *validity,
                *data,
                **place,
                name=signal.kind,
                dynamic="yes" if light else "no",
                zOffset=2.2,
                country="OpenDRIVE" if light else "DE",
                type=TYPE_OF_KIND[signal.kind],
                subtype="-1",
                height=0.9,
                width=0.4 if light else 0.9,
            ),
        )


def program_data(signal: Signal) -> Element:
    states = tuple((float(time), state) for time, state in signal.states)
    return user_data("program", Program(states, signal.cycle and float(signal.cycle)))


def controllers(
    lights: Iterable[tuple[str, Signal]], layout: Layout, ids: Iterator[str]
) -> Iterator[tuple[str | None, Element]]:
    """One for the lights of a junction that switch together, with that junction's id."""
    together: dict[tuple[str | None, object], list[str]] = defaultdict(list)
    for name, light in lights:
        home = layout.homes[light.lanes[0]]
        road = layout.roads[home.road]
        link = road.successor if road.runs_forward(home.number, home.section) else road.predecessor
        junction = road.junction or (link.id if link and link.kind == "junction" else None)
        together[junction, (light.states, light.cycle) if junction else name].append(name)
    for (junction, _), names in together.items():
        yield junction, element("controller", *(element("control", signalId=name) for name in names), id=next(ids))


def _stop_station(road: Road, home: Home, stop_line: np.ndarray) -> float:
    """The road's s at which a stop line crosses a lane, within the lane's section."""
    start, stop = road.span(home.section)
    s = np.linspace(start, stop, int(stop - start) + 2)
    line = Line(road_position(road, s, sum(lane_edges(road, road.sections[home.section], s)[home.number]) / 2))
    along, aside = line.locate(stop_line)
    crossing = np.interp(0.0, np.sort(aside), along[np.argsort(aside)])
    return max(min(float(np.interp(crossing, line.stations, s)), stop - 1e-3), start)
