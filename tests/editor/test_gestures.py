import os
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QApplication

from lw_core.scene.background_edits import LatentKey, find_latents, latent_voxels
from lw_core.scene.classes import Label
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import voxel_centre
from lw_core.scene.track import wrap
from lw_editor.document import Selection
from lw_editor.viewport.overlay import warnings_shown
from tests.editor.stage_set import AHEAD, GROUND_TOP, ONCOMING, WALKER, street

SHIFT, RIGHT = Qt.KeyboardModifier.ShiftModifier, Qt.MouseButton.RightButton
POLE = LatentKey(Label.MANMADE, 15, 15)


def pose(document, actor_id, step=0):
    return document.shown.actors[actor_id].track.at(step)


def above(hand, actor_id, x, y):
    """Where the pointer must go for an actor held by its centre to stand at (x, y)."""
    frame = hand.window.view.frame
    return frame.camera.project([x, y, frame.poses[actor_id].z])


@pytest.mark.parametrize("camera", ["7", "8", "9", "0"])
def test_what_is_picked_is_what_is_drawn(hand, window, document, camera):
    hand.keys(camera)
    hand.settle()
    image, ratio = window.view.grabFramebuffer(), window.view.devicePixelRatioF()
    assert ratio == float(os.environ.get("QT_SCALE_FACTOR", ratio))
    colour = QColor(image.pixel(*(hand.actor(AHEAD) * ratio).astype(int).tolist()))
    assert colour.blue() > 1.6 * colour.red()  # its paint or its glass
    hand.move(hand.actor(AHEAD))
    assert window.view.hovered[1] == Selection.of(AHEAD)
    hand.click(hand.actor(AHEAD))
    assert document.selection == Selection.of(AHEAD)
    assert document.history.count() == 0


def test_picking_and_dragging_at_display_scale_one_and_a_half(qapp):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    command += ["-k", "(what_is_picked and 8) or one_undo_step"]
    run = subprocess.run(command, env={**os.environ, "QT_SCALE_FACTOR": "1.5"}, capture_output=True, text=True)
    assert run.returncode == 0 and "2 passed" in run.stdout, run.stdout + run.stderr


def test_shift_click_and_box_select(hand, document):
    hand.keys("7")
    hand.click(hand.actor(AHEAD))
    hand.click(hand.actor(WALKER), modifier=SHIFT)
    assert document.selection == Selection.of(AHEAD, WALKER)
    hand.click(hand.actor(AHEAD), modifier=SHIFT)
    assert document.selection == Selection.of(WALKER)
    hand.click(hand.pixel(-10, -10))
    assert not document.selection
    hand.drag(hand.pixel(6, -8), hand.pixel(28, 6))
    assert document.selection == Selection.of(AHEAD, ONCOMING)
    hand.drag(hand.actor(AHEAD), above(hand, AHEAD, 9, -3))
    assert pose(document, ONCOMING).x == pytest.approx(19, abs=0.2)


def test_a_drag_follows_the_mouse_and_is_one_undo_step(hand, document):
    end = above(hand, AHEAD, 20, -3)
    hand.press(hand.actor(AHEAD))
    hand.move(above(hand, AHEAD, 16, -3))
    assert pose(document, AHEAD)[:2] == pytest.approx((16, -3), abs=0.25)
    assert document.scene is street()
    hand.move(end)
    hand.release(end)
    assert document.scene.actors[AHEAD].first_pose[:2] == pytest.approx((20, -3), abs=0.25)
    assert document.history.count() == 1
    hand.keys("Ctrl+Z")
    assert document.scene is street()
    hand.keys("Ctrl+Shift+Z")
    assert pose(document, AHEAD).x == pytest.approx(20, abs=0.25)


@pytest.mark.parametrize("key", ["Esc", "Ctrl+C"])
def test_escape_or_another_command_cancels_a_drag(hand, document, key):
    hand.press(hand.actor(AHEAD))
    hand.move(hand.pixel(20, 0))
    assert document.shown is not street()
    hand.keys(key)
    hand.move(hand.pixel(21, 0))
    hand.release(hand.pixel(21, 0))
    assert document.shown is street()
    assert document.history.count() == 0


def test_a_vehicle_snaps_to_the_lane_unless_shift_is_held(hand, document):
    hand.drag(hand.actor(AHEAD), above(hand, AHEAD, 10, 4.5))
    assert pose(document, AHEAD).y == pytest.approx(3)
    assert abs(pose(document, AHEAD).yaw) == pytest.approx(np.pi, abs=0.01)
    hand.keys("Ctrl+Z")
    hand.drag(hand.actor(AHEAD), above(hand, AHEAD, 10, 4.5), modifier=SHIFT)
    assert pose(document, AHEAD)[1::2] == pytest.approx((4.5, 0, 0), abs=0.25)


def test_the_ring_and_the_rotate_tool_turn_an_actor(hand, document):
    def towards(degrees):
        return hand.pixel(12 + 8 * np.cos(np.radians(degrees)), -3 + 8 * np.sin(np.radians(degrees)))

    hand.click(hand.actor(AHEAD))
    hand.drag(hand.handle("ring"), towards(40))
    assert np.degrees(pose(document, AHEAD).yaw) == pytest.approx(40, abs=2)
    assert pose(document, AHEAD)[:2] == pytest.approx((12, -3))
    hand.drag(hand.handle("ring"), towards(4))
    assert wrap(pose(document, AHEAD).yaw) == pytest.approx(0, abs=1e-6)
    hand.keys("7", "2")
    hand.drag(hand.pixel(13.8, -3), towards(-60))
    assert np.degrees(pose(document, AHEAD).yaw) == pytest.approx(-60, abs=4)


def test_resize_handles(hand, document):
    hand.click(hand.actor(AHEAD))
    hand.keys("3")
    hand.drag(hand.handle("side", 0), above(hand, AHEAD, 16, -3))
    hand.drag(hand.handle("side", 4), hand.window.view.frame.camera.project([12, -3, GROUND_TOP + 3]))
    actor = document.scene.actors[AHEAD]
    assert actor.size == pytest.approx((8, 1.9, 3), abs=0.4)
    assert actor.size_pinned
    assert actor.first_pose.z - actor.size[2] / 2 == pytest.approx(GROUND_TOP)


def test_inserting_from_the_palette(hand, window, document):
    sources = window.insert.sources
    hand.drag(hand.middle(sources[Label.TRUCK]), hand.pixel(5, 3))
    truck = document.actor
    assert truck.label == Label.TRUCK
    assert (*truck.first_pose[:2], abs(truck.first_pose.yaw)) == pytest.approx((5, 3, np.pi), abs=0.2)
    hand.click(hand.middle(sources[Label.TRAFFIC_CONE]))
    hand.move(hand.pixel(18, -4))
    assert len(document.shown.actors) == len(document.scene.actors) + 1
    hand.click(hand.pixel(18, -4))
    assert document.actor.label == Label.TRAFFIC_CONE
    hand.drag(hand.middle(sources[Label.BARRIER]), hand.middle(window.actors))
    hand.click(hand.middle(sources[Label.BARRIER]))
    hand.keys("Esc")
    hand.click(hand.pixel(0, 4))
    assert document.history.count() == 2


def test_bad_placement_shows_during_the_drag(hand, window):
    places = {(21, 3): "overlaps car 2", (16, 12): "off the road", (3, -12.4): "hits an obstacle", (16, -3): None}
    pixels = [above(hand, AHEAD, *place) for place in places]
    hand.press(hand.actor(AHEAD))
    for pixel, warning in zip(pixels, places.values(), strict=True):
        hand.move(pixel)
        assert warnings_shown(window.view).get(AHEAD) == warning
    hand.release(pixels[-1])


def test_duplicate_copy_paste_nudge_and_delete(hand, window, document):
    hand.keys("7")
    hand.click(hand.actor(ONCOMING))
    hand.keys("Ctrl+D")
    assert document.actor.id == 4 and document.actor.shape is street().actors[ONCOMING].shape
    assert not warnings_shown(window.view)
    hand.keys("Ctrl+C")
    hand.move(hand.pixel(-12, 3))
    hand.keys("Ctrl+V")
    before = document.actor.first_pose
    assert before[:2] == pytest.approx((-12, 3), abs=0.2)
    hand.keys("Right", "Right", "Up")
    assert document.actor.first_pose[:2] == pytest.approx((before.x + 0.2, before.y + 0.1))
    assert document.history.count() == 3
    hand.keys("Q")
    assert np.degrees(wrap(document.actor.first_pose.yaw - before.yaw)) == pytest.approx(5)
    hand.keys("Ctrl+A", "Del")
    assert list(document.scene.actors) == [0]
    hand.keys("Del")
    assert "cannot be removed" in window.statusBar().currentMessage()


def test_dragging_the_ego_leaves_the_camera_where_it_is(hand, document):
    landmark = hand.actor(WALKER)
    hand.drag(hand.actor(0), above(hand, 0, -5, 3))
    assert pose(document, 0)[:2] == pytest.approx((-5, 3), abs=0.25)
    assert hand.actor(WALKER) == pytest.approx(landmark)


def test_goal_and_waypoints(hand, window, document):
    hand.click(hand.actor(AHEAD))
    hand.drag(hand.handle("goal"), hand.pixel(30, -2))
    assert document.actor.intent.goal == pytest.approx((30, -2), abs=0.3)
    hand.click(hand.pixel(22, -3), RIGHT)
    [point] = document.actor.intent.waypoints
    assert point.step == pytest.approx(20, abs=1)
    hand.drag(hand.handle("waypoint"), hand.pixel(22, -5))
    [moved] = document.actor.intent.waypoints
    assert (moved.step, moved.x, moved.y) == pytest.approx((point.step, 22, -5), abs=0.3)
    hand.click(hand.handle("waypoint"), RIGHT)
    hand.click(hand.handle("goal"), RIGHT)
    assert document.actor.intent == street().actors[AHEAD].intent
    hand.click(hand.actor(WALKER), RIGHT)
    assert document.selection == Selection.of(WALKER)
    menu = QApplication.activePopupWidget()
    assert window.commands["park"] in menu.actions()
    menu.close()


def test_an_edit_at_a_later_time_keeps_what_came_before(hand, window, document):
    lanes = window.timeline.lanes
    point = window.view.mapFromGlobal(lanes.mapToGlobal(QPoint(round(lanes.x_of(20)), 5)))
    hand.drag((point.x() - 100, point.y()), (point.x(), point.y()))
    assert document.step == 20
    hand.drag(hand.actor(AHEAD), above(hand, AHEAD, 26, -3))
    assert document.scene.stale_from == 20
    assert pose(document, AHEAD, 19) == street().actors[AHEAD].track.at(19)
    assert pose(document, AHEAD, 20).x == pytest.approx(26, abs=0.25)
    assert "motion after 2.0 s" in window.notice.text.text()


def test_background_latents_can_be_moved_removed_and_inserted(hand, window, document):
    hand.keys("4")
    centre = find_latents(document.scene.background, {POLE}).position[0]
    project = window.view.frame.camera.project
    hand.drag(project(centre), project(centre + np.array([-6, 0, 0])))
    [key] = document.selection.latents
    voxels = latent_voxels(document.scene.background, {key})
    assert len(voxels) == 9
    assert voxel_centre(voxels[0, :2]) == pytest.approx((4.2, 8.2))
    assert not len(latent_voxels(document.scene.background, {POLE}))
    hand.keys("Del")
    assert len(document.scene.background.latents) == len(street().background.latents) - 1
    hand.keys("1")
    hand.drag(hand.middle(window.insert.sources[Label.VEGETATION]), hand.pixel(12, 14))
    assert find_latents(document.scene.background, document.selection.latents).origin.tolist() == [Origin.PENDING]
    assert "1 background latent" in window.notice.text.text()


def test_marking_a_region(hand, window, document):
    hand.keys("5")
    hand.drag(hand.pixel(20, -8), hand.pixel(4, 6))
    assert np.array(document.region) == pytest.approx(np.array([(4, -8), (20, 6)]), abs=0.3)
    assert window.notice.inpaint.isVisible()
    hand.keys("Esc")
    assert document.region is None


def test_orbit_pan_zoom_and_focus(hand, window, document):
    view = window.view
    first = view.frame.camera
    hand.drag((100, 300), (200, 320), RIGHT)
    assert view.frame.camera.heading < first.heading and view.frame.camera.pitch > first.pitch
    hand.keys("7")
    before = hand.actor(AHEAD)
    hand.drag((100, 300), (160, 280), Qt.MouseButton.MiddleButton)
    assert hand.actor(AHEAD) - before == pytest.approx((60, -20))
    at, distance = hand.actor(AHEAD), view.frame.camera.distance
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(view, QWheelEvent(QPointF(*at), QPointF(), QPoint(), QPoint(0, 240), *none))
    assert view.frame.camera.distance < distance and hand.actor(AHEAD) == pytest.approx(at)
    hand.click(hand.actor(ONCOMING))
    hand.keys("F")
    assert hand.actor(ONCOMING) == pytest.approx((view.width() / 2, view.height() / 2))
    assert document.scene is street()


def test_the_camera_follows_the_ego_or_stays_in_the_world(hand):
    ego = hand.actor(0)
    hand.keys("End")
    assert hand.actor(0) == pytest.approx(ego)
    landmark = hand.pixel(20, 0)
    hand.keys("C", "Home")
    assert hand.pixel(20, 0) == pytest.approx(landmark)


def test_undoing_two_hundred_random_actions_gives_back_the_first_scene(hand, window, document):
    rng = np.random.default_rng(4)
    # Drawing is not what is tested here, and it would take most of the time.
    window.setUpdatesEnabled(False)

    def somewhere():
        return rng.uniform(60, np.array(window.view.frame.camera.size) - 60)

    def someone():
        seen = [p for p in map(hand.actor, window.view.frame.poses) if (p > 0).all() and (p < (700, 400)).all()]
        return seen[rng.integers(len(seen))] if seen else somewhere()

    keys = [
        "Ctrl+D",
        "Ctrl+C",
        "Ctrl+V",
        "Del",
        "Left",
        "Q",
        "K",
        "P",
        ".",
        ",",
        "Ctrl+Z",
        "Ctrl+Y",
        "1",
        "2",
        "3",
        "4",
    ]
    actions = [
        lambda: hand.drag(someone(), somewhere()),
        lambda: hand.drag(somewhere(), somewhere()),
        lambda: hand.drag(hand.middle(rng.choice(list(window.insert.sources.values()))), somewhere()),
        lambda: window.view.handles and hand.drag(hand.handle(*window.view.handles[-1].name), somewhere()),
        *[lambda: hand.keys(str(rng.choice(keys)))] * 3,
    ]
    for _ in range(200):
        actions[rng.integers(len(actions))]()
    last, steps = document.scene, document.history.index()
    assert steps > 50
    hand.keys(*["Ctrl+Z"] * steps)
    assert document.scene is street() and not document.modified
    fresh = street.__wrapped__()
    assert all(np.array_equal(a.track.poses, fresh.actors[i].track.poses) for i, a in document.scene.actors.items())
    for key, tile in document.scene.background.tiles.items():
        assert np.array_equal(tile.labels, fresh.background.tiles[key].labels)
        assert np.array_equal(tile.latents.position, fresh.background.tiles[key].latents.position)
    hand.keys(*["Ctrl+Y"] * steps)
    assert document.scene is last
