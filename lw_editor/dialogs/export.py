"""The Export dialog."""

import os
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QWidget,
)

from lw_core.exporting import export
from lw_core.formats import EXPORTS
from lw_core.progress import Progress
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import missed_orders
from lw_core.scene.scene import Scene
from lw_editor.dialogs.messages import ask
from lw_editor.panels.fields import Number, choice, form, label, row
from lw_editor.panels.notice import out_of_date
from lw_editor.wording import counted, file_stem, sentence
from lw_editor.worker import Worker


class ExportDialog(QDialog):
    exported = Signal(Path)

    def __init__(self, scene: Scene, folder: Path, parent: QWidget, *, saved_as: Path | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setMinimumWidth(540)
        self._scene, self._folder = scene, folder
        self._stem = saved_as.stem if saved_as else file_stem(scene)
        self.worker = Worker(self)
        self.format = choice({entry.title: name for name, entry in EXPORTS.items()})
        self.path, browse = QLineEdit(), QPushButton("Browse…")
        self.start, self.stop = Number("s", 0, scene.seconds), Number("s", 0, scene.seconds)
        self.stop.setValue(scene.seconds)
        self.rate = Number("Hz", 0.1, 100)
        self.rate.setValue(RATE)
        self.bar, self.message = QProgressBar(textVisible=False, maximum=1000), label(wrap=True)
        self.message.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.go, self.cancel = QPushButton("Export"), QPushButton("Cancel")
        self.go.setObjectName("primary")
        self.go.setDefault(True)
        self._inputs = [self.format, row(self.path, browse, stretch=(1, 0)), row(self.start, self.stop), self.rate]

        layout, buttons = form(self), QHBoxLayout()
        layout.setContentsMargins(14, 14, 14, 12)
        layout.setVerticalSpacing(8)
        for name, field in zip(("Format", "Write to", "From, to", "Rate"), self._inputs, strict=True):
            layout.addRow(name, field)
        buttons.addStretch()
        buttons.addWidget(self.cancel)
        buttons.addWidget(self.go)
        self.choices = {
            (name, option): choice({value: value for value in values})
            for name, entry in EXPORTS.items()
            for option, values in entry.choices.items()
        }
        for (_, option), box in self.choices.items():
            layout.addRow(option.capitalize(), box)
        self._form = layout
        layout.addRow(self.message)
        layout.addRow(self.bar)
        layout.addRow(buttons)
        if stale := out_of_date(scene):
            self.message.setText(f"Out of date: {stale}. The scene is exported as it looks now.")
        elif misses := missed_orders(scene):
            self.message.setText(f"The scene misses {counted(len(misses), 'order')}. {sentence(misses[0].text)}")
        elif scene.steps == 1:
            self.message.setText("The scene has no motion yet, so one frame is exported.")

        self.format.currentIndexChanged.connect(self._suggest_path)
        self.start.valueChanged.connect(self.stop.setMinimum)
        browse.clicked.connect(self._browse)
        self.go.clicked.connect(self._confirm)
        self.cancel.clicked.connect(self.reject)
        self.worker.changed.connect(self._follow)
        self.finished.connect(self.worker.close)
        self.worker.failed.connect(self._failed)
        self._suggest_path()

    def reject(self) -> None:
        """The first Cancel stops a running export, and leaves the dialog open to try again."""
        if self.worker.jobs:
            self.worker.cancel(self.worker.jobs[0])
            self.message.setText("The export was cancelled.")
        else:
            super().reject()

    def _target(self) -> Path:
        return self._folder / os.path.expanduser(self.path.text().strip())

    def _suggest_path(self) -> None:
        name = self.format.currentData()
        folder = self._target().parent if self.path.text().strip() else self._folder
        self.path.setText(str(folder / (self._stem + (EXPORTS[name].suffix or f"-{name}"))))
        for (owner, _), box in self.choices.items():
            self._form.setRowVisible(box, owner == name)
        self._follow()
        self.adjustSize()

    def _browse(self) -> None:
        dialog = QFileDialog(self, "Export To", str(self._target()))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setDefaultSuffix(EXPORTS[self.format.currentData()].suffix)
        dialog.fileSelected.connect(self.path.setText)
        dialog.open()

    def _confirm(self) -> None:
        target = self._target()
        if not self.path.text().strip():
            self.message.setText("Say where to write the export.")
        elif os.path.exists(target):
            ask(self, f"{target} already exists.", "Replace it?", {"Replace": self._export, "Cancel": None})
        else:
            self._export()

    def _export(self) -> None:
        name, target = self.format.currentData(), self._target()
        scene, start, stop, rate = self._scene, self.start.value(), self.stop.value(), self.rate.value()
        options = {option: box.currentData() for (owner, option), box in self.choices.items() if owner == name}

        def work(progress: Progress) -> tuple[Path, list[str]]:
            return target, export(scene, name, target, start=start, stop=stop, rate=rate, progress=progress, **options)

        self.worker.submit("Export", work, self._done)

    def _follow(self) -> None:
        jobs, moving = self.worker.jobs, EXPORTS[self.format.currentData()].moving
        for widget in (*self._inputs, *self.choices.values(), self.go):
            widget.setEnabled(not jobs)
        for widget in (self.stop, self.rate):
            widget.setEnabled(moving and not jobs)
        self.bar.setValue(round(jobs[0].share * 1000) if jobs else 0)
        if jobs:
            self.message.setText(f"Writing {jobs[0].step}…")

    def _failed(self, title: str, cause: str) -> None:
        self.message.setText(sentence(cause))

    def _done(self, result: tuple[Path, list[str]]) -> None:
        (target, notes), window = result, self.parentWidget()
        self.accept()
        self.exported.emit(target)
        if notes and window:
            ask(window, f"Wrote {target.name}.", "\n\n".join(notes), {"OK": None}, QMessageBox.Icon.Information)
