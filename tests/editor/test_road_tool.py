import math

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from lw_core.roads.queries import lane_at, lane_direction
from lw_core.scene.background_edits import LatentKey, move_latents
from lw_core.scene.classes import Label
from lw_core.scene.roads.plan import DrawnBays
from lw_core.scene.surface import on_road
from lw_editor.hand import run_events, wait_until
from tests.editor.dialogs import click, type_into
from tests.editor.stage_set import AHEAD, EASTBOUND, WESTBOUND, street

SHIFT, RIGHT = Qt.KeyboardModifier.ShiftModifier, Qt.MouseButton.RightButton
PIXEL = 0.8
"""In metres, from as far away as the camera starts over empty ground."""


@pytest.fixture
def drawer(open_window):
    """With the Road tool in hand, over empty ground."""
    hand = open_window()
    hand.keys("Ctrl+Shift+N")
    hand.settle()
    return hand


def draw(hand, *points):
    for point in points:
        hand.click(hand.pixel(*point))
    hand.keys("Return")
    hand.settle()


def press(hand, button):
    run_events(0)
    click(button)
    hand.settle()


def plan(hand):
    return hand.window.document.scene.roads.plan


def places(road):
    return np.array([(point.x, point.y) for point in road.points])


def paved(hand, x, y):
    return bool(on_road(hand.window.document.scene.background, np.array([[x, y]]))[0])


def knob(hand, kind, near):
    found = [each.point for each in hand.window.roads.pointing.knobs if each.kind == kind]
    return hand.window.view.frame.camera.project(min(found, key=lambda point: math.dist(point[:2], near)))


def test_a_three_lane_road_with_a_bend_and_a_signalled_t_junction_takes_at_most_twelve_actions(open_window):
    hand = open_window()
    window = hand.window
    actions = [
        lambda: hand.keys("Ctrl+Shift+N"),
        lambda: type_into(window.roads.panel.section.fields["lanes"], "2"),
        lambda: hand.click(hand.pixel(-150, -20)),
        lambda: hand.click(hand.pixel(20, -20)),
        lambda: hand.click(hand.pixel(110, 40)),
        lambda: hand.keys("Return"),
        lambda: type_into(window.roads.panel.point.radius, "200"),
        lambda: hand.click(hand.pixel(-90, 60)),
        lambda: hand.click(hand.pixel(-87, -18)),
        lambda: click(window.roads.panel.junction.controls["signals"]),
    ]
    for action in actions:
        action()
        hand.settle()
    assert len(actions) <= 12
    network = window.document.scene.roads
    main = lane_at(network, (-130, -22)).lane
    road = network.roads[main.source.road]
    assert sum(lane.type == "driving" for lane in road.sections[0].lanes) == 3
    arcs = [each for road in network.roads.values() if not road.junction for each in road.segments if each.parameters]
    assert [1 / arc.parameters[0] for arc in arcs] == pytest.approx([200])
    [junction] = network.junctions.values()
    assert junction.control == "signals" and len({way.incoming for way in junction.connections}) == 3
    assert np.ptp(places(network.plan.roads[1])[:, 0]) < 1e-6
    assert {signal.state(0) for signal in network.signals.values()} == {"red", "green"}
    assert paved(hand, -90, 30) and paved(hand, 105, 37) and not paved(hand, 0, 20)
    assert not window.road_dock.warning.isVisible()
    hand.keys(*["Ctrl+Z"] * 4)
    assert not window.document.scene.roads.lanes and not paved(hand, 0, -20)


def test_typed_lengths_and_radii_are_exact_and_do_not_switch_tools(drawer):
    view = drawer.window.view
    drawer.click(drawer.pixel(-60, -60))
    for towards, typed in (((0, -59), "80,5"), (None, "r30"), ((21, 20), "607\b")):
        if towards:
            drawer.move(drawer.pixel(*towards))
        drawer.keys(*(key.replace("\b", "Backspace") for key in typed), "Return")
    drawer.keys("Return")
    drawer.settle()
    [road] = plan(drawer).roads
    assert np.diff(places(road), axis=0) == pytest.approx(np.array([(80.5, 0), (0, 60)]))
    assert road.points[1].radius == 30 and (view.tool, view.rig.mode) == ("road", "top")
    type_into(drawer.window.roads.panel.point.length, "50")
    drawer.settle()
    assert np.diff(places(plan(drawer).roads[0]), axis=0) == pytest.approx(np.array([(50, 0), (0, 60)]))


def test_points_are_dragged_added_and_removed_and_a_road_is_extended_and_deleted(drawer):
    document = drawer.window.document
    draw(drawer, (-60, 0), (60, 0))
    before = document.scene
    drawer.press(knob(drawer, "insert", (0, 0)))
    drawer.move(drawer.pixel(0, 30))
    assert document.scene is before and len(drawer.window.roads.pointing.dragged.points) == 3
    drawer.release(drawer.pixel(0, 30))
    # The next drag begins before the first one's voxels are there, and builds on it.
    drawer.drag(knob(drawer, "point", (60, 0)), drawer.pixel(70, 30))
    drawer.settle()
    assert places(plan(drawer).roads[0]) == pytest.approx(np.array([(-60, 0), (0, 30), (70, 30)]), abs=PIXEL)
    assert paved(drawer, 50, 30) and not paved(drawer, 30, 0) and document.history.count() == 3
    drawer.click(knob(drawer, "point", (0, 30)), RIGHT)
    drawer.settle()
    drawer.click(knob(drawer, "extend", (-60, 0)))
    draw(drawer, (-120, 10))
    assert places(plan(drawer).roads[0]) == pytest.approx(np.array([(-120, 10), (-60, 0), (70, 30)]), abs=2)
    drawer.keys("Del")
    drawer.settle()
    assert not document.scene.roads.lanes and not paved(drawer, 0, 14)


def test_escape_and_undo_take_back_what_is_not_built_yet(drawer):
    tool, document = drawer.window.roads.tool, drawer.window.document
    for point in ((-60, 0), (0, 0), (40, 30)):
        drawer.click(drawer.pixel(*point))
    drawer.keys("Ctrl+Z")
    assert len(tool.draft.road.points) == 2
    drawer.keys("Return", "Ctrl+Z")
    drawer.click(drawer.pixel(0, 50))
    drawer.keys("Esc")
    drawer.settle()
    assert tool.draft is None and document.history.count() == 0


def test_a_refusal_is_told_in_words_and_keeps_the_draft(drawer):
    tool, document = drawer.window.roads.tool, drawer.window.document
    for point in ((-60, 0), (0, 0)):
        drawer.click(drawer.pixel(*point))
    drawer.keys("R", "9", "0", "0", "Return")
    draw(drawer, (0, 60))
    assert "does not fit" in tool.refusal and len(tool.draft.road.points) == 3 and document.history.count() == 0
    drawer.keys("Backspace", "R", "Return")
    draw(drawer, (0, 60))
    assert not tool.refusal and document.history.count() == 1
    type_into(drawer.window.roads.panel.section.fields["lane_width"], "1")
    drawer.settle()
    assert "A lane must be" in tool.refusal and drawer.window.roads.panel.section.fields["lane_width"].value() == 3.5


def test_a_resting_pointer_shows_what_a_click_would_build_or_why_not(drawer):
    draw(drawer, (-60, 0), (60, 0))
    foresight = drawer.window.roads.pointing.foresight
    drawer.click(drawer.pixel(0, 50))
    drawer.move(drawer.pixel(0, 1))
    wait_until(lambda: foresight.seen.lines)
    assert len(foresight.seen.lines) == 6
    press(drawer, drawer.window.roads.panel.modes["on"])
    drawer.move(drawer.pixel(0, -5))
    wait_until(lambda: foresight.seen.fault)
    assert "ramp" in foresight.seen.fault and drawer.window.document.history.count() == 1


def test_crossings_bays_ramps_and_a_roundabout(drawer):
    panel, document = drawer.window.roads.panel, drawer.window.document
    draw(drawer, (-200, -30), (200, -30))
    for mode, start, end in (("crossing", (20, -30), None), ("bays", (40, -20), (80, -20)), ("off", (-40, -36), None)):
        press(drawer, panel.modes[mode])
        drawer.drag(drawer.pixel(*start), drawer.pixel(*end or start))
        drawer.settle()
        assert not drawer.window.roads.tool.refusal
    network = document.scene.roads
    assert len(network.crossings) == 1 and len(network.bays) > 10 and plan(drawer).ramps[0].kind == "off"
    drawer.keys("Del")
    drawer.settle()
    drawer.click(knob(drawer, "bays", (60, -20)))
    type_into(panel.fittings[DrawnBays].number, "0")
    drawer.settle()
    assert not plan(drawer).ramps and 3 < len(document.scene.roads.bays) < 8

    drawer.click(drawer.pixel(140, -30), RIGHT)
    draw(drawer, (140, 50))
    press(drawer, panel.junction.controls["roundabout"])
    assert "roundabout" in {junction.control for junction in document.scene.roads.junctions.values()}
    assert not paved(drawer, 140, -30)
    press(drawer, panel.ego_to_lane)
    assert lane_at(document.scene.roads, document.scene.ego.first_pose[:2]).t == pytest.approx(0, abs=1e-6)


def test_an_inferred_network_is_corrected_lane_by_lane_and_its_voxels_stay(hand, window, document):
    hand.keys("7", "6")
    form = window.roads.panel.lane
    hand.click(hand.pixel(-5, 3))
    assert "inferred" in window.roads.panel.title.text()
    press(hand, form.reverse)
    assert lane_direction(document.scene, -5, 3) == pytest.approx(0, abs=1e-6)
    type_into(form.limit, "30")
    QTest.keyClick(form.kind, Qt.Key.Key_Down)
    hand.settle()
    lane = document.scene.roads.lanes[WESTBOUND]
    assert (lane.kind, lane.speed_limit) == ("biking", pytest.approx(30 / 3.6))
    press(hand, form.delete)
    assert list(document.scene.roads.lanes) == [EASTBOUND]
    after, before = (scene.background.block((0, 0), (200, 200)).labels for scene in (document.scene, street()))
    assert np.array_equal(after, before)


def test_lanes_off_the_voxels_road_are_shown_and_paved(hand, window, document):
    wall = {LatentKey(Label.MANMADE, x, 8) for x in (12, 13, 14)}
    document.edit("Move", lambda scene: move_latents(scene, wall, (0.0, 9.2), 0.0, 0)[0])
    hand.settle()
    assert window.road_dock.warning.text() == "1 lane off the voxels' road"
    press(hand, window.road_dock.warning)
    assert window.view.tool == "road" and EASTBOUND in window.roads.panel.disagreement.text()
    press(hand, window.roads.panel.pave)
    assert not window.road_dock.warning.isVisible()


def test_the_inspector_places_a_vehicle_by_lane_and_distance(hand, window, document):
    hand.click(hand.actor(AHEAD))
    fields = window.inspector.on_lane
    assert (fields.lane.currentText(), fields.distance.value()) == (EASTBOUND, 52)
    type_into(fields.lane.lineEdit(), WESTBOUND)
    assert fields.distance.value() == 28 and document.history.count() == 1
    type_into(fields.distance, "45,5")
    pose = document.scene.actors[AHEAD].first_pose
    assert (pose.x, pose.y, abs(pose.yaw)) == pytest.approx((-5.5, 3, np.pi))
    for field, text, cause in ((fields.distance, "99", "80.0 m long"), (fields.lane.lineEdit(), "x", "no lane 'x'")):
        type_into(field, text)
        assert cause in window.statusBar().currentMessage() and document.history.count() == 2


def test_a_side_road_follows_a_drag_and_what_is_lost_is_told_until_undo(drawer):
    document, tool = drawer.window.document, drawer.window.roads.tool
    draw(drawer, (-100, 0), (100, 0))
    draw(drawer, (50, -70), (50, 0))
    press(drawer, drawer.window.roads.panel.junction.controls["roundabout"])
    drawer.click(drawer.pixel(-40, 0))
    drawer.drag(knob(drawer, "point", (100, 0)), drawer.pixel(100, 35))
    drawer.settle()
    assert places(plan(drawer).roads[1])[-1] == pytest.approx((50, 26), abs=3)
    assert plan(drawer).junctions and not tool.refusal
    drawer.click(drawer.pixel(*places(plan(drawer).roads[1]).mean(0)))
    drawer.drag(knob(drawer, "point", (50, 26)), drawer.pixel(50, -20))
    drawer.settle()
    assert "roundabout" in tool.refusal and not plan(drawer).junctions
    document.history.undo()
    assert plan(drawer).junctions and not tool.refusal
