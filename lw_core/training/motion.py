"""Training G_M, on moments nudged off their lane and with parts of the view hidden."""

from functools import partial

import numba
import numpy as np
from torch import Tensor, from_numpy

from lw_core.errors import LatentWorldError
from lw_core.models import flow, motion, outlook
from lw_core.models.layers import mixed_precision
from lw_core.models.motion import KNOTS, MotionNet
from lw_core.models.outlook import ACCELERATION, SPEED, TURN_RATE, WALKS, YAW
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned
from lw_core.training.corpus.town import Town, town_files
from lw_core.training.drives import HORIZON, Drives, drives_of
from lw_core.training.loop import Objective, Run

TOWNS, EACH, DRAWS = 32, 32, 2
"""A batch has EACH moments from each of TOWNS towns, and DRAWS noises for each moment."""


def objective(network: MotionNet, run: Run) -> Objective:
    files, towns = town_files(run.corpus, "train"), []
    for done, path in enumerate(files):
        run.progress(done / len(files), "motion: reading towns")
        if len((town := Town.load(path)).poses) > HORIZON and (drives := drives_of(town)).odds[-1] > 0:
            towns.append(drives)
    if not towns:
        raise LatentWorldError(f"{run.corpus} has no traffic that stays on the road for {HORIZON / RATE:g} s")
    share = np.sqrt([drives.odds[-1] for drives in towns])

    def loss(rng: np.random.Generator) -> Tensor:
        chosen = [towns[index] for index in rng.choice(len(towns), TOWNS, p=share / share.sum())]
        ground, own, others, plan, weight = (from_numpy(a).to(run.device).float() for a in _batch(chosen, rng))
        with mixed_precision(run.device):
            denoise = partial(network, context=network.context(ground, own, others).repeat(DRAWS, 1))
            return flow.loss(denoise, plan.repeat(DRAWS, 1), weight.repeat(DRAWS, 1))

    return loss


def _batch(towns: list[Drives], rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    count = len(towns) * EACH
    lead = rng.integers(5, 100, count)
    moments, gathered = [], []
    for drives, leads in zip(towns, lead.reshape(-1, EACH), strict=True):
        step, row = np.divmod(drives.odds.searchsorted(rng.random(EACH) * drives.odds[-1]), drives.states.shape[1])
        ahead = drives.states[step[:, None] + KNOTS, row[:, None], :2]
        target = drives.states[np.minimum(step + leads, len(drives.states) - 1), row, :2]
        seconds = np.minimum(leads, len(drives.states) - 1 - step) / RATE
        moments.append((step, row))
        gathered.append((drives.states[step, row], ahead, np.column_stack([target, seconds]), drives.parked[row]))
    me, ahead, targets, parked = (np.concatenate(column) for column in zip(*gathered, strict=True))
    way, blockers = _nudge(me, ahead, rng)
    plan = motion.to_plan(way, me[:, SPEED], parked)
    plan[parked, :-2] = 0

    fresh = parked | (rng.random(count) < 0.1)
    me[fresh, SPEED] = np.nan
    me[:, [ACCELERATION, TURN_RATE]] += rng.normal(0, [0.25, 0.03], (count, 2))
    me[fresh | (rng.random(count) < 0.45), ACCELERATION] = np.nan
    asked = rng.random(count)
    targets[(asked > 0.24) | parked] = np.nan
    targets[asked < 0.1, 2] = np.nan

    ground, own, others = outlook.blank(count)
    for number, (drives, (step, row)) in enumerate(zip(towns, moments, strict=True)):
        part = slice(number * EACH, (number + 1) * EACH)
        views = ground[part], own[part], others[part]
        _look(drives.road, drives.states, step, row, me[part], blockers[part], targets[part], *views)
    _hide(ground.reshape(count, len(outlook.POINTS), -1), me[:, WALKS] > 0, rng)
    blind = fresh[:, None] & (rng.random((count, outlook.NEIGHBOURS)) < rng.choice([0.7, 1.0], (count, 1)))
    others[..., 12:][blind] = 0
    others[..., 17:][rng.random(blind.shape) > rng.choice([0, 0.2, 1], (count, 1), p=[0.6, 0.3, 0.1])] = 0
    weight = np.ones(plan.shape)
    weight[:, :4], weight[:, 1:-2:2], weight[:, -2:] = 1.5, 2, fresh[:, None]
    return ground, own, others, plan, weight


def _nudge(me: np.ndarray, ahead: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Move states off their path in place. Returns the way back to it (N, knots, 2) in their new frames, and for
    a few the state of a parked car that they now stand behind.

    SUMO never strays from a lane's middle, so without this nothing would teach the model to recover or to pull out.
    """
    strength = rng.choice([0.0, 1.0, 3.0], len(me), p=[0.3, 0.58, 0.12])
    aside, turn = rng.normal(0, 0.25, len(me)) * strength, rng.normal(0, 0.03, len(me)) * strength
    turn *= np.where(me[:, WALKS], 6, np.minimum(1.5, 12 / (me[:, SPEED] + 1)))
    path = turned(ahead - me[:, None, :2], -me[:, None, YAW])
    travelled = np.linalg.norm(np.diff(path, axis=1, prepend=0), axis=2).cumsum(1)
    span = np.where(me[:, WALKS], 1.5, 7 + 1.8 * me[:, SPEED])[:, None]
    lead = 8 + me[:, outlook.LENGTH] / 2 + me[:, SPEED] * rng.uniform(0.7, 2.5, len(me)) + rng.uniform(0, 6, len(me))
    straight = np.abs(path[:, -1, 1]) < 1.5
    behind = (rng.random(len(me)) < 0.14) & (me[:, WALKS] == 0) & straight & (travelled[:, -1] > 5)
    clear = me[:, outlook.WIDTH] / 2 + rng.uniform(1.4, 2.0, len(me))
    aside = np.where(behind, -clear * rng.uniform(0.35, 1.05, len(me)), aside)
    span = np.where(behind[:, None], np.minimum(span * 1.3, lead[:, None] - 2), span)
    place = me[:, :2] + turned(np.column_stack([lead, -clear]), me[:, YAW])
    poses = np.where(behind[:, None], np.column_stack([place, me[:, YAW]]), np.nan)
    blockers = outlook.actor_states(poses, rng.normal([4.6, 1.9], 0.15, (len(me), 2)), np.full(len(me), Label.CAR))
    blockers[:, [SPEED, outlook.FIXED]] = 0, 1
    u = np.minimum(travelled / span, 1)
    path[..., 1] += aside[:, None] * (2 * u**3 - 3 * u**2) + turn[:, None] * span * u * (1 - u) ** 2
    me[:, :2] += turned([0.0, 1.0], me[:, YAW]) * aside[:, None]
    me[:, YAW] += turn
    return turned(path, -turn[:, None]), blockers


def _hide(ground: np.ndarray, walks: np.ndarray, rng: np.random.Generator) -> None:
    """Give views (N, points, channels) a scene's edge, LiDAR's shadows and ragged kerbs, and no lane directions."""
    count = len(ground)
    ground[rng.random(count) < 0.45, :, 3:] = 0
    scale = np.where(walks, outlook.WALKER_SCALE, 1)[:, None]
    beyond = scale * (turned([1.0, 0.0], rng.normal(0, 0.6, count)) @ outlook.POINTS.T)
    hidden = beyond > np.where(rng.random(count) < 0.4, rng.uniform(-15, 55, count), np.inf)[:, None]
    real = np.flatnonzero(rng.random(count) < 0.25)
    aside = scale[real] * outlook.POINTS[:, 1]
    hidden[real] |= (aside > rng.uniform(3, 25, (len(real), 1))) | (aside < -rng.uniform(3, 25, (len(real), 1)))
    hidden[real] |= rng.random(aside.shape) < rng.uniform(0, 0.3, (len(real), 1))
    ground[real, :, 1] += rng.normal(0, 0.05, aside.shape)
    ground[real[::2], :, 2] *= walks[real[::2], None]
    ground *= ~hidden[..., None]


@numba.njit(cache=True, nogil=True)
def _look(
    road: np.ndarray,
    states: np.ndarray,
    steps: np.ndarray,
    rows: np.ndarray,
    me: np.ndarray,
    blockers: np.ndarray,
    targets: np.ndarray,
    ground: np.ndarray,
    own: np.ndarray,
    others: np.ndarray,
) -> None:
    for n in range(len(rows)):
        moment = np.concatenate((states[steps[n]], blockers[n : n + 1]))
        moment[rows[n]] = me[n]
        outlook.look(road, moment, rows[n], targets[n], ground[n], own[n], others[n])
