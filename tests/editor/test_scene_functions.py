"""The core functions that exist for the window's sake."""

import numpy as np
import pytest

from lw_core.errors import LatentWorldError
from lw_core.scene.background_edits import (
    LatentKey,
    find_latents,
    insert_latent,
    keys_of,
    latent_voxels,
    move_latents,
    remove_latents,
)
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.voxels.mesh import exposed_quads
from tests.editor.stage_set import street

NORMALS = np.array([[-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0], [0, 0, -1], [0, 0, 1]])
POLE = LatentKey(Label.MANMADE, 15, 15)
WALL = {LatentKey(Label.MANMADE, i, 8) for i in (12, 13, 14)}


def voxels_of(scene):
    return scene.background.block((0, 0), (200, 200))


def assert_latents_match_voxels(scene):
    block, latents = voxels_of(scene), scene.background.latents
    expected, shaped = Latents.of_voxels(block.labels, block.corner, Origin.RECORDED), latents.origin != Origin.PENDING
    assert len(set(keys_of(latents))) == len(latents)
    found = dict(zip(keys_of(latents[shaped]), latents.position[shaped].round(6).tolist(), strict=True))
    assert found == dict(zip(keys_of(expected), expected.position.round(6).tolist(), strict=True))


def test_quads_cover_each_exposed_face_once_and_face_outwards():
    labels = np.random.default_rng(0).choice([3, 11, FREE], (7, 6, 5)).astype(np.uint8)
    padded = np.pad(labels, 1, constant_values=FREE)
    exposed = [
        (face, *index, labels[tuple(index)])
        for face, normal in enumerate(NORMALS)
        for index in np.argwhere(labels != FREE)
        if padded[tuple(index + 1 + normal)] == FREE
    ]
    quads, covered = exposed_quads(labels), []
    for corners, label, face in zip(quads.corners, quads.label, quads.face, strict=True):
        assert np.cross(corners[1] - corners[0], corners[2] - corners[1]) @ NORMALS[face] > 0
        inside = corners - NORMALS[face] / 2
        low, high = np.ceil(inside.min(0)).astype(int), np.floor(inside.max(0)).astype(int)
        covered += [(face, *(low + offset), label) for offset in np.ndindex(*(high - low + 1))]
    assert sorted(covered) == sorted(exposed)
    assert len(exposed_quads(np.zeros((9, 8, 7), np.uint8))) == 6


def test_a_shape_moved_across_a_cell_edge_keeps_its_voxels():
    moved, keys = move_latents(street(), WALL, (1.2, 0.8))
    assert len(keys) == 4
    before, after = latent_voxels(street().background, WALL), latent_voxels(moved.background, keys)
    assert sorted(after.tolist()) == sorted((before + np.array([3, 2, 0, 0])).tolist())
    assert_latents_match_voxels(moved)
    assert moved.background.tiles[0, 0] is street().background.tiles[0, 0]


def test_two_of_a_class_in_one_cell_merge():
    moved, keys = move_latents(street(), {POLE}, (-10.0, -19.2))
    assert keys == {LatentKey(Label.MANMADE, 12, 9)}
    merged, keys = move_latents(moved, keys, (0.0, -2.4))
    assert keys < WALL
    assert len(merged.background.latents) == len(street().background.latents) - 1
    assert_latents_match_voxels(merged)


@pytest.mark.parametrize("degrees", [30, 90])
def test_turning_turns_the_voxels(degrees):
    turned, keys = move_latents(street(), WALL, (0, 0), np.radians(degrees))
    columns = latent_voxels(turned.background, keys)[:, :2]
    along = np.linalg.svd(columns - columns.mean(0))[2][0]
    assert np.degrees(np.arctan2(along[1], along[0])) % 180 == pytest.approx(degrees, abs=3)
    assert len(columns) == pytest.approx(240, rel=0.25)
    assert_latents_match_voxels(turned)


def test_turning_a_road_turns_only_its_direction():
    key = LatentKey(ROAD, 12, 11)
    turned, _ = move_latents(street(), {key}, (0, 0), 0.5)
    assert find_latents(turned.background, {key}).yaw == pytest.approx([0.5])
    assert np.array_equal(voxels_of(turned).labels, voxels_of(street()).labels)


def test_an_inserted_latent_is_pending_and_absorbs_the_one_in_its_cell():
    inserted, keys = insert_latent(street(), Label.MANMADE, 9.0, 9.0)
    assert keys == {POLE}
    assert find_latents(inserted.background, keys).origin.tolist() == [Origin.PENDING]
    assert not len(latent_voxels(inserted.background, keys))
    moved, keys = move_latents(inserted, keys, (60.0, 0.0))
    assert find_latents(moved.background, keys).position[0, 0] == pytest.approx(69, abs=0.2)
    assert_latents_match_voxels(moved)


def test_refusals():
    with pytest.raises(LatentWorldError, match="no such"):
        remove_latents(remove_latents(street(), {POLE}), {POLE})
    with pytest.raises(LatentWorldError, match="not a background class"):
        insert_latent(street(), Label.CAR, 0, 0)
    with pytest.raises(LatentWorldError, match="within"):
        move_latents(street(), {POLE}, (float("nan"), 0))
