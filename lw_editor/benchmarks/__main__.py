"""`lw bench` runs this with a request in JSON, and reads rows in JSON."""

import json
import os
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from PySide6.QtCore import QSettings

from lw_core.benchmarks.rows import Sheet
from lw_core.benchmarks.runs import launched
from lw_editor.benchmarks.session import SIZE, Session
from lw_editor.benchmarks.tasks import measure
from lw_editor.hand import Hand
from lw_editor.system import start_qt
from lw_editor.window import Window


def start_up(sheet: Sheet, folder: Path) -> None:
    """From launching the editor until its window is drawn, and until the example is drawn in it."""
    starts = []
    for _ in range(sheet.fewer(3)):
        began = time.time()
        run, output = launched([sys.executable, "-m", "lw_editor.benchmarks.first_frames"], folder)
        starts.append([run._replace(seconds=float(frame) - began) for frame in output.split()])
    sheet.add("Start, until the window is drawn", "", lambda: [frames[0] for frames in starts])
    sheet.add("Start, until the example is drawn", "", lambda: [frames[-1] for frames in starts])


def main() -> None:
    application = start_qt()
    if sys.argv[1] == "--check":
        return
    request = json.loads(sys.argv[1])
    sheet = Sheet(request["p"], request["quick"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(XDG_CONFIG_HOME=name, XDG_DATA_HOME=name)
        start_up(sheet, folder)
        hand = Hand(Window(QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat), folder / "recovery"))
        hand.window.commands["review"].setChecked(False)
        hand.show()
        hand.window.resize(SIZE)
        hand.settle()
        sheet.rows[0].note = f"drawn by {hand.window.view.gl_name}"
        measure(Session(hand, sheet, folder), *([*map(Path, request[key])] for key in ("scenes", "sources")))
        hand.window.close_unasked()
        application.quit()
    print(json.dumps([asdict(row) for row in sheet.rows]))


if __name__ == "__main__":
    main()
