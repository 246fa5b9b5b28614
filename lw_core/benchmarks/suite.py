"""Runs the benchmarks' parts, and lays out their results."""

import os
import platform
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from lw_core.benchmarks.rows import REFERENCE_P, Row, Sheet, duration, figure
from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent

PARTS = {
    "scenes": ("functions", "New scenes, from Python"),
    "motion": ("functions", "Edits and motion, from Python"),
    "frames": ("functions", "Frames and the splat, from Python"),
    "scenarios": ("functions", "Scenarios, from Python"),
    "gymnasium": ("environment", "The Gymnasium environment, for each 100 simulated seconds"),
    "files": ("functions", "Files, from Python"),
    "growth": ("growth", "Ten times the roads or the storyboard, from Python"),
    "commands": ("commands", "The command line, as whole processes"),
    "window": ("window", "The window"),
}
"""Each part's module in this package, which has a function of the part's name, and its title."""


@dataclass(frozen=True)
class Results:
    p_seconds: float
    reference_p_seconds: float
    quick: bool
    machine: dict[str, Any]
    parts: dict[str, list[Row]]

    def markdown(self) -> str:
        checks = [check.met for rows in self.parts.values() for row in rows for check in row.checks]
        refused = sum(row.seconds is None for rows in self.parts.values() for row in rows)
        lines = [
            "{system}, {cores} cores, torch {torch} on {device} in {precision}, threads: {threads}.".format(
                **self.machine
            ),
            f"P = {duration(self.p_seconds)}. {sum(checks)} of {len(checks)} targets are met."
            + f" Rows that were not run: {refused}." * bool(refused)
            + " This was a quick run, on smaller inputs." * self.quick,
        ]
        for name, rows in self.parts.items():
            lines += ["", f"### {PARTS[name][1]}", "", *_table(rows)]
        return "\n".join(lines)


def run(
    parts: Sequence[str] = (), sources: Sequence[Path] = (), *, quick: bool = False, progress: Progress = silent
) -> Results:
    """Time `parts` (by default all) on generated scenes, and on `sources`, which are any files that can be imported."""
    # Imported late, so that `lw bench --help` does not wait for torch.
    from lw_core.benchmarks.inputs import FULL, QUICK, Inputs
    from lw_core.benchmarks.yardsticks import transformer_pass

    chosen, found = [name for name in PARTS if name in parts or not parts], {}
    with tempfile.TemporaryDirectory(prefix="lw-bench-") as folder:
        inputs = Inputs(Path(folder), QUICK if quick else FULL, sources)
        for source in inputs.sources:
            inputs.real(source)
        progress(0.0, "P")
        machine, p = _machine(), transformer_pass(1 if quick else 7)
        for done, name in enumerate(chosen):
            sheet = Sheet(p, quick, lambda task: progress(done / len(chosen), task))  # noqa: B023
            sheet.starting(PARTS[name][1])
            try:
                getattr(import_module(f"{__package__}.{PARTS[name][0]}"), name)(sheet, inputs)
            except LatentWorldError as error:
                sheet.rows.append(Row("The rest" if sheet.rows else "Everything", "", note=f"Not run: {error}"))
            found[name] = sheet.rows
    return Results(p, REFERENCE_P, quick, machine, found)


def _machine() -> dict[str, Any]:
    import torch

    from lw_core.generation import load_models
    from lw_core.models.layers import has_fast_bf16

    device = load_models().device
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "device": device.type,
        "threads": torch.get_num_threads(),
        "precision": "bf16" if has_fast_bf16(device) else "fp32",
    }


def _table(rows: list[Row]) -> list[str]:
    cells = [("Task", "Input", "Time", "× P", "Peak MB", "Targets and notes"), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    lines = ["| " + " | ".join([*map(str.ljust, line, widths), line[-1]]) + " |" for line in cells]
    return [lines[0], "|" + "".join("-" * (width + 2) + "|" for width in widths) + "---|", *lines[1:]]


def _cells(row: Row) -> tuple[str, ...]:
    verdicts = [f"{check.text}: {'met' if check.met else '**missed**'}" for check in row.checks]
    numbers = ("", "", "")
    if row.seconds is not None and row.times_p is not None:
        rise = "" if row.rise_mb is None else f" (+{row.rise_mb:.0f})"
        numbers = duration(row.seconds), figure(row.times_p), f"{row.peak_mb:.0f}{rise}"
    cells = row.task, row.input, *numbers, "; ".join(filter(None, [*verdicts, row.note]))
    return tuple(cell.replace("|", "\\|") for cell in cells)
