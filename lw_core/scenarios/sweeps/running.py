"""Running a sweep into a folder."""

import itertools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.formats.files import staged_file
from lw_core.formats.reading import reading
from lw_core.progress import Progress, silent
from lw_core.scenarios.drivers import new_driver
from lw_core.scenarios.parameters import BUILT_IN
from lw_core.scenarios.sweeps import workers as places
from lw_core.scenarios.sweeps.cases import Batch, case_name, make_road, road_name, run_batch
from lw_core.scenarios.sweeps.dependencies import fingerprint, identity
from lw_core.scenarios.sweeps.journal import Journal, Row, open_journal
from lw_core.scenarios.sweeps.plan import Plan, read_plan
from lw_core.scenarios.sweeps.results import Results, write_results

BATCH = 5


def sweep(
    path: str | Path,
    out: str | Path | None = None,
    *,
    ego: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    weights: str | Path | None = None,
    progress: Progress = silent,
) -> Results:
    """Run the cases of a sweep file, or finish an interrupted run of it, and write its CSV and its report to `out`.

    The workers are new processes, so a script that calls this needs its `if __name__ == "__main__":`.
    """
    path, weights = Path(path), Path(weights).resolve() if weights else None
    plan, out = read_plan(path, ego), Path(out) if out else path.with_name(f"{path.stem}-results")
    if plan.ego not in BUILT_IN:
        # A driver that cannot be loaded is refused before any case runs.
        new_driver(plan.ego)
    with reading(path):
        state = fingerprint(plan, weights)
    try:
        with (
            places.cluster(ray) if ray else places.local(workers) as pool,
            open_journal(out, identity(plan), state) as journal,
        ):
            # The journal drops what it reused if the case that is repeated gives another result.
            while len(journal) < len(plan):
                for row, scene in _finished(plan, out, journal, pool, weights, progress):
                    if scene:
                        _write(out / "cases" / case_name(row["case"]), scene)
                    journal.add(row)
            return replace(write_results(plan, journal.rows, out), reused=journal.reused, not_reused=journal.refusal)
    except OSError as error:
        raise LatentWorldError(f"cannot write {out}: {error.strerror or error}") from error


def _finished(
    plan: Plan, out: Path, done: Journal, pool: places.Workers, weights: Path | None, progress: Progress
) -> Iterator[tuple[Row, bytes | None]]:
    """The missing cases as they finish. Few batches are under way at once, which keeps memory flat."""

    def completed(futures: Any, step: str) -> set[Future[Any]]:
        while True:
            progress(len(done) / len(plan), step)
            if ready := wait(futures, 0.2, FIRST_COMPLETED).done:
                return ready

    each = len(plan) // len(plan.scenes)
    missing = {s: [n for n in range(s * each, (s + 1) * each) if n not in done] for s in range(len(plan.scenes))}
    roads = {scene: out / "cases" / road_name(scene) for scene, numbers in missing.items() if numbers}
    making = {pool.submit(make_road, plan, scene, weights): scene for scene in roads if not roads[scene].exists()}
    while making:
        for future in completed(making, "Making roads"):
            scene = making.pop(future)
            try:
                _write(roads[scene], future.result())
            except LatentWorldError as error:
                # Ray wraps the error, and adds a traceback to its text.
                yield from (
                    ({"case": n, "error": str(getattr(error, "cause", error))}, None) for n in missing.pop(scene)
                )
            except pool.crashes as error:
                cause = str(error).strip().splitlines()[-1]
                raise LatentWorldError(f"a worker failed on the road of {plan.scene_name(scene)}: {cause}") from error

    def batches() -> Iterator[Batch]:
        for scene, numbers in missing.items():
            road = roads[scene].read_bytes() if numbers else b""
            yield from (
                Batch(plan, tuple(numbers[i : i + BATCH]), road, weights) for i in range(0, len(numbers), BATCH)
            )

    waiting, suspects = batches(), deque[Batch]()
    running: dict[Future[Any], Batch] = {}
    while True:
        # After a crash, the cases that were under way run one at a time, to find the one that causes it.
        alone = bool(suspects) and not running
        for batch in (
            [suspects.popleft()]
            if alone
            else itertools.islice(waiting, 0 if suspects else pool.count + 1 - len(running))
        ):
            running[pool.submit(run_batch, batch)] = batch
        if not running:
            return
        for future in completed(running, f"{len(done)} of {len(plan)} cases"):
            batch = running.pop(future)
            try:
                yield from future.result()
            except pool.crashes:
                if alone:
                    cause = f"its process died, or was stopped at the time limit of {plan.time_limit:g} s"
                    yield {"case": batch.numbers[0], "error": cause}, None
                else:
                    suspects.extend(Batch(plan, (number,), batch.road, weights) for number in batch.numbers)


def _write(path: Path, data: bytes) -> None:
    with staged_file(path) as staged:
        staged.write_bytes(data)
