"""What a drag on the timeline would do: move a block, chain it to another, stretch it, or retime a light."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lw_core.scene import block_edits
from lw_core.scene.scene import Scene
from lw_core.scene.signal_edits import Change
from lw_core.scene.story_edits import add_event
from lw_core.scene.storyboard import do, when
from lw_core.scene.storyboard.actions import Dynamics
from lw_core.scene.storyboard.blocks import clock_time
from lw_core.scene.storyboard.units import figure
from lw_editor.logic.bands import Band, Pill

LEAST = 0.1
"""Seconds. Dragged times are multiples of it."""


class Drop(NamedTuple):
    """What letting go here would do."""

    start: float
    end: float
    words: str
    title: str
    edit: Callable[[Scene], Scene]


Drag = Callable[[float, Pill | None], Drop]
"""From the seconds that the pointer has gone, and any other block that it is over."""


def can_stretch(pill: Pill) -> bool:
    does = (action.does for action in pill.slot.block.event.actions) if pill.slot else ()
    return any(isinstance(getattr(each, "dynamics", None), Dynamics) for each in does)


def moving(pill: Pill) -> Drag:
    assert pill.slot
    event, address, lasts = pill.slot.block.event, pill.address, pill.end - pill.start
    stated = clock_time(event.start)

    def drop(seconds: float, over: Pill | None) -> Drop:
        if over and over.slot:
            words = f"after “{over.slot.block.event.name}”"
            edit = partial(block_edits.chain_block, address=address, after=over.address)
            return Drop(over.end, over.end + lasts, words, f"Chain {event.name}", edit)
        if stated is not None:
            start = max(_rounded(pill.start + seconds), 0.0)
            shift, words = start - stated, f"at {figure(start, 's')}"
        else:
            delay = max(each.delay for group in event.start for each in group)
            wanted = max(_rounded(delay + seconds), 0.0)
            start, words = pill.start + wanted - delay, f"{figure(wanted, 's')} after its trigger"
            shift = wanted - delay if delay else _rounded(seconds)
        edit = partial(block_edits.shift_block, address=address, seconds=shift)
        return Drop(start, start + lasts, words, f"Move {event.name}", edit)

    return drop


def stretching(pill: Pill) -> Drag:
    assert pill.slot
    title = f"Stretch {pill.slot.block.event.name}"

    def drop(seconds: float, _: Pill | None) -> Drop:
        lasts = max(_rounded(pill.end - pill.start + seconds), LEAST)
        edit = partial(block_edits.stretch_block, address=pill.address, seconds=lasts)
        return Drop(pill.start, pill.start + lasts, f"in {figure(lasts, 's')}", title, edit)

    return drop


def retiming(band: Band, changes: list[Change], row: int) -> Drag:
    """Move one of a light's changes, between its neighbours. If that is of its program, the storyboard takes over."""
    time, colour = changes[row]
    low, high = changes[row - 1][0] + LEAST, changes[row + 1][0] - LEAST if row + 1 < len(changes) else float("inf")
    told = changing(band, time)
    until = min((pill.start for pill in (*band.timed, *band.pills)), default=float("inf"))

    def moved(scene: Scene, to: float) -> Scene:
        if told:
            return block_edits.shift_block(scene, told.address, to - time)
        for at, state in changes:
            if at < until:
                scene = add_event(scene, None, when.at(to if at == time else at), do.signal(band.light, state))
        return scene

    def drop(seconds: float, _: Pill | None) -> Drop:
        to = round(min(max(_rounded(time + seconds), low), high), 6)
        return Drop(to, to, f"{colour} at {figure(to, 's')}", "Retime a light", partial(moved, to=to))

    return drop


def changing(band: Band, time: float) -> Pill | None:
    """The block that changes a light at that time."""
    return next((pill for pill in (*band.timed, *band.pills) if abs(pill.start - time) < LEAST / 2), None)


def _rounded(seconds: float) -> float:
    return round(round(seconds / LEAST) * LEAST, 6)
