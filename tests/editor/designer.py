"""Works the window as a designer does, and counts the actions."""

from PySide6.QtCore import Qt

from lw_editor.hand import run_events
from tests.editor.dialogs import click, type_into


class Designer:
    """Each method is one action: a key, a click, a drag, a turn of the wheel, or a value typed into a field."""

    def __init__(self, hand, folder):
        self.hand, self.window, self.folder, self.actions = hand, hand.window, folder, 0

    @property
    def scene(self):
        return self.window.document.scene

    @property
    def panel(self):
        return self.window.path_dock.desk

    def key(self, key):
        self._act(self.hand.keys, key)

    def click(self, x, y, modifier=Qt.KeyboardModifier.NoModifier):
        self._act(self.hand.click, self._seen(self.hand.pixel(x, y)), Qt.MouseButton.LeftButton, modifier)

    def pick(self, actor):
        self._act(self.hand.click, self._seen(self.hand.actor(actor)))

    def drag(self, start, end):
        self._act(self.hand.drag, self._seen(self.hand.pixel(*start)), self._seen(self.hand.pixel(*end)))

    def move(self, actor, x, y):
        self._act(self.hand.drag, self._seen(self.hand.actor(actor)), self._seen(self.hand.pixel(x, y)))

    def insert(self, thing, x, y):
        added, tile = self.scene.next_id, self.hand.middle(self.window.insert.sources[thing])
        self._act(self.hand.drag, tile, self._seen(self.hand.pixel(x, y)))
        assert added in self.scene.actors
        return added

    def road(self, start, end):
        self.click(*start)
        self.click(*end)
        self.key("Return")

    def zoom(self, x, y, notches):
        self._act(self.hand.wheel, self._seen(self.hand.pixel(x, y)), notches)

    def press(self, button):
        self._act(click, button)

    def type(self, field, text):
        assert field.isVisible() and field.isEnabled()
        self._act(type_into, field, text)

    def _seen(self, pixel):
        assert self.window.view.rect().contains(*pixel.astype(int).tolist())
        return pixel

    def _act(self, action, *arguments):
        self.actions += 1
        action(*arguments)
        run_events(0)
        self.hand.settle()
