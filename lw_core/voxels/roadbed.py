"""Ground made from a log's map: road where the map has it, and a sidewalk and a verge by rule."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.progress import Progress
from lw_core.scene.background import Background, Tile, TileKey
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, ORIGIN, TILE, VOXEL, voxel_centre, voxel_index
from lw_core.scene.track import turned
from lw_core.voxels.lanes import with_lanes
from lw_core.voxels.polygons import columns

HALF_LANE_M = 1.8
SIDEWALK_M = 2.4
EDGE_REACH_M = 14.0
WALL_LAYERS = 13
_WALL = 255
_AROUND_ACTORS_M = 2 * CELL * VOXEL
MAX_PATCHES = 4768
MAX_MAP_POINTS = 4_000_000
_PATCH, _MARGIN, _COARSE = 4 * TILE, 40, 4


@dataclass(frozen=True, eq=False)
class RoadMap:
    """Polylines and even-odd polygons (N, 3). Where the source has no heights, z is NaN."""

    lanes: list[np.ndarray] = field(default_factory=list)
    """Centre lines, in the direction of travel."""
    areas: list[np.ndarray] = field(default_factory=list)
    """Road."""
    edges: list[np.ndarray] = field(default_factory=list)
    """Kerbs, with the road on their left."""
    walks: list[np.ndarray] = field(default_factory=list)
    """Sidewalks."""
    buildings: list[np.ndarray] = field(default_factory=list)

    def transformed(self, matrix: np.ndarray) -> "RoadMap":
        """After a turn about z and a shift."""

        def moved(lines: list[np.ndarray]) -> list[np.ndarray]:
            return [np.column_stack([line[:, :2] @ matrix[:2, :2].T, line[:, 2]]) + matrix[:3, 3] for line in lines]

        return RoadMap(*(moved(getattr(self, part.name)) for part in fields(self)))

    def touches(self, first: np.ndarray, side: int) -> bool:
        """Whether a lane or a border passes through a square of columns."""
        return bool(((self._columns >= first) & (self._columns < first + side)).all(1).any())

    @cached_property
    def _columns(self) -> np.ndarray:
        return voxel_index(np.concatenate([self.lane_points, self.edge_points, _sampled(self.areas)])[::8, :2])

    def cut_off(self, places: np.ndarray) -> np.ndarray:
        """Which of `places` (..., 2) lie just past a lane that leads nowhere. There the map ends, not the road."""
        if not len(self.lane_points):
            return np.zeros(places.shape[:-1], bool)
        distance, rows = self.lane_tree.query(places)
        along, across = np.moveaxis(turned(places - self.lane_points[rows, :2], -self.lane_points[rows, 3]), -1, 0)
        beyond = self.lane_points[rows, :2] + turned([6.0, 0.0], self.lane_points[rows, 3]) * np.sign(along)[..., None]
        loose = self.lane_tree.query(beyond)[0] > 4.5
        return loose & (np.abs(along) > VOXEL) & (np.abs(across) < 2 * HALF_LANE_M) & (distance < 2 * EDGE_REACH_M)

    @cached_property
    def lane_tree(self) -> KDTree:
        return KDTree(self.lane_points[:, :2])

    @cached_property
    def lane_points(self) -> np.ndarray:
        return _sampled(self.lanes)

    @cached_property
    def edge_points(self) -> np.ndarray:
        return _sampled(self.edges)

    @cached_property
    def height_points(self) -> np.ndarray:
        """(N, 3): where the map knows the ground's height."""
        points = np.concatenate([self.lane_points[::4], self.edge_points[::4], _sampled(self.areas)[::4]])[:, :3]
        return points[np.isfinite(points[:, 2])]


class Relief:
    """The ground's height anywhere, from points (N ≥ 1, 3) on it."""

    def __init__(self, points: np.ndarray) -> None:
        self._tree, self._heights = KDTree(points[:, :2]), points[:, 2]

    def __call__(self, places: np.ndarray) -> np.ndarray:
        distance, rows = self._tree.query(places, list(range(1, min(len(self._heights), 6) + 1)))
        weight = 1 / (1 + distance**2)
        return (weight * self._heights[rows]).sum(-1) / weight.sum(-1)


def roadbed(road_map: RoadMap, relief: Relief, visited: np.ndarray, reach_m: float, progress: Progress) -> Background:
    """The ground within reach of the places (N, 2) where actors are. Off the roads, the world stays unknown."""
    cells = np.unique(voxel_index(visited) // CELL, axis=0)
    reach = int(reach_m / VOXEL) // _PATCH + 1
    around = np.unique(cells * CELL // _PATCH, axis=0)[:, None] + _indices(2 * reach + 1).reshape(-1, 2) - reach
    patches, company = np.unique(around.reshape(-1, 2), axis=0), KDTree(voxel_centre(cells * CELL + CELL // 2))
    if len(patches) > MAX_PATCHES:
        raise ValueError(f"its actors are spread over more than {MAX_PATCHES * (_PATCH * VOXEL / 1000) ** 2:.0f} km²")
    tiles: dict[TileKey, Tile] = {}
    for number, patch in enumerate(patches):
        progress(number / len(patches), "laying the road")
        first = patch * _PATCH
        cell_centres = voxel_centre(_indices(_PATCH // CELL) * CELL + first + CELL // 2)
        distance = company.query(cell_centres, distance_upper_bound=reach_m)[0]
        if np.isinf(distance).all():
            continue
        if not road_map.touches(first - _MARGIN, _PATCH + 2 * _MARGIN) and distance.min() >= _AROUND_ACTORS_M:
            continue
        label = _ground_plan(road_map, first - _MARGIN)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        by_cell = label.reshape(_PATCH // CELL, CELL, -1, CELL)
        known = (by_cell != Label.TERRAIN).any((1, 3)) & np.isfinite(distance) | (distance < _AROUND_ACTORS_M)
        road = (by_cell == ROAD).mean((1, 3))
        verge = known & np.where(distance > 1, road < 1, road == 0) & (by_cell < Label.MANMADE).all((1, 3))
        known[verge] = ~road_map.cut_off(cell_centres[verge])
        known = known.repeat(CELL, 0).repeat(CELL, 1)
        for i, j in np.ndindex(_PATCH // TILE, _PATCH // TILE):
            own = slice(i * TILE, (i + 1) * TILE), slice(j * TILE, (j + 1) * TILE)
            if known[own].any():
                x, y = (first + np.array([i, j]) * TILE).tolist()
                tiles[x // TILE, y // TILE] = _tile(label[own], known[own], (x, y), relief)
    lanes = road_map.lane_points
    if not len(lanes):
        return Background(tiles)

    def directions(points: np.ndarray) -> np.ndarray:
        distance, rows = road_map.lane_tree.query(points, list(range(1, min(len(lanes), 32) + 1)))
        # Where lanes cross, as in a junction, no one direction is the traffic's.
        crossing = (distance < 1.6) & (np.abs(np.sin(lanes[rows, 3] - lanes[rows[:, :1], 3])) > 0.5)
        return np.where((distance[:, 0] < 6.0) & ~crossing.any(1), lanes[rows[:, 0], 3], np.nan)

    return with_lanes(Background(tiles), directions)


def _tile(label: np.ndarray, known: np.ndarray, corner: tuple[int, int], relief: Relief) -> Tile:
    coarse = relief(voxel_centre(_indices(TILE // _COARSE + 1) * _COARSE + corner))
    height = ndimage.map_coordinates(coarse, np.indices((TILE, TILE)) / _COARSE, order=1)[known]
    layer = np.rint((height - ORIGIN[2]) / VOXEL).astype(int) - 1
    low, wall = int(layer.min()), label[known] == _WALL
    labels = np.full((TILE, TILE, int(layer.max()) - low + 1 + WALL_LAYERS * wall.any()), FREE, np.uint8)
    i, j = np.nonzero(known)
    labels[i, j, layer - low] = np.where(wall, Label.MANMADE, label[known])
    labels[i[wall, None], j[wall, None], layer[wall, None] - low + np.arange(1, WALL_LAYERS + 1)] = Label.MANMADE
    return Tile(labels, (*corner, low), known.copy(), Latents.of_voxels(labels, (*corner, low), Origin.RECORDED))


def _ground_plan(road_map: RoadMap, first: np.ndarray) -> np.ndarray:
    """The ground's class in a patch and its margin."""
    side = _PATCH + 2 * _MARGIN
    road = _filled(road_map.areas, first, side)
    if len(road_map.edges) or not len(road_map.areas):
        road |= _nearest(road_map.lane_points, first, side)[0] <= HALF_LANE_M
        distance, rows = _nearest(road_map.edge_points, first, side)
        if np.isfinite(distance).any():
            edge = road_map.edge_points[rows]
            offset = voxel_centre(_indices(side) + first) - edge[..., :2]
            left = np.cos(edge[..., 3]) * offset[..., 1] - np.sin(edge[..., 3]) * offset[..., 0]
            # Beyond the end of a kerb, its side says nothing.
            road |= (left > 0.5 * distance - VOXEL / 2) & (left > 0) & (distance < EDGE_REACH_M)
    # Neighbouring lanes rarely share their border exactly.
    road |= ndimage.binary_closing(road)
    label = np.full(road.shape, Label.TERRAIN, np.uint8)
    if road.any():
        label[ndimage.distance_transform_edt(~road) * VOXEL <= SIDEWALK_M] = Label.SIDEWALK
    label[_filled(road_map.walks, first, side)] = Label.SIDEWALK
    built = _filled(road_map.buildings, first, side) & ~road
    label[built], label[built & ~ndimage.binary_erosion(built, np.ones((3, 3)))] = Label.MANMADE, _WALL
    label[road] = ROAD
    return label


def _filled(polygons: list[np.ndarray], first: np.ndarray, side: int) -> np.ndarray:
    filled = np.zeros((side, side), bool)
    for polygon in polygons:
        outline = polygon[:, :2] - (ORIGIN[:2] + first * VOXEL)
        if len(outline) >= 3 and (outline.max(0) >= 0).all() and (outline.min(0) < side * VOXEL).all():
            filled[columns(shapely.Polygon(outline), filled.shape)] = True
    return filled


def _nearest(points: np.ndarray, first: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """For each column of a square, the distance to the nearest of the points in it, and that point's row."""
    own = voxel_index(points[:, :2]) - first
    inside, rows = np.flatnonzero(((own >= 0) & (own < side)).all(1)), np.full((side, side), -1)
    if not len(inside):
        return np.full((side, side), np.inf), rows
    rows[tuple(own[inside].T)] = inside
    distance, index = ndimage.distance_transform_edt(rows < 0, return_indices=True)
    return distance * VOXEL, rows[tuple(index)]


def _indices(side: int) -> np.ndarray:
    return np.moveaxis(np.indices((side, side)), 0, -1)


def _sampled(lines: list[np.ndarray]) -> np.ndarray:
    """(N, 4): x, y, z and bearing, at most a voxel apart along every line."""
    starts = np.concatenate([np.empty((0, 3)), *(line[:-1] for line in lines)])
    moves = np.concatenate([np.empty((0, 3)), *(np.diff(line, axis=0) for line in lines)])
    counts = np.ceil(np.hypot(moves[:, 0], moves[:, 1]) / VOXEL)
    if not counts.sum() <= MAX_MAP_POINTS:
        raise ValueError(
            f"its map's lines are not finite, or are over {MAX_MAP_POINTS * VOXEL / 1000:g} km long in all"
        )
    row = np.repeat(np.arange(len(counts)), counts.astype(int))
    share = (np.arange(len(row)) - (np.cumsum(counts) - counts)[row]) / counts[row]
    return np.column_stack([starts[row] + share[:, None] * moves[row], np.arctan2(moves[row, 1], moves[row, 0])])
