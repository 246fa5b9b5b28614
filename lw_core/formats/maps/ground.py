"""A map's bare ground near a track. Each tile is made once, and shared by all the scenes on that map."""

from dataclasses import replace

import numpy as np

from lw_core.caching import weak_cache
from lw_core.scene.background import Background, TileKey
from lw_core.scene.lattice import ORIGIN, TILE, VOXEL
from lw_core.scene.objects import Objects
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.voxels.road_ground import with_ground

GROUND_M = 120.0
"""How far from the ego voxels are made at first."""
IN_SIGHT_M, _SPACING_M = 80.0, 5.0
"""How far from a track they are made, measured from places this far apart."""
_TILES_KEPT = 8192
"""Enough for 25 km of road."""


def ground_along(scene: Scene) -> Background:
    """With the map's ground around the ego's start, and in sight of its whole track, in the tiles that it lacks."""
    poses, own = scene.ego.track.poses, scene.background
    places = poses[np.isfinite(poses[:, 0]), :2]
    low, high = _bounds(scene.roads)
    rounded = (places.clip(np.minimum(low, places[0]), np.maximum(high, places[0])) / _SPACING_M).round()
    visited = rounded[np.r_[True, (rounded[1:] != rounded[:-1]).any(1)]] * _SPACING_M
    level = round(float(poses[0, 2]) - scene.ego.size[2] / 2, 1)
    ground = _ground(scene.roads, visited.tobytes(), level, own.objects)
    if not own.tiles:
        return ground
    new = {key: tile for key, tile in ground.tiles.items() if key not in own.tiles}
    bare = own.bare.union(*(_tile(scene.roads, key, level, own.objects).bare for key in new))
    return replace(own, tiles={**own.tiles, **new}, bare=bare) if new else own


def tiles_near(points: np.ndarray, reach: float) -> list[TileKey]:
    """Those whose middles are within reach of any of the points (N, 2)."""
    side = TILE * VOXEL
    places, steps = (points - ORIGIN[:2]) / side, np.arange(-int(reach / side) - 1, int(reach / side) + 2)
    # As complex numbers, which sort by x and then by y.
    places, around = places @ (1, 1j), (steps + 1j * steps[:, None]).ravel()
    keys = (np.floor(places.real) + 1j * np.floor(places.imag))[:, None] + around
    near = np.unique(keys[np.abs(keys + (0.5 + 0.5j) - places[:, None]) < reach / side])
    return list(zip(near.real.astype(int).tolist(), near.imag.astype(int).tolist(), strict=True))


@weak_cache(64)
def _ground(network: RoadNetwork, visited: bytes, level: float, objects: Objects) -> Background:
    places = np.frombuffer(visited).reshape(-1, 2)
    keys = sorted({*tiles_near(places[:1], GROUND_M), *tiles_near(places, IN_SIGHT_M)})
    parts = [part for key in keys if (part := _tile(network, key, level, objects)).tiles]
    tiles = {key: tile for part in parts for key, tile in part.tiles.items()}
    return Background(tiles, objects, bare=frozenset().union(*(part.bare for part in parts)))


@weak_cache(_TILES_KEPT)
def _tile(network: RoadNetwork, key: TileKey, level: float, objects: Objects) -> Background:
    return with_ground(Background(objects=objects), network, [key], level)


@weak_cache(8)
def _bounds(network: RoadNetwork) -> tuple[np.ndarray, np.ndarray]:
    points = np.concatenate([np.empty((0, 2)), *(lane.centre[:, :2] for lane in network.lanes.values())])
    return points.min(0, initial=np.inf), points.max(0, initial=-np.inf)
