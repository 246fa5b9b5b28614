import math

import numpy as np
import pytest
from PySide6.QtCore import Qt

import lw_core as lw
from lw_editor.benchmarks.drag_latency import LANE, POINT, crossing, dragged
from tests.editor.dialogs import click, type_into
from tests.editor.stage_set import AHEAD, WALKER

RIGHT = Qt.MouseButton.RightButton


def done(hand, action, *arguments):
    action(*arguments)
    hand.settle()
    return hand.window.document.scene


@pytest.fixture
def meeting(open_window):
    hand = open_window(crossing(0))
    hand.keys("7")
    hand.wheel(hand.actor(lw.EGO), -6)
    hand.settle()
    return hand


def test_dragging_a_generated_path_takes_it_over_and_one_click_hands_it_back(hand, window, document):
    hand.keys("7")
    hand.click(hand.actor(AHEAD))
    scene = done(
        hand,
        hand.drag,
        hand.pixel(26, -3),
        hand.pixel(26, -5),
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.ShiftModifier,
    )
    track = scene.actors[AHEAD].track
    assert scene.actors[AHEAD].controller == "script" and window.view.tool == "path"
    assert track.poses[:, 1].min() == pytest.approx(-5, abs=0.2) and track.speed_after(10) == pytest.approx(5, abs=0.05)
    assert document.history.count() == 1

    scene = done(hand, click, window.path_dock.desk.path.hand_back)
    assert scene.actors[AHEAD].controller == "diffusion" and not scene.storyboard


def test_of_many_those_that_move_are_taken_over(hand, window, document):
    document.open(before := lw.insert(document.scene, "car", -12, -3, 0))
    hand.keys("W", "Ctrl+A")
    scene = done(hand, click, window.path_dock.desk.path.take_over)
    assert {path.actor for path in scene.storyboard.paths} == {i for i, a in before.actors.items() if not a.stands}
    assert any(actor.stands for actor in before.actors.values()) and document.history.count() == 1


def test_a_line_that_is_pulled_past_a_point_drops_it_and_makes_no_loop(meeting):
    hand, document = meeting, meeting.window.document
    document.open(lw.play(lw.set_path(document.scene, lw.EGO, [(x, -LANE) for x in (-25, -15, 40)], speed=8), 10))
    hand.keys("7", "W")
    hand.wheel(hand.actor(lw.EGO), -6)
    done(hand, hand.click, hand.actor(lw.EGO))
    scene = done(hand, hand.drag, hand.pixel(-32, -LANE), hand.pixel(-20, -LANE))
    assert [round(each.x) for each in scene.storyboard.path(lw.EGO).points] == [-20, -15, 40]


def test_the_line_shown_before_a_click_is_driven_at_the_actors_own_speed(hand, window, document):
    hand.keys("7", "W")
    hand.click(hand.actor(AHEAD))
    hand.move(pixel := hand.pixel(30, -7))
    point, line = window.path_dock.desk.pointing.next_stretch
    scene = done(hand, hand.click, pixel)
    track = scene.actors[AHEAD].track
    assert scene.storyboard.path(AHEAD).points == (point,) and track.speed_after(0) == pytest.approx(5, abs=0.05)
    assert max(np.hypot(*(track.poses[:, :2] - place).T).min() for place in line[:, :2]) < 0.3


def test_points_are_added_typed_and_removed(hand, window, document):
    hand.keys("7", "W")
    hand.click(hand.actor(WALKER))
    for place in ((6, 8), (6, -8), (12, -8)):
        done(hand, hand.click, hand.pixel(*place))
    done(hand, hand.click, hand.pixel(6, 8))
    scene = done(hand, type_into, window.path_dock.desk.point.wait, "$pause = 2")
    poses = scene.actors[WALKER].track.poses
    assert scene.storyboard.parameters[0].name == "pause" and math.dist(poses[-1, :2], (12, -8)) < 0.2
    assert 19 <= (np.hypot(*np.diff(poses[:100, :2], axis=0).T) == 0).sum() <= 20
    long = scene.seconds

    done(hand, hand.click, hand.pixel(12, -8), RIGHT)
    scene = done(hand, hand.keys, "Del")
    assert len(scene.storyboard.path(WALKER).points) == 1 and scene.seconds < long
    assert len(done(hand, hand.keys, "Ctrl+Z").storyboard.path(WALKER).points) == 2


def test_a_meeting_stays_solved_during_a_drag_and_escape_drops_that(meeting):
    hand, window = meeting, meeting.window
    before, start = window.document.scene, hand.actor(lw.EGO)
    hand.press(start)
    done(hand, hand.move, hand.pixel(-48, -LANE))
    hit = (
        window.live_metrics.reading.found.collision
        if window.live_metrics.current
        else lw.criticality(window.document.shown).collision
    )
    assert hit.time == pytest.approx(lw.criticality(before).collision.time + 1, abs=0.06)
    hand.keys("Esc")
    assert done(hand, hand.release, start) is before and window.document.shown is before


def test_a_meeting_becomes_a_miss_and_is_deleted(meeting):
    hand, form = meeting, meeting.window.path_dock.desk.meeting
    hand.keys("Z")
    done(hand, hand.click, hand.pixel(-LANE, -LANE))
    scene = done(hand, type_into, form.miss, "-1,5")
    assert lw.report(scene)["min_pet"] == pytest.approx(1.5, abs=0.02)
    scene = done(hand, click, form.swap)
    assert scene.storyboard.meetings[0].actor == lw.EGO and lw.report(scene)["min_pet"] == pytest.approx(1.5, abs=0.02)
    scene = done(hand, hand.keys, "Del")
    assert not scene.storyboard.meetings and len(scene.actors) == 2


def test_the_move_tool_hands_a_point_and_a_meeting_to_their_tools(meeting):
    hand, desk = meeting, meeting.window.path_dock.desk
    done(hand, hand.click, hand.actor(1))
    scene = done(hand, hand.drag, hand.pixel(*POINT), hand.pixel(-LANE, -40))
    assert hand.window.view.tool == "path" and [round(each.y) for each in scene.storyboard.path(1).points] == [-40]
    hand.keys("1")
    done(hand, hand.click, hand.pixel(-LANE, -LANE))
    assert hand.window.view.tool == "meeting" and desk.meeting.isVisible()


def test_each_move_of_a_point_is_played_drawn_and_measured(meeting):
    meeting.keys("W")
    done(meeting, meeting.click, meeting.actor(1))
    latency = dragged(meeting, meeting.pixel(*POINT), 1)
    assert latency.tracks[0] <= min(latency.drawn[0], latency.metrics[0])
