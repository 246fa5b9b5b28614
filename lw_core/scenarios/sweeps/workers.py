"""Where a sweep's work runs: in processes on this machine, or on a Ray cluster."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any

from lw_core.assets import DEVICE_VARIABLE, default_device
from lw_core.errors import LatentWorldError, extra

MAX_WORKERS = 256
_OBJECTS_TO_A_COLLECTION = 20_000
"""A case makes thousands of objects. At Python's usual 700, looking for garbage takes a twelfth of a worker's time."""


@dataclass(frozen=True)
class Workers:
    count: int
    submit: Callable[..., Future[Any]]
    """Takes a module's function and its arguments, all of which can be pickled. It runs on one thread."""
    crashes: tuple[type[BaseException], ...]
    """What a future raises when its process has died, or could not start the work. Empty for this process."""

    @property
    def depth(self) -> int:
        """How much work to have under way, so that no worker waits for its next."""
        return 2 * self.count if self.crashes else 1


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers_at(count: int | None = None, ray: str | None = None) -> AbstractContextManager[Workers]:
    """On a Ray cluster, or in so many processes: by default one for each core, and with 0 in this one."""
    if ray:
        return cluster(ray)
    return nullcontext(Workers(1, _at_once, ())) if count == 0 else local(count)


@contextmanager
def local(count: int | None) -> Iterator[Workers]:
    size, context = min(count or cores(), MAX_WORKERS), multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    new_pool = partial(ProcessPoolExecutor, size, context, _follow_sweep, (lifeline,))
    pools = [new_pool()]

    def submit(work: Callable[..., Any], *arguments: object) -> Future[Any]:
        try:
            return pools[0].submit(work, *arguments)
        except BrokenProcessPool:
            pools[0] = new_pool()
            return pools[0].submit(work, *arguments)

    try:
        yield Workers(size, submit, (BrokenProcessPool,))
        pools[0].shutdown()
    finally:
        # A sweep that is cancelled must not wait for a driver that hangs.
        held.close()
        pools[0].shutdown(cancel_futures=True)
        lifeline.close()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """Joins a cluster that is running. It never starts one."""
    with extra("cluster"):
        import ray

        if address.startswith("ray://"):
            # Ray's client needs it, and an earlier install may lack it.
            import_module("grpc")
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        # Ray itself tries a dead address again for minutes.
        socket.create_connection((host, int(port)), timeout=5).close()
    except (ValueError, OverflowError) as error:
        raise LatentWorldError(f"a Ray address is HOST:PORT or ray://HOST:PORT, not {address!r}") from error
    except OSError as error:
        raise LatentWorldError(f"no Ray cluster answers at {address}: {error.strerror or error}") from error
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise LatentWorldError(f"cannot join the Ray cluster at {address}: {error}") from error
    remote, device = ray.remote(num_cpus=1, max_retries=0)(_call), os.environ.get(DEVICE_VARIABLE)
    try:
        count = min(max(int(ray.cluster_resources().get("CPU", 1)), 1), MAX_WORKERS)
        yield Workers(count, lambda *call: remote.remote(device, *call).future(), (ray.exceptions.RayError,))
    finally:
        ray.shutdown()


def _at_once(work: Callable[..., Any], *arguments: object) -> Future[Any]:
    future = Future[Any]()
    try:
        future.set_result(work(*arguments))
    except LatentWorldError as error:
        future.set_exception(error)
    return future


def _use_one_thread() -> None:
    """That gives the same numbers whatever the machine's size. A worker that never needs torch does not load it."""
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _call(device: str | None, work: Callable[..., Any], *arguments: object) -> Any:
    _use_one_thread()
    with default_device(device):
        return work(*arguments)


def _follow_sweep(lifeline: Connection) -> None:
    """A worker leaves Ctrl+C to the sweep, and ends when the sweep closes its end of the line, or is killed."""

    def end_with_sweep() -> None:
        wait([lifeline])
        os._exit(1)

    _use_one_thread()
    gc.set_threshold(_OBJECTS_TO_A_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_sweep, daemon=True).start()
