import pytest
import torch

from lw_core.assets import ASSETS
from lw_core.errors import LatentWorldError
from lw_core.evaluation.held_out import held_out_scenes
from lw_core.evaluation.reconstruction import reconstruction
from lw_core.generation import load_models
from lw_core.models.weights import NETWORKS, load_network, read_models
from lw_core.training import features, loop
from lw_core.training.stages import train

CPU = torch.device("cpu")


def test_every_stage_trains_and_the_set_loads(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "_BODIES_A_CLASS", 10)
    train(corpus, tmp_path, steps=2, start=ASSETS, device="cpu")
    read_models(tmp_path, CPU)
    for name in NETWORKS:
        before, after = (load_network(folder, name, CPU).state_dict() for folder in (ASSETS, tmp_path))
        assert all(tensor.isfinite().all() for tensor in after.values())
        assert any(not torch.equal(before[key], after[key]) for key in before), name


def test_a_stopped_run_resumes_from_its_checkpoint_and_learns(corpus, tmp_path, monkeypatch):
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


def test_training_without_a_corpus_says_how_to_make_one(tmp_path):
    with pytest.raises(LatentWorldError, match="lw corpus"):
        train(tmp_path, tmp_path / "out")


def test_the_shipped_vae_reconstructs_a_town_that_it_has_not_seen(corpus):
    assert reconstruction(held_out_scenes(corpus, 4), load_models())["miou"] > 90
