"""What the viewport shows, and what is under a pixel of it.

1. Nothing is drawn outside `paintGL`. Changes only ask for a repaint, so many of them cost one frame.
2. The 3D picture is kept until its frame changes, so what moves only in the overlay costs little over any scene.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QPainter
from pyvistaqt.rwi import QVTKRenderWindowInteractor

from lw_core.look.camera import DISTANCES, Camera
from lw_core.scene.background import Background
from lw_core.scene.background_edits import find_latents
from lw_core.scene.track import Pose
from lw_editor.document import Document, Selection
from lw_editor.playback import Playback
from lw_editor.rehearsal import Rehearsal
from lw_editor.viewport.camera import Rig
from lw_editor.viewport.cloud import CloudSource
from lw_editor.viewport.frame import Frame
from lw_editor.viewport.handles import Handle, handle_at, handles
from lw_editor.viewport.look import Look
from lw_editor.viewport.pointer import Gesture, Pointer
from lw_editor.viewport.sketch import Sketch
from lw_editor.viewport.stage import Stage
from lw_editor.worker import Worker

SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
GL_RENDERER = 0x1F01


class OwnTool(NamedTuple):
    """A tool that has the mouse to itself, but for moving the camera, and paints its own handles."""

    left_button: Callable[[Pointer], Gesture]
    right_click: Callable[[Pointer], None]
    hover: Callable[[Pointer | None], None]
    paint: Callable[[QPainter], None]
    put_down: Callable[[], None]


class Canvas(QVTKRenderWindowInteractor):
    look_changed = Signal()

    def __init__(self, document: Document, playback: Playback, rehearsal: Rehearsal, worker: Worker) -> None:
        super().__init__()
        self.document, self.playback, self.rehearsal = document, playback, rehearsal
        self.grab_line: Callable[[Pointer], Gesture | None] = lambda _: None
        """The drag of the selected actor's line, or of one of its points, if that is under the pointer."""
        self.paint_paths: Callable[[Sketch], None] = lambda _: None
        """Adds the selected actors' paths and meetings to what has been painted."""
        self.rig, self.stage = Rig(), Stage()
        self.look, self.tool, self.snap = Look(), "move", True
        self.own_tools: dict[str, OwnTool] = {}
        self.hovered: tuple[tuple[str, int] | None, Selection] = None, Selection()
        """The name of the handle under the pointer, or else the thing there."""
        self.band: tuple[np.ndarray, np.ndarray] | None = None
        self.gl_name = ""
        self.complete = False
        """The last frame drawn had everything in it."""
        self._frame: Frame | None = None
        self._drawn: Frame | None = None
        self._gesture: Gesture | None = None
        self._clouds = CloudSource(worker, self)
        self._builder = QTimer(self, interval=0)
        self._builder.timeout.connect(self._build)
        self.GetRenderWindow().AddRenderer(self.stage.renderer)
        self.setUpdateBehavior(self.UpdateBehavior.PartialUpdate)
        self.setMinimumSize(320, 200)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self._clouds.arrived.connect(self.refresh)
        document.shown_changed.connect(self.refresh)
        document.time_changed.connect(self.refresh)
        document.changed.connect(self._note_ego)
        document.opened.connect(self._go_home)
        document.edited.connect(self._hold_still)
        self._ego_before_change = self.rig.ego

    @property
    def frame(self) -> Frame:
        if self._frame is None:
            look = self.look
            if self.tool == "background" and not self.document.selection.objects:
                look = replace(look, layers=look.layers | {"latents"})
            elif self.tool == "road":
                look = replace(look, layers=look.layers | {"lanes"})
            self.rig.ego = self._ego()
            camera = self.rig.camera((self.width(), self.height()))
            inside = self.rig.mode == "driver"
            self._frame = Frame(self.document.shown, self.document.time, camera, look, inside, *self._object_drag())
        return self._frame

    @property
    def handles(self) -> list[Handle]:
        return handles(self.frame, self.document, self.tool)

    @property
    def own_tool(self) -> OwnTool | None:
        return None if self.document.offer else self.own_tools.get(self.tool)

    def refresh(self) -> None:
        self._frame, self.complete = None, False
        self.update()

    def set_look(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self.look_changed.emit()
        self.refresh()

    def set_camera(self, mode: str, follow: bool) -> None:
        self.rig.ego, self.rig.mode = self._ego(), mode
        self.rig.hold_still(follow=follow)
        self.refresh()

    def aim(self, camera: Camera) -> None:
        self.rig.aim(camera)
        self.refresh()

    def focus(self) -> None:
        """Frame the selection and its futures on offer, or with none go back to the ego."""
        document, camera = self.document, self.frame.camera
        actors = [document.shown.actors[i] for i in document.selection.actors]
        points = [(actor.track.at(document.time) or actor.first_pose)[:3] for actor in actors]
        points += find_latents(document.shown.background, document.selection.latents).position.tolist()
        points += document.shown.background.objects.named(document.selection.objects).position.tolist()
        if (offer := document.offer) and offer.actor is not None:
            points += [scene.actors[offer.actor].track.poses[-1, :3].tolist() for scene in offer.scenes]
        if points:
            low, high = np.min(points, 0), np.max(points, 0)
            distance = min(32 + 1.3 * float((high - low).max()), DISTANCES[1])
            self.rig.aim(replace(camera, target=(low + high) / 2, distance=distance))
        else:
            self.rig.go_home(self.rig.mode)
        self.refresh()

    def under(self, pixel: np.ndarray) -> tuple[Handle | None, Selection]:
        """The handle at a pixel, or else the actor, the object or the latent there."""
        frame, thing = self.frame, Selection()
        if self.tool == "background" and (number := frame.object_at(pixel)) is not None:
            thing = frame.piece_or_row(number, self.document.selection)
        elif self.tool == "background" and (key := frame.latent_at(pixel)):
            thing = Selection(latents=frozenset({key}))
        elif self.tool not in ("background", "region") and (actor := frame.actor_at(pixel)) is not None:
            thing = Selection.of(actor)
        # The far side of a ring passes behind its own actor.
        handle = handle_at(frame, self.handles, pixel, knobs_only=bool(thing) and thing == self.document.selection)
        return (handle, Selection()) if handle else (None, thing)

    def show_band(self, band: tuple[np.ndarray, np.ndarray] | None) -> None:
        self.band = band
        self.update()

    def initializeGL(self) -> None:
        super().initializeGL()
        self._drawn = None
        self.gl_name = str(self.context().functions().glGetString(GL_RENDERER))
        software = any(name in self.gl_name.lower() for name in SOFTWARE_RENDERERS)
        self.GetRenderWindow().SetMultiSamples(0 if software else 8)

    def resizeGL(self, width: int, height: int) -> None:
        super().resizeGL(width, height)
        self._drawn = None

    def paintGL(self) -> None:
        if self._drawn is self.frame:
            return
        self._builder.stop()
        cloud, moving = self._clouds.cloud(self.frame), self.playback.playing or self._gesture is not None
        self.complete = self.stage.show(self.frame, cloud, self.devicePixelRatioF(), moving=moving)
        super().paintGL()
        self._drawn = self.frame if self.complete or not moving else None
        if not self.complete and moving:
            QTimer.singleShot(0, self, self.update)
        elif not self.complete:
            self._builder.start()

    def hover(self, handle: Handle | None, thing: Selection) -> None:
        hovered = handle.name if handle else None, thing
        if hovered != self.hovered:
            self.hovered = hovered
            self.setCursor(Qt.CursorShape.OpenHandCursor if handle or thing else Qt.CursorShape.ArrowCursor)
            self.update()

    def _build(self) -> None:
        if self.stage.build_a_slice():
            self._builder.stop()
            self._drawn = None
            self.update()

    def _object_drag(self) -> tuple[Background | None, frozenset[int]]:
        """While a preview changes objects alone: the background before it, and those that are selected."""
        shown, scene, selection = self.document.shown, self.document.scene, self.document.selection
        changed = self.document.preview and shown.background.objects is not scene.background.objects
        if changed and shown.roads is scene.roads and not selection.latents:
            return scene.background, selection.objects
        return None, frozenset()

    def _ego(self) -> Pose:
        """From the scene without its preview, or a camera that follows the ego would run from a drag of it."""
        scene = self.document.scene if self.document.preview else self.document.shown
        return scene.ego.track.at(self.document.time) or self.rig.ego

    def _hold_still(self) -> None:
        self.rig.ego = self._ego_before_change
        self.rig.hold_still(ego=self._ego())
        self.refresh()

    def _go_home(self) -> None:
        self.rig.ego = self._ego()
        self.rig.go_home()
        self.refresh()

    def _note_ego(self) -> None:
        self._ego_before_change = self.rig.ego
