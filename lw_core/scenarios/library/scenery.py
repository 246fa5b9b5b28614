"""The objects that are part of a scenario: those that hide the actor of its conflict, and those on the ego's road."""

from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.library.frames import Frame
from lw_core.scenarios.library.original import BESIDE, Original
from lw_core.scene.actor import EGO
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.lattice import RATE
from lw_core.scene.objects import SCREENS, Kind, Objects
from lw_core.scene.scene import Scene
from lw_core.scene.surface import on_road
from lw_core.voxels.object_edits import insert_object, remove_object

LOOK_BACK = 3 * RATE
"""What hides the actor at any of so many steps before the conflict is carried."""


def with_scenery(original: Original, scene: Scene, frame: Frame) -> tuple[Scene, list[str]]:
    """With those objects beside the ego's new way, in place of what stood there, and a note on each that cannot."""
    objects, frame, notes = original.scene.background.objects, replace(frame, by_lanes=False), []
    part, own = objects[_hides(original, objects) | _blocks(original, objects)], scene.background.objects
    for kind, (x, y, yaw, *_), size in zip(map(Kind, part.kind), part.boxes.tolist(), part.size.tolist(), strict=True):
        pose, there = frame.pose(x, y, yaw), scene.background.objects.named(own.id.tolist())
        try:
            scene, _ = insert_object(scene, kind, *pose, size=tuple(size))
        except LatentWorldError as error:
            notes.append(f"its {kind.text.replace('_', ' ')} is left out: {error}")
            continue
        if len(covered := there.id[separation(there.boxes, np.array([*pose, *size[:2]])) < 0]):
            scene = remove_object(scene, covered.tolist())
    return scene, notes


def _hides(original: Original, objects: Objects) -> np.ndarray:
    scene, conflict = original.scene, original.conflict
    actor, stop = scene.actors[conflict.actor], int(conflict.step) + 1
    eyes, seen = (each.track.during(max(stop - LOOK_BACK, 0), stop)[:, :2] for each in (scene.ego, actor))
    dx, dy = (seen - eyes).T
    rays = np.column_stack([(eyes + seen) / 2, np.arctan2(dy, dx), np.hypot(dx, dy), np.zeros(len(eyes))])
    is_screen = np.isin(objects.kind, SCREENS) & (objects.size[:, 2] > actor.size[2] / 2)
    return is_screen & (separation(objects.boxes[:, None], rays) < 0).any(1) & (conflict.actor != EGO)


def _blocks(original: Original, objects: Objects) -> np.ndarray:
    scene = original.scene
    lane = plan_boxes(original.samples[EGO][1], np.array(scene.ego.size))
    is_near = (separation(objects.boxes[:, None], lane) < BESIDE).any(1) & (objects.kind != Kind.BUILDING)
    is_near[is_near] = on_road(scene.background, objects.position[is_near, :2])
    return is_near
