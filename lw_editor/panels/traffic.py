"""The scene's settings for the traffic that G_M drives."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from lw_core.scene.classes import actor_class
from lw_core.scene.scene import Conditions, Scene
from lw_core.scene.storyboard.units import figure
from lw_core.scene.traffic import set_traffic
from lw_core.scene.typed_numbers import typed_quantity
from lw_editor.commands import Actions
from lw_editor.document import Document
from lw_editor.generator import Generator
from lw_editor.panels.fields import DENSITIES, button, choice, form, label, row
from lw_editor.panels.parameter_field import Entry

SETTINGS = {
    "flow_speed": ("Flow speed", "%", "100%", "Of the free speed, from 10 to 200%. It holds for the next motion"),
    "assertiveness": ("Assertiveness", "", "each its own", "From 0 to 1. It holds for the next motion"),
    "parked": ("Parked", "%", "any", "The share of bays and parking places that Add traffic fills"),
}
"""Each one's label, unit, what it is when left empty, and tip."""
MIX = {"car": "Car", "truck": "Truck", "bus": "Bus", "motorcycle": "Moto", "bicycle": "Bike"}


class TrafficPanel(QWidget):
    def __init__(self, document: Document, generator: Generator, actions: Actions) -> None:
        super().__init__()
        self._document, self._generator = document, generator
        self.vehicles, self.pedestrians = choice(DENSITIES), choice(DENSITIES)
        self.fields = {name: Entry(empty) for name, (_, _, empty, _) in SETTINGS.items()}
        self.mix = {name: Entry() for name in MIX}
        layout = form(self)
        for text, box in (("Vehicles", self.vehicles), ("Pedestrians", self.pedestrians)):
            box.setToolTip("How many Add traffic brings")
            box.currentIndexChanged.connect(self._set_densities)
            layout.addRow(text, box)
        for name, (text, _, _, tip) in SETTINGS.items():
            self.fields[name].setToolTip(tip)
            self.fields[name].entered.connect(partial(self._set, name))
            layout.addRow(text, self.fields[name])
        for name, field in self.mix.items():
            field.entered.connect(partial(self._set_share, name))
            field.setToolTip("Its share of the vehicles that are added")
        layout.addRow(row(*(label(text, "muted") for text in MIX.values())))
        layout.addRow(row(*self.mix.values()))
        layout.addRow(button(actions["traffic"], "Add traffic"))
        document.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        conditions = self._document.scene.conditions
        for name, (_, unit, _, _) in SETTINGS.items():
            value = getattr(conditions, name)
            self.fields[name].show_text("" if value is None else figure(value, unit))
        shares = self._shares(self._document.scene)
        for name, field in self.mix.items():
            field.show_text(figure(shares[name], "") if name in shares else "")
            field.setPlaceholderText("0" if shares else "any")

    def _set_densities(self) -> None:
        conditions = Conditions(traffic=self.vehicles.currentData(), pedestrians=self.pedestrians.currentData())
        self._generator.set_recipe(replace(self._generator.recipe, conditions=conditions))

    def _set(self, name: str, text: str) -> None:
        title, unit, _, _ = SETTINGS[name]

        def edit(scene: Scene) -> Scene:
            return set_traffic(scene, **{name: typed_quantity(text, unit) if text else None})

        self._document.edit(f"Set the traffic: {title.lower()}", edit)

    def _set_share(self, name: str, text: str) -> None:
        def edit(scene: Scene) -> Scene:
            shares = self._shares(scene) | {name: typed_quantity(text.removesuffix("%") or "0", "")}
            return set_traffic(scene, mix={each: share for each, share in shares.items() if share})

        self._document.edit("Set the traffic: mix", edit)

    @staticmethod
    def _shares(scene: Scene) -> dict[str, float]:
        return {actor_class(name).text: share for name, share in scene.conditions.mix}
