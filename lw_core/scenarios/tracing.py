"""The ego's lane, traced by rule through the drivable surface, and new ground where it is too short."""

from dataclasses import dataclass

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation.outpainting import next_window, outpainted
from lw_core.generation.placement import standing_boxes
from lw_core.models.weights import Models
from lw_core.progress import Progress
from lw_core.scenarios.caching import weak_cache
from lw_core.scenarios.ground import ground_at
from lw_core.scenarios.lane import Lane
from lw_core.scene.background import Background
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import Pose, turned

STRIDE = 3.0
LONGEST = 1200.0
BEAM = 160
_BENDS = np.array([0.0, *(sign * bend for bend in (0.002, 0.005, 0.01, 0.018, 0.03, 0.05, 0.085) for sign in (1, -1))])
_BEYOND = 4
"""Strides past the scene's edge after which the best line is taken to have left it."""
_WALK = 12.0
"""Metres between the places from which new ground is made."""


@dataclass(frozen=True, eq=False)
class Road:
    lane: Lane
    """Station 0 is where the ego stands."""
    open_ends: tuple[bool, bool]
    """Behind and ahead: whether the lane ends only because the scene does."""


def road_from(scene: Scene, home: Pose) -> Road:
    return _road(scene.background, scene.side, home.x, home.y, home.yaw)


def extended(
    scene: Scene, home: Pose, behind: float, ahead: float, seed: int, models: Models, progress: Progress
) -> Scene:
    """With ground and traffic wherever the ego could see from that stretch of its lane, as far as the road goes."""
    for end, sense, reach in ((1, 1, ahead), (0, -1, behind)):
        road = road_from(scene, home)
        for distance in np.linspace(0, reach, int(reach / _WALK) + 2)[1:] if reach else ():
            progress(distance / reach, "New ground")
            if distance > abs(road.lane.stations[-end]) - _WALK:
                road = road_from(scene, home)
                if not road.open_ends[end] and distance > abs(road.lane.stations[-end]):
                    break
            yaw = road.lane.heading(sense * distance) + np.pi * (sense < 0)
            scene = seen_from(scene, np.array([*road.lane.place(sense * distance), yaw]), seed, models)
    return scene


def seen_from(scene: Scene, pose: np.ndarray, seed: int, models: Models) -> Scene:
    """With ground and traffic throughout the grid of an ego at x, y and yaw."""
    while first := next_window(scene, pose, 0.0):
        scene, entering = outpainted(scene, first, standing_boxes(scene), 0, seed, models)
        scene = scene.with_actors(*entering)
    return scene


@weak_cache(8)
def _road(background: Background, side: Side, x: float, y: float, yaw: float) -> Road:
    scene, start = Scene(background, {}, 0, side=side), np.array([x, y])
    under = ground_at(scene, start)
    if not under.known or under.edge < 0:
        raise LatentWorldError("the ego does not stand on a road; move it onto one")
    ahead, open_ahead = _trace(scene, start, yaw + np.linspace(-0.24, 0.24, 25), 1)
    if len(ahead) < 3:
        raise LatentWorldError("there is no road ahead of the ego; turn it along its lane")
    back = np.arctan2(*(ahead[0] - ahead[1])[::-1])
    behind, open_behind = _trace(scene, start, np.array([back]), -1)
    return Road(Lane.through(np.concatenate([behind[:0:-1], ahead]), len(behind) - 1), (open_behind, open_ahead))


def _trace(scene: Scene, start: np.ndarray, headings: np.ndarray, sense: int) -> tuple[np.ndarray, bool]:
    """A beam search for the smoothest line that goes with the flow and keeps its distance from the kerb."""
    kerb = max(float(ground_at(scene, start).edge), 1.6)
    places, cost = np.tile(start, (len(headings), 1)), 8 * (headings - headings.mean()) ** 2
    bend, outside = np.zeros(len(headings)), np.zeros(len(headings), int)
    history = [(places, np.arange(len(places)), outside)]
    while len(history) * STRIDE < LONGEST and outside[cost.argmin()] < _BEYOND:
        parent, turn = np.repeat(np.arange(len(places)), len(_BENDS)), np.tile(_BENDS, len(places))
        direction = turned([1.0, 0.0], headings[parent] + turn * STRIDE / 2)
        to, facing = places[parent] + STRIDE * direction, headings[parent] + turn * STRIDE
        ground = ground_at(scene, to)
        left = (outside[parent] > 0) | ~ground.known
        along = sense * (ground.flow * direction).sum(1)
        # The flow of a road that crosses says nothing of ours.
        askew = np.where(along > 0.8, np.maximum(0.99 - along**2, 0), 0.0) + 0.4 * (along < -0.5)
        astray = np.minimum(np.maximum(np.abs(ground.edge - kerb) - 0.6, 0) ** 2, 0.15)
        on_road = 2.5 * askew + astray + 3 * np.maximum(1.3 - ground.edge, 0)
        total = (
            cost[parent] + STRIDE * (np.where(left, 0.2, on_road) + 300 * turn**2) + 60 * np.abs(turn - bend[parent])
        )
        rows = np.flatnonzero(left | ((ground.edge > 0.5) & ~ground.blocked))
        if not len(rows):
            break
        rows = rows[total[rows].argsort(kind="stable")]
        cells = np.rint(np.column_stack([(to[rows] - start) / 0.7, facing[rows] / 0.035])) @ [2.0**28, 2.0**14, 1.0]
        rows = rows[np.sort(np.unique(cells, return_index=True)[1])[:BEAM]]
        places, headings, cost, bend = to[rows], facing[rows], total[rows], turn[rows]
        outside = (outside[parent[rows]] + 1) * left[rows]
        history.append((places, parent[rows], outside))
    row, line = int(cost.argmin()), []
    is_open = bool(outside[row])
    for places, parent, outside in reversed(history):
        line += [] if outside[row] else [places[row]]
        row = parent[row]
    # The last metres before a dead end are a swerve.
    return np.array(line[::-1][: None if is_open else max(len(line) - 3, 1)]), is_open
