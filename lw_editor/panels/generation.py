"""The settings that the models are run with."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QWidget

from lw_core.scene.scene import MAX_SECONDS
from lw_editor.commands import Actions
from lw_editor.generator import MAX_SEED, Generator
from lw_editor.panels.fields import Number, button, form, row, tick, tipped, tool


class GenerationPanel(QWidget):
    def __init__(self, generator: Generator, actions: Actions) -> None:
        super().__init__()
        self._generator = generator
        self.seed = Number("", 0, MAX_SEED, 0)
        self.seed.setToolTip("The same seed gives the same result")
        self.seconds = Number("s", 2, MAX_SECONDS)
        self.seconds.setToolTip("How long the scene is after Regenerate")
        self.further = Number("s", 2, MAX_SECONDS, 0, 10)
        self.further.setValue(20)
        self.outpaint = tipped(
            QCheckBox("New ground ahead of the ego"), "Generate road and traffic wherever the ego drives"
        )
        layout = form(self)
        layout.addRow("Seed", row(self.seed, tool(actions["reseed"]), stretch=(1, 0)))
        layout.addRow("Duration", self.seconds)
        layout.addRow(self.outpaint)
        layout.addRow(tick(actions["review"], "Play when done"))
        layout.addRow("Further", row(self.further, button(actions["drive"], "Drive on")))
        layout.addRow(button(actions["geometries"], "Other geometries"))
        self._follow()
        for signal in (
            *(field.valueChanged for field in (self.seed, self.seconds)),
            self.outpaint.clicked,
        ):
            signal.connect(self._apply)
        generator.recipe_changed.connect(self._follow)

    def _apply(self) -> None:
        self._generator.set_recipe(
            replace(
                self._generator.recipe,
                seed=int(self.seed.value()),
                seconds=self.seconds.value(),
                outpaint=self.outpaint.isChecked(),
            )
        )

    def _follow(self) -> None:
        recipe = self._generator.recipe
        self.seed.show_value(recipe.seed)
        self.seconds.show_value(recipe.seconds)
        self.outpaint.setChecked(recipe.outpaint)
