"""The fields of one varied number: a range, steps, a normal distribution or a list."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import Parameter
from lw_core.scenarios.sweeps.axes import Axis, vary
from lw_core.scenarios.sweeps.table import value_text
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.distributions import Distribution, Normal, Range, Values
from lw_core.scene.storyboard.units import unit_of
from lw_core.scene.typed_numbers import typed_quantity
from lw_editor.document import Document
from lw_editor.panels.fields import choice, column, label, row, small_button
from lw_editor.panels.parameter_field import Entry
from lw_editor.variations.variables import is_unused, variable
from lw_editor.wording import capitalised

KINDS = ("Range", "Steps", "Normal", "List")
FIRST_STEPS = 5
DECIMALS = 9
"""Of what is worked out from typed numbers, which hides the rounding of floats."""
DEVIATIONS = 4
"""So many of a new normal distribution's deviations span the range that it replaces."""
_TIPS = {
    "low": "The least value",
    "high": "The greatest value",
    "count": "How many evenly spaced values",
    "mean": "The mean",
    "deviation": "The standard deviation",
    "values": "Such as 10, 20, 30. With decimal commas: 1,5; 2,5",
}


class AxisForm(QWidget):
    def __init__(self, document: Document, name: str) -> None:
        super().__init__()
        self._document, self.name = document, name
        self.title, self.kind = label(style="title", wrap=True), choice({kind: kind for kind in KINDS})
        self.title.setMinimumWidth(1)
        self.kind.setPlaceholderText("Other")
        self.kind.setToolTip("Any value in a range, evenly spaced steps, a normal distribution, or a list")
        self.remove = small_button("close", "Stop varying it")
        self.fields = fields = {key: Entry() for key in _TIPS}
        self._unit, self._times = label(style="muted"), label("in", "muted")
        ends = fields["low"], label("to", "muted"), fields["high"], self._unit, self._times, fields["count"]
        self._ends = row(*ends, stretch=(2, 0, 2, 0, 0, 1))
        curve = label("Mean", "muted"), fields["mean"], label("±", "muted"), fields["deviation"]
        self._curve = row(*curve, stretch=(0, 1, 0, 1))
        heading = row(self.title, self.kind, self.remove, stretch=(1, 0, 0))
        column(self, heading, self._ends, self._curve, fields["values"]).setContentsMargins(0, 2, 0, 6)
        for key, field in fields.items():
            field.setToolTip(_TIPS[key])
            field.entered.connect(partial(self._type, key))
        self.kind.activated.connect(lambda: self._change(partial(_as_kind, self.kind.currentData())))
        self.remove.clicked.connect(lambda: self._change(lambda _: None))

    def refresh(self) -> None:
        scene = self._document.scene
        distribution = scene.variations[self.name]
        self._variable = each = variable(scene, self.name)
        kind = _kind_of(distribution)
        title = each.name if each.name == self.name else capitalised(each.name)
        self.title.setText(title + ": nothing uses it" * is_unused(scene, self.name))
        self.title.setToolTip(each.meaning)
        self._unit.setText(each.unit)
        self.kind.setCurrentIndex(self.kind.findData(kind))
        self._ends.setVisible(kind in ("Range", "Steps", "Normal"))
        self._curve.setVisible(kind == "Normal")
        self._times.setVisible(kind == "Steps")
        self.fields["count"].setVisible(kind == "Steps")
        self.fields["values"].setVisible(kind == "List")
        for key, field in self.fields.items():
            value = getattr(distribution, key, None)
            listed = value if isinstance(value, tuple) else () if value is None else (value,)
            field.show_text(", ".join(map(value_text, listed)))

    def _type(self, key: str, text: str) -> None:
        self._change(partial(_typed, self._variable, key, text))

    def _change(self, change: Callable[[Distribution], Distribution | None]) -> None:
        def edit(scene: Scene) -> Scene:
            return vary(scene, {self.name: change(scene.variations[self.name])})

        self._document.edit(f"Vary {self._variable.name}", edit)


def _kind_of(distribution: Distribution) -> str | None:
    """None for those that only a file or Python can set."""
    if isinstance(distribution, Range):
        return "Steps" if distribution.count else "Range"
    if isinstance(distribution, Normal):
        return None if distribution.log else "Normal"
    return "List" if isinstance(distribution, Values) and not distribution.weights else None


def _as_kind(kind: str, distribution: Distribution) -> Distribution:
    if kind == _kind_of(distribution):
        return distribution
    if (bounds := Axis("", distribution).bounds) is None:
        raise LatentWorldError("only a list can hold values that are not numbers")
    low, high = bounds[0], bounds[1] if bounds[1] > bounds[0] else bounds[0] + 1
    if kind == "Normal":
        return Normal((low + high) / 2, (high - low) / DEVIATIONS, low, high)
    if kind == "List":
        return Values((low, (low + high) / 2, high))
    return Range(low, high, FIRST_STEPS if kind == "Steps" else None)


def _typed(each: Parameter, key: str, text: str, distribution: Distribution) -> Distribution:
    def number(word: str) -> float:
        return round(typed_quantity(word, each.unit) * unit_of(each.unit).per_base, DECIMALS)

    if not isinstance(distribution, Range | Normal):
        are_numbers = not each.choices and not isinstance(each.default, str | bool)
        separator = ";" if ";" in text else r",|\s+(?=[-+.\d])" if are_numbers else ","
        words = [word.strip() for word in re.split(separator, text) if word.strip()]
        return Values(tuple(dict.fromkeys(map(number, words) if are_numbers else words)))
    if isinstance(distribution, Normal):
        return replace(distribution, **{key: None if key in ("low", "high") and not text else number(text)})  # type: ignore[arg-type]
    if key == "count":
        if not text.isdecimal() or not 2 <= float(text) < 1e9:
            raise LatentWorldError("steps take a whole number of values, from 2")
        return replace(distribution, count=int(text))
    # One end is typed before the other, so an end that passes the other takes it along.
    value, low, high = number(text), distribution.low, distribution.high
    if key == "low":
        carried = min(round(value + high - low, DECIMALS), each.high)
        return replace(distribution, low=value, high=high if value < high else max(carried, value))
    carried = max(round(value - high + low, DECIMALS), each.low)
    return replace(distribution, high=value, low=low if value > low else min(carried, value))
