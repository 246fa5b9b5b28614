"""`lw sweep`"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import lw_core
from lw_core.cli import options
from lw_core.errors import LatentWorldError

if TYPE_CHECKING:
    from lw_core.scenarios.sweeps.results import Results

GOT_WORSE = 3
"""The exit status of a sweep that is worse than its baseline. 1 and 2 are for what could not be done."""
_PRINTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_running(parser, "sweep", "FILE-results")
    parser.add_argument("--samples", type=options.count, metavar="N", help="draw so many cases instead of a grid")
    parser.add_argument("--strict", action="store_true", help="exit with 1 unless every case passes")
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="FOLDER",
        help=f"list what is worse than in that run, and exit with {GOT_WORSE}",
    )
    parser.add_argument(
        "--case", type=int, metavar="N", help="FILE is a sweep's or a search's folder: save that row's scene to -o"
    )


def add_running(parser: argparse.ArgumentParser, job: str, folder: str) -> None:
    """The arguments that a sweep and a search share."""
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a TOML file such as examples/cut-in.toml, a scene with variations, or an OpenSCENARIO file or folder",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help=f"an interrupted {job} goes on in it ({folder})"
    )
    parser.add_argument(
        "--ego", metavar="DRIVER", help="instead of the file's: replay, careful, planner or MODULE:NAME"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=options.count, metavar="N", help="processes (one for each core)")
    where.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT")
    parser.add_argument("--junit", type=Path, metavar="OUT.xml", help="also write the results for a CI server")
    parser.add_argument(
        "--keep", choices=("failures", "all", "none"), default="failures", help="whose scenes to save (failures)"
    )
    options.add_weights(parser)


def running(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("workers", "ray", "weights", "keep", "junit")}


def print_counts(results: "Results", job: str) -> None:
    judged = f"{results.passed} passed, {results.failed} failed, {results.inconclusive} inconclusive"
    print(f"{judged}, {results.errors} could not be run")
    if results.left_out:
        print(f"{results.left_out} left out by their scenario's constraints")
    if results.reused:
        print(f"{results.reused} reused from the interrupted {job}")
    if results.not_reused:
        print(f"0 reused from the interrupted {job}, since {results.not_reused}")


def run(args: argparse.Namespace) -> int:
    from lw_core.scenarios.sweeps.running import results_folder

    if args.case is not None:
        return _save_case(args)
    with options.progress_bar(log=True) as progress:
        results = lw_core.sweep(
            lw_core.read_plan(args.file, args.ego, args.samples),
            args.output or results_folder(args.file),
            baseline=args.baseline,
            progress=progress,
            **running(args),
        )
    print_counts(results, "sweep")
    if comparison := results.comparison:
        print(comparison)
        for each in comparison.first_worse[:_PRINTED]:
            print(f"  case {each.case} ({each.scene} {each.values}): {each.change}: {each.reason}")
        if comparison.worse > _PRINTED:
            print(f"  {results.folder / 'worse.csv'} lists them all")
    print(results.csv, results.report, sep="\n")
    not_passed = results.failed + results.inconclusive + results.errors
    if not results.passed + not_passed:
        raise LatentWorldError("the constraints rule out every case")
    if comparison and not comparison.matched:
        raise LatentWorldError(f"no case has the scene, seed and values of one in {args.baseline}")
    if comparison and comparison.worse:
        return GOT_WORSE
    if args.strict and not_passed:
        raise LatentWorldError("not every case passed")
    return 0


def _save_case(args: argparse.Namespace) -> int:
    scene = lw_core.open_case(args.file, args.case, ego=args.ego, weights=args.weights)
    lw_core.save(scene, out := args.output or Path(f"case-{args.case:06}.lws"))
    for note in scene.source.notes:
        print(note, file=sys.stderr)
    print(out)
    return 0
