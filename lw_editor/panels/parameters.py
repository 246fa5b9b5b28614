"""The storyboard's parameters, each with its value."""

from functools import partial

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtCore import QPersistentModelIndex as Persistent
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTableView

from lw_core.scene.story_edits import set_parameters
from lw_core.scene.storyboard.parameters import as_text
from lw_core.scene.storyboard.story import Parameter
from lw_core.scene.storyboard.units import figure
from lw_core.scene.typed_numbers import DECIMALS
from lw_editor.document import Document
from lw_editor.logic.captions import units_in_use

Role = Qt.ItemDataRole
Flag = Qt.ItemFlag
MOST_IN_VIEW = 10


class _Rows(QAbstractTableModel):
    def __init__(self, document: Document, parent: QTableView) -> None:
        super().__init__(parent)
        self._document = document
        self.parameters: tuple[Parameter, ...] = ()
        self._units: tuple[object, dict[str, str]] = None, {}

    def rowCount(self, parent: QModelIndex | Persistent | None = None) -> int:
        return len(self.parameters)

    def columnCount(self, parent: QModelIndex | Persistent | None = None) -> int:
        return 2

    def data(self, index: QModelIndex | Persistent, role: int = Role.DisplayRole) -> object:
        name, value = self.parameters[index.row()].name, self.parameters[index.row()].value
        if role not in (Role.DisplayRole, Role.EditRole):
            return None
        if not index.column():
            return f"${name}"
        if role == Role.EditRole:
            return getattr(value, "text", None) or as_text(value)
        if isinstance(value, str | bool):
            return as_text(value)
        if self._units[0] is not (storyboard := self._document.scene.storyboard):
            self._units = storyboard, units_in_use(storyboard)
        return f"{figure(value, '', DECIMALS)} {self._units[1].get(name, '')}".rstrip()

    def flags(self, index: QModelIndex | Persistent) -> Flag:
        if self.parameters[index.row()].fixed:
            return Flag.NoItemFlags
        return Flag.ItemIsEnabled | Flag.ItemIsEditable if index.column() else Flag.ItemIsEnabled

    def setData(self, index: QModelIndex | Persistent, value: object, role: int = Role.EditRole) -> bool:
        parameter, text = self.parameters[index.row()], str(value).strip()
        if text != self.data(index, Role.EditRole):
            is_number = parameter.type == "double" and "$" not in text
            values = {parameter.name: text.replace(",", ".") if is_number else text}
            self._document.edit(f"Set ${parameter.name}", partial(set_parameters, values=values))
        return True


class ParameterList(QTableView):
    """One that import used up is greyed."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._rows = document, _Rows(document, self)
        self.setModel(self._rows)
        self.setEditTriggers(QTableView.EditTrigger.CurrentChanged | QTableView.EditTrigger.DoubleClicked)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(1, 92)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(0)
        self.clicked.connect(self._open)

    def refresh(self) -> None:
        old, new = self._rows.parameters, self._document.scene.storyboard.parameters
        if len(old) != len(new):
            self._rows.beginResetModel()
            self._rows.parameters = new
            self._rows.endResetModel()
            self.setFixedHeight(min(len(new), MOST_IN_VIEW) * self.verticalHeader().defaultSectionSize())
        self._rows.parameters = new
        self.viewport().update()

    def _open(self, index: QModelIndex) -> None:
        if self.state() != QTableView.State.EditingState and index.flags() & Flag.ItemIsEditable:
            self.edit(index)
