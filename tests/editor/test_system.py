"""What a system lacks is said with its fix, where Qt would abort."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are made with Linux's loader and X11")
START = "import sys; from lw_editor.main import main; sys.exit(main())"
DISMISS = "from PySide6.QtWidgets import QMessageBox; QMessageBox.exec = lambda box: print(box.text()); "


def refusal(program=START, **environment):
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert run.returncode == 1 and "Traceback" not in run.stderr, run.stderr
    return run


@pytest.mark.parametrize(("library", "package"), [("libEGL.so.1", "libegl1"), ("libxcb-cursor.so.0", "libxcb-cursor0")])
def test_a_library_that_does_not_load_is_named_with_its_package(qapp, tmp_path, library, package):
    (tmp_path / library).touch()
    said = refusal(LD_LIBRARY_PATH=str(tmp_path)).stderr
    assert library in said and package in said.partition("apt-get install")[2]


def test_no_display_is_not_blamed_on_a_library():
    assert "there is no display" in refusal(DISPLAY="", WAYLAND_DISPLAY="").stderr
    said = refusal(DISPLAY="nonsense", WAYLAND_DISPLAY="", QT_QPA_PLATFORM="xcb").stderr
    assert "cannot open the display nonsense" in said and "libxcb" not in said


def test_no_opengl_is_said_in_the_terminal_and_in_a_box(qapp):
    run = refusal(DISMISS + START, QT_XCB_GL_INTEGRATION="none")
    assert all("OpenGL 3.2" in said and "libgl1-mesa-dri" in said for said in (run.stdout, run.stderr))
