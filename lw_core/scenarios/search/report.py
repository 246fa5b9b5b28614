"""What a search adds to a sweep's results: its failures and its boundary, as tables and as a part of the report."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from scipy.spatial.distance import cdist

from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.search.boundary import Boundary
from lw_core.scenarios.search.failures import Failure, is_feasible_failure
from lw_core.scenarios.search.history import JUDGED, History
from lw_core.scenarios.search.slices import SIZE, slices
from lw_core.scenarios.search.space import SEED
from lw_core.scenarios.sweeps.plan import Plan
from lw_core.scenarios.sweeps.report import Sections, template
from lw_core.scenarios.sweeps.table import LEADING, cells, header, table_writer, value_text

FAILURES, BOUNDARY = "failures.csv", "boundary.csv"
BOUNDARY_POINTS = 1000
"""The most for each scene."""


class Found(NamedTuple):
    """In one scene."""

    history: History
    failures: list[Failure]
    boundary: Boundary | None


def write_tables(plan: Plan, found: Sequence[Found], out: Path) -> None:
    names, columns = list(plan.axes), header(plan)
    with table_writer(out / FAILURES, [*columns[:-1], "careful_result", "careful_reason"]) as write:
        for suite, each in zip(plan.suites, found, strict=True):
            for failure in each.failures:
                write([*cells(failure.row, suite.name, names)[:-1], *failure.careful])
    with table_writer(out / BOUNDARY, [*columns[1 : len(LEADING) + len(names)], "beyond"]) as write:
        for suite, each in zip(plan.suites, found, strict=True):
            for point, beyond in _boundary_points(each.boundary, each.history) if each.boundary else ():
                values = each.history.space.values(point)
                write([suite.name, *(value_text(values.get(name, "")) for name in (SEED, *names)), beyond])


def sections(plan: Plan, found: Sequence[Found]) -> Sections:
    page = template(Path(__file__).with_name("report.html")).make_module({"kmh": KMH, "size": SIZE})
    parts: dict[int | None, Markup] = {None: page.overview(plan, found)}  # type: ignore[attr-defined]
    for index, (suite, each) in enumerate(zip(plan.suites, found, strict=True)):
        rows = each.history.all_rows
        infeasible = [row for row in rows if row["result"] == "fail" and not is_feasible_failure(row)]
        drawn = slices(each.boundary, each.history) if each.boundary else []
        parts[index] = page.scene(plan, suite, each, infeasible, drawn)  # type: ignore[attr-defined]
    return parts


def _boundary_points(boundary: Boundary, history: History) -> Iterator[tuple[np.ndarray, str]]:
    """Each with the result of the nearest run that did not fail. Where that could not be run, nothing is known."""
    inside = np.unique(boundary.traced(np.random.default_rng(0), BOUNDARY_POINTS, history.points)[0].round(4), axis=0)
    others = np.flatnonzero(~history.failed)
    nearest = cdist(history.space.features(inside), history.space.features(history.points[others])).argmin(1)
    results = (history.rows[row]["result"] for row in others[nearest])
    return ((point, result) for point, result in zip(inside, results, strict=True) if result in JUDGED)
