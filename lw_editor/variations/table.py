"""A run's rows as arrays, which a worker fills while the window reads them, and the model that lists them."""

import html
from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from lw_core.scenarios.parameters import METRICS
from lw_editor.theme import FAULT, GOOD, STALE

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
COLOURS = {"fail": FAULT, "error": "#8f949c", "inconclusive": STALE, "pass": GOOD}
MEASURES = {"impact_speed": ("Impact", "m/s"), **METRICS, "collision_time": ("Collision at", "s")}
FINDING = "finding"
"""The column in which a search ranks its distinct failures."""
_FIRST = ("min_distance", "impact_speed", "min_ttc", "reason")
_LAST = ("min_thw", "max_drac", "min_pet", "ttc_at_first_sight", "collision_time", "at_fault", "flags", "notes", "seed")
_TOP = QModelIndex()
_ROLES = _DISPLAY, _COLOUR, _TIP = int(Role.DisplayRole), int(Role.ForegroundRole), int(Role.ToolTipRole)
"""A view asks for seven roles of every cell, and an enum's member is slow to look up."""


class Table:
    """A cell is a number, or else one of `words`. Only rows below `count` are read."""

    def __init__(self, parameters: Sequence[str], units: Mapping[str, str], *, by_scene: bool) -> None:
        self.parameters = [*parameters]
        self.columns = ["case", "result", FINDING, *["scene"] * by_scene, *parameters, *_FIRST, *_LAST]
        self._units = units
        self.words = ["", *COLOURS]
        self.numbers = np.empty((64, len(self.columns)))
        self.codes = np.empty(self.numbers.shape, np.int32)
        self.count, self.has_findings = 0, False
        self._code_of = {word: code for code, word in enumerate(self.words)}

    def add(self, cells: Mapping[str, float | str]) -> None:
        if self.count == len(self.numbers):
            self.numbers, self.codes = np.tile(self.numbers, (2, 1)), np.tile(self.codes, (2, 1))
        values = [cells.get(name, "") for name in self.columns]
        self.numbers[self.count] = [np.nan if isinstance(value, str) else value for value in values]
        self.codes[self.count] = [self._code(value) if isinstance(value, str) else 0 for value in values]
        self.count += 1

    def mark(self, case: int, finding: str) -> None:
        is_it = self.numbers[: self.count, 0] == case
        self.codes[: self.count][is_it, self.columns.index(FINDING)] = self._code(finding)
        self.has_findings = True

    def title(self, name: str) -> str:
        """A parameter goes without its actor where that is enough to tell it from the others."""
        title, unit = MEASURES.get(name) or (name.replace("_", " ").capitalize(), self._units.get(name, ""))
        if name in self.parameters:
            ends = [each.rpartition(".")[2] for each in self.parameters]
            title = end if ends.count(end := name.rpartition(".")[2]) == 1 else name
        return f"{title} ({unit})" if unit else title

    def text(self, row: int, column: int) -> str:
        number = self.numbers[row, column]
        return self.words[self.codes[row, column]] if np.isnan(number) else f"{number:.10g}"

    def case(self, row: int) -> int:
        return int(self.numbers[row, 0])

    def with_result(self, result: str, count: int) -> np.ndarray:
        return self.codes[:count, 1] == self._code_of[result]

    def _code(self, word: str) -> int:
        if word not in self._code_of:
            self._code_of[word] = len(self.words)
            self.words.append(word)
        return self._code_of[word]


class Cases(QAbstractTableModel):
    """It sorts by itself: a proxy would call into Python for every comparison."""

    def __init__(self, table: Table, parent: QObject) -> None:
        super().__init__(parent)
        self.table = table
        self.order = np.empty(0, int)
        """The table's row at each place in the list."""
        self._sorting = 0, Qt.SortOrder.AscendingOrder

    def catch_up(self) -> None:
        if (count := self.table.count) > (before := len(self.order)):
            self.beginInsertRows(_TOP, before, count - 1)
            self.order = np.concatenate([self.order, np.arange(before, count)])
            self.endInsertRows()
            self.sort(*self._sorting)

    def place_of(self, row: int) -> int:
        return int(np.argmax(self.order == row))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Words are grouped in the order in which they first came, and results from the worst. Empty cells are last."""
        self._sorting, count = (column, order), len(self.order)
        codes, numbers = self.table.codes[:count, column], self.table.numbers[:count, column]
        keys = np.where(codes > 0, codes, numbers) * (-1 if order == Qt.SortOrder.DescendingOrder else 1)
        self.layoutAboutToBeChanged.emit()
        held = self.persistentIndexList()
        rows = [self.order[index.row()] for index in held]
        self.order = np.argsort(keys, kind="stable")
        places = {row: self.place_of(row) for row in set(rows)}
        moved = [self.index(places[row], index.column()) for row, index in zip(rows, held, strict=True)]
        self.changePersistentIndexList(held, moved)
        self.layoutChanged.emit()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.table.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> str | None:
        is_title = role == _DISPLAY and orientation == Qt.Orientation.Horizontal
        return self.table.title(self.table.columns[section]) if is_title else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | QColor | None:
        if role not in _ROLES:
            return None
        text = self.table.text(self.order[index.row()], index.column())
        if role == _COLOUR:
            return QColor(COLOURS[text]) if index.column() == 1 and text in COLOURS else None
        return text if role == _DISPLAY else f"<p>{html.escape(text)}</p>" if " " in text else None
