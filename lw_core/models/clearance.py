"""Whether an object has room. The corpus places objects by this rule, and it drops G_L's few that break it."""

import numba
import numpy as np

from lw_core.models.site_inputs import distance_to_box
from lw_core.models.sites import Land
from lw_core.scene.lattice import VOXEL
from lw_core.scene.objects import KIND, LENGTH, WIDTH, YAW, Kind, X, Y
from lw_core.voxels.object_shapes import spans

_BUILDING, _TREE = int(Kind.BUILDING), int(Kind.TREE)
_CROWN = 0.4
"""A trunk keeps this share of its crown's width from a building."""


def with_room(land: Land, table: np.ndarray, standing: np.ndarray, gap: float) -> np.ndarray:
    """Which objects, taken in order, stand on no blocked column and in no building. Buildings stay `gap` m apart."""
    built = standing[standing[:, KIND] == _BUILDING]
    fits = np.arange(len(built) + len(table)) < len(built)
    _mark_with_room(np.concatenate([built, table]), fits, land.low, land.blocked, gap)
    return fits[len(built) :]


@numba.njit(cache=True, nogil=True)
def _mark_with_room(table: np.ndarray, fits: np.ndarray, low: np.ndarray, blocked: np.ndarray, gap: float) -> None:
    for n in range(len(table)):
        if fits[n]:
            continue
        row, columns = table[n], spans(table[n], low)
        least = gap if row[KIND] == _BUILDING else _CROWN * row[WIDTH] if row[KIND] == _TREE else VOXEL / 2
        fits[n] = _on_open_ground(columns, blocked)
        for m in range(n):
            if fits[n] and fits[m] and table[m, KIND] == _BUILDING:
                fits[n] = _apart(row, columns, low, table[m], least)


@numba.njit(cache=True, nogil=True)
def _on_open_ground(columns: np.ndarray, blocked: np.ndarray) -> bool:
    """Beyond the land's rim, the ground is taken to go on as it is there."""
    for i, j, bottom, _ in columns:
        if bottom <= 0 and blocked[min(max(i, 0), blocked.shape[0] - 1), min(max(j, 0), blocked.shape[1] - 1)]:
            return False
    return True


@numba.njit(cache=True, nogil=True)
def _apart(row: np.ndarray, columns: np.ndarray, low: np.ndarray, building: np.ndarray, least: float) -> bool:
    reach = (np.hypot(row[LENGTH], row[WIDTH]) + np.hypot(building[LENGTH], building[WIDTH])) / 2 + least
    if np.hypot(row[X] - building[X], row[Y] - building[Y]) < reach:
        cos, sin = np.cos(building[YAW]), np.sin(building[YAW])
        for i, j, bottom, _ in columns:
            x, y = low[0] + (i + 0.5) * VOXEL, low[1] + (j + 0.5) * VOXEL
            if bottom <= 0 and distance_to_box(building, cos, sin, x, y) < least:
                return False
    return True
