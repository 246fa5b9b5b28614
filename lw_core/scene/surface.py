"""The one meaning of "off the road", for flags, placement warnings, verdicts and evaluation."""

from weakref import WeakKeyDictionary

import numpy as np

from lw_core.scene.background import Background, Tile, is_ground
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.lattice import TILE, voxel_index

SOLID = (Label.MANMADE, Label.VEGETATION, Label.BARRIER)
_ROAD, _VERGE, _SOLID = 1, 2, 4
_COLUMNS = WeakKeyDictionary[Tile, np.ndarray]()


def off_road(background: Background, points: np.ndarray) -> np.ndarray:
    """For vehicles' centres (..., 2): whether there is ground under each, and none of it is `driveable_surface`.

    So islands (`other_flat`), sidewalks and terrain are off the road. A gap in recorded ground, a place beyond the
    scene and a NaN are neither on it nor off it.
    """
    return _under(background, points) & (_ROAD | _VERGE) == _VERGE


def on_road(background: Background, points: np.ndarray) -> np.ndarray:
    return _under(background, points) & _ROAD > 0


def built_on(background: Background, points: np.ndarray) -> np.ndarray:
    """Whether the column at each point (..., 2) holds something solid, at any height."""
    return _under(background, points) & _SOLID > 0


def _under(background: Background, points: np.ndarray) -> np.ndarray:
    found, present = np.zeros(points.shape[:-1], np.uint8), np.isfinite(points).all(-1)
    if present.any():
        keys, columns = np.divmod(voxel_index(points[present]), TILE)
        _, first, owner = np.unique(keys[:, 0] * 2**32 + keys[:, 1], return_index=True, return_inverse=True)
        tiles = (background.tiles.get((i, j)) for i, j in keys[first].tolist())
        maps = np.array([_columns(tile) if tile else np.zeros((TILE, TILE), np.uint8) for tile in tiles])
        found[present] = maps[owner, columns[:, 0], columns[:, 1]]
    return found


def _columns(tile: Tile) -> np.ndarray:
    if tile not in _COLUMNS:
        road, ground, solid = tile.labels == ROAD, is_ground(tile.labels), np.isin(tile.labels, SOLID)
        kinds = _ROAD * road.any(2) + _VERGE * (ground & ~road).any(2) + _SOLID * solid.any(2)
        _COLUMNS[tile] = kinds.astype(np.uint8)
    return _COLUMNS[tile]
