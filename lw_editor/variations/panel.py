"""The Vary panel: what is varied, who drives, and how many cases to run."""

import math
from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtWidgets import QInputDialog, QMenu, QPushButton, QSizePolicy, QWidget

from lw_core.scenarios.parameters import BUILT_IN
from lw_core.scenarios.sweeps.axes import DRIVER, MAX_CASES, vary
from lw_editor.commands import Actions
from lw_editor.document import Document
from lw_editor.logic.pages import below
from lw_editor.panels.fields import Number, button, choice, column, form, label, row, scrolled, tipped
from lw_editor.variations import variables
from lw_editor.variations.axis_form import AxisForm
from lw_editor.wording import counted

FIRST_CASES = 50
MOST_OFFERED = 40
SETTLE_MS = 20
HINT = (
    "Right-click a number in the Inspector or on a path, and choose Vary. Or select an actor, and add its place, speed"
    " or timing here.\n\nWith nothing varied, Search steers the selected actor at the ego, or whoever comes near."
)


class VariationsPanel(QWidget):
    added = Signal()

    def __init__(self, document: Document, actions: Actions) -> None:
        super().__init__()
        self._document = document
        self.forms: dict[str, AxisForm] = {}
        self.add = tipped(QPushButton("Add…"), "A parameter, the selected actor or a setting of the driver")
        self.driver = choice({name: name for name in BUILT_IN})
        self.driver.setEditable(True)
        self.driver.setCurrentText("careful")
        self.driver.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.driver.setToolTip("Who drives the ego. For a class of your own, type MODULE:NAME or FILE.py:NAME")
        self.cases = Number("", 1, MAX_CASES, 0, 10)
        self.cases.setValue(FIRST_CASES)
        self.cases.setToolTip("How many cases a sweep draws, and how many runs a search may take")
        self.sweep_button = button(actions["sweep_scene"], "Sweep", primary=True)
        self.search_button = button(actions["search_scene"], "Search")
        self._hint, self.note = label(HINT, "muted", wrap=True), label(style="muted", wrap=True)
        axes, listed, footer = QWidget(), QWidget(), QWidget()
        self._axes, upper, lower = column(axes), form(listed), form(footer)
        for widget in (axes, self._hint, self.note):
            upper.addRow(widget)
        lower.addRow("Driver", self.driver)
        lower.addRow("Cases", self.cases)
        lower.addRow(row(self.add, self.sweep_button, self.search_button))
        self._area = scrolled(listed)
        column(self, self._area, footer).setStretch(0, 1)
        self.add.clicked.connect(lambda: self.offer(below(self.add)))
        document.changed.connect(self._follow)
        document.refused.connect(self._follow)

    @property
    def ego(self) -> str:
        """Only the user sets this, because a name of the form MODULE:NAME runs code."""
        return self.driver.currentText().strip()

    @property
    def samples(self) -> int | None:
        """None where a sweep runs all combinations."""
        return None if self._combinations else self.budget

    @property
    def budget(self) -> int:
        return round(self.cases.value())

    def vary(self, name: str) -> None:
        """Give it a range about its present value, unless it has one, and go to that."""
        if name not in self._document.scene.variations:
            title = f"Vary {variables.variable(self._document.scene, name).name}"
            self._document.edit(title, lambda scene: vary(scene, {name: variables.first_distribution(scene, name)}))
        if name in self._document.scene.variations:
            self.added.emit()
            self._follow()
            axis = self.forms[name]
            first = next((each for each in axis.fields.values() if each.isVisible()), self.add)
            first.setFocus(Qt.FocusReason.TabFocusReason)
            # The new form has yet to be laid out.
            QTimer.singleShot(SETTLE_MS, axis, partial(self._area.ensureWidgetVisible, axis))

    def offer(self, position: QPoint) -> None:
        self._document.show_offer(None)
        scene, actor, menu = self._document.scene, self._document.actor, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if not actor:
            menu.addAction("Select an Actor to Vary It").setEnabled(False)
        self.add_changes(menu)
        self._list(menu, variables.own_parameters(scene))
        self._list(menu, variables.driver_settings(self.ego))
        if self.ego not in BUILT_IN:
            menu.addAction("Vary a Setting of the Driver…", self._ask_for_a_setting)
        menu.popup(position)

    def add_changes(self, menu: QMenu) -> None:
        """Those of the selected actor."""
        if actor := self._document.actor:
            self._list(menu, variables.actor_changes(self._document.scene, actor))

    def showEvent(self, event: object) -> None:
        self._follow()

    @property
    def _combinations(self) -> int:
        """0 if a range has no steps."""
        return math.prod(getattr(each, "count", None) or 0 for each in self._document.scene.variations.values())

    def _list(self, menu: QMenu, offered: variables.Variables) -> None:
        menu.addSeparator()
        menu.setToolTipsVisible(True)
        for name, each in list(offered.items())[:MOST_OFFERED]:
            menu.addAction(f"Vary {each.name.replace('&', '&&')}", partial(self.vary, name)).setToolTip(each.meaning)

    def _ask_for_a_setting(self) -> None:
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Vary")
        dialog.setLabelText("A keyword argument of the driver's class:")
        dialog.textValueSelected.connect(lambda name: self.vary(DRIVER + name.strip()) if name.strip() else None)
        dialog.open()

    def _follow(self) -> None:
        scene = self._document.scene
        if not self.isVisible():
            return
        for name in self.forms.keys() - scene.variations.keys():
            # Its own button may be what asked for this, so it is deleted only once that has returned.
            self.forms[name].hide()
            self.forms.pop(name).deleteLater()
        for name in scene.variations:
            if name not in self.forms:
                self.forms[name] = AxisForm(self._document, name)
                self._axes.addWidget(self.forms[name])
                self.forms[name].show()
            self.forms[name].refresh()
        self._hint.setVisible(not scene.variations)
        is_grid = scene.variations and self._combinations
        self.note.setText(f"A sweep runs all {counted(self._combinations, 'combination')}." if is_grid else "")
