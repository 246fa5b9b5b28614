from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter

from lw_editor.viewport.sketch import Sketch


@pytest.fixture
def sketch(qapp):
    image = QImage(200, 200, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        yield Sketch(painter, SimpleNamespace(camera=SimpleNamespace(project=None)))


def test_tags_at_one_place_stack_upwards(sketch):
    for _ in range(3):
        sketch.tag(sketch.free_foot(np.array([100.0, 150.0]), "stop"), "stop")
    low, middle, high = sketch.tags
    assert low.bottom() == 150 and 0 <= low.top() - middle.bottom() < 2 and 0 <= middle.top() - high.bottom() < 2


def test_a_tag_behind_the_camera_is_left_out(sketch):
    sketch.tag(np.array([100.0, 150.0]), "50 km/h")
    sketch.tag(sketch.free_foot(np.full(2, np.nan), "stop"), "stop")
    assert len(sketch.tags) == 1
