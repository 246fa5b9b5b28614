import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import lw_core
from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.roads.building import with_plan
from lw_core.roads.queries import lane_at, marking_beside
from lw_core.roads.right_of_way import with_right_of_way
from lw_core.scene.background import Background
from lw_core.scene.roads.network import Area, Lane, Marking, RoadNetwork, Signal
from lw_core.scene.roads.plan import CrossSection, DrawnRoad, JunctionSetting, RoadPlan, RoadPoint
from tests.formats.maps_by_hand import crossroads, load_map, signal
from tests.formats.opendrive_checks import assert_sound, exported, untraced
from tests.samples import far_away, street


def on(roads, side="right"):
    return replace(far_away(street(1)), roads=roads, side=side)


def bare(name, points, successors=(), width=3.5, **more):
    centre = np.array([(x, y, 0.02 * x) for x, y in points], float)
    return Lane(name, "driving", centre, np.full(len(centre), width), successors=tuple(successors), **more)


def logged():
    """Two lanes abreast come to a light. One goes on past a gap and a kink, and one forks and is merged into."""
    turn = [(50 + 10 * np.sin(angle), -13.5 + 10 * np.cos(angle)) for angle in np.linspace(0, np.pi / 2, 9)]
    lanes = [
        bare("a", [(0, 0), (50, 0)], "c", right="b", speed_limit=14.0),
        bare("b", [(0, -3.5), (49.2, -3.5)], "de", left="a", speed_limit=11.0),
        bare("c", [(50, 0), (70, 0)], "f", junction="J"),
        bare("d", [(49.2, -3.5), (70, -3.5)], "g", junction="J"),
        bare("e", [(49.2, -3.5), *turn], "h", junction="J"),
        bare("f", [(70, 0), (90, 0)], "i"),
        bare("g", [(70, -3.5), (90, -4)], "jk", width=3.0),
        bare("h", [(60, -13.5), (60, -40)], "n"),
        bare("n", [(61, -39.8), (61, -60)]),
        bare("i", [(90.5, 0.1), (110, 8)]),
        bare("j", [(90, -4), (120, -5)]),
        bare("k", [(90, -4), (100, -7), (110, -20)]),
        bare("l", [(60, 30), (60, 10)], "m"),
        bare("m", [(60, 10), (60, -13.5)], "h", junction="J"),
    ]
    states = ((0.0, "red"), (2.5, "green"))
    network = RoadNetwork(
        lanes={lane.id: lane for lane in lanes},
        signals={"north": Signal("north", ("a", "b"), np.array([(48, 1.75, 1), (48, -5.25, 1)]), states=states)},
        markings=(
            Marking(np.array([(50, -1.75, 1), (0, -1.75, 0)]), "solid broken", "yellow"),
            Marking(np.array([(0, 20, 0), (9, 25, 0.0)])),
        ),
        areas=(Area("x", "crossing", np.array([(44, 2, 1), (44, -6, 1), (47, -6, 1), (47, 2, 1.0)])),),
    )
    return with_right_of_way(network, "right")


@pytest.mark.parametrize("side", ["right", "left"])
def test_bare_lanes_get_roads_and_junctions_and_keep_what_is_on_them(side, tmp_path):
    network, back = assert_sound(on(logged(), side), tmp_path / "a.xodr")
    twin = {name: lane_at(back, lane.line.position(lane.length * 0.8)).lane for name, lane in network.lanes.items()}
    assert twin["a"].right == twin["b"].id and (twin["a"].speed_limit, twin["b"].speed_limit) == (14, 11)
    assert twin["k"].centre[-1] == pytest.approx(network.lanes["k"].centre[-1], abs=0.01)
    light = back.signals["north"]
    assert set(light.lanes) == {twin["a"].id, twin["b"].id} and light.states == network.signals["north"].states
    assert light.stop_line == pytest.approx(network.signals["north"].stop_line, abs=0.05)
    assert back.crossings[0].outline == pytest.approx(network.crossings[0].outline, abs=1e-3)
    (painted,) = marking_beside(back, twin["a"], 20.0, "right")
    assert (painted.kind, painted.colour) == ("broken solid", "yellow")
    assert back.markings[-1].points == pytest.approx(network.markings[-1].points, abs=1e-3)
    (junction,) = (each for each in back.junctions.values() if each.yields)
    assert set(junction.yields) == {(twin[a].id, twin[b].id) for a, b in network.junctions["J"].yields}


def test_lanes_with_ragged_ends_still_share_a_road(tmp_path):
    lanes = [
        bare("a", [(0, 0), (90, 0)], right="b"),
        bare("b", [(0.5, -3.5), (100, -3.5)], "c", left="a"),
        bare("c", [(100, -3.5), (120, -6)]),
    ]
    network, back = exported(on(RoadNetwork({lane.id: lane for lane in lanes})), tmp_path / "a.xodr")
    inner, outer = (lane_at(back, network.lanes[name].line.position(50.0)).lane for name in "ab")
    assert inner.right == outer.id and inner.length > 80 and untraced(network, back) == untraced(back, network) == []


def test_the_walk_notices_a_moved_lane_and_a_lost_connection():
    network = logged()
    moved = replace(network.lanes["h"], centre=network.lanes["h"].centre + np.array([0.15, 0, 0]))
    unlinked = replace(network.lanes["g"], successors=("j",))
    other = replace(network, lanes={**network.lanes, "h": moved, "g": unlinked})
    assert set(untraced(network, other)) == {("h",), ("e", "h"), ("m", "h"), ("h", "n"), ("g", "k")}


def drawn_town():
    def road(number, *points, **section):
        return DrawnRoad(number, tuple(RoadPoint(*point) for point in points), CrossSection(**section))

    roads = (
        road(1, (-100, 0), (200, 0), (300, 80), lanes=2, oncoming=2, median=2.0, parking=2.2),
        road(2, (0, -100), (0, 200), cycle_lane=1.5),
        road(3, (120, 0), (130, 120), (-90, 120)),
        road(4, (-60, 0), (-70, -90), oncoming=0),
    )
    junctions = (
        JunctionSetting((0, 0), "signals", crossings=True),
        JunctionSetting((0, 120), "roundabout"),
        JunctionSetting((120, 0), "stop"),
    )
    return RoadPlan(roads, junctions)


def test_a_drawn_town_keeps_its_roads(tmp_path):
    network, back = assert_sound(on(with_plan(RoadNetwork(), drawn_town(), "left"), "left"), tmp_path / "a.xodr")
    assert len(back.roads) == len(network.roads) and len(back.markings) >= len(network.markings)
    for name, own in network.signals.items():
        assert (back.signals[name].states, back.signals[name].cycle) == (own.states, own.cycle)
    controls = [sorted(junction.control for junction in each.junctions.values()) for each in (network, back)]
    assert controls[0] == controls[1]


TREE = '<objects><object id="t{}" type="tree" s="5" t="9" zOffset="0" radius="1"/></objects>'


def imported(folder):
    extras = {arm: f"{TREE.format(arm)}<signals>{signal(arm, '1000001', 49)}</signals>" for arm in (1, 2)}
    return load_map(folder, "<!-- surveyed -->", *crossroads(extras), at=(465, 298))


def roads_as_text(path):
    roads = ElementTree.parse(path).iterfind("road")
    return {road.get("id"): ElementTree.canonicalize(ElementTree.tostring(road), strip_text=True) for road in roads}


def test_an_unedited_map_comes_out_as_it_went_in(tmp_path):
    formats.save(imported(tmp_path), tmp_path / "a.lws")
    formats.export(formats.load(tmp_path / "a.lws"), "xodr", tmp_path / "a.xodr")
    assert (tmp_path / "a.xodr").read_bytes() == (tmp_path / "map.xodr").read_bytes()


def test_a_new_limit_and_program_change_only_their_own_elements(tmp_path):
    scene = imported(tmp_path)
    scene = lw_core.set_lane(scene, "3/0/1", speed_limit=8.0)
    light = replace(scene.roads.signals["1"], states=((0.0, "amber"),), cycle=None)
    scene = replace(scene, roads=replace(scene.roads, signals={**scene.roads.signals, "1": light}))
    network, back = exported(scene, tmp_path / "a.xodr")
    before, after = roads_as_text(tmp_path / "map.xodr"), roads_as_text(tmp_path / "a.xodr")
    assert {name for name in before if before[name] != after[name]} <= {"1", "2", "3"}
    assert after["3"].replace('<speed max="8" sOffset="0" unit="m/s"></speed>', "") == before["3"]
    assert back.lanes["3/0/1"].speed_limit == 8 and 'type="tree"' in after["1"]
    assert [back.signals[name].states for name in "12"] == [network.signals[name].states for name in "12"]


@pytest.mark.parametrize(
    ("edit", "touched"),
    [
        (lambda scene: lw_core.delete_lane(scene, "3/0/1"), "3 13 23 43"),
        (lambda scene: lw_core.reverse_lane(scene, "3/0/1"), "3 13 23 43 31 32 34"),
        (lambda scene: lw_core.extend_road(scene, (85, 1.75), [40]), "3 13 23 43 31 32 34"),
    ],
)
def test_an_edited_map_keeps_the_roads_that_were_not_touched(edit, touched, tmp_path):
    assert_sound(edit(imported(tmp_path)), tmp_path / "a.xodr")
    before, after = roads_as_text(tmp_path / "map.xodr"), roads_as_text(tmp_path / "a.xodr")
    assert {"3"} <= {name for name in before if before[name] != after.get(name)} <= set(touched.split())


def test_a_scene_with_no_road_is_told_so(tmp_path):
    with pytest.raises(LatentWorldError, match="no roads"):
        formats.export(replace(on(RoadNetwork()), background=Background()), "xodr", tmp_path / "a.xodr")


def test_the_lanes_export_has_the_whole_network_in_the_sources_coordinates(tmp_path):
    formats.export(replace(imported(tmp_path), steps=451), "lanes", tmp_path / "a.json")
    written = json.loads((tmp_path / "a.json").read_text())
    lanes = {lane["id"]: lane for lane in written["lanes"]}
    assert (
        len(lanes) == 20
        and max(np.linalg.norm(np.diff(x["centre"], axis=0), axis=1).max() for x in lanes.values()) <= 1
    )
    west = lanes["1/0/-1"]
    assert (west["centre"][0], west["centre"][-1]) == ([440, 298.25, 0], [490, 298.25, 0])
    assert [west[key] for key in ("kind", "width", "speed_limit", "left", "right")] == [
        "driving",
        3.5,
        None,
        "1/0/1",
        None,
    ]
    assert west["successors"] == ["12/0/-1", "13/0/-1", "14/0/-1"]
    states = [[0, "green"], [15, "amber"], [18, "red"], [40, "green"], [55, "amber"], [58, "red"]]
    assert written["signals"][0] == {
        "id": "1",
        "lanes": ["1/0/-1"],
        "stop_line": [[489, 300], [489, 296.5]],
        "states": states,
    }
