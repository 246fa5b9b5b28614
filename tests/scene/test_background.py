import numpy as np
import pytest

from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import voxel_centre, voxel_index
from tests.samples import background_of, street_labels


def test_lattice_indices_and_centres_are_inverse():
    index = np.random.default_rng(0).integers(-5000, 5000, (50, 3))
    assert (voxel_index(voxel_centre(index)) == index).all()
    assert np.allclose(voxel_centre([0, 0, 0]), [-39.8, -39.8, -0.8])


def test_a_block_comes_back_from_any_place_in_the_lattice():
    labels = np.random.default_rng(0).integers(11, 18, (70, 90, 5)).astype(np.uint8)
    block = Block(labels, (-75, 50, -9), np.ones((70, 90), bool))
    back = Background().pasted(block, Latents.join([])).block((-76, 50), (71, 90))
    assert back.corner == (-76, 50, -9)
    assert (back.labels[1:] == labels).all() and (back.labels[0] == FREE).all()
    assert back.known[1:].all() and not back.known[0].any()


def test_pasting_replaces_one_cell_and_shares_the_other_tiles():
    before = background_of(street_labels())
    patch = Block(np.full((8, 8, 1), ROAD, np.uint8), (8, 8, 5), np.ones((8, 8), bool))
    after = before.pasted(patch, Latents.of_voxels(patch.labels, patch.corner, Origin.GENERATED))
    assert [key for key in before.tiles if after.tiles[key] is not before.tiles[key]] == [(0, 0)]
    assert after.latents_in((8, 8), (8, 8)).label.tolist() == [ROAD]
    assert len(after.latents) == len(before.latents)
    assert after.ground_height(*voxel_centre([12, 12])) == pytest.approx(1.4)


def test_a_cell_has_one_latent_a_class_at_its_centroid():
    labels = np.full((8, 8, 4), FREE, np.uint8)
    labels[:4, :, 0], labels[4:, :, 1], labels[0, 0, 2] = ROAD, Label.SIDEWALK, Label.CAR
    latents = Latents.of_voxels(labels, (0, 0, 0), Origin.RECORDED)
    assert latents.label.tolist() == [ROAD, Label.SIDEWALK]
    assert np.allclose(latents.position, voxel_centre([[1.5, 3.5, 0], [5.5, 3.5, 1]]))
    assert latents.cover.tolist() == [0.5, 0.5]
