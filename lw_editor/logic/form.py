"""Shows a form's rows as widgets. They are kept and filled again, since making them takes longer than a frame."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from lw_core.errors import LatentWorldError
from lw_core.scene.block_edits import set_part
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.walking import Address
from lw_editor.document import Document
from lw_editor.logic.form_rows import Row
from lw_editor.panels.fields import Choice, Number, label, small_button, small_icon, tipped
from lw_editor.panels.parameter_field import Entry, ParameterField

MOST_CHOICES_SHOWN, WIDEST_LIST = 24, 480
USUAL_LINES = ("choice",) * 7 + ("number",) * 4


class Line(QWidget):
    def __init__(self, kind: str, form: "Form") -> None:
        super().__init__(form)
        self.kind, self._form = kind, form
        self.row = Row("heading", "")
        self.label = label()
        self.label.setFixedWidth(self.fontMetrics().horizontalAdvance("From lane of") + 6)
        self.field = self._field(kind)
        self.buttons: list[QToolButton] = []
        self._texts: list[str] = []
        self._layout = QHBoxLayout(self)
        self._layout.setSpacing(2)
        self._layout.addWidget(self.label)
        self._layout.addWidget(self.field, 1)

    def show_row(self, row: Row, stem: str) -> None:
        before, self.row, field = self.row, row, self.field
        self._layout.setContentsMargins(0, 8 * row.leads, 0, 0)
        self.label.setText(row.label)
        if row.leads != before.leads:
            font = self.label.font()
            font.setBold(row.leads)
            self.label.setFont(font)
        if isinstance(field, ParameterField):
            field.unit, field.name = row.unit, f"{stem} {row.label}"
            field.setPlaceholderText("none" if row.optional else row.unit)
            field.show_number(row.value)
        elif isinstance(field, Entry):
            field.show_text(row.value or "")
        elif isinstance(field, Choice):
            if self._texts != (texts := [text for text, _ in row.options]):
                self._texts = texts
                field.clear()
                field.addItems(texts)
                field.view().setMinimumWidth(min(field.view().sizeHintForColumn(0) + 24, WIDEST_LIST))
            field.setCurrentIndex(next((n for n, (_, each) in enumerate(row.options) if each == row.value), -1))
        elif isinstance(field, QCheckBox):
            field.setChecked(row.value)
        elif isinstance(field, Number):
            field.blockSignals(True)
            field.setRange(1, int(row.unit.split()[-1]))
            field.setSuffix(f" {row.unit}")
            field.setValue(row.value)
            field.blockSignals(False)
        self._show_buttons(row)

    def _show_buttons(self, row: Row) -> None:
        while len(self.buttons) < len(row.buttons):
            self.buttons.append(small_button("close", ""))
            self.buttons[-1].clicked.connect(partial(self._press, len(self.buttons) - 1))
            self._layout.addWidget(self.buttons[-1])
        for place, widget in enumerate(self.buttons):
            widget.setVisible(place < len(row.buttons))
            if place < len(row.buttons) and widget.toolTip() != row.buttons[place].tip:
                widget.setIcon(small_icon(row.buttons[place].icon))
                widget.setToolTip(row.buttons[place].tip)

    def _field(self, kind: str) -> QWidget:
        if kind in ("number", "whole", "text"):
            entry = Entry() if kind == "text" else ParameterField(self._form.document)
            entry.entered.connect(self._type)
            return entry
        if kind == "choice":
            choice = Choice()
            choice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choice.setMaxVisibleItems(MOST_CHOICES_SHOWN)
            choice.activated.connect(self._choose)
            return choice
        if kind == "tick":
            tick = tipped(QCheckBox(), "")
            tick.clicked.connect(self._enter)
            return tick
        if kind == "page":
            page = Number("", 1, 1, 0)
            page.valueChanged.connect(self._turn)
            return page
        return QWidget()

    def _type(self, text: str) -> None:
        row = self.row
        if not text and row.optional:
            self._enter(None)
        elif isinstance(self.field, ParameterField):
            self.field.edit(self._title, text, lambda scene, n: set_part(scene, row.address, row.make(_fitted(n, row))))
        else:
            self._enter(text)

    def _choose(self, index: int) -> None:
        if (chosen := self.row.options[index][1]) != self.row.value:
            self._enter(chosen)

    def _enter(self, entered: Any) -> None:
        self._put(self.row.address, partial(self.row.make, entered))

    def _press(self, place: int, *_: bool) -> None:
        button = self.row.buttons[place]
        if button.make:
            self._put(button.address, button.make)
        else:
            self._form.place_wanted.emit(button.address)

    def _turn(self, page: float) -> None:
        self._form.page_turned.emit(self.row.address, int(page) - 1)

    def _put(self, address: Address, make: Callable[[], Any]) -> None:
        def edit(scene: Scene) -> Scene:
            return set_part(scene, address, make())

        self._form.document.edit(self._title, edit)

    @property
    def _title(self) -> str:
        return f"Edit {self._form.subject}"


class Form(QWidget):
    place_wanted = Signal(object)
    page_turned = Signal(object, int)
    """With a list's address, and the item that it is to show."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document, self.subject = document, ""
        self.lines: list[Line] = []
        self._spare = [Line(kind, self) for kind in USUAL_LINES]
        for line in self._spare:
            line.hide()
            line.ensurePolished()
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(3)

    def line(self, caption: str, nth: int = 0) -> Line:
        return [line for line in self.lines if line.row.label == caption][nth]

    def show_rows(self, rows: list[Row], subject: str, stem: str) -> None:
        """`subject` is what the history calls the edits, and `stem` leads the names of new parameters."""
        self.subject = subject
        if [line.kind for line in self.lines] != [row.kind for row in rows]:
            self._arrange(rows)
        for line, row in zip(self.lines, rows, strict=True):
            line.show_row(row, stem)

    def focus_a_number(self) -> None:
        """The action's first, or else the trigger's."""
        numbers = [line for line in self.lines if line.kind == "number" and line.row.label != "Delay"]
        for line in sorted(numbers, key=lambda line: "actions" not in line.row.address)[:1]:
            line.field.setFocus(Qt.FocusReason.TabFocusReason)

    def _arrange(self, rows: list[Row]) -> None:
        unused, self.lines = [*self.lines, *self._spare], []
        for place, row in enumerate(rows):
            line = next((each for each in unused if each.kind == row.kind), None) or Line(row.kind, self)
            unused = [each for each in unused if each is not line]
            if self._column.indexOf(line) != place:
                self._column.removeWidget(line)
                self._column.insertWidget(place, line)
            line.show()
            self.lines.append(line)
        self._spare = unused
        for line in unused:
            line.hide()
        for before, line in zip(self.lines, self.lines[1:], strict=False):
            self.setTabOrder(before.field, line.field)


def _fitted(number: float, row: Row) -> float:
    if row.kind == "whole" and number % 1:
        raise LatentWorldError(f"{row.label.lower()} must be a whole number, not {number:g}")
    return int(number) if row.kind == "whole" and type(number) is float else number
