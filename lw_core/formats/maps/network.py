"""A SUMO road network: built by netconvert from a plan or a map, and read back as lanes and junctions."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely

from lw_core.formats.maps import sumo

NETWORK = "town.net.xml"
MAP_SUFFIXES = (".xodr", ".osm")
_OPTIONS = (
    f"-o {NETWORK} --no-turnarounds --crossings.guess --walkingareas --junctions.corner-detail 8 "
    "--junctions.internal-link-detail 10 --default.junctions.radius 5 --junctions.limit-turn-speed 2.6 --flatten"
).split()
_MAP_OPTIONS = "--tls.discard-loaded --sidewalks.guess --sidewalks.guess.max-speed 20".split()


@dataclass(frozen=True, eq=False)
class Lane:
    id: str
    edge: str
    kind: str
    """driving, turning (inside a junction), parking, shoulder, sidewalk or verge."""
    points: np.ndarray  # (N, 2)
    width: float
    speed: float
    length: float


@dataclass(frozen=True, eq=False)
class Junction:
    outline: shapely.Geometry
    centre: np.ndarray
    arms: int
    """Roads that meet here: 1 at a dead end."""


@dataclass(frozen=True, eq=False)
class Network:
    lanes: list[Lane]
    onward: dict[str, list[str]]
    """The edges that a car may take after each edge."""
    junctions: list[Junction]
    roundabouts: list[np.ndarray]
    buildings: list[shapely.Geometry]
    offset: np.ndarray
    """(2,): what netconvert added to the coordinates of the map."""

    def of_kind(self, *kinds: str) -> list[Lane]:
        return [lane for lane in self.lanes if lane.kind in kinds]


def from_plan(folder: Path) -> Network:
    sumo.run("netconvert", folder, "-n", "plan.nod.xml", "-e", "plan.edg.xml", "--tls.green.time", 14, *_OPTIONS)
    return _read(folder, [])


def from_map(path: Path, folder: Path, left_hand: bool = False) -> Network:
    """The network of an OpenDRIVE or OpenStreetMap file, with the buildings of the latter.

    `left_hand` is for OpenStreetMap, which does not say which side traffic keeps to.
    """
    path = path.resolve()
    if path.suffix.lower() == ".xodr":
        sumo.run("netconvert", folder, "--opendrive-files", path, *_OPTIONS, *_MAP_OPTIONS)
        return _read(folder, [])
    tidy = "--keep-edges.by-vclass passenger --remove-edges.isolated --geometry.remove --junctions.join".split()
    tidy += ["--default.lanewidth", "3.5"]
    sumo.run("netconvert", folder, "--osm-files", path, *_OPTIONS, *_MAP_OPTIONS, *tidy, *["--lefthand"] * left_hand)
    sumo.run("polyconvert", folder, "--osm-files", path, "--net-file", NETWORK, "-o", "shapes.xml")
    shapes = ElementTree.parse(folder / "shapes.xml").iterfind("poly")
    return _read(folder, [_polygon(shape) for shape in shapes if shape.get("type", "").startswith("building")])


def _read(folder: Path, buildings: list[shapely.Geometry]) -> Network:
    root = ElementTree.parse(folder / NETWORK).getroot()
    lanes: dict[str, Lane] = {}
    arms: dict[str, set[tuple[str, ...]]] = {}
    for edge in root.iterfind("edge"):
        function, name = edge.get("function", "normal"), edge.attrib["id"]
        for node in edge.iterfind("lane") if function in ("normal", "internal") else ():
            figures = (float(node.get(key, 3.2)) for key in ("width", "speed", "length"))
            lanes[node.attrib["id"]] = Lane(node.attrib["id"], name, _kind(node, function), _points(node), *figures)
        if function == "normal":
            ends = tuple(sorted((edge.attrib["from"], edge.attrib["to"])))
            for end in ends:
                arms.setdefault(end, set()).add(ends)
    onward: dict[str, list[str]] = {}
    for link in (node.attrib for node in root.iterfind("connection")):
        pair = [lanes.get(f"{link[end]}_{link[end + 'Lane']}") for end in ("from", "to")]
        if all(lane and lane.kind == "driving" for lane in pair) and link["to"] not in onward.get(link["from"], []):
            onward.setdefault(link["from"], []).append(link["to"])
    junctions = {
        node.attrib["id"]: Junction(
            _polygon(node), np.array([float(node.attrib["x"]), float(node.attrib["y"])]), len(arms[node.attrib["id"]])
        )
        for node in root.iterfind("junction")
        if node.attrib["id"] in arms
    }
    rings = [[junctions[name].centre for name in ring.attrib["nodes"].split()] for ring in root.iterfind("roundabout")]
    centres = [
        shapely.get_coordinates(shapely.MultiPoint(ring).minimum_rotated_rectangle.centroid)[0] for ring in rings
    ]
    offset = np.array(next(root.iter("location")).attrib["netOffset"].split(",")[:2], float)
    return Network([*lanes.values()], onward, [*junctions.values()], centres, buildings, offset)


def _kind(lane: ElementTree.Element, function: str) -> str:
    allowed, barred = lane.get("allow", "all").split(), lane.get("disallow", "").split()
    if {"all", "passenger"} & set(allowed) and not {"all", "passenger"} & set(barred):
        return "turning" if function == "internal" else "driving"
    if allowed == ["pedestrian"]:
        return "sidewalk"
    return lane.attrib["type"] if lane.get("type") in ("parking", "verge") else "shoulder"


def _points(node: ElementTree.Element) -> np.ndarray:
    return np.array([point.split(",")[:2] for point in node.get("shape", "").split()], float).reshape(-1, 2)


def _polygon(node: ElementTree.Element) -> shapely.Geometry:
    points = _points(node)
    return shapely.Polygon(points).buffer(0) if len(points) > 3 else shapely.Polygon()
