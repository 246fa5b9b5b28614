"""Networks are drawn, laid as voxels, and inferred again from those alone."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from scipy import ndimage

import lw_core as lw
from lw_core.evaluation.lanes import compared
from lw_core.roads.building import open_ends, with_plan
from lw_core.roads.queries import lane_at
from lw_core.roads.routes import shortest_way
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import CrossSection, DrawnRoad, JunctionSetting, RoadPlan, RoadPoint
from lw_core.voxels.inferring import inferred_network, updated_network
from lw_core.voxels.inferring.evidence import Evidence
from lw_core.voxels.inferring.network import Carriageways
from lw_core.voxels.inferring.scenes import with_flow
from lw_core.voxels.paving import paving
from tests.roads.drawn import bare_scene

STREET, AVENUE = CrossSection(), CrossSection(2, 2)
ALONG, ACROSS = ((-200, 0), (900, 30)), ((25, -200), (15, 300))


def road(number, points, section=STREET):
    return DrawnRoad(number, tuple(RoadPoint(*point) for point in points), section)


PLANS = {
    "street": RoadPlan((road(1, ALONG),)),
    "parking": RoadPlan((road(1, ALONG, CrossSection(parking=2.3)),)),
    "bend": RoadPlan((road(1, ((-200, -10), (30, -10, 45), (60, 200)), AVENUE),)),
    "dual": RoadPlan((road(1, ALONG, CrossSection(3, 3, median=3.0)),)),
    "t-junction": RoadPlan((road(1, ALONG, AVENUE), road(2, ((20, 6), (30, 300))))),
    "crossroads": RoadPlan((road(1, ALONG, CrossSection(2, 2, median=2.5)), road(2, ACROSS))),
    "roundabout": RoadPlan((road(1, ALONG), road(2, ACROSS)), (JunctionSetting((20, 6), "roundabout"),)),
}


@cache
def drawn(kind, side="right", length=304):
    network = with_plan(RoadNetwork(), PLANS[kind], side)
    ground = paving(network, (0, 0), (length, 240)).label
    return network, np.where(ground == FREE, Label.TERRAIN, ground)


def laid(ground, first=0, onto=None):
    labels = np.full((*ground.shape, 3), FREE, np.uint8)
    labels[:, :, 2] = ground
    block = Block(labels, (first, 0, 0), np.ones(ground.shape, bool))
    return (onto or Background()).pasted(block, Latents.of_voxels(labels, block.corner, Origin.RECORDED))


def least_matched(truth, found, background):
    """The lesser of recall and precision."""
    metres = compared(truth, found, background)
    return min(metres[f"{name}, matched"] / metres[name] for name in ("true", "inferred"))


def assert_whole(network):
    for lane in network.lanes.values():
        assert np.isfinite(lane.centre).all() and lane.length > 0 and (lane.width > 0).all()
        assert {lane.left, lane.right} <= {None, *network.lanes} and lane.junction in (None, *network.junctions)
        for name in lane.successors:
            assert network.lanes[name].centre[0] == pytest.approx(lane.centre[-1], abs=1e-6)
    assert {name for each in network.junctions.values() for pair in each.yields for name in pair} <= set(network.lanes)


def assert_ends_at_the_edge(network, ground):
    middle, half = np.array(ground.shape) * 0.2 - 40, np.array(ground.shape) * 0.2
    for lane in (lane for lane in network.lanes.values() if lane.kind == "driving"):
        for point, linked in ((lane.centre[0], network.predecessors[lane.id]), (lane.centre[-1], lane.successors)):
            assert linked or (half - np.abs(point[:2] - middle)).min() == pytest.approx(0.1, abs=0.15)


def driving(y, x=(-30, 70), yaw=0.0):
    return np.array([(along, y + (along + 200) * 30 / 1100, yaw) for along in range(*x)])


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("kind", PLANS)
def test_a_drawn_road_is_found_again_and_runs_to_the_edge(kind, side):
    truth, ground = drawn(kind, side)
    network = inferred_network(background := laid(ground), side)
    assert network.inferred and least_matched(truth, network, background) > 0.9
    assert_whole(network)
    assert_ends_at_the_edge(network, ground)


@pytest.mark.parametrize("kind", ["t-junction", "crossroads", "roundabout"])
def test_every_arm_of_a_junction_leads_to_every_other(kind):
    network = inferred_network(laid(drawn(kind)[1]), "right")
    lanes = [lane for lane in network.lanes.values() if lane.kind == "driving"]
    for entry in (lane for lane in lanes if not network.predecessors[lane.id]):
        for way_out in (lane for lane in lanes if not lane.successors):
            if np.linalg.norm(entry.centre[0] - way_out.centre[-1]) > 20:
                assert shortest_way(network, entry, way_out)
    assert {junction.control for junction in network.junctions.values()} == {
        kind if kind == "roundabout" else "priority"
    }
    assert all(junction.yields for junction in network.junctions.values())


@pytest.mark.parametrize(("kind", "strip", "width"), [("dual", "median", 3.0), ("parking", "parking", 2.3)])
def test_medians_and_parking_show_in_the_open_ends(kind, strip, width):
    truth, network = PLANS[kind].roads[0].section, inferred_network(laid(drawn(kind)[1]), "right")
    ends = open_ends(network)
    assert len(ends) == 2
    for section in (end.section for end in ends):
        assert (section.lanes, section.oncoming) == (truth.lanes, truth.oncoming)
        assert getattr(section, strip) == pytest.approx(width, abs=0.4)


def test_lidar_stripes_shadows_and_specks_change_little():
    (truth, ground), rng = drawn("t-junction"), np.random.default_rng(0)
    reach = np.hypot(*(np.indices(ground.shape) - 100))
    unseen = (reach > 40) & (reach % 5 > 1.5) | (ndimage.gaussian_filter(rng.normal(size=ground.shape), 3) > 0.17)
    ground = np.where(unseen, FREE, np.where(rng.random(ground.shape) < 0.02, Label.SIDEWALK, ground))
    assert least_matched(truth, inferred_network(background := laid(ground), "right"), background) > 0.85


def test_a_driveway_and_a_car_park_get_no_lanes():
    truth, ground = drawn("street")
    ground = ground.copy()
    ground[60:72, 120:145] = ground[180:192, 120:140] = ground[150:230, 140:182] = ROAD
    network = inferred_network(background := laid(ground), "right")
    assert not network.junctions and least_matched(truth, network, background) > 0.98


def test_traffic_shows_a_street_to_be_one_way():
    background = laid(drawn("street")[1])

    def ways(network):
        places = (lane_at(network, driving(y)[50, :2]) for y in (-1.75, 1.75))
        return [round(np.cos(place.lane.line.heading(place.s))) for place in places]

    assert ways(inferred_network(background, "right")) == [1, -1]
    one_way = inferred_network(background, "right", driving(1.75), [driving(-1.75)])
    assert ways(one_way) == [1, 1]
    assert ways(inferred_network(with_flow(background, one_way), "right")) == [1, 1]


@pytest.mark.parametrize("kind", ["street", "dual"])
def test_the_side_is_the_one_that_the_ego_keeps_to(kind):
    carriageways = Carriageways(laid(drawn(kind)[1]))
    assert [carriageways.side(Evidence.of(driving(y, (-8, 13)))) for y in (-2.5, 2.5)] == ["right", "left"]


def test_an_ego_on_open_paving_gets_a_lane_along_its_route():
    network = inferred_network(laid(np.full((304, 240), ROAD)), "right", route := driving(0.0))
    for x, y, _ in route[::10]:
        lane, s, t = lane_at(network, (x, y))
        assert abs(t) < 0.3 and np.cos(lane.line.heading(s)) > 0.99


def test_a_layout_with_no_geometry_is_read_from_its_latents():
    truth, ground = drawn("t-junction")
    latents = laid(ground).latents
    empty = Block(np.full((*ground.shape, 3), FREE, np.uint8), (0, 0, 0), np.ones(ground.shape, bool))
    background = Background().pasted(empty, replace(latents, origin=np.full_like(latents.origin, Origin.PENDING)))
    assert least_matched(truth, inferred_network(background, "right"), background) > 0.85


@pytest.mark.parametrize("label", [FREE, ROAD, Label.TERRAIN])
def test_ground_with_no_kerb_has_no_lanes(label):
    for background in (Background(), laid(np.full((200, 200), label))):
        assert not inferred_network(background, "right").lanes


@pytest.mark.parametrize("seed", range(6))
def test_any_ground_gives_a_whole_network(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(256, 200)), 4 + 3 * seed)
    ground = np.where(np.abs(noise) < 0.5 * noise.std(), ROAD, np.where(noise > noise.std(), FREE, Label.TERRAIN))
    network = inferred_network(before := laid(ground[:160]), "left", driving(0.0))
    assert_whole(network)
    assert_whole(updated_network(network, before, laid(ground[160:], 160, before), "left"))


@pytest.mark.parametrize(("kind", "step"), [("dual", 96), ("crossroads", 48), ("roundabout", 64)])
def test_new_ground_carries_the_lanes_on_and_leaves_far_ones_alone(kind, step):
    truth, ground = drawn(kind, length=480)
    network = inferred_network(background := laid(ground[:96]), "right")
    for first in range(96, len(ground), step):
        far = [lane for lane in network.lanes.values() if lane.centre[:, 0].max() < first * 0.4 - 40 - 85]
        before, background = background, laid(ground[first : first + step], first, background)
        network = updated_network(network, before, background, "right")
        assert all(network.lanes[lane.id] is lane for lane in far)
    assert far and least_matched(truth, network, background) > 0.9
    assert_whole(network)
    assert_ends_at_the_edge(network, ground)
    assert updated_network(network, background, background, "right") is network


@pytest.mark.parametrize("change", ["limit", "reverse", "delete"])
def test_new_ground_leaves_a_correction_as_it_is(change, tmp_path):
    _, ground = drawn("street")
    before = laid(ground[:160])
    scene = bare_scene(inferred_network(before, "right"))
    lane = lane_at(scene.roads, (20, 4)).lane
    edit = {"limit": partial(lw.set_lane, speed_limit=5.0), "reverse": lw.reverse_lane, "delete": lw.delete_lane}
    lw.save(edit[change](scene, lane.id), tmp_path / "a.lws")
    corrected = lw.load(tmp_path / "a.lws").roads
    network = updated_network(corrected, before, laid(ground[160:], 160, before), "right")
    assert_whole(network)
    assert lane_at(network, (60, 5))
    if change == "delete":
        assert not lane_at(network, lane.line.position(lane.length - 5)[:2], reach=1.0)
    else:
        assert np.array_equal(network.lanes[lane.id].centre, corrected.lanes[lane.id].centre)
    if change == "limit":
        assert network.lanes[lane.id].speed_limit == 5.0
        assert_ends_at_the_edge(network, ground)


def test_new_ground_leaves_a_drawn_road_as_it_is():
    network, ground = drawn("street")
    before = laid(ground[:160])
    assert updated_network(network, before, laid(ground[160:], 160, before), "right").lanes == network.lanes


def test_a_roundabout_that_the_edge_cuts_still_runs_one_way():
    truth, ground = drawn("roundabout")
    network = inferred_network(background := laid(ground[:168]), "right")
    assert {junction.control for junction in network.junctions.values()} == {"roundabout"}
    assert least_matched(truth, network, background) > 0.75
