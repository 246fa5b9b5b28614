"""The Measure tool. A distance that ends on an actor follows it through time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QPainter

import lw_core
from lw_core.errors import LatentWorldError
from lw_core.scene.edits import standing_height
from lw_editor.tools.stroke import Stroke
from lw_editor.viewport.sketch import INK, SELECTED, Sketch
from lw_editor.viewport.view import Viewport

if TYPE_CHECKING:
    from lw_core.roads.measuring import Distance


class MeasureTool:
    def __init__(self, view: Viewport) -> None:
        self._view = view
        self.stroke = Stroke(view, "measure", self._paint)
        self.stroke.takes_actors = True

    @property
    def distance(self) -> Distance | None:
        """None too while an actor that it ends on is absent."""
        document, ends = self._view.document, self.stroke.ends
        try:
            return lw_core.measure(document.shown, *ends, document.step) if ends else None
        except LatentWorldError:
            return None

    def _paint(self, painter: QPainter) -> None:
        if (found := self.distance) is None:
            return
        sketch, scene = Sketch(painter, self._view.frame), self._view.document.shown
        pixels = sketch.project(np.array([(x, y, standing_height(scene, x, y, 0.0)) for x, y in found.ends.tolist()]))
        sketch.pen(SELECTED, 2)
        sketch.line(pixels)
        for pixel in pixels:
            sketch.dot(pixel, 4, SELECTED, INK)
        parts = "" if found.along is None else f"  ·  {found.along:.2f} along, {found.across:.2f} across"
        sketch.tag(pixels.mean(0) - (0, 10), f"{found.straight:.2f} m{parts}")
