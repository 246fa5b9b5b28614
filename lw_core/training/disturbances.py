"""What the roaming network is shown besides SUMO's clean traffic: moments and futures that are changed by rule."""

import numpy as np

from lw_core.models import roaming_inputs
from lw_core.models.roaming import KNOTS
from lw_core.models.roaming_inputs import ACCELERATION, LENGTH, SPEED, TURN_RATE, WALKS, YAW
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned

_IN_THE_WAY = {
    Label.CAR: 0.42,
    Label.PEDESTRIAN: 0.38,
    Label.TRUCK: 0.07,
    Label.BARRIER: 0.06,
    Label.TRAFFIC_CONE: 0.07,
}


def confront(me: np.ndarray, ahead: np.ndarray, chosen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Put something in the way of chosen vehicles, and brake their paths for it, in place. Returns its state, or NaN.

    It stands there, or crosses as they arrive. The corpus has too few such moments to outweigh going on as before.
    """
    count, seconds, speed = len(me), KNOTS / RATE, me[:, SPEED]
    path = np.concatenate([me[:, None, :2], ahead], 1)
    travelled = np.linalg.norm(np.diff(path, axis=1, prepend=path[:, :1]), axis=2).cumsum(1)
    labels = rng.choice(list(_IN_THE_WAY), count, p=list(_IN_THE_WAY.values()))
    sizes = np.array([TYPICAL_SIZE[label][:2] for label in labels]) * rng.uniform(0.9, 1.15, (count, 1))
    crosses = rng.random(count) < np.select([labels == Label.PEDESTRIAN, labels == Label.CAR], [0.75, 0.35])
    distance = travelled[:, -1] * rng.uniform(0.15, 1, count)
    room = distance - (me[:, LENGTH] + np.where(crosses, sizes[:, 1], sizes[:, 0])) / 2 - 2
    braking = speed**2 / (2 * np.maximum(room, 1e-3))
    rows = np.flatnonzero(chosen & (me[:, WALKS] == 0) & (speed > 1) & (braking < 7.5))
    poses = np.full((count, 3), np.nan)
    for n in rows:
        until = np.minimum(seconds, speed[n] / braking[n])
        braked = np.minimum(speed[n] * until - braking[n] * until**2 / 2, travelled[n, 1:])
        places = np.column_stack(
            [np.interp([*braked, distance[n], distance[n] - 1], travelled[n], x) for x in path[n].T]
        )
        ahead[n], poses[n] = places[:-2], (*places[-2], np.arctan2(*(places[-2] - places[-1])[::-1]))
    pace = crosses * np.where(labels == Label.PEDESTRIAN, rng.uniform(0.8, 2.2, count), rng.uniform(2, 10, count))
    poses[:, :2] += turned([0.0, 1.0], poses[:, 2]) * rng.uniform(-0.8, 0.8, (count, 1))
    poses[:, 2] += crosses * rng.choice([-1, 1], count) * np.pi / 2 + rng.normal(0, 0.08 + 0.2 * crosses)
    way = turned([1.0, 0.0], poses[:, 2]) * pace[:, None]
    poses[:, :2] -= way * (distance / np.maximum(speed, 1) + rng.uniform(-0.9, 0.3, count))[:, None]
    hazards = roaming_inputs.actor_states(poses, sizes, labels)
    hazards[:, SPEED], hazards[:, roaming_inputs.LATER_X : roaming_inputs.WAITED] = (
        pace,
        poses[:, :2] + way * roaming_inputs.LATER / RATE,
    )
    hazards[~crosses & (rng.random(count) < 0.5), roaming_inputs.FIXED] = 1
    reacting = rows[(rng.random(len(rows)) < 0.6) & np.isfinite(me[rows, TURN_RATE])]
    me[reacting, ACCELERATION] = -braking[reacting] * rng.uniform(0.3, 1.1, len(reacting))
    return hazards


def nudge(
    me: np.ndarray, ahead: np.ndarray, free: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Move states off their path in place. Returns the way back to it (N, knots, 2) in their new frames, and for
    a few that are `free` the state of a parked car that they now stand behind.

    SUMO never strays from a lane's middle, so without this nothing would teach the model to recover or to pull out.
    """
    strength = rng.choice([0.0, 1.0, 3.0], len(me), p=[0.3, 0.58, 0.12])
    aside, turn = rng.normal(0, 0.25, len(me)) * strength, rng.normal(0, 0.03, len(me)) * strength
    turn *= np.where(me[:, WALKS], 6, np.minimum(1.5, 12 / (me[:, SPEED] + 1)))
    path = turned(ahead - me[:, None, :2], -me[:, None, YAW])
    travelled = np.linalg.norm(np.diff(path, axis=1, prepend=0), axis=2).cumsum(1)
    span = np.where(me[:, WALKS], 1.5, 7 + 1.8 * me[:, SPEED])[:, None]
    lead = 8 + me[:, LENGTH] / 2 + me[:, SPEED] * rng.uniform(0.7, 2.5, len(me)) + rng.uniform(0, 6, len(me))
    straight = np.abs(path[:, -1, 1]) < 1.5
    behind = free & (rng.random(len(me)) < 0.14) & (me[:, WALKS] == 0) & straight & (travelled[:, -1] > 5)
    clear = me[:, roaming_inputs.WIDTH] / 2 + rng.uniform(1.4, 2.0, len(me))
    aside = np.where(behind, -clear * rng.uniform(0.35, 1.05, len(me)), aside)
    span = np.where(behind[:, None], np.minimum(span * 1.3, lead[:, None] - 2), span)
    place = me[:, :2] + turned(np.column_stack([lead, -clear]), me[:, YAW])
    poses = np.where(behind[:, None], np.column_stack([place, me[:, YAW]]), np.nan)
    blockers = roaming_inputs.actor_states(
        poses, rng.normal([4.6, 1.9], 0.15, (len(me), 2)), np.full(len(me), Label.CAR)
    )
    blockers[:, [SPEED, roaming_inputs.FIXED]] = 0, 1
    u = np.minimum(travelled / span, 1)
    path[..., 1] += aside[:, None] * (2 * u**3 - 3 * u**2) + turn[:, None] * span * u * (1 - u) ** 2
    me[:, :2] += turned([0.0, 1.0], me[:, YAW]) * aside[:, None]
    me[:, YAW] += turn
    return turned(path, -turn[:, None]), blockers


def hide(ground: np.ndarray, walks: np.ndarray, rng: np.random.Generator) -> None:
    """Give views (N, points, channels) a scene's edge, LiDAR's shadows and ragged kerbs, and no lane directions."""
    count = len(ground)
    ground[rng.random(count) < 0.45, :, 3:] = 0
    scale = np.where(walks, roaming_inputs.WALKER_SCALE, 1)[:, None]
    beyond = scale * (turned([1.0, 0.0], rng.normal(0, 0.6, count)) @ roaming_inputs.POINTS.T)
    hidden = beyond > np.where(rng.random(count) < 0.4, rng.uniform(-15, 55, count), np.inf)[:, None]
    real = np.flatnonzero(rng.random(count) < 0.25)
    aside = scale[real] * roaming_inputs.POINTS[:, 1]
    hidden[real] |= (aside > rng.uniform(3, 25, (len(real), 1))) | (aside < -rng.uniform(3, 25, (len(real), 1)))
    hidden[real] |= rng.random(aside.shape) < rng.uniform(0, 0.3, (len(real), 1))
    ground[real, :, 1] += rng.normal(0, 0.05, aside.shape)
    ground[real[::2], :, 2] *= walks[real[::2], None]
    ground *= ~hidden[..., None]
