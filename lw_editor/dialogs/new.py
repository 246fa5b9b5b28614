"""The New dialog: conditions for a scene, and a gallery of seeds to choose from."""

from dataclasses import replace
from functools import partial
from typing import cast

from PySide6.QtCore import QSettings, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QDialog,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress
from lw_core.scenarios.parameters import KMH
from lw_core.scene.scene import ROAD_KINDS, SETTINGS, Conditions, Scene, Side
from lw_editor.dialogs.thumbnails import thumbnail
from lw_editor.generator import MAX_SEED
from lw_editor.panels.fields import DENSITIES, Number, Wish, choice, label, tipped
from lw_editor.viewport.meshes import warm_up
from lw_editor.wording import sentence
from lw_editor.worker import Job, Worker

COLUMNS, ROWS = 4, 2
PICTURE = QSize(192, 192)
Sample = tuple[Scene, QImage] | str
"""A scene and its picture; or why the conditions give none, which leaves the dialog open to change them."""


def _sample(seed: int, conditions: Conditions, side: Side, geometry: bool, progress: Progress) -> Sample:
    from lw_core.generation import generate

    try:
        scene = generate(seed, conditions, side=side, geometry=geometry, progress=progress)
    except LatentWorldError as error:
        return sentence(str(error))
    warm_up()
    return scene, thumbnail(scene)


class NewDialog(QDialog):
    chosen = Signal(object)
    empty_wanted = Signal(str)
    """With the side that traffic keeps to."""

    def __init__(self, worker: Worker, memory: QSettings, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("New Scene")
        self._worker = worker
        self._jobs: list[Job] = []
        self.scenes: dict[int, Scene] = {}
        """By place in the gallery."""
        self.road = choice({"Any": None, **{kind.capitalize(): kind for kind in ROAD_KINDS}})
        self.traffic, self.pedestrians = choice(DENSITIES), choice(DENSITIES)
        self.side = choice({"Right": "right", "Left": "left"})
        self.lanes, self.lane_width = Wish("", 1, 6, 0, 1), Wish("m", 2.5, 5, 2, 0.25)
        self.speed_limit, self.radius = Wish("km/h", 10, 200, 0, 10), Wish("m", 10, 5000, 0, 10)
        self.radius.setToolTip("Of a roundabout's lane, or else of the road's bend")
        self.signals = choice({"Any": None, "Yes": True, "No": False})
        self.setting = choice({"Any": None, **{name.capitalize(): name for name in SETTINGS}})
        self.free_roads = tipped(QCheckBox("Free roads"), "The model invents the roads, and their lanes are inferred")
        self.message = label(style="fault", wrap=True)
        self.seed = Number("", 0, MAX_SEED - COLUMNS * ROWS, 0, COLUMNS * ROWS)
        self.gallery = QButtonGroup(self)
        self.more, self.layout_only = QPushButton("More seeds"), QPushButton("Layout only")
        self.layout_only.setToolTip("Stop at the latents, to edit them before choosing a geometry")
        self.empty = QPushButton("Empty ground")
        self.empty.setToolTip("Start from grass, and draw the roads yourself")
        self.create_scene, cancel = QPushButton("Create"), QPushButton("Cancel")
        self.create_scene.setObjectName("primary")

        settings, pictures, buttons = QGridLayout(), QGridLayout(), QHBoxLayout()
        fields = {
            "Road": self.road,
            "Vehicles": self.traffic,
            "Pedestrians": self.pedestrians,
            "Keep to the": self.side,
        }
        numbers = {
            "Lanes each way": self.lanes,
            "Lane width": self.lane_width,
            "Speed limit": self.speed_limit,
            "Radius": self.radius,
        }
        self._planned = [*numbers.values(), self.signals, self.setting]
        lines = (
            {**fields, "First seed": self.seed},
            {**numbers, "Traffic lights": self.signals, "Setting": self.setting},
        )
        for line, named in enumerate(lines):
            for column, (name, field) in enumerate(named.items()):
                settings.addWidget(label(name, "muted"), 2 * line, column)
                settings.addWidget(field, 2 * line + 1, column)
                settings.setColumnStretch(column, 1)
        for place in range(COLUMNS * ROWS):
            picture = QToolButton()
            picture.setCheckable(True)
            picture.setIconSize(PICTURE)
            picture.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            self.gallery.addButton(picture, place)
            pictures.addWidget(picture, *divmod(place, COLUMNS))
        buttons.addWidget(self.more)
        buttons.addWidget(self.free_roads)
        buttons.addWidget(self.message, 1)
        for each in (cancel, self.empty, self.layout_only, self.create_scene):
            buttons.addWidget(each)
        for each in (self.more, cancel, self.empty, self.layout_only, self.create_scene):
            each.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetFixedSize)
        for part in (settings, pictures, buttons):
            layout.addLayout(part)

        self._memory = memory
        self._remembered: dict[str, QWidget] = {**lines[0], **lines[1]}
        self._recall()
        for box in (*fields.values(), self.signals, self.setting):
            box.currentIndexChanged.connect(self._fill)
        for number in (*numbers.values(), self.seed):
            number.valueChanged.connect(self._fill)
        self.free_roads.toggled.connect(self._fill)
        self.gallery.button(0).setChecked(True)
        self.gallery.idClicked.connect(self._enable)
        self.more.clicked.connect(self.seed.stepUp)
        self.create_scene.clicked.connect(self._create)
        self.layout_only.clicked.connect(self._lay_out)
        self.empty.clicked.connect(self._start_empty)
        cancel.clicked.connect(self.reject)
        self.finished.connect(self._stop)
        self.finished.connect(self._remember)
        worker.failed.connect(self.reject)
        self._fill()

    @property
    def conditions(self) -> Conditions:
        asked = Conditions(self.road.currentData(), self.traffic.currentData(), self.pedestrians.currentData())
        if self.free_roads.isChecked():
            return replace(asked, free_roads=True)
        lanes, kmh = self.lanes.wish, self.speed_limit.wish
        return replace(
            asked,
            lanes=None if lanes is None else int(lanes),
            lane_width=self.lane_width.wish,
            speed_limit=None if kmh is None else kmh / KMH,
            radius=self.radius.wish,
            signals=self.signals.currentData(),
            setting=self.setting.currentData(),
        )

    def _remember(self) -> None:
        for name, field in self._remembered.items():
            shown = field.value() if isinstance(field, Number) else cast(QComboBox, field).currentText()
            self._memory.setValue(f"new/{name}", shown)
        self._memory.setValue("new/Free roads", self.free_roads.isChecked())

    def _recall(self) -> None:
        for name, field in self._remembered.items():
            if isinstance(field, Number):
                field.setValue(cast(float, self._memory.value(f"new/{name}", 0.0, float)))
            else:
                cast(QComboBox, field).setCurrentText(str(self._memory.value(f"new/{name}", "")))
        self.free_roads.setChecked(bool(self._memory.value("new/Free roads", False, bool)))

    def _submit(self, place: int, *, geometry: bool) -> None:
        seed = int(self.seed.value()) + place
        work = partial(_sample, seed, self.conditions, self.side.currentData(), geometry)
        done = partial(self._show, place) if geometry else self._finish
        self._jobs.append(self._worker.submit(f"Generate seed {seed}", work, done))

    def _fill(self) -> None:
        self._stop()
        self.scenes.clear()
        self.message.clear()
        for field in self._planned:
            field.setEnabled(not self.free_roads.isChecked())
        blank = QPixmap(PICTURE)
        blank.fill(self.palette().base().color())
        for place, picture in enumerate(self.gallery.buttons()):
            picture.setIcon(QIcon(blank))
            picture.setText("Generating…")
            self._submit(place, geometry=True)
        self._enable()

    def _show(self, place: int, result: Sample) -> None:
        picture = self.gallery.button(place)
        if isinstance(result, str):
            picture.setText("Not possible")
            self.message.setText(result)
            return
        self.scenes[place], image = result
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

    def _start_empty(self) -> None:
        self.accept()
        self.empty_wanted.emit(self.side.currentData())

    def _lay_out(self) -> None:
        self._stop()
        self._submit(self.gallery.checkedId(), geometry=False)

    def _finish(self, result: Sample) -> None:
        if isinstance(result, str):
            self.message.setText(result)
            return
        self.accept()
        self.chosen.emit(result[0])
