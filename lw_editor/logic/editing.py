"""Adding, chaining, copying and deleting blocks, and the menus that offer it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QWidget

import lw_core
from lw_core.scene import block_edits
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import SignalState
from lw_core.scene.scene import Scene
from lw_core.scene.signal_edits import set_signal, timed_changes
from lw_core.scene.story_edits import COLOURS, add_event
from lw_core.scene.storyboard import do, when
from lw_core.scene.storyboard.blocks import Block, blocks, clock_time
from lw_core.scene.storyboard.story import Action
from lw_core.scene.storyboard.walking import Address, part_at
from lw_editor.document import Change, Document, Selection
from lw_editor.editing import selection_name
from lw_editor.logic.kinds import USUAL_ACTIONS, Context, Starter, action_kinds, blank, title


def selection_of(scene: Scene, block: Block) -> Selection:
    """With its actor or its light."""
    signals = scene.roads.signals.values()
    if block.is_solved:
        rows = [row for row, path in enumerate(scene.storyboard.paths) if path.actor in block.actors]
        return Selection(frozenset(block.actors), block=("paths", *rows))
    light = next((each.id for name in block.signals for each in signals if name in (each.id, *each.heads)), "")
    return Selection(frozenset(() if light else block.actors[:1]), block=block.address, signal=light)


def showing(scene: Scene, address: Address | None = None) -> Change:
    """With that block selected, or else the last."""
    block = blocks(scene.storyboard)[-1] if address is None else block_edits.block_at(scene, address)
    return Change(scene, selection_of(scene, block))


class LogicEditing:
    def __init__(self, document: Document, window: QWidget) -> None:
        self._document, self._window = document, window
        self.clipboard: list[Block] = []

    @property
    def block(self) -> Block | None:
        """The selected event."""
        address = self._document.selection.block
        return next((slot.block for slot in self._document.slots if slot.block.address == address), None)

    @property
    def can_delete(self) -> bool:
        return bool(self._document.selection.block)

    def add(self, start: Starter, time: float) -> None:
        """To each selected actor or, with none, to the scenario itself."""
        selection = self._document.selection

        def added(scene: Scene) -> Change:
            actors: list[int | None] = [*sorted(selection.actors)] or [None]
            for actor in actors:
                scene = add_event(scene, actor, when.at(time), start(Context(scene, actor, time)))
            return showing(scene) if len(actors) == 1 else Change(scene)

        whom = selection_name(self._document.scene, selection) if selection.actors else "the scenario"
        self._document.edit(f"Add an action to {whom}", added)

    def add_after(self, block: Block, start: Starter) -> None:
        following = (*block.address[:-1], int(block.address[-1]) + 1)

        def added(scene: Scene) -> Change:
            return showing(block_edits.add_step(scene, block.address, (start(self._context(block)),)), following)

        self._document.edit(f"Add a step after {block.event.name}", added)

    def add_beside(self, block: Block, start: Starter) -> None:
        def added(scene: Scene) -> Scene:
            both = (*block.event.actions, Action(start(self._context(block))))
            return block_edits.set_part(scene, (*block.address, "actions"), both)

        self._document.edit(f"Add an action to {block.event.name}", added)

    def delete(self) -> None:
        selection = self._document.selection
        if (address := selection.block) and address[0] == "paths":
            actor = part_at(self._document.scene.storyboard, address).actor
            self._document.edit("Delete a path", lambda scene: Change(lw_core.remove_path(scene, actor), Selection()))
        elif address:
            # With the actor still selected, a second Del would take that too.
            name, after = self.block.event.name if self.block else "a first action", Selection(signal=selection.signal)
            self._document.edit(f"Delete {name}", lambda scene: Change(block_edits.remove_block(scene, address), after))

    def copy(self) -> None:
        """The selected block with those that follow it. With none selected, the clipboard is left to actors."""
        self.clipboard = block_edits.chain_from(self._document.scene, self.block.address) if self.block else []

    def paste(self, time: float | None = None) -> None:
        self._paste("Paste", self.clipboard, self._document.step / RATE if time is None else time)

    def duplicate(self) -> None:
        if block := self.block:
            chain = block_edits.chain_from(self._document.scene, block.address)
            end = max(self._document.slots[each.number].end for each in chain)
            self._paste("Duplicate", chain, round(end + 1, 1))

    def set_light(self, light: str, colour: SignalState, time: float | None) -> None:
        """From that time until its next change by the storyboard; with None, throughout."""

        def edit(scene: Scene) -> Scene:
            if time is None:
                return set_signal(scene, light, [(0.0, colour)])
            for block in timed_changes(scene, light):
                if abs((clock_time(block.event.start) or 0.0) - time) < 0.5 / RATE:
                    return block_edits.set_part(scene, (*block.address, "actions", 0, "does", "state"), colour)
            return add_event(scene, None, when.at(time), do.signal(light, colour))

        self._document.edit(f"Turn a light {colour}", edit)

    def release_light(self, light: str) -> None:
        self._document.edit("Give a light its program back", lambda scene: set_signal(scene, light, []))

    def offer_actions(self, position: QPoint, time: float | None = None) -> None:
        """What can be added to the selection at that time, or at the playhead."""
        selection, menu = self._document.selection, self._menu()
        time = self._document.step / RATE if time is None else time
        if selection.signal:
            for colour in COLOURS:
                text = f"&{colour.capitalize()} from {time:g} s"
                menu.addAction(text, partial(self.set_light, selection.signal, colour, time))
        else:
            _fill(menu, partial(self.add, time=time), has_actor=bool(selection.actors))
            if self.clipboard:
                menu.addSeparator()
                menu.addAction("&Paste", partial(self.paste, time))
        menu.popup(position)

    def offer_steps(self, position: QPoint, *, beside: bool = False) -> None:
        """What can follow the selected block, or run with it."""
        if block := self.block:
            menu, add = self._menu(), self.add_beside if beside else self.add_after
            _fill(menu, partial(add, block), has_actor=bool(block.group.actors))
            menu.popup(position)

    def offer_for_block(self, position: QPoint) -> None:
        if block := self.block:
            menu = self._menu()
            for text, add in (("&Then", self.add_after), ("At the &Same Time", self.add_beside)):
                _fill(menu.addMenu(text), partial(add, block), has_actor=bool(block.group.actors))
            menu.addSeparator()
            for text, handler in (("&Copy", self.copy), ("D&uplicate", self.duplicate), ("&Delete", self.delete)):
                menu.addAction(text, handler)
            menu.popup(position)

    def _paste(self, verb: str, copied: list[Block], time: float) -> None:
        selected = sorted(self._document.selection.actors)
        actors: list[int | None] = [*(selected or copied[0].actors[:1])] if copied[0].actors else [None]

        def pasted(scene: Scene) -> Change:
            for actor in actors:
                scene = block_edits.paste_blocks(scene, copied, actor, time)
            first = blocks(scene.storyboard)[-len(copied)].address
            return showing(scene, first) if len(actors) == 1 else Change(scene)

        self._document.edit(f"{verb} {copied[0].event.name}", pasted)

    def _context(self, block: Block) -> Context:
        return Context(self._document.scene, next(iter(block.actors), None), self._document.slots[block.number].end)

    def _menu(self) -> QMenu:
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return menu


def _fill(menu: QMenu, add: Callable[[Starter], None], *, has_actor: bool) -> None:
    for text, start in USUAL_ACTIONS.items() if has_actor else ():
        menu.addAction(text, partial(add, start))
    others = menu.addMenu("&All Actions") if has_actor else menu
    for kind in action_kinds(0 if has_actor else None):
        others.addAction(title(kind), partial(add, partial(blank, kind)))
