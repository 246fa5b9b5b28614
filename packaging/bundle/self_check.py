"""Checks an installation through the real window: open, generate, draw, export, sweep, exit. It needs a display."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtGui import QIcon

import lw_core
from lw_core.assets import ASSETS
from lw_editor.hand import Hand
from lw_editor.main import ICON
from lw_editor.system import start_qt
from lw_editor.window import Window

SWEEP = 'template = "stopped-car"\nscenes = [{ road = "motorway", seed = 0 }]'


def require(holds: object, step: str) -> None:
    if not holds:
        sys.exit(f"{step}: FAILED")
    print(f"{step}: ok", flush=True)


def main() -> int:
    application = start_qt()
    require(not QIcon(str(ICON)).pixmap(32).isNull(), "icon")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        window = Window(QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat), folder / "recovery")
        hand, document = Hand(window), window.document
        try:
            hand.show()
            window.files.open(ASSETS / "example.lws")
            hand.settle()
            require(len(document.scene.actors) > 1, "open")
            new = document.scene.next_id
            document.edit("Insert", lambda scene: lw_core.insert(scene, "pedestrian", 10.0, 6.0))
            window.generator.regenerate()
            hand.settle()
            require(document.scene.actors[new].shape is not None and document.scene.steps > 1, "generate")
            picture = window.view.grab().toImage()
            require(len(np.unique(np.frombuffer(picture.constBits(), np.uint32))) > 100, "draw")
            scene = document.scene
        finally:
            window.close_unasked()
        for format, entry in lw_core.EXPORTS.items():
            lw_core.export(scene, format, folder / f"{format}{entry.suffix}", stop=0.1)
            require((folder / f"{format}{entry.suffix}").exists(), f"export {format}")
        require(new in lw_core.load(folder / "occ3d").actors, "import")
        (folder / "sweep.toml").write_text(SWEEP)
        results = lw_core.sweep(folder / "sweep.toml", workers=1)
        require(results.passed + results.failed == 1 and results.report.exists(), "sweep")
    application.quit()
    return 0


if __name__ == "__main__":
    sys.exit(main())
