"""All that the report shows of a suite, gathered in memory that does not grow with its cases."""

import itertools
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lw_core.scenarios.sweeps.axes import Axis
from lw_core.scenarios.sweeps.cases import LEFT_OUT, Row, severity
from lw_core.scenarios.sweeps.jobs import WORST
from lw_core.scenarios.sweeps.plan import Suite
from lw_core.scenarios.sweeps.table import as_float, value_text
from lw_core.scene.storyboard.distributions import Range, Values

LISTED = 25
"""A suite's page lists so many of its worst cases."""
MOST_LEVELS, BINS = 20, (3, 10)
"""A number with more values than the first is mapped in bins, as many within these bounds as give a cell two cases."""
MAPPED_AXES, MOST_AXES = 3, 12
"""The pairs among so many axes are mapped: those on which the verdict depends most, of the first MOST_AXES."""
_BATCH = 4096
RAN, FAILED, INCONCLUSIVE, IMPACT, TTC = range(5)
"""A cell holds three counts, the greatest impact speed (-1 for none), and the least TTC, negated."""
_EMPTY = (0.0, 0.0, 0.0, -1.0, -np.inf)


class Scale:
    """An axis as the rows or columns of a map."""

    def __init__(self, axis: Axis, bins: int) -> None:
        self.name, self.unit = axis.name, axis.unit
        self._edges: list[float] = []
        distribution, bounds, count = axis.distribution, axis.bounds, axis.count or 0
        if isinstance(distribution, Values | Range) and count and (count <= MOST_LEVELS or not bounds):
            levels = list(dict.fromkeys(_level(distribution.level(index)) for index in range(min(count, 1000))))
            levels = sorted(levels, key=float) if bounds else levels[:MOST_LEVELS]
            self._places = {level: place for place, level in enumerate(levels)}
            self.labels = [f"{level:.4g}" if isinstance(level, float) else level for level in levels]
        else:
            edges = sorted({float(axis.at(share)) for share in np.linspace(0, 1, bins + 1).tolist()})
            edges = np.linspace(*bounds, bins + 1).tolist() if count and bounds else edges * (1 + (len(edges) == 1))
            self._edges = edges[1:]
            self.labels = [f"≤ {edge:.3g}" for edge in self._edges]

    def place(self, value: object) -> int:
        """-1 for a value that is not on it."""
        level = _level(value)
        if self._edges:
            return min(bisect_left(self._edges, level), len(self._edges) - 1) if isinstance(level, float) else -1
        return self._places.get(level, -1)


class HeatMap(NamedTuple):
    across: Scale
    down: Scale | None
    cells: np.ndarray  # (down, across, 5)

    @property
    def hardest(self) -> float:
        return float(self.cells[..., IMPACT].max())


@dataclass
class Reason:
    count: int
    worst: Row


class Summary:
    def __init__(self, suite: Suite, seeds: tuple[int, ...]) -> None:
        self.suite, self.counts = suite, Counter[str]()
        self.reasons: dict[tuple[str, str], Reason] = {}
        """By the result and its causes."""
        self.worst: list[Row] = []
        self.drawn: list[Row] = []
        self.maps: list[HeatMap] = []
        self.varied = [axis for axis in suite.axes if axis.count != 1]
        self.fixed = [axis for axis in suite.axes if axis.count == 1]
        axes = self.varied[:MOST_AXES]
        axes += [Axis("seed", Values(seeds))] if len(axes) < 2 and len(seeds) > 1 else []
        cells = suite.cases.size * len(seeds) / 2
        self._scales = [Scale(axis, int(np.clip(cells ** (0.5 if len(axes) > 1 else 1), *BINS))) for axis in axes]
        self._pairs = list(itertools.combinations(range(len(axes)), 2)) or [(0, 0)] * len(axes)
        self._cells: dict[tuple[int, int], np.ndarray] = defaultdict(
            lambda: np.tile(_EMPTY, (MOST_LEVELS, MOST_LEVELS, 1))
        )
        self._waiting: list[list[float]] = []

    def add(self, row: Row) -> None:
        result = row["result"]
        self.counts[result] += 1
        if result == LEFT_OUT:
            return
        if result != "pass":
            reason = self.reasons.setdefault((result, row["causes"]), Reason(0, row))
            reason.count += 1
            reason.worst = max(reason.worst, row, key=severity)
        _rank(self.worst, row, LISTED)
        if "sketch" in row:
            _rank(self.drawn, row, WORST)
        if result != "error":
            values = {"seed": row["seed"], **row["values"]}
            outcome = 1, result == "fail", result == "inconclusive", row.get("impact_speed", -1.0)
            places = (scale.place(values.get(scale.name)) for scale in self._scales)
            self._waiting.append([*outcome, -row.get("min_ttc", np.inf), *places])
            if len(self._waiting) == _BATCH:
                self._gather()

    def finish(self) -> None:
        self._gather()
        telling = sorted(range(len(self._scales)), key=self._influence, reverse=True)[:MAPPED_AXES]
        for (first, second), cells in self._cells.items():
            if first in telling and second in telling:
                one, other = self._scales[first], self._scales[second]
                cells = cells[: len(one.labels), : len(other.labels)]
                if first == second:
                    self.maps.append(HeatMap(one, None, cells.diagonal().T[None].copy()))
                elif len(one.labels) > len(other.labels):
                    self.maps.append(HeatMap(one, other, cells.swapaxes(0, 1).copy()))
                else:
                    self.maps.append(HeatMap(other, one, cells.copy()))
        self._cells.clear()

    def _gather(self) -> None:
        if not self._waiting:
            return
        table, self._waiting = np.array(self._waiting, float), []
        outcomes, places = table[:, : len(_EMPTY)], table[:, len(_EMPTY) :].astype(int)
        for pair in self._pairs:
            known = (places[:, pair] >= 0).all(1)
            cells, at = self._cells[pair], (places[known, pair[0]], places[known, pair[1]])
            np.add.at(cells[..., :IMPACT], at, outcomes[known, :IMPACT])
            np.maximum.at(cells[..., IMPACT:], at, outcomes[known, IMPACT:])

    def _influence(self, axis: int) -> tuple[float, float]:
        """How far the share that fails differs between an axis's values, and then how far the impact speed does."""
        pair = next((pair for pair in self._cells if axis in pair), None)
        if pair is None:
            return 0.0, 0.0
        cells = self._cells[pair] if pair[0] == axis else self._cells[pair].swapaxes(0, 1)
        ran = cells[..., RAN].sum(1)
        if not ran.any():
            return 0.0, 0.0
        shares, impacts = cells[ran > 0, :, FAILED].sum(1) / ran[ran > 0], cells[ran > 0, :, IMPACT].max(1)
        return float(shares.std()), float(impacts.std())


def _rank(rows: list[Row], row: Row, most: int) -> None:
    """Keep the worst, with the earlier case first among equals."""
    if len(rows) < most or severity(row) > severity(rows[-1]):
        insort(rows, row, key=lambda each: tuple(-part for part in severity(each)))
        del rows[most:]


def _level(value: object) -> float | str:
    text = value_text(value)
    return text if (number := as_float(text)) is None else number
