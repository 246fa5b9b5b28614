"""A whole OpenDRIVE document as a road network, in the map's own coordinates."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lw_core.errors import LatentWorldError
from lw_core.formats.maps.place import MAX_LANE_KM, check_extent
from lw_core.formats.opendrive.attributes import identifier
from lw_core.formats.opendrive.roads import read_junction, read_road
from lw_core.formats.reading import parse_xml
from lw_core.roads.deriving import derive
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.reference import Road, Side

MAX_ROAD_KM = 2000
MAX_LANES = 100
"""Side by side."""
MAX_LANE_WIDTH_M = 500.0


class Map(NamedTuple):
    network: RoadNetwork
    side: Side
    """That of most of its roads."""
    notes: tuple[str, ...]


def parse(data: bytes, path: Path, side: Side | None = None) -> Map:
    """`path` names the map in messages, and `side` overrides the rule of every road."""
    root = document(data, path)
    listed = [read_road(element, side) for element in root.iterfind("road")]
    _check_size(listed, path)
    roads = {road.id: road for road in listed}
    rings = {identifier(each, "junction") for each in root.iterfind("junctionGroup[@type='roundabout']/*[@junction]")}
    junctions = {each.id: each for each in (read_junction(element, rings) for element in root.iterfind("junction"))}
    lanes, markings = derive(roads, junctions)
    network = RoadNetwork(lanes=lanes, junctions=junctions, markings=markings, roads=roads, opendrive=data)
    for lane in lanes.values():
        if not lane.width.max() <= MAX_LANE_WIDTH_M:
            raise LatentWorldError(f"{path}: lane {lane.id} is wider than the limit of {MAX_LANE_WIDTH_M:g} m")
    check_extent(network, path)
    left = 2 * sum(road.side == "left" for road in listed) > len(listed)
    return Map(network, "left" if left else "right", ())


def document(data: bytes, path: Path) -> Element:
    """The XML, without the namespace that some tools give it."""
    root = parse_xml(data, path)
    if "}" in root.tag:
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    if root.tag != "OpenDRIVE":
        raise LatentWorldError(f"{path} is not an OpenDRIVE map: its root is <{root.tag}>")
    return root


def _check_size(roads: list[Road], path: Path) -> None:
    for name, count in Counter(road.id for road in roads).most_common(1):
        if count > 1:
            raise LatentWorldError(f"{path} has {count} roads with the id {name}")
    lengths = [max(road.length, sum(segment.length for segment in road.segments)) for road in roads]
    widest = [max(sum(lane.id != 0 for lane in section.lanes) for section in road.sections) for road in roads]
    if sum(lengths) > MAX_ROAD_KM * 1000:
        raise LatentWorldError(f"{path} has more than the limit of {MAX_ROAD_KM} km of road; cut out a part of it")
    if max(widest, default=0) > MAX_LANES:
        raise LatentWorldError(f"{path} has a road with more than the limit of {MAX_LANES} lanes")
    if sum(length * count for length, count in zip(lengths, widest, strict=True)) > MAX_LANE_KM * 1000:
        raise LatentWorldError(f"{path} has more than the limit of {MAX_LANE_KM} km of lanes; cut out a part of it")
