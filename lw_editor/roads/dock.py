"""The Road tool's place in the window. The tool loads numba, so it arrives with the first scene, not at start-up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QScrollArea, QToolButton

from lw_editor.panels.fields import label, tipped
from lw_editor.viewport.view import Viewport
from lw_editor.wording import counted

if TYPE_CHECKING:
    from lw_editor.roads.desk import RoadDesk


class RoadDock(QScrollArea):
    changed = Signal()
    """What the tool holds has changed, and with it what the commands can do."""
    failed = Signal(str, str)

    def __init__(self, view: Viewport, take_tool: QAction) -> None:
        super().__init__(widgetResizable=True)
        self._view, self._take_tool = view, take_tool
        self.desk: RoadDesk | None = None
        self.warning = tipped(QToolButton(), "Show where, in the Road panel")
        """For the status bar, where it is seen whichever tool is in hand."""
        self.warning.setObjectName("fault")
        # Any taller, and the status bar would resize the view as this comes and goes.
        self.warning.setFixedHeight(self.fontMetrics().height())
        self.warning.setStyleSheet("QToolButton { padding: 0 4px; }")
        self.warning.hide()
        self.warning.clicked.connect(take_tool.trigger)
        self.setWidget(label("Open a scene, or choose File > New Empty Ground.", "muted", wrap=True))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        view.document.opened.connect(self.furnish)

    def furnish(self) -> None:
        if self.desk:
            return
        from lw_editor.roads.desk import RoadDesk

        self.desk = desk = RoadDesk(self._view, self)
        self.setWidget(desk.panel)
        desk.panel.wanted.connect(self._take_tool.trigger)
        desk.tool.changed.connect(self.changed)
        desk.agreement.changed.connect(self._warn)
        desk.agreement.worker.failed.connect(self.failed)
        desk.queue.worker.failed.connect(self.failed)

    def _warn(self) -> None:
        found = self.desk.agreement.found if self.desk else []
        self.warning.setText(f"{counted(len(found), 'lane')} off the voxels' road")
        self.warning.setVisible(bool(found))
