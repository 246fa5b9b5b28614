"""Running any cases of a plan, in workers that stay warm from one call to the next."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.formats import lws
from lw_core.scenarios.drivers import Ego, new_driver, with_settings
from lw_core.scenarios.parameters import BUILT_IN
from lw_core.scenarios.sweeps.axes import DRIVER
from lw_core.scenarios.sweeps.cases import Row, Setup, load_networks, make_base, not_run
from lw_core.scenarios.sweeps.jobs import Done, Job, Wanted, identified, run_job
from lw_core.scenarios.sweeps.plan import Case, Plan, ScenarioFile, Unreadable
from lw_core.scenarios.sweeps.workers import Workers, workers_at
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.distributions import extremes
from lw_core.scene.storyboard.expressions import Value

JOB_SECONDS, LARGEST_JOB, FIRST_JOB = 0.4, 256, 8
"""A job is sized to take about so long. A suite's first has at most FIRST_JOB cases, since its pace is not known."""
_TICK = 0.1

Tick = Callable[[], None]
"""Called several times a second while cases run. It cancels them by raising."""


def _nothing() -> None:
    """The tick that never cancels."""


class Runner:
    def __init__(self, plan: Plan, pool: Workers, weights: Path | None = None) -> None:
        self.plan, self.pool, self._weights = plan, pool, weights
        self._bases: dict[int, Future[Any]] = {}
        self._job_size = 1
        self._numbers = itertools.count()

    def rows(
        self, values: Iterable[Mapping[str, Value]], suite: int = 0, seed: int | None = None, tick: Tick = _nothing
    ) -> list[Row]:
        """A row for each set of values, in their order. An axis that has one value need not be named."""
        fixed = {axis.name: axis.at(0) for axis in self.plan.suites[suite].axes if axis.count == 1}
        seed = self.plan.seeds[0] if seed is None else seed
        cases = [Case(next(self._numbers), suite, seed, {**fixed, **each}) for each in values]
        return sorted(self.run(cases, tick), key=lambda row: row["case"])

    def run(self, cases: Iterable[Case], tick: Tick = _nothing) -> Iterator[Row]:
        """Their rows, as they finish."""
        return (row for done in self.finished(cases, tick) for row in done.rows)

    def with_driver(self, ego: Ego) -> "Runner":
        """On the same workers, and with the roads that have been made."""
        other = Runner(replace(self.plan, ego=ego), self.pool, self._weights)
        other._bases = dict(self._bases)
        return other

    def scene(self, row: Row) -> Scene:
        """A row's scene, made again in this process."""
        return self.setup(row["suite"]).tried(row["values"], row["seed"]).scene

    def setup(self, index: int = 0, tick: Tick = _nothing) -> Setup:
        """What a suite's cases share. Its road is made once, while the other workers make those of the next suites."""
        plan, suite = self.plan, self.plan.suites[index]
        if isinstance(suite.source, Unreadable):
            raise LatentWorldError(suite.source.reason)
        if isinstance(suite.source, ScenarioFile):
            return Setup(suite.source.path, "", {}, plan.ego, plan.limits, self._weights)
        nearby = range(max(index - 1, 0), min(index + self.pool.count, len(plan.suites)))
        self._bases = {number: future for number, future in self._bases.items() if number in nearby}
        for number in range(index, nearby.stop):
            if number not in self._bases and (future := self._begin_base(number)):
                self._bases[number] = future
        if not index and suite.template and not self._bases[index].done():
            # Workers that have no road to make load the networks meanwhile.
            for _ in range(self.pool.count - len(self._bases)):
                self.pool.submit(load_networks, self._weights)
        try:
            base = _completed([self._bases[index]], tick).pop().result()
        except LatentWorldError as error:
            # Ray wraps the error, and adds a traceback to its text.
            raise LatentWorldError(str(getattr(error, "cause", error))) from error
        except self.pool.crashes:
            # Another suite's driver may have killed the pool, so it gets one more try.
            self._bases = {index: self._begin_base(index) or self._bases[index]}
            try:
                base = _completed([self._bases[index]], tick).pop().result()
            except self.pool.crashes as error:
                cause = (str(error).strip() or type(error).__name__).splitlines()[-1]
                raise LatentWorldError(f"a worker failed on the road of {suite.name}: {cause}") from error
        return Setup(base, suite.template, suite.settings, plan.ego, plan.limits, self._weights)

    def finished(
        self, cases: Iterable[Case], tick: Tick = _nothing, wanted: Callable[[int, Setup], Wanted] | None = None
    ) -> Iterator[Done]:
        """Jobs as they finish. Few are under way at once, which keeps memory flat."""
        waiting, suspects = self._jobs(cases, tick, wanted), deque[Job]()
        running: dict[Future[Any], Job] = {}
        while True:
            # After a crash, the cases that were under way run one at a time, to find the one that causes it.
            alone = bool(suspects) and not running
            room = 0 if suspects else self.pool.depth - len(running)
            begun = [suspects.popleft()] if alone else itertools.islice(waiting, room)
            idle = not running
            for job in begun:
                idle = False
                if isinstance(job, Done):
                    yield job
                else:
                    running[self.pool.submit(run_job, job)] = job
            if idle:
                return
            for future in _completed(running, tick) if running else ():
                job = running.pop(future)
                try:
                    done: Done = future.result()
                except self.pool.crashes:
                    if alone:
                        cause = f"its process died, or was stopped at the time limit of {self.plan.time_limit:g} s"
                        yield _not_run(job.cases, cause)
                    else:
                        suspects.extend(replace(job, cases=(case,)) for case in job.cases)
                    continue
                if done.seconds_each:
                    self._job_size = min(max(round(JOB_SECONDS / done.seconds_each), 1), LARGEST_JOB)
                yield done

    def _jobs(
        self, cases: Iterable[Case], tick: Tick, wanted: Callable[[int, Setup], Wanted] | None
    ) -> Iterator[Job | Done]:
        """The cases of a suite that cannot be set up are done at once."""
        share = math.ceil(len(cases) / self.pool.count) if isinstance(cases, Sized) else LARGEST_JOB
        limit = self.plan.time_limit if self.pool.crashes else None
        for number, (suite, own) in enumerate(itertools.groupby(cases, lambda case: case.suite)):
            try:
                setup = self.setup(suite, tick)
            except LatentWorldError as error:
                while some := tuple(itertools.islice(own, LARGEST_JOB)):
                    yield _not_run(some, str(error))
                continue
            self._job_size = min(self._job_size, FIRST_JOB) if number else self._job_size
            while some := tuple(itertools.islice(own, min(self._job_size, share))):
                yield Job(setup, some, limit, wanted(suite, setup) if wanted else None)

    def _begin_base(self, index: int) -> Future[Any] | None:
        suite = self.plan.suites[index]
        if isinstance(suite.source, ScenarioFile | Unreadable):
            return None
        source = lws.as_bytes(suite.source) if isinstance(suite.source, Scene) else suite.source
        given = suite.name, suite.template, suite.settings, suite.axes, self.plan.seeds[0], self._weights
        return self.pool.submit(make_base, source, *given)


@contextmanager
def open_runner(
    plan: Plan, *, workers: int | None = None, ray: str | None = None, weights: str | Path | None = None
) -> Iterator[Runner]:
    """With `workers=0` the cases run in this process, which starts at once but cannot stop a driver that hangs."""
    weights = Path(weights).resolve() if weights else None
    # A driver that cannot be loaded, or has no such setting or range, is refused before any case runs.
    settings = {name: axis.at(0.5) for name, axis in plan.axes.items() if name.startswith(DRIVER)}
    ego = Setup(b"", "", {}, plan.ego, plan.limits, weights).driver(settings)
    if plan.ego not in BUILT_IN:
        new_driver(ego)
    for name in settings if plan.ego == "careful" else ():
        for end in extremes(plan.axes[name].distribution):
            new_driver(with_settings(ego, {name.removeprefix(DRIVER): end}))
    with workers_at(workers, ray) as pool:
        yield Runner(plan, pool, weights)


def _completed(futures: Iterable[Future[Any]], tick: Tick) -> set[Future[Any]]:
    while True:
        tick()
        if ready := wait(futures, _TICK, FIRST_COMPLETED).done:
            return ready


def _not_run(cases: Iterable[Case], reason: str) -> Done:
    return Done([identified(case) | not_run(reason) for case in cases], {}, [], None)
