"""The paving between a junction's lanes, which OpenDRIVE leaves unsaid."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from lw_core.roads.reference_line import lane_edges, road_position
from lw_core.scene.roads.network import Area, RoadNetwork

SURFACE = "inside junction "
"""How the id of such an area starts."""
LARGEST_GAP_M2 = 150.0
"""A larger space between lanes is an island."""
_SMALLEST_GAP_M2 = 0.2
_OVERLAP_M = 0.15


def junction_surfaces(network: RoadNetwork) -> Iterator[Area]:
    """The gaps that each junction's lanes and the ends of its roads enclose."""
    strips: dict[str, list[np.ndarray]] = defaultdict(list)
    for lane in network.lanes.values():
        if lane.junction and lane.kind != "verge" and lane.width.max() > _OVERLAP_M:
            left, right = lane.line.position(lane.line.stations, np.array([[0.5], [-0.5]]) * lane.width)
            strips[lane.junction].append(np.concatenate([left, right[::-1]]))
    for road in network.roads.values():
        for link, s, section in ((road.predecessor, 0.0, 0), (road.successor, road.length, -1)):
            if link and link.kind == "junction" and link.id in strips:
                rims = np.array(list(lane_edges(road, road.sections[section], s).values()))
                along = s + np.array([-1, -1, 1, 1]) * _OVERLAP_M
                strips[link.id].append(road_position(road, along, np.sort(rims, None)[[0, -1, -1, 0]]))
    for name, own in strips.items():
        if name in network.junctions and network.junctions[name].control == "roundabout":
            continue
        shapes = shapely.simplify([shapely.Polygon(strip[:, :2]) for strip in own], 0.05, preserve_topology=False)
        covered = shapely.union_all(shapely.buffer(shapes, _OVERLAP_M, quad_segs=1))
        points = np.concatenate(own)
        for gap in (shapely.Polygon(ring) for part in shapely.get_parts(covered) for ring in part.interiors):
            if _SMALLEST_GAP_M2 < gap.area < LARGEST_GAP_M2:
                outline = shapely.get_coordinates(gap.buffer(2 * _OVERLAP_M, quad_segs=1).exterior)[:-1]
                height = points[np.linalg.norm(points[:, :2] - outline.mean(0), axis=1).argmin(), 2]
                yield Area(SURFACE + name, "road", np.column_stack([outline, np.full(len(outline), height)]))
