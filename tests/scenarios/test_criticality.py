import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import shapely

import lw_core
from lw_core import criticality, report
from lw_core.scenarios.contact import DISTANCE, DRAC, THW, TTC, encounter
from lw_core.scene.boxes import corners, plan_boxes, separation
from lw_core.scene.classes import Label
from lw_core.scene.track import Track
from tests.samples import background_of, moving, street, street_labels
from tests.scenarios.roads import along, played, road

CAR, WALKER = Label.CAR, Label.PEDESTRIAN


def test_following_matches_the_closed_forms():
    found = criticality(played(road(), moving(0, CAR, 0, 0, 0, 20, 31), moving(1, CAR, 24.6, 0, 0, 10, 31)))
    assert found.series[0, [DISTANCE, TTC, THW, DRAC]] == pytest.approx([20, 2, 1, 2.5])
    assert (found.collision.time, found.collision.actor, found.collision.impact_speed) == pytest.approx((2, 1, 10))
    assert found.min_ttc.value == 0 and np.isnan(found.series[21:]).all()


def test_what_is_undefined_is_none():
    data = report(played(road(), moving(0, CAR, 0, 0, 0, 10, 31), moving(1, CAR, 0, 3.5, 0, 12, 31)))
    undefined = ("collision", "min_ttc", "min_thw", "max_drac", "min_pet", "ttc_at_first_sight")
    assert [data[name] for name in undefined] == [None] * 6
    assert data["min_distance"] == pytest.approx(1.6)
    assert report(road())["min_distance"] is report(road())["careful_driver_avoids"] is None


def test_pet_is_from_the_first_exit_to_the_second_entry():
    crossing = moving(1, CAR, 20, -31, np.pi / 2, 7, 81)
    found = criticality(played(road(), moving(0, CAR, 0, 0, 0, 10, 81), crossing))
    assert found.min_pet.value == pytest.approx((31 - 3.25) / 7 - (20 + 3.25) / 10)
    assert found.collision is None


@pytest.mark.parametrize("phase", np.linspace(0, 6.6, 12))
@pytest.mark.parametrize(("label", "yaw", "speeds"), [(CAR, np.pi, (120, 120)), (WALKER, 0, (240, 0))])
def test_no_collision_slips_between_frames_at_240_kmh(phase, label, yaw, speeds):
    other = moving(1, label, 30 + phase, 0.9, yaw, speeds[1] / 3.6, 11)
    hit = criticality(played(road(), moving(0, CAR, 0, 0, 0, speeds[0] / 3.6, 11), other)).collision
    assert hit.time == pytest.approx((30 + phase - 2.3 - other.size[0] / 2) / (240 / 3.6))
    assert hit.impact_speed == pytest.approx(240 / 3.6)


def test_contact_and_distance_agree_with_fine_sampling():
    rng, hits = np.random.default_rng(0), 0
    for _ in range(60):
        ego = moving(0, CAR, 0, 0, 0, rng.uniform(0, 30), 11, turn=rng.uniform(-0.3, 0.3))
        place, yaw = rng.uniform([8, -6], [25, 6]), rng.uniform(-np.pi, np.pi)
        other = moving(1, rng.choice([CAR, Label.TRUCK, WALKER]), *place, yaw, rng.uniform(0, 20), 11, turn=0.2)
        series, hit, _, least, _ = encounter(
            ego.track.poses, np.array(ego.size), other.track.poses, np.array(other.size)
        )
        steps = np.linspace(0, 10, 501)
        a, b = (plan_boxes(np.array([actor.track.at(step) for step in steps]), actor.size) for actor in (ego, other))
        distances = shapely.distance(shapely.polygons(corners(a)), shapely.polygons(corners(b)))
        assert series[0, DISTANCE] == pytest.approx(distances[0])
        if (touching := separation(a, b) < 0).any():
            hits += 1
            assert hit == pytest.approx(steps[touching.argmax()], abs=0.06)
        else:
            assert np.isnan(hit) and least == pytest.approx(distances.min(), abs=0.1)
    assert 5 < hits < 55


def test_first_sight_waits_for_a_wall_and_for_a_box():
    ego, walker = moving(0, CAR, 0, 0, 0, 8, 41), moving(1, WALKER, 26.625, -4.5, np.pi / 2, 1.5, 41)
    labels = street_labels()
    labels[140:163, 92:94, 3:10] = Label.MANMADE
    open_view = played(road(), ego, walker)
    assert criticality(open_view).ttc_at_first_sight.value == pytest.approx(3.0)
    for scene in (
        replace(open_view, background=background_of(labels)),
        played(open_view, ego, moving(2, Label.TRUCK, 21.5, -3.7, 0, 0, 41)),
    ):
        assert 1.2 < criticality(scene).ttc_at_first_sight.value < 2.1


def test_first_sight_on_a_bend_counts_from_when_the_other_comes_into_view():
    angle = np.arange(41) / 10 * 8 / 20
    ego = moving(0, CAR, 0, 0, 0, 8, 41)
    poses = ego.track.poses.copy()
    poses[:, 0], poses[:, 1], poses[:, 3] = 20 * np.sin(angle), 20 * (1 - np.cos(angle)), angle
    ego, stopped = replace(ego, track=Track(poses)), moving(1, CAR, *poses[-1, [0, 1, 3]], 0, 41)
    in_view = criticality(played(road(), ego, stopped))
    assert np.isnan(in_view.series[:20, TTC]).all()
    assert in_view.ttc_at_first_sight.value == pytest.approx(in_view.collision.time, abs=0.1)
    bus = replace(moving(2, Label.BUS, 11.5, 10.5, np.pi / 4, 0, 41), size=(11.0, 4.0, 3.2))
    assert criticality(played(road(), ego, stopped, bus)).ttc_at_first_sight.value < in_view.collision.time - 0.5


def test_each_kind_of_infeasible_motion_is_flagged_and_ordinary_motion_is_not():
    steps = np.arange(31)
    spinning = moving(4, CAR, 80, 0, 0, 0, 31, turn=1.0)
    jumping = along(moving(5, CAR, 100, 0, 0, 0, 31), 100 + 2.0 * np.maximum(steps - 10, 0))
    braking = along(moving(6, CAR, 0, 7, 0, 0, 31), 2.4 * steps - 0.04 * steps**2)
    actors = [moving(1, CAR, 0, -6, 0, 5, 31), moving(2, CAR, 50, 0, 0, 5, 31), moving(3, CAR, 60, 0, 0, 0, 31)]
    found = criticality(played(road(), moving(0, CAR, 0, 0, 0, 5, 31), *actors, spinning, jumping, braking)).flags
    expected = {("off_road", 1, None), ("overlap", 2, 3), ("turning", 4, None), ("acceleration", 5, None)}
    assert {(flag.kind, flag.actor, flag.other) for flag in found} == expected


def test_a_car_on_a_bridge_and_an_absent_one_hit_nobody():
    above, absent = moving(1, CAR, 10, 0, 0, 0, 31), moving(2, CAR, 10, 0, 0, 0, 31)
    above = replace(above, track=Track(above.track.poses + np.array([0, 0, 6, 0, 0, 0])))
    absent.track.poses[2:-1] = np.nan
    assert criticality(played(road(), moving(0, CAR, 0, 0, 0, 10, 31), above, absent)).collision is None


def test_a_scene_that_was_measured_is_not_kept_in_memory():
    scene = street(31)
    assert lw_core.report(scene)["min_distance"] > 0
    tiles = [weakref.ref(tile) for tile in scene.background.tiles.values()]
    del scene
    gc.collect()
    assert not any(tile() for tile in tiles)
