"""The work that a sweep hands to other processes: making a scene's road once, and running cases on it."""

import contextlib
import faulthandler
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats import lws
from lw_core.generation import generate, load_models
from lw_core.scenarios.criticality import criticality
from lw_core.scenarios.parameters import METRICS
from lw_core.scenarios.staging import apply_template, cleared, prepared
from lw_core.scenarios.sweeps.dependencies import used, watching
from lw_core.scenarios.sweeps.journal import Row
from lw_core.scenarios.sweeps.plan import Plan
from lw_core.scenarios.verdicts import Limits, judge
from lw_core.scene.actor import EGO
from lw_core.scene.scene import Scene


@dataclass(frozen=True)
class Batch:
    """Scenes travel as the bytes of their files, so that a worker needs no folder in common with the sweep."""

    plan: Plan
    numbers: tuple[int, ...]
    road: bytes
    weights: Path | None


def road_name(scene: int) -> str:
    return f"road-{scene}.lws"


def case_name(number: int) -> str:
    return f"case-{number:06}.lws"


def make_road(plan: Plan, index: int, weights: Path | None) -> bytes:
    """A scene with the ground that the corners of the parameter ranges need."""
    torch.set_num_threads(1)
    source, models = plan.scenes[index], load_models(weights)
    scene = (
        formats.load(source) if isinstance(source, Path) else generate(source.seed, source.conditions, models=models)
    )
    ends = [sorted({min(values), max(values)}, reverse=True) for values in plan.ranges.values()]
    for corner in itertools.product(*ends):
        # A case that cannot fit says why in its own row.
        with contextlib.suppress(LatentWorldError):
            scene = prepared(scene, plan.template, dict(zip(plan.ranges, corner, strict=True)), plan.seeds[0], models)
    return _packed(replace(cleared(scene), name=plan.scene_name(index)), None)


def run_batch(batch: Batch) -> list[tuple[Row, bytes | None]]:
    """Each case's row and scene file. One thread gives the same numbers whatever the machine's size."""
    torch.set_num_threads(1)
    results: list[tuple[Row, bytes | None]] = []
    for case in map(batch.plan.case, batch.numbers):
        try:
            road, plan, models = _unpacked(batch.road), batch.plan, load_models(batch.weights)
            with _ending_after(plan.time_limit), watching(plan.ego):
                scene = apply_template(
                    road, plan.template, case.settings, ego=plan.ego, seed=case.seed, outpaint=False, models=models
                )
            results.append(
                ({"case": case.number, **_measured(scene, plan.limits)}, _packed(scene, road_name(case.scene)))
            )
        except Exception as error:
            cause = str(error) if isinstance(error, LatentWorldError) else f"{type(error).__name__}: {error}"
            results.append(({"case": case.number, "error": cause}, None))
    results[0][0]["dependencies"] = used()
    return results


@contextlib.contextmanager
def _ending_after(seconds: float) -> Iterator[None]:
    """End this process if the block takes longer. Nothing gentler stops a driver that hangs in native code."""
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


def _measured(scene: Scene, limits: Limits) -> Row:
    found = criticality(scene)
    hit, cast = found.collision, scene.scenario.cast if scene.scenario else ()
    verdict = judge(scene, limits, found)
    return {
        "result": verdict.result,
        "reason": verdict.reason,
        "causes": " ".join(verdict.causes),
        "seconds_run": scene.seconds,
        "at_fault": hit and hit.at_fault,
        "striker": hit and hit.striker,
        "ego_side": hit and hit.ego_side,
        "collision": hit is not None,
        "collision_time": hit and hit.time,
        "critical_actor": found.critical and ("target" if found.critical.actor in cast else "traffic"),
        "impact_speed": hit and hit.impact_speed,
        **{name: (extreme := getattr(found, name)) and extreme.value for name in METRICS},
        "flags": " ".join(sorted({flag.kind for flag in found.flags if flag.actor in (EGO, *cast)})),
        "notes": "; ".join(scene.scenario.notes if scene.scenario else ()),
    }


def _packed(scene: Scene, ground: str | None) -> bytes:
    with TemporaryDirectory() as folder:
        lws.save(scene, path := Path(folder, "scene.lws"), ground)
        return path.read_bytes()


@lru_cache(maxsize=1)
def _unpacked(road: bytes) -> Scene:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "road.lws")).write_bytes(road)
        return formats.load(path)
