"""A track as a path of few points, with its speeds, stops and reversals."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.path_lines import stretches
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.line import Line
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.paths import MOST_POINTS, Path, PathPoint
from lw_core.scene.track import Track, turned
from lw_core.simulation.paths.ways import sparse, stations_of

STANDING, SHORTEST_RUN = 0.2, 0.4
"""In m/s and metres. Anything less is a recording's noise."""
SMOOTHING = 7
"""In steps."""
ASIDE, OFF_SPEED = 0.6, 0.4
"""In metres and m/s: a point is kept where straight lines between the others would be further off."""
SPEED_WEIGHT = 0.5
"""The metres out of place that are as bad as a speed that is 1 m/s off."""
ALONG_THE_LANES = 0.3
"""Metres within which a track must keep to the lanes' way for a stretch to follow them."""


def path_from_track(scene: Scene, actor_id: int) -> Path:
    actor = scene.actor(actor_id)
    poses = _smoothed(actor.track)
    stations = stations_of(poses)
    speeds = np.gradient(stations) * RATE if len(poses) > 1 else stations
    if not (runs := _runs(poses, stations)):
        raise LatentWorldError(f"{actor.title} does not move, so it has no path to take over")
    points: list[PathPoint] = []
    clock, first_wait = 0.0, None
    for rows, reverse in runs:
        chords = sparse(poses[rows, :2] / ASIDE, stations[rows])
        kept = rows[sparse(speeds[rows, None] / OFF_SPEED, rows, [*chords, speeds[rows].argmax() * (rows[0] > 0)])]
        stops = kept[-1] < len(poses) - 1
        at_points = np.maximum(speeds[kept].round(2), STANDING)
        at_points[0], at_points[-1] = at_points[0] * (kept[0] == 0), at_points[-1] * (not stops)
        at_points = _punctual(at_points, kept / RATE, stations[kept])
        seconds = 2 * np.diff(stations[kept]) / np.maximum(at_points[1:] + at_points[:-1], STANDING)
        # Each wait ends so that the actor is on time where it is fastest, since that is where an error is largest.
        to_fastest = float(seconds[: at_points.argmax()].sum())
        wait = round(max(float(kept[at_points.argmax()]) / RATE - to_fastest - clock, 0.0), 2) if kept[0] else None
        if points:
            points[-1] = replace(points[-1], wait=wait)
        else:
            first_wait = wait
        clock += (wait or 0.0) + float(seconds.sum())
        for (before, row), speed in zip(pairwise(kept), at_points[1:].tolist(), strict=True):
            x, y, yaw = poses[row].round(3).tolist()
            free = reverse or not _keeps_to_lanes(scene, actor_id, poses[before : row + 1])
            points.append(PathPoint(x, y, speed or None, None if speed else 0.0, free, reverse, yaw if free else None))
    if len(points) > MOST_POINTS:
        raise LatentWorldError(f"the track of {actor.title} needs over {MOST_POINTS} points; pin it instead")
    speed = round(float(speeds[0]), 2) if first_wait is None else None
    return Path(actor_id, tuple(points), speed, first_wait, rate=None)


def _punctual(speeds: np.ndarray, times: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """Speeds close to these with which even changes pass the stations on time. The first and any stop stay."""
    halves = np.diff(times)[:, None] / 2 * (np.eye(len(times))[:-1] + np.eye(len(times))[1:])
    covered, is_free = halves.cumsum(0), np.r_[False, speeds[1:] > 0]
    behind = stations[1:] - stations[0] - covered @ speeds
    weights = np.vstack([covered[:, is_free], SPEED_WEIGHT * np.eye(is_free.sum())])
    changes = np.zeros(len(speeds))
    changes[is_free] = np.linalg.lstsq(weights, np.r_[behind, np.zeros(is_free.sum())], rcond=None)[0]
    return np.where(is_free, np.maximum(speeds + changes, STANDING).round(2), speeds)


def _smoothed(track: Track) -> np.ndarray:
    """Poses (T, 3) with no gaps, and with less of a recording's noise."""
    from scipy.signal import savgol_filter

    rows = np.flatnonzero(np.isfinite(track.poses[:, 0]))
    poses = Track.through(rows, track.poses[rows]).poses[:, [0, 1, 3]]
    if len(poses) >= SMOOTHING:
        poses[:, :2] = savgol_filter(poses[:, :2], SMOOTHING, 2, axis=0)
    return poses


def _runs(poses: np.ndarray, stations: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    """The rows of each stretch between two stops, and whether it is in reverse."""
    moves = np.diff(stations)
    backwards = turned(np.diff(poses[:, :2], axis=0), -poses[:-1, 2])[:, 0] < -moves / 2
    gears = np.where(backwards, -1, 1) * (moves * RATE > STANDING)
    parts = np.split(np.arange(len(gears)), np.flatnonzero(np.diff(gears)) + 1)
    runs = (part for part in parts if moves[part].sum() > SHORTEST_RUN and gears[part[0]])
    return [(np.append(run, run[-1] + 1), bool(gears[run[0]] < 0)) for run in runs]


def _keeps_to_lanes(scene: Scene, actor_id: int, poses: np.ndarray) -> bool:
    start, point = tuple(poses[0].tolist()), PathPoint(*poses[-1, :2].tolist())
    label = scene.actors[actor_id].label
    [way] = stretches(scene.roads, label, start, [point])
    if len(way) < 2 or np.cos(way[-1, 2] - poses[-1, 2]) < 0.98:
        return False
    checked = poses[:: max(len(poses) // 12, 1), :2]
    return bool(np.abs(Line(way * (1, 1, 0)).locate(checked)[1]).max() < ALONG_THE_LANES)
