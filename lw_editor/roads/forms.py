"""The Road panel's forms, one for each kind of thing that can be picked."""

import math
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
from PySide6.QtWidgets import QCheckBox, QGridLayout, QPushButton, QWidget

from lw_core.scenarios.parameters import KMH
from lw_core.scene.edits import MAX_COORDINATE
from lw_core.scene.roads.network import LaneKind
from lw_core.scene.roads.plan import CrossSection, DrawnBays, DrawnCrossing, DrawnRamp
from lw_core.voxels import road_edits
from lw_editor.panels.fields import Number, Wish, choice, label, row, tipped
from lw_editor.roads.picking import Fitting, PickedRoad, road_near
from lw_editor.roads.tool import SAME_JUNCTION, RoadTool

PRESETS = {
    "Street": CrossSection(),
    "Street with parking": CrossSection(lane_width=3.25, parking=2.25, speed_limit=30 / KMH),
    "Avenue": CrossSection(lanes=2, oncoming=2, median=3.0, cycle_lane=1.5),
    "Country road": CrossSection(shoulder=0.5, verge=2.0, sidewalk=0.0, speed_limit=80 / KMH),
    "Motorway": CrossSection(
        lanes=3, oncoming=3, lane_width=3.75, median=4.0, shoulder=3.0, sidewalk=0.0, speed_limit=120 / KMH
    ),
    "One-way street": CrossSection(oncoming=0),
}
CONTROLS = {"Priority": "priority", "Signals": "signals", "Stop signs": "stop", "Roundabout": "roundabout"}
_STRIPS = ("median", "cycle_lane", "parking", "shoulder", "verge", "sidewalk")


class Form(QWidget):
    """Two columns of named fields."""

    def __init__(self, tool: RoadTool) -> None:
        super().__init__()
        self.tool, self._grid, self._filled = tool, QGridLayout(self), 0
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self._grid.setColumnStretch(1, 1)
        self._grid.setColumnStretch(3, 1)

    def add(self, name: str, field: QWidget, *, wide: bool = False) -> None:
        self._filled += wide and self._filled % 2
        line, column = divmod(self._filled, 2)
        if name:
            self._grid.addWidget(label(name), line, 2 * column)
        self._grid.addWidget(field, line, 2 * column + bool(name), 1, (4 if wide else 2) - bool(name))
        if isinstance(field, Number):
            field.setButtonSymbols(Number.ButtonSymbols.NoButtons)
            field.setMinimumWidth(48)
        self._filled += 1 + wide

    def follow(self) -> bool:
        """Show the tool's values. False if this form is not for what is picked."""
        raise NotImplementedError


class SectionForm(Form):
    def __init__(self, tool: RoadTool) -> None:
        super().__init__(tool)
        self.preset = choice(dict.fromkeys(PRESETS))
        self.preset.setPlaceholderText("Custom")
        self.fields = {"lanes": Number("", 0, 6, 0), "oncoming": Number("", 0, 6, 0)}
        self.fields |= {"lane_width": Number("m", 0, 20, 2, 0.25), "speed_limit": _limit()}
        self.fields |= {strip: Number("m", 0, 20, 2, 0.25) for strip in _STRIPS}
        self.fields["lanes"].setToolTip("In the direction in which the road is drawn")
        self.fields["oncoming"].setToolTip("Lanes the other way. 0 makes a one-way road")
        self.markings = tipped(QCheckBox("Painted lines"), "Between the lanes and along their edges")
        self.add("Section", self.preset, wide=True)
        names = {"lane_width": "Width", "speed_limit": "Limit", "cycle_lane": "Cycles"}
        for name, field in self.fields.items():
            self.add(names.get(name, name.capitalize()), field)
            field.valueChanged.connect(partial(self._set, name))
        self.add("", self.markings, wide=True)
        self.preset.textActivated.connect(self._take_preset)
        self.markings.clicked.connect(self._set_markings)

    def follow(self) -> bool:
        section = self.tool.section
        self.preset.setCurrentIndex(next((n for n, each in enumerate(PRESETS.values()) if each == section), -1))
        self.markings.setChecked(section.markings)
        for name, field in self.fields.items():
            field.show_value((getattr(section, name) or 0) * (KMH if name == "speed_limit" else 1))
        return self.tool.mode == "draw" and (self.tool.picked is None or self.tool.road is not None)

    def _take_preset(self, name: str) -> None:
        self.tool.set_section(PRESETS[name])

    def _set_markings(self) -> None:
        self.tool.set_section(replace(self.tool.section, markings=self.markings.isChecked()))

    def _set(self, name: str, value: float) -> None:
        converted = {"lanes": int(value), "oncoming": int(value), "speed_limit": value / KMH or None}
        changes: dict = {name: converted.get(name, value)}
        self.tool.set_section(replace(self.tool.section, **changes))


class PointForm(Form):
    def __init__(self, tool: RoadTool) -> None:
        super().__init__(tool)
        self.radius, self.length = Wish("m", 10, 100_000, 1, 10, "widest"), Number("m", 1, 50_000, 1, 5)
        self.radius.setToolTip("Of the bend at this point. Empty it for the widest that fits")
        self.length.setToolTip("From the point before. The rest of the road moves with this one")
        self.place = {axis: Number("m", -MAX_COORDINATE, MAX_COORDINATE, 1) for axis in "xyz"}
        self.delete = tipped(QPushButton("Delete road"), "With its crossings, bays and ramps  (Del)")
        self.add("Radius", self.radius)
        self.add("Length", self.length)
        for axis, field in self.place.items():
            self.add("Height" if axis == "z" else axis.upper(), field)
            field.valueChanged.connect(partial(self._move, axis))
        self.add("", self.delete)
        self.radius.valueChanged.connect(self._set_radius)
        self.length.valueChanged.connect(tool.set_length)
        self.delete.clicked.connect(tool.delete)

    def follow(self) -> bool:
        road, picked = self.tool.road, self.tool.picked
        if road is None or not isinstance(picked, PickedRoad):
            return False
        index = min(picked.point, len(road.points) - 1)
        point, other = road.points[index], road.points[index - 1 if index else 1]
        self.radius.setEnabled(0 < index < len(road.points) - 1)
        self.radius.show_value(point.radius or 0.0)
        self.length.show_value(math.hypot(point.x - other.x, point.y - other.y))
        for axis, field in self.place.items():
            field.show_value(getattr(point, axis))
        return True

    def _set_radius(self) -> None:
        self.tool.set_point("Set a radius of", radius=self.radius.wish)

    def _move(self, axis: str, value: float) -> None:
        self.tool.set_point("Move a point of", **{axis: value})


class JunctionForm(Form):
    def __init__(self, tool: RoadTool) -> None:
        super().__init__(tool)
        self.controls = {name: tipped(QPushButton(text), "How the junction is run") for text, name in CONTROLS.items()}
        for name, each in self.controls.items():
            each.setCheckable(True)
            each.clicked.connect(partial(self._set_control, name))
        buttons = list(self.controls.values())
        for pair in (buttons[:2], buttons[2:]):
            self.add("", row(*pair), wide=True)
        self.crossings = tipped(QCheckBox("Crossings on every arm"), "For pedestrians")
        self.radius = Wish("m", 10, 200, 1, 1, "to fit")
        self.radius.setToolTip("Of the roundabout's lane")
        self.greens = [Number("s", 1, 300, 0) for _ in range(2)]
        self.offset = Number("s", 0, 3600, 0)
        self.offset.setToolTip("How far into their cycle the lights are when the scene starts")
        self.add("", self.crossings, wide=True)
        self.main_road = choice({})
        self.main_road.setToolTip("It has right of way, or the first green")
        self.main_road.activated.connect(self._set_main_road)
        self.add("Main road", self.main_road, wide=True)
        self.add("Radius", self.radius, wide=True)
        for name, field in zip(("Main green", "Side green", "Start at"), (*self.greens, self.offset), strict=True):
            self.add(name, field, wide=True)
            field.valueChanged.connect(self._set_program)
        self.crossings.clicked.connect(self._set_crossings)
        self.radius.valueChanged.connect(self._set_radius)

    def follow(self) -> bool:
        if (setting := self.tool.junction) is None:
            return False
        if self.tool.queue.waiting:
            return True
        for name, each in self.controls.items():
            each.setChecked(name == setting.control)
        self.crossings.setChecked(setting.crossings)
        self.main_road.clear()
        self.main_road.addItem("Widest", None)
        for road in self.tool.roads.values():
            if road_near([road], self.tool.document.scene.side, np.array(setting.at), SAME_JUNCTION):
                self.main_road.addItem(f"Road {road.id}", road.id)
        self.main_road.setCurrentIndex(max(self.main_road.findData(setting.main_road), 0))
        self.main_road.setEnabled(setting.control in ("priority", "signals"))
        self.radius.setEnabled(setting.control == "roundabout")
        self.radius.show_value(setting.radius or 0.0)
        program = setting.program
        values = program.green[0], program.green[:2][-1], program.offset
        for field, value in zip((*self.greens, self.offset), values, strict=True):
            field.setEnabled(setting.control == "signals")
            field.show_value(value)
        return True

    def _set_control(self, name: str, *_: bool) -> None:
        self.tool.set_junction(control=name)

    def _set_main_road(self) -> None:
        self.tool.set_junction(main_road=self.main_road.currentData())

    def _set_crossings(self) -> None:
        self.tool.set_junction(crossings=self.crossings.isChecked())

    def _set_radius(self) -> None:
        self.tool.set_junction(radius=self.radius.wish)

    def _set_program(self) -> None:
        if setting := self.tool.junction:
            green = tuple(field.value() for field in self.greens)
            self.tool.set_junction(program=replace(setting.program, green=green, offset=self.offset.value()))


class FittingForm(Form):
    """A crossing, a row of bays or a ramp, each of which has one number."""

    def __init__(self, tool: RoadTool, kind: type[Fitting]) -> None:
        super().__init__(tool)
        self._name, unit, most = {
            DrawnCrossing: ("width", "m", 20),
            DrawnBays: ("angle", "°", 90),
            DrawnRamp: ("length", "m", 1000),
        }[kind]
        self._kind, self._shown_as = kind, math.degrees(1) if unit == "°" else 1.0
        self.number, self.delete = Number(unit, 0, most, 1), tipped(QPushButton("Delete"), "Del")
        self.add(self._name.capitalize(), self.number)
        self.add("", self.delete)
        self.number.valueChanged.connect(self._set)
        self.delete.clicked.connect(tool.delete)

    def follow(self) -> bool:
        if isinstance(self.tool.picked, self._kind) and not self.tool.queue.waiting:
            self.number.show_value(getattr(self.tool.picked, self._name) * self._shown_as)
        return isinstance(self.tool.picked, self._kind)

    def _set(self, value: float) -> None:
        self.tool.change_fitting(**{self._name: value / self._shown_as})


class LaneForm(Form):
    def __init__(self, tool: RoadTool) -> None:
        super().__init__(tool)
        self.kind, self.limit = choice({kind.capitalize(): kind for kind in get_args(LaneKind)}), _limit()
        self.reverse = tipped(QPushButton("Reverse"), "Turn its direction of travel round")
        self.lead_on = tipped(QPushButton("Lead on to…"), "Then click the lane that traffic goes on to")
        self.delete = tipped(QPushButton("Delete lane"), "Del")
        self.delete_road = tipped(QPushButton("Delete road"), "All its lanes, as far as its junctions")
        self.delete_road.clicked.connect(self._delete_road)
        self.add("Kind", self.kind, wide=True)
        self.add("Limit", self.limit, wide=True)
        for each in (self.reverse, self.lead_on, self.delete, self.delete_road):
            self.add("", each)
        self.kind.activated.connect(self._set_kind)
        self.limit.valueChanged.connect(self._set_limit)
        self.reverse.clicked.connect(self._reverse)
        self.lead_on.clicked.connect(partial(tool.set_mode, "connect"))
        self.delete.clicked.connect(tool.delete)

    def follow(self) -> bool:
        if (lane := self.tool.lane) and not self.tool.queue.waiting:
            self.kind.setCurrentIndex(self.kind.findData(lane.kind))
            self.limit.show_value((lane.speed_limit or 0.0) * KMH)
        return lane is not None

    def _set_kind(self) -> None:
        self.tool.correct_lane("Set the kind of", road_edits.set_lane, kind=self.kind.currentData())

    def _set_limit(self, kmh: float) -> None:
        self.tool.correct_lane("Set the limit of", road_edits.set_lane, speed_limit=kmh / KMH or None)

    def _delete_road(self) -> None:
        self.tool.correct_lane("Delete the road of", road_edits.delete_road)

    def _reverse(self) -> None:
        self.tool.correct_lane("Reverse", road_edits.reverse_lane)


def _limit() -> Wish:
    return Wish("km/h", 10, 250, 0, 10, "none")
