"""The New dialog: conditions for a scene, and a gallery of seeds to choose from."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import (
    QButtonGroup,
    QDialog,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from lw_core.progress import Progress
from lw_core.scene.scene import ROAD_KINDS, Conditions, Scene, Side
from lw_editor.dialogs.thumbnails import thumbnail
from lw_editor.generator import MAX_SEED
from lw_editor.panels.fields import DENSITIES, Number, choice, label
from lw_editor.viewport.meshes import warm_up
from lw_editor.worker import Job, Worker

COLUMNS, ROWS = 4, 2
PICTURE = QSize(192, 192)


def _sample(seed: int, conditions: Conditions, side: Side, geometry: bool, progress: Progress) -> tuple[Scene, QImage]:
    from lw_core.generation import generate

    scene = generate(seed, conditions, side=side, geometry=geometry, progress=progress)
    warm_up()
    return scene, thumbnail(scene)


class NewDialog(QDialog):
    chosen = Signal(object)

    def __init__(self, worker: Worker, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("New Scene")
        self._worker = worker
        self._jobs: list[Job] = []
        self.scenes: dict[int, Scene] = {}
        """By place in the gallery."""
        self.road = choice({"Any": None, **{kind.capitalize(): kind for kind in ROAD_KINDS}})
        self.traffic, self.pedestrians = choice(DENSITIES), choice(DENSITIES)
        self.side = choice({"Right": "right", "Left": "left"})
        self.seed = Number("", 0, MAX_SEED - COLUMNS * ROWS, 0, COLUMNS * ROWS)
        self.gallery = QButtonGroup(self)
        self.more, self.layout_only = QPushButton("More seeds"), QPushButton("Layout only")
        self.layout_only.setToolTip("Stop at the latents, to edit them before choosing a geometry")
        self.create_scene, cancel = QPushButton("Create"), QPushButton("Cancel")
        self.create_scene.setObjectName("primary")

        settings, pictures, buttons = QGridLayout(), QGridLayout(), QHBoxLayout()
        fields = {
            "Road": self.road,
            "Vehicles": self.traffic,
            "Pedestrians": self.pedestrians,
            "Keep to the": self.side,
        }
        for column, (name, field) in enumerate([*fields.items(), ("First seed", self.seed)]):
            settings.addWidget(label(name, "muted"), 0, column)
            settings.addWidget(field, 1, column)
            settings.setColumnStretch(column, 1)
        for place in range(COLUMNS * ROWS):
            picture = QToolButton()
            picture.setCheckable(True)
            picture.setIconSize(PICTURE)
            picture.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            self.gallery.addButton(picture, place)
            pictures.addWidget(picture, *divmod(place, COLUMNS))
        buttons.addWidget(self.more)
        buttons.addStretch()
        for each in (cancel, self.layout_only, self.create_scene):
            buttons.addWidget(each)
        for each in (self.more, cancel, self.layout_only, self.create_scene):
            each.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetFixedSize)
        for part in (settings, pictures, buttons):
            layout.addLayout(part)

        for box in fields.values():
            box.currentIndexChanged.connect(self._fill)
        self.seed.valueChanged.connect(self._fill)
        self.gallery.button(0).setChecked(True)
        self.gallery.idClicked.connect(self._enable)
        self.more.clicked.connect(self.seed.stepUp)
        self.create_scene.clicked.connect(self._create)
        self.layout_only.clicked.connect(self._lay_out)
        cancel.clicked.connect(self.reject)
        self.finished.connect(self._stop)
        worker.failed.connect(self.reject)
        self._fill()

    def _submit(self, place: int, *, geometry: bool) -> None:
        conditions = Conditions(self.road.currentData(), self.traffic.currentData(), self.pedestrians.currentData())
        seed = int(self.seed.value()) + place
        work = partial(_sample, seed, conditions, self.side.currentData(), geometry)
        done = partial(self._show, place) if geometry else self._finish
        self._jobs.append(self._worker.submit(f"Generate seed {seed}", work, done))

    def _fill(self) -> None:
        self._stop()
        self.scenes.clear()
        blank = QPixmap(PICTURE)
        blank.fill(self.palette().base().color())
        for place, picture in enumerate(self.gallery.buttons()):
            picture.setIcon(QIcon(blank))
            picture.setText("Generating…")
            self._submit(place, geometry=True)
        self._enable()

    def _show(self, place: int, result: tuple[Scene, QImage]) -> None:
        self.scenes[place], image = result
        picture = self.gallery.button(place)
        picture.setIcon(QIcon(QPixmap.fromImage(image)))
        picture.setText(f"Seed {int(self.seed.value()) + place}")
        self._enable()

    def _enable(self) -> None:
        for each in (self.create_scene, self.layout_only):
            each.setEnabled(self.gallery.checkedId() in self.scenes)

    def _stop(self) -> None:
        while self._jobs:
            self._worker.cancel(self._jobs.pop())

    def _create(self) -> None:
        self.accept()
        self.chosen.emit(self.scenes[self.gallery.checkedId()])

    def _lay_out(self) -> None:
        self._stop()
        self._submit(self.gallery.checkedId(), geometry=False)

    def _finish(self, result: tuple[Scene, QImage]) -> None:
        self.accept()
        self.chosen.emit(result[0])
