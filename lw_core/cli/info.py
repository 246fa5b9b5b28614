"""`lw info`"""

import argparse
import json
import math
from dataclasses import asdict
from typing import Any

from lw_core import formats
from lw_core.cli import options
from lw_core.scene.actor import Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import missed_orders, unfinished
from lw_core.scene.scene import Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with angles in radians")


def run(args: argparse.Namespace) -> None:
    scene = formats.load(args.scene)
    actors = [_facts(scene.actors[actor_id]) for actor_id in sorted(scene.actors)]
    if args.json:
        facts = {
            "name": scene.name,
            "frames": scene.steps,
            "seconds": scene.seconds,
            "latents": scene.latent_count,
            "side": scene.side,
            "seeds": dict(scene.seeds),
            "weights": scene.weights or None,
            "source": scene.source.format or None,
            "origin": dict(zip(("x", "y", "z", "yaw"), scene.source.origin, strict=False)),
            "notes": scene.source.notes,
            "actors": actors,
            "out_of_date": unfinished(scene),
            "missed_orders": [{**asdict(miss), "time": miss.time} for miss in missed_orders(scene)],
        }
        print(json.dumps(facts, indent=1))
        return
    print(summary(scene), *scene.source.notes, sep="\n")
    print(f"{'id':>5}  {'class':<20} {'x':>8} {'y':>8} {'degrees':>7}  {'size':<18} {'enters':>6}  {'shape':<9}  name")
    for actor in actors:
        size = "{length:.1f} x {width:.1f} x {height:.1f}".format(**actor)
        place = f"{actor['x']:8.2f} {actor['y']:8.2f} {math.degrees(actor['yaw']):7.1f}"
        rest = f"{actor['enters']:6.1f}  {actor['shape']:<9}  {actor['name']}"
        print(f"{actor['id']:5}  {actor['class']:<20} {place}  {size:<18} {rest}")
    for note in unfinished(scene):
        print(f"out of date: {note}")
    for miss in missed_orders(scene):
        print(f"missed: {miss}")


def summary(scene: Scene) -> str:
    actors = "1 actor" if len(scene.actors) == 1 else f"{len(scene.actors)} actors"
    frames = "1 frame" if scene.steps == 1 else f"{scene.steps} frames ({scene.seconds:g} s)"
    return f"{scene.name}: {frames}, {actors}, {scene.latent_count} latents, {scene.side}-hand traffic"


def _facts(actor: Actor) -> dict[str, Any]:
    """An actor that enters after time 0 is described as it enters."""
    return {
        "id": actor.id,
        "name": actor.title,
        "class": actor.label.text,
        **dict(zip(("x", "y", "z", "yaw"), actor.first_pose, strict=False)),
        **dict(zip(("length", "width", "height"), actor.size, strict=True)),
        "enters": actor.track.start / RATE,
        "leaves": (actor.track.stop - 1) / RATE,
        "shape": "box" if actor.shape is None else "recorded" if actor.recorded else "generated",
        "pinned": actor.intent.pinned,
        "controller": actor.controller,
    }
