from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import Conditions
from lw_core.evaluation.streets import streets
from lw_core.roads.queries import lane_at, locate
from lw_core.roads.routes import lanes_ahead
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Origin
from lw_core.scene.scene import ROAD_KINDS
from lw_core.voxels.road_ground import disagreements


def voxels(scene):
    return lw_core.frame(scene, 0).semantics


def test_a_seed_always_gives_the_same_scene_and_another_seed_another():
    one, again, other = (lw_core.generate(seed) for seed in (7, 7, 8))
    assert np.array_equal(voxels(one), voxels(again))
    assert (voxels(one) != voxels(other)).mean() > 0.01


def test_each_kind_of_road_is_delivered_whole_with_traffic_on_it():
    figures = streets(lw_core.generate(seed, Conditions(kind)) for seed, kind in enumerate(ROAD_KINDS))
    assert figures["ego on the road %"] == 100 and figures["road leads on %"] == 100
    assert figures["with the exits of its kind %"] > 80
    assert figures["holes %"] < 0.2 and figures["vehicles overlapping %"] == 0 and figures["actors a scene"] > 6


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_wishes_are_the_road_that_the_ego_stands_on(side):
    wishes = Conditions("curve", lanes=3, lane_width=3.25, speed_limit=20.0, radius=200.0, signals=True)
    scene = lw_core.generate(4, wishes, side=side)
    here = lane_at(scene.roads, (0, 0), 0.0)
    assert (here.t, here.lane.width[0], here.lane.speed_limit) == pytest.approx((0, 3.25, 20), abs=1e-3)
    across = locate(scene.roads, np.column_stack([np.zeros(400), np.linspace(-30, 30, 400)]), reach=1.0)
    assert len(set(across.lane[across.heading == 0])) == 3 and len(set(across.lane) - {-1}) == 6
    line = lanes_ahead(scene.roads, here.lane, 400).line
    assert abs(60 / (line.heading(here.s + 80) - line.heading(here.s + 20))) == pytest.approx(200, abs=12)
    assert any(signal.kind == "light" for signal in scene.roads.signals.values())
    assert not disagreements(scene)


def test_free_roads_are_inferred_from_what_was_invented():
    scene = lw_core.generate(3, Conditions("street", free_roads=True))
    assert scene.roads.inferred and not scene.roads.plan.roads
    assert abs(lw_core.lane_direction(scene, 0, 0)) < 0.2


def test_outpainting_grows_the_network_and_the_ground_follows_it():
    start = lw_core.generate(1, Conditions("street", traffic=0, pedestrians=0))
    scene = lw_core.animate(lw_core.set_intent(start, 0, lw_core.Intent(speed=14)), 14)
    assert len(scene.roads.plan.roads) > len(start.roads.plan.roads) and not disagreements(scene)
    assert (locate(scene.roads, scene.ego.track.poses[:, :2]).distance < 2).all()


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
        (lambda scene: lw_core.generate(0, Conditions(lanes=0)), "lanes must be from 1 to 6"),
        (lambda scene: lw_core.generate(0, Conditions(lanes=2, free_roads=True)), "free roads"),
        (lambda scene: lw_core.inpaint(scene, (0, 0), (5000, 9)), "at most"),
        (lambda scene: lw_core.inpaint(scene, (0, 0), (float("nan"), 9)), "finite"),
    ],
)
def test_bad_requests_name_their_cause(lane, call, cause):
    with pytest.raises(lw_core.LatentWorldError, match=cause):
        call(lane)
