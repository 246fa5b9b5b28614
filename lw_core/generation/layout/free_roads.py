"""Where G_L invents the roads too, as in the paper: the choice by rule among its samples."""

import numpy as np
from scipy import ndimage

from lw_core.generation.layout.cells import laid_out
from lw_core.generation.level import Level
from lw_core.models import layout
from lw_core.models.weights import Models
from lw_core.scene.classes import ROAD
from lw_core.scene.scene import Side

TRIES = 5
"""Layouts sampled for a window at most. The first without a fault is taken, or else the one with the fewest."""
_EXITS = {"t-junction": (3,), "crossroads": (4,), "roundabout": (3, 4, 5)}
_EIGHT = np.ones((3, 3), bool)


def free_layout(
    level: Level, cells: np.ndarray, kind: str | None, side: Side, rng: np.random.Generator, models: Models
) -> Level:
    """As `laid_out`. The road should run on through the window and, in a new scene, be of that kind."""
    tried = []
    for _ in range(TRIES):
        sample = laid_out(level, cells, kind, side, rng, models)
        road = layout.cover(layout.to_cells(sample.latents, level.first, level.shape), ROAD) > 0.45
        tried.append((_new_scene_faults(road, kind) if cells.all() else _growth_faults(road, cells), sample))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda pair: pair[0])[1]


def _rim(shape: tuple[int, ...]) -> np.ndarray:
    return np.pad(np.zeros(np.array(shape) - 2, bool), 1, constant_values=True)


def _new_scene_faults(road: np.ndarray, kind: str | None) -> int:
    middle = len(road) // 2
    # Two carriageways and their median are one road.
    exits = ndimage.label(ndimage.binary_dilation(road & _rim(road.shape)) & _rim(road.shape))[1]
    return 10 * (not road[middle - 1 : middle + 2, middle].all()) + (exits not in _EXITS.get(kind or "", (2,)))


def _growth_faults(road: np.ndarray, cells: np.ndarray) -> int:
    """The roads that reach the new cells and end among them, and those that come from nowhere."""
    parts, count = ndimage.label(road & cells, _EIGHT)
    reached = np.unique(parts[ndimage.binary_dilation(road & ~cells)])
    leaving = np.unique(parts[_rim(road.shape)])
    real = np.flatnonzero(np.bincount(parts.ravel(), minlength=count + 1) > 3)
    mouths = ndimage.label(ndimage.binary_dilation(road & ~cells) & cells & ~road, _EIGHT)[0]
    cut = int((np.bincount(mouths.ravel())[1:] > 2).sum())
    return int(cut + sum(10 * (part not in leaving) + (part not in reached) for part in real if part))
