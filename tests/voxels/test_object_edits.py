import numpy as np
import pytest

import lw_core
from lw_core import Kind, Label, LatentWorldError
from lw_core.evaluation.surroundings import squareness
from lw_core.scene.background_edits import keys_of, remove_latents
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import VOXEL, voxel_centre


@pytest.fixture(scope="module")
def grass():
    return lw_core.empty_scene()


def block(scene):
    return scene.background.block((0, 0), (200, 200))


def voxels(scene, label=Label.MANMADE):
    own = block(scene)
    return voxel_centre(np.argwhere(own.labels == label) + own.corner)


@pytest.mark.parametrize("kind", list(Kind))
def test_an_object_that_is_moved_turned_resized_and_removed_leaves_no_trace(grass, kind):
    scene, number = lw_core.insert_object(grass, kind.text, 10.1, 15.3, yaw=0.4)
    scene = lw_core.resize_object(lw_core.move_object(scene, number, -20, 3, 1.0), number, (5, 3, 2))
    assert lw_core.object_at(scene, -9.9, 18.3) == number and lw_core.object_at(scene, 10.1, 15.3) is None
    own = block(scene)
    expected = Latents.of_voxels(own.labels, own.corner, Origin.GENERATED)
    assert sorted(keys_of(scene.background.latents_in((0, 0), (200, 200)))) == sorted(keys_of(expected))
    assert len(expected) > 625
    assert np.array_equal(block(lw_core.remove_object(scene, number)).labels, block(grass).labels)


def test_a_building_has_the_floor_walls_and_yaw_of_its_box(grass):
    scene, _ = lw_core.insert_object(grass, "building", 5, 20, yaw=0.5, size=(16, 8, 4))
    points = voxels(scene)
    floor = points[points[:, 2] < 0.2, :2]
    assert len(floor) * VOXEL**2 == pytest.approx(16 * 8, rel=0.02)
    assert floor.mean(0) == pytest.approx((5, 20), abs=0.05)
    dx, dy = np.linalg.eigh(np.cov(floor.T))[1][:, 1]
    assert np.arctan(dy / dx) == pytest.approx(0.5, abs=0.01)
    assert points[:, 2].max() + VOXEL / 2 == pytest.approx(4.2)
    assert squareness(block(scene))[0] > 0.75


def test_removing_one_of_two_that_overlap_leaves_the_other_whole(grass):
    one, _ = lw_core.insert_object(grass, "building", 5, 20)
    both, second = lw_core.insert_object(one, "building", 9, 22, yaw=0.7)
    assert np.array_equal(voxels(lw_core.remove_object(both, second)), voxels(one))


def test_a_road_takes_away_the_whole_of_what_it_runs_into(grass):
    scene, _ = lw_core.insert_object(grass, "building", 0, 8, size=(20, 14, 5))
    scene, spared = lw_core.insert_object(scene, "tree", 0, -20)
    scene = lw_core.add_road(scene, [(-35, 0), (35, 0)])
    assert scene.background.objects.id.tolist() == [spared] and not len(voxels(scene))
    with pytest.raises(LatentWorldError, match="would stand on the road"):
        lw_core.insert_object(scene, "building", 0, 8, size=(20, 14, 5))


def test_an_object_that_loses_a_latent_becomes_plain_latents(grass):
    scene, _ = lw_core.insert_object(grass, "building", 5, 20)
    latents = scene.background.latents
    cut = remove_latents(scene, keys_of(latents[latents.label == Label.MANMADE])[:1])
    assert not len(cut.background.objects) and 0 < len(voxels(cut)) < len(voxels(scene))


def test_a_file_keeps_objects_and_bare_ground(grass, tmp_path):
    scene, _ = lw_core.insert_object(lw_core.add_road(grass, [(0, 0), (150, 0)]), "hedge", 5, 20, yaw=0.3)
    lw_core.save(scene, tmp_path / "a.lws")
    again = lw_core.load(tmp_path / "a.lws").background
    assert np.array_equal(again.objects.table, scene.background.objects.table)
    assert again.bare == scene.background.bare != frozenset()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda scene: lw_core.insert_object(scene, "castle", 0, 0), "not a kind of object"),
        (lambda scene: lw_core.insert_object(scene, "tree", 900, 0), "no ground"),
        (lambda scene: lw_core.insert_object(scene, "tree", float("nan"), 0), "finite"),
        (lambda scene: lw_core.insert_object(scene, "wall", 0, 9, size=(5000, 1, 1)), "0.1 to 100 m"),
        (lambda scene: lw_core.remove_object(scene, 4), "no object 4"),
    ],
)
def test_bad_edits_name_their_cause(grass, call, cause):
    with pytest.raises(LatentWorldError, match=cause):
        call(grass)
