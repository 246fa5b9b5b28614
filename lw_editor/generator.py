"""Runs the models on the open scene, and drops any result that an edit has overtaken.

`lw_core.generation` loads torch, which takes seconds, so it is imported only inside work that runs on the worker.
"""

import ctypes
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from lw_core.errors import MissedOrderWarning
from lw_core.progress import Progress, within
from lw_core.scene.edits import set_intent
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import MAX_SECONDS, Conditions, Scene
from lw_editor.document import Change, Document, Offer
from lw_editor.rehearsal import Rehearsal
from lw_editor.wording import actor_name, counted
from lw_editor.worker import Job, Worker, loading_for_good

Result = TypeVar("Result")
ALTERNATIVES = 4
DEFAULT_SECONDS = 8.0
LEAST_SECONDS = 2.0
"""What follows an edit at the very end of the timeline."""
MAX_SEED = 999_999


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    seconds: float = DEFAULT_SECONDS
    """The length of the whole scene."""
    outpaint: bool = True
    conditions: Conditions = field(default_factory=Conditions)
    """Of added traffic."""


def brought_up_to_date(
    scene: Scene, recipe: Recipe, keep: int, progress: Progress, preview: Callable[[Scene], None] | None = None
) -> Scene:
    """With geometry for what was edited, and new motion after step `keep`."""
    from lw_core.generation import animate, regenerate

    seconds = max(recipe.seconds - keep / RATE, LEAST_SECONDS)
    split = 2 / (2 + seconds)
    scene = regenerate(scene, seed=recipe.seed, progress=within(progress, 0, split))
    rest = within(progress, split, 1)
    return animate(
        scene, seconds, seed=recipe.seed, keep=keep, outpaint=recipe.outpaint, progress=rest, preview=preview
    )


def with_motion(scene: Scene, recipe: Recipe, progress: Progress) -> Scene:
    if scene.steps > 1 and scene.stale_from is None:
        return scene
    return brought_up_to_date(scene, recipe, min(scene.stale_from or 0, scene.steps - 1), progress)


def _link_torch() -> None:
    """Python holds the GIL while it links a library, which for torch's stops the window. A foreign call does not."""
    if sys.platform == "linux" and (package := find_spec("torch")) and package.origin:
        for name, scope in (("global_deps", os.RTLD_GLOBAL), ("cpu", os.RTLD_LOCAL), ("python", os.RTLD_LOCAL)):
            path = Path(package.origin).with_name("lib") / f"libtorch_{name}.so"
            ctypes.CDLL(None).dlopen(os.fsencode(path), os.RTLD_NOW | scope)


class Generator(QObject):
    recipe_changed = Signal()
    animated = Signal(int)
    """Motion that the user asked for has arrived, from this step on."""
    futures_offered = Signal()
    dropped = Signal(str)
    noted = Signal(str)
    """What a run did, or did not do, that may not show."""
    _moved = Signal(object, object)
    """From the worker: a job's work, and the motion that it has made, whose ground is still to come."""

    def __init__(self, document: Document, worker: Worker, rehearsal: Rehearsal, parent: QObject | None = None) -> None:
        super().__init__(parent)
        # By default torch's idle threads spin, and take the cores that the viewport draws with.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        # oneDNN keeps a kernel of up to a megabyte for each shape that it has seen, and edits bring ever new ones.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "192")
        # The window shows each miss where it happened.
        warnings.simplefilter("ignore", MissedOrderWarning)
        self.recipe = Recipe()
        self.live = False
        self._document, self._worker, self._rehearsal = document, worker, rehearsal
        self._job: Job | None = None
        self._work: object = None
        self._held: Callable[[], None] | None = None
        self._steps = 0
        self._early: Change | None = None
        self._moved.connect(self._show_early, Qt.ConnectionType.QueuedConnection)
        worker.changed.connect(self._withdraw_early)
        document.opened.connect(self._adopt_scene)
        document.changed.connect(self._scene_changed)
        document.shown_changed.connect(self._release)
        document.edited.connect(self._follow_edit)

    def set_recipe(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.recipe_changed.emit()

    def set_live(self, live: bool) -> None:
        self.live, self._rehearsal.follows_edits = live, not live
        if live and self._document.scene.stale_from is not None:
            self._animate("Regenerate", self._stale_step(0), self.recipe, quiet=True)

    def warm_up(self) -> None:
        def work() -> None:
            with loading_for_good():
                _link_torch()
                from lw_core.generation import load_models

                load_models()

        def for_paths() -> None:
            """A drag solves meetings and smooths tracks on the GUI thread, which must not be the one to load these."""
            with loading_for_good():
                for module in ("scipy.optimize", "scipy.signal"):
                    import_module(module)

        self._worker.prepare(work)
        self._worker.prepare(for_paths)

    def regenerate(self) -> None:
        self._animate("Regenerate", self._stale_step(0), self.recipe)

    def reseed(self) -> None:
        self._next_seed()
        self.regenerate()

    def regenerate_after_playhead(self) -> None:
        step = self._document.step
        self._animate(f"Regenerate after {step / RATE:.1f} s", min(step, self._stale_step(step)), self.recipe)

    def drive_on(self, seconds: float) -> None:
        scene = self._document.scene
        recipe = replace(self.recipe, seconds=min(scene.seconds + seconds, MAX_SECONDS), outpaint=True)
        self._animate(f"Drive on for {seconds:g} s", self._stale_step(scene.steps - 1), recipe)

    def add_traffic(self) -> None:
        scene, conditions, seed = self._document.scene, self.recipe.conditions, self._next_seed()

        def work(progress: Progress) -> Scene:
            from lw_core.generation import add_traffic

            return add_traffic(scene, conditions, seed=seed, progress=progress)

        self.edit("Add traffic", work)

    def surround(self) -> None:
        scene, seed = self._document.scene, self._next_seed()

        def work(progress: Progress) -> Scene:
            from lw_core.generation import surround

            return surround(scene, seed=seed, progress=progress)

        def done(result: Scene) -> None:
            if result is scene:
                self.noted.emit("Nothing to fill: the ego's view and the drawn roads near it have their surroundings.")
            else:
                self._document.edit("Fill the surroundings", lambda _: result)

        self._start("Fill the surroundings", work, done)

    def inpaint(self) -> None:
        if region := self._document.region:
            scene, seed = self._document.scene, self._next_seed()

            def work(progress: Progress) -> Scene:
                from lw_core.generation import inpaint

                return inpaint(scene, *region, seed=seed, progress=progress)

            self.edit("Regenerate the region", work)

    def offer_geometries(self) -> None:
        """Of a layout and whatever else awaits geometry; or else of the selected actors; or else of everything."""
        scene, chosen, seed = self._document.scene, self._document.selection.actors, self._next_seed(ALTERNATIVES)

        def work(progress: Progress) -> Offer:
            from lw_core.generation import regenerate

            pending = scene.background.pending
            everything, actors = not chosen and not pending, None if pending else sorted(chosen or scene.actors)
            parts = [within(progress, i / ALTERNATIVES, (i + 1) / ALTERNATIVES) for i in range(ALTERNATIVES)]
            scenes = (
                regenerate(scene, actors=actors, background=everything, seed=seed + i, progress=part)
                for i, part in enumerate(parts)
            )
            return Offer("geometry", tuple(scenes))

        self.offer("Sample geometries", work)

    def offer_futures(self) -> None:
        if (actor := self._document.actor) is None:
            return
        scene, recipe, step = self._document.scene, self.recipe, self._document.step
        seed = self._next_seed()

        def work(progress: Progress) -> Offer:
            from lw_core.generation import futures

            base = with_motion(scene, recipe, within(progress, 0, 0.3))
            own = base.actor(actor.id)
            start = step if own.track.start <= step < base.steps - 1 else own.track.start
            tracks = futures(base, actor.id, ALTERNATIVES, seed=seed, keep=start, progress=within(progress, 0.3, 1))
            pinned = replace(own.intent, pinned=True, parked=False)
            scenes = (
                set_intent(base.with_actors(replace(own, track=track)), own.id, pinned, start) for track in tracks
            )
            return Offer("future", tuple(scenes), actor.id)

        self.offer(f"Imagine futures for {actor_name(actor)}", work)

    def _stale_step(self, otherwise: int) -> int:
        scene = self._document.scene
        return otherwise if scene.stale_from is None else min(scene.stale_from, scene.steps - 1)

    def _next_seed(self, count: int = 1) -> int:
        """Use up seeds, so that asking again gives something else."""
        seed = self.recipe.seed
        self.set_recipe(replace(self.recipe, seed=(seed + count) % (MAX_SEED + 1)))
        return seed

    def _animate(self, title: str, keep: int, recipe: Recipe, *, quiet: bool = False, join: bool = False) -> None:
        def preview(scene: Scene) -> None:
            self._moved.emit(work, scene)

        work = partial(brought_up_to_date, self._document.scene, recipe, keep, preview=preview)
        self.make_motion(title, work, keep, quiet=quiet, join=join)

    def _show_early(self, work: object, scene: Scene) -> None:
        """Actors that the document lacks come with their ground, since nothing could be done to them yet."""
        document = self._document
        if work is self._work and self._job in self._worker.jobs and not document.dragging:
            known = {number: actor for number, actor in scene.actors.items() if number in document.scene.actors}
            self._early = Change(replace(scene, actors=known))
            document.show_preview(self._early)

    def _withdraw_early(self) -> None:
        if self._early and self._job not in self._worker.jobs:
            early, self._early = self._early, None
            if self._document.preview is early:
                self._document.show_preview(None)

    def edit(self, title: str, work: Callable[[Progress], Scene]) -> None:
        """The result counts as an edit by hand, so Live regenerates after it."""
        self._start(title, work, lambda result: self._document.edit(title, lambda _: result))

    def make_motion(
        self, title: str, work: Callable[[Progress], Scene], step: int = 0, *, quiet: bool = False, join: bool = False
    ) -> None:
        """The result has new motion from `step` on."""

        def done(result: Scene) -> None:
            self._document.commit(title, result, join=join)
            if not quiet:
                self.animated.emit(step)

        self._start(title, work, done)

    def offer(self, title: str, work: Callable[[Progress], Offer]) -> None:
        def done(offer: Offer) -> None:
            self._document.show_offer(offer)
            if offer.actor is not None:
                self.futures_offered.emit()

        self._start(title, work, done)

    def _start(self, title: str, work: Callable[[Progress], Result], done: Callable[[Result], None]) -> None:
        def arrive(result: Result) -> None:
            self._held = lambda: self._take(result, done)
            self._release()

        self._rehearsal.cancel()
        self._worker.cancel(self._job)
        self._job, self._held, self._work = self._worker.submit(title, work, arrive), None, work

    def _take(self, result: Result, done: Callable[[Result], None]) -> None:
        before = len(self._document.scene.roads.plan.roads)
        done(result)
        if (added := len(self._document.scene.roads.plan.roads) - before) > 0:
            self.noted.emit(f"The roads were carried on by {counted(added, 'new road')}; see the Lanes layer.")

    def _release(self) -> None:
        """A result waits for the end of a drag, which either overtakes it or is cancelled."""
        if self._held and not self._document.dragging:
            held, self._held = self._held, None
            held()

    def _scene_changed(self) -> None:
        if (self._worker.cancel(self._job) or self._held) and self._job and not self.live:
            self.dropped.emit(f"“{self._job.title}” was dropped, because the scene changed while it ran.")
        self._held = None
        scene = self._document.scene
        if scene.steps != self._steps:
            self._steps = scene.steps
            self.set_recipe(replace(self.recipe, seconds=scene.seconds or DEFAULT_SECONDS))

    def _adopt_scene(self) -> None:
        scene = self._document.scene
        seed, seconds = scene.seeds.get("motion", 0) % (MAX_SEED + 1), scene.seconds or DEFAULT_SECONDS
        self.set_recipe(replace(self.recipe, seed=seed, seconds=seconds))

    def _follow_edit(self) -> None:
        if self.live:
            self._animate("Regenerate", self._stale_step(0), self.recipe, quiet=True, join=True)
