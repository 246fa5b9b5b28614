"""Who goes first in a junction: right of way, stop lines, and the lights' program."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.layouts import RING_RADII, STRAIGHT
from lw_core.roads.building.sections import HAND, within
from lw_core.roads.building.stretches import Mouth, of_kind
from lw_core.roads.building.turns import Turn, bend
from lw_core.scene.roads.network import SignalState
from lw_core.scene.roads.plan import JunctionSetting, SignalProgram

CONTROLS = ("priority", "signals", "stop", "roundabout")
CLEARANCE = 2.35
"""Vehicles touch if their lanes' middles come this close, in metres."""
LONGEST_PHASE = 600.0
_REACTION, _BRAKING, _SHORTEST_AMBER = 1.0, 3.0, 3.0
_CLEARING_SPEED, _SHORTEST_ALL_RED = 10.0, 2.0

States = tuple[tuple[float, SignalState], ...]


def check_setting(setting: JunctionSetting) -> None:
    program = setting.program
    if setting.control not in CONTROLS:
        raise LatentWorldError(f"a junction's control must be one of {', '.join(CONTROLS)}")
    if setting.radius is not None and not within(setting.radius, *RING_RADII):
        raise LatentWorldError("a roundabout's radius must be {:g} to {:g} m".format(*RING_RADII))
    if not program.green or not all(within(green, 1, LONGEST_PHASE) for green in program.green):
        raise LatentWorldError(f"each green must last 1 to {LONGEST_PHASE:g} s")
    if not all(time is None or within(time, 0, LONGEST_PHASE) for time in (program.amber, program.all_red)):
        raise LatentWorldError(f"amber and all-red must last 0 to {LONGEST_PHASE:g} s")
    if not within(program.offset, -1e6, 1e6):
        raise LatentWorldError("a signal program's offset must be a number of seconds")


def yielding(mouths: tuple[Mouth, ...], turns: list[Turn], main: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """The numbers of the turns that conflict, with the one that gives way first.

    All turns are ranked in one order, so that no circle of vehicles can wait for each other.
    """

    def rank(row: int) -> tuple[float, ...]:
        turn = turns[row]
        angle = bend(mouths[turn.source], mouths[turn.target])
        on_main = turn.source in main
        manoeuvre = 3 if on_main and turn.target in main else 2 if abs(angle) < STRAIGHT else 1 if angle > 0 else 0
        return on_main, manoeuvre, turn.start.kind == "biking", -turn.source, -abs(turn.start.offset - turn.end.offset)

    lines = np.array([paths.polyline(turn.path) for turn in turns])
    gaps = shapely.distance(lines[:, None], lines)
    for a, b in combinations(sorted(range(len(turns)), key=rank), 2):
        one, other = turns[a], turns[b]
        side_by_side = (one.start.width + other.start.width) / 2 - 0.1
        clearance = min(CLEARANCE, side_by_side) if one.source == other.source else CLEARANCE
        if (one.source, one.start) != (other.source, other.start) and gaps[a, b] < clearance:
            yield a, b


def phases_of(mouths: tuple[Mouth, ...], main: tuple[int, ...], split: bool) -> list[list[int]]:
    """The arms that have green together."""
    waiting = [row for row, mouth in enumerate(mouths) if of_kind(mouth.inward, "driving")]
    waiting.sort(key=lambda row: row not in main)
    phases = []
    while waiting:
        first = waiting.pop(0)
        opposite = [row for row in waiting if not split and abs(bend(mouths[first], mouths[row])) < STRAIGHT][:1]
        waiting = [row for row in waiting if row not in opposite]
        phases.append([first, *opposite])
    return phases


def timed(
    mouths: tuple[Mouth, ...], turns: list[Turn], phases: list[list[int]], program: SignalProgram
) -> tuple[dict[int, States], float]:
    """Each arm's states, and the cycle."""
    fastest = max(mouth.limit or 0.0 for mouth in mouths)
    longest = max(paths.length_of(turn.path) for turn in turns)
    amber, all_red = program.amber, program.all_red
    amber = max(_SHORTEST_AMBER, round(_REACTION + fastest / (2 * _BRAKING))) if amber is None else amber
    all_red = max(_SHORTEST_ALL_RED, math.ceil(longest / _CLEARING_SPEED)) if all_red is None else all_red
    greens = [program.green[min(row, len(program.green) - 1)] for row in range(len(phases))]
    cycle = float(sum(greens) + len(phases) * (amber + all_red))
    states: dict[int, States] = {}
    start = -program.offset
    for arms, green in zip(phases, greens, strict=True):
        changes: States = ((start, "green"), (start + green, "amber"), (start + green + amber, "red"))
        # Of two changes at one time the later stands, as when amber lasts no time.
        in_cycle = dict(sorted({round(time % cycle, 6) % cycle: state for time, state in changes}.items()))
        states |= dict.fromkeys(arms, tuple(({0.0: in_cycle[max(in_cycle)]} | in_cycle).items()))
        start += green + amber + all_red
    return states, cycle


def stop_line(mouth: Mouth) -> np.ndarray:
    """Across the lanes that come in, from the driver's left to their right."""
    lanes = of_kind(mouth.inward, "driving", "biking")
    offsets = (lanes[0].offset - lanes[0].width / 2, lanes[-1].offset + lanes[-1].width / 2)[:: -HAND[mouth.side]]
    return np.column_stack([paths.xy([mouth.arriving(offset).point for offset in offsets]), [mouth.z] * 2])
