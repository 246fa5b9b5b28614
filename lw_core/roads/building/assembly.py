"""The whole build: a plan's axes, nodes and stretches, put together with what the network had before."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from lw_core.errors import LatentWorldError
from lw_core.roads.building.axes import CACHED, Axis, axis_of
from lw_core.roads.building.control import check_setting
from lw_core.roads.building.joints import joint
from lw_core.roads.building.junctions import junction
from lw_core.roads.building.layouts import Arm
from lw_core.roads.building.meetings import all_meetings
from lw_core.roads.building.nodes import Node, nodes_of
from lw_core.roads.building.numbering import Numbers, undrawn
from lw_core.roads.building.roundabouts import roundabout
from lw_core.roads.building.stretches import Mouth, Part, mouth, stretch, tied
from lw_core.roads.deriving import derive
from lw_core.scene.roads.network import DrawnPart, Marking, RoadNetwork
from lw_core.scene.roads.plan import JunctionSetting, RoadPlan
from lw_core.scene.roads.reference import Road, Side

_UNSET = JunctionSetting((0.0, 0.0))


class _Span(NamedTuple):
    """A stretch of an axis, and the arms of the nodes at its ends."""

    key: str
    axis: Axis
    low: float
    high: float
    start: Arm | None
    end: Arm | None


def with_plan(network: RoadNetwork, plan: RoadPlan, side: Side = "right") -> RoadNetwork:
    """The network with its drawn part built anew from `plan`. What was imported or inferred stays."""
    if len({road.id for road in plan.roads}) < len(plan.roads):
        raise LatentWorldError("two drawn roads have the same id")
    for setting in plan.junctions:
        check_setting(setting)
    base = undrawn(network)
    numbers = Numbers(network.drawn, base)
    axes = [axis_of(road) for road in plan.roads]
    nodes = nodes_of(all_meetings(axes), plan.junctions, side)
    stretches, mouths = [], {}
    for span in _spans(axes, nodes):
        levels = (span.start and span.start.level, span.end and span.end.level)
        road = stretch(numbers.take(span.key), span.axis, side, (span.low, span.high), levels)
        stretches.append(road)
        mouths |= {span.start: mouth(road, "start"), span.end: mouth(road, "end")}
    parts = [_built(node, numbers, tuple(mouths[arm] for arm in node.layout.arms)) for node in nodes]
    ties = {(end.road, end.contact): tie for part in parts for end, tie in part.ties}
    roads = {road.id: tied(road, ties.get((road.id, "start")), ties.get((road.id, "end"))) for road in stretches}
    roads |= {road.id: road for part in parts for road in part.roads}
    junctions = {each.id: each for part in parts for each in part.junctions}
    lanes, _ = derive(roads, junctions)
    return replace(
        base,
        lanes={**base.lanes, **lanes},
        junctions={**base.junctions, **junctions},
        signals={**base.signals, **{each.id: each for part in parts for each in part.signals}},
        markings=(*base.markings, *(marking for road in roads.values() for marking in _markings(road))),
        areas=(*base.areas, *(area for part in parts for area in part.areas)),
        roads={**base.roads, **roads},
        plan=plan,
        drawn=DrawnPart(numbers.taken, numbers.next, (*roads, *junctions)),
    )


def _spans(axes: list[Axis], nodes: list[Node]) -> Iterator[_Span]:
    taken: dict[Axis, list[tuple[float, float, Node]]] = defaultdict(list)
    for node in nodes:
        for axis, low, high in node.layout.spans:
            taken[axis].append((low, high, node))
    for axis in axes:
        key, s, start = f"{axis.key} from its start", 0.0, None
        for count, (low, high, node) in enumerate(sorted(taken[axis], key=lambda span: span[:2])):
            arms = {(arm.mouth, arm.way): arm for arm in node.layout.arms if arm.axis is axis}
            if end := arms.get((low, -1)):
                yield _Span(key, axis, s, low, start, end)
                again = sum(span.axis is axis for span in node.layout.spans) > 1
                key = f"{axis.key} from {node.key}" + (f" {count}" if again else "")
            s, start = high, arms.get((high, 1))
        if start or not taken[axis]:
            yield _Span(key, axis, s, axis.length, start, None)


def _built(node: Node, numbers: Numbers, mouths: tuple[Mouth, ...]) -> Part:
    layout, setting = node.layout, node.setting or _UNSET
    if layout.kind == "joint":
        return joint(numbers.take(f"joint {node.key}"), *mouths)
    number = numbers.take_block(f"junction {node.key}")
    if layout.ring:
        return roundabout(number, layout.centre, layout.ring, mouths, setting.crossings)
    return junction(number, mouths, layout.main, setting.control, setting.program, setting.crossings)


@lru_cache(4 * CACHED)
def _markings(road: Road) -> tuple[Marking, ...]:
    if not any(lane.marks for section in road.sections for lane in section.lanes):
        return ()
    return tuple(replace(marking, owner=road.id) for marking in derive({road.id: replace(road)}, {})[1])
