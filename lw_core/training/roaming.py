"""Training the roaming network, on moments of the corpus's traffic."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from torch import Tensor, from_numpy

from lw_core.errors import LatentWorldError
from lw_core.models import flow, roaming, roaming_inputs
from lw_core.models.layers import mixed_precision
from lw_core.models.roaming import KNOTS, RoamingNet
from lw_core.models.roaming_inputs import ACCELERATION, SPEED, TURN_RATE, UNDER_LIGHTS, WALKS, YAW
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned
from lw_core.training import disturbances
from lw_core.training.corpus.town import Town, town_files
from lw_core.training.drives import HORIZON, Drives, drives_of
from lw_core.training.loop import Objective, Run

TOWNS, EACH, DRAWS = 32, 32, 2
"""A batch has EACH moments from each of TOWNS towns, and DRAWS noises for each moment."""


class Moments(NamedTuple):
    """A batch: the three parts of each view, the plan that followed, and how much each of its numbers counts."""

    ground: np.ndarray
    own: np.ndarray
    others: np.ndarray
    plan: np.ndarray
    weight: np.ndarray


def objective(network: RoamingNet, run: Run) -> Objective:
    towns = read_drives(town_files(run.corpus, "train"), run)
    return lambda rng: loss(network, moments(drawn(towns, rng), rng)[0], run)


def read_drives(files: list[Path], run: Run) -> list[Drives]:
    towns = []
    for done, path in enumerate(files):
        run.progress(done / len(files), "roaming: reading towns")
        if len((town := Town.load(path)).poses) > HORIZON and (drives := drives_of(town)).odds[-1] > 0:
            towns.append(drives)
    if not towns:
        raise LatentWorldError(f"{run.corpus} has no traffic that stays on the road for {HORIZON / RATE:g} s")
    return towns


def drawn(towns: list[Drives], rng: np.random.Generator) -> list[Drives]:
    share = np.sqrt([drives.odds[-1] for drives in towns])
    return [towns[index] for index in rng.choice(len(towns), TOWNS, p=share / share.sum())]


def loss(network: RoamingNet, batch: Moments, run: Run) -> Tensor:
    ground, own, others, plan, weight = (from_numpy(part).float().to(run.device) for part in batch)
    with mixed_precision(run.device):
        denoise = partial(network, context=network.context(ground, own, others).repeat(DRAWS, 1))
        return flow.loss(denoise, plan.repeat(DRAWS, 1), weight.repeat(DRAWS, 1))


def moments(towns: list[Drives], rng: np.random.Generator, headings: bool = True) -> tuple[Moments, np.ndarray]:
    """EACH moments of each town, and the states that they are seen from.

    Without `headings`, which is for an ablation, every actor is shown facing anywhere.
    """
    count = len(towns) * EACH
    lead = rng.integers(5, 100, count)
    times, gathered = [], []
    for drives, leads in zip(towns, lead.reshape(-1, EACH), strict=True):
        step, row = np.divmod(drives.odds.searchsorted(rng.random(EACH) * drives.odds[-1]), drives.states.shape[1])
        ahead = drives.states[step[:, None] + KNOTS, row[:, None], :2]
        target = drives.states[np.minimum(step + leads, len(drives.states) - 1), row, :2]
        seconds = np.minimum(leads, len(drives.states) - 1 - step) / RATE
        times.append((step, row))
        gathered.append((drives.states[step, row], ahead, np.column_stack([target, seconds]), drives.parked[row]))
    me, ahead, targets, parked = (np.concatenate(column) for column in zip(*gathered, strict=True))
    asked = rng.random(count)
    me[:, UNDER_LIGHTS] = np.repeat([drives.signals for drives in towns], EACH)
    hazards = disturbances.confront(me, ahead, ((asked > 0.24) | (asked < 0.1)) & (rng.random(count) < 0.16), rng)
    way, blockers = disturbances.nudge(me, ahead, np.isnan(hazards[:, 0]), rng)
    blockers = np.where(np.isnan(hazards[:, :1]), blockers, hazards)
    if not headings:
        turn = rng.uniform(-np.pi, np.pi, count)
        me[:, YAW], way = me[:, YAW] + turn, turned(way, -turn[:, None])
    plan = roaming.to_plan(way, me[:, SPEED], parked)
    plan[parked, :-2] = 0

    fresh = parked | (rng.random(count) < 0.1) & np.isnan(hazards[:, 0])
    me[fresh, SPEED] = np.nan
    me[:, [ACCELERATION, TURN_RATE]] += rng.normal(0, [0.25, 0.03], (count, 2)) * rng.random((count, 1))
    me[fresh | (rng.random(count) < 0.35), ACCELERATION] = np.nan
    targets[(asked > 0.24) | parked] = np.nan
    targets[asked < 0.1, 2] = np.nan

    ground, own, others = roaming_inputs.blank(count)
    for number, (drives, (step, row)) in enumerate(zip(towns, times, strict=True)):
        part = slice(number * EACH, (number + 1) * EACH)
        views = ground[part], own[part], others[part]
        _look(drives.road, drives.states, step, row, me[part], blockers[part], targets[part], *views)
    disturbances.hide(ground.reshape(count, len(roaming_inputs.POINTS), -1), me[:, WALKS] > 0, rng)
    blind = fresh[:, None] & (rng.random((count, roaming_inputs.NEIGHBOURS)) < rng.choice([0.7, 1.0], (count, 1)))
    others[..., 12:][blind] = 0
    others[..., 20] *= rng.random((count, 1)) < 0.7
    others[..., 17:20][rng.random(blind.shape) > rng.choice([0, 0.2, 1], (count, 1), p=[0.6, 0.3, 0.1])] = 0
    weight = np.ones(plan.shape)
    weight[:, :4], weight[:, 1:-2:2], weight[:, -2:] = 1.5, 2, fresh[:, None]
    others[..., roaming_inputs.OF_HEADINGS] *= headings
    return Moments(ground, own, others, plan, weight), me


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
        roaming_inputs.look(road, moment, rows[n], targets[n], ground[n], own[n], others[n])
