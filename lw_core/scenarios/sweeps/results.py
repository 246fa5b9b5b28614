"""A sweep's CSV, and its HTML report with heat maps."""

import csv
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from lw_core.formats.files import staged_file
from lw_core.formats.tracks import text_cell
from lw_core.scenarios.criticality import TTC_DEFINITION
from lw_core.scenarios.parameters import METRICS, THRESHOLDS, parameter
from lw_core.scenarios.sweeps.cases import case_name
from lw_core.scenarios.sweeps.journal import Row
from lw_core.scenarios.sweeps.plan import Plan

CSV, REPORT = "results.csv", "report.html"
MEASURES = ("collision", "critical_actor", "collision_time", "impact_speed", *METRICS, "flags", "notes")
DETAILS = ("causes", "at_fault", "striker", "ego_side", "seconds_run")
SAFE_TTC = 3.0
"""A heat map's colour fades out at this TTC."""


@dataclass(frozen=True)
class Results:
    folder: Path
    passed: int
    failed: int
    errors: int
    """Cases that could not be run."""
    inconclusive: int = 0
    reused: int = 0
    """Cases taken over from an interrupted run."""
    not_reused: str | None = None
    """Why an interrupted run's cases were all run again."""

    @property
    def csv(self) -> Path:
        return self.folder / CSV

    @property
    def report(self) -> Path:
        return self.folder / REPORT


@dataclass
class Cell:
    """The cases of a heat map that share two values."""

    ran: int = 0
    failed: int = 0
    inconclusive: int = 0
    collisions: int = 0
    ttc: float | None = None
    worst: int = 0

    def add(self, row: Row) -> None:
        if not self.ran or (row["min_ttc"] is not None and (self.ttc is None or row["min_ttc"] < self.ttc)):
            self.ttc, self.worst = row["min_ttc"], row["case"]
        self.ran, self.failed = self.ran + 1, self.failed + (row["result"] == "fail")
        self.inconclusive += row["result"] == "inconclusive"
        self.collisions += row["collision"]


def write_results(plan: Plan, measured: Callable[[], Iterator[Row]], out: Path) -> Results:
    def rows() -> Iterator[Row]:
        for row in measured():
            case, ran = plan.case(row["case"]), "error" not in row
            verdict = {} if ran else {"result": "error", "reason": row["error"], "causes": "error"}
            given = {"scene": plan.scene_name(case.scene), "seed": case.seed, **case.settings}
            yield {
                **dict.fromkeys((*MEASURES, *DETAILS)),
                **row,
                **given,
                **verdict,
                "file": f"cases/{case_name(case.number)}" * ran,
            }

    columns = ("case", "scene", "seed", *plan.ranges, "result", "reason", *MEASURES, *DETAILS, "file")
    axes = {name: sorted(values) for name, values in plan.ranges.items() if len(values) > 1}
    if len(axes) < 2:
        axes["scene"] = list(dict.fromkeys(map(plan.scene_name, range(len(plan.scenes)))))
    if len(axes) < 2:
        axes["seed"] = list(plan.seeds)
    maps: dict[tuple[str, str], Any] = {pair: defaultdict(Cell) for pair in itertools.combinations(axes, 2)}
    counts = Counter[str]()
    # The mark at its start makes a spreadsheet read the file as UTF-8.
    with staged_file(out / CSV) as staged, staged.open("w", newline="", encoding="utf-8-sig") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(columns)
        for row in rows():
            table.writerow(_inert(row[column]) for column in columns)
            counts[row["result"]] += 1
            for (across, down), cells in maps.items() if row["result"] != "error" else ():
                cells[row[across], row[down]].add(row)

    units = {name: parameter(plan.template, name).unit for name in plan.ranges}
    units |= {name: unit for name, (_, unit) in METRICS.items()} | {"impact_speed": "m/s", "collision_time": "s"}
    units["seconds_run"] = "s"
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    pages.filters["cell"] = _text
    facts = {"ttc_definition": TTC_DEFINITION, "safe_ttc": SAFE_TTC, "thresholds": THRESHOLDS}
    page = pages.get_template(REPORT).stream(
        plan=plan, counts=counts, axes=axes, maps=maps, columns=columns[:-1], units=units, rows=rows(), **facts
    )
    with staged_file(out / REPORT) as staged:
        page.dump(str(staged), "utf-8")
    return Results(out, counts["pass"], counts["fail"], counts["error"], counts["inconclusive"])


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 3):g}"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _inert(value: object) -> str:
    """A spreadsheet would run text that starts like a formula."""
    text = _text(value)
    return text_cell(text) if isinstance(value, str) else text
