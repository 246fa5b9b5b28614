"""Waymo Open Motion scenes in GPUDrive's JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.logs import Log, Record, log_scene, polyline
from lw_core.formats.reading import read_json
from lw_core.formats.request import Request, check_tracks
from lw_core.scene.classes import TYPICAL_SIZE, Label, vehicle_class
from lw_core.scene.scene import Scene
from lw_core.voxels.roadbed import RoadMap

_INVALID = -1e4
_CLASSES = {"pedestrian": Label.PEDESTRIAN, "cyclist": Label.BICYCLE}


def read(path: Path, request: Request) -> Scene:
    content = read_json(path)
    if not {"objects", "roads"} <= content.keys():
        raise LatentWorldError(f"{path} is JSON, but neither Occ3D's annotations nor a GPUDrive scene")
    check_tracks([len(entry["position"]) for entry in content["objects"]], path)
    current = "metadata" in content
    records = [_record(entry, number, degrees=not current) for number, entry in enumerate(content["objects"], 1)]

    def lines(*kinds: str) -> list[np.ndarray]:
        return [polyline(road["geometry"]) for road in content["roads"] if road["type"] in kinds and road["geometry"]]

    road_map = RoadMap(lines("lane"), lines("driveway", "crosswalk", "speed_bump"), lines("road_edge"))
    ego = dict(enumerate(records)).get(int(content.get("metadata", {}).get("sdc_track_index", -1)))
    notes = ["Vehicles were split into cars, trucks and buses by size."]
    notes += ["This is the older kind of file: its headings were read as degrees."] * (not current)
    name = str(content.get("scenario_id", path.stem))
    return log_scene(Log("GPUDrive", name, records, road_map, ego, notes=notes), path, request)


def _record(entry: dict[str, Any], number: int, degrees: bool) -> Record:
    position, heading = polyline(entry["position"]), np.array(entry["heading"], float)
    valid = np.array(entry["valid"], bool) & (position[:, :2] != _INVALID).any(1)
    length, width = float(entry["length"]), float(entry["width"])
    label = _CLASSES.get(entry["type"]) or vehicle_class(length, entry.get("height"))
    size = length, width, float(entry.get("height", TYPICAL_SIZE[label][2]))
    states = np.column_stack([position, np.radians(heading) if degrees else heading])
    return Record(str(int(entry.get("id", number))), label, size, np.flatnonzero(valid), states[valid])
