"""The table of drivers compared."""

import html
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTableView, QVBoxLayout, QWidget

from lw_editor.panels.fields import label

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_TOP = QModelIndex()
WIDEST = 420
"""Pixels of a column. A cell's tool tip has its whole text."""


class Rows(QAbstractTableModel):
    """Text whose first row is the header."""

    def __init__(self, rows: list[list[str]], parent: QWidget) -> None:
        super().__init__(parent)
        self._header, *self._rows = rows

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self._rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self._header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> str | None:
        return self._header[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        text = self._rows[index.row()][index.column()]
        if role == Role.ToolTipRole and " " in text:
            return f"<p>{html.escape(text)}</p>"
        return text if role == Role.DisplayRole else None


class ScoresDialog(QDialog):
    def __init__(self, scores: dict[str, Any], parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Drivers over {scores['scenarios']} scenarios")
        rows, note = _rows_of(scores), "\n".join(f"{name}: {text}" for name, text in scores["definitions"].items())
        self.rows = Rows(rows, self)
        self.table = QTableView()
        self.table.setModel(self.rows)
        self.table.verticalHeader().hide()
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.horizontalHeader().setResizeContentsPrecision(50)
        self.table.setWordWrap(False)
        for column in range(len(rows[0])):
            self.table.resizeColumnToContents(column)
            self.table.setColumnWidth(column, min(self.table.columnWidth(column), WIDEST))
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table, 1)
        layout.addWidget(label(note, "muted", wrap=True))
        layout.addWidget(self.buttons)
        self.resize(900, 680)


def _rows_of(scores: dict[str, Any]) -> list[list[str]]:
    drivers = scores["drivers"]
    rows = [
        [name, *("undefined" if row[name] is None else f"{row[name]:.3f}" for row in drivers.values())]
        for name in drivers["careful"]
    ]
    for number, verdicts in enumerate(zip(*scores["verdicts"].values(), strict=True), 1):
        rows.append([f"scenario {number}", *(f"{each['result']}: {each['reason']}" for each in verdicts)])
    return [["", *drivers], *rows]
