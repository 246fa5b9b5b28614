import csv
import json
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import lw_core
from lw_core import LatentWorldError
from lw_core.assets import weights_folder
from lw_core.cli.main import main
from lw_core.scenarios.sweeps.dependencies import fingerprint
from lw_core.scenarios.sweeps.plan_files import read_plan
from lw_core.scene.classes import Label
from tests.samples import moving
from tests.scenarios.ray_head import LW, ray_head
from tests.scenarios.roads import passing_traffic, road

NAME = "=1+1 <i> é"
SWEEP = f"""
name = "<script>alert(1)</script>"
template = "stopped-car"
scenes = ['roads\\{NAME}.lws']
[parameters]
ego_speed = {{ from = 20, to = 60, step = 20, unit = "km/h" }}
gap = ["10 m", 15, 200]
seconds = 4
[thresholds]
min_distance = 0.5
"""
slow = pytest.mark.skipif("not config.getoption('--long')", reason="starts many processes; use --long")


def rows(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """As Notepad saves it."""
    folder = tmp_path_factory.mktemp("sweep")
    lw_core.save(
        road("street").with_actors(moving(1, Label.CAR, 90, 3.5, np.pi, 0, 1)), folder / "roads" / f"{NAME}.lws"
    )
    (folder / "s.toml").write_bytes(SWEEP.replace("\n", "\r\n").encode("utf-8-sig"))
    return folder / "s.toml"


@pytest.fixture(scope="module")
def results(file):
    return lw_core.sweep(file, workers=1, weights=str(weights_folder()))


def test_a_sweep_judges_each_case_and_goes_on_past_those_that_cannot_run(results):
    table = rows(results.folder)
    assert (table[1]["result"], table[1]["causes"], table[1]["impact_speed"]) == ("pass", "", "")
    assert [row["result"] for row in table][2::3] == ["error"] * 3 and "seconds is 4" in table[2]["reason"]
    assert (table[6]["result"], table[6]["causes"], table[6]["impact_speed"]) == (
        "fail",
        "collision min_distance",
        "16.667",
    )
    assert (results.passed + results.failed, results.errors) == (6, 3)


def test_a_row_opens_as_the_scene_that_was_measured(results):
    row = rows(results.folder)[3]
    scene = lw_core.load(results.folder / row["file"])
    assert scene.background.tiles and scene.scenario.settings["ego_speed"] == 40
    assert lw_core.report(scene)["collision"]["time"] == pytest.approx(float(row["collision_time"]), abs=1e-3)


def test_strict_accepts_no_inconclusive_case(file, tmp_path, capsys):
    short = file.with_name("short.toml")
    short.write_text(SWEEP.split("ego_speed")[0] + "ego_speed = 50\ngap = [45, 45.1]\nseconds = 3.8", "utf-8")
    (tmp_path / "gentle_driver.py").write_text("class Gentle:\n    def step(self, seen):\n        return -2.0, 0.0\n")
    command = ["sweep", short, "--ego", tmp_path / "gentle_driver.py:Gentle", "-o", tmp_path / "out", "--workers", 1]
    assert main([*map(str, command), "--strict"]) == 1
    assert "0 passed, 0 failed, 2 inconclusive" in capsys.readouterr().out
    row = rows(tmp_path / "out")[0]
    verdict = lw_core.judge(lw_core.load(tmp_path / "out" / row["file"]))
    assert (row["result"], row["reason"], row["causes"]) == ("inconclusive", verdict.reason, "undecided")
    assert "0% ?" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_names_stay_text(results):
    page = results.report.read_text("utf-8")
    assert rows(results.folder)[0]["scene"] == f"'{NAME}.lws"
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page and "é" in page
    assert 'class="map"' in page and "src=" not in page and "http:" not in page


def test_a_killed_sweep_resumes_with_the_same_results(file, results, tmp_path):
    journal = tmp_path / "journal.jsonl"
    with subprocess.Popen([*LW, "sweep", file, "-o", tmp_path, "--workers", "1"], stderr=subprocess.DEVNULL) as sweep:
        while sweep.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") > 2):
            time.sleep(0.01)
        sweep.kill()
    first = (tmp_path / "cases" / "case-000000.lws").stat().st_mtime_ns
    with journal.open("ab") as stream:
        stream.write(b'{"case": 8, "colli')
    lw_core.sweep(file, tmp_path, workers=2)
    assert rows(tmp_path) == rows(results.folder)
    assert (tmp_path / "cases" / "case-000000.lws").stat().st_mtime_ns == first


def test_another_sweeps_folder_and_a_users_folder_are_left_alone(file, results):
    with pytest.raises(LatentWorldError, match="holds a sweep of other"):
        lw_core.sweep(file, ego="replay")
    with pytest.raises(LatentWorldError, match="not a sweep's folder"):
        lw_core.sweep(file, file.parent)


def test_a_scenes_folder_that_has_changed_is_another_sweep(tmp_path):
    (tmp_path / "s.toml").write_text('template = "stopped-car"\nscenes = ["drive"]')
    lw_core.export(road("street"), "occ3d", tmp_path / "drive")
    plan = read_plan(tmp_path / "s.toml")
    before = fingerprint(plan, None)
    assert fingerprint(plan, None) == before
    lw_core.export(road("motorway"), "occ3d", tmp_path / "drive")
    assert fingerprint(plan, None) != before


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("template =", "tempalte =", "tempalte"),
        ("gap =", "gaps =", "gaps"),
        ('"10 m"', '"10 ft"', "gap is in m"),
        ('unit = "km/h"', 'unit = "m/s"', "ego_speed is in km/h"),
        ("to = 60", "to = 600", "ego_speed must be from"),
        ("to = 60", "to = 10", "ego_speed must go from a lower"),
        ("step = 20", "step = 0", "ego_speed.step"),
        ("step = 20", "count = 999999", "limit is 1,000,000"),
        ("step = 20", "stride = 20", "ego_speed.stride"),
        ("seconds = 4", "seconds = []", "seconds is empty"),
        ("seconds = 4", "seconds = true", "seconds must be a number"),
        ("min_distance = 0.5", "min_dist = 0.5", "thresholds.min_dist"),
        ("min_distance = 0.5", 'min_ttc = "1 m"', "min_ttc is in s"),
        ("min_distance = 0.5", "min_ttc = 11", "min_ttc must be from 0 to 10 s"),
        ("[parameters]", "seeds = [-1]\n[parameters]", "seeds"),
        ("[parameters]", 'ego = "some.module:Driver"\n[parameters]', "--ego"),
        ("roads\\", "streets\\", "scenes names"),
        ("[thresholds]", "[thresholds", "not valid TOML"),
    ],
)
def test_a_wrong_file_is_refused_before_any_case_runs(file, tmp_path, capsys, old, new, named):
    wrong = file.with_name("wrong.toml")
    wrong.write_text(SWEEP.replace(old, new), "utf-8")
    assert main(["sweep", str(wrong), "-o", str(tmp_path / "out")]) == 1
    assert named in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_the_example_has_a_thousand_cases():
    assert len(read_plan(Path(__file__).parents[2] / "examples" / "cut-in.toml")) == 1000


@pytest.fixture
def faulty(file, tmp_path, monkeypatch):
    """Writes a sweep of two cases, and a driver that does something in the faster one."""

    def written(deed, time_limit):
        step = f"def step(self, seen):\n        return {deed} if seen.speed > 10 else (0, 0)"
        Path("faulty_driver.py").write_text(f"import os, re, time\nclass Faulty:\n    {step}")
        two = SWEEP.replace("to = 60", "to = 40").replace('["10 m", 15, 200]', "10")
        file.with_name("two.toml").write_text(f"time_limit = {time_limit}{two}", "utf-8")
        return file.with_name("two.toml")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield written
    sys.modules.pop("faulty_driver", None)


@slow
@pytest.mark.parametrize("deed", ["os._exit(1)", "re.match('(a*)*b', 'a' * 99)"], ids=["dies", "hangs"])
def test_a_case_that_kills_or_hangs_its_process_is_recorded(faulty, deed):
    table = rows(lw_core.sweep(faulty(deed, 5), "out", ego="faulty_driver:Faulty", workers=1).folder)
    assert [row["result"] for row in table] == ["fail", "error"] and "time limit of 5 s" in table[1]["reason"]


def test_a_cancelled_sweep_does_not_wait_for_a_driver_that_hangs(faulty):
    def cancel_once_it_hangs(share, step):
        if Path("hanging").exists():
            raise lw_core.Cancelled

    plan = faulty("(os.mkdir('hanging'), time.sleep(60), os.mkdir('woke'))", 120)
    with pytest.raises(lw_core.Cancelled):
        lw_core.sweep(plan, "out", ego="faulty_driver:Faulty", workers=1, progress=cancel_once_it_hangs)
    assert not Path("woke").exists() and not multiprocessing.active_children()


def test_a_ray_cluster_gives_the_same_results(file, results, tmp_path, pytestconfig):
    lw_core.save(passing_traffic(), traffic := tmp_path / "traffic.lws")
    searches = [file, traffic] if pytestconfig.getoption("--long") else [file]
    with ray_head(tmp_path) as lw:
        lw("sweep", file, "-o", tmp_path / "out")
        for searched in searches:
            lw("search", searched, "--budget", "12", "-o", tmp_path / searched.stem)
    assert rows(tmp_path / "out") == rows(results.folder)
    for searched in searches:
        alone = lw_core.search(searched, tmp_path / f"{searched.stem}-alone", budget=12, workers=0)
        assert rows(tmp_path / searched.stem) == rows(alone.folder) and alone.failures


def test_the_commands_stage_edit_drive_and_report(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lw_core.save(road(), "a.lws")
    Path("coasting_driver.py").write_text("class Coasts:\n    def step(self, seen):\n        return 0, 0\n")

    def reported(command):
        assert main(command.split()) == 0
        capsys.readouterr()
        assert main(["report", "b.lws", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    first = reported("scenario a.lws stopped-car --set ego_speed=36 --no-outpaint -o b.lws")
    assert [first["collision"][key] for key in ("time", "actor", "impact_speed")] == pytest.approx([5, 1, 10])
    assert first["verdict"]["result"] == "fail" and main("report b.lws --strict".split()) == 1
    edited = reported("scenario b.lws stopped-car --set gap=40 --no-outpaint --ego coasting_driver.py:Coasts -o b.lws")
    assert edited["collision"]["time"] == pytest.approx(4)
    driven = reported("drive b.lws -o b.lws")
    assert driven["collision"] is None and 0 < driven["min_ttc"] < 4
    assert main("report b.lws --strict".split()) == 0 and "pass: the ego keeps clear" in capsys.readouterr().out
    assert main("drive b.lws --seconds 2 --strict -o c.lws".split()) == 1 and lw_core.load("c.lws").seconds == 2
    assert "inconclusive: time runs out at 2 s" in capsys.readouterr().out
    kept = Path("b.lws").read_bytes()
    assert main("scenario a.lws turn-across-path --no-outpaint -o b.lws".split()) == 1
    assert "no side road" in capsys.readouterr().err and Path("b.lws").read_bytes() == kept
