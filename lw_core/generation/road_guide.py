"""Guidance by rule for G_L's first steps: a road that reaches new ground runs on into it, at about its width.

Without it, small errors add up from window to window, until the road narrows or curls into a dead end.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lw_core.models import layout
from lw_core.scene.classes import GROUND, ROAD
from lw_core.scene.lattice import CELL, voxel_centre
from lw_core.scene.track import turned, wrap

UNTIL = 0.2
"""The flow time at which guidance ends. What follows is the network's alone."""
NARROWEST = 2.7
"""In cells."""
_AMOUNTS = [4 * layout.SLOT[label] for label in GROUND]
_ROAD = 4 * layout.SLOT[ROAD]
_DEPTH = 4


class Guide(NamedTuple):
    target: np.ndarray  # (X, Y, layout.CHANNELS)
    weight: np.ndarray  # the same shape: how far each prediction is moved to the target

    @property
    def road(self) -> np.ndarray:
        """(X, Y) bool: the cells that should come out as road."""
        return (self.weight[..., _ROAD] > 0.5) & (self.target[..., _ROAD] > 0.8 * layout.FULL_ROAD)


def road_guide(given: np.ndarray, known: np.ndarray, first: tuple[int, int], rng: np.random.Generator) -> Guide:
    """For the cells `given`, which are real where they are `known`."""
    guide = Guide(np.zeros_like(given), np.zeros_like(given))
    road = known & (given[..., _ROAD] > 0.45 * layout.FULL_ROAD)
    front = road & ndimage.binary_dilation(~known)
    # Two carriageways and their median are one road.
    groups, count = ndimage.label(ndimage.binary_dilation(front, iterations=1), np.ones((3, 3)))
    cells = np.moveaxis(np.indices(known.shape), 0, -1)
    for group in range(1, count + 1):
        mouth = front & (groups == group)
        behind = ndimage.binary_dilation(mouth, np.ones((3, 3)), _DEPTH - 1, mask=road)
        doubled = (given[behind][:, -2:] @ [1, 1j]) ** 2
        if abs(doubled.sum()) < max(0.55 * np.abs(doubled).sum(), 1.5):
            continue
        start, heading = cells[mouth].mean(0), np.angle(doubled.sum()) / 2
        heading += np.pi * (turned([1.0, 0.0], heading) @ (start - cells[behind].mean(0)) < 0)
        along, across = np.moveaxis(turned(cells - start, -heading), -1, 0)
        low, high = across[behind].min(), across[behind].max()
        if high - low > 13:
            continue
        # Roads bend away from where the scene began, so that a long drive does not run into its own past.
        x, y = voxel_centre((start + first) * CELL)
        bend = rng.choice([0, rng.normal(0, 0.02)]) + 0.012 * wrap(np.arctan2(y, x) - heading) * (np.hypot(x, y) > 120)
        bend = float(np.clip(bend, -0.03, 0.03))
        place = across - bend * np.maximum(along, 0) ** 2 / 2
        # A road that has thinned out widens again.
        width = given[behind][:, _ROAD].sum() / layout.FULL_ROAD / (np.ptp(along[behind]) + 0.7)
        stretch = 1 + (max(NARROWEST / width, 1) - 1) * np.clip(along / 3, 0, 1)
        place = (low + high) / 2 + (place - (low + high) / 2) / np.minimum(stretch, 2)
        band = ~known & (along > along[mouth].min()) & (place > low - 2.6) & (place < high + 2.6)
        source = known & (along > along[mouth].min() - _DEPTH) & (across > low - 3.5) & (across < high + 3.5)
        source &= along < along[mouth].max() + 1
        kernel = np.exp(-0.5 * ((place[band][:, None] - across[source]) / 0.25) ** 2) + 1e-30
        profile = kernel @ given[source] / kernel.sum(1, keepdims=True)
        profile[:, -2:] = turned(profile[:, -2:], bend * np.maximum(along[band], 0))
        weight = np.zeros_like(profile)
        # Beside the road the pull is weak, which leaves room for side roads.
        weight[:, [*_AMOUNTS, -2, -1]] = np.where((place[band] > low - 0.5) & (place[band] < high + 0.5), 0.8, 0.2)[
            :, None
        ]
        stronger = weight[:, _ROAD] * (1 + profile[:, _ROAD]) > guide.weight[band][:, _ROAD] * (
            1 + guide.target[band][:, _ROAD]
        )
        index = tuple(cells[band][stronger].T)
        guide.target[index], guide.weight[index] = profile[stronger], weight[stronger]
    return guide
