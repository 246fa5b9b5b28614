"""ASAM OpenDRIVE, read and written. A map keeps its own ids and coordinates, and the header's offset is not applied."""

from pathlib import Path

from lw_core.formats.maps.place import map_scene
from lw_core.formats.opendrive.document import Map, parse
from lw_core.formats.reading import read_limited, reading
from lw_core.formats.request import Request
from lw_core.scene.scene import Scene

__all__ = ["Map", "parse", "read", "read_map"]


def read_map(path: Path) -> Map:
    with reading(path):
        return parse(read_limited(path), path)


def read(path: Path, request: Request) -> Scene:
    request.progress(0.0, "reading the map")
    found = parse(read_limited(path), path, request.side)
    return map_scene(
        found.network, path, request, format="OpenDRIVE", side=found.side, notes=found.notes, objects=found.objects
    )
