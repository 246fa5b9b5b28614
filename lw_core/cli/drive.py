"""`lw drive`"""

import argparse

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.cli.report import show
from lw_core.cli.scenario import add_ego, unpinned
from lw_core.errors import LatentWorldError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    add_ego(parser, "careful")
    parser.add_argument(
        "--trigger",
        nargs=3,
        action="append",
        default=[],
        metavar=("ID", "KIND", "VALUE"),
        help="start that actor's action at a time (s), or at a distance (m) or ttc (s) to the ego; repeatable",
    )
    parser.add_argument("--unpin", action="store_true", help="let pinned actors, such as a log's, react too")
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    scene = formats.load(args.scene)
    scene = unpinned(scene) if args.unpin else scene
    for actor, kind, value in args.trigger:
        try:
            scene = lw_core.set_trigger(scene, int(actor), kind, options.number(value))
        except ValueError as error:
            raise LatentWorldError(f"--trigger takes an id, a kind and a number, not {actor} {kind} {value}") from error
    with options.progress_bar() as progress:
        scene = lw_core.drive(scene, args.ego, seed=args.seed, models=options.models(args), progress=progress)
    formats.save(scene, args.output)
    show(lw_core.report(scene))
