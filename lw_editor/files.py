"""Opening and saving, the list of recent files, and the question before changes are lost."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from lw_core import formats
from lw_core.assets import ASSETS
from lw_core.progress import Progress
from lw_core.scene.scene import Scene, Side
from lw_editor.dialogs.messages import ask
from lw_editor.document import Document
from lw_editor.viewport.meshes import warm_up
from lw_editor.wording import file_stem
from lw_editor.worker import Job, Worker

EXAMPLE = ASSETS / "example.lws"
RECENT = 8
Then = Callable[[], object]


class Files(QObject):
    told = Signal(str)
    warmed_up = Signal()
    """What showing a scene needs has been loaded, and a file is about to be read."""

    def __init__(self, document: Document, worker: Worker, settings: QSettings, window: QWidget) -> None:
        super().__init__(window)
        self._document, self._worker, self._settings, self._window = document, worker, settings, window
        self._opening: Job | None = None
        self.imported: tuple[Path, str | None] | None = None
        """The source of the open scene, and its name there, if it was imported just now."""

    @property
    def recent(self) -> list[Path]:
        return [Path(line) for line in str(self._settings.value("recent", "")).splitlines()]

    @property
    def folder(self) -> Path:
        """Where the user last saved or exported."""
        return Path(str(self._settings.value("folder", Path.cwd())))

    def wrote(self, path: Path) -> None:
        self._settings.setValue("folder", str(path.parent))
        self.told.emit(f"Wrote {path}")

    def open(self, path: Path, name: str | None = None, side: Side | None = None) -> None:
        """Read a file, and only then ask about unsaved changes, so that a bad file costs nothing."""
        path = path.absolute()

        def work(progress: Progress) -> tuple[Scene, bool] | list[str]:
            if name is None and len(names := formats.scene_names(path)) > 1:
                return names
            warm_up()
            self.warmed_up.emit()
            return formats.load(path, scene=name, side=side, progress=progress), formats.is_scene_file(path)

        def done(found: tuple[Scene, bool] | list[str]) -> None:
            if isinstance(found, list):
                self._choose_scene(path, found)
                return
            # Save must never write over an imported source, nor over the example.
            scene, ours = found
            self.adopt(scene, path if ours and path != EXAMPLE.absolute() else None, None if ours else (path, name))
            if path != EXAMPLE.absolute():
                self._remember(path)

        self._worker.cancel(self._opening)
        self._opening = self._worker.submit(f"Open {path.name}", work, done)

    def import_other_side(self) -> None:
        if self.imported:
            self.open(*self.imported, "left" if self._document.scene.side == "right" else "right")

    def adopt(self, scene: Scene, path: Path | None = None, imported: tuple[Path, str | None] | None = None) -> None:
        def go_on() -> None:
            self.imported = imported
            self._document.open(scene, path)

        self.unless_unsaved(go_on)

    def browse(self, *, folder: bool = False) -> None:
        dialog = self._dialog("Open", next((path.parent for path in self.recent), self.folder))
        dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFile)
        if not folder:
            dialog.setNameFilters([f"Scenes, frames and logs ({' '.join(formats.OPEN_PATTERNS)})", "All files (*)"])
        dialog.fileSelected.connect(lambda name: self.open(Path(name)))
        dialog.open()

    def save(self, then: Then | None = None) -> None:
        if self._document.path:
            self._write(self._document.path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Then | None = None) -> None:
        dialog = self._dialog("Save As", self._document.path or self.folder / f"{file_stem(self._document.scene)}.lws")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilter("LatentWorld scenes (*.lws)")
        dialog.setDefaultSuffix("lws")
        dialog.fileSelected.connect(lambda name: self._write(Path(name), then))
        dialog.open()

    def unless_unsaved(self, then: Then) -> None:
        """Go on at once if nothing would be lost, and otherwise once the user has saved or given up the changes."""
        if not self._document.modified:
            then()
            return
        answers = {"Save": lambda: self.save(lambda: self.unless_unsaved(then)), "Discard": then, "Cancel": None}
        ask(self._window, f"Save the changes to {self._document.title}?", "They are lost otherwise.", answers)

    def _write(self, path: Path, then: Then | None) -> None:
        scene, opening = self._document.scene, self._document.openings

        def done(_: None) -> None:
            if self._document.openings == opening:
                self._document.mark_saved(scene, path)
            self._remember(path)
            self.wrote(path)
            if then:
                then()

        self._worker.submit(f"Save {path.name}", lambda _: formats.save(scene, path), done)

    def _remember(self, path: Path) -> None:
        paths = [path, *(other for other in self.recent if other != path)]
        self._settings.setValue("recent", "\n".join(map(str, paths[:RECENT])))

    def _dialog(self, title: str, start: Path) -> QFileDialog:
        dialog = QFileDialog(self._window, title, str(start))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return dialog

    def _choose_scene(self, path: Path, names: list[str]) -> None:
        dialog = QInputDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Open")
        dialog.setLabelText("This source holds several scenes. Which one?")
        dialog.setComboBoxItems(names)
        dialog.textValueSelected.connect(lambda name: self.open(path, name))
        dialog.open()
