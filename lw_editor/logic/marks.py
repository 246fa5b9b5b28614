"""Shows the selected block's places and the selected light in the view, and takes a place from a click there."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lw_core.scene.block_edits import set_part
from lw_core.scene.edits import standing_height
from lw_core.scene.storyboard.positions import WorldPosition
from lw_core.scene.storyboard.walking import Address, part_at, parts
from lw_editor.theme import ACCENT
from lw_editor.viewport.sketch import SELECTED, Sketch
from lw_editor.viewport.view import Viewport, pointer_of
from lw_editor.wording import capitalised

MOST_PLACES = 50


class Question(NamedTuple):
    prompt: str
    answer: Callable[[float, float], None]
    block: Address | None
    """What was selected when it was asked."""


class LogicMarks(QWidget):
    def __init__(self, view: Viewport) -> None:
        super().__init__(view)
        self._view, self._document = view, view.document
        self._wanted: Question | None = None
        self._places: tuple[object, np.ndarray] = None, np.empty((0, 3))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        view.installEventFilter(self)
        view.document.shown_changed.connect(self._follow)
        view.document.opened.connect(self.back_out)

    def ask_for(self, address: Address) -> None:
        self.ask_for_a_place("Click the place", partial(self._put, address))

    def ask_for_a_place(self, prompt: str, answer: Callable[[float, float], None]) -> None:
        self._wanted = Question(prompt, answer, self._document.selection.block)
        self._view.setCursor(Qt.CursorShape.CrossCursor)
        self._view.update()

    def back_out(self) -> bool:
        """Whether a place was still wanted."""
        wanted, self._wanted = self._wanted, None
        if wanted:
            self._view.unsetCursor()
            self._view.update()
        return wanted is not None

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(self._view.size())
        if not self._wanted or not isinstance(event, QMouseEvent):
            return False
        if event.type() == QEvent.Type.MouseButtonPress and event.button() == Qt.MouseButton.LeftButton:
            if (point := self._view.frame.ground_at(pointer_of(event, self._view).pixel)) is not None:
                answer = self._wanted.answer
                self.back_out()
                answer(*point[:2].round(2).tolist())
            return True
        # Hovering would change the cursor.
        return event.type() == QEvent.Type.MouseMove and not event.buttons()

    def paintEvent(self, event: QPaintEvent) -> None:
        selection, scene = self._document.selection, self._document.scene
        if not selection.block and not selection.signal and not self._wanted:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            sketch = Sketch(painter, self._view.frame)
            for pixel in sketch.project(self._points()):
                sketch.dot(pixel, 5, ACCENT, "white", square=True)
            if selection.signal:
                ends = sketch.project(scene.roads.signals[selection.signal].stop_line)
                sketch.pen(SELECTED, 4)
                sketch.line(ends)
                sketch.tag(ends.mean(0) - (0, 10), capitalised(self._document.voice.signal_name(selection.signal)))
            if self._wanted:
                sketch.tag(np.array([self.width() / 2, 34.0]), self._wanted.prompt, ACCENT)

    def _points(self) -> np.ndarray:
        scene, block = self._document.scene, self._document.selection.block
        part = part_at(scene.storyboard, block) if block else None
        if part is not self._places[0]:
            places = [each for each in parts(part) if isinstance(each, WorldPosition)][:MOST_PLACES]
            points = [(each.x, each.y, standing_height(scene, each.x, each.y, 0.0)) for each in places]
            self._places = part, np.array(points, float).reshape(-1, 3)
        return self._places[1]

    def _put(self, address: Address, x: float, y: float) -> None:
        old = part_at(self._document.scene.storyboard, address)
        place = replace(old, x=x, y=y, z=None) if isinstance(old, WorldPosition) else WorldPosition(x, y)
        self._document.edit("Set a place", lambda scene: set_part(scene, address, place))

    def _follow(self) -> None:
        if self._wanted and self._wanted.block != self._document.selection.block:
            self.back_out()
