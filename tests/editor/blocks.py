"""Working the timeline's blocks and their forms as a user does."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from lw_editor.hand import run_events, wait_until


def on_lanes(hand, point):
    """A point of the timeline, as a pixel for the hand."""
    place = hand.window.view.mapFromGlobal(hand.window.timeline.lanes.viewport().mapToGlobal(QPointF(point).toPoint()))
    return np.array([place.x(), place.y()])


def band_of(hand, key):
    """An actor's by its id, or a light's. It is scrolled into view."""
    lanes = hand.window.timeline.lanes
    band = next(each for each in lanes.chart.bands if key == (each.actor.id if each.actor else each.light))
    lanes.verticalScrollBar().setValue(band.first)
    return band


def at_time(hand, key, seconds):
    chart, band = hand.window.timeline.lanes.chart, band_of(hand, key)
    return on_lanes(hand, QPointF(chart.x_of(seconds * 10), chart.y_of(band.first) + chart.row_height / 2))


def name_of(hand, key):
    chart, band = hand.window.timeline.lanes.chart, band_of(hand, key)
    return on_lanes(hand, QPoint(20, chart.y_of(band.first) + 8))


def block_at(hand, actor, row=0, *, knob=False):
    chart, band = hand.window.timeline.lanes.chart, band_of(hand, actor)
    box = (chart.knob if knob else chart.box)(band, band.pills[row])
    return on_lanes(hand, box.center() if knob else QPointF(box.left() + 20, box.center().y()))


def words(hand, actor):
    return [
        hand.window.timeline.lanes.chart.words(band, pill) for band in [band_of(hand, actor)] for pill in band.pills
    ]


def in_menu(hand, *keys):
    """Press the underlined letters of the menu that is up."""
    for key in keys:
        wait_until(QApplication.activePopupWidget)
        QTest.keyClick(QApplication.activePopupWidget(), key)
    run_events(0)
    hand.activate(hand.window)


def field(hand, caption, nth=0):
    return hand.window.logic.block.form.line(caption, nth).field


def choose(box, text):
    assert box.isVisible()
    box.setFocus()
    QTest.mouseClick(box, Qt.MouseButton.LeftButton, pos=QPoint(box.width() - 6, box.height() // 2))
    box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)
    run_events(0)
