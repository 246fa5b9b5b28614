"""`lw-editor [FILE]`"""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lw_core.assets import DEVICE_VARIABLE, DEVICES
from lw_editor.system import start_qt

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from lw_editor.window import Window

ICON = Path(__file__).with_name("icon.svg")


def main() -> int:
    parser = argparse.ArgumentParser(prog="lw-editor", description="Open the LatentWorld Editor.")
    parser.add_argument("file", nargs="?", type=Path, help="a scene, frame or log; by default the bundled example")
    parser.add_argument("--weights", metavar="FOLDER", help="weights to use instead of the bundled ones")
    parser.add_argument("--device", choices=DEVICES, help="for the networks; by default the best that there is")
    arguments = parser.parse_args()
    if arguments.device:
        os.environ[DEVICE_VARIABLE] = arguments.device
    if arguments.weights:
        os.environ["LW_WEIGHTS"] = arguments.weights
    # Ctrl+C in the terminal ends the editor like a crash would, so unsaved work is offered back.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    application = start_qt()
    window = open_window(application)
    window.start(arguments.file)
    return application.exec()


def open_window(application: "QApplication") -> "Window":
    # Imported late, so that --help and a refusal do not wait for Qt and VTK.
    from PySide6.QtCore import QSettings, QStandardPaths
    from PySide6.QtGui import QIcon

    from lw_editor.window import Window

    application.setOrganizationName("LatentWorld")
    application.setApplicationName("Editor")
    application.setDesktopFileName("latentworld-editor")
    application.setWindowIcon(QIcon(str(ICON)))
    data = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation))
    window = Window(QSettings(), data / "recovery")
    window.show()
    return window


if __name__ == "__main__":
    sys.exit(main())
