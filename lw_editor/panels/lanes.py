"""The timeline's lanes, and what the mouse does there."""

from dataclasses import dataclass, replace
from html import escape

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from lw_core.scene.lattice import RATE
from lw_core.scene.orders import Miss
from lw_core.scene.schedule import report
from lw_editor.document import Selection
from lw_editor.logic import dragging
from lw_editor.logic.bands import Band, Pill, colours
from lw_editor.logic.editing import LogicEditing
from lw_editor.panels.lane_chart import MARK, LaneChart
from lw_editor.theme import ACCENT
from lw_editor.viewport.sketch import INK, SELECTED, faded
from lw_editor.viewport.view import Viewport
from lw_editor.wording import capitalised, sentence

REACH = 4
"""In pixels: from an edge that can be dragged, and from a press to where it becomes a drag."""
Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier


@dataclass
class _Hold:
    press: QPointF
    drag: dragging.Drag
    pill: Pill | None
    top: float
    drop: dragging.Drop | None = None


class Lanes(QAbstractScrollArea):
    axis_changed = Signal()
    block_opened = Signal()
    """A block was double-clicked, to type into it."""

    def __init__(self, view: Viewport, logic: LogicEditing) -> None:
        super().__init__()
        self._view, self._document, self._logic = view, view.document, logic
        self.chart = LaneChart(view, self.fontMetrics())
        self.row_height, self.names_width, self.x_of = self.chart.row_height, self.chart.names_width, self.chart.x_of
        self._selection = Selection()
        self._picture: QPixmap | None = None
        self._scrubbing = False
        self._hold: _Hold | None = None
        self._head = QRect()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.viewport().setMouseTracking(True)
        self.verticalScrollBar().valueChanged.connect(self._redraw)
        self._document.shown_changed.connect(self._follow)
        self._document.time_changed.connect(self._move_head)
        self._document.opened.connect(self._go_home)
        self._document.edited.connect(self._let_go)
        view.look_changed.connect(self._redraw)

    def step_at(self, x: float) -> int:
        return round(self.chart.step_at(x))

    def marks(self) -> list[tuple[Miss, QPointF]]:
        return self.chart.marks()

    def sizeHint(self) -> QSize:
        return QSize(400, 5 * self.row_height)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 2 * self.row_height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        # This finishes what is being typed, while it still belongs to the old selection.
        self._view.setFocus()
        point, self._scrubbing, self._hold = event.position(), False, None
        band, pill = self._under(point)
        if event.button() == Button.RightButton:
            self._show_menu(event, band, pill)
        elif event.button() != Button.LeftButton:
            return
        elif missed := [miss for miss, centre in self.marks() if (point - centre).manhattanLength() <= MARK + 2]:
            self._document.miss_chosen.emit(missed[0])
        elif band and self._is_on_knob(band, point):
            self._logic.offer_steps(event.globalPosition().toPoint())
        elif band and point.x() < self.names_width - 6:
            adding = bool(event.modifiers() & (Modifier.ShiftModifier | Modifier.ControlModifier)) and band.actor
            self._document.select(self._document.selection ^ _whole(band) if adding else _whole(band))
        elif band and ((hold := self._grip(band, pill, point)) or pill):
            self._select(band, hold.pill if hold else pill)
            self._hold = hold
        else:
            self._scrubbing = point.x() >= self.names_width - 6
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point, hold = event.position(), self._hold
        if self._scrubbing:
            self._view.playback.go_to(self.step_at(point.x()))
        elif hold and (hold.drop or (point - hold.press).manhattanLength() > REACH):
            over = self._under(point)[1]
            is_other = over and hold.pill and over.address != hold.pill.address
            seconds = (point.x() - hold.press.x()) / self.chart.pixels_per_step / RATE
            hold.drop = hold.drag(
                seconds, over if is_other and not event.modifiers() & Modifier.ShiftModifier else None
            )
            self.viewport().update()
        elif not event.buttons():
            band, pill = self._under(point)
            on_edge = band and (self._is_on_end(band, pill, point) or self._change_at(band, point))
            cursor = Qt.CursorShape.OpenHandCursor if pill else Qt.CursorShape.ArrowCursor
            self.viewport().setCursor(Qt.CursorShape.SizeHorCursor if on_edge else cursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drop, self._scrubbing = self._hold.drop if self._hold else None, False
        self._let_go()
        if drop:
            self._document.edit(drop.title, drop.edit)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        band, pill = self._under(event.position())
        if pill:
            self.block_opened.emit()
        elif band and event.position().x() >= self.names_width:
            self._show_menu(event, band, None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Ctrl zooms about the pointer; Shift, or a sideways swipe, pans."""
        chart, turned, x = self.chart, event.angleDelta(), event.position().x()
        if event.modifiers() & Modifier.ControlModifier:
            step = chart.step_at(x)
            chart.zoom *= 1.3 ** (turned.y() / 120)
            chart.lay_out(chart.size)
            chart.first_step += step - chart.step_at(x)
        elif event.modifiers() & Modifier.ShiftModifier or abs(turned.x()) > abs(turned.y()):
            chart.first_step -= (turned.x() or turned.y()) / chart.pixels_per_step
        else:
            super().wheelEvent(event)
            return
        self._lay_out()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ToolTip or not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        band, pill = self._under(QPointF(event.pos()))
        lines, document = [self.chart.words(band, pill)] if band and pill else [], self._document
        if pill and pill.slot:
            lines.append(sentence(report(document.settled, document.slots, pill.slot.block.number, document.voice)))
        QToolTip.showText(event.globalPos(), "".join(f"<p>{escape(line)}</p>" for line in lines), self)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        self._picture = self._picture or self._paint_chart()
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if (x := self.x_of(self._document.time)) >= self.names_width:
                painter.setPen(QPen(QColor(ACCENT), 2))
                painter.setBrush(QColor(ACCENT))
                painter.drawLine(QPointF(x, 4), QPointF(x, self.height()))
                painter.drawPolygon([QPointF(x - 4, 1), QPointF(x + 4, 1), QPointF(x, 7)])
            if self._hold and self._hold.drop:
                self._paint_drop(painter, self._hold.drop, self._hold.top)

    def _paint_chart(self) -> QPixmap:
        picture = QPixmap(self.viewport().size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            self.chart.paint(painter)
        return picture

    def _paint_drop(self, painter: QPainter, drop: dragging.Drop, top: float) -> None:
        left, right = self.x_of(drop.start * RATE), self.x_of(drop.end * RATE)
        painter.setPen(QPen(QColor(SELECTED), 1.5))
        painter.setBrush(faded(SELECTED, 70))
        painter.drawLine(QPointF(left, 0), QPointF(left, top))
        painter.drawRect(QRectF(left, top + 1.5, max(right - left, 2), self.row_height - 3))
        width = self.fontMetrics().horizontalAdvance(drop.words) + 14
        tag = QRectF(min(left, self.viewport().width() - width), 0, width, self.row_height)
        painter.fillRect(tag, QColor(SELECTED))
        painter.setPen(QColor(INK))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, capitalised(drop.words))

    def _under(self, point: QPointF) -> tuple[Band | None, Pill | None]:
        band = self.chart.band_at(point.y())
        if band is None or point.x() < self.names_width - 1:
            return band, None
        line = int(point.y() // self.row_height) - 1 + self.chart.top - band.first
        pills = (pill for pill in band.pills if pill.line == line)
        return band, next((p for p in pills if self.chart.box(band, p).adjusted(0, -2, 1, 2).contains(point)), None)

    def _is_on_knob(self, band: Band, point: QPointF) -> bool:
        selected = (pill for pill in band.pills if pill.slot and pill.address == self._selection.block)
        return any(self.chart.knob(band, pill).contains(point) for pill in selected)

    def _is_on_end(self, band: Band, pill: Pill | None, point: QPointF) -> bool:
        if not pill or not dragging.can_stretch(pill):
            return False
        start, end = self.x_of(pill.start * RATE), self.x_of(pill.end * RATE)
        return abs(point.x() - end) <= REACH and end - start > 2 * REACH

    def _change_at(self, band: Band, point: QPointF) -> int:
        """The number of the light's change there. The one at time 0 has no edge."""
        if not band.light or point.y() >= self.chart.y_of(band.first + 1):
            return 0
        changes = colours(self.chart.scene, band, self.chart.steps / RATE)
        return next((n for n, (time, _) in enumerate(changes) if abs(self.x_of(time * RATE) - point.x()) <= REACH), 0)

    def _grip(self, band: Band, pill: Pill | None, point: QPointF) -> _Hold | None:
        top = point.y() // self.row_height * self.row_height
        if self._document.offer:
            return None
        if pill and pill.slot:
            drag = dragging.stretching if self._is_on_end(band, pill, point) else dragging.moving
            return _Hold(point, drag(pill), pill, top)
        if row := self._change_at(band, point):
            changes = colours(self.chart.scene, band, self.chart.steps / RATE)
            return _Hold(point, dragging.retiming(band, changes, row), dragging.changing(band, changes[row][0]), top)
        return None

    def _select(self, band: Band, pill: Pill | None) -> None:
        self._document.select(replace(_whole(band), block=pill.address) if pill else _whole(band))

    def _show_menu(self, event: QMouseEvent, band: Band | None, pill: Pill | None) -> None:
        if band is None or self._document.offer:
            return
        position, step = event.globalPosition().toPoint(), self.step_at(event.position().x())
        if pill or not band.actor or band.actor.id not in self._selection.actors:
            self._select(band, pill)
        if pill and pill.slot:
            self._logic.offer_for_block(position)
        else:
            self._logic.offer_actions(position, step / RATE if step >= self.chart.first_step else None)

    def _let_go(self) -> None:
        self._hold = None
        self.viewport().update()

    def _follow(self) -> None:
        scene, selection = self._document.settled, self._document.selection
        is_new, is_other = scene is not self.chart.scene, selection != self._selection
        self._selection, line = selection, self._line_of(selection)
        if is_new:
            self.chart.follow()
        if is_other:
            self._hold = None
        if is_new or is_other:
            self._lay_out()
        # An actor's band moves up when it gets its first action. Selecting several must not scroll under the pointer.
        if (is_other and len(selection.actors) < 2) or (
            is_new and (selection.block or self._line_of(selection) != line)
        ):
            self._reveal(selection)

    def _reveal(self, selection: Selection) -> None:
        if (line := self._line_of(selection)) is not None:
            bar = self.verticalScrollBar()
            bar.setValue(min(max(bar.value(), line - bar.pageStep() + 1), line))

    def _line_of(self, selection: Selection) -> int | None:
        """Of several actors, the topmost one's."""
        for band in self.chart.bands:
            lines = [pill.line for pill in band.pills if pill.address == selection.block]
            is_chosen = (
                band.actor.id in selection.actors if band.actor else band.light and band.light == selection.signal
            )
            if lines or (is_chosen and selection.block is None):
                return band.first + next(iter(lines), 0)
        return None

    def _go_home(self) -> None:
        self.chart.start_afresh()
        self.verticalScrollBar().setValue(0)
        self._lay_out()

    def _lay_out(self) -> None:
        self.chart.lay_out(self.viewport().size())
        rows = max(self.viewport().height() // self.row_height - 1, 1)
        self.verticalScrollBar().setPageStep(rows)
        self.verticalScrollBar().setRange(0, max(self.chart.lines - rows, 0))
        self._redraw()
        self.axis_changed.emit()

    def _redraw(self) -> None:
        self.chart.top, self._picture = self.verticalScrollBar().value(), None
        self.viewport().update()
        self._move_head()

    def _move_head(self) -> None:
        x = min(max(round(self.x_of(self._document.time)), -99), self.width() + 99)
        before, self._head = self._head, QRect(x - 7, 0, 15, self.height())
        self.viewport().update(before.united(self._head))


def _whole(band: Band) -> Selection:
    """What a click on its name selects."""
    return (
        Selection.of(band.actor.id)
        if band.actor
        else Selection(signal=band.light)
        if band.light
        else Selection(block=())
    )
