"""What the Road tool paints over the view: outlines, lengths and radii, knobs, and where lanes and voxels disagree."""

import math
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from lw_core.scene.edits import standing_height
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Lane
from lw_core.scene.roads.plan import DrawnRoad
from lw_core.voxels.road_ground import Disagreement
from lw_editor.roads.picking import Knob, corners, shape_of
from lw_editor.roads.pointing import Pointing
from lw_editor.theme import ACCENT, FAULT, GOOD, icon
from lw_editor.viewport.sketch import INK, SELECTED, Sketch, around, faded, polygon
from lw_editor.wording import sentence

LONGEST_PIECE = 20.0
"""Metres. A piece with one end behind the camera is not drawn, so long ones are cut."""
MOST_MARKED = 40
GRID_PIXELS = 45
FORESEEN = "#7dffb0"
ICONS = {"junction": "call-split", "crossing": "walk", "bays": "parking", "ramp": "call-merge", "extend": "plus"}
TIPS = {"extend": "Extend the road", "insert": "Drag to add a point", "point": "Drag to move, right-click to remove"}
AT_POINTER = {"crossing": "Crossing", "bays": "Bays", "on": "On-ramp", "off": "Off-ramp", "connect": "Lead on to"}


class Outline(Sketch):
    def __init__(self, painter: QPainter, pointing: Pointing, disagreements: list[Disagreement]) -> None:
        super().__init__(painter, pointing.view.frame)
        self.pointing, self.tool, self.disagreements = pointing, pointing.tool, disagreements
        self.fault = self.tool.refusal
        if fault := pointing.foresight.seen.fault:
            self.fault = sentence(fault)

    def paint(self) -> None:
        pointing, tool = self.pointing, self.tool
        self.grid()
        if isinstance(pointing.hovered, DrawnRoad) and pointing.hovered != tool.road:
            self.road(pointing.hovered, "white")
        elif isinstance(pointing.hovered, Lane):
            self.lane(pointing.hovered, "white")
        for edit in tool.queue.waiting:
            if edit.road:
                self.road(edit.road, ACCENT, whole=True)
        if lane := tool.lane:
            for name in lane.successors:
                self.lane(self.frame.scene.roads.lanes.get(name, lane), GOOD)
            self.lane(lane, SELECTED)
        if road := pointing.dragged or tool.road:
            self.road(road, SELECTED, whole=bool(pointing.dragged))
            self.measures(road, dots=bool(pointing.dragged))
        self.draft()
        self.pen(FORESEEN)
        for line in pointing.foresight.seen.lines:
            self.line(self.project(line))
        for each in self.disagreements[:MOST_MARKED]:
            point = each.x, each.y, standing_height(self.frame.scene, each.x, each.y, 0.0)
            self.dot(self.project(point), 6, faded(FAULT, 200), "white")
        for knob in () if pointing.dragged else pointing.knobs[::-1]:
            self.knob(knob)
        self.carried()
        self.banner()

    def grid(self) -> None:
        """From above, so that there is a scale to draw by where there is no ground yet."""
        camera = self.frame.camera
        if camera.flat:
            step = min(m for m in (5, 10, 50, 100, 500) if m * camera.scale(camera.target) >= GRID_PIXELS or m == 500)
            count = math.ceil(camera.reach / step) + 1
            ends = np.array([[(n, -count), (n, count)] for n in range(-count, count + 1)])
            ends = (np.concatenate([ends, ends[..., ::-1]]) + np.round(camera.target[:2] / step)) * step
            self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            self.pen(faded(self.frame.look.theme.text, 22))
            self.segments(self.project(np.pad(ends, ((0, 0), (0, 0), (0, 1)))))
            self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def draft(self) -> None:
        if (draft := self.tool.draft) is None:
            return
        aim = self.pointing.next_point
        road = draft.along(*draft.trail, aim.point).road if aim else draft.road
        if len(road.points) > 1:
            self.road(road, SELECTED, whole=True)
        self.measures(road, dots=True)
        if aim and aim.heading is not None:
            self.dot(self.project([aim.point.x, aim.point.y, aim.point.z]), 9, None, GOOD)

    def road(self, road: DrawnRoad, colour: str, *, whole: bool = False) -> None:
        """Its outer edges; or `whole`, filled and with the edges of all its strips."""
        shape = shape_of(road, self.frame.scene.side)
        s = _stations(shape.line)
        if shape.fault:
            self.fault = sentence(shape.fault)
            self.pen(FAULT, 3)
            self.line(self.project(shape.line.position(s)))
            return
        edges = self.project(shape.line.position(s, np.array(shape.edges)[:, None]))
        self.band(edges[0], edges[-1], colour, 60 if whole else 0)
        self.pen(faded(colour, 150))
        for edge in edges[1:-1] if whole else ():
            self.line(edge)

    def lane(self, lane: Lane, colour: str) -> None:
        s = _stations(lane.line)
        right, left = self.project(lane.line.position(s, lane.width_at(s) * np.array([[-0.5], [0.5]])))
        self.band(right, left, colour, 55)

    def band(self, right: np.ndarray, left: np.ndarray, colour: str, alpha: int) -> None:
        ring = np.concatenate([right, left[::-1], right[:1]])
        if alpha:
            self.pen(Qt.GlobalColor.transparent, fill=faded(colour, alpha))
            self.painter.drawPolygon(polygon(ring), Qt.FillRule.WindingFill)
        self.pen(colour)
        self.line(ring)

    def measures(self, road: DrawnRoad, *, dots: bool) -> None:
        """The lines between its points with their lengths, and each bend's radius."""
        points = corners(road)
        pixels = self.project(points)
        self.pen(faded("white", 150))
        self.line(pixels)
        for pixel in pixels if dots else ():
            self.dot(pixel, 4, SELECTED, INK)
        radii = shape_of(road, self.frame.scene.side).radii
        for pixel, point, radius in zip(pixels, road.points, radii, strict=True):
            if radius := radius or point.radius:
                self.tag(pixel - (0, 10), f"R {radius:.0f} m", may_yield=True)
        for a, b in pairwise(points):
            self.tag(self.project((a + b) / 2) - (0, 12), f"{math.dist(a[:2], b[:2]):.1f} m", may_yield=True)

    def knob(self, knob: Knob) -> None:
        pixel, hovered = self.project(knob.point), self.pointing.hovered
        if not self.on_screen(pixel[None]):
            return
        hot = isinstance(hovered, Knob) and hovered.kind == knob.kind and bool((hovered.point == knob.point).all())
        chosen = knob.kind != "insert" and knob.subject == self.tool.picked
        colour = "white" if hot else SELECTED
        if knob.kind in ICONS:
            radius = 8 if knob.kind == "extend" else 10
            self.dot(pixel, radius, colour if chosen else faded(INK, 200), INK if chosen else colour)
            icon(ICONS[knob.kind], INK if chosen else colour).paint(self.painter, around(pixel, radius - 3).toRect())
        elif knob.kind == "insert":
            self.dot(pixel, 3, faded(INK, 160), colour)
        else:
            self.dot(pixel, 6 if chosen else 5, colour if chosen else INK, INK if chosen else colour, square=True)
        if hot:
            self.tag(pixel + np.array([0, 36]), TIPS.get(knob.kind) or knob.kind.capitalize())

    def carried(self) -> None:
        """What the next click places, or the number that is being typed."""
        pointing, pointer = self.pointing, self.pointing.pointer
        if pointer and pointing.anchor is not None:
            self.pen(SELECTED, 2)
            self.line(np.array([self.project(pointing.anchor), pointer.pixel]))
        foot = pointer.pixel + np.array([0, 40]) if pointer else np.array(self.frame.camera.size) / 2
        if pointing.typed:
            name = "Radius" if pointing.typed.startswith("R") else "Length"
            self.tag(foot, f"{name} {pointing.typed.removeprefix('R')}_ m, then Enter", ACCENT)
        elif pointer and self.tool.mode in AT_POINTER:
            self.tag(foot, AT_POINTER[self.tool.mode], ACCENT)

    def banner(self) -> None:
        if self.fault:
            flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
            box = self.painter.boundingRect(QRectF(30, 14, self.frame.camera.size[0] - 60, 200), flags, self.fault)
            self.pen(Qt.GlobalColor.transparent, fill=faded(FAULT, 235).darker(130))
            self.painter.drawRoundedRect(box.adjusted(-10, -5, 10, 5), 5, 5)
            self.pen("white")
            self.painter.drawText(box, flags, self.fault)


def _stations(line: Line) -> np.ndarray:
    return np.union1d(line.stations, line.evenly(LONGEST_PIECE))
