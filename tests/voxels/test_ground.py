import numpy as np
from scipy import ndimage

from lw_core.scene.background import Background, Block
from lw_core.scene.classes import BACKGROUND, FREE, GROUND, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, ORIGIN, VOXEL, voxel_centre
from lw_core.voxels.ground import GAP_COLUMNS, LEAST_SUPPORT, surface


def speckled(corner=(-13, 70, -3)):
    rng = np.random.default_rng(0)
    labels = np.where(rng.random((30, 21, 7)) < 0.15, rng.integers(0, FREE, (30, 21, 7)), FREE).astype(np.uint8)
    return Block(labels, corner, np.ones((30, 21), bool))


def test_the_ground_is_the_top_of_each_columns_highest_ground_voxel():
    block = speckled()
    expected = np.full(block.known.shape, np.nan)
    for i, j, k in np.argwhere(np.isin(block.labels, GROUND)):
        expected[i, j] = ORIGIN[2] + (block.corner[2] + k + 1) * VOXEL
    assert np.isnan(expected).any() and np.allclose(block.ground, expected, equal_nan=True, atol=1e-6)


def test_a_latent_is_the_centroid_and_the_cover_of_one_class_in_one_cell():
    block, groups = speckled(), {}
    for index in np.argwhere(np.isin(block.labels, BACKGROUND)):
        key = (*((index[:2] + block.corner[:2]) // CELL).tolist(), block.labels[tuple(index)])
        groups.setdefault(key, []).append(index + block.corner)
    latents, keys = Latents.of_voxels(block.labels, block.corner, Origin.RECORDED), sorted(groups)
    assert np.array_equal(np.column_stack([latents.cell, latents.label]), keys)
    assert np.allclose(latents.position, [voxel_centre(np.mean(groups[key], 0)) for key in keys])
    assert np.allclose(latents.cover, [len({(i, j) for i, j, _ in groups[key]}) / CELL**2 for key in keys])


def test_the_known_cells_are_those_with_a_known_column():
    block = speckled()
    background = Background().pasted(block, Latents.join([]))
    expected = np.zeros((12, 14), bool)
    expected[tuple(((np.argwhere(block.known) + block.corner[:2]) // CELL - (-5, 3)).T)] = True
    assert np.array_equal(background.known_cells((-5, 3), (12, 14)), expected)


def test_a_gap_takes_the_vote_of_the_ground_around_it_and_only_low_things_block():
    labels = np.full((90, 80, 10), FREE, np.uint8)
    labels[:, :40, 2], labels[:, 40:, 2] = ROAD, Label.SIDEWALK
    labels[30:60, 25:58, 2] = FREE
    labels[5, 5, 6], labels[6, 6, 7], labels[31, 26, 3] = Label.MANMADE, Label.VEGETATION, Label.MANMADE
    floor, found = labels[..., 2], surface(Block(labels, (0, 0, 0), np.ones((90, 80), bool)))
    votes = np.stack([ndimage.gaussian_filter((floor == label) * 1.0, GAP_COLUMNS) for label in GROUND])
    expected = np.where((floor == FREE) & (votes.sum(0) > LEAST_SUPPORT), np.take(GROUND, votes.argmax(0)), floor)
    expected[31, 26] = FREE
    assert np.array_equal(found.label, expected) and found.label[45, 40] == FREE and found.label[30, 30] == ROAD
    assert np.argwhere(found.blocked).tolist() == [[5, 5], [31, 26]]
