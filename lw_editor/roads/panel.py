"""The Road panel: what to add, the numbers of what is picked, and where lanes and voxels disagree."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QPushButton, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from lw_core.roads.building.numbering import is_inferred
from lw_core.roads.placing import lane_under, place_on_lane
from lw_core.roads.queries import lane_at
from lw_core.scene.actor import EGO
from lw_core.scene.edits import standing_height
from lw_core.scene.roads.plan import DrawnBays, DrawnCrossing, DrawnRamp
from lw_core.scene.scene import Scene
from lw_editor.panels.fields import label, row, tipped
from lw_editor.roads.agreement import Agreement
from lw_editor.roads.forms import FittingForm, JunctionForm, LaneForm, PointForm, SectionForm
from lw_editor.roads.picking import PickedJunction, PickedLane, PickedRoad, shape_of
from lw_editor.roads.tool import FITTINGS, Mode, RoadTool
from lw_editor.theme import icon
from lw_editor.viewport.view import Viewport
from lw_editor.wording import counted, sentence

MODES: dict[Mode, tuple[str, str, str]] = {
    "draw": ("Road", "road-variant", "Click to start a road, or click one to edit it. Right-click starts on a road."),
    "lane": ("Lane", "arrow-up-thin", "Click a lane to correct it."),
    "crossing": ("Crossing", "walk", "Click a road where people are to cross."),
    "bays": ("Bays", "parking", "Drag beside a road, from the first bay to the last."),
    "on": ("On-ramp", "call-merge", "Click the side of a road where the ramp joins."),
    "off": ("Off-ramp", "call-split", "Click the side of a road where the ramp leaves."),
}
"""Each one's caption, icon and hint."""
DRAWING = "Click each corner, or type a length; R and a number rounds the last corner. Enter ends the road."
CONNECTING = "Click the lane that traffic goes on to."
NEAREST_LANE = 500.0
"""How far the ego is moved to reach a lane, in metres."""


class RoadPanel(QWidget):
    wanted = Signal()
    """The user has chosen something to add, which takes the Road tool."""

    def __init__(self, view: Viewport, tool: RoadTool, agreement: Agreement) -> None:
        super().__init__()
        self._view, self._tool, self._agreement, self._shown = view, tool, agreement, -1
        self.modes = {mode: self._mode_button(mode) for mode in MODES}
        self.title = label(style="title")
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.point, self.section = PointForm(tool), SectionForm(tool)
        self.junction, self.lane = JunctionForm(tool), LaneForm(tool)
        self.fittings = {kind: FittingForm(tool, kind) for kind in (DrawnCrossing, DrawnBays, DrawnRamp)}
        self._forms = [self.point, self.section, self.junction, self.lane, *self.fittings.values()]
        self.ego_to_lane = tipped(
            QPushButton("Put the ego on the nearest lane"), "It is in none, or faces the wrong way"
        )
        self.disagreement = label(style="fault", wrap=True)
        self.go_there = tipped(QPushButton("Show"), "Go to each place in turn")
        self.pave = tipped(QPushButton("Pave the roads"), "Lay road under every lane, even over recorded voxels")
        self._remedies = row(self.go_there, self.pave, stretch=(1, 2))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 2, 8, 6)
        layout.setSpacing(5)
        modes = list(self.modes.values())
        for widget in (
            row(*modes[:3]),
            row(*modes[3:]),
            self.title,
            *self._forms,
            self.ego_to_lane,
            self.disagreement,
            self._remedies,
        ):
            layout.addWidget(widget)
        layout.addStretch()
        self.ego_to_lane.clicked.connect(self._put_ego_on_a_lane)
        self.go_there.clicked.connect(self._go_to_next)
        self.pave.clicked.connect(tool.pave)
        tool.changed.connect(self.follow)
        agreement.changed.connect(self.follow)

    @property
    def hint(self) -> str:
        mode = self._tool.mode
        return DRAWING if self._tool.draft else CONNECTING if mode == "connect" else MODES[mode][2]

    def showEvent(self, event: object) -> None:
        self.follow()

    def follow(self) -> None:
        if not self.isVisible():
            return
        tool, found, scene = self._tool, self._agreement.found, self._tool.document.scene
        for mode, each in self.modes.items():
            each.setChecked(mode == tool.mode and self._view.tool == "road")
        for form in self._forms:
            form.setVisible(form.follow())
        self.title.setText(self._title())
        self.ego_to_lane.setVisible(bool(scene.roads.plan.roads) and _astray(scene))
        if found:
            more = f" So are parts of {counted(len(found) - 1, 'other lane')}." if found[1:] else ""
            self.disagreement.setText(sentence(str(found[self._shown % len(found) if self._shown > 0 else 0])) + more)
        for widget in (self.disagreement, self._remedies):
            widget.setVisible(bool(found))

    def _title(self) -> str:
        tool, picked = self._tool, self._tool.picked
        if (road := tool.road) and isinstance(picked, PickedRoad):
            length = shape_of(road, tool.document.scene.side).line.length
            return f"Road {road.id} · {length:.0f} m · point {picked.point + 1} of {len(road.points)}"
        if lane := tool.lane:
            return f"Lane {lane.id} · {lane.length:.0f} m" + " · inferred" * is_inferred(
                tool.document.scene.roads, lane.id
            )
        if isinstance(picked, PickedJunction):
            return "Junction"
        if picked and not isinstance(picked, PickedRoad | PickedLane):
            return FITTINGS[type(picked)].capitalize()
        return "The next road" if tool.mode == "draw" else ""

    def _mode_button(self, mode: Mode) -> QToolButton:
        caption, picture, hint = MODES[mode]
        button = tipped(QToolButton(), hint)
        button.setText(caption)
        button.setIcon(icon(picture, "#8f949c"))
        button.setIconSize(QSize(16, 16))
        button.setCheckable(True)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.setStyleSheet("QToolButton { padding: 2px 0; }")
        button.clicked.connect(partial(self._choose, mode))
        return button

    def _choose(self, mode: Mode, *_: bool) -> None:
        self.wanted.emit()
        self._tool.set_mode(mode)

    def _put_ego_on_a_lane(self) -> None:
        document = self._tool.document
        if place := lane_at(document.scene.roads, document.scene.ego.first_pose[:2], reach=NEAREST_LANE):
            room = min(document.scene.ego.size[0], place.lane.length / 2)
            s = float(np.clip(place.s, room, place.lane.length - room))
            document.edit("Move Ego", lambda scene: place_on_lane(scene, EGO, place.lane.id, s))
        else:
            self._tool.refuse(f"no lane is within {NEAREST_LANE:g} m of the ego")

    def _go_to_next(self) -> None:
        if found := self._agreement.found:
            self.wanted.emit()
            self._shown = (self._shown + 1) % len(found)
            each, camera = found[self._shown], self._view.frame.camera
            target = np.array([each.x, each.y, standing_height(self._tool.document.scene, each.x, each.y, 0.0)])
            self._view.aim(replace(camera, target=target, distance=min(camera.distance, 80.0)))
            self.follow()


def _astray(scene: Scene) -> bool:
    pose = scene.ego.first_pose
    place = lane_under(scene.roads, scene.ego.label, pose.x, pose.y, pose.yaw)
    return place is None or bool(np.cos(place.lane.line.heading(place.s) - pose.yaw) < 0.7)
