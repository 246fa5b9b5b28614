"""A template's parameters beside what they achieve, the ego's driver, and what can be asked of the selected actor."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QLabel, QMenu, QSizePolicy, QWidget

from lw_core.scenarios.parameters import BUILT_IN, TEMPLATES, Parameter, impact_note
from lw_core.scene.scenario import Scenario, Setting
from lw_core.scene.storyboard.ego_triggers import TRIGGERS, trigger_of
from lw_editor.commands import Actions
from lw_editor.document import Document
from lw_editor.live_metrics import LiveMetrics
from lw_editor.panels.fields import Number, button, choice, form, label, row, tool
from lw_editor.panels.parameters import ParameterList
from lw_editor.scenarios import Scenarios
from lw_editor.wording import sentence

AUTO = "auto"


class ScenarioPanel(QWidget):
    def __init__(self, document: Document, scenarios: Scenarios, live_metrics: LiveMetrics, actions: Actions) -> None:
        super().__init__()
        self._document, self._scenarios, self._live_metrics = document, scenarios, live_metrics
        self._scenario: Scenario | None = None
        self._has_storyboard = False
        self.fields: dict[str, Number | QComboBox] = {}
        self.achieved: dict[str, QLabel] = {}
        self.template = choice({name: name for name in TEMPLATES})
        self.template.setPlaceholderText("None")
        self.own_parameters, self._own_heading = ParameterList(document), label("Its parameters", "heading")
        self._template_note = label(style="muted", wrap=True)
        self.driver = choice({name: name for name in BUILT_IN})
        self.driver.setEditable(True)
        for box in (self.template, self.driver):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.driver.setToolTip("Who drives the ego. For a class of your own, type MODULE:NAME or FILE.py:NAME")
        self.note = label(style="muted", wrap=True)
        self.trigger = choice({"None": None, "Time": "time", "Distance": "distance", "TTC": "ttc"})
        self.trigger.setToolTip("What starts the selected actor's action at the next Drive")
        self.trigger_value = Number("", 0, 1000, 2, 0.5)
        self.ttc = Number("s", 0, 5, 1, 0.1)
        self.ttc.setValue(1.0)
        self.ttc.setButtonSymbols(Number.ButtonSymbols.NoButtons)
        self.ttc.setMinimumWidth(44)
        self.ttc.setToolTip("The least TTC that the selected actor should have to the ego. 0 is a collision")
        self.apply_button, self.drive_button = (
            button(actions["template"], "Apply"),
            button(actions["closed_loop"], "Drive"),
        )
        self.critical_button = button(actions["critical"], "Make it critical")
        self._parameters, self._buttons = QWidget(), row(self.apply_button, button(actions["untemplate"], "Remove"))
        self._rows = form(self._parameters)
        self._rows.setContentsMargins(0, 0, 0, 0)
        layout = form(self)
        layout.addRow("Template", row(self.template, tool(actions["library"]), stretch=(1, 0)))
        for widget in (self._parameters, self._template_note, self._buttons, self._own_heading, self.own_parameters):
            layout.addRow(widget)
        layout.addRow(self.note)
        layout.addRow("Driver", row(self.driver, self.drive_button, stretch=(1, 0)))
        layout.addRow(label("Selected actor", "heading"))
        layout.addRow("Trigger", row(self.trigger, self.trigger_value))
        layout.addRow("TTC", row(self.ttc, self.critical_button, stretch=(1, 0)))
        self._list_parameters()
        self.template.activated.connect(self._list_parameters)
        self.driver.currentTextChanged.connect(self._name_driver)
        self.trigger.activated.connect(self._set_trigger)
        self.trigger_value.valueChanged.connect(self._set_trigger)
        actions["critical"].enabledChanged.connect(self.trigger.setEnabled)
        document.opened.connect(self._start_afresh)
        document.shown_changed.connect(self._follow)
        live_metrics.changed.connect(self._show_outcomes)
        self._follow()

    def apply(self) -> None:
        if self.template.currentIndex() < 0:
            self._document.refused.emit("choose a template first, in the Scenario panel")
            return
        settings: dict[str, Setting] = {}
        for each in self._wanted:
            field = self.fields[each.name]
            value = field.currentData() if isinstance(field, QComboBox) else field.value()
            if value is not None and (isinstance(value, str) or value >= each.low):
                settings[each.name] = value
        self._scenarios.apply(self.template.currentData(), settings)

    @property
    def _staged(self) -> Scenario | None:
        """The scene's scenario, if it is of the template that the panel shows."""
        scenario = self._document.scene.scenario
        return scenario if scenario and scenario.template == self.template.currentData() else None

    @property
    def _wanted(self) -> Sequence[Parameter]:
        return TEMPLATES.get(self.template.currentData(), ())

    def _start_afresh(self) -> None:
        """A template's fields would pass for those of a scenario that was written in another way."""
        scene = self._document.scene
        if not (scene.scenario and scene.scenario.template):
            before = self.template.currentIndex()
            self.template.setCurrentIndex(-1 if scene.storyboard else max(before, 0))
            self._show_settings() if self.template.currentIndex() == before else self._list_parameters()

    def _list_parameters(self) -> None:
        for widget in (self._parameters, self._buttons):
            widget.setVisible(bool(self._wanted))
        while self._rows.rowCount():
            self._rows.removeRow(0)
        self._rows.addRow("", row(label("Requested", "muted"), label("Achieved", "muted"), stretch=(3, 2)))
        self.fields = {each.name: self._field(each) for each in self._wanted}
        self.achieved = {name: label() for name in self.fields}
        for name, field in self.fields.items():
            self._rows.addRow(sentence(name.replace("_", " "))[:-1], row(field, self.achieved[name], stretch=(3, 2)))
        self._show_settings()
        self._show_outcomes()

    def _field(self, each: Parameter) -> Number | QComboBox:
        field: Number | QComboBox
        if each.choices:
            field = choice(({AUTO: None} if each.default is None else {}) | {name: name for name in each.choices})
            field.activated.connect(self._edited)
        else:
            step = 0.1 if each.high <= 10 else 1.0
            # One step below its range, a field that may be left open reads "auto".
            field = Number(
                each.unit, each.low - step * (each.default is None), each.high, 1 + (each.unit in ("m", "m/s")), step
            )
            field.setSpecialValueText(AUTO if each.default is None else "")
            field.valueChanged.connect(self._edited)
        field.setToolTip(each.meaning)
        field.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        field.customContextMenuRequested.connect(lambda at: self._offer_to_vary(each.name, field.mapToGlobal(at)))
        return field

    def _offer_to_vary(self, name: str, position: QPoint) -> None:
        menu, text = QMenu(self), "&Vary It" if self._staged else "Apply the Template to Vary It"
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(text, lambda: self._document.variation_wanted.emit(name)).setEnabled(bool(self._staged))
        menu.popup(position)

    def _edited(self) -> None:
        if self._staged:
            self.apply()

    def _name_driver(self, name: str) -> None:
        self._scenarios.driver = name.strip()

    def _set_trigger(self) -> None:
        self._scenarios.set_trigger(self.trigger.currentData(), self.trigger_value.value())

    def _follow(self) -> None:
        if self._document.preview:
            return
        scenario, actor = self._document.scene.scenario, self._document.actor
        had_storyboard, self._has_storyboard = self._has_storyboard, bool(self._document.scene.storyboard)
        if self._has_storyboard and not had_storyboard:
            self._start_afresh()
        if scenario is not self._scenario:
            self._scenario = scenario
            if scenario and scenario.template in TEMPLATES and not self._staged:
                self.template.setCurrentText(scenario.template)
                self._list_parameters()
            elif self._staged:
                self._show_settings()
            elif scenario and self._document.scene.storyboard:
                self._start_afresh()
            notes = [*scenario.notes, f"last driven by {scenario.driver}"] if scenario else []
            notes += [f"{len(scenario.set_aside)} set aside"] if scenario and scenario.set_aside else []
            self.note.setText(" ".join(map(sentence, notes)))
        self.note.setVisible(bool(scenario))
        has_own = bool(self._document.scene.storyboard.parameters) and not (scenario and scenario.template)
        self._own_heading.setVisible(has_own)
        self.own_parameters.setVisible(has_own)
        self.own_parameters.refresh()
        trigger = trigger_of(self._document.scene.storyboard, actor.id) if actor else None
        self.trigger.setCurrentIndex(self.trigger.findData(trigger.kind) if trigger else 0)
        self.trigger_value.setEnabled(trigger is not None)
        with QSignalBlocker(self.trigger_value):
            self.trigger_value.setSuffix(f" {TRIGGERS[trigger.kind]}" if trigger else "")
        self.trigger_value.show_value(trigger.value if trigger else 2.0)

    def _show_settings(self) -> None:
        settings = self._staged.settings if self._staged else {}
        for each in self._wanted:
            field, value = self.fields[each.name], settings.get(each.name, each.default)
            if isinstance(field, QComboBox):
                field.setCurrentIndex(max(field.findData(value), 0))
            else:
                field.show_value(value if isinstance(value, float) else field.minimum())

    def _show_outcomes(self) -> None:
        reading = self._live_metrics.reading
        if reading and not reading.final:
            return
        found = {each.name: each.achieved for each in reading.outcomes} if reading and self._staged else {}
        for name, text in self.achieved.items():
            value = found.get(name)
            text.setText(f"{value:.2f}" if isinstance(value, float) else value or "")
        self._template_note.setText(impact_note(found.get("impact")))
        self._template_note.setVisible(bool(self._template_note.text()))
