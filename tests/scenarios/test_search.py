"""Searches from their files to their results. test_sweeps.py runs them on Ray."""

import csv
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import lw_core
from lw_core import Cancelled, Label, LatentWorldError
from lw_core.cli.main import main
from lw_core.evaluation import boundaries
from lw_core.evaluation.collision_searches import is_feasible
from lw_core.scenarios.aims import ADVERSARY, AIM
from lw_core.scenarios.sweeps import runner, workers
from tests.samples import moving
from tests.scenarios.roads import along, passing_traffic, played, road
from tests.scenarios.test_sweep_suites import HEADER, scenario
from tests.scenarios.test_sweeps import rows, slow

SEARCH = """
template = "stopped-car"
scenes = ["road.lws"]
[parameters]
ego_speed = 54
gap = { from = 10, to = 70, step = 20 }
[driver]
reaction = { from = 0.75, to = 2 }
[search]
budget = 40
"""


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    lw_core.save(road(), folder / "road.lws")
    (folder / "a.toml").write_text(SEARCH, "utf-8-sig", newline="\r\n")
    return folder / "a.toml"


@pytest.fixture(scope="module")
def found(file):
    return lw_core.search(file, workers=0, junit=file.with_name("junit.xml"))


def needed_gap(reaction):
    """By the careful driver at 15 m/s, whose brakes take 0.6 s to build up."""
    return 15 * (0.4 + reaction + 0.3) + 15**2 / (2 * 7.593) - 7.593 * 0.6**2 / 24


def test_the_boundary_is_the_stopping_distance(found):
    points = table(found.folder / "boundary.csv")
    assert len(points) > 100 and found.folder.name == "a-search"
    for point in points:
        assert float(point["gap"]) == pytest.approx(needed_gap(float(point["driver.reaction"])), abs=1.2)
    assert found.report.read_text("utf-8").count('<svg class="slice"') == 1


def test_the_failures_say_whether_the_careful_driver_has_room(found):
    listed = table(found.folder / "failures.csv")
    assert [int(row["case"]) for row in listed] == [each.case for each in found.failures]
    assert {each.careful_avoids for each in found.failures} == {True, False}
    assert "; the careful driver avoids " in found.summary
    for row, failure in zip(listed, found.failures, strict=True):
        assert failure.careful_avoids == (row["careful_result"] == "pass") == (float(row["gap"]) > needed_gap(0.75))
    # As when the gap is too short by a hundredth of its range.
    assert found.failures[0].row["impact_speed"] < (2 * 7.593 * 0.6) ** 0.5


def test_every_run_is_a_row_that_opens_and_a_test_case(found, file):
    runs = rows(found.folder)
    assert len(runs) == 40 == len(ElementTree.parse(file.with_name("junit.xml")).findall(".//testcase"))
    for row in {row["result"]: row for row in runs}.values():
        assert lw_core.judge(lw_core.open_case(found.folder, int(row["case"]))).reason == row["reason"]


def test_an_interrupted_search_ends_as_one_that_was_not(found, file, tmp_path):
    seen = []

    def stop(share, step):
        if len(seen) > 20:
            raise Cancelled

    with pytest.raises(Cancelled):
        lw_core.search(file, tmp_path, workers=0, on_row=seen.append, progress=stop)
    before = len(seen)
    again = lw_core.search(file, tmp_path, workers=0, on_row=seen.append)
    assert 20 < again.reused == before < 40 == len(seen) - before
    assert rows(tmp_path) == rows(found.folder)


@slow
def test_the_number_of_workers_changes_nothing(found, file, tmp_path):
    assert rows(lw_core.search(file, tmp_path, workers=3).folder) == rows(found.folder)


@slow
@pytest.mark.parametrize("seed", range(3))
def test_three_parameters_are_placed_within_two_percent(seed):
    assert boundaries.errors(boundaries.searched(road(), seed)).max() <= 0.02


def test_a_variation_files_value_sets_stay_together(tmp_path):
    scenario(tmp_path)
    sets = "".join(
        f'<ParameterValueSet><ParameterAssignment parameterRef="Kmh" value="{kmh}"/>'
        f'<ParameterAssignment parameterRef="Gap" value="{gap}"/></ParameterValueSet>'
        for kmh, gap in ((40, 40), (90, 10), (140, 20))
    )
    axis = f"<DeterministicMultiParameterDistribution><ValueSetDistribution>{sets}</ValueSetDistribution>"
    body = f'<ScenarioFile filepath="cut-in.xosc"/><Deterministic>{axis}</DeterministicMultiParameterDistribution>'
    text = f"{HEADER}<ParameterValueDistribution>{body}</Deterministic></ParameterValueDistribution></OpenSCENARIO>"
    (tmp_path / "sets.xosc").write_text(text)
    (tmp_path / "torn.xosc").write_text(HEADER)
    result = lw_core.search(tmp_path, tmp_path / "out", workers=0)
    assert [(row["Kmh"], row["Gap"]) for row in rows(result.folder)] == [("40", "40"), ("90", "10"), ("", "")]
    assert (result.left_out, result.errors, len(result.failures)) == (1, 1, 1)


def test_an_oncoming_car_is_steered_into_a_driver_that_it_would_have_passed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(runner, "workers_at", lambda *_: workers.workers_at(0))
    lw_core.save(before := passing_traffic(), tmp_path / "a.lws")
    assert main(["search", str(tmp_path / "a.lws"), "--budget", "9", "--strict"]) == 1
    printed = capsys.readouterr().out
    assert "in 9 runs" in printed and "careful" not in printed and "replayed" not in printed
    first, *steered = rows(folder := tmp_path / "a-search")
    assert (first["result"], first[ADVERSARY], {row[ADVERSARY] for row in steered}) == ("pass", "", {"car_1"})
    row = table(folder / "failures.csv")[0]
    scene, start = lw_core.open_case(folder, int(row["case"])), round(float(row["adversary.start"]) * 10)
    assert is_feasible(scene, {"collision_time": lw_core.criticality(scene).collision.time, "values": row})
    assert np.array_equal(*(each.actors[1].track.poses[: start + 1] for each in (scene, before)))
    assert lw_core.judge(lw_core.drive(scene, "careful")).reason == row["reason"]


def test_a_collision_by_way_of_the_sidewalk_is_no_failure():
    scene = played(road("street"), moving(0, Label.CAR, 0, 0, 0, 10, 61), moving(1, Label.CAR, 50, -5, np.pi, 8, 61))
    with lw_core.open_runner(lw_core.plan_sweep(scene, ego="replay"), workers=0) as cases:
        [row] = cases.rows([{ADVERSARY: "car_1", **dict(zip(AIM, (0.5, 2.3, 0, 0), strict=True))}])
        assert (row["result"], row["causes"]) == ("inconclusive", "infeasible") and "off the road" in row["reason"]
        assert not is_feasible(cases.scene(row), row)


def test_a_jump_in_the_recording_before_the_steering_does_not_count():
    scene = passing_traffic()
    scene = scene.with_actors(along(scene.actors[1], 70 - np.arange(61.0) + (np.arange(61) < 3)))
    with lw_core.open_runner(lw_core.plan_sweep(scene, ego="replay"), workers=0) as cases:
        [row] = cases.rows([{ADVERSARY: "car_1", **dict(zip(AIM, (1.0, 2.5, 0, 0), strict=True))}])
    assert (row["result"], row["flags"], row["infeasible"]) == ("fail", "acceleration", "")


def test_a_failure_that_needs_no_adversary_is_listed_once(tmp_path):
    scene = passing_traffic()
    scene = played(
        scene, scene.ego, moving(3, Label.TRAFFIC_CONE, 6, 0, 0, 0, 61), along(scene.actors[2], np.arange(150, 89, -1))
    )
    found = lw_core.search(lw_core.plan_sweep(scene, ego="replay"), tmp_path, budget=6, workers=0)
    assert (found.failed, len(found.failures)) == (6, 1)


def test_with_nobody_near_the_search_says_so(tmp_path):
    plan = lw_core.plan_sweep(replace(passing_traffic(), name="a"))
    assert "1 run: no actor that can be steered" in lw_core.search(plan, tmp_path, steer=[2], workers=0).summary
    with pytest.raises(LatentWorldError, match="'car_9' is no vehicle"):
        lw_core.search(plan, tmp_path, steer="car_9")
    with pytest.raises(LatentWorldError, match="nothing to search"):
        lw_core.search(plan, tmp_path, steer=False)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("budget = 0", "budget takes whole numbers from 1 to 5,000"),
        ("budget = 1e9", "budget takes whole numbers"),
        ("runs = 10", "unknown key 'search.runs'"),
        ("steer = 1.5", "steer takes true, false"),
        ("seed = -1", "seed takes whole numbers"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_run(file, line, words):
    (path := file.with_name("wrong.toml")).write_text(SEARCH.replace("budget = 40", line))
    with pytest.raises(LatentWorldError, match=words):
        lw_core.search(path)
    assert not file.with_name("wrong-search").exists()


def test_a_sweeps_folder_is_left_alone(file, tmp_path):
    lw_core.sweep(lw_core.read_plan(file, samples=1), tmp_path, workers=0)
    with pytest.raises(LatentWorldError, match="choose another folder"):
        lw_core.search(file, tmp_path, workers=0)
