"""A track as a path of few points, with its speeds, stops and reversals."""

from itertools import pairwise

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.path_lines import stretches
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.line import Line
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.paths import MOST_POINTS, Path, PathPoint
from lw_core.scene.track import turned
from lw_core.simulation.paths.ways import sparse, stations_of

STANDING = 0.1
"""In m/s."""
ASIDE, OFF_SPEED = 0.6, 0.4
"""In metres and m/s: a point is kept where straight lines between the others would be further off."""
ALONG_THE_LANES = 0.3
"""Metres within which a track must keep to the lanes' way for a stretch to follow them."""


def path_from_track(scene: Scene, actor_id: int) -> Path:
    actor = scene.actor(actor_id)
    steps = np.flatnonzero(np.isfinite(actor.track.poses[:, 0]))
    poses, times = actor.track.poses[steps][:, [0, 1, 3]], steps / RATE
    stations = stations_of(poses)
    moves = np.diff(stations) / np.diff(times)
    if not (moving := moves > STANDING).any():
        raise LatentWorldError(f"{actor.title} does not move, so it has no path to take over")
    backwards = turned(np.diff(poses[:, :2], axis=0), -poses[:-1, 2])[:, 0] < -np.diff(stations) / 2
    gears = np.where(backwards, -1, 1) * moving
    speeds = np.r_[moves[0], (moves[1:] + moves[:-1]) / 2, moves[-1]]
    changes = np.flatnonzero(np.diff(gears)) + 1
    runs = [run for run in np.split(np.arange(len(gears)), changes) if gears[run[0]]]
    points: list[PathPoint] = []
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        rows, reverse = np.append(run, run[-1] + 1), bool(gears[run[0]] < 0)
        chords = sparse(poses[rows, :2] / ASIDE, stations[rows])
        kept = rows[sparse(speeds[rows, None] / OFF_SPEED, times[rows], chords)]
        # Between two stops, a point says how fast it went.
        kept = np.union1d(kept, rows[[speeds[rows].argmax()]]) if len(kept) == 2 and rows[0] else kept
        for before, row in pairwise(kept):
            stops = row == rows[-1] and row < len(poses) - 1
            wait = round(float(times[following[0]] - times[row]), 2) if following is not None else 0.0
            x, y, yaw = poses[row].tolist()
            free = reverse or not _keeps_to_lanes(scene, actor_id, poses[before : row + 1])
            speed = None if stops else round(float(speeds[row]), 2)
            points.append(PathPoint(x, y, speed, wait if stops else None, free, reverse, yaw if free else None))
    if len(points) > MOST_POINTS:
        raise LatentWorldError(f"the track of {actor.title} needs over {MOST_POINTS} points; pin it instead")
    first = int(runs[0][0])
    speed, wait = (None, float(times[first])) if first else (round(float(speeds[0]), 2), None)
    return Path(actor_id, tuple(points), speed, wait, rate=None)


def _keeps_to_lanes(scene: Scene, actor_id: int, poses: np.ndarray) -> bool:
    start, point = tuple(poses[0].tolist()), PathPoint(*poses[-1, :2].tolist())
    label = scene.actors[actor_id].label
    [way] = stretches(scene.roads, label, start, [point])
    if len(way) < 2 or np.cos(way[-1, 2] - poses[-1, 2]) < 0.98:
        return False
    checked = poses[:: max(len(poses) // 12, 1), :2]
    return bool(np.abs(Line(way * (1, 1, 0)).locate(checked)[1]).max() < ALONG_THE_LANES)
