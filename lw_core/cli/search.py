"""`lw search`"""

import argparse

import lw_core
from lw_core.cli import options, sweep
from lw_core.errors import LatentWorldError

_PRINTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sweep.add_running(parser, "search", "FILE-search")
    add = parser.add_argument
    add("--budget", type=options.count, metavar="N", help="runs in all (300 a scene, or 32 with --steer)")
    add(
        "--steer",
        nargs="*",
        metavar="ACTOR",
        help="let diffusion steer one of these actors, or any that is near, at the ego (if nothing else is varied)",
    )
    add("--seed", type=options.seed, metavar="N", help="the same seed gives the same search (0)")
    add("--strict", action="store_true", help="exit with 1 if a case fails or cannot be run")


def run(args: argparse.Namespace) -> None:
    with options.progress_bar(log=True) as progress:
        found = lw_core.search(
            args.file,
            args.output,
            budget=args.budget,
            steer=True if args.steer == [] else args.steer,
            seed=args.seed,
            ego=args.ego,
            progress=progress,
            **sweep.running(args),
        )
    sweep.print_counts(found, "search")
    print(found.summary)
    for failure in found.failures[:_PRINTED]:
        careful = {True: "avoids it", False: "fails too", None: "is inconclusive"}[failure.careful_avoids]
        print(f"  case {failure.case}: {failure.row['reason']}" + f" (careful {careful})" * (not found.of_careful))
    print(found.folder / "failures.csv", found.report, sep="\n")
    if not found.passed + found.failed + found.inconclusive:
        raise LatentWorldError(f"no case could be run; {found.csv} says why")
    if args.strict and found.failed + found.errors:
        raise LatentWorldError("a case failed" if found.failed else "a case could not be run")
