import os
import shutil
import subprocess
import sys
import threading

import pytest

from tests.editor.stage_set import street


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


@pytest.fixture
def hand(open_window):
    return open_window(street())


@pytest.fixture
def window(hand):
    return hand.window


@pytest.fixture
def document(window):
    return window.document
