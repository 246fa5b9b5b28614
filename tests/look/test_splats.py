import json

import numpy as np
import pytest
import torch
from PIL import Image

import lw_core
from lw_core.errors import LatentWorldError
from lw_core.look.splats import BLUR, Lens, Splats, on_cpu, on_gsplat
from lw_core.scene.palette import PALETTES
from lw_core.scene.track import Pose

LENS = Lens(np.eye(4), 100.0, 65, 49)


def test_a_gaussian_projects_to_the_closed_form():
    covariance = np.array([[0.5, 0.2, 0], [0.2, 0.3, 0], [0, 0, 4.0]])
    sums = on_cpu(Splats(np.array([[0, 0, 10.0]]), covariance[None], np.array([0.8]), np.array([[1, 0.5, 0]])), LENS)
    offset = np.stack(np.meshgrid(np.arange(65) - 32, np.arange(49) - 24), -1)
    inverse = np.linalg.inv(covariance[:2, :2] * (100 / 10) ** 2 + BLUR * np.eye(2))
    cover = 0.8 * np.exp(-0.5 * np.einsum("hwi,ij,hwj->hw", offset, inverse, offset))
    assert np.allclose(sums, np.where(cover >= 1 / 255, cover, 0)[..., None] * (1, 0.5, 0, 10, 1), atol=1e-5)


def test_the_nearer_gaussian_hides_the_further_and_none_is_seen_behind():
    centres = np.array([[0, 0, 20.0], [0, 0, 5], [0, 0, -5]])
    sums = on_cpu(Splats(centres, np.tile(np.eye(3), (3, 1, 1)), np.full(3, 0.75), np.eye(3)), LENS)
    assert np.allclose(sums[24, 32], (0.25 * 0.75, 0.75, 0, 0.75 * 5 + 0.25 * 0.75 * 20, 1 - 0.25**2))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="gsplat's rasteriser needs CUDA")
def test_the_cpu_draws_what_gsplat_does(street):
    gaussians, labels = lw_core.gaussians(street)
    splats = Splats.of(gaussians, PALETTES["occ3d"][labels])
    optical = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    lens = Lens(optical @ np.linalg.inv(Pose(1, 2, 3, 0.4, 0.1).matrix()), 571.0, 800, 450)
    ours, theirs = on_cpu(splats, lens), on_gsplat(splats, lens)
    assert theirs[..., 4].mean() > 0.3
    assert (np.quantile(np.abs(ours - theirs), 0.999, (0, 1)) < (1 / 255, 1 / 255, 1 / 255, 0.05, 1 / 255)).all()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_gsplat_without_a_gpu_is_refused_and_writes_nothing(street, tmp_path):
    with pytest.raises(LatentWorldError, match="NVIDIA GPU"):
        lw_core.export(street, "splats", tmp_path / "out", rasteriser="gsplat")
    assert not list(tmp_path.iterdir())


def test_rendered_gaussians_lie_where_the_voxels_do(street, tmp_path):
    for name in ("splats", "camera"):
        lw_core.export(street, name, tmp_path / name)
    gaussians, voxels = (
        np.array(Image.open(tmp_path / name / "front/depth/000000.png")) / 256 for name in ("splats", "camera")
    )
    both = (gaussians > 0) & (voxels > 0)
    assert both.sum() > 0.9 * (voxels > 0).sum() and np.median(np.abs(gaussians / voxels.clip(1) - 1)[both]) < 0.25
    assert len({json.dumps(json.loads(path.read_text())) for path in tmp_path.glob("*/cameras.json")}) == 1
