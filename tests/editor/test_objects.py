from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core.scene.classes import Label
from lw_core.scene.objects import Kind
from lw_core.scene.track import Track
from lw_editor.hand import wait_until
from tests.editor.stage_set import WALKER, street


def manmade(scene):
    return sum((tile.labels == Label.MANMADE).sum() for tile in scene.background.tiles.values())


def test_an_object_is_inserted_dragged_resized_turned_and_deleted_whole(hand, window, document):
    before = manmade(document.scene)
    hand.drag(hand.middle(window.insert.objects[Kind.WALL]), hand.pixel(12, 12))
    wall = document.scene.background.objects
    assert wall.position[0, :2] == pytest.approx((12, 12), abs=0.3) and manmade(document.scene) > before + 60
    hand.keys("Esc")
    project, middle = window.view.frame.camera.project, window.view.frame.object_boxes(wall)[0, :3, 3]
    hand.drag(project(middle), project(middle + np.array([-5, 0, 0])))
    assert document.selection.objects == {0}
    assert document.scene.background.objects.position[0, :2] == pytest.approx((7, 12), abs=0.4)
    end = next(handle.point for handle in window.view.handles if handle.name == ("side", 0))
    hand.drag(project(end), project(end + 2 * np.array([np.cos(wall.yaw[0]), np.sin(wall.yaw[0]), 0])))
    assert document.scene.background.objects.size[0, 0] == pytest.approx(12, abs=0.6)
    hand.keys("Q")
    assert abs(np.sin(document.scene.background.objects.yaw - wall.yaw)) == pytest.approx(np.sin(np.radians(5)))
    hand.keys("Del")
    assert manmade(document.scene) == before and not document.selection


def test_a_building_is_not_put_down_on_the_road(hand, window, document):
    refusals = []
    document.refused.connect(refusals.append)
    hand.drag(hand.middle(window.insert.objects[Kind.BUILDING]), hand.pixel(12, 0))
    assert not len(document.scene.background.objects)
    assert "on the road" in refusals[0]


def middle_of(window, number):
    frame = window.view.frame
    return frame.camera.project(frame.object_boxes(frame.scene.background.objects.named([number]))[0, :3, 3])


def test_the_inspector_sets_an_objects_place_heading_and_size(hand, window, document):
    document.open(lw_core.insert_object(street(), "building", 15, 20)[0])
    hand.keys("4")
    hand.click(middle_of(window, 0))
    fields = window.inspector.object
    assert fields.isVisible() and [field.value() for field in fields.box] == [12, 9, 6]
    for field, value in ((fields.place[0], -5), (fields.heading, 30), (fields.box[1], 7)):
        field.setValue(value)
    assert document.scene.background.objects.table[0, 1:7] == pytest.approx([-5, 20, np.radians(30), 12, 7, 6])
    fields.place[1].setValue(0)
    assert fields.place[1].value() == 20 and document.history.count() == 3


def test_a_fence_is_taken_whole_and_a_second_click_singles_out_a_piece(hand, window, document):
    scene = street()
    for x in (0, 4, 8, 20):
        scene, _ = lw_core.insert_object(scene, "fence", x, 12)
    document.open(scene)
    hand.keys("4")
    start = middle_of(window, 1)
    hand.drag(start, start + hand.pixel(4, 16) - hand.pixel(4, 12))
    assert document.selection.objects == {0, 1, 2}
    assert sorted(document.scene.background.objects.position[:, 1]) == pytest.approx([12, 16, 16, 16], abs=0.4)
    hand.click(middle_of(window, 2))
    assert document.selection.objects == {2}
    hand.keys("Del")
    assert sorted(document.scene.background.objects.id) == [0, 1, 3]


def test_first_sight_follows_a_wall_while_it_is_dragged(hand, window, document):
    scene = street()
    poses = scene.actors[WALKER].track.poses.copy()
    poses[:, 0], poses[:, 1], poses[:, 3] = 19.0, np.linspace(-10, -2, len(poses)), np.pi / 2
    scene = replace(scene, actors={0: scene.ego, WALKER: replace(scene.actors[WALKER], track=Track(poses))})
    document.open(lw_core.insert_object(scene, "wall", 17, 16, np.pi / 2, (7, 0.5, 3))[0])

    def first_sight():
        wait_until(lambda: window.live_metrics.current)
        return window.live_metrics.reading.found.ttc_at_first_sight.value

    in_the_open = first_sight()
    hand.keys("4")
    end = window.view.frame.camera.project(np.array([17, -9, 1.7]))
    hand.press(middle_of(window, 0))
    hand.move(end)
    assert document.preview and first_sight() < in_the_open - 1
    hand.keys("Esc")
    hand.release(end)
    assert first_sight() == in_the_open


def test_the_top_view_does_not_turn_with_the_ego(hand, window, document):
    hand.keys("7")
    before = window.view.frame.camera.heading
    document.open(lw_core.place(street(), 0, 0, -3, 0.7))
    assert window.view.frame.camera.heading == before
