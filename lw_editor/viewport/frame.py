"""What lies under a pixel of a view."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import lw_core
from lw_core.look.view import View
from lw_core.scene.background_edits import LatentKey, keys_of
from lw_core.scene.latents import Latents
from lw_core.scene.lattice import VOXEL
from lw_core.scene.objects import LABELS, TALLEST_DRAWN, Objects
from lw_core.scene.track import turned
from lw_editor.document import Selection
from lw_editor.viewport.look import Look

BOX_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
BOX_EDGES = np.array([(a, b) for a in range(8) for b in range(a) if (a ^ b).bit_count() == 1])
GRAB_PIXELS = 9


@dataclass(frozen=True, eq=False)
class Frame(View):
    look: Look

    def box_pixels(self, points: np.ndarray) -> np.ndarray:
        """(N, K, 2): where points (K, 3) of each actor's unit box are on the screen."""
        return self.camera.project(points @ self.boxes[:, :3, :3].transpose(0, 2, 1) + self.boxes[:, None, :3, 3])

    @cached_property
    def latents(self) -> Latents:
        """The background latents that are drawn."""
        latents = Latents.join([tile.latents for tile in self.tiles.values()])
        return latents[~np.isin(latents.label, list(self.look.hidden))]

    def underside(self, actor_id: int) -> np.ndarray:
        """(3,): the ground under a drawn actor's centre."""
        return np.array(self.poses[actor_id][:3]) - (0, 0, self.scene.actors[actor_id].size[2] / 2)

    def ground_at(self, pixel: np.ndarray) -> np.ndarray | None:
        """The point (3,) on the ground under a pixel."""
        point = self.camera.on_level(pixel, self.camera.target[2])
        for _ in range(3):
            height = None if point is None else self.scene.background.ground_height(*point[:2])
            if point is None or height is None or abs(height - point[2]) < 1e-3:
                break
            point = self.camera.on_level(pixel, height)
        return point

    def actor_at(self, pixel: np.ndarray) -> int | None:
        """The nearest actor whose box is under a pixel; failing that, a small one close by."""
        if not self.poses:
            return None
        row = self._box_at(self.boxes, pixel)
        return None if row is None else list(self.poses)[row]

    def object_at(self, pixel: np.ndarray) -> int | None:
        """As `actor_at`."""
        middle, reach = self.camera.target[:2], self.camera.reach
        objects = self.scene.background.objects.near(middle - reach, middle + reach)
        objects = objects[~np.isin(LABELS[objects.kind], list(self.look.hidden))]
        row = self._box_at(self.object_boxes(objects), pixel)
        return None if row is None else int(objects.id[row])

    def piece_or_row(self, object_id: int, selected: Selection) -> Selection:
        """A long fence is taken whole, unless the selection has singled out this piece of it."""
        whole = lw_core.object_row(self.scene, object_id)
        is_singled_out = object_id in selected.objects and not whole <= selected.objects
        return Selection(objects=frozenset({object_id}) if is_singled_out else whole)

    def object_boxes(self, objects: Objects) -> np.ndarray:
        """(N, 4, 4): from the unit box to the world, as tall as each object is drawn."""
        tallest = min(TALLEST_DRAWN if self.look.exact else np.inf, max(self.look.cut or np.inf, VOXEL))
        boxes, size = np.tile(np.eye(4), (len(objects), 1, 1)), np.minimum(objects.size, (np.inf, np.inf, tallest))
        boxes[:, :2, 0], boxes[:, :2, 1] = turned([1.0, 0.0], objects.yaw), turned([0.0, 1.0], objects.yaw)
        boxes[:, :3, :3] *= size[:, None]
        boxes[:, :3, 3] = objects.position + size * (0, 0, 0.5)
        return boxes

    def _box_at(self, boxes: np.ndarray, pixel: np.ndarray) -> int | None:
        origin, direction = self.camera.ray(pixel)
        inverse = np.linalg.inv(boxes)
        start, along = inverse[:, :3] @ np.append(origin, 1), inverse[:, :3, :3] @ direction
        sides = (np.array([-0.5, 0.5])[:, None, None] - start) / np.where(along == 0, 1e-12, along)
        enter, leave = sides.min(0).max(1), sides.max(0).min(1)
        hit = (enter <= leave) & (enter > 0)
        if hit.any():
            return int(np.where(hit, enter, np.inf).argmin())
        return nearest(self.camera.project(boxes[:, :3, 3]), pixel)

    def latent_row(self, pixel: np.ndarray) -> int | None:
        return nearest(self.camera.project(self.latents.position), pixel)

    def latent_at(self, pixel: np.ndarray) -> LatentKey | None:
        row = self.latent_row(pixel)
        return None if row is None else keys_of(self.latents[np.array([row])])[0]

    def within(self, corner: np.ndarray, opposite: np.ndarray, *, background: bool) -> Selection:
        """The background latents, or else the actors, whose centres are in a rectangle of the screen."""
        pixels = self.camera.project(self.latents.position if background else self.boxes[:, :3, 3])
        inside = ((pixels >= np.minimum(corner, opposite)) & (pixels <= np.maximum(corner, opposite))).all(1)
        if background:
            return Selection(latents=frozenset(keys_of(self.latents[inside])))
        return Selection.of(*itertools.compress(self.poses, inside))


def nearest(pixels: np.ndarray, pixel: np.ndarray) -> int | None:
    """The row of `pixels` (N, 2) that the pointer is close enough to grab."""
    distances = np.nan_to_num(np.linalg.norm(pixels - pixel, axis=1), nan=np.inf)
    return int(distances.argmin()) if len(pixels) and distances.min() <= GRAB_PIXELS else None
