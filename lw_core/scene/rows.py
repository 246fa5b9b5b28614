"""Rows and tapers of cones, barriers or parked vehicles."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene import edits
from lw_core.scene.classes import MOVERS, Label, actor_class, usual_size
from lw_core.scene.roads.line import Line
from lw_core.scene.scene import Scene

MOST = 200
GAPS = {Label.TRAFFIC_CONE: 2.6, Label.BARRIER: 0.1}
GAP = 1.4
"""The metres that are left between two of a class, and between any others."""


def usual_spacing(thing: str | Label, angle: float = 0.0) -> float:
    label = actor_class(thing)
    length, width, _ = usual_size(thing)
    taken = min(length / max(abs(math.cos(angle)), 1e-9), width / max(abs(math.sin(angle)), 1e-9))
    return round(taken + GAPS.get(label, GAP), 1)


def row_poses(
    points: Sequence[Sequence[float]] | np.ndarray, spacing: float, taper: float = 0.0, angle: float = 0.0
) -> np.ndarray:
    """(N, 3): x, y and yaw."""
    places = np.asarray(points, float)
    if places.ndim != 2 or min(places.shape) < 2 or not np.isfinite([*places.flat, taper, angle]).all():
        raise LatentWorldError("a row needs two or more points of x and y, and finite numbers")
    if not spacing > 0:
        raise LatentWorldError("a row's spacing must be more than 0 m")
    line = Line(np.column_stack([places[:, :2], np.zeros(len(places))]))
    if (count := line.length / spacing + 1 + 1e-6) >= MOST + 1:
        raise LatentWorldError(f"a row has at most {MOST} things; make it shorter, or space them wider")
    along = np.arange(int(count)) * spacing
    slope = taper / along[-1] if len(along) > 1 else 0.0
    return np.column_stack([line.position(along, along * slope)[:, :2], line.heading(along) + math.atan(slope) + angle])


def lay_row(
    scene: Scene,
    thing: str | Label,
    points: Sequence[Sequence[float]] | np.ndarray,
    *,
    spacing: float | None = None,
    taper: float = 0.0,
    angle: float = 0.0,
) -> Scene:
    """Stand things along a line, `spacing` metres from middle to middle. Their ids run on from `scene.next_id`.

    With a `taper` the row drifts evenly, to end so many metres to the line's left. Each thing faces along the row,
    turned by `angle`. Vehicles and people are parked.
    """
    for x, y, yaw in row_poses(points, usual_spacing(thing, angle) if spacing is None else spacing, taper, angle):
        added = scene.next_id
        scene = edits.insert(scene, thing, float(x), float(y), float(yaw))
        if scene.actors[added].label in MOVERS:
            scene = edits.set_controller(scene, added, "parked")
    return scene


def line_up(scene: Scene, ids: Collection[int], step: int = 0) -> Scene:
    """Space the actors evenly on the line between the two that are furthest apart. Each keeps its heading."""
    poses = {i: pose for i in ids if (pose := scene.actor(i).track.at(step))}
    if len(poses) < 3:
        raise LatentWorldError("it takes three or more actors to line them up")
    places = np.array([pose[:2] for pose in poses.values()])
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    first, last = places[list(np.unravel_index(apart.argmax(), apart.shape))]
    ranks = (places @ (last - first)).argsort().argsort()
    for (i, pose), (x, y) in zip(poses.items(), np.linspace(first, last, len(poses))[ranks].tolist(), strict=True):
        scene = edits.place_as_seen(scene, i, x, y, pose.yaw, step)
    return scene
