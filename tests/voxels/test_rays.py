import numpy as np
import pytest

from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import GRID, VOXEL, voxel_centre, voxel_index
from lw_core.voxels.frames import frame
from lw_core.voxels.rays import cast
from lw_core.voxels.sensors import visibility
from tests.samples import street


@pytest.mark.parametrize("origin", [(1.03, -2.01, 1.5), (-45.0, 3.1, 9.0)])
def test_each_ray_ends_on_the_nearest_box_that_it_meets(origin):
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(GRID) < 0.004, Label.MANMADE, FREE).astype(np.uint8)
    rays = rng.uniform((-40, -40, -1), (40, 40, 5), (300, 3)) - origin
    rays = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32)
    planes = (voxel_centre(np.argwhere(labels != FREE)) - origin + np.array([-0.5, 0.5])[:, None, None] * VOXEL)[
        :, None
    ]
    enter, leave = (planes / rays[:, None]).min(0).max(-1), (planes / rays[:, None]).max(0).min(-1)
    distance = np.where((enter < leave) & (enter > 0), enter, np.inf)
    hits = cast(labels, np.array(origin), rays)
    assert 30 < (hits.voxel >= 0).sum() < 270
    np.testing.assert_allclose(hits.distance, distance.min(1), atol=1e-3)
    assert (hits.voxel == np.flatnonzero(labels != FREE)[distance.argmin(1)])[hits.voxel >= 0].all()


def test_masks_show_open_ground_and_a_walls_shadow():
    scene = street()
    lidar, camera = visibility(scene, frame(scene, 0))
    assert lidar[100:, 95:104, 2].all() and lidar[112:148, 130, 3:12].all()
    assert not lidar[tuple(voxel_index([15, 16, 1]))] and not lidar[tuple(voxel_index([15, 16, 0]))]
    assert (camera <= lidar).all() and lidar[102, 100, 2] and not camera[102, 100, 2] and camera[150, 100, 2]


def test_space_beyond_the_scene_is_unobserved():
    scene = street()
    view = frame(scene, 10)
    assert not view.inside[-12:].any()
    assert not any(mask[~view.inside].any() for mask in visibility(scene, view))
