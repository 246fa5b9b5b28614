"""Processes that practise with G_M's recent weights, and hand their examples over in shared memory."""

import ctypes
import multiprocessing
import signal
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from lw_core.errors import LatentWorldError
from lw_core.generation.motion.lane_map import LaneMap
from lw_core.models.motion import MotionNet
from lw_core.training.motion.practice import PARTS, Practice

PARCEL, PARCELS = 1024, 32
"""Examples are handed over this many at a time, and each worker has room for that many parcels."""


class Workers:
    """They stop when this is dropped."""

    def __init__(self, network: MotionNet, maps: Sequence[LaneMap], seeds: Sequence[np.random.Generator]) -> None:
        self._weights = multiprocessing.RawArray(ctypes.c_float, sum(each.numel() for each in network.parameters()))
        self._shelves = [multiprocessing.RawArray(ctypes.c_uint16, PARCELS * PARCEL * sum(PARTS)) for _ in seeds]
        self._made = [multiprocessing.RawValue(ctypes.c_int64) for _ in seeds]
        self._taken = [0] * len(seeds)
        self._processes = [
            multiprocessing.Process(target=_work, args=(maps, rng, self._weights, shelf, made), daemon=True)
            for rng, shelf, made in zip(seeds, self._shelves, self._made, strict=True)
        ]
        for process in self._processes:
            process.start()
            weakref.finalize(self, process.terminate)

    def share(self, network: MotionNet) -> None:
        """Until this is first called, the teacher drives."""
        np.ctypeslib.as_array(self._weights)[:] = parameters_to_vector(network.parameters()).detach().cpu().numpy()

    def parcels(self) -> Iterator[np.ndarray]:
        """The examples that have come since the last call. Each parcel is to be copied at once."""
        for number, (process, shelf, made) in enumerate(zip(self._processes, self._shelves, self._made, strict=True)):
            if process.exitcode is not None:
                raise LatentWorldError("a worker has stopped; run the same command to resume, with fewer --workers")
            first, self._taken[number] = self._taken[number], made.value
            for parcel in range(max(first, self._taken[number] - PARCELS // 2), self._taken[number]):
                yield _parcels(shelf)[parcel % PARCELS]


def _parcels(shelf: Any) -> np.ndarray:
    return np.frombuffer(shelf, np.float16).reshape(PARCELS, PARCEL, -1)


def _work(maps: Sequence[LaneMap], rng: np.random.Generator, weights: Any, shelf: Any, made: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    practice, network, shared = Practice(maps, rng), MotionNet(), torch.frombuffer(weights, dtype=torch.float32)
    vector_to_parameters(shared, network.parameters())
    parent, waiting = multiprocessing.parent_process(), [practice.drive(None)]
    while parent and parent.is_alive():
        driver = network if shared[0] else None
        while sum(map(len, waiting)) < PARCEL:
            waiting.append(practice.drive(driver))
        _parcels(shelf)[made.value % PARCELS], *waiting = np.split(np.concatenate(waiting), [PARCEL])
        made.value += 1
