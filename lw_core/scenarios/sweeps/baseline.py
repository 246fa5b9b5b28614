"""Comparing a sweep with an earlier run. Cases are matched by their scene, seed and values, not by their numbers."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lw_core.errors import LatentWorldError
from lw_core.formats.files import staged_file
from lw_core.scenarios.sweeps.axes import DRIVER
from lw_core.scenarios.sweeps.table import CSV, Cells, as_float, inert, parameters_in, read_rows

WORSE = "worse.csv"
HARDER = 0.5
"""An impact that is this many m/s faster than before is worse, whatever the verdict."""
LISTED = 50
_RANKS = {"pass": 0, "inconclusive": 1, "fail": 2, "error": 3}


class Outcome(NamedTuple):
    result: str
    impact_speed: float | None


Baseline = dict[int, list[Outcome]]
"""By the hash of each case's key, which is all that a million rows leave room for."""


class Regression(NamedTuple):
    case: int
    scene: str
    values: str
    change: str
    reason: str


@dataclass(frozen=True)
class Comparison:
    matched: int
    worse: int
    better: int
    added: int
    """Cases that the earlier run lacks."""
    dropped: int
    """Cases that only the earlier run has."""
    first_worse: tuple[Regression, ...]
    """At most LISTED. worse.csv has them all."""

    def __str__(self) -> str:
        words = (
            f"{self.worse:,} worse and {self.better:,} better, of {self.matched:,} cases that the earlier run has too"
        )
        return (
            words + f"; {self.added:,} are new" * bool(self.added) + f"; {self.dropped:,} are gone" * bool(self.dropped)
        )


def read_baseline(path: Path) -> Baseline:
    """From a sweep's folder, or its CSV."""
    table = path / CSV if path.is_dir() else path
    if not table.is_file():
        raise LatentWorldError(f"there is no finished sweep to compare with at {path}")
    earlier: Baseline = defaultdict(list)
    for key, row in _keyed(table):
        if "impact_speed" not in row:
            raise LatentWorldError(f"{table} lacks the column impact_speed, so every collision would seem new")
        earlier[key].append(_outcome(row, table))
    return earlier


def compare(table: Path, earlier: Baseline) -> Comparison:
    """It writes worse.csv beside the table, and uses `earlier` up."""
    matched = worse = better = added = 0
    listed: list[Regression] = []
    with staged_file(table.with_name(WORSE)) as staged, staged.open("w", newline="", encoding="utf-8-sig") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(Regression._fields)
        for key, row in _keyed(table):
            if not (same := earlier.get(key)):
                added += 1
                continue
            before, now = same.pop(0), _outcome(row, table)
            matched += 1
            if change := _worsening(before, now):
                values = " ".join(f"{name}={value}" for name, value in parameters_in(row).items())
                regression = Regression(int(row["case"]), row["scene"], values, change, row["reason"])
                writer.writerow(inert(str(cell)) for cell in regression)
                worse += 1
                listed += [regression] if worse <= LISTED else []
            else:
                better += bool(_worsening(now, before))
    return Comparison(matched, worse, better, added, sum(map(len, earlier.values())), tuple(listed))


def _worsening(before: Outcome, now: Outcome) -> str | None:
    """In words. A case that could not be run says nothing of its impact."""
    if _RANKS[now.result] != _RANKS[before.result]:
        return f"{before.result} to {now.result}" if _RANKS[now.result] > _RANKS[before.result] else None
    if now.impact_speed is not None and before.impact_speed is None:
        return f"no collision to one at {now.impact_speed:g} m/s"
    if now.impact_speed is not None and now.impact_speed > (before.impact_speed or 0) + HARDER:
        return f"an impact at {before.impact_speed:g} m/s to one at {now.impact_speed:g}"
    return None


def _outcome(row: Cells, table: Path) -> Outcome:
    if row["result"] not in _RANKS:
        raise LatentWorldError(f"case {row['case']} of {table} has the result '{row['result']}', which no sweep gives")
    return Outcome(row["result"], as_float(row.get("impact_speed", "")))


def _keyed(table: Path) -> Iterator[tuple[int, Cells]]:
    """A driver's setting that a run does not vary belongs to its driver, which is what is being compared."""
    first = next(read_rows(table), {})
    fixed = {name for name in first if name.startswith(DRIVER)}
    for row in read_rows(table) if fixed else ():
        fixed = {name for name in fixed if row[name] in (first[name], "")}
    return ((_key(row, fixed), row) for row in read_rows(table))


def _key(row: Cells, ignored: set[str]) -> int:
    """Numbers count to three decimals and six digits, as the last release wrote them."""

    def plain(text: str) -> str:
        return text.lower() if (number := as_float(text)) is None else f"{round(number, 3) + 0.0:g}"

    values = sorted((name, plain(text)) for name, text in parameters_in(row).items() if name not in ignored)
    return hash((row["scene"], as_float(row["seed"]), *values))
