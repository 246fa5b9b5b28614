"""The pens, lines, dots and tags that everything over the 3D view is painted with."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from lw_editor.viewport.frame import Frame

SELECTED, INK = "#ffd75e", "#16181c"


class Sketch:
    def __init__(self, painter: QPainter, frame: Frame) -> None:
        self.painter, self.frame, self.project = painter, frame, frame.camera.project
        self.tags: list[QRectF] = []

    def on_screen(self, pixels: np.ndarray) -> np.ndarray:
        """(...) bool, for shapes (..., K, 2)."""
        return ((pixels.max(-2) > 0) & (pixels.min(-2) < self.frame.camera.size)).all(-1)

    def pen(
        self,
        colour: QColor | str | Qt.GlobalColor,
        width: float = 1,
        *,
        dashed: bool = False,
        fill: QColor | None = None,
    ) -> None:
        self.painter.setPen(QPen(QColor(colour), width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
        self.painter.setBrush(fill or Qt.BrushStyle.NoBrush)

    def line(self, pixels: np.ndarray) -> None:
        """Through `pixels` (K, 2), with a gap at each NaN."""
        gaps = np.flatnonzero(np.isnan(pixels[:, 0]))
        for part in np.split(pixels, gaps) if len(gaps) else [pixels]:
            if len(part) > 1:
                self.painter.drawPolyline(polygon(part))

    def segments(self, ends: np.ndarray) -> None:
        self.painter.drawLines([QLineF(*row) for row in ends[np.isfinite(ends).all((1, 2))].reshape(-1, 4).tolist()])

    def dot(self, pixel: np.ndarray, radius: int, fill: QColor | str | None, rim: str, *, square: bool = False) -> None:
        if np.isfinite(pixel[0]):
            self.pen(rim, 1.4, fill=QColor(fill) if fill else None)
            (self.painter.drawRect if square else self.painter.drawEllipse)(around(pixel, radius))

    def free_foot(self, foot: np.ndarray, text: str) -> np.ndarray:
        """Where a tag covers no earlier one: there, or as little higher as will do."""
        for other in sorted(self.tags, key=QRectF.top, reverse=True):
            if self._tag_box(foot, text).intersects(other):
                foot = np.array([foot[0], other.top() - 1])
        return foot

    def tag(self, foot: np.ndarray, text: str, colour: QColor | str | None = None, *, may_yield: bool = False) -> None:
        """One that may yield is left out where it would cover an earlier one."""
        if np.isfinite(foot[0]):
            box = self._tag_box(foot, text)
            if may_yield and any(box.intersects(other) for other in self.tags):
                return
            self.tags.append(box)
            self.pen(Qt.GlobalColor.transparent, fill=faded(colour or INK, 215))
            self.painter.drawRoundedRect(box, 4, 4)
            self.pen("white")
            self.painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def _tag_box(self, foot: np.ndarray, text: str) -> QRectF:
        metrics = self.painter.fontMetrics()
        width, height = metrics.horizontalAdvance(text) + 12, metrics.height() + 4
        return QRectF(foot[0] - width / 2, foot[1] - height, width, height)


def faded(colour: QColor | str, alpha: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(alpha)
    return faded


def polygon(pixels: np.ndarray) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in pixels[np.isfinite(pixels[:, 0])].tolist()])


def around(pixel: np.ndarray, radius: float) -> QRectF:
    return QRectF(pixel[0] - radius, pixel[1] - radius, 2 * radius, 2 * radius)
