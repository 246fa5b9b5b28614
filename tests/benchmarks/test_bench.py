import json
import sys
from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core.benchmarks import inputs, suite
from lw_core.benchmarks.rows import Row, Sheet, duration, figure
from lw_core.benchmarks.runs import Run, launched
from lw_core.benchmarks.yardsticks import torch_splat
from lw_core.cli.main import main
from lw_core.errors import LatentWorldError
from lw_core.generation.features.codec import decode_patches
from lw_core.models.patches import patch_corners
from lw_core.voxels.splat import splat_cells
from tests.samples import street


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr(inputs, "QUICK", replace(inputs.QUICK, many=40, clip=1.0, drive=2.0))


def test_a_part_reports_each_time_as_a_multiple_of_p_in_json_and_in_a_table(tiny, tmp_path, capsys):
    lw_core.save(street(), tmp_path / "a|b.lws")
    assert main(["bench", str(tmp_path / "a|b.lws"), "--quick", "--only", "frames", "-o", str(tmp_path / "out")]) == 0
    results, table = json.loads((tmp_path / "out").read_text()), capsys.readouterr().out
    assert list(results["parts"]) == ["frames"] and results["quick"]
    rows = results["parts"]["frames"]
    for row in rows:
        assert 0 < row["seconds"] <= row["longest_seconds"] and row["peak_mb"] > 0
        assert row["times_p"] == pytest.approx(row["seconds"] / results["p_seconds"])
    assert {"8 actors, 8 s", "32 actors, 8 s", "40 actors, 8 s", "16,000 Gaussians"} <= {row["input"] for row in rows}
    lines = [line for line in table.splitlines() if line.startswith("|")]
    assert len(lines) == len(rows) + 2 and {line.replace("\\|", "").count("|") for line in lines} == {7}
    assert "≤ 5 ms (0.0111 P)" in table and "≤ 4 ms" in table and "a\\|b.lws" in table


@pytest.mark.parametrize("part", suite.PARTS)
def test_a_part_runs_every_row(part, request, tmp_path):
    if not request.config.getoption("--long"):
        pytest.skip("the parts take minutes together; run with --long")
    if part == "window":
        # The tests' display lasts only while an application is connected to it.
        request.getfixturevalue("qapp")
    lw_core.save(lw_core.generate(1), tmp_path / "a.lws")
    rows = suite.run([part], [tmp_path / "a.lws"], quick=True).parts[part]
    assert len(rows) > 5 and [row.note for row in rows if not row.seconds] == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_window_is_not_run_and_says_why(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert main(["bench", "--quick", "--only", "window", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["parts"]["window"]
    assert row["seconds"] is None and "no display" in row["note"]


def test_a_source_that_cannot_be_read_is_refused_before_anything_is_timed(tmp_path, capsys):
    assert main(["bench", str(tmp_path / "absent.npz")]) == 1
    output = capsys.readouterr()
    assert output.out == "" and "absent.npz" in output.err and "Traceback" not in output.err


def test_targets_scale_with_p_and_with_the_input():
    def row(p, *seconds):
        return Sheet(p).add("task", "input", lambda: [Run(each, each, 100 * each) for each in seconds])

    def met(row):
        return row.checks[-1].met

    assert (row(0.5, 3, 1, 2).seconds, row(0.5, 3, 1, 2).times_p, row(0.5, 3, 1, 2).peak_mb) == (2, 4, 300)
    assert met(row(0.9, 0.6).within(0.35)) and not met(row(0.225, 0.2).within(0.35))
    assert met(row(1, 11.9).grown(row(1, 1), 10, "cases")) and not met(row(1, 9.7).grown(row(1, 1), 8, "actors"))
    assert met(row(1, 1).faster(20, "it", 21)) and not met(row(1, 1).faster(20, "it", 19))
    assert met(row(1, 1).within_mb(100)) and not met(row(1, 2).within_mb(100))
    assert [figure(1234.5), figure(100), figure(0.01234)] == ["1230", "100", "0.0123"]
    assert [duration(0.0042), duration(0.35)] == ["4.2 ms", "0.35 s"]


def test_a_refused_task_has_no_figure_and_meets_no_target():
    def refuse(run):
        raise LatentWorldError("this needs trimesh")

    row = Sheet(0.45).time("Export", "input", refuse).within(1).within_mb(1).faster(1, "it", 1)
    assert row == Row("Export", "input", note="Not run: this needs trimesh")


def test_a_process_reports_its_own_memory_its_output_and_its_failure(tmp_path):
    hold = "import time; held = b'x' * ({} << 20); time.sleep(0.5); print('done')"
    (small, _), (large, output) = (launched([sys.executable, "-c", hold.format(mb)], tmp_path) for mb in (1, 150))
    assert large.peak_mb - small.peak_mb == pytest.approx(149, abs=15) and output.strip() == "done"
    with pytest.raises(LatentWorldError, match=r"^the cause$"):
        launched([sys.executable, "-c", "raise SystemExit('the cause')"], tmp_path)


@pytest.mark.parametrize("direct", [True, False])
def test_the_torch_splats_do_the_same_work_as_ours(direct):
    latents = lw_core.encode(street()).background.latents
    gaussians = decode_patches(latents.feature, latents.label, lw_core.load_models())
    corners = patch_corners(latents) * [1, 1, 0]
    given = gaussians, latents.label, corners - corners.min(0), tuple(np.ptp(corners[:, :2], axis=0) + 8)
    ours, theirs = splat_cells(*given), torch_splat(*given, direct=direct)
    # They differ only where the faint densities that ours leaves out tip a voxel.
    assert len(np.unique(ours)) > 2 and (ours != theirs).sum() < 0.005 * (ours != lw_core.Label.FREE).sum()
