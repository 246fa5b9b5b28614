"""A run of cases in one worker, with the scene files and the sketches that the sweep asks for."""

import contextlib
import faulthandler
import os
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, TextIO

from lw_core.errors import LatentWorldError
from lw_core.formats import lws
from lw_core.scenarios.aims import aim_measures
from lw_core.scenarios.parameters import BUILT_IN
from lw_core.scenarios.sweeps.cases import LEFT_OUT, Row, Setup, measured, not_run, severity
from lw_core.scenarios.sweeps.dependencies import Dependency, used, watching
from lw_core.scenarios.sweeps.plan import Case
from lw_core.scenarios.sweeps.sketches import sketch
from lw_core.scenarios.trial import Trial
from lw_core.scene.background import Background
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.parameters import ConstraintError
from lw_core.voxels.empty_ground import empty_scene

WORST = 3
"""So many cases of each suite are drawn in the report."""


class Wanted(NamedTuple):
    """What a sweep into a folder needs beside the rows."""

    keep: frozenset[str]
    """The results whose scenes are saved."""
    worse_than: tuple[float, ...]
    """The severity above which a case may be among the worst."""


@dataclass(frozen=True)
class Job:
    setup: Setup
    cases: tuple[Case, ...]
    time_limit: float | None = None
    wanted: Wanted | None = None


class Done(NamedTuple):
    rows: list[Row]
    files: dict[str, bytes]
    dependencies: list[Dependency]
    seconds_each: float | None
    """The median time of the cases that were played."""


def road_name(suite: int) -> str:
    return f"road-{suite}.lws"


def case_name(number: int) -> str:
    return f"case-{number:06}.lws"


def run_job(job: Job) -> Done:
    setup, wanted = job.setup, job.wanted
    rows, files, seconds = [], dict[str, bytes](), []
    worst: list[tuple[Row, Trial]] = []
    # The networks load outside a case's time limit. If they cannot, each row says so.
    with contextlib.suppress(LatentWorldError):
        setup.models()
    # Only a sweep that can be resumed must know which files it read, and our own drivers read none.
    with watching(bool(wanted and job.time_limit and (setup.ego not in BUILT_IN or isinstance(setup.source, Path)))):
        for case in job.cases:
            row, began = identified(case), time.perf_counter()
            rows.append(row)
            try:
                with _ending_after(job.time_limit):
                    done = setup.tried(case.values, case.seed)
                row |= measured(done) | aim_measures(done, case.values)
                if wanted and row["result"] in wanted.keep:
                    files |= _files(setup, case, done.scene)
            except ConstraintError as error:
                row |= {"result": LEFT_OUT, "reason": str(error)}
                continue
            except Exception as error:
                row |= not_run(
                    str(error) if isinstance(error, LatentWorldError) else f"{type(error).__name__}: {error}"
                )
            else:
                if wanted and severity(row) > wanted.worse_than:
                    worst = sorted([*worst, (row, done)], key=lambda each: severity(each[0]), reverse=True)[:WORST]
            seconds.append(time.perf_counter() - began)
    for row, done in worst:
        row["sketch"] = sketch(done)
    return Done(rows, files, used(), sorted(seconds)[len(seconds) // 2] if seconds else None)


def identified(case: Case) -> Row:
    return {"case": case.number, "suite": case.suite, "seed": case.seed, "values": dict(case.values)}


def _files(setup: Setup, case: Case, scene: Scene) -> dict[str, bytes]:
    """A case's scene file leaves its ground to one that it shares."""
    if base := setup.base:
        shared = scene.roads is base.roads and scene.background is base.background
        return {case_name(case.number): lws.as_bytes(scene, road_name(case.suite) if shared else None)}
    name, data = _map_file(scene.roads)
    return {name: data, case_name(case.number): lws.as_bytes(scene, name)}


@lru_cache(maxsize=4)
def _map_file(roads: RoadNetwork) -> tuple[str, bytes]:
    """It has no voxels. Those along a case's way are made when the case is opened."""
    data = lws.as_bytes(replace(_without_ground(), roads=roads))
    return f"road-map-{zlib.crc32(data):08x}.lws", data


@cache
def _without_ground() -> Scene:
    return replace(empty_scene(), background=Background())


@contextlib.contextmanager
def _ending_after(seconds: float | None) -> Iterator[None]:
    """End this process if the block takes longer. Nothing gentler stops a driver that hangs in native code."""
    if seconds:
        faulthandler.dump_traceback_later(seconds, file=_nowhere(), exit=True)
    try:
        yield
    finally:
        if seconds:
            faulthandler.cancel_dump_traceback_later()


@cache
def _nowhere() -> TextIO:
    return open(os.devnull, "w")
