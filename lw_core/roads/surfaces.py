"""A map's paving as areas: the road between its kerbs, and a sidewalk around that by rule."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from scipy.spatial import Delaunay, KDTree, QhullError

from lw_core.roads.ends import OPEN_M, loose_ends
from lw_core.roads.queries import locate
from lw_core.roads.samples import Relief, Samples, sampled
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Area, Lane, RoadNetwork
from lw_core.scene.track import turned

SIDEWALK_M = 2.4
MOTORWAY = 22.0
"""Beside lanes with a higher limit in m/s, there is grass in place of a sidewalk."""
LARGEST_M = 100.0
"""The side of the largest area. A larger surface is cut up, so that paving a tile need not look at all of it."""
MAX_KM2 = 50
_TOLERANCE_M = 0.04
_SPANS_M = np.array([9.0, 20.0, 20.0, 28.0])
"""The longest side of a triangle of road, by how many of its corners are on kerbs."""
_LARGEST_CIRCLE_M2 = 1000
_OPENING_M = 9.0
"""How far to either side of a loose end its road's cut edge is looked for."""


def polygon(outline: np.ndarray) -> shapely.Geometry:
    """Valid, whatever the outline is."""
    if len(outline) < 3:
        return shapely.Polygon()
    return shapely.make_valid(shapely.Polygon(outline[:, :2]), method="structure", keep_collapsed=False)


def footprint(lane: Lane) -> shapely.Geometry:
    left, right = lane.line.position(lane.line.stations, np.outer((0.5, -0.5), lane.width))
    return polygon(np.concatenate([right, left[::-1]]))


def strips(lanes: Iterable[Lane], margin: float = 0.0) -> shapely.Geometry:
    """What the lanes cover, each at its usual width."""
    lanes = list(lanes)
    lines = shapely.simplify([shapely.LineString(lane.centre[:, :2]) for lane in lanes], _TOLERANCE_M)
    halves = [statistics.median(lane.width.tolist()) / 2 + margin for lane in lanes]
    return shapely.union_all(shapely.buffer(lines, halves, quad_segs=4, cap_style="flat"))


def closed(shape: shapely.Geometry, radius: float) -> shapely.Geometry:
    """With the gaps and inner corners filled that a disc of that radius does not fit."""
    return shape.simplify(_TOLERANCE_M).buffer(radius, 6).buffer(-radius, 6)


def without_holes(shape: shapely.Geometry, area: float) -> shapely.Geometry:
    """With the holes filled that have up to that many square metres."""
    return shapely.union_all(
        [
            shapely.Polygon(part.exterior, [hole for hole in part.interiors if shapely.Polygon(hole).area > area])
            for part in _polygons(shape)
        ]
    )


def areas_of(shape: shapely.Geometry, kind: Any, relief: Relief, name: str = "") -> tuple[Area, ...]:
    if shape.area > MAX_KM2 * 1e6:
        raise ValueError(f"its surfaces cover more than the limit of {MAX_KM2} km²")
    outlines = (shapely.get_coordinates(part)[:-1] for part in _plain_parts(shape.simplify(_TOLERANCE_M)))
    return tuple(Area(f"{name or kind}-{n}", kind, relief.under(outline)) for n, outline in enumerate(outlines))


def between_kerbs(kerbs: Sequence[np.ndarray], lanes: Sequence[Lane]) -> shapely.Geometry:
    """The road that kerbs (N, 3) have on their left. They need not meet: a map cuts them off anywhere.

    Points on the kerbs and lanes are joined into triangles, and those are kept that no kerb has on its right.
    """
    edge, middle = sampled([Line(kerb) for kerb in kerbs], 1.0), sampled([lane.line for lane in lanes], 3.0)
    if not len(edge.points):
        return shapely.Polygon()
    points = np.concatenate([edge.points, middle.points])[:, :2]
    try:
        corners = Delaunay(points - points[0]).simplices
    except QhullError:  # all on one line
        return shapely.Polygon()
    triangles, on_kerb = points[corners], corners < len(edge.points)
    rows = np.where(on_kerb, corners, 0)
    inside = _on_left(edge, rows, triangles.mean(1, keepdims=True) - triangles) | ~on_kerb
    longest = np.linalg.norm(triangles - np.roll(triangles, 1, 1), axis=2).max(1)
    kept = shapely.polygons(triangles[inside.all(1) & (longest < _SPANS_M[on_kerb.sum(1)])])
    road = shapely.union_all(kept).simplify(_TOLERANCE_M)
    # An island has a kerb. A hole without one is the middle of a turning circle or of a wide junction.
    holes = [hole for part in _polygons(road) for hole in _holes(part) if hole.area < _LARGEST_CIRCLE_M2]
    kerbed = shapely.STRtree(shapely.points(edge.points[:, :2])).query(np.array(holes, object), "dwithin", 0.2)[0]
    counts = np.bincount(kerbed, minlength=len(holes))
    return shapely.union_all([road, *(hole for hole, count in zip(holes, counts, strict=True) if count < 3)])


def roadside(
    network: RoadNetwork, road: shapely.Geometry, relief: Relief, kerbs: Sequence[np.ndarray] = ()
) -> tuple[Area, ...]:
    """A sidewalk along the edge of `road`, but not across its cut ends, nor away from the `kerbs` if there are any."""
    rings = shapely.get_rings(shapely.orient_polygons(_polygons(road.simplify(_TOLERANCE_M))))
    points, ring = shapely.get_coordinates(shapely.segmentize(rings, 2.0), return_index=True)
    sides = np.stack([points[:-1], points[1:]], 1)[ring[1:] == ring[:-1]]
    sides = sides[~_cut_across(sides, loose_ends(network))]
    if kerbs:
        on_kerbs = sampled([Line(kerb) for kerb in kerbs], 1.0).points[:, :2]
        sides = sides[KDTree(on_kerbs).query(sides.mean(1))[0] < 1.5]
    limits = np.array([*(lane.speed_limit or 0.0 for lane in network.lanes.values()), 0.0])
    fast = limits[locate(network, sides.mean(1), reach=8.0).lane] > MOTORWAY
    found: tuple[Area, ...] = ()
    for kind, own in (("sidewalk", sides[~fast]), ("island", sides[fast])):
        lines = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(own.tolist())))
        bands = shapely.buffer(shapely.simplify(lines, _TOLERANCE_M), SIDEWALK_M, quad_segs=3, cap_style="flat")
        found += areas_of(shapely.union_all(bands) - road, kind, relief, f"roadside-{kind}")
    return found


def _cut_across(sides: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Which of a road's sides (N, 2, 2), which have it on their left, close the way on from a loose end."""
    cut, middles, course = np.zeros(len(sides), bool), sides.mean(1), sides[:, 1] - sides[:, 0]
    tree, bearing = KDTree(middles), np.arctan2(course[:, 1], course[:, 0])
    for x, y, yaw in ends:
        rows = np.array(tree.query_ball_point((x, y), OPEN_M), int)
        along, aside = turned(middles[rows] - (x, y), -yaw).T
        cut[rows] |= (along > -_OPENING_M / 2) & (np.abs(aside) < _OPENING_M) & (np.sin(bearing[rows] - yaw) > 0.6)
    return cut


def _on_left(edge: Samples, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Whether each offset from a kerb's point lies to the left of that kerb, which may have a corner there."""
    steps = np.diff(edge.points[:, :2], axis=0)
    first, last = np.diff(edge.owner, prepend=-1) != 0, np.diff(edge.owner, append=-1) != 0
    number = np.arange(len(first))
    arriving, leaving = number - 1 + first, number - last
    starts, stops = np.flatnonzero(first), np.flatnonzero(last)
    ring = np.linalg.norm(edge.points[starts] - edge.points[stops], axis=1) < _TOLERANCE_M
    arriving[starts[ring]], leaving[stops[ring]] = stops[ring] - 1, starts[ring]
    before, after = steps[arriving[rows]], steps[leaving[rows]]

    def left(course: np.ndarray, other: np.ndarray) -> np.ndarray:
        return course[..., 0] * other[..., 1] > course[..., 1] * other[..., 0]

    left_before, left_after = left(before, offsets), left(after, offsets)
    return np.where(left(before, after), left_before & left_after, left_before | left_after)


def _polygons(shape: shapely.Geometry) -> list[shapely.Polygon]:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, shapely.Polygon) and part.area > 0.05]


def _holes(part: shapely.Polygon) -> list[shapely.Polygon]:
    return _polygons(shapely.polygons(shapely.get_rings(part)[1:]))


def _plain_parts(shape: shapely.Geometry) -> Iterator[shapely.Polygon]:
    """Small polygons without holes that add up to the shape."""
    pending = _polygons(shape)
    while pending:
        part = pending.pop()
        low, high = np.reshape(part.bounds, (2, 2))
        axis, holes = int((high - low).argmax()), _holes(part)
        if (high - low)[axis] > LARGEST_M:
            cut = (low + high)[axis] / 2
        elif holes:
            cut = holes[len(holes) // 2].representative_point().coords[0][axis]
        else:
            yield shapely.Polygon(part.exterior)
            continue
        first_high, second_low = high + 1, low - 1
        first_high[axis] = second_low[axis] = cut
        for half in (shapely.box(*low - 1, *first_high), shapely.box(*second_low, *high + 1)):
            pending += _polygons(part & half)
