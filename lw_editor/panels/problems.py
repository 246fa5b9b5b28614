"""Every missed order, overlap and trigger that never fired. A click goes there."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QAbstractListModel, QModelIndex, Qt, Signal
from PySide6.QtCore import QPersistentModelIndex as Persistent
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QListView

from lw_core.scenarios.parameters import KMH
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.schedule import Slot, never_fired, report
from lw_core.scene.signal_edits import lights
from lw_editor.live_metrics import LiveMetrics
from lw_editor.logic.editing import selection_of
from lw_editor.panels.criticality import FLAGS, go_to
from lw_editor.theme import FAULT, STALE, icon
from lw_editor.viewport.view import Viewport
from lw_editor.wording import actor_name, sentence

Role = Qt.ItemDataRole
SIGNS = {
    "miss": ("close-circle", FAULT),
    "overlap": ("vector-intersection", FAULT),
    "trigger": ("timer-off-outline", STALE),
    "motion": ("alert-outline", STALE),
}
MOST_LISTED = 2000


class Problem(NamedTuple):
    kind: str
    time: float
    text: Callable[[], str]
    """Only those in view are put into words."""
    visit: Callable[[], object]


class _Rows(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.problems: list[Problem] = []
        self._signs = {kind: icon(*sign) for kind, sign in SIGNS.items()}

    def rowCount(self, parent: QModelIndex | Persistent | None = None) -> int:
        return len(self.problems)

    def data(self, index: QModelIndex | Persistent, role: int = Role.DisplayRole) -> object:
        problem = self.problems[index.row()]
        if role == Role.DisplayRole:
            return f"{problem.time:.1f} s  {sentence(problem.text())}"
        return self._signs[problem.kind] if role == Role.DecorationRole else None


class ProblemList(QListView):
    counted = Signal(int)

    def __init__(self, view: Viewport, live_metrics: LiveMetrics) -> None:
        super().__init__()
        self._view, self._document, self._live_metrics = view, view.document, live_metrics
        self._rows, self._listed = _Rows(self), (object(), object())
        self.setModel(self._rows)
        self.setWordWrap(True)
        self.setSpacing(2)
        # Wrapping hundreds of rows at once would hold the window.
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setBatchSize(20)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(self._visit)
        self.activated.connect(self._visit)
        self._document.shown_changed.connect(self._follow)
        live_metrics.changed.connect(self._follow)

    @property
    def problems(self) -> list[Problem]:
        return self._rows.problems

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.problems:
            is_stale = self._document.scene.stale_from is not None
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                words = "None so far. Regenerate to check the rest." if is_stale else "No problems."
                words = words if self._live_metrics.current else "Checking…"
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, words)

    def _follow(self) -> None:
        document, reading = self._document, self._live_metrics.reading
        scene = document.settled
        found = reading.found if reading and reading.scene is scene else None
        self.viewport().update()
        if document.preview or (scene is self._listed[0] and found is self._listed[1]):
            return
        self._listed = scene, found
        problems = [
            Problem("miss", m.time, partial(str, m.text), partial(document.miss_chosen.emit, m))
            for m in document.misses
        ]
        for slot in never_fired(scene, document.slots):
            time = min(slot.start, scene.seconds)
            problems.append(Problem("trigger", time, partial(self._why, slot), partial(self._go_to_block, slot)))
        known = {name for each in lights(scene) for name in (each.id, *each.heads)}
        for slot in (each for each in document.slots if not known.issuperset(each.block.signals)):
            text = partial(str, f"“{slot.block.event.name}” sets a light that the roads do not have")
            problems.append(Problem("trigger", slot.start, text, partial(self._go_to_block, slot)))
        meant = [{each.actor, each.other} for each in scene.storyboard.meetings if each.miss is None]
        if found and (hit := found.collision) and {EGO, hit.actor} not in meant:
            speed = f", closing at {hit.impact_speed * KMH:.0f} km/h"
            problems.append(self._between("overlap", hit.time, EGO, "collides with", hit.actor, speed))
        for flag in (each for each in (found.flags if found else ()) if {each.actor, each.other} not in meant):
            kind = "overlap" if flag.kind in ("overlap", "obstacle") else "motion"
            problems.append(self._between(kind, flag.time, flag.actor, FLAGS[flag.kind], flag.other))
        self._rows.beginResetModel()
        self._rows.problems = sorted(problems, key=lambda problem: problem.time)[:MOST_LISTED]
        self._rows.endResetModel()
        self.counted.emit(len(problems))

    def _between(self, kind: str, time: float, actor: int, verb: str, other: int | None, more: str = "") -> Problem:
        names = [actor_name(self._document.settled.actors[i]) for i in (actor, other) if i is not None]
        text = " ".join([names[0], verb, *names[1:]]) + more
        return Problem(kind, time, partial(str, text), partial(self._go_to_actor, time, actor))

    def _why(self, slot: Slot) -> str:
        document, block = self._document, slot.block
        whose = "".join(f" of {document.voice.actor_name(actor)}" for actor in block.actors[:1])
        told = report(document.settled, document.slots, block.number, document.voice)
        what = "the path" if block.is_solved else f"“{block.event.name}”"
        return f"{what}{whose}{told.removeprefix('it')}"

    def _go_to_actor(self, time: float, actor: int) -> None:
        go_to(self._view, time, actor)
        self._view.focus()

    def _go_to_block(self, slot: Slot) -> None:
        self._view.playback.go_to(round(slot.start * RATE))
        self._document.select(selection := selection_of(self._document.settled, slot.block))
        if selection.actors:
            self._view.focus()

    def _visit(self, index: QModelIndex) -> None:
        self.problems[index.row()].visit()
