"""Lights, stop signs and yield signs, each with the lanes that it governs and their stop line."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple
from xml.etree.ElementTree import Element

import msgspec
import numpy as np
from scipy.spatial import KDTree

from lw_core.formats.opendrive.attributes import LARGEST, identifier, number, whole
from lw_core.formats.opendrive.objects import painted_stop_lines
from lw_core.formats.opendrive.user_data import stored
from lw_core.roads.deriving import lane_id
from lw_core.roads.light_programs import phased
from lw_core.roads.reference_line import section_at
from lw_core.roads.routes import lanes_ahead
from lw_core.scene.roads.network import Lane, RoadNetwork, Signal, SignalState
from lw_core.scene.roads.reference import Road

Kind = Literal["light", "stop", "yield"]
TYPE_OF_KIND: dict[Kind, str] = {"light": "1000001", "stop": "206", "yield": "205"}
STOP_LINE = "294"
_KINDS: dict[str, Kind] = {
    **{code: kind for kind, code in TYPE_OF_KIND.items()},
    "R1-1": "stop",
    "stop": "stop",
    "4way": "stop",
    "R1-2": "yield",
    "yield": "yield",
    "trafficLight": "light",
}
_VEHICLE_LIGHT = re.compile(r"1\.?000\.?0(0[189]|1[0-2]|2[0-3])")
"""The catalogue's others are for people, bicycles and trams."""
_PAINT_BEFORE_M, _PAINT_BEYOND_M = 25.0, 6.0
"""How far from a signal the line that is painted for it may lie."""
_JUNCTION_WITHIN_M = 60.0

Seconds = Annotated[float, msgspec.Meta(ge=0, lt=LARGEST)]


class Program(msgspec.Struct):
    states: tuple[tuple[Seconds, SignalState], ...] = ()
    cycle: Annotated[float, msgspec.Meta(ge=1, lt=LARGEST)] | None = None


class _Stop(NamedTuple):
    lane: Lane
    s: float
    """Along the lane's centre."""


def read_signals(root: Element, network: RoadNetwork) -> tuple[dict[str, Signal], int]:
    """The signals, and how many of them are lights that were given a program."""
    roads = [(element, network.roads[identifier(element)]) for element in root.iterfind("road")]
    heads = {identifier(each): each for each in root.iterfind("road/signals/signal") if _kind(each)}
    controllers = _controllers(root)
    stops = _stops(roads, heads, network)
    paint = _paint(roads, network) if stops else np.empty((0, 2, 3))
    near_paint = KDTree(paint[:, :, :2].mean(1))
    programs: dict[str, Program | None] = {name: stored(heads[name], "program", Program) for name in stops}
    groups = {name: f"{controllers.get(name)} {programs[name]}" for name in stops}
    governors: dict[str, set[str]] = defaultdict(set)
    for name, own in stops.items():
        for stop in own:
            governors[stop.lane.id].add(groups[name])
    signals: dict[object, Signal] = {}
    for name, own in stops.items():
        program, kind = programs[name], _kind(heads[name]) or "light"
        # What we wrote stands at its stop line.
        ours = stored(heads[name], "id", str)
        if not ours:
            own = [earlier for stop in own for earlier in _before_junction(stop, network, governors)]
            own = [_at_paint(stop, paint, near_paint) for stop in own]
        for part, approach in enumerate(_approaches(own) if not ours else [own]):
            lanes, line = tuple(dict.fromkeys(stop.lane.id for stop in approach)), _across(approach)
            signal = Signal(ours or (f"{name}.{part}" if part else name), lanes, line, kind, heads=(name,))
            if program:
                signal = replace(signal, states=tuple(sorted(program.states)), cycle=program.cycle)
            # The heads on both sides of a road show one signal.
            key = ours or kind, frozenset(lanes), groups[name], round(approach[0].s / _PAINT_BEFORE_M)
            signals[key] = replace(signals[key], heads=(*signals[key].heads, name)) if key in signals else signal
    dark = [signal for signal in signals.values() if signal.kind == "light" and not programs[signal.heads[0]]]
    return {signal.id: signal for signal in (*signals.values(), *_programmed(dark, network, controllers))}, len(dark)


def _kind(signal: Element) -> Kind | None:
    code, meaning = signal.get("type", "").strip(), signal.find("semantics/priority")
    if signal.get("dynamic") == "yes" and _VEHICLE_LIGHT.fullmatch(code):
        return "light"
    return _KINDS.get(code if meaning is None else meaning.get("type", ""))


def _controllers(root: Element) -> dict[str, tuple[float, str]]:
    """The place in the sequence, and the id, of each signal's controller."""
    sequence = {each.get("id"): number(each, "sequence", 0.0) for each in root.iterfind("junction/controller")}
    return {
        control.get("signalId", ""): (sequence.get(each.get("id")) or number(each, "sequence", 0.0), identifier(each))
        for each in root.iterfind("controller")
        for control in each.iterfind("control")
    }


def _stops(
    roads: list[tuple[Element, Road]], heads: dict[str, Element], network: RoadNetwork
) -> dict[str, list[_Stop]]:
    """Where each head stops traffic: on its own road, and on those that refer to it."""
    stops: dict[str, list[_Stop]] = defaultdict(list)
    unplaced: dict[str, list[_Stop]] = {}
    for element, road in roads:
        for each in element.iterfind("signals/*"):
            if (name := each.get("id", "").strip()) in heads and (each.tag == "signalReference" or _kind(each)):
                # RoadRunner makes a head valid for lane 0 alone, and names its lanes in the references to it.
                if each.find("validity") is not None and not any(low or high for low, high in _validity(each)):
                    unplaced[name] = _governed(each, road, network)
                else:
                    stops[name] += _governed(each, road, network)
    return {name: own for name, own in (unplaced | stops).items() if own}


def _validity(signal: Element) -> list[list[int]]:
    return [sorted((whole(each, "fromLane"), whole(each, "toLane"))) for each in signal.iterfind("validity")]


def _governed(signal: Element, road: Road, network: RoadNetwork) -> list[_Stop]:
    s, ranges = number(signal, "s"), [span for span in _validity(signal) if any(span)]
    section = section_at(road, s)
    valid = [
        (lane.id, network.lanes[lane_id(road.id, section, lane.id)])
        for lane in road.sections[section].lanes
        if lane.id and (not ranges or any(low <= lane.id <= high for low, high in ranges))
    ]
    named = {low for low, high in ranges if low == high}
    valid = [
        (n, lane) for n, lane in valid if lane.kind in ("driving", "biking") or (lane.kind == "parking" and n in named)
    ]
    faced = [lane for n, lane in valid if signal.get("orientation") != "+-"[road.runs_forward(n, section)]]
    # Exporters get the orientation wrong more often than the lanes.
    return [_Stop(lane, _along(lane, s)) for lane in faced or [lane for _, lane in valid if ranges]]


def _along(lane: Lane, road_s: float) -> float:
    assert lane.source
    order = np.argsort(lane.source.s)
    return float(np.interp(road_s, lane.source.s[order], lane.line.stations[order]))


def _before_junction(stop: _Stop, network: RoadNetwork, governors: dict[str, set[str]]) -> list[_Stop]:
    """A signal inside a junction stops the lanes that lead into it, unless their other ways have another signal."""
    entries = [network.lanes[name] for name in network.predecessors[stop.lane.id]]
    others = {group for entry in entries for name in entry.successors for group in governors.get(name, ())}
    if not stop.lane.junction or not entries or any(entry.junction for entry in entries):
        return [stop]
    if others - governors[stop.lane.id] or stop.s > _PAINT_BEYOND_M:
        return [stop]
    return [_Stop(entry, entry.length) for entry in entries]


def _paint(roads: list[tuple[Element, Road]], network: RoadNetwork) -> np.ndarray:
    """(N, 2, 3): the painted stop lines, which some maps have as objects and some as signals."""
    lines = [line for element, road in roads for line in painted_stop_lines(element, road)]
    for element, road in roads:
        for each in element.iterfind(f"signals/signal[@type='{STOP_LINE}']"):
            lines += [_across([stop]) for stop in _governed(each, road, network)]
    return np.array(lines).reshape(-1, 2, 3)


def _at_paint(stop: _Stop, paint: np.ndarray, near: KDTree) -> _Stop:
    rows = near.query_ball_point(stop.lane.line.position(stop.s)[:2], 1.5 * _PAINT_BEFORE_M)
    along, aside = stop.lane.line.locate(paint[rows])
    crossings = [
        float(np.interp(0.0, np.sort(t), s[np.argsort(t)]))
        for s, t in zip(along, aside, strict=True)
        if t.min() < 0 < t.max() and np.ptp(s) < np.ptp(t)
    ]
    within = [s for s in crossings if -_PAINT_BEFORE_M < s - stop.s < _PAINT_BEYOND_M]
    return _Stop(stop.lane, min(within, key=lambda s: abs(s - stop.s), default=stop.s))


def _approaches(stops: list[_Stop]) -> list[list[_Stop]]:
    """One sign can face two ways, and each has a stop line of its own."""
    approaches: dict[float, list[_Stop]] = defaultdict(list)
    for stop in stops:
        heading = float(stop.lane.line.heading(stop.s))
        approaches[next((known for known in approaches if np.cos(known - heading) > 0.7), heading)].append(stop)
    return list(approaches.values())


def _across(stops: list[_Stop]) -> np.ndarray:
    """(2, 3): from the left edge of the leftmost lane to the right edge of the rightmost."""
    rims = np.concatenate([lane.line.position(s, np.array([0.5, -0.5]) * lane.width_at(s)) for lane, s in stops])
    heading = stops[0].lane.line.heading(stops[0].s)
    leftwards = rims[:, :2] @ (-np.sin(heading), np.cos(heading))
    return rims[[leftwards.argmax(), leftwards.argmin()]]


def _programmed(
    lights: list[Signal], network: RoadNetwork, controllers: dict[str, tuple[float, str]]
) -> Iterator[Signal]:
    """At each junction, a turn for each controller or, without them, for each pair of opposite approaches."""
    by_junction: dict[str, list[Signal]] = defaultdict(list)
    for light in lights:
        lane = network.lanes[light.lanes[0]]
        route = lanes_ahead(network, lane, float(lane.line.locate(light.stop_line[0])[0]) + _JUNCTION_WITHIN_M)
        alone = f"road {lane.source.road if lane.source else lane.id}"
        by_junction[next((each.junction for each in route.lanes if each.junction), alone)].append(light)
    for together in by_junction.values():
        axes: list[float] = []
        turns = []
        for light in together:
            angle = float(np.angle((light.stop_line[1] - light.stop_line[0]) @ (1, 1j, 0)))
            axes.append(next((known for known in axes if abs(np.cos(known - angle)) > 0.85), angle))
            turns.append(controllers.get(light.heads[0], (np.inf, str(axes.index(axes[-1])))))
        order = sorted(set(turns))
        yield from (phased(light, order.index(turn), len(order)) for light, turn in zip(together, turns, strict=True))
