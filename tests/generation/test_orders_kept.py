"""Orders are carried out, or else reported: in Python and on the command line."""

import json
import math
import warnings
from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import Intent, Label, MissedOrderWarning, Waypoint, missed_orders
from lw_core.scenarios.staging import cleared
from lw_core.scene.background_edits import insert_latent, latent_voxels
from lw_core.scene.classes import GROUND, ROAD
from lw_core.scene.edits import unpinned
from lw_core.scene.scene import Source
from tests.samples import moving
from tests.scenarios.roads import played, road

pytestmark = pytest.mark.filterwarnings("error::lw_core.MissedOrderWarning")
CAR = Label.CAR


def run(scene, seconds=4, **options):
    return lw_core.animate(scene, seconds, **{"outpaint": False, **options})


def staged(scene, template, **settings):
    return lw_core.apply_template(scene, template, settings, outpaint=False)


def log(*others, steps=41):
    """An imported drive at 8 m/s."""
    return replace(played(road(), moving(0, CAR, 0, 0, 0, 8, steps), *others), source=Source("test"))


def same_tracks(one, other):
    return one.actors.keys() == other.actors.keys() and all(
        actor.track.start == other.actors[i].track.start
        and np.array_equal(actor.track.poses, other.actors[i].track.poses, equal_nan=True)
        for i, actor in one.actors.items()
    )


def with_waypoint(label, start, point, *others):
    scene = lw_core.insert(log(*others), label, *start)
    return lw_core.set_intent(scene, scene.next_id - 1, Intent(speed=4, waypoints=(point,)))


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(lambda: with_waypoint("car", (70, 7, math.pi), Waypoint(20, 16, 0)), id="onto a pinned ego"),
        pytest.param(lambda: with_waypoint("bicycle", (60, -1, 0), Waypoint(15, 61, 13)), id="across a road"),
        pytest.param(
            lambda: with_waypoint("car", (52, 0, 0), Waypoint(20, 75, 0), moving(1, CAR, 60, 0, 0, 0, 41)),
            id="behind a car",
        ),
    ],
)
def test_a_waypoint_that_is_missed_is_reported_with_its_size(scene):
    with pytest.warns(MissedOrderWarning, match="misses waypoint 1 by") as caught:
        done = run(scene())
    (miss,), actor = missed_orders(done), done.actors[done.next_id - 1]
    (point,) = actor.intent.waypoints
    assert (miss.actor, miss.step, miss.place) == (actor.id, point.step, (point.x, point.y))
    assert miss.size == pytest.approx(math.dist(actor.track.at(point.step)[:2], miss.place))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("keep", [0, 5])
@pytest.mark.parametrize(
    ("scene", "collides"),
    [
        pytest.param(lambda: with_waypoint("car", (58, 7, math.pi), Waypoint(40, 32, 0)), True, id="onto a pinned ego"),
        pytest.param(lambda: with_waypoint("bicycle", (60, -1, 0), Waypoint(38, 66, 11)), False, id="across a road"),
        pytest.param(
            lambda: with_waypoint("car", (48, 0, 0), Waypoint(38, 76, 0), moving(1, CAR, 62, 0, 0, 0, 41)),
            False,
            id="behind a car",
        ),
    ],
)
def test_a_waypoint_is_met_if_a_vehicle_can(scene, collides, keep):
    with warnings.catch_warnings(action="ignore"):
        begun = run(scene(), repair=False) if keep else scene()
    done = run(begun, 4 - keep / 10, keep=keep)
    actor = done.actors[done.next_id - 1]
    (point,) = actor.intent.waypoints
    assert math.dist(actor.track.at(point.step)[:2], (point.x, point.y)) < 1 and actor.track.stop == 41
    found = lw_core.criticality(done)
    assert not found.flags and bool(found.collision) == collides
    assert not done.storyboard and actor.controller == "diffusion"


def test_the_commands_tell_of_a_miss(lw):
    lw_core.save(with_waypoint("bicycle", (60, -1, 0), Waypoint(15, 61, 13)), "a.lws")
    status, _, said = lw("animate a.lws --seconds 2 --no-outpaint -o b.lws")
    assert status == 0 and said.startswith("missed: bicycle 1 misses waypoint 1 by") and "at 1.5 s, x 61.0 m" in said
    assert lw("export b.lws --format tracks -o b.csv")[2] == lw("edit b.lws -o c.lws")[2] == said
    assert said in lw("info b.lws")[1]
    (miss,) = json.loads(lw("info b.lws --json")[1])["missed_orders"]
    assert (miss["kind"], miss["actor"], miss["time"]) == ("waypoint", 1, 1.5) and f"{miss['size']:.1f} m" in said


@pytest.mark.parametrize(("keep", "taken_at"), [(20, 20), (0, 20), (7, 20), (30, 30)])
def test_a_speed_for_a_later_step_is_taken_up(keep, taken_at):
    first = run(lw_core.set_intent(road(), 0, Intent(speed=12)))
    ego = run(lw_core.set_intent(first, 0, Intent(speed=3), step=20), 4 - keep / 10, keep=keep).ego
    assert ego.track.speed_after(taken_at) == pytest.approx(3, abs=0.5) and ego.track.speed_after(taken_at - 1) > 6


@pytest.mark.parametrize("label", ["car", "traffic_cone"])
def test_a_move_at_a_later_step_outlasts_regenerating_from_the_start(label):
    scene = lw_core.move(run(lw_core.insert(road(), label, 40, 0)), 1, 90, 3.5, step=13)
    track = run(scene, seed=3).actors[1].track
    assert track.at(13)[:2] == (90, 3.5) and track.at(12).x < 70 and track.speed_after(13) < 25 and track.stop == 41


def test_a_car_placed_beyond_the_ground_drives_in():
    scene = lw_core.insert(lw_core.set_intent(road("crossroads"), 0, Intent(parked=True)), "car", 22, 69, -math.pi / 2)
    points = (Waypoint(40, 22, 30), Waypoint(70, 22, 10))
    track = run(lw_core.set_intent(scene, 1, Intent(speed=10, waypoints=points)), 7, outpaint=True).actors[1].track
    assert track.stop == 71 and math.dist(track.at(70)[:2], (22, 10)) < 1


@pytest.mark.parametrize(
    ("label", "y", "least"),
    [(ROAD, -19.2, 48), (Label.SIDEWALK, 3.2, 48), (Label.MANMADE, 3.2, 8), (Label.VEGETATION, 3.2, 8)],
)
def test_an_inserted_latent_gets_voxels(lane, label, y, least):
    scene, keys = insert_latent(lane, label, 0.0, y)
    done = lw_core.regenerate(scene, seed=1)
    assert len(latent_voxels(done.background, keys)) >= least
    assert len(latent_voxels(lw_core.regenerate(done, background=True).background, keys))
    (key,) = keys
    floor = done.background.block((key.i * 8, key.j * 8), (8, 8)).labels
    assert np.isin(floor, GROUND).any(2).mean() > 0.9 or label == Label.MANMADE


def test_a_region_made_anew_does_not_miss_the_latents_that_it_replaced(lane):
    scene = lw_core.regenerate(insert_latent(lane, Label.BARRIER, 0.0, -19.2)[0])
    assert not missed_orders(lw_core.inpaint(scene, (-5, -25), (5, -15)))


@pytest.mark.parametrize("steps", [121, 31])
def test_removing_a_template_gives_a_recorded_drive_back(steps, tmp_path):
    before = log(moving(1, CAR, 30, 7, np.pi, 5, steps), moving(2, CAR, 9, -5, 0, 0, steps), steps=steps)
    scene = staged(staged(before, "stopped-car"), "hard-brake")
    assert scene.steps != steps and scene.actors[2].track.at(scene.steps - 1)
    lw_core.save(scene, tmp_path / "a.lws")
    after = cleared(lw_core.load(tmp_path / "a.lws"))
    assert same_tracks(before, after) and (after.steps, after.stale_from) == (steps, None) and after.ego.intent.pinned


def test_the_egos_own_orders_wait_under_a_template():
    intent = Intent(speed=3, goal=(30, 3.5))
    scene = staged(lw_core.set_intent(road(), 0, intent), "stopped-car")
    assert "goal and waypoints wait" in scene.scenario.notes[-1] and cleared(scene).ego.intent == intent


def test_an_id_never_comes_back_as_someone_else():
    scene = staged(road("street"), "stopped-car")
    assert staged(scene, "stopped-car", gap=30).scenario.cast == scene.scenario.cast == (1,)
    for earlier in (scene, lw_core.remove(scene, 1)):
        assert staged(earlier, "crossing-pedestrian").scenario.cast == (2,)
    assert staged(lw_core.remove(scene, 1), "stopped-car").scenario.cast == (2,)


def test_a_pinned_lead_car_stays_at_every_speed_and_a_clash_is_reported():
    scene = played(log(steps=41), moving(1, CAR, 15, 0, 0, 9, 41))
    scene = lw_core.set_intent(scene, 1, Intent(pinned=True))
    for speed in (20, 50, 80):
        with warnings.catch_warnings(action="ignore"):
            case = staged(scene, "stopped-car", ego_speed=speed, gap=40)
        assert np.array_equal(case.actors[1].track.poses[:41], scene.actors[1].track.poses)
        assert case.actors[1].track.stop >= case.steps
        (miss,) = missed_orders(case)
        bumpers = case.actors[2].first_pose.x - 15 - (case.actors[2].size[0] + 4.6) / 2
        assert (miss.kind, miss.actor) == ("template", 1) and miss.time == pytest.approx(bumpers / 9, abs=0.11)


@pytest.mark.parametrize("label", [CAR, Label.BARRIER])
@pytest.mark.parametrize("how", ["animate", "drive"])
def test_a_pinned_standing_actor_leaves_when_its_track_ends(how, label):
    scene = log(moving(1, label, 25, 0, 0, 0, 11))
    done = run(scene) if how == "animate" else lw_core.drive(scene, "careful")
    assert done.actors[1].track.stop == 11 and not lw_core.criticality(done).collision
    assert done.ego.track.at(40).x > 22


@pytest.mark.parametrize("keep", [0, 10])
def test_a_recording_animated_twice_with_one_seed_gives_one_result(keep, tmp_path):
    others = (
        moving(1, CAR, 20, 3.5, 0, 6, 41),
        moving(2, CAR, 60, 0, 0, 0, 41),
        moving(3, CAR, 70, 7, np.pi, 9, 26, start=15),
        moving(4, CAR, 60, 0.5, 0, 3, 20, start=17),
    )
    once = run(unpinned(log(*others)), 3, keep=keep, seed=2)
    lw_core.save(once, tmp_path / "a.lws")
    assert same_tracks(once, run(lw_core.load(tmp_path / "a.lws"), 3, keep=keep, seed=2))


def test_a_run_that_makes_new_ground_gives_one_result_too(lane):
    drives = (moving(0, CAR, 0, 0, 0, 8, 11), moving(1, CAR, 20, 0, 0, 9, 11))
    once = lw_core.animate(unpinned(played(lane, *drives)), 3, keep=10, seed=1)
    assert len(once.background.latents) > len(lane.background.latents)
    assert same_tracks(once, lw_core.animate(once, 3, keep=10, seed=1))


def test_added_traffic_moves_or_the_export_says_that_it_stands(lw, lane):
    scene = played(lane, moving(0, CAR, -30, 0, 0, 5, 31))
    lw_core.save(scene, "log.lws")
    assert lw("inpaint log.lws --add-traffic --traffic 0.8 -o a.lws")[0] == 0
    assert lw("export a.lws --format tracks -o a.csv") == (0, "", "")
    busy = lw_core.load("a.lws")
    assert np.array_equal(busy.ego.track.poses, scene.ego.track.poses)
    assert any(not actor.stands for actor in busy.actors.values() if actor.id)

    frozen = lw_core.add_traffic(scene, lw_core.Conditions(traffic=0.8))
    with pytest.warns(MissedOrderWarning, match="standing still"):
        lw_core.export(frozen, "tracks", "b.csv")
    lw_core.save(frozen, "b.lws")
    assert "standing still; animate it" in lw("export b.lws --format tracks -o b.csv")[2]


@pytest.mark.parametrize("animated", [True, False])
def test_a_car_just_behind_a_truck_has_futures_that_drive_away(animated):
    scene = lw_core.insert(lw_core.insert(log(), "truck", 60, -0.5), "car", 53, -0.5)
    scene = lw_core.set_intent(scene, 1, Intent(speed=4))
    ends = [track.poses[-1, 0] for track in lw_core.futures(run(scene) if animated else scene, 2)]
    assert len(set(ends)) == 4 and min(ends) > 55


@pytest.mark.parametrize("speed", [20, 50])
def test_a_case_that_the_users_lead_car_spoils_is_not_a_pass(speed):
    scene = lw_core.set_intent(played(log(), moving(1, CAR, 25, 0, 0, 9, 41)), 1, Intent(pinned=True))
    with pytest.warns(MissedOrderWarning, match="car 1 overlaps Target"):
        case = lw_core.apply_template(scene, "stopped-car", {"ego_speed": speed}, ego="careful", outpaint=False)
    assert case.actors[1].track.stop >= case.steps and lw_core.judge(case).result != "pass"
