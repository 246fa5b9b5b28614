"""The card that tells a newcomer what to try."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QVBoxLayout, QWidget

from lw_editor.panels.fields import label

STEPS = (
    "Drag a car. Drag its ring to turn it.",
    "Drag a person in from Insert, on the left.",
    "Press Regenerate, and watch what happens.",
    "For a crash, press Z. Click two actors, then a place.",
    "Export it with File > Export.",
)


class Welcome(QFrame):
    def __init__(self, viewport: QWidget) -> None:
        super().__init__(viewport)
        self.setObjectName("card")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.dismiss = QPushButton("Got it")
        self.dismiss.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.dismiss.clicked.connect(self.hide)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 10, 14, 10)
        layout.setSpacing(4)
        layout.addWidget(label("Things to try", "title"))
        for number, step in enumerate(STEPS, 1):
            layout.addWidget(label(f"{number}.  {step}"))
        layout.addWidget(label("Right-drag orbits. F1 lists every key.", "muted"))
        layout.addWidget(self.dismiss, alignment=Qt.AlignmentFlag.AlignRight)
        self.move(12, 12)
        self.hide()
