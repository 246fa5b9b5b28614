"""Missed orders in the window: marked, never under "Up to date", and a click away."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from lw_core import Intent, Waypoint
from lw_editor.dialogs.export import ExportDialog
from lw_editor.document import Selection
from tests.editor.dialogs import click, shown
from tests.editor.stage_set import AHEAD, WALKER, street


@pytest.fixture
def hand(open_window):
    """The car ahead is at (22, -3) at 2 s, and the walker ends at (6, 8)."""
    scene = street()
    ahead = replace(scene.actors[AHEAD], intent=Intent(waypoints=(Waypoint(20, 10.0, 2.0),)))
    return open_window(scene.with_actors(ahead, replace(scene.actors[WALKER], intent=Intent(goal=(6.0, -2.0)))))


def test_the_strip_tells_of_each_miss_in_turn_and_goes_there(window, document):
    notice = window.notice
    assert notice.text.text() == "Missed order 1 of 2, at 2 s: car 1 misses waypoint 1 by 13.0 m."
    click(notice.show_miss)
    assert (document.step, document.actor.id) == (20, AHEAD)
    assert window.view.frame.camera.target[:2] == pytest.approx((16, -0.5))
    click(notice.show_miss)
    assert (document.step, document.actor.id) == (40, WALKER) and "10.0 m from its goal" in notice.text.text()
    document.open(street())
    assert notice.text.text().startswith("Up to date") and not window.miss_markers.tags()


def test_a_marker_is_drawn_at_the_order_and_a_click_on_it_goes_there(hand, window, document):
    hand.settle()
    _, pixels, box = window.miss_markers.tags()[0]
    assert pixels == pytest.approx(np.array([hand.pixel(10, 2), hand.pixel(22, -3)]))
    colour = window.miss_markers.grab().toImage().pixelColor(round(box.left()) + 3, round(box.center().y()))
    assert colour.red() > 2 * colour.green()
    hand.click((box.center().x(), box.center().y()))
    assert (document.step, document.selection) == (20, Selection.of(AHEAD)) and not document.modified


def test_the_timeline_marks_a_miss_on_the_ruler_and_in_its_lane(window, document):
    lanes = window.timeline.lanes
    places = [centre for miss, centre in lanes.marks() if miss.actor == AHEAD]
    assert [(lanes.step_at(place.x()), place.y() // lanes.row_height) for place in places] == [(20, 0), (20, 2)]
    QTest.mouseClick(lanes.viewport(), Qt.MouseButton.LeftButton, pos=places[1].toPoint())
    assert (document.step, document.actor.id) == (20, AHEAD)


def test_the_export_dialog_tells_of_misses(hand, window):
    window.commands["export"].trigger()
    assert shown(hand, ExportDialog).message.text().startswith("The scene misses 2 orders. Car 1 misses")
