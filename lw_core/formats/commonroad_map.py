"""A CommonRoad scenario's lanelets, signs, lights and fixed obstacles as a road network."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from lw_core.formats.commonroad_xml import number, outlines, points, pose, references
from lw_core.formats.log_maps import between, check_lines, finished, painted_once
from lw_core.formats.reading import child, child_text
from lw_core.roads.completing import crossing_lanes, linked, possible_limit
from lw_core.roads.routes import turning
from lw_core.roads.samples import Relief
from lw_core.roads.stop_lines import Control, States, program, with_signals
from lw_core.roads.surfaces import areas_of, polygon
from lw_core.scene.roads.network import CARRIAGEWAY, Area, Lane, LaneKind, Marking, RoadNetwork, SignalState
from lw_core.scene.roads.reference import MarkingKind
from lw_core.scene.scene import Side
from lw_core.scene.track import turned

_KINDS: dict[str, LaneKind] = {
    "sidewalk": "sidewalk",
    "bicycleLane": "biking",
    "shoulder": "shoulder",
    "parking": "parking",
    "border": "border",
    "restricted": "restricted",
    "restricted_area": "restricted",
}
_MARKINGS: dict[str, MarkingKind] = {
    "dashed": "broken",
    "broad_dashed": "broken",
    "solid": "solid",
    "broad_solid": "solid",
    "solid_solid": "solid solid",
    "dashed_dashed": "broken broken",
    "solid_dashed": "solid broken",
    "dashed_solid": "broken solid",
}
_COLOURS: dict[str, SignalState] = {
    "red": "red",
    "redYellow": "red",
    "yellow": "amber",
    "green": "green",
    "inactive": "off",
}
_LIMIT_SIGNS = ("274", "274.1", "R2-1", "r301", "3.24", "R15", "C43", "B14", "Ρ-32", "B31")
_STOP_LINE_SIGNS: dict[str, Literal["stop", "yield"]] = {
    **dict.fromkeys(("206", "R1-1", "R1-3", "r2"), "stop"),
    **dict.fromkeys(("205", "R1-2", "r1"), "yield"),
}
"""Each country's number for the sign."""
_STRAIGHT = np.pi / 6


def is_boundary(obstacle: Element) -> bool:
    return (obstacle.findtext("type") or "").strip() == "roadBoundary"


def road_network(root: Element, step_seconds: float, side: Side) -> RoadNetwork:
    elements = root.findall("lanelet")
    edges = {each: (points(child(each, "leftBound")), points(child(each, "rightBound"))) for each in elements}
    fixed = list(_fixed_obstacles(root))
    lines = [edge for pair in edges.values() for edge in pair]
    check_lines(lines)
    relief = Relief(np.concatenate([np.empty((0, 3)), *lines]))
    check_lines([*lines, *(relief.under(outline) for _, outline in fixed)])
    outline = {each: np.concatenate([left, right[::-1]]) for each, (left, right) in edges.items()}
    crosswalks = {each: None for each in elements if "crosswalk" in _types(each)}
    lanelets = [each for each in elements if each not in crosswalks]
    signs = {sign.attrib["id"]: sign for sign in root.iterfind("trafficSign")}
    junction = {
        name: intersection.attrib["id"]
        for intersection in root.iterfind("intersection")
        for name in references(intersection, *(f"incoming/successors{way}" for way in ("Left", "Straight", "Right")))
    }
    network = linked(_lane(each, *edges[each], signs, junction) for each in lanelets)
    lights = {light.attrib["id"]: light for light in root.iterfind("trafficLight")}
    kept = {each: network.lanes[each.attrib["id"]] for each in lanelets if each.attrib["id"] in network.lanes}
    controls = [
        control
        for each, lane in kept.items()
        for control in _controls(each, lane, network, signs, lights, step_seconds)
    ]
    areas = [Area(each.attrib["id"], "crossing", outline[each]) for each in crosswalks if len(outline[each]) > 2]
    for kind in ("building", "island"):
        areas += areas_of(shapely.union_all([polygon(shape) for own, shape in fixed if own == kind]), kind, relief)
    network = replace(with_signals(network, controls), markings=_markings(kept, edges), areas=tuple(areas))
    road = [polygon(outline[each]) for each, lane in kept.items() if lane.kind in CARRIAGEWAY]
    inner = crossing_lanes(network) | {lane.id for each, lane in kept.items() if "intersection" in _types(each)}
    return finished(network, road=road, inner=inner, relief=relief, side=side)


def _types(lanelet: Element) -> list[str]:
    return [(kind.text or "").strip() for kind in lanelet.iterfind("laneletType")]


def _signs(lanelet: Element, signs: Mapping[str, Element]) -> Iterator[tuple[str, Element]]:
    """The country's number of each sign that holds on a lanelet, and its element."""
    for name in references(lanelet, "trafficSignRef", "stopLine/trafficSignRef"):
        for part in signs[name].iterfind("trafficSignElement") if name in signs else ():
            yield child_text(part, "trafficSignID"), part


def _lane(
    lanelet: Element, left: np.ndarray, right: np.ndarray, signs: Mapping[str, Element], junction: Mapping[str, str]
) -> Lane:
    name, (centre, width) = lanelet.attrib["id"], between(left, right, paired=True)
    limits = [number(sign, "additionalValue", np.inf) for code, sign in _signs(lanelet, signs) if code in _LIMIT_SIGNS]
    limit = min([number(lanelet, "speedLimit", np.inf), *limits])
    return Lane(
        id=name,
        kind=next((_KINDS[kind] for kind in _types(lanelet) if kind in _KINDS), "driving"),
        centre=centre,
        width=width,
        speed_limit=possible_limit(limit),
        successors=tuple(references(lanelet, "successor")),
        left=next(iter(references(lanelet, "adjacentLeft")), None),
        right=next(iter(references(lanelet, "adjacentRight")), None),
        junction=junction.get(name),
    )


def _markings(
    lanelets: Mapping[Element, Lane], edges: Mapping[Element, tuple[np.ndarray, np.ndarray]]
) -> tuple[Marking, ...]:
    styles = (
        (edge, (lanelet.findtext(f"{bound}/lineMarking") or "").strip())
        for lanelet in lanelets
        for bound, edge in zip(("leftBound", "rightBound"), edges[lanelet], strict=True)
    )
    return painted_once(Marking(edge, _MARKINGS[style]) for edge, style in styles if style in _MARKINGS)


def _controls(
    lanelet: Element,
    lane: Lane,
    network: RoadNetwork,
    signs: Mapping[str, Element],
    lights: Mapping[str, Element],
    step_seconds: float,
) -> list[Control]:
    """Lights for single directions go to the lanes that turn that way. A sign holds where there is no light."""
    line = np.concatenate([np.empty((0, 3)), *map(points, lanelet.iterfind("stopLine"))])
    s = float(np.nan_to_num(lane.line.locate(line.mean(0))[0]).clip(0, lane.length)) if len(line) else lane.length
    own = [
        lights[name] for name in references(lanelet, "trafficLightRef", "stopLine/trafficLightRef") if name in lights
    ]
    if not own:
        kinds = [_STOP_LINE_SIGNS[code] for code, _ in _signs(lanelet, signs) if code in _STOP_LINE_SIGNS]
        return [Control(lane.id, s, kind) for kind in kinds[:1]]
    directions = {light: (light.findtext("direction") or "all").strip().lower() for light in own}
    chosen = {}
    for name in lane.successors:
        turn = turning(network.lanes[name])
        way = "straight" if abs(turn) < _STRAIGHT else "left" if turn > 0 else "right"
        chosen[name] = max(own, key=lambda light: (way in directions[light], directions[light] == "all"))
    if len(set(chosen.values())) <= 1:
        return [Control(lane.id, s, "light", *_program(next(iter(chosen.values()), own[0]), step_seconds))]
    return [Control(name, 0.0, "light", *_program(light, step_seconds)) for name, light in chosen.items()]


def _program(light: Element, step_seconds: float) -> tuple[States, float | None]:
    phases = [
        (number(phase, "duration") * step_seconds, _COLOURS[child_text(phase, "color")])
        for phase in light.iterfind("cycle/cycleElement")
    ]
    if not phases or (light.findtext("active") or "").strip() in ("false", "0"):
        return ((0.0, "off"),), None
    return program(phases, number(light, "cycle/timeOffset", 0.0) * step_seconds)


def _fixed_obstacles(root: Element) -> Iterator[tuple[Any, np.ndarray]]:
    """The kind of area that each is, and its outline (N, 2)."""
    for element in root:
        if element.tag == "environmentObstacle":
            kind = "island" if child_text(element, "type") == "median_strip" else "building"
            yield from ((kind, outline) for outline in outlines(child(element, "shape")))
        elif element.tag in ("obstacle", "staticObstacle") and is_boundary(element):
            x, y, yaw = pose(child(element, "initialState"))
            yield from (
                ("island", turned(outline, yaw) + np.array([x, y])) for outline in outlines(child(element, "shape"))
            )
