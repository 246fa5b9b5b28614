"""Options and the progress bar that several commands share."""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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


def add_scene(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scene", type=Path, metavar="SCENE", help="a .lws file, or anything that 'lw import' reads")


def add_output(parser: argparse.ArgumentParser, what: str = "the scene file to write") -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=what)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=seed, default=0, metavar="N", help="the same seed gives the same result (0)")


def add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, metavar="FOLDER", help="weights to use instead of the bundled ones")


def models(args: argparse.Namespace) -> Any:
    """The models that `--weights` names, or None for the bundled ones."""
    if args.weights is None:
        return None
    from lw_core.generation import load_models

    return load_models(args.weights)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws on stderr, if that is a terminal and the job takes a while."""
    from tqdm import tqdm

    with tqdm(total=1.0, disable=None, leave=False, delay=0.5, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:

        def show(share: float, step: str) -> None:
            bar.set_description_str(f"{step} ", refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield show
