"""What the readers of logs share to make a road network of their maps."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NotRequired, TypedDict

import numpy as np
import shapely

from lw_core.formats.request import MAX_OFFSET_M
from lw_core.roads.completing import with_junctions
from lw_core.roads.right_of_way import with_right_of_way
from lw_core.roads.samples import Relief
from lw_core.roads.surfaces import areas_of, closed, roadside, without_holes
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Marking, RoadNetwork
from lw_core.scene.scene import Side

MAX_EXTENT_M = 50_000.0
MAX_CLIMB_M = 2_000.0
MAX_LINES_KM = 500
MAX_WIDTH_M = 100.0
_CRACK_M, _PINHOLE_M2 = 0.25, 1.0
"""Neighbouring surfaces rarely share their border exactly."""


class Point(TypedDict):
    x: float
    y: float
    z: NotRequired[float]


def polyline(points: Sequence[Point]) -> np.ndarray:
    """(N, 3) from points as the JSON formats write them. A missing height is NaN."""
    return np.array([(point["x"], point["y"], point.get("z", np.nan)) for point in points], float).reshape(-1, 3)


def check_lines(lines: Sequence[np.ndarray]) -> None:
    """Refuse a map's lines (N, 3) that are past the limits, before anything is made whose size goes by their metres."""
    points = np.concatenate([np.empty((0, 3)), *lines])
    if not np.abs(points).max(initial=0) < MAX_OFFSET_M:
        raise ValueError(f"its map has a coordinate that is no number, or beyond {MAX_OFFSET_M / 1000:.0f} km")
    if len(points) and (np.ptp(points, axis=0) > (MAX_EXTENT_M, MAX_EXTENT_M, MAX_CLIMB_M)).any():
        raise ValueError(f"its map is over {MAX_EXTENT_M / 1000:g} km across, or {MAX_CLIMB_M:g} m high")
    if sum(Line(line).length for line in lines) > MAX_LINES_KM * 1000:
        raise ValueError(f"its map's lines are over the limit of {MAX_LINES_KM} km long in all")


def between(left: np.ndarray, right: np.ndarray, *, paired: bool) -> tuple[np.ndarray, np.ndarray]:
    """A lane's centre and its width there, from its two edges. `paired` points face each other."""
    if min(len(left), len(right)) < 2:
        raise ValueError("a lane's edge has fewer than two points")
    if not paired or len(left) != len(right):
        edges = Line(left), Line(right)
        shares = np.unique(np.round([s / max(edge.length, 1e-9) for edge in edges for s in edge.stations], 3))
        left, right = (edge.position(shares * edge.length) for edge in edges)
    centre, across = Line((left + right) / 2), left - right
    heading = centre.heading(centre.stations)
    width = np.abs(np.cos(heading) * across[:, 1] - np.sin(heading) * across[:, 0])
    if width.max() > MAX_WIDTH_M:
        raise ValueError(f"a lane is wider than the limit of {MAX_WIDTH_M:g} m")
    return centre.points, width


def painted_once(markings: Iterable[Marking]) -> tuple[Marking, ...]:
    """Two lanes both name the line between them."""
    by_ends = {frozenset(map(tuple, each.points[[0, -1], :2].round(1).tolist())): each for each in markings}
    return tuple(by_ends.values())


def finished(
    network: RoadNetwork,
    *,
    road: Sequence[shapely.Geometry],
    inner: Collection[str],
    relief: Relief,
    side: Side = "right",
    kerbs: Sequence[np.ndarray] = (),
) -> RoadNetwork:
    """With junctions of the `inner` lanes, the surfaces `road` as areas, and sidewalks by rule if it has none."""
    surface = without_holes(closed(shapely.union_all(road), _CRACK_M), _PINHOLE_M2)
    areas = areas_of(surface, "road", relief)
    if not any(lane.kind == "sidewalk" for lane in network.lanes.values()):
        areas += roadside(network, surface, relief, kerbs)
    return with_right_of_way(with_junctions(replace(network, areas=network.areas + areas), inner), side)
