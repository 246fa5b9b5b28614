"""An OpenStreetMap file in any of its forms, cut down to its roads and buildings."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from lw_core.errors import LatentWorldError, extra
from lw_core.formats.reading import MAX_TEXT, parse_xml, read_limited
from lw_core.formats.recognition import is_pbf

MAX_LANES = 100
MAX_PBF = 16 << 20
"""Such a file holds about ten times as much as XML of its size."""


@dataclass(frozen=True)
class Extract:
    nodes: dict[str, Element]
    """Those of the ways."""
    roads: list[Element]
    buildings: list[Element]
    restrictions: list[Element]

    def place(self, node: str) -> tuple[float, float]:
        """Longitude and latitude."""
        return float(self.nodes[node].attrib["lon"]), float(self.nodes[node].attrib["lat"])

    def nodes_of(self, way: Element) -> list[str]:
        return [name for step in way.iterfind("nd") if (name := step.attrib["ref"]) in self.nodes]


def tags(element: Element) -> dict[str, str]:
    return {tag.attrib["k"]: tag.get("v", "") for tag in element.iterfind("tag")}


def read_extract(path: Path) -> Extract:
    data = read_limited(path)
    root = parse_xml(_as_xml(data, path) if is_pbf(data) else data, path)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    # JOSM keeps what has been deleted until it is uploaded.
    root[:] = [element for element in root if element.get("action") != "delete"]
    roads = [way for way in root.iterfind("way") if "highway" in tags(way)]
    buildings = [way for way in root.iterfind("way") if tags(way).get("building", "no") not in ("no", "roof")]
    given = {node.attrib["id"]: node for node in root.iterfind("node") if "lat" in node.attrib}
    nodes = {}
    for step in (step for way in (*roads, *buildings) for step in way.iterfind("nd")):
        if (name := step.attrib["ref"]) in given:
            nodes[name] = given[name]
        elif "lat" in step.attrib:  # as Overpass writes it for `out geom`
            nodes[name] = Element("node", id=name, lat=step.attrib["lat"], lon=step.attrib["lon"])
    restrictions = [relation for relation in root.iterfind("relation") if tags(relation).get("type") == "restriction"]
    extract = Extract(nodes, roads, buildings, restrictions)
    _check(extract, path)
    return extract


def _check(extract: Extract, path: Path) -> None:
    if not extract.roads:
        raise LatentWorldError(f"{path} has no road")
    if not any(map(extract.nodes_of, extract.roads)):
        raise LatentWorldError(f"{path} has roads but not their nodes; from Overpass, ask for 'out geom'")
    if not all(abs(lon) <= 180 and abs(lat) <= 90 for lon, lat in map(extract.place, extract.nodes)):
        raise LatentWorldError(f"{path} has a node whose latitude or longitude is impossible")
    counts = (value for way in extract.roads for key, value in tags(way).items() if key.startswith("lanes"))
    if any(count.strip().isdecimal() and int(count) > MAX_LANES for count in counts):
        raise LatentWorldError(f"{path} has a road with more than the limit of {MAX_LANES} lanes")


def _as_xml(data: bytes, path: Path) -> bytes:
    """The roads and buildings of a PBF file."""
    with extra("maps"):
        import osmium
    too_large = f"{path} is beyond the limit of {MAX_PBF >> 20} MB, or {MAX_TEXT >> 20} MB as XML; cut out a part of it"
    if len(data) > MAX_PBF:
        raise LatentWorldError(too_large)
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "map.osm.pbf"), Path(folder, "map.osm")
        source.write_bytes(data)
        wanted = osmium.filter.KeyFilter("highway", "building", "restriction")
        try:
            plain = osmium.io.File(out, "osm,add_metadata=false")
            with osmium.BackReferenceWriter(plain, ref_src=source, remove_tags=False) as writer:
                for entry in osmium.FileProcessor(source, osmium.osm.WAY | osmium.osm.RELATION).with_filter(wanted):
                    writer.add(entry)
        except RuntimeError as error:  # osmium's word for a damaged file
            raise ValueError(error) from error
        if out.stat().st_size > MAX_TEXT:
            raise LatentWorldError(too_large)
        return out.read_bytes()
