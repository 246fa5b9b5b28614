import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import lw_core
from lw_core.assets import ASSETS
from lw_core.errors import LatentWorldError
from lw_core.models.weights import NETWORKS, load_network, read_models
from lw_core.scene.classes import ROAD
from lw_core.training import features, loop, roadside, stages
from lw_core.training.own_data import town_of
from lw_core.training.stages import train

CPU = torch.device("cpu")


def test_every_stage_trains_and_the_set_loads(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "_BODIES_A_CLASS", 10)
    monkeypatch.setattr(roadside, "FIRST_LANDS", 2)
    train(corpus, tmp_path, steps=2, start=ASSETS, device="cpu")
    read_models(tmp_path, CPU)
    for name in NETWORKS:
        before, after = (load_network(folder, name, CPU).state_dict() for folder in (ASSETS, tmp_path))
        assert all(tensor.isfinite().all() for tensor in after.values())
        assert any(not torch.equal(before[key], after[key]) for key in before), name


def test_a_stopped_run_resumes_from_its_checkpoint(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "WARM_UP", 1)
    reports = []

    def watch(share, step):
        if "loss" in step:
            reports.append((round(share * 12), float(step.split()[-1])))
            if len(reports) == 5:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path, ["traffic"], 12, device="cpu", progress=watch)
    train(corpus, tmp_path, ["traffic"], 12, device="cpu", progress=watch)
    assert [step for step, _ in reports] == list(range(1, 13))
    assert load_network(tmp_path, "traffic", CPU).grid.cells_out.weight.abs().sum() > 0


def test_a_time_limit_ends_a_stage_and_counts_across_resumed_runs(corpus, tmp_path, monkeypatch):
    def watch(share, step):
        if "loss" in step:
            clock[0] += 20
            shares.append(share)

    clock, shares = [0], []
    for module in (loop, stages):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    for minutes in (1, 1, 2):
        train(corpus, tmp_path, ["traffic"], device="cpu", progress=watch, minutes=minutes, batch=2)
    assert shares == pytest.approx([0, 1 / 3, 2 / 3, 1, 1 / 2, 2 / 3, 5 / 6, 1])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's maps from /proc")
def test_a_resumed_checkpoint_is_not_held_so_that_windows_can_replace_it(corpus, tmp_path, monkeypatch):
    def store(path, *rest):
        held.append(str(path) in Path("/proc/self/maps").read_text())

    held = []
    train(corpus, tmp_path, ["traffic"], 1, device="cpu")
    monkeypatch.setattr(loop, "_store", store)
    train(corpus, tmp_path, ["traffic"], 2, device="cpu")
    assert held == [False]
    (tmp_path / "traffic.checkpoint").write_bytes(b"cut off")
    with pytest.raises(LatentWorldError, match="remove it to start again"):
        train(corpus, tmp_path, ["traffic"], 2, device="cpu")


def test_training_without_a_corpus_says_how_to_make_one(tmp_path):
    with pytest.raises(LatentWorldError, match="lw corpus"):
        train(tmp_path, tmp_path / "out")


def test_a_left_hand_scene_becomes_a_right_hand_town():
    scene = lw_core.animate(lw_core.generate(1, lw_core.Conditions("motorway"), side="left"), 1, outpaint=False)
    town = town_of(scene)
    x, y, yaw = town.poses[0, 0]
    assert town.labels[int(x / 0.4), int(y / 0.4), 2] == ROAD and yaw == 0
    assert town.lanes[np.cos(town.lanes[:, 2]) < -0.9, 1].mean() > y + 2


def test_two_processes_fine_tune_on_the_users_files(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "notes.txt").write_text("no scene")
    lw_core.save(lw_core.generate(1), tmp_path / "data" / "street.lws")
    command = ["train", "traffic", "--data", tmp_path / "data", "--fine-tune", "--steps", "2", "--device", "cpu"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    script = tmp_path / "worker.py"
    script.write_text(
        "import os, sys\n"
        "from lw_core.cli.main import main\n"
        "from lw_core.training import stages\n"
        "fit = stages.fit\n"
        "def telling(name, network, *rest):\n"
        "    fit(name, network, *rest)\n"
        "    total = sum(float(p.detach().double().sum()) for p in network.parameters())\n"
        "    open('sum' + os.environ['RANK'], 'w').write(repr(total))\n"
        "stages.fit = telling\n"
        "sys.exit(main())\n"
    )
    done = subprocess.run([*launch, script, *command, "-o", "out"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "notes.txt" in done.stderr, done.stderr
    assert (tmp_path / "sum0").read_text() == (tmp_path / "sum1").read_text()
    before, after = (
        load_network(folder, "traffic", CPU).grid.cells_out.weight for folder in (ASSETS, tmp_path / "out")
    )
    assert not torch.equal(before, after)
    read_models(tmp_path / "out", CPU)
