from dataclasses import replace

import numpy as np
import pytest

from lw_core import Conditions, Scene
from lw_core.roads.building import open_ends, with_plan
from lw_core.roads.growing import faces_open_country, grown
from lw_core.roads.planning import planned, planned_network
from lw_core.roads.queries import lane_at
from lw_core.scene.background import Background
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import DrawnRoad, RoadPlan, RoadPoint
from lw_core.scene.scene import ROAD_KINDS


def wishes(kind, rng):
    radius = rng.uniform(40, 60) if kind == "roundabout" else np.exp(rng.uniform(np.log(45), np.log(5000)))
    drawn = {"lanes": int(rng.integers(1, 5)), "lane_width": rng.uniform(2.5, 5), "speed_limit": rng.uniform(3, 40)}
    return Conditions(
        kind, **{k: v for k, v in (drawn | {"radius": radius, "signals": True}).items() if rng.random() < 0.4}
    )


def assert_planned(kind, seed):
    rng, side = np.random.default_rng(seed), ("right", "left")[seed % 2]
    conditions = wishes(kind, rng)
    network = planned_network(kind, conditions, side, rng)
    here = lane_at(network, (0, 0), 0.0)
    assert (here.t, np.cos(here.lane.line.heading(here.s))) == pytest.approx((0, 1), abs=0.02)
    assert bool(network.bays) == (kind == "car-park")
    assert len(open_ends(network)) >= {"t-junction": 3, "crossroads": 4, "on-ramp": 3, "off-ramp": 3}.get(kind, 2)


@pytest.mark.parametrize(("signals", "least", "most"), [(None, 3, 10), (False, 0, 0), (True, 20, 20)])
def test_some_crossroads_have_lights_unless_that_is_stated(signals, least, most):
    plans = (planned("crossroads", Conditions(signals=signals), "right", np.random.default_rng(n)) for n in range(20))
    assert least <= sum(plan.junctions[0].control == "signals" for plan in plans) <= most


@pytest.mark.parametrize("kind", ROAD_KINDS)
def test_any_wishes_give_a_network_with_the_ego_in_a_lane(kind):
    for seed in range(6):
        assert_planned(kind, seed)


def test_a_network_grows_out_of_a_rectangle_with_junctions_and_roundabouts():
    conditions, reach = Conditions("crossroads", lanes=1), np.array([420, 420])
    network = planned_network("crossroads", conditions, "right", np.random.default_rng(0))
    scene = Scene(Background(), {}, 0, conditions=conditions, roads=network)
    larger = grown(scene, -reach, reach, lambda x, y: np.random.default_rng([x % 999, y % 999]))
    assert {"priority", "signals", "roundabout"} == {junction.control for junction in larger.junctions.values()}
    assert np.mean([np.abs(end.point[:2]).max() > 420 for end in open_ends(larger)]) > 0.6


def test_the_other_roads_leave_open_country_to_the_one_that_the_ego_takes():
    own, other = (RoadPoint(-100, 0), RoadPoint(0, 0)), (RoadPoint(300, -200), RoadPoint(300, -100))
    network = with_plan(RoadNetwork(), RoadPlan((DrawnRoad(1, own), DrawnRoad(2, other))), "right")
    scene, frontier = (
        Scene(Background(), {}, 0, roads=network),
        min(open_ends(network), key=lambda end: abs(end.point[0])),
    )
    low, high = np.array([200, -120]), np.array([400, 50])
    for kept in (None, frontier):
        larger = grown(scene, low, high, lambda x, y: np.random.default_rng([x % 999, y % 999]), kept)
        assert larger is not network and faces_open_country(replace(scene, roads=larger), frontier) == bool(kept)
