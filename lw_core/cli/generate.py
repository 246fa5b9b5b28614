"""`lw generate`"""

import argparse

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.scene.scene import ROAD_KINDS, Conditions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--road", choices=ROAD_KINDS, help="the kind of road (by default the seed chooses)")
    options.add_densities(parser)
    parser.add_argument("--side", choices=("right", "left"), default="right", help="the side that traffic keeps to")
    parser.add_argument("--layout", action="store_true", help="stop at the layout; 'lw edit --regenerate' finishes it")
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    conditions = Conditions(args.road, args.traffic, args.pedestrians)
    scene = lw_core.generate(
        args.seed, conditions, side=args.side, geometry=not args.layout, models=options.models(args)
    )
    formats.save(scene, args.output)
