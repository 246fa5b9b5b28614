"""A row of results, and how it is judged against its targets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from lw_core.benchmarks.runs import Run, timed
from lw_core.errors import LatentWorldError

REFERENCE_P = 0.45
"""The targets' times are for a machine where P takes this many seconds."""
GROWTH = 1.2
"""Ten times the input may take twelve times the time."""


@dataclass(frozen=True)
class Check:
    text: str
    met: bool


@dataclass
class Row:
    task: str
    input: str
    runs: int = 0
    seconds: float | None = None
    """The median. None if the task was refused, and then `note` says why."""
    longest_seconds: float | None = None
    cpu_seconds: float | None = None
    times_p: float | None = None
    peak_mb: float | None = None
    rise_mb: float | None = None
    checks: list[Check] = field(default_factory=list)
    note: str = ""

    @staticmethod
    def from_json(entry: dict[str, Any]) -> Row:
        return replace(Row(**entry), checks=[Check(**check) for check in entry["checks"]])

    def within(self, seconds: float) -> Row:
        """Add a target, stated for REFERENCE_P. It is met if the row's multiple of P is."""
        if self.times_p is not None:
            most = seconds / REFERENCE_P
            self.checks.append(Check(f"≤ {duration(seconds)} ({figure(most)} P)", self.times_p <= most))
        return self

    def within_mb(self, megabytes: float) -> Row:
        if self.peak_mb is not None:
            self.checks.append(Check(f"≤ {megabytes:g} MB", self.peak_mb <= megabytes))
        return self

    def faster(self, times: float, name: str, seconds: float | None) -> Row:
        """Add the target of being `times` as fast as something that takes `seconds`."""
        if self.seconds and seconds:
            ratio = seconds / self.seconds
            self.checks.append(Check(f"{figure(ratio)}× as fast as {name}, ≥ {times:g}", ratio >= times))
        return self

    def grown(self, smaller: Row, factor: float, what: str) -> Row:
        """Add the scaling rule, for `factor` times the `what` of the row `smaller`."""
        if self.seconds and smaller.seconds:
            ratio, most = self.seconds / smaller.seconds, GROWTH * factor
            self.checks.append(Check(f"{ratio:.1f}× the time for {factor:g}× the {what}, ≤ {most:g}", ratio <= most))
        return self


@dataclass
class Sheet:
    """Takes one part's rows."""

    p: float
    quick: bool = False
    starting: Callable[[str], None] = lambda task: None
    rows: list[Row] = field(default_factory=list)

    def time(self, task: str, input: str, job: Callable[[int], object], runs: int = 5) -> Row:
        """Time `job(0)` to `job(runs - 1)`. With more than one run, one goes before them untimed, to load kernels."""

        def measure() -> list[Run]:
            if runs > 1:
                job(0)
            return [timed(lambda: job(number)) for number in range(self.fewer(runs))]  # noqa: B023

        return self.add(task, input, measure)

    def add(self, task: str, input: str, measure: Callable[[], Sequence[Run]]) -> Row:
        self.starting(task)
        try:
            seconds, cpu, peaks, rises = zip(*measure(), strict=True)
            middle, memory = median(seconds), (max(peaks), None if None in rises else max(rises))
            row = Row(task, input, len(seconds), middle, max(seconds), median(cpu), middle / self.p, *memory)
        except LatentWorldError as error:
            row = Row(task, input, note=f"Not run: {error}")
        self.rows.append(row)
        return row

    def fewer(self, runs: int) -> int:
        return -(-runs // 5) if self.quick else runs


def figure(number: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{float(f'{number:.3g}'):f}".rstrip("0").rstrip(".")


def duration(seconds: float) -> str:
    return f"{figure(1000 * seconds)} ms" if seconds < 0.1 else f"{figure(seconds)} s"
