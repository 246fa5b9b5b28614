"""Puts the Path and Meeting tools together with their panel."""

from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from lw_editor.commands import Actions
from lw_editor.editing import selection_name
from lw_editor.panels.fields import label
from lw_editor.paths.forms import MeetingForm, PathForm, PointForm
from lw_editor.paths.outline import Outline
from lw_editor.paths.pointing import Pointing
from lw_editor.paths.tool import PathTool
from lw_editor.viewport.canvas import OwnTool
from lw_editor.viewport.sketch import Sketch
from lw_editor.viewport.view import Viewport

MEETING_STEPS = (
    "Click the actor that is to be timed, or a meeting's diamond.",
    "Click the actor that it is to meet.",
    "Click where they meet.",
)


class PathDesk(QWidget):
    def __init__(self, view: Viewport, actions: Actions) -> None:
        super().__init__()
        self._view, self.tool = view, PathTool(view.document, self)
        self.pointing = pointing = Pointing(
            view, self.tool, {name: actions[name].trigger for name in ("path", "meeting")}
        )
        self.title, self.hint = label(style="title"), label(style="muted", wrap=True)
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.path, self.point, self.meeting = PathForm(self.tool), PointForm(self.tool), MeetingForm(self.tool)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 4, 10, 6)
        for widget in (self.title, self.path, self.point, self.meeting, self.hint):
            layout.addWidget(widget)
        layout.addStretch()
        buttons = {
            "path": (pointing.path_button, pointing.path_right_click),
            "meeting": (pointing.meeting_button, pointing.meeting_right_click),
        }
        for name, (left, right) in buttons.items():
            view.own_tools[name] = OwnTool(left, right, pointing.hover, lambda _: None, self.tool.put_down)
        view.grab_line, view.paint_paths = pointing.grab, self._paint
        self.tool.changed.connect(self.follow)
        self.tool.changed.connect(view.update)

    def showEvent(self, event: object) -> None:
        self.follow()

    def follow(self) -> None:
        if not self.isVisible() or self._view.document.preview:
            return
        tool, document, meets = self.tool, self._view.document, self._view.tool == "meeting"
        for form, wanted in ((self.path, not meets), (self.point, not meets), (self.meeting, meets)):
            form.setVisible(wanted and form.follow())
        if meets:
            self.title.setText(tool.meeting.name.capitalize() if tool.meeting else "A new meeting")
            self.hint.setText("" if tool.meeting else MEETING_STEPS[len(tool.pair)])
        else:
            self.title.setText(selection_name(document.shown, document.selection) if tool.movers else "Path")
            self.hint.setText(self._path_hint())

    def _path_hint(self) -> str:
        if self._view.tool != "path":
            return "Press W to draw a path, or Z to let two actors meet."
        if self.tool.actor is None:
            return "Click an actor."
        return (
            "" if self.tool.path else "Click where it should go. Shift leaves the lanes, and just behind it reverses."
        )

    def _paint(self, under: Sketch) -> None:
        if self._view.tool in ("move", "path", "meeting"):
            Outline(under, self.pointing).paint()
