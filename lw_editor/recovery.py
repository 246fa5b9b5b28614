"""Autosave, and offering the work back after a crash.

Each running editor holds a lock beside its autosave. An autosave whose lock can be taken was left by one that died.
"""

import uuid
from pathlib import Path

from PySide6.QtCore import QDateTime, QLocale, QLockFile, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from lw_core import formats
from lw_core.progress import Progress
from lw_core.scene.scene import Scene
from lw_editor.dialogs.messages import ask
from lw_editor.document import Document
from lw_editor.viewport.meshes import warm_up
from lw_editor.worker import Worker

AUTOSAVE_MS = 5000


class Recovery(QObject):
    declined = Signal()
    """The work that was offered was not taken."""

    def __init__(self, document: Document, disk: Worker, folder: Path, window: QWidget) -> None:
        super().__init__(window)
        self.worker = Worker(self)
        self.path = folder / f"{uuid.uuid4().hex}.lws"
        self._document, self._disk, self._window = document, disk, window
        self._lock = _lock_of(self.path)
        self._written: Scene | None = None
        self._timer = QTimer(self, interval=AUTOSAVE_MS)
        self._timer.timeout.connect(self.autosave)
        self._timer.start()

    def autosave(self) -> None:
        scene = self._document.scene if self._document.modified else None
        if scene is self._written or self.worker.jobs:
            return

        def work(progress: Progress) -> None:
            if scene is None:
                self.path.unlink(missing_ok=True)
            else:
                self._hold()
                formats.save(scene, self.path)

        def done(_: None) -> None:
            self._written = scene

        self.worker.submit("Autosave", work, done)

    def offer(self) -> bool:
        """Ask about the newest work that a dead editor left. False if there is none."""
        for path in sorted(self.path.parent.glob("*.lws"), key=lambda each: -each.stat().st_mtime):
            lock = _lock_of(path)
            if lock.tryLock(0):
                lock.unlock()
                self._ask(path)
                return True
        return False

    def close(self) -> None:
        """After a clean exit there is nothing to recover."""
        self._timer.stop()
        self.worker.close()
        if self._lock.isLocked():
            self.path.unlink(missing_ok=True)
            self._lock.unlock()

    def _hold(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)

    def _ask(self, path: Path) -> None:
        def work(progress: Progress) -> Scene:
            scene = formats.load(path, progress=progress)
            warm_up()
            self._hold()
            path.replace(self.path)
            return scene

        def recover() -> None:
            self._disk.submit("Recover the work", work, lambda scene: self._document.open(scene, unsaved=True))

        def discard() -> None:
            path.unlink(missing_ok=True)
            self.declined.emit()

        when = QLocale().toString(
            QDateTime.fromSecsSinceEpoch(int(path.stat().st_mtime)), QLocale.FormatType.ShortFormat
        )
        answers = {"Recover": recover, "Discard": discard, "Not Now": self.declined.emit}
        ask(self._window, "The editor was stopped with unsaved work.", f"Recover it as it was at {when}?", answers)


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # Only the death of its owner makes a lock stale, never its age.
    lock.setStaleLockTime(0)
    return lock
