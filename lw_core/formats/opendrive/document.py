"""A whole OpenDRIVE document as a road network, in the map's own coordinates."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lw_core.errors import LatentWorldError
from lw_core.formats.maps.place import MAX_LANE_KM, check_extent
from lw_core.formats.opendrive.attributes import identifier
from lw_core.formats.opendrive.junction_surfaces import junction_surfaces
from lw_core.formats.opendrive.objects import MAX_AREAS, count_areas, free_markings, read_areas
from lw_core.formats.opendrive.roads import read_junction, read_road
from lw_core.formats.opendrive.scenery import read_scenery
from lw_core.formats.opendrive.signals import read_signals
from lw_core.formats.reading import parse_xml
from lw_core.roads.deriving import derive
from lw_core.roads.light_programs import GREEN_S
from lw_core.roads.right_of_way import with_right_of_way
from lw_core.scene.objects import Objects
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.reference import Road, Side

VENDOR = "LatentWorld Editor"
"""Our own files state all their paving."""
MAX_ROAD_KM = 2000
MAX_LANES = 100
"""Side by side."""
MAX_JUNCTION_LANES = 1000
"""That vehicles use. Each is compared with every other."""
MAX_LANE_WIDTH_M = 500.0


class Map(NamedTuple):
    network: RoadNetwork
    side: Side
    """That of most of its roads."""
    notes: tuple[str, ...]
    objects: Objects


def parse(data: bytes, path: Path, side: Side | None = None) -> Map:
    """`path` names the map in messages, and `side` overrides the rule of every road."""
    found = read_document(document(data, path), path, side)
    return found._replace(network=replace(found.network, opendrive=data))


def read_document(root: Element, path: Path, side: Side | None = None) -> Map:
    listed = [read_road(element, side) for element in root.iterfind("road")]
    _check_size(listed, path)
    if count_areas(root) > MAX_AREAS:
        raise LatentWorldError(f"{path} has more than the limit of {MAX_AREAS} crossings, bays and buildings")
    roads = {road.id: road for road in listed}
    rings = {identifier(each, "junction") for each in root.iterfind("junctionGroup[@type='roundabout']/*[@junction]")}
    junctions = {each.id: each for each in (read_junction(element, rings) for element in root.iterfind("junction"))}
    lanes, markings = derive(roads, junctions)
    areas = tuple(area for each in root.iterfind("road") for _, area in read_areas(each, roads[identifier(each)]))
    markings += tuple(line for each in root.iterfind("road") for line in free_markings(each, roads[identifier(each)]))
    network = RoadNetwork(lanes=lanes, junctions=junctions, markings=markings, areas=areas, roads=roads)
    for lane in lanes.values():
        if not lane.width.max() <= MAX_LANE_WIDTH_M:
            raise LatentWorldError(f"{path}: lane {lane.id} is wider than the limit of {MAX_LANE_WIDTH_M:g} m")
    crossing = Counter(lane.junction for lane in lanes.values() if lane.junction and lane.kind in ("driving", "biking"))
    if max(crossing.values(), default=0) > MAX_JUNCTION_LANES:
        raise LatentWorldError(f"{path} has a junction with more than the limit of {MAX_JUNCTION_LANES} lanes")
    check_extent(network, path)
    if root.find(f"header[@vendor='{VENDOR}']") is None:
        network = replace(network, areas=(*areas, *junction_surfaces(network)))
    side = "left" if 2 * sum(road.side == "left" for road in listed) > len(listed) else "right"
    signals, programmed = read_signals(root, network)
    network = with_right_of_way(replace(network, signals=signals), side, _stated_priorities(root, network))
    # A sign beside a light counts for the right of way, and stops nobody while the light works.
    lit = {lane for signal in signals.values() if signal.kind == "light" for lane in signal.lanes}
    signals = {name: each for name, each in signals.items() if each.kind == "light" or not lit >= set(each.lanes)}
    notes = [f"OpenDRIVE has no timings, so the map's lights take turns, with up to {GREEN_S:g} s of green each."]
    return Map(replace(network, signals=signals), side, tuple(notes if programmed else ()), read_scenery(root, roads))


def document(data: bytes, path: Path) -> Element:
    """The XML, without the namespace that some tools give it."""
    root = parse_xml(data, path)
    if "}" in root.tag:
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    if root.tag != "OpenDRIVE":
        raise LatentWorldError(f"{path} is not an OpenDRIVE map: its root is <{root.tag}>")
    return root


def _stated_priorities(root: Element, network: RoadNetwork) -> set[tuple[str, str]]:
    """Pairs of a lane that gives way and one that has priority."""
    lanes: dict[str | None, list[str]] = defaultdict(list)
    for lane in network.lanes.values():
        if lane.source and lane.junction and lane.kind in ("driving", "biking"):
            lanes[lane.source.road].append(lane.id)
    pairs = {(each.get("low"), each.get("high")) for each in root.iterfind("junction/priority")}
    return {(a, b) for low, high in pairs for a in lanes[low] for b in lanes[high]}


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
