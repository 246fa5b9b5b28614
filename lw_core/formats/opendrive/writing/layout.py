"""A whole network as OpenDRIVE's roads and junctions.

Roads that it has are kept. Its other lanes are fitted with roads, and wherever those fork, merge or meet a kept road,
a junction joins them: through the network's own junction lanes if it can, else through the next lane's first metre.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from lw_core.formats.opendrive.writing.bundles import Bundle, bundles, runs
from lw_core.formats.opendrive.writing.deleted_lanes import with_strips_for_deleted_lanes
from lw_core.formats.opendrive.writing.fitting import Fitted, connecting_road, lane_number, mouth, ordinary_road
from lw_core.formats.opendrive.writing.painting import painted
from lw_core.formats.opendrive.writing.squaring import squared
from lw_core.formats.opendrive.writing.standing import standing_roads
from lw_core.formats.opendrive.writing.strands import between, joined, strand_of
from lw_core.scene.roads.network import Junction, Lane, RoadNetwork
from lw_core.scene.roads.reference import Connection, Contact, Link, Road, Section, Side

STUB_M = 1.0
"""What a lane gives up to a connecting road, where the network has no junction lane to be one."""


class Home(NamedTuple):
    """Where one of the network's lanes lies among the roads."""

    road: str
    section: int
    number: int


@dataclass
class Layout:
    roads: dict[str, Road]
    junctions: dict[str, Junction]
    homes: dict[str, Home]
    """By the id of the network's lane."""

    @staticmethod
    def as_it_is(network: RoadNetwork) -> "Layout":
        homes = {
            name: Home(at.road, at.section, at.number) for name, lane in network.lanes.items() if (at := lane.source)
        }
        return Layout(dict(network.roads), dict(network.junctions), homes)


class _Way(NamedTuple):
    """What becomes a connecting road."""

    entry: Lane
    through: list[Lane]
    exit: Lane


def lay_out(network: RoadNetwork, side: Side, reversible: bool = False) -> Layout:
    repaired = with_strips_for_deleted_lanes(network)
    roads, junctions = standing_roads(repaired, reversible)
    homes = {name: home for name, home in Layout.as_it_is(network).homes.items() if home.road in roads}
    layout, kept = Layout(roads, junctions, homes), set(homes)
    ids = unused_ids([*network.roads, *network.junctions])
    network = squared(network, kept, side)
    loose = {name: lane for name, lane in network.lanes.items() if name not in kept}
    ways = list(_junction_ways(network, loose))
    crossing = {lane.id for way in ways for lane in way.through}
    heads: dict[str, np.ndarray] = {}
    tails: dict[str, np.ndarray] = {}
    inner: set[tuple[str, str]] = set()
    ordinary = {name: lane for name, lane in loose.items() if name not in crossing}
    for run, fitted in _ordinary_roads(network, ordinary, ways, kept, side):
        name = next(ids)
        roads[name] = replace(painted(fitted.road, network), id=name)
        for bundle, section in zip(run, fitted.sections, strict=True):
            homes |= {lane.id: Home(name, section, lane_number(place, side)) for place, lane in enumerate(bundle)}
        heads |= {lane.id: head for lane, head in zip(run[0], fitted.heads, strict=True)}
        tails |= {lane.id: tail for lane, tail in zip(run[-1], fitted.tails, strict=True)}
        inner |= {(a.id, b.id) for before, after in pairwise(run) for a, b in zip(before, after, strict=True)}
    ways += [
        _Way(lane, [], network.lanes[name])
        for lane in network.lanes.values()
        for name in lane.successors
        if not ({lane.id, name} <= kept or {lane.id, name} & crossing or (lane.id, name) in inner)
    ]
    for way, junction in zip(ways, _junction_ids(layout, ways, ids), strict=True):
        road = painted(_connector(layout, way, tails.get(way.entry.id), heads.get(way.exit.id), side), network)
        _connect(layout, way, replace(road, id=next(ids), junction=junction))
    return _tidied(layout, network)


def unused_ids(taken: Iterable[str]) -> Iterator[str]:
    """Whole numbers, since most programs read no other id."""
    used = set(taken)
    return (name for name in map(str, count(1)) if name not in used)


def _junction_ways(network: RoadNetwork, loose: dict[str, Lane]) -> Iterator[_Way]:
    """A connecting road has one lane before it and one after, and neither is another connecting road's."""
    inside = [(lane,) for lane in loose.values() if lane.junction]
    crossing: set[str] = set()
    for run in runs(network, inside):
        lanes = [lane for (lane,) in run]
        before, after = network.predecessors[lanes[0].id], lanes[-1].successors
        own = {lane.id for lane in lanes}
        if len(before) == len(after) == 1 and not any(name in crossing or name in own for name in (*before, *after)):
            crossing |= own
            yield _Way(network.lanes[before[0]], lanes, network.lanes[after[0]])


def _ordinary_roads(
    network: RoadNetwork, lanes: dict[str, Lane], ways: list[_Way], kept: set[str], side: Side
) -> Iterator[tuple[list[Bundle], Fitted]]:
    roomy = {way.through[-1].id for way in ways if sum(lane.length for lane in way.through) > STUB_M}

    def fit(run: list[Bundle]) -> Fitted | None:
        before = {name for lane in run[0] for name in network.predecessors[lane.id]}
        after = {name for lane in run[-1] for name in lane.successors}
        start = (0.0 if before <= roomy else STUB_M) if before else None
        return ordinary_road(run, side, (start, (STUB_M if after & kept else 0.0) if after else None))

    found = bundles(network, lanes, side)
    single = [bundle for bundle in found if len(bundle) == 1]
    for run in runs(network, [bundle for bundle in found if len(bundle) > 1]):
        if fitted := fit(run):
            yield run, fitted
        else:
            single += [(lane,) for bundle in run for lane in bundle]
    for run in runs(network, single):
        fitted = fit(run)
        assert fitted, "one lane always fits"
        yield run, fitted


def _end(layout: Layout, lane: Lane, leaving: bool) -> tuple[str, Contact]:
    home = layout.homes[lane.id]
    return home.road, "end" if layout.roads[home.road].runs_forward(home.number, home.section) == leaving else "start"


def _link(road: Road, contact: Contact) -> Link | None:
    return road.successor if contact == "end" else road.predecessor


def _junction_ids(layout: Layout, ways: list[_Way], ids: Iterator[str]) -> list[str]:
    """Of each way. A road's end has one junction, so ways that share an end share that, and junctions can merge."""
    groups = DisjointSet()
    for way in ways:
        ends = [_end(layout, way.entry, True), _end(layout, way.exit, False)]
        links = [link.id for road, contact in ends if (link := _link(layout.roads[road], contact))]
        for member in [*ends, *links, *(lane.junction for lane in way.through)]:
            groups.add(member)
            groups.merge(ends[0], member)
    names: dict[object, str] = {}
    merged: dict[str, str | None] = {}
    for group in groups.subsets():
        known = sorted(member for member in group if isinstance(member, str))
        name = known[0] if known else next(ids)
        names[groups[next(iter(group))]] = name
        parts = [layout.junctions.pop(each, Junction(each)) for each in known] or [Junction(name)]
        layout.junctions[name] = replace(
            parts[0], direct=False, connections=sum((part.connections for part in parts), ())
        )
        merged |= dict.fromkeys(known[1:], name)
    _rename(layout, {}, merged)
    return [names[groups[_end(layout, way.entry, True)]] for way in ways]


def _connector(layout: Layout, way: _Way, tail: np.ndarray | None, head: np.ndarray | None, side: Side) -> Road:
    entry, exit = (
        mouth(layout.roads[(home := layout.homes[lane.id]).road], home.section, home.number, leaving)
        for lane, leaving in ((way.entry, True), (way.exit, False))
    )
    tail, head = (np.array([end.point] * 2) if part is None else part for part, end in ((tail, entry), (head, exit)))
    strand = between(joined([tail, *map(strand_of, way.through), head]), entry, exit)
    return connecting_road(strand, max(way.through, key=lambda lane: lane.length, default=way.exit), entry, exit, side)


def _connect(layout: Layout, way: _Way, road: Road) -> None:
    assert road.junction
    ends = _end(layout, way.entry, True), _end(layout, way.exit, False)
    before, after = (layout.homes[lane.id].number for lane in (way.entry, way.exit))
    middle, lane = road.sections[0].lanes
    layout.roads[road.id] = replace(
        road,
        sections=(Section(0.0, (middle, replace(lane, predecessors=(before,), successors=(after,)))),),
        predecessor=Link("road", *ends[0]),
        successor=Link("road", *ends[1]),
    )
    link = Link("junction", road.junction)
    for name, contact in ends:
        other = layout.roads[name]
        layout.roads[name] = replace(other, successor=link) if contact == "end" else replace(other, predecessor=link)
    junction = layout.junctions[road.junction]
    connection = Connection(ends[0][0], road.id, "start", ((before, lane.id),))
    layout.junctions[road.junction] = replace(junction, connections=(*junction.connections, connection))
    layout.homes |= {each.id: Home(road.id, 0, lane.id) for each in way.through}


def _tidied(layout: Layout, network: RoadNetwork) -> Layout:
    """Without junctions that join nothing, and with whole numbers for the ids that are not a map's own."""
    empty = {name for name, junction in layout.junctions.items() if not junction.connections}
    layout.junctions = {name: junction for name, junction in layout.junctions.items() if name not in empty}
    ids = unused_ids([*layout.roads, *layout.junctions, *network.roads, *network.junctions])
    roads, junctions = (
        {name: next(ids) for name in names if not network.opendrive and not (name.isdecimal() and len(name) < 10)}
        for names in (layout.roads, layout.junctions)
    )
    _rename(layout, roads, dict.fromkeys(empty) | junctions)
    return layout


def _rename(layout: Layout, roads: dict[str, str], junctions: dict[str, str | None]) -> None:
    """Links to a junction whose new name is None are dropped."""

    def relinked(link: Link | None) -> Link | None:
        name = link and (roads if link.kind == "road" else junctions).get(link.id, link.id)
        return replace(link, id=name) if link and name else None

    renamed_roads = [
        replace(
            road,
            id=roads.get(road.id, road.id),
            name=road.name or (road.id if road.id in roads else ""),
            junction=road.junction and junctions.get(road.junction, road.junction),
            predecessor=relinked(road.predecessor),
            successor=relinked(road.successor),
        )
        for road in layout.roads.values()
    ]
    renamed_junctions = [
        replace(
            junction,
            id=junctions.get(name) or name,
            connections=tuple(
                replace(
                    way,
                    incoming=roads.get(way.incoming, way.incoming),
                    connecting=roads.get(way.connecting, way.connecting),
                )
                for way in junction.connections
            ),
        )
        for name, junction in layout.junctions.items()
    ]
    layout.roads, layout.junctions = (
        {each.id: each for each in renamed_roads},
        {each.id: each for each in renamed_junctions},
    )
    layout.homes = {name: home._replace(road=roads.get(home.road, home.road)) for name, home in layout.homes.items()}
