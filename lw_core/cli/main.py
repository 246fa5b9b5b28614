"""The `lw` command. Only the chosen command's module is imported, so that help and small jobs start at once."""

import argparse
import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn, cast

from lw_core.assets import DEVICES, default_device
from lw_core.errors import LatentWorldError, MissedOrderWarning, loading_kernels

COMMANDS = {
    "import": ("import_", "turn an occupancy frame, a sequence, a log or a map into a scene file"),
    "generate": ("generate", "make a new scene from a seed"),
    "info": ("info", "describe a scene and list its actors"),
    "edit": ("edit", "move, turn, insert and remove actors, and regenerate geometry"),
    "inpaint": ("inpaint", "make a region anew, or add traffic"),
    "animate": ("animate", "generate motion"),
    "scenario": ("scenario", "stage a safety-critical template in a scene"),
    "library": ("library", "keep a scene's scenario, and apply it on another road"),
    "critical": ("critical", "make one actor's motion a near miss or a collision"),
    "drive": ("drive", "let a driver take the ego through a scene in closed loop"),
    "report": ("report", "measure how critical a scene is"),
    "compare": ("compare", "score drivers over a suite of scenarios"),
    "sweep": ("sweep", "test a driver over the variations of a template, a scene or OpenSCENARIO files"),
    "search": ("search", "find where a driver begins to fail, on a budget of runs"),
    "export": ("export", "write a scene for another tool"),
    "corpus": ("corpus", "make towns and traffic to train on"),
    "train": ("train", "train the models"),
    "eval": ("evaluate", "measure the models"),
    "bench": ("bench", "time every feature"),
}
"""Each command's module in this package, and its summary.

The module has `add_arguments(parser)`, and `run(args)`, which may return an exit status.
"""
_WITHOUT_NETWORKS = ("import", "info", "report", "corpus")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        # argparse takes -1e-3 and -5. for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see '{self.prog} --help')\n")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        # Walking torch's many objects, again and again as it loads and once more on exit, is a quarter of a short job.
        gc.set_threshold(10_000)
        atexit.register(gc.freeze)
        # A scene is named after its file, in any script, and the terminal's encoding may lack that.
        cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    argv = sys.argv[1:] if argv is None else list(argv)
    parser = _Parser(prog="lw", description="Import, edit, animate and export 4D driving scenes.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argv[:1] == [name]:
            module = import_module(f"{__package__}.{module_name}")
            module.add_arguments(command)
            if name not in _WITHOUT_NETWORKS:
                command.add_argument("--device", choices=DEVICES, help="for the networks (the best that there is)")
    args = parser.parse_args(argv)
    try:
        # A command lists its misses itself, once its work is done.
        with (
            loading_kernels(),
            default_device(getattr(args, "device", None)),
            warnings.catch_warnings(action="ignore", category=MissedOrderWarning),
        ):
            status = module.run(args) or 0
        sys.stdout.flush()
    except LatentWorldError as error:
        print(f"lw {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"lw {args.command}: interrupted", file=sys.stderr)
        return 130
    except OSError as error:
        # Output that could not be written would fail again when Python flushes it on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A broken pipe's reader has seen enough, as `head` does.
        if not isinstance(error, BrokenPipeError):
            print(f"lw {args.command}: {error}", file=sys.stderr)
            return 1
        return 0
    return status
