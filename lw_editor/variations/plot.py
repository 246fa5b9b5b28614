"""A mark for each case over any two columns, shaped and coloured by its verdict."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lw_editor.variations.table import COLOURS, Table

Align = Qt.AlignmentFlag
MARGINS = (44, 6, 10, 20)
"""Pixels to the left of the marks, above, to the right and below."""
MARK, SMALL_MARK, CROWD = 7, 3, 400
"""More than a CROWD of cases get small marks."""
REACH = 10
"""A click picks a mark within so many pixels."""
TICKS = 4
PADDING = 0.04


class Scale(NamedTuple):
    shares: np.ndarray
    """Of the axis, for each case. NaN for one that has no value."""
    ticks: list[tuple[float, str]]


def scale_of(table: Table, column: int, count: int) -> Scale:
    values, codes = table.numbers[:count, column], table.codes[:count, column]
    if codes.any():
        known = np.flatnonzero(np.bincount(codes)[1:]) + 1
        shares = np.where(codes > 0, (np.searchsorted(known, codes) + 0.5) / len(known), np.nan)
        every = math.ceil(len(known) / (2 * TICKS))
        return Scale(shares, [((n + 0.5) / len(known), table.words[known[n]]) for n in range(0, len(known), every)])
    if np.isnan(values).all():
        return Scale(values, [])
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    pad = (high - low) * PADDING or abs(low) * PADDING or 1.0
    low, span = low - pad, high - low + 2 * pad
    power = 10 ** math.floor(math.log10(span / TICKS))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * (TICKS + 1) >= span)
    ticks = (step * n for n in range(math.ceil(low / step), math.floor((low + span) / step) + 1))
    return Scale((values - low) / span, [((tick - low) / span, f"{tick:g}") for tick in ticks])


class Plot(QWidget):
    picked = Signal(int)
    """A row of the table."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(160, 80)
        self.current: int | None = None
        self._across = self._up = Scale(np.empty(0), [])
        self._results: dict[str, np.ndarray] = {}

    def show_cases(self, table: Table, count: int, across: int, up: int) -> None:
        self._across, self._up = scale_of(table, across, count), scale_of(table, up, count)
        self._results = {result: table.with_result(result, count) for result in COLOURS}
        self.update()

    @property
    def pixels(self) -> np.ndarray:
        """(cases, 2)"""
        area = self._area
        across, up = self._across.shares * area.width(), self._up.shares * area.height()
        return np.column_stack([area.left() + across, area.bottom() - up])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = np.nan_to_num(np.hypot(*(self.pixels - event.position().toTuple()).T), nan=np.inf)
        if distances.min(initial=np.inf) <= REACH:
            self.picked.emit(int(distances.argmin()))

    def paintEvent(self, event: QPaintEvent) -> None:
        pixels, palette = self.pixels, self.palette()
        is_drawn, size = np.isfinite(pixels[:, 0] + pixels[:, 1]), MARK if len(pixels) <= CROWD else SMALL_MARK
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), palette.base())
            self._paint_grid(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, size == MARK)
            # Failures are drawn last, so that none is hidden.
            for result, has_it in reversed(self._results.items()):
                is_round = result == "pass" and size == MARK
                pen = QPen(QColor(COLOURS[result]), size)
                pen.setCapStyle(Qt.PenCapStyle.RoundCap if is_round else Qt.PenCapStyle.SquareCap)
                painter.setPen(pen)
                own = pixels[has_it & is_drawn]
                painter.drawPointsNp(*np.ascontiguousarray((own if size == MARK else self._thinned(own)).T))
            if self.current is not None and self.current < len(pixels) and is_drawn[self.current]:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(palette.text(), 1.5))
                painter.drawEllipse(QPointF(*pixels[self.current]), MARK, MARK)

    @property
    def _area(self) -> QRectF:
        left, top, right, bottom = MARGINS
        return QRectF(self.rect()).adjusted(left, top, -right, -bottom)

    def _thinned(self, pixels: np.ndarray) -> np.ndarray:
        """One for each square of a small mark's size, so that drawing takes no longer as the cases grow."""
        is_taken = np.zeros((self.width() // SMALL_MARK + 1, self.height() // SMALL_MARK + 1), bool)
        is_taken[tuple((pixels / SMALL_MARK).astype(int).T)] = True
        return (np.argwhere(is_taken) + 0.5) * SMALL_MARK

    def _paint_grid(self, painter: QPainter) -> None:
        area, palette, height = self._area, self.palette(), self.fontMetrics().height()
        width = area.width() / max(len(self._across.ticks), 1)
        for scale in (self._across, self._up):
            for share, text in scale.ticks:
                x, y = area.left() + share * area.width(), area.bottom() - share * area.height()
                painter.setPen(palette.mid().color())
                if scale is self._across:
                    painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
                    box, align = QRectF(x - width / 2, area.bottom() + 2, width, height), Align.AlignHCenter
                else:
                    painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
                    box, align = QRectF(0, y - height / 2, area.left() - 4, height), Align.AlignRight
                painter.setPen(palette.placeholderText().color())
                painter.drawText(
                    box, align, self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideLeft, int(box.width()))
                )
