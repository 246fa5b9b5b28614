"""`lw eval`"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

import lw_core
from lw_core.assets import ASSETS, weights_folder
from lw_core.cli import options
from lw_core.formats.files import staged_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "measures",
        nargs="*",
        metavar="MEASURE",
        help="of reconstruction, mmd, memorisation, occupancy, forecasts, driving, traffic, hazards, identity, sizes, "
        "streets and lanes (all that there is data for), or the slow ones: surroundings, ablations, jams, drives, "
        "critical, scenarios, boundary and search",
    )
    add("--data", type=Path, nargs="+", default=[], metavar="PATH", help="files and folders that 'lw import' reads")
    add("--half", choices=("tuning", "test"), help="use only every second scene of the data (all)")
    add("--corpus", type=Path, metavar="FOLDER", help="from 'lw corpus' (corpus, if it is there)")
    add(
        "--count", type=options.count, default=100, metavar="N", help="scenes a set; costly measures take a share (100)"
    )
    add("--steps", type=options.count, default=400, metavar="N", help="of training for each run of an ablation (400)")
    options.add_seed(parser)
    options.add_weights(parser)
    add(
        "-o", "--output", type=Path, metavar="FOLDER", help="write report.html and results.json here, and print nothing"
    )


def run(args: argparse.Namespace) -> None:
    from lw_core.evaluation import report, suite
    from lw_core.evaluation.material import Material, read_data

    models = lw_core.load_models(args.weights)
    corpus = args.corpus or (Path("corpus") if Path("corpus").is_dir() else None)
    settings = {
        "weights": str(weights_folder(args.weights)) if weights_folder(args.weights) != ASSETS else "bundled",
        "device": models.device.type,
        "corpus": corpus and str(corpus),
        "data": ", ".join(map(str, args.data)) or None,
    } | {name: getattr(args, name) for name in ("half", "count", "seed")}
    # The folder is claimed first, so that a refusal does not come after minutes of measuring.
    output = staged_folder(args.output, {"format": "evaluation"}) if args.output else nullcontext()
    with output as folder, options.progress_bar() as progress:
        data, refusals = read_data(args.data, args.half, progress)
        for refusal in refusals:
            print(f"left out: {refusal}", file=sys.stderr)
        material = Material(models, corpus, data, args.count, args.seed, args.steps, progress)
        results = {name: suite.MEASURES[name].tables(material) for name in suite.chosen(args.measures, material)}
        if folder:
            report.write_report(folder, settings, results)
    if not args.output:
        print(report.as_json(settings, results))
