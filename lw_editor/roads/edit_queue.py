"""Road edits, which lay voxels and so run on a worker: one after another, each on the scene that the last one left."""

import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal

from lw_core.errors import LatentWorldError, RoadEditWarning
from lw_core.progress import Progress
from lw_core.roads.building import open_ends
from lw_core.roads.building.losses import losses
from lw_core.scene.roads.plan import DrawnRoad
from lw_core.scene.scene import Scene
from lw_editor.document import Document
from lw_editor.worker import Job, Worker


@dataclass(frozen=True, eq=False)
class QueuedEdit:
    text: str
    """Its name in the history."""
    apply: Callable[[Scene], Scene]
    road: DrawnRoad | None = None
    """The road as it will be, which is outlined until its voxels arrive."""
    done: Callable[[Scene], object] | None = None
    """Called with the scene as it was before."""
    refused: Callable[[], object] | None = None


def _outcome(edit: QueuedEdit, scene: Scene, progress: Progress) -> Scene | str:
    try:
        edited = edit.apply(scene)
    except LatentWorldError as error:
        return str(error)
    # The next frame asks for these, and on a town's map finding them would hold the window.
    open_ends(edited.roads)
    return edited


class EditQueue(QObject):
    changed = Signal()
    refused = Signal(str)
    lost = Signal(str)
    """What else the edit that has just arrived took away."""

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        # The window says these itself.
        warnings.simplefilter("ignore", RoadEditWarning)
        self.worker = Worker(self)
        self.waiting: deque[QueuedEdit] = deque()
        """The first is running."""
        self._document = document
        self._job: Job | None = None
        self._held: tuple[Scene, Scene | str] | None = None
        document.opened.connect(self.drop)
        document.shown_changed.connect(self._release)
        self.worker.failed.connect(self.drop)

    def add(self, edit: QueuedEdit) -> None:
        self.waiting.append(edit)
        if len(self.waiting) == 1:
            self._start()
        self.changed.emit()

    def take_back(self) -> bool:
        """Drop the newest edit that has not arrived yet. False if there is none."""
        if not self.waiting:
            return False
        if len(self.waiting) == 1:
            self.drop()
        else:
            self.waiting.pop()
            self.changed.emit()
        return True

    def drop(self) -> None:
        self.worker.cancel(self._job)
        self.waiting.clear()
        self._held = None
        self.changed.emit()

    def _start(self) -> None:
        edit, scene = self.waiting[0], self._document.scene
        self._job = self.worker.submit(edit.text, partial(_outcome, edit, scene), partial(self._arrive, scene))

    def _arrive(self, base: Scene, outcome: Scene | str) -> None:
        self._held = base, outcome
        self._release()

    def _release(self) -> None:
        """A change of scene cancels a drag, so a result waits for the button to come up."""
        if self._held is None or self._document.dragging:
            return
        (base, outcome), self._held = self._held, None
        if base is self._document.scene:
            self._finish(self.waiting.popleft(), outcome)
        if self.waiting and not self.worker.jobs:
            self._start()
        self.changed.emit()

    def _finish(self, edit: QueuedEdit, outcome: Scene | str) -> None:
        before = self._document.scene
        if isinstance(outcome, Scene):
            self._document.edit(edit.text, lambda _: outcome)
            if edit.done:
                edit.done(before)
            if lost := losses(before.roads, outcome.roads):
                self.lost.emit("; ".join(lost))
        else:
            if edit.refused:
                edit.refused()
            self.refused.emit(outcome)
