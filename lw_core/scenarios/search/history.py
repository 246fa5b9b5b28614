"""The runs of one scene's search so far, and what is left of its budget."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from lw_core.scenarios.search.boundary import Boundary, fitted
from lw_core.scenarios.search.space import Space
from lw_core.scenarios.sweeps.cases import Row
from lw_core.scene.storyboard.expressions import Value

RunCases = Callable[[Sequence[Mapping[str, Value]]], list[Row]]
"""Gives a row for each set of values, in their order."""
JUDGED = ("pass", "fail", "inconclusive")


class History:
    def __init__(self, space: Space, budget: int, run_cases: RunCases, before: Sequence[Row] = ()) -> None:
        self._before = before
        """Runs that are no points of the space."""
        self.space, self.budget, self.run_cases = space, budget, run_cases
        self.points = np.empty((0, len(space.dimensions)))
        self.rows: list[Row] = []
        self.boundary: Boundary | None = None
        self._seen: set[tuple[Value, ...]] = set()

    @property
    def all_rows(self) -> list[Row]:
        return [*self._before, *self.rows]

    @property
    def left(self) -> int:
        return int(min(self.budget, self.space.size)) - len(self.rows)

    @property
    def failed(self) -> np.ndarray:
        return np.array([row["result"] == "fail" for row in self.rows], bool)

    @property
    def judged(self) -> np.ndarray:
        """An error, or a case that is left out, is on neither side of the boundary."""
        return np.array([row["result"] in JUDGED for row in self.rows], bool)

    def run(self, points: Iterable[np.ndarray], most: int) -> int:
        """Run the first `most` of the points that are new, as far as the budget goes, and say how many that was."""
        chosen, cases = list[np.ndarray](), list[dict[str, Value]]()
        for point in points:
            if len(cases) >= min(most, self.left):
                break
            values = self.space.values(point)
            if (key := (*values, *values.values())) not in self._seen:
                self._seen.add(key)
                chosen.append(point)
                cases.append(values)
        if cases:
            self.rows += self.run_cases(cases)
            self.points = np.concatenate([self.points, self.space.snapped(np.array(chosen))])
            judged = self.judged
            self.boundary = fitted(self.space, self.points[judged], self.failed[judged], self.boundary)
        return len(cases)
