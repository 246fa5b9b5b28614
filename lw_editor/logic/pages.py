"""The Inspector's pages for a block and for a light, and its list of an actor's actions."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QListWidget, QPushButton, QWidget

from lw_core.scene.block_edits import rename_block
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import SignalState
from lw_core.scene.schedule import Slot, cue_of, report
from lw_core.scene.signal_edits import timed_changes
from lw_core.scene.story_edits import COLOURS
from lw_core.scene.storyboard.actions import SpeedAction
from lw_core.scene.storyboard.blocks import first_actions, subject
from lw_core.scene.storyboard.paths import Path
from lw_core.scene.storyboard.sentences import action_words, block_sentence, path_sentence
from lw_core.scene.storyboard.story import InitAction
from lw_core.scene.storyboard.walking import Address, part_at
from lw_editor.document import Document, Selection
from lw_editor.logic.editing import LogicEditing, selection_of
from lw_editor.logic.form import Form
from lw_editor.logic.form_rows import FormRows
from lw_editor.logic.kinds import Context
from lw_editor.panels.fields import Page, column, label, row, small_button, swatch, tipped
from lw_editor.panels.parameter_field import Entry
from lw_editor.panels.parameters import ParameterList
from lw_editor.theme import FAULT, LIGHT_COLOURS
from lw_editor.wording import actor_name, capitalised, sentence

MOST_LISTED, MOST_IN_VIEW = 200, 5


def slot_words(document: Document, slot: Slot, subject_id: int | None = None) -> str:
    """Its sentence, as one of that actor's."""
    return block_sentence(slot.block, replace(document.voice, subject=subject_id))


def below(widget: QWidget) -> QPoint:
    return widget.mapToGlobal(widget.rect().bottomLeft())


class BlockList(QListWidget):
    """Sentences. A click selects the block."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._shown = document, [("", False)]
        self._selections: list[Selection] = []
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setUniformItemSizes(True)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda index: document.select(self._selections[index.row()]))
        self.activated.connect(lambda index: document.select(self._selections[index.row()]))

    def show_blocks(self, slots: list[Slot], actor: int | None = None, *, first: bool = True) -> None:
        """With `first`, the actor's first actions lead."""
        document, scene = self._document, self._document.settled
        voice, owners = replace(document.voice, subject=actor), frozenset(() if actor is None else (actor,))
        starts = first_actions(scene.storyboard, actor)[:MOST_LISTED] if first else []
        # The Inspector has a field for a plain start speed.
        starts = [(at, each) for at, each in starts if each.action != SpeedAction(getattr(each.action, "value", 0))]
        paths = [(("paths", n), path) for n, path in enumerate(scene.storyboard.paths) if path.actor == actor]
        slots = [slot for slot in slots if not slot.block.is_solved]
        shown = [(f"first, {action_words(each.action, voice)}", False) for _, each in starts]
        shown += [(path_sentence(path, voice), False) for _, path in paths]
        shown += [(slot_words(document, slot, actor), slot.state == "never") for slot in slots[:MOST_LISTED]]
        self._selections = [Selection(owners, block=address) for address, _ in (*starts, *paths)]
        self._selections += [selection_of(scene, slot.block) for slot in slots[:MOST_LISTED]]
        self.setVisible(bool(shown))
        if shown != self._shown:
            self._shown = shown
            self.clear()
            self.addItems([capitalised(text) for text, _ in shown])
            for place in (place for place, (_, never) in enumerate(shown) if never):
                self.item(place).setForeground(QColor(FAULT))
            self.setFixedHeight(max(self.sizeHintForRow(0), 0) * min(len(shown), MOST_IN_VIEW) + 4)


class BlockPage(Page):
    """The form of the selected event or first action, or of the storyboard as a whole."""

    place_wanted = Signal(object)

    def __init__(self, document: Document, editing: LogicEditing) -> None:
        super().__init__()
        self._document, self._editing = document, editing
        self._pages: dict[Address, int] = {}
        self._shown: object = None
        self.back = small_button("chevron-left", "Back to its actor")
        self.owner, self.name = label(style="title"), tipped(Entry(), "The action's name")
        self.name.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.words = label(wrap=True)
        self.form, self.parameters, self.first = Form(document), ParameterList(document), BlockList(document)
        self.everything = tipped(QCheckBox("All settings"), "Also show the fields that are seldom changed")
        self.then = tipped(QPushButton("Then…"), "Add a step that starts when this one ends")
        self.beside = tipped(QPushButton("And…"), "Add an action that starts with this one")
        self.delete = small_button("trash-can-outline", "Delete it  (Del)")
        header = row(self.back, self.owner, self.name, self.delete, stretch=(0, 0, 1, 0))
        self._steps = row(self.then, self.beside, self.everything, stretch=(1, 1, 0))
        # What changes in length comes last, so that no field moves under the pointer.
        column(self, header, self.form, self._steps, self.parameters, self.first, self.words)
        self.back.clicked.connect(lambda: document.select(replace(document.selection, block=None)))
        self.name.entered.connect(self._rename)
        self.then.clicked.connect(lambda: editing.offer_steps(below(self.then)))
        self.beside.clicked.connect(lambda: editing.offer_steps(below(self.beside), beside=True))
        self.delete.clicked.connect(editing.delete)
        self.everything.clicked.connect(self.refresh)
        self.form.page_turned.connect(self._turn)
        self.form.place_wanted.connect(self.place_wanted)

    def wanted(self) -> bool:
        return self._document.selection.block is not None

    def refresh(self) -> None:
        document, scene, block = self._document, self._document.scene, self._editing.block
        address, everything = document.selection.block or (), self.everything.isChecked()
        if self._shown == (shown := (scene, address, everything, dict(self._pages))):
            return
        self._shown, part = shown, part_at(scene.storyboard, address)
        actor = subject(part) if isinstance(part, InitAction) else next(iter(document.selection.actors), None)
        whose = "Scenario" if actor is None else actor_name(scene.actors[actor])
        time = round(document.slots[block.number].start, 1) if block else scene.seconds
        context = Context(scene, actor, time, block.event.name if block else "")
        rows = FormRows(context, self._pages, everything=everything).of(address)
        self.form.show_rows(rows, block.event.name if block else whose, whose)
        self.owner.setText(self.fontMetrics().elidedText(whose, Qt.TextElideMode.ElideMiddle, 100))
        self.name.show_text(block.event.name if block else "")
        cue = cue_of(part, document.slots) if isinstance(part, Path) else None
        slot = document.slots[block.number] if block else cue
        for widget in (self.then, self.beside, self.words):
            widget.setVisible(block is not None)
        self.footnote = None
        self.name.setEnabled(block is not None)
        self.name.setFrame(block is not None)
        self.delete.setVisible(bool(address))
        self.parameters.setVisible(not address)
        self.first.hide()
        if slot:
            self.words.setText(sentence(slot_words(document, slot, actor)))
            told = sentence(report(scene, document.slots, slot.block.number, document.voice))
            self.footnote = told, "fault" if slot.state == "never" else "muted"
        elif not address:
            self.parameters.refresh()
            self.first.show_blocks([])

    def _turn(self, address: Address, page: int) -> None:
        self._pages[address] = page
        self.refresh()

    def _rename(self, name: str) -> None:
        if block := self._editing.block:
            self._document.edit(f"Rename {block.event.name}", lambda scene: rename_block(scene, block.address, name))


class LightPage(Page):
    def __init__(self, document: Document, editing: LogicEditing) -> None:
        super().__init__()
        self._document, self._editing = document, editing
        self.title, self._from = label(style="title"), label(style="heading")
        self.throughout = {colour: self._button(colour, throughout=True) for colour in COLOURS}
        self.from_here = {colour: self._button(colour, throughout=False) for colour in COLOURS}
        self.changes = BlockList(document)
        self.release = tipped(QPushButton("Follow its program"), "Remove its changes by the clock")
        self.release.clicked.connect(lambda: editing.release_light(document.selection.signal))
        hint = "Drag the edge of a colour on the timeline. Click a change to give it another trigger."
        column(
            self,
            self.title,
            label("Throughout", "heading"),
            row(*self.throughout.values()),
            self._from,
            row(*self.from_here.values()),
            self.release,
            self.changes,
            label(hint, "muted", wrap=True),
        )

    def wanted(self) -> bool:
        return bool(self._document.selection.signal)

    def refresh(self) -> None:
        document, light = self._document, self._document.selection.signal
        names = (light, *document.scene.roads.signals[light].heads)
        self.title.setText(capitalised(document.voice.signal_name(light)))
        self._from.setText(f"From {document.step / RATE:g} s")
        self.changes.show_blocks([s for s in document.slots if set(s.block.signals) & set(names)], first=False)
        self.release.setEnabled(bool(timed_changes(document.scene, light)))

    def _button(self, colour: SignalState, *, throughout: bool) -> QPushButton:
        button = tipped(QPushButton(swatch(QColor(LIGHT_COLOURS[colour])), colour.capitalize()), "")
        button.setStyleSheet("QPushButton { padding: 4px 2px; }")
        button.setMinimumWidth(40)
        button.clicked.connect(partial(self._set, colour, throughout))
        return button

    def _set(self, colour: SignalState, throughout: bool, *_: bool) -> None:
        time = None if throughout else self._document.step / RATE
        self._editing.set_light(self._document.selection.signal, colour, time)
