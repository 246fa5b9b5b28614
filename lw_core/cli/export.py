"""`lw export`"""

import argparse
import sys

from lw_core import formats
from lw_core.cli import options
from lw_core.exporting import export
from lw_core.scene.orders import unfinished

_CHOICES = {name: values for entry in formats.EXPORTS.values() for name, values in entry.choices.items()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    titles = "; ".join(f"{name}: {entry.title}" for name, entry in formats.EXPORTS.items())
    parser.add_argument("--format", required=True, choices=formats.EXPORTS, metavar="FORMAT", help=titles)
    parser.add_argument(
        "--start", type=options.number, default=0.0, metavar="S", help="the first moment, in seconds (0)"
    )
    parser.add_argument("--stop", type=options.number, metavar="S", help="the last moment (the scene's end)")
    parser.add_argument("--rate", type=options.number, metavar="HZ", help="frames a second (10)")
    for name, values in _CHOICES.items():
        users = ", ".join(format for format, entry in formats.EXPORTS.items() if name in entry.choices)
        parser.add_argument(f"--{name}", choices=values, help=f"for {users} ({values[0]})")
    options.add_weights(parser)
    options.add_output(parser, "the file or folder to write")


def run(args: argparse.Namespace) -> None:
    scene = formats.load(args.scene)
    options.protect_source(args.scene, args.output)
    with options.progress_bar() as progress:
        wishes = {"start": args.start, "stop": args.stop, "rate": args.rate}
        wishes |= {name: getattr(args, name) for name in _CHOICES if getattr(args, name)}
        notes = export(scene, args.format, args.output, **wishes, models=options.models(args), progress=progress)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    for note in unfinished(scene):
        print(f"out of date: {note}", file=sys.stderr)
    options.show_misses(scene)
