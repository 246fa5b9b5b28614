from dataclasses import replace

import numpy as np
import pytest

import lw_core as lw
from lw_core.scene.actor import Actor
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import voxel_centre
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.track import Track
from lw_core.voxels.paving import paving
from lw_core.voxels.road_ground import disagreements, pave_roads, with_roads
from tests.roads.by_hand import network, road
from tests.roads.drawn import bare_scene


def meadow(origin=Origin.GENERATED):
    """Grass, with a house from x = 8 to 16 and y = -8 to 12."""
    labels = np.full((200, 200, 16), FREE, np.uint8)
    labels[:, :, 2] = Label.TERRAIN
    labels[120:140, 80:130, 2:10] = Label.MANMADE
    labels[121:139, 81:129, 3:] = FREE
    block = Block(labels, (0, 0, 0), np.ones((200, 200), bool))
    ego = Actor(0, Label.CAR, (4.0, 2.0, 1.5), Track.standing(lw.Pose(0, 0, 0.95, 0)))
    return lw.Scene(Background().pasted(block, Latents.of_voxels(labels, (0, 0, 0), origin)), {0: ego}, 1)


def voxels(scene):
    block = scene.background.block((0, 0), (200, 200))
    return block.labels[:, :, 2 - block.corner[2] : 10 - block.corner[2]]


def test_a_ring_is_paved_to_its_radii():
    ring = paving(network(road("a", 0, -20, 0, 40 * np.pi, "arc", (0.05,))), (0, 0), (200, 200))
    x, y = np.moveaxis(voxel_centre(np.moveaxis(np.indices((200, 200)), 0, -1)), -1, 0)
    off = np.abs(np.hypot(x, y) - 20)
    assert (ring.label[off < 3.45] == ROAD).all()
    assert (ring.label[(off > 3.6) & (off < 5.45)] == Label.SIDEWALK).all()
    assert (ring.label[off > 5.6] == FREE).all()
    outer = (off < 3.4) & (np.hypot(x, y) > 20.1)
    assert np.cos(ring.flow - np.arctan2(x, -y))[outer].min() > 0.995


@pytest.mark.parametrize("level", [0.0, 7.0])
def test_of_a_bridge_and_the_road_below_the_nearer_is_kept(level):
    bridge = road("b", 0, -50, np.pi / 2, 100, elevation=np.array([[0.0, 6, 0, 0, 0]]))
    paved = paving(network(road("a", -50, 0, 0, 100), bridge), (0, 0), (200, 200), level)
    assert paved.height[103, 103] == pytest.approx(6 if level else 0.2)


def test_voxels_follow_a_new_road_and_its_removal():
    scene = with_roads(meadow(), network(road("a", -30, 0, 0, 130)))
    assert (voxels(scene)[26:, 92:108, 0] == ROAD).all()
    assert (voxels(scene)[26:, 87:113, 1:] == FREE).all()
    assert (voxels(scene)[120:140, 114, 5] == Label.MANMADE).all(), "the house that was cut is closed again"
    assert scene.background.ground_height(95, 0) == pytest.approx(0.2)
    assert not disagreements(scene)
    assert not (voxels(with_roads(scene, RoadNetwork())) == ROAD).any()


def test_recorded_voxels_stay_under_an_inferred_network_and_the_user_is_told():
    before = meadow(Origin.RECORDED)
    scene = with_roads(before, replace(network(road("a", -30, 0, 0, 30)), inferred=True))
    assert (voxels(scene) == voxels(before)).all()
    assert [round(each.length) for each in disagreements(scene)] == [30, 30]
    assert not disagreements(pave_roads(scene))


def test_paving_closes_the_holes_in_recorded_road():
    labels = np.full((200, 200, 3), FREE, np.uint8)
    labels[::2, :, 2] = ROAD
    block = Block(labels, (0, 0, 0), np.ones((200, 200), bool))
    ground = Background().pasted(block, Latents.of_voxels(labels, block.corner, Origin.RECORDED))
    scene = replace(bare_scene(network(road("street", -40, 0, 0.0, 80))), background=ground)
    seen = np.isfinite(pave_roads(scene).background.block((0, 0), (200, 200)).ground)
    assert seen[:, 92:108].all() and not seen[1::2, :80].any()
