"""`lw sweep`"""

import argparse
from pathlib import Path

import lw_core
from lw_core.cli import options
from lw_core.errors import LatentWorldError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a TOML file; examples/cut-in.toml shows every key")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="an interrupted sweep goes on in it (FILE-results)"
    )
    parser.add_argument(
        "--ego", metavar="DRIVER", help="instead of the file's: replay, careful, planner or MODULE:NAME"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=options.count, metavar="N", help="processes (one for each core)")
    where.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT")
    parser.add_argument("--strict", action="store_true", help="exit with 1 unless every case passes")
    options.add_weights(parser)


def run(args: argparse.Namespace) -> None:
    with options.progress_bar(log=True) as progress:
        results = lw_core.sweep(
            args.file,
            args.output,
            ego=args.ego,
            workers=args.workers,
            ray=args.ray,
            weights=args.weights,
            progress=progress,
        )
    judged = f"{results.passed} passed, {results.failed} failed, {results.inconclusive} inconclusive"
    print(f"{judged}, {results.errors} could not be run")
    if results.reused:
        print(f"{results.reused} reused from the interrupted sweep")
    if results.not_reused:
        print(f"0 reused from the interrupted sweep, since {results.not_reused}")
    print(results.csv, results.report, sep="\n")
    if args.strict and results.failed + results.inconclusive + results.errors:
        raise LatentWorldError("not every case passed")
