"""A search's distinct, feasible failures, and what the careful driver does in the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lw_core.scenarios.aims import ADVERSARY, AIM
from lw_core.scenarios.search.history import History
from lw_core.scenarios.sweeps.axes import DRIVER
from lw_core.scenarios.sweeps.cases import Row, severity
from lw_core.scenarios.sweeps.plan import Case, Plan
from lw_core.scenarios.sweeps.runner import Runner, Tick

MOST_FAILURES = 10
"""Of each scene."""
DISTINCT = 0.3
"""Failures of one kind differ if some parameter does by this share of its range."""
_KIND = ("causes", "critical_actor", "ego_side")


class Careful(NamedTuple):
    """The careful driver's verdict in the same case."""

    result: str
    reason: str


@dataclass(frozen=True)
class Failure:
    row: Row
    careful: Careful

    @property
    def case(self) -> int:
        return self.row["case"]

    @property
    def suite(self) -> int:
        return self.row["suite"]

    @property
    def careful_avoids(self) -> bool | None:
        """None where its run is inconclusive."""
        return {"pass": True, "fail": False}.get(self.careful.result)


def is_feasible_failure(row: Row) -> bool:
    return row["result"] == "fail" and not row.get("infeasible")


def distinct(history: History) -> list[Row]:
    """The least severe first. A failure is left out if a milder one is like it."""
    rows, places, kept = history.all_rows, _places(history), list[int]()
    for new in sorted(np.flatnonzero([*map(is_feasible_failure, rows)]).tolist(), key=lambda at: severity(rows[at])):
        alike = (old for old in kept if all(rows[old].get(name) == rows[new].get(name) for name in _KIND))
        if all(np.abs(places[old] - places[new]).max(initial=0) >= DISTINCT for old in alike):
            kept.append(new)
        if len(kept) == MOST_FAILURES:
            break
    return [rows[at] for at in kept]


def _places(history: History) -> np.ndarray:
    """(N, F): all that tells one row's case from another's. The run in which nobody is steered is in the middle."""
    names, rows = [each.axis.name for each in history.space.dimensions], history.all_rows
    points = np.pad(history.points, ((len(rows) - len(history.rows), 0), (0, 0)), constant_values=0.5)
    # Two aims that end in the same collision are one failure, and so are two adversaries that had no part in it.
    points[:, np.isin(names, AIM[1:])] = 0
    bystanding = np.array([not row.get("involved") for row in rows], bool)
    points[np.ix_(bystanding, np.isin(names, (ADVERSARY, *AIM)))] = 0
    return np.column_stack([history.space.features(points), bystanding])


def is_careful(plan: Plan) -> bool:
    """Whether the driver under test is the very one that its failures are held against."""
    return plan.ego == "careful" and not any(name.startswith(DRIVER) for name in plan.axes)


def with_careful_verdicts(rows: Sequence[Row], runner: Runner, tick: Tick) -> list[Failure]:
    """The careful driver has its own default settings, and the same limits."""
    again = rows if is_careful(runner.plan) else runner.with_driver("careful").run([*map(_case, rows)], tick)
    verdicts = {row["case"]: Careful(row["result"], row["reason"]) for row in again}
    return [Failure(row, verdicts[row["case"]]) for row in rows]


def _case(row: Row) -> Case:
    values = {name: value for name, value in row["values"].items() if not name.startswith(DRIVER)}
    return Case(row["case"], row["suite"], row["seed"], values)
