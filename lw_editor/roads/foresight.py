"""What the next click would build, or why it would be refused, worked out whenever the pointer rests."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_editor.document import Document
from lw_editor.worker import Job, Worker

REST_MS = 90
"""A moving pointer asks for nothing, which leaves the interpreter to the outline that follows it."""
Outline = Callable[[Scene], RoadNetwork]


class Foreseen(NamedTuple):
    lines: tuple[np.ndarray, ...] = ()
    """(N, 3) each: the middles of new lanes, and the outlines of new crossings and bays."""
    fault: str = ""


def _foreseen(scene: Scene, outline: Outline, only_junctions: bool, progress: Progress) -> Foreseen:
    try:
        old, new = scene.roads, outline(scene)
    except LatentWorldError as error:
        return Foreseen(fault=str(error))
    known = {area.outline.tobytes() for area in old.areas}
    areas = [area.outline for area in new.crossings + new.bays if area.outline.tobytes() not in known]
    lanes = [lane for lane in new.lanes.values() if lane.id not in old.lanes and lane.kind == "driving"]
    middles = [lane.centre for lane in lanes if lane.junction or not only_junctions]
    return Foreseen((*middles, *(np.concatenate([each, each[:1]]) for each in areas)))


class Foresight(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.seen = Foreseen()
        self._document = document
        self._asked: tuple[Outline, bool] | None = None
        self._job: Job | None = None
        self._rest = QTimer(self, interval=REST_MS, singleShot=True)
        self._rest.timeout.connect(self._start)

    def ask(self, outline: Outline, *, only_junctions: bool) -> None:
        self.forget()
        self._asked = outline, only_junctions
        self._rest.start()

    def forget(self) -> None:
        self._rest.stop()
        self.worker.cancel(self._job)
        self.seen = Foreseen()

    def _start(self) -> None:
        if self._asked:
            self._job = self.worker.submit(
                "Preview", partial(_foreseen, self._document.scene, *self._asked), self._show
            )

    def _show(self, seen: Foreseen) -> None:
        self.seen = seen
        self.changed.emit()
