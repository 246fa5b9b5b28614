"""Edits of whole objects: a building, a tree, a wall. Their voxels follow at once, with no network."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lw_core.caching import weak_cache
from lw_core.errors import LatentWorldError
from lw_core.scene.background import Background
from lw_core.scene.background_edits import without_lost_latents
from lw_core.scene.boxes import separation
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.edits import MAX_COORDINATE, outdated
from lw_core.scene.latents import Origin
from lw_core.scene.objects import LENGTH, OBJECT_SIZES, USUAL_SIZE, Kind, Objects, X, object_kind
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned, wrap
from lw_core.voxels.object_shapes import low_corner, touches
from lw_core.voxels.object_voxels import columns_around, in_groups, with_objects, without_objects

Size = tuple[float, float, float]
Ids = int | Collection[int]
_IN_ROWS = (Kind.FENCE, Kind.HEDGE, Kind.WALL, Kind.GUARD_RAIL)
_JOINT = 1.8
"""Pieces are of one row if one begins within this many metres of the other's end."""


def find_object(scene: Scene, object_id: Ids) -> Objects:
    """The object of that id, or those of several."""
    objects, ids = (
        scene.background.objects,
        np.ravel(list(object_id) if isinstance(object_id, Collection) else object_id),
    )
    if len(missing := np.setdiff1d(ids, objects.id)):
        raise LatentWorldError(f"the scene has no object {missing[0]}")
    if not len(ids):
        raise LatentWorldError("no object was named")
    return objects.named(ids.tolist())


def object_row(scene: Scene, object_id: int) -> frozenset[int]:
    """The ids of the whole fence, hedge, wall or guard rail that an object is a piece of; or else just its own."""
    one, objects = find_object(scene, object_id), scene.background.objects
    if one.kind[0] not in _IN_ROWS:
        return frozenset({object_id})
    alike = objects[objects.kind == one.kind[0]]
    half = turned([0.5, 0.0], alike.yaw) * alike.size[:, :1]
    heads, tails = (KDTree(alike.position[:, :2] + sign * half) for sign in (1, -1))
    pairs = heads.sparse_distance_matrix(tails, _JOINT, output_type="ndarray")
    pairs = pairs[np.cos(alike.yaw[pairs["i"]] - alike.yaw[pairs["j"]]) > 0]
    joints = coo_array((np.ones(len(pairs)), (pairs["i"], pairs["j"])), shape=(len(alike), len(alike)))
    part = connected_components(joints, directed=False)[1]
    return frozenset(alike.id[part == part[alike.id == object_id]].tolist())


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


def remove_object(scene: Scene, object_id: Ids, step: int = 0) -> Scene:
    return _edited(scene, _lifted(scene.background, find_object(scene, object_id)), step)


def move_object(scene: Scene, object_id: Ids, dx: float, dy: float, angle: float = 0.0, step: int = 0) -> Scene:
    """Shifted by those metres, and turned about its middle. Several objects go as one."""
    old = find_object(scene, object_id)
    if not all(abs(number) <= MAX_COORDINATE for number in (dx, dy, angle)):
        raise LatentWorldError("an object's shift and turn must be finite, and keep it near the scene")
    middle, position = old.position[:, :2].mean(0), old.position.copy()
    position[:, :2] = middle + turned(position[:, :2] - middle, angle) + (dx, dy)
    return _replaced(scene, old, replace(old, position=position, yaw=old.yaw + angle), step)


def rotate_object(scene: Scene, object_id: Ids, angle: float, step: int = 0) -> Scene:
    return move_object(scene, object_id, 0.0, 0.0, angle, step)


def resize_object(scene: Scene, object_id: int, size: Size, step: int = 0) -> Scene:
    """With that length, width and height, about the middle of its footprint."""
    old = find_object(scene, object_id)
    return _replaced(scene, old, replace(old, size=np.array([_checked(size)], float)), step)


def _replaced(scene: Scene, old: Objects, new: Objects, step: int) -> Scene:
    return _edited(scene, _placed(_lifted(scene.background, old), new), step)


def _edited(scene: Scene, background: Background, step: int) -> Scene:
    return outdated(without_lost_latents(replace(scene, background=background)), step)


def _lifted(background: Background, some: Objects) -> Background:
    _check_finished(background, some)
    return _without(background, tuple(some.id.tolist()))


@weak_cache(1)
def _without(background: Background, ids: tuple[int, ...]) -> Background:
    """A drag lifts the same objects in every frame."""
    return without_objects(background, background.objects.named(ids))


def _placed(background: Background, some: Objects) -> Background:
    """Of several, some may reach past the scene's ground, as a long fence does."""
    (x, y, _), name = some.position[0].tolist(), Kind(some.kind[0]).text.replace("_", " ")
    if not (np.abs(some.table[:, X:LENGTH]) <= MAX_COORDINATE).all():
        raise LatentWorldError(f"a {name}'s place and yaw must be finite, and near the scene")
    _check_finished(background, some)
    grounded = False
    for group in in_groups(some):
        corner, shape = columns_around(group)
        block, low = background.block(corner, shape), low_corner(corner)
        grounded |= bool(touches(group.table, low, block.known).any())
        houses = group[group.kind == Kind.BUILDING]
        paved = ((block.labels == ROAD) | (block.labels == Label.SIDEWALK)).max(2)
        for at_x, at_y, _ in houses.position[touches(houses.table, low, paved)]:
            raise LatentWorldError(f"a building at {at_x:.0f}, {at_y:.0f} would stand on the road or its sidewalk")
    heights = np.array([background.ground_height(*point) for point in some.position[:, :2].tolist()], float)
    if not grounded or np.isnan(heights).all():
        raise LatentWorldError(f"the scene has no ground at {x:.0f}, {y:.0f} for a {name} to stand on")
    position = np.column_stack([some.position[:, :2], np.where(np.isnan(heights), some.position[:, 2], heights)])
    if len(houses := some[some.kind == Kind.BUILDING]):
        others = background.objects[background.objects.kind != Kind.BUILDING]
        middles = others.boxes * (1, 1, 1, 0, 0)
        background = without_objects(background, others[np.any(separation(houses.boxes[:, None], middles) < 0, axis=0)])
    return with_objects(background, replace(some, position=position, yaw=wrap(some.yaw)))


def _check_finished(background: Background, some: Objects) -> None:
    for group in in_groups(some) if background.pending else ():
        if (background.latents_in(*columns_around(group)).origin == Origin.PENDING).any():
            raise LatentWorldError("the ground there is still a layout; regenerate its geometry first")


def _checked(size: Size) -> Size:
    if len(size) != 3 or not all(OBJECT_SIZES[0] <= side <= OBJECT_SIZES[1] for side in size):
        raise LatentWorldError(
            f"an object's length, width and height must be {OBJECT_SIZES[0]} to {OBJECT_SIZES[1]:g} m"
        )
    return size
