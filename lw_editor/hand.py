"""Drives a window with real mouse and key events. The tests, the benchmark and the screenshots all use it."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from lw_editor.window import Window
from lw_editor.worker import Worker

Button = Qt.MouseButton
Modifier = Qt.KeyboardModifier
PATIENCE_SECONDS = 300


def run_events(milliseconds: int) -> None:
    """Unlike QTest's own wait, an event loop lets worker threads have the interpreter."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop, loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the window never reached the state that was waited for")
        run_events(10)


class Hand:
    """Pixels are the viewport's. Events go to the system's windows, so Qt routes them as it does a user's."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self._holding: QWidget | None = None

    def show(self) -> None:
        self.window.show()
        wait_until(self.window.windowHandle().isExposed)
        self.activate(self.window)

    def activate(self, widget: QWidget) -> None:
        widget.activateWindow()
        # A job that ends meanwhile may open a dialog, which keeps the focus.
        wait_until(lambda: widget.isActiveWindow() or QApplication.activeModalWidget() not in (None, widget))

    def settle(self) -> None:
        """Wait until no job runs and the viewport has drawn everything."""
        workers = self.window.findChildren(Worker)
        wait_until(lambda: self.window.view.complete and not any(worker.jobs for worker in workers))

    def pixel(self, x: float, y: float) -> np.ndarray:
        """Of a point on the ground."""
        frame = self.window.view.frame
        return frame.camera.project([x, y, frame.scene.background.ground_height(x, y) or 0.0])

    def actor(self, actor_id: int) -> np.ndarray:
        frame = self.window.view.frame
        return frame.camera.project(frame.poses[actor_id][:3])

    def handle(self, kind: str, index: int = 0) -> np.ndarray:
        view = self.window.view
        found = next(handle for handle in view.handles if handle.name == (kind, index))
        return view.frame.camera.project(found.knob)

    def middle(self, widget: QWidget) -> np.ndarray:
        point = self.window.view.mapFromGlobal(widget.mapToGlobal(widget.rect().center()))
        return np.array([point.x(), point.y()])

    def move(self, pixel: ArrayLike, modifier: Modifier = Modifier.NoModifier) -> None:
        self._mouse(QTest.MouseAction.MouseMove, Button.NoButton, modifier, pixel)

    def press(
        self, pixel: ArrayLike, button: Button = Button.LeftButton, modifier: Modifier = Modifier.NoModifier
    ) -> None:
        self.move(pixel, modifier)
        self._mouse(QTest.MouseAction.MousePress, button, modifier, pixel)

    def release(
        self, pixel: ArrayLike, button: Button = Button.LeftButton, modifier: Modifier = Modifier.NoModifier
    ) -> None:
        self._mouse(QTest.MouseAction.MouseRelease, button, modifier, pixel)

    def click(
        self, pixel: ArrayLike, button: Button = Button.LeftButton, modifier: Modifier = Modifier.NoModifier
    ) -> None:
        self.press(pixel, button, modifier)
        self.release(pixel, button, modifier)

    def drag(
        self,
        start: ArrayLike,
        end: ArrayLike,
        button: Button = Button.LeftButton,
        modifier: Modifier = Modifier.NoModifier,
    ) -> None:
        self.press(start, button, modifier)
        for pixel in np.linspace(np.asarray(start), np.asarray(end), 3)[1:]:
            self.move(pixel, modifier)
        self.release(end, button, modifier)

    def wheel(self, pixel: ArrayLike, notches: int) -> None:
        """Away from the user, which zooms in."""
        view, point = self.window.view, QPoint(*np.rint(pixel).astype(int).tolist())
        target = view if view.windowHandle() else self.window
        QTest.wheelEvent(target.windowHandle(), view.mapTo(target, point), QPoint(0, 120 * notches))

    def keys(self, *sequences: str) -> None:
        for sequence in sequences:
            # Without a window manager, nothing hands the focus back when a dialog closes.
            if QApplication.activeWindow() is None:
                self.activate(self.window)
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(sequence))

    def _mouse(self, action: QTest.MouseAction, button: Button, modifier: Modifier, pixel: ArrayLike) -> None:
        view, point = self.window.view, QPoint(*np.rint(pixel).astype(int).tolist())
        target = self._holding or (view if view.windowHandle() and view.rect().contains(point) else self.window)
        if action != QTest.MouseAction.MouseMove:
            self._holding = target if action == QTest.MouseAction.MousePress else None
        QTest.mouseEvent(action, target.windowHandle(), button, modifier, view.mapTo(target, point))
