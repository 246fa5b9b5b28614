"""The part that times the window, in a process of its own, since the core may not import it."""

import json
import sys

from lw_core.benchmarks.inputs import USUAL, Inputs
from lw_core.benchmarks.rows import Row, Sheet
from lw_core.benchmarks.runs import launched


def window(sheet: Sheet, inputs: Inputs) -> None:
    editor = [sys.executable, "-m", "lw_editor.benchmarks"]
    # Without a display this is refused at once, before the inputs are made.
    launched([*editor, "--check"], inputs.folder)
    scenes = inputs.crowd(USUAL), inputs.moving(inputs.sizes.many), inputs.motorway(), inputs.drive(inputs.sizes.drive)
    request = {
        "p": sheet.p,
        "quick": sheet.quick,
        "scenes": [str(inputs.file(scene)) for scene in scenes],
        "sources": [str(source) for source in inputs.sources],
    }
    _, output = launched([*editor, json.dumps(request)], inputs.folder)
    sheet.rows += map(Row.from_json, json.loads(output.splitlines()[-1]))
