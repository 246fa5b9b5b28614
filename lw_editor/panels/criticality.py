"""Under the timeline: the verdict, each metric at its worst, and one of them through time. A click goes there."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from lw_core.scenarios.parameters import KMH, metric_text
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_editor.document import Selection
from lw_editor.live_metrics import LiveMetrics
from lw_editor.panels.fields import label, tipped
from lw_editor.panels.lanes import Lanes
from lw_editor.theme import ACCENT, FAULT, GOOD, STALE
from lw_editor.viewport.view import Viewport
from lw_editor.wording import actor_name, counted, sentence

METRICS = {
    "min_ttc": ("TTC", "s", "The least time to collision, if both kept their velocity"),
    "min_distance": ("Distance", "m", "The least distance between the ego's box and another"),
    "min_thw": ("THW", "s", "The least time headway"),
    "max_drac": ("DRAC", "m/s²", "The hardest braking that was needed to avoid a collision"),
    "min_pet": ("PET", "s", "The least time between two actors' passing of one place"),
    "ttc_at_first_sight": ("First sight", "s", "The TTC when the driver can first see the critical actor coming"),
}
SERIES = {"min_distance": (0, 20.0), "min_ttc": (1, 6.0), "min_thw": (2, 4.0), "max_drac": (3, 10.0)}
"""The metrics that can be plotted: their column in the series, and the top of their scale."""
FLAGS = {
    "off_road": "is off the road",
    "overlap": "overlaps",
    "obstacle": "passes through an obstacle",
    "acceleration": "changes speed impossibly fast",
    "turning": "turns impossibly sharply",
}
RESULTS = {"pass": GOOD, "fail": FAULT, "inconclusive": STALE}
REACH = 8
"""A click within this many pixels of the critical moment lands on it."""
MOST_FLAGS = 25
PATIENCE_MS = 300
"""Figures that have been out of date for so long turn grey."""


class Plot(QWidget):
    def __init__(self, view: Viewport, lanes: Lanes, live_metrics: LiveMetrics) -> None:
        super().__init__()
        self.plotted = "min_ttc"
        self._view, self._lanes, self._live_metrics = view, lanes, live_metrics
        self._curve: tuple[object, QPainterPath] = None, QPainterPath()
        self._head = QRect()
        self.setFixedHeight(2 * lanes.row_height + 4)
        self.setToolTip("The marker is the critical moment. Click it to go there")
        live_metrics.changed.connect(self.update)
        view.look_changed.connect(self.update)
        lanes.axis_changed.connect(self.update)
        view.document.time_changed.connect(self._move_head)

    def critical_x(self) -> float | None:
        critical = self._live_metrics.reading and self._live_metrics.reading.found.critical
        return self._lanes.x_of(critical.time * RATE) if critical else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x, reading = self.critical_x(), self._live_metrics.reading
        if reading and reading.found.critical and x is not None and abs(event.position().x() - x) <= REACH:
            go_to(self._view, reading.found.critical.time, reading.found.critical.actor)
        else:
            self._view.playback.go_to(self._lanes.step_at(event.position().x()))

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, reading, (title, unit, _) = self._view.look.theme, self._live_metrics.reading, METRICS[self.plotted]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.base))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.muted))
            names = QRectF(8, 0, self._lanes.names_width - 16, self.height())
            painter.drawText(names, Qt.AlignmentFlag.AlignVCenter, f"{title}\n0 to {SERIES[self.plotted][1]:g} {unit}")
            painter.setClipRect(self.rect().adjusted(self._lanes.names_width - 6, 0, 0, 0))
            if reading:
                painter.setPen(QPen(QColor(theme.text), 1.5))
                painter.drawPath(self._path(reading.found.series))
            if reading and (x := self.critical_x()) is not None:
                colour = QColor(FAULT if reading.found.collision else STALE)
                painter.setPen(QPen(colour, 2))
                painter.setBrush(colour)
                painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))
                painter.drawPolygon([QPointF(x - 5, 1), QPointF(x + 5, 1), QPointF(x, 8)])
            painter.setPen(QPen(QColor(ACCENT), 2))
            x = self._lanes.x_of(self._view.document.time)
            painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))

    def _move_head(self) -> None:
        before = self._head
        self._head = QRect(round(self._lanes.x_of(self._view.document.time)) - 3, 0, 7, self.height())
        self.update(before.united(self._head))

    def _path(self, series: np.ndarray) -> QPainterPath:
        key = self._live_metrics.reading, self.plotted, self._lanes.x_of(0), self._lanes.x_of(1), self.height()
        if self._curve[0] != key:
            (column, top), path, drawing = SERIES[self.plotted], QPainterPath(), False
            stride = int(1 / self._lanes.chart.pixels_per_step) + 1
            worst = (np.fmax if self.plotted == "max_drac" else np.fmin).reduceat
            for row, value in enumerate(worst(series[:, column], np.arange(0, len(series), stride)).tolist()):
                point = QPointF(self._lanes.x_of(row * stride), 3 + (self.height() - 6) * (1 - min(value / top, 1)))
                if not math.isnan(value):
                    path.lineTo(point) if drawing else path.moveTo(point)
                drawing = not math.isnan(value)
            self._curve = key, path
        return self._curve[1]


class CriticalityStrip(QWidget):
    def __init__(self, view: Viewport, lanes: Lanes, live_metrics: LiveMetrics) -> None:
        super().__init__()
        self._view, self._live_metrics = view, live_metrics
        self.plot = Plot(view, lanes, live_metrics)
        self.verdict = tipped(QToolButton(), "The verdict on the ego's driver. Click to go to where it is decided")
        self.verdict.clicked.connect(self._visit_verdict)
        self.reason = label(style="muted")
        self.collision = tipped(QToolButton(), "Go to the critical moment")
        self.chips = {name: tipped(QToolButton(), tip) for name, (_, _, tip) in METRICS.items()}
        self.careful = tipped(QToolButton(), "Whether R157's careful driver would get through without a collision")
        self.flags = tipped(QToolButton(), "Motion that could not happen")
        self.flags.setMenu(QMenu(self.flags))
        self.flags.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.flags.menu().aboutToShow.connect(self._list_flags)
        self.collision.clicked.connect(partial(self._visit, "critical"))
        for name, chip in self.chips.items():
            chip.clicked.connect(partial(self._visit, name))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.plot)
        layout.addWidget(_bar(self.collision, *self.chips.values(), self.careful, self.flags))
        layout.addWidget(_bar(self.verdict, self.reason))
        self._patience = QTimer(self, interval=PATIENCE_MS, singleShot=True)
        self._patience.timeout.connect(self._grey_out)
        view.document.shown_changed.connect(self._wait)
        live_metrics.changed.connect(self._follow)
        self._follow()

    def _wait(self) -> None:
        if self._live_metrics.current and not self.isEnabled():
            self._follow()
        elif not self._live_metrics.current and not self._patience.isActive():
            self._patience.start()

    def _grey_out(self) -> None:
        if self._live_metrics.reading and not self._live_metrics.current:
            self.setEnabled(False)
            self.reason.setText("Measuring…")

    def _follow(self) -> None:
        reading = self._live_metrics.reading
        self.setEnabled(True)
        self._patience.start()
        hit, flags = (reading.found.collision, reading.found.flags) if reading else (None, ())
        words = f"Collision at {hit.impact_speed * KMH:.0f} km/h" if hit else "No collision" if reading else ""
        blameless = hit and not hit.at_fault
        _say(self.collision, words + ", not at fault" * bool(blameless), STALE if blameless else FAULT if hit else "")
        for name, (title, _, _) in METRICS.items():
            extreme = reading and getattr(reading.found, name)
            _say(self.chips[name], f"{title} {metric_text(name, extreme.value, 1)}" if extreme else "")
        verdict = reading and reading.verdict
        # The button keeps its place when it is blank, or the viewport would change its size during a drag.
        _say(self.verdict, verdict.result.capitalize() if verdict else " ", RESULTS[verdict.result] if verdict else "")
        self.reason.setText(sentence(verdict.reason) if verdict else "")
        avoided = reading.avoided if reading else None
        words = "Avoidable" if avoided else "Unavoidable" if hit else "The careful driver would crash"
        _say(self.careful, words * (avoided is not None), GOOD if avoided else FAULT if hit else STALE)
        _say(self.flags, counted(len(flags), "flag") if flags else "", STALE)

    def _visit(self, name: str, *_: bool) -> None:
        if name in SERIES:
            self.plot.plotted = name
            self.plot.update()
        if extreme := self._live_metrics.reading and getattr(self._live_metrics.reading.found, name):
            go_to(self._view, extreme.time, extreme.actor)

    def _visit_verdict(self) -> None:
        if (reading := self._live_metrics.reading) and reading.verdict:
            time = reading.verdict.time
            go_to(self._view, reading.scene.seconds if time is None else time, EGO)

    def _list_flags(self) -> None:
        menu, reading = self.flags.menu(), self._live_metrics.reading
        menu.clear()
        for flag in reading.found.flags[:MOST_FLAGS] if reading else ():
            names = [actor_name(reading.scene.actors[i]) for i in (flag.actor, flag.other) if reading and i is not None]
            action = menu.addAction(" ".join([f"{flag.time:.1f} s:", names[0], FLAGS[flag.kind], *names[1:]]))
            action.triggered.connect(lambda _=False, flag=flag: go_to(self._view, flag.time, flag.actor))


def go_to(view: Viewport, time: float, actor: int) -> None:
    """The first frame at or after that time, so that a collision is there to be seen."""
    view.playback.go_to(math.ceil(time * RATE - 1e-6))
    view.document.select(Selection.of(actor))


def _bar(*widgets: QWidget) -> QWidget:
    """A row that is cut off, and does not widen the window."""
    bar = QWidget()
    bar.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    layout = QHBoxLayout(bar)
    layout.setContentsMargins(2, 0, 2, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget)
    layout.addStretch()
    return bar


def _say(chip: QToolButton, text: str, colour: str = "") -> None:
    sheet = f"QToolButton:enabled {{ color: {colour}; }}" if colour else ""
    if chip.styleSheet() != sheet:
        chip.setStyleSheet(sheet)
    chip.setText(text)
    chip.setVisible(bool(text))
