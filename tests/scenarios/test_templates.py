import csv
from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import LatentWorldError, criticality
from lw_core.scenarios.achieved import outcomes
from lw_core.scenarios.staging import cleared
from lw_core.scene.classes import Label
from tests.samples import moving
from tests.scenarios.roads import road

TOLERANCES = {"km/h": 0.5, "m": 0.1, "%": 100 * 0.1 / 1.9, "m/s": 0.05, "m/s²": 0.04, "s": 0.05}


def staged(scene, template, ego="replay", **settings):
    return lw_core.apply_template(scene, template, settings, ego=ego, outpaint=False)


def exported(scene, tmp_path):
    lw_core.export(scene, "tracks", tmp_path / "tracks.csv")
    with (tmp_path / "tracks.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    names = ("x", "y", "length", "width", "speed")
    return [
        {n: np.array([float(r[n]) for r in rows if int(r["id"]) == i]) for n in names} for i in sorted(scene.actors)
    ]


@pytest.mark.parametrize(("ego", "target", "gap", "lateral"), [(20, 10, 0, 3), (60, 10, 60, 0.5), (60, 50, 25, 2)])
def test_a_cut_in_is_in_the_exported_tracks(tmp_path, ego, target, gap, lateral):
    settings = {"ego_speed": ego, "target_speed": target, "gap": gap, "lateral_speed": lateral, "seconds": 13}
    own, other = exported(staged(road(length=720), "cut-in", **settings), tmp_path)
    assert 3.6 * own["speed"] == pytest.approx(ego, abs=0.05)
    assert 36 * np.diff(other["x"])[[*range(15), -1]] == pytest.approx(target, abs=0.05)
    # Two speed actions make up for the lane change, and fall short where it is as fast as the car.
    assert 36 * np.diff(other["x"]) == pytest.approx(target, abs=0.05 if lateral < target / 7.2 else 0.3)
    assert other["x"][15] - own["x"][15] - (4.023 + 4.6) / 2 == pytest.approx(gap, abs=0.01)
    assert -10 * np.diff(other["y"]).min() == pytest.approx(lateral, rel=0.01)
    assert other["y"][[15, -1]] == pytest.approx([3.5, 0], abs=0.01)


@pytest.mark.parametrize(("gap", "deceleration"), [(12, 6), (40, 2)])
def test_hard_braking_is_in_the_exported_tracks(tmp_path, gap, deceleration):
    own, other = exported(staged(road(), "hard-brake", gap=gap, deceleration=deceleration), tmp_path)
    assert other["x"][:16] - own["x"][:16] - (4.023 + 4.6) / 2 == pytest.approx(gap, abs=0.01)
    assert other["speed"][20] - other["speed"][30] == pytest.approx(deceleration, rel=0.002)
    assert other["speed"][-1] == 0


def test_the_child_comes_from_behind_two_cars_and_is_hit_where_asked(tmp_path):
    scene = staged(road("street"), "occluded-child", ego_speed=40, impact=25)
    own, child, near, far = exported(scene, tmp_path)
    assert -near["y"][0] - (1.712 + 1.9) / 2 == pytest.approx(1, abs=0.01)
    assert near["x"][0] - far["x"][0] - 4.023 == pytest.approx(1, abs=0.01)
    assert child["x"][0] - near["x"][0] - (4.023 + 0.298) / 2 == pytest.approx(1, abs=0.01)
    assert np.interp(child["x"][0] - 0.149 - 2.3, own["x"], child["y"]) == pytest.approx(-0.475, abs=0.01)
    assert 1.0 < criticality(scene).ttc_at_first_sight.value < 1.8


@pytest.mark.parametrize(
    ("kind", "side", "template", "settings"),
    [
        ("bend", "right", "cut-in", {"side": "left", "gap": 20}),
        ("bend", "right", "cut-in", {"side": "right", "gap": 20}),
        ("bend", "right", "hard-brake", {"ego_speed": 80, "gap": 22, "deceleration": 4}),
        ("bend", "right", "stopped-car", {"ego_speed": 80, "impact": 100}),
        ("bend", "right", "crossing-pedestrian", {"ego_speed": 60, "side": "far", "impact": 75}),
        ("street", "left", "stopped-car", {"ego_speed": 10, "impact": 0}),
        ("street", "left", "occluded-child", {"ego_speed": 10}),
        ("crossroads", "right", "turn-across-path", {"ego_speed": 10, "target_speed": 30}),
        ("crossroads", "left", "turn-across-path", {"ego_speed": 20, "target_speed": 60, "impact": 25}),
    ],
)
def test_what_is_achieved_is_what_was_requested(kind, side, template, settings):
    scene = staged(road(kind, side), template, **settings)
    for each in outcomes(scene):
        assert each.requested == settings.get(each.name, each.requested)
        assert each.achieved == (
            pytest.approx(each.requested, abs=TOLERANCES[each.unit]) if each.unit else each.requested
        )
    found = criticality(scene)
    assert found.collision.actor == scene.scenario.cast[0] and not found.flags


@pytest.mark.parametrize(
    ("kind", "template", "settings", "cause"),
    [
        ("lane", "cut-in", {}, "no second lane on the left"),
        ("street", "turn-across-path", {}, "no side road on the left"),
        ("street", "stopped-car", {"ego_speed": 130, "gap": 200, "seconds": 4}, "at least 6.0 s"),
        ("street", "hard-brake", {"ego_speed": 130, "gap": 150, "deceleration": 1}, "too short"),
        ("street", "hard-brake", {"trigger": "ttc"}, "not closing"),
        ("street", "hard-brake", {"gap": -1}, "gap must be from 1 to 150 m"),
        ("street", "hard-brake", {"gap": "nan"}, "gap must be a number"),
        ("street", "hard-brake", {"ego_speed": "30 mph"}, "ego_speed is in km/h"),
        ("street", "hard-brake", {"impact": 3}, "no parameter 'impact'"),
        ("street", "wheelie", {}, "not a template"),
    ],
)
def test_a_refusal_names_the_constraint(kind, template, settings, cause):
    with pytest.raises(LatentWorldError, match=cause):
        staged(road(kind), template, **settings)


def test_a_template_stays_editable_and_gives_back_whom_it_set_aside(tmp_path):
    behind, in_the_way = moving(1, Label.CAR, -25, 0, 0, 0, 1), moving(2, Label.CAR, 70, 0, 0, 0, 1)
    first = staged(road().with_actors(behind, in_the_way), "hard-brake", gap=20)
    assert 2 not in first.actors and criticality(first).collision.actor == 3
    lw_core.save(first, tmp_path / "a.lws")
    again = lw_core.load(tmp_path / "a.lws")
    assert (again.scenario.template, again.scenario.settings) == ("hard-brake", {"gap": 20})
    second = staged(again, "stopped-car", ego_speed=10)
    assert second.scenario.cast == (3,) and 2 in second.actors
    assert set(cleared(second).actors) == {0, 1, 2} and cleared(second).scenario is None


def test_regenerating_keeps_a_template_and_the_same_seed_repeats():
    base = road().with_actors(moving(1, Label.CAR, 60, 7, np.pi, 0, 1))
    scene, twin = (staged(base, "cut-in", "careful", gap=20) for _ in range(2))
    later = lw_core.animate(scene, scene.seconds, seed=5, outpaint=False)
    assert all(np.array_equal(actor.track.poses, twin.actors[i].track.poses) for i, actor in scene.actors.items())
    assert all(np.array_equal(scene.actors[i].track.poses, later.actors[i].track.poses) for i in (0, 2))


def test_a_short_road_is_extended():
    short = road("street", length=200)
    with pytest.raises(LatentWorldError, match="too short"):
        staged(short, "stopped-car", gap=80)
    scene = lw_core.apply_template(replace(short, seeds={"layout": 0}), "stopped-car", {"ego_speed": 20})
    assert lw_core.frame(scene, scene.steps - 1).inside[100:190, 20:180].all()
