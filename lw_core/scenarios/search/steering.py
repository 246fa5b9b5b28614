"""How a search chooses an adversary and its aim: by what kinematics makes likely, as corrected by the runs so far."""

import itertools
from collections.abc import Sequence

import numpy as np

from lw_core.scenarios.aims import ADVERSARY, AIM, STRIDE
from lw_core.scenarios.search.failures import is_feasible_failure
from lw_core.scenarios.search.history import History
from lw_core.scenarios.search.optimiser import in_turn, minima, surrogate
from lw_core.scenarios.search.space import Dimension, Space, dimension_of
from lw_core.scenarios.search.strategy import milder, round_size, untried
from lw_core.scenarios.sweeps.axes import Axis
from lw_core.scenarios.sweeps.cases import Row
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.storyboard.distributions import Distribution, Range, Values
from lw_core.scene.track import turned

MOST_ACTORS = 24
SECONDS, AHEAD, ASIDE = Range(0.8, 4.0), Range(-4.0, 8.0), Range(-1.5, 1.5)
ROUND, MILDEST = 4, 0.25
"""The least size of a round, and the share of the budget that makes the failures milder, once there is one."""
REACH, APART = 0.3, 0.2
FOUND = 0.3
"""What is added to the cost of an actor that has failed the driver already, so that the search turns to others."""

ACCELERATION, BRAKING, SWERVING, RUNNING = 3.0, 6.0, 4.0, 2.5
"""What G_M does to keep an appointment: a vehicle's m/s², and a pedestrian's m/s."""
EGO_BRAKING = 8.0
_PERIOD = STRIDE / RATE


class Prospects:
    """From the run in which nobody is steered: how unlikely each aim is to fail a driver, from 0 to 1."""

    def __init__(self, row: Row, actors: Sequence[str]) -> None:
        near = (each for each in row.get("nearby", ()) if not actors or {each["name"], str(each["id"])} & {*actors})
        self.actors = list(itertools.islice(near, MOST_ACTORS))
        tracks = [row.get("ego_track", []), *(each["track"] for each in self.actors)]
        self._poses = np.array([[pose or [np.nan] * 3 for pose in track] for track in tracks]).reshape(
            len(tracks), -1, 3
        )
        self._speeds = np.linalg.norm(np.diff(self._poses[..., :2], axis=1), axis=-1) / _PERIOD
        self._walks = np.array([each["label"] == Label.PEDESTRIAN for each in self.actors])
        self._starts = np.arange(1, max(self._poses.shape[1] - 3, 2))

    @property
    def dimensions(self) -> list[Dimension]:
        """The actor, and then the parts of an aim."""
        ranges: tuple[Distribution, ...] = Values(tuple((self._starts * _PERIOD).tolist())), SECONDS, AHEAD, ASIDE
        axes = map(Axis, AIM, ranges, ("s", "s", "m", "m"))
        names = tuple(each["name"] for each in self.actors)
        actor = Dimension(Axis(ADVERSARY, Values(names)), tuple({ADVERSARY: name} for name in names), ordered=False)
        return [actor, *map(dimension_of, axes)]

    def actor_at(self, points: np.ndarray) -> np.ndarray:
        return _index(points[:, -1 - len(AIM)], len(self.actors))

    def cost(self, points: np.ndarray) -> np.ndarray:
        actor, start = self.actor_at(points), self._starts[_index(points[:, -4], len(self._starts))]
        seconds, ahead, aside = (
            each.low + shares * (each.high - each.low)
            for each, shares in zip((SECONDS, AHEAD, ASIDE), points[:, -3:].T, strict=True)
        )
        ego, own = self._poses[0, start], self._poses[actor + 1, start]
        ego_speed, speed = self._speeds[0, start - 1], self._speeds[actor + 1, start - 1]
        aim = self._along_the_route(start, ego_speed * seconds + ahead, aside)
        along, across = turned(aim - own[:, :2], -own[:, 2]).T

        braked = np.minimum(seconds, speed / BRAKING)
        nearest, furthest = speed * braked - BRAKING * braked**2 / 2, speed * seconds + ACCELERATION * seconds**2 / 2
        widest = np.minimum(SWERVING * seconds**2 / 2, 0.5 + along.clip(0))
        driven = np.hypot(along - along.clip(nearest, furthest), (np.abs(across) - widest).clip(0))
        short = np.where(self._walks[actor], (np.hypot(along, across) - RUNNING * seconds).clip(0), driven)

        # A driver that has time to stop does so, and one that is run into from behind is not at fault.
        warning = (seconds - 0.5 - ego_speed / EGO_BRAKING / 2).clip(0)
        forward, left = turned(own[:, :2] - ego[:, :2], -ego[:, 2]).T
        behind = np.where(np.abs(left) < 2, 2.0 * (forward < 0), (-forward / 10).clip(0, 2))
        return np.nan_to_num(np.tanh((short / 1.5 + warning / 1.5 + behind + 0.5 / (1 + ego_speed)) / 2), nan=2.0)

    def _along_the_route(self, start: np.ndarray, distance: np.ndarray, aside: np.ndarray) -> np.ndarray:
        """Places (N, 2) so far on from the ego's at each start."""
        ego, stations = self._poses[0], np.r_[0, np.nancumsum(self._speeds[0])] * _PERIOD
        wanted = stations[start] + distance
        x, y, yaw = (np.interp(wanted, stations, column) for column in (*ego[:, :2].T, np.unwrap(ego[:, 2])))
        beyond = wanted - wanted.clip(0, stations[-1])
        return np.column_stack([x, y]) + turned(np.column_stack([beyond, aside]), yaw)


def surveyed(history: History, actors: Sequence[str]) -> tuple[History, Prospects]:
    """The first run, in which nobody is steered, and the same history with the adversary among its dimensions."""
    space, middle = history.space, np.full(len(history.space.dimensions), 0.5)
    [row] = history.run_cases([{**space.values(middle), ADVERSARY: ""}])
    prospects = Prospects(row, actors)
    wider = space.with_dimensions(prospects.dimensions) if prospects.actors else Space((), space.fixed)
    return History(wider, history.budget - 1 if prospects.actors else 0, history.run_cases, (row,)), prospects


def search_adversaries(history: History, prospects: Prospects, rng: np.random.Generator) -> None:
    while history.left:
        count = round_size(history, ROUND)
        found = np.array([*map(is_feasible_failure, history.rows)], bool)
        is_late = history.left <= MILDEST * history.budget and found.any()
        wanted = milder(history, count, rng) if is_late else _promising(history, prospects, found, count, rng)
        if not history.run(itertools.chain(wanted, untried(history, count, rng)), count):
            return


def _promising(
    history: History, prospects: Prospects, found: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    misses = np.array([row.get("miss", np.inf) for row in history.rows])
    # An aim that ends in a collision, but not in a failure, has no further to go.
    spent = np.array([row.get("collision", False) for row in history.rows], bool)
    costs = np.where(found, 0.0, np.where(spent, 0.7, 0.2 + 0.8 * np.tanh(misses / 5)))
    expected = surrogate(history.space, history.points, costs, prospects.cost, REACH)
    failures = np.bincount(prospects.actor_at(history.points[found]), minlength=len(prospects.actors))

    def cost(points: np.ndarray) -> np.ndarray:
        return expected(points) + FOUND * failures[prospects.actor_at(points)]

    return minima(history.space, cost, history.points, in_turn([APART], count), rng)


def _index(shares: np.ndarray, count: int) -> np.ndarray:
    return np.minimum((shares * count).astype(int), count - 1)
