"""The files that a scenario is made of: itself, its catalogs and its map. Each is parsed once while it is unchanged."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats import opendrive
from lw_core.formats.maps.place import check_extent
from lw_core.formats.reading import child, read_limited, read_xml, reading
from lw_core.formats.recognition import frame_files
from lw_core.roads.moving import to_world
from lw_core.scene.lattice import FLOOR
from lw_core.scene.objects import NO_OBJECTS, Objects
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Side
from lw_core.scene.track import Pose

NEWEST_MINOR = 3
MOST_CATALOGS = 1000
NEAR_ORIGIN = 20_000.0
"""A map within this many metres of its own origin keeps its x and y in the scene."""


class Document(NamedTuple):
    root: Element
    path: Path
    minor: int
    within: tuple[Element, ...] = ()
    """The catalog entries by which it was reached."""


class PlacedMap(NamedTuple):
    network: RoadNetwork
    """In the scene's world frame, which is the map's, shifted."""
    origin: Pose
    side: Side
    notes: tuple[str, ...] = ()
    objects: Objects = NO_OBJECTS


def no_map() -> PlacedMap:
    return PlacedMap(RoadNetwork(whole=True), Pose(0.0, 0.0, -FLOOR, 0.0), "right", ("It names no map.",))


def document(path: Path) -> Document:
    return _document(path, _stamp(path))


def placed_map(path: Path) -> PlacedMap:
    """Scenarios that reach one map by different paths share it, and so its ground."""
    return _placed_map(_resolved(path, stamp := _stamp(path)), stamp)


def named_file(name: str, beside: Path, what: str) -> Path:
    """By its path from the scenario's folder or, since files are often sent on in one folder, by its name there."""
    path = beside.parent / name.replace("\\", "/")
    for each in (path, beside.parent / path.name):
        if each.is_file():
            return each
    raise LatentWorldError(f"{beside} needs its {what} at {path}, which is not there")


class Catalogs:
    def __init__(self, folders: list[str], beside: Path) -> None:
        self._beside = beside
        self._folders = _folders(tuple(folders), beside)
        self._files = [path for each in self._folders if each.is_dir() for path in _listed(each, _stamp(each))]
        if len(self._files) > MOST_CATALOGS:
            raise LatentWorldError(f"the catalog folders of {beside} have more than the limit of {MOST_CATALOGS} files")
        self._entries: dict[tuple[str, str], tuple[Element, Document]] = {}

    def entry(self, catalog: str, name: str) -> tuple[Element, Document]:
        if (catalog, name) not in self._entries:
            self._entries[catalog, name] = self._search(catalog, name)
        return self._entries[catalog, name]

    def _search(self, catalog: str, name: str) -> tuple[Element, Document]:
        known = False
        for path in sorted(self._files, key=lambda path: path.stem != catalog):
            if not path.is_file():
                continue
            entries = (file := document(path)).root.find("Catalog")
            if entries is not None and catalog in (entries.get("name"), path.stem):
                known = True
                if (entry := next((each for each in entries if each.get("name") == name), None)) is not None:
                    return entry, file
        if known:
            raise LatentWorldError(f"the catalog '{catalog}' of {self._beside} has no entry '{name}'")
        searched = ", ".join(map(str, self._folders)) or "no folder, as it names none"
        raise LatentWorldError(f"{self._beside} needs the catalog '{catalog}'; it was looked for in {searched}")


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=32)
def _resolved(path: Path, stamp: tuple[int, ...]) -> Path:
    return path.resolve()


@lru_cache(maxsize=32)
def _folders(names: tuple[str, ...], beside: Path) -> list[Path]:
    return list(dict.fromkeys(beside.parent / name.replace("\\", "/") for name in names))


@lru_cache(maxsize=32)
def _listed(folder: Path, stamp: tuple[int, ...]) -> list[Path]:
    return frame_files(folder, ".xosc")


@lru_cache(maxsize=64)
def _document(path: Path, stamp: tuple[int, ...]) -> Document:
    root = read_xml(path)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    with reading(path):
        header = child(root, "FileHeader").attrib
        major, minor = int(header["revMajor"]), int(header["revMinor"])
    if major != 1 or not 0 <= minor <= NEWEST_MINOR:
        raise LatentWorldError(f"{path} is OpenSCENARIO {major}.{minor}; versions 1.0 to 1.{NEWEST_MINOR} are read")
    return Document(root, path, minor)


@lru_cache(maxsize=8)
def _placed_map(path: Path, stamp: tuple[int, ...]) -> PlacedMap:
    with reading(path):
        found = opendrive.parse(read_limited(path), path)
    check_extent(found.network, path)
    starts = [lane.centre[0] for lane in found.network.lanes.values()]
    x, y, z = np.median(starts or [np.zeros(3)], axis=0).tolist()
    x, y = (round(x, -3), round(y, -3)) if max(abs(x), abs(y)) > NEAR_ORIGIN else (0.0, 0.0)
    origin = Pose(x, y, z - FLOOR, 0.0)
    objects = found.objects.moved(np.linalg.inv(origin.matrix()))
    return PlacedMap(replace(to_world(found.network, origin), whole=True), origin, found.side, found.notes, objects)
