"""The palette of things to put into the scene."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QToolButton, QWidget

from lw_core.scene.classes import ACTORS, Label, actor_class
from lw_core.scene.objects import LABELS, Kind
from lw_core.scene.palette import CALM
from lw_editor.commands import Actions
from lw_editor.panels.fields import tool
from lw_editor.theme import icon
from lw_editor.viewport.pointer import Pointer
from lw_editor.viewport.view import Viewport, pointer_of
from lw_editor.wording import class_name, kind_name

COLUMNS = 4
ICONS = {
    Label.CAR: "car-side",
    Label.TRUCK: "truck",
    Label.BUS: "bus-side",
    Label.TRAILER: "truck-trailer",
    Label.PEDESTRIAN: "walk",
    Label.BICYCLE: "bike",
    Label.MOTORCYCLE: "motorbike",
    Label.CONSTRUCTION_VEHICLE: "excavator",
    Label.TRAFFIC_CONE: "traffic-cone",
    Label.BARRIER: "boom-gate",
    Label.MANMADE: "cube-outline",
    Label.VEGETATION: "leaf",
    Label.DRIVEABLE_SURFACE: "road",
    Label.SIDEWALK: "view-grid",
    Label.TERRAIN: "grass",
}
PRESET_ICONS = {"van": "van-utility", "child": "human-child"}
OBJECT_ICONS = {
    Kind.BUILDING: "home",
    Kind.TREE: "tree",
    Kind.HEDGE: "fence",
    Kind.WALL: "wall",
    Kind.POLE: "coach-lamp",
}
_CAPTIONS = {Label.PEDESTRIAN: "Person", Label.MOTORCYCLE: "Moto", Label.VEGETATION: "Bush", Label.MANMADE: "Block"}


def _as_tile(button: QToolButton) -> QToolButton:
    button.setIconSize(QSize(20, 20))
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setStyleSheet("QToolButton { padding: 1px 0; }")
    return button


class _Source(QToolButton):
    """Drag from it to the viewport; or click it, and then click in the viewport."""

    picked = Signal(bool)

    def __init__(self, thing: Label | Kind | str, view: Viewport) -> None:
        super().__init__()
        if isinstance(thing, Kind):
            label, symbol, name = Label(LABELS[thing]), OBJECT_ICONS[thing], kind_name(thing)
            self.setText(name)
        elif isinstance(thing, str):
            label, symbol, name = actor_class(thing), PRESET_ICONS[thing], thing.capitalize()
            self.setText(name)
        else:
            label, symbol, name = thing, ICONS[thing], class_name(thing)
            self.setText(_CAPTIONS.get(thing, name))
        self._thing, self._label, self._view = thing, label, view
        self.setToolTip(f"{name}\nDrag it into the scene, or click it and then click there")
        colour = QColor(*CALM[label].tolist())
        self.setIcon(icon(symbol, colour if label in ACTORS or colour.saturation() > 60 else "#8f949c"))
        _as_tile(self)
        self.setCheckable(True)
        view.gesture_ended.connect(self._release)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.picked.emit(self._label not in ACTORS)
            self._view.start_placing(self._thing)
            self._view.setFocus()
            self.setChecked(True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() and self.isChecked():
            self._view.send(pointer_of(event, self._view))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.isChecked() and not self.rect().contains(event.position().toPoint()):
            pointer = pointer_of(event, self._view)
            self._view.send(Pointer(pointer.pixel, down=False, shift=pointer.shift))

    def _release(self) -> None:
        self.setChecked(False)


class InsertPanel(QWidget):
    picked = Signal(bool)
    """True for a background latent or an object, False for an actor."""

    def __init__(self, view: Viewport, actions: Actions) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 0, 4, 4)
        grid.setSpacing(0)
        things: list[Label | str] = [*ICONS]
        things.insert(things.index(Label.CAR) + 1, "van")
        things.insert(things.index(Label.PEDESTRIAN) + 1, "child")
        self.sources = {thing: _Source(thing, view) for thing in things}
        self.objects = {kind: _Source(kind, view) for kind in OBJECT_ICONS}
        self.tools = {name: _as_tile(tool(actions[name])) for name in ("row", "measure")}
        sources = [*self.sources.values(), *self.objects.values()]
        for source in sources:
            source.picked.connect(self.picked)
        for place, tile in enumerate([*sources, *self.tools.values()]):
            grid.addWidget(tile, *divmod(place, COLUMNS))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(COLUMNS * (self.fontMetrics().horizontalAdvance("Sidewalk") + 7) + 8)
