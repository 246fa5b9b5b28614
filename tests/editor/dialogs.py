"""Working the dialogs and fields as a user does."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMessageBox

from lw_editor.hand import wait_until


def click(button):
    assert button.isVisible() and button.isEnabled()
    QTest.mouseClick(
        button, Qt.MouseButton.LeftButton, pos=button.rect().center() if not button.isCheckable() else _box(button)
    )


def _box(button):
    point = button.rect().center()
    point.setX(8)
    return point


def type_into(field, text):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def shown(hand, kind):
    def found():
        return [dialog for dialog in hand.window.findChildren(kind) if dialog.isVisible()]

    wait_until(found)
    return found()[-1]


def answer(hand, text):
    """Press a button of the message box that is up, and give back what it said."""
    box = shown(hand, QMessageBox)
    said = box.text()
    click(next(button for button in box.buttons() if button.text() == text))
    if hand.window.isVisible():
        hand.activate(hand.window)
    return said


def choose_file(hand, path):
    dialog = shown(hand, QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()
    hand.activate(hand.window)
