"""The Inspector's fields that place a vehicle by lane and distance."""

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QSizePolicy, QWidget

from lw_core.scene.actor import Actor
from lw_core.scene.edits import MAX_COORDINATE, place_as_seen
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.scene import Scene
from lw_editor.document import Document
from lw_editor.panels.fields import Choice, Number
from lw_editor.wording import actor_name

NEARBY = 25.0
"""The list offers the lanes that pass within this many metres."""
ROUNDING = 0.05


class LanePlaceFields:
    def __init__(self, document: Document, parent: QWidget) -> None:
        self._document = document
        self._place: tuple[str, float] | None = None
        self.lane = Choice(parent)
        self.lane.setEditable(True)
        self.lane.setInsertPolicy(Choice.InsertPolicy.NoInsert)
        self.lane.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.lane.setToolTip("Choose a lane nearby, or type any lane's name")
        self.distance = Number("m", 0, MAX_COORDINATE, 1, 1)
        self.distance.setToolTip("From the start of the lane")
        self.distance.setButtonSymbols(Number.ButtonSymbols.NoButtons)
        typed = self.lane.lineEdit()
        assert typed
        typed.setPlaceholderText("in no lane")
        typed.returnPressed.connect(self._choose_lane)
        self.lane.activated.connect(self._choose_lane)
        self.distance.valueChanged.connect(self._set_distance)

    def show(self, actor: Actor) -> None:
        from lw_core.roads.placing import lane_under  # loads numba, which start-up does not wait for

        roads, pose = self._document.shown.roads, actor.track.at(self._document.step)
        place = lane_under(roads, actor.label, pose.x, pose.y, pose.yaw) if pose else None
        self._place = (place.lane.id, place.s) if place else None
        self.lane.setEnabled(pose is not None)
        self.distance.setEnabled(place is not None)
        self.distance.show_value(place.s if place else 0.0)
        names = [lane.id for lane in _lanes_near(roads, np.array(pose[:2]))] if pose else []
        with QSignalBlocker(self.lane):
            if names != [self.lane.itemText(row) for row in range(self.lane.count())]:
                self.lane.clear()
                self.lane.addItems(names)
            self.lane.setCurrentIndex(self.lane.findText(place.lane.id) if place else -1)
            self.lane.setEditText(place.lane.id if place else "")

    def _choose_lane(self) -> None:
        name = self.lane.currentText().strip()
        if name and name != (self._place and self._place[0]):
            self._put(name, None)

    def _set_distance(self, metres: float) -> None:
        if self._place:
            self._put(self._place[0], metres)

    def _put(self, name: str, s: float | None) -> None:
        """Without `s`, as near as the lane comes to where the actor is."""
        from lw_core.roads.placing import place_on_lane

        actor, step = self._document.actor, self._document.step
        if actor is None or (pose := actor.track.at(step)) is None:
            return

        def placed(scene: Scene) -> Scene:
            lane = scene.roads.lane(name)
            along = float(lane.line.locate(pose[:2])[0]) if s is None else s
            if s is None or s < lane.length + ROUNDING:
                # At its very end a vehicle would count as being in the next lane.
                along = float(np.clip(along, min(ROUNDING, lane.length), max(lane.length - ROUNDING, 0.0)))
            there = place_on_lane(scene, actor.id, name, along).actors[actor.id].first_pose
            return place_as_seen(scene, actor.id, there.x, there.y, there.yaw, step)

        self._document.edit(f"Move {actor_name(actor)}", placed)


def _lanes_near(roads: RoadNetwork, point: np.ndarray) -> list[Lane]:
    from lw_core.roads.queries import lane_index

    index = lane_index(roads)
    lanes = (index.lanes[n] for n in np.unique(index.pieces.owner[index.pieces.within(point - NEARBY, point + NEARBY)]))
    return [lane for lane in lanes if lane.kind in ("driving", "parking", "biking")]
