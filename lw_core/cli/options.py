"""Options and the progress bar that several commands share."""

import argparse
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress


def number(text: str) -> float:
    """A finite number."""
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"a seed is a whole number from 0 to {2**32 - 1}, not '{text}'")
    return int(text)


def count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def mix(text: str) -> tuple[str, float]:
    name, _, share = text.partition("=")
    return name, number(share)


def add_traffic_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--traffic", type=number, metavar="D", help="vehicles, from 0 (none) to 1 (dense)")
    add("--pedestrians", type=number, metavar="D", help="from 0 (none) to 1 (a crowd)")
    add("--parked", type=number, metavar="SHARE", help="of the parking places that are taken, from 0 to 1")
    add("--mix", type=mix, action="append", metavar="CLASS=SHARE", help="of the vehicles that drive; repeatable")
    add("--flow-speed", type=number, metavar="SHARE", help="multiplies the speeds on a free road (1)")
    add("--assertiveness", type=number, metavar="A", help="of the drivers, from 0 to 1")


def traffic_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    from lw_core.scene.traffic import SETTINGS

    return {name: value for name in SETTINGS if (value := getattr(args, name)) is not None}


def add_scene(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scene", type=Path, metavar="SCENE", help="a .lws file, or anything that 'lw import' reads")


def add_output(parser: argparse.ArgumentParser, what: str = "the scene file to write") -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=what)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=seed, default=0, metavar="N", help="the same seed gives the same result (0)")


def add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, metavar="FOLDER", help="weights to use instead of the bundled ones")


def add_driving(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--ego", default=default, metavar="DRIVER", help=f"replay, careful, planner or MODULE:NAME ({default})"
    )
    parser.add_argument("--unpin", action="store_true", help="let pinned actors, such as a log's, react too")


def scene_to_drive(args: argparse.Namespace) -> Any:
    """`--unpin` frees all but the ego and those who have a plan."""
    from lw_core import EGO, load
    from lw_core.scene.edits import unpinned

    scene = load(args.scene)
    return unpinned(scene, (EGO, *(scene.scenario.plans if scene.scenario else ()))) if args.unpin else scene


def show_misses(scene: Any) -> None:
    """A line on stderr for each order that the scene does not carry out."""
    from lw_core.scene.orders import missed_orders

    for miss in missed_orders(scene):
        print(f"missed: {miss}", file=sys.stderr)


def protect_source(source: Path, output: Path) -> None:
    if output.resolve() == source.resolve():
        raise LatentWorldError(f"the output would replace its own source, {source}; choose another name")


def models(args: argparse.Namespace) -> Any:
    """The models that `--weights` names, or None for the bundled ones."""
    if args.weights is None:
        return None
    from lw_core.generation import load_models

    return load_models(args.weights)


@contextmanager
def progress_bar(log: bool = False) -> Iterator[Progress]:
    """A progress callback that draws on stderr, if that is a terminal and the job takes a while.

    With `log`, a job that runs for minutes also reports to a file or a pipe, now and then.
    """
    from tqdm import tqdm

    logging = log and not sys.stderr.isatty()
    pace = {"disable": False, "mininterval": 10} if logging else {"disable": None}
    with tqdm(
        total=1.0, leave=False, delay=0.5, miniters=0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", **pace
    ) as bar:

        def show(share: float, step: str) -> None:
            bar.set_description_str(f"{step} ", refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield show
