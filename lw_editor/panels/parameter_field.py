"""A field for a number that can also be a named parameter, or a formula of some."""

import re
from collections.abc import Callable
from functools import partial
from html import escape

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QContextMenuEvent, QFocusEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QSizePolicy

from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.expressions import NAME, Expression
from lw_core.scene.storyboard.units import figure, parameter_of
from lw_core.scene.typed_numbers import DECIMALS, number_text, typed_number
from lw_editor.document import Document

MOST_OFFERED = 40
TIP = "Type a number, $name to make it a parameter, or a formula such as $speed - 20. Right-click to vary it"


class Entry(QLineEdit):
    """A line of text that tells of an edit once it is finished, and only if it changed something."""

    entered = Signal(str)

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholderText=placeholder)
        self._shown = ""
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(40)
        self.editingFinished.connect(self._finish)

    def show_text(self, text: str) -> None:
        """What is being typed is left alone if the text is the same."""
        if text != self._shown:
            self._shown = text
            self.setText(text)
            self.setCursorPosition(0)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() == Qt.FocusReason.MouseFocusReason:
            # The click that gave the focus is yet to place the cursor.
            QTimer.singleShot(0, self, self.selectAll)

    def _finish(self) -> None:
        typed = self.text()
        if typed != self._shown:
            # An edit that is refused leaves the old text.
            self.setText(self._shown)
            self.entered.emit(typed.strip())


class ParameterField(Entry):
    """Show a number with `show_number`. On `entered`, pass the text and what to do with the number to `edit`."""

    menu_opening = Signal(QMenu)
    """Others can add to the field's menu. `parameter` is what it holds."""

    def __init__(self, document: Document, unit: str = "", name: str = "") -> None:
        super().__init__()
        self._document, self.unit, self.name = document, unit, name
        """`name` is what a new parameter is offered as."""
        self.number: float | None = None
        self.setToolTip(TIP)

    @property
    def parameter(self) -> str:
        return "" if self.number is None else parameter_of(self.number, self.unit)[0]

    def show_number(self, number: float | None) -> None:
        self.number = number
        before, text = self._shown, "" if number is None else number_text(number, self.unit)
        self.show_text(text)
        if text != before:
            # A long name gives way to the value, which comes last.
            self.setCursorPosition(len(text))
            self.setToolTip(f"<p>{escape(text)}</p>{TIP}" if isinstance(number, Expression) else TIP)
        if (font := self.font()).italic() != isinstance(number, Expression):
            font.setItalic(isinstance(number, Expression))
            self.setFont(font)

    def edit(self, title: str, text: str, put: Callable[[Scene, float], Scene]) -> None:
        """As one undo step, together with any parameter that the text declares or sets."""
        self._document.edit(title, lambda scene: put(*typed_number(scene, text, self.unit, self.number or 0.0)))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        parameters = self._document.scene.storyboard.parameters
        if isinstance(self.number, Expression):
            for name in dict.fromkeys(NAME.findall(self.number.text)):
                menu.addAction(f"&Vary ${name}", partial(self._document.variation_wanted.emit, name))
            plain = figure(self.number, self.unit, 2 * DECIMALS)
            menu.addAction("Make It a Plain &Number", lambda: self.entered.emit(plain))
        else:
            name = self._free_name({each.name for each in parameters})
            vary = menu.addAction("&Vary It", partial(self._vary_as, name))
            if self.number is None:
                vary.setText("Type a Number to Vary It")
                vary.setEnabled(False)
            menu.addAction(f"Make It the &Parameter ${name}", lambda: self.entered.emit(f"${name}"))
        if names := [each.name for each in parameters if not isinstance(each.value, str | bool)]:
            existing = menu.addMenu("&Use a Parameter")
            for each in names[:MOST_OFFERED]:
                existing.addAction(f"${each}", partial(self.entered.emit, f"${each}"))
        self.menu_opening.emit(menu)
        menu.popup(event.globalPos())

    def _vary_as(self, name: str) -> None:
        self.entered.emit(f"${name}")
        if any(each.name == name for each in self._document.scene.storyboard.parameters):
            self._document.variation_wanted.emit(name)

    def _free_name(self, taken: set[str]) -> str:
        stem = "_".join(re.findall("[a-z0-9]+", self.name.lower())).lstrip("0123456789_") or "value"
        return next(name for n in range(1, len(taken) + 2) if (name := f"{stem}_{n}" if n > 1 else stem) not in taken)
