"""`lw train`"""

import argparse
import sys
from pathlib import Path

from lw_core.assets import ASSETS
from lw_core.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "stages",
        nargs="*",
        metavar="STAGE",
        help="of vae, features, bodies, layout, roadside, traffic, motion, roaming, forecast (all)",
    )
    add("--data", type=Path, metavar="FOLDER", help="your own frames, drives and logs: anything that 'lw import' reads")
    add("--corpus", type=Path, metavar="FOLDER", help="from 'lw corpus' (corpus); --data alone uses none")
    add("--steps", type=options.count, metavar="N", help="for each stage (about as many as the shipped weights had)")
    add("--minutes", type=options.number, metavar="M", help="for each stage, which ends on time at any speed")
    add("--batch", type=options.count, metavar="N", help="examples for each step (the stage's own, which suits a CPU)")
    add("--rate", type=options.number, metavar="R", help="the learning rate (the stage's own)")
    add("--workers", type=options.count, default=0, metavar="N", help="processes that make examples meanwhile (none)")
    add("--fine-tune", action="store_true", help="start from the bundled weights, or from those of --weights")
    options.add_weights(parser)
    add("-o", "--output", type=Path, default=Path("runs"), metavar="FOLDER", help="a stopped run resumes here (runs)")


def run(args: argparse.Namespace) -> None:
    from lw_core.training.stages import STAGES, train

    corpus = args.corpus or (args.output / "corpus" if args.data else Path("corpus"))
    start, stages = args.weights or (ASSETS if args.fine_tune else None), args.stages or tuple(STAGES)
    effort = {name: getattr(args, name) for name in ("minutes", "batch", "workers", "rate")}
    with options.progress_bar(log=True) as progress:
        refusals = train(corpus, args.output, stages, args.steps, start, args.data, args.device, progress, **effort)
    for refusal in refusals:
        print(f"left out: {refusal}", file=sys.stderr)
