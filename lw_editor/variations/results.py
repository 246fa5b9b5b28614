"""The Results panel: a run's verdicts as they arrive, in a table and a plot."""

from PySide6.QtCore import QModelIndex, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QComboBox, QProgressBar, QPushButton, QSizePolicy, QSplitter, QTableView, QWidget

from lw_editor.panels.fields import choice, column, label, row, tipped
from lw_editor.variations.plot import Plot
from lw_editor.variations.runs import Runs
from lw_editor.variations.table import FINDING, MEASURES, Cases, Table

REFRESH_MS, NAME_PIXELS = 250, 130
WORDS = {"pass": "passed", "fail": "failed", "inconclusive": "inconclusive", "error": "not run"}
_SAMPLE_CELLS = {
    "adversary.actor": "pedestrian_000",
    "case": "00000",
    "result": "inconclusive",
    FINDING: "10: careful fails too",
    "scene": "n" * 24,
    "reason": "n" * 64,
    "notes": "n" * 40,
}
_CELL_PADDING = 14


class ResultsPanel(QWidget):
    chosen = Signal(int)
    """A row of the table, to play."""
    opened = Signal(int)
    """A row of the table, to open as a scene."""

    def __init__(self, runs: Runs) -> None:
        super().__init__()
        self._runs = runs
        self.cases = Cases(Table([], {}, by_scene=False), self)
        self.status = label()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.bar.setFixedWidth(120)
        self.stop = tipped(QPushButton("Stop"), "The results so far stay, and the same sweep goes on from them")
        self.report = tipped(QPushButton("Report"), "Open the report in a browser")
        self.save = tipped(QPushButton("Save…"), "Keep the table, the report and the cases in a folder")
        self.list, self.plot, self.across, self.up = QTableView(), Plot(), choice({}), choice({})
        self._lay_out()
        self._timer = QTimer(self, interval=REFRESH_MS, singleShot=True)
        self._timer.timeout.connect(self.refresh)
        runs.changed.connect(self._refresh_soon)
        runs.began.connect(self.refresh)
        self.stop.clicked.connect(runs.stop)
        self.report.clicked.connect(self._open_report)
        self.list.pressed.connect(self._choose)
        self.list.doubleClicked.connect(lambda index: self.opened.emit(int(self.cases.order[index.row()])))
        self.plot.picked.connect(self._pick)
        for box in (self.across, self.up):
            box.activated.connect(self._draw)

    def refresh(self) -> None:
        run, job = self._runs.run, self._runs.job
        if run is None:
            return
        if run.table is not self.cases.table:
            self._list(run.table)
        if len(self.cases.order) < run.table.count:
            self.cases.catch_up()
            self._draw()
        if run.is_finished and run.table.has_findings and self.list.isColumnHidden(run.table.columns.index(FINDING)):
            self.list.showColumn(finding := run.table.columns.index(FINDING))
            self.list.sortByColumn(finding, Qt.SortOrder.AscendingOrder)
        counts = {words: run.table.with_result(key, len(self.cases.order)).sum() for key, words in WORDS.items()}
        tally = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
        if job:
            state = (job.step or "Starting") + "…"
            self.bar.setValue(round(job.share * 1000))
        else:
            state = run.summary or "Click a case to play it." if run.is_finished else "Stopped."
        name = run.scene.name if run.scene else ""
        whose = name and f"{self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, NAME_PIXELS)}: "
        self.status.setText(f"{whose}{tally}. {state}" if tally else state)
        for widget in (self.bar, self.stop):
            widget.setVisible(job is not None)
        self.report.setVisible(run.is_finished)
        self.save.setVisible(run.is_finished and run.scene is not None)

    def _lay_out(self) -> None:
        self.list.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.list.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.list.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.list.setWordWrap(False)
        self.list.setTabKeyNavigation(False)
        self.list.setSortingEnabled(True)
        self.list.horizontalHeader().setHighlightSections(False)
        self.list.verticalHeader().hide()
        self.list.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        for box, tip in ((self.up, "Up the plot"), (self.across, "Across the plot")):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            tipped(box, tip)
        plotted, halves = QWidget(), QSplitter(childrenCollapsible=False)
        axes = row(self.up, label("over", "muted"), self.across, stretch=(1, 0, 1))
        column(plotted, axes, self.plot).setStretch(1, 1)
        halves.addWidget(self.list)
        halves.addWidget(plotted)
        halves.setSizes([600, 400])
        heading = row(self.status, self.bar, self.stop, self.report, self.save, stretch=(1, 0, 0, 0, 0))
        layout = column(self, heading, halves)
        layout.setContentsMargins(8, 2, 6, 2)
        layout.setStretch(1, 1)

    def _list(self, table: Table) -> None:
        before, self.cases, self.plot.current = self.cases, Cases(table, self), None
        self.list.setModel(self.cases)
        before.deleteLater()
        self.list.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.list.selectionModel().currentRowChanged.connect(self._choose)
        for number, name in enumerate(table.columns):
            self.list.showColumn(number)
            texts = table.title(name), _SAMPLE_CELLS.get(name, "0" * 6)
            self.list.setColumnWidth(number, max(map(self.fontMetrics().horizontalAdvance, texts)) + _CELL_PADDING)
        self.list.hideColumn(table.columns.index(FINDING))
        names = [*table.parameters, *(name for name in table.columns if name in MEASURES), "case"]
        for first, box in enumerate((self.across, self.up)):
            self._fill(box, table, names, first)
        self._draw()

    @staticmethod
    def _fill(box: QComboBox, table: Table, names: list[str], first: int) -> None:
        box.clear()
        for name in names:
            box.addItem(table.title(name), table.columns.index(name))
        box.setCurrentIndex(first)

    def _draw(self) -> None:
        self.plot.show_cases(self.cases.table, len(self.cases.order), self.across.currentData(), self.up.currentData())

    def _refresh_soon(self) -> None:
        if self._runs.job is None:
            self.refresh()
        elif not self._timer.isActive():
            self._timer.start()

    def _pick(self, table_row: int) -> None:
        index = self.cases.index(self.cases.place_of(table_row), 0)
        self.list.setCurrentIndex(index)
        self._choose(index)

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.plot.current = int(self.cases.order[index.row()])
            self.plot.update()
            self.chosen.emit(self.plot.current)

    def _open_report(self) -> None:
        if run := self._runs.run:
            QDesktopServices.openUrl(QUrl.fromLocalFile(run.folder / "report.html"))
