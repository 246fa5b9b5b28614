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
    return _with_room(table, standing[standing[:, KIND] == _BUILDING], land.low, land.blocked, gap)


@numba.njit(cache=True, nogil=True)
def _with_room(table: np.ndarray, built: np.ndarray, low: np.ndarray, blocked: np.ndarray, gap: float) -> np.ndarray:
    fits, count = np.zeros(len(table), np.bool_), len(built)
    built = np.concatenate((built, table))
    for n, row in enumerate(table):
        columns = spans(row, low)
        columns = columns[columns[:, 2] <= 0]
        fits[n] = _on_open_ground(columns, blocked) and _apart(row, columns, low, built[:count], gap)
        if fits[n] and row[KIND] == _BUILDING:
            built[count] = row
            count += 1
    return fits


@numba.njit(cache=True, nogil=True)
def _on_open_ground(columns: np.ndarray, blocked: np.ndarray) -> bool:
    """Beyond the land's rim, the ground is taken to go on as it is there."""
    for i, j, _, _ in columns:
        if blocked[min(max(i, 0), blocked.shape[0] - 1), min(max(j, 0), blocked.shape[1] - 1)]:
            return False
    return True


@numba.njit(cache=True, nogil=True)
def _apart(row: np.ndarray, columns: np.ndarray, low: np.ndarray, built: np.ndarray, gap: float) -> bool:
    least = gap if row[KIND] == _BUILDING else _CROWN * row[WIDTH] if row[KIND] == _TREE else VOXEL / 2
    for other in built:
        reach = (np.hypot(row[LENGTH], row[WIDTH]) + np.hypot(other[LENGTH], other[WIDTH])) / 2 + least
        if np.hypot(row[X] - other[X], row[Y] - other[Y]) < reach:
            cos, sin = np.cos(other[YAW]), np.sin(other[YAW])
            for i, j, _, _ in columns:
                if distance_to_box(other, cos, sin, low[0] + (i + 0.5) * VOXEL, low[1] + (j + 0.5) * VOXEL) < least:
                    return False
    return True
