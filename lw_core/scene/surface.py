"""The one meaning of "off the road", for flags, placement warnings, verdicts and evaluation."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lw_core.scene.background import Background, Tile, is_ground
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.lattice import ORIGIN, TILE, VOXEL, voxel_index

SOLID = (Label.MANMADE, Label.VEGETATION, Label.BARRIER)
_ROAD, _VERGE, _SOLID = 1, 2, 4
_NOTHING = np.zeros((TILE, TILE), np.uint8)
_ORIGIN = ORIGIN.tolist()
_COLUMNS = WeakKeyDictionary[Tile, np.ndarray]()


class Under(NamedTuple):
    """What lies under each of some points."""

    on_road: np.ndarray
    off_road: np.ndarray
    built_on: np.ndarray
    """Its column holds something solid, at any height."""


def under(background: Background, points: np.ndarray) -> Under:
    kinds = _kinds(background, points)
    return Under(kinds & _ROAD > 0, kinds & (_ROAD | _VERGE) == _VERGE, kinds & _SOLID > 0)


def off_road(background: Background, points: np.ndarray) -> np.ndarray:
    """For vehicles' centres (..., 2): whether there is ground under each, and none of it is `driveable_surface`.

    So islands (`other_flat`), sidewalks and terrain are off the road. A gap in recorded ground, a place beyond the
    scene and a NaN are neither on it nor off it.
    """
    return under(background, points).off_road


def on_road(background: Background, points: np.ndarray) -> np.ndarray:
    return under(background, points).on_road


def built_on(background: Background, points: np.ndarray) -> np.ndarray:
    return under(background, points).built_on


def ground_at(background: Background, x: float, y: float) -> tuple[bool, bool]:
    """`off_road` and `built_on` for one point, in a fraction of their time."""
    if not math.isfinite(x + y):
        return False, False
    i, j = math.floor((x - _ORIGIN[0]) / VOXEL), math.floor((y - _ORIGIN[1]) / VOXEL)
    tile = background.tiles.get((i // TILE, j // TILE))
    kind = int(_columns(tile)[i % TILE, j % TILE]) if tile else 0
    return kind & (_ROAD | _VERGE) == _VERGE, kind & _SOLID > 0


def _kinds(background: Background, points: np.ndarray) -> np.ndarray:
    found, present = np.zeros(points.shape[:-1], np.uint8), np.isfinite(points[..., 0] + points[..., 1])
    if present.any():
        i, j = voxel_index(points.reshape(-1, 2) if present.all() else points[present]).T
        tile_i, tile_j = i // TILE, j // TILE
        # A track stays in a tile for many steps, so only its runs are sorted.
        code = tile_i * 2**32 + tile_j
        starts = np.flatnonzero(np.append(True, code[1:] != code[:-1]))
        _, first, owner = np.unique(code[starts], return_index=True, return_inverse=True)
        keys = zip(tile_i[starts[first]].tolist(), tile_j[starts[first]].tolist(), strict=True)
        maps = np.array([_columns(tile) if tile else _NOTHING for tile in map(background.tiles.get, keys)])
        found[present] = maps[owner.repeat(np.diff(starts, append=len(code))), i - tile_i * TILE, j - tile_j * TILE]
    return found


def _columns(tile: Tile) -> np.ndarray:
    if tile not in _COLUMNS:
        road, ground, solid = tile.labels == ROAD, is_ground(tile.labels), np.isin(tile.labels, SOLID)
        kinds = _ROAD * road.any(2) + _VERGE * (ground & ~road).any(2) + _SOLID * solid.any(2)
        _COLUMNS[tile] = kinds.astype(np.uint8)
    return _COLUMNS[tile]
