"""The mouse in the Path and Meeting tools, and where their handles are."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from lw_core.scene.edits import standing_height
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.paths import Path, PathPoint
from lw_core.simulation.paths.edits import change_meeting
from lw_core.simulation.paths.taking_over import path_from_track
from lw_core.simulation.paths.ways import Way, way_of
from lw_editor.document import Change, Selection
from lw_editor.paths.tool import PathTool, aimed, path_or_new, with_point
from lw_editor.viewport import gestures
from lw_editor.viewport.frame import GRAB_PIXELS, nearest
from lw_editor.viewport.pointer import Gesture, Pointer
from lw_editor.viewport.view import Viewport
from lw_editor.wording import actor_name

HEIGHTS = 12
"""The ground is looked up at so many places along a line."""
SAME_POINT = 2.0
"""A generated path that is grabbed within this many metres of one of its points is dragged by that point."""


class Drawn(NamedTuple):
    """The selected actor's path, on the ground."""

    way: Way
    line: np.ndarray  # (N, 3)
    points: np.ndarray  # (P, 3)


def grounded(scene: Scene, places: np.ndarray) -> np.ndarray:
    """(N, 3) from (N, 2 or more)."""
    rows = np.unique(np.linspace(0, len(places) - 1, HEIGHTS).round().astype(int))
    heights = [standing_height(scene, x, y, 0.0) for x, y in places[rows, :2].tolist()]
    return np.column_stack([places[:, :2], np.interp(np.arange(len(places)), rows, heights)])


def touches(pixels: np.ndarray, pixel: np.ndarray) -> bool:
    """Whether the pointer is on a line through pixels (N, 2)."""
    sides, offsets = np.diff(pixels, axis=0), pixel - pixels[:-1]
    share = ((offsets * sides).sum(1) / np.maximum((sides**2).sum(1), 1e-9)).clip(0, 1)
    return bool((np.linalg.norm(offsets - share[:, None] * sides, axis=1) < GRAB_PIXELS * 0.7).any())


def _without_overtaken(way: Way, path: Path, row: int, x: float, y: float, *, replaces: bool) -> tuple[Path, int]:
    """Without the points that one in that row has been pulled past, which would make a loop; and its row then."""
    s, points, first, stop = way.nearest(x, y)[0], path.points, row, row + replaces

    def can_go(each: int) -> bool:
        is_inner = 0 <= each < len(points) - 1
        return is_inner and points[each].wait is None and points[each].reverse == points[each + 1].reverse

    while can_go(first - 1) and way.marks[first - 1] > s - SAME_POINT:
        first -= 1
    while can_go(stop) and way.marks[stop] < s + SAME_POINT:
        stop += 1
    return replace(path, points=(*points[:first], *points[row : row + replaces], *points[stop:])), first


class Pointing:
    def __init__(self, view: Viewport, tool: PathTool, take_tool: Mapping[str, Callable[[], None]]) -> None:
        self.view, self.tool, self._take_tool = view, tool, take_tool
        self.hot: int | str | None = None
        """The row of the point under the pointer, or the name of the meeting."""
        self._drawn: tuple[Scene, Path, Drawn] | None = None
        self._aim: Pointer | None = None
        """Over ground on which a click would add a point."""

    @property
    def drawn(self) -> Drawn | None:
        scene, path = self.view.document.shown, self.tool.path
        if path is None:
            return None
        if self._drawn is None or self._drawn[0] is not scene or self._drawn[1] is not path:
            way = way_of(scene, path)
            line, points = way.between(0.0, way.marks[-1]), np.array([(point.x, point.y) for point in path.points])
            self._drawn = scene, path, Drawn(way, grounded(scene, line), grounded(scene, points))
        return self._drawn[2]

    @property
    def next_stretch(self) -> tuple[PathPoint, np.ndarray] | None:
        """The point that a click would add, and the line (N, 3) to it."""
        view, aim = self.view, self._aim
        if aim is None or view.document.dragging or (place := view.frame.ground_at(aim.pixel)) is None:
            return None
        if (path := self.tool.longer_path(*place[:2].tolist(), snap=view.snap and not aim.shift)) is None:
            return None
        way = way_of(view.document.scene, path)
        return path.points[-1], grounded(view.document.scene, way.between(*(0.0, *way.marks)[-2:]))

    def point_at(self, pixel: np.ndarray) -> int | None:
        return nearest(self.view.frame.camera.project(drawn.points), pixel) if (drawn := self.drawn) else None

    def meeting_at(self, pixel: np.ndarray) -> str | None:
        scene = self.view.document.shown
        if not (meetings := scene.storyboard.meetings):
            return None
        places = grounded(scene, np.array([(each.x, each.y) for each in meetings]))
        row = nearest(self.view.frame.camera.project(places), pixel)
        return None if row is None else meetings[row].name

    def is_on_the_line(self, pixel: np.ndarray) -> bool:
        """Of the selected actor's path or, if diffusion or a recording moves it, of its track."""
        actor, project = self.tool.actor, self.view.frame.camera.project
        if drawn := self.drawn:
            return touches(project(drawn.line), pixel)
        if actor is None or actor.controller not in ("diffusion", "recording") or actor.stands:
            return False
        ahead = actor.track.poses[max(self.view.document.step - actor.track.start, 0) :, :3]
        return touches(project(ahead - (0, 0, actor.size[2] / 2)), pixel)

    def hover(self, pointer: Pointer | None) -> None:
        find = self.meeting_at if self.view.tool == "meeting" else self.point_at
        hot = None if pointer is None else find(pointer.pixel)
        actor = None if pointer is None or hot is not None else self.view.frame.actor_at(pointer.pixel)
        self.view.hover(None, Selection() if actor is None else Selection.of(actor))
        is_clear = pointer and hot is None and actor is None and self.view.tool == "path" and self.tool.actor
        aim = pointer if pointer and is_clear and not self.is_on_the_line(pointer.pixel) else None
        if hot != self.hot or aim is not self._aim:
            self.hot, self._aim = hot, aim
            self.view.update()

    def path_button(self, press: Pointer) -> Gesture:
        view, tool, self._aim = self.view, self.tool, None
        if (row := self.point_at(press.pixel)) is not None:
            tool.pick_point(row)
            yield from self._drag_point(press, row)
        elif view.frame.actor_at(press.pixel) is not None or tool.actor is None:
            tool.pick_point(None)
            yield from gestures.left_button(view, press)
        elif self.is_on_the_line(press.pixel):
            if not (yield from self._drag_line(press)):
                self._add_point(press)
        elif (yield from gestures.leave(press)).down:
            yield from gestures.select_box(view, press)
        else:
            self._add_point(press)

    def grab(self, press: Pointer) -> Gesture | None:
        """In the Move tool, on the selected actor's line, point or meeting. It then hands over to that one's tool."""
        if self.view.tool != "move":
            return None
        chosen = self.view.document.selection.actors
        shown = {
            each.name for each in self.view.document.scene.storyboard.meetings if {each.actor, each.other} & chosen
        }

        def then(tool: str, gesture: Generator[None, Pointer, bool | None], *, on_a_click: bool = True) -> Gesture:
            if (yield from gesture) or on_a_click:
                self._take_tool[tool]()

        if self.meeting_at(press.pixel) in shown:
            return then("meeting", self.meeting_button(press))
        if self.point_at(press.pixel) is not None:
            return then("path", self.path_button(press))
        return then("path", self._drag_line(press), on_a_click=False) if self.is_on_the_line(press.pixel) else None

    def path_right_click(self, click: Pointer) -> None:
        if (row := self.point_at(click.pixel)) is not None:
            self.tool.remove_point(row)
        else:
            self._add_point(click)

    def meeting_button(self, press: Pointer) -> Gesture:
        view, tool = self.view, self.tool
        if name := self.meeting_at(press.pixel):
            tool.pick_meeting(name)
            scene = view.document.scene
            edit = self._on_the_ground(lambda x, y, _: change_meeting(scene, name, x=round(x, 2), y=round(y, 2)))
            yield from gestures.drag(view, press, "Move a meeting", edit)
        elif (actor := view.frame.actor_at(press.pixel)) is not None:
            tool.choose(actor)
        else:
            self.meeting_right_click(press)

    def meeting_right_click(self, click: Pointer) -> None:
        """It sets the place also where an actor stands."""
        tool, point = self.tool, self.view.frame.ground_at(click.pixel)
        tool.pair = [each for each in tool.pair if each in self.view.document.scene.actors]
        if len(tool.pair) == 2 and point is not None:
            tool.meet_at(*point[:2].tolist())

    def _add_point(self, click: Pointer) -> None:
        self._aim = None
        if (point := self.view.frame.ground_at(click.pixel)) is not None:
            self.tool.add_point(*point[:2].tolist(), snap=self.view.snap and not click.shift)

    def _on_the_ground(self, edit: Callable[[float, float, bool], Scene]) -> gestures.Edit:
        frame = self.view.frame

        def at(pointer: Pointer) -> Change | None:
            if (point := frame.ground_at(pointer.pixel)) is None:
                return None
            return Change(edit(float(point[0]), float(point[1]), self.view.snap and not pointer.shift))

        return at

    def _drag_point(self, press: Pointer, row: int) -> Generator[None, Pointer, bool]:
        scene, actor = self.view.document.scene, self.tool.actor
        assert actor
        path = path_or_new(scene, actor)

        def moved(x: float, y: float, snap: bool) -> Scene:
            point = aimed(scene, path, row, x, y, snap=snap, like=path.points[row])
            return with_point(scene, path, row, point, replaces=True)

        text = f"Move a point of the path of {actor_name(actor)}"
        return gestures.drag(self.view, press, text, self._on_the_ground(moved))

    def _drag_line(self, press: Pointer) -> Generator[None, Pointer, bool]:
        """It pulls a new point out of the line. A track is first taken over as a path."""
        scene, actor, place = self.view.document.scene, self.tool.actor, self.view.frame.ground_at(press.pixel)
        assert actor
        is_track = self.tool.path is None

        @cache
        def held() -> tuple[Path, int, bool]:
            path = path_from_track(scene, actor.id) if is_track else path_or_new(scene, actor)
            way = way_of(scene, path)
            s = way.nearest(*place[:2])[0] if place is not None else 0.0
            apart = np.abs(np.array(way.marks) - s)
            replaces = bool(apart.min() < SAME_POINT or s > way.marks[-1])
            row = int(apart.argmin() if replaces else np.searchsorted(way.marks, s))
            return path, row, replaces

        def pulled(x: float, y: float, snap: bool) -> Scene:
            path, row, replaces = held()
            like = path.points[row] if replaces else PathPoint(x, y, reverse=path.points[row].reverse)
            path, row = _without_overtaken(way_of(scene, path), path, row, x, y, replaces=replaces)
            self.tool.pick_point(row)
            return with_point(scene, path, row, aimed(scene, path, row, x, y, snap=snap, like=like), replaces=replaces)

        text = f"{'Take over' if is_track else 'Add a point to'} the path of {actor_name(actor)}"
        return gestures.drag(self.view, press, text, self._on_the_ground(pulled))
