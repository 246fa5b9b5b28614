"""What an edit does to the things that it was not aimed at."""

from dataclasses import replace

import numpy as np
import pytest

import lw_core as lw
from lw_core import CrossSection, LatentWorldError
from lw_core.roads.building.losses import losses
from lw_core.roads.building.numbering import is_inferred
from lw_core.scene.roads.network import Marking
from tests.roads.drawn import MOTORWAY, as_logged, bare_scene, built, check_links, driving, road


def outlined(edit, scene, *args, **options):
    return bare_scene(edit.outline(scene, *args, **options))


def end_of(network, number, point):
    own = next(each for each in network.plan.roads if each.id == number).points[point]
    return own.x, own.y


@pytest.fixture(scope="module")
def town():
    """A roundabout where road 2 ends on road 1, and road 3 carrying road 1 on."""
    scene = bare_scene(built(road(1, (-200, 0), (200, 0)), road(2, (100, -150), (100, 0)), road(3, (200, 0), (400, 0))))
    scene = outlined(lw.set_junction, scene, (100, 0), "roundabout")
    return outlined(lw.add_bays, outlined(lw.add_crossing, scene, (100, -90)), 2, (106, -140), (106, -110))


@pytest.mark.parametrize("y", [-40, 3, 40, 120])
def test_roads_that_end_on_a_moved_one_stay_joined(town, y):
    network = lw.move_road_point.outline(town, 1, -1, 200, y)
    check_links(network)
    assert end_of(network, 2, -1) == pytest.approx((100, 0.75 * y))
    assert end_of(network, 3, 0) == pytest.approx((200, y))
    assert [each.control for each in network.plan.junctions] == ["roundabout"]
    assert len(lw.open_ends(network)) == 3
    assert not losses(town.roads, network)


def test_a_row_of_bays_keeps_its_length_as_its_road_turns(town):
    assert len(lw.move_road_point.outline(town, 2, 0, 20, -150).bays) >= len(town.roads.bays)


def test_a_side_road_follows_a_change_of_height(town):
    network = lw.set_road.outline(town, 1, [(-200, 0, 3.0), (200, 0, 3.0)])
    assert network.plan.roads[1].points[-1].z == pytest.approx(3.0)
    assert len(lw.open_ends(network)) == 3


def test_a_road_that_only_just_reaches_past_follows_too():
    scene = bare_scene(built(road(1, (-200, 0), (200, 0)), road(2, (0, -150), (0, 9))))
    assert len(lw.open_ends(lw.set_road.outline(scene, 1, [(-200, 40), (200, 40)]))) == 3


def test_a_road_from_a_ramp_follows_it():
    scene = outlined(lw.add_road, bare_scene(), [(0, 0), (600, 0)], CrossSection(**MOTORWAY))
    scene = outlined(lw.add_ramp, scene, 1, (300, -9), "off")
    tip = next(end.point for end in lw.open_ends(scene.roads) if end.road is None)
    scene = outlined(lw.extend_road, scene, tip[:2], [150])
    assert len(lw.open_ends(lw.set_road.outline(scene, 1, [(0, 20), (600, 20)]))) == 3


def test_moving_one_side_road_leaves_the_one_opposite():
    roads = road(1, (-200, 0), (200, 0)), road(2, (0, -90), (0, 0)), road(3, (0, 90), (0, 0))
    assert end_of(lw.move_road_point.outline(bare_scene(built(*roads)), 2, -1, 70, 0), 3, -1) == (0, 0)


def test_an_edit_that_would_cut_a_road_off_is_refused(town):
    with pytest.raises(LatentWorldError, match=r"road 2 ends on road 1 near \(100, 0\)"):
        lw.move_road_point.outline(town, 1, -1, 20, 0)


def test_what_an_edit_leaves_no_place_for_is_told(town):
    def told(scene, *move):
        return " ".join(losses(scene.roads, lw.move_road_point.outline(scene, *move)))

    assert told(town, 2, -1, 100, -50) == "the roundabout near (100, 0) has gone"
    assert "row of bays" in told(town, 2, 0, 100, -120)
    turn = next(lane.id for lane in driving(town.roads) if lane.junction)
    assert "has lapsed" in told(outlined(lw.set_lane, town, turn, speed_limit=5.0), 1, -1, 200, 40)


@pytest.fixture(scope="module")
def frame():
    """80 m of a dual carriageway, as inferred."""
    return bare_scene(
        replace(as_logged(built(road(1, (-40, 0), (40, 0), lanes=3, oncoming=3, median=2))), inferred=True)
    )


@pytest.mark.parametrize("x", [-11, 0, 11, 22, 30])
@pytest.mark.parametrize("way", [1, -1])
def test_an_imported_road_takes_a_side_road_and_extensions(frame, x, way):
    scene = outlined(lw.extend_road, frame, (40 * way, 0), [60])
    scene = outlined(lw.add_road, scene, [(x * way, 50), (x * way, 9)])
    network = lw.extend_road.outline(scene, (-40 * way, 0), [60])
    check_links(network)
    assert sum(not lane.successors for lane in driving(network)) == 7
    assert lw.shortest_way(network, lw.lane_at(network, (-90, -6)).lane, lw.lane_at(network, (90, -6)).lane)


@pytest.mark.parametrize("y", [-6, 6])
def test_a_lane_that_an_extension_joins_can_be_reversed_or_deleted(frame, y):
    scene = outlined(lw.extend_road, frame, (40, 0), [60])
    lane, drawn = (lw.lane_at(scene.roads, (x, y)).lane for x in (0, 80))
    assert is_inferred(scene.roads, lane.id) and not is_inferred(scene.roads, drawn.id)
    turned, without = lw.reverse_lane.outline(scene, lane.id), lw.delete_lane.outline(scene, lane.id)
    assert np.array_equal(turned.lanes[lane.id].centre, lane.centre[::-1]) and lane.id not in without.lanes
    for network in (turned, without):
        check_links(network)
        assert len(lw.open_ends(network)) == 2


def test_a_deleted_roads_turns_take_their_paint_along():
    network = as_logged(built(road(1, (-60, 0), (60, 0)), road(2, (0, 0), (0, 50))))
    turns = [lane for lane in driving(network) if lane.junction]
    paint = {lane: Marking(lane.line.position(lane.line.stations, -lane.width / 2), "broken") for lane in turns}
    scene = bare_scene(replace(network, markings=tuple(paint.values())))
    left = lw.delete_road.outline(scene, lw.lane_at(network, (1, 30)).lane.id)
    assert set(left.markings) == {marking for lane, marking in paint.items() if lane.id in left.lanes}
    assert len(left.markings) == 2
