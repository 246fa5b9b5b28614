"""What stands on the road and is no actor, such as a wall. G_M is shown it as the place where its path ends."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.caching import weak_cache
from lw_core.generation.motion import paths
from lw_core.generation.motion.fleet import Fleet
from lw_core.scene.background import Background, Tile, is_ground
from lw_core.scene.classes import FREE, ROAD
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import voxel_centre
from lw_core.voxels.ground import surface

SIGHT, MARGIN, HEADROOM = 160, 1.0, 2.5
"""In metres: how far a path is checked, how far short of an obstacle it ends, and how far apart two levels are."""
LEAST_RECORDED = 3
"""Fewer recorded columns together than this are LiDAR's speckle."""
_EIGHT = np.ones((3, 3), np.uint8)
_of_tile = WeakKeyDictionary[Tile, np.ndarray]()


def end_paths_at_obstacles(fleet: Fleet, world: int, background: Background) -> None:
    if (found := _obstacles(background)) is None:
        return
    (tree, heights), agents = found, fleet.agents[world]
    for row in np.flatnonzero(agents["driven"] & agents["present"] & agents["routed"] & ~agents["walks"]):
        agent = agents[row]
        first = int(agent["station"] + agent["length"] / 2)
        ahead = fleet.paths[world, row, first : first + SIGHT][:, [paths.X, paths.Y]] * (1, fleet.roads[world].hand)
        distance, nearest = tree.query(ahead, distance_upper_bound=max(agent["width"] / 2, 0.6))
        met = np.flatnonzero(np.isfinite(distance))
        if len(met := met[np.abs(heights[nearest[met]] - agent["z"]) < HEADROOM]):
            agent["end"] = min(agent["end"], first + met[0] - MARGIN)


@weak_cache(4)
def _obstacles(background: Background) -> tuple[KDTree, np.ndarray] | None:
    for tile in background.tiles.values():
        if tile not in _of_tile:
            _of_tile[tile] = _on_the_road(tile)
    points = np.concatenate([np.empty((0, 3)), *(_of_tile[tile] for tile in background.tiles.values())])
    return (KDTree(points[:, :2]), points[:, 2]) if len(points) else None


def _on_the_road(tile: Tile) -> np.ndarray:
    """(N, 3): the foot of each column that is blocked, on the road or right beside it."""
    if not (tile.latents.label == ROAD).any() or (is_ground(tile.labels) | (tile.labels == FREE)).all():
        return np.empty((0, 3))
    ground = surface(tile)
    blocked = ground.blocked & ndimage.maximum_filter(ground.label == ROAD, 3)
    if (tile.latents.origin == Origin.RECORDED).any():
        blocked &= ndimage.convolve(blocked.astype(np.uint8), _EIGHT) >= LEAST_RECORDED
    return np.column_stack([voxel_centre(np.argwhere(blocked) + tile.corner[:2]), ground.height[blocked]])
