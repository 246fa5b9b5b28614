"""A tool that is given two ends: by one drag, or by two clicks."""

from collections.abc import Callable

from PySide6.QtGui import QPainter

from lw_editor.viewport.canvas import OwnTool
from lw_editor.viewport.gestures import leave
from lw_editor.viewport.pointer import Gesture, Pointer
from lw_editor.viewport.view import Viewport


class Stroke:
    def __init__(
        self, view: Viewport, name: str, paint: Callable[[QPainter], None], finish: Callable[[], None] = lambda: None
    ) -> None:
        self._view, self._finish = view, finish
        self.ends: list[int | tuple[float, float]] = []
        """Places on the ground or, if `takes_actors`, the ids of actors."""
        self.takes_actors = False
        self.is_open = False
        """The second end still follows the pointer."""
        self.is_free = False
        """Snapping is off."""
        view.own_tools[name] = OwnTool(self._left_button, lambda _: self.clear(), self._follow, paint, self.clear)
        view.document.opened.connect(self.clear)

    def clear(self) -> None:
        self.ends, self.is_open = [], False
        self._view.update()

    def _left_button(self, press: Pointer) -> Gesture:
        pointer = press
        if not self.is_open:
            if (start := self._end(press)) is None:
                return
            self.ends, self.is_open = [start, start], True
            if not (pointer := (yield from leave(press))).down:
                return
        try:
            while pointer.down:
                self._follow(pointer)
                pointer = yield
        except GeneratorExit:
            self.clear()
            raise
        self._follow(pointer)
        self.is_open = False
        self._finish()

    def _follow(self, pointer: Pointer | None) -> None:
        if self.is_open and pointer and (end := self._end(pointer)) is not None:
            self.ends[1], self.is_free = end, pointer.shift or not self._view.snap
            self._view.update()

    def _end(self, pointer: Pointer) -> int | tuple[float, float] | None:
        frame = self._view.frame
        if self.takes_actors and not pointer.shift and (actor := frame.actor_at(pointer.pixel)) is not None:
            return int(actor)
        point = frame.ground_at(pointer.pixel)
        return None if point is None else (float(point[0]), float(point[1]))
