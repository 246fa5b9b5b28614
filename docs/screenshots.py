"""Follows the guide in a real window, and writes its pictures to docs/images.

xvfb-run -a -s "-screen 0 2880x1800x24" python docs/screenshots.py
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageQt
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication, QWidget

import lw_core
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_editor.dialogs.export import ExportDialog
from lw_editor.hand import Hand, run_events
from lw_editor.logic.editing import selection_of
from lw_editor.window import Window

IMAGES = Path(__file__).parent / "images"
SIDE_ROAD, CROSSING = (24.6, 26), (24.6, 0)


def picture(hand: Hand, widget: QWidget) -> Image.Image:
    hand.settle()
    run_events(300)
    return ImageQt.fromqpixmap(widget.grab()).convert("RGB").resize(widget.size().toTuple(), Image.Resampling.BOX)


def save(image: Image.Image, name: str) -> None:
    small = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE)
    small.save(IMAGES / f"{name}.png", optimize=True)


def stage_a_crash(hand: Hand) -> None:
    window, car = hand.window, hand.window.document.scene.next_id
    assert window.path_dock.desk
    form = window.path_dock.desk.meeting
    hand.keys("7")
    hand.wheel(hand.pixel(*CROSSING), -2)
    hand.drag(hand.middle(window.insert.sources[Label.CAR]), hand.pixel(*SIDE_ROAD))
    hand.keys("Z")
    for pixel in (hand.actor(car), hand.actor(lw_core.EGO), hand.pixel(*CROSSING)):
        hand.click(pixel)
    form.speed.entered.emit("50")
    form.impact.entered.emit("45")
    form.slide.click()
    hand.keys("R")
    hand.settle()
    solution = window.document.scene.storyboard.meetings[0].solution
    assert solution
    window.playback.go_to(round(solution.time * RATE) - RATE)
    window.view.aim(replace(window.view.frame.camera, target=np.array([20.0, 5.0, 0.2]), distance=62.0))
    save(picture(hand, window), "meeting")


def follow_the_guide(hand: Hand) -> None:
    window, view = hand.window, hand.window.view
    window.start(None)
    save(picture(hand, window), "guide-start")
    window.welcome.dismiss.click()

    hand.drag(hand.middle(window.insert.sources[Label.PEDESTRIAN]), hand.pixel(14, -3))
    hand.move(hand.middle(window.notice))
    hand.keys("R")
    save(picture(hand, window), "editor")
    stage_a_crash(hand)
    hand.keys("1", "Esc", "Home", "8", "F", "Ctrl+E")
    export = window.findChild(ExportDialog)
    assert export
    export.format.setCurrentIndex(export.format.findData("xosc"))
    export.path.setText("~/scenes/example.xosc")
    save(picture(hand, export), "guide-export")
    export.reject()
    hand.activate(window)

    layers = Image.new("RGB", (2 * view.width(), 2 * view.height()))
    for place, keys in enumerate([("O", "T"), ("O", "U"), ("N", "I"), ()]):
        hand.keys(*(keys or ["9"]))
        layers.paste(picture(hand, view), (place % 2 * view.width(), place // 2 * view.height()))
        hand.keys(*(keys or ["8"]))
    save(layers.resize((1200, 1200 * layers.height // layers.width), Image.Resampling.BOX), "layers")


def draw_a_junction(hand: Hand) -> None:
    window = hand.window
    window.document.mark_saved(window.document.scene, Path("unused.lws"))
    hand.keys("Ctrl+Shift+N")
    hand.settle()
    assert window.roads
    panel = window.roads.panel
    panel.section.fields["lanes"].setValue(2)
    for point in ((-120, 2), (90, 2), (190, 70)):
        hand.click(hand.pixel(*point))
    hand.keys("Return")
    for point in ((22, 80), (22, 3)):
        hand.settle()
        hand.click(hand.pixel(*point))
    for button in (panel.junction.controls["signals"], panel.junction.crossings):
        hand.settle()
        button.click()
    hand.keys("8")
    window.view.aim(replace(window.view.frame.camera, target=np.array([18.0, 4.0, 0.2]), distance=52.0))
    save(picture(hand, window), "roads")


def write_a_cut_in(hand: Hand) -> None:
    """The Logic page's first example, and the Library with that saved to it."""
    window, when, do = hand.window, lw_core.when, lw_core.do
    scene = lw_core.add_road(lw_core.empty_scene(), [(-30, 0), (250, 0)], lw_core.CrossSection(lanes=2))
    car, scene = scene.next_id, lw_core.insert(lw_core.place(scene, lw_core.EGO, 0, -1.75, 0), "car", 50, -5.25)
    for actor, kmh in ((lw_core.EGO, 70), (car, 50)):
        scene = lw_core.set_start_speed(lw_core.set_controller(scene, actor, "script"), actor, kmh / 3.6)
    scene = lw_core.add_event(scene, car, when.within(30), do.change_lane("left", rate=1.5), do.stop(), name="cut in")
    window.document.open(lw_core.play(lw_core.regenerate(scene), 12))
    window.docks["Problems"].raise_()
    hand.keys("1", "8")
    window.document.select(selection_of(scene, window.document.slots[0].block))
    window.playback.go_to(5 * RATE)
    save(picture(hand, window), "logic")
    lw_core.save_to_library(scene, "Cuts in and stops")
    hand.keys("Ctrl+B")
    save(picture(hand, window.library.gallery), "library")
    window.library.gallery.reject()


def main() -> None:
    # Drawn at twice the size and then halved, because software GL has no multisampling to smooth the edges.
    os.environ["QT_SCALE_FACTOR"] = "2"
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LW_LIBRARY"] = folder
        hand = Hand(Window(QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat), Path(folder)))
        hand.window.commands["review"].setChecked(False)
        hand.show()
        follow_the_guide(hand)
        draw_a_junction(hand)
        write_a_cut_in(hand)
        hand.window.close_unasked()
    application.quit()


if __name__ == "__main__":
    main()
