"""`lw inpaint`"""

import argparse

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.errors import LatentWorldError
from lw_core.scene.scene import Conditions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument(
        "--region",
        type=options.number,
        nargs=4,
        action="append",
        default=[],
        metavar=("X0", "Y0", "X1", "Y1"),
        help="make the background in this rectangle anew; repeatable",
    )
    parser.add_argument("--surroundings", action="store_true", help="fill in the ego's view and around drawn roads")
    parser.add_argument("--add-traffic", action="store_true", help="place new actors around those that are there")
    options.add_traffic_settings(parser)
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    crowd = Conditions(**options.traffic_settings(args))
    adds = args.add_traffic or crowd != Conditions()
    if not (args.region or args.surroundings or adds):
        raise LatentWorldError("nothing to do: give --region, --surroundings or --add-traffic")
    scene, models = formats.load(args.scene), options.models(args)
    for x0, y0, x1, y1 in args.region:
        scene = lw_core.inpaint(scene, (x0, y0), (x1, y1), seed=args.seed, models=models)
    if args.surroundings:
        before, scene = scene, lw_core.surround(scene, seed=args.seed, models=models)
        if scene is before:
            print("The surroundings are filled already.")
    if adds:
        before, scene = scene, lw_core.add_traffic(scene, crowd, seed=args.seed, models=models)
        if before.steps > 1 and before.stale_from is None:
            from lw_core.generation.motion.animation import animate_newcomers  # loads torch, which --help does not need

            with options.progress_bar() as progress:
                added = scene.actors.keys() - before.actors.keys()
                scene = animate_newcomers(scene, added, seed=args.seed, models=models, progress=progress)
    formats.save(scene, args.output)
    options.show_misses(scene)
