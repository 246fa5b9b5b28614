"""Waymo Open Motion scenes in GPUDrive's JSON."""

from collections import Counter
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.log_maps import Point, polyline
from lw_core.formats.logs import Log, Record, log_scene
from lw_core.formats.reading import expect, read_json
from lw_core.formats.request import Request, check_tracks
from lw_core.formats.waymo_map import LIGHTS, Features, Light, bare_lane, road_network
from lw_core.roads.samples import Relief
from lw_core.scene.classes import TYPICAL_SIZE, VEHICLES, Label, vehicle_class
from lw_core.scene.scene import Scene

_INVALID = -1e4
_CLASSES = {"pedestrian": Label.PEDESTRIAN, "cyclist": Label.BICYCLE}
_ROAD_TYPES = ("lane", "road_edge", "road_line", "stop_sign", "crosswalk", "speed_bump", "driveway")
_FIRST_LINE = 5
"""The `map_element_id` of Waymo's road line of type 0."""


class _Object(TypedDict):
    id: NotRequired[int | str]
    type: str
    position: list[Point]
    heading: list[float]
    valid: list[bool | int]
    length: float
    width: float
    height: NotRequired[float]


class _Road(TypedDict):
    id: NotRequired[int | str]
    type: str
    map_element_id: NotRequired[int]
    geometry: list[Point]


class _Light(TypedDict):
    state: list[str]
    x: list[float]
    y: list[float]
    time_index: list[int]


class _Metadata(TypedDict):
    sdc_track_index: NotRequired[int]


class _Content(TypedDict):
    objects: list[_Object]
    roads: list[_Road]
    tl_states: NotRequired[dict[str, _Light]]
    metadata: NotRequired[_Metadata]


def read(path: Path, request: Request) -> Scene:
    parsed = expect(read_json(path), dict)
    if not {"objects", "roads"} <= parsed.keys():
        raise LatentWorldError(f"{path} is JSON, but neither Occ3D's annotations nor a GPUDrive scene")
    content: _Content = expect(parsed, _Content)
    check_tracks([len(entry["position"]) for entry in content["objects"]], path)
    current = "metadata" in content
    records = [_record(entry, number, degrees=not current) for number, entry in enumerate(content["objects"], 1)]
    roads = road_network(_features(content, records), links_known=False)
    ego = dict(enumerate(records)).get(content.get("metadata", {}).get("sdc_track_index", -1))
    notes = ["Vehicles were split into cars, trucks and buses by size."]
    notes += ["This is the older kind of file: its headings were read as degrees."] * (not current)
    unknown = Counter(road["type"] for road in content["roads"] if road["type"] not in _ROAD_TYPES)
    notes += [f"Roads of the unknown type {kind!a} were left out: {count} in all." for kind, count in unknown.items()]
    signs = sum(road["type"] == "stop_sign" for road in content["roads"])
    notes += ["Each stop sign was given to the nearest way into a junction, if there is one."] * bool(signs)
    name = str(parsed.get("scenario_id", path.stem))
    return log_scene(Log("GPUDrive", name, records, roads, ego, notes=notes), path, request)


def _features(content: _Content, records: list[Record]) -> Features:
    roads = [road for road in content["roads"] if road["geometry"]]
    lines = [polyline(road["geometry"]) for road in roads]
    relief, found = _relief(lines, records), Features()
    names = [str(road.get("id")) for road in roads if road["type"] == "lane"]
    named = len(set(names)) == len(names) and "None" not in names
    for number, (road, line) in enumerate(zip(roads, lines, strict=True)):
        kind, element, flat = road["type"], road.get("map_element_id", -1), np.isnan(line[:, 2])
        line[flat] = relief.under(line[flat, :2])
        if kind == "lane":
            found.lanes.append(bare_lane(str(road["id"]) if named else f"lane-{number}", line, element))
        elif kind == "road_line":
            found.lines.append((line, element - _FIRST_LINE))
        elif kind == "stop_sign":
            found.stop_signs.append((line[0], ()))
        elif kind in _ROAD_TYPES:
            {"road_edge": found.kerbs, "crosswalk": found.crossings}.get(kind, found.paved).append(line)
    for lane, light in content.get("tl_states", {}).items():
        states = dict(zip(light["time_index"], light["state"], strict=True))
        if not (set(states.values()) <= LIGHTS.keys() and all(0 <= step < 1 << 31 for step in states)):
            raise ValueError(f"the light of lane {lane} has an unknown state, or an impossible time")
        if states:
            found.lights[lane] = Light(relief.under(np.array([[light["x"][0], light["y"][0]]], float))[0], states)
    return found


def _relief(lines: list[np.ndarray], records: list[Record]) -> Relief:
    """From the map's heights or, if it has none, from under the vehicles that are there at the start."""
    starting = [r for r in records if r.label in VEHICLES and len(r.steps) and r.steps[0] == 0]
    for parts in (lines, [r.states[:1, :3] - (0, 0, r.size[2] / 2) for r in starting]):
        points = np.concatenate([np.empty((0, 3)), *parts])
        if len(points := points[np.isfinite(points).all(1)]):
            break
    return Relief(points)


def _record(entry: _Object, number: int, degrees: bool) -> Record:
    position, heading = polyline(entry["position"]), np.array(entry["heading"], float)
    valid = np.array(entry["valid"], bool) & (position[:, :2] != _INVALID).any(1)
    length, width = float(entry["length"]), float(entry["width"])
    label = _CLASSES.get(entry["type"]) or vehicle_class(length, entry.get("height"))
    size = length, width, float(entry.get("height", TYPICAL_SIZE[label][2]))
    states = np.column_stack([position, np.radians(heading) if degrees else heading])
    return Record(str(entry.get("id", number)), label, size, np.flatnonzero(valid), states[valid])
