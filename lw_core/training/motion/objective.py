"""G_M's loss, on batches from a buffer of its latest examples that is kept on the device."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from lw_core.generation.motion.lane_map import LaneMap, lane_map
from lw_core.models import flow
from lw_core.models.layers import has_fast_bf16
from lw_core.models.motion import MotionNet
from lw_core.models.motion_inputs import CONFLICTS
from lw_core.training.loop import Objective, Run
from lw_core.training.motion.episodes import is_open_road
from lw_core.training.motion.own_scenes import read_scenes, recorded_moments
from lw_core.training.motion.practice import PARTS, Practice, examples
from lw_core.training.motion.workers import Workers

BATCH, DRAWS = 512, 2
"""A batch has BATCH examples, and DRAWS noises for each."""
RECORDED = 0.25
"""The share of a batch that is from the user's recordings, if there are any."""
KEPT, FRESH = 600, 0.2
"""In batches: how many examples are kept to draw from, and how many more are driven a step if there are no workers."""
NOVICE = 0.25
"""G_M drives once the loss has fallen below this."""
SHARING = 25
"""The steps between two looks at the loss, and two copies of the weights for the workers."""
WEIGHTS = 1.0, 2.0, 0.4, 0.1, 0.03, 6.0, 10.0, 1.5, 0.2, 0.04, 1.0, 1.0
"""Of each number of a plan. Only its first half second is ever driven, and steering must be exact."""


def objective(network: MotionNet, run: Run) -> Objective:
    return _Replay(network, run).loss


class _Replay:
    def __init__(self, network: MotionNet, run: Run) -> None:
        self._network, self._run, self._batch = network, run, run.batch or BATCH
        self._maps: list[LaneMap] = []
        recorded = [np.zeros((0, sum(PARTS)), np.float16)]
        for scene in read_scenes(run.data, run.progress) if run.data else ():
            if scene.steps > 1:
                recorded.append(examples(*recorded_moments(scene)))
            elif any(map(is_open_road, scene.roads.lanes.values())):
                self._maps.append(lane_map(scene.roads, scene.side))
        self._recorded = torch.from_numpy(np.concatenate(recorded)).to(run.device)
        self._kept = torch.empty((KEPT * max(self._batch, BATCH), sum(PARTS)), dtype=torch.float16, device=run.device)
        self._weights = torch.tensor(WEIGHTS, device=run.device)
        self._practice: Practice | None = None
        self._workers: Workers | None = None
        self._stored, self._steps, self._recent = 0, 0, 1.0

    def loss(self, rng: np.random.Generator) -> Tensor:
        self._steps += 1
        self._refill(rng)
        device = self._run.device
        batch = self._kept[torch.randint(min(self._stored, len(self._kept)), (self._batch,), device=device)]
        if count := int(RECORDED * self._batch) * bool(len(self._recorded)):
            batch[:count] = self._recorded[torch.randint(len(self._recorded), (count,), device=device)]
        own, others, plans = batch.float().split(PARTS, 1)
        # A GPU is bound by its kernel launches, which casts would only add to.
        with torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and has_fast_bf16(device)):
            context = self._network.context(own, others.unflatten(1, (CONFLICTS, -1)))
            denoise = partial(self._network, context=context.repeat(DRAWS, 1))
            loss = flow.loss(denoise, plans.repeat(DRAWS, 1), self._weights)
        if self._steps % SHARING == 0:
            self._recent += 0.6 * (loss.item() - self._recent)
            if self._workers and self._recent < NOVICE:
                self._workers.share(self._network)
        return loss

    def _refill(self, rng: np.random.Generator) -> None:
        if not self._practice:
            self._practice = Practice(self._maps, rng)
            # This compiles the kernels, which the workers then need not.
            self._store(self._practice.drive(None))
            self._workers = Workers(self._network, self._maps, rng.spawn(self._run.workers))
        # A new run has no examples yet, and would learn the first few by heart.
        wanted = self._batch * (min(2 * self._steps, KEPT // 10) + FRESH * self._steps * (not self._run.workers))
        driver = self._network if self._recent < NOVICE and not self._run.workers else None
        while True:
            for parcel in self._workers.parcels() if self._workers else ():
                self._store(parcel)
            if self._stored >= wanted:
                return
            self._store(self._practice.drive(driver))

    def _store(self, new: np.ndarray) -> None:
        start = self._stored % len(self._kept)
        fitting = new[: len(self._kept) - start]
        self._kept[start : start + len(fitting)] = torch.from_numpy(fitting)
        self._stored += len(fitting)
