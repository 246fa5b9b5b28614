"""A fixed-time program for lights whose source gives none."""

from dataclasses import replace

from lw_core.scene.roads.network import Signal, SignalState

GREEN_S, SHORTEST_GREEN_S = 15.0, 7.0
LONGEST_CYCLE_S = 60.0
"""Where there are many phases, green is cut short to keep within this, so that nobody waits at red for a minute."""
AMBER_S = 3.0
ALL_RED_S = 2.0


def phased(signal: Signal, phase: int, phases: int) -> Signal:
    """Green in its turn, one of `phases`. A light that stands alone is also red for a turn."""
    green = max(min(GREEN_S, LONGEST_CYCLE_S / phases - AMBER_S - ALL_RED_S), SHORTEST_GREEN_S)
    turn = green + AMBER_S + ALL_RED_S
    start = phase * turn
    states: list[tuple[float, SignalState]] = [(0.0, "red")] if phase else []
    states += [(start, "green"), (start + green, "amber"), (start + green + AMBER_S, "red")]
    return replace(signal, states=tuple(states), cycle=max(phases, 2) * turn)
