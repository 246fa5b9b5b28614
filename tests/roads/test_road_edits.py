import math
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import lw_core as lw
from lw_core import Bend, CrossSection, LatentWorldError, RoadPoint, SignalProgram
from lw_core.roads.routes import lanes_behind
from lw_core.scene.surface import on_road
from lw_core.voxels.road_ground import disagreements
from tests.roads.drawn import MOTORWAY, as_logged, bare_scene, built, check_links, driving, road


@pytest.fixture(scope="module")
def tee():
    return lw.add_road(lw.add_road(bare_scene(), [(-60, 0), (60, 0)]), [(0, 0), (0, 50)])


def outlined(edit, scene, *args, **options):
    return bare_scene(edit.outline(scene, *args, **options), scene.side)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "roads.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    check_links(lw.load(tmp_path / "junction.lws").roads)


def test_the_voxels_follow(tee):
    assert not disagreements(tee)
    assert on_road(tee.background, np.array([[0.0, 40.0], [-50.0, 2.0]])).all()
    moved = lw.move_road_point(tee, 2, -1, 25, 45)
    assert on_road(moved.background, np.array([[0.0, 40.0], [22.0, 40.0]])).tolist() == [False, True]
    assert not disagreements(moved)
    assert not on_road(lw.delete_road(moved, 2).background, np.array([22.0, 40.0]))


def test_an_outline_is_the_edits_network(tee):
    outline, whole = lw.set_cross_section.outline(tee, 2, lanes=2), lw.set_cross_section(tee, 2, lanes=2)
    assert list(outline.lanes.values()) == list(whole.roads.lanes.values())
    assert pickle.dumps(lw.set_cross_section)


def test_lengths_and_radii_are_kept():
    points = lw.course((0, 0), 0.0, 50, Bend(200, math.pi / 2), 30, Bend(40, -math.pi))
    (drawn,) = lw.add_road.outline(bare_scene(), points).roads.values()
    assert drawn.length == pytest.approx(80 + 140 * math.pi)
    assert [round(1 / each.parameters[0]) for each in drawn.segments if each.parameters] == [200, -40, -40]
    assert (points[-1].x, points[-1].y) == pytest.approx((330, 230))


def test_points_are_inserted_rounded_and_deleted(tee):
    bent = outlined(lw.set_radius, outlined(lw.insert_road_point, tee, 1, 35, 4), 1, 1, 50.0)
    assert [(point.x, point.radius) for point in bent.roads.plan.roads[0].points] == [(-60, None), (35, 50), (60, None)]
    assert lw.delete_road_point.outline(bent, 1, 1).plan == tee.roads.plan


def test_a_junction_takes_its_setting_along_and_loses_it_with_its_road(tee):
    scene = outlined(lw.set_junction, tee, (3, 3), program=SignalProgram(green=(30, 10), amber=4, all_red=1))
    scene = outlined(lw.set_road, scene, 2, [(40, 0), (40, 50)])
    assert [each.control for each in scene.roads.junctions.values()] == ["signals"]
    assert {each.cycle for each in scene.roads.signals.values()} == {50}
    with pytest.warns(lw.RoadEditWarning, match=r"junction with signals near \(40, 0\) has gone"):
        assert lw.delete_road(scene, 2).roads.plan.junctions == ()


def test_the_main_road_can_be_chosen(tee):
    def signs(network):
        return {tuple(each.stop_line.mean(0)[:2].round(-1)) for each in network.signals.values()}

    assert signs(tee.roads) == {(0, 10)}
    assert (0, 10) not in signs(lw.set_junction.outline(tee, (0, 0), main_road=2))


def test_crossings_bays_and_ramps_come_move_and_go():
    scene = outlined(lw.add_road, bare_scene(), [(0, 0), (500, 0)], CrossSection(**MOTORWAY))
    full = outlined(lw.add_crossing, scene, (20, 1))
    full = outlined(lw.add_bays, full, 1, (30, 12), (55, 12))
    full = outlined(lw.add_ramp, full, 1, (300, -9), "off")
    assert (len(full.roads.crossings), len(full.roads.bays), len(lw.open_ends(full.roads))) == (1, 10, 3)
    moved = outlined(lw.set_road, full, 1, [(0, 40), (500, 40)])
    assert moved.roads.crossings[0].outline[:, 1].mean() == pytest.approx(40)
    assert moved.roads.bays[0].outline[:, 1].min() > 50
    assert max(end.point[1] for end in lw.open_ends(moved.roads) if end.road is None) < 20
    for edit, at in ((lw.remove_crossing, (20, 0)), (lw.remove_bays, (40, 13)), (lw.remove_ramp, (250, -10))):
        full = outlined(edit, full, at)
    assert full.roads.plan == scene.roads.plan


@pytest.mark.parametrize("logged", [False, True])
@pytest.mark.parametrize("x", [-40, 40])
def test_any_road_can_be_extended(logged, x):
    network = built(road(1, (-40, 0), (40, 0), lanes=2, median=2.0))
    longer = lw.extend_road.outline(bare_scene(as_logged(network) if logged else network), (x, 0), [30, Bend(50, 0.5)])
    check_links(longer)
    assert len(lw.open_ends(longer)) == 2
    ends = [lane for lane in driving(longer) if not lane.successors]
    assert sum(lanes_behind(longer, lane, 1000).line.length for lane in ends) == pytest.approx(3 * 135, abs=6)


def test_an_imported_road_is_deleted_up_to_its_junction(tee):
    scene = bare_scene(as_logged(tee.roads))
    left = lw.delete_road.outline(scene, lw.lane_at(scene.roads, (1, 30)).lane.id)
    check_links(left)
    assert len(driving(left)) == 6
    assert not left.signals
    assert all(marking.points[:, 1].max() < 1 for marking in left.markings)


@pytest.mark.parametrize("logged", [False, True])
def test_corrections_outlast_other_edits_and_saving(tee, logged, tmp_path):
    scene = bare_scene(as_logged(tee.roads)) if logged else tee
    west, east, north = (lw.lane_at(scene.roads, at).lane.id for at in ((-30, -2), (30, -2), (2, 30)))
    straight = lw.shortest_way(scene.roads, scene.roads.lanes[west], scene.roads.lanes[east])[1].id
    scene = outlined(lw.delete_lane, scene, straight)
    assert east not in [
        name for each in scene.roads.lanes[west].successors for name in scene.roads.lanes[each].successors
    ]
    scene = outlined(lw.connect_lanes, scene, west, east)
    scene = outlined(lw.set_lane, outlined(lw.reverse_lane, scene, north), east, speed_limit=5.0)
    lw.save(outlined(lw.set_lane, scene, north, kind="parking"), tmp_path / "a.lws")
    network = lw.add_road.outline(lw.load(tmp_path / "a.lws"), [(0, 200), (50, 200)])
    check_links(network)
    assert len(lw.shortest_way(network, network.lanes[west], network.lanes[east])) == 3
    assert (network.lanes[east].speed_limit, network.lanes[north].kind) == (5.0, "parking")
    assert network.lanes[north].line.heading(1.0) == pytest.approx(-math.pi / 2)


def test_lanes_that_are_reversed_in_turn_are_linked_again():
    scene = bare_scene(as_logged(built(road(1, (0, 0), (30, 0), oncoming=0), road(2, (30, 0), (60, 0), oncoming=0))))
    first, second = (lane.id for lane in driving(scene.roads))
    network = lw.reverse_lane.outline(outlined(lw.reverse_lane, scene, first), second)
    assert (network.lanes[first].successors, network.lanes[second].successors) == ((), (first,))


def test_a_road_takes_the_height_of_the_one_that_it_meets():
    scene = outlined(lw.add_road, bare_scene(), [(-100, 0, 10), (100, 0, 20)])
    network = lw.add_road.outline(scene, [(0, 0), (0, 50)])
    assert len(network.junctions) == 1
    check_links(network)


@pytest.mark.parametrize(
    ("edit", "args", "options", "words"),
    [
        ("add_road", ([(0, 90)],), {}, "2 to"),
        ("add_road", (5,), {}, "list of points"),
        ("add_road", ([0, 1],), {}, "an x and a y"),
        ("add_road", ([(0, 90), (math.nan, 1)],), {}, "an x and a y"),
        ("add_road", ([(0, 90), ("a", "b")],), {}, "an x and a y"),
        ("add_road", ([(0, 90), (0, 90)],), {}, "two points in one place"),
        ("add_road", ([(0, 90), (9e5, 90)],), {}, "km"),
        ("add_road", ([(0, 90, 0), (10, 90, 9)],), {}, "grade"),
        ("add_road", ([(0, 90), RoadPoint(50, 90, 3), (50, 150)],), {}, r"near \(50, 90\) is too tight"),
        ("add_road", ([(0, 90), (50, 90)], "wide"), {}, "CrossSection"),
        ("move_road_point", (7, 0, 1, 1), {}, "no drawn road 7"),
        ("move_road_point", (1, 2, 1, 1), {}, "no point 2"),
        ("delete_road_point", (1, 0), {}, "only two points"),
        ("set_radius", (1, 0, 20), {}, "no bend"),
        ("set_cross_section", (1,), {"lanes": 1.5}, "whole lanes"),
        ("set_cross_section", (1,), {"pavement": 2}, "no 'pavement'"),
        ("set_cross_section", (1,), {"speed_limit": 120}, "m/s"),
        ("extend_road", ((0, 300), [20]), {}, "no road stops"),
        ("delete_road", ("none",), {}, "no lane"),
        ("set_junction", ((0, 90), "stop"), {}, "no junction"),
        ("set_junction", ((0, 0), "lights"), {}, "one of"),
        ("set_junction", ((0, 0), "roundabout"), {"radius": 2}, "radius must be"),
        ("set_junction", ((0, 0),), {"program": SignalProgram(green=(0,))}, "green"),
        ("add_crossing", ((0, 90),), {}, "no road to cross"),
        ("remove_crossing", ((0, 0),), {}, "no crossing"),
        ("add_bays", (1, (-3, -5), (3, -5)), {}, "no bay fits"),
        ("add_bays", (1, (20, -5), (50, -5), 45), {}, "radians"),
        ("add_ramp", (1, (30, -5), "on"), {}, "past its end"),
        ("add_ramp", (1, (30, -5), "up"), {}, "'on' or 'off'"),
        ("set_lane", ("1/0/1", "runway"), {}, "one of"),
        ("connect_lanes", ("1/0/-1", "1/0/1"), {}, "no vehicle could turn"),
    ],
)
def test_bad_input_is_refused_in_words(tee, edit, args, options, words):
    with pytest.raises(LatentWorldError, match=words):
        getattr(lw, edit)(tee, *args, **options)
