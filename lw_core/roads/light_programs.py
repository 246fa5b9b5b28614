"""A fixed-time program for lights whose source gives none."""

from dataclasses import replace

from lw_core.scene.roads.network import Signal, SignalState

GREEN_S = 15.0
AMBER_S = 3.0
ALL_RED_S = 2.0


def phased(signal: Signal, phase: int, phases: int) -> Signal:
    """Green in its turn, one of `phases`. A light that stands alone is also red for a turn."""
    turn = GREEN_S + AMBER_S + ALL_RED_S
    start = phase * turn
    states: list[tuple[float, SignalState]] = [(0.0, "red")] if phase else []
    states += [(start, "green"), (start + GREEN_S, "amber"), (start + GREEN_S + AMBER_S, "red")]
    return replace(signal, states=tuple(states), cycle=max(phases, 2) * turn)
