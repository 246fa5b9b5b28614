"""The scenes in a sweep's folder: those that are kept, and what it takes to make any other again."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats.files import staged_file
from lw_core.formats.reading import read_limited, reading
from lw_core.scenarios.drivers import Ego, name_of
from lw_core.scenarios.parameters import BUILT_IN
from lw_core.scenarios.sweeps.cases import LEFT_OUT, Row, Setup, measured, severity
from lw_core.scenarios.sweeps.jobs import WORST, Done, Wanted, case_name, road_name
from lw_core.scenarios.sweeps.journal import CASES, JOURNAL, RECORD, find_row
from lw_core.scenarios.sweeps.plan import Plan, ScenarioFile
from lw_core.scenarios.verdicts import Limits
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import Scene

MOST_KEPT = 500
KEEP = {"failures": ("fail", "inconclusive"), "all": ("fail", "inconclusive", "pass"), "none": ()}
"""With `failures`, a suite keeps the first MOST_KEPT of each."""


class _SuiteRecord(msgspec.Struct):
    scenario: str | None
    """An OpenSCENARIO file, from the sweep's folder."""
    template: str
    settings: dict[str, Setting]


class _Record(msgspec.Struct):
    ego: str
    """Only ever shown, unless it is built in."""
    thresholds: dict[str, float]
    collisions_pass: bool
    suites: list[_SuiteRecord]


class Archive:
    def __init__(self, folder: Path, plan: Plan, keep: str) -> None:
        self._cases, self._keep = folder / CASES, KEEP[keep]
        self._most = len(plan) if keep == "all" else MOST_KEPT
        self._stored, self._listed = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
        self._worst: dict[int, list[tuple[float, ...]]] = defaultdict(list)
        self._roads: set[str] = set()
        self._cases.mkdir(exist_ok=True)
        suites = [
            _SuiteRecord(
                _from_folder(each.source.path, folder) if isinstance(each.source, ScenarioFile) else None,
                each.template,
                dict(each.settings),
            )
            for each in plan.suites
        ]
        record = _Record(name_of(plan.ego), dict(plan.limits.thresholds), plan.limits.collisions_pass, suites)
        _write(self._cases / RECORD, msgspec.json.encode(record))

    def wanted(self, suite: int, setup: Setup) -> Wanted:
        """Of a suite's next job. Jobs start in order, so the first cases of each result are always among the kept."""
        if isinstance(setup.source, bytes):
            self._store_road(road_name(suite), setup.source)
        worst = self._worst[suite]
        keep = frozenset(result for result in self._keep if self._stored[suite, result] < self._most)
        return Wanted(keep, worst[-1] if len(worst) == WORST else ())

    def add(self, done: Done) -> None:
        for name, data in done.files.items():
            if name.startswith("road-"):
                self._store_road(name, data)
            else:
                (self._cases / name).write_bytes(data)
        for row in done.rows:
            if case_name(row["case"]) in done.files:
                row["file"] = f"{CASES}/{case_name(row['case'])}"
                self._stored[row["suite"], row["result"]] += 1
            if "sketch" in row:
                self._worst[row["suite"]] = sorted([*self._worst[row["suite"]], severity(row)], reverse=True)[:WORST]

    def trimmed(self, row: Row) -> Row:
        """Of each row in order. Which files go past the limit depends on timing, so those are deleted."""
        if "file" in row:
            self._listed[row["suite"], row["result"]] += 1
            if self._listed[row["suite"], row["result"]] > self._most:
                (self._cases / case_name(row["case"])).unlink(missing_ok=True)
                del row["file"]
        return row

    def _store_road(self, name: str, data: bytes) -> None:
        if name not in self._roads:
            self._roads.add(name)
            _write(self._cases / name, data)


def open_case(results: str | Path, case: int, *, ego: Ego | None = None, weights: str | Path | None = None) -> Scene:
    """A row's scene: the one that was kept, or else one that is made again from its values.

    `results` is a sweep's folder, or its CSV. A driver that is not built in must be named again, since that runs code.
    """
    folder = Path(results).parent if Path(results).is_file() else Path(results)
    if (kept := folder / CASES / case_name(case)).is_file():
        return formats.load(kept)
    if not (folder / JOURNAL).is_file():
        raise LatentWorldError(f"{folder} is not a sweep's folder")
    with reading(folder / JOURNAL):
        row = find_row(folder / JOURNAL, case)
    if row is None or "values" not in row:
        raise LatentWorldError(f"the sweep in {folder} has no scene for case {case}")
    if row["result"] == LEFT_OUT:
        raise LatentWorldError(f"case {case} was left out by its scenario's constraints")
    with reading(path := folder / CASES / RECORD):
        try:
            record = msgspec.json.decode(read_limited(path), type=_Record)
        except msgspec.DecodeError as error:
            raise ValueError(error) from error
        suite = record.suites[row["suite"]]
    if not (ego := record.ego if record.ego in BUILT_IN else ego):
        raise LatentWorldError(f"case {case} is made again by its driver, so name that again: it was {record.ego}")
    with reading(road := folder / CASES / road_name(row["suite"])):
        source = _scenario_file(folder, suite.scenario) if suite.scenario else read_limited(road)
    limits, weights = Limits(record.thresholds, record.collisions_pass), Path(weights) if weights else None
    done = Setup(source, suite.template, suite.settings, ego, limits, weights).tried(row["values"], row["seed"])
    scene, now = replace(done.scene, name=Path(case_name(case)).stem), measured(done)
    if (now["result"], now["reason"]) == (row["result"], row["reason"]):
        return scene
    note = f"Made again, this case differs from its row, which says {row['result']}: {row['reason']}."
    return replace(scene, source=replace(scene.source, notes=(note, *scene.source.notes)))


def _from_folder(path: Path, folder: Path) -> str:
    """So that the two can be moved together, and no user's name is stored."""
    folder = folder.resolve()
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()


def _scenario_file(folder: Path, name: str) -> Path:
    """A run in `previous` has been moved one folder down."""
    for start in (folder.resolve(), folder.resolve().parent):
        if (start / name).is_file():
            return start / name
    raise LatentWorldError(f"this case is made again from {os.path.normpath(folder / name)}, which is not there")


def _write(path: Path, data: bytes) -> None:
    with staged_file(path) as staged:
        staged.write_bytes(data)
