"""A network's surfaces as polygons."""

from dataclasses import dataclass

import numpy as np
import shapely

from lw_core.formats.maps.network import Lane, Network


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
