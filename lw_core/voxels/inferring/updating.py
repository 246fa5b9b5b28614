"""An inferred network, brought up to date where the ground has changed and left alone everywhere else."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from lw_core.scene.background import Background, TileKey, any_in_cell
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import CELL, ORIGIN, TILE, VOXEL
from lw_core.scene.roads.network import Junction, Lane, RoadNetwork
from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.evidence import Evidence
from lw_core.voxels.inferring.ground_plan import as_complex
from lw_core.voxels.inferring.lanes import connecting_lane
from lw_core.voxels.inferring.network import Carriageways

REDONE = 12.0
"""Lanes within this many metres of changed ground are inferred again, and so is any junction that reaches there."""
SEAM = 8.0
"""The metres over which a kept lane is led into a new one."""
CONTEXT = 2
"""Tiles around the changed ones that are looked at with them."""
_SHORTEST = 0.5

_outlines: WeakKeyDictionary[Lane, shapely.LineString] = WeakKeyDictionary()


def updated_network(network: RoadNetwork, before: Background, after: Background, side: Side) -> RoadNetwork:
    """The network of the ground `after`, given that of the ground `before`.

    Lanes away from the change are kept as they are, with the user's corrections, and the new ones carry them on.
    """
    changed = [key for key, tile in after.tiles.items() if tile is not before.tiles.get(key)]
    cells = np.concatenate([np.empty((0, 2), int), *(_changed_cells(before, after, key) for key in changed)])
    if not len(cells):
        return network
    around = np.mgrid[-CONTEXT : CONTEXT + 1, -CONTEXT : CONTEXT + 1].reshape(2, -1).T
    near = (np.unique(cells * CELL // TILE, axis=0)[:, None] + around).reshape(-1, 2)
    keys = [(i, j) for i, j in np.unique(near, axis=0).tolist() if (i, j) in after.tiles]
    window = shapely.box(*(ORIGIN[:2] + np.array([near.min(0), near.max(0) + 1]) * TILE * VOXEL).ravel())
    lanes = list(network.lanes.values())
    old = [lane for lane, seen in zip(lanes, shapely.intersects(window, _lines(lanes)), strict=True) if seen]
    fresh = Carriageways(after, keys).network(side, Evidence(driven=_poses(old)))
    region = _with_whole_junctions(_squares(cells).buffer(REDONE, join_style="mitre"), old, fresh.lanes.values())
    return _spliced(network, old, _renamed(fresh, network), region)


def _changed_cells(before: Background, after: Background, key: TileKey) -> np.ndarray:
    """(N, 2): the cells of a tile that are new, or whose road is."""
    first, side = np.array(key) * TILE // CELL, TILE // CELL

    def roads(background: Background) -> np.ndarray:
        if key not in background.tiles:
            return np.full((side, side), -1.0)
        tile = background.tiles[key]
        cover, latents = np.where(any_in_cell(tile.known), 0.0, -1.0), tile.latents[tile.latents.label == ROAD]
        cover[tuple((latents.cell - first).T)] = latents.cover
        return cover

    return np.argwhere(np.abs(roads(before) - roads(after)) > 0.1) + first


def _squares(cells: np.ndarray) -> shapely.Geometry:
    low, high = (ORIGIN[:2] + corner * CELL * VOXEL for corner in (cells, cells + 1))
    return shapely.coverage_union_all(shapely.box(*low.T, *high.T)).simplify(0.01)


def _lines(lanes: Iterable[Lane]) -> list[shapely.LineString]:
    return [_outlines.get(x) or _outlines.setdefault(x, shapely.LineString(x.centre[:, :2])) for x in lanes]


def _poses(lanes: list[Lane]) -> np.ndarray:
    poses = [np.empty((0, 3))]
    for lane in lanes:
        if lane.kind == "driving" and not lane.junction:
            s = lane.line.evenly(1.0)
            poses.append(np.column_stack([lane.line.position(s)[:, :2], lane.line.heading(s)]))
    return np.concatenate(poses)


def _with_whole_junctions(region: shapely.Geometry, *networks: Iterable[Lane]) -> shapely.Geometry:
    """The region, grown so that its seam passes through no junction."""
    members = defaultdict(list)
    for number, lanes in enumerate(networks):
        for lane in lanes:
            if lane.junction:
                members[number, lane.junction].append(lane)
    hulls = [shapely.MultiLineString(_lines(lanes)).convex_hull.buffer(3.0) for lanes in members.values()]
    reached = shapely.dwithin(region, hulls, SEAM)
    return shapely.union_all([region, *(hull for hull, near in zip(hulls, reached, strict=True) if near)])


def _renamed(fresh: RoadNetwork, network: RoadNetwork) -> RoadNetwork:
    """With a prefix on each id that the other network does not use."""
    used = {name.partition(":")[0] for name in (*network.lanes, *network.junctions)}
    prefix = next(f"{number}:" for number in count(len(network.lanes)) if str(number) not in used)
    lanes = [
        replace(
            _relinked(lane, lambda name: prefix + name),
            id=prefix + lane.id,
            junction=lane.junction and prefix + lane.junction,
        )
        for lane in fresh.lanes.values()
    ]
    junctions = [
        replace(each, id=prefix + each.id, yields=tuple((prefix + a, prefix + b) for a, b in each.yields))
        for each in fresh.junctions.values()
    ]
    return RoadNetwork({lane.id: lane for lane in lanes}, {each.id: each for each in junctions})


def _relinked(lane: Lane, renamed: Callable[[str], str | None]) -> Lane:
    successors = tuple(filter(None, map(renamed, lane.successors)))
    links = successors, lane.left and renamed(lane.left), lane.right and renamed(lane.right)
    if links == (lane.successors, lane.left, lane.right):
        return lane
    return replace(lane, successors=links[0], left=links[1], right=links[2])


def _spliced(network: RoadNetwork, old: list[Lane], fresh: RoadNetwork, region: shapely.Geometry) -> RoadNetwork:
    """The old lanes up to a seam around the region, the fresh ones inside it, and lanes across the seam."""
    widened = region.buffer(SEAM, join_style="mitre")
    kept = _Cut(old, lambda points: ~shapely.contains_xy(widened, points[:, :2]), network)
    added = _Cut(list(fresh.lanes.values()), lambda points: shapely.contains_xy(region, points[:, :2]), fresh)
    lanes = dict(network.lanes)
    for lane in old:
        del lanes[lane.id]
    lanes |= kept.lanes | added.lanes
    for ending, starting in ((kept, added), (added, kept)):
        for before, after in _facing(ending.ends, starting.starts):
            name = next(_unused(f"{(before if ending is added else after).id}s", lanes))
            seam = replace(connecting_lane(name, before, after), kind=before.kind)
            lanes[seam.id] = seam
            lanes[before.id] = replace(lanes[before.id], successors=(*lanes[before.id].successors, seam.id))
    if gone := {lane.id for lane in old} - lanes.keys():
        lanes = {name: _relinked(lane, lambda other: None if other in gone else other) for name, lane in lanes.items()}
    crossed = {lane.junction for lane in lanes.values()}
    junctions = {name: each for name, each in {**network.junctions, **fresh.junctions}.items() if name in crossed}
    signals = {name: each for name, each in network.signals.items() if gone.isdisjoint(each.lanes)}
    return replace(network, lanes=lanes, junctions=_pruned(junctions, lanes), signals=signals, inferred=True)


def _pruned(junctions: dict[str, Junction], lanes: dict[str, Lane]) -> dict[str, Junction]:
    for name, junction in junctions.items():
        if len(yields := tuple((a, b) for a, b in junction.yields if a in lanes and b in lanes)) < len(junction.yields):
            junctions[name] = replace(junction, yields=yields)
    return junctions


def _unused(stem: str, *taken: Iterable[str]) -> Iterator[str]:
    return (name for number in count() if not any((name := f"{stem}{number}") in names for names in taken))


class _Cut:
    """The parts of some lanes that are `wanted`. `ends` and `starts` are the parts that have lost what was beyond."""

    def __init__(self, lanes: list[Lane], wanted: Callable[[np.ndarray], np.ndarray], whole: RoadNetwork) -> None:
        parts = {lane.id: _parts(lane, wanted, whole) for lane in lanes}
        starts = {name: own[0][0].id if own and own[0][1] else None for name, own in parts.items()}
        self.lanes: dict[str, Lane] = {}
        for own in parts.values():
            for part, _, to_end in own:
                successors = tuple(filter(None, (starts.get(name, name) for name in part.successors if to_end)))
                left, right = (_beside(part, parts[n]) if n in parts else n for n in (part.left, part.right))
                same = (successors, left, right) == (part.successors, part.left, part.right)
                self.lanes[part.id] = part if same else replace(part, successors=successors, left=left, right=right)
        reached = {name for lane in self.lanes.values() for name in lane.successors}
        self.ends = [lane for lane in self.lanes.values() if not lane.successors]
        self.starts = [lane for lane in self.lanes.values() if lane.id not in reached]


def _parts(lane: Lane, wanted: Callable[[np.ndarray], np.ndarray], whole: RoadNetwork) -> list[tuple[Lane, bool, bool]]:
    """Each wanted run of a lane, and whether it reaches the lane's start and its end. The first keeps the id."""
    s = (
        np.union1d(lane.line.stations, lane.line.evenly(2.0))
        if np.diff(lane.line.stations).max() > 3
        else lane.line.stations
    )
    centre = lane.line.position(s)
    if (inside := wanted(centre)).all():
        return [(lane, True, True)]
    runs = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[s[runs[:, 1] - 1] - s[runs[:, 0]] > _SHORTEST]
    names = [lane.id, *(name for name, _ in zip(_unused(f"{lane.id}.", whole.lanes), runs[1:], strict=False))]
    return [
        (replace(lane, id=name, centre=centre[a:b], width=lane.width_at(s[a:b])), a == 0, b == len(s))
        for name, (a, b) in zip(names, runs.tolist(), strict=False)
    ]


def _beside(lane: Lane, parts: list[tuple[Lane, bool, bool]]) -> str | None:
    middle = shapely.Point(lane.centre[len(lane.centre) // 2, :2])
    return parts[int(shapely.distance(middle, _lines(part for part, *_ in parts)).argmin())][0].id if parts else None


def _facing(ends: list[Lane], starts: list[Lane]) -> list[tuple[Lane, Lane]]:
    """Each end with the start that is most nearly ahead of it across the seam, and each start with such an end."""
    if not ends or not starts:
        return []
    (behind, here), (there, beyond) = (
        as_complex(np.array([x.centre[-2:] for x in ends])).T,
        as_complex(np.array([x.centre[:2] for x in starts])).T,
    )
    out, onward = np.sign(here - behind)[:, None], np.sign(beyond - there)
    offset = (there - here[:, None]) * np.sign(out + onward).conj()
    same_kind = np.array([x.kind for x in ends])[:, None] == [x.kind for x in starts]
    fits = (
        same_kind
        & ((onward / out).real > 0.5)
        & (offset.real > 0)
        & (offset.real < 4 * SEAM)
        & (np.abs(offset.imag) < 5.0)
    )
    cost = np.where(fits, np.abs(offset.imag) + 0.1 * offset.real, np.inf)
    pairs = {*enumerate(cost.argmin(1).tolist()), *((a, b) for b, a in enumerate(cost.argmin(0).tolist()))}
    return [(ends[a], starts[b]) for a, b in sorted(pairs) if fits[a, b]]
