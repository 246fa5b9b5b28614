"""The Inspector's fields for a building, a tree or another object: its place, heading and size."""

import math
from functools import partial

import numpy as np

import lw_core
from lw_core.scene.edits import MAX_COORDINATE
from lw_core.scene.objects import OBJECT_SIZES, Objects
from lw_editor.document import Document
from lw_editor.editing import selection_name
from lw_editor.panels.fields import Number, Page, form, row


class ObjectFields(Page):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.place = [Number("m", -MAX_COORDINATE, MAX_COORDINATE, 2, 0.1) for _ in "xy"]
        self.heading = Number("°", -360, 360, 1, 5)
        self.box = [Number("", *OBJECT_SIZES, 2, 0.1) for _ in "lwh"]
        rows = form(self)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.addRow("X, Y", row(*self.place))
        rows.addRow("Heading", self.heading)
        rows.addRow("L, W, H (m)", row(*self.box))
        for axis, field in enumerate([*self.place, self.heading]):
            field.valueChanged.connect(partial(self._set_pose, axis))
        for axis, (field, name) in enumerate(zip(self.box, ("Length", "Width", "Height"), strict=True)):
            field.setToolTip(f"{name} in metres")
            field.setButtonSymbols(Number.ButtonSymbols.NoButtons)
            field.setMinimumWidth(40)
            field.valueChanged.connect(partial(self._set_size, axis))

    def wanted(self) -> bool:
        return len(self._selected()) == 1

    def refresh(self) -> None:
        if len(one := self._selected()) == 1:
            values = (*one.position[0, :2], math.degrees(one.yaw[0]), *one.size[0])
            for field, value in zip([*self.place, self.heading, *self.box], values, strict=True):
                field.show_value(float(value))

    def _selected(self) -> Objects:
        return self._document.shown.background.objects.named(self._document.selection.objects)

    def _set_pose(self, axis: int, value: float) -> None:
        one, change = self._selected(), np.zeros(3)
        change[axis] = math.radians(value) - one.yaw[0] if axis == 2 else value - one.position[0, axis]
        dx, dy, angle = change.tolist()
        edit = partial(lw_core.move_object, object_id=one.id[0], dx=dx, dy=dy, angle=angle, step=self._document.step)
        self._document.edit(f"{'Turn' if axis == 2 else 'Move'} {self._name()}", edit)

    def _set_size(self, axis: int, value: float) -> None:
        one = self._selected()
        length, width, height = (value if i == axis else side for i, side in enumerate(one.size[0].tolist()))
        edit = partial(
            lw_core.resize_object, object_id=one.id[0], size=(length, width, height), step=self._document.step
        )
        self._document.edit(f"Resize {self._name()}", edit)

    def _name(self) -> str:
        return selection_name(self._document.scene, self._document.selection)
