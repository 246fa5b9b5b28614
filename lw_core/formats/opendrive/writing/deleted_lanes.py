"""A road that has lost some of its lanes keeps a strip of no type for each, so that the others stay where they are."""

from dataclasses import replace

from lw_core.roads.deriving import TYPE_OF_KIND, derive, incoming_contact, lane_id
from lw_core.scene.roads.network import Junction, RoadNetwork
from lw_core.scene.roads.reference import Link, Road, SectionLane


def with_strips_for_deleted_lanes(network: RoadNetwork) -> RoadNetwork:
    derived = derive(network.roads, network.junctions)[0]
    inhabited = {lane.source.road for lane in network.lanes.values() if lane.source}
    gone = {
        name
        for name, lane in derived.items()
        if name not in network.lanes and lane.source and lane.source.road in inhabited
    }
    if not gone:
        return network
    strips = {name: replace(derived[name], kind="verge", successors=()) for name in derived if name in gone}
    return replace(
        network,
        lanes={**network.lanes, **strips},
        roads={name: _road(road, network, gone) for name, road in network.roads.items()},
        junctions={name: _junction(junction, network, gone) for name, junction in network.junctions.items()},
    )


def _end_lane(network: RoadNetwork, link: Link | None, number: int) -> str | None:
    if not link or link.kind != "road" or link.id not in network.roads:
        return None
    return lane_id(link.id, (len(network.roads[link.id].sections) - 1) * (link.contact == "end"), number)


def _road(road: Road, network: RoadNetwork, gone: set[str]) -> Road:
    def remaining(numbers: tuple[int, ...], section: int, link: Link | None) -> tuple[int, ...]:
        inside = 0 <= section < len(road.sections)
        return tuple(
            n for n in numbers if (lane_id(road.id, section, n) if inside else _end_lane(network, link, n)) not in gone
        )

    def unlinked(lane: SectionLane, section: int) -> SectionLane:
        if lane_id(road.id, section, lane.id) in gone:
            return replace(lane, type=TYPE_OF_KIND["verge"], predecessors=(), successors=())
        return replace(
            lane,
            predecessors=remaining(lane.predecessors, section - 1, road.predecessor),
            successors=remaining(lane.successors, section + 1, road.successor),
        )

    sections = (
        replace(each, lanes=tuple(unlinked(lane, n) for lane in each.lanes)) for n, each in enumerate(road.sections)
    )
    return replace(road, sections=tuple(sections))


def _junction(junction: Junction, network: RoadNetwork, gone: set[str]) -> Junction:
    connections = []
    for way in junction.connections:
        if way.incoming in network.roads and way.connecting in network.roads:
            contact = incoming_contact(network.roads[way.incoming], network.roads[way.connecting], way, junction.id)
            ends = Link("road", way.incoming, contact), Link("road", way.connecting, way.contact)
            pairs = tuple(pair for pair in way.lanes if gone.isdisjoint(map(_end_lane, [network] * 2, ends, pair)))
            connections += [replace(way, lanes=pairs)] if pairs or not way.lanes else []
    return replace(junction, connections=tuple(connections))
