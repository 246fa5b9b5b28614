"""Marks each missed order over the 3D view, and takes the window to the one that is clicked."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lw_core.look.camera import DISTANCES
from lw_core.scene.edits import standing_height
from lw_core.scene.orders import Miss
from lw_editor.document import Selection
from lw_editor.theme import FAULT
from lw_editor.viewport.view import Viewport
from lw_editor.wording import miss_size

RING = 13
"""In pixels: wide enough to go round a waypoint's or a goal's handle."""
MOST_MARKED = 24
LEAST_DISTANCE = 32.0
"""Of the camera from a miss, in metres."""


class MissMarkers(QWidget):
    """It lies over the viewport's own overlay, so Qt paints it whenever that is painted."""

    def __init__(self, view: Viewport) -> None:
        super().__init__(view)
        self._view, self._document = view, view.document
        self._known: list[Miss] = []
        self._ends: list[np.ndarray] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        view.installEventFilter(self)
        self._document.miss_chosen.connect(self._go_to)

    def tags(self) -> list[tuple[Miss, np.ndarray, QRectF]]:
        """Each miss in view, the pixels (2, 2) of where its actor should have been and was, and its label's box."""
        misses, metrics = self._document.misses, self.fontMetrics()
        if misses is not self._known:
            self._known, self._ends = misses, [self._points(miss) for miss in misses[:MOST_MARKED]]
        tags: list[tuple[Miss, np.ndarray, QRectF]] = []
        for miss, ends in zip(misses, self._ends, strict=False):
            pixels = self._view.frame.camera.project(ends)
            if np.isfinite(pixels[0, 0]):
                width, height = metrics.horizontalAdvance(miss_size(miss)) + 12, metrics.height() + 4
                box = QRectF(pixels[0, 0] - width / 2, pixels[0, 1] + RING + 3, width, height)
                while any(box.intersects(other) for _, _, other in tags):
                    box.translate(0, height + 2)
                tags.append((miss, pixels, box))
        return tags

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(self._view.size())
        elif event.type() == QEvent.Type.MouseButtonPress and isinstance(event, QMouseEvent):
            free = event.button() == Qt.MouseButton.LeftButton and not self._document.dragging
            for miss, _, box in self.tags() if free else ():
                if box.contains(event.position()):
                    self._document.miss_chosen.emit(miss)
                    return True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._document.preview or not (tags := self.tags()):
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for _, (wanted, reached), _ in tags:
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.setPen(QPen(QColor(FAULT), 2.5))
                painter.drawEllipse(QPointF(*wanted), RING, RING)
                if np.linalg.norm(reached - wanted) > RING:
                    painter.drawEllipse(QPointF(*reached), 2, 2)
                    painter.setPen(QPen(QColor(FAULT), 2, Qt.PenStyle.DotLine))
                    painter.drawLine(QPointF(*wanted), QPointF(*reached))
            for miss, _, box in tags:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(FAULT).darker(125))
                painter.drawRoundedRect(box, 4, 4)
                painter.setPen(QColor("white"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, miss_size(miss))

    def _points(self, miss: Miss) -> np.ndarray:
        """(2, 3), on the ground."""
        scene = self._document.scene if self._document.preview else self._document.shown
        pose = (
            scene.actors[miss.actor].track.at(miss.step)
            if miss.actor is not None and miss.actor in scene.actors
            else None
        )
        places = (miss.place, pose[:2] if pose else miss.place)
        return np.array([(x, y, standing_height(scene, x, y, 0.0)) for x, y in places])

    def _go_to(self, miss: Miss) -> None:
        view, ends = self._view, self._points(miss)
        view.playback.go_to(miss.step)
        self._document.select(Selection() if miss.actor is None else Selection.of(miss.actor))
        distance = min(LEAST_DISTANCE + 1.3 * float(np.linalg.norm(ends[1] - ends[0])), DISTANCES[1])
        view.aim(replace(view.frame.camera, target=ends.mean(0), distance=distance))
