"""Whether new scenes are copies: how far each lies from the nearest window of any training town."""

from collections.abc import Iterable
from pathlib import Path

import numba
import numpy as np

from lw_core.evaluation.tables import Table
from lw_core.generation.level import Level
from lw_core.models.layout import WINDOW
from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.classes import Label
from lw_core.scene.lattice import CELL, GRID, VOXEL
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned
from lw_core.training.corpus.town import Town, town_files

_MIDDLES = np.moveaxis(np.indices((WINDOW, WINDOW)), 0, -1).reshape(-1, 2) * CELL + CELL // 2
_CROWN = 12
"""The layer in which trees are looked for."""


def memorisation(scenes: Iterable[Scene], corpus: Path, seed: int) -> Table:
    """The percentage of cells whose ground or tree differs from the nearest window's, one every 2 m of every lane.

    Held-out windows show what unseen streets score, and training windows moved by up to 1 m what copies would.
    """
    rng = np.random.default_rng(seed)
    new = np.array([_marks(Level.of(s.background, (0, 0), (WINDOW, WINDOW)).labels, _MIDDLES) for s in scenes])
    seen, copies, unseen = [], [], []
    for split in ("train", "held-out"):
        for town in (town for path in town_files(corpus, split) if (town := Town.load(path)).exemplary):
            some = town.lanes[rng.integers(len(town.lanes), size=len(new))]
            if split == "train":
                seen.append(_windows(town, town.lanes))
                copies.append(_windows(town, some + rng.uniform(-1, 1, some.shape) * [1, 1, 0]))
            else:
                unseen.append(_windows(town, some))
    sets = {"generated": new}
    for name, windows in (("held-out towns", unseen), ("copies", copies)):
        sets[name] = rng.permutation(np.concatenate(windows))[: len(new)]
    nearest = {name: np.min([_nearest(marks, town) for town in seen], 0) / WINDOW**2 for name, marks in sets.items()}
    return {
        name: {
            "nearest, least %": 100 * values.min(),
            "nearest, median %": 100 * float(np.median(values)),
            "as near as the median copy %": 100 * (values <= np.median(nearest["copies"])).mean(),
        }
        for name, values in nearest.items()
    }


def _windows(town: Town, spots: np.ndarray) -> np.ndarray:
    columns = spots[:, None, :2] / VOXEL + turned(_MIDDLES + 0.5 - GRID[0] / 2, spots[:, 2:])
    return _marks(town.labels, columns.astype(int).clip(0, np.array(town.flow.shape) - 1))


def _marks(labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
    i, j = np.moveaxis(columns, -1, 0)
    return labels[i, j, GROUND_LAYER] + np.uint8(32) * (labels[i, j, _CROWN] == Label.VEGETATION)


@numba.njit(cache=True, nogil=True)
def _nearest(marks: np.ndarray, windows: np.ndarray) -> np.ndarray:
    least = np.full(len(marks), marks.shape[1])
    for window in range(len(windows)):
        for n in range(len(marks)):
            differing = np.int16(0)
            for cell in range(marks.shape[1]):
                differing = np.int16(differing + (marks[n, cell] != windows[window, cell]))
            least[n] = min(least[n], differing)
    return least
