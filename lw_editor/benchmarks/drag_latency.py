"""How soon scripted paths and the metrics follow a drag."""

import math
import time
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer

import lw_core as lw
from lw_core.scene.scene import Scene
from lw_editor.hand import Hand

LANE = 1.75
POINT = (-LANE, -30.0)
"""The last point of the crossing car's path."""
_FIRST_MOVES = 3


class Latency(NamedTuple):
    """Seconds, for each move of the pointer."""

    tracks: list[float]
    """Until the scripts have been played, and the view has their tracks."""
    drawn: list[float]
    metrics: list[float]
    held: list[float]
    """The longest time in which the GUI thread took no event, drawing included."""
    cpu: list[float]
    """Of all threads, for all of that."""


def crossing(bystanders: int) -> Scene:
    """A car that is timed to hit the ego at a crossroads, and so many more that are on paths of their own."""
    scene = lw.add_road(lw.add_road(lw.empty_scene(), [(-200, 0), (200, 0)]), [(0, -120), (0, 120)])
    scene = lw.set_path(lw.place(scene, lw.EGO, -40, -LANE, 0), lw.EGO, [(40, -LANE)], speed=8)
    scene = lw.set_path(lw.insert(scene, "car", -LANE, 45, -math.pi / 2), 1, [POINT])
    for number in range(bystanders):
        scene = lw.insert(scene, "car", 60 + 8 * number, LANE, math.pi)
        scene = lw.set_path(scene, number + 2, [(20, LANE), (LANE, 40)], speed=6)
    return lw.play(lw.add_meeting(scene, 1, lw.EGO, (-LANE, -LANE), speed=50 / 3.6), 10)


def dragged(hand: Hand, start: np.ndarray, moves: int) -> Latency:
    """To and fro from a pixel. Each move waits until the one before is on the screen and has been measured."""
    window, loop, found = hand.window, QEventLoop(), Latency([], [], [], [], [])
    document, seen, ticks = window.document, dict[str, float](), list[float]()

    def note(what: str, holds: bool) -> None:
        if holds:
            seen.setdefault(what, time.perf_counter())
        if len(seen) == 3:
            loop.quit()

    links = [
        (document.shown_changed, lambda: note("tracks", bool(document.shown.storyboard.outcome))),
        (window.view.frameSwapped, lambda: note("drawn", "tracks" in seen and window.view.complete)),
        (window.live_metrics.changed, lambda: note("metrics", "tracks" in seen and window.live_metrics.current)),
    ]
    for signal, slot in links:
        signal.connect(slot)
    timer = QTimer(interval=1)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    hand.press(start)
    hand.settle()
    timer.start()
    for move in range(moves + _FIRST_MOVES):
        seen.clear()
        ticks[:], cpu = [began := time.perf_counter()], time.process_time()
        hand.move(start + (8 + move % 12) * np.array([1, 0]))
        loop.exec()
        if move >= _FIRST_MOVES:
            for times, what in zip(found, ("tracks", "drawn", "metrics"), strict=False):
                times.append(seen[what] - began)
            found.cpu.append(time.process_time() - cpu)
            found.held.append(float(np.diff([*ticks, time.perf_counter()]).max()))
    for signal, slot in links:
        signal.disconnect(slot)
    hand.keys("Esc")
    hand.release(start)
    return found
