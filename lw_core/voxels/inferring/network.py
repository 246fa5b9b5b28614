"""From the ground to its road network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from lw_core.roads.right_of_way import with_right_of_way
from lw_core.scene.background import Background, TileKey
from lw_core.scene.classes import GROUND, ROAD, Label
from lw_core.scene.latents import Latents
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.cross_sections import cross_sections, likelier_side
from lw_core.voxels.inferring.evidence import Evidence
from lw_core.voxels.inferring.ground_plan import GroundPlan
from lw_core.voxels.inferring.lanes import lanes_and_junctions
from lw_core.voxels.inferring.medians import medians
from lw_core.voxels.inferring.roundabouts import with_rings
from lw_core.voxels.inferring.route_lanes import with_route_lanes
from lw_core.voxels.inferring.spans import spans
from lw_core.voxels.inferring.tidying import road_graph
from lw_core.voxels.inferring.tracing import traced


def inferred_network(
    background: Background, side: Side, route: np.ndarray | None = None, vehicles: Sequence[np.ndarray] = ()
) -> RoadNetwork:
    """The lanes that the ground most likely has. Directions on its road latents count as evidence.

    So do the ego's `route` and the paths of other `vehicles`, which are poses (N, 3: x, y, yaw). A vehicle that stands
    may face either way.
    """
    return Carriageways(background).network(side, Evidence.of(route, vehicles))


class Carriageways:
    """The shape of the roads in some tiles, or in all. It depends on neither the side nor the traffic."""

    def __init__(self, background: Background, keys: Iterable[TileKey] | None = None) -> None:
        keys = list(background.tiles if keys is None else keys)
        self.plan = GroundPlan.of(background, keys)
        self.graph = road_graph(self.plan, with_rings(self.plan, traced(spans(self.plan))))
        latents = Latents.join([background.tiles[key].latents for key in keys])
        roads = latents[latents.label == ROAD]
        self.flow = np.column_stack([roads.position[:, :2], roads.yaw])
        self.ground = latents[np.isin(latents.label, GROUND) & (latents.label != ROAD)]
        self.medians = medians(self.graph.stretches)

    def side(self, evidence: Evidence) -> Side:
        """The side that traffic seems to keep to."""
        return likelier_side(self.graph, self.medians, evidence) if self.graph.stretches else "right"

    def network(self, side: Side, evidence: Evidence) -> RoadNetwork:
        network = RoadNetwork(inferred=True)
        if self.graph.stretches:
            sections = cross_sections(self.graph, self.medians, side, replace(evidence, flow=self.flow))
            lanes, junctions = lanes_and_junctions(self.plan, self.graph, sections, self.medians, side)
            network = with_right_of_way(RoadNetwork(lanes, junctions, inferred=True), side)
        return with_route_lanes(replace(network, grass_medians=self._grassy(network)), self.plan, evidence.route)

    def _grassy(self, network: RoadNetwork) -> bool:
        """Whether most of the ground along the medians is grass, so that new road can take after it."""
        middles = [lane.centre[:, :2] for lane in network.lanes.values() if lane.kind == "median"]
        if not middles or not len(self.ground):
            return False
        nearest = KDTree(self.ground.position[:, :2]).query(np.concatenate(middles))[1]
        return bool((self.ground.label[nearest] == Label.TERRAIN).mean() > 0.5)
