import numpy as np
import pytest

from lw_core.roads.queries import lane_direction
from lw_core.scene import edits
from lw_core.scene.background import Block
from lw_core.scene.classes import FREE, GROUND, ROAD, Label
from lw_core.scene.track import wrap
from lw_core.voxels.extraction import Grid
from lw_core.voxels.frame_import import still_scene
from lw_core.voxels.frames import frame
from tests.samples import FLOOR, draw_box, street_labels


def scene_of(labels, side=None):
    return still_scene(Grid(Block(labels, (0, 0, 0), np.ones(labels.shape[:2], bool))), side)


def others(scene):
    return [actor for actor in scene.actors.values() if actor.id]


@pytest.mark.parametrize("degrees", [0, 17, 45, 80, 128, 163])
def test_a_whole_car_gets_its_own_box(degrees):
    labels = street_labels()
    draw_box(labels, Label.CAR, 14.1, -9.3, np.radians(degrees))
    (car,) = others(scene_of(labels))
    assert car.first_pose[:2] == pytest.approx((14.1, -9.3), abs=0.25)
    assert abs(wrap(2 * (car.first_pose.yaw - np.radians(degrees)))) / 2 < np.radians(5)
    assert car.size == pytest.approx((4.6, 1.9, 1.65), abs=0.4)
    assert car.first_pose.z - car.size[2] / 2 == pytest.approx(FLOOR) and car.intent.parked


def test_a_car_seen_from_behind_grows_away_from_the_ego():
    labels = street_labels()
    draw_box(labels, Label.CAR, 20.4, 0, size=(0.8, 1.9, 1.6))
    (car,) = others(scene_of(labels))
    assert (car.first_pose.x, car.first_pose.yaw) == pytest.approx((22.3, 0), abs=0.2) and not car.intent.parked


def test_pieces_join_neighbours_part_and_specks_stay_background():
    labels = street_labels()
    bus = draw_box(labels, Label.BUS, -20, 4)
    labels[48:50][bus[48:50]] = FREE
    draw_box(labels, Label.CAR, 10, 0, size=(9.6, 1.9, 1.6))
    for x in (20, 22.5, 25):
        draw_box(labels, Label.CAR, x, -10, np.pi / 2)
    labels[30, 30:32, 3] = Label.CAR
    draw_box(labels, Label.BARRIER, 0, -4)
    scene = scene_of(labels)
    assert sorted(actor.label.text for actor in others(scene)) == ["bus", *["car"] * 5]
    view = frame(scene, 0)
    assert (view.semantics == labels).all() and not view.instances[30, 30:32].any()


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_side_is_guessed_and_headings_follow_it(side):
    labels, across = street_labels(), 1 if side == "right" else -1
    draw_box(labels, Label.CAR, 15, 0)
    draw_box(labels, Label.CAR, -25, 4)
    scene = scene_of(labels[:, ::across].copy())
    assert scene.side == side
    assert [np.cos(actor.first_pose.yaw) for actor in others(scene)] == pytest.approx([1, -1], abs=0.01)
    assert [np.cos(lane_direction(scene, 30, y * across)) for y in (0, 4)] == pytest.approx([1, -1], abs=0.01)
    assert lane_direction(scene, 0, 20) is None


def test_a_chosen_side_overrides_the_guess():
    assert np.cos(lane_direction(scene_of(street_labels(), "left"), 30, 4)) == pytest.approx(1, abs=0.01)


def test_hidden_ground_shows_only_once_its_actor_has_left():
    labels = street_labels()
    under = draw_box(labels, Label.CAR, 15, 0).any(2)
    labels[under, 2] = FREE
    scene = scene_of(labels)
    assert (frame(scene, 0).semantics == labels).all()
    for edited in (edits.remove(scene, 1), edits.move(scene, 1, -20, 0)):
        assert (frame(edited, 0).semantics[under] == street_labels()[under]).all()
    assert np.isin(frame(edits.rotate(scene, 1, 1.0), 0).semantics[:, :, 2], GROUND).all()
    assert (street_labels()[under, 2] == ROAD).all()


def test_an_empty_grid_is_a_scene_with_an_ego():
    scene = scene_of(np.full_like(street_labels(), FREE))
    assert list(scene.actors) == [0] and (frame(scene, 0).semantics == FREE).all()
