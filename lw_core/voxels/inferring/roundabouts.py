"""Roundabouts. Their arms leave too little outer kerb to follow, so each ring is drawn around its island."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lw_core.scene.lattice import VOXEL
from lw_core.voxels.inferring.ground_plan import GroundPlan, as_complex, as_points
from lw_core.voxels.inferring.spans import NARROWEST, road_ahead
from lw_core.voxels.inferring.stretches import SPACING, Stretch

RADII = 2.5, 40.0
"""Of an island, in metres."""
LEAST_ROUNDNESS = 0.92
"""An island's area over that of a circle of its perimeter. A square block has 0.79."""
WIDEST_RING = 14.0
ARM_REACH = 20.0
"""An arm ends within this many metres of the ring."""
CORNER = 3.0
"""Metres of ring on either side of an arm that belong to its junction."""
SHORTEST_ARC = 3.0


@dataclass(frozen=True, eq=False)
class _Ring:
    island: shapely.Polygon
    width: float

    @property
    def middle(self) -> shapely.LinearRing:
        """Anticlockwise."""
        return shapely.orient_polygons(self.island.buffer(self.width / 2)).exterior


def with_rings(plan: GroundPlan, stretches: list[Stretch]) -> list[Stretch]:
    """With the arcs between each roundabout's arms, in place of whatever was traced on its ring."""
    for ring in _rings(plan):
        paved, arms, others = ring.island.buffer(ring.width), [], []
        for stretch in stretches:
            off = np.flatnonzero(~shapely.contains_xy(paved, as_points(stretch.middle)))
            if len(off) > max(len(stretch.middle) // 2, 1):
                others.append(stretch[off[0] : off[-1] + 1])
                arms += _arms(ring, others[-1])
        if arms:
            stretches = others + list(_arcs(ring, arms))
    return stretches


def _rings(plan: GroundPlan) -> Iterator[_Ring]:
    tree = KDTree(as_points(plan.kerbs))
    owner = connected_components(tree.sparse_distance_matrix(tree, 1.5 * VOXEL, output_type="coo_matrix"))[1]
    order = owner.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(owner[order])) + 1):
        if not 5 * RADII[0] < len(rows) * VOXEL < 7 * RADII[1]:
            continue
        kerb, inward = plan.kerbs[rows], plan.inward[rows]
        hull = shapely.multipoints(as_points(kerb)).convex_hull
        is_round = 4 * np.pi * hull.area > LEAST_ROUNDNESS * hull.length**2
        closed = len(rows) * VOXEL > 0.8 * hull.length
        if is_round and closed and (inward / np.sign(kerb - kerb.mean())).real.mean() > 0.85:
            width = np.quantile(road_ahead(plan, kerb, inward, 2 * WIDEST_RING), 0.2) + VOXEL / 2
            if NARROWEST < width < WIDEST_RING:
                yield _Ring(hull.buffer(-VOXEL), float(width))


def _arms(ring: _Ring, stretch: Stretch) -> list[tuple[float, float]]:
    """For each end of a stretch that leads to the ring, how far round the ring it arrives, and its width."""
    arms, middle, centre = [], ring.middle, complex(*ring.island.centroid.coords[0])
    for row, way in ((0, -1), (-1, 1)):
        place, out = stretch.middle[row], way * stretch.along[row]
        gap = middle.distance(shapely.Point(place.real, place.imag))
        if gap < ARM_REACH and (np.sign(centre - place) / out).real > 0.5:
            arms.append((middle.project(shapely.Point(as_points(place + gap * out))), float(stretch.width[row])))
    return arms


def _arcs(ring: _Ring, arms: list[tuple[float, float]]) -> Iterator[Stretch]:
    middle, arms = ring.middle, sorted(arms)
    following = [*arms[1:], (arms[0][0] + middle.length, arms[0][1])]
    for (first, first_width), (last, last_width) in zip(arms, following, strict=True):
        first, last = first + first_width / 2, last - last_width / 2
        # The two carriageways of one arm have no more than a median between them.
        if last - first > SHORTEST_ARC + CORNER / 2:
            corner = min(CORNER, (last - first - SHORTEST_ARC) / 2)
            s = np.linspace(first + corner, last - corner, int((last - first) / SPACING) + 2)
            places = as_complex(shapely.get_coordinates(middle.interpolate(s % middle.length)))
            yield Stretch(places, np.full(len(s), ring.width), ring=True)
