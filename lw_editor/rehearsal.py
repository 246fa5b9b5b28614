"""Keeps scripted motion up to date with every edit and every drag, off the GUI thread. It needs no network."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress
from lw_core.scene.scene import Scene
from lw_editor.document import Change, Document
from lw_editor.worker import Job, Worker

LIVE_SECONDS = 0.25
"""A drag does not wait for scripts that take longer than this to play."""


class Rehearsal(QObject):
    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.follows_edits = True
        self._document = document
        self._job: Job | None = None
        self._held: Callable[[], None] | None = None
        self._wanted: Change | None = None
        """The drag's newest scene, which is played next."""
        self._shown: tuple[Change, Change] | None = None
        """The drag's last scene that was played, and how it came out."""
        self._is_slow = False
        self._lengths = (1, 0.0)
        """The steps of its last result, and the seconds that the scene had before it made any longer."""
        document.edited.connect(self._follow_edit)
        document.changed.connect(self.cancel)
        document.shown_changed.connect(self._release)
        document.opened.connect(self._forget)

    def preview(self, change: Change) -> None:
        """Show a drag's scene, with its scripts played. Scenes that come faster than that are skipped."""
        if self._is_slow or not _is_due(change.scene):
            self._document.show_preview(change)
            return
        self._wanted = change
        if not self.worker.jobs:
            self._submit_in_part(change)

    def played(self, change: Change) -> Change:
        """A drag's last scene with the tracks that were shown, which stand in until all of it has been played."""
        if not self._shown or self._shown[0] is not change:
            return change
        shown = self._shown[1].scene
        self._lengths = shown.steps, self._least(change.scene)
        return replace(change, scene=replace(change.scene, actors=shown.actors, steps=shown.steps))

    def cancel(self) -> None:
        self.worker.cancel(self._job)
        self._held = self._wanted = self._shown = None

    def _forget(self) -> None:
        self._is_slow, self._lengths = False, (1, 0.0)

    def _show(self, change: Change, result: Scene | str) -> None:
        if self._wanted is None or not self._document.dragging:
            return
        self._shown = change, change if isinstance(result, str) else replace(change, scene=result)
        if self._wanted is not change:
            self._submit_in_part(self._wanted)
        self._document.show_preview(self._shown[1])

    def _follow_edit(self) -> None:
        if self.follows_edits and _is_due(scene := self._document.scene):
            self._submit_whole(scene)
        elif self._lengths[0] != self._document.scene.steps:
            self._lengths = self._document.scene.steps, self._least(self._document.scene)

    def _hold(self, least: float, result: Scene | str) -> None:
        document = self._document
        if isinstance(result, str):
            document.refused.emit(result)
        else:
            self._lengths = result.steps, least
            self._held = partial(document.commit, "Play the scripts", result, join=True)
            self._release()

    def _release(self) -> None:
        """A change of scene cancels a drag, so a result waits for the button to come up."""
        if self._held and not self._document.dragging:
            held, self._held = self._held, None
            held()

    def _least(self, scene: Scene) -> float:
        """A scene that was made longer for a path gets shorter again with it."""
        return self._lengths[1] if scene.steps == self._lengths[0] else scene.seconds

    def _submit_in_part(self, change: Change) -> None:
        unedited = self._document.scene
        last = self._shown[1].scene if self._shown and self._shown[1] is not self._shown[0] else unedited

        def play(progress: Progress) -> Scene:
            from lw_core.simulation.rehearsing import rehearsed_in_part

            return rehearsed_in_part(change.scene, unedited, last, progress)

        self._submit(play, partial(self._show, change), yields=False)

    def _submit_whole(self, scene: Scene) -> None:
        least = self._least(scene)

        def play(progress: Progress) -> Scene:
            from lw_core.simulation.rehearsing import rehearsed  # loads numba, which start-up does not wait for

            return rehearsed(scene, least, progress)

        self._submit(play, partial(self._hold, least), yields=True)

    def _submit(self, play: Callable[[Progress], Scene], done: Callable[[Scene | str], None], *, yields: bool) -> None:
        def work(progress: Progress) -> tuple[Scene | str, float]:
            began = time.thread_time()
            try:
                return play(progress), time.thread_time() - began
            except LatentWorldError as error:
                return str(error), 0.0

        def arrive(outcome: tuple[Scene | str, float]) -> None:
            self._is_slow = outcome[1] > LIVE_SECONDS
            done(outcome[0])

        self._job = self.worker.submit("Play the scripts", work, arrive, yields=yields)


def _is_due(scene: Scene) -> bool:
    is_scripted = bool(scene.storyboard) or any(actor.controller == "script" for actor in scene.actors.values())
    return is_scripted and scene.stale_from is not None
