"""What the Path and Meeting tools paint over the view."""

import numpy as np
from PySide6.QtGui import QColor

from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.lattice import RATE
from lw_core.scene.storyboard.paths import Meeting, PathPoint
from lw_core.scene.storyboard.units import figure
from lw_editor.paths.pointing import Pointing, grounded
from lw_editor.theme import FAULT
from lw_editor.viewport.sketch import INK, SELECTED, Sketch, faded, polygon

MEETING, REVERSE = "#ff7eb6", "#7ce0ff"
DIAMOND = 7 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


def point_words(point: PathPoint, is_last: bool) -> str:
    words = [] if point.speed is None else [figure(point.speed, "km/h", 1)]
    if point.wait is not None:
        words.append("stop" if is_last or not point.wait else f"wait {figure(point.wait, 's', 1)}")
    return ", ".join(words)


def meeting_words(meeting: Meeting) -> str:
    how = "Impact" if meeting.miss is None else f"Miss by {figure(abs(meeting.miss), 's')}"
    solution = meeting.solution
    return f"{how} at {solution.time:.1f} s" if solution and not solution.fault else f"{how}: cannot be met"


class Outline(Sketch):
    def __init__(self, under: Sketch, pointing: Pointing) -> None:
        super().__init__(under.painter, under.frame)
        self.tags = under.tags
        self._pointing, self._tool, self._scene = pointing, pointing.tool, self.frame.scene

    def paint(self) -> None:
        in_meeting_tool = self._pointing.view.tool == "meeting"
        for meeting in self._scene.storyboard.meetings:
            if in_meeting_tool or {meeting.actor, meeting.other} & self._tool.document.selection.actors:
                self.meeting(meeting, picked=meeting is self._tool.meeting)
        if in_meeting_tool:
            for actor, role in zip(self._tool.pair, ("1: is timed", "2: keeps its timing"), strict=False):
                if actor in self.frame.poses:
                    self.tag(
                        self.project(self.frame.underside(actor)) + np.array([0, 36]), role, QColor(MEETING).darker(160)
                    )
        else:
            self.next_stretch()
            self.path()

    def next_stretch(self) -> None:
        if found := self._pointing.next_stretch:
            point, pixels = found[0], self.project(found[1])
            self.pen(REVERSE if point.reverse else "white", 2, dashed=True)
            self.line(pixels)
            self.dot(pixels[-1], 5, None, REVERSE if point.reverse else "white", square=point.free)
            if point.reverse:
                self.tag(pixels[-1] - (0, 10), "In reverse")

    def path(self) -> None:
        drawn, path = self._pointing.drawn, self._tool.path
        if drawn is None or path is None:
            return
        pixels, stations = self.project(drawn.line), np.r_[0.0, drawn.way.marks]
        rows = drawn.way.stations.searchsorted(stations - 1e-9).clip(0, len(pixels) - 1)
        for point, first, last in zip(path.points, rows, rows[1:], strict=False):
            self.pen(REVERSE if point.reverse else SELECTED, 3)
            self.line(pixels[first : last + 1])
        for row, (point, pixel) in enumerate(zip(path.points, self.project(drawn.points), strict=True)):
            is_lit = row in (self._tool.row, self._pointing.hot)
            colour = "white" if is_lit else REVERSE if point.reverse else SELECTED
            self.dot(pixel, 7 if row == self._tool.row else 5, colour, INK, square=point.free)
            if words := point_words(point, row == len(path.points) - 1):
                self.tag(self.free_foot(pixel - (0, 10), words) if is_lit else pixel - (0, 10), words, may_yield=True)

    def meeting(self, meeting: Meeting, *, picked: bool) -> None:
        """With both boxes where they are when they meet."""
        solution = meeting.solution
        colour = FAULT if solution and solution.fault else MEETING
        [pixel] = self.project(grounded(self._scene, np.array([[meeting.x, meeting.y]])))
        top = pixel[1] - 12
        for actor in (self._scene.actors[each] for each in (meeting.actor, meeting.other)):
            if solution and solution.time and (pose := actor.track.at(solution.time * RATE)):
                box = self.project(grounded(self._scene, corners(plan_boxes(np.array(pose), actor.size))))
                self.pen(colour, 1.5, fill=faded(colour, 60))
                self.painter.drawPolygon(polygon(box))
                top = min(top, np.nan_to_num(box[:, 1], nan=top).min() - 6)
        if np.isfinite(pixel[0]):
            self.pen(INK, 1.4, fill=QColor("white" if picked or meeting.name == self._pointing.hot else colour))
            self.painter.drawPolygon(polygon(pixel + DIAMOND))
            words = meeting_words(meeting)
            self.tag(self.free_foot(np.array([pixel[0], top]), words), words, QColor(colour).darker(160))
