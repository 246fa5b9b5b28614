import json
from dataclasses import replace

import lw_core
from lw_core.cli.main import main
from lw_core.evaluation import suite
from lw_core.evaluation.ablations import latent_count, motion_inputs
from lw_core.evaluation.material import read_data
from lw_core.progress import silent


def test_every_quick_measure_reaches_the_report(corpus, street, tmp_path):
    lw_core.save(replace(street, name="<b>$mine$"), tmp_path / "frame.lws")
    command = ["eval", "--corpus", corpus, "--data", tmp_path / "frame.lws", "--count", 3, "-o", tmp_path / "out"]
    assert main(list(map(str, command))) == 0
    written = json.loads((tmp_path / "out" / "results.json").read_text("utf-8"))
    assert list(written["results"]) == [name for name, measure in suite.MEASURES.items() if not measure.slow]
    assert written["results"]["reconstruction"]["IoU by class"]["mIoU"]["<b>$mine$"] > 80
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert page.count("<img") == sum(map(len, written["results"].values()))
    assert "&lt;b&gt;$mine$" in page and "no ranking" in page


def test_the_ablations_train_and_score_each_variant(corpus, capsys, monkeypatch):
    monkeypatch.setattr(latent_count, "SIDES", (10, 8))
    monkeypatch.setattr(motion_inputs, "TRIALS", 1)
    assert main(["eval", "ablations", "--corpus", str(corpus), "--count", "8", "--steps", "2"]) == 0
    latents, inputs, drives = json.loads(capsys.readouterr().out)["results"]["ablations"].values()
    assert latents["cells of 4 m"]["latents"] < latents["cells of 3.2 m"]["latents"]
    assert inputs["no headings"]["set off over 20° askew %"] > 5 * inputs["all inputs"]["set off over 20° askew %"]
    assert (
        drives["after 10 s, with"]["view beyond the scene %"]
        < 5
        < drives["after 10 s, without"]["view beyond the scene %"]
    )


def test_the_halves_share_no_scene_and_miss_none(lane, tmp_path):
    for name in "cab":
        lw_core.save(replace(lane, name=name), tmp_path / f"{ord('z') - ord(name)}.lws")
    (tmp_path / "notes.txt").write_text("no scene")
    halves = [read_data([tmp_path], half, silent) for half in ("tuning", "test")]
    assert [[scene.name for scene in data["maps"]] for data, _ in halves] == [["a", "c"], ["b"]]
    assert "notes.txt" in halves[0][1][0]


def test_what_is_missing_is_named(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments, cause in (["mmd"], "lw corpus"), (["fid"], "not a measure"), (["--data", "gone.npz"], "gone.npz"):
        assert main(["eval", *arguments, "-o", "out"]) == 1 and cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
