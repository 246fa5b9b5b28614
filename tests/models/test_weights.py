import shutil
from dataclasses import replace

import pytest
import torch

import lw_core
from lw_core.assets import ASSETS
from lw_core.errors import LatentWorldError
from lw_core.models.vae import Vae
from lw_core.models.weights import load_network, read_models, save_network, write_tensors


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ASSETS, tmp_path / "weights")


def test_the_shipped_weights_fit_in_20_megabytes():
    assert 0 < sum(path.stat().st_size for path in ASSETS.glob("*.safetensors")) <= 20e6


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: save_network(Vae(), folder, "vae"), "another VAE"),
        (lambda folder: (folder / "motion.safetensors").unlink(), "no motion"),
        (lambda folder: (folder / "layout.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda folder: shutil.copy(folder / "bodies.safetensors", folder / "traffic.safetensors"), "traffic network"),
    ],
)
def test_a_set_whose_parts_do_not_belong_together_is_refused(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(LatentWorldError, match=cause):
        read_models(folder, torch.device("cpu"))


def test_a_folder_from_before_lanes_keeps_its_own_network_for_ground_with_no_lanes(folder, lane):
    own = {key: tensor * 1.01 for key, tensor in load_network(folder, "roaming", "cpu").state_dict().items()}
    write_tensors(folder / "motion.safetensors", own, {})
    (folder / "roaming.safetensors").unlink()
    (folder / "forecast.safetensors").unlink()
    models = lw_core.load_models(folder, "cpu")
    assert (models.roaming.plan_out.weight == own["plan_out.weight"].float()).all()
    for scene in (lane, replace(lane, roads=lw_core.RoadNetwork())):
        done = lw_core.animate(lw_core.set_intent(scene, 0, lw_core.Intent(speed=6)), 5, outpaint=False, models=models)
        assert done.ego.track.poses[-1, :2] == pytest.approx((0, 0), abs=2)
