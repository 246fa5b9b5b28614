import numpy as np
import pytest

from lw_core.progress import silent
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.lattice import voxel_index
from lw_core.voxels.roadbed import Relief, RoadMap, roadbed


@pytest.fixture(scope="module")
def crossroads():
    """One lane along x and one along y, which cross at the origin and lead nowhere 41 m from it."""
    lanes = [np.array([[-41.0, 0, 0.2], [41, 0, 0.2]]), np.array([[0, -41.0, 0.2], [0, 41, 0.2]])]
    return roadbed(RoadMap(lanes), Relief(lanes[0]), np.zeros((1, 2)), 150.0, silent)


def ground(background, x, y):
    block = background.block(tuple(voxel_index([x, y]).tolist()), (1, 1))
    return block.labels.min() if block.known.all() else None


def test_a_road_that_the_map_cuts_off_is_left_open(crossroads):
    assert (ground(crossroads, 38, 0), ground(crossroads, 38, 3)) == (ROAD, Label.SIDEWALK)
    assert ground(crossroads, 44, 0) is None


def test_the_road_has_no_direction_where_lanes_cross(crossroads):
    roads = crossroads.latents[crossroads.latents.label == ROAD]
    yaws = [roads.yaw[np.linalg.norm(roads.position[:, :2] - at, axis=1).argmin()] for at in ((0, 0), (20, 0), (0, 20))]
    assert yaws == pytest.approx([np.nan, 0, np.pi / 2], nan_ok=True)
