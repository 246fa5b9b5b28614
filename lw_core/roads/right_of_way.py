"""Who gives way to whom in a junction whose source does not say."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from lw_core.roads.routes import turning
from lw_core.scene.roads.network import Junction, Lane, RoadNetwork
from lw_core.scene.roads.reference import Side
from lw_core.scene.track import wrap

CLEARANCE = 2.0
"""Lanes whose centres come within this many metres of each other conflict."""
STRAIGHT_ON = np.radians(35)
_LONGEST_CHAIN = 50


class _Movement(NamedTuple):
    """The way through a junction that a lane is part of."""

    entry: Lane
    """The lane that leads into the junction."""
    heading: float
    turn: float
    """Positive across oncoming traffic."""
    sign: bool
    """It has a stop or a yield sign."""


def with_right_of_way(network: RoadNetwork, side: Side, stated: Collection[tuple[str, str]] = ()) -> RoadNetwork:
    """With `yields` in each junction that has none, and the control that its signals show.

    Of two lanes that conflict, the one gives way that has a sign, or else comes from the minor road, or else turns
    across traffic, or else turns more. That is one order, so nobody waits in a circle. `stated` pairs, of a lane that
    gives way and one that has priority, go before it.
    """
    inside: dict[str, list[Lane]] = defaultdict(list)
    for lane in network.lanes.values():
        if lane.junction and lane.kind in ("driving", "biking"):
            inside[lane.junction].append(lane)
    governed = {name: signal.kind for signal in network.signals.values() for name in signal.lanes}
    junctions = dict(network.junctions)
    for name, lanes in inside.items():
        junction = junctions.get(name, Junction(name))
        chains = [_chain(network, lane) for lane in lanes]
        kinds = [{governed[lane.id] for lane in chain if lane.id in governed} for chain in chains]
        if junction.control == "priority" and any("light" in own for own in kinds):
            junction = replace(junction, control="signals")
        elif junction.control == "priority" and all("stop" in own for own in kinds):
            junction = replace(junction, control="stop")
        movements = [_movement(chain, own, side) for chain, own in zip(chains, kinds, strict=True)]
        yields = junction.yields or tuple(_yields(lanes, movements, junction.control == "roundabout", stated))
        junctions[name] = replace(junction, yields=yields)
    return replace(network, junctions=junctions)


def _chain(network: RoadNetwork, lane: Lane) -> list[Lane]:
    """The lanes of one way through the junction, after the one that leads into it if there is one."""
    chain = [lane]
    while len(chain) < _LONGEST_CHAIN and chain[0].junction == lane.junction and network.predecessors[chain[0].id]:
        chain.insert(0, network.lanes[network.predecessors[chain[0].id][0]])
    while len(chain) < 2 * _LONGEST_CHAIN and chain[-1].successors:
        if (onward := network.lanes[chain[-1].successors[0]]).junction != lane.junction:
            break
        chain.append(onward)
    return chain


def _movement(chain: list[Lane], signals: Collection[str], side: Side) -> _Movement:
    crossing = [lane for lane in chain if lane.junction == chain[-1].junction]
    return _Movement(
        entry=chain[0],
        heading=float(crossing[0].line.heading(0.0)),
        turn=sum(map(turning, crossing)) * (1 if side == "right" else -1),
        sign="stop" in signals or "yield" in signals,
    )


def _yields(
    lanes: list[Lane], movements: list[_Movement], roundabout: bool, stated: Collection[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    main = _main_heading(movements)

    def rank(row: int) -> tuple[float, ...]:
        """The lower goes first."""
        movement = movements[row]
        if roundabout:
            return movement.sign, -movement.turn, row
        minor = abs(np.sin(movement.heading - main)) > np.sin(STRAIGHT_ON)
        return movement.sign, minor, movement.turn > STRAIGHT_ON, round(abs(movement.turn), 2), row

    ranks = [rank(row) for row in range(len(lanes))]
    lines = [shapely.LineString(lane.centre[:, :2]) for lane in lanes]
    for first, second in shapely.STRtree(lines).query(lines, "dwithin", CLEARANCE).T.tolist():
        a, b = lanes[first], lanes[second]
        in_line = movements[first].entry is movements[second].entry or b.id in a.successors or a.id in b.successors
        if not in_line and (b.id, a.id) not in stated and ((a.id, b.id) in stated or ranks[first] > ranks[second]):
            yield a.id, b.id


def _main_heading(movements: list[_Movement]) -> float:
    """That of the road with no sign that runs straight through, and of those the fastest and widest."""

    def weight(movement: _Movement) -> tuple[float, ...]:
        beside = {other.entry.id for other in movements if abs(wrap(other.heading - movement.heading)) < STRAIGHT_ON}
        return not movement.sign, abs(movement.turn) < STRAIGHT_ON, movement.entry.speed_limit or 0.0, len(beside)

    distinct = {(movement.entry.id, abs(movement.turn) < STRAIGHT_ON): movement for movement in movements}
    return max(distinct.values(), key=weight).heading
