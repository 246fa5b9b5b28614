"""What the mouse and the keys do while the Road tool is in hand."""

import math
import re
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent

from lw_core.scene.roads.network import Lane
from lw_core.scene.roads.plan import DrawnBays, DrawnCrossing, DrawnRamp, DrawnRoad, OpenEnd, RoadPoint
from lw_core.scene.track import turned
from lw_core.voxels import road_edits
from lw_editor.roads.aiming import Aim, Aiming, place, road_point
from lw_editor.roads.foresight import Foresight
from lw_editor.roads.knobs import knobs
from lw_editor.roads.picking import Fitting, Knob, PickedLane, PickedRoad, nearest_point
from lw_editor.roads.tool import Draft, RoadTool, edit_of
from lw_editor.viewport.frame import GRAB_PIXELS, nearest
from lw_editor.viewport.gestures import leave
from lw_editor.viewport.pointer import Gesture, Pointer
from lw_editor.viewport.view import Viewport

RAMPS = ("on", "off")
BESIDE = 25.0
"""Bays and ramps go on the road that is within this many metres."""
_TYPED = re.compile(r"[rR]?\d{0,5}([.,]\d{0,2})?")
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class Pointing(QObject):
    def __init__(self, view: Viewport, tool: RoadTool) -> None:
        super().__init__(tool)
        self.view, self.tool, self._aiming = view, tool, Aiming(view, tool)
        self.foresight = Foresight(view.document, self)
        self.pointer: Pointer | None = None
        self.hovered: Knob | DrawnRoad | Lane | None = None
        self.dragged: DrawnRoad | None = None
        """The picked road, with a point under the pointer."""
        self.anchor: np.ndarray | None = None
        """Where a row of bays starts."""
        self.typed = ""
        """A length, or R and a radius, that waits for Enter."""
        tool.changed.connect(self._follow_tool)
        self.foresight.changed.connect(view.update)
        view.installEventFilter(self)

    @property
    def knobs(self) -> list[Knob]:
        return knobs(self.tool, self.view.frame.camera)

    @property
    def next_point(self) -> Aim | None:
        """Where the draft would go on to."""
        draft = self.tool.draft
        if draft is None or self.pointer is None or (aim := self._aiming.new_point(self.pointer, draft)) is None:
            return None
        last, point = draft.trail[-1], aim.point
        if (length := self._typed_number) and not self.typed.startswith("R"):
            dx, dy = turned([length, 0.0], math.atan2(point.y - last.y, point.x - last.x)).tolist()
            return Aim(RoadPoint(last.x + dx, last.y + dy, z=last.z))
        gap = self.view.frame.camera.project([last.x, last.y, last.z]) - self.pointer.pixel
        return None if np.hypot(*gap) <= GRAB_PIXELS else aim

    def hover(self, pointer: Pointer | None) -> None:
        self.pointer, before = pointer, self.hovered
        self.hovered = self._under(pointer) if pointer and not self.tool.draft else None
        self._foresee()
        on_knob = isinstance(self.hovered, Knob)
        self.view.setCursor(Qt.CursorShape.PointingHandCursor if on_knob else Qt.CursorShape.CrossCursor)
        if self.tool.draft or self.tool.mode != "draw" or on_knob or before is not self.hovered:
            self.view.update()

    def left_button(self, press: Pointer) -> Gesture:
        tool, self.pointer, self.hovered = self.tool, press, None
        if tool.draft:
            yield from self._follow(press)
            self._go_on()
        elif tool.mode in ("lane", "connect"):
            self._choose_lane(press)
        elif tool.mode != "draw":
            yield from self._fit(press)
        elif isinstance(under := self._under(press), Knob):
            yield from self._take(under, press)
        elif (pointer := (yield from leave(press))).down:
            self._begin(press)
            yield from self._follow(pointer)
            self._go_on()
        elif isinstance(under, Lane):
            tool.pick(PickedLane(under.id))
        elif under and (ground := self.view.frame.ground_at(press.pixel)) is not None:
            tool.pick(PickedRoad(under.id, nearest_point(under, ground)))
        else:
            self._begin(press)

    def right_click(self, click: Pointer) -> None:
        """Always draws, even on a road; but on a point it removes that."""
        self.pointer = click
        if self.tool.draft:
            self._go_on()
        elif self.tool.mode != "draw":
            self.tool.put_down()
        elif not isinstance(knob := self._under(click), Knob):
            self._begin(click)
        elif isinstance(knob.subject, OpenEnd):
            self._extend(knob.subject)
        elif knob.kind == "point" and isinstance(knob.subject, PickedRoad):
            self.tool.delete_point(knob.subject)
        else:
            self._begin(click)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """While a road is drawn, digits are a length and not the keys of tools and cameras."""
        asking = event.type() == QEvent.Type.ShortcutOverride
        if not (asking or event.type() == QEvent.Type.KeyPress) or not self.tool.draft:
            return False
        assert isinstance(event, QKeyEvent)
        typed = self._typed_after(event)
        if typed is None and event.key() not in _ENTER:
            return False
        event.accept()
        if not asking and typed is None:
            self._enter()
        elif not asking and typed is not None:
            self.typed = typed
            self._foresee()
            self.view.update()
        return True

    def _typed_after(self, key: QKeyEvent) -> str | None:
        """None for a key that is not for the number."""
        if self.typed and key.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Escape):
            return self.typed[:-1] if key.key() == Qt.Key.Key_Backspace else ""
        text = key.text().upper()
        if not text or text not in "R0123456789.," or key.modifiers() & Qt.KeyboardModifier.ControlModifier:
            return None
        return self.typed + text if _TYPED.fullmatch(self.typed + text) else self.typed

    @property
    def _typed_number(self) -> float:
        return float("0" + self.typed.removeprefix("R").replace(",", "."))

    def _enter(self) -> None:
        tool, draft = self.tool, self.tool.draft
        assert draft
        if not self.typed:
            tool.finish()
        elif self.typed.startswith("R"):
            tool.set_draft(draft.along(*draft.trail[:-1], replace(draft.trail[-1], radius=self._typed_number or None)))
        elif self._typed_number and (aim := self.next_point):
            tool.set_draft(draft.along(*draft.trail, aim.point))
        else:
            tool.refuse("point the way that the road goes, and type a length above 0")
        self.typed = ""

    def _choose_lane(self, pointer: Pointer) -> None:
        if not isinstance(lane := self._under(pointer), Lane):
            return
        if self.tool.mode == "lane":
            self.tool.pick(PickedLane(lane.id))
        else:
            self.tool.pick(self.tool.picked)
            self.tool.correct_lane("Connect", road_edits.connect_lanes, lane.id)

    def _begin(self, pointer: Pointer) -> None:
        if aim := self._aiming.new_point(pointer):
            self.tool.begin(aim.point, aim.heading or 0.0)

    def _extend(self, end: OpenEnd) -> None:
        if end.road is not None and (road := self.tool.roads.get(end.road)):
            first, last = (math.dist((each.x, each.y), end.point[:2]) for each in (road.points[0], road.points[-1]))
            self.tool.set_draft(Draft(road, kept=len(road.points), backwards=first < last))
        else:
            self.tool.begin(road_point(end.point), end.heading, end.section)

    def _go_on(self) -> None:
        """A click on the last point ends the road, as the second of a double-click does; so does one on a road."""
        if (draft := self.tool.draft) is None:
            return
        aim, self.typed = self.next_point, ""
        if aim is None:
            if self.pointer and self.view.frame.ground_at(self.pointer.pixel) is not None:
                self.tool.finish()
        elif aim.heading is None:
            self.tool.set_draft(draft.along(*draft.trail, aim.point))
        else:
            self.tool.finish(aim.point)

    def _follow(self, pointer: Pointer) -> Gesture:
        while pointer.down:
            self.hover(pointer)
            pointer = yield
        self.pointer = pointer

    def _take(self, knob: Knob, press: Pointer) -> Gesture:
        subject = knob.subject
        if isinstance(subject, OpenEnd):
            self._extend(subject)
            if (pointer := (yield from leave(press))).down:
                yield from self._follow(pointer)
                self._go_on()
        elif isinstance(subject, PickedRoad):
            yield from self._drag_point(subject, press, new=knob.kind == "insert")
        elif (point := self._nearest([each for each in self.knobs if each.kind == "point"], press)) and (
            yield from leave(press)
        ).down:
            # A side road's end lies under its junction's badge: a drag is for the one, and a click for the other.
            yield from self._take(point, press)
        else:
            self.tool.pick(subject)

    def _nearest(self, found: list[Knob], pointer: Pointer) -> Knob | None:
        row = nearest(
            self.view.frame.camera.project(np.reshape([knob.point for knob in found], (-1, 3))), pointer.pixel
        )
        return None if row is None else found[row]

    def _drag_point(self, picked: PickedRoad, press: Pointer, *, new: bool) -> Gesture:
        tool, row = self.tool, picked.point
        road = tool.roads[picked.id]
        before, own, after = road.points[:row], road.points[row], road.points[row + (not new) :]
        if new:
            own = RoadPoint(own.x, own.y, z=(before[-1].z + own.z) / 2)
        else:
            tool.pick(picked)
        pointer = yield from leave(press)
        try:
            while pointer.down:
                if moved := self._aiming.moved_point(pointer, road.id, own, is_end=not (before and after)):
                    self.dragged = replace(road, points=(*before, moved, *after))
                    self.view.update()
                pointer = yield
            if self.dragged:
                tool.set_road("Add a point to" if new else "Move a point of", self.dragged)
                tool.pick(picked)
        finally:
            self.dragged = None

    def _fit(self, press: Pointer) -> Gesture:
        tool = self.tool
        if tool.mode == "bays" and self.anchor is None:
            self.anchor = self.view.frame.ground_at(press.pixel)
            if not (press := (yield from leave(press))).down:
                return
        yield from self._follow(press)
        if fitting := self._fitting():
            tool.add_fitting(fitting)
        else:
            self.anchor = None
            tool.refuse("there is no drawn road near there")

    def _fitting(self) -> Fitting | None:
        """What a click would add."""
        if self.pointer is None or (ground := self.view.frame.ground_at(self.pointer.pixel)) is None:
            return None
        mode, at = self.tool.mode, place(ground)
        if mode == "crossing":
            return DrawnCrossing(at)
        near = self._aiming.road_at(ground if self.anchor is None else self.anchor, BESIDE)
        if near and mode == "bays" and self.anchor is not None:
            return DrawnBays(near.road.id, place(self.anchor), at)
        return DrawnRamp(near.road.id, at, mode) if near and (mode == "on" or mode == "off") else None

    def _foresee(self) -> None:
        draft = self.tool.draft
        if draft and (aim := self.next_point):
            edit, arguments = edit_of(draft.along(*draft.trail, aim.point).road)
        elif not draft and (fitting := self._fitting()) and (self.hovered or self.anchor is not None):
            edit, arguments = edit_of(fitting)
        else:
            self.foresight.forget()
            return
        self.foresight.ask(lambda scene: edit.outline(scene, *arguments), only_junctions=self.tool.mode not in RAMPS)

    def _under(self, pointer: Pointer) -> Knob | DrawnRoad | Lane | None:
        frame = self.view.frame
        if knob := self._nearest(self.knobs, pointer):
            return knob
        if (ground := frame.ground_at(pointer.pixel)) is None:
            return None
        if self.tool.mode in ("lane", "connect"):
            return self._aiming.lane_at(ground)
        near = self._aiming.road_at(ground, 0.0 if self.tool.mode in ("draw", "crossing") else BESIDE)
        return near.road if near else self._aiming.lane_at(ground) if self.tool.mode in ("draw", "crossing") else None

    def _follow_tool(self) -> None:
        self.typed = self.typed if self.tool.draft else ""
        self.anchor = self.anchor if self.tool.mode == "bays" else None
        self.hovered = None
        self.foresight.forget()
        self.view.update()
