"""The handles of the selection: where they are, and which one is under the pointer."""

from dataclasses import dataclass

import numpy as np

from lw_core.scene.background_edits import find_latents
from lw_core.scene.classes import MOVERS
from lw_core.scene.track import turned
from lw_editor.document import Document
from lw_editor.viewport.frame import Frame, nearest

RING_PIXELS = 34
"""The ring's least radius, which leaves room to grab a pedestrian inside it."""
_CIRCLE = turned([1.0, 0.0], np.linspace(0, 2 * np.pi, 73))
SIDES = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Handle:
    kind: str
    """One of ring, side, goal, waypoint and future."""
    point: np.ndarray  # (3,); a ring's centre
    index: int = 0
    """Which of SIDES, which waypoint or which future."""
    outline: np.ndarray | None = None  # (K, 3): a ring's circle, starting at the heading

    @property
    def name(self) -> tuple[str, int]:
        return self.kind, self.index

    @property
    def knob(self) -> np.ndarray:
        return self.point if self.outline is None else self.outline[0]


def handles(frame: Frame, document: Document, tool: str) -> list[Handle]:
    if offer := document.offer:
        return [] if offer.actor is None else _futures(frame, document, offer.actor)
    if tool == "background" and document.selection.latents:
        places = find_latents(frame.scene.background, document.selection.latents).position
        middle = places.mean(0)
        return [_ring(frame, middle, np.linalg.norm((places - middle)[:, :2], axis=1).max() + 2.4, 0.0)]
    if tool == "background" and len(one := frame.scene.background.objects.named(document.selection.objects)) == 1:
        box, radius = frame.object_boxes(one)[0], np.hypot(*one.size[0, :2]) / 2 + 1.2
        return [_ring(frame, one.position[0], radius, one.yaw[0]), *_sides(frame, box)]
    actor = document.actor
    if actor is None or actor.id not in frame.poses or tool in ("background", "region", "path", "meeting"):
        return []
    pose, foot = frame.poses[actor.id], frame.underside(actor.id)
    if tool == "resize":
        return _sides(frame, pose.matrix() * (*actor.size, 1.0))
    ring = _ring(frame, foot, np.hypot(*actor.size[:2]) / 2 + 1.2, pose.yaw)
    found = [ring]
    if actor.label in MOVERS and not frame.scene.storyboard.path(actor.id):
        found += [
            Handle("waypoint", _grounded(frame, point.x, point.y, foot[2]), i)
            for i, point in enumerate(actor.intent.waypoints)
        ]
        ahead = ring.knob + np.append(turned([38 / frame.camera.scale(foot), 0], pose.yaw), 0)
        found.append(Handle("goal", _grounded(frame, *actor.intent.goal, foot[2]) if actor.intent.goal else ahead))
    return found


def handle_at(frame: Frame, found: list[Handle], pixel: np.ndarray, *, knobs_only: bool) -> Handle | None:
    row = nearest(frame.camera.project(np.array([handle.knob for handle in found]).reshape(-1, 3)), pixel)
    if row is not None or knobs_only:
        return None if row is None else found[row]
    for ring in (handle for handle in found if handle.outline is not None):
        line = frame.camera.project(np.asarray(ring.outline))
        if nearest(np.linspace(line[:-1], line[1:], 8).reshape(-1, 2), pixel) is not None:
            return ring
    return None


def _sides(frame: Frame, box: np.ndarray) -> list[Handle]:
    faces = SIDES / 2 @ box[:3, :3].T + box[:3, 3]
    return [Handle("side", face, i) for i, face in enumerate(faces[: 4 if frame.camera.flat else 5])]


def _ring(frame: Frame, centre: np.ndarray, radius: float, yaw: float) -> Handle:
    radius = max(radius, RING_PIXELS / frame.camera.scale(centre))
    return Handle("ring", centre, outline=centre + np.pad(turned(_CIRCLE, yaw) * radius, ((0, 0), (0, 1))))


def _grounded(frame: Frame, x: float, y: float, otherwise: float) -> np.ndarray:
    height = frame.scene.background.ground_height(x, y)
    return np.array([x, y, otherwise if height is None else height])


def _futures(frame: Frame, document: Document, actor_id: int) -> list[Handle]:
    """A handle at the last point of each future that is on the screen, or before it where another handle is there."""
    assert document.offer
    found: list[Handle] = []
    for i, scene in enumerate(document.offer.scenes):
        actor = scene.actors[actor_id]
        points = actor.track.poses[:, :3] - (0, 0, actor.size[2] / 2)
        pixels = frame.camera.project(points)
        clear = ((pixels > 16) & (pixels < np.array(frame.camera.size) - 16)).all(1)
        for other in found:
            clear &= np.linalg.norm(pixels - frame.camera.project(other.point), axis=1) > 24
        if clear.any():
            found.append(Handle("future", points[clear][-1], i))
    return found
