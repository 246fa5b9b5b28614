"""The place of the Path and Meeting tools in the window. They load numba, so they arrive with the first scene."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from lw_editor.commands import Actions
from lw_editor.viewport.view import Viewport

if TYPE_CHECKING:
    from lw_editor.paths.desk import PathDesk


class PathDock(QScrollArea):
    def __init__(self, view: Viewport, actions: Actions) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._view, self._actions = view, actions
        self.desk: PathDesk | None = None
        view.document.opened.connect(self.furnish)

    def back_out(self) -> bool:
        return self.desk is not None and self.desk.tool.back_out()

    def delete(self) -> bool:
        return self.desk is not None and self.desk.tool.delete()

    def furnish(self) -> None:
        if self.desk:
            return
        from lw_editor.paths.desk import PathDesk

        self.desk = PathDesk(self._view, self._actions)
        self.setWidget(self.desk)
