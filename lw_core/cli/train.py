"""`lw train`"""

import argparse
from pathlib import Path

from lw_core.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "stages", nargs="*", metavar="STAGE", help="of vae, features, bodies, layout, traffic and motion (all)"
    )
    parser.add_argument(
        "--corpus", type=Path, default=Path("corpus"), metavar="FOLDER", help="from 'lw corpus' (corpus)"
    )
    parser.add_argument(
        "--steps", type=options.count, metavar="N", help="for each stage (as many as the shipped weights had)"
    )
    parser.add_argument(
        "--start", type=Path, metavar="FOLDER", help="fine-tune these weights instead of starting afresh"
    )
    parser.add_argument("--device", choices=("cpu", "cuda", "mps"), help="(the best that there is)")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("runs"), metavar="FOLDER", help="resumes from here (runs)"
    )


def run(args: argparse.Namespace) -> None:
    from lw_core.training.stages import STAGES, train

    with options.progress_bar(log=True) as progress:
        train(args.corpus, args.output, args.stages or tuple(STAGES), args.steps, args.start, args.device, progress)
