"""How an actor is moving, from the last second of a track that may be as noisy as a tracker's."""

from typing import NamedTuple

import numpy as np

from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned, wrap

WINDOWS = (4, 6, 10)
"""Steps over which a line is fitted to the speeds. The surest fit counts most."""
STANDING = 0.4
"""A recorded speed below this, in m/s, is a tracker's jitter."""
_LOITERING, _STROLLING = 0.3, 0.75
"""In m/s, of a pedestrian."""
_STEPS_A_JITTER = 15.0
"""The steps of a walk that are averaged for each m/s of jitter."""
_FACING = 0.4
"""The share by which a walk turns towards its box's heading, if that is within as many radians."""
_SLIP = 0.1
"""The furthest, in radians, that a course is taken to differ from the box's heading."""


class Kinematics(NamedTuple):
    course: float
    speed: float
    acceleration: float
    turn_rate: float


def kinematics(poses: np.ndarray, walks: bool) -> Kinematics | None:
    """From x, y and yaw (T, 3) up to now, NaN where absent. Acceleration and turn rate are NaN if that is too short."""
    poses = poses[-1 - WINDOWS[-1] :]
    poses = poses[np.flatnonzero(np.r_[True, np.isnan(poses[:, 0])])[-1] :]
    if len(poses) < 2:
        return None
    yaw, moves = np.unwrap(poses[:, 2]), np.diff(poses[:, :2], axis=0) * RATE
    along = turned(moves, -(yaw[1:] + yaw[:-1]) / 2)
    slip = float(np.arctan2(*along[-3:].sum(0)[::-1]))
    # Jitter across a standing box is no speed, but a pedestrian's box often faces away from the walk.
    walk = float(np.arctan2(*moves[-WINDOWS[0] :].sum(0)[::-1]))
    speeds = moves @ turned([1.0, 0.0], walk) if walks else along[:, 0]
    if len(speeds) < WINDOWS[0]:
        return Kinematics(poses[-1, 2], max(speeds[-1], 0.0), np.nan, np.nan)
    fits = np.array([_fit(speeds[-steps:]) for steps in WINDOWS if steps <= len(speeds)])
    speed, acceleration = np.average(fits[:, :2], 0, fits[:, 2] ** -2)
    course = walk if walks and speed > STANDING else poses[-1, 2] + np.clip(slip, -_SLIP, _SLIP) * (speed > 1.5)
    turn_rate = wrap(yaw[-1] - yaw[-WINDOWS[0] - 1]) * RATE / WINDOWS[0]
    return Kinematics(float(course), max(float(speed), 0.0), float(acceleration), float(turn_rate))


def past_speeds(poses: np.ndarray, speed: float) -> np.ndarray:
    """The forward speed over each step of the last second, or NaN. `speed` serves if it stands or has no past."""
    speeds, yaw = np.full(RATE, np.nan), poses[-RATE - 1 :, 2]
    if len(yaw) > 1:
        moves = np.diff(poses[-RATE - 1 :, :2], axis=0) * RATE
        speeds[1 - len(yaw) :] = turned(moves, -yaw[1:] + wrap(np.diff(yaw)) / 2)[:, 0] * (speed > 0)
    speeds[-1] = np.nan_to_num(speeds[-1], nan=speed)
    return speeds


def stride(poses: np.ndarray) -> tuple[float, float]:
    """A pedestrian's course and speed, from the last steps of a smooth track and from more of a ragged one."""
    moves = np.diff(poses[:, :2], axis=0) * RATE
    moves = moves[np.isfinite(moves[:, 0])]
    jitter = np.sqrt(np.square(np.diff(moves, 2, axis=0)).sum() / max(len(moves) - 2, 1))
    weights = (1 - 1 / (1 + min(_STEPS_A_JITTER * jitter, RATE))) ** np.arange(len(moves))[::-1]
    x, y = np.average(moves, 0, weights)
    speed, course = float(np.hypot(x, y)), float(np.arctan2(y, x))
    if speed < _LOITERING:
        return poses[-1, 2], 0.0
    # Steps sway from side to side, and the box's heading does not. Whoever is slow tends to stop.
    facing = float(wrap(poses[-1, 2] - course))
    return course + _FACING * facing * (abs(facing) < _FACING), speed * min(speed / _STROLLING, 1.0)


def _fit(speeds: np.ndarray) -> tuple[float, float, float]:
    """The speed now, the acceleration, and the variance of that, which draws it towards 0."""
    seconds = (np.arange(-len(speeds), 0) + 0.5) / RATE
    centred, mean = seconds - seconds.mean(), speeds.mean()
    slope = centred @ speeds / (centred @ centred)
    scatter = np.square(speeds - mean - slope * centred).sum() / (len(speeds) - 2)
    # A longer window lags, and no vehicle gains speed as a track does that its filter has only just picked up.
    variance = 3 * scatter / (centred @ centred) + (0.03 * len(speeds)) ** 2 + max(slope - 2.5, 0) ** 2
    trusted = slope / (1 + variance)
    return mean - (slope + trusted) / 2 * seconds.mean(), trusted, variance
