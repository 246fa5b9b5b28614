"""An Argoverse 2 log's vector map as a road network. It has no signals and no speed limits."""

from dataclasses import replace
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.log_maps import Point, between, check_lines, finished, painted_once, polyline
from lw_core.formats.reading import expect, read_json, reading
from lw_core.formats.recognition import frame_files
from lw_core.roads.completing import linked
from lw_core.roads.samples import Relief
from lw_core.roads.surfaces import polygon, strips
from lw_core.scene.roads.network import Area, Lane, Marking, RoadNetwork
from lw_core.scene.roads.reference import MarkingKind

_PATTERNS: dict[str, tuple[MarkingKind, MarkingKind]] = {
    "SOLID": ("solid", "solid"),
    "DASHED": ("broken", "broken"),
    "DOUBLE_SOLID": ("solid solid", "solid solid"),
    "DOUBLE_DASH": ("broken broken", "broken broken"),
    "DASH_SOLID": ("solid broken", "broken solid"),
    "SOLID_DASH": ("broken solid", "solid broken"),
}
"""On a lane's left edge and on its right. Argoverse names a double line from the lane outwards."""


class _Segment(TypedDict):
    lane_type: NotRequired[str]
    is_intersection: NotRequired[bool]
    left_lane_boundary: list[Point]
    right_lane_boundary: list[Point]
    left_lane_mark_type: NotRequired[str]
    right_lane_mark_type: NotRequired[str]
    successors: NotRequired[list[int]]
    left_neighbor_id: NotRequired[int | None]
    right_neighbor_id: NotRequired[int | None]


class _Surface(TypedDict):
    area_boundary: list[Point]


class _Crossing(TypedDict):
    edge1: list[Point]
    edge2: list[Point]


class _Map(TypedDict):
    lane_segments: dict[str, _Segment]
    drivable_areas: dict[str, _Surface]
    pedestrian_crossings: NotRequired[dict[str, _Crossing]]


def road_network(folder: Path, name: str) -> RoadNetwork:
    paths = [path for path in frame_files(folder, ".json") if path.name.lower().startswith("log_map_archive")]
    paths = [path for path in paths if name in path.name] or paths
    if len(paths) != 1:
        raise LatentWorldError(f"{folder} must hold this log's map, log_map_archive_{name}.json")
    with reading(paths[0]):
        return _network(expect(read_json(paths[0]), _Map))


def _network(content: _Map) -> RoadNetwork:
    segments = content["lane_segments"]
    edges = {
        name: (polyline(segment["left_lane_boundary"]), polyline(segment["right_lane_boundary"]))
        for name, segment in segments.items()
    }
    surfaces = [polyline(area["area_boundary"]) for area in content["drivable_areas"].values()]
    crossings = [
        Area(f"crossing-{name}", "crossing", polyline(crossing["edge1"] + crossing["edge2"][::-1]))
        for name, crossing in content.get("pedestrian_crossings", {}).items()
    ]
    lines = [*(edge for pair in edges.values() for edge in pair), *surfaces, *(area.outline for area in crossings)]
    check_lines(lines)
    network = linked(_lane(name, segment, *edges[name]) for name, segment in segments.items())
    markings = []
    for name, segment in segments.items():
        for side, style in enumerate((segment.get("left_lane_mark_type", ""), segment.get("right_lane_mark_type", ""))):
            (pattern, _, colour), points = style.rpartition("_"), edges[name][side]
            if pattern in _PATTERNS:
                markings.append(Marking(points, _PATTERNS[pattern][side], colour.lower()))
    return finished(
        replace(network, markings=painted_once(markings), areas=tuple(a for a in crossings if len(a.outline) > 2)),
        road=[*map(polygon, surfaces), strips(network.lanes.values())],
        inner={name for name, segment in segments.items() if segment.get("is_intersection")},
        relief=Relief(np.concatenate([np.empty((0, 3)), *lines])),
    )


def _lane(name: str, segment: _Segment, left: np.ndarray, right: np.ndarray) -> Lane:
    centre, width = between(left, right, paired=False)
    return Lane(
        id=name,
        kind="biking" if segment.get("lane_type") == "BIKE" else "driving",
        centre=centre,
        width=width,
        successors=tuple(map(str, segment.get("successors", ()))),
        left=str(segment.get("left_neighbor_id")),
        right=str(segment.get("right_neighbor_id")),
    )
