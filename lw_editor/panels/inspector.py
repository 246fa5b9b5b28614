"""The selection's numbers, in the units that designers use."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFormLayout, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from lw_core.scenarios.parameters import KMH
from lw_core.scene import edits
from lw_core.scene.actor import Actor
from lw_core.scene.background_edits import find_latents
from lw_core.scene.classes import MOVERS, VEHICLES
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import RATE
from lw_core.scene.objects import LABELS
from lw_core.scene.placement import placement_warnings
from lw_core.scene.scene import MAX_SECONDS
from lw_editor.commands import Actions
from lw_editor.document import Document
from lw_editor.editing import Editing, selection_name, speed_at
from lw_editor.panels.fields import Number, button, form, label, row, tick, tipped
from lw_editor.panels.lane_place import LanePlaceFields
from lw_editor.panels.object_fields import ObjectFields
from lw_editor.theme import icon
from lw_editor.wording import actor_name, class_name, counted, sentence, shape_state

REFRESH_MS = 200
"""While a drag or playback runs, the fields follow this often and leave the time to the viewport."""
AUTOMATIC = -1.0
_SHAPES = {
    "edited": "Shape out of date",
    "box": "No shape yet",
    "recorded": "Recorded shape",
    "generated": "Generated shape",
}


class Inspector(QWidget):
    def __init__(self, document: Document, editing: Editing, actions: Actions) -> None:
        super().__init__()
        self._document, self._editing = document, editing
        self.title, self.detail, self.warning = label(style="title"), label("", "muted", wrap=True), label("", "fault")
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.place = [Number("m", -edits.MAX_COORDINATE, edits.MAX_COORDINATE, 2, 0.1) for _ in "xy"]
        self.heading = Number("°", -360, 360, 1, 5)
        self.on_lane = LanePlaceFields(document, self)
        self._lane_row = row(self.on_lane.lane, self.on_lane.distance)
        self._speed_name = label()
        self.box = [Number("", *edits.SIZE_RANGE, 2, 0.1) for _ in "lwh"]
        self.speed = Number("km/h", AUTOMATIC, 250, 1, 5)
        self.speed.setSpecialValueText("automatic")
        self.speed.setToolTip("The speed that regenerated motion starts with")
        self._automatic = _remover("Leave the start speed to the model")
        self._automatic.clicked.connect(partial(self.speed.setValue, AUTOMATIC))
        self._other_side = button(actions["other_side"], "Import again for the other side")
        self.waypoints: list[Number] = []
        self._route: object = None
        self._actor, self._scene, self._route_rows = QWidget(), QWidget(), QWidget()
        self.object = ObjectFields(document)
        self._lay_out(actions)

        for axis, field in enumerate([*self.place, self.heading]):
            field.valueChanged.connect(partial(self._set_pose, axis))
        for axis, (field, name) in enumerate(zip(self.box, ("Length", "Width", "Height"), strict=True)):
            field.setToolTip(f"{name} in metres")
            field.setButtonSymbols(Number.ButtonSymbols.NoButtons)
            field.setMinimumWidth(40)
            field.valueChanged.connect(partial(self._set_size, axis))
        self._other_side.hide()
        actions["other_side"].enabledChanged.connect(self._other_side.setVisible)
        self.speed.valueChanged.connect(self._set_speed)
        self._timer = QTimer(self, interval=REFRESH_MS, singleShot=True)
        self._timer.timeout.connect(self.refresh)
        document.shown_changed.connect(self._follow)
        document.time_changed.connect(self._follow)

    def _lay_out(self, actions: Actions) -> None:
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 2, 10, 6)
        layout.setSpacing(4)
        for widget in (self.title, self.detail, self.warning, self._actor, self.object, self._scene):
            layout.addWidget(widget)
        layout.addStretch()
        self._form, scene, _ = forms = form(self._actor), form(self._scene), form(self._route_rows)
        for each in forms:
            each.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("X, Y", row(*self.place))
        self._form.addRow("Heading", self.heading)
        self._form.addRow("Lane, along", self._lane_row)
        self._form.addRow("L, W, H (m)", row(*self.box))
        self._motion_rows = [
            row(self.speed, self._automatic, stretch=(1, 0)),
            row(tick(actions["park"], "Parked"), tick(actions["pin"], "Pinned")),
            self._route_rows,
            button(actions["futures"], "Other futures"),
        ]
        self._form.addRow(self._speed_name, self._motion_rows[0])
        self._form.addRow("Motion", self._motion_rows[1])
        self._form.addRow(self._route_rows)
        self._form.addRow(row(self._motion_rows[3], button(actions["geometries"], "Other shapes")))
        scene.addRow(self._other_side)
        scene.addRow(label("Click an actor to edit it.", "muted"))

    def refresh(self) -> None:
        document = self._document
        scene, selection, actor = document.shown, document.selection, document.actor
        self._actor.setVisible(actor is not None)
        self.object.setVisible(self.object.wanted())
        self.object.refresh()
        self._actor.setEnabled(document.offer is None)
        self._scene.setVisible(not selection)
        warning = placement_warnings(scene, [actor.id], document.step).get(actor.id, "") if actor else ""
        self.warning.setText(warning and sentence(warning))
        self.warning.setVisible(bool(warning))
        if actor:
            self._show_actor(actor)
        elif selection:
            self.title.setText(selection_name(scene, selection))
            latents = find_latents(scene.background, selection.latents)
            kinds = {
                f"{class_name(c)} ({Origin(o).name.lower()})"
                for c, o in zip(latents.label, latents.origin, strict=True)
            }
            kinds |= {class_name(c) for c in LABELS[scene.background.objects.named(selection.objects).kind]}
            self.detail.setText(
                ", ".join(sorted(kinds or {class_name(scene.actors[i].label) for i in selection.actors}))
            )
        else:
            self.title.setText(scene.name)
            facts = f"{counted(len(scene.actors), 'actor')}, {counted(scene.latent_count, 'latent')}"
            facts += f", {scene.seconds:g} s\nTraffic keeps {scene.side}"
            self.detail.setText("\n\n".join([facts, *map(sentence, scene.source.notes)]))

    def _show_actor(self, actor: Actor) -> None:
        step = self._document.step
        pose = actor.track.at(step)
        now = f"{speed_at(actor, step) * KMH:.0f} km/h" if pose else f"not there at {step / RATE:.1f} s"
        self.title.setText(actor_name(actor))
        self.detail.setText(_SHAPES[shape_state(actor)] + (f" · {now}" if self._document.shown.steps > 1 else ""))
        for field in (*self.place, self.heading):
            field.setEnabled(pose is not None)
        pose = pose or actor.first_pose
        values = (pose.x, pose.y, math.degrees(pose.yaw), *actor.size)
        for field, value in zip([*self.place, self.heading, *self.box], values, strict=True):
            field.show_value(value)
        self.speed.show_value(AUTOMATIC if actor.intent.speed is None else actor.intent.speed * KMH)
        later = actor.intent.speed is not None and actor.speed_step > actor.track.start
        self._speed_name.setText(f"Speed at {actor.speed_step / RATE:.1f} s" if later else "Start speed")
        on_lanes = actor.label in VEHICLES and bool(self._document.shown.roads.lanes)
        self._form.setRowVisible(self._lane_row, on_lanes)
        if on_lanes:
            self.on_lane.show(actor)
        self._automatic.setVisible(actor.intent.speed is not None)
        for widget in self._motion_rows[:3]:
            self._form.setRowVisible(widget, actor.label in MOVERS)
        self._show_route(actor)

    def _show_route(self, actor: Actor) -> None:
        intent, rows = actor.intent, self._route_rows.layout()
        assert isinstance(rows, QFormLayout)
        if self._route != (route := (len(intent.waypoints), intent.goal is not None)):
            self._route = route
            # A row's own button may be what asked for this, so the rows are deleted only once it has returned.
            while item := rows.takeAt(0) if rows.count() else None:
                if widget := item.widget():
                    widget.hide()
                    widget.deleteLater()
            while rows.rowCount():
                rows.removeRow(0)
            self.waypoints = [Number("s", 0.1, MAX_SECONDS, 1, 0.5) for _ in intent.waypoints]
            for index, field in enumerate(self.waypoints):
                remove = _remover("Remove this waypoint")
                remove.clicked.connect(partial(self._set_waypoint, index, None))
                field.setPrefix("at ")
                field.valueChanged.connect(partial(self._set_waypoint, index))
                rows.addRow(f"Waypoint {index + 1}", row(field, remove, stretch=(1, 0)))
            if intent.goal:
                remove = _remover("Remove the goal")
                remove.clicked.connect(self._remove_goal)
                rows.addRow("Goal", row(label("at the flag", "muted"), remove, stretch=(1, 0)))
            if not any(route):
                rows.addRow(
                    label("Drag the flag to set a goal. Right-click the ground to add a waypoint.", "muted", wrap=True)
                )
        for field, point in zip(self.waypoints, intent.waypoints, strict=True):
            field.show_value(point.step / RATE)

    def _follow(self) -> None:
        if not self._document.preview and not self._document.time % 1:
            self.refresh()
        elif not self._timer.isActive():
            self._timer.start()

    def _set_pose(self, axis: int, value: float) -> None:
        actor, step = self._document.actor, self._document.step
        if actor and (pose := actor.track.at(step)):
            numbers = [pose.x, pose.y, pose.yaw]
            numbers[axis] = math.radians(value) if axis == 2 else value
            x, y, yaw = numbers
            text = f"{'Turn' if axis == 2 else 'Move'} {actor_name(actor)}"
            self._document.edit(text, lambda scene: edits.place(scene, actor.id, x, y, yaw, step))

    def _set_size(self, axis: int, value: float) -> None:
        if actor := self._document.actor:
            length, width, height = (value if i == axis else side for i, side in enumerate(actor.size))
            size = length, width, height
            self._document.edit(f"Resize {actor_name(actor)}", lambda scene: edits.resize(scene, actor.id, size))

    def _set_speed(self, kmh: float) -> None:
        self._editing.intend("Set the speed of", speed=None if kmh < 0 else kmh / KMH, parked=False, pinned=False)

    def _set_waypoint(self, index: int, seconds: float | None, *_: bool) -> None:
        if actor := self._document.actor:
            points = list(actor.intent.waypoints)
            point = points.pop(index)
            points += [] if seconds is None else [replace(point, step=round(seconds * RATE))]
            verb = "Remove a waypoint of" if seconds is None else "Time a waypoint of"
            self._editing.intend(verb, waypoints=tuple(sorted(points, key=lambda each: each.step)))

    def _remove_goal(self) -> None:
        self._editing.intend("Remove the goal of", goal=None)


def _remover(tip: str) -> QToolButton:
    widget = tipped(QToolButton(), tip)
    widget.setIcon(icon("close", "#8f949c"))
    widget.setStyleSheet("QToolButton { padding: 0; }")
    return widget
