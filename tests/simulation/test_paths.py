"""Paths and meetings, judged by the tracks that playing them gives."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import lw_core as lw
from lw_core import PathPoint, do, when
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.track import turned
from lw_core.simulation.rehearsing import rehearsed, rehearsed_in_part

KMH = 1 / 3.6
LANE = 1.75


@cache
def crossroads(lanes=1):
    scene = lw.add_road(lw.empty_scene(), [(-160, 0), (160, 0)], lw.CrossSection(lanes=lanes))
    scene = lw.add_road(scene, [(0, -160), (0, 160)], lw.CrossSection(lanes=lanes))
    return lw.place(scene, lw.EGO, -80, -LANE, 0)


def with_actor(scene, label, x, y, yaw):
    return lw.insert(scene, label, x, y, yaw), scene.next_id


def passing(track, x, y):
    """The least distance from a place, and the speed there."""
    fine = np.array([track.at(step)[:2] for step in np.arange(track.start, track.stop - 1, 0.02)])
    row = int(np.hypot(*(fine - (x, y)).T).argmin())
    return math.dist(fine[row], (x, y)), track.speed_after(track.start + row // 50)


def crossing(**how):
    scene, car = with_actor(
        lw.set_path(crossroads(), lw.EGO, [(60, -LANE)], speed=40 * KMH), "car", -LANE, 90, -math.pi / 2
    )
    return lw.add_meeting(scene, car, lw.EGO, (-LANE, -LANE), **how), car


def driver(acceleration):
    class Driver:
        def step(self, seen):
            return lw.Controls(acceleration(seen.time), seen.keep_lane())

    return Driver


def impact(scene, striker, struck):
    """The striker's speed, and how far its nose is from the front of the one that it hits, at the first contact."""
    step = lw.criticality(scene).collision.time * 10
    hitting, hit = (scene.actors[each].track.at(step) for each in (striker, struck))
    nose = hitting[:2] + turned([scene.actors[striker].size[0] / 2, 0], hitting.yaw)
    along = scene.actors[struck].size[0] / 2 - turned(nose - hit[:2], -hit.yaw)[0]
    return scene.actors[striker].track.speed_after(int(step)), along


def test_a_path_turns_along_the_lanes_with_its_speeds_and_stops():
    points = [
        PathPoint(-20, -LANE, speed=20 * KMH),
        PathPoint(-LANE, -30, wait=2),
        PathPoint(-LANE, -70, speed=50 * KMH),
    ]
    track = lw.play(lw.set_path(crossroads(), lw.EGO, points, speed=60 * KMH), 30).ego.track
    assert track.speed_after(0) == pytest.approx(60 * KMH, abs=0.01)
    assert passing(track, -20, -LANE) == pytest.approx((0, 20 * KMH), abs=0.1)
    assert passing(track, -LANE, -70) == pytest.approx((0, 50 * KMH), abs=0.13)
    standing = track.poses[:-1][np.hypot(*np.diff(track.poses[:, :2], axis=0).T) < 1e-6]
    assert 19 <= len(standing) <= 20 and math.dist(standing[0, :2], (-LANE, -30)) < 0.01
    assert lw.locate(crossroads().roads, track.poses[:250, :2], track.poses[:250, 3]).distance.max() < 0.03


def test_a_point_in_the_next_lane_is_a_smooth_change_of_lane():
    points = [(-70, -LANE), (-30, -3 * LANE), (60, -3 * LANE)]
    poses = lw.play(lw.set_path(crossroads(2), lw.EGO, points, speed=10), 12).ego.track.poses
    expected = -LANE - LANE * (1 - np.cos(np.pi * ((poses[:, 0] + 70) / 40).clip(0, 1)))
    assert np.abs(poses[:, 1] - expected).max() < 0.1
    assert np.abs(np.diff(poses[:, 3])).max() < 0.03


def test_a_lane_that_ends_beside_its_successor_is_left_smoothly():
    def lane(name, start, end, *successors):
        return lw.Lane(name, "driving", np.array([(*start, 0.0), (*end, 0.0)]), np.full(2, 3.5), None, successors)

    roads = lw.RoadNetwork({"a": lane("a", (0, 0), (60, 0), "b"), "b": lane("b", (60, 1.75), (120, 1.75))})
    poses = lw.play(
        lw.set_path(replace(lw.empty_scene(), roads=roads), lw.EGO, [(90, 1.75)], speed=10), 9
    ).ego.track.poses
    assert poses[-1, 1] == pytest.approx(1.75) and np.abs(poses[:, 3]).max() < 0.1
    assert np.abs(np.diff(poses[:, 1])).max() < 0.1


def test_a_car_reverses_out_and_drives_off():
    scene, car = with_actor(crossroads(), "car", -60, -8, -math.pi / 2)
    points = [PathPoint(-66, -LANE, speed=6 * KMH, reverse=True), PathPoint(-30, -LANE, speed=30 * KMH)]
    track = lw.play(lw.set_path(scene, car, points, wait=1), 16).actors[car].track
    forwards = turned(np.diff(track.poses[:, :2], axis=0), -track.poses[:-1, 3])[:, 0] * 10
    assert not forwards[:9].any() and forwards.min() == pytest.approx(-6 * KMH, abs=0.02)
    assert track.poses[:, 0].min() == pytest.approx(-66, abs=0.02)
    assert np.abs(np.diff(np.unwrap(track.poses[:, 3]))).max() < 0.1
    assert passing(track, -30, -LANE) == pytest.approx((0, 30 * KMH), abs=0.1)


def test_a_trigger_starts_a_path_and_another_action_sets_its_speed():
    scene, walker = with_actor(lw.set_path(crossroads(), lw.EGO, [(-LANE, -60)], speed=10), "pedestrian", -40, -5, 0)
    scene = lw.set_path(scene, walker, [(-40, 5)], speed=2, start=when.within(20, along_road=False))
    played = lw.play(lw.add_event(scene, lw.EGO, when.at(5), do.speed(5)), 20)
    track = played.actors[walker].track
    assert track.at(17)[:2] == (-40, -5) and track.speed_after(30) == pytest.approx(2)
    assert track.at(200)[:2] == pytest.approx((-40, 5), abs=0.01)
    assert played.ego.track.at(200).x == pytest.approx(-LANE, abs=0.02)
    assert played.ego.track.speed_after(190) == pytest.approx(5)


@pytest.mark.parametrize("seed", range(8))
def test_a_meeting_has_its_impact_point_and_speed_after_any_edit(seed):
    rng = np.random.default_rng(seed)
    speed, share = rng.uniform(30, 60) * KMH, rng.uniform(0.1, 0.9)
    scene, car = crossing(speed=speed, impact=share)
    if seed % 2:
        scene = lw.set_start_speed(scene, car, rng.uniform(8, 16))
    scene = lw.set_start_speed(lw.move(scene, lw.EGO, rng.uniform(-120, -80), -LANE), lw.EGO, rng.uniform(6, 11))
    played = lw.play(lw.resize(scene, car, (rng.uniform(4, 6), 2, 1.6)), 24)
    assert impact(played, car, lw.EGO) == pytest.approx((speed, share * scene.ego.size[0]), abs=0.05)
    assert not lw.missed_orders(played)


@pytest.mark.parametrize("miss", [1.5, -0.8])
def test_a_miss_is_the_post_encroachment_time(miss):
    scene, car = crossing(speed=50 * KMH, miss=miss)
    played = lw.play(scene, 14)
    assert lw.report(played)["min_pet"] == pytest.approx(abs(miss), abs=0.02)
    first = [np.abs(played.actors[each].track.poses[:, :2] + LANE).max(1).argmin() for each in (car, lw.EGO)]
    assert (first[0] > first[1]) == (miss > 0)


def test_a_pedestrian_waits_for_the_real_ego():
    scene, walker = with_actor(lw.set_path(crossroads(), lw.EGO, [(60, -LANE)], speed=8), "pedestrian", -20, -6, 0)
    scene = lw.add_meeting(scene, walker, lw.EGO, (-20, -LANE), speed=5 * KMH, impact=0.25)
    played = lw.play(scene, 10)
    step = lw.criticality(played).collision.time * 10
    assert played.actors[walker].track.at(step).y == pytest.approx(-LANE - scene.ego.size[1] / 4, abs=0.02)

    hit = lw.criticality(lw.drive(played, driver(lambda time: -4.0 if time < 1 else 2.0 * (time < 3)))).collision
    assert hit.actor == walker and hit.time > step / 10 + 0.5


def test_a_moving_car_times_itself_by_a_driver_who_is_late():
    scene, car = crossing(speed=50 * KMH)
    played = lw.play(lw.set_start_speed(scene, car, 12), 12)

    driven = lw.drive(played, driver(lambda time: -2.0 * (time < 1)))
    assert impact(driven, car, lw.EGO) == pytest.approx((50 * KMH, scene.ego.size[0] / 2), abs=0.3)
    assert not lw.missed_orders(driven)


def test_the_other_may_be_moved_by_its_own_logic():
    scene, car = crossing(speed=40 * KMH, impact=0.3)
    played = lw.play(lw.add_event(scene, lw.EGO, when.at(2), do.speed(7, rate=2)), 16)
    assert impact(played, car, lw.EGO) == pytest.approx((40 * KMH, 0.3 * scene.ego.size[0]), abs=0.05)


def test_a_rear_end_meeting_happens_at_the_place():
    scene, car = with_actor(lw.set_path(crossroads(), lw.EGO, [(60, -LANE)], speed=8), "car", -140, -LANE, 0)
    played = lw.play(lw.add_meeting(scene, car, lw.EGO, (-30, -LANE), speed=60 * KMH), 10)
    assert played.ego.track.at(lw.criticality(played).collision.time * 10).x == pytest.approx(-30, abs=0.05)
    assert not lw.missed_orders(played)


@pytest.mark.filterwarnings("ignore::lw_core.errors.MissedOrderWarning")
def test_a_meeting_out_of_reach_is_a_missed_order():
    scene, car = crossing(speed=50 * KMH)
    [miss] = lw.missed_orders(lw.play(lw.set_start_speed(lw.move(scene, lw.EGO, -15, -LANE), car, 10), 10))
    assert miss.kind == "meeting" and "late" in miss.text and miss.size > 1


@pytest.mark.parametrize("start", [15, 150])
def test_the_start_can_be_moved_to_where_one_speed_is_on_time(start):
    scene, car = crossing(speed=50 * KMH)
    played = lw.play(lw.start_for_meeting(lw.move(scene, car, -LANE, start), "meeting 1"), 9)
    assert np.hypot(*played.actors[car].track.velocities().T) == pytest.approx(50 * KMH, abs=0.01)
    assert impact(played, car, lw.EGO) == pytest.approx((50 * KMH, scene.ego.size[0] / 2), abs=0.05)


def test_numbers_can_be_parameters_and_survive_saving_and_export(tmp_path):
    scene, car = crossing()
    scene = lw.set_parameters(scene, {"kmh": 50, "door": 0.4}, declare=True)
    scene = lw.change_meeting(scene, "meeting 1", speed="${$kmh / 3.6}", impact="$door")
    lw.save(scene, tmp_path / "a.lws")
    played = lw.play(lw.set_parameters(lw.load(tmp_path / "a.lws"), {"kmh": 36, "door": 0.75}), 10)
    assert impact(played, car, lw.EGO) == pytest.approx((10, 0.75 * scene.ego.size[0]), abs=0.05)
    with pytest.warns(lw.MissedOrderWarning):
        notes = lw.export(played, "xosc", tmp_path / "a.xosc")
    assert len(notes) == 1 and "door, kmh" in notes[0]
    back = lw.load(tmp_path / "a.xosc")
    assert impact(back, car, lw.EGO) == pytest.approx((10, 0.75 * scene.ego.size[0]), abs=0.05)


@pytest.mark.parametrize("points", [[(-LANE, -60)], [PathPoint(-12, -LANE, wait=1), PathPoint(LANE, 40, wait=0)]])
def test_a_vehicle_with_no_speed_slows_for_a_bend(points):
    poses = lw.play(lw.set_path(crossroads(), lw.EGO, points), 25).ego.track.poses
    speeds, turns = np.hypot(*np.diff(poses[:, :2], axis=0).T) * 10, np.diff(np.unwrap(poses[:, 3])) * 10
    assert 2 < np.abs(speeds * turns).max() < 3.5 and np.abs(np.diff(speeds)).max() * 10 < 2.7
    assert speeds.max() > 11 and abs(poses[-1, 1]) > 39.9


def test_a_walker_with_time_to_spare_waits_and_keeps_its_speed():
    scene = lw.set_path(lw.insert(crossroads(), "pedestrian", 20, -7, 0), lw.EGO, [(40, -LANE)], speed=10)
    walker = scene.next_id - 1
    scene = lw.play(lw.add_meeting(lw.set_path(scene, walker, [(20, 7)], speed=2), walker, lw.EGO, (20, -LANE)), 12)
    step, track = round(lw.criticality(scene).collision.time * 10), scene.actors[walker].track
    assert track.speed_after(10) == 0 and [track.speed_after(step - n) for n in (0, 15)] == pytest.approx([2, 2])


def test_an_overtaker_misses_oncoming_traffic_where_it_clears_the_lane():
    scene = lw.place(lw.add_road(lw.empty_scene(), [(-50, 0), (400, 0)]), lw.EGO, 0, -LANE, 0)
    scene = lw.set_path(scene, lw.EGO, [(10, -LANE), (35, LANE), (75, LANE), (105, -LANE)], speed=16)
    scene, car = with_actor(scene, "car", 220, LANE, math.pi)
    scene = lw.play(lw.add_meeting(scene, car, lw.EGO, (60, LANE), speed=20, miss=1), 10)
    assert not lw.missed_orders(scene) and lw.criticality(scene).collision is None
    ego, fine = scene.ego.track, np.arange(0, 100, 0.1)
    tops = np.array([corners(plan_boxes(np.array(ego.at(step)), scene.ego.size))[:, 1].max() for step in fine])
    clear = fine[tops > LANE - scene.actors[car].size[1] / 2][-1]
    assert abs(scene.actors[car].track.at(clear + 10).x - ego.at(clear).x) < 1.5 * scene.ego.size[0]


def test_a_drag_replays_only_whom_it_can_affect_and_shows_the_same():
    scene = lw.insert(lw.insert(crossroads(), "car", -LANE, 60, -math.pi / 2), "car", 80, LANE, math.pi)
    car, bystander = scene.next_id - 2, scene.next_id - 1
    scene = lw.set_path(lw.set_path(scene, lw.EGO, [(40, -LANE)], speed=10), bystander, [(LANE, 40)], speed=6)
    scene = rehearsed(lw.add_meeting(scene, car, lw.EGO, (-LANE, -LANE), speed=14), 12)
    for speed, is_kept in ((11, True), (4, False)):
        edited = lw.set_path(scene, lw.EGO, [(40, -LANE)], speed=speed)
        part, whole = rehearsed_in_part(edited, scene, scene), rehearsed(edited, 12)
        assert (part.actors[bystander] is scene.actors[bystander]) == is_kept
        for number, actor in whole.actors.items():
            assert part.actors[number].track.poses[:, :3] == pytest.approx(actor.track.poses[:, :3], abs=1e-3)


def test_an_ego_that_is_exported_free_keeps_its_path_as_a_route(tmp_path):
    played = lw.play(lw.set_path(crossroads(), lw.EGO, [(-LANE, -30)], speed=10), 12)
    lw.export(played, "xosc", tmp_path / "a.xosc", ego="free")
    assert "FollowTrajectoryAction" not in (tmp_path / "a.xosc").read_text()
    assert lw.load(tmp_path / "a.xosc").ego.track.poses[-1, 1] < -30


def test_a_track_is_taken_over_and_handed_back():
    points = [PathPoint(-15, -LANE, wait=1.5), PathPoint(-LANE, -40, speed=8)]
    driven = lw.play(lw.set_path(crossroads(), lw.EGO, points, speed=12), 18)
    back = lw.remove_path(driven, lw.EGO)
    assert back.ego.controller == "diffusion" and not back.storyboard and back.ego.intent.speed == 12
    taken = lw.take_over(back, lw.EGO)
    again = lw.play(taken, 18).ego.track.poses
    assert len(taken.storyboard.path(lw.EGO).points) < 15
    assert np.hypot(*(again - driven.ego.track.poses)[:, :2].T).max() < 1.5


def test_removing_an_actor_removes_its_meetings():
    scene, car = crossing()
    storyboard = lw.play(lw.remove(scene, car), 2).storyboard
    assert not storyboard.meetings and [path.actor for path in storyboard.paths] == [lw.EGO]


@pytest.mark.parametrize(
    "edit",
    [
        lambda scene: lw.set_path(scene, lw.EGO, []),
        lambda scene: lw.set_path(scene, lw.EGO, [(1, 2, 3)]),
        lambda scene: lw.set_path(scene, lw.EGO, [(math.nan, 0)]),
        lambda scene: lw.set_path(scene, lw.EGO, [(9, 0)], speed=-1),
        lambda scene: lw.set_path(scene, lw.EGO, [(9, 0)], speed="$unknown"),
        lambda scene: lw.add_meeting(scene, lw.EGO, lw.EGO, (0, 0)),
        lambda scene: lw.add_meeting(scene, lw.EGO, 7, (0, 0)),
        lambda scene: lw.remove_meeting(scene, "none"),
        lambda scene: lw.take_over(scene, lw.EGO),
    ],
)
def test_bad_input_is_refused(edit):
    with pytest.raises(lw.LatentWorldError):
        edit(crossroads())


@pytest.mark.parametrize(
    ("lane", "yaw", "struck", "overlap"),
    [(-LANE, 0, False, 0.5), (-LANE, 0, True, -0.75), (LANE, math.pi, False, -0.25)],
)
def test_a_rear_end_or_head_on_meeting_has_its_overlap(lane, yaw, struck, overlap):
    is_oncoming = lane > 0
    scene = lw.set_path(crossroads(), lw.EGO, [(90, -LANE)], speed=10)
    scene, car = with_actor(scene, "car", 140 if is_oncoming else -20 if struck else -150, lane, yaw)
    scene = lw.set_path(scene, car, [(-90 if is_oncoming else 90, lane)])
    speed = 5 if struck else 15
    played = lw.play(lw.add_meeting(scene, car, lw.EGO, (30, -LANE), speed=speed, struck=struck, overlap=overlap), 14)
    step = lw.criticality(played).collision.time * 10
    hitting, hit = (played.actors[each].track.at(step) for each in ((lw.EGO, car) if struck else (car, lw.EGO)))
    assert turned(np.subtract(hit[:2], hitting[:2]), -hitting.yaw)[1] == pytest.approx(
        math.copysign(1.9 * (1 - abs(overlap)), overlap), abs=0.02
    )
    assert played.actors[car].track.speed_after(int(step)) == pytest.approx(speed, abs=0.1)
    assert played.actors[car].first_pose.y == pytest.approx(lane) and not lw.missed_orders(played)
    with pytest.raises(lw.LatentWorldError, match="an overlap is from"):
        lw.change_meeting(played, "meeting 1", overlap=0)


def test_a_scene_grows_to_see_out_what_starts_on_a_condition_but_not_for_what_never_does():
    scene, car = with_actor(lw.set_path(crossroads(), lw.EGO, [(-60, -LANE)], speed=10), "car", 90, LANE, math.pi)
    scene = lw.add_event(scene, lw.EGO, when.faster_than(30), do.stop(), name="never")
    assert rehearsed(scene, 0).seconds == 8
    chained = lw.add_event(scene, lw.EGO, when.travelled(98), do.stop(seconds=4), name="late")
    assert rehearsed(chained, 0).seconds == math.ceil(9.8 + 4 + 0.5)
    cued = rehearsed(lw.set_path(scene, car, [(60, LANE)], speed=5, start=when.travelled(100, actor=lw.EGO)), 0)
    assert cued.seconds > 16 and cued.actors[car].track.poses[-1, 0] < 60


def test_new_shapes_leave_a_scenarios_boxes_as_they_were_written():
    scene, walker = with_actor(crossroads(), "pedestrian", 30, -6, math.pi / 2)
    scene, screen = with_actor(lw.set_path(scene, walker, [(30, 6)]), "car", 25, -5, 0)
    shaped = lw.regenerate(scene)
    assert all(
        shaped.actors[each].shape and shaped.actors[each].size == scene.actors[each].size for each in (walker, screen)
    )
