"""The list of actors."""

from functools import cache

from PySide6.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from PySide6.QtCore import QPersistentModelIndex as Persistent
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView

from lw_core.scene.actor import Actor
from lw_editor.document import Selection
from lw_editor.panels.fields import swatch
from lw_editor.theme import STALE
from lw_editor.viewport.view import Viewport
from lw_editor.wording import actor_name, actor_state

Role = Qt.ItemDataRole


class _Rows(QAbstractTableModel):
    def __init__(self, view: Viewport, parent: QTableView) -> None:
        super().__init__(parent)
        self.actors: list[Actor] = []
        self._view = view
        self._swatch = cache(lambda *rgb: swatch(QColor(*rgb)))

    def rowCount(self, parent: QModelIndex | Persistent | None = None) -> int:
        return len(self.actors)

    def columnCount(self, parent: QModelIndex | Persistent | None = None) -> int:
        return 2

    def data(self, index: QModelIndex | Persistent, role: int = Role.DisplayRole) -> object:
        actor, look = self.actors[index.row()], self._view.look
        if role == Role.DisplayRole:
            # Beside a name there is room for one word.
            return actor_state(actor).rpartition(", ")[2] if index.column() else actor_name(actor)
        if role == Role.DecorationRole and not index.column():
            return self._swatch(*look.actor_colour(actor).tolist())
        if role == Role.ForegroundRole and index.column():
            return QColor(STALE if actor.stale else look.theme.muted)
        return None


class ActorList(QTableView):
    def __init__(self, view: Viewport) -> None:
        super().__init__()
        self._view, self._document = view, view.document
        self._rows = _Rows(view, self)
        self._shown: Selection | None = None
        self._following = False
        self.setModel(self._rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.selectionModel().selectionChanged.connect(self._choose)
        self.doubleClicked.connect(self._go_to)
        self._document.changed.connect(self._list)
        self._document.shown_changed.connect(self._follow)
        view.look_changed.connect(self.viewport().update)

    def _list(self) -> None:
        self._rows.beginResetModel()
        self._rows.actors = [actor for _, actor in sorted(self._document.scene.actors.items())]
        self._rows.endResetModel()
        self._shown = None

    def _follow(self) -> None:
        selection = self._document.selection
        if selection == self._shown:
            return
        self._shown, rows = selection, QItemSelection()
        for row, actor in enumerate(self._rows.actors):
            if actor.id in selection.actors:
                rows.select(self._rows.index(row, 0), self._rows.index(row, 1))
        self._following = True
        self.selectionModel().select(rows, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._following = False
        if len(selection.actors) == 1 and rows.count():
            self.scrollTo(rows.indexes()[0])

    def _choose(self) -> None:
        if not self._following:
            self._shown = Selection.of(*(self._rows.actors[i.row()].id for i in self.selectionModel().selectedRows()))
            self._document.select(self._shown)

    def _go_to(self, index: QModelIndex) -> None:
        track = self._rows.actors[index.row()].track
        if track.at(self._document.step) is None:
            self._view.playback.go_to(track.start)
        self._view.focus()
