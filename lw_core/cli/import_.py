"""`lw import`"""

import argparse
from pathlib import Path

from lw_core import formats
from lw_core.cli import options
from lw_core.cli.info import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file or folder; its content decides the format")
    parser.add_argument("--scene", metavar="NAME", help="which of the source's scenes (the first)")
    parser.add_argument("--frame", type=int, metavar="N", help="take only this frame of a sequence, counted from 0")
    parser.add_argument("--side", choices=("left", "right"), help="the side that traffic keeps to (guessed)")
    parser.add_argument("--rate", type=options.number, metavar="HZ", help="frames a second, if the source has no clock")
    parser.add_argument(
        "--at",
        type=options.number,
        nargs=2,
        metavar=("X", "Y"),
        help="where on a map the ego starts (before a junction)",
    )
    parser.add_argument(
        "--set",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="give a scenario's parameter another value; may be repeated",
    )
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    options.protect_source(args.source, args.output)
    with options.progress_bar() as progress:
        scene = formats.load(
            args.source,
            scene=args.scene,
            frame=args.frame,
            side=args.side,
            rate=args.rate,
            at=args.at,
            set=dict(args.set),
            progress=progress,
        )
    formats.save(scene, args.output)
    print(summary(scene), *scene.source.notes, sep="\n")
    options.show_misses(scene)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not '{text}'")
    return name.strip(), value
