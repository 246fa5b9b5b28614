"""The fields of a path, of one of its points and of a meeting. Each number can be a parameter."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QPushButton, QWidget

from lw_core.scenarios.parameters import KMH
from lw_core.scene.actor import EGO
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import when
from lw_core.scene.storyboard.blocks import sole
from lw_core.scene.storyboard.conditions import RelativeDistanceCondition, TimeToCollisionCondition
from lw_core.scene.storyboard.paths import Meeting, Path, Solution
from lw_core.simulation.paths.encounters import CROSSING
from lw_core.simulation.paths.solving import course_of_track
from lw_core.simulation.paths.ways import way_of
from lw_editor.panels.fields import choice, form, label, row, tipped
from lw_editor.panels.parameter_field import ParameterField
from lw_editor.paths.tool import PathTool, start_speed, with_start_speed
from lw_editor.wording import actor_name, sentence

SETTING_OFF = {"moving": "Is under way", "wait": "Waits for", "near": "Ego within", "ttc": "Ego's TTC"}
FIRST_VALUES = {"moving": 0.0, "wait": 1.0, "near": 20.0, "ttc": 2.0}
FIRST_MISS = 1.0
NOTICED = 0.2
"""The least change of speed that is told of, in m/s."""
ARRIVED = 0.05
"""Metres short of a point, since a track cuts the corners of its way."""

Put = Callable[[Scene, Any], Scene]


class Form(QWidget):
    def __init__(self, tool: PathTool) -> None:
        super().__init__()
        self.tool, self.rows = tool, form(self)
        self.rows.setContentsMargins(0, 0, 0, 0)

    def number(self, what: str, unit: str, put: Put, empty: str = "") -> ParameterField:
        """With a word for `empty`, emptying the field sets None."""
        field, title = ParameterField(self.tool.document, unit, what), f"Set the {what}"
        field.setPlaceholderText(empty)

        def entered(text: str) -> None:
            if empty and not text:
                self.tool.document.edit(title, lambda scene: put(scene, None))
            else:
                field.edit(title, text, put)

        field.entered.connect(entered)
        return field

    def switch(self, text: str, tip: str, put: Put) -> QCheckBox:
        box = tipped(QCheckBox(text), tip)
        box.clicked.connect(lambda on: self.tool.document.edit(f"Set {text}", lambda scene: put(scene, on)))
        return box


def _setting(change: Callable[..., Scene], name: str) -> Put:
    return lambda scene, value: change(scene, **{name: value})


class PathForm(Form):
    def __init__(self, tool: PathTool) -> None:
        super().__init__(tool)
        self.speed = self.number("speed", "km/h", tool.with_speed, "Usual")
        self.sets_off = choice({text: key for key, text in SETTING_OFF.items()})
        self.cue = self.number("cue", "s", lambda scene, value: self._cued(scene, self.sets_off.currentData(), value))
        self.rate = self.number("acceleration", "m/s²", _setting(tool.changed_path, "rate"), "Evenly")
        self.take_over = tipped(QPushButton("Take over its track"), "Make the way that it goes now a path to edit")
        self.hand_back = tipped(QPushButton("Hand back to diffusion"), "Drop its path, and let the model drive it")
        self._start = row(self.sets_off, self.cue, stretch=(3, 2))
        self.rows.addRow("Speed", self.speed)
        self.rows.addRow("Start", self._start)
        self.rows.addRow("Changes at", self.rate)
        self.rows.addRow(self.take_over)
        self.rows.addRow(self.hand_back)
        self.sets_off.activated.connect(self._choose_start)
        self.take_over.clicked.connect(tool.take_over)
        self.hand_back.clicked.connect(tool.hand_back)

    def follow(self) -> bool:
        scene, movers, path = self.tool.document.shown, self.tool.movers, self.tool.path
        speeds = [start_speed(scene, actor) for actor in movers]
        self.speed.show_number(speeds[0] if len(set(speeds)) == 1 else None)
        for widget in (self._start, self.rate):
            self.rows.setRowVisible(widget, path is not None)
        self.rows.setRowVisible(self.take_over, any(not a.stands and not scene.storyboard.path(a.id) for a in movers))
        self.rows.setRowVisible(self.hand_back, any(actor.controller == "script" for actor in movers))
        if path:
            kind, value = _start_of(path)
            self.sets_off.setCurrentIndex(self.sets_off.findData(kind))
            self.cue.unit = "m" if kind == "near" else "s"
            self.cue.show_number(value)
            self.cue.setEnabled(value is not None)
            self.rate.show_number(path.rate)
        return bool(movers)

    def _choose_start(self) -> None:
        kind = self.sets_off.currentData()
        self.tool.document.edit("Set the start", lambda scene: self._cued(scene, kind, FIRST_VALUES[kind]))

    def _cued(self, scene: Scene, kind: str, value: float) -> Scene:
        triggers = {"near": when.within(value, along_road=False), "ttc": when.ttc(value)}
        return self.tool.changed_path(scene, wait=value if kind == "wait" else None, start=triggers.get(kind, ()))


def _start_of(path: Path) -> tuple[str, float | None]:
    """No kind for a trigger that only Python can set."""
    if not path.start:
        return "moving" if path.wait is None else "wait", path.wait
    test = condition.test if (condition := sole(path.start)) and condition.triggering == (EGO,) else None
    if isinstance(test, RelativeDistanceCondition | TimeToCollisionCondition):
        return "near" if isinstance(test, RelativeDistanceCondition) else "ttc", test.value
    return "", None


class PointForm(Form):
    def __init__(self, tool: PathTool) -> None:
        super().__init__(tool)
        setting = partial(_setting, tool.changed_point)
        self.title = label(style="title")
        self.place = [self.number(f"point's {axis}", "m", setting(axis)) for axis in "xy"]
        self.speed = self.number("point's speed", "km/h", setting("speed"), "As before")
        self.stop = self.switch(
            "Stop", "Come to rest here", lambda s, on: tool.changed_point(s, wait=0.0 if on else None)
        )
        self.wait = self.number("wait", "s", setting("wait"), "and wait")
        self.free = self.switch("Free", "Get here by a curve that heeds no lanes", setting("free"))
        self.reverse = self.switch("In reverse", "Get here backwards", setting("reverse"))
        self.rows.addRow(self.title)
        self.rows.addRow("X, Y", row(*self.place))
        self.rows.addRow("Speed", self.speed)
        self.rows.addRow(self.stop, self.wait)
        self.rows.addRow(self.free, self.reverse)

    def follow(self) -> bool:
        path, number = self.tool.path, self.tool.row
        if path is None or number is None:
            return False
        point = path.points[number]
        scene = self.tool.document.shown
        course = course_of_track(scene.actors[path.actor], scene.storyboard.entity(path.actor).center)
        time = course.timetable.time_at(way_of(scene, path).marks[number] - ARRIVED)
        reached = f", at {time:.1f} s" if scene.storyboard.outcome and math.isfinite(time) else ""
        self.title.setText(f"Point {number + 1} of {len(path.points)}{reached}")
        for field, value in zip(
            (*self.place, self.speed, self.wait), (point.x, point.y, point.speed, point.wait), strict=True
        ):
            field.show_number(value)
        for box, on in ((self.stop, point.wait is not None), (self.free, point.free), (self.reverse, point.reverse)):
            box.setChecked(on)
        return True


class MeetingForm(Form):
    def __init__(self, tool: PathTool) -> None:
        super().__init__(tool)
        setting = partial(_setting, tool.changed_meeting)
        self.how = choice({str(index): index for index in range(4)})
        self.speed = self.number("meeting's speed", "km/h", setting("speed"), "As on its path")
        self.other_speed = self.number("speed", "km/h", self._with_other_speed, "As it is")
        self.impact = self.number("impact point", "%", setting("impact"))
        self.overlap = self.number("overlap", "%", setting("overlap"), "As they drive")
        self.miss = self.number("miss", "s", setting("miss"), "They collide")
        self.place = [self.number(f"meeting's {axis}", "m", setting(axis)) for axis in "xy"]
        self.measured, self.result = label(style="muted", wrap=True), label(wrap=True)
        self.swap = tipped(QPushButton("Time the other"), "Swap which of the two keeps its own timing")
        self.slide = tipped(QPushButton("Move its start"), "To where the timed actor is on time at one speed")
        self.remove = tipped(QPushButton("Remove"), "The actors keep their paths")
        self._names = label(), label()
        self.rows.addRow(self.how)
        for caption, field in zip(
            (*self._names, "Impact at", "Overlap", "Or misses by"),
            (self.speed, self.other_speed, self.impact, self.overlap, self.miss),
            strict=True,
        ):
            self.rows.addRow(caption, field)  # type: ignore[call-overload]
        self.rows.addRow(self.measured)
        self.rows.addRow("X, Y", row(*self.place))
        self.rows.addRow(self.result)
        self.rows.addRow(row(self.slide, self.swap))
        self.rows.addRow(self.remove)
        self.how.activated.connect(self._choose)
        self.swap.clicked.connect(self._swap)
        self.slide.clicked.connect(tool.move_start)
        self.remove.clicked.connect(tool.delete)

    def follow(self) -> bool:
        if (meeting := self.tool.meeting) is None:
            return False
        scene, solution = self.tool.document.shown, meeting.solution
        own, other = (actor_name(scene.actors[each]) for each in (meeting.actor, meeting.other))
        ways = (f"{own} hits {other}", f"{other} hits {own}", f"{own} passes behind", f"{own} passes ahead")
        with QSignalBlocker(self.how):
            for index, text in enumerate(ways):
                self.how.setItemText(index, text)
            self.how.setCurrentIndex(int(meeting.struck) if meeting.miss is None else 2 + (meeting.miss < 0))
        for caption, text in zip(self._names, (f"{own[:12]} meets at", f"{other[:12]} starts at"), strict=True):
            caption.setText(text)
        values = meeting.speed, start_speed(scene, scene.actors[meeting.other]), meeting.impact, meeting.overlap
        fields = (self.speed, self.other_speed, self.impact, self.overlap, self.miss, *self.place)
        for field, value in zip(fields, (*values, meeting.miss, meeting.x, meeting.y), strict=True):
            field.show_number(value)
        is_in_line = _is_in_line(scene, meeting)
        self.rows.setRowVisible(self.impact, meeting.miss is None and not is_in_line)
        has_overlap = is_in_line or meeting.overlap is not None
        self.rows.setRowVisible(self.overlap, meeting.miss is None and has_overlap)
        self.measured.setText(_measure(scene, meeting, is_in_line))
        misses = (each for each in self.tool.document.misses if each.kind == "meeting" and each.actor == meeting.actor)
        if miss := next((each for each in misses if each.place == (meeting.x, meeting.y)), None):
            self.result.setText(sentence(miss.text))
        elif solution:
            self.result.setText(sentence(solution.fault) if solution.fault else _solved(scene, meeting, solution))
        return True

    def _with_other_speed(self, scene: Scene, speed: float | None) -> Scene:
        meeting = self.tool.meeting
        return self.tool.changed_meeting(with_start_speed(scene, meeting.other, speed)) if meeting else scene

    def _choose(self, index: int) -> None:
        if meeting := self.tool.meeting:
            seconds = abs(meeting.miss or FIRST_MISS) * (1 if index == 2 else -1)
            changes = {"miss": seconds} if index > 1 else {"miss": None, "struck": bool(index)}
            self.tool.document.edit("Set how they meet", lambda scene: self.tool.changed_meeting(scene, **changes))

    def _swap(self) -> None:
        if old := self.tool.meeting:
            new = replace(old, actor=old.other, other=old.actor, speed=None, struck=not old.struck)
            changes = {name: getattr(new, name) for name in ("actor", "other", "speed", "struck")}
            changes["miss"] = None if old.miss is None else -old.miss
            self.tool.document.edit("Time the other actor", lambda scene: self.tool.changed_meeting(scene, **changes))


def _is_in_line(scene: Scene, meeting: Meeting) -> bool:
    """As in a rear-end or head-on crash, in which the impact point has no say. Half the angle leaves no doubt."""

    def yaw(actor: int) -> float:
        path = scene.storyboard.path(actor)
        way = way_of(scene, path) if path else course_of_track(scene.actors[actor]).way
        return float(way.at(way.nearest(meeting.x, meeting.y)[0])[2])

    return abs(math.sin(yaw(meeting.actor) - yaw(meeting.other))) < math.sin(CROSSING / 2)


def _solved(scene: Scene, meeting: Meeting, solution: Solution) -> str:
    """With what the solving did to the timed actor, once it has been played."""
    words, step = f"Solved: at {solution.time:.2f} s", math.floor(solution.time * RATE)
    own, other = scene.actors[meeting.actor], scene.actors[meeting.other]
    speeds = np.array([own.track.speed_after(each) or 0.0 for each in range(own.track.start, step + 1)])
    if scene.storyboard.outcome is None or not speeds.any():
        return f"{words}."
    words += f", with {actor_name(other)} at {_kmh(other.track.speed_after(step) or 0.0)}. {actor_name(own)}"
    if waits := int((speeds > 0).argmax()):
        return f"{words} sets off at {(own.track.start + waits) / RATE:.1f} s, and reaches {_kmh(speeds[-1])}."
    paces = [speeds[0], speeds[-1]]
    beyond = np.maximum(speeds - max(paces), min(paces) - speeds)
    paces[1:1] = [speeds[beyond.argmax()]] if beyond.max() > NOTICED else []
    if np.ptp(paces) < NOTICED:
        return f"{words} keeps to {_kmh(paces[0])}."
    return f"{words} goes from {' to '.join(map(_kmh, paces))}; Move its start evens that out."


def _kmh(speed: float) -> str:
    """It is not broken over two lines."""
    return f"{speed * KMH:.0f}\N{NO-BREAK SPACE}km/\N{WORD JOINER}h"


def _measure(scene: Scene, meeting: Meeting, is_in_line: bool) -> str:
    if meeting.miss is not None:
        return "From when one has left until the other gets there. Below 0, the timed one is first."
    striker, struck = (scene.actors[each] for each in (meeting.actor, meeting.other)[:: -1 if meeting.struck else 1])
    if is_in_line:
        return f"Of the width of {actor_name(striker)}, with {actor_name(struck)} to its left. Below 0, to its right."
    if struck.label in MOTOR_VEHICLES:
        return f"Along the side of {actor_name(struck)}, from its front."
    return f"Across the front of {actor_name(striker)}, from the side that {actor_name(struck)} comes from."
