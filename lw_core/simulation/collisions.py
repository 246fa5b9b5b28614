"""Collisions between swept boxes, so that no speed lets two actors pass through each other between steps."""

from typing import NamedTuple

import numpy as np

from lw_core.scene.track import turned, wrap

PARTS = 4
"""A step is swept in this many parts, in each of which a box keeps one yaw."""


class Contacts(NamedTuple):
    """Arrays (K,), with a row for each pair of columns that touched during a step."""

    world: np.ndarray
    first: np.ndarray
    second: np.ndarray
    share: np.ndarray
    """How far into the step they first touched: 0 if they already did."""


def contacts(before: np.ndarray, after: np.ndarray, size: np.ndarray) -> Contacts:
    """From poses (W, A, 6) at both ends of a step, and sizes (W, A, 3). One that has just entered stands there."""
    before = np.where(np.isnan(before), after, before)
    start, end = before[..., 0] + 1j * before[..., 1], after[..., 0] + 1j * after[..., 1]
    middle, reach = (start + end) / 2, (np.hypot(size[..., 0], size[..., 1]) + np.abs(end - start)) / 2
    near = np.abs(middle[:, :, None] - middle[:, None]) < reach[:, :, None] + reach[:, None]
    world, first, second = np.nonzero(np.triu(near, 1))
    pairs = world, np.stack([first, second])
    share = first_touch(before[pairs], after[pairs], size[pairs])
    level = np.abs(np.diff(after[pairs][..., 2], axis=0)[0]) < size[pairs][..., 2].mean(0)
    hit = np.isfinite(share) & level
    return Contacts(world[hit], first[hit], second[hit], share[hit])


def first_touch(before: np.ndarray, after: np.ndarray, size: np.ndarray) -> np.ndarray:
    """(K,): the share of the step at which each pair (2, K, ...) first touches, or infinity."""
    parts = np.arange(PARTS)[:, None]
    yaw = before[:, None, :, 3] + wrap(after[..., 3] - before[..., 3])[:, None] * (parts + 0.5) / PARTS
    apart = before[1, :, :2] - before[0, :, :2]
    drift = (after[1, :, :2] - after[0, :, :2] - apart) / PARTS
    cos, sin = np.abs(np.cos(yaw[0] - yaw[1]))[..., None], np.abs(np.sin(yaw[0] - yaw[1]))[..., None]
    own, other = size[:, None, :, :2] / 2, size[::-1, None, :, :2] / 2
    # On each of the two boxes' four axes, the boxes overlap for one interval of time.
    room = own + other * cos + other[..., ::-1] * sin
    offset, rate = turned(apart + parts[..., None] * drift, -yaw), turned(drift, -yaw)
    rate = np.where(np.abs(rate) < 1e-12, 1e-12, rate)
    enter = np.maximum((-offset / rate - room / np.abs(rate)).max((0, -1)), 0)
    leave = np.minimum((-offset / rate + room / np.abs(rate)).min((0, -1)), 1)
    return np.where(enter < leave, (parts + enter) / PARTS, np.inf).min(0)
