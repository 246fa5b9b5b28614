import shutil

import pytest
import torch

from lw_core.assets import ASSETS
from lw_core.errors import LatentWorldError
from lw_core.models.vae import Vae
from lw_core.models.weights import read_models, save_network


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
