"""Roundabouts. Their arms leave too little outer kerb to follow, so each ring is drawn around its island."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lw_core.scene.lattice import VOXEL
from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_complex, as_points
from lw_core.voxels.inferring.spans import NARROWEST, road_ahead
from lw_core.voxels.inferring.stretches import SPACING, Stretch, runs

RADII = 2.5, 40.0
"""Of an island, in metres."""
LEAST_ROUNDNESS = 0.92
"""An island's area over that of a circle of its perimeter. A square block has 0.79."""
MOST_RAGGED, LEAST_ARC = 0.04, np.radians(140)
"""For part of an island: the spread of its radius as a share, and how much of it is seen."""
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
            stretches = others
            for arc in _arcs(ring, arms):
                stretches += [arc[rows] for rows in runs(plan.cover(arc.middle) != Cover.BEYOND, 2)]
    return stretches


def _rings(plan: GroundPlan) -> Iterator[_Ring]:
    seen = plan.cover(plan.kerbs - plan.inward * 1.5 * VOXEL) != Cover.BEYOND
    kerbs, inwards = plan.kerbs[seen], plan.inward[seen]
    tree = KDTree(as_points(kerbs))
    owner = connected_components(tree.sparse_distance_matrix(tree, 1.5 * VOXEL, output_type="coo_matrix"))[1]
    order = owner.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(owner[order])) + 1):
        kerb, inward = kerbs[rows], inwards[rows]
        if not 5 * RADII[0] < len(rows) * VOXEL < 7 * RADII[1] or (island := _island(kerb)) is None:
            continue
        if (inward / np.sign(kerb - complex(*island.centroid.coords[0]))).real.mean() > 0.85:
            width = np.quantile(road_ahead(plan, kerb, inward, 2 * WIDEST_RING), 0.2) + VOXEL / 2
            if NARROWEST < width < WIDEST_RING:
                yield _Ring(island.buffer(-VOXEL), float(width))


def _island(kerb: np.ndarray) -> shapely.Polygon | None:
    """What a kerb goes round, if that is round. Where the scene's edge cuts it, it is taken to be a circle."""
    hull = shapely.multipoints(as_points(kerb)).convex_hull
    if 4 * np.pi * hull.area > LEAST_ROUNDNESS * hull.length**2 and len(kerb) * VOXEL > 0.8 * hull.length:
        return hull
    local = kerb - kerb.mean()
    x, y, _ = np.linalg.lstsq(np.column_stack([2 * as_points(local), np.ones(len(kerb))]), np.abs(local) ** 2)[0]
    radii = np.abs(local - complex(x, y))
    radius, centre = radii.mean(), kerb.mean() + complex(x, y)
    circular = radii.std() < MOST_RAGGED * radius and len(kerb) * VOXEL > LEAST_ARC * radius
    return shapely.Point(centre.real, centre.imag).buffer(radius) if circular and radius < RADII[1] / 2 else None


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
