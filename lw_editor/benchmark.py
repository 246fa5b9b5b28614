"""Measures the window: `python -m lw_editor.benchmark [FRAME]`, on a display of at least 1920×1080."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyvista
from PySide6.QtCore import QEventLoop, QSettings, QSize, QTimer
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from PySide6.QtWidgets import QApplication
from pyvistaqt import QtInteractor

from lw_core.scene.classes import FREE, VEHICLES
from lw_core.scene.lattice import VOXEL, voxel_centre
from lw_core.scene.palette import CALM
from lw_core.voxels.bodies import actor_voxels
from lw_editor.dialogs.export import ExportDialog
from lw_editor.files import EXAMPLE
from lw_editor.hand import Hand, run_events
from lw_editor.window import Window

SIZE = QSize(1280, 720)
"""Frame rates are measured with the viewport at this size, and with the whole window at it."""
SECONDS = 2.0
STARTS = 3
_START = """
import os, time
from lw_editor import main, window

def start(self, path, start=window.Window.start):
    def drawn():
        print(time.time(), flush=True)
        if self.document.openings and self.view.complete:
            os._exit(0)
    self.view.frameSwapped.connect(drawn)
    start(self, path)

window.Window.start = start
main.main()
"""


def start_up(folder: Path) -> tuple[float, float]:
    """Seconds from launching the editor until its window is drawn, and until the example is drawn in it."""
    environment = {**os.environ, "XDG_CONFIG_HOME": str(folder), "XDG_DATA_HOME": str(folder)}
    launched = time.time()
    frames = subprocess.run(
        [sys.executable, "-c", _START], env=environment, capture_output=True, check=True
    ).stdout.split()
    return float(frames[0]) - launched, float(frames[-1]) - launched


def frame_rate(widget: QOpenGLWidget, advance: Callable[[int], None]) -> np.ndarray:
    """Frames a second that reach the screen, and CPU ms a frame on all threads. `advance` is called before each."""
    loop, times = QEventLoop(), list[tuple[float, float]]()

    def swapped() -> None:
        times.append((time.perf_counter(), time.process_time()))
        loop.quit()

    widget.frameSwapped.connect(swapped)
    while len(times) < 6 or times[-1][0] - times[2][0] < SECONDS:
        before = len(times)
        advance(before)
        if len(times) == before:
            loop.exec()
    widget.frameSwapped.disconnect(swapped)
    wall, cpu = np.subtract(times[-1], times[2]) / (len(times) - 3)
    return np.array([1 / wall, cpu * 1000])


def playing(hand: Hand) -> np.ndarray:
    hand.window.playback.toggle()
    rate = frame_rate(hand.window.view, lambda _: None)
    hand.window.playback.pause()
    return rate


def dragging(hand: Hand) -> np.ndarray:
    """The vehicle nearest to the middle of the view, round and round."""
    view = hand.window.view
    vehicles = [hand.actor(i) for i in view.frame.poses if view.frame.scene.actors[i].label in VEHICLES]
    start = min(
        vehicles, key=lambda pixel: np.nan_to_num(np.hypot(*(pixel - np.array(view.frame.camera.size) / 2)), nan=1e9)
    )
    hand.press(start)
    rate = frame_rate(view, lambda n: hand.move(start + 50 * np.array([np.cos(n / 5), np.sin(n / 5)])))
    if hand.window.document.preview is None:
        raise RuntimeError("the drag did not take hold")
    hand.keys("Esc")
    hand.release(start)
    return rate


def cube_glyphs(hand: Hand) -> np.ndarray:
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
    rate = frame_rate(plotter, lambda _: plotter.update())
    plotter.close()
    hand.activate(hand.window)
    return rate


def longest_hold(hand: Hand, job: Callable[[], object]) -> tuple[float, ...]:
    """The GUI thread's longest ms between events, by the clock and by its own CPU time; and the job's seconds."""
    ticks, timer = [(time.perf_counter(), time.thread_time())], QTimer(interval=2)
    timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.thread_time())))
    timer.start()
    job()
    hand.settle()
    seconds = time.perf_counter() - ticks[0][0]
    run_events(50)
    return *np.diff(ticks, axis=0).max(0) * 1000, seconds


def measure(hand: Hand, source: Path, folder: Path) -> None:
    window = hand.window

    def hold(name: str, job: Callable[[], object]) -> None:
        print(
            "{:<44} longest hold {:.0f} ms (its own CPU {:.0f} ms), done in {:.2f} s".format(
                name, *longest_hold(hand, job)
            )
        )

    def rates(name: str, step: int) -> None:
        for widget in (window.view, window):
            window.resize(window.size() + SIZE - widget.size())
            run_events(300)
            found = []
            for rate in (playing, dragging, cube_glyphs):
                window.playback.go_to(step)
                hand.settle()
                found.append(rate(hand))
            where = f"{name}, viewport {window.view.width()}×{window.view.height()}"
            fps, cpu = np.transpose(found)
            print("{:<44} play {:.1f}, drag {:.1f}, cube glyphs {:.1f} frames/s".format(where, *fps), end="")
            print(" ({:.1f} times); CPU {:.0f}, {:.0f}, {:.0f} ms a frame".format(fps[:2].min() / fps[2], *cpu))

    def export() -> None:
        hand.keys("Ctrl+E")
        dialog = window.findChildren(ExportDialog)[-1]
        dialog.path.setText(str(folder / "occ3d"))
        hold("Export 8 s as Occ3D", dialog.go.click)
        hand.activate(window)

    def reopen(path: Path) -> None:
        window.document.mark_saved(window.document.scene, folder / "unused.lws")
        window.files.open(path)

    hold("Open the example, as the first file", partial(reopen, EXAMPLE))
    window.generator.warm_up()
    hold("Load torch and the models, and regenerate", window.generator.regenerate)
    hold(f"Open {source.name}", partial(reopen, source))
    # Without new ground, and with the camera fixed, the frame is all that is drawn and it stays in view.
    window.generation.outpaint.click()
    window.commands["follow"].trigger()
    hold("Regenerate 8 s, without new ground", window.generator.regenerate)
    export()
    rates(window.document.scene.name, 0)
    window.commands["follow"].trigger()
    reopen(EXAMPLE)
    hand.settle()
    hold("Drive on to 60 s", partial(window.generator.drive_on, 60 - window.document.scene.seconds))
    rates("A 60 s drive", 300)
    window.document.mark_saved(window.document.scene, folder / "drive.lws")
    hold("Save the drive", window.files.save)
    hold("Open the drive", partial(reopen, folder / "drive.lws"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lw_editor.benchmark", description=__doc__)
    parser.add_argument("frame", nargs="?", type=Path, default=EXAMPLE, help="a real frame; by default the example")
    source = parser.parse_args().frame
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        drawn, filled = np.median([start_up(folder) for _ in range(STARTS)], axis=0)
        print(f"{'Start':<44} window in {drawn:.2f} s, with the example in {filled:.2f} s")
        application = QApplication([])
        hand = Hand(Window(QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat), folder / "recovery"))
        hand.window.commands["review"].setChecked(False)
        hand.show()
        hand.window.resize(SIZE)
        hand.settle()
        print(f"{'Renderer':<44} {hand.window.view.gl_name}")
        measure(hand, source, folder)
        hand.window.close_unasked()
        application.quit()


if __name__ == "__main__":
    main()
