import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

import lw_core
from lw_core.scene.actor import Actor
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track
from lw_core.training.corpus.build import make_town
from lw_core.voxels.inferring.scenes import with_inferred_roads


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="add the slow tests, and run tests/robustness in full")


@pytest.fixture
def lw(tmp_path, monkeypatch, capsys):
    """Runs a command in the test's folder, and gives its status, output and errors."""
    from lw_core.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def display():
    """A screen of the tests' own where possible, so that the user's mouse and windows cannot disturb them."""
    if sys.platform != "linux" or not shutil.which("Xvfb"):
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            pytest.fail("the window's tests need a display or Xvfb", pytrace=False)
        yield
        return
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "2560x1600x24", "-nolisten", "tcp", "-terminate"]
    server = subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL)
    os.close(write)
    with os.fdopen(read) as pipe:
        os.environ.update(DISPLAY=f":{int(pipe.readline())}", QT_QPA_PLATFORM="xcb")
    # The server ends by itself once this process has gone. Stopping it sooner would abort Qt.
    threading.Thread(target=server.wait, daemon=True).start()
    yield


@pytest.fixture(scope="session")
def qapp_args(display, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ.update(XDG_CONFIG_HOME=str(home / "config"), XDG_DATA_HOME=str(home / "data"))
    return ["lw-editor"]


@pytest.fixture
def open_window(qapp, tmp_path):
    """Opens windows that share settings and a recovery folder, and closes them afterwards."""
    from PySide6.QtCore import QEvent, QSettings

    from lw_editor.hand import Hand
    from lw_editor.window import Window

    windows = []

    def opened(scene=None):
        settings = QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat)
        settings.setValue("folder", str(tmp_path))
        windows.append(Window(settings, tmp_path / "recovery"))
        hand = Hand(windows[-1])
        hand.show()
        if scene:
            hand.window.document.open(scene)
        return hand

    yield opened
    for window in windows:
        window.close_unasked()
        window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("lw-worker")]


@pytest.fixture(scope="session")
def street():
    return lw_core.generate(1, lw_core.Conditions("street", 0.6, 0.2))


@pytest.fixture(scope="session")
def lane():
    """A recorded two-lane road along x, with the ego at x = -30 in its right lane."""
    labels = np.full((200, 200, 16), FREE, np.uint8)
    labels[:, :, 2], labels[:, 88:122, 2], labels[:, 95:115, 2] = Label.TERRAIN, Label.SIDEWALK, ROAD
    lanes = np.where(np.arange(25) > 12, np.pi, 0.0) * np.ones((25, 1))
    latents = Latents.of_voxels(labels, (0, 0, 0), Origin.RECORDED).along(lanes, (0, 0))
    ground = Background().pasted(Block(labels, (0, 0, 0), np.ones((200, 200), bool)), latents)
    ego = Actor(0, Label.CAR, (4.6, 1.9, 1.6), Track.standing(Pose(-30.0, 0.0, 1.0, 0.0)))
    return with_inferred_roads(Scene(ground, {0: ego}, 1, mount=(0.0, 0.0, -1.0)))


@pytest.fixture(scope="session")
def town():
    return make_town("town", 14, np.random.default_rng(23))


@pytest.fixture(scope="session")
def corpus(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for split in ("train", "held-out"):
        (folder / split).mkdir()
        town.save(folder / split / "0.npz")
    return folder
