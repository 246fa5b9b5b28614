from dataclasses import replace

import numpy as np
import pytest

from lw_core.errors import LatentWorldError
from lw_core.scene import edits
from lw_core.scene.classes import FREE, GROUND, ROAD, Label
from lw_core.scene.lattice import GRID, voxel_centre, voxel_index
from lw_core.scene.track import Pose, Track
from lw_core.voxels.frames import frame
from tests.samples import background_of, moving, street, street_labels


def seen_from(labels, pose):
    scene = replace(street(1), background=background_of(labels), mount=(0.0, 0.0, 0.0))
    return frame(replace(scene, actors={0: replace(scene.ego, track=Track.standing(pose))}), 0)


def test_the_first_frame_is_the_lattice_and_the_ego_is_not_drawn():
    view = frame(street(), 0)
    assert (np.where(view.instances > 0, FREE, view.semantics) == street_labels()).all()
    assert np.unique(view.instances).tolist() == [0, 1, 2, 5]
    assert (view.semantics[view.instances == 2] == Label.TRUCK).all() and view.inside.all()


def test_a_turned_frame_matches_looking_up_each_voxel():
    labels = np.random.default_rng(0).choice([Label.MANMADE, Label.VEGETATION, FREE], GRID).astype(np.uint8)
    pose = Pose(7.03, -3.01, 0.33, 0.7)
    centres = voxel_centre(np.moveaxis(np.indices(GRID), 0, -1)).reshape(-1, 3)
    index = voxel_index(centres @ pose.matrix()[:3, :3].T + pose[:3])
    within = (index >= 0) & (index < GRID)
    view = seen_from(labels, pose)
    assert (view.semantics.ravel() == np.where(within.all(1), labels[tuple((index * within).T)], FREE)).all()
    assert (view.inside.ravel() == within[:, :2].all(1)).all() and not view.inside.all()


@pytest.mark.parametrize("seed", range(6))
def test_a_thin_sloping_road_has_no_holes_from_a_tilted_ego(seed):
    labels = np.full(GRID, FREE, np.uint8)
    i, j = np.indices(GRID[:2])
    labels[i, j, 5 + (i + j // 2) // 50] = ROAD
    pose = Pose(*np.random.default_rng(seed).uniform([-5, -5, -0.2, -3, -0.02, -0.02], [5, 5, 0.2, 3, 0.02, 0.02]))
    view = seen_from(labels, pose)
    assert ((view.semantics == ROAD).any(2) >= view.inside[:, :, 0]).all()


def test_a_road_in_the_lowest_layer_survives_a_climb():
    labels = np.full(GRID, FREE, np.uint8)
    labels[:, :, 0] = ROAD
    view = seen_from(labels, Pose(1.0, 0.0, 0.5, 0.3, -0.01))
    assert ((view.semantics == ROAD).any(2) == view.inside[:, :, 0]).all()


def test_a_sunken_actor_makes_no_hole_and_does_not_vanish():
    scene = street(1)
    for depth in (0.5, 2.0):
        sunk = replace(scene.actors[1], track=Track(scene.actors[1].track.poses - (0, 0, depth, 0, 0, 0)))
        view = frame(scene.with_actors(sunk), 0)
        assert np.isin(view.semantics[:, :, 2], GROUND).all()
        assert (view.instances[:, :, 3:] == 1).any() and not view.instances[:, :, :3].any()


def test_actors_in_one_place_all_keep_voxels():
    scene = street(1).with_actors(moving(9, Label.CAR, 12, -8, 1.0, 0, 1))
    assert {5, 9, 10} <= set(np.unique(frame(edits.insert(scene, "pedestrian", 12, -8), 0).instances))


def test_a_fractional_step_lies_between_its_neighbours_and_time_has_an_end():
    assert frame(street(), 2.5).to_world[0, 3] == pytest.approx(1.25)
    with pytest.raises(LatentWorldError, match="lasts 1 s"):
        frame(street(), 11)
