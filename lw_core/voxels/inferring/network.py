"""From the ground to its road network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lw_core.scene.background import Background, TileKey
from lw_core.scene.classes import ROAD
from lw_core.scene.latents import Latents
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.cross_sections import cross_sections, median_widths
from lw_core.voxels.inferring.evidence import Evidence, along_path
from lw_core.voxels.inferring.ground_plan import GroundPlan
from lw_core.voxels.inferring.lanes import lanes_and_junctions
from lw_core.voxels.inferring.links import road_graph
from lw_core.voxels.inferring.spans import spans
from lw_core.voxels.inferring.stretches import traced

LEAST_JOURNEY = 5
"""A vehicle that goes fewer metres than this stands."""


def inferred_network(
    background: Background, side: Side, route: np.ndarray | None = None, vehicles: Sequence[np.ndarray] = ()
) -> RoadNetwork:
    """The lanes that the ground most likely has. Directions on its road latents count as evidence.

    So do the ego's `route` and the paths of other `vehicles`, which are poses (N, 3: x, y, yaw). A vehicle that stands
    may face either way.
    """
    paths, nothing = [along_path(poses) for poses in vehicles], np.empty((0, 3))
    evidence = Evidence(
        route=nothing if route is None else along_path(route),
        driven=np.concatenate([nothing, *(path for path in paths if len(path) > LEAST_JOURNEY)]),
        standing=np.concatenate([nothing, *(path[:1] for path in paths if len(path) <= LEAST_JOURNEY)]),
    )
    return network_in(background, background.tiles, side, evidence)


def network_in(background: Background, keys: Iterable[TileKey], side: Side, evidence: Evidence) -> RoadNetwork:
    """The network of those tiles alone."""
    keys = list(keys)
    plan = GroundPlan.of(background, keys)
    graph = road_graph(plan, traced(spans(plan)))
    if not graph.stretches:
        return RoadNetwork(inferred=True)
    latents = Latents.join([background.tiles[key].latents for key in keys])
    roads = latents[latents.label == ROAD]
    evidence = replace(evidence, flow=np.column_stack([roads.position[:, :2], roads.yaw]))
    medians = median_widths(graph.stretches)
    sections = cross_sections(graph, medians, side, evidence)
    lanes, junctions = lanes_and_junctions(plan, graph, sections, medians, side)
    return RoadNetwork(lanes, junctions, inferred=True)
