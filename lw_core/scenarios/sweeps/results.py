"""What a finished sweep writes: its table and its report."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lw_core.scenarios.sweeps.baseline import Baseline, Comparison, compare
from lw_core.scenarios.sweeps.cases import LEFT_OUT, Row
from lw_core.scenarios.sweeps.plan import Plan
from lw_core.scenarios.sweeps.report import REPORT, Sections, write_report
from lw_core.scenarios.sweeps.summary import Summary
from lw_core.scenarios.sweeps.table import CSV, cells, header, table_writer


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
    left_out: int = 0
    """Cases that their scenario's constraints rule out. They have no row."""
    comparison: Comparison | None = None

    @property
    def csv(self) -> Path:
        return self.folder / CSV

    @property
    def report(self) -> Path:
        return self.folder / REPORT


def write_results(
    plan: Plan, rows: Iterable[Row], out: Path, earlier: Baseline | None = None, sections: Sections | None = None
) -> Results:
    """In one pass over the rows, which come in the order of their suites."""
    parameters, summaries = list(plan.axes), []
    with table_writer(out / CSV, header(plan)) as write:
        for number, own in itertools.groupby(rows, lambda row: row["suite"]):
            summaries.append(summary := Summary(plan.suites[number], plan.seeds))
            for row in own:
                summary.add(row)
                if row["result"] != LEFT_OUT:
                    write(cells(row, summary.suite.name, parameters))
            summary.finish()
    comparison = None if earlier is None else compare(out / CSV, earlier)
    write_report(plan, summaries, comparison, out, sections or {})
    counts = sum((summary.counts for summary in summaries), Counter[str]())
    return Results(
        out,
        passed=counts["pass"],
        failed=counts["fail"],
        errors=counts["error"],
        inconclusive=counts["inconclusive"],
        left_out=counts[LEFT_OUT],
        comparison=comparison,
    )
