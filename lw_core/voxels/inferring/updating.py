"""An inferred network, brought up to date where the ground has changed and left alone everywhere else."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import shapely
from scipy.spatial import KDTree

from lw_core.roads.building.numbering import owner
from lw_core.roads.samples import sampled
from lw_core.scene.background import Background, TileKey
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import CELL, ORIGIN, TILE, VOXEL, cell_index
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.evidence import Evidence
from lw_core.voxels.inferring.ground_plan import as_points
from lw_core.voxels.inferring.links import Link, RoadGraph, curve
from lw_core.voxels.inferring.network import Carriageways
from lw_core.voxels.inferring.splicing import SEAM, plan_line, spliced
from lw_core.voxels.inferring.stretches import runs

REDONE = 12.0
"""Roads within this many metres of changed ground are inferred again, and so is any junction that they lead to."""
REVISED = 36.0
"""So are those within this many, where the wider view shows them to be wrong."""
CONTEXT = 3
"""Tiles around the changed ones that are looked at with them."""
_ROADSIDE = 4.0
_CORRECTED_ROAD = 8.0
"""Metres beside a corrected lane within which its neighbours are kept with it."""
_SAME_LANE, _TURN_M = 1.5, 3.0
"""Poses match within the first, in metres, when a radian counts as the second."""
_CELLS = TILE // CELL


def updated_network(network: RoadNetwork, before: Background, after: Background, side: Side) -> RoadNetwork:
    """The network of the ground `after`, given that of the ground `before`.

    Lanes away from the change are kept as they are, and the new ones carry them on. Drawn roads, and lanes that
    the user has corrected, are kept wherever they are.
    """
    changed = [key for key, tile in after.tiles.items() if tile is not before.tiles.get(key)]
    cells = np.concatenate([np.empty((0, 2), int), *(_changed_cells(before, after, key) for key in changed)])
    if not len(cells):
        return network
    around = np.mgrid[-CONTEXT : CONTEXT + 1, -CONTEXT : CONTEXT + 1].reshape(2, -1).T
    tiles = np.unique((np.unique(cells // _CELLS, axis=0)[:, None] + around).reshape(-1, 2), axis=0)
    lanes = list(network.lanes.values())
    seen = shapely.intersects(_squares(tiles, TILE), [plan_line(lane) for lane in lanes])
    old = [lane for lane, near in zip(lanes, seen, strict=True) if near]
    carriageways = Carriageways(after, [(i, j) for i, j in tiles.tolist() if (i, j) in after.tiles])
    # The lanes that stay count as traffic, so that the new ones tend to line up with them.
    changed_ground, poses = _squares(cells, CELL), _poses(lane for lane in old if not lane.junction)
    region = changed_ground.buffer(REDONE)
    fresh = carriageways.network(side, Evidence(driven=poses[~shapely.contains_xy(region, poses[:, :2])]))
    doubtful = _disagreements(_poses(old), _poses(fresh.lanes.values())) & changed_ground.buffer(REVISED)
    redone = _Redone(carriageways.graph, changed_ground, region | doubtful, old)
    # Drawn roads, and the lanes that they join, are built again from their plan, so no other lane may lean on them.
    drawn, joined = set(network.drawn.added), {lane.id for lane in network.drawn.lanes}
    fixed = {lane for lane in old if owner(lane.id) in drawn or lane.id in joined}
    taken = shapely.MultiLineString([plan_line(lane) for lane in fixed]).buffer(_ROADSIDE)
    corrected = [shapely.LineString(line[:, :2]) for line in network.corrected]
    taken |= shapely.MultiLineString(corrected).buffer(_CORRECTED_ROAD, cap_style="flat").buffer(_SAME_LANE)
    return spliced(
        network,
        [lane for lane in old if lane not in fixed],
        fresh,
        keep=lambda points: redone.outside(points) | shapely.contains_xy(taken, points[:, :2]),
        take=lambda points: redone.inside(points) & ~shapely.contains_xy(taken, points[:, :2]),
    )


def _changed_cells(before: Background, after: Background, key: TileKey) -> np.ndarray:
    """(N, 2): the cells of a tile that are new, or whose road is."""
    first = np.array(key) * _CELLS

    def road_shares(background: Background) -> np.ndarray:
        shares = np.where(background.known_cells((first[0], first[1]), (_CELLS, _CELLS)), 0.0, -1.0)
        if tile := background.tiles.get(key):
            roads = tile.latents[tile.latents.label == ROAD]
            shares[tuple((roads.cell - first).T)] = roads.cover
        return shares

    return np.argwhere(np.abs(road_shares(before) - road_shares(after)) > 0.1) + first


def _squares(indices: np.ndarray, columns: int) -> shapely.Geometry:
    low, high = (ORIGIN[:2] + corner * columns * VOXEL for corner in (indices, indices + 1))
    return shapely.union_all(shapely.box(*low.T, *high.T), grid_size=0.01).simplify(0.01)


def _poses(lanes: Iterable[Lane]) -> np.ndarray:
    """(N, 3): x, y and yaw, at most a metre apart along the driving lanes."""
    samples = sampled([lane.line for lane in lanes if lane.kind == "driving"], 1.0)
    return np.column_stack([samples.points[:, :2], samples.heading])


def _disagreements(old: np.ndarray, fresh: np.ndarray) -> shapely.Geometry:
    """The cells in which either set of poses has no match in the other."""
    first, second = (
        np.column_stack([x[:, :2], _TURN_M * np.cos(x[:, 2]), _TURN_M * np.sin(x[:, 2])]) for x in (old, fresh)
    )
    unmatched = [own[KDTree(other).query(own)[0] > _SAME_LANE, :2] for own, other in ((first, second), (second, first))]
    return _squares(np.unique(cell_index(np.concatenate(unmatched)), axis=0), CELL).buffer(_ROADSIDE, quad_segs=2)


class _Redone:
    """The parts of the roads that get new lanes. They end squarely across a road, and never inside a junction."""

    def __init__(self, graph: RoadGraph, changed: shapely.Geometry, region: shapely.Geometry, old: list[Lane]) -> None:
        self._changed = changed
        junctions = np.array(_old_junctions(old) + [_outline(graph, links) for links in graph.nodes], object)
        junctions = junctions[shapely.dwithin(changed, junctions, REVISED + 2 * SEAM)]
        # A junction that is taken in can bring the seam up to the next one.
        while (reached := shapely.dwithin(region, junctions, SEAM)).any():
            region, junctions = shapely.union_all([region, *junctions[reached]]), junctions[~reached]
        places, halves, distances = [np.empty(0, complex)], [np.empty(0)], [np.empty(0)]
        for stretch in graph.stretches:
            s = stretch.stations
            redone = shapely.contains_xy(region, as_points(stretch.middle))
            for rows in runs(~redone, 1):
                # Too little is left between two seams to be worth keeping.
                redone[rows] = rows.start > 0 and rows.stop < len(s) and np.ptp(s[rows]) < 3 * SEAM
            places.append(stretch.middle)
            halves.append(stretch.width / 2)
            distances.append(np.abs(s[:, None] - s[redone]).min(1, initial=np.inf))
        for a, b in graph.links:
            (start, out, width), (stop, back, _) = graph.mouth(a), graph.mouth(b)
            way = curve(start, out, stop, -back, int(abs(stop - start) / 2) + 3)[1:-1]
            places.append(way)
            halves.append(np.full(len(way), width / 2))
            distances.append(np.where(shapely.contains_xy(region, as_points(way)), 0.0, np.inf))
        self._tree = KDTree(as_points(np.concatenate(places)))
        # The last row is for points with no road near.
        self._halves, self._distances = np.concatenate([*halves, [0.0]]), np.concatenate([*distances, [np.nan]])

    def inside(self, points: np.ndarray) -> np.ndarray:
        return self._along_the_road(points) == 0

    def outside(self, points: np.ndarray) -> np.ndarray:
        distance = self._along_the_road(points)
        return np.where(np.isnan(distance), ~shapely.contains_xy(self._changed, points[:, :2]), distance > SEAM)

    def _along_the_road(self, points: np.ndarray) -> np.ndarray:
        """The metres from each point to the part that is redone, or NaN off the roads."""
        apart, rows = self._tree.query(points[:, :2], 12)
        beyond_kerb = apart - self._halves[rows]
        nearest = np.take_along_axis(rows, beyond_kerb.argmin(1)[:, None], 1)[:, 0]
        return np.where(beyond_kerb.min(1) < _ROADSIDE, self._distances[nearest], np.nan)


def _old_junctions(lanes: list[Lane]) -> list[shapely.Geometry]:
    members = defaultdict(list)
    for lane in lanes:
        if lane.junction:
            members[lane.junction].append(plan_line(lane))
    return [shapely.MultiLineString(lines).convex_hull.buffer(_ROADSIDE) for lines in members.values()]


def _outline(graph: RoadGraph, links: list[Link]) -> shapely.Geometry:
    mouths = np.array([graph.mouth(end)[0] for link in links for end in link])
    return shapely.multipoints(as_points(mouths)).convex_hull.buffer(_ROADSIDE)
