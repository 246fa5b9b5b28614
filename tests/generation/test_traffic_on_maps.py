"""Traffic that is added to a map or a log, and long drives, from the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import Label
from lw_core.evaluation.discipline import discipline
from lw_core.evaluation.driving import tally
from lw_core.evaluation.long_drives import turns_round
from lw_core.evaluation.road_trials import car, empty_road
from lw_core.roads.queries import locate
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.scene import Source
from lw_core.scene.surface import off_road
from lw_core.scene.track import Track
from tests.formats.maps_by_hand import lane, road, section, write_map
from tests.generation.test_traffic import run, speeds
from tests.samples import moving, real
from tests.scenarios import roads


@pytest.fixture
def made(lw):
    def scene(*lines):
        for line in lines:
            assert lw(f"{line} -o a.lws")[0] == 0
        return lw_core.load("a.lws")

    return scene


@pytest.fixture
def motorway(tmp_path):
    kinds = ("border", "driving", "driving", "driving", "stop")
    lanes = (lane(sign * number, kind) for sign in (1, -1) for number, kind in enumerate(kinds, 1))
    return write_map(tmp_path, road(1, length=600, lanes=section(*lanes))).name


@pytest.fixture
def long(request):
    if not request.config.getoption("--long"):
        pytest.skip("needs --long")


def test_motorway_traffic_is_fast_and_keeps_off_the_shoulder_and_nobody_walks(made, motorway):
    done = made(f"inpaint {motorway} --add-traffic", "animate a.lws --seconds 10")
    others = [actor for actor in done.actors.values() if actor.id and len(actor.track.poses) > 1]
    assert len(others) > 10 and {actor.label for actor in others} <= set(MOTOR_VEHICLES)
    assert discipline([done])["drive on a shoulder %"] == 0
    assert np.median([speeds(actor).mean() for actor in others]) > 90 / 3.6


def test_a_set_speed_is_kept_on_an_empty_motorway(made, motorway):
    assert speeds(made(f"edit {motorway} --speed 0 33.3", "animate a.lws --seconds 8").ego) == pytest.approx(33.3, 0.03)


def test_a_replayed_ego_hits_none_of_the_added_traffic(made, tmp_path):
    def line(*points):
        return [{"x": x, "y": y, "z": 0.0} for x, y in points]

    ego = {"type": "vehicle", "position": line(*((5 + 1.5 * step, 1.75) for step in range(91)))}
    ego |= {"heading": [0.0] * 91, "valid": [True] * 91, "length": 4.5, "width": 2.0, "height": 1.6}
    ways = (("lane", 1.75, 1), ("lane", 5.25, -1), ("road_edge", 0.0, 1), ("road_edge", 7.0, -1))
    lines = [{"type": kind, "geometry": line((-20, y), (220, y))[::way]} for kind, y, way in ways]
    (tmp_path / "log.json").write_text(
        json.dumps({"objects": [ego], "roads": lines, "metadata": {"sdc_track_index": 0}})
    )
    done = made("inpaint log.json --add-traffic --traffic 0.8", "animate a.lws --seconds 9")
    assert len(done.actors) > 4 and tally(done)["collide"] == 0 and speeds(done.ego) == pytest.approx(15, 0.01)


def test_nobody_appears_beside_the_ego_on_a_short_map(made, tmp_path):
    done = made(f"animate {write_map(tmp_path, road(1, length=20)).name} --seconds 8 --seed 1")
    assert done.seconds == 8 and discipline([done])["appear or vanish within 60 m"] == 0


@pytest.mark.parametrize("seed", [0, 1])
def test_a_taper_of_cones_is_passed_at_speed_in_the_empty_lane(seed):
    taper = (car(number, 70 + 5 * number, 0.5 * number - 2) for number in range(1, 8))
    cones = [replace(cone, label=Label.TRAFFIC_CONE, size=(0.4, 0.4, 0.8)) for cone in taper]
    done = run(empty_road(50 / 3.6).with_actors(*cones), 12, seed=seed)
    assert done.ego.track.poses[-1, 0] > 120 and speeds(done.ego).min() > 30 / 3.6 and tally(done)["collide"] == 0


def test_a_log_replays_until_a_driver_brakes_in_front_of_it():
    class Brakes:
        def step(self, seen):
            return lw_core.Controls(-4.0, 0.0)

    drives = moving(0, Label.CAR, 30, 0, 0, 12, 81), moving(1, Label.CAR, 0, 0, 0, 12, 81)
    log = replace(roads.played(roads.road("street"), *drives), source=Source("test"))
    done = lw_core.drive(log, Brakes)
    assert speeds(done.ego)[-1] == 0 and tally(done)["collide"] == 0
    assert np.array_equal(done.actors[1].track.poses[:10], drives[1].track.poses[:10])


def test_a_recorded_car_does_not_come_into_view_on_top_of_a_generated_one():
    late = moving(1, Label.CAR, 30, 0, 0, 4, 51)
    late = replace(late, track=Track(late.track.poses, 30))
    log = replace(
        roads.played(roads.road("street"), moving(0, Label.CAR, -20, 0, 0, 0, 81), late), source=Source("test")
    )
    done = run(log.with_actors(car(2, 0, speed=10)))
    assert tally(done)["collide"] == 0 and 30 < done.actors[1].track.start < 50
    assert done.actors[1].track.at(80) == late.track.at(80)


def test_a_u_turn_is_turning_round_and_a_corner_is_not():
    along = np.arange(100.0)
    corner = np.vstack([np.column_stack([along, 0 * along]), np.column_stack([0 * along + 100, along])])
    back = np.vstack([corner[:100], corner[99::-1] + np.array([0, 4])])
    assert turns_round(back, np.arange(200.0)) and not turns_round(corner, np.arange(200.0))


def test_traffic_crosses_a_maps_junction_and_its_people_keep_out_of_it(made, tmp_path):
    lw_core.export(lw_core.generate(0, lw_core.Conditions("crossroads", 0.0, 0.0)), "xodr", tmp_path / "a.xodr")
    done = made(
        "inpaint a.xodr --add-traffic --traffic 0.5 --pedestrians 1", "animate a.lws --seconds 12 --no-outpaint"
    )
    inside = np.array([bool(each.junction) and each.kind == "driving" for each in done.roads.lanes.values()] + [False])

    def share(labels):
        places = np.concatenate([each.track.poses[:, :2] for each in done.actors.values() if each.label in labels])
        return inside[locate(done.roads, places, reach=1.5).lane].mean()

    assert share(MOTOR_VEHICLES) > 0 and share([Label.PEDESTRIAN]) < 0.1


def test_a_towns_traffic_moves_and_its_people_keep_out_of_junctions(long, made):
    town = real("maps/opendrive/Town05.xodr")
    done = made(f"inpaint {town} --add-traffic --traffic 0.5", "animate a.lws --seconds 90")
    assert discipline([done])["stand for over 60 s %"] <= 1
    people = [actor.track.poses[:, :2] for actor in done.actors.values() if actor.label == Label.PEDESTRIAN]
    under = locate(done.roads, np.concatenate(people), reach=1.5).lane
    assert np.array([bool(each.junction) for each in (*done.roads.lanes.values(),)] + [False])[under].mean() < 0.1


@pytest.mark.parametrize("seed", [2, 1002, 1004])
def test_a_long_drive_goes_on_and_on_along_the_road(long, made, seed):
    done = made(f"generate --seed {seed}", "animate a.lws --seconds 260")
    places, gone = done.ego.track.poses[:, :2], speeds(done.ego).cumsum() / 10
    assert not off_road(done.background, places).any() and not turns_round(places, gone)
    assert (gone[600:] - gone[:-600]).min() > 20 and discipline([done])["appear or vanish within 60 m"] == 0
