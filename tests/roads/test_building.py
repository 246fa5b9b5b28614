import math
from dataclasses import replace

import numpy as np
import pytest

import lw_core as lw
from lw_core.errors import LatentWorldError
from lw_core.roads.building import open_ends, sketch, with_plan
from lw_core.roads.queries import lane_at, marking_beside
from lw_core.roads.routes import lanes_ahead, shortest_way, turning
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import DrawnBays, DrawnRamp, JunctionSetting, RoadPlan, SignalProgram
from tests.formats.test_opendrive_writing import assert_sound
from tests.roads.drawn import MOTORWAY, as_logged, bare_scene, built, check_links, driving, road
from tests.roads.random_plans import chain, check_network, motorway, scribble, seeded, star

MAIN, SIDE, ACROSS = road(1, (-80, 0), (80, 0)), road(2, (0, 0), (0, 60)), road(2, (0, -60), (0, 60))


def way(network, start, goal):
    return shortest_way(network, lane_at(network, start).lane, lane_at(network, goal).lane)


def seeds(request, few):
    return range(few * (10 if request.config.getoption("--long") else 1))


@pytest.mark.parametrize(("kind", "count"), [(star, 30), (chain, 6), (motorway, 3)])
def test_random_plans_give_sound_networks(request, kind, count):
    for seed in seeds(request, count):
        check_network(with_plan(RoadNetwork(), *seeded(kind, seed)))


def test_any_scribble_is_sound_or_refused_with_its_place(request):
    sound = 0
    for seed in seeds(request, 60):
        try:
            network = with_plan(RoadNetwork(), *seeded(scribble, seed))
        except LatentWorldError as error:
            assert "near (" in str(error)
        else:
            check_network(network)
            sound += 1
    assert sound > 20


def test_a_drawn_network_exports_soundly(request, tmp_path):
    more = [(kind, seed) for kind in (star, chain, motorway) for seed in range(4)]
    for kind, seed in [(star, 4), *more * request.config.getoption("--long")]:
        plan, side = seeded(kind, seed)
        network, back = assert_sound(bare_scene(with_plan(RoadNetwork(), plan, side), side), tmp_path / "a.xodr")
        assert back.roads.keys() == network.roads.keys()


@pytest.mark.parametrize(("side", "y"), [("right", -1), ("left", 1)])
def test_a_cross_section_lies_where_it_says(side, y):
    drawn = road(1, (0, 0), (50, 0), lanes=2, lane_width=3.0, median=2.0, cycle_lane=1.5, speed_limit=20.0)
    network = built(drawn, side=side)
    own = sorted((y * lane.centre[0, 1], lane.kind) for lane in network.lanes.values() if lane.centre[0, 0] == 0)
    assert own == [(0.5, "median"), (2.5, "driving"), (5.5, "driving"), (7.75, "biking"), (9.75, "sidewalk")]
    inner = lane_at(network, (20, 2.5 * y)).lane
    assert inner.speed_limit == 20
    assert marking_beside(network, inner, 20.0, side)[0].kind == "broken"
    assert sorted(y * edge for edge in sketch(drawn, side).edges) == [-8, -5.5, -4, -1, 0, 1, 4, 7, 8.5, 11]


def test_the_side_road_and_the_turn_across_traffic_give_way():
    network = built(MAIN, SIDE)
    (junction,) = network.junctions.values()
    west, left, out = (
        way(network, *ends)[1].id for ends in (((50, 2), (-50, 2)), ((-50, -2), (2, 40)), ((-2, 40), (50, -2)))
    )
    assert {(left, west), (out, west), (out, left)} <= set(junction.yields)
    assert [(each.kind, each.lanes) for each in network.signals.values()] == [
        ("yield", (lane_at(network, (-2, 40)).lane.id,))
    ]
    walk = lanes_ahead(network, lane_at(network, (50, 4.7), kinds=("sidewalk",)).lane, 500)
    assert walk.line.points[-1, :2] == pytest.approx((4.75, 60))


def test_lights_run_green_amber_and_all_red():
    program = SignalProgram(green=(20, 10), amber=4, all_red=2, offset=5)
    network = built(MAIN, ACROSS, junctions=(JunctionSetting((0, 0), "signals", program=program),))
    main, side = (
        next(each for each in network.signals.values() if lane_at(network, at).lane.id in each.lanes)
        for at in ((-50, -2), (2, -40))
    )
    assert "".join(main.state(time)[0] for time in range(42)) == "g" * 15 + "a" * 4 + "r" * 18 + "g" * 5
    assert "".join(side.state(time)[0] for time in range(42)) == "r" * 21 + "g" * 10 + "a" * 4 + "r" * 7


@pytest.mark.parametrize(("side", "sign"), [("right", 1), ("left", -1)])
def test_a_roundabout_is_driven_round_and_its_entries_give_way(side, sign):
    network = built(MAIN, ACROSS, side=side, junctions=(JunctionSetting((0, 0), "roundabout", radius=20),))
    assert [each.control for each in network.junctions.values()] == ["roundabout"] * 4
    lanes = way(network, (-60, -2 * sign), (-60, 2 * sign))
    ring = np.concatenate([lane.centre for lane in lanes[2:-2]])
    assert np.hypot(ring[:, 0], ring[:, 1]) == pytest.approx(20, abs=0.01)
    assert sum(map(turning, lanes)) == pytest.approx(sign * math.pi, abs=0.3)
    assert [first for first, _ in network.junctions[lanes[1].junction].yields] == [lanes[1].id]


def test_a_ramp_has_its_own_lane_and_taper():
    network = built(road(1, (0, 0), (600, 0), **MOTORWAY), ramps=(DrawnRamp(1, (300, -10), "on", 150.0),))
    (end,) = (each for each in open_ends(network) if each.road is None)
    last = lanes_ahead(network, network.lanes[end.lanes[0]], 1000).lanes[-1]
    assert last.centre[[0, -1], 0] == pytest.approx((300, 450))
    assert last.width[[0, -1]] == pytest.approx((3.5, 0), abs=1e-3)
    assert way(network, end.point, (590, -3))


def test_bays_keep_off_roads_and_each_other():
    aisles = [road(row, (0, y), (50, y), sidewalk=0.0) for row, y in ((1, 0), (2, 14))]
    network = built(*aisles, bays=(DrawnBays(1, (5, 5), (45, 5)), DrawnBays(2, (5, 9), (45, 9))))
    assert len(network.bays) == 16
    assert network.bays[0].outline[:2, :2] == pytest.approx(np.array([(7.5, 3.5), (7.5, 8.5)]))


@pytest.mark.parametrize(
    ("roads", "junctions", "ends"),
    [
        ([MAIN, road(2, (0, -5), (0, 60))], 1, 3),
        ([MAIN, road(2, (0, 5), (0, 60))], 1, 3),
        ([MAIN, road(2, (-6, 0), (-6, 60)), road(3, (6, 0), (6, -60))], 1, 4),
        ([MAIN, road(2, (81, 1), (81, 60))], 0, 2),
        ([road(1, (0, 0), (60, 0), (60, 80), (-60, 80), (-60, 0), (0, 0))], 0, 0),
        ([road(1, (-60, 0), (80, 0), (80, 80), (0, 80), (0, -60))], 1, 2),
        ([road(1, (-60, 0), (80, 0), (80, 80), (0, 80), (0, 0))], 1, 1),
        ([road(1, (-80, 0), (0, 0)), road(2, (0, 0), (80, 0)), road(3, (4, 0), (4, 60))], 1, 3),
    ],
    ids=["past", "short", "staggered", "corner", "circuit", "across itself", "on itself", "by a link"],
)
def test_roads_meet_as_one_would_expect(roads, junctions, ends):
    network = built(*roads)
    check_network(network)
    assert (len(network.junctions), len(open_ends(network))) == (junctions, ends)


def test_a_road_well_above_another_is_a_bridge():
    network = built(MAIN, road(2, (0, -60, None, 6), (0, 60, None, 6)))
    assert (len(network.junctions), len(open_ends(network))) == (0, 4)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (road(2, (0, 0), (80, 20)), r"under 25° near \(0, 0\)"),
        (road(2, (-150, 6), (150, 6)), "overlap|under 25°"),
        (road(2, (0, -60, None, 3), (0, 60, None, 3)), "apart in height"),
        (road(2, (80, 0), (160, 0), oncoming=1, lanes=0), r"no way on near \(\d+, 0\)"),
    ],
)
def test_impossible_plans_are_refused(other, words):
    with pytest.raises(LatentWorldError, match=words):
        built(MAIN, other)


def test_an_edit_keeps_the_ids_and_the_objects_of_what_it_leaves_alone():
    long, far = road(1, (-300, 0), (300, 0)), road(3, (200, 0), (200, 60))
    before = built(long, SIDE, junctions=(JunctionSetting((0, 0), "signals"),))
    after = with_plan(before, replace(before.plan, roads=(long, SIDE, far)))
    kept = [lane for lane in before.lanes.values() if lane.centre[:, 0].max() < 20]
    assert len(kept) > 15
    assert all(after.lanes[lane.id] is lane for lane in kept)


def test_a_later_road_takes_the_whole_taper():
    before = built(MAIN)
    after = built(MAIN, road(2, (80, 0), (200, 0), lanes=2, median=2.0), on=before)
    check_network(after)
    assert all(np.array_equal(after.lanes[name].centre, lane.centre) for name, lane in before.lanes.items())


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("new", [[SIDE], [ACROSS], [SIDE, road(3, (30, 0), (30, -60))], [road(2, (70, 0), (70, 60))]])
def test_a_drawn_road_joins_a_logged_one_and_leaves_it_whole(side, new, tmp_path):
    main = road(1, (-80, -10), (0, 0), (80, 0), lanes=2, median=2.0)
    logged = as_logged(built(main, side=side))
    network, drawn = built(*new, on=logged, side=side), built(main, *new, side=side)
    check_network(network)
    assert (len(network.junctions), len(open_ends(network))) == (len(drawn.junctions), len(open_ends(drawn)))
    lw.save(bare_scene(network, side), tmp_path / "a.lws")
    restored = with_plan(lw.load(tmp_path / "a.lws").roads, RoadPlan(), side)
    assert {name: lane.centre.tolist() for name, lane in restored.lanes.items()} == {
        name: lane.centre.tolist() for name, lane in logged.lanes.items()
    }
    assert (len(restored.markings), restored.roads, restored.signals) == (len(logged.markings), {}, {})


def test_a_junction_can_form_where_a_logged_road_gains_a_lane():
    logged = as_logged(built(road(1, (-80, 0), (-8, 0)), road(2, (-8, 0), (80, 0), lanes=2, speed_limit=8.0)))
    network = built(SIDE, on=logged)
    check_network(network)
    assert way(network, (-2, 50), (70, -5)) and way(network, (-70, -2), (2, 50))


def test_two_roads_can_meet_one_logged_lane_far_apart():
    logged = as_logged(built(road(1, (-100, 0), (200, 0))))
    network = built(SIDE, road(3, (100, 0), (100, 60)), on=logged)
    check_network(network)
    assert way(network, (-2, 50), (102, 50))


def test_a_road_into_a_logged_junction_is_refused():
    with pytest.raises(LatentWorldError, match="imported junction"):
        built(road(1, (0, 0), (0, -60)), on=as_logged(built(MAIN, SIDE)))


def test_ragged_lanes_are_one_open_end_and_a_lane_drop_is_none():
    logged = as_logged(built(road(1, (0, 0), (60, 0), lanes=2, median=4.0, lane_width=3.2)))
    lanes = dict(logged.lanes)
    for lane, short in zip(driving(logged), (0, 3, 7), strict=True):
        lanes[lane.id] = replace(lane, centre=np.minimum(lane.centre, (60 - short, 99, 99)))
    ragged = replace(logged, lanes=lanes)
    (end,) = (each for each in open_ends(ragged) if each.point[0] > 30)
    assert (*end.point, end.heading) == pytest.approx((60, 0, 0.2, 0))
    assert end.section == road(1, lanes=2, median=4.0, lane_width=3.2).section
    longer = with_plan(ragged, RoadPlan((replace(road(1, (60, 0), (100, 0)), section=end.section),)))
    check_links(longer)
    assert way(longer, (5, -7), (95, -7)) and way(longer, (95, 3), (5, 3))
    dropped = replace(lane, centre=np.minimum(lane.centre, (30, 99, 99)))
    assert len(open_ends(replace(logged, lanes={**logged.lanes, lane.id: dropped}))) == 2
