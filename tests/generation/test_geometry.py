import shutil

import numpy as np
import pytest
import torch

import lw_core
from lw_core.assets import ASSETS
from lw_core.generation.level import Level
from lw_core.models.weights import NETWORKS, load_network, save_network
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.track import wrap
from lw_core.voxels.bodies import actor_voxels


def voxels(scene):
    return lw_core.frame(scene, 0).semantics


def test_only_the_edited_actor_gets_new_geometry(street):
    edited = lw_core.insert(street, "truck", 20, 30, 0.3)
    done = lw_core.regenerate(edited, seed=3)
    assert done.background.tiles == street.background.tiles
    assert all(done.actors[number] is street.actors[number] for number in street.actors)
    truck = done.actors[street.next_id]
    assert truck.shape is not None and not truck.stale
    assert truck.first_pose.z - truck.size[2] / 2 == pytest.approx(0.2)


def test_seeds_give_different_sizes_unless_the_size_is_pinned(lane):
    free, pinned = lw_core.insert(lane, "car", 0, 0), lw_core.insert(lane, "bus", 0, 0, size=(18, 2.6, 3.2))
    sizes = [lw_core.regenerate(free, seed=seed).actors[1].size for seed in (1, 2, 3, 1)]
    assert len(set(sizes)) == 3 and sizes[0] == sizes[3]
    bus = lw_core.regenerate(pinned, seed=1).actors[1]
    assert bus.size == (18, 2.6, 3.2)
    assert np.ptp(actor_voxels(bus, bus.first_pose), axis=0) + 1 == pytest.approx([45, 6.5, 8], abs=1)


def test_a_generated_car_lies_along_its_heading(lane):
    car = lw_core.regenerate(lw_core.insert(lane, "car", 3.3, 0.7)).actors[1]
    errors = []
    for yaw in np.radians(np.arange(0, 360, 7)):
        axis = np.linalg.eigh(np.cov(actor_voxels(car, car.first_pose._replace(yaw=yaw))[:, :2].T))[1][:, -1]
        errors.append(np.degrees(abs(wrap(2 * (np.arctan2(axis[1], axis[0]) - yaw))) / 2))
    assert np.quantile(errors, 0.9) < 5 and max(errors) < 12


def test_a_regenerated_background_keeps_its_road_and_differs_by_seed(street):
    one, two = (lw_core.regenerate(street, background=True, seed=seed) for seed in (5, 6))
    road, before = (voxels(scene) == ROAD for scene in (one, street))
    assert (road & before).sum() / (road | before).sum() > 0.93
    assert (voxels(one) != voxels(two)).any()


def test_levelling_a_slope_and_putting_it_back_loses_nothing():
    labels = np.full((64, 64, 12), FREE, np.uint8)
    for x in range(64):
        labels[x, :, x // 16], labels[x, 5, x // 16 + 1 : x // 16 + 6] = ROAD, Label.MANMADE
    corner = (-64, 0, 250)
    ground = Background().pasted(
        Block(labels, corner, np.ones((64, 64), bool)), Latents.of_voxels(labels, corner, Origin.RECORDED)
    )
    level = Level.of(ground, (-8, 0), (8, 8))
    assert (level.labels[:, :, 2] == ROAD).all()
    back = Background().pasted(level.block(level.labels, level.known), level.raised(level.latents))
    assert back.tiles[-1, 0].corner == corner and np.array_equal(back.tiles[-1, 0].labels, ground.tiles[-1, 0].labels)
    assert np.allclose(back.latents.position, ground.latents.position)


def test_encoding_gives_every_latent_features_and_changes_no_voxel(lane):
    encoded = lw_core.encode(lane)
    assert np.isfinite(encoded.background.latents.feature).all()
    assert np.array_equal(voxels(encoded), voxels(lane))


def test_gaussians_turn_with_their_actor(lane):
    scene = lw_core.regenerate(lw_core.insert(lane, "bus", 0, 0))
    along, labels = lw_core.gaussians(scene)
    across, _ = lw_core.gaussians(lw_core.rotate(scene, 1, np.pi / 2))
    bus = labels == Label.BUS
    assert np.allclose(across.centre[bus], along.centre[bus][:, [1, 0, 2]] * [-1, 1, 1], atol=1e-4)
    assert np.array_equal(across.centre[~bus], along.centre[~bus])


def test_a_scene_keeps_its_shapes_under_other_weights(street, tmp_path):
    folder = shutil.copytree(ASSETS, tmp_path / "weights")
    for name in NETWORKS:
        network = load_network(folder, name, torch.device("cpu"))
        next(network.parameters()).data += 0.01
        save_network(network, folder, name)
    other = lw_core.encode(street, models=lw_core.load_models(folder))
    assert other.weights != street.weights
    assert np.array_equal(voxels(other), voxels(street))
    assert not np.array_equal(other.ego.feature, street.ego.feature)
