"""Puts the Road tool together, for the window and the viewport."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QPainter

from lw_editor.roads.agreement import Agreement
from lw_editor.roads.edit_queue import EditQueue
from lw_editor.roads.outline import Outline
from lw_editor.roads.panel import RoadPanel
from lw_editor.roads.pointing import Pointing
from lw_editor.roads.tool import RoadTool
from lw_editor.viewport.canvas import OwnTool
from lw_editor.viewport.view import Viewport


class RoadDesk(QObject):
    def __init__(self, view: Viewport, parent: QObject) -> None:
        super().__init__(parent)
        self.queue, self.agreement = EditQueue(view.document, self), Agreement(view.document, self)
        self.tool = RoadTool(view.document, self.queue, self)
        self.pointing = pointing = Pointing(view, self.tool)
        self.panel = RoadPanel(view, self.tool, self.agreement)
        self.agreement.changed.connect(view.update)
        view.own_tools["road"] = OwnTool(
            left_button=pointing.left_button,
            right_click=pointing.right_click,
            hover=pointing.hover,
            paint=self._paint,
            put_down=self.tool.put_down,
        )

    @property
    def can_take_back(self) -> bool:
        return bool(self.tool.draft or self.queue.waiting)

    def take_back(self) -> bool:
        """Undo what is not in the history yet: a draft's last point, or an edit on its way. False if there is none."""
        return self.tool.take_back_point() or self.queue.take_back()

    def _paint(self, painter: QPainter) -> None:
        Outline(painter, self.pointing, self.agreement.found).paint()
