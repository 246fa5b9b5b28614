"""Make it critical: guided motion diffusion for one actor, and a search over what the guidance aims at.

A candidate leaves its track, makes for a point beside the ego at some moment, and returns. G_M is told that point as a
timed waypoint, and each denoising step is pushed towards it. The aims that come nearest to the target TTC are varied.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from lw_core.errors import LatentWorldError
from lw_core.generation import planning, steering
from lw_core.generation.loading import load_models, random, tensor
from lw_core.generation.rollout import REPLAN
from lw_core.models import flow, motion, outlook
from lw_core.models.layers import mixed_precision
from lw_core.models.outlook import LATER_X, LATER_Y, SPEED, YAW
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent
from lw_core.scenarios.contact import TTC, encounter, first_overlaps
from lw_core.scenarios.feasibility import own_faults
from lw_core.scenarios.ground import mirror, roads_near
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.parameters import HORIZON
from lw_core.scene.actor import EGO
from lw_core.scene.classes import MOTOR_VEHICLES, MOVERS
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned, wrap

TOLERANCE = 0.3
LONGEST_TTC = 5.0
CANDIDATES, ROUNDS, PARENTS = 96, 11, 16
LEAD_IN, SPAN = 6 * RATE, 12 * RATE
"""The new motion begins this many steps before the actor is nearest to the ego, and lasts at most this many."""
DIFFERENT = 1.0
"""Two results are this many metres apart at some moment."""
_MEETING, _LEAD, _AHEAD, _ASIDE = range(4)
_MUTATION = np.array([6.0, 5.0, 3.0, 1.0])
_HARDEST_PUSH = 5.0


@dataclass(frozen=True, eq=False)
class NearMiss:
    scene: Scene
    ttc: float
    """The least TTC between the ego and the actor, which is 0 for a collision."""
    on_target: bool


class Trial:
    """One actor's part of a scene from `start` up to `stop`, in which everyone else keeps their track."""

    def __init__(self, scene: Scene, actor_id: int) -> None:
        self.scene, self.actor = scene, scene.actor(actor_id)
        if actor_id == EGO or self.actor.label not in MOVERS:
            raise LatentWorldError("choose a vehicle or a pedestrian other than the ego")
        ego, own = scene.ego.track.during(0, scene.steps), self.actor.track.during(0, scene.steps)
        apart = np.nan_to_num(np.linalg.norm(own[:, :2] - ego[:, :2], axis=1), nan=np.inf)
        present = np.flatnonzero(np.isfinite(apart))
        self.start = int(present[present >= apart.argmin() - LEAD_IN][0]) if len(present) else scene.steps
        self.stop = min(scene.steps, scene.ego.track.stop, self.start + SPAN)
        if self.stop - self.start < 2 * RATE or np.isnan(ego[self.start : self.stop]).any():
            raise LatentWorldError(f"actor {actor_id} and the ego need 2 s of motion together; generate motion first")
        self.sizes = np.array([scene.ego.size, self.actor.size])
        self.ego, self.own = ego[self.start : self.stop], own[self.start : self.stop]
        others = [scene.ego, *(a for a in scene.actors.values() if a.id not in (EGO, actor_id))]
        self.others = [a for a in others if a.track.start < self.stop and a.track.stop > self.start]
        self.poses = np.array([a.track.during(self.start, self.stop + outlook.LATER) for a in self.others])
        self.other_sizes = np.array([a.size for a in self.others])
        self.sign = np.r_[mirror(scene), mirror(scene)[1]]
        self.roads = roads_near(scene, own[apart.argmin(), :2] * self.sign[:2])
        self._earlier = self._least_ttc(ego[: self.start], own[: self.start])[0]

    def judged(self, poses: np.ndarray, target: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For candidates (K, T, 6): the least TTC, whether each is feasible, and a cost that is 0 on target."""
        ttc, distance, last_ttc = np.array([self._least_ttc(self.ego, own) for own in poses]).T
        labels, steps = np.full(len(poses), self.actor.label), poses.shape[1]
        faults = list(own_faults(self.scene.background, poses, labels).values())
        column, inside = self.roads.columns(poses[..., :2] * self.sign[:2])
        edge = self.roads.road[column][..., outlook.EDGE] * outlook.EDGE_STEP
        faults.append(inside & self.roads.blocked[column] & ~self.roads.blocked[column][:, :1])
        faults.append(inside & (edge < np.minimum(edge[:, :1], 0.4)) & (self.actor.label in MOTOR_VEHICLES))
        sizes, others = np.tile(self.sizes[1], (len(poses), 1)), np.ascontiguousarray(self.poses[1:, :steps])
        met = first_overlaps(poses, sizes, others, self.other_sizes[1:], 0.0)
        first = np.where(met >= 0, met, steps).min(1, initial=steps)
        first = np.minimum.reduce([first, *(np.where(fault.any(1), fault.argmax(1), steps) for fault in faults)])
        ttc = np.minimum(ttc, self._earlier)
        miss = np.minimum(np.abs(ttc - target), 6.0)
        # A collision course that lasts to the final frame has its outcome outside the scene.
        open_ended = last_ttc < HORIZON
        cost = miss + (miss > 1) * distance / 10 + (first < steps) * (2 - first / steps) + open_ended
        return ttc, (first == steps) & ~open_ended, cost

    def _least_ttc(self, ego: np.ndarray, own: np.ndarray) -> tuple[float, float, float]:
        """With the least distance, and the TTC at the last step, which is NaN if there is none or after a collision."""
        series, hit, _, distance, _ = encounter(ego, self.sizes[0], own, self.sizes[1])
        if hit >= 0 or not len(series):
            return 0.0 if hit >= 0 else np.inf, distance, np.nan
        return float(np.fmin.reduce(series[:, TTC], initial=np.inf)), distance, series[-1, TTC]

    def with_track(self, poses: np.ndarray) -> Scene:
        """Both the actor and the ego are pinned, so that new motion for the rest leaves their meeting as it is."""
        track = self.actor.track
        rows = np.concatenate([track.poses[: self.start - track.start], poses])
        pair = self.scene.ego, replace(self.actor, track=Track(rows, track.start))
        return self.scene.with_actors(*(replace(a, intent=replace(a.intent, pinned=True, parked=False)) for a in pair))


def make_critical(
    scene: Scene,
    actor_id: int,
    ttc: float,
    count: int = 4,
    *,
    seed: int = 0,
    models: Models | None = None,
    progress: Progress = silent,
) -> list[NearMiss]:
    """Up to `count` different scenes in which that actor's least TTC to the ego is within TOLERANCE of `ttc`.

    A `ttc` of 0 asks for a collision. If none comes so near, the one result is the nearest, and is not `on_target`.
    """
    if not 0 <= ttc <= LONGEST_TTC:
        raise LatentWorldError(f"the target TTC must be from 0 (a collision) to {LONGEST_TTC:g} s")
    trial, rng, models = Trial(scene, actor_id), random(seed, "motion", actor_id, 2), models or load_models()
    aims = _first_aims(trial, ttc, rng)
    noise = rng.standard_normal((CANDIDATES, len(trial.own) // REPLAN + 1, motion.PLAN))
    pool: list[np.ndarray] = []
    for done in range(ROUNDS):
        progress(done / ROUNDS, "Guided motion")
        poses = _driven(trial, aims, noise, models)
        fresh = [aims, noise, poses, *trial.judged(poses, ttc)]
        pool = [np.concatenate(pair) for pair in zip(pool, fresh, strict=True)] if pool else fresh
        aims, noise, poses, least, feasible, cost = pool = [part[pool[-1].argsort(kind="stable")] for part in pool]
        hits = feasible & (np.abs(least - ttc) <= TOLERANCE)
        chosen = _different(poses, np.flatnonzero(hits), count)
        if len(chosen) == count and (cost[chosen].max() < TOLERANCE / 2 or done >= ROUNDS // 2):
            break
        parents = rng.choice(_different(poses, np.arange(len(poses)), PARENTS), CANDIDATES)
        change = rng.standard_normal((CANDIDATES, 4)) * _MUTATION * rng.choice([0.1, 0.3, 1.0], (CANDIDATES, 1))
        aims, noise = aims[parents] + change, noise[parents]
        anew = rng.random(CANDIDATES) < 0.25
        aims[anew], noise[anew] = _first_aims(trial, ttc, rng)[anew], rng.standard_normal(noise[anew].shape)
    chosen = chosen or np.flatnonzero(feasible & (least <= ttc + LONGEST_TTC))[:1].tolist()
    if not chosen:
        raise LatentWorldError(
            f"found no way for actor {actor_id} to get on a collision course with the ego "
            "that stays on the road and clear of the others, and is over before the scene ends; "
            "choose one that comes nearer, or sooner"
        )
    return [NearMiss(trial.with_track(poses[row]), float(least[row]), bool(hits[row])) for row in chosen]


def _different(poses: np.ndarray, rows: np.ndarray, count: int) -> list[int]:
    kept: list[int] = []
    for row in rows.tolist():
        if len(kept) < count and (np.abs(poses[kept, :, :2] - poses[row, :, :2]).max((1, 2)) > DIFFERENT).all():
            kept.append(row)
    return kept


def _first_aims(trial: Trial, ttc: float, rng: np.random.Generator) -> np.ndarray:
    """Steps of the meeting and of the approach to it, and the point to make for in the ego's frame."""
    steps = np.arange(len(trial.own))
    place = turned(_filled(trial.own)[:, :2] - trial.ego[:, :2], -trial.ego[:, 3])
    odds = (steps >= 8) / (0.5 + np.linalg.norm(place, axis=1) / (1 + (steps / RATE) ** 2)) ** 2
    meeting = rng.choice(steps, CANDIDATES, p=odds / odds.sum())
    speed = np.linalg.norm(np.gradient(trial.ego[:, :2], axis=0), axis=1)[meeting] * RATE
    ahead = trial.sizes[:, 0].sum() / 2 + rng.uniform(-0.4, 1.3, CANDIDATES) * (2 + ttc * (speed + 2))
    ahead *= np.where(place[meeting, 0] < rng.normal(-8, 8, CANDIDATES), -1, 1)
    aim = np.column_stack([ahead, np.sign(place[meeting, 1]) * rng.uniform(-1, 3, CANDIDATES)])
    # Half of them keep their own pace, and only pull towards the ego's line.
    aim[::2, 0] += rng.uniform(0.5, 1, CANDIDATES // 2) * (place[meeting, 0] - ahead)[::2]
    return np.column_stack([meeting, rng.uniform(10, 50, CANDIDATES), aim])


def _filled(poses: np.ndarray) -> np.ndarray:
    """With the last known pose wherever the actor is absent."""
    return poses[np.maximum.accumulate(np.arange(len(poses)) * np.isfinite(poses[:, 0]))]


def _driven(trial: Trial, aims: np.ndarray, noise: np.ndarray, models: Models) -> np.ndarray:
    """Each candidate's poses (K, T, 6), replanned by guided diffusion twice a second."""
    steps, sign, own = len(trial.own), trial.sign, _filled(trial.own)
    lane, pace = Lane.of_track(own), np.linalg.norm(np.gradient(own[:, :2], axis=0), axis=1) * RATE
    meeting = np.clip(np.rint(aims[:, _MEETING]).astype(int), 5, steps - 1)
    points = trial.ego[meeting, :2] + turned(aims[:, [_AHEAD, _ASIDE]], trial.ego[meeting, 3])
    classes = np.array([actor.label for actor in trial.others])
    others = outlook.actor_states(trial.poses.swapaxes(0, 1)[..., [0, 1, 3]] * sign, trial.other_sizes, classes)
    others[:-1, :, SPEED] = np.linalg.norm(np.diff(others[..., :2], axis=0), axis=-1) * RATE
    others[: -outlook.LATER, :, [LATER_X, LATER_Y]] = others[outlook.LATER :, :, :2]
    first = outlook.actor_states(own[:1, [0, 1, 3]] * sign, trial.sizes[1:], np.array([trial.actor.label]))
    states, moves = np.repeat(first.astype(float), len(aims), 0), []
    states[:, :3], states[:, SPEED] = own[0, [0, 1, 3]] * sign, pace[0]
    for step in range(0, steps - 1, REPLAN):
        bold = (meeting - aims[:, _LEAD] <= step + REPLAN) & (step + 3 < meeting)
        back = lane.locate(states[:, :2] * sign[:2])[0] + (states[:, SPEED] + pace[min(step + 2 * RATE, steps - 1)])
        places = np.where(bold[:, None], points, lane.place(back)) * sign[:2]
        targets = np.column_stack([places, np.where(bold, (meeting - step) / RATE, 2.0)])
        around = others[step][np.isfinite(others[step, :, 0])]
        plans = _guided(trial, states, around, targets, noise[:, step // REPLAN], models)
        paths = steering.paths(motion.from_plan(plans[:, None], states[:, None, SPEED]), states[:, SPEED])
        moves.append(steering.drive(states, paths, np.zeros(1))[:, 0, :REPLAN])
        states[:, :4] = moves[-1][:, -1]
    driven, poses = np.concatenate(moves, 1)[:, : steps - 1], np.tile(own[0], (len(aims), steps, 1))
    poses[:, 1:, [0, 1, 3]] = driven[..., :3] * sign
    heights = trial.roads.heights(poses[..., :2] * sign[:2])
    poses[..., 2], poses[:, 1:, 3] = poses[..., 2] + heights - heights[:, :1], wrap(poses[:, 1:, 3])
    return poses


@torch.inference_mode()
def _guided(
    trial: Trial, states: np.ndarray, others: np.ndarray, targets: np.ndarray, noise: np.ndarray, models: Models
) -> np.ndarray:
    """One plan (K, PLAN) for each candidate, which sees the others but not its fellows."""
    everyone, local = np.vstack([states, others]).astype(np.float32), targets - (*trial.roads.corner, 0)
    everyone[:, :2] -= trial.roads.corner
    everyone[:, [LATER_X, LATER_Y]] -= trial.roads.corner
    views, seen = outlook.blank(len(states)), everyone[len(states) - 1 :].copy()
    for row, target in enumerate(local):
        seen[0] = everyone[row]
        outlook.look(trial.roads.road, seen, 0, target, *(view[row] for view in views))
    push = _guidance(states, targets, models)
    with mixed_precision(models.device):
        context = models.motion.context(*(tensor(view, models) for view in views))
        plans = flow.sample(
            lambda x, t: push(models.motion(x, t, context).float()), tensor(noise, models), planning.STEPS
        )
    return plans.cpu().numpy()


def _guidance(states: np.ndarray, targets: np.ndarray, models: Models) -> Callable[[Tensor], Tensor]:
    """Moves predicted plans towards their waypoints. All knots move alike, which is a steady acceleration."""
    still = np.zeros(motion.PLAN)
    response = steering.paths(motion.from_plan(np.eye(motion.PLAN)[:, None], still[:, None]), still)[:, 0]
    coasting = steering.paths(
        motion.from_plan(np.zeros((len(states), 1, motion.PLAN)), states[:, None, SPEED]), states[:, SPEED]
    )
    due = np.minimum(np.rint(targets[:, 2] * RATE).astype(int), response.shape[1] - 1)
    place = turned(targets[:, :2] - states[:, :2], -states[:, YAW]) * (due / RATE / targets[:, 2])[:, None]
    wanted, slopes = (
        tensor(place - coasting[np.arange(len(due)), 0, due], models),
        tensor(response[:, due].swapaxes(0, 1), models),
    )

    def push(plans: Tensor) -> Tensor:
        change = ((wanted - (plans[..., None] * slopes).sum(1)) / slopes.sum(1)).clamp(-_HARDEST_PUSH, _HARDEST_PUSH)
        return plans + torch.nn.functional.pad(change.repeat(1, len(motion.KNOTS)), (0, 2))

    return push
