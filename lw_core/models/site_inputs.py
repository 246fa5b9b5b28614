"""What G_L sees from a site, in that site's frame: the roads, the room that is left, and the objects nearby."""

from typing import NamedTuple

import numba
import numpy as np

from lw_core.models.sites import COARSE, TURNS, Land, Row, Sites
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import VOXEL
from lw_core.scene.objects import HEIGHT, KIND, LENGTH, WIDTH, YAW, Kind, X, Y
from lw_core.scene.scene import SETTINGS

_FAR = np.array([(x, y) for x in (-17, -12, -8, -4, 0, 4, 8, 12, 17) for y in (-9, -4, 1, 4, 8, 13, 19, 26)], float)
_CLOSE = np.array([(x, y) for x in (-2, 0, 2) for y in (-3, -1, 0.5, 1.1, 2)], float)
_GROUPS = (
    (Kind.BUILDING,),
    (Kind.TREE, Kind.BUSH),
    (Kind.HEDGE, Kind.WALL, Kind.FENCE, Kind.GUARD_RAIL),
    (Kind.POLE,),
    (Kind.SIGN, Kind.BIN, Kind.BARRIER, Kind.CONE),
)
"""A site sees the nearest object of each group ahead of it, and the nearest behind."""
_GROUP, _MEMBER = np.array(
    [next((n, group.index(kind)) for n, group in enumerate(_GROUPS) if kind in group) for kind in Kind]
).T.copy()
_NEIGHBOUR, _NEIGHBOURS = 12, 2 * len(_GROUPS)
_SIGHT, _MOST_ROOM = 45.0, 8.0
_BUILDING, _ROAD = int(Kind.BUILDING), int(ROAD)


class Style(NamedTuple):
    """How a place differs from others of its setting. Each is from 0 to 1."""

    built: float
    planted: float
    setback: float


_OWN = len(Row) + TURNS + len(SETTINGS) + len(Style._fields) + 3
INPUTS = _OWN + 2 * len(_FAR) + 2 * len(_CLOSE) + _NEIGHBOURS * _NEIGHBOUR


def site_inputs(land: Land, sites: Sites, setting: np.ndarray, style: Style, standing: np.ndarray) -> np.ndarray:
    """(N, INPUTS). `setting` (N,) indexes SETTINGS, and `standing` is the table of the objects that are there."""
    inputs, each = np.zeros((len(sites), INPUTS), np.float32), np.arange(len(sites))
    for column in (sites.row, len(Row) + sites.turn, len(Row) + TURNS + setting):
        inputs[each, column] = 2.0
    inputs[:, _OWN - 6 : _OWN - 3] = 4 * np.array(style) - 2
    inputs[:, _OWN - 3] = 3 * land.thicket_at(sites.pose[:, :2])
    inputs[:, _OWN - 2] = np.minimum(sites.span, 5.0) - 3.5
    _look(inputs[:, _OWN - 1 :], sites.pose, land.low, land.label, land.blocked, land.room, standing)
    return inputs


@numba.njit(cache=True, nogil=True, fastmath=True)
def distance_to_box(row: np.ndarray, cos: float, sin: float, x: float, y: float) -> float:
    """From a point to an object's footprint, given the cosine and sine of its yaw."""
    dx, dy = x - row[X], y - row[Y]
    along, aside = abs(cos * dx + sin * dy) - row[LENGTH] / 2, abs(cos * dy - sin * dx) - row[WIDTH] / 2
    return np.sqrt(max(along, 0.0) ** 2 + max(aside, 0.0) ** 2) + min(max(along, aside), 0.0)


@numba.njit(cache=True, nogil=True)
def _at(raster: np.ndarray, x: float, y: float, side: float) -> float:
    return raster[min(max(int(x / side), 0), raster.shape[0] - 1), min(max(int(y / side), 0), raster.shape[1] - 1)]


@numba.njit(cache=True, nogil=True)
def _look(
    out: np.ndarray,
    poses: np.ndarray,
    low: np.ndarray,
    label: np.ndarray,
    blocked: np.ndarray,
    room: np.ndarray,
    standing: np.ndarray,
) -> None:
    facing_x, facing_y = np.cos(standing[:, YAW]), np.sin(standing[:, YAW])
    for n in range(len(poses)):
        x, y, cos, sin = poses[n, 0], poses[n, 1], np.cos(poses[n, 2]), np.sin(poses[n, 2])
        to_road, to_building = out[n, 1 : 1 + len(_FAR)], out[n, 1 + len(_FAR) : 1 + 2 * len(_FAR)]
        close, neighbours = out[n, 1 + 2 * len(_FAR) :], out[n, -_NEIGHBOURS * _NEIGHBOUR :]
        far_x, far_y = x + cos * _FAR[:, 0] - sin * _FAR[:, 1], y + sin * _FAR[:, 0] + cos * _FAR[:, 1]
        out[n, 0] = min(_at(room, x - low[0], y - low[1], COARSE * VOXEL), 32.0) / 8
        for k in range(len(_FAR)):
            to_road[k] = max(1 - _at(room, far_x[k] - low[0], far_y[k] - low[1], COARSE * VOXEL) / _MOST_ROOM, 0.0)
        for k, (along, aside) in enumerate(_CLOSE):
            at_x, at_y = x + cos * along - sin * aside - low[0], y + sin * along + cos * aside - low[1]
            close[2 * k], close[2 * k + 1] = _at(label, at_x, at_y, VOXEL) == _ROAD, _at(blocked, at_x, at_y, VOXEL)
        nearest = np.full(_NEIGHBOURS, _SIGHT)
        for m in range(len(standing)):
            row = standing[m]
            dx, dy, kind = row[X] - x, row[Y] - y, int(row[KIND])
            if dx * dx + dy * dy > _SIGHT**2:
                continue
            if kind == _BUILDING:
                for k in range(len(_FAR)):
                    gap = distance_to_box(row, facing_x[m], facing_y[m], far_x[k], far_y[k])
                    to_building[k] = max(to_building[k], 1 - gap / _MOST_ROOM)
            along, front = cos * dx + sin * dy, cos * dy - sin * dx - row[WIDTH] / 2
            slot, distance = 2 * _GROUP[kind] + (along > 0), abs(along) + 2 * abs(front)
            if distance < nearest[slot] and cos * facing_x[m] + sin * facing_y[m] > -0.3:
                nearest[slot] = distance
                own = neighbours[slot * _NEIGHBOUR : (slot + 1) * _NEIGHBOUR]
                own[:4], own[_MEMBER[kind]] = 0.0, 1.0
                own[4], own[5], own[6] = along / 12, np.tanh((abs(along) - row[LENGTH] / 2) / 6), np.tanh(front / 4)
                own[7], own[8] = front / 10, cos * facing_y[m] - sin * facing_x[m]
                own[9], own[10], own[11] = np.log(row[LENGTH]) / 2, np.log(row[WIDTH]) / 2, np.log(row[HEIGHT])
