import numpy as np
import pytest
import shapely

from lw_core.scene.boxes import corners, separation


def test_corners_start_front_left():
    assert np.allclose(corners(np.array([1, 2, np.pi / 2, 4, 2])), [[0, 4], [0, 0], [2, 0], [2, 4]])


def test_separation_is_negative_exactly_where_boxes_overlap():
    a, b = np.random.default_rng(0).uniform([-4, -4, -3, 1, 0.5], [4, 4, 3, 6, 2], (2, 300, 5))
    overlap = shapely.intersects(shapely.polygons(corners(a)), shapely.polygons(corners(b)))
    assert 30 < overlap.sum() < 270
    assert ((separation(a, b) < 0) == overlap).all()
    assert separation(np.array([0, 0, 0, 4, 2]), np.array([7, 0, 0, 4, 2])) == pytest.approx(3)
