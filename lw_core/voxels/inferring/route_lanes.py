"""Lanes where the ego drove and no kerb shows one, as across a square or a car park."""

from dataclasses import replace

import numpy as np

from lw_core.roads.queries import locate
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_complex, as_points
from lw_core.voxels.inferring.lanes import HEIGHT_STIFFNESS
from lw_core.voxels.inferring.options import PRIOR
from lw_core.voxels.inferring.splicing import bridged
from lw_core.voxels.inferring.stretches import STIFFNESS, runs, smoothed

OFF_THE_LANES = 4.0
SHORTEST = 12
"""In metres: how far from every lane the ego must be, and for how long."""


def with_route_lanes(network: RoadNetwork, plan: GroundPlan, route: np.ndarray) -> RoadNetwork:
    """`route` is poses (N, 3) about a metre apart."""
    places = as_complex(route)
    if len(route) < SHORTEST or not len(plan.keys):
        return network
    astray = (locate(network, route[:, :2], reach=OFF_THE_LANES).lane < 0) & (plan.cover(places) == Cover.ROAD)
    added: dict[str, Lane] = {}
    for rows in runs(astray, SHORTEST):
        # An ego that reverses does not show the way that the lane goes.
        way = 1 if (np.diff(places[rows]) * np.exp(-1j * route[rows, 2][1:])).real.sum() > 0 else -1
        middle = smoothed(places[rows][::way], STIFFNESS)
        centre = np.column_stack([as_points(middle), smoothed(plan.height(middle).astype(float), HEIGHT_STIFFNESS)])
        name = f"route/{len(added)}"
        added[name] = Lane(name, "driving", centre, np.full(len(middle), PRIOR.lane.mean))
    lanes = {**network.lanes, **added}
    return replace(network, lanes=bridged(lanes, lanes, added)) if added else network
