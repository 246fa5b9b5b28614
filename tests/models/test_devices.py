import os
from importlib import import_module

import numpy as np
import pytest
import torch

import lw_core
from lw_core.assets import ASSETS
from lw_core.cli.main import COMMANDS, main
from lw_core.errors import LatentWorldError
from lw_core.models.weights import read_models
from lw_core.training import features, stages
from tests.models.stand_in_mps import DEVICE, mps_rules

WITHOUT_NETWORKS = {"import", "info", "report", "corpus"}


@pytest.fixture
def fp32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: torch.from_numpy(np.zeros(2)).to(DEVICE).float(), "no float64"),
        (lambda: torch.ones(2, device=DEVICE).double(), "no float64"),
        (lambda: torch.logspace(0, 1, 3, device=DEVICE), "no logspace"),
        (lambda: torch.ones(2, device=DEVICE) + torch.ones(2), "mixes devices"),
        (lambda: (torch.ones(2).to(DEVICE) * 2).numpy(), "given to numpy"),
    ],
)
def test_the_stand_in_refuses_what_mps_does(fault, cause):
    with mps_rules(), pytest.raises(AssertionError, match=cause):
        fault()


def test_generation_asks_nothing_of_mps_that_it_lacks(fp32):
    with mps_rules() as used:
        models = read_models(ASSETS, DEVICE)
        scene = lw_core.animate(lw_core.generate(1, models=models), 0.5, outpaint=False, models=models)
        lw_core.gaussians(lw_core.encode(scene, models=models), 0, models=models)
    assert scene.steps == 6 and {"sin", "lerp"} <= used


def test_training_asks_nothing_of_mps_that_it_lacks(corpus, tmp_path, monkeypatch, fp32, pytestconfig):
    monkeypatch.setattr(features, "_BODIES_A_CLASS", 10)
    monkeypatch.setattr(stages, "chosen_device", lambda name: DEVICE)
    names = [*stages.STAGES] if pytestconfig.getoption("--long") else ["motion"]
    with mps_rules() as used:
        stages.train(corpus, tmp_path, names, steps=1, start=ASSETS)
    assert {"silu_backward", "_fused_adamw_"} <= used


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - WITHOUT_NETWORKS))
def test_every_command_that_runs_a_network_takes_a_device(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert "--device" in capsys.readouterr().out


def test_a_machine_with_mps_can_be_told_to_use_its_cpu(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    monkeypatch.delenv("LW_DEVICE", raising=False)
    seen = [lw_core.load_models(device="cpu").device.type]
    command = import_module("lw_core.cli.generate")
    monkeypatch.setattr(command, "run", lambda args: seen.append(lw_core.load_models().device.type))
    assert main(["generate", "--device", "cpu", "-o", "unused.lws"]) == 0 and "LW_DEVICE" not in os.environ
    monkeypatch.setenv("LW_DEVICE", " CPU")
    assert [*seen, lw_core.load_models().device.type] == ["cpu"] * 3


def test_a_device_that_is_not_there_is_refused(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    assert main(["generate", "--device", "mps", "-o", str(tmp_path / "a.lws")]) == 1
    assert "finds no mps device" in capsys.readouterr().err
    with pytest.raises(LatentWorldError, match="choose from cpu, cuda, mps"):
        lw_core.load_models(device="gpu")
