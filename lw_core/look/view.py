"""One moment of a scene as one camera sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lw_core.look.camera import Camera
from lw_core.look.style import Style
from lw_core.scene.actor import EGO
from lw_core.scene.background import Background, Tile, TileKey
from lw_core.scene.lattice import TILE, VOXEL, voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose


@dataclass(frozen=True, eq=False)
class View:
    scene: Scene
    time: float
    """In steps."""
    camera: Camera
    look: Style
    from_inside: bool = False
    """The camera is in the ego, which is therefore not drawn."""
    before_drag: Background | None = None
    """While objects are dragged: the background as it was, whose ground the look need not build again."""
    dragged: frozenset[int] = frozenset()
    """Those objects. They cast no shadow until they are put down."""

    @property
    def land(self) -> Background:
        """Whose tiles are drawn."""
        return self.scene.background if self.look.exact else self.before_drag or self.scene.background

    @cached_property
    def poses(self) -> dict[int, Pose]:
        """Of the actors that are drawn."""
        (x, y, _), reach = self.camera.target.tolist(), self.camera.reach
        return {
            i: pose
            for i, actor in self.scene.actors.items()
            if self.scene.background.tiles
            and (pose := actor.track.at(self.time))
            and (not self.from_inside if i == EGO else actor.label not in self.look.hidden)
            and (pose.x - x) ** 2 + (pose.y - y) ** 2 < reach**2
        }

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 4, 4): from the unit box to the world, for each of `poses`."""
        boxes = [pose.matrix() * (*self.scene.actors[i].size, 1.0) for i, pose in self.poses.items()]
        return np.array(boxes).reshape(-1, 4, 4)

    @cached_property
    def tiles(self) -> dict[TileKey, Tile]:
        """Those within reach, nearest first."""
        x, y = (voxel_index(self.camera.target[:2]) / TILE - 0.5).tolist()
        reach = (self.camera.reach / VOXEL / TILE + 0.7) ** 2
        near = sorted((d, k) for k in self.scene.background.tiles if (d := (k[0] - x) ** 2 + (k[1] - y) ** 2) < reach)
        return {key: self.land.tiles[key] for _, key in near}
