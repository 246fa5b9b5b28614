"""One timed run of a function or of a whole process, with its peak memory."""

import itertools
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from lw_core.errors import LatentWorldError

POLL_SECONDS = 0.01
_POLLS_TO_A_CENSUS = 25
"""Finding a process's children reads every process on the machine, so it is done less often."""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    """On all threads, and in the child processes that ended."""
    peak_mb: float
    """Resident memory of the process and its children together."""
    rise_mb: float | None = None
    """How much of that came during the run, where the process was there before it."""


def timed(job: Callable[[], object]) -> Run:
    with _resident(os.getpid()) as sizes:
        cpu, start = _cpu_seconds(), time.perf_counter()
        job()
        seconds, cpu = time.perf_counter() - start, _cpu_seconds() - cpu
    return Run(seconds, cpu, max(sizes), max(sizes) - sizes[0])


def launched(command: Sequence[str | Path], folder: Path) -> tuple[Run, str]:
    """Run a process in `folder` to its end, and give its output too. If it fails, its last words are the refusal."""
    cpu, start = _cpu_seconds(), time.perf_counter()
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True, errors="replace") as process,
        _resident(process.pid) as sizes,
    ):
        output, errors = process.communicate()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise LatentWorldError((errors.strip() or f"it ended with status {process.returncode}").splitlines()[-1])
    return Run(seconds, _cpu_seconds() - cpu, max(sizes)), output


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@contextmanager
def _resident(pid: int) -> Iterator[list[float]]:
    """Sizes in MB: at the start, now and then meanwhile, and at the end."""
    family, sizes, done = [psutil.Process(pid)], list[float](), threading.Event()

    def look() -> None:
        total = 0
        for process in family:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        sizes.append(total / 2**20)

    def watch() -> None:
        for poll in itertools.count(1):
            if done.wait(POLL_SECONDS):
                return
            if poll % _POLLS_TO_A_CENSUS == 0:
                with suppress(psutil.Error):
                    family[1:] = family[0].children(recursive=True)
            look()

    look()
    watcher = threading.Thread(target=watch, name="lw-memory")
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()
        look()
