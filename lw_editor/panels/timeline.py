"""The transport, a ruler, and a lane for each actor that shows its speed, its waypoints, misses and stale motion."""

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QHBoxLayout, QVBoxLayout, QWidget

from lw_core.scene.actor import Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import Miss
from lw_core.scene.scene import Scene
from lw_editor.commands import Actions
from lw_editor.document import Selection
from lw_editor.panels.fields import choice, label, tipped, tool
from lw_editor.theme import ACCENT, FAULT, STALE, icon
from lw_editor.viewport.view import Viewport
from lw_editor.wording import actor_name

SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0)
TICK_SECONDS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800)
FULL_SPEED = 16.0
"""The speed in m/s that fills a lane's height, unless the actor goes faster."""
MARK = 6
"""Half the width of a missed order's mark, in pixels."""
Align = Qt.AlignmentFlag


class Lanes(QAbstractScrollArea):
    def __init__(self, view: Viewport) -> None:
        super().__init__()
        self._view, self._document = view, view.document
        self.row_height = self.fontMetrics().height() + 4
        self.names_width = self.fontMetrics().horizontalAdvance("Motorcycle 000") + 28
        self._scene: Scene = self._document.scene
        self._actors: list[Actor] = []
        self._selection = Selection()
        self._picture: QPixmap | None = None
        self._scrubbing = False
        self._head = QRect()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.verticalScrollBar().valueChanged.connect(self._redraw)
        self._document.shown_changed.connect(self._follow)
        self._document.time_changed.connect(self._move_head)
        self._document.opened.connect(self._scroll_home)
        view.look_changed.connect(self._redraw)

    def x_of(self, step: float) -> float:
        return self.names_width + step * self._pixels_per_step

    def step_at(self, x: float) -> int:
        return round((x - self.names_width) / self._pixels_per_step)

    @property
    def _pixels_per_step(self) -> float:
        return max(self.viewport().width() - self.names_width - 16, 1) / max(self._scene.steps - 1, 1)

    def marks(self) -> list[tuple[Miss, QPointF]]:
        """Each missed order in its actor's lane, and on the ruler, where it shows however the lanes are scrolled."""
        misses, first = self._document.misses, self.verticalScrollBar().value()
        rows = {actor.id: row for row, actor in enumerate(self._actors[first:], 1)} if misses else {}
        places = [(miss, 0) for miss in misses] + [(miss, rows[miss.actor]) for miss in misses if miss.actor in rows]
        return [(miss, QPointF(self.x_of(miss.step), (row + 0.5) * self.row_height)) for miss, row in places]

    def sizeHint(self) -> QSize:
        return QSize(400, 5 * self.row_height)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 2 * self.row_height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for miss, centre in self.marks():
            if (event.position() - centre).manhattanLength() <= MARK + 2:
                self._scrubbing = True
                self._document.miss_chosen.emit(miss)
                return
        row = int(event.position().y() // self.row_height) - 1
        place = row + self.verticalScrollBar().value()
        self._scrubbing = event.position().x() >= self.names_width - 6
        if not self._scrubbing and row >= 0 and place < len(self._actors):
            self._document.select(Selection.of(self._actors[place].id))
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._scrubbing:
            self._view.playback.go_to(self.step_at(event.position().x()))

    def paintEvent(self, event: QPaintEvent) -> None:
        self._picture = self._picture or self._paint_lanes()
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            x = self.x_of(self._document.time)
            painter.setPen(QPen(QColor(ACCENT), 2))
            painter.setBrush(QColor(ACCENT))
            painter.drawLine(QPointF(x, 4), QPointF(x, self.height()))
            painter.drawPolygon([QPointF(x - 4, 1), QPointF(x + 4, 1), QPointF(x, 7)])

    def _follow(self) -> None:
        document = self._document
        scene = document.scene if document.preview else document.shown
        if scene is self._scene and document.selection == self._selection:
            return
        chosen = document.selection != self._selection and document.actor
        self._scene, self._selection = scene, document.selection
        self._actors = [actor for _, actor in sorted(scene.actors.items())]
        self._redraw()
        if chosen and chosen in self._actors:
            bar, row = self.verticalScrollBar(), self._actors.index(chosen)
            bar.setValue(min(max(bar.value(), row - bar.pageStep() + 1), row))

    def _scroll_home(self) -> None:
        self.verticalScrollBar().setValue(0)

    def _redraw(self) -> None:
        rows = max(self.viewport().height() // self.row_height - 1, 1)
        self.verticalScrollBar().setPageStep(rows)
        self.verticalScrollBar().setRange(0, max(len(self._actors) - rows, 0))
        self._picture = None
        self.viewport().update()
        self._move_head()

    def _move_head(self) -> None:
        before, self._head = self._head, QRect(round(self.x_of(self._document.time)) - 7, 0, 15, self.height())
        self.viewport().update(before.united(self._head))

    def _paint_lanes(self) -> QPixmap:
        theme, size, ratio = self._view.look.theme, self.viewport().size(), self.devicePixelRatioF()
        picture = QPixmap(size * ratio)
        picture.setDevicePixelRatio(ratio)
        picture.fill(QColor(theme.base))
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            painter.fillRect(0, 0, size.width(), self.row_height, QColor(theme.window))
            tick = next((s for s in TICK_SECONDS if s * RATE * self._pixels_per_step >= 56), TICK_SECONDS[-1])
            for step in range(0, self._scene.steps, round(tick * RATE)):
                x, text = round(self.x_of(step)), f"{step / RATE:g} s"
                painter.setPen(QColor(theme.line))
                painter.drawLine(x, self.row_height - 4, x, size.height())
                painter.setPen(QColor(theme.muted))
                if x + 4 + self.fontMetrics().horizontalAdvance(text) < size.width():
                    painter.drawText(QRectF(x + 5, 0, 56, self.row_height), Align.AlignVCenter, text)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            first = self.verticalScrollBar().value()
            for row, actor in enumerate(self._actors[first : first + size.height() // self.row_height], 1):
                self._paint_lane(painter, actor, QRectF(0, row * self.row_height, size.width(), self.row_height))
            painter.setPen(QColor("white"))
            painter.setBrush(QColor(FAULT))
            for _, centre in self.marks():
                painter.drawPolygon([centre + QPointF(x, y) * MARK for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))])
        return picture

    def _paint_lane(self, painter: QPainter, actor: Actor, lane: QRectF) -> None:
        look, track = self._view.look, actor.track
        colour = QColor(*look.actor_colour(actor).tolist())
        if actor.id in self._selection.actors:
            painter.fillRect(lane, QColor(47, 125, 225, 60))
        painter.setPen(QColor(look.theme.text))
        name = self.fontMetrics().elidedText(actor_name(actor), Qt.TextElideMode.ElideMiddle, self.names_width - 28)
        painter.drawText(lane.adjusted(8, 0, 0, 0), Align.AlignVCenter, name)
        if actor.intent.pinned or actor.intent.parked:
            sign = icon("pin" if actor.intent.pinned else "parking", look.theme.muted)
            sign.paint(painter, QRect(self.names_width - 22, round(lane.center().y()) - 7, 14, 14))
        bar = QRectF(
            QPointF(self.x_of(track.start), lane.top() + 2), QPointF(self.x_of(track.stop - 1), lane.bottom() - 2)
        )
        bar.setWidth(max(bar.width(), 3))
        colour.setAlpha(60)
        painter.fillRect(bar, colour)
        rows = np.linspace(0, len(track.poses) - 1, min(len(track.poses), 120)).astype(int)
        speed = np.hypot(*track.velocities()[rows].T)
        tops = bar.bottom() - 1 - speed / max(speed.max(), FULL_SPEED) * (bar.height() - 1)
        outline = [
            QPointF(self.x_of(track.start + row), top) for row, top in zip(rows.tolist(), tops.tolist(), strict=True)
        ]
        colour.setAlpha(200)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon(QPolygonF([bar.bottomLeft(), *outline, bar.bottomRight()]))
        if self._scene.stale_from is not None and not actor.intent.pinned:
            old = bar.adjusted(max(self.x_of(self._scene.stale_from) - bar.left(), 0), 0, 0, 0)
            if old.width() > 0:
                veil = QColor(look.theme.base)
                veil.setAlpha(140)
                painter.fillRect(old, veil)
                painter.fillRect(old, QBrush(QColor(STALE).darker(130), Qt.BrushStyle.BDiagPattern))
        painter.setPen(QColor(look.theme.base))
        painter.setBrush(QColor(look.theme.text))
        for point in actor.intent.waypoints:
            painter.drawEllipse(QPointF(self.x_of(point.step), lane.center().y()), 4, 4)


class Timeline(QWidget):
    def __init__(self, view: Viewport, actions: Actions) -> None:
        super().__init__()
        self._document, self._playback = view.document, view.playback
        self.lanes = Lanes(view)
        self.clock = label()
        self.clock.setFixedWidth(self.fontMetrics().horizontalAdvance("0000.0 s of 0000.0 s"))
        self.speed = tipped(choice({f"{speed:g}×": speed for speed in SPEEDS}), "Playback speed")
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.speed.currentIndexChanged.connect(self._set_speed)
        transport = QHBoxLayout()
        transport.setContentsMargins(6, 2, 6, 0)
        transport.setSpacing(2)
        for name in ("start", "back", "play", "forward", "end", "loop"):
            transport.addWidget(tool(actions[name]))
        transport.addSpacing(6)
        transport.addWidget(self.speed)
        transport.addSpacing(10)
        transport.addWidget(self.clock)
        transport.addStretch()
        layout = self._column = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(transport)
        layout.addWidget(self.lanes)
        self._document.time_changed.connect(self._show_time)

    def add_below(self, widget: QWidget) -> None:
        self._column.addWidget(widget)

    def _set_speed(self) -> None:
        self._playback.speed = self.speed.currentData()

    def _show_time(self) -> None:
        self.clock.setText(f"{self._document.time / RATE:.1f} s of {self._document.shown.seconds:.1f} s")
