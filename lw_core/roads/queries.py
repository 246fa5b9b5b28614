"""From a place to its lane, s and t, for many places at once. `Lane.line` leads back."""

from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numpy.typing import ArrayLike

from lw_core.roads import pieces
from lw_core.roads.pieces import Pieces
from lw_core.scene.roads.network import Lane, LaneKind, Marking, RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.scene.track import wrap


class LaneIndex(NamedTuple):
    lanes: list[Lane]
    kinds: np.ndarray
    pieces: Pieces
    masks: dict[tuple[LaneKind, ...], np.ndarray]

    def of_kinds(self, kinds: tuple[LaneKind, ...]) -> np.ndarray:
        """A truth value for each lane."""
        if kinds not in self.masks:
            self.masks[kinds] = np.isin(self.kinds, list(kinds))
        return self.masks[kinds]


class Places(NamedTuple):
    """Arrays of one shape. Where no lane is within reach, `lane` is -1 and the numbers are NaN."""

    lane: np.ndarray
    """Its number in the order of `network.lanes`."""
    s: np.ndarray
    """Along the lane's centre. It is negative before the lane's start, and over its length past its end."""
    t: np.ndarray
    """To the left of the lane's centre."""
    heading: np.ndarray
    width: np.ndarray
    z: np.ndarray
    distance: np.ndarray
    """From the lane's centre line, which does not run on past its ends."""


class LanePlace(NamedTuple):
    lane: Lane
    s: float
    t: float


_indices: WeakKeyDictionary[RoadNetwork, LaneIndex] = WeakKeyDictionary()
_painted: WeakKeyDictionary[RoadNetwork, Pieces] = WeakKeyDictionary()


def lane_index(network: RoadNetwork) -> LaneIndex:
    if network not in _indices:
        lanes = list(network.lanes.values())
        filed = Pieces.of([lane.centre for lane in lanes], [lane.width for lane in lanes])
        _indices[network] = LaneIndex(lanes, np.array([lane.kind for lane in lanes], str), filed, {})
    return _indices[network]


def locate(
    network: RoadNetwork,
    points: ArrayLike,
    yaw: ArrayLike = np.nan,
    *,
    kinds: tuple[LaneKind, ...] = ("driving",),
    reach: float = 6.0,
) -> Places:
    """The nearest lane of those kinds to each point (..., 2) or (..., 3).

    Where lanes overlap, as in a junction or on a bridge, a yaw and a height tell them apart.
    """
    index, points = lane_index(network), np.asarray(points, float)
    asked = np.full((*points.shape[:-1], 4), np.nan)
    asked[..., : points.shape[-1]], asked[..., 3] = points, yaw
    flat = asked.reshape(-1, 4)
    rows, share = index.pieces.nearest(flat, reach, index.of_kinds(tuple(kinds)))
    lane, numbers = _places(index.pieces.table, index.pieces.owner, flat, rows, share)
    return Places(*(column.reshape(points.shape[:-1]) for column in (lane, *numbers)))


@numba.njit(cache=True, nogil=True)
def _places(
    table: np.ndarray, owner: np.ndarray, points: np.ndarray, rows: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's lane (N,), and the other fields of `Places` (6, N), from its nearest piece."""
    lanes, numbers = np.full(len(rows), -1), np.full((6, len(rows)), np.nan)
    for n in range(len(rows)):
        if rows[n] < 0:
            continue
        piece, share, lanes[n] = table[rows[n]], shares[n], owner[rows[n]]
        heading = np.arctan2(piece[pieces.DY], piece[pieces.DX])
        dx = points[n, 0] - (piece[pieces.X] + share * piece[pieces.DX])
        dy = points[n, 1] - (piece[pieces.Y] + share * piece[pieces.DY])
        along, aside = np.cos(heading) * dx + np.sin(heading) * dy, np.cos(heading) * dy - np.sin(heading) * dx
        s, width = (
            piece[pieces.S] + share * piece[pieces.LENGTH] + along,
            piece[pieces.WIDTH] + share * piece[pieces.WIDENING],
        )
        z = piece[pieces.Z] + share * piece[pieces.DZ]
        for field, value in enumerate((s, aside, heading, width, z, np.hypot(along, aside))):
            numbers[field, n] = value
    return lanes, numbers


def lane_at(
    network: RoadNetwork,
    point: ArrayLike,
    yaw: float = np.nan,
    *,
    kinds: tuple[LaneKind, ...] = ("driving",),
    reach: float = 6.0,
) -> LanePlace | None:
    """`locate` for one point."""
    place = locate(network, point, yaw, kinds=kinds, reach=reach)
    return None if place.lane < 0 else LanePlace(lane_index(network).lanes[place.lane], float(place.s), float(place.t))


def s_on(network: RoadNetwork, lane: int, x: float, y: float) -> float:
    """How far along one lane, by its number, a point is."""
    index = lane_index(network)
    only = np.zeros(len(index.lanes), bool)
    only[lane] = True
    row = index.pieces.nearest(np.array([[x, y, np.nan, np.nan]]), pieces.CELL, only)[0][0]
    if row < 0:
        return float(index.lanes[lane].line.locate((x, y))[0])
    piece = index.pieces.table[row].tolist()
    ahead = (x - piece[pieces.X]) * piece[pieces.DX] + (y - piece[pieces.Y]) * piece[pieces.DY]
    return piece[pieces.S] + ahead / piece[pieces.LENGTH]


def lane_direction(scene: Scene, x: float, y: float) -> float | None:
    """The yaw that traffic has at a point, or None away from the lanes."""
    place = lane_at(scene.roads, (x, y), kinds=("driving", "biking", "parking", "shoulder"), reach=3.2)
    return place and float(wrap(place.lane.line.heading(place.s)))


def marking_index(network: RoadNetwork) -> Pieces:
    if network not in _painted:
        _painted[network] = Pieces.of([marking.points for marking in network.markings])
    return _painted[network]


def marking_beside(
    network: RoadNetwork, lane: Lane, s: ArrayLike, side: Literal["left", "right"]
) -> list[Marking | None]:
    """The line that is painted on one edge of a lane, at each s (N,)."""
    painted, s = marking_index(network), np.atleast_1d(s)
    edge = lane.line.position(s, lane.width_at(s) / (2 if side == "left" else -2))
    rows = painted.nearest(np.column_stack([edge, np.full(len(s), np.nan)]), 0.8, np.ones(len(network.markings), bool))[
        0
    ]
    return [network.markings[painted.owner[row]] if row >= 0 else None for row in rows]
