"""Puts the timeline, the Inspector's pages and the small tools together, for the window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from lw_editor.commands import Actions
from lw_editor.document import Selection
from lw_editor.editing import Editing
from lw_editor.logic.editing import LogicEditing
from lw_editor.logic.marks import LogicMarks
from lw_editor.logic.pages import BlockPage, LightPage, below
from lw_editor.panels.inspector import Inspector
from lw_editor.panels.timeline import Timeline
from lw_editor.tools.measure import MeasureTool
from lw_editor.tools.row import RowTool
from lw_editor.viewport.view import Viewport


class LogicDesk(QObject):
    inspector_wanted = Signal()

    def __init__(self, view: Viewport, editing: Editing, actions: Actions, window: QWidget) -> None:
        super().__init__(window)
        self._view, self._document, self._selection = view, view.document, Selection()
        self._actions = actions
        self.editing = LogicEditing(view.document, window)
        self.inspector = Inspector(view.document, editing, actions, self.editing)
        self.timeline = Timeline(view, actions, self.editing)
        self.block, self.light = BlockPage(view.document, self.editing), LightPage(view.document, self.editing)
        self.row, self.measure, self.marks = RowTool(view), MeasureTool(view), LogicMarks(view)
        for page in (self.block, self.light, self.row):
            self.inspector.add_page(page, alone=True)
        self.handlers: dict[str, Callable[[], object]] = {
            "add_action": lambda: self.editing.offer_actions(below(self.timeline.add)),
            "storyboard": partial(view.document.select, Selection(block=())),
            "row": self._take_row_tool,
            "measure": partial(view.set_tool, "measure"),
        }
        self.block.place_wanted.connect(self.marks.ask_for)
        self.timeline.lanes.block_opened.connect(self._open_block)
        view.document.shown_changed.connect(self._follow)

    def _open_block(self) -> None:
        if "paths" in (self._document.selection.block or ()) and "path" in self._actions:
            self._actions["path"].trigger()
        else:
            self.block.form.focus_a_number()

    def _take_row_tool(self) -> None:
        self._view.set_tool("row")
        self.inspector_wanted.emit()

    def _follow(self) -> None:
        before, now = self._selection, self._document.selection
        self._selection = now
        if (now.block is not None and before.block is None) or (now.signal and now.signal != before.signal):
            self.inspector_wanted.emit()
