import math

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import lw_core as lw
from lw_core import EGO, do, when
from lw_core.scene.signal_edits import light_names, program
from lw_core.simulation.signals import played_signals
from lw_editor.benchmarks.drag_latency import crossing
from lw_editor.document import Selection
from lw_editor.hand import run_events, wait_until
from tests.editor.blocks import at_time, block_at, choose, field, in_menu, name_of, words
from tests.editor.dialogs import click, type_into
from tests.scene.junction import VAN, junction

RIGHT = Qt.MouseButton.RightButton


@pytest.fixture
def hand(open_window):
    hand = open_window(junction())
    hand.window.commands["occupancy"].trigger()
    return hand


def played(hand):
    wait_until(lambda: hand.window.document.scene.storyboard.outcome)
    return hand.window.document.scene


def test_a_cut_in_is_written_chained_given_a_parameter_and_undone(hand, window, document):
    hand.click(name_of(hand, VAN))
    hand.keys("X")
    in_menu(hand, "l")
    choose(field(hand, "When"), "Distance to an actor")
    type_into(field(hand, "Distance"), "$gap = 26")
    fired = (60 - (4.6 + 5.4) / 2 - 26) / (20 - 12)
    assert played(hand).storyboard.fired("event 1") == [pytest.approx(fired, abs=0.02)]
    assert words(hand, VAN) == ["3.6 s · When the ego is within $gap (26 m), change lane left at 1.5 m/s"]
    told = window.inspector.footer
    assert told.text().startswith("It fired at 3.6") and told.visibleRegion().boundingRect() == told.rect()
    hand.click(block_at(hand, VAN, knob=True))
    in_menu(hand, "s")
    type_into(field(hand, "Speed"), "28,8")
    assert played(hand).actors[VAN].track.speed_after(98) == pytest.approx(8, abs=0.01)
    assert words(hand, VAN)[1].endswith("Then go to 28.8 km/h at 2 m/s²")

    speed = field(hand, "Speed")
    QApplication.sendEvent(
        speed, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), speed.mapToGlobal(QPoint()))
    )
    in_menu(hand, "p")
    assert speed.text() == "$van_1_speed = 28.8 km/h"
    assert {each.name: each.value for each in played(hand).storyboard.parameters} == {"gap": 26, "van_1_speed": 28.8}
    type_into(speed, "quick")
    assert "takes a number" in window.statusBar().currentMessage() and speed.text().startswith("$van_1_speed")
    QApplication.sendEvent(speed, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    in_menu(hand, "u", Qt.Key.Key_Return)
    assert speed.text().startswith("$gap = 26")
    hand.keys(*["Ctrl+Z"] * 7)
    assert document.scene is junction() and document.selection.block is None and not told.isVisible()


def test_blocks_are_dragged_stretched_chained_copied_and_deleted(hand, window, document):
    hand.click(at_time(hand, VAN, 1), RIGHT)
    in_menu(hand, "t")
    played(hand)
    hand.drag(block_at(hand, VAN), block_at(hand, VAN) + at_time(hand, VAN, 1) - at_time(hand, VAN, 0))
    assert played(hand).storyboard.fired("event 1") == [pytest.approx(2)]
    hand.drag(at_time(hand, VAN, 6), at_time(hand, VAN, 4))
    played(hand)
    assert words(hand, VAN) == ["At 2 s, stop in 2 s"]

    hand.keys("Ctrl+C")
    hand.click(name_of(hand, EGO))
    hand.keys("Ctrl+V")
    assert played(hand).ego.track.speed_after(21) == 0
    hand.drag(block_at(hand, EGO), block_at(hand, VAN))
    assert played(hand).storyboard.fired("event 2") == [pytest.approx(4, abs=0.02)]
    hand.click(block_at(hand, VAN))
    hand.keys("Del", "Del")
    assert played(hand).storyboard.fired("event 2") == [pytest.approx(2)] and VAN in document.scene.actors


def test_a_light_is_retimed_on_its_row_and_then_waits_for_the_ego(hand, window, document):
    [light] = (name for name, text in light_names(junction()).items() if text == "the ego's light")
    (_, first), (time, second), *later = program(junction().roads.signals[light], 10)
    hand.drag(at_time(hand, light, time), at_time(hand, light, time - 2))
    assert program(played_signals(played(hand))[light], 10) == [(0, first), (time - 2, second), *later]
    click(window.logic.light.release)
    hand.settle()
    hand.click(at_time(hand, light, 1), RIGHT)
    in_menu(hand, "r")
    played(hand)
    hand.click(at_time(hand, light, 1))
    choose(field(hand, "When"), "Has travelled")
    type_into(field(hand, "Distance"), "60")
    assert program(played_signals(played(hand))[light], 10) == [(0, first), (pytest.approx(3, abs=0.02), "red")]


def test_problems_lists_each_kind_and_a_click_goes_there(hand, window, document):
    scene = lw.add_event(lw.place(junction(), EGO, 0, -5.25, 0), VAN, when.faster_than(30), do.stop(), name="never")
    scene = lw.set_intent(scene, VAN, lw.Intent(waypoints=(lw.Waypoint(50, 0, -5),)))
    with pytest.warns(lw.MissedOrderWarning):
        document.open(lw.play(scene, 10))
    problems = window.problems
    window.docks["Problems"].raise_()
    wait_until(lambda: {"miss", "overlap", "trigger"} <= {each.kind for each in problems.problems})
    assert window.docks["Problems"].windowTitle() == f"Problems ({len(problems.problems)})"

    def visit(kind):
        index = problems.model().index([each.kind for each in problems.problems].index(kind), 0)
        run_events(20)
        problems.scrollTo(index)
        QTest.mouseClick(problems.viewport(), Qt.MouseButton.LeftButton, pos=problems.visualRect(index).center())
        return index.data()

    assert "came no nearer to 108 km/h than 43.2 km/h" in visit("trigger")
    assert window.logic.block.isVisible() and window.logic.block.name.text() == "never"
    assert "Ego collides with Van 1" in visit("overlap") and document.step == math.ceil(10 * 55 / 8)
    assert "misses waypoint 1" in visit("miss") and (document.step, document.selection) == (50, Selection.of(VAN))


def test_an_imported_file_is_edited_and_exported_again(hand, window, document, tmp_path):
    scene = lw.set_parameters(junction(), {"gap": 30}, declare=True)
    scene = lw.add_event(scene, VAN, when.within("$gap"), do.change_lane("left", rate=1.5), name="cut-in")
    lw.export(lw.play(scene, 8), "xosc", tmp_path / "first.xosc")
    document.open(lw.load(tmp_path / "first.xosc"))
    window.show_scenario()
    assert not window.scenario.fields and window.scenario.own_parameters.isVisible()
    hand.click(block_at(hand, VAN))
    type_into(field(hand, "Distance"), "$gap = 15")
    edited = played(hand)
    assert not document.notes
    lw.export(edited, "xosc", tmp_path / "second.xosc")
    assert lw.load(tmp_path / "second.xosc").storyboard.fired("cut-in") == [pytest.approx((55 - 15) / 8, abs=0.03)]


def test_a_parked_or_scripted_actor_is_moved_from_its_start_wherever_the_playhead_is(hand, window, document):
    document.open(lw.play(lw.set_controller(lw.insert(junction(), "bus", 30, -5.25), 2, "parked"), 10))
    window.playback.go_to(20)
    hand.drag(hand.actor(2), hand.actor(2) + hand.pixel(45, -5.25) - hand.pixel(30, -5.25))
    bus = played(hand).actors[2]
    assert bus.stands and bus.first_pose.x > 40 and not document.misses
    hand.click(name_of(hand, VAN))
    type_into(window.inspector.place[0], "90")
    assert played(hand).actors[VAN].track.at(20).x == pytest.approx(90) and not document.misses


def test_a_meant_crash_is_no_problem_and_a_crossing_actor_is_measured_in_a_straight_line(hand, window, document):
    document.open(crossing(0))
    wait_until(lambda: window.live_metrics.current)
    assert window.live_metrics.reading.found.collision and not window.problems.problems
    hand.click(at_time(hand, EGO, 9.5), RIGHT)
    in_menu(hand, "t")
    choose(field(hand, "When"), "Distance to an actor")
    type_into(field(hand, "Distance"), "20")
    [time] = played(hand).storyboard.fired("event 1")
    assert "within 20 m of car 1 in a straight line" in words(hand, EGO)[-1]
    assert lw.measure(document.scene, EGO, 1, step=round(time * 10)).straight == pytest.approx(20, abs=0.8)


def test_logic_that_goes_with_an_actor_or_loses_its_light_is_told(hand, window, document):
    light = next(iter(light_names(junction())))
    scene = lw.add_event(junction(), None, when.faster_than(1, actor=VAN), do.signal(light, "red"), name="for the van")
    scene = lw.add_event(lw.add_event(scene, VAN, when.at(1), do.stop()), None, when.at(2), do.signal(light, "red"))
    document.open(lw.play(scene, 4))
    hand.click(name_of(hand, VAN))
    hand.keys("Del")
    hand.settle()
    assert window.notice.text.text() == "This also removed “for the van”. Ctrl+Z takes it back."
    document.edit("No lights", lambda scene: lw.set_junction(scene, (150, 0), "priority"))
    hand.settle()
    assert any("a light that the roads do not have" in each.text() for each in window.problems.problems)
