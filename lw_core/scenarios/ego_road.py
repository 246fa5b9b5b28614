"""The lanes that the ego would follow from where it stands, and new ground where they are too short."""

import numpy as np

from lw_core.caching import weak_cache
from lw_core.errors import LatentWorldError
from lw_core.generation.outpainting import next_window, outpainted
from lw_core.generation.placement import standing_boxes
from lw_core.models.weights import Models
from lw_core.progress import Progress
from lw_core.roads.queries import lane_at
from lw_core.roads.routes import Route, lanes_ahead, lanes_behind
from lw_core.scenarios.lane import Lane
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose

STRIDE = 2.0
AHEAD, BEHIND = 1200.0, 300.0
_WALK = 12.0
"""Metres between the places from which new ground is made."""


def road_from(scene: Scene, home: Pose) -> Lane:
    """The middle of the lanes that lead straightest through a pose. Station 0 is beside that pose."""
    return _road(scene.roads, home.x, home.y, home.z, home.yaw)


def extended(
    scene: Scene, home: Pose, behind: float, ahead: float, seed: int, models: Models, progress: Progress
) -> Scene:
    """With ground and traffic wherever the ego could see from that stretch of its lane, as far as the road goes."""
    for end, sense, reach in ((-1, 1, ahead), (0, -1, behind)):
        for distance in np.linspace(0, reach, int(reach / _WALK) + 2)[1:] if reach else ():
            progress(distance / reach, "New ground")
            lane = road_from(scene, home)
            if distance > abs(lane.stations[end]) + _WALK:
                break
            yaw = lane.heading(sense * distance) + np.pi * (sense < 0)
            scene = seen_from(scene, np.array([*lane.place(sense * distance), yaw]), seed, models)
    return scene


def seen_from(scene: Scene, pose: np.ndarray, seed: int, models: Models) -> Scene:
    """With ground and traffic throughout the grid of an ego at x, y and yaw."""
    while first := next_window(scene, pose, 0.0):
        scene, entering = outpainted(scene, first, standing_boxes(scene), 0, seed, models)
        scene = scene.with_actors(*entering)
    return scene


@weak_cache(8)
def _road(network: RoadNetwork, x: float, y: float, z: float, yaw: float) -> Lane:
    here = lane_at(network, (x, y, z), yaw)
    if here is None:
        raise LatentWorldError("the ego does not stand on a road; move it onto one")
    if np.cos(here.lane.line.heading(here.s) - yaw) < 0.5:
        raise LatentWorldError("there is no road ahead of the ego; turn it along its lane")
    ahead = lanes_ahead(network, here.lane, here.s + AHEAD).lanes
    behind = lanes_behind(network, here.lane, here.lane.length - here.s + BEHIND).lanes[:-1]
    # A loop is driven once, so that every place on it has one station.
    behind = behind[max((row + 1 for row, lane in enumerate(behind) if lane in ahead), default=0) :]
    route = Route((*behind, *ahead))
    start = route.starts[len(behind)] + here.s
    before = int(min(max(start, 0), BEHIND) / STRIDE)
    after = max(int(min(route.line.length - start, AHEAD) / STRIDE), 1)
    return Lane.through(route.line.position(start + STRIDE * np.arange(-before, after + 1))[:, :2], before)
