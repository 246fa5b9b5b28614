"""`lw library`"""

import argparse
from pathlib import Path

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.errors import LatentWorldError
from lw_core.scenarios.library import shelf


def add_arguments(parser: argparse.ArgumentParser) -> None:
    jobs = parser.add_subparsers(dest="job", metavar="JOB", help="with none, list the library")
    save = jobs.add_parser("save", help="keep a scene's scenario under a name")
    options.add_scene(save)
    save.add_argument("name", metavar="NAME")
    save.add_argument("--overwrite", action="store_true", help="replace a scenario of that name")
    apply = jobs.add_parser("apply", help="put a scenario on a scene's road")
    options.add_scene(apply)
    apply.add_argument("name", metavar="NAME", help="in the library, or else a scene file or an .xosc")
    apply.add_argument(
        "--at", nargs=2, type=options.number, metavar=("X", "Y"), help="the ego's start, or its arm of a junction"
    )
    apply.add_argument("--anchor", choices=("lane", "junction"), help="by default a junction, if it needs one")
    apply.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a parameter; repeatable")
    apply.add_argument("--no-outpaint", action="store_true", help="never extend the road")
    options.add_seed(apply)
    options.add_weights(apply)
    options.add_output(apply)
    jobs.add_parser("remove", help="delete a scenario").add_argument("name", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    if args.job == "save":
        print(f"Wrote {shelf.save_to_library(formats.load(args.scene), args.name, overwrite=args.overwrite)}")
    elif args.job == "remove":
        shelf.remove_from_library(args.name)
    elif args.job == "apply":
        _apply(args)
    else:
        print("\n".join(shelf.library_names()) or f"The library in {shelf.library_folder()} is empty.")


def _apply(args: argparse.Namespace) -> None:
    from lw_core.cli.report import show

    if wrong := [text for text in args.set if "=" not in text]:
        raise LatentWorldError(f"--set takes NAME=VALUE, not '{wrong[0]}'")
    is_file = args.name not in shelf.library_names() and Path(args.name).is_file()
    scenario = formats.load(args.name) if is_file else shelf.open_from_library(args.name)
    if values := {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in args.set)}:
        scenario = lw_core.set_parameters(scenario, values)
    with options.progress_bar() as progress:
        scene = lw_core.apply_scenario(
            formats.load(args.scene),
            scenario,
            at=args.at,
            anchor=args.anchor,
            seed=args.seed,
            outpaint=not args.no_outpaint,
            models=options.models(args),
            progress=progress,
        )
    formats.save(scene, args.output)
    print(*(f"Note: {note}\n" for note in scene.scenario.notes), sep="", end="")
    show(scene, strict=False)
