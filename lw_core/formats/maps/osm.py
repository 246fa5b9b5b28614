"""A place on a map as a scene: its roads and buildings, and the ego in a lane."""

import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.formats.logs import Log, Record, log_scene
from lw_core.formats.maps.network import Network, from_map
from lw_core.formats.maps.paving import pave, stations
from lw_core.formats.reading import read_xml
from lw_core.formats.request import Request
from lw_core.scene.actor import Intent
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import turned
from lw_core.voxels.roadbed import RoadMap

KEPT_M = 400.0
"""How far from the ego the map's roads are kept."""
MAX_ROAD_KM = 2000
MAX_LANES = 100
MAX_SNAP_M = 100.0
RUN_UP_M = 25.0
_KEEPING_LEFT = (
    (-11.0, 50.0, 1.5, 61.0),  # Britain and Ireland
    (112.0, -48.0, 180.0, -10.0),  # Australia and New Zealand
    (129.6, 30.0, 146.0, 42.0),  # Japan
    (139.0, 42.0, 146.0, 45.6),
    (67.0, 5.0, 92.0, 28.0),  # South Asia
    (95.0, -10.0, 141.0, 5.0),  # Indonesia, Malaysia and Singapore
    (14.0, -35.0, 41.0, -17.5),  # southern Africa
)
"""West, south, east and north, in degrees."""


def read(path: Path, request: Request) -> Scene:
    root = read_xml(path)
    opendrive = root.tag.endswith("OpenDRIVE")
    if not sum(abs(float(part.get("length", 0))) for part in root.iterfind(".//{*}geometry")) <= MAX_ROAD_KM * 1000:
        raise LatentWorldError(f"{path} has more than the limit of {MAX_ROAD_KM} km of road; cut out a part of it")
    counts = (tag.get("v", "") for tag in root.iterfind("way/tag") if tag.get("k", "").startswith("lanes"))
    if any(count.strip().isdecimal() and int(count) > MAX_LANES for count in counts):
        raise LatentWorldError(f"{path} has a road with more than the limit of {MAX_LANES} lanes")
    side = request.side or (_stated_side(root) if opendrive else _local_side(root))
    request.progress(0.0, "reading the map")
    network = _network(root, opendrive, side, path)
    # OpenStreetMap has no metres of its own, so its places count from the south-west corner of its roads.
    offset = network.offset if opendrive else np.zeros(2)
    x, y, yaw = _start(network, None if request.at is None else request.at + offset, offset, path)
    lanes = [lane for lane in network.lanes if shapely.LineString(lane.points).dwithin(shapely.Point(x, y), KEPT_M)]
    paving = pave(replace(network, lanes=lanes))

    def placed(lines: list[np.ndarray]) -> list[np.ndarray]:
        return [np.column_stack([line - offset, np.full(len(line), np.nan)]) for line in lines]

    road_map = RoadMap(
        lanes=placed([lane.points for lane in lanes if lane.kind in ("driving", "turning")]),
        areas=placed(_outlines([paving.road])),
        walks=placed(_outlines([paving.sidewalk])),
        buildings=placed(_outlines(network.buildings)),
    )
    state = np.array([[x - offset[0], y - offset[1], np.nan, yaw]])
    ego = Record("ego", Label.CAR, TYPICAL_SIZE[Label.CAR], np.zeros(1), state, Intent())
    notes = [f"The ego starts at {state[0, 0]:.0f}, {state[0, 1]:.0f}. The map was laid flat, and has no traffic yet."]
    if not opendrive and not request.side:
        notes.append(f"Traffic was taken to keep {side}; if not, import again and choose the side.")
    log = Log("OpenDRIVE" if opendrive else "OpenStreetMap", path.stem, [ego], road_map, ego, side=side, notes=notes)
    return log_scene(log, path, request, KEPT_M)


def _stated_side(root: Element) -> Side:
    rules = [road.get("rule") for road in root.iterfind("{*}road")]
    return "left" if 2 * rules.count("LHT") > len(rules) else "right"


def _local_side(root: Element) -> Side:
    node = next(root.iterfind("node"), Element("node"))
    lon, lat = float(node.get("lon", 0)), float(node.get("lat", 0))
    return "left" if any(w <= lon <= e and s <= lat <= n for w, s, e, n in _KEEPING_LEFT) else "right"


def _network(root: Element, opendrive: bool, side: Side, path: Path) -> Network:
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    # netconvert stops at a signal without a type and at a direct junction. Neither has any road surface.
    for element in [*root.iterfind("road/signals"), *root.iterfind("junction[@type='direct']")]:
        del element[:]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "map.xodr" if opendrive else "map.osm")
        ElementTree(root).write(copy, "utf-8")
        try:
            network = from_map(copy, Path(folder), left_hand=side == "left")
        except LatentWorldError as error:
            raise LatentWorldError(f"cannot import {path}: {error}") from error
    if opendrive and side == "left":
        # netconvert reads every OpenDRIVE road as right-hand. The lanes are the same ones, driven the other way.
        return replace(network, lanes=[replace(lane, points=lane.points[::-1]) for lane in network.lanes])
    return network


def _start(network: Network, wish: np.ndarray | None, offset: np.ndarray, path: Path) -> list[float]:
    """The lane pose nearest to the wish or, by default, on the way into the largest junction near the map's middle."""
    lines = [shapely.LineString(lane.points) for lane in network.of_kind("driving")]
    if not sum(line.length for line in lines) <= MAX_ROAD_KM * 1000:
        raise LatentWorldError(f"{path} has more than the limit of {MAX_ROAD_KM} km of lanes; cut out a part of it")
    places = np.concatenate([np.empty((0, 3)), *(stations(line, 1.0) for line in lines)])
    if not len(places):
        raise LatentWorldError(f"{path} has no lane that a car may drive in")
    if wish is not None:
        distance = np.linalg.norm(places[:, :2] - wish, axis=1)
        if not distance.min() <= MAX_SNAP_M:
            (x0, y0), (x1, y1) = places[:, :2].min(0) - offset, places[:, :2].max(0) - offset
            extent = f"x {x0:.0f} to {x1:.0f}, y {y0:.0f} to {y1:.0f}"
            raise LatentWorldError(f"{path} has no lane within {MAX_SNAP_M:g} m of that place; its roads span {extent}")
        return places[distance.argmin()].tolist()
    target = np.median(places[:, :2], 0)
    if crossings := [junction for junction in network.junctions if junction.arms >= 3]:
        target = min(crossings, key=lambda j: np.linalg.norm(j.centre - target) - 60 * min(j.arms, 4)).centre
    ahead = places[:, :2] + turned([RUN_UP_M, 0.0], places[:, 2])
    mouths = shapely.union_all([junction.outline for junction in crossings]).buffer(5.0)
    cost = np.linalg.norm(ahead - target, axis=1) + 50 * shapely.contains_xy(mouths, places[:, :2])
    return places[cost.argmin()].tolist()


def _outlines(shapes: list[shapely.Geometry]) -> list[np.ndarray]:
    """Each polygon as one path. The way to each hole is walked there and back, so the even-odd rule ignores it."""
    outlines = []
    for part in shapely.get_parts(shapes):
        if rings := [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)]:
            outlines.append(np.concatenate([points for ring in rings for points in (ring, rings[0][:1])]))
    return outlines
