"""What stands on the road and is no actor, such as a wall. G_M is shown it as boxes that stand on its lanes.

For a vehicle that keeps to no lane, it is the place where its path ends.
"""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.caching import weak_cache
from lw_core.generation.motion import paths
from lw_core.generation.motion.agents import new_agents
from lw_core.generation.motion.fleet import Fleet
from lw_core.generation.motion.lane_map import HEADROOM, LaneMap
from lw_core.roads.queries import locate
from lw_core.scene.background import Background, Tile, is_ground
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import VOXEL, voxel_centre
from lw_core.voxels.ground import surface

SIGHT, MARGIN = 160, 1.0
"""In metres: how far a path is checked, and how far short of an obstacle it ends."""
IN_THE_WAY, LONGEST, PASSAGE = 1.35, 4.0, 1.0
"""In metres: how near a lane's middle a box must come, how long it may be, and the widest gap across it."""
LEAST_RECORDED = 3
"""Fewer recorded columns together than this are LiDAR's speckle."""
_EIGHT = np.ones((3, 3), np.uint8)
_of_tile = WeakKeyDictionary[Tile, np.ndarray]()


def show_obstacles(fleet: Fleet, world: int, background: Background) -> None:
    fleet.obstacles[world] = _boxes(background, fleet.roads[world])
    agents = fleet.agents[world]
    loose = agents["driven"] & agents["present"] & agents["routed"] & ~(agents["walks"] | agents["on_network"])
    if not loose.any() or (found := _obstacles(background)) is None:
        return
    tree, heights = found
    for row in np.flatnonzero(loose):
        agent = agents[row]
        first = int(agent["station"] + agent["length"] / 2)
        ahead = fleet.paths[world, row, first : first + SIGHT][:, [paths.X, paths.Y]] * (1, fleet.roads[world].hand)
        distance, nearest = tree.query(ahead, distance_upper_bound=max(agent["width"] / 2, 0.6))
        met = np.flatnonzero(np.isfinite(distance))
        if len(met := met[np.abs(heights[nearest[met]] - agent["z"]) < HEADROOM]):
            agent["end"] = min(agent["end"], first + met[0] - MARGIN)


@weak_cache(64)
def _boxes(background: Background, roads: LaneMap) -> np.ndarray:
    """Fixed agents (N,), each in line with its lane."""
    found = _obstacles(background)
    points = np.column_stack([found[0].data, found[1]]) if found else np.empty((0, 3))
    place = locate(roads.network, points, kinds=("driving", "biking"), reach=2.0)
    on_lane = np.flatnonzero((place.distance < place.width / 2) & (np.abs(place.z - points[:, 2]) < HEADROOM))
    rows = on_lane[np.lexsort((place.t[on_lane], place.s[on_lane] // LONGEST, place.lane[on_lane]))]
    apart = (
        np.diff(place.lane[rows]) | np.diff(place.s[rows] // LONGEST).astype(int) | (np.diff(place.t[rows]) > PASSAGE)
    )
    groups = [own for own in np.split(rows, np.flatnonzero(apart) + 1) if (place.distance[own] < IN_THE_WAY).any()]
    boxes = new_agents(np.full(len(groups), Label.BARRIER), np.zeros((len(groups), 2)))
    for box, own in zip(boxes, groups, strict=True):
        s, t, line = place.s[own], place.t[own], roads.lanes[place.lane[own[0]]].line
        middle = (s.min() + s.max()) / 2
        x, y, box["z"] = line.position(middle, (t.min() + t.max()) / 2)
        box["x"], box["y"], box["yaw"] = x, y * roads.hand, line.heading(middle) * roads.hand
        box["length"], box["width"], box["present"] = np.ptp(s) + VOXEL, np.ptp(t) + VOXEL, True
    return boxes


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
