"""Every actor's box through time, as CSV."""

import csv
import json
from pathlib import Path

import numpy as np

from lw_core.formats.clip import SOURCE_FRAME, Clip
from lw_core.formats.files import staged_file
from lw_core.scene.lattice import RATE

COLUMNS = ("time", "id", "class", "x", "y", "z", "yaw", "length", "width", "height", "speed", "name")


def write(clip: Clip, out: Path) -> None:
    with staged_file(out) as staged, staged.open("w", newline="", encoding="utf-8") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(COLUMNS)
        for _, step, states in clip.states():
            for actor, (x, y, z, yaw, _, _, vx, vy) in states:
                place = [f"{x:.4f}", f"{y:.4f}", f"{z:.4f}", f"{yaw:.6f}"]
                rest = [f"{number:.3f}" for number in (*actor.size, np.hypot(vx, vy))]
                table.writerow(
                    [round(step / RATE, 6), actor.id, actor.label.text, *place, *rest, text_cell(actor.title)]
                )
        # CSV has no place for a comment that every reader skips.
        staged.with_name(f"{staged.name}.json").write_text(json.dumps(clip.description(SOURCE_FRAME), indent=1))


def text_cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
