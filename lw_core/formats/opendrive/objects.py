"""Crossings, parking bays, islands, buildings and painted stop lines, from a road's <objects>."""

from collections.abc import Iterator
from typing import NamedTuple, get_type_hints
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.opendrive.attributes import number
from lw_core.formats.opendrive.user_data import stored
from lw_core.roads.reference_line import lane_edges, reference, road_position, section_at
from lw_core.scene.roads.network import Area, Marking
from lw_core.scene.roads.reference import MarkingKind, Road

MAX_AREAS = 100_000
_CORNERS_AN_AREA = 50
"""An outline counts once more for each so many corners."""
KIND_OF_OBJECT = {"crosswalk": "crossing", "parkingSpace": "bay", "building": "building", "trafficIsland": "island"}
CROSSING_SIGNAL = "1000003"
"""Some maps paint a crossing by a signal of this type."""
_AREA_KIND = get_type_hints(Area)["kind"]
SCENERY = tuple[str, tuple[float, float]]
"""The kind and the form of one of a scene's own objects."""
_PAINT = tuple[MarkingKind, str]
_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
_CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12)


class _Instances(NamedTuple):
    """Arrays (N, 1) of where an object stands and how large it is."""

    s: np.ndarray
    t: np.ndarray
    length: np.ndarray
    width: np.ndarray


def count_areas(root: Element) -> int:
    """How many areas and objects of a scene the objects would give, found without making them."""
    wanted = (element for element in root.iterfind("road/objects/object") if _kind(element))
    own = sum(bool(stored(element, "object", SCENERY)) for element in root.iterfind("road/objects/object"))
    return own + sum((sum(map(_repeats, element.findall("repeat"))) or 1) * _weight(element) for element in wanted)


def read_areas(element: Element, road: Road) -> Iterator[tuple[Element, Area]]:
    """Each area of a <road>, with the element that it comes from."""
    for each in element.iterfind("objects/object"):
        if kind := _kind(each):
            ours = stored(each, "kind", _AREA_KIND)
            shapes = [(s, t, outline) for s, t, outline in _shapes(each, road) if len(outline) > 2]
            for row, (s, t, outline) in enumerate(shapes):
                name = stored(each, "id", str) or each.get("id", "") + (f".{row}" if len(shapes) > 1 else "")
                yield each, Area(name, kind, outline if ours else _ordered(outline, kind, road, s, t))  # type: ignore[arg-type]
    for each in element.iterfind(f"signals/signal[@type='{CROSSING_SIGNAL}']"):
        s = number(each, "s")
        far = s + number(each, "value", 4.0) * (-1 if each.get("orientation") == "-" else 1)
        section = road.sections[section_at(road, s)]
        edges = lane_edges(road, section, s)
        if rims := [float(t) for lane in section.lanes if lane.id and lane.type == "driving" for t in edges[lane.id]]:
            outline = road_position(road, [s, s, far, far], np.array([min(rims), max(rims), max(rims), min(rims)]))
            yield each, Area(each.get("id", ""), "crossing", outline)


def is_free_marking(element: Element) -> bool:
    """Whether an object is a marking that we wrote, since it lies along no lane's edge."""
    return bool(stored(element, "marking", _PAINT))


def free_markings(element: Element, road: Road) -> Iterator[Marking]:
    for each in filter(is_free_marking, element.iterfind("objects/object")):
        for (points,) in _corners(each, road, _instances(each, None)):
            if len(points) > 1:
                yield Marking(points, *stored(each, "marking", _PAINT))


def painted_stop_lines(element: Element, road: Road) -> Iterator[np.ndarray]:
    """The two ends (2, 3) of each."""
    for each in element.iterfind("objects/object"):
        if "stopline" in f"{each.get('name')} {each.get('subtype')}".lower().replace("_", ""):
            for _, _, outline in _shapes(each, road, repeated=False):
                first = outline[np.linalg.norm(outline - outline[0], axis=1).argmax()]
                yield np.array([first, outline[np.linalg.norm(outline - first, axis=1).argmax()]])


def first_outline(element: Element, road: Road) -> np.ndarray:
    """The corners (N, 3) of an object's first outline, or else of its box."""
    return next(_corners(element, road, _instances(element, None)), np.empty((1, 0, 3)))[0]


def _kind(element: Element) -> str | None:
    if stored(element, "object", SCENERY):
        return None
    return stored(element, "kind", _AREA_KIND) or KIND_OF_OBJECT.get(element.get("type", ""))


def _outlines(element: Element) -> list[Element]:
    return [each for each in element.iter("outline") if each.get("outer") != "false" and len(each)]


def _weight(element: Element) -> int:
    return sum(1 + len(outline) // _CORNERS_AN_AREA for outline in _outlines(element)) or 1


def _repeats(repeat: Element) -> int:
    """A continuous object is cut into pieces."""
    return int(max(number(repeat, "length", 0.0), 0) / max(number(repeat, "distance", 0.0) or 5.0, 1e-3) + 1e-6) + 1


def _instances(element: Element, repeat: Element | None) -> _Instances:
    own = {name: number(element, name, 0.0) for name in _Instances._fields}
    if repeat is None:
        return _Instances(*(np.array([[value]]) for value in own.values()))
    span, count, distance = number(repeat, "length", 0.0), _repeats(repeat), number(repeat, "distance", 0.0)
    along = (np.arange(count) * distance if distance else (np.arange(count) + 0.5) * span / count)[:, None]
    t, length, width = (
        np.interp(along, [0, span], [number(repeat, f"{name}{end}", own[name]) for end in ("Start", "End")])
        for name in ("t", "length", "width")
    )
    length = length if distance else np.full_like(along, span / count)
    return _Instances(number(repeat, "s", own["s"]) + along, t, length, width)


def _shapes(element: Element, road: Road, repeated: bool = True) -> Iterator[tuple[float, float, np.ndarray]]:
    """The s, the t and the outline (N, 3) of each instance of an object."""
    repeats = element.findall("repeat") if repeated else []
    for places in [_instances(element, repeat) for repeat in repeats] or [_instances(element, None)]:
        for corners in _corners(element, road, places):
            for s, t, outline in zip(places.s[:, 0].tolist(), places.t[:, 0].tolist(), corners, strict=True):
                apart = np.linalg.norm(outline - np.roll(outline, -1, 0), axis=1) > 1e-4
                if apart.any() and not (repeats and s > road.length + 1e-3):
                    yield s, t, _widened(outline[apart], element)


def _corners(element: Element, road: Road, places: _Instances) -> Iterator[np.ndarray]:
    """(instances, corners, 3) for each of an object's outlines, or else for its box or its circle."""

    def placed(local: np.ndarray) -> np.ndarray:
        offset = local * np.exp(1j * (reference(road, places.s)[1] + number(element, "hdg", 0.0)))
        return road_position(road, places.s, places.t) + np.stack([offset.real, offset.imag, 0 * offset.real], -1)

    for outline in _outlines(element):
        if corners := outline.findall("cornerLocal"):
            lifted = np.array([(0.0, 0.0, number(each, "z", 0.0)) for each in corners])
            yield placed(np.array([complex(number(each, "u"), number(each, "v")) for each in corners])) + lifted
        elif corners := outline.findall("cornerRoad"):
            s, t = (
                np.array([number(each, axis) for each in corners]) + moved - number(element, axis, 0.0)
                for axis, moved in (("s", places.s), ("t", places.t))
            )
            yield road_position(road, s, t)
    if not _outlines(element):
        radius = number(element, "radius", 0.0)
        yield placed(radius * _CIRCLE if radius else places.length * _SQUARE.real + 1j * places.width * _SQUARE.imag)


def _widened(outline: np.ndarray, element: Element) -> np.ndarray:
    """A crossing can be a line, which its marking's width makes an area."""
    marking = element.find("markings/marking")
    if len(outline) != 2 or marking is None or _kind(element) != "crossing":
        return outline
    along = outline[1] - outline[0]
    aside = np.array([-along[1], along[0], 0]) * number(marking, "width", 0.0) / (2 * np.linalg.norm(along))
    return np.concatenate([outline - aside, outline[::-1] + aside])


def _ordered(outline: np.ndarray, kind: str, road: Road, s: float, t: float) -> np.ndarray:
    """With the side first that people cross along, or that a vehicle in a bay faces along."""
    if kind not in ("crossing", "bay"):
        return outline
    point, heading = reference(road, s)
    both = np.array([outline, outline[::-1]])
    sides = (np.roll(both, -1, 1) - both) @ (1, 1j, 0) * np.exp(-1j * heading)
    if kind == "crossing":
        score = np.abs(sides) + np.abs(sides.imag)
    else:
        outwards = np.sign(((outline.mean(0) @ (1, 1j, 0) - point) * np.exp(-1j * heading)).imag or t)
        forwards = 1 if road.runs_forward(int(outwards)) else -1
        score = np.abs(sides) + 0.2 * outwards * sides.imag + 0.05 * forwards * sides.real
    way, first = np.unravel_index(score.argmax(), score.shape)
    return np.roll(both[way], -first, 0)
