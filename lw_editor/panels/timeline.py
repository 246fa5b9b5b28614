"""The transport, above the lanes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from lw_core.scene.lattice import RATE
from lw_editor.commands import Actions
from lw_editor.logic.editing import LogicEditing
from lw_editor.panels.fields import choice, label, tipped, tool
from lw_editor.panels.lanes import Lanes
from lw_editor.viewport.view import Viewport

SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0)


class Timeline(QWidget):
    def __init__(self, view: Viewport, actions: Actions, logic: LogicEditing) -> None:
        super().__init__()
        self._document, self._playback = view.document, view.playback
        self.lanes = Lanes(view, logic)
        self.clock = label()
        self.clock.setFixedWidth(self.fontMetrics().horizontalAdvance("0000.0 s of 0000.0 s"))
        self.speed = tipped(choice({f"{speed:g}×": speed for speed in SPEEDS}), "Playback speed")
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.speed.currentIndexChanged.connect(self._set_speed)
        self.add = tool(actions["add_action"])
        self.add.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        transport = QHBoxLayout()
        transport.setContentsMargins(6, 2, 6, 0)
        transport.setSpacing(2)
        for name in ("start", "back", "play", "forward", "end", "loop"):
            transport.addWidget(tool(actions[name]))
        transport.addSpacing(6)
        transport.addWidget(self.speed)
        transport.addSpacing(10)
        transport.addWidget(self.clock)
        transport.addStretch()
        transport.addWidget(self.add)
        layout = self._column = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(transport)
        layout.addWidget(self.lanes)
        self._document.time_changed.connect(self._show_time)

    def add_below(self, widget: QWidget) -> None:
        self._column.addWidget(widget)

    def _set_speed(self) -> None:
        self._playback.speed = self.speed.currentData()

    def _show_time(self) -> None:
        self.clock.setText(f"{self._document.time / RATE:.1f} s of {self._document.shown.seconds:.1f} s")
