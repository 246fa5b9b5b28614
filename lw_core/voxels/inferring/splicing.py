"""Two networks of the same roads made one: part of each, and lanes across the seam between them."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from lw_core.scene.roads.network import Junction, Lane, RoadNetwork
from lw_core.voxels.inferring.ground_plan import as_complex
from lw_core.voxels.inferring.lanes import connecting_lane
from lw_core.voxels.inferring.stretches import runs

SEAM = 8.0
"""The metres over which a kept lane is led into a new one."""
WIDEST_SWERVE = 5.0
_SHORTEST = 0.5

Wanted = Callable[[np.ndarray], np.ndarray]
"""Which of some points (N, 3) are wanted."""

_plan_lines: WeakKeyDictionary[Lane, shapely.LineString] = WeakKeyDictionary()


class _Part(NamedTuple):
    lane: Lane
    from_start: bool
    to_end: bool


def plan_line(lane: Lane) -> shapely.LineString:
    if lane not in _plan_lines:
        _plan_lines[lane] = shapely.LineString(lane.centre[:, :2])
    return _plan_lines[lane]


def spliced(network: RoadNetwork, old: list[Lane], fresh: RoadNetwork, *, keep: Wanted, take: Wanted) -> RoadNetwork:
    """The network with only the parts to `keep` of its `old` lanes, and with the parts to `take` of a fresh one."""
    fresh = _prefixed(fresh, next(f"{n}:" for n in count(len(network.lanes)) if not _uses(network, f"{n}:")))
    kept, taken = _cut(old, keep, network), _cut(list(fresh.lanes.values()), take, fresh)
    gone = {lane.id for lane in old} - kept.keys()
    lanes = {name: lane for name, lane in network.lanes.items() if name not in gone} | kept | taken
    if gone:
        lanes = {name: _relinked(lane, lambda other: None if other in gone else other) for name, lane in lanes.items()}
    lanes = bridged(lanes, kept | taken, {name for name in kept | taken if lanes[name] is not network.lanes.get(name)})
    crossed = {lane.junction for lane in lanes.values()}
    junctions = {name: each for name, each in {**network.junctions, **fresh.junctions}.items() if name in crossed}
    for name in {lane.junction for lane in (*old, *taken.values()) if lane.junction} & junctions.keys():
        junctions[name] = _among(junctions[name], lanes)
    signals = {name: signal for name, signal in network.signals.items() if gone.isdisjoint(signal.lanes)}
    return replace(network, lanes=lanes, junctions=junctions, signals=signals, inferred=True)


def bridged(lanes: Mapping[str, Lane], among: Iterable[str], new: Container[str]) -> dict[str, Lane]:
    """With a lane from each loose end to the loose start ahead of it, `among` those lanes, where either is `new`."""
    joined, reached = dict(lanes), {name for lane in lanes.values() for name in lane.successors}
    names = _unused(f"seam{len(lanes)}/", lanes)

    def loose(linked: Container[str]) -> list[Lane]:
        """Only driving lanes cross junctions, so a strip beside them is loose only where they are."""
        unlinked = {name: lanes[name] for name in among if name not in linked}
        driving = {name for name, lane in unlinked.items() if lane.kind == "driving"}
        return [lane for lane in unlinked.values() if not driving.isdisjoint((lane.id, lane.left, lane.right))]

    for before, after in _facing(loose({name for name in among if lanes[name].successors}), loose(reached)):
        if before.id in new or after.id in new:
            name = next(names)
            joined[name] = replace(connecting_lane(name, before, after), kind=before.kind)
            joined[before.id] = replace(joined[before.id], successors=(*joined[before.id].successors, name))
    return joined


def _uses(network: RoadNetwork, prefix: str) -> bool:
    return any(name.startswith(prefix) for name in network.lanes)


def _unused(stem: str, taken: Container[str]) -> Iterator[str]:
    return (f"{stem}{number}" for number in count() if f"{stem}{number}" not in taken)


def _prefixed(network: RoadNetwork, prefix: str) -> RoadNetwork:
    lanes = [
        replace(_relinked(lane, prefix.__add__), id=prefix + lane.id, junction=lane.junction and prefix + lane.junction)
        for lane in network.lanes.values()
    ]
    junctions = [
        replace(junction, id=prefix + junction.id, yields=tuple((prefix + a, prefix + b) for a, b in junction.yields))
        for junction in network.junctions.values()
    ]
    return RoadNetwork({lane.id: lane for lane in lanes}, {junction.id: junction for junction in junctions})


def _relinked(lane: Lane, renamed: Callable[[str], str | None]) -> Lane:
    left, right = (name and renamed(name) for name in (lane.left, lane.right))
    return _linked(lane, tuple(filter(None, map(renamed, lane.successors))), left, right)


def _linked(lane: Lane, successors: tuple[str, ...], left: str | None, right: str | None) -> Lane:
    """The lane itself if it has those links already, so that whatever was worked out from it is kept."""
    same = (successors, left, right) == (lane.successors, lane.left, lane.right)
    return lane if same else replace(lane, successors=successors, left=left, right=right)


def _among(junction: Junction, lanes: Container[str]) -> Junction:
    return replace(junction, yields=tuple((a, b) for a, b in junction.yields if a in lanes and b in lanes))


def _cut(lanes: list[Lane], wanted: Wanted, whole: RoadNetwork) -> dict[str, Lane]:
    """The wanted parts of some of a network's lanes, linked to each other and to its other lanes."""
    parts = {lane.id: _parts(lane, wanted, whole) for lane in lanes}
    headless = {name for name, own in parts.items() if not own or not own[0].from_start}
    cut = {}
    for lane, _, to_end in (part for own in parts.values() for part in own):
        successors = tuple(name for name in lane.successors if to_end and name not in headless)
        left, right = (_beside(lane, parts[name]) if name in parts else name for name in (lane.left, lane.right))
        cut[lane.id] = _linked(lane, successors, left, right)
    return cut


def _parts(lane: Lane, wanted: Wanted, whole: RoadNetwork) -> list[_Part]:
    """Each wanted run of a lane. The first keeps the id."""
    s = lane.line.stations
    s = np.union1d(s, lane.line.evenly(SEAM / 4)) if np.diff(s).max() > SEAM / 2 else s
    centre = lane.line.position(s)
    if (inside := wanted(centre)).all():
        return [_Part(lane, True, True)]
    spare, parts = _unused(f"{lane.id}.", whole.lanes), list[_Part]()
    for rows in runs(inside, 2):
        if np.ptp(s[rows]) > _SHORTEST:
            part = replace(
                lane, id=next(spare) if parts else lane.id, centre=centre[rows], width=lane.width_at(s[rows])
            )
            parts.append(_Part(part, from_start=rows.start == 0, to_end=rows.stop == len(s)))
    return parts


def _beside(lane: Lane, parts: list[_Part]) -> str | None:
    middle = plan_line(lane).interpolate(0.5, normalized=True)
    return min(parts, key=lambda part: middle.distance(plan_line(part.lane))).lane.id if parts else None


def _facing(ends: list[Lane], starts: list[Lane]) -> list[tuple[Lane, Lane]]:
    """Each end with the start that is most nearly ahead of it across the seam, and each start with such an end."""
    if not ends or not starts:
        return []
    behind, here = as_complex(np.array([lane.centre[-2:] for lane in ends])).T[..., None]
    there, beyond = as_complex(np.array([lane.centre[:2] for lane in starts])).T
    out, onward = np.sign(here - behind), np.sign(beyond - there)
    offset = (there - here) * np.sign(out + onward).conj()
    fits = np.array([lane.kind for lane in ends])[:, None] == [lane.kind for lane in starts]
    fits &= ((onward / out).real > 0.5) & (np.abs(offset.imag) < WIDEST_SWERVE)
    fits &= (offset.real > 0) & (offset.real < 4 * SEAM)
    cost = np.where(fits, np.abs(offset.imag) + 0.1 * offset.real, np.inf)
    pairs = {*enumerate(cost.argmin(1).tolist()), *((a, b) for b, a in enumerate(cost.argmin(0).tolist()))}
    return [(ends[a], starts[b]) for a, b in sorted(pairs) if fits[a, b]]
