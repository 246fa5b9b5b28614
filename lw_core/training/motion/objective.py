"""G_M's training data, made as it trains: the states that it drives into, with the teacher's plans for them."""

from functools import partial

import numpy as np
from torch import Tensor, from_numpy

from lw_core.generation.motion.lane_map import LaneMap, lane_map
from lw_core.generation.motion.sampling import sample_plans
from lw_core.models import flow, motion
from lw_core.models.layers import mixed_precision
from lw_core.models.motion import MotionNet
from lw_core.models.motion_inputs import FAR, NO_LANE, VIEW, encoded
from lw_core.training.loop import Objective, Run
from lw_core.training.motion import teacher
from lw_core.training.motion.episodes import Episode, is_open_road
from lw_core.training.motion.networks import drawn_network
from lw_core.training.motion.own_scenes import read_scenes, recorded_moments

BATCH, DRAWS = 512, 2
"""A batch has BATCH moments, and DRAWS noises for each."""
RECORDED = 128
"""Of those, this many are from the user's recordings, if there are any."""
KEPT, FRESH = 300_000, 100
"""How many moments are kept to draw from, and how many more are driven for each batch."""
EPISODES, PLANS = 16, 100
"""How many episodes run side by side, and for how many plans each lasts."""
MAP_SHARE, TAUGHT_SHARE = 0.35, 0.1
"""The shares of episodes that are on the user's maps, and that the teacher drives once G_M can."""
NOVICE = 0.25
"""G_M drives once the loss has fallen below this."""
WEIGHTS = np.array([1.0, 2.0, 0.4, 0.1, 0.03, 6.0, 10.0, 1.5, 0.2, 0.04, 0.4, 0.4], np.float32)
"""Of each number of a plan. Only its first half second is ever driven, and steering must be exact."""


def objective(network: MotionNet, run: Run) -> Objective:
    return _Practice(network, run).loss


class _Practice:
    def __init__(self, network: MotionNet, run: Run) -> None:
        self._network, self._run = network, run
        self._maps: list[LaneMap] = []
        recorded = [(np.zeros(0, VIEW), np.zeros((0, motion.PLAN), np.float32))]
        for scene in read_scenes(run.data, run.progress) if run.data else ():
            if scene.steps > 1:
                recorded.append(recorded_moments(scene))
            elif any(map(is_open_road, scene.roads.lanes.values())):
                self._maps.append(lane_map(scene.roads, scene.side))
        self._recorded = [np.concatenate(part) for part in zip(*recorded, strict=True)]
        self._views, self._plans = np.zeros(KEPT, VIEW), np.zeros((KEPT, motion.PLAN), np.float32)
        self._episodes: list[tuple[Episode, bool]] = []
        self._stored, self._batches, self._recent = 0, 0, 1.0

    def loss(self, rng: np.random.Generator) -> Tensor:
        self._batches += 1
        # A new run has no moments yet, and would learn the first few by heart.
        while self._stored < FRESH * self._batches + min(2 * BATCH * self._batches, KEPT // 10):
            self._drive(rng)
        drawn = rng.integers(min(self._stored, KEPT), size=BATCH)
        views, wanted = self._views[drawn], self._plans[drawn]
        if len(self._recorded[0]):
            drawn = rng.integers(len(self._recorded[0]), size=RECORDED)
            views[:RECORDED], wanted[:RECORDED] = (part[drawn] for part in self._recorded)
        parts = *encoded(views), wanted, WEIGHTS
        own, others, plans, weights = (from_numpy(part).to(self._run.device) for part in parts)
        with mixed_precision(self._run.device):
            denoise = partial(self._network, context=self._network.context(own, others).repeat(DRAWS, 1))
            loss = flow.loss(denoise, plans.repeat(DRAWS, 1), weights)
        self._recent += 0.05 * (loss.item() - self._recent)
        return loss

    def _drive(self, rng: np.random.Generator) -> None:
        if len(self._episodes) < EPISODES:
            self._episodes.append(
                (Episode(self._roads(rng), rng, eventful=rng.random() < 0.7), rng.random() < TAUGHT_SHARE)
            )
        number = rng.integers(len(self._episodes))
        episode, taught = self._episodes[number]
        views, indices = episode.views()
        agents, paths = episode.fleet.agents, episode.fleet.paths
        rows, styles = indices @ (agents.shape[1], 1), teacher.styles(len(views), rng)
        plans = teacher.plans(views, agents.reshape(-1), paths.reshape(-1, *paths.shape[2:]), rows, styles)
        kept = np.flatnonzero((rng.random(len(views)) < _worth(views)) & np.isfinite(plans).all(1))
        slots = (self._stored + np.arange(len(kept))) % KEPT
        self._views[slots], self._plans[slots], self._stored = views[kept], plans[kept], self._stored + len(kept)
        if not taught and self._recent < NOVICE and len(views):
            plans = sample_plans(self._network, views, episode.noise[tuple(indices.T)])
        episode.advance(indices, views, plans)
        if episode.plans_made >= PLANS:
            del self._episodes[number]

    def _roads(self, rng: np.random.Generator) -> LaneMap:
        if self._maps and rng.random() < MAP_SHARE:
            return self._maps[rng.integers(len(self._maps))]
        return lane_map(drawn_network(rng), "right")


def _worth(views: np.ndarray) -> np.ndarray:
    """The chance that a moment is kept. It goes by the view alone, since going by the plan would bias the plans."""
    leader, meets = views["leaders"][:, 0], views["conflicts"]["entry"].min(1) < FAR
    queues = (views["speed"] < 0.1) & (leader["gap"] < 3) & (leader["speed"] < 0.1)
    held_up = (leader["gap"] < 20 + 5 * views["speed"]) & (leader["speed"] < views["desired_speed"] - 1)
    chooses = (views["sides"]["kind"] != NO_LANE).any(1) & (held_up | (views["need"] != 0)) | (views["settled"] < 5)
    usual = np.where(views["walks"], 0.3, np.where(views["speed"] < 0.1, 0.25, 0.7))
    return np.where(queues, 0.08, np.where(meets | chooses, 1.0, usual))
