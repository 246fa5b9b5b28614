"""The repair by rule of decoded buildings: one wall of one height around each slab, and no rubble beside it."""

import numpy as np
from scipy import ndimage

from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.background import top_layer
from lw_core.scene.classes import FREE, Label

LOWEST_WALL, HIGHEST_FENCE = 7, 5
"""In layers."""
WIDEST_POLE = 16
"""In columns, with its arm."""
_EIGHT = np.ones((3, 3), bool)


def repaired(labels: np.ndarray, paved: np.ndarray) -> np.ndarray:
    """Level `labels` (X, Y, 16), changed in the `paved` columns alone. Elsewhere a wall may lack a slab by right."""
    labels = labels.copy()
    floor, above = labels[:, :, GROUND_LAYER], labels[:, :, GROUND_LAYER + 1 :]
    built = above == np.uint8(Label.MANMADE)
    height = top_layer(built)
    # Ground that is still to come may carry a building on, so it gets no wall.
    open_ended = (floor == Label.MANMADE) | (floor == FREE)
    slab = (floor == Label.MANMADE) & (ndimage.gaussian_filter(open_ended.astype(np.float32), 2.5) > 0.42)
    slab &= ndimage.maximum_filter(ndimage.minimum_filter(slab | (floor == FREE), 5), 7)
    floor[paved & (floor == Label.MANMADE) & ~slab] = Label.TERRAIN
    wall = slab & ~ndimage.binary_erosion(slab | (floor == FREE), _EIGHT, border_value=1)

    near = ndimage.maximum_filter(slab, 5)
    pieces, count = ndimage.label((height > 0) & ~near, _EIGHT)
    footprint = np.bincount(pieces.ravel())
    grounded = np.bincount(pieces.ravel(), built[:, :, 0].ravel())
    tallest = np.zeros(count + 1, int)
    np.maximum.at(tallest, pieces[pieces > 0], height[pieces > 0])
    pole = (tallest > HIGHEST_FENCE) & (footprint <= WIDEST_POLE) & (grounded > 0) & (grounded <= 3)
    fence = (tallest <= HIGHEST_FENCE) & (grounded >= 10)
    above[built & (paved & (near | ~(pole | fence)[pieces]))[..., None]] = FREE

    houses, count = ndimage.label(slab)
    decoded = ndimage.maximum_filter(height, 3)
    for house in range(1, count + 1):
        own = wall & (houses == house)
        if own.any():
            above[own & paved, : max(int(np.median(decoded[own])), LOWEST_WALL)] = Label.MANMADE
    return labels
