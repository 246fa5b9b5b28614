"""Stop lines, from sources that say lane by lane what light or sign governs it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from lw_core.scene.roads.network import RoadNetwork, Signal, SignalState

States = tuple[tuple[float, SignalState], ...]
_AT_START_M = 1.5
_LONGEST_CYCLE = 1e9


class Control(NamedTuple):
    """A light or a sign, at `s` along one lane."""

    lane: str
    s: float
    kind: Literal["light", "stop", "yield"]
    states: States = ()
    cycle: float | None = None


def changes(states: Iterable[tuple[float, SignalState]]) -> States:
    """Of states at rising times, those that differ from the one before."""
    kept: list[tuple[float, SignalState]] = []
    for time, state in states:
        if not kept or kept[-1][1] != state:
            kept.append((round(time, 6), state))
    return tuple(kept)


def program(phases: Sequence[tuple[float, SignalState]], offset: float) -> tuple[States, float]:
    """A light's states and cycle, from the seconds and state of each phase. The first starts at `offset` seconds."""
    durations = np.array([duration for duration, _ in phases])
    if not (durations.min() >= 0 and 1 <= durations.sum() < _LONGEST_CYCLE and abs(offset) < _LONGEST_CYCLE):
        raise ValueError("a light's cycle is shorter than a second, or longer than is possible")
    starts, cycle = (durations.cumsum() - durations).tolist(), round(float(durations.sum()), 6)
    states = changes((start, state) for start, (duration, state) in zip(starts, phases, strict=True) if duration)
    return _later(Signal("", (), np.empty(0), states=states, cycle=cycle), -offset).states, cycle


def with_signals(network: RoadNetwork, controls: Iterable[Control]) -> RoadNetwork:
    """What governs every way on from a lane alike stands at that lane's end. A turn's own light stays on the turn."""
    controls = list(dict.fromkeys(controls))
    at_start: dict[str, set[Control]] = defaultdict(set)
    for control in controls:
        if control.s < _AT_START_M:
            at_start[control.lane].add(control._replace(lane="", s=0.0))

    def placed(control: Control) -> list[Control]:
        before = [network.lanes[name] for name in network.predecessors[control.lane]]
        alike = (control._replace(lane="", s=0.0) in at_start[name] for lane in before for name in lane.successors)
        if control.s < _AT_START_M and before and all(alike):
            return [control._replace(lane=lane.id, s=lane.length) for lane in before]
        return [control]

    signals = {}
    for control in dict.fromkeys(each for given in controls for each in placed(given)):
        lane, name = network.lanes[control.lane], f"{control.kind}-{control.lane}"
        line = lane.line.position(control.s, lane.width_at(control.s) * np.array([0.5, -0.5]))
        signals[name] = Signal(name, (lane.id,), line, control.kind, control.states, control.cycle)
    return replace(network, signals=signals)


def from_time(network: RoadNetwork, start: float) -> RoadNetwork:
    """With the lights' clock set so that what they showed at `start` seconds they show at 0."""
    return replace(network, signals={name: _later(signal, start) for name, signal in network.signals.items()})


def _later(signal: Signal, start: float) -> Signal:
    if not signal.states:
        return signal
    cycle = signal.cycle or np.inf
    times = (((time - start) % cycle if signal.cycle else time - start, state) for time, state in signal.states)
    later = sorted(change for change in times if 1e-6 < change[0] < cycle - 1e-6)
    return replace(signal, states=changes([(0.0, signal.state(start + 1e-6)), *later]))
