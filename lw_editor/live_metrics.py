"""Keeps the shown scene's criticality up to date, off the GUI thread, even during a drag."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from lw_core.progress import Progress
from lw_core.scene.scene import Scene
from lw_editor.document import Document
from lw_editor.worker import Worker

if TYPE_CHECKING:
    from lw_core.scenarios.achieved import Outcome
    from lw_core.scenarios.criticality import Criticality
    from lw_core.scenarios.verdicts import Verdict

PAUSE_MS = 5
"""Between two readings, in which a drag has the interpreter to itself."""


@dataclass(frozen=True, eq=False)
class Reading:
    scene: Scene
    found: Criticality
    final: bool
    """False during a drag, which goes without the verdict, the careful driver's run and the template's outcome."""
    avoided: bool | None
    outcomes: list[Outcome]
    verdict: Verdict | None


class LiveMetrics(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.reading: Reading | None = None
        self.worker = Worker(parent)
        self._quick = Worker(parent)
        """For a drag, which must not wait for the careful driver's run of the edit before it."""
        self._quick.failed.connect(self.worker.failed)
        self._document = document
        self._pause = QTimer(self, interval=PAUSE_MS, singleShot=True)
        self._pause.timeout.connect(self._measure)
        document.shown_changed.connect(self._measure)

    @property
    def current(self) -> bool:
        reading = self.reading
        return bool(reading and reading.scene is self._document.shown and (reading.final or self._document.dragging))

    def close(self) -> None:
        self._pause.stop()
        self._document.shown_changed.disconnect(self._measure)

    def _measure(self) -> None:
        scene, final = self._document.shown, not self._document.dragging
        worker = self.worker if final else self._quick
        if not final and self._document.preview:
            self.worker.cancel(next(iter(self.worker.jobs), None))
        if self.current or self.worker.jobs or self._quick.jobs or self._pause.isActive() or not scene.background.tiles:
            return

        def work(progress: Progress) -> Reading:
            from lw_core.scenarios.achieved import outcomes
            from lw_core.scenarios.closed_loop import careful_avoids
            from lw_core.scenarios.criticality import criticality
            from lw_core.scenarios.verdicts import judge

            found = criticality(scene)
            # Without a collision there is nothing to avoid, unless a driver has avoided it already.
            tested = final and (found.collision or scene.scenario)
            avoided = careful_avoids(scene, found) if tested else None
            progress(0.5, "the verdict")
            verdict = judge(scene, found=found) if final and scene.steps > 1 else None
            return Reading(scene, found, final, avoided, outcomes(scene) if final else [], verdict)

        worker.submit("Measure criticality", work, self._arrive, yields=final)

    def _arrive(self, reading: Reading) -> None:
        self.reading = reading
        self._pause.start()
        self.changed.emit()
