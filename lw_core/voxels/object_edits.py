"""Edits of whole objects: a building, a tree, a wall. Their voxels follow at once, with no network."""

from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.background import Background
from lw_core.scene.background_edits import without_lost_latents
from lw_core.scene.boxes import separation
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.edits import MAX_COORDINATE, outdated
from lw_core.scene.latents import Origin
from lw_core.scene.objects import OBJECT_SIZES, USUAL_SIZE, Kind, Objects, object_kind
from lw_core.scene.scene import Scene
from lw_core.scene.track import wrap
from lw_core.voxels.object_shapes import low_corner, touches
from lw_core.voxels.object_voxels import columns_around, with_object, without_objects

Size = tuple[float, float, float]


def find_object(scene: Scene, object_id: int) -> Objects:
    """The one object of that id."""
    if not len(found := scene.background.objects.named([object_id])):
        raise LatentWorldError(f"the scene has no object {object_id}")
    return found


def object_at(scene: Scene, x: float, y: float, reach: float = 0.3) -> int | None:
    """The id of the smallest object whose footprint is within `reach` m of a point."""
    objects = scene.background.objects
    near = objects[separation(objects.boxes, np.array([x, y, 0.0, 0.0, 0.0])) <= reach]
    return int(near.id[near.size[:, :2].prod(1).argmin()]) if len(near) else None


def insert_object(
    scene: Scene, kind: str | Kind, x: float, y: float, yaw: float = 0.0, size: Size | None = None, step: int = 0
) -> tuple[Scene, int]:
    """With a new object, and its id. After this edit and the others, motion is out of date from `step` on."""
    kind, objects = object_kind(kind), scene.background.objects
    row = np.array([[kind, x, y, yaw, *_checked(USUAL_SIZE[kind] if size is None else size), 0.0, 0.0]], float)
    new = Objects.of_table(row, first_id=objects.next_id)
    return _edited(scene, _placed(scene.background, new), step), objects.next_id


def remove_object(scene: Scene, object_id: int, step: int = 0) -> Scene:
    return _edited(scene, _lifted(scene.background, find_object(scene, object_id)), step)


def move_object(scene: Scene, object_id: int, dx: float, dy: float, angle: float = 0.0, step: int = 0) -> Scene:
    """Shifted by those metres, and turned about its middle."""
    old = find_object(scene, object_id)
    return _replaced(
        scene, old, replace(old, position=old.position + np.array([dx, dy, 0.0]), yaw=old.yaw + angle), step
    )


def rotate_object(scene: Scene, object_id: int, angle: float, step: int = 0) -> Scene:
    return move_object(scene, object_id, 0.0, 0.0, angle, step)


def resize_object(scene: Scene, object_id: int, size: Size, step: int = 0) -> Scene:
    """With that length, width and height, about the middle of its footprint."""
    old = find_object(scene, object_id)
    return _replaced(scene, old, replace(old, size=np.array([_checked(size)], float)), step)


def _replaced(scene: Scene, old: Objects, new: Objects, step: int) -> Scene:
    return _edited(scene, _placed(_lifted(scene.background, old), new), step)


def _edited(scene: Scene, background: Background, step: int) -> Scene:
    return outdated(without_lost_latents(replace(scene, background=background)), step)


def _lifted(background: Background, one: Objects) -> Background:
    _check_finished(background, one)
    return without_objects(background, one)


def _placed(background: Background, one: Objects) -> Background:
    (x, y, _), name = one.position[0].tolist(), Kind(one.kind[0]).text.replace("_", " ")
    if not all(abs(number) <= MAX_COORDINATE for number in (x, y, one.yaw[0])):
        raise LatentWorldError(f"a {name}'s place and yaw must be finite, and near the scene")
    _check_finished(background, one)
    height = background.ground_height(x, y)
    corner, shape = columns_around(one)
    block, low = background.block(corner, shape), low_corner(corner)
    if height is None or not touches(one.table, low, block.known)[0]:
        raise LatentWorldError(f"the scene has no ground at {x:.0f}, {y:.0f} for a {name} to stand on")
    paved = np.isin(block.labels, (ROAD, Label.SIDEWALK)).max(2)
    if one.kind[0] == Kind.BUILDING and touches(one.table, low, paved)[0]:
        raise LatentWorldError(f"a building at {x:.0f}, {y:.0f} would stand on the road or its sidewalk")
    return with_object(background, replace(one, position=np.array([[x, y, height]]), yaw=wrap(one.yaw)))


def _check_finished(background: Background, one: Objects) -> None:
    if (background.latents_in(*columns_around(one)).origin == Origin.PENDING).any():
        raise LatentWorldError("the ground there is still a layout; regenerate its geometry first")


def _checked(size: Size) -> Size:
    if len(size) != 3 or not all(OBJECT_SIZES[0] <= side <= OBJECT_SIZES[1] for side in size):
        raise LatentWorldError(
            f"an object's length, width and height must be {OBJECT_SIZES[0]} to {OBJECT_SIZES[1]:g} m"
        )
    return size
