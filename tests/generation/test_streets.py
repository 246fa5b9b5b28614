from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import Conditions
from lw_core.evaluation.streets import streets
from lw_core.generation.road_graph import RoadGraph
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Origin
from lw_core.scene.scene import ROAD_KINDS


def voxels(scene):
    return lw_core.frame(scene, 0).semantics


def drawn(*boxes, ring=False):
    road = np.zeros((25, 25))
    for x0, x1, y0, y1 in boxes:
        road[x0:x1, y0:y1] = 1
    if ring:
        radius = np.hypot(*(np.indices(road.shape) - 12))
        road = np.where(radius < 5.5, radius > 3, road)
    return RoadGraph(road, 1 - road)


ALONG, ACROSS = (0, 25, 11, 14), (11, 14, 0, 25)


@pytest.mark.parametrize(
    ("graph", "kind", "stray"),
    [
        (drawn(ALONG), "street", False),
        (drawn((0, 19, 11, 14), (16, 19, 11, 25)), "curve", False),
        (drawn(ALONG, (11, 14, 0, 12)), "t-junction", False),
        (drawn(ALONG, ACROSS), "crossroads", False),
        (drawn(ALONG, ACROSS, ring=True), "roundabout", False),
        (drawn((0, 18, 11, 14)), None, True),
        (drawn(ALONG, (16, 19, 3, 12)), "street", True),
        (drawn(ALONG, (3, 8, 3, 6)), "street", True),
    ],
)
def test_the_road_graph_names_kinds_and_finds_dead_ends(graph, kind, stray):
    assert (graph.kind(), graph.stray().any()) == (kind, stray)


def test_a_seed_always_gives_the_same_scene_and_another_seed_another():
    one, again, other = (lw_core.generate(seed) for seed in (7, 7, 8))
    assert np.array_equal(voxels(one), voxels(again))
    assert (voxels(one) != voxels(other)).mean() > 0.01


def test_each_kind_of_road_is_delivered_whole_with_traffic_on_it():
    figures = streets(lw_core.generate(seed, Conditions(kind)) for seed, kind in enumerate(ROAD_KINDS * 2))
    assert figures["ego on the road %"] == 100 and figures["road leads on %"] > 90 and figures["kind delivered %"] > 80
    assert figures["holes %"] < 0.2 and figures["vehicles overlapping %"] == 0 and figures["actors a scene"] > 6


def test_densities_set_the_number_of_actors():
    def count(traffic, pedestrians):
        scenes = [lw_core.generate(seed, Conditions("street", traffic, pedestrians)) for seed in range(3)]
        walks = [actor.label == Label.PEDESTRIAN for scene in scenes for actor in scene.actors.values() if actor.id]
        return np.array([walks.count(False), walks.count(True)])

    assert (count(0, 0) == 0).all()
    assert (count(1, 1) > 2 * count(0.15, 0.1)).all()


def test_left_hand_traffic_has_the_oncoming_lane_on_the_right():
    for side, sign in (("right", 1), ("left", -1)):
        latents = lw_core.generate(1, Conditions("motorway"), side=side).background.latents
        assert sign * latents.position[np.cos(latents.yaw) < -0.9, 1].mean() > 2


def test_a_layout_has_no_voxels_until_it_gets_geometry():
    layout = lw_core.generate(2, geometry=False)
    assert (layout.background.latents.origin == Origin.PENDING).all()
    assert all((tile.labels == FREE).all() for tile in layout.background.tiles.values())
    done = lw_core.regenerate(layout, seed=4)
    assert (done.background.latents.origin == Origin.GENERATED).all()
    assert ROAD in voxels(done)[100, 100] and all(actor.shape for actor in done.actors.values())


def test_inpainting_changes_only_its_region_and_carries_the_road_through(lane):
    done = lw_core.inpaint(lane, (-8, -20.8), (11.2, 20.8), seed=1)
    before, after = (scene.background.block((0, 0), (200, 200)).labels for scene in (lane, done))
    outside = np.ones((200, 200), bool)
    outside[80:128, 48:152] = False
    assert np.array_equal(after[outside, :1], before[outside]) and (after[outside, 1:] == FREE).all()
    assert (after[80:128, 98:103, 0] == ROAD).all()
    assert set(done.background.latents_in((80, 48), (48, 104)).origin) == {Origin.GENERATED}


def test_added_traffic_leaves_those_who_are_there_alone(lane):
    scene = lw_core.insert(lane, "truck", 5, 0)
    done = lw_core.add_traffic(scene, Conditions(traffic=1.0, pedestrians=0.5), seed=2)
    assert len(done.actors) > 5 and done.actors[1] is scene.actors[1]
    assert streets([replace(done)])["vehicles overlapping %"] == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda scene: lw_core.generate(-1), "seed"),
        (lambda scene: lw_core.generate(0, Conditions("bridge")), "road kind"),
        (lambda scene: lw_core.generate(0, Conditions(traffic=float("nan"))), "density"),
        (lambda scene: lw_core.inpaint(scene, (0, 0), (5000, 9)), "at most"),
        (lambda scene: lw_core.inpaint(scene, (0, 0), (float("nan"), 9)), "finite"),
    ],
)
def test_bad_requests_name_their_cause(lane, call, cause):
    with pytest.raises(lw_core.LatentWorldError, match=cause):
        call(lane)
