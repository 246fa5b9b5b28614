"""What a script does at the edges of its actions, and where OpenSCENARIO leaves the motion open."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lw_core as lw
from lw_core import do, when
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.storyboard import actions as a
from lw_core.scene.storyboard import conditions as c
from lw_core.scene.storyboard import positions as p
from lw_core.scene.storyboard.story import Entity
from lw_core.simulation.playing import play
from lw_core.simulation.script.lanes import Lanes, Spot
from lw_core.simulation.script.routes import Itinerary
from tests.roads import by_hand
from tests.simulation.stages import INNER, OUTER, STRAIGHT, WIDE, fires, poses, speeds, stage, told, with_board

ALONE = stage((20, INNER, 10))
PAIR = stage((20, INNER, 10), (60, OUTER, 10))


def imported(scene):
    """With entities as a file gives them, each gaining at most 2 m/s² and losing at most 4."""
    limits = a.DynamicConstraints(60, 2, 4)
    entities = tuple(Entity(actor, performance=limits, bound_to_road=True) for actor in scene.actors)
    return with_board(scene, entities=entities)


def polyline(*vertices):
    return p.Trajectory(p.Polyline(tuple(p.Vertex(p.WorldPosition(x, INNER, h), time) for x, h, time in vertices)))


def test_a_leap_at_time_zero_does_not_add_up_on_replays():
    once = told(PAIR, 1, a.LaneChangeAction(1, a.Dynamics(), entity=1))
    assert poses(once, 1)[:2, 1] == approx([OUTER, INNER])
    assert poses(play(play(once, 10), 10), 1) == approx(poses(once, 1))


@pytest.mark.parametrize("time", [0, 0.03, 1.27])
def test_a_trigger_on_the_clock_fires_at_the_next_tick(time):
    assert fires(ALONE, c.SimulationTimeCondition(time, "greaterThan")) == approx(time + 0.01)


def test_the_end_of_the_road_is_seen_at_the_tick():
    assert fires(imported(stage((587.7, INNER, 10))), c.EndOfRoadCondition(1), 0) == approx(2.235, abs=0.011)


@pytest.mark.parametrize("dimension", ["time", "distance"])
def test_a_change_of_speed_in_no_time_is_a_step(dimension):
    assert speeds(told(imported(ALONE), 0, a.SpeedAction(20, a.Dynamics("linear", 0, dimension))), 0) == approx(20)


def test_a_relative_speed_moves_with_the_other_within_the_performance():
    scene = lw.add_event(imported(PAIR), 0, when.at(1), do.speed(30))
    following = speeds(told(scene, 1, a.SpeedAction(0, entity=0, continuous=True), seconds=12), 1)
    assert following[[5, 60, 115]] == approx([10, 20.1, 30], abs=0.05)
    scene = lw.add_event(imported(PAIR), 0, when.at(1), do.speed(8, rate=2))
    assert speeds(told(scene, 1, a.SpeedAction(3, a.Dynamics("linear", 4), entity=0)), 1)[-1] == approx(11)


def test_a_teleport_ends_a_change_of_speed_unless_that_starts_with_it():
    leap = a.TeleportAction(p.WorldPosition(200, INNER, 0.0))
    scene = lw.add_event(ALONE, 0, None, do.speed(20, rate=1))
    assert speeds(told(scene, 0, leap, when=when.at(2)), 0)[-1] == approx(12, abs=0.02)
    assert speeds(told(ALONE, 0, (*do.speed(15, rate=1), leap), when=when.at(2)), 0)[-1] == approx(15)


def test_an_actor_that_is_there_is_not_added_again():
    scene = lw.add_event(PAIR, 1, when.at(1), a.AddEntityAction(1, p.WorldPosition(300, INNER)))
    scene = play(with_board(scene, init=PAIR.storyboard.init), 3)
    assert poses(scene, 1)[-1, 0] == approx(90) and "already" in scene.storyboard.outcome.failures[0].text


def test_an_actor_comes_back_at_a_place_relative_to_where_it_left():
    scene = lw.add_event(PAIR, 1, when.at(1), a.DeleteEntityAction(1))
    scene = lw.add_event(scene, 1, when.at(2), a.AddEntityAction(1, p.RelativeRoadPosition(1, 100, 0)))
    scene = play(with_board(scene, init=PAIR.storyboard.init), 3)
    assert poses(scene, 1)[-1, 0] == approx(180, abs=0.3) and not scene.storyboard.outcome.failures


def test_an_entity_changes_lane_no_faster_than_it_drives():
    scene = told(imported(stage((20, INNER, 1))), 0, do.change_lane("right", seconds=1), seconds=6)
    steps = np.linalg.norm(np.diff(poses(scene, 0)[:, :2], axis=0), axis=1)
    assert steps.max() < 0.125 and poses(scene, 0)[-1, 1] == approx(OUTER)


def test_keeping_a_gap_stays_within_the_performance_and_the_jerk():
    limits = a.DynamicConstraints(40, 9, 9, 1, 1)
    scene = told(imported(PAIR), 0, a.LongitudinalDistanceAction(1, 5, constraints=limits), seconds=3)
    assert np.diff(speeds(scene, 0))[[4, 9, 25]] * 10 == approx([0.5, 1, 2], abs=0.04)


def test_keeping_a_gap_does_not_back_away_from_one_that_stands():
    scene = told(stage((20, INNER, 15), (50, INNER, 0)), 0, do.keep_gap(1, metres=15))
    assert np.diff(poses(scene, 0)[:, 0]).min() == approx(0)


def test_an_offset_from_itself_is_taken_once():
    scene = told(ALONE, 0, a.LaneOffsetAction(1, "linear", 1.5, entity=0, continuous=True))
    assert poses(scene, 0)[[10, 20, 100], 1] == approx([INNER + 0.5, INNER + 1, INNER + 1])


def test_an_offset_from_another_is_to_its_left():
    oncoming = stage((300, -INNER, 10, math.pi), (280, -INNER, 10, math.pi))
    assert poses(told(oncoming, 1, a.LaneOffsetAction(1, entity=0)), 1)[-1, 1] == approx(-INNER - 1)


def test_a_lateral_distance_in_entity_coordinates_needs_no_road_and_adds_no_speed():
    field = stage((0, 0, 10, math.pi / 2), (-9, 0, 10, math.pi / 2), roads=RoadNetwork())
    scene = told(field, 1, a.LateralDistanceAction(0, 3, False, constraints=a.DynamicConstraints(2, 5)))
    assert poses(scene, 1)[-1, 0] == approx(-3, abs=0.01) and speeds(scene, 1) == approx(10, abs=0.01)
    assert np.diff(poses(scene, 1)[:, 0]).max() * 10 == approx(2, abs=0.01)


def test_a_position_by_the_roads_s_faces_along_it():
    scene = told(PAIR, 1, do.speed(0), a.TeleportAction(p.RelativeLanePosition(0, 1, 30)))
    assert poses(scene, 1)[-1, [1, 3]] == approx([-INNER, 0])


def test_a_timed_polyline_is_followed_with_no_jump_in_speed():
    # From 10 m/s the first side ends at 5 m/s, and the second has room to stop in 2 of its 4 s.
    line = polyline((20, None, 0), (35, None, 2), (40, None, 6))
    x = poses(told(imported(ALONE), 0, a.FollowTrajectoryAction(line, a.Timing(), "follow")), 0)[:, 0]
    assert x[[10, 20, 30, 40, 100]] == approx([28.75, 35, 38.75, 40, 40])


def test_reversing_on_stated_headings_goes_back_along_a_trajectory_and_off_its_start():
    line = polyline((100, 0.0, None), (200, 0.0, None))
    scene = told(stage((120, INNER, -5)), 0, a.FollowTrajectoryAction(line, initial_distance_offset=20))
    assert poses(scene, 0)[:, 0] == approx(120 - np.arange(101) / 2)
    assert scene.storyboard.outcome.firings[0].end == approx(4, abs=0.02)


def test_a_control_points_time_is_due_where_it_pulls_hardest():
    points = tuple(p.ControlPoint(p.WorldPosition(x, INNER), time) for x, time in ((20, 0), (40, 1), (100, 6)))
    curve = p.Trajectory(p.Nurbs(3, points, (0, 0, 0, 1, 1, 1)))
    x = poses(told(ALONE, 0, a.FollowTrajectoryAction(curve, a.Timing())), 0)[:, 0]
    assert x[[10, 60]] == approx([20 / 4 + 40 / 2 + 100 / 4, 100], abs=0.15)


def forked():
    """Three ways from `start` to `goal`: short through a junction, long and quick through another, and slow."""
    plain = STRAIGHT.lanes["1/0/-1"]

    def lane(name, length, *successors, **facts):
        centre = np.linspace((0, 0, 0), (length, 0, 0), len(plain.centre))
        return replace(
            plain, id=name, centre=centre, successors=successors, left=None, right=None, source=None, **facts
        )

    lanes = [
        lane("start", 10, "shortest", "fastest", "leastIntersections"),
        lane("shortest", 100, "goal", junction="a", speed_limit=10.0),
        lane("fastest", 150, "goal", junction="b", speed_limit=30.0),
        lane("leastIntersections", 200, "goal", speed_limit=10.0),
        lane("goal", 10),
    ]
    return RoadNetwork(lanes={each.id: each for each in lanes})


@pytest.mark.parametrize("strategy", ["shortest", "fastest", "leastIntersections"])
def test_a_route_takes_the_way_that_its_strategy_asks_for(strategy):
    lanes = Lanes.of(network := forked())
    waypoints = [Spot(lanes.path(name), 1.0, 0.0) for name in ("start", "goal")]
    assert Itinerary(lanes, waypoints, strategies=("shortest", strategy)).way[1] is network.lanes[strategy]


@pytest.mark.parametrize(("keeps_lane", "second"), [(False, "middle/0/-1"), (True, "fastest")])
def test_an_entity_that_keeps_its_lane_is_routed_round_a_change_of_lane(keeps_lane, second):
    middle = by_hand.network(by_hand.road("middle", 0.0, 0.0, 0.0, 20.0, sections=WIDE)).lanes
    lanes = {**forked().lanes, **middle}
    lanes["start"] = replace(lanes["start"], successors=("middle/0/-1", "fastest"))
    lanes["middle/0/-2"] = replace(middle["middle/0/-2"], successors=("goal",))
    known = Lanes.of(network := RoadNetwork(lanes=lanes))
    waypoints = [Spot(known.path(name), 1.0, 0.0) for name in ("start", "goal")]
    assert Itinerary(known, waypoints, keeps_lane=keeps_lane).way[1] is network.lanes[second]


def test_a_route_leads_through_a_junction_from_the_oncoming_lane_too():
    scene = lw.add_road(lw.add_road(lw.empty_scene(), [(-80, 0), (80, 0)]), [(0, -80), (0, 80)])
    turning = lw.add_event(stage((-60, INNER, 10), roads=scene.roads), 0, None, do.route((1.75, 60)))
    x, y = poses(told(turning, 0, do.change_lane("left"), when=when.at(0.5)), 0)[-1, :2]
    assert x == approx(-1.75, abs=0.05) and y > 30


def test_a_place_ahead_of_another_is_on_the_route_of_the_actor_that_is_put_there():
    roads = lw.add_road(lw.add_road(lw.empty_scene(), [(-80, 0), (80, 0)]), [(0, -80), (0, 80)]).roads
    scene = lw.add_event(stage((-40, INNER, 0), (-60, INNER, 0), roads=roads), 1, None, do.route((1.75, 60)))
    leap = a.TeleportAction(p.RelativeLanePosition(0, 0, 80, along_lane=True))
    x, y = poses(told(scene, 1, leap, when=when.at(0.5), seconds=1), 1)[-1, :2]
    assert x == approx(1.75, abs=0.05) and y > 30


def test_a_place_on_a_route_by_road_coordinates_faces_along_the_roads_s():
    against_s = p.Route((p.LanePosition("1", 1, 300), p.LanePosition("1", 1, 100)))
    scene = told(stage((20, INNER, 0)), 0, a.TeleportAction(p.RoutePosition(against_s, 50, INNER)), seconds=1)
    assert poses(scene, 0)[-1, [0, 1, 3]] == approx([250, INNER, 0])


def test_a_relative_speed_has_its_direction_on_the_axes_of_the_other():
    crossing = stage((0, 0, 10), (50, -50, 4, math.pi / 2), roads=RoadNetwork())
    for direction, value in (("longitudinal", -4), ("lateral", -10)):
        assert fires(crossing, c.RelativeSpeedCondition(1, value, "equalTo", direction), 0, seconds=1) == 0


def test_the_left_of_another_changes_sides_when_that_turns_round():
    turn = a.TeleportAction(p.WorldPosition(200, INNER, math.pi))
    scene = lw.add_event(stage((200, INNER, 0), (20, OUTER, 10)), 0, when.at(2), turn)
    keep = a.LateralDistanceAction(
        0, 3, freespace=False, continuous=True, displacement="leftToReferencedEntity", coordinate_system="road"
    )
    assert poses(told(scene, 1, keep, seconds=4), 1)[[10, 30], 1] == approx([INNER + 3, INNER - 3])


def test_an_entity_is_at_a_teleports_place_when_that_tick_ends():
    scene = told(imported(ALONE), 0, a.TeleportAction(p.WorldPosition(200, INNER, 0.0)), when=when.at(1), seconds=2)
    assert poses(scene, 0)[-1, 0] == approx(200 + 10 * (1 - 0.01))
