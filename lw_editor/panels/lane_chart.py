"""The picture of the timeline: a ruler; each actor's speed, waypoints and blocks; and each light's colours."""

from bisect import bisect_right
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetrics, QPainter, QPen, QPolygonF

from lw_core.scene.actor import Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import Miss
from lw_core.scene.storyboard.sentences import path_sentence, trigger_words
from lw_core.scene.storyboard.story import Firing
from lw_core.scene.storyboard.units import figure
from lw_core.scene.storyboard.walking import part_at
from lw_editor.logic.bands import Band, Pill, bands, colours, pack
from lw_editor.logic.pages import slot_words
from lw_editor.theme import ACCENT, FAULT, LIGHT_COLOURS, STALE, icon
from lw_editor.viewport.sketch import SELECTED, faded
from lw_editor.viewport.view import Viewport
from lw_editor.wording import actor_name, capitalised

TICK_SECONDS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800)
FULL_SPEED = 16.0
"""The speed in m/s that fills a lane's height, unless the actor goes faster."""
MARK = 6
"""Half the width of a missed order's mark, in pixels."""
UNPLAYED_STEPS = 8 * RATE
"""The ruler's length in a scene that has no motion."""
MOST_ZOOM, PADDING, MOST_FIRINGS = 200.0, 7, 100
Align = Qt.AlignmentFlag


class LaneChart:
    def __init__(self, view: Viewport, metrics: QFontMetrics) -> None:
        self._view, self._document, self._metrics = view, view.document, metrics
        self.row_height = metrics.height() + 6
        self.names_width = metrics.horizontalAdvance("Northbound light 0") + 14
        self.scene, self.size = view.document.scene, QSize(1, 1)
        self.bands: list[Band] = []
        self.lines, self.top = 0, 0
        """How many lines there are, and the first that shows."""
        self.zoom, self.first_step = 1.0, 0.0
        self._known: dict[str, Firing] = {}
        self._words: dict[Pill, str] = {}

    @property
    def steps(self) -> int:
        return self.scene.steps - 1 or UNPLAYED_STEPS

    @property
    def pixels_per_step(self) -> float:
        return max(self.size.width() - self.names_width - 16, 1) / self.steps * self.zoom

    def x_of(self, step: float) -> float:
        return self.names_width + (step - self.first_step) * self.pixels_per_step

    def step_at(self, x: float) -> float:
        return self.first_step + (x - self.names_width) / self.pixels_per_step

    def y_of(self, line: int) -> int:
        return (line - self.top + 1) * self.row_height

    def follow(self) -> None:
        """Take the document's scene."""
        self.scene, slots = self._document.settled, self._document.slots
        if self.scene.storyboard.outcome:
            self._known = {slot.block.event.name: slot.firings[0] for slot in slots if slot.firings}
        self.bands, self._words = bands(self.scene, slots, self._known), {}

    def start_afresh(self) -> None:
        self.zoom, self.first_step, self._known = 1.0, 0.0, {}

    def lay_out(self, size: QSize) -> None:
        self.size, self.zoom = size, min(max(self.zoom, 1.0), MOST_ZOOM)
        self.first_step = min(max(self.first_step, 0.0), self.steps * (1 - 1 / self.zoom))
        origin, scale = self.x_of(0), self.pixels_per_step * RATE
        self.lines = pack(
            self.bands, lambda time: origin + time * scale, self._width, origin, self.x_of(self.steps) + 14
        )

    def band_at(self, y: float) -> Band | None:
        line = int(y // self.row_height) - 1 + self.top
        if y < self.row_height or line >= self.lines:
            return None
        return self.bands[bisect_right(self.bands, line, key=lambda band: band.first) - 1]

    def box(self, band: Band, pill: Pill) -> QRectF:
        """Around its words, or its run if that is longer."""
        left = max(pill.left, min(self.names_width, self.x_of(pill.end * RATE)))
        words = left + self._width(band, pill)
        right = min(max(words, self.x_of(pill.end * RATE), self.x_of(pill.start * RATE) + 2), pill.room)
        return QRectF(left, self.y_of(band.first + pill.line) + 1.5, right - left, self.row_height - 3)

    def knob(self, band: Band, pill: Pill) -> QRectF:
        """The + at the end of the selected block."""
        box = self.box(band, pill)
        return QRectF(min(box.right() + 2, pill.room - box.height()), box.top(), box.height(), box.height())

    def words(self, band: Band, pill: Pill) -> str:
        if pill not in self._words:
            if pill.slot:
                text = slot_words(self._document, pill.slot, band.actor.id if band.actor else None)
            elif band.actor:
                path = part_at(self.scene.storyboard, pill.address)
                text = path_sentence(path, replace(self._document.voice, subject=band.actor.id))
                for each in (each for each in self.scene.storyboard.meetings if each.actor == band.actor.id):
                    text += f", to {'meet' if each.miss is None else 'miss'} {self._document.voice.of(each.other)}"
                    text += f" at {figure(each.solution.time, 's', 1)}" if each.solution and each.solution.time else ""
            else:
                text = f"end {trigger_words(self.scene.storyboard.stop, self._document.voice)}"
            says_when = text.startswith(("at ", "end at ", "follow "))
            fired = f"{figure(pill.start, 's', 1)} · " if pill.state == "fired" and not says_when else ""
            self._words[pill] = ("Never · " if pill.state == "never" else fired) + capitalised(text)
        return self._words[pill]

    def pills_in_view(self, band: Band) -> list[Pill]:
        low, high = self.top - band.first, self.top - band.first + self.size.height() // self.row_height
        return [pill for pill in band.pills if low <= pill.line < high and pill.left < self.size.width()]

    def marks(self) -> list[tuple[Miss, QPointF]]:
        """Each missed order in its actor's lane, and on the ruler, where it shows however the lanes are scrolled."""
        misses, middle = self._document.misses, self.row_height / 2
        lines = {band.actor.id: band.first for band in self._in_view() if band.actor} if misses else {}
        places = [(miss, 0) for miss in misses]
        places += [(miss, self.y_of(lines[miss.actor])) for miss in misses if miss.actor in lines]
        return [(miss, QPointF(self.x_of(miss.step), top + middle)) for miss, top in places]

    def paint(self, painter: QPainter) -> None:
        theme, width, height = self._view.look.theme, self.size.width(), self.size.height()
        painter.fillRect(0, 0, width, height, QColor(theme.base))
        painter.fillRect(0, 0, width, self.row_height, QColor(theme.window))
        self._paint_ruler(painter)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for band in self._in_view():
            area = QRectF(0, self.y_of(band.first), width, band.lines * self.row_height)
            painter.setClipRect(0, self.row_height, width, height)
            self._paint_name(painter, band, area)
            painter.setClipRect(self.names_width - 1, self.row_height, width, height)
            if band.actor:
                self._paint_motion(painter, band.actor, area, faint=bool(band.pills))
            elif band.light:
                self._paint_colours(painter, band, area.top())
            for pill in self.pills_in_view(band):
                self._paint_pill(painter, band, pill)
            for pill in band.pills:
                if pill.slot and pill.address == self._document.selection.block:
                    self._paint_knob(painter, self.knob(band, pill))
        painter.setClipRect(self.names_width - MARK, 0, width, height)
        painter.setPen(QColor("white"))
        painter.setBrush(QColor(FAULT))
        for _, centre in self.marks():
            painter.drawPolygon([centre + QPointF(x, y) * MARK for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))])

    def _width(self, band: Band, pill: Pill) -> float:
        return self._metrics.horizontalAdvance(self.words(band, pill)) + 2 * PADDING

    def _in_view(self) -> list[Band]:
        bottom = self.top + self.size.height() // self.row_height
        return [band for band in self.bands if band.first < bottom and band.first + band.lines > self.top]

    def _paint_ruler(self, painter: QPainter) -> None:
        theme = self._view.look.theme
        tick = round(RATE * next((s for s in TICK_SECONDS if s * RATE * self.pixels_per_step >= 56), TICK_SECONDS[-1]))
        last = min(int(self.step_at(self.size.width())), self.steps)
        for step in range(int(np.ceil(self.first_step / tick)) * tick, last + 1, tick):
            x, text = round(self.x_of(step)), f"{step / RATE:g} s"
            painter.setPen(QColor(theme.line))
            painter.drawLine(x, self.row_height - 4, x, self.size.height())
            painter.setPen(QColor(theme.muted))
            if x + 4 + self._metrics.horizontalAdvance(text) < self.size.width():
                painter.drawText(QRectF(x + 5, 0, 56, self.row_height), Align.AlignVCenter, text)

    def _paint_name(self, painter: QPainter, band: Band, area: QRectF) -> None:
        theme, selection, actor = self._view.look.theme, self._document.selection, band.actor
        if actor.id in selection.actors if actor else band.light and band.light == selection.signal:
            painter.fillRect(area, faded(ACCENT, 45))
        if band.lines > 1:
            painter.fillRect(QRectF(0, area.bottom() - 1, area.width(), 1), QColor(theme.line))
        light = capitalised(self._document.voice.signal_name(band.light).removeprefix("the "))
        name = actor_name(actor) if actor else light if band.light else "Scenario"
        held = actor and (actor.intent.pinned or actor.intent.parked)
        line = QRectF(8, max(area.top(), self.row_height), self.names_width - (30 if held else 10), self.row_height)
        painter.setPen(QColor(theme.text if actor else theme.muted))
        painter.drawText(line, Align.AlignVCenter, self._elided(name, line.width(), Qt.TextElideMode.ElideMiddle))
        if actor and held:
            sign = icon("pin" if actor.intent.pinned else "parking", theme.muted)
            sign.paint(painter, QRect(self.names_width - 22, round(line.center().y()) - 7, 14, 14))

    def _paint_motion(self, painter: QPainter, actor: Actor, lane: QRectF, *, faint: bool) -> None:
        look, track, stale_from = self._view.look, actor.track, self.scene.stale_from
        colour = QColor(*look.actor_colour(actor).tolist())
        bar = QRectF(
            QPointF(self.x_of(track.start), lane.top() + 2), QPointF(self.x_of(track.stop - 1), lane.bottom() - 2)
        )
        bar.setWidth(max(bar.width(), 3))
        painter.fillRect(bar, faded(colour, 25 if faint else 60))
        seen = np.clip(
            np.array([self.first_step - 1, self.step_at(self.size.width()) + 1]) - track.start, 0, len(track.poses) - 1
        )
        rows = np.unique(np.linspace(seen[0], seen[1], 120).round().astype(int))
        speeds = np.hypot(*track.velocities().T)
        tops = bar.bottom() - 1 - speeds[rows] / max(speeds.max(), FULL_SPEED) * (bar.height() - 1)
        xs = self.x_of(track.start) + rows * self.pixels_per_step
        outline = [QPointF(x, top) for x, top in zip(xs.tolist(), tops.tolist(), strict=True)]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(colour, 90 if faint else 200))
        painter.drawPolygon(QPolygonF([QPointF(xs[0], bar.bottom()), *outline, QPointF(xs[-1], bar.bottom())]))
        if stale_from is not None and not actor.intent.pinned:
            old = bar.adjusted(max(self.x_of(stale_from) - bar.left(), 0), 0, 0, 0)
            if (old := old.intersected(lane)).width() > 0:
                painter.fillRect(old, faded(look.theme.base, 140))
                painter.fillRect(old, QBrush(QColor(STALE).darker(130), Qt.BrushStyle.BDiagPattern))
        painter.setPen(QColor(look.theme.base))
        painter.setBrush(QColor(look.theme.text))
        for point in actor.intent.waypoints:
            painter.drawEllipse(QPointF(self.x_of(point.step), lane.top() + self.row_height / 2), 4, 4)

    def _paint_colours(self, painter: QPainter, band: Band, top: float) -> None:
        changes, theme = colours(self.scene, band, self.steps / RATE), self._view.look.theme
        edges = [self.x_of(min(time * RATE, self.steps)) for time, _ in changes] + [self.x_of(self.steps)]
        for (_, state), left, right in zip(changes, edges, edges[1:], strict=False):
            painter.fillRect(QRectF(left, top + 6, right - left, self.row_height - 12), QColor(LIGHT_COLOURS[state]))
        painter.setPen(QColor(theme.base))
        for pill in band.timed:
            painter.setBrush(QColor(SELECTED if pill.address == self._document.selection.block else theme.text))
            x = self.x_of(min(pill.start * RATE, self.steps))
            painter.drawRoundedRect(QRectF(x - 2.5, top + 2, 5, self.row_height - 4), 2, 2)

    def _paint_pill(self, painter: QPainter, band: Band, pill: Pill) -> None:
        theme, box, slot, state = self._view.look.theme, self.box(band, pill), pill.slot, pill.state
        colour = {"fired": ACCENT, "never": FAULT, "planned": theme.muted}[state]
        is_selected = pill.address == self._document.selection.block
        style = Qt.PenStyle.SolidLine if state == "fired" else Qt.PenStyle.DashLine
        painter.setPen(QPen(QColor(SELECTED if is_selected else colour), 1.6 if is_selected else 1, style))
        painter.setBrush(faded(theme.button, 235))
        painter.drawRoundedRect(box, 4, 4)
        again = slot.firings[1:MOST_FIRINGS] if slot else ()
        runs = [(pill.start, pill.end), *((each.start, each.end or self.scene.seconds) for each in again)]
        for start, end in runs if state != "never" else ():
            left, right = self.x_of(start * RATE), self.x_of(end * RATE)
            painter.fillRect(QRectF(left, box.top() + 1, right - left, box.height() - 2), faded(colour, 170))
            # Among the words, a whole stroke would hide one.
            tick = box.height() if left < box.left() + PADDING else 4
            painter.fillRect(QRectF(left, box.bottom() - tick, 2.5, tick), QColor(colour))
        painter.setPen(QColor(FAULT if state == "never" else theme.text))
        room = box.adjusted(PADDING, 0, 1 - PADDING, 0)
        painter.drawText(room, Align.AlignVCenter, self._elided(self.words(band, pill), room.width()))

    def _paint_knob(self, painter: QPainter, knob: QRectF) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(ACCENT))
        painter.drawEllipse(knob)
        painter.setPen(QPen(QColor("white"), 1.6))
        for arm in (QPointF(4, 0), QPointF(0, 4)):
            painter.drawLine(knob.center() - arm, knob.center() + arm)

    def _elided(self, text: str, width: float, mode: Qt.TextElideMode = Qt.TextElideMode.ElideRight) -> str:
        return self._metrics.elidedText(text, mode, int(width))
