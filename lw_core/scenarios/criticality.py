"""How close the ego comes to harm. Everything is in SI units, and what is undefined is None."""

import math
from dataclasses import dataclass

import numpy as np

from lw_core.scenarios.blame import Collision, blamed
from lw_core.scenarios.contact import DISTANCE, DRAC, THW, TTC, encounter, encroachment
from lw_core.scenarios.feasibility import Flag, flags
from lw_core.scenarios.parameters import HARDEST, HORIZON
from lw_core.scenarios.sight import visible
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import wrap

TTC_DEFINITION = "the first time at which the two oriented boxes touch if both keep their velocity"
_LOOK_BACK = 15 * RATE
"""Steps before the critical moment in which first sight is looked for."""
_TURNS, _TURN_STEPS = np.radians([10, 30]), 2 * RATE
"""The ego and the other actor are turning if their headings change by more in so many steps. A lane change is less."""


@dataclass(frozen=True)
class Extreme:
    """A metric at its worst: its value, when that is, and with whom."""

    value: float
    time: float
    actor: int


@dataclass(frozen=True, eq=False)
class Criticality:
    """Nothing is measured after the ego's first collision."""

    collision: Collision | None
    min_distance: Extreme | None
    min_ttc: Extreme | None
    min_thw: Extreme | None
    max_drac: Extreme | None
    min_pet: Extreme | None
    ttc_at_first_sight: Extreme | None
    """When the actor of the least TTC is first both visible and on a collision course, or turning onto one."""
    flags: tuple[Flag, ...]
    series: np.ndarray
    """(T, 4): the worst distance, TTC, THW and DRAC at each step, NaN where there is none."""

    @property
    def critical(self) -> Extreme | None:
        """The collision, or else the least TTC, or else the least distance."""
        return self.min_ttc or self.min_distance


def criticality(scene: Scene) -> Criticality:
    ego, size = scene.ego.track.during(0, scene.steps), np.array(scene.ego.size, float)
    others = [a for a in scene.actors.values() if a.id != EGO and a.track.start < scene.steps]

    def pair(actor: Actor, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        poses = np.ascontiguousarray(actor.track.poses[: stop - actor.track.start])
        return ego[actor.track.start :][: len(poses)], size, poses, np.array(actor.size, float)

    met = {actor.id: encounter(*pair(actor, scene.steps)) for actor in others}
    hits = [(actor.track.start + met[actor.id][1], actor.id) for actor in others if met[actor.id][1] >= 0]
    step, struck = min(hits, default=(0.0, EGO))
    collision = blamed(scene, scene.actors[struck], step, met[struck][2]) if hits else None
    stop = math.floor(collision.time * RATE + 1e-9) + 1 if collision else scene.steps

    # DRAC is negated, so that the least is the worst in every column.
    worst, whose = np.full((scene.steps, 4), np.inf), np.zeros((scene.steps, 4), int)
    sign, nearest, pets = np.where(np.arange(4) == DRAC, -1.0, 1.0), [], []
    for actor in (actor for actor in others if actor.track.start < stop):
        start, (series, _, _, least, least_at) = actor.track.start, met[actor.id]
        series = _bounded(series[: stop - start]) * sign
        rows = slice(start, start + len(series))
        worse = series < worst[rows]
        worst[rows][worse], whose[rows][worse] = series[worse], actor.id
        if least_at >= 0:
            nearest.append(Extreme(least, (start + least_at) / RATE, actor.id))
        pet, pet_at = encroachment(*pair(actor, stop))
        if pet > 0 and not (collision and collision.actor == actor.id):
            pets.append(Extreme(pet, (start + pet_at) / RATE, actor.id))

    def extreme(column: int) -> Extreme | None:
        step = int(worst[:, column].argmin())
        value = float(worst[step, column] * sign[column])
        return Extreme(value, step / RATE, int(whose[step, column])) if math.isfinite(value) else None

    touch = collision and Extreme(0.0, collision.time, collision.actor)
    ttc = touch or extreme(TTC)
    return Criticality(
        collision,
        touch or min(nearest, key=lambda each: each.value, default=extreme(DISTANCE)),
        ttc,
        extreme(THW),
        Extreme(HARDEST, collision.time, collision.actor) if collision else extreme(DRAC),
        min(pets, key=lambda each: each.value, default=None),
        ttc and _first_sight(scene, ttc, met[ttc.actor][0][:, TTC]),
        flags(scene),
        np.where(np.isfinite(worst), worst * sign, np.nan),
    )


def _bounded(series: np.ndarray) -> np.ndarray:
    series = series.copy()
    series[series[:, TTC] > HORIZON, TTC] = np.nan
    series[series[:, THW] > HORIZON, THW] = np.nan
    series[:, DRAC] = np.minimum(series[:, DRAC], HARDEST)
    return series


def _first_sight(scene: Scene, critical: Extreme, ttc: np.ndarray) -> Extreme | None:
    """None if the actor is in sight from beyond the horizon. One that stays hidden gets the least TTC itself."""
    actor, stop = scene.actors[critical.actor], math.floor(critical.time * RATE + 1e-9) + 1
    start = max(stop - _LOOK_BACK, actor.track.start)
    others = (a for a in scene.actors.values() if a.id not in (EGO, actor.id))
    actors = [scene.ego, actor, *(a for a in others if a.track.start < stop and a.track.stop > start)]
    poses, sizes = np.array([a.track.during(start, stop) for a in actors]), np.array([a.size for a in actors])
    ttc = ttc[start - actor.track.start : stop - actor.track.start]
    for row in np.flatnonzero(np.isfinite(ttc)).tolist():
        if visible(scene.background, poses[:, row], sizes, 1):
            first = _seen_in_the_turn(scene, poses, sizes, row)
            seconds = float(ttc[row]) + (row - first) / RATE
            return Extreme(seconds, (start + first) / RATE, actor.id) if seconds <= HORIZON else None
    return critical


def _seen_in_the_turn(scene: Scene, poses: np.ndarray, sizes: np.ndarray, row: int) -> int:
    """The row since which the actor has been in view and on its way, if a turn kept the TTC undefined until `row`."""
    turned = np.abs(wrap(poses[:2, row, 3] - poses[:2, max(row - _TURN_STEPS, 0) : row + 1, 3].T))
    if not (turned > _TURNS).any():
        return row
    moved = np.hypot(*np.diff(poses[1, : row + 1, :2], axis=0).T)
    while row and moved[row - 1] >= moved[-1] / 4 and visible(scene.background, poses[:, row - 1], sizes, 1):
        row -= 1
    return row
