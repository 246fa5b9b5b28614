"""The selection's numbers, in the units that designers use."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFormLayout, QPushButton, QSizePolicy, QWidget

from lw_core.scenarios.parameters import KMH
from lw_core.scene import edits
from lw_core.scene.actor import Actor
from lw_core.scene.background_edits import find_latents
from lw_core.scene.classes import VEHICLES
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import RATE
from lw_core.scene.objects import LABELS
from lw_core.scene.rows import line_up
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.scene.track import Pose
from lw_editor.commands import Actions
from lw_editor.document import Document
from lw_editor.editing import Editing, selection_name, speed_at
from lw_editor.logic.editing import LogicEditing
from lw_editor.panels.behaviour import BehaviourFields
from lw_editor.panels.fields import Number, Page, button, column, form, label, row, set_style, small_button, tipped
from lw_editor.panels.lane_place import LanePlaceFields
from lw_editor.panels.object_fields import ObjectFields
from lw_editor.panels.parameter_field import Entry
from lw_editor.placement import warnings_of
from lw_editor.wording import actor_name, class_name, counted, sentence, shape_state

REFRESH_MS = 200
"""While a drag or playback runs, the fields follow this often and leave the time to the viewport."""
_SHAPES = {
    "edited": "Shape out of date",
    "box": "No shape yet",
    "recorded": "Recorded shape",
    "generated": "Generated shape",
}


class Inspector(QWidget):
    def __init__(self, document: Document, editing: Editing, actions: Actions, logic: LogicEditing) -> None:
        super().__init__()
        self._document, self._editing = document, editing
        self.title, self.detail = label(style="title"), label("", "muted", wrap=True)
        self.footer = label(wrap=True)
        """For the window to put under the part that scrolls."""
        self.footer.setContentsMargins(10, 2, 10, 4)
        self.footer.hide()
        self.name = Entry()
        self.name.setToolTip("Its name")
        # One line has either of these, so that a warning moves no field.
        self.state, self.warning = label(style="muted"), label(style="fault")
        for text in (self.title, self.state, self.warning):
            text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.place = [Number("m", -edits.MAX_COORDINATE, edits.MAX_COORDINATE, 2, 0.1) for _ in "xy"]
        self.heading = Number("°", -360, 360, 1, 5)
        self.on_lane = LanePlaceFields(document, self)
        self.box = [Number("", *edits.SIZE_RANGE, 2, 0.1) for _ in "lwh"]
        self.behaviour = BehaviourFields(document, logic)
        self.speed, self._speed_name = self.behaviour.speed, label()
        self.line_up = tipped(QPushButton("Line up"), "Space them evenly between the two that are furthest apart")
        self._other_side = button(actions["other_side"], "Import again for the other side")
        self.waypoints: list[Number] = []
        self._route: object = None
        self._pages: list[tuple[Page, bool]] = []
        self._actors, self._scene, self._route_rows = QWidget(), QWidget(), QWidget()
        self.object = ObjectFields(document)
        self._lay_out(actions)
        self.add_page(self.object)

        for axis, field in enumerate([*self.place, self.heading]):
            field.valueChanged.connect(partial(self._set_pose, axis))
        for axis, (field, name) in enumerate(zip(self.box, ("Length", "Width", "Height"), strict=True)):
            field.setToolTip(f"{name} in metres")
            field.setButtonSymbols(Number.ButtonSymbols.NoButtons)
            field.setMinimumWidth(40)
            field.valueChanged.connect(partial(self._set_size, axis))
        for field in self.place:
            field.setButtonSymbols(Number.ButtonSymbols.NoButtons)
        self._other_side.hide()
        actions["other_side"].enabledChanged.connect(self._other_side.setVisible)
        self.name.entered.connect(self._rename)
        self.line_up.clicked.connect(self._line_up)
        self._timer = QTimer(self, interval=REFRESH_MS, singleShot=True)
        self._timer.timeout.connect(self.refresh)
        document.shown_changed.connect(self._follow)
        document.time_changed.connect(self._follow)

    def add_page(self, page: Page, *, alone: bool = False) -> None:
        """It shows under the selection's title. Of those that are `alone`, the first that is wanted replaces all."""
        self._pages.append((page, alone))
        self._column.insertWidget(self._column.count() - 1, page)
        page.hide()

    def _lay_out(self, actions: Actions) -> None:
        self._column = column(self, self.title, self.detail, self._actors, self._scene)
        self._column.setContentsMargins(10, 2, 10, 6)
        self._column.addStretch()
        self._form, scene, _ = forms = form(self._actors), form(self._scene), form(self._route_rows)
        for each in forms:
            each.setContentsMargins(0, 0, 0, 0)
        behaviour = self.behaviour
        self._place_row, self._lane_row = row(*self.place), row(self.on_lane.lane, self.on_lane.distance)
        self._futures = button(actions["futures"], "Other futures")
        self._form.addRow("Name", self.name)
        self._form.addRow(row(self.state, self.warning))
        self._form.addRow("X, Y", self._place_row)
        self._form.addRow("Heading", self.heading)
        self._form.addRow("Lane, along", self._lane_row)
        self._form.addRow("L, W, H (m)", row(*self.box))
        self._form.addRow(self._speed_name, self.speed)
        self._form.addRow("Moved by", behaviour.controller)
        self._form.addRow("Assertiveness", behaviour.assertiveness)
        self._form.addRow(row(behaviour.add, self.line_up))
        self._form.addRow(behaviour.actions)
        self._form.addRow(self._route_rows)
        self._form.addRow(row(self._futures, button(actions["geometries"], "Other shapes")))
        self._form.labelForField(self.name).setMinimumWidth(self.fontMetrics().horizontalAdvance("Speed at 00.0 s"))
        scene.addRow(self._other_side)
        scene.addRow(label("Click an actor to edit it.", "muted"))

    def refresh(self) -> None:
        document = self._document
        scene, selection, actor = document.shown, document.selection, document.actor
        alone = next((page for page, is_alone in self._pages if is_alone and page.wanted()), None)
        pages = [alone] if alone else [page for page, is_alone in self._pages if not is_alone and page.wanted()]
        shown: dict[QWidget, object] = {
            self.title: not alone and not actor,
            self.detail: not alone and not actor,
            self._actors: not alone and bool(selection.actors),
            self._scene: not alone and not selection,
            **{page: page in pages for page, _ in self._pages},
        }
        for widget in (widget for widget, wanted in shown.items() if not wanted):
            widget.hide()
        self.setEnabled(document.offer is None)
        for page in pages:
            page.refresh()
        text, style = next((page.footnote for page in pages if page.footnote), ("", ""))
        self.footer.setText(text)
        self.footer.setVisible(bool(text))
        set_style(self.footer, style)
        if not alone:
            self._show_title()
        if selection.actors and not alone:
            self._show_actors([scene.actors[i] for i in sorted(selection.actors)])
        for widget in (widget for widget, wanted in shown.items() if wanted):
            widget.show()

    def _show_title(self) -> None:
        scene, selection = self._document.shown, self._document.selection
        if selection:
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
            self.detail.setText("\n\n".join([facts, *map(sentence, self._document.notes)]))

    def _show_actors(self, actors: list[Actor]) -> None:
        document, actor, movers = self._document, self._document.actor, self.behaviour.movers
        poses = [pose for each in actors if (pose := each.track.at(document.step))]
        for field in (*self.place, self.heading):
            field.setEnabled(bool(poses))
        poses = poses or [actors[0].first_pose]
        self.heading.show_shared([math.degrees(pose.yaw) for pose in poses])
        for axis, field in enumerate(self.box):
            field.show_shared([each.size[axis] for each in actors])
        self.behaviour.refresh()
        is_free = any(each.controller == "diffusion" for each in movers)
        rows = {
            self.name: actor,
            self.state.parentWidget(): actor,
            self._place_row: actor,
            self._lane_row: actor and actor.label in VEHICLES and document.shown.roads.lanes,
            self.speed: movers,
            self.behaviour.controller: movers,
            self.behaviour.assertiveness: is_free,
            self._route_rows: actor and movers and (is_free or actor.intent.waypoints or actor.intent.goal),
        }
        for widget, wanted in rows.items():
            assert widget
            if self._form.isRowVisible(widget) != bool(wanted):
                self._form.setRowVisible(widget, bool(wanted))
        self.line_up.setVisible(len(actors) > 2)
        self._futures.setVisible(actor is not None)
        self._speed_name.setText("Start speed")
        if actor:
            self._show_actor(actor, poses[0])

    def _show_actor(self, actor: Actor, pose: Pose) -> None:
        scene, step = self._document.shown, self._document.step
        is_there = actor.track.at(step) is not None
        now = f"{speed_at(actor, step) * KMH:.0f} km/h" if is_there else f"not there at {step / RATE:.1f} s"
        warning = warnings_of(scene, [actor.id], step).get(actor.id, "")
        self.name.show_text(actor_name(actor))
        self.state.setText(_SHAPES[shape_state(actor)] + (f" · {now}" if scene.steps > 1 else ""))
        self.warning.setText(warning and sentence(warning))
        self.state.setVisible(not warning)
        self.warning.setVisible(bool(warning))
        for field, value in zip(self.place, pose[:2], strict=True):
            field.show_value(value)
        if actor.intent.speed is not None and actor.speed_step > actor.track.start and not actor.scripted:
            self._speed_name.setText(f"Speed at {actor.speed_step / RATE:.1f} s")
        if self._form.isRowVisible(self._lane_row):
            self.on_lane.show(actor)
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
                remove = small_button("close", "Remove this waypoint")
                remove.clicked.connect(partial(self._set_waypoint, index, None))
                field.setPrefix("at ")
                field.valueChanged.connect(partial(self._set_waypoint, index))
                rows.addRow(f"Waypoint {index + 1}", row(field, remove, stretch=(1, 0)))
            if intent.goal:
                remove = small_button("close", "Remove the goal")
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
        step = self._document.step

        def placed(scene: Scene, actor: Actor) -> Scene:
            if (pose := actor.track.at(step)) is None:
                return scene
            numbers = [pose.x, pose.y, pose.yaw]
            numbers[axis] = math.radians(value) if axis == 2 else value
            x, y, yaw = numbers
            return edits.place_as_seen(scene, actor.id, x, y, yaw, step)

        self._document.edit_each("Turn" if axis == 2 else "Move", placed)

    def _set_size(self, axis: int, value: float) -> None:
        def resized(scene: Scene, actor: Actor) -> Scene:
            length, width, height = (value if i == axis else side for i, side in enumerate(actor.size))
            return edits.resize(scene, actor.id, (length, width, height))

        self._document.edit_each("Resize", resized)

    def _rename(self, name: str) -> None:
        self._document.edit_each("Rename", lambda scene, actor: edits.rename(scene, actor.id, name))

    def _line_up(self) -> None:
        ids, step = self._document.selection.actors, self._document.step
        self._document.edit(f"Line up {counted(len(ids), 'actor')}", lambda scene: line_up(scene, ids, step))

    def _set_waypoint(self, index: int, seconds: float | None, *_: bool) -> None:
        if actor := self._document.actor:
            points = list(actor.intent.waypoints)
            point = points.pop(index)
            points += [] if seconds is None else [replace(point, step=round(seconds * RATE))]
            verb = "Remove a waypoint of" if seconds is None else "Time a waypoint of"
            self._editing.intend(verb, waypoints=tuple(sorted(points, key=lambda each: each.step)))

    def _remove_goal(self) -> None:
        self._editing.intend("Remove the goal of", goal=None)
