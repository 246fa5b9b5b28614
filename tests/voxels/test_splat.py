import numpy as np

from lw_core.scene.shapes import Gaussians
from lw_core.scene.track import Pose
from lw_core.voxels.splat import FAINT, splat


def gaussians(count=12):
    rng = np.random.default_rng(0)
    whitening = rng.normal(0, 0.3, (count, 3, 3)) + np.eye(3)
    return Gaussians(rng.uniform(-1, 9, (count, 3)), whitening, rng.uniform(0, 6, count))


def densities(gaussians, points):
    whitened = np.einsum("kab,...kb->...ka", gaussians.whitening, points[..., None, :] - gaussians.centre)
    return gaussians.weight * np.exp(-0.5 * (whitened**2).sum(-1))


def test_the_splat_matches_the_formula_in_each_group():
    each = densities(gaussians(), np.moveaxis(np.indices((9, 8, 7)), 0, -1))
    expected = np.moveaxis((each * (each > FAINT)).reshape(9, 8, 7, 3, 4).sum(-1), -1, 0)
    assert expected.max() > 1
    assert np.allclose(splat(gaussians(), (9, 8, 7), groups=3), expected, atol=1e-4)


def test_transformed_gaussians_keep_their_densities():
    matrix = Pose(1, 2, 3, 0.7, 0.2).matrix() @ np.diag([2, 0.5, 3, 1])
    points = np.random.default_rng(1).uniform(0, 8, (40, 3))
    moved = densities(gaussians().transformed(matrix), points @ matrix[:3, :3].T + matrix[:3, 3])
    assert np.allclose(moved, densities(gaussians(), points))
