import numpy as np
import pytest

from lw_core.training.corpus.build import make_town


@pytest.fixture(scope="session")
def town():
    return make_town("town", 14, np.random.default_rng(23))


@pytest.fixture(scope="session")
def corpus(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for split in ("train", "held-out"):
        (folder / split).mkdir()
        town.save(folder / split / "0.npz")
    return folder
