"""A network's surfaces as polygons, and polygons as columns."""

from dataclasses import dataclass

import numpy as np
import shapely

from lw_core.scene.lattice import VOXEL
from lw_core.training.corpus.network import Lane, Network


@dataclass(frozen=True, eq=False)
class Paving:
    road: shapely.Geometry
    islands: shapely.Geometry
    """Medians and the middles of roundabouts."""
    sidewalk: shapely.Geometry
    corridor: shapely.Geometry
    """All of those, and the verges between them."""


def pave(network: Network) -> Paving:
    lanes = _strips(network.of_kind("driving", "parking", "shoulder"), "flat") | _strips(network.of_kind("turning"))
    walks, verges = network.of_kind("sidewalk"), network.of_kind("verge")
    verge = verges[0].width if verges else 0.0
    border = verge + (float(np.median([lane.width for lane in walks])) if walks else 0.0)
    mouths = shapely.union_all([junction.outline for junction in network.junctions])
    kerbs = _closed(lanes | mouths.buffer(-border), 6) & mouths.buffer(0.5)
    road = _without_holes(_closed(lanes.simplify(0.03) | kerbs, 0.5), 12)
    outline = _without_holes(_closed(road, 2.6), 900)
    corridor = outline.buffer(border)
    return Paving(road, outline - road, corridor - outline.buffer(verge), corridor)


def columns(shape: shapely.Geometry, extent: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the columns, in a grid of that extent, whose centres lie in a polygon."""
    if shape.is_empty:
        return np.empty(0, int), np.empty(0, int)
    bounds = np.array(shape.bounds).reshape(2, 2) / VOXEL
    low, high = np.clip(bounds[0].astype(int), 0, extent[:2]), np.clip(bounds[1].astype(int) + 1, 0, extent[:2])
    # An even-odd scan: every edge flips the columns beyond the point where it crosses their row.
    flips = np.zeros((high[0] - low[0], high[1] - low[1] + 1), np.uint8)
    points, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(shape)), return_index=True)
    points = points / VOXEL - 0.5 - low
    a, b = points[:-1][ring[:-1] == ring[1:]], points[1:][ring[:-1] == ring[1:]]
    first, last = (np.clip(np.ceil(f(a[:, 0], b[:, 0])), 0, len(flips)).astype(int) for f in (np.minimum, np.maximum))
    edge = np.repeat(np.arange(len(a)), last - first)
    row = first[edge] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    crossing = a[edge, 1] + (row - a[edge, 0]) * (b[edge, 1] - a[edge, 1]) / (b[edge, 0] - a[edge, 0])
    np.add.at(flips, (row, np.clip(np.ceil(crossing), 0, flips.shape[1] - 1).astype(int)), 1)
    i, j = np.nonzero(np.cumsum(flips, 1, dtype=np.uint8)[:, :-1] & 1)
    return i + low[0], j + low[1]


def stations(line: shapely.Geometry, spacing: float) -> np.ndarray:
    """(N, 3): x, y and direction at even steps along a line."""
    distances = np.arange(spacing / 2, line.length, spacing)
    behind, here, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(line, np.maximum(distances + lead, 0)))
        for lead in (-0.5, 0.0, 0.5)
    )
    return np.column_stack([here, np.arctan2(*(ahead - behind).T[::-1])])


def _strips(lanes: list[Lane], caps: str = "round") -> shapely.Geometry:
    return shapely.union_all(
        [shapely.LineString(lane.points).buffer(lane.width / 2 + 0.1, 4, cap_style=caps) for lane in lanes]
    )


def _closed(shape: shapely.Geometry, radius: float) -> shapely.Geometry:
    return shape.simplify(0.03).buffer(radius, 6).buffer(-radius, 6)


def _without_holes(shape: shapely.Geometry, area: float) -> shapely.Geometry:
    return shapely.union_all(
        [
            shapely.Polygon(part.exterior, [hole for hole in part.interiors if shapely.Polygon(hole).area > area])
            for part in shapely.get_parts(shape)
        ]
    )
