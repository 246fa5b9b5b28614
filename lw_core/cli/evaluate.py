"""`lw eval`"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import lw_core
from lw_core.cli import options
from lw_core.errors import LatentWorldError
from lw_core.scene.edits import unpinned
from lw_core.scene.scene import ROAD_KINDS, Conditions, Scene

if TYPE_CHECKING:
    from lw_core.models.weights import Models

TABLES = {
    "reconstruction": 100,
    "driving": 100,
    "forecasts": 0,
    "streets": 200,
    "kinds": 204,
    "drives": 10,
    "scenarios": 10,
}
"""Each table, and how many scenes it takes by default."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", choices=TABLES, help="what to measure; the result is JSON")
    parser.add_argument("scenes", type=Path, nargs="*", metavar="SCENE", help="measure on these, not on held-out towns")
    parser.add_argument("--corpus", type=Path, default=Path("corpus"), metavar="FOLDER", help="(corpus)")
    parser.add_argument("--count", type=options.count, metavar="N", help="scenes, seeds or rollouts to measure")
    parser.add_argument("--kilometres", type=options.number, default=5.0, metavar="KM", help="of each drive (5)")
    parser.add_argument("--raw", action="store_true", help="the networks alone, with no ranking and no repair by rule")
    options.add_seed(parser)
    options.add_weights(parser)


def run(args: argparse.Namespace) -> None:
    from lw_core.evaluation import driving, forecasts, long_drives, reconstruction, scenarios, streets

    models, count = lw_core.load_models(args.weights), args.count or TABLES[args.table]
    result: object
    with options.progress_bar() as progress:

        def seeds() -> Iterator[int]:
            for done in range(count):
                progress(done / count, args.table)
                yield args.seed + done

        if args.table == "reconstruction":
            result = reconstruction.reconstruction(_sources(args, len(args.scenes) or count), models)
        elif args.table == "driving":
            starts = zip(seeds(), _sources(args, count), strict=True)
            result = driving.driving(_rolled_out(scene, seed, args.raw, models) for seed, scene in starts)
        elif args.table == "forecasts":
            if not args.scenes:
                raise LatentWorldError("name the recorded scenes to forecast")
            result = forecasts.forecasts(map(lw_core.load, args.scenes), args.seed, not args.raw, models)
        elif args.table == "scenarios":
            result = scenarios.scenarios(range(args.seed, args.seed + count), models, progress)
        elif args.table == "drives":
            result = [long_drives.long_drive(seed, args.kilometres, models)[1] for seed in seeds()]
        else:
            kinds = ROAD_KINDS if args.table == "kinds" else (None,)
            asked = ((seed, Conditions(kinds[seed % len(kinds)])) for seed in seeds())
            result = streets.streets(lw_core.generate(*pair, repair=not args.raw, models=models) for pair in asked)
    print(json.dumps(_rounded(result), indent=2))


def _sources(args: argparse.Namespace, count: int) -> Iterator[Scene]:
    from lw_core.evaluation.held_out import held_out_scenes

    if not args.scenes:
        return held_out_scenes(args.corpus, count, args.seed)
    scenes = [lw_core.load(path) for path in args.scenes]
    return (scenes[number % len(scenes)] for number in range(count))


def _rolled_out(scene: Scene, seed: int, raw: bool, models: "Models") -> Scene:
    return lw_core.animate(unpinned(scene), 8, seed=seed, outpaint=False, repair=not raw, models=models)


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return (round(value, 2) if value == value else None) if isinstance(value, float) else value
