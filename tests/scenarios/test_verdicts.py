from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import lw_core
from lw_core import Controls, LatentWorldError, Limits, criticality, drive, judge, make_critical, report, set_trigger
from lw_core.scenarios.plans import with_plan
from lw_core.scene.classes import Label
from lw_core.scene.placement import placement_warnings
from lw_core.scene.track import Track
from tests.samples import background_of, moving, street_labels
from tests.scenarios.roads import along, played, road
from tests.scenarios.test_closed_loop import speeds
from tests.scenarios.test_templates import staged

CAR = Label.CAR
BUMPERS = (4.6 + 4.023) / 2


class Brakes:
    """At a steady rate from a moment on, down to a speed that it then keeps."""

    def __init__(self, rate, since=0.0, floor=0.0):
        self.rate, self.since, self.floor = rate, since, floor

    def step(self, seen):
        wanted = max(-self.rate, 10 * (self.floor - seen.speed)) if self.floor else -self.rate
        return Controls(wanted * (seen.time > self.since - 0.01), seen.keep_lane())


class Steers:
    """Holds an offset from its route from the first second on, and a speed if it is given one."""

    def __init__(self, offset, speed=None):
        self.offset, self.speed = offset, speed

    def step(self, seen):
        aside = self.offset * (seen.time >= 1) / max(4.0, 0.6 * seen.speed) ** 2
        return Controls(0.0 if self.speed is None else 10 * (self.speed - seen.speed), seen.keep_lane() + aside)


def braking(*arguments):
    return partial(Brakes, *arguments)


def outcome(scene, limits=None):
    verdict = judge(scene, limits)
    return " ".join([verdict.result, *verdict.causes])


def test_a_run_goes_on_until_a_weak_driver_hits():
    scene = staged(road(), "stopped-car", braking(1.35))
    speed, gap = 50 / 3.6, 5 * 50 / 3.6
    impact = np.sqrt(speed**2 - 2 * 1.35 * gap)
    hit = criticality(scene).collision
    assert outcome(scene) == "fail collision" and hit.time > 8
    assert (hit.time, hit.impact_speed) == pytest.approx(((speed - impact) / 1.35, impact), abs=0.02)
    assert outcome(drive(staged(road(), "stopped-car"), braking(1.35))) == "fail collision"
    assert drive(scene, "replay").seconds == 8


def test_a_fixed_length_is_kept_and_leaves_it_inconclusive():
    by_template = staged(road(), "stopped-car", braking(1.35), seconds=8)
    for scene in (by_template, drive(staged(road(), "stopped-car"), braking(1.35), seconds=8)):
        assert scene.seconds == 8 and outcome(scene) == "inconclusive undecided"
        assert outcome(scene, Limits(collisions_pass=True)) == "inconclusive undecided"
    assert "the fixed length runs out at 8 s" in judge(by_template).reason


def test_a_run_goes_on_round_a_bend_and_outside_a_template():
    assert outcome(staged(road("bend"), "hard-brake", braking(3.0, 3.5, 2.0), gap=40)) == "fail collision"
    by_hand = played(road(), moving(0, CAR, 0, 0, 0, 10, 41), moving(1, CAR, 30, 0, 0, 5, 41))
    assert outcome(drive(by_hand, "replay")) == "inconclusive undecided"
    assert outcome(drive(set_trigger(by_hand, 1, "time", 0), braking(0.0))) == "fail collision"


@pytest.mark.parametrize(
    ("template", "driver", "expected"),
    [
        ("stopped-car", partial(Steers, -3.5), "fail off_road"),
        ("stopped-car", partial(Steers, -3.5, 0.9), "fail off_road"),
        ("stopped-car", partial(Steers, 3.5), "pass"),
        ("stopped-car", partial(Steers, 10.0), "inconclusive left_route"),
        ("stopped-car", braking(9.0), "inconclusive never_met"),
        ("stopped-car", braking(9.0, 0, 0.6), "inconclusive undecided"),
        ("stopped-car", braking(9.0, 3.5, 0.5), "fail collision"),
        ("stopped-car", braking(9.0, 3.5), "pass"),
        ("hard-brake", braking(9.0), "inconclusive never_met"),
        ("cut-in", braking(9.0), "inconclusive trigger"),
        ("cut-in", braking(2.0, 2.0, 40 / 3.6), "pass"),
        ("crossing-pedestrian", braking(9.0), "inconclusive trigger"),
        ("crossing-pedestrian", braking(9.0, 0, 3.0), "fail collision"),
        ("turn-across-path", braking(1.35), "inconclusive never_met"),
        ("turn-across-path", braking(4.0, 3.0), "pass"),
    ],
)
def test_only_a_driver_that_meets_the_conflict_and_gets_through_passes(template, driver, expected):
    kind = "crossroads" if template == "turn-across-path" else "avenue"
    assert outcome(staged(road(kind), template, driver)) == expected


@pytest.mark.parametrize(
    ("kind", "template", "settings", "brakes_at"),
    [
        ("avenue", "cut-out", {}, 4.5),
        ("ramp", "merge", {"ego_speed": 60, "gap": 15}, 2.5),
        ("street", "slower-car", {}, 3.5),
        ("street", "reversing-car", {}, 3.0),
        ("avenue", "road-works", {}, 3.0),
        ("crossroads", "crossing-car", {"target_speed": 20}, 3.5),
        ("crossroads", "crossing-cyclist", {}, 3.5),
        ("signals", "red-light-runner", {"ego_speed": 30, "target_speed": 25}, 3.5),
        ("crossroads", "turn-into-pedestrian", {}, 4.2),
    ],
)
def test_the_later_templates_pass_a_driver_that_brakes_in_time_and_no_other(kind, template, settings, brakes_at):
    scene = staged(road(kind), template, **settings)
    assert outcome(drive(scene, braking(7.0, brakes_at))) == "pass"
    assert outcome(drive(scene, braking(0.0))) == "fail collision"
    assert judge(drive(scene, braking(9.0))).result == "inconclusive"


def test_a_road_that_gives_out_before_the_conflict_is_no_pass():
    scene = staged(road(length=440), "cut-in", gap=60, target_speed=50)
    assert outcome(scene) == "inconclusive undecided" and "the road runs out" in judge(scene).reason


def test_stopping_for_another_car_is_not_the_test():
    scene = staged(road(), "stopped-car")
    merges = along(moving(2, CAR, 0, 0, 0, 0, 81), 55.0)
    merges.track.poses[:, 1] = np.interp(np.arange(81), [0, 10], [3.5, 0])
    verdict = judge(drive(played(scene, scene.ego, merges), "careful"))
    assert verdict.causes == ("other_traffic",) and "car 2 is between the ego and the target" in verdict.reason
    hits_it = drive(played(scene, scene.ego, merges), "replay")
    assert outcome(hits_it) == "fail collision"
    assert outcome(hits_it, Limits(collisions_pass=True)) == "inconclusive other_traffic"


@pytest.mark.filterwarnings("ignore:car 2 overlaps")
def test_a_scene_that_is_not_the_test_any_more_is_inconclusive():
    scene = staged(road(), "stopped-car", "careful")
    assert outcome(scene) == "pass"
    assert outcome(lw_core.move(scene, 1, 90, 0)) == "inconclusive out_of_date"
    assert outcome(drive(lw_core.remove(scene, 1))) == "inconclusive no_target"
    assert outcome(road()) == "inconclusive no_motion"
    through_the_target = moving(2, CAR, 60, 0, 0, 15, 81)
    for driver in ("careful", "replay"):
        assert outcome(drive(played(scene, scene.ego, through_the_target), driver)) == "inconclusive missed_order"


def test_a_target_that_leaves_and_an_ego_that_is_about_to_leave_the_road_decide_nothing():
    leaves = played(road(), moving(0, CAR, 0, 0, 0, 10, 81), moving(1, CAR, 50, 0, 0, 0, 51))
    assert "car 1 leaves the scene at 5 s while" in judge(drive(leaves, braking(1.0))).reason
    alone = played(road(), moving(0, CAR, 0, 0, 0, 10, 19))
    assert "heading off the road" in judge(drive(alone, partial(Steers, -3.5), seconds=1.6)).reason
    assert outcome(drive(alone, partial(Steers, -3.5))) == "fail off_road"


def test_going_round_the_target_where_the_scene_has_no_ground_is_no_pass():
    labels = street_labels()
    labels[:, :96] = Label.FREE
    scene = played(road(), moving(0, CAR, -30, 0, 0, 10, 61), moving(1, CAR, 15, 0, 0, 0, 61))
    scene = drive(replace(scene, background=background_of(labels)), partial(Steers, -3.5))
    assert outcome(scene) == "inconclusive left_route" and "does not have" in judge(scene).reason


def test_a_drive_with_no_target_must_be_driven():
    scene = played(road(), moving(0, CAR, 0, 0, 0, 10, 61))
    assert (outcome(drive(scene)), outcome(drive(scene, braking(9.0)))) == ("pass", "inconclusive never_met")


def test_a_wall_on_the_road_is_not_driven_through():
    labels = street_labels()
    labels[140:150, 90:110, 3:10] = Label.MANMADE
    scene = replace(played(road(), moving(0, CAR, 0, 0, 0, 10, 31)), background=background_of(labels))
    assert outcome(scene) == "fail obstacle"


def test_an_island_is_off_the_road_for_flags_warnings_and_the_judge():
    labels = street_labels()
    labels[140:170, 90:110, 2] = Label.OTHER_FLAT
    scene = replace(played(road(), moving(0, CAR, 0, 0, 0, 10, 31)), background=background_of(labels))
    [flag] = criticality(scene).flags
    warned = [step for step in range(31) if placement_warnings(scene, [0], step) == {0: "off the road"}]
    assert flag.kind == "off_road" and flag.time == judge(scene).time == warned[0] / 10 == pytest.approx(1.6, abs=0.11)


def test_limits_judge_what_is_undefined_or_unbounded_the_safe_way():
    safe, crash = staged(road(), "stopped-car", "careful"), staged(road(), "stopped-car")
    assert outcome(safe, Limits({"min_pet": 1, "min_ttc": 1})) == "pass"
    assert outcome(safe, Limits({"min_ttc": 3.5})) == "fail min_ttc"
    assert outcome(crash, Limits({"max_impact_speed": 15}, collisions_pass=True)) == "pass"
    assert outcome(crash, Limits({"max_drac": 500, "max_impact_speed": 5}, True)) == "fail max_drac max_impact_speed"
    with pytest.raises(LatentWorldError, match="not a threshold"):
        Limits({"ttc": 1})


def hits_by_hand(template, settings, rate, since, floor):
    """Whether the two ever overlap, from the equations of motion alone."""
    time, speed = np.arange(0, 200, 0.005), settings["ego_speed"] / 3.6

    def gone(speed, rate, since, floor=0.0):
        slowed = np.clip(time - since, 0, (speed - floor) / rate)
        return (
            speed * (np.minimum(time, since) + slowed)
            - rate * slowed**2 / 2
            + floor * np.maximum(time - since - slowed, 0)
        )

    ego, aside = gone(speed, rate, since, floor), 0.0
    if template == "stopped-car":
        other, length = settings["gap"], 2 * BUMPERS
    elif template == "hard-brake":
        other, length = settings["gap"] + gone(speed, settings["deceleration"], 1.5), 2 * BUMPERS
    elif template == "cut-in":
        other, length = settings["gap"] + speed * 1.5 + settings["target_speed"] / 3.6 * (time - 1.5), 2 * BUMPERS
        aside = 3.5 * (1 + np.cos(np.clip((time - 1.5) * 4 / 3.5, 0, np.pi))) / 2 - (1.9 + 1.712) / 2
    else:
        pace = 5 / 3.6
        other, length = speed * (1.5 + 5 / pace), 4.6 + 0.5
        aside = np.abs(5 - pace * (time - 1.5)) - (1.9 + 0.6) / 2
    return bool(((ego > other) & (ego < other + length) & (aside <= 0)).any())


def test_where_the_closed_form_hits_the_verdict_is_never_pass(request):
    rng, counts = np.random.default_rng(0), Counter()
    for _ in range(1500 if request.config.getoption("--long") else 100):
        speed = rng.uniform(20, 80)
        template, settings = [
            ("stopped-car", {"gap": speed / 3.6 * rng.uniform(2, 5)}),
            ("hard-brake", {"gap": rng.uniform(10, 40), "deceleration": rng.uniform(2, 9)}),
            ("cut-in", {"gap": rng.uniform(5, 25), "target_speed": speed - rng.uniform(10, 15), "trigger": "time"}),
            ("crossing-pedestrian", {"trigger": "time"}),
        ][rng.integers(4)]
        settings = {"ego_speed": speed, **settings, **({"seconds": rng.integers(6, 10)} if rng.random() < 0.3 else {})}
        driver = rng.uniform(0.3, 3) ** 2, rng.integers(40) / 10, speed / 3.6 * rng.choice([0, 0, rng.uniform(0, 0.9)])
        try:
            scene = staged(road(length=1200), template, braking(*driver), **settings)
        except LatentWorldError:
            continue
        hits, result = hits_by_hand(template, settings, *driver), judge(scene).result
        assert not (hits and result == "pass"), (template, settings, driver)
        counts[hits, result] += 1
    total = counts.total()
    assert counts[True, "fail"] > total / 4 and counts[False, "pass"] > total / 5 and counts[True, "inconclusive"]
    assert not counts[False, "fail"]


def stopping_distance(speed):
    """R157's driver, from the moment at which the hazard arises."""
    jerk, most = 12.65, 0.774 * 9.81
    ramp = most / jerk
    return speed * (1.15 + ramp) - jerk * ramp**3 / 6 + (speed - most * ramp / 2) ** 2 / (2 * most)


def gap_left(scene):
    assert speeds(scene)[-1] == 0 and outcome(scene) == "pass"
    return scene.actors[1].track.poses[-1, 0] - scene.ego.track.poses[-1, 0] - BUMPERS


@pytest.mark.parametrize("kmh", range(20, 131, 10))
def test_the_careful_driver_stops_where_the_hand_calculation_says(kmh):
    speed, long = kmh / 3.6, road(length=1200)
    for headway, rate in ((2.0, 9.81), (2.5, 6.0)):
        scene = staged(long, "hard-brake", "careful", ego_speed=kmh, gap=headway * speed, deceleration=rate)
        by_hand = headway * speed + speed**2 / (2 * rate) - stopping_distance(speed)
        assert gap_left(scene) == pytest.approx(by_hand, abs=0.1)
    for headway in (3.9, 4.97):
        scene = staged(long, "stopped-car", "careful", ego_speed=kmh, gap=headway * speed)
        assert gap_left(scene) == pytest.approx(min(headway, 4) * speed - stopping_distance(speed), abs=0.1)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((20, 0, 0, 0), ("ego", "front", "rear", 17.7, 0, True)),
        ((-14.6, 0, 0, 15), ("actor", "rear", "front", 17.7, 0, False)),
        ((44.6, 0, np.pi, 10), ("both", "front", "front", 22.3, 0, True)),
        ((21, -13.25, np.pi / 2, 5), ("actor", "right", "front", 21, -0.95, True)),
        ((3, 0.5, 0, 10), ("neither", "left", "right", 1.5, 0.25, False)),
    ],
)
def test_a_collision_says_who_struck_whom_and_where(other, expected):
    hit = criticality(played(road(), moving(0, CAR, 0, 0, 0, 10, 41), moving(1, CAR, *other, 41))).collision
    assert (hit.striker, hit.ego_side, hit.actor_side, hit.x, hit.y, hit.at_fault) == pytest.approx(expected, abs=0.01)


def test_being_run_into_by_a_replayed_car_is_not_the_drivers_failure():
    log = played(road(), moving(0, CAR, 0, 0, 0, 10, 61), moving(1, CAR, -12, 0, 0, 10, 61))
    scene = drive(log, braking(3.0, 1.0))
    assert outcome(scene) == "inconclusive struck"
    assert report(scene)["collision"]["text"].startswith("car 1, which is replayed, strikes the ego's rear at 3.2")
    scores = lw_core.compare_drivers([log], [type("Stops", (), {"step": Brakes(3.0, 1.0).step})])["drivers"]["Stops"]
    assert (scores["collision_rate"], scores["failure_rate"], scores["inconclusive_rate"]) == (0, 0, 1)


def test_keeping_to_a_bend_past_the_plans_end_is_no_swerve():
    def on_the_bend(actor_id, behind, speed):
        lane = lw_core.lane_at(bend.roads, (0, 0), 0.0)
        s, actor = lane.s - behind + speed * np.arange(61) / 10, moving(actor_id, CAR, 0, 0, 0, 0, 61)
        poses = actor.track.poses.copy()
        poses[:, :2], poses[:, 3] = lane.lane.line.position(s)[:, :2], lane.lane.line.heading(s)
        return replace(actor, track=Track(poses))

    bend = road("bend")
    scene = played(bend, on_the_bend(0, 0, 15), on_the_bend(1, 30, 20))
    hit = criticality(with_plan(scene, 0, Track(scene.ego.track.poses[:11]))).collision
    assert (hit.ego_side, hit.at_fault) == ("rear", False) and hit.time > 4


def test_being_run_into_after_the_conflict_leaves_the_pass():
    scene = staged(road(), "stopped-car")
    follower = along(moving(2, CAR, 0, 0, 0, 0, 81), np.minimum(np.arange(81) - 28.0, 45))
    verdict = judge(drive(played(scene, scene.ego, follower)))
    assert verdict.result == "pass" and "afterwards car 2" in verdict.reason


def test_pulling_out_in_front_of_a_faster_car_is_the_drivers_failure():
    scene = drive(
        played(road(), moving(0, CAR, 0, 0, 0, 10, 61), moving(1, CAR, -39.6, 3.5, 0, 20, 61)), partial(Steers, 3.5)
    )
    assert criticality(scene).collision.ego_side == "rear" and outcome(scene) == "fail collision"


@pytest.mark.parametrize(("kind", "value"), [("distance", 20.4), ("ttc", 4.08)])
def test_a_trigger_on_a_car_behind_fires_when_its_value_is_reached(kind, value):
    steps = np.arange(61)
    behind = along(moving(1, CAR, 0, 3.5, 0, 0, 61), -35 + 1.5 * steps - 0.005 * np.maximum(steps - 5, 0) ** 2)
    scene = drive(set_trigger(played(road(), moving(0, CAR, 0, 0, 0, 10, 61), behind), 1, kind, value), "replay")
    assert speeds(scene, 1)[[19, 30]] == pytest.approx([15, 13.95], abs=0.02)


def test_no_metric_is_absurd():
    crawling = report(played(road(), moving(0, CAR, 0, 0, 0, 0.05, 31), moving(1, CAR, 60, 0, 0, 0, 31)))
    assert crawling["min_thw"] is crawling["min_ttc"] is crawling["ttc_at_first_sight"] is None
    crash = criticality(staged(road(), "hard-brake"))
    assert crash.max_drac.value == 20 >= np.nanmax(crash.series[:, 3]) and crash.ttc_at_first_sight is None


def test_an_actor_that_stays_hidden_has_no_time_at_first_sight():
    labels = street_labels()
    labels[150:165, 90:110, 3:16] = Label.VEGETATION
    scene = played(road(), moving(0, CAR, 0, 0, 0, 10, 31), moving(1, Label.PEDESTRIAN, 22, 0, 0, 0, 31))
    assert criticality(replace(scene, background=background_of(labels))).ttc_at_first_sight.value == 0


def unpinned_pair(ahead, speed):
    return replace(
        road().with_actors(moving(0, CAR, 0, 0, 0, 12, 41), moving(1, CAR, ahead, 3.5, 0, speed, 41)), steps=41
    )


def test_a_near_miss_close_to_the_end_is_over_within_the_scene():
    for miss in make_critical(unpinned_pair(40, 6), 1, 1.5, 2):
        assert miss.on_target and np.isnan(criticality(miss.scene).series[-1, 1])


def test_a_critical_result_outlives_new_motion():
    [crash] = make_critical(unpinned_pair(22, 9), 1, 0.0, 1)
    again = lw_core.animate(crash.scene, 4, seed=3, outpaint=False)
    assert criticality(again).collision == criticality(crash.scene).collision is not None
