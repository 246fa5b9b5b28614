"""Tables of results: drivers compared, and a sweep's cases, any of which opens in the window."""

import csv
import html
from collections import Counter
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSortFilterProxyModel,
    Qt,
    QUrl,
    Signal,
)
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTableView, QVBoxLayout, QWidget

from lw_core.errors import LatentWorldError
from lw_core.formats.reading import read_limited, reading
from lw_editor.panels.fields import label

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_TOP = QModelIndex()
RESULTS = {"pass": "passed", "fail": "failed", "inconclusive": "inconclusive", "error": "not run"}
WIDEST = 420
"""Pixels of a column. A cell's tool tip has its whole text."""


class Rows(QAbstractTableModel):
    """Text whose first row is the header. Cells that are numbers sort as numbers."""

    def __init__(self, rows: list[list[str]], parent: QWidget) -> None:
        super().__init__(parent)
        self._header, *self._rows = rows

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self._rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self._header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> str | None:
        return self._header[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | float | None:
        text = self._rows[index.row()][index.column()]
        if role == Role.UserRole:
            return float(text) if text.lstrip("-").replace(".", "", 1).isdecimal() else text or float("inf")
        if role == Role.ToolTipRole and " " in text:
            return f"<p>{html.escape(text)}</p>"
        return text if role == Role.DisplayRole else None


class _TableDialog(QDialog):
    def __init__(self, title: str, rows: list[list[str]], note: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.rows = QSortFilterProxyModel(self, sortRole=Role.UserRole)
        self.rows.setSourceModel(Rows(rows, self))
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


class ScoresDialog(_TableDialog):
    def __init__(self, scores: dict[str, Any], parent: QWidget) -> None:
        drivers = scores["drivers"]
        rows = [
            [name, *("undefined" if row[name] is None else f"{row[name]:.3f}" for row in drivers.values())]
            for name in drivers["careful"]
        ]
        for number, verdicts in enumerate(zip(*scores["verdicts"].values(), strict=True), 1):
            rows.append([f"scenario {number}", *(f"{each['result']}: {each['reason']}" for each in verdicts)])
        note = "\n".join(f"{name}: {text}" for name, text in scores["definitions"].items())
        super().__init__(f"Drivers over {scores['scenarios']} scenarios", [["", *drivers], *rows], note, parent)


class SweepDialog(_TableDialog):
    chosen = Signal(int)
    """A case's number."""

    def __init__(self, path: Path, rows: list[list[str]], parent: QWidget) -> None:
        results = Counter(row[rows[0].index("result")] for row in rows[1:])
        counts = ", ".join(f"{results[result]} {words}" for result, words in RESULTS.items())
        super().__init__(path.parent.name, rows, f"{counts}. Double-click a case to open it.", parent)
        self._folder = path.parent
        self.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.table.setSortingEnabled(True)
        self.table.activated.connect(self._open)
        report = self.buttons.addButton("Report", QDialogButtonBox.ButtonRole.ActionRole)
        report.setAutoDefault(False)
        report.clicked.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(self._folder / "report.html")))

    def _open(self, index: QModelIndex) -> None:
        if (case := index.siblingAtColumn(0).data()).isdecimal():
            self.chosen.emit(int(case))


def read_results(path: Path) -> list[list[str]]:
    with reading(path):
        try:
            rows = list(csv.reader(read_limited(path).decode("utf-8-sig").splitlines(keepends=True)))
        except csv.Error as error:
            raise ValueError(error) from error
    if not rows or rows[0][-1:] != ["file"] or "result" not in rows[0] or len({len(row) for row in rows}) > 1:
        raise LatentWorldError(f"{path} is not the results.csv that a sweep wrote")
    return rows
