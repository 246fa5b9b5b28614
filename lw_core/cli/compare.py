"""`lw compare`"""

import argparse
import json
from pathlib import Path
from typing import Any

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.errors import LatentWorldError
from lw_core.progress import within


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenes", type=Path, nargs="*", metavar="SCENE", help="the suite; by default a generated one")
    parser.add_argument(
        "--ego", action="append", metavar="DRIVER", help="repeatable; by default replay, careful and planner"
    )
    parser.add_argument("--json", action="store_true")
    options.add_seed(parser)
    options.add_weights(parser)


def run(args: argparse.Namespace) -> None:
    from lw_core.scenarios.driver_metrics import standard_suite
    from lw_core.scenarios.parameters import BUILT_IN

    models = options.models(args)
    with options.progress_bar() as progress:
        suite = [formats.load(path) for path in args.scenes] or standard_suite(
            args.seed, models, within(progress, 0, 0.4)
        )
        result = lw_core.compare_drivers(
            suite, args.ego or BUILT_IN, seed=args.seed, models=models, progress=within(progress, 0.4, 1)
        )
    if args.json:
        print(json.dumps(result, indent=1))
    else:
        _print_table(result)
    if errors := sum(each["result"] == "error" for own in result["verdicts"].values() for each in own):
        raise LatentWorldError(f"{errors} of the runs ended in an error")


def _print_table(result: dict[str, Any]) -> None:
    from lw_core.scenarios.report import shown

    drivers = result["drivers"]
    print(f"{result['scenarios']} scenarios".ljust(20), *(f"{name:>9}" for name in drivers))
    for score in drivers["careful"]:
        print(score.ljust(20), *(shown(row[score]).rjust(max(len(name), 9)) for name, row in drivers.items()))
    print()
    for name, verdicts in result["verdicts"].items():
        for number, verdict in enumerate(verdicts, 1):
            if verdict["result"] != "pass":
                print(f"{name}, scenario {number}: {verdict['result']}: {verdict['reason']}")
    print("", *(f"{name}: {text}" for name, text in result["definitions"].items()), sep="\n")
