"""`lw scenario`"""

import argparse

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.cli.report import add_strict, show
from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import TEMPLATES, checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument("template", choices=TEMPLATES, metavar="TEMPLATE", help="one of those below")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter; repeatable. A scene that has this template already keeps its other settings",
    )
    options.add_driving(parser, "replay")
    parser.add_argument("--no-outpaint", action="store_true", help="never extend the road")
    add_strict(parser)
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)
    parser.formatter_class, parser.epilog = argparse.RawDescriptionHelpFormatter, _parameters()


def run(args: argparse.Namespace) -> None:
    for text in args.set:
        if "=" not in text:
            raise LatentWorldError(f"--set takes NAME=VALUE, not '{text}'")
    pairs = (text.partition("=") for text in args.set)
    settings = checked(args.template, {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs})
    scene = options.scene_to_drive(args)
    if scene.scenario and scene.scenario.template == args.template:
        settings = {**scene.scenario.settings, **settings}
    with options.progress_bar() as progress:
        scene = lw_core.apply_template(
            scene,
            args.template,
            settings,
            ego=args.ego,
            seed=args.seed,
            outpaint=not args.no_outpaint,
            models=options.models(args),
            progress=progress,
        )
    formats.save(scene, args.output)
    show(scene, strict=args.strict)


def _parameters() -> str:
    lines = []
    for template, parameters in TEMPLATES.items():
        lines.append(f"\n{template}")
        for each in parameters:
            values = "|".join(each.choices) or f"{each.low:g} to {each.high:g} {each.unit}"
            default = "" if each.default is None else f" ({each.default})".replace(".0)", ")")
            lines.append(f"  {each.name:14} {values:20} {each.meaning}{default}")
    return "\n".join(lines)
