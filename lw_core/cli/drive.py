"""`lw drive`"""

import argparse

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.cli.report import add_strict, show
from lw_core.errors import LatentWorldError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    options.add_driving(parser, "careful")
    parser.add_argument(
        "--trigger",
        nargs=3,
        action="append",
        default=[],
        metavar=("ID", "KIND", "VALUE"),
        help="start that actor's action at a time (s), or at a distance (m) or ttc (s) to the ego; repeatable",
    )
    parser.add_argument(
        "--seconds",
        type=options.number,
        metavar="S",
        help="a fixed length; by default the run lasts until it is decided",
    )
    add_strict(parser)
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    scene = options.scene_to_drive(args)
    for actor, kind, value in args.trigger:
        try:
            scene = lw_core.set_trigger(scene, int(actor), kind, options.number(value))
        except ValueError as error:
            raise LatentWorldError(f"--trigger takes an id, a kind and a number, not {actor} {kind} {value}") from error
    with options.progress_bar() as progress:
        scene = lw_core.drive(
            scene, args.ego, seconds=args.seconds, seed=args.seed, models=options.models(args), progress=progress
        )
    formats.save(scene, args.output)
    show(scene, strict=args.strict)
