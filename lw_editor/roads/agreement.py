"""Watches for lanes that run where the voxels have no road, whichever edit caused it."""

from PySide6.QtCore import QObject, Signal

from lw_core.progress import Progress
from lw_core.voxels.road_ground import Disagreement, disagreements
from lw_editor.document import Document
from lw_editor.worker import Job, Worker


class Agreement(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.found: list[Disagreement] = []
        """The longest first."""
        self._document = document
        self._job: Job | None = None
        self._checked: object = None
        document.changed.connect(self._check)
        document.opened.connect(self._forget)
        self._check()

    def _check(self) -> None:
        scene = self._document.scene
        if self._checked == (scene.roads, scene.background):
            return

        def work(_: Progress) -> list[Disagreement]:
            return sorted(disagreements(scene), key=lambda each: -each.length)

        self.worker.cancel(self._job)
        self._checked, self._job = (
            (scene.roads, scene.background),
            self.worker.submit("Check the roads", work, self._show, yields=True),
        )

    def _forget(self) -> None:
        if self.worker.jobs:
            self._show([])

    def _show(self, found: list[Disagreement]) -> None:
        self.found = found
        self.changed.emit()
