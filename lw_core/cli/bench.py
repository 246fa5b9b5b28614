"""`lw bench`"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from lw_core.benchmarks import suite
from lw_core.cli import options
from lw_core.formats.files import staged_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", type=Path, nargs="*", metavar="SOURCE", help="real frames, drives, logs or maps")
    parser.add_argument(
        "--only", action="append", default=[], choices=suite.PARTS, metavar="PART", help=", ".join(suite.PARTS)
    )
    parser.add_argument("--quick", action="store_true", help="fewer runs, on smaller inputs")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown tables")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="also write the JSON to this file")


def run(args: argparse.Namespace) -> None:
    for source in args.sources if args.output else ():
        options.protect_source(source, args.output)
    with options.progress_bar(log=True) as progress:
        results = suite.run(args.only, args.sources, quick=args.quick, progress=progress)
    text = json.dumps(asdict(results), indent=1)
    print(text if args.json else results.markdown())
    if args.output:
        with staged_file(args.output) as staged:
            staged.write_text(text)
