"""Every measure of `lw eval`: which sets each runs on, and the tables that it fills."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.evaluation import discrepancy, forecasts, long_drives, occupancy_forecasts, road_trials
from lw_core.evaluation.ablations.latent_count import latent_count
from lw_core.evaluation.ablations.motion_inputs import motion_inputs
from lw_core.evaluation.ablations.outpainting import outpainting
from lw_core.evaluation.boundaries import boundaries
from lw_core.evaluation.collision_searches import collision_searches
from lw_core.evaluation.crops import STEPS, grids, shuffled
from lw_core.evaluation.discipline import discipline
from lw_core.evaluation.driving import driving
from lw_core.evaluation.extractors import VIEWS
from lw_core.evaluation.forecasts import HISTORY, cases, excerpt, forecast
from lw_core.evaluation.hazards import hazards
from lw_core.evaluation.identity import identity
from lw_core.evaluation.lanes import lanes_of_scenes, lanes_of_towns
from lw_core.evaluation.material import Material
from lw_core.evaluation.memorisation import memorisation
from lw_core.evaluation.near_misses import near_misses
from lw_core.evaluation.reconstruction import reconstruction
from lw_core.evaluation.scenarios import scenarios
from lw_core.evaluation.sizes import sizes
from lw_core.evaluation.streets import streets
from lw_core.evaluation.surroundings import (
    View,
    by_features_alone,
    corpus_views,
    land_shares,
    outpainted_views,
    surroundings,
    view_at,
)
from lw_core.evaluation.tables import Tables, transposed
from lw_core.generation import add_traffic, animate, generate, surround
from lw_core.generation.layout.settings import seeds_choice
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import ROAD_KINDS, SETTINGS, Conditions, Scene
from lw_core.scene.track import Track
from lw_core.training.corpus.town import Town, town_files
from lw_core.training.loop import Run

ROLLOUT, FIVE_MINUTES = 8 * RATE, 300.0
RULES = {"default": True, "networks alone": False}
HELD_OUT, FLOOR, CONTROL = "held-out towns", "floor", "control"


def _reconstruction(m: Material) -> Tables:
    columns = {HELD_OUT: reconstruction(m.towns(slope=0.02), m.models)} if m.corpus else {}
    for scene in m.counted(m.data.get("frames", []) + m.data.get("sequences", []), "reconstruction"):
        columns[scene.name + "′" * sum(name.rstrip("′") == scene.name for name in columns)] = reconstruction(
            [scene], m.models
        )
    return {"IoU by class": transposed(columns)} if columns else {}


def _mmd(m: Material) -> Tables:
    tables, rng, steps = {}, np.random.default_rng(m.seed), STEPS["4D"]
    moving = (
        animate(scene, steps[-1] / RATE, seed=m.seed, models=m.models) for scene in m.counted(m.generated, "motion")
    )
    sets = {
        name: [grids(s, steps) for s in m.towns(split, steps[-1] + 1)]
        for name, split in (("", "train"), (FLOOR, "held-out"))
    }
    sets |= {"generated": [grids(scene, steps) for scene in moving], CONTROL: [shuffled(g, rng) for g in sets[FLOOR]]}
    starts = [
        (scene, start) for scene in m.data.get("sequences", []) for start in range(0, scene.steps - steps[-1], RATE)
    ]
    if len(starts) >= discrepancy.LEAST_SCENES:
        sets["your sequences"] = [
            grids(scene, tuple(start + step for step in steps)) for scene, start in starts[: m.count]
        ]
    for kind, own in STEPS.items():
        features = {name: discrepancy.features((g[: len(own)] for g in some), kind) for name, some in sets.items()}
        reference, yours = features.pop(""), features.pop("your sequences", None)
        for view in VIEWS:
            table = tables[f"{kind}, {view}"] = discrepancy.by_class(reference, features, view)
            for row in table.values():
                way = row[CONTROL] - row[FLOOR]
                row["way from floor to control %"] = 100 * (row["generated"] - row[FLOOR]) / way if way > 0 else np.nan
        if yours:
            tables[f"{kind}, against your sequences"] = discrepancy.by_view(
                yours, {"training towns": reference, **features}
            )
    return tables


def _memorisation(m: Material) -> Tables:
    assert m.corpus
    return {"Cells that differ from the nearest training window": memorisation(m.generated, m.corpus, m.seed)}


def _occupancy(m: Material) -> Tables:
    sets = {HELD_OUT: m.towns(steps=HISTORY + occupancy_forecasts.AHEAD + 1, share=0.5)} if m.corpus else {}
    sets |= {"sequences": m.counted(m.data["sequences"], "forecasts")} if "sequences" in m.data else {}
    return {name: occupancy_forecasts.occupancy_forecasts(scenes, m.models) for name, scenes in sets.items()}


def _forecasts(m: Material) -> Tables:
    sets = {"logs": m.counted(m.data["logs"], "forecasts")} if "logs" in m.data else {}
    sets |= {HELD_OUT: m.towns(steps=HISTORY + forecasts.AHEAD + 1, share=0.2)} if m.corpus else {}
    return {
        f"{name}, {group}": table
        for name, s in sets.items()
        for group, table in forecasts.forecasts(s, m.models).items()
    }


def _driving(m: Material) -> Tables:
    maps = [add_traffic(scene, seed=m.seed, models=m.models) for scene in m.counted(m.data.get("maps", []), "traffic")]
    frames = [scene for scene in m.data.get("frames", []) for _ in range(m.part(0.1))]
    tables = {}
    for name, starts in {"generated scenes": m.generated, "maps": maps, "frames": frames}.items():
        columns = {column: driving(_rolled_out(m, starts, repair)) for column, repair in RULES.items() if starts}
        tables[name] = transposed(columns)
    towns = m.towns(steps=HISTORY + ROLLOUT + 1, share=0.4) if m.corpus else []
    for name, scenes in (("logs", m.data.get("logs", [])), (HELD_OUT, towns)):
        pairs = [pair for scene in scenes for pair in islice(cases([scene], ROLLOUT), 1)]
        columns = {
            column: driving(
                (forecast(past, ROLLOUT, m.seed, m.models, repair) for past, _ in m.counted(pairs, name)), HISTORY
            )
            for column, repair in RULES.items()
        }
        recorded = driving((_there_after_history(truth) for _, truth in pairs), 0)
        tables[name] = transposed(columns | {"as recorded": recorded}) if pairs else {}
    return {name: table for name, table in tables.items() if table}


def _traffic(m: Material) -> Tables:
    maps = [add_traffic(scene, seed=m.seed, models=m.models) for scene in m.counted(m.data.get("maps", []), "traffic")]
    tables = {
        name: transposed({column: discipline(_rolled_out(m, starts, repair)) for column, repair in RULES.items()})
        for name, starts in {"generated scenes": m.generated, "maps": maps}.items()
        if starts
    }
    tables["An empty road"] = road_trials.kept_speeds(m.seeds("speeds", 0.05), m.models)
    return tables | {"Four futures": road_trials.variety(m.seeds("futures", 0.5), m.models)}


def _jams(m: Material) -> Tables:
    busy = Conditions(traffic=0.5)
    starts = [add_traffic(scene, busy, seed=m.seed, models=m.models) for scene in m.data.get("maps", [])]
    starts += [generate(seed, busy, models=m.models) for seed in m.seeds("generating", 0.03)]
    runs = (animate(scene, FIVE_MINUTES, seed=m.seed, models=m.models) for scene in m.counted(starts, "five minutes"))
    return {"Five minutes of medium traffic": transposed({run.name: discipline([run]) for run in runs})}


def _there_after_history(truth: Scene) -> Scene:
    """The recording of just those whom a forecast moves."""
    rest = excerpt(truth, HISTORY, truth.steps)
    return replace(rest, actors={number: actor for number, actor in rest.actors.items() if actor.track.start == 0})


def _rolled_out(m: Material, scenes: Sequence[Scene], repair: bool = True) -> Iterator[Scene]:
    for seed, scene in enumerate(m.counted(scenes, "rollouts"), m.seed):
        yield animate(scene, ROLLOUT / RATE, seed=seed, outpaint=False, repair=repair, models=m.models)


def _hazards(m: Material) -> Tables:
    return {"At 40 km/h, 25 m ahead": hazards(m.counted(m.generated, "hazards"), m.models)}


def _identity(m: Material) -> Tables:
    some = m.generated[: m.part(0.3)]
    rows = {name: identity(_rolled_out(m, some, repair)) for name, repair in RULES.items()}
    rows |= {HELD_OUT: identity(m.towns(steps=4 * RATE + 1, share=0.3))} if m.corpus else {}
    return {"Actors in generated scenes": rows}


def _sizes(m: Material) -> Tables:
    columns = {"generated": sizes(m.generated)}
    columns |= {"logs": sizes(m.data["logs"])} if "logs" in m.data else {}
    columns |= {HELD_OUT: sizes(m.towns())} if m.corpus else {}
    table = transposed(columns)
    for row in list(table.values())[1:] if "logs" in columns else ():
        row["generated, off the logs %"] = 100 * (row["generated"] / row["logs"] - 1)
    return {"Percentiles in metres": table}


def _streets(m: Material) -> Tables:
    def asked(repair: bool) -> Iterator[Scene]:
        for seed in m.seeds("kinds"):
            yield generate(seed, Conditions(ROAD_KINDS[seed % len(ROAD_KINDS)]), repair=repair, models=m.models)

    raw = (generate(seed, repair=False, models=m.models) for seed in m.seeds("streets"))
    columns = dict(zip(RULES, (streets(m.generated), streets(raw)), strict=True))
    for name, repair in RULES.items():
        columns[name]["with the exits of its kind %"] = streets(asked(repair))["with the exits of its kind %"]
    return {"New scenes": transposed(columns)}


def _lanes(m: Material) -> Tables:
    rows = {}
    if m.corpus:
        towns = map(Town.load, m.counted(town_files(m.corpus, "held-out")[: m.count], "towns"))
        rows[HELD_OUT] = lanes_of_towns(town for town in towns if town.exemplary)
    for kind in ("logs", "maps"):
        if scenes := [scene for scene in m.data.get(kind, []) if not scene.roads.inferred]:
            rows[kind] = lanes_of_scenes(m.counted(scenes, kind))
            if kind == "logs":
                rows["logs, with their traffic"] = lanes_of_scenes(m.counted(scenes, kind), traffic=True)
    return {"Inferred lanes within 0.7 m of the true ones": rows} if rows else {}


def _surroundings(m: Material) -> Tables:
    def around(scenes: list[Scene], setting: str | None = None) -> list[View]:
        """Each scene gets as many seeds as make up the count."""
        asked = [replace(scene, conditions=Conditions(setting=setting)) for scene in scenes]
        starts = [staying(asked[seed % len(asked)]) for seed in m.seeds("surroundings", 0.4)]
        return [view_at(surround(scene, seed=seed, models=m.models)) for seed, scene in enumerate(starts, m.seed)]

    def staying(scene: Scene) -> Scene:
        """Only the ground around the start is measured, so no more is made."""
        return scene.with_actors(replace(scene.ego, track=Track.standing(scene.ego.first_pose, scene.steps)))

    drives = m.counted(m.generated[: m.part(0.08)], "outpainting")
    real = {kind: m.data[kind] for kind in ("logs", "maps") if kind in m.data}
    sets = {"outpainted": [view for scene in drives for view in outpainted_views(scene, 500, m.models)]}
    sets |= {f"around {kind}": around(scenes) for kind, scenes in real.items()}
    raw = (generate(seed, repair=False, models=m.models) for seed in m.seeds("surroundings"))
    rows = {"new scenes": surroundings(map(view_at, m.generated)), "new scenes, alone": surroundings(map(view_at, raw))}
    for name, views in sets.items():
        rows[name] = surroundings(views)
        rows[f"{name}, G_F alone"] = surroundings(by_features_alone(view, m.models) for view in views)
    # A style changes the shares severalfold, so the corpus is measured in the very styles that the seeds draw.
    by_setting, styles = {}, [seeds_choice(seed)[1] for seed in m.seeds("styles", 0.4)]
    for setting in SETTINGS:
        new = (generate(seed, Conditions(setting=setting), models=m.models) for seed in m.seeds(setting, 0.4))
        by_setting[f"{setting}, the corpus"] = land_shares(corpus_views(setting, styles * 3), setting)
        by_setting[f"{setting}, new scenes"] = land_shares(map(view_at, new), setting)
        by_setting |= {
            f"{setting}, {kind}": land_shares(around(scenes, setting), setting) for kind, scenes in real.items()
        }
    return {"Beside the roads": rows, "By setting": by_setting}


def _ablations(m: Material) -> Tables:
    assert m.corpus
    seen, unseen = (
        [grids(s, (0,))[0] for s in m.towns(split, share=n)] for split, n in (("train", 1), ("held-out", 0.4))
    )
    reference = discrepancy.features((labels[None] for labels in seen), "3D")
    with tempfile.TemporaryDirectory() as folder:
        run = Run(m.corpus, Path(folder), m.models.device, m.progress)
        return {
            f"Latent count, {m.steps} steps each": latent_count(seen, unseen, m.steps, run),
            f"The roaming network's inputs, {m.steps} steps each": motion_inputs(m.steps, run),
            "Outpainting": outpainting(m.generated[: m.part(0.4)], reference, m.models),
        }


def _drives(m: Material) -> Tables:
    return long_drives.long_drives(m.seeds("drives", 0.1), m.models)


def _critical(m: Material) -> Tables:
    return {"Make it critical, at a crossroads": near_misses(m.seeds("near misses", 0.2), m.models)}


def _scenarios(m: Material) -> Tables:
    return scenarios(range(m.seed, m.seed + m.part(0.1)), m.models, m.progress)


def _boundary(m: Material) -> Tables:
    return boundaries(m.seeds("boundaries", 0.1), m.models)


def _search(m: Material) -> Tables:
    return collision_searches(m.seeds("searches"), m.models)


class Measure(NamedTuple):
    tables: Callable[[Material], Tables]
    needs: str = ""
    """What it cannot do without: 'corpus', or a kind of data that will do in the corpus's place."""
    slow: bool = False
    """It runs only when it is named."""


MEASURES = {
    "reconstruction": Measure(_reconstruction, "frames sequences"),
    "mmd": Measure(_mmd, "corpus"),
    "memorisation": Measure(_memorisation, "corpus"),
    "occupancy": Measure(_occupancy, "sequences"),
    "forecasts": Measure(_forecasts, "logs"),
    "driving": Measure(_driving),
    "traffic": Measure(_traffic),
    "hazards": Measure(_hazards),
    "identity": Measure(_identity),
    "sizes": Measure(_sizes),
    "streets": Measure(_streets),
    "lanes": Measure(_lanes, "logs maps"),
    "surroundings": Measure(_surroundings, slow=True),
    "ablations": Measure(_ablations, "corpus", slow=True),
    "jams": Measure(_jams, slow=True),
    "drives": Measure(_drives, slow=True),
    "critical": Measure(_critical, slow=True),
    "scenarios": Measure(_scenarios, slow=True),
    "boundary": Measure(_boundary, slow=True),
    "search": Measure(_search, slow=True),
}


def chosen(names: Sequence[str], material: Material) -> list[str]:
    """Those measures or, if none is named, all the quick ones that there is material for."""

    def possible(measure: Measure) -> bool:
        return bool(not measure.needs or material.corpus or set(measure.needs.split()) & set(material.data))

    for name in names:
        if name not in MEASURES:
            raise LatentWorldError(f"'{name}' is not a measure; choose from {', '.join(MEASURES)}")
        if not possible(MEASURES[name]):
            data = (
                ""
                if MEASURES[name].needs == "corpus"
                else f", or --data with {MEASURES[name].needs.replace(' ', ' or ')}"
            )
            raise LatentWorldError(f"{name} needs a corpus, which `lw corpus` makes{data}")
    return list(dict.fromkeys(names)) or [name for name, one in MEASURES.items() if possible(one) and not one.slow]
