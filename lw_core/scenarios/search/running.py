"""Running a search into a folder, which is laid out as a sweep's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lw_core.progress import Progress, silent
from lw_core.scenarios.drivers import Ego
from lw_core.scenarios.search.boundary import Boundary
from lw_core.scenarios.search.failures import Failure, distinct, is_careful, with_careful_verdicts
from lw_core.scenarios.search.history import History
from lw_core.scenarios.search.report import Found, sections, write_tables
from lw_core.scenarios.search.settings import Settings, Steer, read_settings
from lw_core.scenarios.search.space import SEED
from lw_core.scenarios.search.steering import search_adversaries, surveyed
from lw_core.scenarios.search.strategy import search_parameters
from lw_core.scenarios.sweeps.cases import Row
from lw_core.scenarios.sweeps.jobs import case_name
from lw_core.scenarios.sweeps.journal import CASES
from lw_core.scenarios.sweeps.plan import Case, Plan, Suite
from lw_core.scenarios.sweeps.results import Results
from lw_core.scenarios.sweeps.running import Session, open_session, results_folder
from lw_core.scene.storyboard.expressions import Value


@dataclass(frozen=True)
class Findings(Results):
    failures: tuple[Failure, ...] = ()
    """The distinct, feasible ones: scene by scene, and the least severe first."""
    boundaries: Mapping[int, Boundary] = field(default_factory=dict)
    """By the number of their scene, where some cases failed and some did not."""
    alone: bool = False
    """An actor was to be steered, and none came near the ego."""
    of_careful: bool = False
    """The driver was `careful` with its default settings, which of course avoids none of its own failures."""

    @property
    def summary(self) -> str:
        runs, count = self.passed + self.failed + self.inconclusive + self.errors, len(self.failures)
        answers = [each.careful_avoids for each in self.failures]
        parts = (
            f"{_counted(count, 'distinct failure') if count else 'No feasible failure'} in {_counted(runs, 'run')}",
            ": no actor that can be steered comes near" * self.alone,
            f", of which {self.errors:,} could not be run" * bool(self.errors),
            f"; the careful driver avoids {answers.count(True)}" * bool(count and not self.of_careful),
            f", and is inconclusive in {answers.count(None)}" * (None in answers),
        )
        return "".join(parts)


def search(
    path: str | Path | Plan,
    out: str | Path | None = None,
    *,
    budget: int | None = None,
    steer: Steer | None = None,
    seed: int | None = None,
    ego: Ego | None = None,
    workers: int | None = None,
    ray: str | None = None,
    weights: str | Path | None = None,
    keep: str = "failures",
    junit: str | Path | None = None,
    on_row: Callable[[Row], None] | None = None,
    progress: Progress = silent,
) -> Findings:
    """Spend `budget` runs on finding where the driver fails, or finish an interrupted search.

    With `steer`, which is the default where nothing is varied, G_M steers an actor at the ego.
    The rest is as for `sweep`.
    """
    settings = read_settings(path, ego, budget, steer, seed)
    out = Path(out) if out else results_folder(settings.plan.name if isinstance(path, Plan) else path, "search")
    # So a folder is a search's or a sweep's, and an archive can keep as many cases as the budget has.
    budgeted = zip(settings.plan.suites, settings.budgets, strict=True)
    suites = tuple(replace(suite, cases=suite.cases._replace(size=runs)) for suite, runs in budgeted)
    plan = replace(settings.plan, suites=suites, sampling=(None, "search", 0))
    options = ascii((settings.budgets, settings.steered, settings.actors, settings.seed))
    with open_session(
        plan, out, workers=workers, ray=ray, weights=weights, keep=keep, junit=junit, on_row=on_row, options=options
    ) as session:
        found = _Search(settings, session, progress).finished()
        progress(1.0, "Writing the report")
        searched = (_as_searched(suite, each.history) for suite, each in zip(suites, found, strict=True))
        plan = replace(plan, suites=tuple(searched))
        write_tables(plan, found, out)
        rows = (row for each in found for row in each.history.all_rows)
        results = session.finish(plan, rows, sections=sections(plan, found))
    return Findings(
        **vars(results),
        failures=tuple(failure for each in found for failure in each.failures),
        boundaries={index: each.boundary for index, each in enumerate(found) if each.boundary},
        alone=settings.steered and not results.errors and not any(each.history.space.dimensions for each in found),
        of_careful=is_careful(plan),
    )


class _Search:
    """It is resumed by going through it again from its start, with the rows that the journal has in place of runs."""

    def __init__(self, settings: Settings, session: Session, progress: Progress) -> None:
        self._settings, self._session, self._progress = settings, session, progress
        self._budget, self._next = sum(settings.budgets), 0

    def finished(self) -> list[Found]:
        refusal = self._session.journal.refusal
        self._next = 0
        found = [self._suite(index) for index in range(len(self._settings.spaces))]
        # The journal drops what it reused if the case that is repeated gives another result.
        return found if self._session.journal.refusal == refusal else self.finished()

    def _suite(self, index: int) -> Found:
        settings, rng = self._settings, np.random.default_rng([self._settings.seed, index])
        history = History(settings.spaces[index], settings.budgets[index], lambda cases: self._rows(index, cases))
        if settings.steered:
            history, prospects = surveyed(history, settings.actors)
            search_adversaries(history, prospects, rng)
        else:
            search_parameters(history, rng)
        failures = with_careful_verdicts(distinct(history), self._session.runner, self._tick)
        return Found(history, failures, None if settings.steered else history.boundary)

    def _rows(self, suite: int, wanted: Sequence[Mapping[str, Value]]) -> list[Row]:
        session, journal = self._session, self._session.journal
        cases = [
            Case(number, suite, int(values[SEED]), {name: value for name, value in values.items() if name != SEED})
            for number, values in enumerate(wanted, self._next)
        ]
        missing = []
        for case in cases:
            row = journal.row(case.number) if case.number in journal else {}
            if (row.get("suite"), row.get("seed"), row.get("values")) == (suite, case.seed, case.values):
                session.announce(row)
            else:
                # A case that could not be run before may have sent this search another way.
                (session.folder / CASES / case_name(case.number)).unlink(missing_ok=True)
                missing.append(case)
        while missing:
            session.run(missing, self._tick)
            missing = [case for case in cases if case.number not in journal]
        self._tick()
        self._next += len(cases)
        return [journal.row(case.number) for case in cases]

    def _tick(self) -> None:
        done = min(len(self._session.journal), self._budget)
        self._progress(done / self._budget, f"{done:,} of {self._budget:,} runs")


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _as_searched(suite: Suite, history: History) -> Suite:
    """With ranges that have no steps, and the adversary's axes."""
    own = {axis.name for axis in suite.axes}
    changed = (each.axis for each in history.space.dimensions if not (each.choices and each.axis.name in own))
    axes = {axis.name: axis for axis in (*suite.axes, *changed) if axis.name != SEED}
    return replace(suite, axes=tuple(axes.values()))
