"""The View panel: layers, colours, the height cut, and a legend that hides classes."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QGridLayout, QSlider, QVBoxLayout, QWidget

from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import VOXEL
from lw_core.scene.palette import CALM, PALETTES
from lw_editor import commands
from lw_editor.commands import Actions
from lw_editor.panels.fields import choice, label, row, swatch, tick, tipped
from lw_editor.viewport.view import Viewport
from lw_editor.wording import class_name

CUT_VOXELS = 16


class LayersPanel(QWidget):
    def __init__(self, view: Viewport, actions: Actions) -> None:
        super().__init__()
        self._view, self._actions = view, actions
        self.colours = choice({command.text: command.name for command in commands.PALETTES})
        self.colours.activated.connect(self._choose_colours)
        self.cut = QSlider(Qt.Orientation.Horizontal)
        self.cut.setMaximum(CUT_VOXELS)
        self.cut.setValue(CUT_VOXELS)
        self.cut.setPageStep(2)
        self.cut.setToolTip("Hide the background above this height over the ground")
        self.cut.valueChanged.connect(self._cut)
        self._cut_text = label()
        self._cut_text.setMinimumWidth(self.fontMetrics().horizontalAdvance("0.0 m "))
        self.legend = {each: tipped(QCheckBox(class_name(each)), f"Show {each.text}") for each in Label if each != FREE}
        for each, box in self.legend.items():
            box.setChecked(True)
            box.clicked.connect(partial(self._show_class, each))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 4, 0, 6)
        layout.setSpacing(4)
        layout.addLayout(_two_columns([tick(actions[layer.name]) for layer in commands.LAYERS]))
        layout.addWidget(row(label("Cut at"), self.cut, self._cut_text, stretch=(0, 1, 0)))
        layout.addWidget(row(self.colours, label(), stretch=(1, 0)))
        layout.addLayout(_two_columns(list(self.legend.values())))
        layout.addStretch()
        view.look_changed.connect(self._follow)

    def _choose_colours(self) -> None:
        self._actions[self.colours.currentData()].trigger()

    def _cut(self, voxels: int) -> None:
        self._view.set_look(cut=None if voxels == CUT_VOXELS else voxels * VOXEL)

    def _show_class(self, each: Label, *_: bool) -> None:
        self._view.set_look(hidden=self._view.look.hidden ^ {each})

    def _follow(self) -> None:
        look = self._view.look
        self._cut_text.setText("off" if look.cut is None else f"{look.cut:.1f} m")
        with QSignalBlocker(self.colours):
            self.colours.setCurrentIndex(self.colours.findData(look.palette))
        for each, box in self.legend.items():
            box.setIcon(swatch(QColor(*PALETTES.get(look.palette, CALM)[each].tolist())))


def _two_columns(boxes: list[QCheckBox]) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(1)
    for place, box in enumerate(boxes):
        grid.addWidget(box, *divmod(place, 2))
    grid.setColumnStretch(0, 1)
    grid.setColumnStretch(1, 1)
    return grid
