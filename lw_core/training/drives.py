"""A town's traffic as G_M learns from it: every actor's state at every step, and which moments are worth learning."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lw_core.models import roaming_inputs
from lw_core.models.patches import GROUND_LAYER
from lw_core.models.roaming import KNOTS
from lw_core.scene.boxes import separation
from lw_core.scene.classes import Label
from lw_core.scene.lattice import CELL, RATE, VOXEL
from lw_core.scene.track import turned, wrap
from lw_core.training.corpus.town import Town
from lw_core.training.windows import cell_flow

HORIZON = int(KNOTS[-1])


@dataclass(frozen=True, eq=False)
class Drives:
    road: np.ndarray
    states: np.ndarray  # (T, A, roaming_inputs.STATE)
    parked: np.ndarray  # (A,) bool
    signals: bool
    odds: np.ndarray  # (T * A,) the running sum of each moment's chance of being drawn


def drives_of(town: Town) -> Drives:
    flow = cell_flow(town.flow).astype(np.float32).repeat(CELL, 0).repeat(CELL, 1)
    road = roaming_inputs.road_map(town.labels[:, :, GROUND_LAYER], np.zeros(flow.shape, bool), flow)
    states = roaming_inputs.actor_states(town.poses, town.sizes, town.classes)
    step = np.linalg.norm(np.diff(town.poses[..., :2], axis=0, append=np.nan), axis=2) * RATE
    speed = np.where(np.isnan(before := np.roll(step, 1, 0)), step, (step + before) / 2)
    states[..., roaming_inputs.SPEED] = speed
    states[3:, :, roaming_inputs.ACCELERATION] = (speed[3:] - speed[:-3]) * RATE / 3
    states[3:, :, roaming_inputs.TURN_RATE] = wrap(town.poses[3:, :, 2] - town.poses[:-3, :, 2]) * RATE / 3
    states[: -roaming_inputs.LATER, :, roaming_inputs.LATER_X : roaming_inputs.WAITED] = town.poses[
        roaming_inputs.LATER :, :, :2
    ]
    states[..., roaming_inputs.FIXED] = np.maximum(states[..., roaming_inputs.FIXED], town.parked)
    return Drives(road, states, town.parked, bool(town.signals), np.cumsum(_odds(town, speed, road)))


def _odds(town: Town, speed: np.ndarray, road: np.ndarray) -> np.ndarray:
    """(T, A): waiting and walking are common and easy, so braking, starting and turning are drawn more often.

    The odds go mostly by what an actor is doing already. Going by what it does next would teach G_M to overdo that.
    """
    poses, walks = town.poses, town.classes == Label.PEDESTRIAN
    later = np.roll(speed, -15, 0)
    turn = np.abs(wrap(np.roll(poses[..., 2], -25, 0) - poses[..., 2]))
    turning, changing = wrap(poses[..., 2] - np.roll(poses[..., 2], 5, 0)), speed - np.roll(speed, 5, 0)
    odds = 1 + np.minimum(np.abs(changing), 1) + np.minimum(np.abs(turning) * 8, 1.5) + 3 * (later - speed < -4.5)
    odds *= np.clip(speed / 9, 1, 2)
    waits = (speed < 0.3) & (town.signals | (later < 0.3))
    odds *= np.where(walks, 0.2, np.where(waits, np.where(town.parked, 0.05, 0.3), 1))
    column = np.nan_to_num(poses[..., :2] / VOXEL, nan=-1).astype(int)
    inside = ((column >= 0) & (column < road.shape[:2])).all(2)
    edge = road[(*np.moveaxis(column * inside[..., None], 2, 0), roaming_inputs.EDGE)]
    faulty = ~inside | np.isnan(speed) | (edge < 0) & ~walks | _overlapping(town)
    faulty |= (np.abs(np.diff(speed, axis=0, append=np.nan)) > 1.1) | (turn > 2.4) & ~walks
    faulty[-1] = True
    spoilt = ndimage.maximum_filter1d(faulty, HORIZON + 1, 0, mode="nearest", origin=-(HORIZON // 2))
    for hazard in np.flatnonzero(town.scripted):
        # Nobody can foresee that an obstacle will appear or vanish, so the moments before either teach nothing true.
        steps = np.flatnonzero(np.isfinite(poses[:, hazard, 0]))
        for step in steps[[0]] if np.ptp(poses[steps, hazard, :2], axis=0).any() else steps[[0, -1]]:
            before = slice(max(step - HORIZON + 5, 0), step)
            offset = turned(poses[step, hazard, :2] - poses[before, :, :2], -poses[before, :, 2])
            reach = 25 + 5 * speed[before]
            spoilt[before] |= (
                (offset[..., 0] > 0) & (offset[..., 0] < reach) & (np.abs(offset[..., 1]) < 3 + reach / 15)
            )
    return np.where(spoilt | town.scripted, 0, np.nan_to_num(odds))


def _overlapping(town: Town) -> np.ndarray:
    """(T, A): SUMO lets some boxes pass through one another."""
    hit = np.zeros(town.poses.shape[:2], bool)
    for step in range(0, len(town.poses), 4):
        boxes = np.column_stack([town.poses[step], town.sizes[:, :2]])
        place = boxes[:, 0] + 1j * boxes[:, 1]
        a, b = np.nonzero(np.triu(np.abs(place[:, None] - place) < 10, 1))
        walkers = (town.classes[a] == Label.PEDESTRIAN) & (town.classes[b] == Label.PEDESTRIAN)
        touch = separation(boxes[a], boxes[b]) < np.where(walkers, -0.35, 0)
        hit[step, a[touch]] = hit[step, b[touch]] = True
    return hit
