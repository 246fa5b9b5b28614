"""A scene's picture from above, made without the viewport so that a worker can draw it."""

import numpy as np
from PySide6.QtGui import QImage

from lw_core.scene.scene import Scene

SIDE = 288
"""In pixels."""


def thumbnail(scene: Scene) -> QImage:
    from lw_core.look.pictures import from_above  # loads numba, which start-up does not wait for

    rows = np.ascontiguousarray(from_above(scene, SIDE))
    return QImage(rows.data, SIDE, SIDE, 3 * SIDE, QImage.Format.Format_RGB888).copy()
