"""`lw critical`"""

import argparse

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.errors import LatentWorldError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument("actor", type=int, metavar="ID", help="the actor that is to endanger the ego")
    parser.add_argument("--ttc", type=options.number, default=1.0, metavar="S", help="0 is a collision (1)")
    parser.add_argument("--count", type=options.count, default=1, metavar="N", help="also write OUT-2 up to OUT-N (1)")
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    scene, out = formats.load(args.scene), args.output
    with options.progress_bar() as progress:
        found = lw_core.make_critical(
            scene, args.actor, args.ttc, args.count, seed=args.seed, models=options.models(args), progress=progress
        )
    if not found[0].on_target:
        raise LatentWorldError(
            f"the nearest feasible TTC that was found for actor {args.actor} is {found[0].ttc:.2f} s"
        )
    for number, miss in enumerate(found, 1):
        path = out.with_stem(f"{out.stem}-{number}") if number > 1 else out
        formats.save(miss.scene, path)
        print(f"{path}: " + (f"least TTC {miss.ttc:.2f} s" if miss.ttc else "a collision"))
        options.show_misses(miss.scene)
