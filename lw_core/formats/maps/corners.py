"""The surfaces that SUMO has no lanes for: the corners of junctions, and the far sidewalks of one-way streets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from lw_core.roads.samples import Relief
from lw_core.roads.surfaces import areas_of, closed, strips, without_holes
from lw_core.scene.roads.network import CARRIAGEWAY, Area, Lane, RoadNetwork

KERB_RADIUS_M = 6.0
HALF_MEDIAN_M = 2.6
LEVEL = Relief(np.empty((0, 3)))


def corner_areas(
    name: str, mouth: shapely.Geometry, ways: Sequence[Lane], arms: Sequence[Lane], island: shapely.Geometry
) -> tuple[Area, ...]:
    """`mouth` is SUMO's outline of the junction, sidewalks included; `ways` cross it, and `arms` end at it."""
    verge, walk = _widest(arms, "verge"), _widest(arms, "sidewalk")
    border, turns = verge + walk, strips((way for way in ways if way.length > 0.01), 0.1)
    mouth = shapely.union_all([mouth, turns])
    lanes = strips((lane for lane in arms if lane.kind in CARRIAGEWAY), 0.1) & mouth.buffer(
        2 * KERB_RADIUS_M + border, 2
    )
    whole = without_holes(closed(shapely.union_all([lanes, turns, mouth.buffer(-border)]), KERB_RADIUS_M), 12)
    road = (whole & mouth.buffer(0.5, 2)) - island
    areas = areas_of(road, "road", LEVEL, f"{name}-road")
    if walk:
        outline = closed(road | lanes, HALF_MEDIAN_M)
        sidewalk = (outline.buffer(border, 4) - outline.buffer(verge, 4)) & mouth.buffer(border + 1, 2)
        areas += areas_of(sidewalk - island, "sidewalk", LEVEL, f"{name}-sidewalk")
    return areas


def far_sidewalks(edges: Sequence[Sequence[Lane]], network: RoadNetwork, left_hand: bool) -> tuple[Area, ...]:
    """The mirror images of one-way edges' own sidewalks, except where another carriageway or its median is."""
    walks = []
    for lanes in edges:
        if (walk := _widest(lanes, "sidewalk")) and (inner := lanes[-1]).length > 0.01:
            t = (inner.width / 2 + _widest(lanes, "verge") + walk / 2) * (-1 if left_hand else 1)
            walks.append(replace(inner, centre=inner.line.position(inner.line.stations, t), width=np.array([walk])))
    if not walks:
        return ()
    road = closed(strips(lane for lane in network.lanes.values() if lane.kind in CARRIAGEWAY), HALF_MEDIAN_M)
    return areas_of(strips(walks, 0.1) - road, "sidewalk", LEVEL, "far-sidewalk")


def _widest(lanes: Sequence[Lane], kind: str) -> float:
    return max((float(lane.width[0]) for lane in lanes if lane.kind == kind), default=0.0)
