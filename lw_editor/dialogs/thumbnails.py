"""A scene's picture from above, made without the viewport so that a worker can draw it."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import GRID, ORIGIN, VOXEL
from lw_core.scene.palette import CALM
from lw_core.scene.scene import Scene
from lw_editor.viewport.look import Look

SHADOW_COLUMNS = 4


def thumbnail(scene: Scene) -> QImage:
    """The first 80 m square at two pixels a voxel, with x to the right and y up."""
    labels = scene.background.block((0, 0), GRID[:2]).labels
    top = labels.shape[2] - 1 - (labels[:, :, ::-1] != FREE).argmax(2)
    label = np.take_along_axis(labels, top[..., None], 2)[..., 0]
    height = np.where(label == FREE, 0, top)
    towards_sun = np.pad(height, SHADOW_COLUMNS, mode="edge")
    shaded = np.zeros(height.shape, bool)
    for k in range(1, SHADOW_COLUMNS + 1):
        shaded |= towards_sun[SHADOW_COLUMNS - k :, SHADOW_COLUMNS + k :][: GRID[0], : GRID[1]] > height + 2 * k
    colours = np.where((label == FREE)[..., None], 30, CALM[label] * np.where(shaded, 0.7, 1.0)[..., None])
    rows = np.ascontiguousarray(colours.transpose(1, 0, 2)[::-1], np.uint8)
    image = QImage(rows.data, GRID[0], GRID[1], QImage.Format.Format_RGB888).scaledToWidth(2 * GRID[0])
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for actor in scene.actors.values():
            if pose := actor.track.at(0):
                outline = (corners(plan_boxes(np.array(pose), np.maximum(actor.size, 1.0))) - ORIGIN[:2]) * 2 / VOXEL
                painter.setBrush(QColor(*Look().actor_colour(actor).tolist()))
                painter.drawPolygon([QPointF(x, image.height() - y) for x, y in outline.tolist()])
    return image
