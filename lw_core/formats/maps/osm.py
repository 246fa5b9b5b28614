"""OpenStreetMap. netconvert makes lanes and junctions of its roads; its signs, crossings and buildings are added."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.driving_side import side_at
from lw_core.formats.maps import netconvert, sumo
from lw_core.formats.maps.osm_file import Extract, read_extract, tags
from lw_core.formats.maps.place import map_scene
from lw_core.formats.maps.sumo_edges import edge_of, is_internal
from lw_core.formats.request import Request
from lw_core.formats.xml_writing import element
from lw_core.roads.queries import lane_index, locate
from lw_core.roads.right_of_way import with_right_of_way
from lw_core.roads.stop_lines import Control, with_signals
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import CARRIAGEWAY, Area, Lane, RoadNetwork
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import turned

CROSSING_M = 4.0
SIGN_REACH_M = 35.0
"""How far before its junction a sign may stand."""
_OPTIONS = (
    "--keep-edges.by-vclass passenger --geometry.remove --junctions.join --default.lanewidth 3.5 --tls.guess-signals "
    "--default.bikelane-width 1.5 --osm.bike-access --osm.turn-lanes --osm.extra-attributes lane_markings"
).split()
_TYPES = ("osmNetconvert.typ.xml", "osmNetconvertUrbanDe.typ.xml")
"""What a road has that its tags leave out. The second gives town roads 50 km/h."""
_SIGNS: dict[str, Literal["stop", "yield"]] = {"stop": "stop", "give_way": "yield"}


class _Spot(NamedTuple):
    """A tagged node on a road."""

    id: str
    tags: dict[str, str]
    xy: np.ndarray
    heading: float
    """Of its way."""


def read(path: Path, request: Request) -> Scene:
    request.progress(0.0, "reading the map")
    extract = read_extract(path)
    side = request.side or _side(extract)
    with tempfile.TemporaryDirectory() as folder:
        try:
            network, spots = _converted(extract, Path(folder), side, ())
        except LatentWorldError as error:
            raise LatentWorldError(f"cannot import {path}: {error}") from error
    crossings = [area for spot in spots if _is_crossing(spot) for area in _crossing(network, spot)]
    network = _with_signs(replace(network, areas=(*network.areas, *crossings)), spots, side)
    notes = [
        "The map was laid flat. Lane widths, markings, light programs and missing limits are those usual for each road."
    ]
    notes += [f"Traffic was taken to keep {side}; if not, import again and choose the side."] * (not request.side)
    return map_scene(network, path, request, format="OpenStreetMap", side=side, notes=notes)


def simulated_network(path: Path, folder: Path) -> RoadNetwork:
    """With only those signs and crossings that SUMO's traffic obeys. That keeps right."""
    return _converted(read_extract(path), folder, "right", netconvert.WALKABLE)[0]


def _side(extract: Extract) -> Side:
    """That of the `driving_side` tags, or else the country's. On a few roads only, the tag marks exceptions."""
    stated = Counter(tags(way).get("driving_side") for way in extract.roads)
    side: Side = "left" if stated["left"] > stated["right"] else "right"
    if stated[side] >= len(extract.roads) / 4:
        return side
    places = sorted(extract.place(node) for way in extract.roads for node in extract.nodes_of(way))
    return side_at(*places[len(places) // 2])


def _converted(extract: Extract, folder: Path, side: Side, options: Sequence[str]) -> tuple[RoadNetwork, list[_Spot]]:
    """The roads and buildings, in metres from the roads' south-west corner."""
    sumo.write(folder / "roads.osm", "osm", [*extract.nodes.values(), *extract.roads, *extract.restrictions])
    types = ",".join(str(sumo.home() / "data" / "typemap" / name) for name in _TYPES)
    options = [*options, *_OPTIONS, *netconvert.FOR_MAPS, *["--lefthand"] * (side == "left")]
    network = netconvert.convert(folder, "--osm-files", "roads.osm", "--type-files", types, *options)
    headings = dict(_tagged_nodes(extract))
    corners = [names for way in extract.buildings if len(names := extract.nodes_of(way)) > 3]
    places = _projected(extract, {*headings, *(name for names in corners for name in names)}, folder)
    buildings = (
        Area(f"building-{n}", "building", np.array([(*places[name], 0.0) for name in names[:-1]]))
        for n, names in enumerate(corners)
        if names[0] == names[-1]
    )
    spots = [_Spot(name, tags(extract.nodes[name]), places[name], heading) for name, heading in headings.items()]
    return replace(network, areas=(*network.areas, *buildings)), spots


def _projected(extract: Extract, nodes: set[str], folder: Path) -> dict[str, np.ndarray]:
    """Where the nodes lie in netconvert's coordinates."""
    points = (element("poi", id=name, lon=extract.place(name)[0], lat=extract.place(name)[1]) for name in nodes)
    sumo.write(folder / "nodes.xml", "additional", points)
    sumo.run("polyconvert", folder, "--xml-files", "nodes.xml", "--net-file", netconvert.NETWORK, "-o", "places.xml")
    found = (poi.attrib for poi in ElementTree.parse(folder / "places.xml").iterfind("poi"))
    return {poi["id"]: np.array([poi["x"], poi["y"]], float) for poi in found}


def _tagged_nodes(extract: Extract) -> Iterator[tuple[str, float]]:
    """Each sign and crossing, with the heading of the road that it lies on."""
    for way in extract.roads:
        if tags(way)["highway"] in ("footway", "cycleway", "path", "pedestrian", "steps"):
            continue
        names = extract.nodes_of(way)
        for n, name in enumerate(names):
            if tags(extract.nodes[name]).keys() & {"highway", "crossing"}:
                (x0, y0), (x1, y1) = (extract.place(names[row]) for row in (max(n - 1, 0), min(n + 1, len(names) - 1)))
                yield name, float(np.arctan2(y1 - y0, (x1 - x0) * np.cos(np.radians(y0))))


def _is_crossing(spot: _Spot) -> bool:
    stated = spot.tags.get("crossing", "marked" if spot.tags.get("highway") == "crossing" else "no")
    return stated not in ("no", "unmarked", "informal")


def _crossing(network: RoadNetwork, spot: _Spot) -> list[Area]:
    """From kerb to kerb, or nothing if the road was not kept."""
    t = np.arange(-80, 81) / 4
    across = Line(np.pad(spot.xy + turned([[0.0, 0.0], [0.0, 1.0]], spot.heading), ((0, 0), (0, 1))))
    place = locate(network, across.position(t), kinds=CARRIAGEWAY, reach=4.0)
    off = ~(place.distance < place.width / 2 + 0.2)
    if off[t == 0].any():
        return []
    low, high = t[off & (t < 0)].max(initial=t[0]) + 0.25, t[off & (t > 0)].min(initial=t[-1]) - 0.25
    outline = across.position([low, high, high, low], np.array([-0.5, -0.5, 0.5, 0.5]) * CROSSING_M)
    return [Area(f"crossing-{spot.id}", "crossing", outline)]


def _with_signs(network: RoadNetwork, spots: list[_Spot], side: Side) -> RoadNetwork:
    """netconvert does not read them, so right of way is worked out anew where there are any."""
    stopped = [
        (lane, spot) for spot in spots if spot.tags.get("highway") in _SIGNS for lane in _approaches(network, spot)
    ]
    controls, junctions = [], dict(network.junctions)
    for lane, spot in stopped:
        junction = junctions.get(network.lanes[lane.successors[0]].junction or "")
        if not junction or junction.control != "signals":
            controls.append(Control(lane.id, lane.length, _SIGNS[spot.tags["highway"]]))
        if junction and junction.control == "priority":
            junctions[junction.id] = replace(junction, yields=())
    signals = {**network.signals, **with_signals(network, controls).signals}
    return with_right_of_way(replace(network, junctions=junctions, signals=signals), side)


def _approaches(network: RoadNetwork, spot: _Spot) -> list[Lane]:
    """The lanes that a sign stops: those that pass it towards a junction, or all if it stands in the junction."""
    index = lane_index(network)
    near = (index.lanes[row] for row in np.unique(index.pieces.owner[index.pieces.within(spot.xy - 20, spot.xy + 20)]))
    entries = [lane for lane in near if lane.kind == "driving" and lane.successors and not is_internal(lane)]
    if spot.id in network.junctions:
        own = [lane for lane in entries if network.lanes[lane.successors[0]].junction == spot.id]
        if len({edge_of(lane) for lane in own}) > 2 or any(len(lane.successors) > 1 for lane in own):
            return own
    sense = {"forward": 1, "backward": -1}.get(spot.tags.get("direction", ""))

    def distance(lane: Lane) -> float:
        s, t = lane.line.locate(spot.xy)
        along = np.cos(lane.line.heading(s) - spot.heading)
        passes = abs(t) < 6 and (along * sense if sense else abs(along)) > 0.7
        return float(np.hypot(lane.length - s, t)) if passes else np.inf

    nearest = min(entries, key=distance, default=None)
    if nearest is None or distance(nearest) > SIGN_REACH_M:
        return []
    return [lane for lane in entries if edge_of(lane) == edge_of(nearest)]
