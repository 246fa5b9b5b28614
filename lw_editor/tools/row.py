"""The Row tool, and its page in the Inspector. The fields go on changing the last row while that is selected."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtGui import QPainter

from lw_core.errors import LatentWorldError
from lw_core.scene import edits, rows
from lw_core.scene.boxes import corners
from lw_core.scene.classes import usual_size
from lw_core.scene.scene import Scene
from lw_editor.document import Change, Selection
from lw_editor.panels.fields import Number, Page, choice, form, label
from lw_editor.theme import FAULT
from lw_editor.tools.stroke import Stroke
from lw_editor.viewport.sketch import SELECTED, Sketch, faded
from lw_editor.viewport.view import Viewport
from lw_editor.wording import sentence

THINGS = {
    "Cones": "traffic_cone",
    "Barriers": "barrier",
    "Parked cars": "car",
    "Parked vans": "van",
    "Parked trucks": "truck",
    "People": "pedestrian",
}
PARALLEL = 0.8
"""Ends whose distances from a lane differ by less than this many metres make a row that runs beside it."""
HINT = "Drag along the row, or click its two ends. It bends with the road; Shift keeps it straight."


class RowTool(Page):
    def __init__(self, view: Viewport) -> None:
        super().__init__()
        self._view, self._document = view, view.document
        self._laid: tuple[np.ndarray, Selection] | None = None
        """The last row's line, and its actors."""
        self._count = 0
        self.stroke = Stroke(view, "row", self._paint, self._finish)
        self.thing = choice(THINGS)
        self.spacing, self.taper = Number("m", 0.2, 200, 1, 0.5), Number("m", -50, 50, 2, 0.5)
        self.angle = Number("°", -180, 180, 0, 15)
        self.spacing.setToolTip("From middle to middle")
        self.taper.setToolTip("How far to the left the row has drifted by its end. Below 0, to the right")
        layout = form(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addRow(label("Lay a row", "title"))
        for name, field in (("Of", self.thing), ("Every", self.spacing), ("Taper", self.taper), ("Turned", self.angle)):
            layout.addRow(name, field)
        layout.addRow(label(HINT, "muted", wrap=True))
        self._respace()
        self.thing.activated.connect(self._respace)
        self.angle.valueChanged.connect(self._respace)
        for number in (self.spacing, self.taper):
            number.valueChanged.connect(self._lay_again)

    def wanted(self) -> bool:
        return self._view.tool == "row"

    def _line(self) -> np.ndarray:
        from lw_core.roads.measuring import lane_between  # loads numba, which start-up does not wait for

        ends = np.array(self.stroke.ends)
        if self.stroke.is_free or (lane := lane_between(self._document.scene.roads, *ends)) is None:
            return ends
        (first, last), (near, far) = lane.locate(ends)
        count = int(np.clip(abs(last - first), 2, 500))
        aside = np.linspace(near, near if abs(far - near) < PARALLEL else far, count)
        return lane.position(np.linspace(first, last, count), aside)[:, :2]

    def _respace(self) -> None:
        self.spacing.show_value(rows.usual_spacing(self.thing.currentData(), math.radians(self.angle.value())))
        self._lay_again()

    def _finish(self) -> None:
        line, self._count = self._line(), self._count + 1
        self.stroke.clear()
        self._lay(line, Selection())

    def _lay_again(self) -> None:
        if self._laid and self._laid[1] == self._document.selection:
            self._lay(*self._laid)

    def _lay(self, line: np.ndarray, old: Selection) -> None:
        def edit(scene: Scene) -> Change:
            for actor in old.actors:
                scene = edits.remove(scene, actor)
            if scene.next_id - 1 in old.actors:
                # It is the same row, so it keeps its numbers.
                scene = replace(scene, next_id=min(old.actors))
            laid = rows.lay_row(scene, self.thing.currentData(), line, **self._settings())
            self._laid = line, Selection.of(*range(scene.next_id, laid.next_id))
            return Change(laid, self._laid[1])

        self._document.edit("Lay a row", edit, run=("row", self._count))

    def _settings(self) -> dict[str, float]:
        return {"spacing": self.spacing.value(), "taper": self.taper.value(), "angle": math.radians(self.angle.value())}

    def _paint(self, painter: QPainter) -> None:
        if not self.stroke.ends:
            return
        sketch, scene, ends = Sketch(painter, self._view.frame), self._document.scene, np.array(self.stroke.ends)
        heights = [edits.standing_height(scene, x, y, 0.0) for x, y in ends.tolist()]
        foot = sketch.project(np.append(ends[1], heights[1])) - (0, 14)
        try:
            poses = rows.row_poses(self._line(), **self._settings())
        except LatentWorldError as error:
            sketch.tag(foot, sentence(str(error)), FAULT)
            return
        boxes = np.column_stack([poses, np.tile(usual_size(self.thing.currentData())[:2], (len(poses), 1))])
        levels = np.broadcast_to(np.linspace(heights[0], heights[1], len(poses))[:, None, None], (len(poses), 4, 1))
        sketch.pen(SELECTED, 1.5, fill=faded(SELECTED, 90))
        for outline in sketch.project(np.concatenate([corners(boxes), levels], -1)):
            sketch.line(outline[[0, 1, 2, 3, 0]])
        sketch.tag(foot, f"{len(poses)} over {(len(poses) - 1) * self.spacing.value():.1f} m")
