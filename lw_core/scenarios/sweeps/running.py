"""Running a sweep into a folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scenarios.drivers import Ego
from lw_core.scenarios.sweeps.archive import KEEP, Archive
from lw_core.scenarios.sweeps.baseline import Baseline, read_baseline
from lw_core.scenarios.sweeps.cases import LEFT_OUT, Row
from lw_core.scenarios.sweeps.dependencies import fingerprint, identity
from lw_core.scenarios.sweeps.journal import Journal, open_journal
from lw_core.scenarios.sweeps.junit import write_junit
from lw_core.scenarios.sweeps.plan import Case, Plan
from lw_core.scenarios.sweeps.plan_files import read_plan
from lw_core.scenarios.sweeps.report import Sections
from lw_core.scenarios.sweeps.results import Results, write_results
from lw_core.scenarios.sweeps.runner import Runner, Tick, open_runner


@dataclass(frozen=True)
class Session:
    """A folder that cases are being run into, by a sweep or by a search."""

    folder: Path
    runner: Runner
    journal: Journal
    archive: Archive
    junit: Path | None
    on_row: Callable[[Row], None] | None

    def run(self, cases: Iterable[Case], tick: Tick) -> None:
        for done in self.runner.finished(cases, tick, self.archive.wanted):
            self.archive.add(done)
            self.journal.add(done.rows, done.dependencies)
            for row in done.rows:
                self.announce(row)

    def announce(self, row: Row) -> None:
        if self.on_row and row["result"] != LEFT_OUT:
            self.on_row(row)

    def finish(
        self, plan: Plan, rows: Iterable[Row], earlier: Baseline | None = None, sections: Sections | None = None
    ) -> Results:
        results = write_results(plan, map(self.archive.trimmed, rows), self.folder, earlier, sections)
        if self.junit:
            write_junit(results.csv, plan.name, self.junit)
        return replace(results, reused=self.journal.reused, not_reused=self.journal.refusal)


@contextmanager
def open_session(
    plan: Plan,
    out: Path,
    *,
    workers: int | None,
    ray: str | None,
    weights: str | Path | None,
    keep: str,
    junit: str | Path | None,
    on_row: Callable[[Row], None] | None,
    options: str = "",
) -> Iterator[Session]:
    """An interrupted run goes on only with the same `options`, which are whatever else decides its cases."""
    if keep not in KEEP:
        raise LatentWorldError(f"keep must be one of {', '.join(KEEP)}, not {keep!r}")
    if junit and Path(junit).is_dir():
        raise LatentWorldError(f"{junit} is a folder; name a file for JUnit")
    state = fingerprint(plan, Path(weights).resolve() if weights else None, keep + options)
    try:
        with (
            open_runner(plan, workers=workers, ray=ray, weights=weights) as runner,
            open_journal(out, identity(plan), state) as journal,
        ):
            yield Session(out, runner, journal, Archive(out, plan, keep), Path(junit) if junit else None, on_row)
    except OSError as error:
        raise LatentWorldError(f"cannot write {out}: {error.strerror or error}") from error


def sweep(
    path: str | Path | Plan,
    out: str | Path | None = None,
    *,
    ego: Ego | None = None,
    workers: int | None = None,
    ray: str | None = None,
    weights: str | Path | None = None,
    keep: str = "failures",
    junit: str | Path | None = None,
    baseline: str | Path | None = None,
    on_row: Callable[[Row], None] | None = None,
    progress: Progress = silent,
) -> Results:
    """Run the cases of a file, a folder or a plan, or finish an interrupted run, and write the results to `out`.

    `on_row` gets each row as it arrives, and `baseline` is an earlier run to compare with. The workers are new
    processes, so a script that calls this needs its `if __name__ == "__main__":`.
    """
    plan = replace(path, ego=ego or path.ego) if isinstance(path, Plan) else read_plan(path, ego)
    out = Path(out) if out else results_folder(plan.name if isinstance(path, Plan) else path)
    # It is read first, since it can be the last run in this very folder.
    earlier = read_baseline(Path(baseline)) if baseline else None
    with open_session(
        plan, out, workers=workers, ray=ray, weights=weights, keep=keep, junit=junit, on_row=on_row
    ) as session:
        journal = session.journal

        def tick() -> None:
            progress(len(journal) / len(plan), f"{len(journal):,} of {len(plan):,} cases")

        for row in journal.rows() if on_row else ():
            session.announce(row)
        # The journal drops what it reused if the case that is repeated gives another result.
        while len(journal) < len(plan):
            session.run((plan.case(number) for number in range(len(plan)) if number not in journal), tick)
        progress(1.0, "Writing the report")
        return session.finish(plan, journal.rows(), earlier)


def results_folder(path: str | Path, ending: str = "results") -> Path:
    """Beside the file or the folder that is swept."""
    path = Path(path).resolve() if Path(path).name in ("", "..") else Path(path)
    return path.with_name(f"{path.name if path.is_dir() else path.stem}-{ending}")
