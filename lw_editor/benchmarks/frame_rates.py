"""How fast the viewport draws, and how fast the usual PyVista way would."""

import time
from collections.abc import Callable
from itertools import cycle, islice

import numpy as np
import pyvista
from PySide6.QtCore import QEventLoop
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from pyvistaqt import QtInteractor

from lw_core.benchmarks.runs import Run, timed
from lw_core.scene.classes import FREE, VEHICLES
from lw_core.scene.lattice import VOXEL, voxel_centre
from lw_core.scene.objects import Kind
from lw_core.scene.palette import CALM
from lw_core.voxels.bodies import actor_voxels
from lw_editor.hand import Button, Hand, Modifier

_FIRST_FRAMES = 3
"""These are left out, since they build meshes and compile shaders."""
_PLACES = 31
"""On the circle along which something is dragged."""


def frame_time(widget: QOpenGLWidget, advance: Callable[[int], None], seconds: float) -> Run:
    """The mean of the frames that reach the screen in about `seconds`. `advance` is called before each."""
    loop, shown = QEventLoop(), 0

    def swapped() -> None:
        nonlocal shown
        shown += 1
        loop.quit()

    def draw(frames: int, seconds: float) -> None:
        stop, deadline = shown + frames, time.perf_counter() + seconds
        while (before := shown) < stop or time.perf_counter() < deadline:
            advance(before)
            if shown == before:
                loop.exec()

    widget.frameSwapped.connect(swapped)
    draw(_FIRST_FRAMES, 0.0)
    first = shown
    run = timed(lambda: draw(_FIRST_FRAMES, seconds))
    widget.frameSwapped.disconnect(swapped)
    return run._replace(seconds=run.seconds / (shown - first), cpu_seconds=run.cpu_seconds / (shown - first))


def playing(hand: Hand, seconds: float) -> Run:
    hand.window.playback.toggle()
    run = frame_time(hand.window.view, lambda _: None, seconds)
    hand.window.playback.pause()
    return run


def dragging(hand: Hand, seconds: float) -> Run:
    view = hand.window.view
    vehicles = [hand.actor(i) for i in view.frame.poses if view.frame.scene.actors[i].label in VEHICLES]
    return _round_and_round(hand, np.array(vehicles), seconds)


def dragging_a_building(hand: Hand, seconds: float) -> Run:
    frame = hand.window.view.frame
    objects = frame.scene.background.objects
    middles = frame.object_boxes(objects[objects.kind == Kind.BUILDING])[:, :3, 3]
    hand.keys("4")
    run = _round_and_round(hand, frame.camera.project(middles), seconds)
    hand.keys("1")
    return run


def _round_and_round(hand: Hand, pixels: np.ndarray, seconds: float) -> Run:
    """Drags what is at the one of `pixels` (N, 2) that is nearest to the middle of the view."""
    view = hand.window.view
    start = pixels[np.nanargmin(np.hypot(*(pixels - np.array(view.frame.camera.size) / 2).T))]
    angles = cycle(np.linspace(0, 2 * np.pi, _PLACES, endpoint=False))

    def advance(_: int) -> None:
        """Past the places where it cannot stand, which would draw no frame."""
        before = view.document.preview
        for angle in islice(angles, _PLACES):
            hand.move(start + 50 * np.array([np.cos(angle), np.sin(angle)]))
            if view.document.preview is not before:
                return
        raise RuntimeError("the drag did not take hold")

    hand.press(start)
    run = frame_time(view, advance, seconds)
    hand.keys("Esc")
    hand.release(start)
    return run


def outlining(hand: Hand, seconds: float) -> Run:
    """The outline of a road with one corner, whose end goes round and round with the pointer."""
    view = hand.window.view
    size = np.array(view.frame.camera.size)
    hand.keys("6")
    for share in ((0.15, 0.8), (0.55, 0.8)):
        hand.click(size * share, Button.RightButton, Modifier.ShiftModifier)
    hand.settle()
    end = size * (0.75, 0.4)
    run = frame_time(view, lambda n: hand.move(end + 50 * np.array([np.cos(n / 5), np.sin(n / 5)])), seconds)
    if not (hand.window.roads and hand.window.roads.tool.draft):
        raise RuntimeError("no road was being drawn")
    hand.keys("Esc", "1")
    return run


def cube_glyphs(hand: Hand, seconds: float) -> Run:
    """The voxels that the viewport has in reach, drawn the usual PyVista way, without multisampling."""
    seen, camera = hand.window.view.frame, hand.window.view.frame.camera
    parts = [(np.argwhere(t.labels != FREE) + t.corner, t.labels[t.labels != FREE]) for t in seen.tiles.values()]
    for i, pose in seen.poses.items():
        index = actor_voxels(seen.scene.actors[i], pose)
        parts.append((index, np.full(len(index), seen.scene.actors[i].label)))
    index, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
    points = pyvista.PolyData(voxel_centre(index))
    points["colour"] = CALM[labels]
    cubes = points.glyph(geom=pyvista.Cube().scale(VOXEL), scale=False, orient=False)
    plotter = QtInteractor(multi_samples=0, auto_update=False)
    plotter.add_mesh(cubes, scalars="colour", rgb=True)
    plotter.camera_position = np.array([camera.eye, camera.target, (0, 0, 1)])
    plotter.camera.view_angle = camera.view_degrees
    plotter.resize(hand.window.view.size())
    plotter.setVisible(True)
    run = frame_time(plotter, lambda _: plotter.update(), seconds)
    plotter.close()
    hand.activate(hand.window)
    return run
