"""Starts the editor as `lw-editor` does, and prints the time of each frame until the example is drawn."""

import os
import time

from lw_editor.main import open_window
from lw_editor.system import start_qt


def main() -> None:
    application = start_qt()
    window = open_window(application)

    def drawn() -> None:
        print(time.time(), flush=True)
        if window.document.openings and window.view.complete:
            os._exit(0)

    window.view.frameSwapped.connect(drawn)
    window.start(None)
    application.exec()


if __name__ == "__main__":
    main()
