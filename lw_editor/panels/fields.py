"""The input fields, labels and buttons that the panels and dialogs share."""

from collections.abc import Mapping
from functools import cache
from typing import TypeVar

from PySide6.QtCore import QLocale, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPixmap, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from lw_editor.commands import plain
from lw_editor.theme import icon

Widget = TypeVar("Widget", bound=QWidget)
DENSITIES = {"Any": None, "None": 0.0, "Light": 0.25, "Medium": 0.55, "Dense": 0.9}


class Number(QDoubleSpinBox):
    """A number with a unit. A decimal comma and a decimal point both work, whatever the locale."""

    def __init__(self, unit: str, low: float, high: float, decimals: int = 1, step: float = 1.0) -> None:
        super().__init__()
        self.setLocale(QLocale.c())
        self.setDecimals(decimals)
        self.setRange(low, high)
        self.setSingleStep(step)
        self.setSuffix(unit if unit in ("", "°") else f" {unit}")
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(64)

    def show_shared(self, values: list[float]) -> None:
        """Of several things at once, which reads "mixed" unless they agree."""
        agree = max(values) - min(values) < 0.1 ** self.decimals() / 2
        self.setSpecialValueText("" if agree else "mixed")
        self.show_value(values[0] if agree else self.minimum())

    def show_value(self, value: float) -> None:
        """Set it without a signal, and without disturbing what is being typed if the value is the same."""
        if round(value, self.decimals()) != self.value():
            with QSignalBlocker(self):
                self.setValue(value)

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        return super().validate(text.replace(",", "."), position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling a panel must not edit the fields that pass under the pointer."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Wish(Number):
    """A number that can be left open, by emptying the field or stepping below its least value."""

    def __init__(self, unit: str, low: float, high: float, decimals: int, step: float, open_: str = "Any") -> None:
        super().__init__(unit, 0, high, decimals, step)
        self._least = low
        self.setSpecialValueText(open_)

    @property
    def wish(self) -> float | None:
        return self.value() or None

    def stepBy(self, steps: int) -> None:
        value = self.value() + steps * self.singleStep()
        self.setValue(value if value >= self._least else self._least if steps > 0 else 0)

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        if not text.removesuffix(self.suffix()).strip():
            return QValidator.State.Acceptable, text, position
        return super().validate(text, position)

    def valueFromText(self, text: str) -> float:
        return super().valueFromText(text) if text.removesuffix(self.suffix()).strip() else 0.0


class Choice(QComboBox):
    picked = Signal()
    """Its list has closed, and it would take the next keys for text."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def hidePopup(self) -> None:
        was_open = self.view().isVisible()
        super().hidePopup()
        if was_open and self.isEditable():
            self.picked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Each choice can be an edit, so the wheel is left to scroll the panel."""
        event.ignore()


class Page(QWidget):
    """A part of the Inspector that shows while it is wanted."""

    footnote: tuple[str, str] | None = None
    """A text and its style, which stay in view however the page is scrolled."""

    def wanted(self) -> bool:
        raise NotImplementedError

    def refresh(self) -> None:
        """Called whenever what is shown has changed."""


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """Shows text as it is, never as markup. `style` is a name in the theme's style sheet."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    if wrap:
        # One long word, such as an imported name, must not widen a panel.
        widget.setMinimumWidth(1)
    return widget


def set_style(widget: QWidget, style: str) -> None:
    if widget.objectName() != style:
        widget.setObjectName(style)
        widget.style().polish(widget)


@cache
def small_icon(name: str) -> QIcon:
    """In a grey that suits both themes."""
    return icon(name, "#8f949c")


def small_button(symbol: str, tip: str) -> QToolButton:
    widget = tipped(QToolButton(), tip)
    widget.setIcon(small_icon(symbol))
    widget.setObjectName("small")
    return widget


def choice(options: Mapping[str, object]) -> QComboBox:
    box = Choice()
    for text, value in options.items():
        box.addItem(text, value)
    return box


def tipped(widget: Widget, tip: str) -> Widget:
    """With a tool tip, and with no focus from a click, which leaves the keys with the viewport."""
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def button(action: QAction, text: str = "", *, primary: bool = False) -> QPushButton:
    widget = tipped(QPushButton(text or plain(action.text())), action.toolTip())
    widget.setObjectName("primary" if primary else "")
    widget.setEnabled(action.isEnabled())
    widget.clicked.connect(action.trigger)
    action.enabledChanged.connect(widget.setEnabled)
    return widget


def tick(action: QAction, text: str = "") -> QCheckBox:
    widget = tipped(QCheckBox(text or plain(action.text())), action.toolTip())
    widget.setChecked(action.isChecked())
    widget.clicked.connect(action.trigger)
    action.toggled.connect(widget.setChecked)
    return widget


def tool(action: QAction) -> QToolButton:
    widget = QToolButton()
    widget.setDefaultAction(action)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def row(*widgets: QWidget, stretch: tuple[int, ...] = ()) -> QWidget:
    """Side by side, in equal shares unless `stretch` gives each one's."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget, share in zip(widgets, stretch or [1] * len(widgets), strict=True):
        layout.addWidget(widget, share)
    return holder


def column(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def form(parent: QWidget) -> QFormLayout:
    layout = QFormLayout(parent)
    layout.setContentsMargins(10, 4, 10, 6)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def scrolled(widget: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(widget)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setFrameShape(QFrame.Shape.NoFrame)
    return area


def swatch(colour: QColor) -> QIcon:
    picture = QPixmap(32, 32)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(128, 128, 128, 120))
        painter.setBrush(colour)
        painter.drawRoundedRect(5, 5, 22, 22, 5, 5)
    square = QIcon(picture)
    square.addPixmap(picture, QIcon.Mode.Selected)
    return square
