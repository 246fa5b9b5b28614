import numpy as np
import pytest

from lw_core.scene.classes import FREE
from lw_core.scene.shapes import Gaussians
from lw_core.scene.track import Pose
from lw_core.voxels.splat import FAINT, density_at, splat_cells


def gaussians(count=12):
    rng = np.random.default_rng(0)
    whitening = rng.normal(0, 0.3, (count, 3, 3)) + np.eye(3)
    return Gaussians(rng.uniform(-1, 9, (count, 3)), whitening, rng.uniform(0, 6, count))


def densities(gaussians, points):
    whitened = np.einsum("kab,...kb->...ka", gaussians.whitening, points[..., None, :] - gaussians.centre)
    return gaussians.weight * np.exp(-0.5 * (whitened**2).sum(-1))


def summed(gaussians, points):
    each = densities(gaussians, points)
    return (each * (each > FAINT)).sum(-1)


def test_the_density_matches_the_formula():
    points = np.random.default_rng(2).uniform(-3, 12, (3000, 3))
    expected = summed(gaussians(), points)
    assert expected.max() > 1 and expected.min() == 0
    assert np.allclose(density_at(gaussians(), points), expected, atol=1e-3)
    assert density_at(gaussians(), np.empty((0, 3))).shape == (0,)


def test_each_voxel_goes_to_the_densest_patch_over_it():
    everything, labels = gaussians(60), np.array([11, 13, 15, 16, 14])
    corners = np.array([[8, 0, 0], [0, 16, 0], [8, 0, 3], [0, 16, -2], [8, 0, 0]])
    patch, stack = np.moveaxis(np.indices((8, 8, 16)), 0, -1), np.zeros((FREE + 1, 16, 24, 16))
    stack[FREE] = 1
    for run, label, (i, j, k) in zip(np.arange(60).reshape(5, -1), labels, corners, strict=True):
        own = Gaussians(everything.centre[run], everything.whitening[run], everything.weight[run])
        stack[label, i : i + 8, j : j + 8] = np.roll(summed(own, patch), k, 2)
    found, clear = splat_cells(everything, labels, corners, (16, 24)), np.diff(np.sort(stack, 0)[-2:], axis=0)[0] > 1e-3
    assert set(np.unique(found)) == {*labels, FREE} and clear.mean() > 0.999
    assert np.array_equal(found[clear], stack.argmax(0)[clear])


def test_no_patches_leave_the_grid_free_and_one_outside_it_is_refused():
    assert (splat_cells(gaussians(0), np.empty(0), np.empty((0, 3), int), (8, 8)) == FREE).all()
    with pytest.raises(ValueError, match="outside"):
        splat_cells(gaussians(), np.array([11]), np.array([[8, 0, 0]]), (8, 8))


def test_transformed_gaussians_keep_their_densities():
    matrix = Pose(1, 2, 3, 0.7, 0.2).matrix() @ np.diag([2, 0.5, 3, 1])
    points = np.random.default_rng(1).uniform(0, 8, (40, 3))
    moved = densities(gaussians().transformed(matrix), points @ matrix[:3, :3].T + matrix[:3, 3])
    assert np.allclose(moved, densities(gaussians(), points))
