import numpy as np
import pytest

from lw_core.scene.classes import Label
from lw_core.scene.objects import Kind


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
