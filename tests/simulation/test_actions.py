import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lw_core as lw
from lw_core import do, when
from lw_core.scene.roads.reference import Link
from lw_core.scene.storyboard import actions as a
from lw_core.scene.storyboard import positions as p
from lw_core.scene.storyboard.story import Entity
from lw_core.simulation.playing import play
from tests.roads.by_hand import network, road
from tests.simulation.stages import INNER, LENGTH, OUTER, WIDE, WIDTH, poses, speeds, stage, told, with_board

ALONE = stage((20, INNER, 10))
PAIR = stage((20, INNER, 10), (60, OUTER, 10))


@pytest.mark.parametrize(("shape", "stretch"), [("linear", 1), ("cubic", 1.5), ("sinusoidal", math.pi / 2)])
def test_a_rate_is_the_peak_rate(shape, stretch):
    scene = told(ALONE, 0, a.SpeedAction(20, a.Dynamics(shape, 2.0, "rate")))
    assert scene.storyboard.outcome.firings[0].end == approx(5 * stretch, abs=0.011)
    assert np.diff(speeds(scene, 0)).max() * 10 == approx(2.0, abs=0.01) and speeds(scene, 0)[-1] == approx(20)


def test_stop_over_a_distance_wait_and_reverse():
    scene = told(ALONE, 0, do.stop(metres=20), do.wait(2), do.speed(-2, rate=1))
    x = poses(scene, 0)[:, 0]
    assert x[40:60] == approx(40, abs=0.06) and x[100] == approx(40 - 2 - 4, abs=0.1)
    assert np.abs(poses(scene, 0)[:, 3]).max() == 0


def test_performance_stretches_a_change_but_not_a_step():
    weak = with_board(ALONE, entities=(Entity(0, performance=a.DynamicConstraints(15, 1, 2)),))
    assert speeds(told(weak, 0, do.speed(30, seconds=1)), 0)[[20, 60]] == approx([12.05, 15], abs=0.02)
    assert speeds(told(weak, 0, do.speed(14)), 0)[0] == approx(14)


def test_a_jerk_limited_profile_keeps_its_limits_and_ends_on_time():
    limits = a.DynamicConstraints(50, 5, 5, 2, 2)
    scene = told(ALONE, 0, a.SpeedProfileAction((a.SpeedProfileEntry(18, 6),), "follow", limits))
    assert np.abs(np.diff(speeds(scene, 0), 2)).max() * 100 < 2.01 and speeds(scene, 0)[60:] == approx(18, abs=0.01)
    soonest = told(ALONE, 0, a.SpeedProfileAction((a.SpeedProfileEntry(0),), "position", limits))
    assert soonest.storyboard.outcome.firings[0].end == approx(2)


def test_a_lane_change_has_its_sideways_speed_and_ends_in_the_middle():
    scene = told(PAIR, 1, do.change_lane("left", rate=1.5))
    y = poses(scene, 1)[:, 1]
    assert np.diff(y).max() * 10 == approx(1.5, abs=0.01) and y[-1] == approx(INNER)
    assert speeds(scene, 1) == approx(10, abs=0.01)
    x, y = poses(told(PAIR, 1, do.change_lane(lw.EGO, metres=30)), 1)[:, :2].T
    assert np.interp([67.5, 75, 90], x, y) == approx([-3.5 - 1.75 * math.sqrt(0.5), -3.5, INNER], abs=0.01)


def test_left_is_the_drivers_left_in_the_other_direction_and_beyond_the_middle():
    scene = told(stage((20, INNER, 0), (500, 1.75, 10, math.pi)), 1, do.change_lane("left"))
    assert poses(scene, 1)[-1, :2] == approx([400.25, INNER], abs=0.05)


def test_a_lane_that_is_not_there_is_a_missed_order():
    scene = told(PAIR, 1, a.LaneChangeAction(-7, a.Dynamics("linear", 2)))
    (miss,) = lw.missed_orders(scene)
    assert miss.kind == "action" and "no lane 5 to its right" in miss.text


@pytest.mark.parametrize("limits", [None, a.DynamicConstraints(0.25, 1, 1)])
def test_a_lateral_distance_is_reached_within_its_limits(limits):
    scene = told(PAIR, 1, a.LateralDistanceAction(0, 0.4, constraints=limits), seconds=15)
    y = poses(scene, 1)[:, 1]
    assert y[-1] == approx(INNER - WIDTH - 0.4, abs=0.01)
    assert not limits or np.abs(np.diff(y)).max() * 10 == approx(0.25)


def test_a_continuous_lane_offset_shadows_the_other():
    scene = lw.add_event(stage((20, INNER, 10), (60, INNER, 10)), 0, when.at(3), a.LaneOffsetAction(0.8, "cubic", 1))
    assert poses(told(scene, 1, a.LaneOffsetAction(-0.3, "step", None, 0, True)), 1)[[20, -1], 1] == approx(
        [-2.05, -1.25]
    )


def test_a_gap_is_kept_behind_one_who_slows():
    scene = lw.add_event(stage((80, INNER, 15), (20, INNER, 15)), 0, when.at(8), do.speed(8, rate=2))
    scene = told(scene, 1, do.keep_gap(seconds=2), seconds=25)
    assert poses(scene, 0)[-1, 0] - poses(scene, 1)[-1, 0] - LENGTH == approx(16, abs=0.05)


@pytest.mark.parametrize("speed", [None, 4.0])
@pytest.mark.parametrize("slows", [False, True])
def test_two_arrive_together_even_if_the_master_slows(speed, slows):
    scene = stage((20, INNER, 10), (80, -20, 0, math.pi / 2))
    scene = lw.add_event(scene, 0, when.at(1), do.speed(7 if slows else 10, rate=3))
    scene = told(scene, 1, do.meet(lw.EGO, (80, INNER), speed=speed))
    step = np.interp(80, poses(scene, 0)[:, 0], np.arange(scene.steps))
    assert scene.actors[1].track.at(step).y == approx(INNER, abs=0.05)
    assert speed is None or speeds(scene, 1)[int(step) + 1] == approx(speed)


def test_a_drawn_path_goes_through_its_points_forwards_and_in_reverse():
    points = [(40, 5), (50, 15), (45, 30)]
    track = poses(told(ALONE, 0, do.speed(6) + do.path(points)), 0)
    assert all(np.linalg.norm(track[:, :2] - point, axis=1).min() < 0.31 for point in points)
    assert np.abs(np.diff(np.unwrap(track[:, 3]))).max() < 0.12
    bay = stage((50, -12, 0, -math.pi / 2))
    track = poses(told(bay, 0, do.speed(-2) + do.path([(48, -7), (42, OUTER)], reverse=True), do.speed(0)), 0)
    assert track[-1, :2] == approx([42, OUTER], abs=0.05) and abs(track[-1, 3]) < 0.3 and track[1, 3] < -1.5


def following(shape, **options):
    return a.FollowTrajectoryAction(p.Trajectory(shape), **options)


def test_a_clothoid_and_a_nurbs_give_a_circle():
    arc = p.Clothoid(p.WorldPosition(100, 0, 0.0), 1 / 50, 0, 25 * math.pi)
    corners = [(100, 0, 1), (150, 0, math.sqrt(0.5)), (150, 50, 1)]
    points = tuple(p.ControlPoint(p.WorldPosition(x, y), weight=weight) for x, y, weight in corners)
    for shape in (arc, p.Nurbs(3, points, (0, 0, 0, 1, 1, 1))):
        track = poses(told(ALONE, 0, following(shape, initial_distance_offset=10), seconds=6), 0)[1:]
        angle = (10 + np.arange(1, 61)) / 50
        assert track[:, [0, 1, 3]] == approx(np.c_[100 + 50 * np.sin(angle), 50 - 50 * np.cos(angle), angle], abs=0.01)


def test_timing_is_scaled_and_shifted_and_can_wait():
    line = p.Polyline(
        tuple(p.Vertex(p.WorldPosition(x, INNER), time) for x, time in [(30, 0), (40, 1), (40, 2), (60, 3)])
    )
    for timing, begins in ((a.Timing(False, 2, 1), 2), (a.Timing(True, 2, 1), 1)):
        x = poses(told(ALONE, 0, following(line, timing=timing), when=when.at(1)), 0)[:, 0]
        assert x[begins * 10 + np.array([0, 10, 30, 50, 70])] == approx([30, 35, 40, 50, 70])


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        (p.RelativeWorldPosition(1, 5, 1), (305, 2.75, math.pi)),
        (p.RelativeObjectPosition(1, 5, 1, p.Orientation(0.5, relative=False)), (295, 0.75, 0.5)),
        (p.RelativeRoadPosition(1, 5, 1), (305, 2.75, 0)),
        (p.RelativeLanePosition(1, -1, 5, 0.25), (305, -1.5, 0)),
        (p.RelativeLanePosition(1, 1, 5, 0.5, along_lane=True), (295, 4.75, math.pi)),
        (p.RoadPosition("1", 7, 3), (7, 3, 0)),
        (p.LanePosition("1", 2, 7, 0.5, p.Orientation(0.1)), (7, 5.75, math.pi + 0.1)),
        (p.NetworkPosition("1/0/2", 7, 0.5), (593, 4.75, math.pi)),
        (
            p.RoutePosition(p.Route((p.LanePosition("1", 1, 90), p.LanePosition("1", 1, 9))), 10, 0, 2),
            (80, 5.25, math.pi),
        ),
    ],
)
def test_each_kind_of_position(position, expected):
    x, y, _, yaw, _, _ = poses(told(stage((20, INNER, 0), (300, 1.75, 0, math.pi)), 0, a.TeleportAction(position)), 0)[
        1
    ]
    assert (x, y, math.cos(yaw - expected[2])) == approx((*expected[:2], 1), abs=1e-4)


def test_a_route_changes_lane_for_its_turn():
    roads = network(
        road("1", 0, 0, 0, 100, sections=WIDE, successor=Link("road", "2")),
        road("2", 100, 0, 0, 200, sections=WIDE),
        road(
            "3",
            100,
            0,
            0,
            60,
            "arc",
            (-1 / 40,),
            (replace(WIDE[0], lanes=only_the_outer()),),
            predecessor=Link("road", "1", "end"),
        ),
    )
    scene = stage((20, INNER, 10), roads=roads)
    assert poses(play(scene, 12), 0)[-1, :2] == approx([140, INNER])
    end = poses(told(scene, 0, do.route(p.LanePosition("3", -2, 55)), seconds=12), 0)[-1]
    assert math.dist(end[:2], (100, -40)) == approx(40 + OUTER, abs=0.02) and end[3] < -1


def only_the_outer():
    return tuple(lane if lane.id == -2 else replace(lane, predecessors=()) for lane in WIDE[0].lanes)


def test_an_offset_line_in_a_bend_is_driven_at_the_stated_speed():
    scene = stage((0, -2.75, 10), roads=network(road("1", 0, 0, 0, 150, "arc", (1 / 30,), WIDE)))
    assert speeds(play(scene, 8), 0)[5:] == approx(10, abs=0.03)


def test_entering_leaving_and_starting_late():
    scene = lw.add_event(PAIR, 1, when.at(2), do.enter((200, OUTER, 0.0)), do.wait(3), do.leave())
    for _ in range(2):
        scene = play(scene, 8)
        track = scene.actors[1].track
        assert (track.start, track.stop) == (21, 51) and track.poses[0, 0] == approx(201)
    assert play(lw.remove_event(scene, "event 1"), 3).storyboard.init == PAIR.storyboard.init


def test_a_person_who_faces_across_the_road_walks_across_it():
    assert poses(told(stage((50, -8, 0, math.pi / 2)), 0, do.speed(1.5)), 0)[-1, :2] == approx([50, 7])


def test_a_car_that_reverses_askew_in_its_lane_steers_into_line_without_a_jerk():
    yaws = poses(told(stage((100, INNER, 0, 0.2)), 0, do.speed(-4)), 0)[:, 3]
    assert np.abs(np.diff(yaws)).max() < 0.03 and abs(yaws[-1]) < 0.01
