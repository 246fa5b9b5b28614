"""CommonRoad scenarios, in the 2018b and 2020a XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.commonroad_map import is_boundary, road_network
from lw_core.formats.commonroad_xml import number, outlines, pose
from lw_core.formats.driving_side import side_in_country
from lw_core.formats.logs import Log, Record, log_scene
from lw_core.formats.reading import child, read_xml
from lw_core.formats.request import Request
from lw_core.roads.queries import lane_at
from lw_core.roads.routes import lanes_ahead
from lw_core.scene.actor import Intent
from lw_core.scene.classes import TYPICAL_SIZE, Label, vehicle_class
from lw_core.scene.edits import MAX_START_SPEED
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.scene.track import turned, wrap

_CLASSES = {
    "truck": Label.TRUCK,
    "bus": Label.BUS,
    "train": Label.BUS,
    "motorcycle": Label.MOTORCYCLE,
    "bicycle": Label.BICYCLE,
    "pedestrian": Label.PEDESTRIAN,
    "constructionZone": Label.BARRIER,
}
_SAME_PLACE_M, _SAME_YAW = 0.5, 0.2
"""An obstacle that starts this close to the planning problem's state is its vehicle."""


def read(path: Path, request: Request) -> Scene:
    root = read_xml(path)
    seconds, name = float(root.attrib["timeStepSize"]), root.get("benchmarkID", path.stem)
    if not 0 < seconds < MAX_SECONDS:
        raise ValueError(f"its time step is {seconds:g} s")
    interval, side = seconds * RATE, request.side or side_in_country(name.removeprefix("C-")[:3])
    roads = road_network(root, seconds, side)
    tags = ("obstacle", "dynamicObstacle", "staticObstacle")
    obstacles = [element for element in root if element.tag in tags and not is_boundary(element)]
    last = max((number(entry, "time") for element in obstacles for entry in _entries(element)), default=0.0)
    records = {element: _record(element, interval, last) for element in obstacles}
    notes, ego = ["The source has no box heights, so each actor has its class's typical height."], None
    if interval != 1:
        notes.append(f"Its steps of {seconds:g} s were resampled to {1 / RATE:g} s.")
    if any(element.find("occupancySet") is not None for element in obstacles):
        notes.append("An obstacle with an occupancy set goes through the middles of its occupancies.")
    if phantoms := len(root.findall("phantomObstacle")):
        notes.append(f"Phantom obstacles were left out: {phantoms} in all.")
    if (start := root.find("planningProblem/initialState")) is not None:
        if twin := [element for element in obstacles if _starts_as(element, start)]:
            ego = records[twin[0]]
            notes.append(f"Obstacle {ego.name} starts at the planning problem's state, so it is the ego.")
        else:
            ego = records[start] = _placeholder(start, roads, last * interval)
            notes.append("The ego is the planning problem's. It keeps its lane and speed until the scene is animated.")
    log = Log("CommonRoad", name, list(records.values()), roads, ego, interval, side, notes)
    return log_scene(log, path, request)


def _is_static(obstacle: Element) -> bool:
    return obstacle.tag == "staticObstacle" or (obstacle.findtext("role") or "").strip() == "static"


def _starts_as(obstacle: Element, start: Element) -> bool:
    first = child(obstacle, "initialState")
    dx, dy, turn = np.subtract(pose(first), pose(start))
    together = np.hypot(dx, dy) < _SAME_PLACE_M and abs(wrap(turn)) < _SAME_YAW
    return bool(together and number(first, "time") == number(start, "time", 0.0) and not _is_static(obstacle))


def _placeholder(start: Element, roads: RoadNetwork, last: float) -> Record:
    """It goes on along its lane, or straight ahead if it is in none, until step `last`."""
    x, y, yaw = pose(start)
    speed = float(np.clip(np.nan_to_num(number(start, "velocity")), 0, MAX_START_SPEED))
    steps = np.arange(int(np.clip(np.nan_to_num(last), 0, MAX_SECONDS * RATE)) + 1)
    way = speed * steps / RATE
    xy, yaws = (x, y) + turned([1.0, 0.0], yaw) * way[:, None], np.full(len(steps), yaw)
    place = lane_at(roads, (x, y), yaw, reach=2.5)
    if place and np.cos(askew := wrap(yaw - place.lane.line.heading(place.s))) > np.cos(np.pi / 4):
        line = lanes_ahead(roads, place.lane, place.s + way[-1]).line
        along = line.position(place.s + way, place.t)[:, :2]
        xy, yaws = along - along[0] + (x, y), line.heading(place.s + way)
        yaws = yaws + askew * np.exp(-way / TYPICAL_SIZE[Label.CAR][0])
        yaws += yaw - yaws[0]
    states = np.column_stack([xy, np.full(len(steps), np.nan), yaws])
    return Record("ego", Label.CAR, TYPICAL_SIZE[Label.CAR], steps, states, Intent(speed=speed))


def _entries(obstacle: Element) -> list[Element]:
    """Its states and occupancies. Some writers repeat the initial state as the first of those."""
    first = child(obstacle, "initialState")
    later = [*obstacle.iterfind("trajectory/state"), *obstacle.iterfind("occupancySet/occupancy")]
    return [first, *later[bool(later) and number(later[0], "time") == number(first, "time") :]]


def _record(obstacle: Element, interval: float, last: float) -> Record:
    shape, entries = child(obstacle, "shape"), _entries(obstacle)
    centre, (length, width), angle = _box(shape)
    boxes: list[tuple[float, float, float]] = []
    for entry in entries:
        if entry.tag == "occupancy":
            boxes.append(_occupied(child(entry, "shape"), boxes[-1]))
            continue
        x, y, yaw = pose(entry)
        if (semi := shape.find("semiTrailerTruckShape")) is not None:
            centre, (length, width), angle = _articulated(semi, number(entry, "hitchAngle", 0.0))
        dx, dy = turned(centre, yaw)
        boxes.append((x + dx, y + dy, yaw + angle))
    times, states = np.array([number(entry, "time") for entry in entries]), np.insert(boxes, 2, np.nan, axis=1)
    if _is_static(obstacle) and last > times[0]:
        times, states = np.array([times[0], last]), states[[0, 0]]
    label = _CLASSES.get((obstacle.findtext("type") or "").strip()) or vehicle_class(length, None)
    steady = _is_static(obstacle) or entries[-1].tag == "occupancy"
    size = (length, width, TYPICAL_SIZE[label][2])
    return Record(obstacle.attrib["id"], label, size, times * interval, states, steady=steady)


def _box(shape: Element) -> tuple[np.ndarray, list[float], float]:
    """The centre, the length and width, and the angle of the box around a shape."""
    angle = number(shape, "rectangle/orientation", 0.0)
    corners = turned(np.concatenate(outlines(shape)), -angle)
    return turned((corners.min(0) + corners.max(0)) / 2, angle), np.ptp(corners, axis=0).tolist(), angle


def _occupied(shape: Element, before: tuple[float, float, float]) -> tuple[float, float, float]:
    """The middle of an occupancy. Unless that is a rectangle, it faces the way that it came."""
    (x, y), _, yaw = _box(shape)
    if shape.find("rectangle") is None:
        dx, dy = x - before[0], y - before[1]
        yaw = float(np.arctan2(dy, dx)) if np.hypot(dx, dy) > 0.05 else before[2]
    return x, y, yaw


def _articulated(semi: Element, hitch_angle: float) -> tuple[np.ndarray, list[float], float]:
    """One box from a truck's nose to its trailer's tail, as `_box` gives it."""
    truck, trailer = child(semi, "truckShape/truckDims"), child(semi, "trailerDims")
    nose = number(truck, "length") / 2 - number(semi, "truckShape/originXShift")
    rear_axle = nose - number(truck, "length") + number(truck, "distFromRearToRearAxle")
    hitch = rear_axle + number(truck, "distFromRearAxleToHitch")
    towed = number(trailer, "length") - number(trailer, "distFromFrontToHitch")
    tail = np.array([hitch, 0.0]) - turned([towed, 0.0], hitch_angle)
    size = [nose - hitch + towed, max(number(truck, "width"), number(trailer, "width"))]
    return np.mean([tail, (nose, 0.0)], axis=0), size, float(np.arctan2(-tail[1], nose - tail[0]))
