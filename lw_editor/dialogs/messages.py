"""Message boxes. None blocks: the answer comes to a callback, so jobs and the autosave keep running."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from lw_editor.wording import sentence

Answers = Mapping[str, Callable[[], object] | None]


def ask(parent: QWidget, question: str, detail: str, answers: Answers, sign: QMessageBox.Icon | None = None) -> None:
    """The first answer is the default, and the last is what Esc gives."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("LatentWorld Editor")
    box.setIcon(QMessageBox.Icon.Question if sign is None else sign)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}")
    buttons = {box.addButton(text, QMessageBox.ButtonRole.ActionRole): then for text, then in answers.items()}
    box.setDefaultButton(next(iter(buttons)))
    box.setEscapeButton(list(buttons)[-1])

    def answered() -> None:
        if then := next((then for button, then in buttons.items() if button is box.clickedButton()), None):
            then()

    box.finished.connect(answered)
    box.open()


def show_failure(parent: QWidget, title: str, cause: str) -> None:
    ask(parent, f"Could not {title[0].lower()}{title[1:]}.", sentence(cause), {"OK": None}, QMessageBox.Icon.Warning)
