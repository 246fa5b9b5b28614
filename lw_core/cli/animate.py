"""`lw animate`"""

import argparse
import sys

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.errors import LatentWorldError
from lw_core.scene.edits import unpinned
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import MAX_SECONDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument("--seconds", type=options.number, required=True, metavar="S", help="how much to generate")
    parser.add_argument(
        "--history",
        type=options.number,
        metavar="H",
        help="keep the first H seconds, and forecast every actor from there",
    )
    parser.add_argument("--no-outpaint", action="store_true", help="make no new ground ahead of the ego")
    options.add_traffic_settings(parser)
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    scene, history = formats.load(args.scene), args.history or 0.0
    if not 0 <= history <= scene.seconds:
        raise LatentWorldError(f"cannot keep {history:g} s of history: the scene lasts {scene.seconds:g} s")
    if not 0 < args.seconds <= MAX_SECONDS - history:
        raise LatentWorldError(f"--seconds must be above 0, and a scene lasts at most {MAX_SECONDS} s")
    scene = lw_core.set_traffic(scene, **options.traffic_settings(args))
    if args.history is not None:
        # A forecast must not know what the log did next.
        if freed := [str(actor.id) for actor in scene.actors.values() if actor.intent.pinned and actor.directed]:
            print(
                f"--history forecasts every actor, so these are no longer pinned: {', '.join(freed)}", file=sys.stderr
            )
        scene = unpinned(scene)
    with options.progress_bar() as progress:
        scene = lw_core.animate(
            scene,
            args.seconds,
            seed=args.seed,
            keep=round(history * RATE),
            outpaint=not args.no_outpaint,
            models=options.models(args),
            progress=progress,
        )
    formats.save(scene, args.output)
    options.show_misses(scene)
