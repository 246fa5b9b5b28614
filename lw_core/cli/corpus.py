"""`lw corpus`"""

import argparse
import sys
from pathlib import Path

from lw_core.cli import options
from lw_core.errors import extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--towns", type=options.count, default=320, metavar="N", help="random towns to make (320)")
    parser.add_argument("--maps", type=Path, metavar="FOLDER", help="also make a town of each .xodr and .osm file here")
    parser.add_argument("--seconds", type=options.count, default=45, metavar="S", help="traffic in each town (45)")
    parser.add_argument("--workers", type=options.count, metavar="N", help="processes to use (one a core)")
    options.add_seed(parser)
    parser.add_argument("-o", "--output", type=Path, default=Path("corpus"), metavar="FOLDER", help="(corpus)")


def run(args: argparse.Namespace) -> None:
    with extra("train"):
        from lw_core.training.corpus.build import build_corpus
    with options.progress_bar(log=True) as progress:
        refusals = build_corpus(args.output, args.towns, args.maps, args.seconds, args.seed, args.workers, progress)
    for refusal in refusals:
        print(f"left out: {refusal}", file=sys.stderr)
