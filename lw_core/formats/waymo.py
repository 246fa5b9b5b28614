"""Waymo Open Motion `Scenario` records, read with protobuf alone."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from lw_core.errors import LatentWorldError
from lw_core.formats.logs import Log, Record, log_scene
from lw_core.formats.reading import MAX_TEXT
from lw_core.formats.request import Request, check_tracks
from lw_core.scene.classes import Label, vehicle_class
from lw_core.scene.scene import Scene
from lw_core.voxels.roadbed import RoadMap

_SCHEMA: dict[str, dict[str, tuple[int, str]]] = {
    "Point": {"x": (1, "double"), "y": (2, "double"), "z": (3, "double")},
    "Lane": {"points": (8, "Point*")},
    "Edge": {"points": (2, "Point*")},
    "Area": {"points": (1, "Point*")},
    "Feature": {"lane": (3, "Lane"), "edge": (5, "Edge"), "crosswalk": (8, "Area"), "driveway": (10, "Area")},
    "State": {
        **{name: (number, "double") for number, name in enumerate(("x", "y", "z"), 2)},
        **{name: (number, "float") for number, name in enumerate(("length", "width", "height", "heading"), 5)},
        "valid": (11, "bool"),
    },
    "Track": {"id": (1, "int32"), "kind": (2, "int32"), "states": (3, "State*")},
    "Scenario": {"tracks": (2, "Track*"), "id": (5, "bytes"), "ego": (6, "int32"), "features": (8, "Feature*")},
    "Title": {"id": (5, "bytes")},
}
"""The fields that we read, each with its number on the wire and its type. A star marks a repeated one."""
_CLASSES = {2: Label.PEDESTRIAN, 3: Label.BICYCLE, 4: Label.BARRIER}


def scene_names(path: Path) -> list[str]:
    return [_parsed("Title", record, path).id.decode() for record in _records(path)]


def read(path: Path, request: Request) -> Scene:
    names = scene_names(path)
    name, notes = request.chosen_scene(names, path)
    record = next(record for title, record in zip(names, _records(path), strict=True) if title == name)
    scenario = _parsed("Scenario", record, path)
    if not name or not scenario.tracks:
        raise LatentWorldError(f"{path} holds records, but no Scenario; tf.Example and perception files cannot be read")
    check_tracks([len(track.states) for track in scenario.tracks], path)
    records = [_record(track) for track in scenario.tracks]

    def lines(*kinds: str) -> list[np.ndarray]:
        shapes = (getattr(feature, kind).points for feature in scenario.features for kind in kinds)
        return [_points(points) for points in shapes if points]

    road_map = RoadMap(lines("lane"), lines("driveway", "crosswalk"), lines("edge"))
    notes.append("Vehicles were split into cars, trucks and buses by size.")
    ego = dict(enumerate(records)).get(scenario.ego) if scenario.HasField("ego") else None
    return log_scene(Log("Waymo Open Motion", name, records, road_map, ego, notes=notes), path, request)


def _records(path: Path) -> Iterator[bytes]:
    """A tfrecord is a run of: eight bytes of length, four of checksum, the data, four of checksum."""
    with path.open("rb") as stream:
        while header := stream.read(12):
            length = int.from_bytes(header[:8], "little")
            if length > MAX_TEXT:
                raise LatentWorldError(f"{path} is damaged, or has a record beyond the limit of {MAX_TEXT >> 20} MB")
            data = stream.read(length + 4)
            if len(data) != length + 4:
                raise EOFError("a record is shorter than its header says")
            yield data[:-4]


def _parsed(kind: str, data: bytes, path: Path) -> Any:
    try:
        return message_factory.GetMessageClass(_pool().FindMessageTypeByName(kind)).FromString(data)
    except message.DecodeError as error:
        raise LatentWorldError(f"{path} is damaged, or its records are not Waymo Scenario messages") from error


@cache
def _pool() -> Any:
    file, field = descriptor_pb2.FileDescriptorProto(name="scenario.proto"), descriptor_pb2.FieldDescriptorProto
    for name, fields in _SCHEMA.items():
        declared = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            entry = declared.field.add(name=field_name, number=number, label=label)
            if kind.rstrip("*") in _SCHEMA:
                entry.type, entry.type_name = field.TYPE_MESSAGE, f".{kind.rstrip('*')}"
            else:
                entry.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def _points(points: Iterable[Any]) -> np.ndarray:
    return np.array([(point.x, point.y, point.z) for point in points])


def _record(track: Any) -> Record:
    valid = [(n, s.x, s.y, s.z, s.heading, s.length, s.width, s.height) for n, s in enumerate(track.states) if s.valid]
    rows = np.array(valid).reshape(-1, 8)
    length, width, height = np.median(rows[:, 5:], 0).tolist() if valid else (1.0, 1.0, 1.0)
    label = _CLASSES.get(track.kind) or vehicle_class(length, height)
    return Record(str(track.id), label, (length, width, height), rows[:, 0], rows[:, 1:5])
