"""Running a sweep into a folder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scenarios.drivers import Ego
from lw_core.scenarios.sweeps.archive import KEEP, Archive
from lw_core.scenarios.sweeps.baseline import read_baseline
from lw_core.scenarios.sweeps.cases import LEFT_OUT, Row
from lw_core.scenarios.sweeps.dependencies import fingerprint, identity
from lw_core.scenarios.sweeps.journal import open_journal
from lw_core.scenarios.sweeps.junit import write_junit
from lw_core.scenarios.sweeps.plan import Plan
from lw_core.scenarios.sweeps.plan_files import read_plan
from lw_core.scenarios.sweeps.results import Results, write_results
from lw_core.scenarios.sweeps.runner import open_runner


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
    if keep not in KEEP:
        raise LatentWorldError(f"keep must be one of {', '.join(KEEP)}, not {keep!r}")
    if junit and Path(junit).is_dir():
        raise LatentWorldError(f"{junit} is a folder; name a file for JUnit")
    # It is read first, since it can be the last run in this very folder.
    earlier = read_baseline(Path(baseline)) if baseline else None
    state = fingerprint(plan, Path(weights).resolve() if weights else None, keep)
    try:
        with (
            open_runner(plan, workers=workers, ray=ray, weights=weights) as runner,
            open_journal(out, identity(plan), state) as journal,
        ):
            archive = Archive(out, plan, keep)

            def tick() -> None:
                progress(len(journal) / len(plan), f"{len(journal):,} of {len(plan):,} cases")

            def report(row: Row) -> None:
                if on_row and row["result"] != LEFT_OUT:
                    on_row(row)

            for row in journal.rows() if on_row else ():
                report(row)
            # The journal drops what it reused if the case that is repeated gives another result.
            while len(journal) < len(plan):
                missing = (plan.case(number) for number in range(len(plan)) if number not in journal)
                for done in runner.finished(missing, tick, archive.wanted):
                    archive.add(done)
                    journal.add(done.rows, done.dependencies)
                    for row in done.rows:
                        report(row)
            progress(1.0, "Writing the report")
            results = write_results(plan, map(archive.trimmed, journal.rows()), out, earlier)
            if junit:
                write_junit(results.csv, plan.name, Path(junit))
            return replace(results, reused=journal.reused, not_reused=journal.refusal)
    except OSError as error:
        raise LatentWorldError(f"cannot write {out}: {error.strerror or error}") from error


def results_folder(path: str | Path) -> Path:
    """Beside the file or the folder that is swept."""
    path = Path(path).resolve() if Path(path).name in ("", "..") else Path(path)
    return path.with_name(f"{path.name if path.is_dir() else path.stem}-results")
