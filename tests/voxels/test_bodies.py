from dataclasses import replace

import numpy as np
import pytest

from lw_core.scene.classes import Label
from lw_core.scene.lattice import voxel_centre, voxel_index
from lw_core.scene.shapes import Gaussians, RecordedShape
from lw_core.scene.track import Pose
from lw_core.voxels.bodies import actor_voxels
from tests.samples import moving

CAR = moving(1, Label.CAR, 0, 0, 0, 0, 1)
BALL = Gaussians(np.zeros((1, 3), "f"), np.eye(3, dtype="f")[None] * 4, np.array([np.e**2], "f"))
"""Its density is 1 on the sphere that fits the unit box."""


@pytest.mark.parametrize("shape", [None, BALL])
def test_a_body_fills_the_voxels_whose_centres_it_holds(shape):
    for numbers in np.random.default_rng(0).uniform(-3, 3, (8, 6)):
        pose = Pose(*numbers)
        index = np.indices((21, 21, 21)).reshape(3, -1).T - 10 + voxel_index(pose[:3])
        unit = (voxel_centre(index) - pose[:3]) @ pose.matrix()[:3, :3] / CAR.size
        inside = np.linalg.norm(unit, 2 if shape else np.inf, axis=1) < 0.5
        assert np.array_equal(actor_voxels(replace(CAR, shape=shape), pose), index[inside])


def test_a_turned_car_has_its_long_axis_along_its_heading():
    errors = []
    for x, y, yaw in np.random.default_rng(0).uniform(-np.pi, np.pi, (200, 3)):
        axis = np.linalg.eigh(np.cov(actor_voxels(CAR, Pose(x, y, 1.0, yaw))[:, :2].T))[1][:, 1]
        errors.append(np.degrees(np.arccos(min(abs(axis @ (np.cos(yaw), np.sin(yaw))), 1))))
    assert np.quantile(errors, 0.9) < 5 and max(errors) < 12


def test_the_faintest_and_the_smallest_shapes_keep_a_voxel():
    faint, speck = (
        replace(BALL, weight=np.array([0.5], "f")),
        RecordedShape(np.ones((1, 1, 1), bool), np.diag([0.01] * 3 + [1])),
    )
    for shape in (faint, speck):
        assert actor_voxels(replace(CAR, shape=shape), Pose(1.1, 2.3, 0.5, 0.8)).tolist() == [[102, 105, 3]]
