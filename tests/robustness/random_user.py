"""A user who works the window at random with mouse and keys, and seldom waits for a job."""

from collections import Counter

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QTabBar,
)

from lw_editor.commands import COMMANDS, MENUS, Submenu, plain
from lw_editor.hand import Button, Hand, Modifier, run_events
from lw_editor.panels.fields import Number
from lw_editor.panels.parameter_field import Entry
from lw_editor.worker import Worker
from tests.editor.blocks import block_at

KEYS = [key for command in COMMANDS.values() if command.name != "quit" for key in command.keys.split()]
TYPED = ["0", "1", "2,5", "-3", "7.25", "12", "30", "45", "-999999", "999999", "nan", "", "1e9"]
FORMULAS = ["$gap", "$gap = 25", "$speed - 20", "$gap / 0", "${", "$", "<b>a</b>"]


def without_keys(entries):
    """The way through the menus to each command that has no shortcut."""
    for entry in filter(None, entries):
        if isinstance(entry, Submenu):
            yield from ((plain(entry.text), *rest) for rest in without_keys(entry.entries))
        elif not entry.keys:
            yield (entry.name,)


MENU_ONLY = list(without_keys(MENUS))


class RandomUser:
    """File names are never typed at random: they come from `files`, and new ones lie in `folder`."""

    def __init__(self, hand: Hand, seed, files, folder):
        self.hand, self.window, self.rng = hand, hand.window, np.random.default_rng(seed)
        self.files, self.folder = files, folder
        self.done = Counter()
        self.messages = set()
        self._habits = {
            self.shortcut: 22,
            self.menu: 6,
            self.click: 12,
            self.drag: 14,
            self.interrupted_drag: 4,
            self.insert: 4,
            self.road: 8,
            self.path: 6,
            self.meeting: 4,
            self.block: 7,
            self.row: 3,
            self.library: 2,
            self.vary: 4,
            self.look_around: 5,
            self.timeline: 4,
            self.control: 16,
            self.regenerate: 3,
            self.cancel: 4,
            self.wait: 5,
            self.resize: 0.3,
        }

    def act(self):
        """One action. An open menu or dialog gets it, since nothing else could."""
        if QApplication.activeWindow() is None:
            self.hand.activate(self.window)
        if popup := QApplication.activePopupWidget():
            action, subject = self.in_popup, [popup]
        elif dialog := QApplication.activeModalWidget() or next(iter(self._usable(self.window, QDialog)), None):
            action, subject = self.in_dialog, [dialog]
        else:
            weights = np.array(list(self._habits.values()))
            action, subject = list(self._habits)[self.rng.choice(len(weights), p=weights / weights.sum())], []
        self.done[action.__name__] += 1
        action(*subject)
        run_events(1)

    def leave_everything(self):
        """Close menus and dialogs, and stop every job."""
        while top := QApplication.activePopupWidget() or next(iter(self._usable(self.window, QDialog)[::-1]), None):
            QTest.keyClick(top, Qt.Key.Key_Escape)
            run_events(1)
        self.window.playback.pause()
        while self.window.view.cancel_gesture() or self.window.notice.cancel_job():
            pass

    def shortcut(self):
        self.hand.keys(self._one_of([*KEYS, "Return", "Ctrl+Z", "Ctrl+Z"]))

    def menu(self):
        (*menus, name), commands, holder = self._one_of(MENU_ONLY), self.window.commands, self.window.menuBar()
        for entry in [*(commands.menus[menu].menuAction() for menu in menus), commands[name]]:
            QTest.mouseClick(holder, Button.LeftButton, pos=holder.actionGeometry(entry).center())
            holder = QApplication.activePopupWidget()
            if holder is None:
                return

    def click(self):
        self.hand.click(self._target(), self._one_of([Button.LeftButton] * 2 + [Button.RightButton]), self._modifier())

    def drag(self):
        self.hand.drag(self._target(), self._anywhere(0.1), modifier=self._modifier())

    def interrupted_drag(self):
        self.hand.press(self._target())
        self.hand.move(self._anywhere())
        run_events(int(self.rng.integers(1, 100)))
        self.shortcut()
        self.hand.release(self._anywhere(0.1))

    def insert(self):
        source = self._one_of(list(self.window.insert.sources.values()))
        self.hand.drag(self.hand.middle(source), self._anywhere(0.1), modifier=self._modifier())

    def road(self):
        """Click out a road, work on what is there, or use the Road panel."""
        roads, choice = self.window.roads, self.rng.random()
        self.window.view.setFocus()
        self.hand.keys("6")
        # A road that was refused stays in hand, and would take every later click.
        if roads and roads.tool.draft and self.rng.random() < 0.8:
            self.cancel()
        if choice < 0.4:
            for _ in range(self.rng.integers(2, 4)):
                self.hand.click(self._anywhere(), self._one_of([Button.LeftButton, Button.RightButton]))
            self.hand.keys(*self._one_of(["", "", "40", "R25", "0", "R", ",", "99999"]), "Return", "Return")
        elif choice < 0.7:
            self._one_of([self.click, self.drag])()
        elif roads:
            self.control(roads.panel)
            self.drag()
        if self.rng.random() < 0.5:
            self.wait()

    def path(self):
        self._take("W")
        for _ in range(self.rng.integers(2, 5)):
            self._one_of([self.click] * 4 + [self.drag])()
        self._fill_in(self.window.path_dock)

    def meeting(self):
        self._take("Z")
        for place in (self._target, self._target, self._anywhere):
            self.hand.click(place(), self._one_of([Button.LeftButton] * 5 + [Button.RightButton]))
        self._fill_in(self.window.path_dock)

    def block(self):
        """Give an actor an action, or work on a block that is there."""
        chart = self.window.timeline.lanes.chart
        pills = [(band.actor.id, row) for band in chart.bands if band.actor for row in range(len(band.pills))]
        if pills and self.window.timeline.lanes.isVisible() and self.rng.random() < 0.6:
            start = block_at(self.hand, *self._one_of(pills), knob=self.rng.random() < 0.2)
            self.hand.drag(start, start + self._one_of([0, 1]) * self.rng.normal(0, (80, 3)), modifier=self._modifier())
            self._fill_in(self.window.inspector)
        else:
            self._take("Esc")
            self.hand.click(self._target())
            self.hand.keys("X")

    def row(self):
        self._take("Y")
        self.hand.drag(self._anywhere(), self._anywhere(0.1), modifier=self._modifier())
        self._fill_in(self.window.inspector)

    def library(self):
        self._take(self._one_of(["Ctrl+B", "Ctrl+B", "Ctrl+Shift+B"]))

    def vary(self):
        """Add a range or change one, run a few cases, or look at their results."""
        desk, choice = self.window.variations, self.rng.random()
        if choice < 0.4 or not desk.panel.forms:
            self.hand.click(self._target())
            self._take("Shift+V")
        elif choice < 0.8:
            self._fill_in(desk.panel)
            self._take(self._one_of(["F5", "F5", "Shift+F5"]))
            self.wait()
        else:
            self._fill_in(desk.results)

    def look_around(self):
        view, start = self.window.view, self._anywhere()
        if self.rng.random() < 0.4:
            turn = QPoint(0, 120 * int(self.rng.integers(-6, 7)))
            QTest.wheelEvent(self.window.windowHandle(), view.mapTo(self.window, QPointF(*start)), turn)
        else:
            button = self._one_of([Button.RightButton, Button.MiddleButton])
            self.hand.drag(start, start + self.rng.normal(0, 40, 2), button)

    def timeline(self):
        lanes = self.window.timeline.lanes
        if lanes.isVisible():
            places = self.rng.uniform(-0.48, 0.48, (2, 2)) * (lanes.width(), lanes.height())
            self.hand.drag(*(self.hand.middle(lanes) + places))

    def control(self, parent=None):
        """Work any button, field, list or tab that is in sight."""
        kind = self._one_of(
            [QAbstractButton] * 3 + [Number] * 3 + [Entry] * 2 + [QComboBox, QTabBar, QAbstractItemView]
        )
        if not (widgets := self._usable(parent or self.window, kind) or self._usable(parent, QAbstractButton)):
            return
        widget = self._one_of(widgets)
        if isinstance(widget, Number | Entry):
            widget.setFocus()
            widget.selectAll()
            QTest.keyClicks(widget, self._one_of(TYPED + FORMULAS * isinstance(widget, Entry)))
            QTest.keyClick(widget, Qt.Key.Key_Return)
        elif isinstance(widget, QComboBox):
            QTest.keyClick(widget, self._one_of([Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Down]))
        else:
            widget = widget.viewport() if isinstance(widget, QAbstractItemView) else widget
            place = self.rng.uniform(0.1, 0.9, 2) * (widget.width(), widget.height())
            QTest.mouseClick(widget, Button.LeftButton, pos=QPoint(*map(int, place)))

    def regenerate(self):
        self.window.view.setFocus()
        self.hand.keys(self._one_of(["R", "R", "A", "G", "M", "Ctrl+G"]))
        self.wait()

    def cancel(self):
        self.hand.keys("Esc")

    def wait(self):
        """For the jobs that run, but not for long."""
        for _ in range(self.rng.integers(1, 60)):
            if any(worker.jobs for worker in self.window.findChildren(Worker)):
                run_events(20)

    def resize(self):
        self.window.resize(*self.rng.integers((900, 560), (1100, 700)).tolist())

    def in_popup(self, popup):
        entries = [entry for entry in popup.actions() if entry.text() and entry is not self.window.commands["quit"]]
        if entries and self.rng.random() < 0.7:
            QTest.mouseClick(popup, Button.LeftButton, pos=popup.actionGeometry(self._one_of(entries)).center())
        else:
            QTest.keyClick(popup, Qt.Key.Key_Escape)

    def in_dialog(self, dialog):
        if isinstance(dialog, QMessageBox):
            self.messages.add(dialog.text())
            QTest.mouseClick(self._one_of(dialog.buttons()), Button.LeftButton)
        elif self.rng.random() < 0.2:
            QTest.keyClick(dialog, Qt.Key.Key_Escape)
        elif isinstance(dialog, QFileDialog):
            saving = dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave
            name = dialog.findChild(QLineEdit, "fileNameEdit")
            name.setText(str(self.folder / f"saved {self.rng.integers(3)}" if saving else self._one_of(self.files)))
            # Qt's own question before it replaces a file would block this user's only hand.
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
            QTest.keyClick(name, Qt.Key.Key_Return)
        elif self.rng.random() < 0.3:
            self.wait()
        else:
            self.control(dialog)

    def _take(self, keys):
        self.window.view.setFocus()
        self.hand.keys(keys)

    def _fill_in(self, panel):
        for _ in range(self.rng.integers(4)):
            run_events(1)
            if not (QApplication.activePopupWidget() or QApplication.activeModalWidget()):
                self.control(panel)

    def _usable(self, parent, kind):
        return [each for each in parent.findChildren(kind) if each.isVisible() and each.isEnabled()] if parent else []

    def _one_of(self, things):
        return things[self.rng.integers(len(things))]

    def _modifier(self):
        return Modifier.ShiftModifier if self.rng.random() < 0.2 else Modifier.NoModifier

    def _anywhere(self, beyond=0.0):
        view = self.window.view
        return self.rng.uniform(-beyond, 1 + beyond, 2) * (view.width() - 1, view.height() - 1)

    def _target(self):
        """Mostly an actor or a handle, which chance alone would seldom hit."""
        view = self.window.view
        points = [pose[:3] for pose in view.frame.poses.values()]
        if view.handles and self.rng.random() < 0.4:
            points = [handle.knob for handle in view.handles]
        if view.tool == "road" and self.window.roads:
            lanes = list(view.frame.scene.roads.lanes.values())[-20:]
            points = [knob.point for knob in self.window.roads.pointing.knobs] * 2
            points += [lane.line.position(lane.length / 2) for lane in lanes]
        pixels = [view.frame.camera.project(point) for point in points]
        pixels = [pixel for pixel in pixels if ((pixel > 0) & (pixel < np.array(view.frame.camera.size) - 1)).all()]
        return self._one_of(pixels) if pixels and self.rng.random() < 0.75 else self._anywhere()
