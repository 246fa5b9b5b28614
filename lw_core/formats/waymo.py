"""Waymo Open Motion `Scenario` records, read with protobuf alone."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from lw_core.errors import LatentWorldError
from lw_core.formats.logs import Log, Record, log_scene
from lw_core.formats.reading import MAX_TEXT
from lw_core.formats.request import Request, check_tracks
from lw_core.formats.waymo_map import LIGHTS, Features, Light, bare_lane, road_network
from lw_core.roads.completing import possible_limit
from lw_core.scene.classes import Label, vehicle_class
from lw_core.scene.scene import Scene

_SCHEMA: dict[str, dict[str, tuple[int, str]]] = {
    "Point": {"x": (1, "double"), "y": (2, "double"), "z": (3, "double")},
    "Neighbour": {"id": (1, "int64"), "first": (2, "int32"), "last": (3, "int32")},
    "Lane": {
        "mph": (1, "double"),
        "kind": (2, "int32"),
        "points": (8, "Point*"),
        "exits": (10, "int64*"),
        "left": (11, "Neighbour*"),
        "right": (12, "Neighbour*"),
    },
    "Line": {"kind": (1, "int32"), "points": (2, "Point*")},
    "Area": {"points": (1, "Point*")},
    "Sign": {"lanes": (1, "int64*"), "place": (2, "Point")},
    "Feature": {
        "id": (1, "int64"),
        "lane": (3, "Lane"),
        "line": (4, "Line"),
        "edge": (5, "Line"),
        "sign": (7, "Sign"),
        "crosswalk": (8, "Area"),
        "bump": (9, "Area"),
        "driveway": (10, "Area"),
    },
    "Light": {"lane": (1, "int64"), "state": (2, "int32"), "stop_point": (3, "Point")},
    "Moment": {"lights": (1, "Light*")},
    "State": {
        **{name: (number, "double") for number, name in enumerate(("x", "y", "z"), 2)},
        **{name: (number, "float") for number, name in enumerate(("length", "width", "height", "heading"), 5)},
        "valid": (11, "bool"),
    },
    "Track": {"id": (1, "int32"), "kind": (2, "int32"), "states": (3, "State*")},
    "Scenario": {
        "tracks": (2, "Track*"),
        "id": (5, "bytes"),
        "ego": (6, "int32"),
        "moments": (7, "Moment*"),
        "features": (8, "Feature*"),
    },
    "Title": {"id": (5, "bytes")},
}
"""The fields that we read, each with its number on the wire and its type. A star marks a repeated one."""
_CLASSES = {2: Label.PEDESTRIAN, 3: Label.BICYCLE, 4: Label.BARRIER}
_MPH = 0.44704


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
    roads = road_network(_features(scenario), links_known=True)
    notes.append("Vehicles were split into cars, trucks and buses by size.")
    ego = dict(enumerate(records)).get(scenario.ego) if scenario.HasField("ego") else None
    return log_scene(Log("Waymo Open Motion", name, records, roads, ego, notes=notes), path, request)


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
                entry.type = getattr(field, f"TYPE_{kind.rstrip('*').upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def _features(scenario: Any) -> Features:
    found = Features()
    for feature in scenario.features:
        if (lane := feature.lane).points:
            bare = bare_lane(str(feature.id), _points(lane.points), lane.kind)
            limit = possible_limit(lane.mph * _MPH)
            left, right = _neighbour(lane.left), _neighbour(lane.right)
            successors = tuple(map(str, lane.exits))
            found.lanes.append(replace(bare, speed_limit=limit, successors=successors, left=left, right=right))
        if feature.line.points:
            found.lines.append((_points(feature.line.points), feature.line.kind))
        if feature.sign.HasField("place"):
            found.stop_signs.append((_points([feature.sign.place])[0], [*map(str, feature.sign.lanes)]))
        shapes = feature.edge, feature.crosswalk, feature.bump, feature.driveway
        for shape, kept in zip(shapes, (found.kerbs, found.crossings, found.paved, found.paved), strict=True):
            kept += [_points(shape.points)] if shape.points else []
    names = dict(enumerate(LIGHTS))
    for step, moment in enumerate(scenario.moments):
        for light in moment.lights:
            own = found.lights.setdefault(str(light.lane), Light(_points([light.stop_point])[0], {}))
            own.states[step] = names.get(light.state, "unknown")
    return found


def _neighbour(neighbours: Iterable[Any]) -> str | None:
    """The one that is beside the lane for longest."""
    longest = max(neighbours, key=lambda neighbour: neighbour.last - neighbour.first, default=None)
    return None if longest is None else str(longest.id)


def _points(points: Iterable[Any]) -> np.ndarray:
    return np.array([(point.x, point.y, point.z) for point in points])


def _record(track: Any) -> Record:
    valid = [(n, s.x, s.y, s.z, s.heading, s.length, s.width, s.height) for n, s in enumerate(track.states) if s.valid]
    rows = np.array(valid).reshape(-1, 8)
    length, width, height = np.median(rows[:, 5:], 0).tolist() if valid else (1.0, 1.0, 1.0)
    label = _CLASSES.get(track.kind) or vehicle_class(length, height)
    return Record(str(track.id), label, (length, width, height), rows[:, 0], rows[:, 1:5])
