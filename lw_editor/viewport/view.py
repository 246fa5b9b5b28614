"""The viewport widget: the canvas, with the mouse's gestures and the overlay.

1. VTK draws only the scene. Handles, boxes and text are painted by a transparent child, which smooths them for free.
2. No mouse or key event reaches VTK, whose own bindings would switch to wireframe or stereo.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from lw_core.errors import LatentWorldError
from lw_core.scene.classes import MOVERS, Label
from lw_core.scene.objects import Kind
from lw_editor.document import Document, Selection
from lw_editor.editing import Editing
from lw_editor.playback import Playback
from lw_editor.rehearsal import Rehearsal
from lw_editor.viewport import gestures
from lw_editor.viewport.canvas import Canvas
from lw_editor.viewport.overlay import Overlay
from lw_editor.viewport.pointer import Gesture, Pointer
from lw_editor.worker import Worker

Button = Qt.MouseButton


class Viewport(Canvas):
    pointed = Signal(str)
    """Where on the ground the pointer is."""
    menu_wanted = Signal(QPoint)
    gesture_ended = Signal()

    def __init__(
        self, document: Document, editing: Editing, playback: Playback, rehearsal: Rehearsal, worker: Worker
    ) -> None:
        super().__init__(document, playback, rehearsal, worker)
        self._editing = editing
        self._button = Button.NoButton
        self._pointer: Pointer | None = None
        self._overlay = Overlay(self)
        document.changed.connect(self._drop_drag)

    @property
    def pointed_ground(self) -> np.ndarray | None:
        return self.frame.ground_at(self._pointer.pixel) if self._pointer else None

    def set_tool(self, tool: str) -> None:
        self.cancel_gesture()
        before, self.tool = self.tool, tool
        selection = self.document.selection
        kept = {"background": replace(selection, actors=frozenset()), "road": Selection()}
        self.document.select(kept.get(tool, Selection(selection.actors)))
        if before != tool and before in self.own_tools:
            self.own_tools[before].put_down()
        self.unsetCursor()
        self.hovered = None, Selection()
        self.document.mark_region(None)

    def start_placing(self, label: Label | Kind | str) -> None:
        """From now on the pointer carries a new thing of this class."""
        self.playback.pause()
        self.document.show_offer(None)
        self._begin(lambda: gestures.place(self, label), Button.LeftButton)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def send(self, pointer: Pointer) -> None:
        """Advance the gesture in progress."""
        # Out of reach while it runs, since the edit that it commits would otherwise cancel it from within.
        gesture, self._gesture = self._gesture, None
        if gesture is None:
            return
        try:
            gesture.send(pointer)
            self._gesture = gesture
        except StopIteration:
            pass
        except LatentWorldError as error:
            self.document.refused.emit(str(error))
        finally:
            if self._gesture is None:
                self._end_gesture()

    def cancel_gesture(self) -> bool:
        """Drop the gesture in progress and its preview. False if there was none."""
        gesture, self._gesture = self._gesture, None
        if gesture is not None:
            gesture.close()
            self._end_gesture()
        return gesture is not None

    def update(self, *region: Any) -> None:
        super().update(*region)
        self._overlay.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._frame = None
        self._overlay.resize(event.size())
        super().resizeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        press = pointer_of(event, self)
        if self._gesture:
            if event.button() == Button.RightButton:
                self.cancel_gesture()
        elif event.button() == Button.LeftButton:
            self.playback.pause()
            start = self.own_tool.left_button if self.own_tool else partial(gestures.left_button, self)
            self._begin(lambda: start(press), Button.LeftButton)
        elif event.button() == Button.RightButton:
            pan = press.shift or self.rig.mode == "top"
            self._begin(lambda: gestures.navigate(self, press, pan=pan, click=self._right_click), Button.RightButton)
        elif event.button() == Button.MiddleButton:
            self._begin(lambda: gestures.navigate(self, press, pan=True), Button.MiddleButton)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = pointer_of(event, self)
        if self._gesture:
            self.send(self._pointer)
        elif self.own_tool:
            self.own_tool.hover(self._pointer)
        else:
            self.hover(*self.under(self._pointer.pixel))
        point = self.pointed_ground
        self.pointed.emit("" if point is None else f"x {point[0]:.1f} m   y {point[1]:.1f} m")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == self._button:
            self.send(replace(pointer_of(event, self), down=False))

    def wheelEvent(self, event: QWheelEvent) -> None:
        pixel = np.array([event.position().x(), event.position().y()])
        if not self._gesture:
            self.aim(self.frame.camera.zoomed(0.85 ** (event.angleDelta().y() / 120), pixel))

    def enterEvent(self, event: QEvent) -> None:
        event.ignore()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.pointed.emit("")
        if self.own_tool and not self._gesture:
            self.own_tool.hover(None)
        self.hover(None, Selection())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def _begin(self, make: Callable[[], Gesture], button: Button) -> None:
        self.cancel_gesture()
        gesture = make()
        with contextlib.suppress(StopIteration):
            next(gesture)
            self._gesture, self._button = gesture, button
            self.document.dragging = button == Button.LeftButton

    def _end_gesture(self) -> None:
        self.unsetCursor()
        self.hovered, self.band = (None, Selection()), None
        self.document.end_drag()
        self.gesture_ended.emit()

    def _right_click(self, click: Pointer) -> None:
        if self.document.offer:
            return
        self.playback.pause()
        if self.own_tool:
            self.own_tool.right_click(click)
            return
        (handle, thing), actor = self.under(click.pixel), self.document.actor
        if actor and handle and handle.kind == "waypoint":
            kept = tuple(point for i, point in enumerate(actor.intent.waypoints) if i != handle.index)
            self._editing.intend("Remove a waypoint of", waypoints=kept)
        elif actor and actor.intent.goal and handle and handle.kind == "goal":
            self._editing.intend("Remove the goal of", goal=None)
        elif thing:
            if self.document.selection | thing != self.document.selection:
                self.document.select(thing)
            self.menu_wanted.emit(self.mapToGlobal(QPoint(*click.pixel.astype(int).tolist())))
        elif actor and self.document.scene.storyboard.path(actor.id):
            self.own_tools["path"].right_click(click)
        elif actor and actor.label in MOVERS and (point := self.frame.ground_at(click.pixel)) is not None:
            self._editing.add_waypoint(*point[:2].tolist())

    def _drop_drag(self) -> None:
        if self.document.dragging:
            self.cancel_gesture()


def pointer_of(event: QMouseEvent, viewport: QWidget) -> Pointer:
    """A mouse event of any widget, in the viewport's pixels."""
    position = viewport.mapFromGlobal(event.globalPosition())
    shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
    return Pointer(np.array([position.x(), position.y()]), shift=shift)
