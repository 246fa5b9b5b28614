"""The help sheet of mouse gestures and keys."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from lw_editor.commands import MENUS, MOUSE, commands_in, key_names, plain
from lw_editor.panels.fields import label, scrolled

COLUMNS = (("Mouse", "File", "Play"), ("Edit", "Actor", "Scenario"), ("Generate", "View", "Help"))


def sections() -> dict[str, Iterable[tuple[str, str]]]:
    keyed = {
        plain(menu.text): [(plain(each.text), " or ".join(key_names(each))) for each in commands_in(menu) if each.keys]
        for menu in MENUS
    }
    return {"Mouse": MOUSE, **keyed}


class ShortcutSheet(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Mouse and Keys")
        sheet, rows = QWidget(), sections()
        columns = QHBoxLayout(sheet)
        columns.setSpacing(32)
        for titles in COLUMNS:
            grid = QGridLayout()
            grid.setHorizontalSpacing(14)
            grid.setVerticalSpacing(2)
            for title in titles:
                grid.setRowMinimumHeight(grid.rowCount(), 6)
                grid.addWidget(label(title, "title"), grid.rowCount(), 0)
                for what, how in rows[title]:
                    place = grid.rowCount()
                    grid.addWidget(label(what), place, 0)
                    grid.addWidget(label(how, "muted"), place, 1)
            grid.setRowStretch(grid.rowCount(), 1)
            columns.addLayout(grid)
        layout = QVBoxLayout(self)
        layout.addWidget(scrolled(sheet))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        layout.addWidget(buttons)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(sheet.sizeHint().width() + 48, min(sheet.sizeHint().height() + 72, 680))
