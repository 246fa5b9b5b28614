"""What a log's map leaves unsaid, read from the shape of its lanes: links, neighbours, widths and junctions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from lw_core.roads import pieces
from lw_core.roads.pieces import Pieces
from lw_core.roads.queries import locate
from lw_core.roads.routes import turning
from lw_core.roads.samples import Samples, sampled
from lw_core.scene.roads.network import Junction, Lane, RoadNetwork
from lw_core.scene.track import turned, wrap

TOUCHING_M = 0.3
LONGEST_TURN_M = 80.0
"""A longer lane is no junction's, whatever crosses it."""
_HALF_WIDTHS = {"driving": (1.25, 1.8, 2.5), "biking": (0.5, 0.8, 1.3)}
"""The least, the usual and the most that lies between a lane's centre and its edge, in metres."""
_PARALLEL = np.cos(np.radians(12))
_CROSSING = np.sin(np.radians(25))
_FASTEST = 200.0
_NEAREST = list(range(1, 13))


def possible_limit(speed: float) -> float | None:
    """Sources write 0, infinity or a huge number where there is no limit."""
    return speed if 0 < speed < _FASTEST else None


def linked(lanes: Iterable[Lane]) -> RoadNetwork:
    """Without lanes of no length, whose links are passed on, and without links to lanes that the map lacks."""
    lanes = list(lanes)
    named = {lane.id: lane for lane in lanes}
    if len(named) < len(lanes):
        raise ValueError("two of its lanes have the same id")
    real = {name: lane for name, lane in named.items() if lane.length > 0.01}

    def onward(lane: Lane) -> tuple[str, ...]:
        direct = [name for name in lane.successors if name in named]
        names = (each for name in direct for each in ((name,) if name in real else named[name].successors))
        return tuple(name for name in dict.fromkeys(names) if name in real)

    def known(name: str | None) -> str | None:
        return name if name in real else None

    return RoadNetwork(
        {
            name: replace(lane, successors=onward(lane), left=known(lane.left), right=known(lane.right))
            for name, lane in real.items()
        }
    )


def joined_end_to_end(lanes: Sequence[Lane]) -> list[Lane]:
    """Each with those as its successors that start where it ends, and do not turn back."""
    if not lanes:
        return []
    starts, ends = KDTree([lane.centre[0] for lane in lanes]), [lane.centre[-1] for lane in lanes]
    joined = []
    for lane, rows in zip(lanes, starts.query(ends, _NEAREST, distance_upper_bound=TOUCHING_M)[1], strict=True):
        near, heading = [lanes[row] for row in sorted(rows) if row < len(lanes)], lane.line.heading(lane.length)
        onward = (
            other.id
            for other in near
            if other is not lane
            and (min(lane.length, other.length) == 0 or np.cos(other.line.heading(0) - heading) > 0)
        )
        joined.append(replace(lane, successors=tuple(onward)))
    return joined


def measured(network: RoadNetwork, edges: Sequence[np.ndarray]) -> RoadNetwork:
    """For bare centre lines: each lane reaches to the nearest of the `edges`, or halfway to the lane beside it.

    That lane is its neighbour, unless it has one.
    """
    lanes, filed = list(network.lanes.values()), Pieces.of(edges)
    along = sampled([lane.line for lane in lanes], 2.0)
    least, usual, most = np.array([_HALF_WIDTHS[lane.kind] for lane in lanes]).reshape(-1, 3)[along.owner].T
    halves, neighbours = [], []
    for side in (1, -1):
        other, apart = _lane_beside(network, along, side)
        same_kind = usual == np.array([*(_HALF_WIDTHS[lane.kind][1] for lane in lanes), 0])[other]
        halves += [np.where(same_kind, apart / 2, np.inf)]
        halves += [_edge_beside(filed, len(edges), along, side * probe) for probe in (0.9, 1.9)]
        neighbours.append(along.by_line(other))
    half = np.where((least <= halves) & (halves <= most), halves, np.inf).min(0, initial=np.inf)
    done = {}
    rows = zip(lanes, along.by_line(along.s), along.by_line(half), *neighbours, strict=True)
    for lane, s, own, on_left, on_right in rows:
        seen = np.isfinite(own)
        if seen.mean() < 0.4:
            width = np.full(len(lane.centre), 2 * _HALF_WIDTHS[lane.kind][1])
        else:
            width = 2 * np.interp(lane.line.stations, s[seen], ndimage.median_filter(own[seen], 5, mode="nearest"))
        left, right = (_most_often(found, lanes) for found in (on_left, on_right))
        done[lane.id] = replace(lane, width=width, left=lane.left or left, right=lane.right or right)
    return replace(network, lanes=done)


def crossing_lanes(network: RoadNetwork) -> set[str]:
    """The lanes inside junctions: those that cross another or turn off, and all that fork or merge with them."""
    lanes = [lane for lane in network.lanes.values() if lane.kind == "driving"]
    along = sampled([lane.line for lane in lanes], 1.0)
    first, second = _near_pairs(along, 0.75)
    crosses = np.abs(np.sin(along.heading[first] - along.heading[second])) > _CROSSING
    pairs = ((lanes[a], lanes[b]) for a, b in along.owner[np.column_stack([first, second])[crosses]])
    found = {a.id for a, b in pairs if a.id not in b.successors and b.id not in a.successors}
    forks = [names for lane in network.lanes.values() if len(names := lane.successors) > 1]
    forks += [names for names in network.predecessors.values() if len(names) > 1]
    found |= {name for names in forks for name in names if abs(turning(network.lanes[name])) > np.pi / 4}
    short = {lane.id for lane in network.lanes.values() if lane.length < LONGEST_TURN_M}
    found &= short
    return short & found.union(*(names for names in forks if not found.isdisjoint(names)))


def with_junctions(network: RoadNetwork, inner: Collection[str]) -> RoadNetwork:
    """Those of the `inner` lanes that touch form one junction. It keeps the name that one of them has for it."""
    lanes = [lane for lane in network.lanes.values() if lane.id in inner or lane.junction]
    along = sampled([lane.line for lane in lanes], 1.0)
    first, second = (along.owner[rows] for rows in _near_pairs(along, 2.0))
    touching = sparse.coo_array((np.ones(len(first)), (first, second)), (len(lanes), len(lanes)))
    groups: dict[int, list[Lane]] = defaultdict(list)
    for lane, group in zip(lanes, sparse.csgraph.connected_components(touching, directed=False)[1], strict=True):
        groups[group].append(lane)
    named = dict(network.lanes)
    for members in groups.values():
        name = next((lane.junction for lane in members if lane.junction), f"junction-{members[0].id}")
        named |= {lane.id: replace(lane, junction=lane.junction or name) for lane in members}
    junctions = {lane.junction: Junction(lane.junction) for lane in named.values() if lane.junction}
    return replace(network, lanes=named, junctions=junctions)


def _near_pairs(along: Samples, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of points of different lines that are within reach of each other."""
    others = KDTree(along.points).query(along.points, _NEAREST, distance_upper_bound=reach)[1]
    first, column = np.nonzero(others < len(others))
    second = others[first, column]
    apart = along.owner[first] != along.owner[second]
    return first[apart], second[apart]


def _lane_beside(network: RoadNetwork, along: Samples, side: int) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the number of the lane that runs beside it, or -1, and how far away that one's centre is."""
    probe, reach = 3.4, 1.3
    place = locate(network, along.beside(side * probe), kinds=("driving", "biking"), reach=reach)
    alignment = np.cos(wrap(place.heading - along.heading))
    beside = (np.abs(alignment) > _PARALLEL) & (place.lane != along.owner) & (place.distance < np.abs(place.t) + 0.1)
    beside &= np.abs(place.z - along.points[:, 2]) < pieces.HEADROOM
    return np.where(beside, place.lane, -1), probe - side * np.sign(alignment) * place.t


def _edge_beside(edges: Pieces, count: int, along: Samples, t: float) -> np.ndarray:
    """For each point, how far it is to a parallel edge that runs about `t` to its left; infinite without one."""
    probes = np.column_stack([along.beside(t), np.full(len(along.s), np.nan)])
    rows, share = edges.nearest(probes, 0.7, np.ones(count, bool))
    hit, distance = rows >= 0, np.full(len(rows), np.inf)
    piece, heading = edges.table[rows[hit]], along.heading[hit]
    start, course = piece[:, pieces.X : pieces.Z], piece[:, pieces.DX : pieces.DZ]
    aside = turned(start + share[hit, None] * course - along.points[hit, :2], -heading)[:, 1]
    parallel = np.abs(turned(course, -heading)[:, 0]) > _PARALLEL * piece[:, pieces.LENGTH]
    distance[hit] = np.where(parallel, np.abs(aside), np.inf)
    return distance


def _most_often(found: np.ndarray, lanes: list[Lane]) -> str | None:
    """The lane that is most often beside one that has a neighbour for half of its length or more."""
    numbers, counts = np.unique(found[found >= 0], return_counts=True)
    return lanes[numbers[counts.argmax()]].id if 2 * counts.sum() >= len(found) else None
