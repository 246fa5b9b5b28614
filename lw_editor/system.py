"""Starting Qt on a system that may lack its libraries or OpenGL. Qt itself would abort, or show a black view."""

import ctypes
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

PACKAGES = Path(__file__).with_name("system-packages.txt")
"""Debian's names for what the window needs. `packaging/setup.sh` installs from the same list."""
OPENGL = (3, 2)


def start_qt() -> "QApplication":
    """The application; or else the process ends, with the cause and the fix."""
    if sys.platform == "linux" and not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")):
        sys.exit("lw-editor: there is no display. The lw command works without one.")
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication, QMessageBox
    except ImportError as error:
        sys.exit(f"lw-editor: {_missing_library(error)}")

    def explain(kind: QtMsgType, context: object, text: str) -> None:
        # Qt's own warnings blame libxcb-cursor whatever the cause, and it aborts as soon as this returns.
        if kind == QtMsgType.QtFatalMsg:
            print(f"lw-editor: {_why_no_platform(text)}", file=sys.stderr, flush=True)
            os._exit(1)

    qInstallMessageHandler(explain)
    application = QApplication(sys.argv[:1])
    qInstallMessageHandler(None)
    if not _has_opengl():
        message = (
            f"The 3D view needs OpenGL {OPENGL[0]}.{OPENGL[1]}, which this display does not offer. Update the graphics "
            f"driver, or draw in software: start with LIBGL_ALWAYS_SOFTWARE=1. That needs Mesa.\n{_how_to_install()}"
        )
        print(f"lw-editor: {message}", file=sys.stderr)
        # Started from the application menu, it has no terminal.
        QMessageBox(QMessageBox.Icon.Critical, "LatentWorld Editor", message).exec()
        sys.exit(1)
    return application


def _has_opengl() -> bool:
    from PySide6.QtGui import QOpenGLContext, QSurfaceFormat

    wanted, context = QSurfaceFormat(), QOpenGLContext()
    wanted.setVersion(*OPENGL)
    wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    context.setFormat(wanted)
    return context.create() and (context.format().majorVersion(), context.format().minorVersion()) >= OPENGL


def _why_no_platform(said: str) -> str:
    from PySide6.QtCore import QLibraryInfo

    if sys.platform != "linux" or not (display := os.environ.get("DISPLAY")):
        return f"{said}{_how_to_install()}"
    try:
        ctypes.CDLL(f"{QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)}/platforms/libqxcb.so")
    except OSError as error:
        return _missing_library(error)
    return f"cannot open the display {display}. Check DISPLAY and QT_QPA_PLATFORM. The lw command needs no display."


def _missing_library(error: Exception) -> str:
    return f"a library that the window needs cannot be loaded: {error}\n{_how_to_install()}"


def _how_to_install() -> str:
    return f"On Debian and Ubuntu, run: sudo apt-get install {' '.join(PACKAGES.read_text().split())}"
