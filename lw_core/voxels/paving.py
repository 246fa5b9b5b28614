"""The road network seen from above, a value a column. Every raster of the road is derived here."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numba
import numpy as np
import shapely
from scipy import ndimage

from lw_core.roads.pieces import DX, DY, DZ, LENGTH, WIDENING, WIDTH, S, X, Y, Z
from lw_core.roads.queries import lane_index
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import CELL, FLOOR, ORIGIN, VOXEL
from lw_core.scene.roads.network import CARRIAGEWAY, Lane, RoadNetwork
from lw_core.voxels.polygons import columns

_RISING = np.array([FREE, Label.MANMADE, Label.TERRAIN, Label.OTHER_FLAT, Label.SIDEWALK, ROAD], np.uint8)
"""Where surfaces overlap on one level, the later class wins."""
_CLASS_OF = {
    **dict.fromkeys((*CARRIAGEWAY, "road", "bay"), ROAD),
    **dict.fromkeys(("median", "border"), Label.OTHER_FLAT),
    **dict.fromkeys(("verge", "island"), Label.TERRAIN),
    "sidewalk": Label.SIDEWALK,
    "building": Label.MANMADE,
}
_RANK = {label: rank for rank, label in enumerate(_RISING.tolist())}
OVERLAP = 0.15
"""Lanes reach this many metres past their ends, and a third of it past their edges, so that no crack shows."""
STOREY = 2.5
"""Lanes that are further apart in height pass over each other."""
OPEN_ROAD = 17.0
"""Above this limit in m/s, a junction is a ramp's, and traffic flows one way through it."""
_WIDEST = 15.0


@dataclass(frozen=True, eq=False)
class Paving:
    corner: tuple[int, int]
    label: np.ndarray  # (X, Y) uint8: a ground class, MANMADE for a building, or FREE for nothing
    height: np.ndarray  # (X, Y) float32: of the nearest lane, in metres
    flow: np.ndarray  # (X, Y) float32: the yaw of traffic; NaN off the lanes and inside junctions

    @property
    def paved(self) -> np.ndarray:
        return self.label != FREE

    def cell_flow(self) -> np.ndarray:
        """Each cell's direction of travel; NaN where its columns have none or disagree."""
        flowing = np.isfinite(self.flow)
        parts = np.zeros((3, *self.flow.shape), np.float32)
        parts[:, flowing] = np.cos(self.flow[flowing]), np.sin(self.flow[flowing]), np.ones(flowing.sum())
        cos, sin, count = (
            parts.reshape(3, -1, CELL, parts.shape[2]).sum(2).reshape(3, len(flowing) // CELL, -1, CELL).sum(3)
        )
        return np.where(np.hypot(cos, sin) > 0.5 * count, np.arctan2(sin, cos), np.nan)


_tables: WeakKeyDictionary[RoadNetwork, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def paving(network: RoadNetwork, corner: tuple[int, int], shape: tuple[int, int], level: float = FLOOR) -> Paving:
    """For `shape` columns from lattice index `corner` on. Of a bridge and the road below, the nearer to `level`."""
    if network not in _tables:
        ranked = ((_RANK[class_of(network, lane.kind)], lane) for lane in network.lanes.values())
        lanes = np.array([(rank, lane.length, _flows(network, lane)) for rank, lane in ranked])
        bounds = np.array([(area.outline[:, :2].min(0), area.outline[:, :2].max(0)) for area in network.areas])
        _tables[network] = lanes.reshape(-1, 3), bounds.reshape(-1, 2, 2)
    (lanes, bounds), pieces = _tables[network], lane_index(network).pieces
    low = ORIGIN[:2] + np.array(corner) * VOXEL
    high = low + np.array(shape) * VOXEL
    rows = pieces.within(low - _WIDEST, high + _WIDEST)
    rank, height, flow = _lanes(pieces.table[rows], lanes[pieces.owner[rows]], low, shape, level)
    near = [network.areas[row] for row in np.flatnonzero(((bounds[:, 0] < high) & (bounds[:, 1] > low)).all(1))]
    height = _carried(height, rank > 0, float(np.median(near[0].outline[:, 2])) if near else level)
    for area in near:
        if area.kind in _CLASS_OF and len(area.outline) > 2:
            inside = columns(shapely.Polygon(area.outline[:, :2] - low), shape)
            rank[inside] = np.maximum(rank[inside], _RANK[_CLASS_OF[area.kind]])
    return Paving(corner, _RISING[rank], height, flow)


def class_of(network: RoadNetwork, kind: str) -> int:
    """Of the ground under a kind of lane or area; FREE where that is only paint."""
    return Label.TERRAIN if kind == "median" and network.grass_medians else _CLASS_OF.get(kind, FREE)


def _flows(network: RoadNetwork, lane: Lane) -> bool:
    junction = network.junctions.get(lane.junction or "")
    crossed = lane.junction and not (junction and junction.control == "roundabout")
    return lane.kind in CARRIAGEWAY and (not crossed or (lane.speed_limit or 0) > OPEN_ROAD)


def _carried(height: np.ndarray, known: np.ndarray, default: float) -> np.ndarray:
    if not known.any():
        return np.full_like(height, default)
    if np.ptp(height[known]) < 0.01:
        return np.full_like(height, height[known][0])
    return height[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))]


@numba.njit(cache=True, nogil=True)
def _lanes(
    pieces: np.ndarray, lanes: np.ndarray, low: np.ndarray, shape: tuple[int, int], level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's rank, height and flow. `lanes` has the rank, the length and whether it flows, of each piece's."""
    rank, height = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    flow, nearest = np.full(shape, np.nan, np.float32), np.full(shape, np.inf, np.float32)
    for n in range(len(pieces)):
        piece, own = pieces[n], int(lanes[n, 0])
        x, y, length = piece[X] - low[0], piece[Y] - low[1], piece[LENGTH]
        reach = (piece[WIDTH] + max(piece[WIDENING], 0.0)) / 2 + OVERLAP
        cos, sin, yaw = piece[DX] / length, piece[DY] / length, np.arctan2(piece[DY], piece[DX])
        first_i, last_i = (x + min(piece[DX], 0.0) - reach) / VOXEL, (x + max(piece[DX], 0.0) + reach) / VOXEL
        first_j, last_j = (y + min(piece[DY], 0.0) - reach) / VOXEL, (y + max(piece[DY], 0.0) + reach) / VOXEL
        for i in range(max(int(first_i), 0), min(int(last_i) + 1, shape[0])):
            for j in range(max(int(first_j), 0), min(int(last_j) + 1, shape[1])):
                dx, dy = (i + 0.5) * VOXEL - x, (j + 0.5) * VOXEL - y
                along, aside = cos * dx + sin * dy, cos * dy - sin * dx
                on = min(max(along, 0.0), length)
                width, squared = piece[WIDTH] + piece[WIDENING] * on / length, aside**2 + (along - on) ** 2
                if width < 0.05 or squared > (width / 2 + OVERLAP / 3) ** 2:
                    continue
                if not -OVERLAP <= piece[S] + along <= lanes[n, 1] + OVERLAP:
                    continue
                z = piece[Z] + piece[DZ] * on / length
                if rank[i, j] and abs(z - height[i, j]) > STOREY:
                    if abs(z - level) >= abs(height[i, j] - level):
                        continue
                    rank[i, j], flow[i, j], nearest[i, j] = 0, np.nan, np.inf
                if own > rank[i, j]:
                    rank[i, j], height[i, j] = own, z
                if lanes[n, 2] and squared < nearest[i, j]:
                    flow[i, j], nearest[i, j] = yaw, squared
    return rank, height, flow
