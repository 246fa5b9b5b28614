import math
from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import Intent, Label, Waypoint
from lw_core.evaluation.driving import driving, tally
from lw_core.generation.motion.history import kinematics
from lw_core.scene.surface import on_road
from lw_core.scene.track import Track, wrap
from tests.samples import moving


def going(scene, number=0, **intent):
    return lw_core.set_intent(scene, number, Intent(**intent))


def run(scene, seconds=6, **options):
    return lw_core.animate(scene, seconds, outpaint=False, **options)


def speeds(actor):
    return np.linalg.norm(actor.track.velocities(), axis=1)


def test_a_free_car_keeps_its_lane_and_its_speed_and_faces_where_it_goes(lane):
    ego = run(going(lane, speed=10)).ego
    velocity = ego.track.velocities()
    assert speeds(ego)[0] == pytest.approx(10, abs=0.3) and speeds(ego).mean() > 8
    assert np.abs(ego.track.poses[:, 1]).max() < 1
    assert np.abs(wrap(np.arctan2(velocity[:, 1], velocity[:, 0]) - ego.track.poses[:, 3])).max() < 0.02
    assert np.allclose(ego.track.poses[:, [2, 4, 5]], [1, 0, 0])


@pytest.mark.parametrize("obstacle", ["car", "traffic_cone"])
def test_nobody_drives_into_an_obstacle(lane, obstacle):
    scene = going(lw_core.insert(going(lane, speed=11.1), obstacle, -2, 0), 1, parked=True)
    for seed in range(3):
        done = run(scene, seed=seed)
        assert tally(done)["collide"] == 0 and not speeds(done.actors[1]).any()


def test_a_waypoint_is_met_on_time(lane):
    ego = run(going(lane, speed=8, waypoints=(Waypoint(50, 0.0, 0.4),))).ego
    assert np.hypot(*ego.track.poses[50, :2] - (0, 0.4)) < 0.5


def test_history_and_pinned_tracks_stay_exactly(street):
    first = run(street, 4, seed=1)
    second = run(going(first, pinned=True), 2, seed=2, keep=20)
    assert second.steps == 41 and second.stale_from is None
    assert np.array_equal(second.ego.track.poses, first.ego.track.poses)
    pairs = [(actor.track.poses, second.actors[actor.id].track.poses) for actor in first.actors.values()]
    assert all(np.array_equal(a[:21], b[:21]) for a, b in pairs)
    assert any(not np.array_equal(a, b) for a, b in pairs)
    assert max(np.abs(np.diff(speeds(actor))).max() for actor in second.actors.values()) < 1


def test_a_seed_always_gives_the_same_motion(street):
    one = run(street, 3, seed=4)
    again = run(one, 3, seed=4)
    assert all(np.array_equal(actor.track.poses, again.actors[actor.id].track.poses) for actor in one.actors.values())


def test_generated_traffic_moves_on_the_road_without_touching(street):
    figures = driving(run(street, 8, seed=seed) for seed in range(3))
    assert figures["collide %"] <= 3 and figures["leave the road %"] <= 3 and figures["mean speed, km/h"] > 12


def test_other_futures_differ_and_start_where_the_actor_is(lane):
    tracks = lw_core.futures(run(going(lane, speed=9)), 0, 3)
    assert len({tuple(track.poses[-1]) for track in tracks}) == 3
    assert all(track.at(0) == lane.ego.first_pose and track.stop == 61 for track in tracks)


def test_outpainting_carries_the_road_on_and_changes_nothing_that_was_there(street):
    done = lw_core.animate(going(replace(street, actors={0: street.ego}), speed=12), 20, seed=1)
    path = done.ego.track.poses[:, :2]
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() > 90
    assert on_road(done.background, path).all()
    assert np.array_equal(*(scene.background.block((0, 0), (200, 200)).labels for scene in (street, done)))
    assert lw_core.frame(done, 200).inside.mean() > 0.97
    entered = [actor for actor in done.actors.values() if actor.id]
    assert entered and all(actor.id >= street.next_id for actor in entered)
    for actor in (actor for actor in entered if actor.track.start and actor.track.start < done.steps):
        assert math.dist(actor.first_pose[:2], done.ego.track.at(actor.track.start)[:2]) > 60


@pytest.mark.parametrize("seed", [1, 2])
def test_motion_comes_before_its_ground_and_is_the_same_on_it(street, seed):
    early = []
    done = lw_core.animate(going(street, speed=12), 8, seed=seed, preview=early.append)
    assert len(early[0].background.objects) <= len(street.background.objects) < len(done.background.objects)
    assert len(done.actors) > len(street.actors) and lw_core.frame(done, 80).inside.mean() > 0.97
    again = lw_core.animate(done, 8, seed=seed, preview=early.append)
    assert len(early) == 1 and again.background is done.background
    for other in (early[0], again):
        for actor in done.actors.values():
            assert np.array_equal(*(each.track.during(0, 81) for each in (actor, other.actors[actor.id])), True)


def test_a_replayed_ego_with_a_gap_in_its_track_gets_ground_on_both_sides_of_that(lane):
    poses = moving(0, Label.CAR, 0, 0, 0, 15, 41).track.poses.copy()
    poses[15:25] = np.nan
    ego = replace(lane.ego, track=Track(poses), intent=Intent(pinned=True))
    done = lw_core.animate(replace(lane, actors={0: ego}, steps=41), 4)
    assert all(lw_core.frame(done, step).inside[100:].mean() > 0.9 for step in (14, 40))


def test_a_run_that_is_carried_on_repeats_though_a_car_entered_at_its_last_kept_step(lane):
    start = replace(lane, actors={0: moving(0, Label.CAR, 0, 0, 0, 2, 61)}, steps=61, seeds={"motion": 0})
    start = start.with_actors(moving(1, Label.CAR, -30, 0, 0, 0, 1, start=60))
    free = start.with_actors(*(replace(actor, intent=Intent()) for actor in start.actors.values()))
    once = run(free, 3, keep=60, seed=1)
    assert not once.actors[1].stands
    assert np.array_equal(once.actors[1].track.poses, run(once, 3, keep=60, seed=1).actors[1].track.poses)


def test_a_job_stops_when_its_progress_cancels_it(street):
    def cancel(share, step):
        if share > 0.3:
            raise lw_core.Cancelled

    with pytest.raises(lw_core.Cancelled):
        lw_core.animate(street, 8, progress=cancel)


@pytest.mark.parametrize("options", [{"seconds": 0}, {"seconds": float("nan")}, {"seconds": 1e9}, {"keep": 5}])
def test_impossible_durations_are_refused(lane, options):
    with pytest.raises(lw_core.LatentWorldError):
        lw_core.animate(lane, **options)


def test_a_recorded_car_that_is_dragged_from_its_bay_into_a_lane_drives(lane):
    scene = going(lw_core.insert(lane, "car", 0, -12), 1, parked=True)
    scene = scene.with_actors(replace(scene.actors[1], bay=(0, -12)))
    assert lw_core.move(scene, 1, 1, -12).actors[1].intent.parked
    assert speeds(run(lw_core.move(scene, 1, -10, 0)).actors[1]).mean() > 3


def along_x(places):
    return np.column_stack([places, np.zeros((len(places), 2))])


def recorded(scene, places):
    poses = np.tile(scene.ego.track.poses, (len(places), 1))
    poses[:, 0] += places
    return replace(scene.with_actors(replace(scene.ego, track=Track(poses))), steps=len(poses))


@pytest.mark.parametrize("acceleration", [-7, -1, 0, 2])
def test_history_gives_the_speed_and_acceleration_of_a_clean_track(acceleration):
    seconds = np.arange(11) / 10
    known = kinematics(along_x(10 * seconds + acceleration * seconds**2 / 2), walks=False)
    assert known.speed == pytest.approx(10 + acceleration, abs=0.05)
    assert known.acceleration == pytest.approx(acceleration, rel=0.05, abs=1e-6)


def test_a_trackers_jitter_is_not_taken_for_acceleration():
    rng = np.random.default_rng(0)
    fits = np.array([kinematics(along_x(np.arange(11) + rng.normal(0, 0.04, 11)), walks=False) for _ in range(100)])
    assert np.abs(fits[:, 1] - 10).mean() < 0.25 and np.abs(fits[:, 2]).mean() < 0.35


def test_history_starts_after_a_gap_and_a_walker_goes_where_it_went():
    poses = np.column_stack([np.zeros(11), 0.14 * np.arange(11), np.zeros(11)])
    poses[3] = np.nan
    assert kinematics(poses, walks=True)[:2] == pytest.approx((np.pi / 2, 1.4))
    assert kinematics(poses, walks=False).speed == 0 and kinematics(poses[:5], walks=True) is None


def test_a_forecast_carries_on_braking_or_speeding_up(lane):
    seconds = np.arange(11) / 10
    ends = [
        speeds(run(recorded(lane, (8 - a) * seconds + a * seconds**2 / 2), 2, keep=10).ego)[-1] for a in (-1.5, 1.2)
    ]
    assert ends[0] < 7 and ends[1] > 9


def test_a_car_far_from_the_ego_follows_its_road(lane):
    poses = lane.ego.track.poses - 250 * np.eye(6)[0]
    scene = going(lane.with_actors(replace(lane.ego, track=Track(poses))), parked=True)
    far = run(going(lw_core.insert(scene, "car", -30, 0, -0.2), 1, speed=8)).actors[1]
    assert far.track.poses[-1, 0] > 0 and np.abs(far.track.poses[:, 1]).max() < 1.6
