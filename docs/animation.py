"""Records the README's animation in a real window: an edit, Regenerate, and the result as it plays.

xvfb-run -a -s "-screen 0 2880x1800x24" python docs/animation.py
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageQt
from PySide6.QtCore import QPoint, QSettings
from PySide6.QtWidgets import QApplication

from lw_core.scene.classes import Label
from lw_editor.hand import Hand, run_events
from lw_editor.window import Window

OUT = Path(__file__).parent / "images" / "editor.webp"
PLACE = (13.0, 0.0)
"""In the ego's lane of the bundled example."""
ARROW = np.array([(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)])
FRAME_MS, PAUSE_MS = 100, 900


class Film:
    def __init__(self, hand: Hand) -> None:
        self.hand, self.frames, self.durations = hand, list[Image.Image](), list[int]()

    def shoot(self, pointer: np.ndarray | None = None, milliseconds: int = FRAME_MS) -> None:
        """A grab has no pointer, so one is drawn at that pixel of the viewport."""
        window = self.hand.window
        self.hand.settle()
        run_events(50)
        frame = ImageQt.fromqpixmap(window.grab()).convert("RGB").resize(window.size().toTuple(), Image.Resampling.BOX)
        if pointer is not None:
            tip = window.view.mapTo(window, QPoint(*pointer.astype(int).tolist())).toTuple()
            ImageDraw.Draw(frame).polygon((ARROW + tip).ravel().tolist(), "white", "black")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def save(self, path: Path) -> None:
        self.frames[0].save(
            path, save_all=True, append_images=self.frames[1:], duration=self.durations, quality=60, minimize_size=True
        )


def record(hand: Hand) -> Film:
    window, film = hand.window, Film(hand)
    window.start(None)
    hand.settle()
    window.welcome.dismiss.click()
    window.commands["follow"].setChecked(False)
    window.apply_switches()
    window.view.aim(replace(window.view.frame.camera, target=np.array([17.0, 0.0, 0.2]), distance=52.0))
    start, end = hand.middle(window.insert.sources[Label.TRUCK]), hand.pixel(*PLACE)
    film.shoot(start, PAUSE_MS)
    hand.press(start)
    for pixel in np.linspace(start, end, 12)[1:]:
        hand.move(pixel)
        film.shoot(pixel)
    hand.release(end)
    film.shoot(end, PAUSE_MS)
    hand.keys("R")
    film.shoot(milliseconds=PAUSE_MS)
    for step in range(1, window.document.scene.steps):
        window.playback.go_to(step)
        film.shoot()
    return film


def main() -> None:
    # Drawn at twice the size and then halved, because software GL has no multisampling to smooth the edges.
    os.environ["QT_SCALE_FACTOR"] = "2"
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        hand = Hand(Window(QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat), Path(folder)))
        hand.window.commands["review"].setChecked(False)
        hand.show()
        record(hand).save(OUT)
        hand.window.close_unasked()
    application.quit()


if __name__ == "__main__":
    main()
