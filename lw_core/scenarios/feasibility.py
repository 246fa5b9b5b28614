"""Motion that could not happen: off the road, through another actor or a wall, or beyond what tyres can do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lw_core.scenarios.contact import first_overlaps
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.classes import MOTOR_VEHICLES, VEHICLES, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.objects import SCREENS
from lw_core.scene.placement import TOUCHING, in_obstacle
from lw_core.scene.scene import Scene
from lw_core.scene.surface import off_road
from lw_core.scene.track import Pose, wrap

GRIP = 10.5
"""The most that any actor can speed up, brake or corner, in m/s²."""
TIGHTEST_RADIUS = 2.5
SPAN = 3
"""Steps over which speeds and turns are taken, so that a log's jitter raises no flag."""
_CHUNK = 50_000
"""Poses that are looked at together, unless that is under a minute."""
_FAULTS = {
    "off_road": "is off the road",
    "overlap": "runs through another actor",
    "obstacle": "passes through an obstacle",
    "acceleration": "changes speed faster than tyres allow",
    "turning": "turns more tightly than it can",
}
_IS_MOTOR, _IS_VEHICLE = (np.isin(np.arange(max(Label) + 1), labels) for labels in (MOTOR_VEHICLES, VEHICLES))


@dataclass(frozen=True)
class Flag:
    kind: str
    """off_road, overlap, obstacle, acceleration or turning."""
    actor: int
    time: float
    """When it first happens."""
    other: int | None = None


def flags(scene: Scene) -> tuple[Flag, ...]:
    """Each actor's first fault of each kind, by time. The ego's own overlaps are collisions, and are not listed."""
    found: dict[tuple[str, int, int | None], int] = {}
    chunk = max(_CHUNK // len(scene.actors), 60 * RATE)
    for start in range(0, scene.steps, chunk):
        stop = min(start + chunk + 2 * SPAN, scene.steps)
        actors = [a for a in scene.actors.values() if a.track.start < stop and a.track.stop > start]
        if not actors:
            continue
        poses, sizes = np.array([a.track.during(start, stop) for a in actors]), np.array([a.size for a in actors])
        for kind, faults in own_faults(scene.background, poses, np.array([a.label for a in actors])).items():
            for row in np.flatnonzero(faults.any(1)):
                found.setdefault((kind, actors[row].id, None), start + int(faults[row].argmax()))
        steps = first_overlaps(poses, sizes, poses, sizes, -TOUCHING)
        for a, b in np.argwhere(np.triu(steps >= 0, 1)):
            # People in a crowd brush past each other.
            if EGO not in (actors[a].id, actors[b].id) and {actors[a].label, actors[b].label} != {Label.PEDESTRIAN}:
                found.setdefault(("overlap", actors[a].id, actors[b].id), start + int(steps[a, b]))
    for actor in (each for each in scene.actors.values() if each.scripted and each.id != EGO and not each.stands):
        if (step := _first_in_an_object(scene.background, actor)) is not None:
            found["obstacle", actor.id, None] = step
    listed = (Flag(kind, actor, step / RATE, other) for (kind, actor, other), step in found.items())
    return tuple(sorted(listed, key=lambda flag: flag.time))


def _first_in_an_object(background: Background, actor: Actor) -> int | None:
    """A script goes wherever it is told. The boxes say where to look, and the voxels decide."""
    if not len(background.objects):
        return None
    poses = actor.track.poses
    near = background.objects.near(np.nanmin(poses[:, :2], 0), np.nanmax(poses[:, :2], 0))
    points = plan_boxes(poses, np.zeros(3))
    inside = (
        row for box in near.boxes[np.isin(near.kind, SCREENS)] for row in (separation(box, points) < 0).nonzero()[0]
    )
    rows = (row for row in sorted(inside) if in_obstacle(background, actor.size, Pose(*poses[row].tolist())))
    return next((actor.track.start + int(row) for row in rows), None)


def infeasibility(scene: Scene, found: Sequence[Flag], actors: Collection[int], until: float | None) -> str | None:
    """The first flag of those actors, the ego aside, up to that time, in words."""
    for flag in found:
        for actor in (flag.actor, flag.other):
            if actor and actor in actors and (until is None or flag.time <= until):
                return f"{scene.actors[actor].title} {_FAULTS[flag.kind]} at {flag.time:g} s"
    return None


def own_faults(background: Background, poses: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """For poses (N, T, 6) and classes (N,), where each kind of fault begins: (N, at most T) bool."""
    seconds = SPAN / RATE
    velocity = (poses[:, SPAN:, :2] - poses[:, :-SPAN, :2]) / seconds
    speed = np.hypot(velocity[..., 0], velocity[..., 1])
    turn = np.abs(wrap(poses[:, SPAN:, 3] - poses[:, :-SPAN, 3])) / seconds
    driven = _IS_MOTOR[labels, None] & (speed > 1)
    astray = np.zeros(speed.shape, bool)
    astray[driven] = off_road(background, poses[:, :-SPAN, :2][driven])
    too_tight = (turn * speed > GRIP) | (turn > speed / TIGHTEST_RADIUS + 0.3)
    return {
        "off_road": astray,
        "acceleration": np.abs(speed[:, SPAN:] - speed[:, :-SPAN]) / seconds > GRIP,
        "turning": _IS_VEHICLE[labels, None] & too_tight,
    }
