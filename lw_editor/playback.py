"""Moves the playhead with the clock, skipping frames that the machine is too slow to draw."""

import time

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from lw_core.scene.lattice import RATE
from lw_editor.document import Document


class Playback(QObject):
    toggled = Signal(bool)

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.loop = False
        self.speed = 1.0
        self._document = document
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        self._ticked = 0.0
        self._return_to: int | None = None
        document.opened.connect(self.pause)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        else:
            self._play(0 if self._document.time >= self._document.shown.steps - 1 else self._document.time, None)

    def play_from_the_start(self) -> None:
        self._play(0, None)

    def review(self, step: int) -> None:
        """Play from `step` to the end and come back, so that the next edit lands where the last one did."""
        self._play(step, step)

    def pause(self) -> None:
        if self.playing:
            self.go_to(round(self._document.time))

    def go_to(self, step: int) -> None:
        self._timer.stop()
        self._document.seek(step)
        self.toggled.emit(False)

    def step_by(self, steps: int) -> None:
        self.go_to(round(self._document.time) + steps)

    def _play(self, start: float, return_to: int | None) -> None:
        if self._document.shown.steps > 1:
            self._ticked, self._return_to = time.monotonic(), return_to
            self._timer.start()
            self._document.seek(start)
        self.toggled.emit(self.playing)

    def _advance(self) -> None:
        now, last = time.monotonic(), self._document.shown.steps - 1
        reached = self._document.time + (now - self._ticked) * RATE * self.speed
        self._ticked = now
        if reached < last:
            self._document.seek(reached)
        elif self.loop and last:
            self._document.seek(reached % last)
        else:
            self.go_to(last if self._return_to is None else self._return_to)
