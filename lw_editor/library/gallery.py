"""The Library dialog: the user's scenarios and the templates, each with a picture that a worker draws."""

from functools import partial
from html import escape
from typing import NamedTuple

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QListWidgetItem, QPushButton, QVBoxLayout, QWidget

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress
from lw_core.scenarios.library import shelf
from lw_core.scenarios.parameters import TEMPLATES
from lw_editor.panels.fields import choice, label, tipped
from lw_editor.wording import counted, sentence
from lw_editor.worker import Job, Worker

PICTURE, CELL = QSize(200, 112), QSize(212, 142)
COLUMNS, ROWS, SHARPNESS = 5, 4, 2
SUMMARIES = {
    "cut-in": "A slower car changes into the ego's lane. It needs a second lane.",
    "cut-out": "The car ahead swerves, and reveals one that has stopped. It needs a second lane.",
    "merge": "A car comes in from a lane that ends, such as an on-ramp's.",
    "hard-brake": "The car ahead brakes to a stop.",
    "stopped-car": "A car stands in the ego's lane.",
    "slower-car": "The ego closes on a slow car.",
    "head-on": "A car comes down the ego's lane.",
    "reversing-car": "The car ahead backs towards the ego.",
    "road-works": "Cones close the ego's lane.",
    "crossing-pedestrian": "Somebody walks into the ego's way.",
    "occluded-child": "A child runs out from behind two parked cars.",
    "turn-into-pedestrian": "The ego turns at a junction as somebody crosses the side road.",
    "turn-across-path": "The ego turns across an oncoming car. It needs a side road.",
    "crossing-car": "A car crosses the ego's way. It needs a crossroads.",
    "crossing-cyclist": "A cyclist crosses the ego's way. It needs a crossroads.",
    "red-light-runner": "A car crosses on red. It needs a crossroads with lights.",
}
ANCHORS = {"As it needs": None, "A lane": "lane", "A junction": "junction"}


class Item(NamedTuple):
    name: str
    is_own: bool


def _pictured(item: Item, _: Progress) -> tuple[QImage | None, str]:
    """With what there is to say of it. A damaged file has no picture, and can still be removed."""
    # These load numba, which start-up does not wait for.
    from lw_core.scenarios.library.diagrams import diagram
    from lw_core.scenarios.library.original import Original
    from lw_core.scenarios.library.showroom import shown

    try:
        original = Original(shelf.open_from_library(item.name)) if item.is_own else None
        scene, words = original.scene if original else shown(item.name), SUMMARIES.get(item.name, "")
        if original:
            facts = f"{counted(len(scene.actors), 'actor')}, {counted(len(scene.storyboard.parameters), 'parameter')}"
            where = "at a junction" if original.needs_a_junction else "along a lane"
            words = f"Yours: {facts}, {scene.seconds:g} s, {where}."
    except LatentWorldError as error:
        return None, sentence(str(error))
    size = PICTURE * SHARPNESS
    rows = diagram(scene, size.width(), size.height())
    image = QImage(rows.tobytes(), size.width(), size.height(), 3 * size.width(), QImage.Format.Format_RGB888)
    return image.copy(), words


class Gallery(QDialog):
    apply_wanted = Signal(object, object, bool)
    """With the item, the kind of anchor, and whether the user is to click the place."""
    open_wanted = Signal(str)
    remove_wanted = Signal(str)
    save_wanted = Signal()

    def __init__(self, worker: Worker, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Library")
        self._worker = worker
        self._jobs: list[Job] = []
        self._pictures: dict[Item, tuple[QIcon, str]] = {}
        self.items: list[Item] = []
        self.cards, self.words = QListWidget(), label(wrap=True)
        self.cards.setViewMode(QListWidget.ViewMode.IconMode)
        self.cards.setMovement(QListWidget.Movement.Static)
        self.cards.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.cards.setIconSize(PICTURE)
        self.cards.setGridSize(CELL)
        self.anchor = tipped(choice(ANCHORS), "What its actors keep their distances to")
        self.save = tipped(QPushButton("Add this scene…"), "Keep the open scene's scenario in the library")
        self.open_it = tipped(QPushButton("Open"), "On the road that it was made on, to change it")
        self.remove, cancel = QPushButton("Remove"), QPushButton("Close")
        self.at_a_place = tipped(QPushButton("Apply at a place…"), "Then click a lane, or an arm of a junction")
        self.apply = tipped(QPushButton("Apply"), "As near to the ego as it fits")
        self.apply.setObjectName("primary")
        self._own_only = (self.open_it, self.remove, anchor_label := label("Anchor", "muted"), self.anchor)
        buttons = QHBoxLayout()
        for each in (
            self.save,
            self.open_it,
            self.remove,
            None,
            anchor_label,
            self.anchor,
            cancel,
            self.at_a_place,
            self.apply,
        ):
            buttons.addWidget(each) if each else buttons.addStretch()
            if isinstance(each, QPushButton):
                each.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(self.cards, 1)
        layout.addWidget(self.words)
        layout.addLayout(buttons)
        self.resize(COLUMNS * CELL.width() + 44, ROWS * CELL.height() + 86)
        self.apply.setDefault(True)
        self.cards.currentRowChanged.connect(self._follow)
        self.cards.doubleClicked.connect(self.apply.click)
        self.apply.clicked.connect(partial(self._apply, False))
        self.at_a_place.clicked.connect(partial(self._apply, True))
        self.open_it.clicked.connect(self._open)
        self.remove.clicked.connect(lambda: self.remove_wanted.emit(self.item.name))
        self.save.clicked.connect(self.save_wanted)
        cancel.clicked.connect(self.reject)
        self.finished.connect(self._stop)

    @property
    def item(self) -> Item:
        return self.items[max(self.cards.currentRow(), 0)]

    def fill(self, chosen: str = "") -> None:
        """The templates' pictures are kept. The user's files may have changed since theirs were drawn."""
        self._stop()
        current = Item(chosen, True) if chosen else self.item if self.items else None
        self.cards.clear()
        self.items = [*(Item(name, True) for name in shelf.library_names()), *(Item(name, False) for name in TEMPLATES)]
        blank = QPixmap(PICTURE)
        blank.fill(self.palette().button().color())
        for item in self.items:
            card = QListWidgetItem(self._pictures.get(item, [QIcon(blank)])[0], item.name, self.cards)
            card.setSizeHint(CELL - QSize(4, 4))
            card.setToolTip(f"<p>{escape(item.name)}</p>" if item.is_own else SUMMARIES.get(item.name, ""))
            font = card.font()
            font.setBold(item.is_own)
            card.setFont(font)
            if item.is_own or item not in self._pictures:
                self._jobs.append(
                    self._worker.submit(f"Draw {item.name}", partial(_pictured, item), partial(self._show, item))
                )
        self.cards.setCurrentRow(self.items.index(current) if current in self.items else 0)

    def _show(self, item: Item, result: tuple[QImage | None, str]) -> None:
        card, (image, words) = self.cards.item(self.items.index(item)), result
        if image:
            picture = QIcon(pixels := QPixmap.fromImage(image))
            picture.addPixmap(pixels, QIcon.Mode.Selected)
            card.setIcon(picture)
        self._pictures[item] = card.icon(), words
        self._follow()

    def _follow(self) -> None:
        if self.cards.currentRow() >= 0:
            self.words.setText(self._pictures[self.item][1] if self.item in self._pictures else "Drawing…")
            for widget in self._own_only:
                widget.setEnabled(self.item.is_own)

    def _apply(self, at_a_place: bool, *_: bool) -> None:
        self.accept()
        self.apply_wanted.emit(self.item, self.anchor.currentData(), at_a_place)

    def _open(self) -> None:
        self.accept()
        self.open_wanted.emit(self.item.name)

    def _stop(self) -> None:
        while self._jobs:
            self._worker.cancel(self._jobs.pop())
