"""The repair by rule of decoded ground: a vote among neighbouring columns that closes holes and smooths kerbs."""

import numpy as np
from scipy import ndimage

from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.background import is_ground
from lw_core.scene.classes import FREE, GROUND, ROAD, Label
from lw_core.voxels.object_shapes import HEADROOM
from lw_core.voxels.paving import Paving

FLOORS = np.array([*GROUND, Label.MANMADE], np.uint8)
SPREAD = 1.6
"""In columns."""
LEAST_ISLAND = 120
"""In columns: about 20 m²."""


def repaired(labels: np.ndarray, paved: np.ndarray) -> np.ndarray:
    """Level `labels` (X, Y, 16) with one smooth layer of ground over every `paved` column, and a clear road."""
    floor = labels[:, :, GROUND_LAYER]
    votes = ndimage.gaussian_filter(
        (floor == FLOORS[:, None, None]).astype(np.float32), SPREAD, axes=(1, 2), truncate=3
    )
    floor = np.where(votes.sum(0) > np.where(paved, 0.02, 0.4), FLOORS[votes.argmax(0)], np.uint8(FREE))
    if (paved & (floor == FREE)).any() and (floor != FREE).any():
        nearest = ndimage.distance_transform_edt(floor == FREE, return_distances=False, return_indices=True)
        floor = np.where(paved, floor[tuple(nearest)], floor)
    floor = _without_specks(_without_specks(floor, floor != ROAD), floor == ROAD)
    labels = np.where(is_ground(labels), np.uint8(FREE), labels)
    labels[:, :, :GROUND_LAYER] = FREE
    labels[:, :, GROUND_LAYER] = floor
    labels[floor == ROAD, GROUND_LAYER + 1 : GROUND_LAYER + 1 + HEADROOM] = FREE
    return labels


def on_network(labels: np.ndarray, roads: Paving, exact: bool, paved: np.ndarray) -> np.ndarray:
    """Level `labels` with the network's own surfaces. If it is `exact`, no other road or sidewalk is left."""
    labels = labels.copy()
    floor = labels[:, :, GROUND_LAYER]
    if exact:
        floor[paved & np.isin(floor, (ROAD, Label.SIDEWALK))] = Label.TERRAIN
    floor[roads.paved] = roads.label[roads.paved]
    labels[roads.label == ROAD, GROUND_LAYER + 1 : GROUND_LAYER + 1 + HEADROOM] = FREE
    return labels


def _without_specks(floor: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Small enclosed pieces of `part` take the class that surrounds them."""
    pieces, count = ndimage.label(part)
    small = np.bincount(pieces.ravel(), minlength=count + 1) < LEAST_ISLAND
    small[np.r_[0, pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1]]] = False
    if not small.any():
        return floor
    return floor[tuple(ndimage.distance_transform_edt(small[pieces], return_distances=False, return_indices=True))]
