"""What the report draws of a case: the view from above at its critical moment, and its plots against time."""

from typing import Any

import numpy as np

from lw_core.scenarios.contact import DISTANCE, TTC
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.trial import Trial
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, turned

VIEW = (-42, -16, 64, 32)
"""In metres, as an SVG's view box: the ego is at the origin and faces right."""
_REACH = 50.0
_BEFORE, _AFTER, _TRAIL = 8 * RATE, 2 * RATE, 4 * RATE
_POINTS_A_LANE = 25
_PAVED = ("driving", "shoulder", "parking", "biking", "sidewalk")


def sketch(done: Trial) -> dict[str, Any]:
    """Plain data of a few kB."""
    scene, found, verdict = done
    moment = verdict.time if verdict.time is not None else found.critical.time if found.critical else scene.seconds
    step = min(max(moment * RATE, scene.ego.track.start), scene.ego.track.stop - 1, scene.steps - 1)
    ego = scene.ego.track.at(step) or scene.ego.first_pose
    actors = []
    for actor in scene.actors.values():
        if (pose := actor.track.at(step)) and np.hypot(pose.x - ego.x, pose.y - ego.y) < _REACH:
            is_critical = found.critical and found.critical.actor == actor.id
            trail = actor.track.during(max(int(step) - _TRAIL, 0), int(step) + 1)[::-3]
            actors.append(
                {
                    "role": "ego" if actor.id == EGO else "critical" if is_critical else "other",
                    "name": actor.title,
                    "box": np.round(
                        [*_seen(np.array(pose), ego), np.degrees(ego.yaw - pose.yaw), *actor.size[:2]], 1
                    ).tolist(),
                    "trail": _points(_seen(trail[np.isfinite(trail[:, 0])], ego)),
                }
            )
    start, stop = max(int(step) - _BEFORE, 0), min(int(step) + (0 if found.collision else _AFTER) + 1, scene.steps)
    poses = scene.ego.track.during(start, min(stop + 1, scene.steps))
    speed = np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1) * RATE * KMH
    series = {"speed": speed, "distance": found.series[start:stop, DISTANCE], "ttc": found.series[start:stop, TTC]}
    return {
        "time": round(step / RATE, 2),
        "start": start / RATE,
        "lanes": _lanes(scene, ego),
        "actors": actors,
        "series": {name: [round(v, 2) if v == v else None for v in each.tolist()] for name, each in series.items()},
    }


def _lanes(scene: Scene, ego: Pose) -> list[tuple[str, float, str]]:
    """Each nearby lane's kind, width and centre line."""
    lanes: list[tuple[str, float, str]] = []
    for lane in scene.roads.lanes.values():
        if lane.kind not in _PAVED:
            continue
        away = np.maximum(abs(lane.centre[:, 0] - ego.x), abs(lane.centre[:, 1] - ego.y))
        near = away < _REACH + np.linalg.norm(lane.centre[1, :2] - lane.centre[0, :2])
        if near.any():
            # Its neighbours' ends carry a sparse line across the view.
            rows = np.flatnonzero(near)
            first, last = max(rows[0] - 1, 0), min(rows[-1] + 1, len(near) - 1)
            rows = np.unique(np.linspace(first, last, _POINTS_A_LANE).round().astype(int))
            lanes.append((lane.kind, round(float(lane.width[rows].mean()), 1), _points(_seen(lane.centre[rows], ego))))
    return lanes


def _seen(places: np.ndarray, ego: Pose) -> np.ndarray:
    return turned(places[..., :2] - (ego.x, ego.y), -ego.yaw) * (1, -1)


def _points(places: np.ndarray) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in places.round(1).tolist())
