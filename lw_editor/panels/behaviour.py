"""The Inspector's fields for how the selected actors move: controller, speed, assertiveness and actions."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QPushButton

from lw_core.scene import edits
from lw_core.scene.actor import Actor
from lw_core.scene.classes import MOVERS
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import set_start_speed, start_speed
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.storyboard.units import figure
from lw_core.scene.typed_numbers import typed_quantity
from lw_editor.document import Document
from lw_editor.editing import selection_name
from lw_editor.logic.editing import LogicEditing
from lw_editor.logic.pages import BlockList, below
from lw_editor.panels.fields import choice, tipped
from lw_editor.panels.parameter_field import Entry, ParameterField
from lw_editor.wording import actor_name

T = TypeVar("T")
MIXED = "mixed"
CONTROLLERS = {
    "Diffusion": "diffusion",
    "Script": "script",
    "Its track (pinned)": "recording",
    "Nothing (parked)": "parked",
}


def shared(values: Iterable[T]) -> T | None:
    """The value that all have, or None."""
    first, *others = values
    return first if all(each == first for each in others) else None


class BehaviourFields(QObject):
    def __init__(self, document: Document, logic: LogicEditing) -> None:
        super().__init__(document)
        self._document = document
        self.controller = tipped(choice(CONTROLLERS), "What moves it from the start, until an action takes it over")
        self.controller.setPlaceholderText(MIXED)
        self.speed = ParameterField(document, "km/h")
        self.assertiveness = Entry()
        self.assertiveness.setToolTip("From 0 to 1: how closely it follows, and how small a gap it takes")
        self.actions = BlockList(document)
        self.add = tipped(QPushButton("Add action…"), "Add an action at the playhead  (X)")
        self.controller.activated.connect(self._set_controller)
        self.speed.entered.connect(self._set_speed)
        self.assertiveness.entered.connect(self._set_assertiveness)
        self.add.clicked.connect(lambda: logic.offer_actions(below(self.add)))

    @property
    def movers(self) -> list[Actor]:
        actors = self._document.shown.actors
        return [actors[i] for i in sorted(self._document.selection.actors) if actors[i].label in MOVERS]

    def refresh(self) -> None:
        document, actor, movers = self._document, self._document.actor, self.movers
        own = [slot for slot in document.slots if actor.id in slot.block.actors] if actor else []
        self.actions.show_blocks(own, actor.id if actor else None, first=actor is not None)
        if not movers:
            return
        self.controller.setCurrentIndex(self.controller.findData(shared(each.controller for each in movers)))
        speeds = [start_speed(document.shown, each.id) for each in movers]
        self.speed.name = f"{actor_name(actor) if actor else 'start'} speed"
        self.speed.show_number(shared(speeds))
        self.speed.setPlaceholderText(
            MIXED if set(speeds) != {None} else "0 km/h" if movers[0].scripted else "automatic"
        )
        levels = [each.intent.assertiveness for each in movers]
        self.assertiveness.show_text("" if (level := shared(levels)) is None else figure(level, ""))
        self.assertiveness.setPlaceholderText("as the traffic" if set(levels) == {None} else MIXED)

    def _set_controller(self) -> None:
        controller = self.controller.currentData()

        def edit(scene: Scene, actor: Actor) -> Scene:
            return edits.set_controller(scene, actor.id, controller) if actor.label in MOVERS else scene

        self._document.edit_each("Set the controller of", edit)

    def _set_speed(self, text: str) -> None:
        movers, step = self.movers, self._document.step
        title = f"Set the speed of {selection_name(self._document.scene, self._document.selection)}"
        started = {each.actor for each in self._document.scene.storyboard.init}

        def put(scene: Scene, speed: float | None) -> Scene:
            for actor in movers:
                # An intent holds only plain numbers, and only a script heeds a first action.
                is_first_action = actor.scripted or isinstance(speed, Expression)
                intent = replace(actor.intent, speed=None if is_first_action else speed, parked=False, pinned=False)
                if is_first_action or actor.id in started:
                    scene = set_start_speed(scene, actor.id, speed if is_first_action else None)
                scene = edits.set_intent(scene, actor.id, intent, step)
                if is_first_action and not actor.scripted:
                    scene = edits.set_controller(scene, actor.id, "script")
            return scene

        if text:
            self.speed.edit(title, text, put)
        else:
            self._document.edit(title, lambda scene: put(scene, None))

    def _set_assertiveness(self, text: str) -> None:
        def edit(scene: Scene, actor: Actor) -> Scene:
            level = typed_quantity(text, "") if text else None
            return edits.set_intent(scene, actor.id, replace(actor.intent, assertiveness=level))

        self._document.edit_each("Set the assertiveness of", edit)
