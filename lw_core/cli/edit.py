"""`lw edit`"""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.scene import edits
from lw_core.scene.actor import EGO
from lw_core.scene.scene import Scene


def _rotate(scene: Scene, actor_id: int, degrees: float) -> Scene:
    return edits.rotate(scene, actor_id, math.radians(degrees))


def _insert(scene: Scene, label: str, x: float, y: float, degrees: float) -> Scene:
    return edits.insert(scene, label, x, y, math.radians(degrees))


def _resize(scene: Scene, actor_id: int, length: float, width: float, height: float) -> Scene:
    return edits.resize(scene, actor_id, (length, width, height))


def _intend(scene: Scene, actor_id: int, **wishes: Any) -> Scene:
    return edits.set_intent(scene, actor_id, replace(scene.actor(actor_id).intent, **wishes))


_EDITS: dict[str, tuple[str, Callable[..., Scene], str]] = {
    "--move": ("ID X Y", edits.move, "stand an actor on the ground at this place"),
    "--rotate": ("ID DEGREES", _rotate, "turn an actor to this heading, anticlockwise from +x"),
    "--insert": ("CLASS X Y DEGREES", _insert, "add an actor, with a generated shape"),
    "--remove": ("ID", edits.remove, "take an actor out"),
    "--resize": ("ID LENGTH WIDTH HEIGHT", _resize, "pin an actor's size"),
    "--speed": (
        "ID M_PER_S",
        lambda scene, actor_id, speed: _intend(scene, actor_id, speed=speed, parked=False, pinned=False),
        "set the speed that an actor starts with, and keeps on a free road",
    ),
    "--assertiveness": (
        "ID A",
        lambda scene, actor_id, value: _intend(scene, actor_id, assertiveness=value),
        "from 0 to 1: how closely it follows, and how small a gap it takes",
    ),
    "--goal": (
        "ID X Y",
        lambda scene, actor_id, x, y: _intend(scene, actor_id, goal=(x, y), parked=False, pinned=False),
        "say where an actor should head",
    ),
    "--park": (
        "ID",
        lambda scene, actor_id: _intend(scene, actor_id, parked=True, pinned=False),
        "keep an actor still",
    ),
    "--free": (
        "ID",
        lambda scene, actor_id: _intend(scene, actor_id, parked=False, pinned=False),
        "let the model move an actor that is parked or replays its log",
    ),
}


class _InOrder(argparse.Action):
    """Collects edits of every kind in one list, as they were typed."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, values: Any, flag: Any = None
    ) -> None:
        names, edit, _ = _EDITS[flag]
        parsed = []
        for name, text in zip(names.split(), values, strict=True):
            kind: Callable[[str], Any] = int if name == "ID" else str if name == "CLASS" else options.number
            try:
                parsed.append(kind(text))
            except ValueError:
                parser.error(f"{flag}: {name} must be a {'whole ' * (name == 'ID')}number, not '{text}'")
        args.edits = [*args.edits, (edit, parsed)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    group = parser.add_argument_group("edits", "Repeatable, and applied in the order typed. Poses are absolute.")
    for flag, (names, _, summary) in _EDITS.items():
        metavar = tuple(names.split())
        group.add_argument(flag, nargs=len(metavar), metavar=metavar, action=_InOrder, dest="edits", help=summary)
    parser.set_defaults(edits=[])
    parser.add_argument(
        "--regenerate",
        choices=("actors", "all"),
        help="new geometry for the edited actors (for every actor if none is edited), or for everything",
    )
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    scene = formats.load(args.scene)
    first_new = scene.next_id
    for edit, values in args.edits:
        scene = edit(scene, *values)
    inserted = [actor_id for actor_id in scene.actors if actor_id >= first_new]
    if args.regenerate or inserted:
        with options.progress_bar() as progress:
            scene = lw_core.regenerate(
                scene,
                actors=_to_regenerate(scene, args.regenerate) if args.regenerate else inserted,
                background=args.regenerate == "all",
                seed=args.seed,
                models=options.models(args),
                progress=progress,
            )
    formats.save(scene, args.output)
    options.show_misses(scene)
    for actor_id in inserted:
        print(f"inserted {scene.actors[actor_id].label.text} {actor_id}")


def _to_regenerate(scene: Scene, what: str) -> list[int] | None:
    """After an edit only the edited actors (None) get new geometry, so that the rest of the scene stays as it was."""
    if what == "actors" and (scene.stale_from is not None or any(actor.stale for actor in scene.actors.values())):
        return None
    return [actor_id for actor_id in scene.actors if actor_id != EGO]
