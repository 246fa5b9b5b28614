import os
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from lw_core import add_event, do, formats, play, when
from lw_core.scene.track import Track
from lw_editor.dialogs.export import ExportDialog
from lw_editor.files import EXAMPLE
from lw_editor.hand import wait_until
from lw_editor.theme import LIGHT
from tests.editor.dialogs import answer, choose_file, click, shown, type_into
from tests.editor.stage_set import AHEAD, street
from tests.formats.scenario_by_hand import scenario
from tests.samples import street_labels, write_frame


@pytest.fixture
def scene_file(tmp_path):
    formats.save(street(), tmp_path / "street.lws")
    return tmp_path / "street.lws"


def delete_a_car(hand):
    hand.click(hand.actor(AHEAD))
    hand.keys("Del")


def test_save_open_and_recent_files(hand, window, document, tmp_path):
    delete_a_car(hand)
    assert window.isWindowModified()
    hand.keys("Ctrl+S")
    choose_file(hand, tmp_path / "mine")
    hand.settle()
    assert AHEAD not in formats.load(tmp_path / "mine.lws").actors
    assert window.windowTitle().startswith("mine.lws") and not window.isWindowModified()
    hand.keys("Ctrl+Z")
    menu = window.commands.menus["Open Recent"]
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()
    assert "Save the changes to mine.lws?" in answer(hand, "Cancel")
    assert AHEAD in document.scene.actors
    hand.keys("Ctrl+O")
    choose_file(hand, tmp_path / "mine.lws")
    answer(hand, "Discard")
    assert AHEAD not in document.scene.actors and document.history.count() == 0


def test_content_and_not_the_name_decides_whether_save_writes_back(hand, window, document, scene_file, tmp_path):
    frame, scene = write_frame(tmp_path / "frame.lws", street_labels()), scene_file.rename(tmp_path / "SCENE.LWS")
    for path, written_to in ((frame, None), (scene, scene)):
        window.files.open(path)
        hand.settle()
        assert document.path == written_to


def test_a_scenario_opens_as_an_import(hand, document, tmp_path):
    hand.keys("Ctrl+O")
    choose_file(hand, scenario(tmp_path))
    hand.settle()
    assert document.scene.storyboard.fired("brake") and document.scene.actors[1].name == "Van" and not document.path


def test_a_dropped_file_opens(open_window, scene_file):
    hand = open_window()
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(scene_file)])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPointF(600, 300), *how), QDropEvent(QPointF(600, 300), *how)):
        QApplication.sendEvent(hand.window.windowHandle(), event)
    hand.settle()
    assert hand.window.document.path == scene_file


def test_a_bad_file_is_named_and_leaves_the_scene_alone(hand, window, document, scene_file, tmp_path):
    delete_a_car(hand)
    before = document.scene
    (tmp_path / "cut.lws").write_bytes(scene_file.read_bytes()[:500])
    (tmp_path / "<b>notes.lws").write_text("shopping list")
    for name in ("missing.lws", "cut.lws", "<b>notes.lws"):
        window.files.open(tmp_path / name)
        assert shown(hand, QMessageBox).textFormat() == Qt.TextFormat.PlainText
        said = answer(hand, "OK")
        assert str(tmp_path / name) in said and "unexpected" not in said
    assert document.scene is before and document.history.count() == 1


def test_closing_asks_first_and_can_save(open_window, scene_file):
    hand = open_window()
    hand.window.files.open(scene_file)
    hand.settle()
    delete_a_car(hand)
    hand.keys("Ctrl+Q")
    answer(hand, "Cancel")
    assert hand.window.isVisible()
    hand.keys("Ctrl+Q")
    answer(hand, "Save")
    wait_until(lambda: not hand.window.isVisible())
    assert AHEAD not in formats.load(scene_file).actors


def test_a_failed_save_keeps_the_changes_unsaved(hand, window, document, scene_file):
    document.open(street(), scene_file / "inside-a-file.lws")
    delete_a_car(hand)
    hand.keys("Ctrl+Q")
    answer(hand, "Save")
    assert "Could not save" in answer(hand, "OK")
    assert window.isVisible() and document.modified


def test_layout_theme_and_first_start_are_remembered(open_window, tmp_path):
    first = open_window()
    first.window.start(tmp_path / "missing.lws")
    answer(first, "OK")
    assert first.window.welcome.isVisible()
    first.window.commands["dark"].trigger()
    first.keys("N")
    first.window.docks["Generate"].close()
    first.window.close()
    second = open_window()
    second.window.start(tmp_path / "missing.lws")
    answer(second, "OK")
    window = second.window
    assert window.view.look.theme == LIGHT and "lanes" in window.view.look.layers
    assert not window.welcome.isVisible() and not window.docks["Generate"].isVisible()
    window.commands["reset_layout"].trigger()
    assert window.docks["Generate"].isVisible()


def test_export_of_a_range_and_the_question_before_replacing(hand, window, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    hand.keys("Ctrl+E")
    dialog = shown(hand, ExportDialog)
    dialog.format.setCurrentIndex(dialog.format.findData("tracks"))
    dialog.path.setText(str(tmp_path / "out.csv"))
    type_into(dialog.stop, "0,5")
    box = shown(hand, QMessageBox)
    assert (tmp_path / "out.csv").read_text() == "earlier"
    click(box.defaultButton())
    hand.settle()
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 6 * len(street().actors)
    assert "out.csv" in window.statusBar().currentMessage()


def test_an_export_is_named_after_the_scenes_file(hand, document, tmp_path):
    document.path = tmp_path / "town.lws"
    hand.keys("Ctrl+E")
    dialog = shown(hand, ExportDialog)
    dialog.format.setCurrentIndex(dialog.format.findData("xodr"))
    assert dialog.path.text().endswith("town.xodr")
    dialog.reject()


def test_an_export_says_what_its_format_could_not_express(hand, document, tmp_path):
    document.open(play(add_event(street(), AHEAD, when.at(0.2), do.stop()), 1))
    hand.keys("Ctrl+E")
    dialog = shown(hand, ExportDialog)
    dialog.format.setCurrentIndex(dialog.format.findData("xosc"))
    dialog.path.setText(str(tmp_path / "out.xosc"))
    dialog.start.setValue(0.5)
    click(dialog.go)
    box = shown(hand, QMessageBox)
    assert "cannot begin in mid-run" in box.text() and (tmp_path / "out.xosc").is_file()
    click(box.defaultButton())


def test_a_cancelled_export_leaves_nothing(hand, document, tmp_path):
    ego = street().ego
    hour = replace(ego, track=Track.standing(ego.first_pose, 36001))
    document.open(replace(street().with_actors(hour), steps=36001))
    hand.keys("Ctrl+E")
    dialog = shown(hand, ExportDialog)
    dialog.path.setText(str(tmp_path / "exports" / "long"))
    click(dialog.go)
    wait_until(lambda: "frame" in dialog.message.text())
    click(dialog.cancel)
    dialog.worker.close()
    assert "cancelled" in dialog.message.text() and dialog.go.isEnabled()
    assert not list((tmp_path / "exports").iterdir())


def test_closing_during_a_job_stops_it_and_drops_its_result(window):
    started, results = threading.Event(), []

    def endless(progress):
        started.set()
        while True:
            progress(0.5, "working")

    window.models.submit("Work", endless, results.append)
    assert started.wait(60)
    assert window.close()
    assert not results and not window.models.jobs


QUIT_DURING_A_DRIVE = """
import sys
from lw_editor import main, window

def start(self, path, start=window.Window.start):
    def quit_once_busy():
        if any(job.share > 0 for job in self.models.jobs):
            print(self.document.scene.name, self.welcome.isVisible())
            self.commands["quit"].trigger()

    start(self, path)
    self.document.opened.connect(lambda: self.generator.drive_on(600))
    self.models.changed.connect(quit_once_busy)

window.Window.start = start
sys.exit(main.main())
"""


def test_the_program_opens_the_example_and_exits_cleanly_during_a_job(qapp):
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", QUIT_DURING_A_DRIVE]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    assert run.stdout.split() == [formats.load(EXAMPLE).name, "True"]


EDIT_THEN_WAIT = """
import sys
from pathlib import Path
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication
from lw_core import add_event, do, formats, play, when
from lw_core.scene import edits
from lw_editor.window import Window

folder, application = Path(sys.argv[1]), QApplication([])
window = Window(QSettings(str(folder / "other.ini"), QSettings.Format.IniFormat), folder / "recovery")
window.document.open(formats.load(folder / "street.lws"))
window.document.edit("Move", lambda scene: edits.move(scene, 1, 30.0, -3.0))
application.exec()
"""


def test_work_is_offered_back_after_a_kill_but_not_while_its_editor_lives(open_window, scene_file, tmp_path):
    with subprocess.Popen([sys.executable, "-c", EDIT_THEN_WAIT, str(tmp_path)]) as other:
        try:
            hand = open_window()
            wait_until(lambda: list(tmp_path.glob("recovery/*.lws")) or other.poll() is not None)
            wait_until(lambda: not list(tmp_path.glob("recovery/.lw-*")))
            assert not hand.window.recovery.offer()
        finally:
            other.kill()
    assert hand.window.recovery.offer()
    answer(hand, "Recover")
    hand.settle()
    document = hand.window.document
    assert document.scene.actors[AHEAD].first_pose.x == 30 and document.modified
    assert len(list(tmp_path.glob("recovery/*.lws"))) == 1
    hand.window.close()
    answer(hand, "Discard")
    assert not list((tmp_path / "recovery").iterdir())
