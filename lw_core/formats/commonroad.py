"""CommonRoad scenarios, in the 2018b and 2020a XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.logs import Log, Record, centre_line, log_scene
from lw_core.formats.reading import read_xml
from lw_core.formats.request import Request
from lw_core.scene.actor import Intent
from lw_core.scene.classes import TYPICAL_SIZE, Label, vehicle_class
from lw_core.scene.edits import MAX_START_SPEED
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned
from lw_core.voxels.roadbed import RoadMap

_CLASSES = {
    "truck": Label.TRUCK,
    "bus": Label.BUS,
    "train": Label.BUS,
    "motorcycle": Label.MOTORCYCLE,
    "bicycle": Label.BICYCLE,
    "pedestrian": Label.PEDESTRIAN,
    "constructionZone": Label.BARRIER,
    "roadBoundary": Label.BARRIER,
}
_LEFT_HAND = ("AUS", "GBR", "HKG", "IDN", "IND", "IRL", "JPN", "MYS", "NZL", "SGP", "THA", "ZAF")


def read(path: Path, request: Request) -> Scene:
    root = read_xml(path)
    interval, name = float(root.attrib["timeStepSize"]) * RATE, root.get("benchmarkID", path.stem)
    road_map = RoadMap()
    for lanelet in root.iterfind("lanelet"):
        left, right = (_points(_child(lanelet, side)) for side in ("leftBound", "rightBound"))
        kinds = {kind.text for kind in lanelet.iterfind("laneletType")}
        (road_map.walks if "sidewalk" in kinds else road_map.areas).append(np.concatenate([left, right[::-1]]))
        if not kinds & {"sidewalk", "crosswalk"}:
            road_map.lanes.append(centre_line(left, right))
    obstacles = [element for element in root if element.tag in ("obstacle", "dynamicObstacle", "staticObstacle")]
    last = max((_number(state, "time") for element in obstacles for state in _states(element)), default=0.0)
    records = [_record(element, interval, last) for element in obstacles]
    notes, ego = ["The source has no heights: the ground is flat, and each actor has its class's typical height."], None
    if interval != 1:
        notes.append(f"Its steps of {interval / RATE:g} s were resampled to {1 / RATE:g} s.")
    if (start := root.find("planningProblem/initialState")) is not None:
        intent = Intent(speed=float(np.clip(np.nan_to_num(_number(start, "velocity")), 0, MAX_START_SPEED)))
        ego = Record("ego", Label.CAR, TYPICAL_SIZE[Label.CAR], np.zeros(1), np.array([_state(start)]), intent)
        records.append(ego)
        notes.append("The ego is the planning problem's. It has a start speed but no path until the scene is animated.")
    left_hand = name.removeprefix("C-").startswith(_LEFT_HAND)
    log = Log("CommonRoad", name, records, road_map, ego, interval, "left" if left_hand else "right", notes)
    return log_scene(log, path, request)


def _record(element: Element, interval: float, last: float) -> Record:
    times = np.array([_number(state, "time") for state in _states(element)])
    states = np.array([_state(state) for state in _states(element)])
    static = element.tag == "staticObstacle" or element.findtext("role") == "static"
    if static and last > times[0]:
        times, states = np.array([times[0], last]), states[[0, 0]]
    shape = _child(element, "shape")[0]
    if shape.tag == "polygon":
        outline = _points(shape)[:, :2]
        centre, (length, width) = (outline.min(0) + outline.max(0)) / 2, np.ptp(outline, axis=0).tolist()
    else:
        centre = np.array([_number(shape, f"center/{axis}", 0.0) for axis in "xy"])
        diameter = 2 * _number(shape, "radius", np.nan)
        length, width = _number(shape, "length", diameter), _number(shape, "width", diameter)
    states[:, :2] += turned(centre, states[:, 3])
    states[:, 3] += _number(shape, "orientation", 0.0)
    label = _CLASSES.get(element.findtext("type", "").strip()) or vehicle_class(length, None)
    return Record(
        element.attrib["id"], label, (length, width, TYPICAL_SIZE[label][2]), times * interval, states, steady=static
    )


def _states(element: Element) -> list[Element]:
    return [_child(element, "initialState"), *element.iterfind("trajectory/state")]


def _state(state: Element) -> tuple[float, float, float, float]:
    """An uncertain position is a region, and an uncertain angle an interval; their middles are taken."""
    position = _child(state, "position")
    points = [*position.iter("point"), *position.iter("center")] or [_child(position, "point")]
    x, y = (sum(_number(point, axis) for point in points) / len(points) for axis in "xy")
    return x, y, np.nan, _number(state, "orientation", 0.0)


def _points(element: Element) -> np.ndarray:
    return np.array([(_number(point, "x"), _number(point, "y"), np.nan) for point in element.iterfind("point")])


def _number(element: Element, name: str, default: float | None = None) -> float:
    """A number, written plainly, as <exact> or as the two ends of an interval."""
    if default is not None and element.find(name) is None:
        return default
    parts = list(_child(element, name)) or [_child(element, name)]
    return sum(float(part.text or "") for part in parts) / len(parts)


def _child(element: Element, name: str) -> Element:
    if (child := element.find(name)) is None:
        raise KeyError(f"<{name}> in a <{element.tag}>")
    return child
