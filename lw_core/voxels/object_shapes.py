"""The plain shape of each kind of object, drawn by rule from its box. Objects come as rows of `Objects.table`."""

import numba
import numpy as np

from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import ORIGIN, VOXEL
from lw_core.scene.objects import FORM, HEIGHT, KIND, LABELS, LENGTH, LONGEST_ARM, TALLEST_DRAWN, WIDTH, YAW, Kind, X, Y

LAYERS = round(TALLEST_DRAWN / VOXEL)
HEADROOM = 9
"""Layers that are kept clear over the road."""
LEAST_NOTCH = 0.15
"""A building lacks no smaller share of its length or width."""
WALL = 0.55
_THINNEST = 0.42
"""In metres. Anything thinner could fall between two columns."""
_BUILDING, _TREE, _BUSH, _POLE, _SIGN = map(int, (Kind.BUILDING, Kind.TREE, Kind.BUSH, Kind.POLE, Kind.SIGN))
_ROAD, _MANMADE = int(ROAD), int(Label.MANMADE)


def low_corner(corner: tuple[int, ...]) -> np.ndarray:
    """Where the columns from lattice index `corner` on begin, in metres."""
    return ORIGIN[:2] + np.array(corner[:2]) * VOXEL


@numba.njit(cache=True, nogil=True)
def _span(row: np.ndarray, along: float, aside: float, middle: bool) -> tuple[int, int]:
    """The layers above the ground that an object fills at a point in its frame. Layer -1 is a building's floor."""
    kind, top = int(row[KIND]), max(round(row[HEIGHT] / VOXEL), 1)
    half_length, half_width = max(row[LENGTH], _THINNEST) / 2, max(row[WIDTH], _THINNEST) / 2
    inside = min(half_length - abs(along), half_width - abs(aside))
    if kind == _BUILDING:
        if min(abs(row[FORM]), row[FORM + 1]) >= LEAST_NOTCH:
            past_end = half_length * (1 - 2 * abs(row[FORM])) - along * np.sign(row[FORM])
            inside = min(inside, max(past_end, aside + half_width * (1 - 2 * row[FORM + 1])))
        return (0, 0) if inside < 0 else (-1, top if inside < WALL else 0)
    if kind in (_TREE, _BUSH):
        rise = np.sqrt(max(1 - (along / half_length) ** 2 - (aside / half_width) ** 2, 0.0))
        if kind == _BUSH:
            return 0, max(round(top * rise), int(middle))
        return 0 if middle else round(top * (0.74 - 0.26 * rise)), round(top * (0.74 + 0.26 * rise))
    if middle:
        return 0, top
    if kind == _POLE and abs(along) < _THINNEST / 2 and 0 < -aside < row[FORM] * LONGEST_ARM and inside < 0:
        return top - 1, top
    if inside < 0 or (kind == _POLE and max(row[LENGTH], row[WIDTH]) < _THINNEST):
        return 0, 0
    return max(top - 2, 0) if kind == _SIGN else 0, top


@numba.njit(cache=True, nogil=True)
def spans(row: np.ndarray, low: np.ndarray) -> np.ndarray:
    """(N, 4): each column that an object has voxels in, counted from `low`, and their first and last layer plus one."""
    cos, sin = np.cos(row[YAW]), np.sin(row[YAW])
    x, y = (row[X] - low[0]) / VOXEL, (row[Y] - low[1]) / VOXEL
    width = row[WIDTH] + 2 * LONGEST_ARM * (row[KIND] == _POLE)
    reach_x = int((abs(cos) * row[LENGTH] + abs(sin) * width) / 2 / VOXEL) + 2
    reach_y = int((abs(sin) * row[LENGTH] + abs(cos) * width) / 2 / VOXEL) + 2
    # Rounding first makes the middle column the same from whichever corner it is counted.
    own_i, own_j = int(np.floor(x + 1e-6)), int(np.floor(y + 1e-6))
    found, count = np.empty(((2 * reach_x + 1) * (2 * reach_y + 1), 4), np.int64), 0
    for i in range(own_i - reach_x, own_i + reach_x + 1):
        for j in range(own_j - reach_y, own_j + reach_y + 1):
            dx, dy = (i + 0.5 - x) * VOXEL + 1e-6, (j + 0.5 - y) * VOXEL + 1e-6
            bottom, top = _span(row, cos * dx + sin * dy, cos * dy - sin * dx, i == own_i and j == own_j)
            if bottom < min(top, LAYERS):
                found[count, 0], found[count, 1], found[count, 2], found[count, 3] = i, j, bottom, min(top, LAYERS)
                count += 1
    return found[:count]


@numba.njit(cache=True, nogil=True)
def touches(table: np.ndarray, low: np.ndarray, mask: np.ndarray, below: int = LAYERS) -> np.ndarray:
    """Whether each object has a voxel under layer `below` in a column of `mask` (X, Y)."""
    found = np.zeros(len(table), np.bool_)
    for n in range(len(table)):
        for i, j, bottom, _ in spans(table[n], low):
            if bottom < below and 0 <= i < mask.shape[0] and 0 <= j < mask.shape[1] and mask[i, j]:
                found[n] = True
                break
    return found


@numba.njit(cache=True, nogil=True)
def draw(table: np.ndarray, low: np.ndarray, labels: np.ndarray, floor: np.ndarray) -> None:
    """Add objects to `labels` (X, Y, Z), whose ground is in layer `floor` (X, Y). Plants give way to the rest."""
    for row in table:
        label = LABELS[int(row[KIND])]
        for i, j, bottom, top in spans(row, low):
            if 0 <= i < labels.shape[0] and 0 <= j < labels.shape[1]:
                column, above = labels[i, j], floor[i, j] + 1
                # Crowns are cut back over the road, as they are for buses.
                first = max(bottom, HEADROOM) if bottom > 0 and column[above - 1] == _ROAD else bottom
                for k in range(above + first, min(above + top, len(column))):
                    if column[k] == FREE or label == _MANMADE:
                        column[k] = label
