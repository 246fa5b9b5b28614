"""The part that runs `lw` as whole processes, from their launch to their end."""

import sys

import lw_core as lw
from lw_core.benchmarks.inputs import SECONDS, TEMPLATE, USUAL, Inputs, describe, source_name, subject
from lw_core.benchmarks.rows import GROWTH, Row, Sheet, figure
from lw_core.benchmarks.runs import launched
from lw_core.scene.scene import Scene

_LW = [sys.executable, "-c", "import sys; from lw_core.cli.main import main; sys.exit(main())"]
"""What the installed `lw` script does, wherever that is."""


def commands(sheet: Sheet, inputs: Inputs) -> None:
    def run(task: str, input: str, *arguments: object, runs: int = 1) -> Row:
        command = [*_LW, *task.split(), *map(str, arguments)]
        return sheet.add(
            f"`lw {task}`", input, lambda: [launched(command, inputs.folder)[0] for _ in range(sheet.fewer(runs))]
        )

    def on(scene: Scene, name: str, *arguments: object, runs: int = 1) -> Row:
        return run(name, describe(scene), inputs.file(scene), *arguments, runs=runs)

    crowd, moving, staged, out = inputs.crowd(USUAL), inputs.moving(USUAL), inputs.staged(), ("-o", "out.lws")
    many, drive = inputs.moving(inputs.sizes.many), inputs.drive(inputs.sizes.drive)
    run("--help", "", runs=5).within(0.3)
    for scene in (moving, many):
        on(scene, "info", runs=5).within(0.7)
    on(drive, "info")
    run("generate", "80 m scene", *out, runs=3).within(3.5)
    run("import", "Occ3D, 2 s at 2 Hz", inputs.occ3d(2.0), *out)
    for source in inputs.sources:
        run("import", source_name(source), source, *out)
    on(crowd, "edit", "--rotate", subject(crowd), 10, "--regenerate", "actors", *out)
    on(crowd, "inpaint", "--region", -10, -10, 10, 10, *out)
    for scene in (crowd, inputs.crowd(inputs.sizes.many)):
        on(scene, "animate", "--seconds", SECONDS, *out)
    on(inputs.motorway(), "scenario", TEMPLATE, *out)
    on(staged, "critical", subject(staged), *out)
    on(staged, "drive", *out)
    on(staged, "report")
    on(staged, "compare")
    run("sweep", f"{inputs.sizes.cases // 10} cases", inputs.sweep(inputs.sizes.cases // 10))
    alone, counts = ("--ego", "replay", "--workers", 1), (inputs.sizes.cases, 10 * inputs.sizes.cases)
    fewer, more = (run("sweep", f"{count:,} of OpenSCENARIO", inputs.scenario_sweep(count), *alone) for count in counts)
    if fewer.cpu_seconds and more.cpu_seconds and fewer.peak_mb:
        rate = (counts[1] - counts[0]) / (more.cpu_seconds - fewer.cpu_seconds)
        more.within_mb(round(GROWTH * fewer.peak_mb))
        more.note = f"{figure(rate)} cases a second of one core with `replay`, start-up aside"
    short = inputs.drive(2.0)
    for format, entry in lw.EXPORTS.items():
        on(short, f"export --format {format}", "-o", inputs.output(entry.suffix))
