"""What lies where on the timeline: a band for each actor and light, as many lines tall as its blocks need."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from lw_core.scene.actor import EGO, Actor
from lw_core.scene.scene import Scene
from lw_core.scene.schedule import Slot, cue_of
from lw_core.scene.signal_edits import Change, lights, program
from lw_core.scene.storyboard.blocks import clock_time
from lw_core.scene.storyboard.story import Firing
from lw_core.scene.storyboard.walking import Address
from lw_core.simulation.signals import colour, scripted_signals

LEAST_WIDTH = 190
"""The pixels that a block's words are sure of."""
MOST_IN_FULL = 12
"""With no more blocks than this, the next goes on a line of its own sooner than cut a sentence short."""
NEAR, MOST_LIGHTS = 60.0, 12
"""A light has a row if the storyboard sets it, or if it is among the nearest within so many metres of the ego's way."""


@dataclass(eq=False)
class Pill:
    """A block as it is drawn. A path and the stop trigger have one too, with no slot."""

    slot: Slot | None
    start: float
    end: float
    address: Address = ()
    state: str = "planned"
    line: int = 0
    left: float = 0.0
    room: float = 0.0
    """How far to the right its words may reach."""


@dataclass(eq=False)
class Band:
    """Of an actor, of a light, or with neither of the scenario itself."""

    actor: Actor | None = None
    light: str = ""
    pills: list[Pill] = field(default_factory=list)
    timed: list[Pill] = field(default_factory=list)
    """A light's changes by the clock, which show as the edges of its colours."""
    first: int = 0
    lines: int = 1


def bands(scene: Scene, slots: list[Slot], known: Mapping[str, Firing]) -> list[Band]:
    """The ego and those with actions, the scenario, the lights, and then everyone else.

    `known` has earlier firings by the events' names, which keep the blocks in place between an edit and its run.
    """
    actors = {number: Band(actor) for number, actor in sorted(scene.actors.items())}
    signals, own = {name: Band(light=name) for name in _near_lights(scene)}, Band()
    ids = {name: each.id for each in lights(scene) for name in (each.id, *each.heads)}
    played = "fired" if scene.storyboard.outcome else "planned"
    for row, path in enumerate(scene.storyboard.paths):
        cue = cue_of(path, slots)
        start, state = (cue.start, cue.state) if cue else (0.0, played)
        actors[path.actor].pills.append(Pill(None, start, start, ("paths", row), state))
    for slot in (slot for slot in slots if not slot.block.is_solved):
        block, start, end = slot.block, slot.start, slot.end
        timed = clock_time(block.event.start) is not None
        if slot.state == "planned" and (last := known.get(block.event.name)):
            start = start if timed else last.start
            end = start + (end - slot.start or (scene.seconds if last.end is None else last.end) - last.start)
        if named := dict.fromkeys(ids[name] for name in block.signals if name in ids):
            for band in (signals.setdefault(name, Band(light=name)) for name in named):
                (band.timed if timed else band.pills).append(Pill(slot, start, end, block.address, slot.state))
        else:
            for band in [actors[each] for each in block.actors if each in actors] or [own]:
                band.pills.append(Pill(slot, start, end, block.address, slot.state))
    if scene.storyboard.stop:
        stopped = scene.storyboard.outcome and scene.storyboard.outcome.stopped
        own.pills.append(
            Pill(None, stopped or scene.seconds, stopped or scene.seconds, (), "fired" if stopped else "planned")
        )
    cast = [band for number, band in actors.items() if number == EGO or band.pills or scene.actors[number].scripted]
    rest = [band for band in actors.values() if band not in cast]
    return [*cast, *[own] * bool(own.pills), *signals.values(), *rest]


def pack(
    listed: list[Band],
    x_of: Callable[[float], float],
    width_of: Callable[[Band, Pill], float],
    left: float,
    right: float,
) -> int:
    """Give each pill the first line with room for it, and each band its lines. Returns how many those are in all."""
    first, is_roomy = 0, sum(len(band.pills) for band in listed) <= MOST_IN_FULL
    for band in listed:
        lasts: list[tuple[float, Pill]] = []
        skipped = int(bool(band.light))
        for pill in sorted(band.pills, key=lambda each: each.start):
            start, end = x_of(pill.start), x_of(pill.end)
            pill.left, pill.room = max(min(start, right - LEAST_WIDTH), left if end >= left else start), right
            line = next((n for n, (taken, _) in enumerate(lasts) if taken <= pill.left + 1), len(lasts))
            if line < len(lasts):
                lasts[line][1].room = pill.left - 1
            width = max(width_of(band, pill) if is_roomy else 0.0, LEAST_WIDTH)
            lasts[line : line + 1] = [(max(end, pill.left + width), pill)]
            pill.line = line + skipped
        band.first, band.lines = first, max(len(lasts) + skipped, 1)
        first += band.lines
    return first


def colours(scene: Scene, band: Band, seconds: float) -> list[Change]:
    """What a light shows: as in the last run or, after an edit, by its program and its changes by the clock."""
    signal = scene.roads.signals[band.light]
    if scene.storyboard.outcome and band.light in (played := scripted_signals(scene)):
        return program(played[band.light], seconds)
    told = sorted(
        (pill.start, colour(getattr(pill.slot.block.event.actions[0].does, "state", "")) or "off")
        for pill in band.timed
        if pill.slot
    )
    return [change for change in program(signal, seconds) if not told or change[0] < told[0][0]] + told


def _near_lights(scene: Scene) -> list[str]:
    if not (signals := lights(scene)):
        return []
    way = scene.ego.track.poses[:: len(scene.ego.track.poses) // 100 + 1, :2]
    middles = np.array([signal.stop_line[:, :2].mean(0) for signal in signals])
    distances = np.nanmin(np.linalg.norm(middles[:, None] - way, axis=2), axis=1)
    # An ego that is yet to move has its junction ahead of it.
    reach = max(NEAR, distances.min() + NEAR if scene.ego.stands and distances.min() < 5 * NEAR else 0.0)
    return [signals[row].id for row in sorted(distances.argsort()[:MOST_LIGHTS]) if distances[row] < reach]
